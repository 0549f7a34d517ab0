// The parameter structs of cells.cuh.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

constexpr int kCellsThreads = 256;

struct CellAxis {
  TapView taps;
  int length;
  int odd_weight;
  Divisor groups;
};

struct CellsArguments {
  CellAxis axis[kMaxFusedAxes];
  int groups;  // of one outer index
  Divisor lanes;
  Divisor blocks_per_outer;
  Divisor outer_minor;
  View<int, kMaxFusedAxes> signal;
  View<int, kMaxFusedAxes> band[1 << kMaxFusedAxes];  // numbered as for tiles; all have one layout
};

}  // namespace ptwt
