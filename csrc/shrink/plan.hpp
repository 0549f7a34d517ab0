// The plan of the fused shrink kernel. It takes a down problem along one axis, with its taps by
// value. There is no plan if the kernel cannot do the problem.
#pragma once

#include <optional>
#include <vector>

#include "cuda/host/plan.hpp"

namespace ptwt {

// The slots are the signal, the result, and a tensor of thresholds for each level that has no
// number in `thresholds`, coarsest first. The result has the strides of the problem's
// approximation, and each tensor those of its level's detail.
std::optional<Plan> plan_shrink(const Problem& problem, const std::vector<double>& synthesis_taps,
                                int kind, const std::vector<std::optional<double>>& thresholds,
                                const DeviceLimits& limits);

}  // namespace ptwt
