// The entry to the planner of row shrink. arguments.h describes the family.
#pragma once

#include <optional>
#include <vector>

#include "cuda/host/plan.hpp"

namespace ptwt {

// Plans the shrinkage of a down problem along one axis, with its taps by value. Returns nothing if
// the kernel cannot do it. `thresholds` has an entry for each level, coarsest first: a number, or
// nothing if the level's thresholds come in a tensor.
//
// The plan's slots are the signal, the result, and those tensors. The result has the strides of the
// problem's approximation, and each tensor those of its level's detail.
std::optional<Plan> plan_shrink(const Problem& problem, const std::vector<double>& synthesis_taps,
                                int kind, const std::vector<std::optional<double>>& thresholds,
                                const DeviceLimits& limits);

}  // namespace ptwt
