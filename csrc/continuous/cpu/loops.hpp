// The inner loops of a bank of filters on the CPU. loops.cpp is compiled once for each instruction
// set, like cpu/loops.cpp.
//
// A window is kept as two arrays, of its real and its imaginary parts. The forward FFT leaves the
// frequencies in bit-reversed order, except that in each two vectors the even places come before
// the odd ones. The filters' spectra come in that order, and the inverse FFT takes it. So nothing
// is ever sorted.
#pragma once

#include "continuous/filters.h"

namespace ptwt::bank {

// Eight vectors of the widest kind make the smallest FFT.
constexpr int kSmallestCpuSize = 128;

template <class Real>
struct Split {
  Real* re;
  Real* im;
};

template <class Real>
struct Loops {
  using Window = Split<Real>;
  using Factors = Split<const Real>;

  // Entry i of `roots` is exp(-pi i r), where r has the bits of i backwards behind a binary point.
  // An FFT reads size / 2 of them, and works in place. Neither direction divides by the size.
  void (*forward)(Window values, Factors roots, int64 size);
  void (*inverse)(Window values, Factors roots, int64 size);
  // The inverse FFT of the product of `values` and `spectrum`.
  void (*filter)(Window result, Window values, Factors spectrum, Factors roots, int64 size);
  void (*add_product)(Window sums, Window values, Factors spectrum, int64 size);

  // Sets `sizes` to the larger magnitude of each value's parts, or to infinity for a gap. Raises
  // `peaks` to those sizes, and returns the largest. For real values, both parts are the same.
  Real (*measure)(Real* sizes, Real* peaks, Window values, int64 count);
  void (*separate)(Window parts, const Real* complex, int64 count);
  // Stores the endings of coefficients, which are real if they have no `im`. A complex result has
  // its parts side by side.
  void (*finish)(Ending ending, Real* to, Window values, Window gradients, int64 count);
};

struct LoopsOfSet {
  int vector_bytes;
  Loops<float> floats;
  Loops<double> doubles;
};

extern const LoopsOfSet kBaseline, kAvx2, kAvx512;

}  // namespace ptwt::bank
