// Plans the launch that moves values between rows: one thread for each column.
#include "timefreq/plan.hpp"

#include <cstddef>

#include "cuda/host/grids.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt::squeeze {

Plan plan_on_gpu(const SqueezeProblem& problem, const DeviceLimits& limits) {
  Launch launch{.header = "timefreq/squeeze.cuh",
                .kernel = instantiate(problem.gathers ? "squeeze::gather" : "squeeze::scatter",
                                      problem.scalar),
                .blocks = ceil_div(problem.items * problem.times, kThreads),
                .threads = kThreads,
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
