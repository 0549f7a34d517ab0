// Copies of strided *runs* of elements between a tensor and a tile, which convert half types.
#pragma once

#include <cstdint>

#include "common/problem.hpp"
#include "cpu/half.hpp"
#include "cpu/lines.hpp"
#include "cpu/loops.hpp"

namespace ptwt::taps {

// Several runs, and the distances between their beginnings.
struct Runs {
  int64 count;
  int64 in_tensor;
  int64 in_tile;
};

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

  // Copies runs of `size` elements to the tile, where those lie `apart`, or from it.
  template <bool kIsLoad>
  void move(int64 offset, int64 stride, Real* tile, int64 apart, int64 size, Runs runs) const {
    if (stride == 1 && apart == 1 && bytes() == sizeof(Real)) {
      const cpu::Lines<Real> there{reinterpret_cast<Real*>(address_) + offset, runs.in_tensor};
      const cpu::Lines<Real> here{tile, runs.in_tile};
      return cpu::copy_lines(kIsLoad ? here : there, kIsLoad ? there : here, size, runs.count);
    }
    for (int64 i = 0; i < runs.count; ++i) {
      move_run<kIsLoad>(offset + i * runs.in_tensor, stride, tile + i * runs.in_tile, apart, size);
    }
  }

 private:
  template <bool kIsLoad>
  void move_run(int64 offset, int64 stride, Real* tile, int64 apart, int64 size) const {
    if constexpr (sizeof(Real) == 4) {
      if (type_ != ScalarType::kFloat) {
        cpu::Bits16* const bits = reinterpret_cast<cpu::Bits16*>(address_) + offset;
        if (stride != 1 || apart != 1) return convert<kIsLoad>(bits, stride, tile, apart, size);
        return kIsLoad ? conversion_.widen(tile, bits, size) : conversion_.narrow(bits, tile, size);
      }
    }
    Real* const tensor = reinterpret_cast<Real*>(address_) + offset;
    for (int64 i = 0; i < size; ++i) {
      if constexpr (kIsLoad) tile[i * apart] = tensor[i * stride];
      if constexpr (!kIsLoad) tensor[i * stride] = tile[i * apart];
    }
  }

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
