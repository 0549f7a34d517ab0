// A group's passes over a band. row.h calls them, and features/teams/recipe.h describes the family.
#pragma once

#include "features/teams/cuda/group.cuh"
#include "features/teams/row.h"

namespace ptwt::teams {

template <class Real>
class BandPasses : public Groups<Real> {
  using Values = Band<Real, int>;
  static constexpr int kWidth = 16 / sizeof(Real);

 public:
  using Groups<Real>::Groups;

  // Sets the count and the energy, and returns the sum of the values.
  PTWT_INLINE Real add_totals(Group group, Values band, FullSummary<Real>& own) {
    Real sums[2] = {};
    for_each_value(group, band, [&](Real value) {
      sums[0] += value;
      sums[1] += value * value;
    });
    this->sum(group, sums);
    own.energy = sums[1];
    own.count = band.omits ? count(group, band, [](int, Real) { return true; })
                           : static_cast<Real>(band.length);
    return sums[0];
  }

  PTWT_INLINE void multiply(Group group, Values band, Real factor) {
#pragma unroll 1
    for (int i = group.place; i < band.length; i += group.size) band.values[i] *= factor;
  }

  PTWT_INLINE void add_deviations(Group group, Values band, Real centre, Real (&sums)[2]) {
    sums[0] = sums[1] = 0;
    for_each_value(group, band, [&](Real value) {
      const Real deviation = value - centre;
      sums[0] += deviation;
      sums[1] += deviation * deviation;
    });
    this->sum(group, sums);
  }

  // The entropy, in bits, of the squares of the values times `scale`.
  PTWT_INLINE Real entropy(Group group, Values band, Real scale) {
    Real sums[1] = {};
    for_each_value(group, band, [&](Real value) {
      const Real share = share_of(value * scale);
      sums[0] -= share * binary_logarithm(share);
    });
    this->sum(group, sums);
    return sums[0];
  }

  // Sets the magnitudes and the higher moments. `scale` is 1 over the root of the deviance.
  PTWT_INLINE void add_shape(Group group, Values band, Real scale, FullSummary<Real>& own) {
    Real sums[3] = {};
    Real largest = 0;
    for_each_value(group, band, [&](Real value) {
      largest = larger_number(largest, magnitude_of(value));
      const Real score = (value - own.centre - own.offset) * scale;
      const Real square = score * score;
      sums[0] += magnitude_of(value);
      sums[1] += square * score;
      sums[2] += square * square;
    });
    this->sum(group, sums);
    own.magnitude = sums[0];
    own.third = sums[1];
    own.fourth = sums[2];
    own.largest = this->largest(group, largest);
  }

  PTWT_INLINE Real ties(Group group, Values band, Real largest) {
    return count(group, band, [&](int, Real value) { return magnitude_of(value) == largest; });
  }

  // The values on the two sides of a gap count as neighbours.
  PTWT_INLINE Real crossings(Group group, Values band) {
    return count(group, band, [&](int i, Real value) {
      for (--i; band.omits && i >= 0 && !is_finite(band.values[i]);) --i;
      return i >= 0 && (band.values[i] < 0) != (value < 0);
    });
  }

  // Overwrites each value with the derivative by it. The last vector may run past the band's end.
  PTWT_INLINE void differentiate(Group group, Values band, const Slopes<Real>& in_record,
                                 Terms terms) {
    const Slopes<Real> slopes = in_record;
#pragma unroll 1
    for (int first = group.place * kWidth; first < band.length; first += group.size * kWidth) {
      auto* address = reinterpret_cast<Vector<Real, kWidth>*>(band.values + first);
      const Vector<Real, kWidth> values = *address;
      Vector<Real, kWidth> sums;
      const auto update = [&](bool is_present, auto change) {
        if (!is_present) return;
#pragma unroll
        for (int i = 0; i < kWidth; ++i) change(sums.value[i], values.value[i]);
      };

      update(true, [&](Real& sum, Real) { sum = slopes.constant; });
      update(terms.linear, [&](Real& sum, Real value) { sum += slopes.linear * value; });
      update(terms.logarithm, [&](Real& sum, Real value) {
        const Real part = value * slopes.scale;
        sum += part * (slopes.by_share + slopes.by_logarithm * binary_logarithm(share_of(part)));
      });
      update(terms.share && !terms.logarithm,
             [&](Real& sum, Real value) { sum += value * slopes.scale * slopes.by_share; });
      update(terms.score, [&](Real& sum, Real value) {
        const Real score = (value - slopes.centre - slopes.offset) * slopes.score_scale;
        const Real* by = slopes.by_score;
        sum += score * (by[0] + score * (by[1] + score * by[2]));
      });
      update(terms.sign, [&](Real& sum, Real value) {
        const bool is_largest = magnitude_of(value) == slopes.largest;
        const Real slope = slopes.by_sign + (is_largest ? slopes.by_largest : 0);
        sum += value > 0 ? slope : value < 0 ? -slope : 0;
      });
      update(band.omits, [&](Real& sum, Real value) { sum = is_finite(value) ? sum : 0; });
      store_whole(address, sums);
    }
  }

 private:
  PTWT_INLINE static bool is_finite(Real value) { return value - value == 0; }

  // Adding the least normal number keeps the logarithm of a zero finite.
  PTWT_INLINE static Real share_of(Real part) { return part * part + least_normal<Real>(); }

  // Calls visit(value) for this thread's share of the band.
  template <class Visit>
  PTWT_INLINE static void for_each_value(Group group, Values band, Visit visit) {
    using Wide = Vector<Real, kWidth>;
    const auto visit_all = [&](const Wide& wide) {
#pragma unroll
      for (int i = 0; i < kWidth; ++i) visit(wide.value[i]);
    };

    // Whole vectors come first, two at a time. A band with gaps is taken value by value.
    const int vectors = band.omits ? 0 : static_cast<unsigned>(band.length) / kWidth;
    const Wide* wide = reinterpret_cast<const Wide*>(band.values);
    int i = group.place;
#pragma unroll 1
    for (; i + group.size < vectors; i += 2 * group.size) {
      const Wide first = wide[i];
      const Wide second = wide[i + group.size];
      visit_all(first);
      visit_all(second);
    }
    if (i < vectors) visit_all(Wide(wide[i]));
#pragma unroll 1
    for (i = vectors * kWidth + group.place; i < band.length; i += group.size) {
      if (!band.omits || is_finite(band.values[i])) visit(band.values[i]);
    }
  }

  // Counts the values for which test(index, value) holds.
  template <class Test>
  PTWT_INLINE Real count(Group group, Values band, Test test) {
    Real sums[1] = {};
#pragma unroll 1
    for (int i = group.place; i < band.length; i += group.size) {
      const Real value = band.values[i];
      if ((!band.omits || is_finite(value)) && test(i, value)) sums[0] += 1;
    }
    this->sum(group, sums);
    return sums[0];
  }
};

}  // namespace ptwt::teams
