// The planner of the cascade on the GPU, and the kernel families among which it chooses. Each
// family has a folder, whose arguments.h says which problems it takes and how its kernels work.
//
// A *step* is the work of one kernel: some levels along some axes. The planner fuses as many
// levels, and as many of the innermost axes, as a family takes. The rest become steps of their own,
// which pass their results on through scratch tensors in the data's dtype. The families are asked
// in this order:
//
//   one axis            cells, short rows, columns, rows, and points, which take any single level
//   two or three axes   cells, boxes, and then tiles for one level or planes for two
//   stationary          stationary, and then points
//
// For example, three levels of large images with four taps become a launch of planes for the levels
// 1 and 2, and one of tiles for level 3. The approximation of level 2 is a scratch tensor.
#pragma once

#include "cuda/host/step.hpp"

namespace ptwt {

// Plans the launches of one call. Throws std::invalid_argument if the problem contradicts itself.
Plan make_plan(const Problem& problem, const DeviceLimits& limits);

// Each of these returns one launch, or nothing if its family cannot do the step. By returning a
// launch with more blocks than the device allows, a family asks for a smaller part of the batch.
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

// Plans the gradient of the taps. See Direction::kCorrelate.
Plan plan_correlation(const Step& step, int64 tap_tensor_size, const DeviceLimits& limits);

}  // namespace ptwt
