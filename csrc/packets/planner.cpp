// Breaks a packet problem into the passes of problem.hpp. They are planned in the order of the down
// map, and reversed for the up map.
#include "packets/planner.hpp"

#include <algorithm>

#include "actions/plan.hpp"
#include "common/algorithms.hpp"

namespace ptwt {
namespace {

// The plan of a pass, and where its given slots lie in those of the whole problem.
struct PassPlan {
  Plan plan;
  std::vector<Place> places;
};

// The pass's first level, with the offsets on which the alignment of its tensors depends.
Problem problem_at(const Pass& pass, const std::vector<Place>& places) {
  Problem problem = pass.first_level;
  for (std::size_t slot = 0; slot < problem.strides.size(); ++slot) {
    problem.offsets.push_back(places[slot].byte_offset / scalar_bytes(problem.scalar));
  }
  return problem;
}

// Whether the kernels can count through the whole batch in one launch.
bool fits_one_launch(const Step& step, const Part& part) {
  return step.counts_in_32_bits() &&
         all_of(part.rest, [](const BatchAxis& each) { return each.size == 1; }) &&
         part.outer_count() * part.items.size * part.lanes.size <= kMaxCount;
}

// Plans a pass on the packet kernels, if they can do it and are the better choice.
std::optional<Plan> plan_fused(const Pass& pass, const DeviceLimits& limits) {
  if (pass.first_level.filters.size() > kMaxFusedAxes) return std::nullopt;
  const Problem problem = problem_at(pass, pass.places());
  const Layout layout(problem);
  Step step = step_of(problem, layout);
  step.levels = pass.levels;
  step.bands = {layout.given(1)};

  const Part part = whole_batch(step);
  if (!fits_one_launch(step, part)) return std::nullopt;

  // Ask the packet kernels in turn. Among them, only whole cells take signs, several levels of
  // volumes, or several levels of an order that is not separable. They alone also move bands that
  // lie innermost as vectors.
  const bool is_plain = pass.order.is_separable() && !pass.order.has_signs();
  const bool suits_whole_cells = pass.order.has_signs() || pass.band_stride == 1 ||
                                 (pass.levels > 1 && (!is_plain || step.axes.size() == 3));
  std::optional<Launch> launch;
  if (suits_whole_cells) launch = plan_whole_cells(pass, step, part, limits);
  if (!launch && is_plain && pass.levels > 1 && step.axes.size() < 3) {
    launch =
        (step.axes.size() == 1 ? plan_packet_rows : plan_packet_cells)(pass, step, part, limits);
    if (!launch && step.axes.size() == 2) {
      return plan_axis_by_axis(pass, step, part, layout.given_slots(), limits);
    }
  }
  if (!launch || launch->blocks > limits.blocks_per_launch) return std::nullopt;
  return Plan{.launches = {*launch}, .given_slots = layout.given_slots()};
}

// Plans a pass of one level on those kernels of the decimated transform that take an action. The
// action gives the bands their signs.
std::optional<Plan> plan_signed(const Pass& pass, const Problem& problem,
                                const DeviceLimits& limits) {
  if (problem.filters.size() < 2 || problem.filters.size() > kMaxFusedAxes) return std::nullopt;
  const Layout layout(problem);
  const Step step = actions::whole_step(problem, layout);
  const Part part = whole_batch(step);
  if (!fits_one_launch(step, part)) return std::nullopt;

  actions::ActionProblem signs{.verb = actions::kScale};
  for (const bool is_negated : pass.order.negated) signs.numbers.push_back(is_negated ? -1 : 1);
  signs.columns.assign(signs.numbers.size(), 0);
  actions::StepActionPlanner acting{signs, layout.given_slots()};
  return acting.plan_of(plan_several_axes(step, part, limits, &acting), limits);
}

// A pass of one level always has a plan, unless it negates some bands.
std::optional<PassPlan> plan_pass(const Pass& pass, const DeviceLimits& limits) {
  if (auto plan = plan_fused(pass, limits)) return PassPlan{std::move(*plan), pass.places()};
  if (pass.levels > 1) return std::nullopt;
  const std::vector<Place> places = pass.places_of_bands();
  const Problem problem = problem_at(pass, places);
  if (!pass.order.has_signs()) return PassPlan{make_plan(problem, limits), places};
  if (auto plan = plan_signed(pass, problem, limits)) return PassPlan{std::move(*plan), places};
  return std::nullopt;
}

class Planner {
 public:
  Planner(const PacketProblem& problem, const DeviceLimits& limits)
      : cascade_(problem.cascade), limits_(limits), layout_(problem) {}

  std::optional<Plan> run() {
    // Go from stack to stack.
    Stack parents = layout_.stack(0, 0);
    for (int turn = 0; parents.depth < cascade_.levels; ++turn) {
      // Try the most levels first, and take the first passes that can be planned.
      int depth = lesser(cascade_.levels, parents.depth + kMaxFusedLevels);
      while (!add_passes(parents, layout_.stack(depth, turn))) {
        if (--depth == parents.depth) return std::nullopt;
      }
      parents = layout_.stack(depth, turn);
      if (depth < cascade_.levels) reserve(parents.slot, layout_.elements(depth));
    }
    if (cascade_.direction == Direction::kUp) std::reverse(passes_.begin(), passes_.end());

    // Join the plans of the passes, and turn their slots into those of the whole problem. A pass's
    // own scratch tensors follow the stacks, and are free again for the next pass.
    const int first_free = layout_.given_slots() + static_cast<int>(scratch_sizes_.size());
    std::vector<Launch> launches;
    for (auto& [plan, places] : passes_) {
      for (std::size_t i = 0; i < plan.scratch_sizes.size(); ++i) {
        places.push_back({.slot = first_free + static_cast<int>(i), .byte_offset = 0});
        reserve(places.back().slot, plan.scratch_sizes[i]);
      }
      for (Launch& launch : plan.launches) {
        for (Patch& patch : launch.patches) {
          patch.byte_offset += places[patch.slot].byte_offset;
          patch.slot = places[patch.slot].slot;
        }
        launches.push_back(std::move(launch));
      }
    }
    return Plan{std::move(launches), layout_.given_slots(), std::move(scratch_sizes_)};
  }

 private:
  // Adds all the passes between two stacks, or none if one of them has no plan.
  bool add_passes(const Stack& parents, const Stack& children) {
    if (children.depth - parents.depth > 1 && cascade_.filters.size() > kMaxFusedAxes) return false;
    const std::size_t before = passes_.size();
    for (const Pass& pass : layout_.passes(parents, children)) {
      std::optional<PassPlan> plan = plan_pass(pass, limits_);
      if (!plan) {
        passes_.resize(before);
        return false;
      }
      passes_.push_back(std::move(*plan));
    }
    return true;
  }

  // Makes sure that a scratch slot has at least this many elements.
  void reserve(int slot, int64 elements) {
    const std::size_t index = slot - layout_.given_slots();
    scratch_sizes_.resize(greater(scratch_sizes_.size(), index + 1));
    scratch_sizes_[index] = greater(scratch_sizes_[index], elements);
  }

  const Problem& cascade_;
  const DeviceLimits& limits_;
  const PacketLayout layout_;
  std::vector<PassPlan> passes_;
  Sizes scratch_sizes_;
};

}  // namespace

std::optional<Plan> make_packet_plan(const PacketProblem& problem, const DeviceLimits& limits) {
  return Planner(problem, limits).run();
}

}  // namespace ptwt
