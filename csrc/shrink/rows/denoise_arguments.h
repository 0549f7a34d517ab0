// The parameters of rows_denoise. arguments.h describes the family.
#pragma once

#include "shrink/noise/arguments.h"
#include "shrink/rows/arguments.h"

namespace ptwt::shrink {

struct DenoiseArguments : ShrinkArguments {
  NoiseModel model;
  bool is_bayesian;
  int team_offset;
  int marks_offset;
};

}  // namespace ptwt::shrink
