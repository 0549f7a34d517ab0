// The plan of the fused feature kernels. It takes a down problem along one axis, with its taps by
// value. There is no plan if the kernels cannot do the problem.
#pragma once

#include <optional>
#include <vector>

#include "cuda/host/plan.hpp"

namespace ptwt {

// The slots are the signal and the table, of the type in which the signal is accumulated. The table
// is dense: the untransformed axes in their order, the bands, and `statistics` (see Statistic). The
// strides that the problem gives for bands mean nothing.
std::optional<Plan> plan_features(const Problem& problem, const std::vector<int>& statistics,
                                  const DeviceLimits& limits);

}  // namespace ptwt
