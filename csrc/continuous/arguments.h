// The parameter struct of gaps.cuh.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

constexpr int kGapThreads = 128;
constexpr int kGapTile = 16 * kGapThreads;  // in elements of the source

// A signal or its coefficients, as (scales, rows, length). A signal has a scale stride of 0.
struct GapTensor {
  TapView memory;
  int64 scale_stride;  // in real numbers
  int64 row_stride;
  int64 stride;
  int64 length;
  int64 hop;  // between its elements, in samples
  int parts;  // 2 if it is complex
};

struct GapsArguments {
  GapTensor source;
  GapTensor target;
  TapView spans;  // an int64 for each scale
  int64 scales;
  int64 rows;
  int64 tiles;  // of a row
  int64 jobs;   // (scale if going up, group of rows, tile)
  int rows_per_job;
  bool is_up;
};

}  // namespace ptwt
