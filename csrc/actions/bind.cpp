#include "actions/plan.hpp"
#include "actions/sweep.h"
#include "bindings.hpp"

namespace ptwt {

void bind_actions(py::module_& module) {
  using namespace actions;
  module.attr("MAX_SWEPT_BANDS") = kMaxBands;
  py::class_<ActionProblem>(module, "ActionProblem")
      .def(py::init<int, int, bool, double, std::vector<double>, std::vector<int>,
                    std::optional<std::array<int64, 2>>>(),
           "verb"_a, "kind"_a, "adds_up"_a, "option"_a, "numbers"_a, "columns"_a, "table"_a);
  py::class_<SweepProblem>(module, "SweepProblem")
      .def(py::init<ScalarType, int, int64, int64, Sizes, int>(), "scalar"_a, "parts"_a, "outer"_a,
           "lanes"_a, "sizes"_a, "piece_size"_a);
  py::class_<TotalsProblem>(module, "TotalsProblem")
      .def(py::init<ScalarType, int, std::vector<int>, std::vector<double>, bool>(), "scalar"_a,
           "instances"_a, "counts"_a, "numbers"_a, "are_joined"_a);

  module.def("plan_sweep", &plan_sweep, "problem"_a, "action"_a, "limits"_a);
  module.def("plan_cpu_sweep", &plan_cpu_sweep, "problem"_a, "action"_a, "instruction_set"_a);
  module.def("plan_totals", &plan_totals, "problem"_a, "limits"_a);
  module.def("plan_cpu_totals", &plan_cpu_totals, "problem"_a, "instruction_set"_a);
  // A chain writes its result a chunk at a time, so none of its links sees how large that is.
  module.def(
      "plan_huge_pages",
      [](int64 bytes, const std::string&) {
        cpu::Program program{.given_slots = 1, .body = [](const std::uintptr_t*, int) {}};
        program.note_result(0, bytes);
        return program;
      },
      "bytes"_a, "instruction_set"_a);
  module.def("plan_acting_step", &plan_acting_step, "problem"_a, "action"_a, "is_backwards"_a,
             "limits"_a);
}

}  // namespace ptwt
