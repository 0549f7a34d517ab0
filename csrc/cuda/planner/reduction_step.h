// What plan_features.cpp and plan_shrink.cpp share.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "cuda/kernels/reduction_arguments.h"
#include "cuda/planner/row_planner.h"

namespace ptwt {

// The step of all levels, without its bands.
inline Step reduction_step(const Problem& problem, const Layout& layout) {
  if (problem.direction != Direction::kDown || problem.start_level || layout.axes().size() != 1 ||
      layout.axes()[0].taps_in_memory()) {
    throw std::invalid_argument("a reduction goes down one axis, with its taps by value");
  }
  return {.direction = Direction::kDown,
          .scalar = problem.scalar,
          .aligned = problem.aligned,
          .is_backwards = false,
          .axis_order = &problem.axis_order,
          .shape = problem.shape,
          .axes = {layout.axes()[0]},
          .levels = problem.levels,
          .signal = layout.given(0),
          .bands = {}};
}

// Binds an operand of the type in which the step accumulates.
template <class Builder>
void bind_real(Builder& builder, View<int, 1>& view, const Operand& operand, const Step& step,
               const Part& part) {
  builder.bind_outer(view, operand.slot, operand.strides, real_bytes(step.scalar));
  view.item_stride = part.items.stride(operand.strides);
  view.lane_stride = part.lanes.stride(operand.strides);
  view.stride[0] = static_cast<int>(operand.strides[step.axes[0].axis()]);
}

// Adds plan_part(part), after halving the batch until the kernel can address it and the grid can
// hold it. After a failure, `launches` may have gained some.
template <class PlanPart>
bool add_launches(std::vector<Launch>& launches, Part part, const DeviceLimits& limits,
                  const PlanPart& plan_part) {
  const auto unaddressed = std::ranges::find_if(part.rest, [](auto each) { return each.size > 1; });
  BatchAxis& axis = unaddressed != part.rest.end()
                        ? *unaddressed
                        : *std::max({&part.outer[0], &part.outer[1], &part.items, &part.lanes},
                                    [](auto* a, auto* b) { return a->size < b->size; });
  if (unaddressed == part.rest.end() && axis.size <= kMaxCount) {
    std::optional<Launch> launch = plan_part(part);
    if (!launch) return false;
    if (launch->blocks <= limits.blocks_per_launch) {
      launches.push_back(std::move(*launch));
      return true;
    }
  }
  const BatchAxis whole = axis;
  axis.size = whole.size / 2;
  if (axis.size == 0 || !add_launches(launches, part, limits, plan_part)) return false;
  axis = {.axis = whole.axis, .begin = whole.begin + axis.size, .size = whole.size - axis.size};
  return add_launches(launches, part, limits, plan_part);
}

}  // namespace ptwt
