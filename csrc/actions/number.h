// Real and complex numbers, for code that both the CPU and the GPU run.
#pragma once

#include "common/portable.h"

namespace ptwt::actions {

template <class Real>
struct Format;

// A *key* is the bits of a magnitude, read as an integer. Keys have the order of their magnitudes,
// and that of NaN is larger than that of infinity.
template <>
struct Format<float> {
  using Key = unsigned;
  static constexpr int kMantissaBits = 23;
  static constexpr Key kInfinity = 0x7f800000;
  static constexpr float kLeast = 0x1p-149f;
  static constexpr float kLeastNormal = 0x1p-126f;
  static constexpr float kLargest = 0x1.fffffep127f;
  static constexpr float kEpsilon = 0x1p-23f;
  // Numbers between the inverse of kSafe and kSafe can be squared. kRescue brings all others there.
  static constexpr float kSafe = 0x1p60f;
  static constexpr float kRescue = 0x1p90f;
};

template <>
struct Format<double> {
  using Key = uint64;
  static constexpr int kMantissaBits = 52;
  static constexpr Key kInfinity = 0x7ff0000000000000;
  static constexpr double kLeast = 0x1p-1074;
  static constexpr double kLeastNormal = 0x1p-1022;
  static constexpr double kLargest = 0x1.fffffffffffffp1023;
  static constexpr double kEpsilon = 0x1p-52;
  static constexpr double kSafe = 0x1p500;
  static constexpr double kRescue = 0x1p600;
};

template <class Real>
using KeyOf = typename Format<Real>::Key;

#ifdef __CUDACC__
#define PTWT_MATH(name) name
PTWT_INLINE unsigned key_of(float size) { return __float_as_uint(size); }
PTWT_INLINE uint64 key_of(double size) { return __double_as_longlong(size); }
PTWT_INLINE float size_of(unsigned key) { return __uint_as_float(key); }
PTWT_INLINE double size_of(uint64 key) { return __longlong_as_double(key); }
PTWT_INLINE int width_in_bits(uint64 value) { return 64 - __clzll(value); }
PTWT_INLINE int ones_in(unsigned bits) { return __popc(bits); }
#else
#define PTWT_MATH(name) __builtin_##name
PTWT_INLINE unsigned key_of(float size) { return __builtin_bit_cast(unsigned, size); }
PTWT_INLINE uint64 key_of(double size) { return __builtin_bit_cast(uint64, size); }
PTWT_INLINE float size_of(unsigned key) { return __builtin_bit_cast(float, key); }
PTWT_INLINE double size_of(uint64 key) { return __builtin_bit_cast(double, key); }
PTWT_INLINE int width_in_bits(uint64 value) { return value ? 64 - __builtin_clzll(value) : 0; }
PTWT_INLINE int ones_in(unsigned bits) { return __builtin_popcount(bits); }
#endif

PTWT_INLINE float absolute(float value) { return PTWT_MATH(fabsf)(value); }
PTWT_INLINE double absolute(double value) { return PTWT_MATH(fabs)(value); }
PTWT_INLINE float root(float value) { return PTWT_MATH(sqrtf)(value); }
PTWT_INLINE double root(double value) { return PTWT_MATH(sqrt)(value); }
PTWT_INLINE float power(float base, float exponent) { return PTWT_MATH(powf)(base, exponent); }
PTWT_INLINE double power(double base, double exponent) { return PTWT_MATH(pow)(base, exponent); }
// Returns 1 or -1, even for a value of 0.
PTWT_INLINE float side_of(float value) { return PTWT_MATH(copysignf)(1.0f, value); }
PTWT_INLINE double side_of(double value) { return PTWT_MATH(copysign)(1.0, value); }
#undef PTWT_MATH

template <class Real>
PTWT_INLINE bool is_finite(Real value) {
  return absolute(value) <= Format<Real>::kLargest;
}

template <class Real>
PTWT_INLINE Real not_a_number() {
  return size_of(Format<Real>::kInfinity | Format<Real>::kInfinity >> 1);
}

// A real number has one part, and a complex number has two.
template <class Real, int kParts>
struct Number {
  Real part[kParts];

  // Returns the number whose part i is part_at(i).
  template <class PartAt>
  PTWT_INLINE static Number of(PartAt part_at) {
    if constexpr (kParts == 1) {
      return {{part_at(0)}};
    } else {
      return {{part_at(0), part_at(1)}};
    }
  }

  PTWT_INLINE Number operator+(Number other) const {
    return of([&](int i) { return part[i] + other.part[i]; });
  }
  PTWT_INLINE Number operator-(Number other) const {
    return of([&](int i) { return part[i] - other.part[i]; });
  }
  PTWT_INLINE Number operator*(Real factor) const {
    return of([&](int i) { return part[i] * factor; });
  }
  PTWT_INLINE Number operator/(Real divisor) const {
    return of([&](int i) { return part[i] / divisor; });
  }
  PTWT_INLINE bool equals(Number other) const {
    return (part[0] == other.part[0]) & (part[kParts - 1] == other.part[kParts - 1]);
  }
  PTWT_INLINE bool is_gap() const { return !(is_finite(part[0]) & is_finite(part[kParts - 1])); }

  // Returns this number if `condition` holds, and otherwise the other. It takes no branch.
  PTWT_INLINE Number where(bool condition, Number other = {}) const {
    return of([&](int i) { return condition ? part[i] : other.part[i]; });
  }

  // The real part of the product of this number's conjugate and the other.
  PTWT_INLINE Real dot(Number other) const {
    if constexpr (kParts == 1) {
      return part[0] * other.part[0];
    } else {
      return part[0] * other.part[0] + part[1] * other.part[1];
    }
  }

  // The magnitude. It is right even if its square would overflow or vanish.
  PTWT_INLINE Real size() const {
    if constexpr (kParts == 1) {
      return absolute(part[0]);
    } else {
      constexpr Real kSafe = Format<Real>::kSafe, kRescue = Format<Real>::kRescue;
      const Real larger = greater(absolute(part[0]), absolute(part[1]));
      const Number scaled = *this * (larger > kSafe       ? 1 / kRescue
                                     : larger < 1 / kSafe ? kRescue
                                                          : 1);
      return root(scaled.dot(scaled)) * (larger > kSafe       ? kRescue
                                         : larger < 1 / kSafe ? 1 / kRescue
                                                              : 1);
    }
  }

  PTWT_INLINE KeyOf<Real> key() const {
    // The magnitude of a NaN may keep its sign.
    return key_of(kParts == 1 ? part[0] : size()) & ~KeyOf<Real>{} >> 1;
  }

  // The number divided by its magnitude, which the caller passes. That of 0 is 0.
  PTWT_INLINE Number direction(Real magnitude) const {
    if constexpr (kParts == 1) {
      return {{magnitude > 0 ? side_of(part[0]) : part[0]}};
    } else {
      return *this / (magnitude == 0 ? Real(1) : magnitude);
    }
  }
};

// Numbers that lie `stride` elements apart in memory, each with its parts side by side.
template <class Real, int kParts>
struct Series {
  Real* data;
  int stride;

  PTWT_INLINE Number<Real, kParts> operator[](int index) const {
    return Number<Real, kParts>::of([&](int i) { return data[index * stride + i]; });
  }
  PTWT_INLINE void set(int index, Number<Real, kParts> value) const {
    data[index * stride] = value.part[0];
    if constexpr (kParts == 2) data[index * stride + 1] = value.part[1];
  }
};

}  // namespace ptwt::actions
