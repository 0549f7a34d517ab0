// The kernels of estimate.h on the CPU. Their tasks are instances.
#pragma once

#include "actions/cpu/kernels.hpp"

namespace ptwt::shrink {

actions::CpuKernel find_estimate(bool is_double, int parts);
actions::CpuKernel find_pull_back(bool is_double, int parts);

}  // namespace ptwt::shrink
