// For the planner of features, which goes down all levels of rows and stores something other than
// the bands.
#pragma once

#include <stdexcept>

#include "cascade/cuda/rows/plan.hpp"

namespace ptwt {

// Returns the step that does all levels of the problem. The caller fills in its `bands`.
inline Step reduction_step(const Problem& problem, const Layout& layout) {
  if (problem.direction != Direction::kDown || problem.start_level || layout.axes().size() != 1 ||
      layout.axes()[0].taps_in_memory()) {
    throw std::invalid_argument("a reduction goes down one axis, with its taps by value");
  }
  return step_of(problem, layout);
}

// Binds an operand whose elements have the type in which the step accumulates, not that of the
// signal.
template <class Builder>
void bind_real(Builder& builder, View<int, 1>& view, const Operand& operand, const Step& step,
               const Part& part) {
  builder.bind_outer(view, operand.slot, operand.strides, real_bytes(step.scalar));
  view.item_stride = part.items.stride(operand.strides);
  view.lane_stride = part.lanes.stride(operand.strides);
  view.stride[0] = static_cast<int>(operand.strides[step.axes[0].axis()]);
}

}  // namespace ptwt
