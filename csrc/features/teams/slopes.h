// What is known of a band between the passes over it, and the derivatives of its statistics.
// recipe.h describes the family.
#pragma once

#include "features/teams/recipe.h"

namespace ptwt::teams {

template <class Real>
using FullSummary = Summary<Real, true>;

// The derivative by a coefficient c, which is given in the band's unit, is the sum of `constant`
// and of the terms that the recipe has:
//
//   linear      linear * c
//   share       by_share * w                          with w = c * scale
//   logarithm   by_logarithm * w * log2(w^2)
//   score       the sum of by_score[i] * z^(i + 1)    with z = (c - mean) * score_scale
//   sign        sign(c) * (by_sign + by_largest, if |c| is `largest`)
//
// The squares of w add up to 1, and z is the standard score. So no term leaves the range of the
// type unless the derivative does.
template <class Real>
struct Slopes {
  Real constant;
  Real linear;
  Real scale;
  Real by_share;
  Real by_logarithm;
  Real centre;  // the mean is the sum of these two, as in the summary
  Real offset;
  Real score_scale;
  Real by_score[3];
  Real by_sign;
  Real by_largest;
  Real largest;
};

template <class Real>
union Record {
  FullSummary<Real> summary;
  Slopes<Real> slopes;
};

// What depends on all bands of a row. statistics.h gives the reasons.
template <class Real>
struct Comparison {
  bool is_dead;  // the details are rounding errors
  Real largest;  // the largest norm of a band
  Real total;    // the energy of all bands, in units of that norm

  PTWT_INLINE Real ratio_of(Real norm) const { return norm / (largest == 0 ? Real(1) : largest); }

  PTWT_INLINE Real share_of(Real norm) const {
    return total == 0 ? 0 : ratio_of(norm) * ratio_of(norm) / total;
  }
};

// Returns 1 / sqrt(squares), or 0 for a sum of squares that counts as 0.
template <class Real>
PTWT_INLINE Real inverse_root(Real squares) {
  return squares < least_normal<Real>() ? Real(0) : inverse_root_of(squares);
}

// A statistic that ignores the scale has derivatives of about 1 / norm, which must not overflow. So
// it has none if the norm is faint. reference.py has the same headroom.
template <class Real>
PTWT_INLINE bool is_faint(Real norm) {
  return norm < least_normal<Real>() * Real(0x1p36);
}

// Returns the slopes of a band. `gradients` has that of each wanted statistic at its column, with a
// stride of `stride`. `mean_gradient` is the mean gradient of the row's relative energies, with
// those as weights.
template <class Real>
PTWT_INLINE Slopes<Real> slopes_of(const FullSummary<Real>& band, const Comparison<Real>& row,
                                   bool is_detail, const Columns& columns, const Real* gradients,
                                   int64 stride, Real mean_gradient) {
  const Real norm = norm_of(band);
  const bool is_scaled = !is_faint(norm) && !(is_detail && row.is_dead);
  const auto with = [&](Statistic statistic, auto add) {
    if (columns.of[statistic] >= 0 && (is_scaled || !is_scale_free(statistic))) {
      add(gradients[columns.of[statistic] * stride]);
    }
  };

  Slopes<Real> slopes = {};
  slopes.scale = inverse_root(band.energy);
  slopes.centre = band.centre;
  slopes.offset = band.offset;
  slopes.score_scale = inverse_root(band.deviance / band.count);
  slopes.largest = band.largest;

  with(kEnergy, [&](Real gradient) { slopes.linear = 2 * gradient * band.unit; });
  with(kRms, [&](Real gradient) { slopes.by_share += gradient * inverse_root_of(band.count); });
  with(kRelativeEnergy, [&](Real gradient) {
    if (is_faint(row.largest) && row.total == row.total) return;
    slopes.by_share +=
        2 * (gradient - mean_gradient) * row.ratio_of(norm) / row.total / row.largest;
  });
  with(kEntropy, [&](Real gradient) {
    const Real factor = -2 * gradient / norm;
    slopes.by_share += factor * entropy_of(band);
    slopes.by_logarithm = factor * Real(kLogarithmOfTwo);
  });

  with(kMean, [&](Real gradient) { slopes.constant += gradient / band.count; });
  with(kStd, [&](Real gradient) { slopes.by_score[0] += gradient / band.count; });
  const auto by_moment = [&](Real gradient) {
    return gradient * (slopes.score_scale / band.count / band.unit);
  };
  with(kSkew, [&](Real gradient) {
    const Real factor = slopes.by_score[1] = 3 * by_moment(gradient);
    slopes.by_score[0] -= factor * skew_of(band);
    slopes.constant -= factor;
  });
  with(kKurtosis, [&](Real gradient) {
    const Real factor = slopes.by_score[2] = 4 * by_moment(gradient);
    slopes.by_score[0] -= factor * (kurtosis_of(band) + 3);
    slopes.constant -= factor * skew_of(band);
  });

  with(kMeanAbs, [&](Real gradient) { slopes.by_sign = gradient / band.count; });
  with(kMaxAbs, [&](Real gradient) {
    slopes.by_largest = gradient / band.ties;
    if (band.energy != band.energy) slopes.constant = band.energy;
  });
  return slopes;
}

}  // namespace ptwt::teams
