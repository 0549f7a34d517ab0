#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace ptwt {

inline void bind_packets(pybind11::module_&) {}

}  // namespace ptwt
