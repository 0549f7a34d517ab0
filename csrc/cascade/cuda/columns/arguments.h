// The parameter structs of columns.cuh. See cuda/device/arguments.h.
#pragma once

#include "cuda/device/position_table.h"

namespace ptwt {

constexpr int kColumnsThreads = 128;
// The most positions that a piece reads, going down.
constexpr int kMaxColumnPositions = 1024;

// Where a position near an end goes in the up map. See ColumnEnds.
struct alignas(16) ColumnEnd {
  int slot;
  float weight;
  float first;
  float last;
};

struct ColumnsArguments {
  Batch batch;  // of the outer axes only
  TapView taps;
  Axis<int> axis;
  int columns;  // of one outer index
  Divisor lanes;
  Divisor column_blocks;
  Divisor pieces;
  PairRange pairs;  // coefficients (down) or pairs of samples (up)
  int pairs_per_piece;
  View<int, 1> signal;
  View<int, 1> band[2];
};

}  // namespace ptwt
