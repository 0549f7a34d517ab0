// The plan of the kernel that marks what the gaps of a continuous transform's input reach.
#pragma once

#include "cuda/host/plan.hpp"

namespace ptwt {

// As (scales, rows, length, parts), with strides that count real numbers. A signal has one scale.
struct GapOperand {
  ScalarType scalar;
  Sizes shape;
  Sizes strides;
};

// The slots are the source, the target, and an int64 span for each scale. Going up, the source is
// the coefficients. Throws std::invalid_argument if the operands do not fit each other.
Plan plan_gaps(const GapOperand& source, const GapOperand& target, bool is_up, int64 hop,
               const DeviceLimits& limits);

}  // namespace ptwt
