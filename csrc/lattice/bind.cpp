#include "bindings.hpp"
#include "lattice/plan.hpp"

namespace ptwt {

void bind_lattice(py::module_& module) {
  using Strides = decltype(lattice::Problem::strides);
  module.def(
      "plan_lattice_on_gpu",
      [](ScalarType scalar, int64 channels, int stages, const Strides& strides,
         const DeviceLimits& limits) {
        return lattice::plan_on_gpu({scalar, channels, stages, strides}, limits);
      },
      "scalar"_a, "channels"_a, "stages"_a, "strides"_a, "limits"_a);
  module.def(
      "plan_lattice_on_cpu",
      [](ScalarType scalar, int64 channels, int stages, const Strides& strides,
         const std::string&) { return lattice::plan_on_cpu({scalar, channels, stages, strides}); },
      "scalar"_a, "channels"_a, "stages"_a, "strides"_a, "instruction_set"_a);
}

}  // namespace ptwt
