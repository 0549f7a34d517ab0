// Row shrink: analysis, a threshold on the details, and synthesis along one axis, in one launch.
// The bands never leave shared memory. This family builds on rows, so read
// cascade/cuda/rows/arguments.h first. It has three kernels:
//
//   rows_shrink     shrinks by thresholds that are given
//   rows_gradient   is the backward pass of that
//   rows_denoise    first finds each row's thresholds, as ../noise/arguments.h describes
//
// WHICH PROBLEMS. Real data and fixed taps: up to 10 levels, and as many taps as the kernel's
// parameters have room for. All levels have to fit one launch, so a block may grow from 128 to 512
// threads, with four times the signal. rows_denoise takes only whole rows without lanes.
//
// BLOCKS AND THREADS. As in rows, a block owns a few rows or one segment of a long row, and a
// thread owns a chunk at a time. Going down, the thread applies the threshold to each detail as it
// writes it. Going up, each level overwrites the finer approximation, until the result lies where
// the signal was. A segment has a halo on both sides, since the way up looks to the other side than
// the way down.
//
// rows_gradient takes the signal and the result's gradient, its *twin*, down side by side. A thread
// makes the same chunk of both, and keeps only what the threshold lets through of the twin's
// details. The way up is then that of rows_up, with its folds. A block has half as many rows.
//
// In rows_denoise a block owns one row, and has 32, 128 or 512 threads. It estimates the noise
// after level 1, while it still has the signal, and applies the thresholds as it goes up.
//
// SHARED MEMORY. That of rows is followed by a threshold for each level, item and lane:
//
//   | approximation 1 | detail 1 | signal, deeper levels, result | margin tables | thresholds |
//
// After those come, in rows_gradient and in rows_denoise:
//
//   | the twin's approximations and signal | its margin tables | fold tables | a term for each
//   chunk | | the team's bins and tallies | marks |
//
// EXAMPLE. Two levels of 4 taps on a float32 row of 10000 samples, in the mode symmetric. It takes
// three segments of 3344 samples, with halos of 8. Block 1 loads the samples 3328 to 6671, and
// stores the samples 3336 to 6663. With 4096 rows of 1000 samples instead, a block takes 4 rows,
// and the threshold of level 2 for its row 3 is number (2 - 1) * 4 + 3 = 7.
#pragma once

#include "actions/action.h"
#include "cascade/cuda/rows/arguments.h"

namespace ptwt::shrink {

// Offsets into shared memory count bytes.
struct ShrinkArguments : RowsArguments {
  RowTensor result;
  actions::StepAction action;
  Divisor items_per_block;  // that of `batch`, for dividing by
  int thresholds_offset;    // they lie in the order (level, item, lane)
  // How many chunks a row has on the way up from each level. The first entry is for level 1.
  Divisor up_chunks[kMaxFusedLevels];
};

struct GradientArguments : ShrinkArguments {
  RowsArguments twin;             // it has the mode of the synthesis, and no details
  RowFold fold[kMaxFusedLevels];  // fold[i] is the fold onto level i
  int folds_offset;
  // The terms of each level's threshold gradient lie in the order (item, chunk, lane).
  int terms_offset[kMaxFusedLevels];
};

}  // namespace ptwt::shrink
