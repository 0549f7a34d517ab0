// Row shrink: analysis, a threshold on the details, and synthesis along one axis, in one launch.
// The bands never leave shared memory. This family builds on rows, so read
// cascade/cuda/rows/arguments.h first.
//
// It takes real data and fixed taps: up to 10 levels and 128 taps (70 in float64, where the
// kernel's parameters run out of room). All levels have to fit one launch, so a block may grow from
// 128 to 512 threads, with four times the signal.
//
// As in rows, a block owns a few rows or one segment of a long row, and a thread owns a chunk at a
// time. Going down, the thread applies the threshold to each detail as it writes it. Going up, each
// level overwrites the finer approximation, until the result lies where the signal was. A segment
// has a halo on both sides, since the way up looks to the other side than the way down.
//
// Shared memory is that of rows, followed by a threshold for each level, item and lane:
//
//   | approximation 1 | detail 1 | signal, deeper levels, result | margin tables | thresholds |
//
// Example: two levels of 4 taps on a float32 row of 10000 samples, in the mode symmetric. It takes
// three segments of 3344 samples, with halos of 8. Block 1 loads the samples 3328 to 6671, and
// stores the samples 3336 to 6663. With 4096 rows of 1000 samples instead, a block takes 4 rows,
// and the threshold of level 2 for its row 3 is number (2 - 1) * 4 + 3 = 7.
#pragma once

#include "cascade/cuda/rows/arguments.h"

namespace ptwt {

// The threshold rules. ptwt_fast/_transforms/denoising/native.py has the same list.
enum Kind { kSoft, kHard, kGarrote, kKindCount };

struct ShrinkLevel {
  View<int, 1> thresholds;  // a tensor with one for each item and lane, or a null address
  double threshold;         // that of all rows, if there is no tensor
  Divisor chunks;           // how many a row has in the synthesis from this level
};

struct ShrinkArguments : RowsArguments {
  RowTensor result;
  Divisor items_per_block;  // that of `batch`, for dividing by
  // Where the thresholds begin in shared memory, in bytes. They lie in the order (level, item,
  // lane).
  int thresholds_offset;
  ShrinkLevel shrink[kMaxFusedLevels];  // shrink[0] is level 1, the finest
};

}  // namespace ptwt
