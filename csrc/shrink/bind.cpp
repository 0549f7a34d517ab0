#include "bindings.hpp"
#include "shrink/plan.hpp"

namespace ptwt {

void bind_shrink(py::module_& module) {
  using namespace shrink;
  py::class_<NoiseProblem>(module, "NoiseProblem")
      .def(py::init<bool, bool, bool, double, std::vector<double>>(), "estimates"_a,
           "is_bayesian"_a, "is_differentiated"_a, "median_of_unit_noise"_a, "leaks"_a);

  module.def("plan_row_shrink", &plan_row_shrink, "problem"_a, "synthesis_taps"_a, "action"_a,
             "limits"_a);
  module.def("plan_row_gradient", &plan_row_gradient, "problem"_a, "synthesis_taps"_a, "action"_a,
             "limits"_a);
  module.def("plan_row_denoise", &plan_row_denoise, "problem"_a, "synthesis_taps"_a, "action"_a,
             "noise"_a, "limits"_a);
  module.def("plan_estimate", &plan_estimate, "problem"_a, "action"_a, "noise"_a, "limits"_a);
  module.def("plan_cpu_estimate", &plan_cpu_estimate, "problem"_a, "action"_a, "noise"_a,
             "instruction_set"_a);
  module.def("plan_pull_back", &plan_pull_back, "problem"_a, "action"_a, "noise"_a, "limits"_a);
  module.def("plan_cpu_pull_back", &plan_cpu_pull_back, "problem"_a, "action"_a, "noise"_a,
             "instruction_set"_a);
}

}  // namespace ptwt
