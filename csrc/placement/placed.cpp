#include "placement/placed.hpp"

#include <stdexcept>

#include "cascade/cpu/plan.hpp"
#include "cascade/cuda/planner.hpp"
#include "common/algorithms.hpp"

namespace ptwt {
namespace {

// The place of each of the first `slots` slots of the cascade.
std::vector<Place> places_of(const PlacedProblem& problem, std::size_t slots) {
  const int holders = static_cast<int>(problem.holder_sizes.size());
  std::vector<Place> places{{.slot = 0, .byte_offset = 0}};
  for (std::size_t band = 0; band < problem.holders.size(); ++band) {
    places.push_back({.slot = 1 + problem.holders[band],
                      .byte_offset = problem.offsets[band] * scalar_bytes(problem.cascade.scalar)});
  }
  for (int slot = 1 + holders; places.size() < slots; ++slot) {
    places.push_back({.slot = slot, .byte_offset = 0});
  }
  return places;
}

// The cascade, with the offsets on which the alignment of its bands depends.
Problem cascade_of(const PlacedProblem& problem) {
  const int holders = static_cast<int>(problem.holder_sizes.size());
  if (problem.cascade.direction == Direction::kCorrelate ||
      problem.holders.size() + 1 != problem.cascade.strides.size() ||
      problem.holders.size() != problem.offsets.size() ||
      !all_of(problem.holders, [&](int holder) { return is_below(holder, holders); })) {
    throw std::invalid_argument("cannot plan the transform: a band has no place");
  }
  Problem cascade = problem.cascade;
  cascade.offsets = problem.offsets;
  cascade.offsets.insert(cascade.offsets.begin(), 0);
  return cascade;
}

// By how many the slots become fewer when the holders take the place of the bands.
int saved_slots(const PlacedProblem& problem) {
  return static_cast<int>(std::ssize(problem.holders) - std::ssize(problem.holder_sizes));
}

}  // namespace

Plan make_placed_plan(const PlacedProblem& problem, const DeviceLimits& limits) {
  Plan plan = make_plan(cascade_of(problem), limits);
  const auto places = places_of(problem, plan.given_slots + plan.scratch_sizes.size());
  for (Launch& launch : plan.launches) {
    for (Patch& patch : launch.patches) {
      patch.byte_offset += places[patch.slot].byte_offset;
      patch.slot = places[patch.slot].slot;
    }
  }
  plan.given_slots -= saved_slots(problem);
  return plan;
}

cpu::Program make_placed_program(const PlacedProblem& problem, const std::string& instruction_set) {
  const cpu::Program cascade = cpu::make_program(cascade_of(problem), instruction_set);
  const auto places = places_of(problem, cascade.given_slots + cascade.scratch_sizes.size());
  cpu::Program program{.given_slots = cascade.given_slots - saved_slots(problem),
                       .scratch_sizes = cascade.scratch_sizes};

  // The holders are the results in the place of the bands.
  for (const auto& [slot, bytes] : cascade.large_results) {
    if (slot == 0 || slot >= cascade.given_slots) program.note_result(places[slot].slot, bytes);
  }
  if (problem.cascade.direction == Direction::kDown) {
    int slot = 1;
    for (const int64 size : problem.holder_sizes) {
      program.note_result(slot++, size * scalar_bytes(problem.cascade.scalar));
    }
  }

  program.body = [places, body = cascade.body](const std::uintptr_t* given, int threads) {
    std::vector<std::uintptr_t> addresses;
    for (const Place& place : places) addresses.push_back(given[place.slot] + place.byte_offset);
    body(addresses.data(), threads);
  };
  return program;
}

}  // namespace ptwt
