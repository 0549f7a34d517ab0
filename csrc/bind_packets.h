#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "cpu/packets.h"
#include "cuda/planner/packets.h"

namespace ptwt {

inline void bind_packets(pybind11::module_& module) {
  using namespace pybind11::literals;

  pybind11::class_<PacketProblem>(module, "PacketProblem")
      .def(pybind11::init<Problem, int64, bool>(), "cascade"_a, "band_stride"_a, "by_frequency"_a);
  module.def("cpu_packet_plan", &cpu::make_packet_program, "problem"_a, "instruction_set"_a);
  module.def("packet_plan", &make_packet_plan, "problem"_a, "limits"_a);
}

}  // namespace ptwt
