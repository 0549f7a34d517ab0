// The statistics of a band, and the rules for them that the CPU and the GPU share. docs/features.md
// defines them.
#pragma once

#include "common/portable.h"

// This keeps NVRTC from unrolling a short loop, which would only add to the kernel's size.
#ifdef __CUDACC__
#define PTWT_ROLLED _Pragma("unroll 1")
#else
#define PTWT_ROLLED
#endif

namespace ptwt {

// ptwt_fast/_transforms/features/recipe.py has the same list.
enum Statistic {
  kEnergy,
  kRelativeEnergy,
  kMean,
  kMeanAbs,
  kStd,
  kRms,
  kMaxAbs,
  kSkew,
  kKurtosis,
  kEntropy,
  kZeroCrossings,
  kStatisticCount,
};

// The place of each statistic in a row of the table, or -1 if it is not wanted.
struct Columns {
  int of[kStatisticCount];
};

// Squares need twice the range of the coefficients. So coefficients whose energy is very small or
// very large are measured in another *unit*, in which it is moderate. This returns that unit, which
// is 1 for all ordinary data. It is a power of two, so that a division by it is exact.
template <class Real>
PTWT_INLINE Real unit_for(Real energy) {
  if constexpr (sizeof(Real) == 4) {
    return energy < 0x1p-64f ? 0x1p-80f : energy > 0x1p96f ? 0x1p80f : 1.0f;
  } else {
    return energy < 0x1p-512 ? 0x1p-640 : energy > 0x1p768 ? 0x1p640 : 1.0;
  }
}

// These statistics do not change if a band is multiplied by a number.
PTWT_INLINE constexpr bool is_scale_free(int statistic) {
  return statistic == kSkew || statistic == kKurtosis || statistic == kEntropy ||
         statistic == kZeroCrossings;
}

PTWT_INLINE constexpr bool needs_all_bands(int statistic) {
  return is_scale_free(statistic) || statistic == kRelativeEnergy;
}

// If the norm of every detail band is below `rounding` times that of the approximation, the details
// are rounding errors, and count as *dead*. norm_of(band) is the root of a band's energy, and band
// 0 is the approximation.
template <class Real, class NormOf>
PTWT_INLINE bool are_details_dead(int bands, Real rounding, NormOf norm_of) {
  const Real limit = rounding * norm_of(0);
  // An infinite approximation says nothing about the details, and fails this first test.
  bool is_dead = limit < norm_of(0);
  PTWT_ROLLED
  for (int band = 1; band < bands && is_dead; ++band) is_dead = norm_of(band) < limit;
  return is_dead;
}

// Completes a row of the table with what depends on all its bands. Scale-free statistics of dead
// details would describe rounding errors, and give a dead channel the highest entropy of all, so
// they are set to 0.
template <class Real, class NormOf>
PTWT_INLINE void compare_bands(Real* row, int bands, int band_stride, const Columns& columns,
                               bool is_dead, NormOf norm_of) {
  PTWT_ROLLED
  for (int band = 1; band < bands && is_dead; ++band) {
    for (int each = 0; each < kStatisticCount; ++each) {
      if (is_scale_free(each) && columns.of[each] >= 0) {
        row[band * band_stride + columns.of[each]] = 0;
      }
    }
  }
  if (columns.of[kRelativeEnergy] < 0) return;

  // The energies are taken relative to the largest, so that they stay in range.
  Real largest = 0;
  PTWT_ROLLED
  for (int band = 0; band < bands; ++band) largest = greater(largest, norm_of(band));
  const auto energy_of = [&](int band) {
    const Real ratio = norm_of(band) / (largest == 0 ? Real(1) : largest);
    return ratio * ratio;
  };
  Real total = 0;
  PTWT_ROLLED
  for (int band = 0; band < bands; ++band) total += energy_of(band);
  PTWT_ROLLED
  for (int band = 0; band < bands; ++band) {
    row[band * band_stride + columns.of[kRelativeEnergy]] =
        total == 0 ? 0 : energy_of(band) / total;
  }
}

}  // namespace ptwt
