#include "bindings.hpp"
#include "dualtree/cuda/arguments.h"
#include "dualtree/problem.hpp"

namespace ptwt {

void bind_dualtree(py::module_& module) {
  using dualtree::Channels;
  using dualtree::TreeProblem;
  using Slot = std::optional<int>;
  module.attr("MOST_FUSED_TREE_LEVELS") = dualtree::kMostFusedLevels;
  py::enum_<dualtree::Ending>(module, "TreeEnding")
      .value("complex", dualtree::Ending::kComplex)
      .value("magnitude", dualtree::Ending::kMagnitude)
      .value("magnitude_gradient", dualtree::Ending::kMagnitudeGradient);
  py::class_<Channels>(module, "TreeChannels").def(py::init<int, int64, int64>());
  py::class_<dualtree::Step>(module, "TreeStep")
      .def(py::init<bool, bool, int64, std::vector<int>, int, Slot, std::vector<Slot>, int64,
                    dualtree::Ending, int64, std::optional<Channels>, std::optional<Channels>>());
  py::class_<TreeProblem>(module, "TreeProblem")
      .def(py::init<ScalarType, bool, std::array<int, 3>, std::vector<double>, int, int64, double,
                    std::vector<dualtree::Step>, Sizes>());
  module.def("plan_tree_on_cpu", &dualtree::plan_on_cpu, "problem"_a, "instruction_set"_a);
  module.def("plan_tree_on_gpu", &dualtree::plan_on_gpu, "problem"_a, "limits"_a);
}

}  // namespace ptwt
