// The Python module ptwt_fast._native. It takes addresses, strides and handles, never tensors, so
// that one build serves every version of torch.
#include "bindings.hpp"

#include <pybind11/numpy.h>

#include "cpu/openmp.hpp"
#include "cpu/program.hpp"
#include "cuda/device/arguments.h"
#include "cuda/host/driver.hpp"

namespace ptwt {
namespace {

void bind_problems(py::module_& module) {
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
}

void bind_cuda(py::module_& module) {
  module.attr("MAX_TAPS_BY_VALUE") = kMaxTapsByValue;

  py::class_<DeviceLimits>(module, "DeviceLimits")
      .def(py::init([](int multiprocessors, int shared_bytes, int64 blocks, int architecture) {
             return DeviceLimits{multiprocessors, shared_bytes, blocks, architecture};
           }),
           "multiprocessors"_a, "shared_bytes_per_block"_a, "blocks_per_launch"_a,
           "architecture"_a);

  py::class_<Launch>(module, "Launch")
      .def_readonly("header", &Launch::header)
      .def_readonly("kernel", &Launch::kernel)
      .def_readonly("blocks", &Launch::blocks)
      .def_readonly("threads", &Launch::threads)
      .def_readonly("shared_bytes", &Launch::shared_bytes)
      .def_readonly("is_architecture_specific", &Launch::is_architecture_specific)
      .def_readonly("summary", &Launch::summary);

  py::class_<Plan>(module, "Plan")
      .def_readonly("launches", &Plan::launches)
      .def_readonly("scratch_sizes", &Plan::scratch_sizes);

  py::class_<Function>(module, "Function")
      .def_readonly("starts_early", &Function::starts_early)
      .def_readonly("registers", &Function::registers)
      .def_readonly("local_bytes", &Function::local_bytes);

  py::class_<Device>(module, "Device")
      .def(py::init<const std::string&, int>(), "driver_library"_a, "ordinal"_a, ReleaseGil())
      .def_property_readonly("architecture", &Device::architecture)
      .def_property_readonly("driver_version", &Device::driver_version)
      .def_property_readonly("limits", &Device::limits)
      .def("load", &Device::load, "image"_a, "symbol"_a, ReleaseGil())
      .def("run", &Device::run, "plan"_a, "functions"_a, "addresses"_a, "stream"_a, ReleaseGil());
}

void bind_cpu(py::module_& module) {
  module.def("instruction_sets", &cpu::instruction_sets);
  module.def(
      "use_openmp",
      [](const py::function& address_of) {
        return cpu::use_openmp(
            [&](const char* name) { return address_of(name).cast<std::uintptr_t>(); });
      },
      "address_of"_a);

  py::class_<cpu::Program>(module, "CpuPlan")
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
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  bind_problems(module);
  bind_cuda(module);
  bind_cpu(module);
  // CMake writes this file. It calls bind_<family>(module) for each <family>/bind.cpp.
#include "bind_families.inc"
}

}  // namespace ptwt
