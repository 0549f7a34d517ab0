// The planner of the cascade on the GPU, and the kernel families among which it chooses.
#pragma once

#include "cuda/host/step.hpp"

namespace ptwt {

// Throws std::invalid_argument if the problem contradicts itself.
Plan make_plan(const Problem& problem, const DeviceLimits& limits);

// One launch each, or nothing if the kernel family cannot do the step. A launch with more blocks
// than the device allows asks for a smaller part.
std::optional<Launch> plan_cells(const Step& step, Part part, const DeviceLimits& limits);
std::optional<Launch> plan_rows(const Step& step, const Part& part, const DeviceLimits& limits);
std::optional<Launch> plan_short_rows(const Step& step, const Part& part,
                                      const DeviceLimits& limits);
std::optional<Launch> plan_columns(const Step& step, const Part& part, const DeviceLimits& limits);
std::optional<Launch> plan_boxes(const Step& step, const Part& part, const DeviceLimits& limits);
std::optional<Launch> plan_planes(const Step& step, const Part& part, const DeviceLimits& limits);
std::optional<Launch> plan_tiles(const Step& step, const Part& part, const DeviceLimits& limits);
std::optional<Launch> plan_stationary(const Step& step, const Part& part,
                                      const DeviceLimits& limits);
Launch plan_points(const Step& step, const Part& part, const DeviceLimits& limits);

Plan plan_correlation(const Step& step, int64 tap_tensor_size, const DeviceLimits& limits);

}  // namespace ptwt
