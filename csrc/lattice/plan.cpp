#include "lattice/plan.hpp"

#include <cmath>

#include "cuda/host/launch_builder.hpp"
#include "lattice/lattice.h"

namespace ptwt::lattice {
namespace {

int slot_count(const Problem& problem) { return static_cast<int>(problem.strides.size()); }

Arguments arguments_of(const Problem& problem) {
  Arguments arguments{.channels = problem.channels, .stages = problem.stages};
  for (int slot = 0; slot < lesser<int>(slot_count(problem), kSlots); ++slot) {
    arguments.tensor[slot] = {nullptr, problem.strides[slot][0], problem.strides[slot][1]};
  }
  return arguments;
}

template <class Angle, bool kIsBackward>
void run_on_cpu(Arguments arguments, const std::uintptr_t* addresses) {
  for (int slot = 0; slot < kSlots - !kIsBackward; ++slot) {
    arguments.tensor[slot].data = reinterpret_cast<void*>(addresses[slot]);
  }
  std::vector<double> workspace(arguments.workspace_size());
  for (int64 channel = 0; channel < arguments.channels; ++channel) {
    run_channel<Angle, kIsBackward>(arguments, channel, workspace.data(), [](double angle) {
      return UnitVector{.cosine = std::cos(angle), .sine = std::sin(angle)};
    });
  }
}

}  // namespace

std::optional<Plan> plan_on_gpu(const Problem& problem, const DeviceLimits& limits) {
  const int64 blocks = ceil_div(problem.channels, kThreads);
  if (problem.stages > kMostStages || blocks > limits.blocks_per_launch) return std::nullopt;
  const Arguments arguments = arguments_of(problem);
  const char* const bytes = reinterpret_cast<const char*>(&arguments);
  Launch launch{
      .header = "lattice/lattice.cuh",
      .kernel =
          instantiate("lattice::lattice_channels", problem.scalar, slot_count(problem) == kSlots),
      .blocks = blocks,
      .threads = kThreads,
      .shared_bytes = kThreads * arguments.workspace_size() * static_cast<int>(sizeof(double)),
      .summary = std::to_string(problem.stages) + " stages",
      .parameters = std::vector<char>(bytes, bytes + sizeof(arguments)),
      .parameter_positions = {0},
  };
  for (int slot = 0; slot < slot_count(problem); ++slot) {
    const bool has_angles = slot == kAngles || slot == kGradientOfAngles;
    launch.patches.push_back(
        {.position = offsetof(Arguments, tensor) + slot * sizeof(Rows) + offsetof(Rows, data),
         .slot = slot,
         .alignment = scalar_bytes(has_angles ? problem.scalar : ScalarType::kDouble)});
  }
  return Plan{.launches = {launch}, .given_slots = slot_count(problem)};
}

std::optional<cpu::Program> plan_on_cpu(const Problem& problem) {
  if (problem.stages > kMostStages) return std::nullopt;
  const bool is_double = problem.scalar == ScalarType::kDouble;
  const auto function = slot_count(problem) == kSlots
                            ? (is_double ? run_on_cpu<double, true> : run_on_cpu<float, true>)
                            : (is_double ? run_on_cpu<double, false> : run_on_cpu<float, false>);
  return cpu::Program{
      .given_slots = slot_count(problem),
      .body = [function, arguments = arguments_of(problem)](const std::uintptr_t* addresses, int) {
        function(arguments, addresses);
      }};
}

}  // namespace ptwt::lattice
