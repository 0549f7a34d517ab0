// The parameter structs of row_shrink.cuh, which add to those of the rows family.
#pragma once

#include "cascade/cuda/rows/arguments.h"

namespace ptwt {

// ptwt_fast/_transforms/denoising/native.py has the same list.
enum Kind { kSoft, kHard, kGarrote, kKindCount };

struct ShrinkLevel {
  View<int, 1> thresholds;  // one for each row, unless the address is null
  double threshold;         // then that of all rows
  Divisor chunks;           // per row, in the synthesis of the finer level
};

struct ShrinkArguments : RowsArguments {
  RowTensor result;
  Divisor items_per_block;
  int thresholds_offset;  // in bytes of shared memory: one for each level, item and lane
  ShrinkLevel shrink[kMaxFusedLevels];  // from level 1 on
};

}  // namespace ptwt
