// Plans one launch of a stationary cascade that has a selection. arguments.h describes the kernels.
#pragma once

#include "cuda/host/step.hpp"

namespace ptwt {

// The finer approximations that the step keeps follow its details in Step::bands, coarsest first.
// Going down, those are the ones between its levels. Going up, there may be one more, which is
// added to its signal. Returns nothing if the kernels cannot do the step.
std::optional<Launch> plan_stationary(const Step& step, const Selection& selection,
                                      const Part& part, const DeviceLimits& limits);

}  // namespace ptwt
