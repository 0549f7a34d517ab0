// What bindings.cpp and the bind.cpp of each family share.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace ptwt {

namespace py = pybind11;
using namespace pybind11::literals;

using ReleaseGil = py::call_guard<py::gil_scoped_release>;

}  // namespace ptwt
