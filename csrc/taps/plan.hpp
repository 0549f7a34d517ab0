// The entries to the planners of the gradients of taps. tile.h describes the method.
#pragma once

#include "cpu/program.hpp"
#include "cuda/host/plan.hpp"
#include "taps/schedule.hpp"

namespace ptwt::taps {

// Both plan the gradients for a down problem, whose signal and bands are both given. They return
// nothing if their kernels cannot do it. Schedule lists the slots. All results are dense, and the
// scratch has the type in which sums are accumulated.
std::optional<Plan> plan_on_gpu(const Problem& problem, Wanted wanted, const DeviceLimits& limits);

// A tile is to take about `tile_bytes`, so that it stays in the cache.
std::optional<cpu::Program> plan_on_cpu(const Problem& problem, Wanted wanted, int tile_bytes,
                                        const std::string& instruction_set);

}  // namespace ptwt::taps
