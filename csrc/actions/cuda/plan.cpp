// Plans a step of the cascade whose kernel takes an action.
#include "actions/plan.hpp"

#include <cstring>
#include <stdexcept>

#include "cascade/cuda/planner.hpp"

namespace ptwt::actions {

Step whole_step(const Problem& problem, const Layout& layout) {
  Step step = step_of(problem, layout);
  step.bands = {layout.given(1)};
  for (int level = problem.levels; level >= 1; --level) {
    for (Operand& band : layout.details(level)) step.bands.push_back(std::move(band));
  }
  return step;
}

void StepActionPlanner::attach_at(Launch& launch, std::size_t position, const Step& step,
                                  int64 instances, int64 tiles) {
  StepAction own{.table = action.unbound_table(),
                 .option = action.option,
                 .instances = instances,
                 .tiles = tiles};
  for (std::size_t i = 0; i < step.bands.size(); ++i) {
    // The problem has the bands in the caller's order, after the signal.
    const int index = step.bands[i].slot - 1;
    own.band[i] = {action.numbers[index], action.columns[index], index};
  }
  std::memcpy(launch.parameters.data() + position, &own, sizeof(own));

  const int bytes = real_bytes(step.scalar);
  if (action.table) {
    launch.patches.push_back({position + offsetof(StepAction, table.data), table_slot, 0, bytes});
  }
  if (action.adds_up) {
    launch.patches.push_back({position + offsetof(StepAction, partials), table_slot + 1, 0, bytes});
    scratch_sizes = {std::ssize(step.bands) * instances * tiles};
  }
}

std::optional<Plan> StepActionPlanner::plan_of(std::optional<Launch> launch,
                                               const DeviceLimits& limits) const {
  if (!launch || launch->blocks > limits.blocks_per_launch) return std::nullopt;
  return Plan{{std::move(*launch)}, table_slot + 1, scratch_sizes};
}

std::optional<Plan> plan_acting_step(const Problem& problem, const ActionProblem& action,
                                     bool is_backwards, const DeviceLimits& limits) {
  const Layout layout(problem);
  Step step = whole_step(problem, layout);
  step.is_backwards = is_backwards;
  action.check(step.bands.size());
  const std::size_t axes = step.axes.size();
  if (problem.shape.size() != axes + 2) throw std::invalid_argument("the problem is not real");

  // Going down, a kernel takes any action whose companions it may overwrite. Going up, it takes
  // thresholds.
  const bool suits = step.is_down() ? action.verb != kAddCompanion : action.verb == kShrink;
  if (!suits || problem.start_level || axes < 2 || axes > kMaxFusedAxes || problem.levels > 2 ||
      problem.shape.front() * problem.shape.back() > kMaxCount) {
    return std::nullopt;
  }

  // Images so small that boxes take them are faster there, even with a sweep.
  const Part part = whole_batch(step);
  if (plan_boxes(step, part, limits)) return std::nullopt;
  StepActionPlanner acting{action, layout.given_slots()};
  if (action.verb == kKeepAll && problem.levels == 1) return std::nullopt;
  return acting.plan_of(plan_several_axes(step, part, limits, &acting), limits);
}

}  // namespace ptwt::actions
