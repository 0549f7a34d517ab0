#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace ptwt {

inline void bind_reductions(pybind11::module_&) {}

}  // namespace ptwt
