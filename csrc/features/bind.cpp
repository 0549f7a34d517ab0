#include "bindings.hpp"
#include "features/plan.hpp"
#include "features/teams/problem.hpp"

namespace ptwt {

void bind_features(py::module_& module) {
  module.def("plan_features", &plan_features, "problem"_a, "statistics"_a, "rounding"_a,
             "limits"_a);
  py::class_<teams::Problem>(module, "TeamsProblem")
      .def(py::init<ScalarType, int, int, int, std::vector<double>, int, std::vector<int>, float,
                    bool, bool, int64, Sizes, decltype(teams::Problem::strides), int64>(),
           "scalar"_a, "transform"_a, "mode"_a, "filter_length"_a, "taps"_a, "levels"_a,
           "statistics"_a, "rounding"_a, "omits"_a, "is_by_frequency"_a, "shortest"_a, "shape"_a,
           "strides"_a, "phases"_a);
  module.def("plan_teams_on_cpu", &teams::plan_on_cpu, "problem"_a, "instruction_set"_a);
  module.def("plan_teams_on_gpu", &teams::plan_on_gpu, "problem"_a, "limits"_a);
}

}  // namespace ptwt
