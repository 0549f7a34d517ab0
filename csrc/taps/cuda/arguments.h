// The kernels for the gradients of taps. Read taps/tile.h first: it describes the method, and the
// tiles with their passes and buffers. cuda/device/arguments.h explains items, lanes and views.
//
// WHICH PROBLEMS. One to three axes, decimated or stationary, in any mode, with tap tensors of one
// shape. A thread keeps the taps of a pass and the sums of all axes in registers, which allows 50
// taps along one axis, 32 along two and 24 along three, and half as many in float64.
//
// BLOCKS AND THREADS. A block holds one tile of a few items and lanes in shared memory, one *row*
// after the other. It takes several such tiles in turn, which all have the same outer index and so
// the same taps:
//
//   | row 0: buffer 0, buffer 1, ... | row 1 | ... | taps of each axis | extensions of each pass |
//
// In a pass a thread owns one *chunk* at a time: 9 neighbouring pairs of one line, or in a
// stationary pass 9 neighbours on one strand. Long filters leave registers for only 5. Neighbouring
// threads go along the innermost axis, whichever axis the pass filters.
//
// THE SUMS. A thread adds the terms of all its chunks, levels and tiles in its registers. At the
// end the block adds up its threads' sums, and writes one *partial* sum for each tap. A last launch
// adds up the partial sums of all blocks and sweeps. The plan fixes the order of all these sums, so
// the result is the same from run to run.
//
// EXAMPLE. Pass 1 of the tile in taps/tile.h filters 2 bands of 36 x 65 along y. That makes 20
// pairs of positions going up and 19 coefficients going down, so a line has 3 chunks, and there
// are 2 * 3 * 65 in all. Number 270 = (1 * 3 + 1) * 65 + 10 is chunk 1 of column 10 of band 1.
// Going down it reads the positions 16 to 35, and replaces the rows 9 to 17 of the bands 1 and 3.
//
// The files of the kernels:
//   tile_gradients.cuh  the two kernels; read it next
//   tile.cuh            a block's tile, its lines, and the copies from and to global memory
//   decimated.cuh       the passes of a decimated cascade, with their margins
//   stationary.cuh      the passes of a stationary one
#pragma once

#include "cuda/device/arguments.h"
#include "taps/tile.h"

namespace ptwt::taps {

constexpr int kMostThreads = 256;

// A tensor whose address is null is neither loaded nor stored.
using TileView = View<int, kMaxAxes>;

// How threads share the copy of some tensors that have one shape. A thread keeps its index along
// the inner axes, and *walks* along the outermost one in each tensor, taking every `span`-th
// element.
struct TileCopy {
  int level;  // one that has this shape
  int first_view;
  int end_view;
  Divisor span;
  int per_item;  // how many threads an item takes
};

struct Pass {
  Divisor chunks;  // of a line
  int lines;       // of a row
  // The next three describe a decimated pass. If two margin positions fold onto one sample,
  // `folders` is 1, and one thread folds a whole line. If not, each slot has its own.
  int shift;
  Divisor slots;
  Divisor folders;
  // The others describe a stationary pass. The first member of a window lies `reach` from its
  // result, going down and going up. Positions from `period` on wrap around.
  Divisor step;
  int reach[2];
  int period;
};

struct TileArguments {
  TileLayout layout;
  Divisor extent[kMaxPasses + 1][kMaxAxes];  // the lengths of the buffers
  Pass pass[kMaxPasses];
  TileCopy copy[kMaxPasses + 1];  // that of the signal, and then those of the bands
  int copies;
  Mode mode[kMaxAxes];

  // The digits of a block's number are (slice, outer 0, outer 1), with the last changing fastest.
  // It takes every `slices`-th tile, from the number of its slice on.
  Divisor outer_count;
  Divisor outer_minor;
  int slices;
  // The digits of a tile's number are (item block, the segment of each axis, lane block).
  int tiles;
  Divisor segments[kMaxAxes];
  Divisor lane_blocks;
  Divisor lanes_per_block;
  int lanes;
  int items_per_block;
  int items;

  // The signal, and then the bands. Bit i of a mask says that view i is a scratch tensor.
  TileView source[1 + kMaxBands];
  TileView result[1 + kMaxBands];
  int offset_in_row[1 + kMaxBands];
  unsigned scratch_sources;
  unsigned scratch_results;
  TapView taps[kMaxAxes];

  // The partial sums of one tap lie side by side. The view leads to that of slice 0 for tap 0.
  TapView partials;
  int64 partial_tap_stride;
  int64 partial_axis_stride;
  // Where the taps of all axes, and the extensions of all slots, begin in shared memory, in bytes.
  int taps_offset;
  int extensions_offset;
};

struct AddUpArguments {
  TapView partials;
  TapView result[kMaxAxes];
  int64 taps;     // the elements of one result
  int64 total;    // those of all results
  int64 count;    // the partial sums of each
  int log_group;  // 2^log_group neighbouring threads add up those of one tap
};

}  // namespace ptwt::taps
