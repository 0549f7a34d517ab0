// Plans of the fused kernels of features and shrinkage. Each takes a down problem along one axis,
// with its taps by value, and gives no plan if the kernels cannot do it.
#pragma once

#include <optional>
#include <vector>

#include "cuda/plan.h"

namespace ptwt {

// The slots are the signal and the table, of the type in which the signal is accumulated. The table
// is dense: the untransformed axes in their order, the bands, and `statistics` (see Statistic). The
// strides that the problem gives for bands mean nothing.
std::optional<Plan> plan_features(const Problem& problem, const std::vector<int>& statistics,
                                  const DeviceLimits& limits);

// The slots are the signal, the result, and a tensor of thresholds for each level that has no
// number in `thresholds`, coarsest first. The result has the strides of the problem's
// approximation, and each tensor those of its level's detail.
std::optional<Plan> plan_shrink(const Problem& problem, const std::vector<double>& synthesis_taps,
                                int kind, const std::vector<std::optional<double>>& thresholds,
                                const DeviceLimits& limits);

}  // namespace ptwt
