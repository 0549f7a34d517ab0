// The elementwise losses of ptwt_fast/_transforms/loss/penalties.py, and their derivatives. Each is
// a function of a coefficient's magnitude r, and of the job's option.
#pragma once

#include "actions/number.h"

namespace ptwt::actions {

// penalties.py has the same list.
enum Penalty {
  kAbsolute,     // r
  kSquare,       // r^2
  kPower,        // r^option
  kHuber,        // r^2 / 2 up to r = option, and a straight line from there on
  kCharbonnier,  // sqrt(r^2 + option^2)
  kPenaltyCount,
};

template <int kPenalty, class Real, int kParts>
PTWT_INLINE Real loss(Number<Real, kParts> value, Real option) {
  if constexpr (kPenalty == kSquare) return value.dot(value);
  const Real size = value.size();
  if constexpr (kPenalty == kPower) return power(size, option);
  if constexpr (kPenalty == kCharbonnier) return Number<Real, 2>{{size, option}}.size();
  const Real inner = lesser(size, option);
  return kPenalty == kHuber ? inner * (size - inner / 2) : size;
}

template <int kPenalty, class Real, int kParts>
PTWT_INLINE Number<Real, kParts> loss_slope(Number<Real, kParts> value, Real option) {
  if constexpr (kPenalty == kSquare) return value * 2;
  const Real size = value.size();
  if constexpr (kPenalty == kCharbonnier) return value / loss<kPenalty>(value, option);
  const Number<Real, kParts> direction = value.direction(size);
  if constexpr (kPenalty == kPower) return direction * (option * power(size, option - 1));
  if constexpr (kPenalty == kHuber) return direction * lesser(size, option);
  // As in torch, the sign of a real NaN is 0.
  return direction.where(kParts == 2 || size == size);
}

}  // namespace ptwt::actions
