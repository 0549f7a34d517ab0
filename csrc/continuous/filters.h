// What the CPU and the GPU kernels of a bank of filters agree on.
//
// Both filter by *overlap-save*. The signal is cut into overlapping *windows*, whose size is a
// power of two. A window is transformed by an FFT, multiplied by a filter's spectrum and
// transformed back. That gives the circular correlation
//
//     result[p] = sum over i of tap[i] * window[(p + i) % size],
//
// of which the first `kept` positions have not wrapped around. The next window begins `kept` later.
//
// An FFT spreads a NaN over its whole window, and its rounding errors are relative to the window's
// largest value. To keep both as local as a direct sum would, a window is filtered in *rounds*:
//
//   - The first round sets aside the *gaps*, which are the values that are not finite. A result
//     whose filter covers one is NaN.
//   - Each further round also sets aside the *loud* values, those within kLoudRatio of the largest
//     that the last round had. It writes the results whose filters cover nothing that is set aside.
//   - The rounds end when no such result is left. Most windows need only the first.
//
// So the error of a result is relative to the largest value under its own filter, times that ratio.
//
// Going up, the results in the margins of an extended signal lie beyond the input's ends, where the
// narrow filters cover nothing. They need no further round if the widest filter *settles* them:
// it either covers a loud value of its own scale, or no input at all, and then the result is 0.
// If the margins are *mirrored*, the caller adds each of their results to a sample whose widest
// filter covers all that the filter of the row's nearer end does. So a loud value under that filter
// settles them too.
#pragma once

#include "common/portable.h"

namespace ptwt::bank {

// What the down map stores in place of a coefficient c. The last three also read a gradient g.
// They give 0 where c is NaN, so a loss can leave out what the gaps have spoiled.
enum class Ending {
  kCoefficient,
  kMagnitude,
  kPower,
  kDirection,          // c / |c|
  kMagnitudeGradient,  // g c / |c|, the gradient of c if g is that of its magnitude
  kPowerGradient,      // 2 g c, the same for its power
  kInnerProduct,       // the real part of conj(g) c, where g is complex if c is
};

PTWT_INLINE constexpr bool takes_gradient(Ending ending) {
  return ending >= Ending::kMagnitudeGradient;
}

// The indices i of a filter's first and last tap.
struct Support {
  int first;
  int last;

  PTWT_INLINE bool is_empty() const { return last < first; }
  PTWT_INLINE Support within(Support other) const {
    return {greater(first, other.first), lesser(last, other.last)};
  }
};

// A row of the table of filters. A complex filter has one *part*. Real filters of real data come in
// *pairs*, as the real and the imaginary part of one complex filter, so an FFT serves two scales.
struct alignas(8) Filter {
  int scale[2];        // the index along the coefficients' axis of scales, or -1 for an absent part
  Support support[2];  // empty for a scale that is not valid, whose coefficients are all NaN

  PTWT_INLINE bool is_absent() const { return scale[0] < 0 && scale[1] < 0; }
};

struct ScaleSupport {
  int scale;
  Support support;
};

// The part with the most taps among some filters. It has the taps of all the others.
PTWT_INLINE ScaleSupport widest_of(const Filter* first, const Filter* end) {
  ScaleSupport widest = {-1, {0, -1}};
  for (; first < end; ++first) {
    for (int part = 0; part < 2; ++part) {
      const Support own = first->support[part];
      const bool is_wider = own.last - own.first > widest.support.last - widest.support.first;
      if (first->scale[part] >= 0 && is_wider) widest = {first->scale[part], own};
    }
  }
  return widest;
}

template <class Real>
constexpr Real kLoudRatio = sizeof(Real) == 4 ? 0x1p8 : 0x1p12;

// The sums of an FFT could overflow for values above this. Those are scaled down before it.
template <class Real>
constexpr Real kLargestSafe = sizeof(Real) == 4 ? 0x1p72 : 0x1p900;
template <class Real>
constexpr Real kSafeGain = 0x1p-56;

// A square could overflow above this, and underflow below its reciprocal.
template <class Real>
constexpr Real kLargestToSquare = sizeof(Real) == 4 ? 0x1p40 : 0x1p400;
// A factor that brings all such values back between the two.
template <class Real>
constexpr Real kSquareGain = sizeof(Real) == 4 ? 0x1p88 : 0x1p680;

}  // namespace ptwt::bank
