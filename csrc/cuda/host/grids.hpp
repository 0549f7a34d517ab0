// A launch for kernels whose one parameter is a struct with a `first_block`.
#pragma once

#include <cstring>

#include "cuda/host/plan.hpp"

namespace ptwt {

// Adds the launch to the plan, in as many grids as its blocks need.
template <class Parameters>
void add_grids(Plan& plan, Parameters arguments, Launch launch, const DeviceLimits& limits) {
  const int64 blocks = launch.blocks;
  launch.parameters.resize(sizeof(arguments));
  launch.parameter_positions = {0};
  for (; arguments.first_block < blocks; arguments.first_block += launch.blocks) {
    launch.blocks = lesser(blocks - arguments.first_block, limits.blocks_per_launch);
    std::memcpy(launch.parameters.data(), &arguments, sizeof(arguments));
    plan.launches.push_back(launch);
  }
}

}  // namespace ptwt
