// Copies of strided *runs* of elements between a tensor and a tile, which convert half types.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/problem.hpp"
#include "cpu/half.hpp"
#include "cpu/loops.hpp"

namespace ptwt::taps {

// The elements of one tensor. Offsets and strides count elements.
template <class Real>
class Elements {
 public:
  Elements(std::uintptr_t address, ScalarType type, const cpu::InstructionSet& instructions)
      : address_(address),
        type_(type),
        conversion_(type == ScalarType::kHalf ? instructions.half : instructions.bfloat16) {}

  int bytes() const { return scalar_bytes(type_); }
  std::uintptr_t address(int64 offset) const { return address_ + offset * bytes(); }

  // Copies `size` elements to the tile, where they lie `apart`, or from it.
  template <bool kIsLoad>
  void move(int64 offset, int64 stride, Real* tile, int64 apart, int64 size) const {
    const bool is_dense = stride == 1 && apart == 1;
    if constexpr (sizeof(Real) == 4) {
      if (type_ != ScalarType::kFloat) {
        cpu::Bits16* const bits = reinterpret_cast<cpu::Bits16*>(address_) + offset;
        if (!is_dense) return convert<kIsLoad>(bits, stride, tile, apart, size);
        return kIsLoad ? conversion_.widen(tile, bits, size) : conversion_.narrow(bits, tile, size);
      }
    }
    Real* const tensor = reinterpret_cast<Real*>(address_) + offset;
    if (is_dense) return void(std::copy_n(kIsLoad ? tensor : tile, size, kIsLoad ? tile : tensor));
    for (int64 i = 0; i < size; ++i) {
      if constexpr (kIsLoad) tile[i * apart] = tensor[i * stride];
      if constexpr (!kIsLoad) tensor[i * stride] = tile[i * apart];
    }
  }

 private:
  template <bool kIsLoad>
  void convert(cpu::Bits16* tensor, int64 stride, float* tile, int64 apart, int64 size) const {
    const bool is_half = type_ == ScalarType::kHalf;
    for (int64 i = 0; i < size; ++i) {
      cpu::Bits16& bits = tensor[i * stride];
      float& value = tile[i * apart];
      if constexpr (kIsLoad) value = is_half ? cpu::widen_half(bits) : cpu::widen_bfloat16(bits);
      if constexpr (!kIsLoad)
        bits = is_half ? cpu::narrow_half(value) : cpu::narrow_bfloat16(value);
    }
  }

  const std::uintptr_t address_;
  const ScalarType type_;
  const cpu::Conversion& conversion_;
};

}  // namespace ptwt::taps
