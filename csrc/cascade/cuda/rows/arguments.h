// Rows: several levels along one axis in one launch, with the data in shared memory. This file
// describes the family and its variants for dense and for short rows. cuda/device/arguments.h
// explains items, lanes and views, and common/boundary.h positions, pairs and the fold. F is the
// filter's length.
//
// The family takes up to 10 levels and 128 taps (100 fixed taps in float64, where the kernel's
// parameters run out of room). It is the usual choice for one axis: the planner comes to it when
// cells, short rows and columns have declined.
//
// A *row* is one item along the axis, with the block's lanes interleaved. A block of 128 threads
// owns about 16 KB of signal, or 32 KB if it has four lanes or more. That is several whole rows, or
// one *segment* of a long row. Going down, the block loads its rows,
// and then, for each level, writes the margins beside them and filters them. At the end it stores
// all bands. Going up, it loads all bands, and for each level filters and folds the margins.
//
// Within a level a thread owns one lane of one *chunk* at a time. A chunk is 5 neighbouring pairs
// (3 for long filters), which the thread makes from one window in its registers.
//
// Each buffer in shared memory holds one band of all the block's rows. Only level 1 needs the
// signal, so the deeper levels use its memory.
//
// Example: two levels of 4 taps down one float32 row of 1000 samples, in the mode symmetric. The
// bands have 501 and 252 coefficients. The numbers are the elements at which each sample 0 lies:
//
//     2                 516        1028                                 2044
//   | approximation 1 | detail 1 | signal                             | margin tables |
//                                | approximation 2 | detail 2 |
//                                  1024              1284
//
// The block first copies samples 1 and 0 to the positions -2 and -1, and samples 999 and 998 to the
// positions 1000 and 1001. Level 1 has 101 chunks. Thread 7 takes chunk 7, which is coefficients 35
// to 39. Coefficient k reads the positions 2k - 2 to 2k + 1, so the window is the positions 68 to
// 79, in the elements 1096 to 1107. The results go to the elements 37 to 41 and 551 to 555.
//
// The files of the family:
//   rows.cuh        the two kernels; read it next
//   block.cuh       a block's rows and segment, with an example of segments
//   levels.cuh      the filters of one level
//   margins.cuh     the extension and the fold
//   copy.cuh        the copies between global and shared memory
//   dense_rows.cuh  the variant for dense rows, and
//   short_rows.cuh  that for short rows; both are described further down
//   plan*           the planners
//
// Features, shrink and packet rows are built from the same parts.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

// Rows in shared memory. Element (item, position, lane) is at
//   offset + item * pitch + position * kLanes + lane.
// The margins lie before and after each row, so a position may be negative.
struct RowBuffer {
  int offset;
  int pitch;
};

// How threads are spread over a copy between global and shared memory. See copy.cuh.
//   kContiguous  Warps go along each row, which is contiguous in global memory.
//   kStrided     Warps go along each row, which has any strides.
//   kAcross      The rows are short. A thread keeps its place in the row, and goes from row to row.
//   kFlat        The rows have no gaps between them in either memory, and move as one run.
enum class RowWay : char { kContiguous, kStrided, kAcross, kFlat };

// The size of a vector in shared memory. In global memory that of a half type is half as large.
constexpr int kRowVectorBytes = 16;

// Whether a warp has a whole number of sets of lanes. A block for which this is false has all the
// lanes of the tensor, and its rows are contiguous.
PTWT_INLINE constexpr bool divides_warps(int lanes) { return 32 % lanes == 0; }

// Whether a block has enough lanes to fill a vector. If not, vectors run along contiguous rows.
PTWT_INLINE constexpr bool fills_vectors(int lanes, int real_bytes) {
  return divides_warps(lanes) && lanes * real_bytes >= kRowVectorBytes;
}

// The signal or a band: where it lies in both memories, and how it is copied between them.
struct RowTensor {
  View<int, 1> view;
  RowBuffer buffer;
  ReadAhead ahead;
  Divisor columns;      // for kAcross: how many accesses a row takes
  int level;            // 0 for the signal
  unsigned phase_mask;  // for kFlat: the elements of a vector, less 1; otherwise 0
  RowWay way;
  bool is_vectorised;      // every row consists of whole, aligned vectors in both memories
  char log_warps;          // 2^log_warps warps share the copy
  char log_warps_per_row;  // and 2^log_warps_per_row of them share a row
};

// How one margin position of a row is made from its samples. It is an Extension in 8 bytes.
struct alignas(8) RowMargin {
  short position;  // 0, which is never in a margin, marks an entry that nothing reads
  short sample;
  short weight;
  short first;

  PTWT_INLINE static RowMargin of(const Axis<int>& axis, int position) {
    const Extension<int> source = axis.extension(position);
    return {static_cast<short>(position), static_cast<short>(source.sample),
            static_cast<short>(source.weight), static_cast<short>(source.first)};
  }

  // The weight of the last sample. It is valid only in a mode that extrapolates, where the three
  // weights add up to 1.
  PTWT_INLINE int last() const { return 1 - weight - first; }
};

// The fold of one margin onto consecutive slots (see margins.cuh). The margin's positions are
// numbered from 0, left to right. Slot `first_slot + i` gets `images` consecutive positions, from
// number `first_image + i * direction` on. The weight of image j is `weight + j * weight_slope`.
//
// With 4 taps in the mode symmetric, the left margin is the positions -2 and -1, which fold onto
// the samples 1 and 0. That is one run with first_slot 0, slots 2, first_image 1, images 1,
// direction -1 and weight 1.
struct alignas(8) FoldRun {
  unsigned char first_slot;
  unsigned char slots;
  unsigned char first_image;
  unsigned char images;
  signed char direction;
  signed char weight_slope;
  short weight;
};

// The fold of one level, as the planner hands it to the kernel.
struct RowFold {
  // Two runs on each side are enough for every mode, if the row is longer than the filter.
  static constexpr int kRuns = 2;
  FoldRun runs[2][kRuns];  // by side
  bool has_runs;  // the runs describe the whole fold; if not, the kernel works it out itself
  bool has_sums;  // some slot gets several images from one side
};

// The images of one slot, as a block reads them off the runs. Each array has an entry for each
// side.
struct alignas(16) RowImages {
  float weight[2];    // that of the first image, or 0 if there is none
  short position[2];  // that of the first image; the others follow it
  unsigned char count[2];
  signed char weight_slope[2];
};

// A margin folds only onto the first F and the last F samples of a row. This gives the sample of
// each of those 2F slots. In a row shorter than 2F, slot and sample are the same.
PTWT_INLINE constexpr int sample_of_slot(int slot, int length, int filter_length) {
  return slot < filter_length ? slot : slot + greater(length - 2 * filter_length, 0);
}

// ---- rows: several levels along one axis

// Level 0 is the signal, which lies in the approximation's buffer and has no detail.
struct RowLevel {
  RowBuffer approximation_buffer;
  RowBuffer detail_buffer;
  Axis<int> axis;  // a block's rows at this level, as the input of the next level
  Divisor chunks;  // how many a row has, between this level and the finer one
};

// How a row that does not fit a block is cut into segments; see block.cuh. All members but `count`
// are in samples of the signal, and are multiples of 2^levels.
struct RowSegments {
  Divisor count;  // the number of segments, which is 1 for a whole row
  int cut;        // the row's length less a segment's
  int head;       // where the first segment's share ends
  int tail;       // where the last segment's share begins
  int stride;     // the length of each share between those two
  int halo;       // how far a segment begins before its share
  int far;        // how much of the far end the first and last segments hold, if the mode wraps
};

// What every kernel that is built from RowBlock takes.
struct RowsArguments {
  Batch batch;
  RowSegments segments;
  RowTensor signal;
  TapView taps;
  int levels;
  // Where the margin tables begin in shared memory, in bytes. Each level has 2F entries: RowMargins
  // going down, and RowImages going up.
  int tables_offset;
  RowLevel level[kMaxFusedLevels + 1];
};

constexpr int kMaxRowWarps = 8;

// The arguments of rows_down and rows_up, and of the variant for dense rows.
struct RowBandsArguments : RowsArguments {
  RowTensor band[kMaxFusedLevels + 1];  // the approximation, then the details, coarsest first
  // For each warp, a bit for each band that it helps to copy. Working out a band's addresses takes
  // a warp longer than copying its part of a short band. So each band gets as few warps as will
  // keep all of them equally busy.
  unsigned bands_of_warp[kMaxRowWarps];
  Divisor threads_per_row;        // only dense rows read this
  RowFold fold[kMaxFusedLevels];  // going up, fold[i] is the fold onto level i
};

// ---- dense rows: the same, in fewer instructions

// Half types move half the bytes, so their time goes into instructions, and a third of those of
// rows.cuh only find places. This variant takes large batches of whole rows of a half type, without
// lanes, whose bands are flat, and up to 16 taps. The number of levels is a template argument, so
// the places of all buffers are constants.
//
// A thread keeps its row and its index in that row through all levels, and has at most one chunk of
// each. So that all threads stay busy, the chunks shrink with the bands.
//
// Example: four levels of 8 taps down rows of 1024 samples, in the mode symmetric. The bands have
// 515, 261, 134 and 70 coefficients, which make 31, 29, 27 and 24 chunks. A block has four rows,
// with a warp for each. Thread 34 has row 1 and index 2. It makes the coefficients 34 to 50 of
// level 1, 18 to 26 of level 2, 10 to 14 of level 3, and 6 to 8 of level 4.

// So many blocks fit the shared memory of an H100, and so should fit its registers too.
constexpr int kDenseBlocks = 6;
// The elements of a vector.
constexpr int kDenseVector = kRowVectorBytes / sizeof(float);

// The pairs in a chunk of a level: 17, 9, 5 and then 3. Bands are a little longer than half of the
// finer level, and an odd stride keeps a warp off each other's banks.
PTWT_INLINE constexpr int dense_chunk(int level) { return greater((32 >> level) + 1, 3); }

// The vectors that a thread loads of each band of a level.
PTWT_INLINE constexpr int dense_vectors(int level) {
  return ceil_div(dense_chunk(level), kDenseVector);
}

// ---- short rows: the same, with a thread for each row

// The variant takes at least 64 rows of up to 64 samples, without lanes, and up to 24 taps. All
// levels together may have 192 margin positions, and five blocks must fit shared memory.
//
// Such rows are mostly margin, which a block shares out badly. So a block of 64 threads owns up to
// 64 rows, and a thread owns a whole row, which it takes through all levels in place. All threads
// do the same at the same time, and they wait for each other only around the copies.
//
// Example: two levels of 4 taps down rows of 16 samples, in the mode symmetric. The bands have 9
// and 6 coefficients. Every pitch is odd, so that the threads use different banks:
//
//   0                                          1344               1792               2368
//   | signal, then each approximation: 64 x 21 | detail 2: 64 x 7 | detail 1: 64 x 9 |
//
// Thread 3 has the elements 63 to 83, with sample 0 at 65. It fills the positions -2, -1, 16 and
// 17, and reads the positions from left to right. Approximation k overwrites sample k, at 65 + k,
// which it has read by then. Detail k goes to 1792 + 3 * 9 + k.
constexpr int kMaxShortRowMargins = 192;

struct ShortRowLevel {
  int length;
  int origin;       // where sample 0 lies in a thread's row
  int margins_end;  // where its entries in `margin` end; they follow the finer level's
};

struct ShortRowsArguments {
  Batch batch;
  RowTensor signal;
  RowTensor band[kMaxFusedLevels + 1];  // the approximation, then the details, coarsest first
  TapView taps;
  int levels;
  int shift;  // that of Axis, which is the same at every level
  int pitch;  // between the rows of two threads
  bool extrapolates;
  bool only_copies;  // at every level, each margin position is a plain copy of a sample
  ShortRowLevel level[kMaxFusedLevels + 1];
  RowMargin margin[kMaxShortRowMargins];  // the margin positions of all levels, finest first
};

}  // namespace ptwt
