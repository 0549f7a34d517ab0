#include "bindings.hpp"
#include "features/cpu.hpp"
#include "features/plan.hpp"

namespace ptwt {

void bind_features(py::module_& module) {
  module.def("plan_features", &plan_features, "problem"_a, "statistics"_a, "rounding"_a,
             "limits"_a);
  module.def("tabulate", &cpu::tabulate, "scalar"_a, "rows"_a, "lengths"_a, "stacked"_a,
             "statistics"_a, "rounding"_a, "addresses"_a, "threads"_a, ReleaseGil());
}

}  // namespace ptwt
