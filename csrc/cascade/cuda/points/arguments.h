// The parameter structs of points.cuh and correlate.cuh.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

constexpr int kPointsThreads = 256;

struct PointsArguments {
  Axis<int64> axis;
  int64 results;  // in all
  int64 outer_minor;
  int64 items;
  int64 lanes;
  TapView taps;
  View<int64, 1> signal;
  View<int64, 1> band[2];
  DilatedAxis<int64> dilated;  // of a stationary level, whose `axis` gives only the lengths
};

struct CorrelateArguments {
  PointsArguments points;  // its taps are the first partial result
  int64 jobs;
  int64 slices;        // of the points of one outer index
  int64 slice_size;    // in points
  int64 slice_stride;  // between partial results
};

}  // namespace ptwt
