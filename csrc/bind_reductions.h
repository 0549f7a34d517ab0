// The part of ptwt_fast._native for features and shrinkage.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "cpu/statistics.h"
#include "cuda/reductions.h"

namespace ptwt {

inline void bind_reductions(pybind11::module_& module) {
  using namespace pybind11::literals;
  module.def("plan_features", &plan_features, "problem"_a, "statistics"_a, "limits"_a);
  module.def("plan_shrink", &plan_shrink, "problem"_a, "synthesis_taps"_a, "kind"_a, "thresholds"_a,
             "limits"_a);
  module.def("tabulate", &cpu::tabulate, "scalar"_a, "rows"_a, "lengths"_a, "statistics"_a,
             "addresses"_a, "threads"_a, pybind11::call_guard<pybind11::gil_scoped_release>());
}

}  // namespace ptwt
