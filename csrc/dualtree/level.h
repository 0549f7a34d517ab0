// One level of the dual tree along one axis, for both back ends. It is the twin of
// ptwt_fast/_transforms/dualtree/tree.py, which defines groups, pairs, padding and cells.
#pragma once

#include "common/portable.h"

namespace ptwt::dualtree {

// The kind of a level and the lengths of its filters. Its taps are the low-pass filter followed by
// the high-pass one. Band 0 is the low band, and band 1 the high band.
struct Level {
  bool is_first;
  int low_length;
  int high_length;

  PTWT_INLINE constexpr int group() const { return is_first ? 2 : 4; }

  // How many positions the filters read to either side of a group, and into how many groups.
  PTWT_INLINE constexpr int halo() const {
    return is_first ? greater(low_length, high_length) / 2 : low_length - 2;
  }
  PTWT_INLINE constexpr int halo_groups() const { return ceil_div(halo(), group()); }

  PTWT_INLINE constexpr int length(int band) const { return band == 0 ? low_length : high_length; }

  // Term i of one half of a pair has the position offset() after the start of its group, and the
  // weight tap(). Both maps take all their terms from here.
  //
  // For example, with 10 taps a later level makes half 0 of the low band from the offsets -8, -6,
  // ..., 10 with the taps 0 to 9, and half 1 from -7, -5, ..., 11 with the taps 9 to 0.
  PTWT_INLINE constexpr int offset(int band, int half, int i) const {
    return is_first ? half + i - length(band) / 2 : (half ^ band) + 2 * i - halo();
  }
  PTWT_INLINE constexpr int tap(int band, int half, int i) const {
    const int mirrored = length(band) - 1 - i;
    return band * low_length + (is_first ? lesser(i, mirrored) : half == band ? i : mirrored);
  }
};

// An axis with its padding and its extension. Position 0 is the start of the padded axis. The
// extension has a period of twice the padded length, and a *wrapped* position lies in the first.
//
// For example, six samples at a later level have 8 as their padded length:
//
//   position   -2 -1 | 0  1  2  3  4  5  6  7 | 8  9
//   wrapped    14 15 | 0  1  2  3  4  5  6  7 | 8  9
//   sample      0  0 | 0  0  1  2  3  4  5  5 | 5  5
struct Line {
  int length;
  int padded;
  bool repeats;  // whether the padding repeats the ends; if not, it is zeros

  // The position of sample 0.
  PTWT_INLINE int front() const { return (padded - length) / 2; }

  PTWT_INLINE int wrap(int position) const {
    const int rest = position % (2 * padded);
    return rest < 0 ? rest + 2 * padded : rest;
  }
  PTWT_INLINE int after(int wrapped) const { return wrapped + 1 == 2 * padded ? 0 : wrapped + 1; }
  PTWT_INLINE bool is_mirrored(int wrapped) const { return wrapped >= padded; }
  PTWT_INLINE int reflect(int wrapped) const { return lesser(wrapped, 2 * padded - 1 - wrapped); }

  // Returns the sample at a wrapped position, or -1 if there is a zero.
  PTWT_INLINE int sample(int wrapped) const {
    const int index = reflect(wrapped) - front(), nearest = greater(lesser(index, length - 1), 0);
    return repeats || index == nearest ? nearest : -1;
  }
};

PTWT_INLINE Line unpadded(int length) { return {length, length, true}; }

// What the down map does with the bands of two axes before it stores them. The *magnitude* of a
// coefficient z is sqrt(|z|^2 + bias^2) - bias, and a *mean* is that of a cell of the low band.
enum class Ending {
  kComplex,
  // Stores the magnitudes. It stores either the means or the low band.
  kMagnitude,
  // Reads the gradients of what kMagnitude stores, and stores those of the high band. If there are
  // gradients of means, it stores those of the low band too.
  kMagnitudeGradient,
};

}  // namespace ptwt::dualtree
