// The threshold rules of ptwt_fast/_transforms/denoising/rules.py, and their derivatives.
//
// A value *vanishes* if its magnitude is strictly below the threshold, which that of NaN never is.
// A threshold of NaN gives NaN. Nothing here takes a branch, so that loops on the CPU vectorise.
#pragma once

#include "actions/number.h"

namespace ptwt::actions {

// ptwt_fast/_transforms/denoising/rules.py has the same list.
enum Rule { kSoft, kHard, kGarrote, kRuleCount };

template <int kRule, class Real, int kParts>
PTWT_INLINE Number<Real, kParts> shrunk(Number<Real, kParts> value, Real threshold) {
  using Value = Number<Real, kParts>;
  const Real size = value.size();
  if constexpr (kRule == kHard) {
    const Value kept =
        Value::of([&](int) { return threshold; }).where(threshold != threshold, value);
    return kept.where(!(size < threshold));
  } else {
    // The bound is at least the least positive number, so 0 stays 0 whatever the threshold is.
    const Real bound =
        greater(kRule == kSoft ? threshold : absolute(threshold), Format<Real>::kLeast);
    const bool vanishes = size < bound;
    if constexpr (kRule == kSoft && kParts == 1) {
      return {{vanishes ? Real(0) : value.part[0] - threshold * side_of(value.part[0])}};
    } else {
      const Real ratio = threshold / (vanishes ? Real(1) : size);
      return (value * (1 - (kRule == kSoft ? ratio : ratio * ratio))).where(!vanishes);
    }
  }
}

// Takes the gradient of shrunk(value, threshold) to that of the value, and sets `of_threshold`. A
// gap lets its gradient through and adds nothing to the threshold's, where it would spoil the sum.
template <int kRule, class Real, int kParts>
PTWT_INLINE Number<Real, kParts> shrunk_gradient(Number<Real, kParts> gradient,
                                                 Number<Real, kParts> value, Real threshold,
                                                 Real& of_threshold) {
  constexpr bool kIsShift = kRule == kSoft && kParts == 1;
  const Real size = value.size();
  // The composition overwrites the results of a NaN threshold, unless they are NaN by themselves.
  const bool vanishes = size < (kRule == kGarrote ? absolute(threshold) : threshold);
  const bool passes = !(vanishes | (!kIsShift && threshold != threshold));
  const bool moves = passes & (size > 0) & is_finite(size);
  of_threshold = 0;
  if constexpr (kRule == kHard) {
    return gradient.where(passes);
  } else if constexpr (kIsShift) {
    of_threshold = moves ? -gradient.part[0] * side_of(value.part[0]) : 0;
    return gradient.where(passes);
  } else {
    // The rule scales the value by 1 - cut. The cut falls as the magnitude grows, which adds to the
    // part of the gradient that lies along the value.
    const Number<Real, kParts> direction = value.direction(size);
    const Real along = direction.dot(gradient), ratio = threshold / size;
    const Real cut = kRule == kSoft ? ratio : ratio * ratio;
    const Real fall = (kRule == kSoft ? 1 : 2 * ratio) * along;
    of_threshold = moves ? -fall : 0;
    return (gradient * (1 - cut) + direction * (ratio * fall)).where(moves, gradient.where(passes));
  }
}

}  // namespace ptwt::actions
