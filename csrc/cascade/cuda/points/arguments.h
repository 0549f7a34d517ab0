// Points: the plainest kernels, which take whatever the other families decline, and the gradient of
// the taps. cuda/device/arguments.h explains items, lanes and views, and common/boundary.h
// positions and the fold. F is the filter's length.
//
// The family takes one level along one axis, decimated or stationary. It counts in 64 bits, and has
// no limit on the filter's length, the signal's length or the strides. A *point* is one index along
// the axis, of one item and lane. Points are numbered by (outer 0, outer 1, item, index, lane), the
// last fastest.
//
// In points.cuh a thread owns one point at a time: a coefficient of both bands going down, or a
// sample going up. It reads its inputs straight from global memory, so a block is merely 256
// neighbouring points and uses no shared memory. If there are more points than threads, each thread
// goes on by the size of the grid.
//
// Example: 200 taps down two rows of 1000 samples, in the mode symmetric. A band has 599
// coefficients, so there are 1198 points in 5 blocks. Thread 188 of block 2 has point 700 = 599 +
// 101, which is coefficient 101 of item 1. It reads the 200 positions from 2 * 101 - 198 = 4 on.
//
// In correlate.cuh a block owns one *job* at a time: the sum over one *slice* of consecutive
// points, for a group of up to 8 taps of both bands. A thread adds up every 256th point of the
// slice in registers. The block then adds up its threads' sums in shared memory, halving them in
// each round:
//
//                    thread 0 ... thread 255
//   low-pass tap 0   |                     |
//   ...              |   one sum in each   |
//   high-pass tap 7  |                     |
//
// Each slice writes a partial result, and torch adds those up.
//
// Example: the gradient of 12 taps for 64 rows of 1000 samples, on an H100. The 64 * 505 points
// make 16 slices of 2048, and the taps two groups, so there are 32 jobs. Job 5 = 2 * 2 + 1 sums
// slice 2 for the taps 8 to 11. Its thread 3 takes the points 4099, 4355 and so on, up to 5891.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

constexpr int kPointsThreads = 256;

struct PointsArguments {
  Axis<int64> axis;
  int64 results;      // the number of points in the launch
  int64 outer_minor;  // the size of outer axis 1
  int64 items;
  int64 lanes;
  TapView taps;
  View<int64, 1> signal;
  View<int64, 1> band[2];
  DilatedAxis<int64> dilated;  // only for a stationary level, where `axis` gives just the lengths
};

struct CorrelateArguments {
  PointsArguments points;  // its `taps` point to the first partial result
  int64 jobs;              // outer indices times slices times groups of taps
  int64 slices;            // how many the points of one outer index are cut into
  int64 slice_size;        // in points
  int64 slice_stride;      // between the partial results of two slices
};

}  // namespace ptwt
