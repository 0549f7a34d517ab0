// Plans the launch that moves values between rows. arguments.h describes it.
#include "timefreq/plan.hpp"

#include <cstddef>

#include "cuda/host/grids.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt::squeeze {

Plan plan_on_gpu(const SqueezeProblem& problem, const DeviceLimits& limits) {
  // A row has a sum for each column, and its two numbers of the table.
  const int64 bytes = int64{problem.rows} * (kBlockColumns + 1) * 2 * scalar_bytes(problem.scalar);
  const bool is_shared = !problem.gathers && bytes <= limits.shared_bytes_per_block;
  Launch launch{.header = "timefreq/squeeze.cuh",
                .kernel = problem.gathers
                              ? instantiate("squeeze::gather", problem.scalar)
                              : instantiate("squeeze::scatter", problem.scalar, is_shared),
                .blocks = problem.items * ceil_div(problem.times, kBlockColumns),
                .threads = kThreads,
                .shared_bytes = is_shared ? static_cast<int>(bytes) : 0,
                .summary = "columns of " + std::to_string(problem.rows) + " rows"};
  for (int slot = 0; slot < kSlots; ++slot) {
    const std::size_t position = offsetof(Arguments, operands) + slot * sizeof(Operand);
    launch.patches.push_back({position + offsetof(Operand, data), slot, 0,
                              (slot == kTable ? 1 : 2) * scalar_bytes(problem.scalar)});
  }
  Plan plan{.given_slots = kSlots};
  add_grids(plan, problem.arguments(), launch, limits);
  return plan;
}

}  // namespace ptwt::squeeze
