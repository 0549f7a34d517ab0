// Plans stationary cascades with a selection (see common/selection.hpp), whose bands may also be
// *stacked*: they are then the slices of one tensor. The kernels are those of the cascade.
#pragma once

#include <optional>
#include <string>

#include "cpu/program.hpp"
#include "cuda/host/plan.hpp"

namespace ptwt {

struct StationaryProblem {
  Problem cascade;
  // If the bands are stacked, this is the distance from one to the next, in elements. They then
  // share one slot, and the later slots move up.
  std::optional<int64> band_stride;

  // Throws std::invalid_argument if the selection does not fit the cascade.
  StationaryProblem(Problem problem, Selection selection, std::optional<int64> stride);
};

// Returns nothing if the fused kernels cannot do the selection. They take one or two axes.
std::optional<Plan> make_stationary_plan(const StationaryProblem& problem,
                                         const DeviceLimits& limits);

namespace cpu {
Program make_stationary_program(const StationaryProblem& problem,
                                const std::string& instruction_set);
}  // namespace cpu

}  // namespace ptwt
