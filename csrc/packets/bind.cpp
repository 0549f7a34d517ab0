#include "bindings.hpp"
#include "packets/cpu.hpp"
#include "packets/planner.hpp"

namespace ptwt {

void bind_packets(py::module_& module) {
  py::class_<BandOrder>(module, "BandOrder")
      .def(py::init<std::vector<int>, std::vector<bool>, bool>(), "digits"_a, "negated"_a,
           "last_level_first"_a);
  py::class_<PacketProblem>(module, "PacketProblem")
      .def(py::init<Problem, int64, bool, BandOrder>(), "cascade"_a, "band_stride"_a,
           "by_frequency"_a, "order"_a);
  module.def("cpu_packet_plan", &cpu::make_packet_program, "problem"_a, "instruction_set"_a);
  module.def("packet_plan", &make_packet_plan, "problem"_a, "limits"_a);
}

}  // namespace ptwt
