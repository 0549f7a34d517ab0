// The crews of the GPU. ../sweep.h says what a crew is.
#pragma once

#include "cuda/device/intrinsics.cuh"

namespace ptwt::actions {

// Returns the sum of a value over the warp, to all its threads. They all get the same bits.
template <class Real>
PTWT_INLINE Real warp_total(Real value) {
#pragma unroll
  for (int mask = 16; mask > 0; mask /= 2) value += shuffle_xor(value, mask);
  return value;
}

// The loops of threads that take every `stride`-th index, from `first` on. A thread has kBatch
// loads in flight. If that is 1, the loops are for shared memory, where the compiler overlaps
// enough.
template <class Real, int kBatch>
struct Strided {
  using Sum = Real;

  int first;
  int stride;

  // With kWeight, one call of load() counts as so many loads.
  template <int kWeight = 1, class Load, class Use>
  PTWT_INLINE void for_each(int count, Load load, Use use) const {
    constexpr int kCount = ceil_div(kBatch, kWeight);
    int i = first;
    if constexpr (kBatch == 1) {
#pragma unroll(kWeight == 1 ? 4 : 1)
      for (; i < count; i += stride) use(i, load(i));
    } else {
      // The rest goes in smaller batches, which keeps the code short.
      constexpr int kRest = ceil_div(kCount, 3);
#pragma unroll 1
      for (; i + (kCount - 1) * stride < count; i += kCount * stride) {
        batch<kCount, true>(i, count, load, use);
      }
#pragma unroll 1
      for (; kCount > 1 && i < count; i += kRest * stride) batch<kRest, false>(i, count, load, use);
    }
  }

  template <int kCount, bool kIsFull, class Load, class Use>
  PTWT_INLINE void batch(int i, int count, Load load, Use use) const {
    decltype(load(0)) loaded[kCount];
#pragma unroll
    for (int j = 0; j < kCount; ++j) {
      loaded[j] = load(kIsFull ? i + j * stride : lesser(i + j * stride, count - 1));
    }
#pragma unroll
    for (int j = 0; j < kCount; ++j) {
      if (kIsFull || j == 0 || i + j * stride < count) use(i + j * stride, loaded[j]);
    }
  }

  // The loop for work that is rare or long, and so is not worth unrolling.
  template <class Visit>
  PTWT_INLINE void for_each(int count, Visit visit) const {
#pragma unroll 1
    for (int i = first; i < count; i += stride) visit(i);
  }

  template <class Load, class Test, class Use>
  PTWT_INLINE void for_each_if(int count, Load load, Test test, Use use) const {
    for_each(count, load, [&](int i, auto loaded) {
      if (test(loaded)) use(i, loaded);
    });
  }

  template <class Load, class Use>
  PTWT_INLINE void map(int count, Load load, Use use) const {
    for_each(count, load, use);
  }

  template <class Load, class Use>
  PTWT_INLINE Sum sum(int count, Load load, Use use) const {
    Sum own = 0;
    for_each(count, load, [&](int i, auto loaded) { own += use(i, loaded); });
    return own;
  }
};

template <class Real>
struct WarpCrew : Strided<Real, 8> {
  PTWT_INLINE WarpCrew() : Strided<Real, 8>{place_in_warp(), 32} {}

  PTWT_INLINE static Real total(Real own) { return warp_total(own); }
  PTWT_INLINE static bool is_leader() { return place_in_warp() == 0; }
};

}  // namespace ptwt::actions
