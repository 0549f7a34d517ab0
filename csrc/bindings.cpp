// The Python module ptwt_fast._native. It takes addresses, strides and handles, never tensors, so
// that one build serves every version of torch.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "cpu/packets.h"
#include "cpu/plan.h"
#include "cpu/statistics.h"
#include "cuda/driver.h"
#include "cuda/gaps.h"
#include "cuda/kernels/arguments.h"
#include "cuda/planner/packets.h"
#include "cuda/reductions.h"

namespace py = pybind11;
using namespace pybind11::literals;

PYBIND11_MODULE(_native, module) {
  using namespace ptwt;
  using ReleaseGil = py::call_guard<py::gil_scoped_release>;

  module.attr("MAX_TAPS_BY_VALUE") = kMaxTapsByValue;

  py::enum_<ScalarType>(module, "ScalarType")
      .value("float16", ScalarType::kHalf)
      .value("bfloat16", ScalarType::kBFloat16)
      .value("float32", ScalarType::kFloat)
      .value("float64", ScalarType::kDouble);

  py::enum_<Direction>(module, "Direction")
      .value("down", Direction::kDown)
      .value("up", Direction::kUp)
      .value("correlate", Direction::kCorrelate);

  py::class_<AxisFilter>(module, "AxisFilter")
      .def(py::init([](int axis, int mode, int filter_length, std::vector<double> taps,
                       Sizes tap_strides) {
             return AxisFilter{axis, static_cast<Mode>(mode), filter_length, std::move(taps),
                               std::move(tap_strides)};
           }),
           "axis"_a, "mode"_a, "filter_length"_a, "taps"_a, "tap_strides"_a);

  py::class_<Problem>(module, "Problem")
      .def(py::init<Direction, ScalarType, Sizes, std::vector<AxisFilter>, int, std::vector<Sizes>,
                    std::vector<int>, bool, std::optional<int>>(),
           "direction"_a, "scalar"_a, "shape"_a, "filters"_a, "levels"_a, "strides"_a,
           "axis_order"_a, "aligned"_a, "start_level"_a = py::none());

  py::class_<DeviceLimits>(module, "DeviceLimits")
      .def(py::init<int, int, int64>(), "multiprocessors"_a, "shared_bytes_per_block"_a,
           "blocks_per_launch"_a);

  py::class_<Launch>(module, "Launch")
      .def_readonly("header", &Launch::header)
      .def_readonly("kernel", &Launch::kernel)
      .def_readonly("blocks", &Launch::blocks)
      .def_readonly("threads", &Launch::threads)
      .def_readonly("shared_bytes", &Launch::shared_bytes)
      .def_readonly("summary", &Launch::summary);

  py::class_<Plan>(module, "Plan")
      .def(py::init(&make_plan), "problem"_a, "limits"_a)
      .def_readonly("launches", &Plan::launches)
      .def_readonly("scratch_sizes", &Plan::scratch_sizes);

  py::class_<Function>(module, "Function").def_readonly("starts_early", &Function::starts_early);

  py::class_<Device>(module, "Device")
      .def(py::init<const std::string&, int>(), "driver_library"_a, "ordinal"_a, ReleaseGil())
      .def_property_readonly("architecture", &Device::architecture)
      .def_property_readonly("driver_version", &Device::driver_version)
      .def_property_readonly("limits", &Device::limits)
      .def("load", &Device::load, "image"_a, "symbol"_a, ReleaseGil())
      .def("run", &Device::run, "plan"_a, "functions"_a, "addresses"_a, "stream"_a, ReleaseGil());

  module.def("ask_for_huge_pages", &cpu::ask_for_huge_pages, "address"_a, "byte_count"_a);
  module.def("instruction_sets", &cpu::instruction_sets);

  py::class_<cpu::Program>(module, "CpuPlan")
      .def(py::init(&cpu::make_program), "problem"_a, "instruction_set"_a)
      .def_readonly("scratch_sizes", &cpu::Program::scratch_sizes)
      .def("run", &cpu::Program::run, "addresses"_a, "threads"_a, ReleaseGil())
      // Python takes longer to tell the address of an array than a small transform takes.
      .def(
          "run_on_arrays",
          [](const cpu::Program& program, const std::vector<py::array>& arrays, int threads) {
            std::vector<std::uintptr_t> addresses;
            addresses.reserve(arrays.size());
            for (const py::array& array : arrays) {
              addresses.push_back(reinterpret_cast<std::uintptr_t>(array.data()));
            }
            const py::gil_scoped_release release;
            program.run(addresses, threads);
          },
          "arrays"_a, "threads"_a);

  py::class_<PacketProblem>(module, "PacketProblem")
      .def(py::init<Problem, int64, bool>(), "cascade"_a, "band_stride"_a, "by_frequency"_a);
  module.def("cpu_packet_plan", &cpu::make_packet_program, "problem"_a, "instruction_set"_a);
  module.def("packet_plan", &make_packet_plan, "problem"_a, "limits"_a);

  py::class_<GapOperand>(module, "GapOperand")
      .def(py::init<ScalarType, Sizes, Sizes>(), "scalar"_a, "shape"_a, "strides"_a);
  module.def("plan_gaps", &plan_gaps, "source"_a, "target"_a, "is_up"_a, "hop"_a, "limits"_a);

  module.def("plan_features", &plan_features, "problem"_a, "statistics"_a, "limits"_a);
  module.def("plan_shrink", &plan_shrink, "problem"_a, "synthesis_taps"_a, "kind"_a, "thresholds"_a,
             "limits"_a);
  module.def("tabulate", &cpu::tabulate, "scalar"_a, "rows"_a, "lengths"_a, "statistics"_a,
             "addresses"_a, "threads"_a, ReleaseGil());
}
