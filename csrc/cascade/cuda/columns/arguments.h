// Columns: one level along an axis that has many lanes inside it, such as the time of (batch, time,
// channel) data. Threads filter in registers, straight from global memory. cuda/device/arguments.h
// explains items, lanes and views, and common/boundary.h positions, pairs and the fold. F is the
// filter's length.
//
// The family takes:
// - at least 32 lanes, and at least 128 items times lanes;
// - 10 to 72 taps (to 36 in float64), or to 56 (28) if they are read from a tensor. In half types
//   it also takes shorter filters;
// - if it has to fold, an axis of at least 3F samples.
//
// A *column* is one item and one lane, along the whole axis. The axis is cut into *pieces*. A block
// owns one piece of 128 neighbouring columns, and a thread owns that piece of one column. So the
// threads of a warp touch neighbouring addresses. A thread goes along its piece in *slides* of 8
// pairs (4 in float64), and filters one slide while the loads of the next are under way.
//
// Threads exchange no data. Going down, shared memory holds a table of where each position of the
// piece comes from. Going up it is needed only for a fold, where the samples at a column's two ends
// wait in *slots* until the margins have been added to them:
//
//   down:  | offset x 1024 | weight x 1024 | weights x 1024 |       a PositionTable
//   up:    | ColumnEnd x 4F | slot 0 x 128 threads | ... | slot 2F - 1 x 128 threads |
//
// Example: 12 taps down the middle axis of a float32 tensor of shape (64, 1000, 64), on an H100.
// The 4096 columns take 32 blocks, and the 505 coefficients 27 pieces of 19. Block 29 = 1 * 27 + 2
// has piece 2 of the columns 128 to 255. Its thread 70 has column 198, which is item 3, lane 6. It
// makes the coefficients 38 to 56. Coefficient k reads the positions 2k - 10 to 2k + 1, so the
// thread reads the positions 66 to 113, in three slides. The first five pairs only fill the filter:
//
//   slide   positions    coefficients
//   0       66 to  81    38 to 40
//   1       82 to  97    41 to 48
//   2       98 to 113    49 to 56
#pragma once

#include "cuda/device/position_table.h"

namespace ptwt {

constexpr int kColumnsThreads = 128;
// The most positions that a piece may read going down, which is the size of the table.
constexpr int kMaxColumnPositions = 1024;

// Where the up map adds the value of a position near an end of the axis. See ColumnEnds.
struct alignas(16) ColumnEnd {
  int slot;      // that of the sample which the position is, or is made from
  float weight;  // the weight for that slot
  float first;   // the weight for the column's first sample
  float last;    // the weight for its last sample
};

struct ColumnsArguments {
  Batch batch;  // only its outer axes count: items and lanes are numbered as columns
  TapView taps;
  Axis<int> axis;
  int columns;            // items times lanes, for one outer index
  Divisor lanes;          // splits a column's number into item and lane
  Divisor column_blocks;  // how many blocks it takes to cover the columns
  Divisor pieces;         // how many a column has
  PairRange pairs;        // all that the level makes: coefficients (down) or pairs of samples (up)
  int pairs_per_piece;
  View<int, 1> signal;
  View<int, 1> band[2];
};

}  // namespace ptwt
