// Loads, stores and conversions. A tensor's elements have the type Scalar. Kernels compute in the
// type Real, which is double for double and float for all others.
#pragma once

#include "cuda/device/intrinsics.cuh"

namespace ptwt {

// NVRTC has no cuda_fp16.h without a CUDA toolkit, so the two 16-bit types are plain bits here.
struct Half {
  unsigned short bits;
};

struct BFloat16 {
  unsigned short bits;
};

PTWT_INLINE double widen(double value) { return value; }
PTWT_INLINE float widen(float value) { return value; }
PTWT_INLINE float widen(Half value) { return half_bits_to_float(value.bits); }
PTWT_INLINE float widen(BFloat16 value) {
  return float_from_bits(static_cast<unsigned>(value.bits) << 16);
}

template <class Scalar>
using RealOf = decltype(widen(Scalar{}));

template <class Scalar>
PTWT_INLINE RealOf<Scalar> load(const Scalar* address) {
  return widen(load_whole(address));
}

// Every store rounds to the nearest value, with ties to even.
template <class Real>
PTWT_INLINE void store(Real* address, Real value) {
  *address = value;
}
PTWT_INLINE void store(Half* address, float value) { address->bits = float_to_half_bits(value); }
PTWT_INLINE void store(BFloat16* address, float value) {
#ifdef PTWT_HAS_BFLOAT16_CONVERSION
  address->bits = float_to_bfloat16_bits(value);
#else
  const unsigned bits = bits_of_float(value);
  const unsigned rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  address->bits = static_cast<unsigned short>(value != value ? 0x7fff : rounded);
#endif
}

template <class Scalar>
PTWT_INLINE void store_if(bool condition, Scalar* base, unsigned offset, RealOf<Scalar> value) {
  if (condition) store(base + offset, value);
}

// A *vector* is a few adjacent elements, up to 16 bytes, that one instruction loads or stores. Its
// address must be a multiple of its size.
template <class T, int kCount>
struct alignas(kCount * sizeof(T)) Vector {
  T value[kCount];
};

template <int kCount, class T>
PTWT_INLINE bool is_aligned(const T* address) {
  return reinterpret_cast<uint64>(address) % sizeof(Vector<T, kCount>) == 0;
}

template <class Scalar, int kCount>
PTWT_INLINE Vector<RealOf<Scalar>, kCount> widen(const Vector<Scalar, kCount>& vector) {
  Vector<RealOf<Scalar>, kCount> wide;
#pragma unroll
  for (int i = 0; i < kCount; ++i) wide.value[i] = widen(vector.value[i]);
  return wide;
}

// A bfloat16 is the upper half of a float. So one shift or one mask takes either value out of a
// 32-bit word.
template <int kCount>
PTWT_INLINE Vector<float, kCount> widen(const Vector<BFloat16, kCount>& vector) {
  if constexpr (kCount == 1) {
    return {widen(vector.value[0])};
  } else {
    const auto words = with_same_bits<Vector<unsigned, kCount / 2>>(vector);
    Vector<float, kCount> wide;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const unsigned word = words.value[i / 2];
      wide.value[i] = float_from_bits(i % 2 == 0 ? word << 16 : word & 0xffff0000);
    }
    return wide;
  }
}

template <class Scalar, int kCount>
PTWT_INLINE void load_vector(RealOf<Scalar> (&values)[kCount], const Scalar* address) {
  const auto wide = widen(load_whole(reinterpret_cast<const Vector<Scalar, kCount>*>(address)));
#pragma unroll
  for (int i = 0; i < kCount; ++i) values[i] = wide.value[i];
}

template <class Scalar, int kCount>
PTWT_INLINE void store_vector(Scalar* address, const RealOf<Scalar> (&values)[kCount]) {
  Vector<Scalar, kCount> vector;
#pragma unroll
  for (int i = 0; i < kCount; ++i) store(&vector.value[i], values[i]);
  *reinterpret_cast<Vector<Scalar, kCount>*>(address) = vector;
}

}  // namespace ptwt
