#include "bindings.hpp"
#include "placement/pieces.hpp"
#include "placement/placed.hpp"

namespace ptwt {

void bind_placement(py::module_& module) {
  py::class_<PlacedProblem>(module, "PlacedProblem")
      .def(py::init<Problem, std::vector<int>, Sizes, Sizes>(), "cascade"_a, "holders"_a,
           "offsets"_a, "holder_sizes"_a);
  module.def("cpu_placed_plan", &make_placed_program, "problem"_a, "instruction_set"_a);
  module.def("placed_plan", &make_placed_plan, "problem"_a, "limits"_a);

  py::class_<Piece>(module, "Piece")
      .def(py::init<Sizes, Sizes, Sizes, int64>(), "shape"_a, "from_strides"_a, "to_strides"_a,
           "to_offset"_a);
  module.def("pieces_plan", &make_pieces_plan, "pieces"_a, "element_bytes"_a, "aligned"_a,
             "limits"_a);
}

}  // namespace ptwt
