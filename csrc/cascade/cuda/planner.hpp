// The planner of the cascade on the GPU, and the kernel families among which it chooses. Each
// family has a folder, whose arguments.h says which problems it takes and how its kernels work.
//
// A *step* is the work of one kernel: some levels along some axes. The planner fuses as many
// levels, and as many of the innermost axes, as a family takes. The rest become steps of their own,
// which pass their results on through scratch tensors. The families are asked in this order:
//
//   one axis            cells, short rows, columns, rows, and points, which take any single level
//   two axes            cells, boxes, and then planes for two levels or strips for one
//   three axes          cells, boxes, tiles
//   stationary          stationary, and then points
//
// For example, three levels of large images with four taps become a launch of planes for the levels
// 1 and 2, and one of strips for level 3. The approximation of level 2 is a scratch tensor. Scratch
// tensors have the data's dtype. But strips can keep the approximations of a half type in float32,
// and so can rows and tiles going down.
#pragma once

#include "cuda/host/step.hpp"

namespace ptwt {

namespace actions {
struct StepActionPlanner;
}

// Plans the launches of one call. Throws std::invalid_argument if the problem contradicts itself.
Plan make_plan(const Problem& problem, const DeviceLimits& limits);

// The number of taps of the longest filter along a step's axes.
inline int longest_filter(const Step& step) {
  int longest = 0;
  for (const FilteredAxis& axis : step.axes) longest = greater(longest, axis.filter->filter_length);
  return longest;
}

// Each of these returns one launch, or nothing if its family cannot do the step. By returning a
// launch with more blocks than the device allows, a family asks for a smaller part of the batch.
std::optional<Launch> plan_cells(const Step& step, Part part, const DeviceLimits& limits);
std::optional<Launch> plan_rows(const Step& step, const Part& part, const DeviceLimits& limits);
std::optional<Launch> plan_short_rows(const Step& step, const Part& part,
                                      const DeviceLimits& limits);
std::optional<Launch> plan_columns(const Step& step, const Part& part, const DeviceLimits& limits);
std::optional<Launch> plan_boxes(const Step& step, const Part& part, const DeviceLimits& limits);
std::optional<Launch> plan_stationary(const Step& step, const Part& part,
                                      const DeviceLimits& limits);
Launch plan_points(const Step& step, const Part& part, const DeviceLimits& limits);

// These three families may also take an action.
std::optional<Launch> plan_planes(const Step& step, const Part& part, const DeviceLimits& limits,
                                  actions::StepActionPlanner* acting = nullptr);
std::optional<Launch> plan_strips(const Step& step, const Part& part, const DeviceLimits& limits,
                                  actions::StepActionPlanner* acting = nullptr);
std::optional<Launch> plan_tiles(const Step& step, const Part& part, const DeviceLimits& limits,
                                 actions::StepActionPlanner* acting = nullptr);
// Asks the one of them that has the step's numbers of levels and axes.
std::optional<Launch> plan_several_axes(const Step& step, const Part& part,
                                        const DeviceLimits& limits,
                                        actions::StepActionPlanner* acting = nullptr);

// Plans the gradient of the taps. See Direction::kCorrelate.
Plan plan_correlation(const Step& step, int64 tap_tensor_size, const DeviceLimits& limits);

}  // namespace ptwt
