#include "bindings.hpp"
#include "continuous/cuda/arguments.h"
#include "continuous/problem.hpp"

namespace ptwt {

void bind_continuous(py::module_& module) {
  using namespace bank;
  py::enum_<Ending>(module, "BankEnding")
      .value("coef", Ending::kCoefficient)
      .value("abs", Ending::kMagnitude)
      .value("power", Ending::kPower)
      .value("abs_gradient", Ending::kMagnitudeGradient)
      .value("power_gradient", Ending::kPowerGradient)
      .value("inner_product", Ending::kInnerProduct);
  py::class_<bank::Operand>(module, "BankOperand")
      .def(py::init<ScalarType, bool, int64, int64, int64, int64, int64, int64>());
  py::class_<Group>(module, "BankGroup").def(py::init<int, int, int, int, int, int64>());
  py::class_<BankProblem>(module, "BankProblem")
      .def(py::init<bool, bool, Ending, int64, int64, int64, int64, bool, bank::Operand,
                    bank::Operand, bank::Operand, std::vector<Group>>());
  module.def("plan_bank_on_cpu", &plan_on_cpu, "problem"_a, "instruction_set"_a);
  module.def("plan_bank_on_gpu", &plan_on_gpu, "problem"_a, "limits"_a);
  module.def("vector_bytes", &bank::vector_bytes, "instruction_set"_a);
  module.def("largest_short_window", &largest_short_size, "real_bytes"_a);
  module.def("inner_window", &inner_size, "size"_a, "real_bytes"_a);
}

}  // namespace ptwt
