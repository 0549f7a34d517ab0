// Moves one row of a bank's tensors to and from the buffers of a task, whatever their dtypes,
// strides and hops. A *position* counts samples of the signal, and an *index* counts the elements
// that a tensor has, which lie a hop apart.
#pragma once

#include <algorithm>
#include <type_traits>

#include "continuous/cpu/loops.hpp"
#include "continuous/cpu/runs.hpp"
#include "continuous/problem.hpp"
#include "cpu/half.hpp"

namespace ptwt::bank {

template <class Real>
class Row {
  using Window = Split<Real>;

 public:
  // The two buffers have room for a window each. Storing overwrites them.
  Row(const BankProblem& problem, const cpu::InstructionSet& set, const Loops<Real>& loops,
      const std::uintptr_t* addresses, Window gradients, Window spare)
      : problem_(problem),
        set_(set),
        loops_(loops),
        addresses_(addresses),
        gradients_(gradients),
        spare_(spare) {}

  void move_to(int64 row) {
    outer_ = row / problem_.inner_rows, inner_ = row % problem_.inner_rows;
  }

  // Fills a window with a scale's input from the position `begin` on, and with zeros where there is
  // none.
  void load(int scale, int64 begin, int64 size, Window to) const {
    const Operand& input = problem_.input;
    const int64 first = index_from(greater<int64>(begin, 0), input);
    const int64 end = index_from(greater<int64>(begin + size, 0), input);
    const int64 count = lesser(end, input.count) - first, skipped = first * input.hop - begin;
    for (Real* part : {to.re, to.im}) {
      if (!part) continue;
      const bool is_overwritten =
          count > 0 && input.hop == 1 && (part == to.re || input.is_complex);
      std::fill_n(part, is_overwritten ? skipped : size, Real{0});
      if (is_overwritten) std::fill(part + skipped + count, part + size, Real{0});
    }
    if (count > 0) read(kInput, input, scale, first, count, shifted(to, skipped), input.hop);
  }

  // Stores the endings of the results in `range` that fall on a hop. The window's first result has
  // the position `begin`.
  void store(int scale, int64 begin, Range range, Window results) const {
    const Operand& output = problem_.output;
    const int64 first = index_from(begin + range.begin, output);
    const int64 count = index_from(begin + range.end, output) - first;
    if (count <= 0) return;
    results = shifted(results, first * output.hop - begin);
    if (output.hop > 1) {
      for (int64 i = 0; i < count; ++i) spare_.re[i] = results.re[i * output.hop];
      for (int64 i = 0; results.im && i < count; ++i) spare_.im[i] = results.im[i * output.hop];
      results = {spare_.re, results.im ? spare_.im : nullptr};
    }
    if (takes_gradient(problem_.ending)) {
      read(kGradient, problem_.gradient, scale, first, count, gradients_, 1);
    }

    const int64 offset = offset_of(output, scale, first);
    if (scalar_bytes(output.scalar) == sizeof(Real)) {
      Real* to = address<Real>(kOutput) + offset;
      loops_.finish(problem_.ending, to, results, gradients_, count);
    } else if constexpr (std::is_same_v<Real, float>) {
      // A half type is never the result of an ending that takes a gradient, so that array is free.
      loops_.finish(problem_.ending, gradients_.re, results, {}, count);
      conversion(output).narrow(address<cpu::Bits16>(kOutput) + offset, gradients_.re, count);
    }
  }

  // Where a filter has `count` coefficients from a position on. If they are not dense, this is a
  // buffer that is in the cache already.
  UpcomingArrays upcoming(Slot slot, const Filter& filter, int64 position, int64 count) const {
    const Operand& operand = slot == kInput    ? problem_.input
                             : slot == kOutput ? problem_.output
                                               : problem_.gradient;
    const auto start = [&](int scale) -> std::uintptr_t {
      if (scale < 0 || operand.hop > 1 || operand.stride != 1) {
        return reinterpret_cast<std::uintptr_t>(spare_.re);
      }
      const int64 offset = offset_of(operand, scale, greater<int64>(position, 0));
      return addresses_[slot] + offset * scalar_bytes(operand.scalar);
    };
    // Complex numbers are fetched as two halves, and a pair as its two scales.
    const std::uintptr_t first = start(filter.scale[0]);
    const std::uintptr_t second =
        operand.is_complex ? first + count * sizeof(Real) : start(filter.scale[1]);
    return {reinterpret_cast<const char*>(first), reinterpret_cast<const char*>(second)};
  }

 private:
  // Reads `count` elements into places that lie `step` apart.
  void read(Slot slot, const Operand& operand, int scale, int64 first, int64 count, Window to,
            int64 step) const {
    const int64 offset = offset_of(operand, scale, first), stride = operand.stride;
    const bool is_dense = stride == 1 && step == 1;
    if (scalar_bytes(operand.scalar) == sizeof(Real)) {
      const Real* from = address<const Real>(slot) + offset;
      if (is_dense && operand.is_complex) return loops_.separate(to, from, count);
      if (is_dense) return void(std::copy_n(from, count, to.re));
      for (int64 i = 0; i < count; ++i) {
        to.re[i * step] = from[i * stride * (operand.is_complex ? 2 : 1)];
        if (operand.is_complex) to.im[i * step] = from[i * stride * 2 + 1];
      }
    } else if constexpr (std::is_same_v<Real, float>) {
      const cpu::Bits16* from = address<const cpu::Bits16>(slot) + offset;
      if (is_dense) return conversion(operand).widen(to.re, from, count);
      const auto widen =
          operand.scalar == ScalarType::kHalf ? cpu::widen_half : cpu::widen_bfloat16;
      for (int64 i = 0; i < count; ++i) to.re[i * step] = widen(from[i * stride]);
    }
  }

  // The index of the first element at or after a position. Without a hop there is no division,
  // which would slow short rows down.
  static int64 index_from(int64 position, const Operand& operand) {
    return operand.hop == 1 ? position : ceil_div(position, operand.hop);
  }

  // Where an element of the row lies in its tensor, counted in real numbers.
  int64 offset_of(const Operand& operand, int scale, int64 index) const {
    const int64 row = outer_ * operand.outer_stride + inner_ * operand.inner_stride;
    const int64 elements = scale * operand.scale_stride + row + index * operand.stride;
    return elements * (operand.is_complex ? 2 : 1);
  }

  static Window shifted(Window values, int64 by) {
    return {values.re + by, values.im ? values.im + by : nullptr};
  }
  const cpu::Conversion& conversion(const Operand& operand) const {
    return operand.scalar == ScalarType::kHalf ? set_.half : set_.bfloat16;
  }
  template <class T>
  T* address(int slot) const {
    return reinterpret_cast<T*>(addresses_[slot]);
  }

  const BankProblem& problem_;
  const cpu::InstructionSet& set_;
  const Loops<Real>& loops_;
  const std::uintptr_t* addresses_;
  Window gradients_, spare_;
  int64 outer_ = 0, inner_ = 0;  // the row's indices along the two axes of the batch
};

}  // namespace ptwt::bank
