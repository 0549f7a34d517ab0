// The parameter structs of the kernels for two levels along two axes. See plane.cuh.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

// Of a kernel for margins. With longer ones, the folds take too long to compile.
constexpr int kLongestPlaneFilter = 12;
// The rows of the signal that are a tile's own. Its halo comes on top.
constexpr int kPlaneRows = 32;
// The results in a sector of the L2 cache. See store_bands().
constexpr int kPlaneAlignment = 8;

// An Extension, with places counted from an end of the axis: its first or its last sample, which is
// also the only anchor. That is the nearer end, except for the sample of a margin that crosses.
struct alignas(4) PlaneMargin {
  signed char position;  // 0 if it is no part of the margin
  signed char sample;
  signed char weight;
  signed char anchor;
};

// Tiles count coefficients of level 2 (down) or pairs of the signal (up). They begin a stride
// apart, but the last is moved back until it ends with the axis. So only the first and the last
// tile meet a margin, and they hold all that it is made from.
struct PlaneAxis {
  TapView taps;
  int length[3];  // of each level
  int shift;
  bool wraps;  // loads wrap around, which takes the place of the signal's margins
  // The mode periodic ends a band with so many of its first coefficients. So its margin is what
  // the wrapped signal gives so much nearer to the band.
  int overlap;
  bool has_margins;  // to extend or to fold
  // Going up, each margin of the mode periodic *crosses* to the other end. A tile with one end is
  // then *spliced*: it also holds the other. Along y that follows its own lines. Along x the tile
  // runs on beyond its end, where the bands of level 2 repeat.
  bool crosses;
  // For each end in a tile of the other: its samples of level 1, less those that would stand in
  // their place. They are even, and half as much at level 2.
  int jump[2];
  int first;
  int stride;
  int last;
  int end;
  Divisor tiles;
  // For each level and side, the F positions from the pair before the first or from the last pair.
  PlaneMargin margin[2][2][kLongestPlaneFilter];
};

struct PlaneTensor {
  View<int, 2> view;
  ReadAhead ahead;
};

struct PlanesArguments {
  Batch batch;
  PlaneAxis y;
  PlaneAxis x;
  Divisor items_per_block;
  // Of a tile at each level, with its halo. Going down, the last is the threads of an item instead.
  Divisor width[3];
  Divisor padded_width[2];  // going down, of the results of each level
  Divisor line_width[2];    // going up, the threads that filter a line of levels 0 and 1
  PlaneTensor signal;
  // Of levels 1 and 2. Bit 0 of the index: high-pass along x; bit 1: along y. The approximation of
  // level 1 has no tensor.
  PlaneTensor band[2][4];
};

// In shared memory, lines lie so far apart that one place in many lines spreads over the banks.
PTWT_INLINE constexpr int line_pitch(int columns) { return columns + 2; }

}  // namespace ptwt
