// Packet rows: several packet levels along one axis in one launch. packets/problem.hpp explains
// stacks and the two orders. This family builds on rows, so read cascade/cuda/rows/arguments.h
// first.
//
// It takes 2 to 10 levels and up to 128 taps. It does not cut rows into segments, so two levels of
// a row must fit shared memory: about 28,000 float32 samples on an H100. The kernels have no lanes.
// The planner makes items of them, and the copies transpose them.
//
// A block of 128 to 512 threads owns a few whole rows of the signal. Each level turns every row
// into two of about half the length, and as in rows a thread owns a chunk of one row at a time. Two
// buffers take turns: one holds the even levels, and the other the odd ones.
//
// Example: two levels of 4 taps down one float32 row of 1000 samples, in the mode symmetric. The
// numbers are the elements at which each sample 0 lies:
//
//     4                                   1018        1524
//   | level 0: the signal               | level 1: 0 | level 1: 1 | margin tables |
//   | level 2: 0 | 1    | 2    | 3      |
//     0            252    504    756
//
// The two rows of level 1 have 501 samples, and 51 chunks each. Thread 58 = 1 * 51 + 7 takes chunk
// 7 of row 1. It reads the positions 68 to 79, in the elements 1592 to 1603, and makes the
// coefficients 35 to 39 of the rows 2 and 3 of level 2. In natural order the low-pass results go to
// row 2. In frequency order they go to row 3, because their parent is odd.
//
// IMAGES. Filters along y commute with those along x, so the packets of an image take two launches,
// whatever the number of levels. The first has the columns as its items, and does all levels along
// y. That leaves a *plane* for each path along y, in a scratch tensor. The second has the rows of
// one plane as its items. With 3 levels of 8 taps and images of 512 x 512:
//
//   512 x 512  --- 16 columns a block -->  8 planes of 70 x 512  --- 8 rows a block -->  64 x 70 x
//   70
#pragma once

#include "cascade/cuda/rows/arguments.h"

namespace ptwt {

// Offsets to which each bit of an index adds a stride of its own. That is how the paths along one
// axis lie in a stack: in natural order their bits take turns with those of the other axis.
struct BitStrides {
  int bits;
  int64 stride[kMaxFusedLevels];
};

// One of the nested loops of a copy between global and shared memory. Strides count elements.
struct CopyLoop {
  Divisor count;
  unsigned global_stride;
  int shared_stride;
};

// The copy of a block's rows of one stack. Its loops go over the items, and then over the bands and
// the samples. Of those two, the one with the smaller stride in global memory is the innermost.
// That one is a *run*, which a group of threads shares. Loops that follow each other in both
// memories are joined into one run.
struct StackCopy {
  View<int, 1> view;
  BitStrides planes;  // where the block's plane begins
  CopyLoop items;     // the block's own number of items takes the place of the count
  CopyLoop middle;
  CopyLoop run;
  BitStrides uneven;  // for a middle loop that has no stride in global memory
  // If the items lie innermost in global memory, so many neighbouring threads take neighbouring
  // items: 2^log_across. They count as one member of their group.
  int log_across;
  int log_group;       // a group has 2^log_group members
  bool is_vectorised;  // a run is contiguous and aligned, and its loop steps through vectors
  bool joins_items;    // a run goes through all items, and its count is that for one of them
};

// The rows of one level, where level 0 is the signal. Row (item << level) + index holds the band
// with that index.
struct PacketLevel {
  RowBuffer approximation_buffer;  // it holds all bands, but RowMargins knows it by this name
  // Item i begins i * item_shift further on than the buffer's pitch says. This is 0 but in the last
  // level, whose rows lie as its copy wants them.
  int item_shift;
  Axis<int> axis;  // a row, as the input of the next level
  Divisor chunks;  // how many a row has, between this level and the next
};

struct PacketRowsArguments {
  Batch batch;
  StackCopy signal;
  StackCopy bands;
  ReadAhead ahead;  // in the stack that is loaded
  TapView taps;
  Divisor planes;  // their number, which is 1 but in the second launch of images
  int levels;
  int tables_offset;  // where the margin tables begin in shared memory, in bytes
  int by_frequency;   // 1 in frequency order and 0 in natural order, for use as a mask
  int first_parity;   // 1 if the pass's parents are odd, so that their high-pass child comes first
  PacketLevel level[kMaxFusedLevels + 1];
  RowFold fold[kMaxFusedLevels];  // going up, fold[i] is the fold onto level i
};

}  // namespace ptwt
