// Gives the two plan classes of the extension module their constructors for a cascade.
#include "bindings.hpp"
#include "cascade/cpu/plan.hpp"
#include "cascade/cuda/planner.hpp"

namespace ptwt {

void bind_cascade(py::module_& module) {
  py::class_<Plan>(module.attr("Plan")).def(py::init(&make_plan), "problem"_a, "limits"_a);
  py::class_<cpu::Program>(module.attr("CpuPlan"))
      .def(py::init([](const Problem& problem, const std::string& instruction_set) {
             return cpu::make_program(problem, instruction_set);
           }),
           "problem"_a, "instruction_set"_a);
}

}  // namespace ptwt
