// Strips: one level along two axes. This file describes the family and holds its parameters.
// common/boundary.h explains pairs, margins and folds; F is the length of a filter.
//
// WHICH PROBLEMS. Strips take any mode, dtype and strides, with or without lanes, if 32-bit offsets
// reach through one image. Filters have up to 32 taps, or 24 in float64.
//
// BLOCKS AND THREADS. The axes are y and x, with x innermost in memory. A block owns one *strip*: 8
// pairs of rows. Each pair along x takes a thread for each lane. So a strip spans the whole width
// if 288 threads cover that, and else one *piece* of it. Narrow images lie side by side. In float64
// a strip has 4 pairs of rows, and all numbers of lines below are halved.
//
// The kernels are bound by instructions, so a few threads work out where the block stands, and the
// others read that from shared memory. Then:
// 1. Each thread owns two *columns*. Going down, these are two positions along x. Going up, they
//    are one coefficient along x, of the low and of the high bands. The thread loads them straight
//    from global memory, and filters them along y in its registers. That gives 16 values for each
//    column, one in each *line* of the strip, which the thread writes to a *cell* in shared memory.
// 2. Each thread owns one *chunk* of 5 pairs in a *group* of 4 lines, and filters it along x.
// 3. The rows of a band have any length, and begin anywhere within the 32-byte sectors of the L2
//    cache. So the results are *staged*: they are put together in shared memory as they will lie in
//    global memory, and then copied in aligned vectors. Results with 8 lanes or more fill sectors
//    as they are, and are stored directly. So are those whose rows are not contiguous, or whose
//    lanes do not fit one block.
//
// MARGINS. Going down, the rows of a margin are loaded from their samples, and its columns are
// either loaded too, or made from the cells. Going up, a strip at an end of y also loads the last
// coefficients of that end, and adds what they fold onto it. Along x, the samples that anything
// folds onto form the *zone*. Chunks leave them out, and other threads make them one by one.
//
// ACTIONS. Going down, a kernel may take an ending, and going up a beginning: see
// actions/action.h. A thread applies it to each coefficient that it puts, or that it has loaded.
//
// SHARED MEMORY. A group of one column is one vector of 16 bytes. A cell has an odd number of them,
// so that neighbouring threads use different banks, both when they write and when they read. The
// digits of a cell's place are (item, cell, lane). The staging reuses the cells' memory, unless a
// large zone makes it follow them: see Staging::overlays_cells.
//
//   | strip | rows | corners | weights of the fold along y | cell 0 | cell 1 | ... |
//                                                          | the staging, later    |
//
//   a cell:  | g0 g1 g2 g3 | g0 g1 g2 g3 | spare |
//              column 0      column 1
//
// EXAMPLE. Images of 512 x 512 in float32, F = 4, mode symmetric: the bands are 257 long, and
// coefficient k reads the positions 2k - 2 to 2k + 1. Going down, an image has 33 strips, and strip
// 1 owns the rows 8 to 15 of the bands. Cell 0 and cell 257 hold the margins along x.
// - Thread 10 loads the columns 20 and 21 of the rows 14 to 31. It writes cell 11, whose groups 0
//   and 1 are low-pass along y, and 2 and 3 high-pass.
// - A line has 52 chunks, so thread 57 has chunk 5 of group 1. From the cells 25 to 30 it makes the
//   columns 25 to 29 of the rows 12 to 15, in both bands that are low-pass along y.
// - The strip's part of each band is one *run* of 8 * 257 elements, which 16 threads copy.
//
// Going up, strip 1 makes the rows 16 to 31 from the rows 8 to 16 of the bands. Thread 10 writes
// coefficient 10 to cell 10. Thread 57 makes the columns 50 to 59 of the rows 20 to 23 from the
// cells 25 to 30. The zone is the columns 0, 1, 510 and 511.
//
// The files of the family:
//   strips_down.cuh, strips_up.cuh     the kernels; read them next
//   down_columns.cuh, up_columns.cuh   step 1 and the margins along y
//   strip.cuh                          the cells, and the filter of step 2
//   results.cuh                        step 3
//   plan.cpp, plan_axes.cpp            the planner
#pragma once

#include "actions/action.h"
#include "cuda/device/position_table.h"

namespace ptwt {

// The most threads of a block.
constexpr int kStripThreads = 288;
// The longest filter of any kernel of the family.
constexpr int kMaxStripTaps = 32;
// The most rows that a block reads.
constexpr int kMaxStripRows = 48;
// The size of the vectors in which staged results are copied.
constexpr int kStagedVectorBytes = 16;
// So many threads, a *team*, copy together. Each has a *batch* of so many vectors in flight.
constexpr int kStagingTeam = 16;
constexpr int kStagingBatch = 4;

// The numbers of the tensors. Bit 0 of a band's number says high-pass along x, and bit 1 along y.
constexpr int kStripBands = 4;
constexpr int kStripSignal = kStripBands;
constexpr int kStripTensors = kStripBands + 1;

// An Extension in one word.
struct alignas(4) MarginPosition {
  signed char sample;  // a negative one counts from the end of the axis
  signed char weight;
  signed char first;
  signed char last;

  PTWT_INLINE Extension<int> on(const Axis<int>& axis) const {
    return {sample < 0 ? sample + axis.length : sample, weight, first, last};
  }
};

// The indices from `begin` up to `end`.
struct IndexRange {
  int begin;
  int end;

  PTWT_INLINE int size() const { return end - begin; }
  PTWT_INLINE bool has(int index) const { return is_below(index - begin, size()); }
  PTWT_INLINE bool covers(IndexRange other) const {
    return (begin <= other.begin) & (other.end <= end);
  }
  // If the two do not meet, the result ends before it begins.
  PTWT_INLINE IndexRange within(IndexRange other) const {
    return {greater(begin, other.begin), lesser(end, other.end)};
  }
};

// One axis, and how it is cut into pieces. Those of y are the strips.
struct StripAxis {
  TapView taps;
  Axis<int> geometry;
  // These are pairs of coefficients going down, and pairs of samples going up.
  IndexRange pairs;
  int pairs_per_piece;
  int longer_pieces;  // so many, at the start, have one pair more
  Divisor pieces;
  // Going up in periodization, the bands can be read as if they repeated beyond their ends. That
  // gives the same sums as the fold, which is then left out. This is their length if so, or else 0.
  int period;
  // These three are indexed by side. A margin's *entries* are its positions, from its outer end on.
  int margin_length[2];
  MarginPosition margin[2][kMaxStripTaps];
  IndexRange untouched[2];  // samples that the margin does not fold onto

  PTWT_INLINE PairRange piece(int index) const {
    const int first = pairs.begin + index * pairs_per_piece + lesser(index, longer_pieces);
    return {first, lesser(pairs_per_piece + (index < longer_pieces), pairs.end - first)};
  }

  PTWT_INLINE int position_of(int side, int entry) const {
    return side == kLeft ? geometry.shift + entry : geometry.end_position - 1 - entry;
  }
  PTWT_INLINE int entry_of(int side, int position) const {
    return side == kLeft ? position - geometry.shift : geometry.end_position - 1 - position;
  }
  PTWT_INLINE Extension<int> extension(int side, int entry) const {
    return margin[side][entry].on(geometry);
  }
};

// The signal or a band. Its elements may be wider than those of the others: see Operand::is_wide.
struct StripTensor {
  View<int, 2> view;
  ReadAhead ahead;
  int element_bytes;
  // The strides of `view` once more, in bytes.
  unsigned row_bytes;
  unsigned column_bytes;
  unsigned lane_bytes;
  // For a result that is staged: the offset of the first item's room in shared memory, and the
  // bytes from one row to the next there.
  int staging;
  int pitch;
};

// How staged results are copied.
struct Staging {
  int item_bytes;  // the room of all results of one item
  Divisor runs;    // of a result: 1 if its rows follow each other without gaps, else one for each
  Divisor teams_per_run;
  int threads;  // so many copy
  // If so, no result may be put before all threads have read the cells. A thread can hold back only
  // its chunk and one sample of the zone, so a zone with more tasks than threads rules this out.
  bool overlays_cells;
};

// The zone's samples at the start of x take its first *slots*, and those at the end the others.
struct Zone {
  IndexRange outside;  // the samples between those two parts, which the chunks make
  Divisor slots;
  // For each slot, bit 32 * side + entry says that this margin position folds onto it.
  uint64 images[2 * kMaxStripTaps];
  // In a mode that wraps, a piece at one end of x folds the margin of the other end. It then has so
  // many more cells, for the coefficients of that end.
  int far_cells;

  PTWT_INLINE int sample_of(int slot) const {
    return slot < outside.begin ? slot : slot + outside.size();
  }
};

struct StripsArguments {
  Batch batch;
  StripAxis y;
  StripAxis x;
  Divisor items_per_block;
  Divisor loaders;  // the threads that load one lane of one item
  Divisor chunks;   // of one line of one item
  int cells_per_item;
  // These count bytes from the start of shared memory.
  int weights_offset;
  int cells_offset;
  // Going down, the margins along x are loaded as columns of their own, or made from the cells.
  // Periodization that completes an odd length with a zero needs both.
  bool loads_margins;
  bool makes_margins;
  Staging staging;
  Zone zone;  // only the up map reads it
  StripTensor tensor[kStripTensors];
  actions::StepAction action;  // only a kernel with an ending or a beginning reads it
};

// Where one item of a tensor begins for the block. For a result that is the block's first row and
// column, and for a tensor that is loaded, row 0 and column 0.
struct alignas(16) Corner {
  char* address;
  int staging;  // the offset of the same element in shared memory
  int pitch;
};

// Going up: the rows of the bands that the block reads, and the lines onto which the edges fold.
struct BandRows {
  unsigned row[kMaxStripRows / 2];
  // By side and coefficient, from that end on: a bit for each line of the strip.
  unsigned folded[2][kMaxStripTaps / 2];
};

// The start of shared memory. The corners follow it.
struct alignas(16) StripHead {
  char strip[128];  // a StripDown or a StripUp
  union {
    PositionTable<kMaxStripRows> signal_rows;
    BandRows band_rows;
  };
};

}  // namespace ptwt
