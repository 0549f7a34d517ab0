// The planners of the sampled taps, which sampled.h describes.
#pragma once

#include "continuous/sampled/sampled.h"
#include "cpu/program.hpp"
#include "cuda/host/plan.hpp"

namespace ptwt::sampled {

// `scalar` is the real type of the taps: float or double. The arguments need no addresses.
Plan plan_on_gpu(ScalarType scalar, const Arguments& arguments, const DeviceLimits& limits);
cpu::Program plan_on_cpu(ScalarType scalar, const Arguments& arguments);

}  // namespace ptwt::sampled
