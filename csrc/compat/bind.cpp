#include "bindings.hpp"
#include "compat/plan.hpp"

namespace ptwt {

void bind_compat(py::module_& module) {
  module.def("plan_buffers", &plan_buffers, "buffer_type"_a, "tap_type"_a, "lengths"_a, "joined"_a,
             "known_rows"_a, "limits"_a);
}

}  // namespace ptwt
