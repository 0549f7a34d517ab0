// The butterfly, which turns the 2^d corners of a cell into 2^(d - 1) complex numbers or *turns*.
// Bit 0 of a corner's or a band's number belongs to the last axis. In two dimensions:
//
//   cell  p q      turn 0 = ((p - s) + i (q + r)) / sqrt(2)
//         r s      turn 1 = ((p + s) + i (q - r)) / sqrt(2)
//
// The functions are static because the CPU's loops are compiled once for each instruction set, and
// the linker must not merge the copies. There a Value is a vector.
#pragma once

#include "common/portable.h"

namespace ptwt::dualtree {

static PTWT_INLINE constexpr int orientation_count(int rank) {
  return rank == 1 ? 1 : rank == 2 ? 6 : 28;
}

// Returns the orientation of one turn of a high band, whose numbers begin with 1.
static PTWT_INLINE constexpr int orientation_of(int rank, int band, int turn) {
  if (rank == 1) return 0;
  if (rank == 2) {
    const int first = (band + 1) % 3;
    return turn == 0 ? first : 5 - first;
  }
  const int four = band % 2 == 1 ? 3 + band / 2 : band == 2 ? 0 : band / 2 - 1;
  return 4 * four + turn;
}

// Turn t has its real part in parts[2t] and its imaginary part in parts[2t + 1].
template <int kRank, class Real, class Value>
static PTWT_INLINE void to_turns(Value (&parts)[1 << kRank], const Value (&cell)[1 << kRank]) {
  constexpr Real kGain = kRank == 1 ? 1 : kRank == 2 ? 0.70710678118654752440 : 0.5;
  for (int i = 0; i < 1 << kRank; ++i) parts[i] = cell[i] * kGain;
  // Along each further axis, the complex numbers a and b of a pair become a + ib and a - ib.
  for (int step = 2; step < 1 << kRank; step *= 2) {
    for (int a = 0; a < 1 << kRank; a += 2) {
      if (a & step) continue;
      const Value re = parts[a], im = parts[a + 1];
      const Value other_re = parts[a + step], other_im = parts[a + step + 1];
      parts[a] = re - other_im, parts[a + 1] = im + other_re;
      parts[a + step] = re + other_im, parts[a + step + 1] = im - other_re;
    }
  }
}

// The transpose of to_turns(), which is also its inverse.
template <int kRank, class Real, class Value>
static PTWT_INLINE void from_turns(Value (&cell)[1 << kRank], const Value (&parts)[1 << kRank]) {
  constexpr Real kGain = kRank == 1 ? 1 : kRank == 2 ? 0.70710678118654752440 : 0.5;
  for (int i = 0; i < 1 << kRank; ++i) cell[i] = parts[i] * kGain;
  for (int step = 2; step < 1 << kRank; step *= 2) {
    for (int a = 0; a < 1 << kRank; a += 2) {
      if (a & step) continue;
      const Value re = cell[a], im = cell[a + 1];
      const Value other_re = cell[a + step], other_im = cell[a + step + 1];
      cell[a] = re + other_re, cell[a + 1] = im + other_im;
      cell[a + step] = im - other_im, cell[a + step + 1] = other_re - re;
    }
  }
}

}  // namespace ptwt::dualtree
