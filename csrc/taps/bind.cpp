#include "bindings.hpp"
#include "taps/plan.hpp"

namespace ptwt {

void bind_taps(py::module_& module) {
  module.def(
      "plan_gradients_on_gpu",
      [](const Problem& problem, int wanted, const DeviceLimits& limits) {
        return taps::plan_on_gpu(problem, static_cast<taps::Wanted>(wanted), limits);
      },
      "problem"_a, "wanted"_a, "limits"_a);
  module.def(
      "plan_gradients_on_cpu",
      [](const Problem& problem, int wanted, const std::string& instruction_set, int tile_bytes) {
        return taps::plan_on_cpu(problem, static_cast<taps::Wanted>(wanted), tile_bytes,
                                 instruction_set);
      },
      "problem"_a, "wanted"_a, "instruction_set"_a, "tile_bytes"_a);
}

}  // namespace ptwt
