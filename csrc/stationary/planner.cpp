#include "stationary/planner.hpp"

#include <algorithm>
#include <stdexcept>

#include "cascade/cpu/plan.hpp"
#include "cascade/cuda/planner.hpp"
#include "cascade/cuda/stationary/plan.hpp"

namespace ptwt {
namespace {

// The kernels trust the plan, so no crop may pass that would send them out of bounds.
bool fits(const Problem& problem) {
  const Selection& selection = problem.selection;
  if (!problem.start_level || problem.direction == Direction::kCorrelate) return false;
  if (selection.kept == Kept::kLowest && problem.filters.size() != 1) return false;
  if (selection.crops.empty()) return true;
  // An approximation that is kept is also the next level's signal, and has to be whole.
  if (selection.kept == Kept::kAll || selection.crops.size() + 1 != problem.strides.size()) {
    return false;
  }
  // A crop goes round the end of its axis.
  for (const AxisFilter& filter : problem.filters) {
    if (filter.mode != Mode::kPeriodization) return false;
  }
  for (const auto& crops : selection.crops) {
    if (crops.size() != problem.shape.size()) return false;
    for (std::size_t axis = 0; axis < crops.size(); ++axis) {
      const auto [first, length] = crops[axis];
      const int64 size = problem.shape[axis];
      if (first < 0 || first >= size || length < 1 || length > size) return false;
    }
  }
  return true;
}

// Where the tensor of one of the cascade's slots lies among those that the caller passes.
Place place_of(const StationaryProblem& problem, int slot) {
  const int bands = static_cast<int>(problem.cascade.strides.size()) - 1;
  if (!problem.band_stride || slot == 0) return {slot, 0};
  if (slot > bands) return {slot - bands + 1, 0};
  return {1, (slot - 1) * *problem.band_stride * scalar_bytes(problem.cascade.scalar)};
}

// The number of slots that the caller passes, if the cascade has so many.
int callers_slots(const StationaryProblem& problem, int slots) {
  return place_of(problem, slots).slot;
}

// Goes from the finest level to the coarsest, with as many levels in each step as a kernel takes.
// An approximation between two steps takes one of two scratch tensors, in turn.
std::optional<Plan> plan_selection(const Problem& problem, const DeviceLimits& limits) {
  const Layout layout(problem);
  const int axes = static_cast<int>(layout.axes().size());
  const bool is_down = problem.direction == Direction::kDown;
  const auto kept_slot = [&](int level) {
    return problem.selection.approximation_slot(level, problem.levels, axes);
  };

  Plan plan{.given_slots = layout.given_slots()};
  Step step = step_of(problem, layout);
  const auto plan_part = [&](const Part& part) {
    return plan_stationary(step, problem.selection, part, limits);
  };
  for (int done = 0, turn = 0; done < problem.levels; done += step.levels, ++turn) {
    step.is_backwards = turn % 2 == 1;
    step.start_level = *problem.start_level + done;
    const std::size_t planned = plan.launches.size();
    for (step.levels = lesser(problem.levels - done, axes == 1 ? kMaxFusedLevels : 1);;) {
      // Going up, a finer approximation that is kept is an input, and cannot hold a step's sums.
      const int last = done + step.levels;
      const int slot = is_down || last == problem.levels ? kept_slot(last) : 0;
      step.bands = {slot ? layout.given(slot)
                         : Operand{plan.given_slots + turn % 2, layout.dense_strides(step.shape)}};
      for (int level = last; level > done; --level) {
        for (Operand& band : layout.details(level)) step.bands.push_back(std::move(band));
      }
      for (int level = last - 1; level >= done + is_down && kept_slot(level); --level) {
        step.bands.push_back(layout.given(kept_slot(level)));
      }
      if (add_launches(plan.launches, whole_batch(step), limits, plan_part)) break;
      plan.launches.resize(planned);
      if (--step.levels == 0) return std::nullopt;
    }
    step.signal = step.bands[0];
    if (step.signal.slot >= plan.given_slots && turn < 2) {
      plan.scratch_sizes.push_back(count_of(step.shape));
    }
  }
  if (!is_down) std::reverse(plan.launches.begin(), plan.launches.end());
  return plan;
}

}  // namespace

StationaryProblem::StationaryProblem(Problem problem, Selection selection,
                                     std::optional<int64> stride)
    : cascade(std::move(problem)), band_stride(stride) {
  cascade.selection = std::move(selection);
  if (!fits(cascade)) throw std::invalid_argument("the selection does not fit the cascade");
  if (stride && *stride * scalar_bytes(cascade.scalar) % 16 != 0) cascade.aligned = false;
}

std::optional<Plan> make_stationary_plan(const StationaryProblem& problem,
                                         const DeviceLimits& limits) {
  const Selection& selection = problem.cascade.selection;
  const bool is_plain = selection.kept == Kept::kTrimmed && selection.crops.empty();
  std::optional<Plan> plan =
      is_plain ? make_plan(problem.cascade, limits) : plan_selection(problem.cascade, limits);
  if (!plan) return plan;
  plan->given_slots = callers_slots(problem, plan->given_slots);
  for (Launch& launch : plan->launches) {
    for (Patch& patch : launch.patches) {
      const Place place = place_of(problem, patch.slot);
      patch.slot = place.slot;
      patch.byte_offset += place.byte_offset;
    }
  }
  return plan;
}

cpu::Program cpu::make_stationary_program(const StationaryProblem& problem,
                                          const std::string& instruction_set) {
  const Problem& cascade = problem.cascade;
  const Program inner = make_program(cascade, instruction_set);
  std::vector<Place> places;
  for (int slot = 0; slot < inner.given_slots + std::ssize(inner.scratch_sizes); ++slot) {
    places.push_back(place_of(problem, slot));
  }
  Program program{.given_slots = callers_slots(problem, inner.given_slots),
                  .scratch_sizes = inner.scratch_sizes};
  program.body = [body = inner.body, places](const std::uintptr_t* given, int threads) {
    std::vector<std::uintptr_t> addresses;
    for (const Place& place : places) addresses.push_back(given[place.slot] + place.byte_offset);
    body(addresses.data(), threads);
  };

  // The cascade's program lists whole bands as its large results, and those may not be the
  // caller's.
  const int bands = static_cast<int>(cascade.strides.size()) - 1;
  for (const auto& [slot, bytes] : inner.large_results) {
    if (slot == 0 || slot > bands) program.note_result(places[slot].slot, bytes);
  }
  int64 bytes = scalar_bytes(cascade.scalar) * (problem.band_stride ? bands : 1);
  for (int axis = 0; axis < std::ssize(cascade.shape); ++axis) {
    bytes *= cascade.selection.crop(1, axis, cascade.shape[axis]).length;
  }
  for (int slot = 1; slot <= places[bands].slot && cascade.direction == Direction::kDown; ++slot) {
    program.note_result(slot, bytes);
  }
  return program;
}

}  // namespace ptwt
