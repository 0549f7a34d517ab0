#include "bindings.hpp"
#include "shrink/plan.hpp"

namespace ptwt {

void bind_shrink(py::module_& module) {
  module.def("plan_shrink", &plan_shrink, "problem"_a, "synthesis_taps"_a, "kind"_a, "thresholds"_a,
             "limits"_a);
}

}  // namespace ptwt
