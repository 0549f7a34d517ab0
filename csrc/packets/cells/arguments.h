// The parameter structs of packet_cells.cuh.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

constexpr int kMaxCellLevels = 5;

struct PacketCellAxis {
  TapView taps;
  int length;
  Divisor cells;
  bool completes;                  // some odd level has a weight
  int odd_weight[kMaxCellLevels];  // beyond an odd end lies the last sample times this
  // By path, with the first level as bit 0.
  int64 band_offset[1 << kMaxCellLevels];
};

// The items of the batch are cells, numbered by (item, y, x, lane).
struct PacketCellsArguments {
  Batch batch;
  PacketCellAxis axis[2];
  Divisor lanes;
  int log_lanes;  // of the cells that neighbouring threads take in the signal
  View<int, 2> signal;
  View<int, 2> bands;
};

}  // namespace ptwt
