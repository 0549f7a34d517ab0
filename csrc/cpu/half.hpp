// Conversions between float and the two 16-bit types. They have no branches, so the compiler
// vectorises loops over them. Narrowing rounds to the nearest value, with ties to even.
//
// The functions are static because this header is compiled once for each instruction set, and the
// linker must not merge the copies.
#pragma once

namespace ptwt::cpu {

using Bits16 = unsigned short;

static inline float float_of(unsigned bits) { return __builtin_bit_cast(float, bits); }
static inline unsigned bits_of(float value) { return __builtin_bit_cast(unsigned, value); }

static inline float widen_bfloat16(Bits16 value) { return float_of(unsigned{value} << 16); }

static inline Bits16 narrow_bfloat16(float value) {
  const unsigned bits = bits_of(value);
  const unsigned rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  return static_cast<Bits16>((bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : rounded);
}

static inline float widen_half(Bits16 value) {
  constexpr unsigned kRebias = (127 - 15) << 23;
  const unsigned magnitude = value & 0x7fffu;
  const unsigned normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 2 * kRebias : kRebias);
  const unsigned subnormal = bits_of(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24f);
  return float_of((magnitude < 0x400 ? subnormal : normal) | (value & 0x8000u) << 16);
}

static inline Bits16 narrow_half(float value) {
  constexpr unsigned kRebias = (127 - 15) << 23;
  const unsigned magnitude = bits_of(value) & 0x7fffffff;
  const unsigned normal = (magnitude - kRebias + 0xfff + (magnitude >> 13 & 1)) >> 13;
  // The last place of 0.5 is that of a subnormal half, so the addition does the rounding.
  const unsigned subnormal = bits_of(float_of(magnitude) + 0.5f) - bits_of(0.5f);
  const unsigned finite = magnitude < bits_of(0x1p-14f) ? subnormal : normal;
  const unsigned beyond = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
  const unsigned sign = bits_of(value) >> 16 & 0x8000;
  return static_cast<Bits16>((magnitude < bits_of(0x1p16f) ? finite : beyond) | sign);
}

}  // namespace ptwt::cpu
