// The planner of the kernel that reads a module's buffers. arguments.h describes it.
#pragma once

#include <vector>

#include "cuda/host/plan.hpp"

namespace ptwt {

// `lengths` has the number of taps of each buffer, and a tap tensor joins `joined` buffers. The
// slots of the plan are the buffers, which are dense, then the tap tensors, and then the known taps
// if there are any.
Plan plan_buffers(ScalarType buffer_type, ScalarType tap_type, const std::vector<int>& lengths,
                  int joined, int known_rows, const DeviceLimits& limits);

}  // namespace ptwt
