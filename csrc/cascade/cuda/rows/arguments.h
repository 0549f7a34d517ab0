// The parameter structs of the kernels that keep rows in shared memory. See
// cuda/device/arguments.h.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

// Rows in shared memory: element (item, position, lane) is at offset + item * pitch +
// position * kLanes + lane. The margins lie before and after each row.
struct RowBuffer {
  int offset;
  int pitch;
};

// How threads are spread over a copy between global and shared memory. See copy.cuh.
// kFlat says that the rows have no gaps between them in either memory, and so move as one run.
enum class RowWay : char { kContiguous, kStrided, kAcross, kFlat };

// A vector of a row, in shared memory.
constexpr int kRowVectorBytes = 16;

// A block with any other number of lanes has all that there are, and its rows are contiguous.
PTWT_INLINE constexpr bool divides_warps(int lanes) { return 32 % lanes == 0; }

// Whether vectors run along the lanes, or else along contiguous rows.
PTWT_INLINE constexpr bool fills_vectors(int lanes, int real_bytes) {
  return divides_warps(lanes) && lanes * real_bytes >= kRowVectorBytes;
}

struct RowTensor {
  View<int, 1> view;
  RowBuffer buffer;
  ReadAhead ahead;
  Divisor columns;  // kAcross: the vectors of a row
  int level;
  unsigned phase_mask;  // kFlat: the elements of a vector, less 1
  RowWay way;
  bool is_vectorised;
  char log_warps;  // that share the copy
  char log_warps_per_row;
};

// An Extension within a row in shared memory.
struct alignas(8) RowMargin {
  short position;  // 0 if nothing reads it
  short sample;
  short weight;
  short first;

  PTWT_INLINE static RowMargin of(const Axis<int>& axis, int position) {
    const Extension<int> source = axis.extension(position);
    return {static_cast<short>(position), static_cast<short>(source.sample),
            static_cast<short>(source.weight), static_cast<short>(source.first)};
  }

  // In a mode that extrapolates, the weights add up to 1.
  PTWT_INLINE int last() const { return 1 - weight - first; }
};

// The fold of one margin onto consecutive slots (see margins.cuh). Slot `first_slot + i` gets
// `images` positions, from the margin's position number `first_image + i * direction`. The weight
// of image j is `weight + j * weight_slope`.
struct alignas(8) FoldRun {
  unsigned char first_slot;
  unsigned char slots;
  unsigned char first_image;
  unsigned char images;
  signed char direction;
  signed char weight_slope;
  short weight;
};

struct RowFold {
  // On each side. They are enough for every mode, if the row is longer than the filter.
  static constexpr int kRuns = 2;
  FoldRun runs[2][kRuns];
  bool has_runs;  // they describe the whole fold
  bool has_sums;  // one of them has several images
};

// What the runs say of one slot.
struct alignas(16) RowImages {
  float weight[2];  // by side
  short position[2];
  unsigned char count[2];
  signed char weight_slope[2];
};

// The samples that a margin can fold onto are the first F and the last F.
PTWT_INLINE constexpr int sample_of_slot(int slot, int length, int filter_length) {
  return slot < filter_length ? slot : slot + greater(length - 2 * filter_length, 0);
}

// ---- rows: several levels along one axis

// Level 0 is the signal, and has no detail.
struct RowLevel {
  RowBuffer approximation_buffer;
  RowBuffer detail_buffer;
  Axis<int> axis;  // of a block's rows, as the input of the next level
  Divisor chunks;  // per row, in the pass between this level and the finer one
};

// How a row that does not fit a block is shared out. See block.cuh. All counts are samples of
// the signal, and multiples of 2^levels.
struct RowSegments {
  Divisor count;
  int cut;     // the row's length less a segment's
  int head;    // where the first segment's share ends
  int tail;    // where the last segment's share begins
  int stride;  // the share of the others
  int halo;    // how far a segment begins before its share
  int far;     // how much of the far end the first and last segments hold, if the mode wraps
};

struct RowsArguments {
  Batch batch;
  RowSegments segments;
  RowTensor signal;
  TapView taps;
  int levels;
  int tables_offset;  // in bytes of shared memory: 2F RowMargins or RowImages for each level
  RowLevel level[kMaxFusedLevels + 1];
};

constexpr int kMaxRowWarps = 8;

// Bands are the approximation and then the details, coarsest first.
struct RowBandsArguments : RowsArguments {
  RowTensor band[kMaxFusedLevels + 1];
  // A bit for each band that a warp helps to copy. Finding a band takes a warp longer than copying
  // its part of a short one, so each band has as few warps as keeps them all equally busy.
  unsigned bands_of_warp[kMaxRowWarps];
  RowFold fold[kMaxFusedLevels];  // going up, onto each level but the last
};

// ---- short rows: the same, with a thread for each row

constexpr int kMaxShortRowMargins = 192;

struct ShortRowLevel {
  int length;
  int origin;       // where sample 0 lies in a thread's row
  int margins_end;  // its margins follow those of the finer level
};

struct ShortRowsArguments {
  Batch batch;
  RowTensor signal;
  RowTensor band[kMaxFusedLevels + 1];
  TapView taps;
  int levels;
  int shift;
  int pitch;  // of the threads' rows
  bool extrapolates;
  bool only_copies;  // at every level
  ShortRowLevel level[kMaxFusedLevels + 1];
  RowMargin margin[kMaxShortRowMargins];
};

}  // namespace ptwt
