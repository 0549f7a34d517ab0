// The entry to the planner of row features. arguments.h describes the family.
#pragma once

#include <optional>
#include <vector>

#include "cuda/host/plan.hpp"

namespace ptwt {

// Plans a down problem along one axis, with its taps by value. Returns nothing if the kernels
// cannot do it.
//
// The plan's slots are the signal and the table, which has the type in which the signal is
// accumulated. The table is dense. Its axes are the untransformed ones in their order, then the
// bands, then `statistics` (see Statistic). The strides that the problem gives for bands are
// ignored. `rounding` is for are_details_dead.
std::optional<Plan> plan_features(const Problem& problem, const std::vector<int>& statistics,
                                  float rounding, const DeviceLimits& limits);

}  // namespace ptwt
