// The parameter structs of the stationary kernels. See cuda/device/arguments.h for views and
// batches.
#pragma once

#include "cascade/cuda/rows/arguments.h"

namespace ptwt {

constexpr int kStationaryThreads = 256;
// So many fit a multiprocessor's shared memory. Told less, the compiler fills the registers with
// taps, until only one block fits and long filters spill.
constexpr int kStationaryBlocks = 3;

// How blocks share out an axis. Its samples `phase + i * step` form a *strand*, along which a level
// with that step is a filter without gaps. A block takes a segment of a few neighbouring strands,
// and of a few lanes. Together those are its *width*, and element `i * width + phase * lanes +
// lane` of its row is position i of that strand and lane.
struct Strands {
  DilatedAxis<int> axis;  // of the finest level
  int step;               // 1 if a block holds the whole axis
  int share;              // how many positions of a segment are its results
  int halo;               // how many lie before those
  int size;               // the elements of a segment
  int log_lanes;
  int log_width;
  Divisor phase_blocks;
  Divisor segments;
};

// ---- stationary rows: several levels along one axis

// In elements of a block's row, which the windows go round as if it were periodic. Unless it has
// whole strands, what that spoils lies outside its share.
struct StationaryRowLevel {
  View<int, 1> detail;
  Divisor step;
  Divisor chunks;    // of a row
  int window_start;  // counted forwards from a result
};

struct StationaryRowsArguments {
  Batch batch;
  Strands strands;
  View<int, 1> signal;
  View<int, 1> approximation;
  TapView taps;
  int levels;
  int pitch;  // between the rows of a buffer
  // A group of threads copies a row, a vector or an element each at a time.
  int log_group;
  bool is_vectorised;
  int jump;                                   // how many samples further its next turn begins
  int wrapped_jump;                           // the same within the period, if there is one
  StationaryRowLevel level[kMaxFusedLevels];  // finest first
};

// ---- stationary tiles: one level along two axes that wrap

struct StationaryTilesArguments {
  Batch batch;
  Strands x;
  Divisor row_size;  // that of x
  DilatedAxis<int> y;
  Divisor y_phases;
  Divisor y_tiles;  // of a strand
  TapView y_taps;
  TapView x_taps;
  View<int, 2> signal;
  View<int, 2> band[4];  // bit 0 of the index: high-pass along x; bit 1: along y
};

}  // namespace ptwt
