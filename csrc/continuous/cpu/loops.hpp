// The inner loops of a bank of filters on the CPU. loops.cpp is compiled once for each instruction
// set, like cpu/loops.cpp.
//
// A window is kept as two arrays, of its real and its imaginary parts. The forward FFT leaves the
// frequencies in bit-reversed order, except that each square of W vectors of W lanes is transposed.
// The filters' spectra come in that order, and the inverse FFT takes it. So nothing is ever sorted.
#pragma once

#include "continuous/filters.h"

namespace ptwt::bank {

// One square of the widest vectors makes the smallest FFT.
constexpr int kSmallestCpuSize = 256;

template <class Real>
struct Split {
  Real* re;
  Real* im;
};

// Two arrays that an FFT fetches into the cache while it computes, one real number for each of its
// positions. They are never read, so their addresses need not be valid.
using UpcomingArrays = Split<const char>;

template <class Real>
struct Loops {
  using Window = Split<Real>;
  using Factors = Split<const Real>;

  // Entry n + j of `roots` is exp(pi i j / n), where n is a power of two and j < n. An FFT reads
  // `size` of them, and works in place. Neither direction divides by the size.
  void (*forward)(Window values, Factors roots, int64 size);
  void (*inverse)(Window values, Factors roots, int64 size);
  // The inverse FFT of the product of `values` and `spectrum`.
  void (*filter)(Window result, Window values, Factors spectrum, Factors roots, int64 size,
                 UpcomingArrays upcoming);
  // Adds the product of `spectrum` and the FFT of `values` to `sums`. It spoils the values.
  void (*add_filtered)(Window sums, Window values, Factors spectrum, Factors roots, int64 size,
                       UpcomingArrays upcoming);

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
