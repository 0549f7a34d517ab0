// The arithmetic that the cascade's kernels share: filtering values that a thread holds in
// registers.
//
// F is the number of taps of a filter. A *pair* is two neighbouring positions of the signal, or the
// low-pass and the high-pass coefficient that stand for them. A *window* is the run of values that
// a thread needs to make its pairs. With F = 4, two pairs need a window of six positions going
// down:
//
//   window          0  1  2  3  4  5
//   coefficient 0   t0 t1 t2 t3
//   coefficient 1         t0 t1 t2 t3
//
// Going up, two pairs of samples need a window of three coefficients of each band.
#pragma once

#include "cuda/device/arguments.h"
#include "cuda/device/scalar.cuh"

namespace ptwt {

// What the compiler knows about one transformed axis. From one window, a thread makes kPairs
// coefficients of each band going down, or kPairs pairs of samples going up.
template <int kFilterLength, int kPairCount, bool kTapsInMemory>
struct Filter {
  static_assert(kFilterLength % 2 == 0);
  static constexpr int kLength = kFilterLength;
  static constexpr int kPairs = kPairCount;
  static constexpr bool kInMemory = kTapsInMemory;
  // A pair of results depends on its own pair of inputs and on so many earlier ones.
  static constexpr int kHistory = kLength / 2 - 1;
  static constexpr int kSignalWindow = 2 * kPairs + kLength - 2;
  static constexpr int kBandWindow = kPairs + kHistory;

  // One term of a filter's sum. Haar's detail of two equal samples must be exactly 0, so both terms
  // of a two-tap filter are rounded. A fused multiply-add would leave the rounding error of one.
  template <class Real>
  PTWT_INLINE static Real term(Real tap, Real value) {
    return kLength == 2 ? rounded_product(tap, value) : tap * value;
  }
};

// The taps as a parameter of the kernel: F low-pass taps, then F high-pass taps. Parameters lie in
// constant memory, which arithmetic instructions can read directly. If the taps come from a tensor,
// this is a placeholder.
template <class Real, class AnyFilter>
struct alignas(8) TapValues {
  Real value[AnyFilter::kInMemory ? 1 : 2 * AnyFilter::kLength];
};

// The taps of one axis, whether they come from the kernel's parameters or from a tensor.
template <class Real, class AnyFilter>
struct Taps {
  static constexpr int kLength = AnyFilter::kLength;

  const TapValues<Real, AnyFilter>& values;
  const Real* memory;

  template <class AnyShare>
  PTWT_INLINE Taps(const TapValues<Real, AnyFilter>& by_value, const TapView& view,
                   const AnyShare& share)
      : values(by_value),
        memory(AnyFilter::kInMemory ? static_cast<const Real*>(view.data) + share.outer_offset(view)
                                    : nullptr) {}

  PTWT_INLINE Real operator[](int index) const {
    if constexpr (AnyFilter::kInMemory) {
      return load(memory + index);
    } else {
      return values.value[index];
    }
  }
  PTWT_INLINE Real low(int tap) const { return (*this)[tap]; }
  PTWT_INLINE Real high(int tap) const { return (*this)[kLength + tap]; }

  // Calls emit(k, low, high) for each pair of coefficients that the window holds the inputs of.
  // Pair k is made from window[2k] and the F - 1 positions after it.
  template <int kWindow, class Emit>
  PTWT_INLINE void down(const Real (&window)[kWindow], Emit emit) const {
#pragma unroll
    for (int k = 0; 2 * k + kLength <= kWindow; ++k) {
      Real low_sum = AnyFilter::term(low(0), window[2 * k]);
      Real high_sum = AnyFilter::term(high(0), window[2 * k]);
#pragma unroll
      for (int tap = 1; tap < kLength; ++tap) {
        low_sum += AnyFilter::term(low(tap), window[2 * k + tap]);
        high_sum += AnyFilter::term(high(tap), window[2 * k + tap]);
      }
      emit(k, low_sum, high_sum);
    }
  }

  // Makes pairs of samples from a window of each band. The first pair is made from the first F/2
  // coefficients of the windows, and each later pair begins one coefficient further on. With kAdds,
  // the results are added to what `samples` holds.
  template <bool kAdds = false, int kWindow>
  PTWT_INLINE void up(const Real (&lows)[kWindow], const Real (&highs)[kWindow],
                      Real (&samples)[2 * (kWindow - AnyFilter::kHistory)]) const {
#pragma unroll
    for (int i = 0; i < 2 * (kWindow - AnyFilter::kHistory); ++i) {
      const int first_tap = kLength - 2 + i % 2;
      Real sum = AnyFilter::term(low(first_tap), lows[i / 2]);
      if (kAdds) sum += samples[i];
      sum += AnyFilter::term(high(first_tap), highs[i / 2]);
#pragma unroll
      for (int j = 1; j < kLength / 2; ++j) {
        sum += low(first_tap - 2 * j) * lows[i / 2 + j];
        sum += high(first_tap - 2 * j) * highs[i / 2 + j];
      }
      samples[i] = sum;
    }
  }
};

// Filters a line that arrives one pair at a time, so that no window has to be kept. push() takes
// two positions going down, or a coefficient of each band going up, and overwrites them with the
// pair of results that they complete. The first F/2 - 1 results lack the inputs before the line's
// start.
template <class Real, class AnyFilter, bool kIsDown>
struct Stream {
  static constexpr int kHistory = AnyFilter::kHistory;

  // pending[d] holds the partial sums of the pair that will be complete d pushes after the last.
  Real pending[kHistory + 1][2] = {};

  PTWT_INLINE void push(Real& first, Real& second, const Taps<Real, AnyFilter>& taps) {
    const auto weight = [&](int delay, int to, int from) {
      return kIsDown ? taps[to * AnyFilter::kLength + 2 * (kHistory - delay) + from]
                     : taps[from * AnyFilter::kLength + 2 * delay + to];
    };
#pragma unroll
    for (int i = 0; i < 2 * (kHistory + 1); ++i) {
      const int delay = i / 2;
      const int to = i % 2;
      Real sum = AnyFilter::term(weight(delay, to, 0), first);
      if (delay < kHistory) sum += pending[delay + 1][to];
      pending[delay][to] = sum + AnyFilter::term(weight(delay, to, 1), second);
    }
    first = pending[0][0];
    second = pending[0][1];
  }
};

template <class T>
PTWT_INLINE void set_to_zero(T& value) {
  value = T{};
}
template <class T, int kCount>
PTWT_INLINE void set_to_zero(T (&values)[kCount]) {
#pragma unroll
  for (T& value : values) set_to_zero(value);
}

// A sliding kernel calls this in place of the loads that would follow its last slide. If one branch
// left the loaded values as they are, the compiler would have to keep their registers occupied for
// the whole slide.
template <class T>
PTWT_INLINE void forget(T& loaded) {
  keep_branch();
  set_to_zero(loaded);
}

// Sets those coefficients of two windows to zero that lie beyond the ends of their bands. The
// windows begin at coefficient `first`, which is at least 1 - F/2, and the bands have `length`
// coefficients.
template <class AnyFilter, class Real, int kCount>
PTWT_INLINE void clear_beyond(Real (&lows)[kCount], Real (&highs)[kCount], int first, int length) {
  const int before = -first;
  const int held = length - first;
  // Bit i says whether coefficient i exists. One instruction turns several such bits into
  // predicates, which is cheaper than a comparison for each.
  const unsigned inside =
      kCount < 32 ? opaque_index(((1u << lesser(held, kCount)) - 1) & ~0u << greater(before, 0))
                  : 0;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const bool is_beyond =
        kCount < 32 ? !(inside >> i & 1) : (i < AnyFilter::kHistory && i < before) | (i >= held);
    if (is_beyond) lows[i] = highs[i] = 0;
  }
}

// Walks over a window in shared memory, calling pair(i) where positions i and i + 1 move in one
// instruction and single(i) elsewhere. Only the positions of data with one lane are adjacent, and a
// pair must begin at an even address. So a window of six that starts at an odd address moves as 0,
// (1, 2), (3, 4), 5.
template <int kLanes, bool kStartsOdd, int kCount, class Single, class Pair>
PTWT_INLINE void for_each_access(Single single, Pair pair) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (kLanes > 1 || (kStartsOdd && (i == 0 || i == kCount - 1))) {
      single(i);
    } else if (i % 2 == kStartsOdd) {
      pair(i);
    }
  }
}

// Reads consecutive positions of one lane from shared memory, where they lie kLanes apart.
template <int kLanes, bool kStartsOdd = false, class Real, int kCount>
PTWT_INLINE void read_window(Real (&window)[kCount], const Real* from) {
  for_each_access<kLanes, kStartsOdd, kCount>(
      [&](int i) { window[i] = from[i * kLanes]; },
      [&](int i) {
        const Vector<Real, 2> pair = *reinterpret_cast<const Vector<Real, 2>*>(from + i);
        window[i] = pair.value[0];
        window[i + 1] = pair.value[1];
      });
}

template <int kLanes, bool kStartsOdd = false, class Real, int kCount>
PTWT_INLINE void write_window(Real* to, const Real (&window)[kCount]) {
  for_each_access<kLanes, kStartsOdd, kCount>(
      [&](int i) { to[i * kLanes] = window[i]; },
      [&](int i) {
        store_whole(reinterpret_cast<Vector<Real, 2>*>(to + i), {window[i], window[i + 1]});
      });
}

// Returns the value of the extended signal at one position. It calls sample_at(i) for the samples
// that the position is made from.
template <class Real, class Index, class SampleAt>
PTWT_INLINE Real extended_value(const Extension<Index>& extension, Index length,
                                SampleAt sample_at) {
  return weighed<Real>(extension.weight, extension.first, extension.last,
                       sample_at(extension.sample), extension.first != 0 ? sample_at(0) : 0,
                       extension.last != 0 ? sample_at(length - 1) : 0);
}

}  // namespace ptwt
