// The *summary* of a band, and the statistics that follow from it, for the CPU and the GPU.
// docs/features.md defines them.
#pragma once

#include "features/statistics.h"

namespace ptwt {

// What the statistics need to know of consecutive coefficients c. The summaries of neighbours merge
// into one of the same kind. The short summary serves the energy, mean, std, rms and entropy. The
// *full* one serves all statistics, and takes another pass over the coefficients.
//
// A summary moves in whole vectors. Its first four members are those that a merge reads first.
template <class Real, bool kIsFull>
struct alignas(16) Summary {
  Real count;
  Real centre;    // the mean, rounded
  Real offset;    // the mean less the centre, which keeps what the rounding lost
  Real energy;    // the sum of c^2
  Real deviance;  // the sum of (c - mean)^2
  Real entropy;   // in bits, of the fractions c^2 / energy
  Real unit;      // of c in all members but `first` and `last`: see unit_for
  Real spare;
};

template <class Real>
struct Summary<Real, true> : Summary<Real, false> {
  // The first and the last coefficient tell whether the sign changes between two neighbours.
  Real first;
  Real last;
  Real crossings;  // how often the sign changes
  Real magnitude;  // the sum of |c|
  Real largest;    // the greatest |c|
  Real ties;       // how many coefficients have it; only a backward pass counts them
  // Sums of powers of (c - mean) / sqrt(deviance), which stay in range whatever the unit is.
  Real third;
  Real fourth;
};

// The host has no intrinsics.cuh, and NVRTC has no <cmath>.
#ifdef __CUDACC__
PTWT_INLINE float root_of(float value) { return sqrtf(value); }
PTWT_INLINE double root_of(double value) { return sqrt(value); }
PTWT_INLINE float inverse_root_of(float value) { return rsqrtf(value); }
PTWT_INLINE double inverse_root_of(double value) { return rsqrt(value); }
#else
inline float root_of(float value) { return __builtin_sqrtf(value); }
inline double root_of(double value) { return __builtin_sqrt(value); }
inline float inverse_root_of(float value) { return 1 / root_of(value); }
inline double inverse_root_of(double value) { return 1 / root_of(value); }
#endif

template <class Real>
PTWT_INLINE Real not_a_number() {
#ifdef __CUDACC__
  return __int_as_float(0x7fc00000);
#else
  return __builtin_nanf("");
#endif
}

// Multiplying by this turns bits into nats.
constexpr double kLogarithmOfTwo = 0.6931471805599453;

// The least positive number with full precision. A smaller sum of squares counts as 0.
template <class Real>
PTWT_INLINE constexpr Real least_normal() {
  return static_cast<Real>(sizeof(Real) == 4 ? 0x1p-126 : 0x1p-1022);
}

// Entropy, skew and kurtosis divide by a sum of squares. This returns NaN in place of such a
// statistic if the sum is so large that its inverse has lost precision.
template <class Real>
PTWT_INLINE Real unless_overflowed(Real squares, Real statistic) {
  return squares <= 1 / least_normal<Real>() ? statistic : not_a_number<Real>();
}

// Sets the mean to near + offset, as a rounded centre and the error of that rounding.
template <class Real, bool kIsFull>
PTWT_INLINE void set_mean(Summary<Real, kIsFull>& summary, Real near, Real offset) {
  summary.centre = near + offset;
  summary.offset = near - summary.centre + offset;
}

template <class Real>
PTWT_INLINE Real norm_of(const Summary<Real, false>& band) {
  return root_of(band.energy) * band.unit;
}

template <class Real>
PTWT_INLINE Real entropy_of(const Summary<Real, false>& band) {
  return unless_overflowed(band.energy, greater(band.entropy, Real(0)) * Real(kLogarithmOfTwo));
}

// A flat band has no skew and no kurtosis.
template <class Real>
PTWT_INLINE bool is_flat(const Summary<Real, false>& band) {
  return band.deviance < band.count * least_normal<Real>();
}

template <class Real>
PTWT_INLINE Real skew_of(const Summary<Real, true>& band) {
  return is_flat(band) ? 0 : unless_overflowed(band.deviance, band.third * root_of(band.count));
}

template <class Real>
PTWT_INLINE Real kurtosis_of(const Summary<Real, true>& band) {
  return is_flat(band) ? 0 : unless_overflowed(band.deviance, band.fourth * band.count - 3);
}

// Works out the wanted statistics of a band, and writes them to their columns of `row`. The
// relative energy depends on the other bands, and is left to the caller.
template <class Real, bool kIsFull>
PTWT_INLINE void store_statistics(Real* row, const Columns& columns,
                                  const Summary<Real, kIsFull>& band) {
  const auto put = [&](Statistic statistic, auto compute) {
    if (columns.of[statistic] >= 0) row[columns.of[statistic]] = compute();
  };
  put(kEnergy, [&] { return band.energy * band.unit * band.unit; });
  put(kMean, [&] { return band.centre * band.unit; });
  put(kStd, [&] { return root_of(band.deviance / band.count) * band.unit; });
  put(kRms, [&] { return root_of(band.energy / band.count) * band.unit; });
  put(kEntropy, [&] { return entropy_of(band); });

  if constexpr (kIsFull) {
    // Comparisons pass over a NaN, so the maximum and the crossings take it from the energy.
    const bool has_nan = band.energy != band.energy;
    put(kMeanAbs, [&] { return band.magnitude / band.count * band.unit; });
    put(kMaxAbs, [&] { return has_nan ? band.energy : band.largest * band.unit; });
    put(kZeroCrossings, [&] { return has_nan ? band.energy : band.crossings; });
    put(kSkew, [&] { return skew_of(band); });
    put(kKurtosis, [&] { return kurtosis_of(band); });
  }
}

}  // namespace ptwt
