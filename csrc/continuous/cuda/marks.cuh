// The positions of a short window that a round has set aside, and the results that they reach.
//
// Word w in shared memory has the marks of the positions 16 w to 16 w + 15 in its low half, and the
// number of all earlier marks in its high half. So two loads tell whether a filter covers a mark,
// however long the filter is.
#pragma once

#include "continuous/cuda/windows.cuh"

namespace ptwt::bank {

// All threads of the block call these functions together, except for covered() and covers().
template <class Real, int kSize>
class Marks {
  using Own = Team<Real, kSize>;
  static constexpr int kThreads = Own::kThreads;
  // The threads of a window that share a warp, and the number of such sets.
  static constexpr int kWidth = lesser(kThreads, 32);
  static constexpr int kWarps = kThreads / kWidth;

 public:
  // Replaces the marks, unless the block has none. Returns whether it has any.
  PTWT_INLINE static bool set(Mask marked) {
    if (!block_any(marked != 0)) return false;
    const int t = Own::thread();
    flags()[t] = marked;
    Own::barrier();  // until all flags are written

    // The positions of word t are position number j of sixteen neighbouring threads.
    const int j = t * kPoints / kThreads, first_thread = t * kPoints % kThreads;
    unsigned word = 0;
#pragma unroll
    for (int i = 0; i < kPoints; ++i) word |= (flags()[first_thread + i] >> j & 1) << i;

    unsigned through = count_bits(word);  // the marks up to the end of this word
#pragma unroll
    for (int distance = 1; distance < kWidth; distance *= 2) {
      const unsigned earlier = shuffle_up(through, distance);
      if (t % kWidth >= distance) through += earlier;
    }
    if constexpr (kWarps > 1) {
      if (t % kWidth == kWidth - 1) totals()[t / kWidth] = through;
      Own::barrier();  // until each warp's last thread has written its total
      for (int warp = 0; warp < t / kWidth; ++warp) through += totals()[warp];
    }
    words()[t] = (through - count_bits(word)) << kPoints | word;
    if (t == kThreads - 1) words()[kThreads] = through << kPoints;
    Own::barrier();  // until all words are written
    return true;
  }

  // The thread's results whose filter, with these taps, covers a mark.
  PTWT_INLINE static Mask covered(Support support) {
    Mask result = 0;
#pragma unroll 4
    for (int j = 0; j < kPoints; ++j) {
      const int position = Own::thread() + j * kThreads;
      result |= Mask{before(position + support.last + 1) > before(position + support.first)} << j;
    }
    return result;
  }

  // Whether the filter of the result at a position, which may lie outside the window, covers a
  // mark.
  PTWT_INLINE static bool covers(int64 position, Support support) {
    const auto within = [&](int tap) {
      return static_cast<int>(lesser<int64>(greater<int64>(position + tap, 0), kSize));
    };
    return before(within(support.last + 1)) > before(within(support.first));
  }

  // The largest of the window's threads' values.
  PTWT_INLINE static Real largest(Real value) {
#pragma unroll
    for (int distance = 1; distance < kWidth; distance *= 2) {
      value = larger_number(value, shuffle_xor(value, distance));
    }
    if constexpr (kWarps > 1) {
      Own::barrier();  // until all have read the peaks of the last call
      if (Own::thread() % kWidth == 0) peaks()[Own::thread() / kWidth] = value;
      Own::barrier();  // until each warp's first thread has written its peak
#pragma unroll
      for (int warp = 0; warp < kWarps; ++warp) value = larger_number(value, peaks()[warp]);
    }
    return value;
  }

 private:
  // The number of marks before a position. A filter that wraps around the window's end meets only
  // the zeros before the signal, or belongs to a result that is dropped.
  PTWT_INLINE static int before(int position) {
    const unsigned clamped = lesser<unsigned>(position, kSize), word = words()[clamped / kPoints];
    return (word >> kPoints) + count_bits(word & ((1u << clamped % kPoints) - 1));
  }

  PTWT_INLINE static Real* peaks() {
    return reinterpret_cast<Real*>(Own::memory() + exchange_bytes(kSize, sizeof(Real)));
  }
  PTWT_INLINE static unsigned* words() { return reinterpret_cast<unsigned*>(peaks() + kMostWarps); }
  PTWT_INLINE static Mask* flags() { return words() + kThreads + 1; }
  PTWT_INLINE static unsigned* totals() { return flags() + kThreads; }
};

}  // namespace ptwt::bank
