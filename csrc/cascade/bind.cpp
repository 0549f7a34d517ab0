// Gives the two plan classes of the extension module their constructors for a cascade.
#include "bindings.hpp"
#include "cascade/cpu/plan.hpp"
#include "cascade/cuda/planner.hpp"

namespace ptwt {

void bind_cascade(py::module_& module) {
  py::class_<Plan>(module.attr("Plan")).def(py::init(&make_plan), "problem"_a, "limits"_a);
  py::class_<cpu::Program>(module.attr("CpuPlan"))
      .def(py::init(&cpu::make_program), "problem"_a, "instruction_set"_a,
           "negated"_a = std::vector<bool>{});
}

}  // namespace ptwt
