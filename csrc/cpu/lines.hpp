// Groups of lines in dense memory, and their copies.
#pragma once

#include <algorithm>

#include "common/portable.h"

namespace ptwt::cpu {

// Each line begins `pitch` elements after the one before.
template <class Real>
struct Lines {
  Real* first;
  int64 pitch;

  Real* operator[](int64 number) const { return first + number * pitch; }
  Lines operator+(int64 elements) const { return {first + elements, pitch}; }
};

// The distance between buffers of `size` elements: an odd multiple of 16. Lines that lie a power of
// two apart would compete for the same cache sets.
inline int64 padded_size(int64 size) { return round_up(size, 16) | 16; }

// Lines up to this size are not worth a call of memmove or memset each.
constexpr int64 kFewElements = 4;

// Copies `size` elements of each of `count` lines.
template <class Real>
void copy_lines(Lines<Real> to, Lines<Real> from, int64 size, int64 count) {
  if (size > kFewElements) {
    for (int64 line = 0; line < count; ++line) std::copy_n(from[line], size, to[line]);
    return;
  }
  for (int64 i = 0; i < size; ++i) {
    for (int64 line = 0; line < count; ++line) to[line][i] = from[line][i];
  }
}

// Sets `size` elements of each of `count` lines to zero.
template <class Real>
void clear_lines(Lines<Real> to, int64 size, int64 count) {
  if (size > kFewElements) {
    for (int64 line = 0; line < count; ++line) std::fill_n(to[line], size, Real(0));
    return;
  }
  for (int64 i = 0; i < size; ++i) {
    for (int64 line = 0; line < count; ++line) to[line][i] = 0;
  }
}

}  // namespace ptwt::cpu
