#include "bindings.hpp"
#include "stationary/extension/problem.hpp"
#include "stationary/planner.hpp"

namespace ptwt {

void bind_stationary(py::module_& module) {
  // Band i begins at firsts[i] along each axis, and all have `band_shape`.
  py::class_<StationaryProblem>(module, "StationaryProblem")
      .def(py::init([](Problem cascade, int kept, const std::vector<Sizes>& firsts,
                       const Sizes& band_shape, std::optional<int64> band_stride) {
        Selection selection{.kept = static_cast<Kept>(kept)};
        for (const Sizes& first : firsts) {
          auto& crops = selection.crops.emplace_back();
          for (std::size_t i = 0; i < first.size(); ++i) {
            crops.push_back({first[i], band_shape.at(i)});
          }
        }
        return StationaryProblem(std::move(cascade), std::move(selection), band_stride);
      }));
  module.def("cpu_stationary_plan", &cpu::make_stationary_program);
  module.def("stationary_plan", &make_stationary_plan);

  py::class_<ExtensionProblem>(module, "ExtensionProblem").def(py::init<Problem, int64, int64>());
  module.def("cpu_extension_plan", &cpu::make_extension_program);
  module.def("extension_plan", &make_extension_plan);
}

}  // namespace ptwt
