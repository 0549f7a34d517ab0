#include "bindings.hpp"
#include "timefreq/plan.hpp"

namespace ptwt {

void bind_timefreq(py::module_& module) {
  using squeeze::SqueezeProblem;
  py::class_<SqueezeProblem>(module, "SqueezeProblem")
      .def(py::init<bool, ScalarType, int64, int, int64, decltype(SqueezeProblem::strides)>());
  module.def("plan_squeeze_on_cpu", &squeeze::plan_on_cpu, "problem"_a, "instruction_set"_a);
  module.def("plan_squeeze_on_gpu", &squeeze::plan_on_gpu, "problem"_a, "limits"_a);
}

}  // namespace ptwt
