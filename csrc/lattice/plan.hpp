// The planners of the lattice, which lattice.h describes.
#pragma once

#include <array>
#include <optional>

#include "cpu/program.hpp"
#include "cuda/host/plan.hpp"

namespace ptwt::lattice {

struct Problem {
  ScalarType scalar;  // of the angles: float or double
  int64 channels;
  int stages;
  // Each slot's strides, along the channels and along a row. Only a backward pass has the last
  // slot.
  std::vector<std::array<int64, 2>> strides;
};

// Both return nothing if there are too many stages.
std::optional<Plan> plan_on_gpu(const Problem& problem, const DeviceLimits& limits);
std::optional<cpu::Program> plan_on_cpu(const Problem& problem);

}  // namespace ptwt::lattice
