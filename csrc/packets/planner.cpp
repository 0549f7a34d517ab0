// Breaks a packet problem into the passes of problem.hpp. They are planned in the order of the down
// map, and reversed for the up map.
#include "packets/planner.hpp"

#include <algorithm>

#include "common/algorithms.hpp"

namespace ptwt {
namespace {

// A pass is planned as if its tensors began at aligned addresses. This says whether its wide
// accesses are still aligned at the places where they really begin.
bool stays_aligned(const Plan& plan, const std::vector<Place>& places) {
  return all_of(plan.launches, [&](const Launch& launch) {
    return all_of(launch.patches, [&](const Patch& patch) {
      return patch.slot >= plan.given_slots ||
             places[patch.slot].byte_offset % patch.alignment == 0;
    });
  });
}

// Plans a pass of several levels as one launch of a packet kernel, if one can do it.
std::optional<Plan> plan_fused(const Pass& pass, const DeviceLimits& limits) {
  const Problem& problem = pass.first_level;
  const Layout layout(problem);
  const Step step{.direction = problem.direction,
                  .scalar = problem.scalar,
                  .aligned = problem.aligned,
                  .is_backwards = false,
                  .axis_order = &problem.axis_order,
                  .shape = problem.shape,
                  .axes = {layout.axes().begin(), layout.axes().end()},
                  .levels = pass.levels,
                  .signal = layout.given(0),
                  .bands = {layout.given(1)}};

  // The whole batch has to fit one launch.
  const Part part = whole_batch(step);
  const bool is_addressable =
      step.counts_in_32_bits() &&
      all_of(part.rest, [](const BatchAxis& each) { return each.size == 1; }) &&
      part.outer_count() * part.items.size * part.lanes.size <= kMaxCount;
  if (!is_addressable) return std::nullopt;

  const std::optional<Launch> launch = step.axes.size() == 1
                                           ? plan_packet_rows(pass, step, part, limits)
                                           : plan_packet_cells(pass, step, part, limits);
  if (!launch || launch->blocks > limits.blocks_per_launch) return std::nullopt;
  return Plan{.launches = {*launch}, .given_slots = layout.given_slots()};
}

// Plans a pass, and plans it again without wide accesses if its places would misalign them. A pass
// of one level always has a plan.
std::optional<Plan> plan_pass(Pass pass, const DeviceLimits& limits) {
  for (;;) {
    const std::optional<Plan> plan =
        pass.levels == 1 ? make_plan(pass.first_level, limits) : plan_fused(pass, limits);
    if (!plan || !pass.first_level.aligned || stays_aligned(*plan, pass.places())) return plan;
    pass.first_level.aligned = false;
  }
}

class Planner {
 public:
  Planner(const PacketProblem& problem, const DeviceLimits& limits)
      : cascade_(problem.cascade), limits_(limits), layout_(problem) {}

  Plan run() {
    // Go from stack to stack.
    Stack parents = layout_.stack(0, 0);
    for (int turn = 0; parents.depth < cascade_.levels; ++turn) {
      // Try the most levels first, and take the first passes that can be planned.
      int depth = lesser(cascade_.levels, parents.depth + kMaxFusedLevels);
      while (!add_passes(parents, layout_.stack(depth, turn))) --depth;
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
    return {std::move(launches), layout_.given_slots(), std::move(scratch_sizes_)};
  }

 private:
  // Adds all the passes between two stacks, or none if one of them has no plan.
  bool add_passes(const Stack& parents, const Stack& children) {
    if (children.depth - parents.depth > 1 && cascade_.filters.size() > 2) return false;
    const std::size_t before = passes_.size();
    for (const Pass& pass : layout_.passes(parents, children)) {
      std::optional<Plan> plan = plan_pass(pass, limits_);
      if (!plan) {
        passes_.resize(before);
        return false;
      }
      passes_.emplace_back(std::move(*plan), pass.places());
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
  std::vector<std::pair<Plan, std::vector<Place>>> passes_;
  Sizes scratch_sizes_;
};

}  // namespace

Plan make_packet_plan(const PacketProblem& problem, const DeviceLimits& limits) {
  return Planner(problem, limits).run();
}

}  // namespace ptwt
