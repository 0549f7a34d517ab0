// Taps, and the arithmetic of both maps on windows held in registers.
#pragma once

#include "cuda/device/arguments.h"
#include "cuda/device/scalar.cuh"

namespace ptwt {

// What is fixed at compile time about one transformed axis. A thread makes kPairs coefficients of
// each band (down) or kPairs pairs of samples (up) from one window.
template <int kFilterLength, int kPairCount, bool kTapsInMemory>
struct Filter {
  static_assert(kFilterLength % 2 == 0);
  static constexpr bool kExists = true;
  static constexpr int kLength = kFilterLength;
  static constexpr int kPairs = kPairCount;
  static constexpr bool kInMemory = kTapsInMemory;
  static constexpr int kHistory = kLength / 2 - 1;  // the earlier pairs that a pair depends on
  static constexpr int kSignalWindow = 2 * kPairs + kLength - 2;
  static constexpr int kBandWindow = kPairs + kHistory;

  // One term of a filter's sum. Haar's detail of two equal samples must be exactly 0, so both terms
  // of a two-tap filter are rounded. A fused multiply-add would leave the rounding error of one.
  template <class Real>
  PTWT_INLINE static Real term(Real tap, Real value) {
    return kLength == 2 ? rounded_product(tap, value) : tap * value;
  }
};

// Taps as a kernel parameter, in the layout of TapView. The arithmetic reads them in place.
template <class Real, class AnyFilter>
struct alignas(8) TapValues {
  Real value[AnyFilter::kInMemory ? 1 : 2 * AnyFilter::kLength];
};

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

  // Calls emit(k, low, high) for the window's coefficients. Coefficient k begins at window[2k].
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

  // The windows begin F/2 - 1 coefficients before the first pair.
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

// Filters a line that arrives pair by pair: two positions (down) or a coefficient of each band
// (up). Each push completes one pair of results. The first F/2 - 1 of them are incomplete.
template <class Real, class AnyFilter, bool kIsDown>
struct Stream {
  static constexpr int kHistory = AnyFilter::kHistory;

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

// Stands in for the loads after the last slide. Unless every path writes what a slide has loaded,
// the compiler keeps its registers busy for the whole slide.
template <class T>
PTWT_INLINE void forget(T& loaded) {
  keep_branch();
  set_to_zero(loaded);
}

// Beyond its ends a band is zero. The windows begin at coefficient `first`, from 1 - F/2 on.
template <class AnyFilter, class Real, int kCount>
PTWT_INLINE void clear_beyond(Real (&lows)[kCount], Real (&highs)[kCount], int first, int length) {
  const int before = -first;
  const int held = length - first;
  // One instruction makes several conditions of these bits.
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

// Calls single(i) and pair(i) for the positions of a window in shared memory. One lane moves in
// pairs that begin at even addresses.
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

// Of consecutive positions of one lane.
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

template <class Real, class Index, class SampleAt>
PTWT_INLINE Real extended_value(const Extension<Index>& extension, Index length,
                                SampleAt sample_at) {
  return weighed<Real>(extension.weight, extension.first, extension.last,
                       sample_at(extension.sample), extension.first != 0 ? sample_at(0) : 0,
                       extension.last != 0 ? sample_at(length - 1) : 0);
}

}  // namespace ptwt
