// The GPU kernels of a bank of filters. ../filters.h describes windows, rounds and pairs.
//
// A *short* window, of 256 to 4,096 positions (to 2,048 in float64), never leaves the
// multiprocessor. It has size / 16 threads, and thread t holds the positions t + j * size / 16 in
// registers, for j from 0 to 15. That is so before and after an FFT, so the loads of the data and
// of the spectra, and the stores of the results, are all coalesced. A block owns one window, or two
// of the smallest, and a *bundle* of the filters.
//
//   down.cuh  keeps the window's spectrum in registers, and transforms back once for each filter.
//   up.cuh    transforms each scale's window, sums the products in registers, and transforms back
//             once. Each bundle writes a *partial* signal, and a last launch adds those up.
//
// The shared memory of a window:
//
//   | exchange: 16 values, a pad, 16 values, a pad, ... | peaks | words | flags | totals |
//     \___ between the passes of an FFT: fft.cuh ____/   \__ what is set aside: marks.cuh __/
//
// For example, let the filters reach 96 samples to each side, and a row have 4,096. A window of
// 1,024 could keep 1,024 - 2 * 96 = 832 results, so the row takes five windows with 64 threads
// each. The third keeps the results 1,664 to 2,495, and reads the samples from 1,664 - 96 on. Its
// thread 5 loads the samples 1,573, 1,637, ..., and stores the results 1,669, 1,733, ..., 2,437
// from its registers 0 to 12. Its registers 13 to 15 have wrapped around, and are dropped.
//
// A *long* window goes through scratch memory (long.cuh). Each *outer pass* splits it into 16
// independent windows, until those are short. Launches cannot take rounds without asking the host,
// so there is only one, with zeros for the gaps. Where more were needed, repair.cuh then computes
// the results again: it cuts the filters into *pieces* that fit a short window.
//
// A *cut* group is filtered in such pieces from the start (cut.cuh). That is more arithmetic, but
// one launch where long windows take dozens. It suits a group that is likely to have no filters,
// which only the GPU can tell if it alone knows the scales.
#pragma once

#include "continuous/filters.h"
#include "cuda/device/arguments.h"
#include "cuda/device/overlap.h"

namespace ptwt::bank {

// The values of a window that one thread holds. This is also the radix of most passes.
constexpr int kPoints = 16;
constexpr int kSmallestSize = kPoints * kPoints;
// Of the kernels whose threads work alone: the outer passes, the peaks and the sum of the partials.
constexpr int kPlainThreads = 256;
// The repair knows the largest magnitude in each *stretch* of this many positions.
constexpr int kStretch = 128;

// Such a window takes under 48 KB of shared memory, which every GPU has.
PTWT_INLINE constexpr int largest_short_size(int real_bytes) { return 16384 / real_bytes; }

// The size of the short windows into which the outer passes split a long one.
PTWT_INLINE constexpr int inner_size(int size, int real_bytes) {
  while (size > largest_short_size(real_bytes)) size /= kPoints;
  return size;
}

PTWT_INLINE constexpr int block_threads(int size) { return greater(size / kPoints, 32); }
PTWT_INLINE constexpr int windows_per_block(int size) {
  return block_threads(size) * kPoints / size;
}

// The blocks that a multiprocessor holds, at 128 registers a thread, or 255 in float64.
PTWT_INLINE constexpr int blocks_per_multiprocessor(int size, int real_bytes) {
  return 2048 / real_bytes / block_threads(size);
}

// A pad of 16 bytes follows each thread's 16 values.
PTWT_INLINE constexpr int exchange_bytes(int size, int real_bytes) {
  return size / kPoints * (2 * real_bytes * kPoints + 16);
}
constexpr int kMostWarps = 8;
PTWT_INLINE constexpr int window_bytes(int size, int real_bytes) {
  const int marks = kMostWarps * real_bytes + 4 * (2 * (size / kPoints) + 1 + kMostWarps);
  return exchange_bytes(size, real_bytes) + round_up(marks, 16);
}

// An Operand of ../problem.hpp, with its address.
struct Tensor {
  void* data;
  int64 scale_stride, outer_stride, inner_stride, stride;
  int64 count;
  Divisor hop;
};

// The windows of a group are numbered through all rows. A launch covers `windows` of them, and
// `filter_count` filters. Its blocks run through the windows first, and then through the bundles.
struct Arguments {
  Tensor input, output, gradient;
  const Filter* filters;  // the first of this launch
  const void* spectra;    // of that filter
  int64 first_block;      // not 0 if the grid cannot hold all blocks at once
  int64 blocks_per_bundle;
  int64 first_window, windows;
  int64 windows_per_row, inner_rows;
  int64 shift;  // from a window's first output to its first input, in positions
  int filter_count, filters_per_bundle;
  int kept;
  int pieces, piece_taps;  // a filter that fits its window is one piece
  int64 mirrored;          // the length of each margin of the output if they are mirrored, or 0
  int64 blanks;            // of ../problem.hpp; they lie before and after each row of `output`
  Overlap overlap;         // the groups of short windows do not depend on each other

  // The rest is for long windows.
  int long_size, long_kept;
  int pass_size;              // an outer pass splits or joins windows of this size
  bool is_first, is_last;     // among the launches that add their filters to one sum
  void* signal_scratch;       // (windows, long_size) complex numbers
  void* coefficient_scratch;  // (filters, windows, long_size) complex numbers
  void* peaks;                // (rows, stretches) Peaks
  int64 stretches;
};

struct SumArguments {
  void* result;
  const void* partials;  // (partial_count, size) real numbers
  int64 first_block;
  int64 size;
  int partial_count;
};

}  // namespace ptwt::bank
