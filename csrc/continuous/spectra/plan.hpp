// The planner of the kernels that arguments.h describes.
#pragma once

#include "continuous/problem.hpp"
#include "continuous/spectra/arguments.h"

namespace ptwt::bank {

// `real` is the type of the taps and of the spectra. The groups go from the shortest reach to the
// longest.
Plan plan_spectra(ScalarType real, const DeviceFilters& bank, const std::vector<Group>& groups,
                  const DeviceLimits& limits);

}  // namespace ptwt::bank
