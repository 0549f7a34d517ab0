#include "bindings.hpp"
#include "continuous/plan.hpp"

namespace ptwt {

void bind_continuous(py::module_& module) {
  py::class_<GapOperand>(module, "GapOperand")
      .def(py::init<ScalarType, Sizes, Sizes>(), "scalar"_a, "shape"_a, "strides"_a);
  module.def("plan_gaps", &plan_gaps, "source"_a, "target"_a, "is_up"_a, "hop"_a, "limits"_a);
}

}  // namespace ptwt
