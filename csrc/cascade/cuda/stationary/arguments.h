// The fused kernels of the stationary transform, which spreads its taps instead of decimating.
// common/dilation.h defines a level, its *step* (the distance between two taps) and its windows.
// cuda/device/arguments.h explains items, lanes and views. Where the tiles decline, the planner
// takes the axes one at a time, and what the rows decline goes to points.
//
// The samples phase, phase + step, phase + 2 * step and so on form a *strand*. Along a strand, a
// level with that step is an ordinary filter without gaps. So a block does not need all the samples
// that a window spans, but only a few strands. It takes neighbouring ones, and a few lanes, to read
// whole 32-byte sectors. Its strands times its lanes are its *width*.
//
// A long strand is cut into overlapping *segments*. A block stores only the *share* of its segment,
// and holds a *halo* on both sides for the windows. A whole axis or strand that wraps needs no
// halo. A block's *row* in shared memory interleaves the strands:
//
//   | halo | share ...                                                  | halo |
//            | index i: strand 0, 1, ... | index i + 1: strand 0, 1, ... |
//            each strand with its lanes
//
// Both kernels also take a selection (common/selection.hpp). All levels are then filtered over the
// whole axis as ever, and only the copies to and from the bands know of crops.
//
// Stationary rows (stationary_rows.cuh) take up to 10 levels along one axis, and up to 128 taps. A
// block of 256 threads owns about 16 KB of signal: several rows, or one. A thread owns a *chunk* at
// a time, which is 9 results a step apart (5 in float64). Shared memory has three or four buffers,
// each with all the block's rows:
//
//   down:  | approximation | approximation | detail |
//   up:    | approximation | approximation | detail | detail |
//
// If the last approximation is the only band, there are just the first two, of twice the size.
//
// Example: two levels of 4 taps, with the steps 16 and 32, down a float32 row of 102400 samples
// that wraps. It has 16 strands of 6400. A block takes 8 strands, and 508 indices along them: a
// halo of 4, a share of 496 and a halo of 8. That makes 2 * 13 blocks. Block 3 = 1 * 2 + 1 has
// segment 1 of the strands 8 to 15, which begins at index 496 - 4 = 492. Element 74 = 9 * 8 + 2 of
// its row is index 501 of strand 10, which is sample 10 + 501 * 16 = 8026. At the first level, that
// result reads the elements 66, 74, 82 and 90. At the second it reads 58, 74, 90 and 106.
//
// Stationary tiles (stationary_tiles.cuh) take one level along two axes that wrap, and up to 32
// taps, unless the strands of y would fill less than a quarter of a tile. A block owns a *tile*: 16
// rows (8 in float64) of one strand of y, by one segment of x. If the segment is short, it owns
// that tile of several items. A thread owns one element of the segment. It filters its column along
// y from global memory, and then its place in each row along x from shared memory, which has two
// *planes*:
//
//               thread 0 ... thread 255
//   plane 0     | 16 rows              |    down: low-pass along y;  up: low-pass along x
//   plane 1     | 16 rows              |    down: high-pass along y; up: high-pass along x
//
// Example: 4 taps with the step 2 down a float32 image of 512 by 512. Along x there are 3 segments
// of both strands, each with a halo of 1, a share of 88 and a halo of 2. Along y there are 2
// strands of 16 tiles. Block 10 = (1 * 2 + 1) * 3 + 1 has tile 1 of strand 1 of y, which is y = 33,
// 35, ... 63, and segment 1 of x, which begins at index 87. Thread 5 = 2 * 2 + 1 has index 89 of
// strand 1, which is x = 179. It filters that column from y = 31, 33, ... 67. After the barrier it
// reads the columns of the threads 5, 7, 9 and 11, and stores the results at x = 181.
#pragma once

#include "cascade/cuda/rows/arguments.h"

namespace ptwt {

constexpr int kStationaryThreads = 256;
// This many blocks fit a multiprocessor's shared memory. If the compiler is told fewer, it fills
// the registers with taps, until only one block fits and long filters spill.
constexpr int kStationaryBlocks = 3;

// How blocks share out an axis. Index i of a block's strand s and lane l is element i * width + s *
// lanes + l of its row.
struct Strands {
  DilatedAxis<int> axis;  // that of the finest level
  int step;               // between the samples of a strand; 1 if a block holds the whole axis
  int share;              // how many indices of each strand a segment stores
  int halo;               // how many it holds before those
  int size;               // the elements of a row, with both halos and the whole width
  int log_lanes;          // a block has 2^log_lanes lanes
  int log_width;          // and a width of 2^log_width
  Divisor phase_blocks;   // how many blocks it takes to cover all strands
  Divisor segments;       // how many a strand has
};

// A band, or the signal, whose crop is the whole axis.
template <int kAxes>
struct CroppedView {
  View<int, kAxes> view;
  Crop<int> crop[kAxes];
};

// ---- stationary rows: several levels along one axis

// One level, in elements of a block's row. A window that leaves the row goes on at its other end.
// That is exact if the row has whole strands that wrap, and otherwise spoils only the halo.
struct StationaryRowLevel {
  CroppedView<1> detail;
  CroppedView<1> finer;  // the approximation of the level before, if that is kept
  Divisor step;          // between two taps
  Divisor chunks;        // how many a row has
  int window_start;      // from a result to the start of its window, going forwards round the row
};

struct StationaryRowsArguments {
  Batch batch;
  Strands strands;
  CroppedView<1> signal;
  CroppedView<1> approximation;
  TapView taps;
  int levels;
  int first_with_finer;  // the levels from this one on have a finer approximation
  int pitch;             // between the rows of a buffer
  // A group of 2^log_group threads copies a row. In one *turn* each moves a vector or an element.
  int log_group;
  bool is_vectorised;                         // all tensors move as vectors
  int jump;                                   // how many samples further a thread's next turn lies
  int wrapped_jump;                           // the same modulo the length, if the axis wraps
  StationaryRowLevel level[kMaxFusedLevels];  // finest first
};

// ---- stationary tiles: one level along two axes that wrap

struct StationaryTilesArguments {
  Batch batch;
  Strands x;
  Divisor row_size;  // x.size, which splits a thread's number into item and element
  DilatedAxis<int> y;
  Divisor y_phases;  // the number of strands of y
  Divisor y_tiles;   // how many tiles each of them has
  TapView y_taps;
  TapView x_taps;
  View<int, 2> signal;
  CroppedView<2> band[4];  // bit 0 of the index: high-pass along x; bit 1: along y
  View<int, 2> finer;      // going up, a kept approximation that is added to the signal
};

}  // namespace ptwt
