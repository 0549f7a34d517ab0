// Planes: two levels along two axes in one launch. This file describes the family and holds its
// parameters. common/boundary.h explains pairs, margins and folds; F is the length of a filter.
//
// WHICH PROBLEMS. Planes take two levels of images that have no lanes and are not float64.
// - 32-bit offsets reach through one image. Going down, the bands lie alike (see Step).
// - Filters have up to 10 taps going down and 20 going up. Going up they have up to 16 with an
//   action or taps that are tensors, and 12 if a margin folds. In the mode periodic, the filter
//   along y of a step that folds has up to 10.
// - The bands of level 1 are at least 2F long. Periodization needs lengths that are multiples of 4,
//   and the mode periodic, going down, even ones.
// - Going down, images that fill less than two thirds of their tiles are left to other families,
//   unless the launch is so small that all its blocks run at once.
//
// BLOCKS AND THREADS. A block owns one *tile*: 32 rows of the signal and up to 288 columns, or the
// same tile of several narrow images side by side. The approximation of level 1 never leaves the
// block, so the block also makes the *halo* of it that level 2 reads beyond the tile. As in the
// family of tiles, a thread first filters one *column* along y in its registers. That leaves
// *lines* in shared memory, which the threads then filter along x. But a block does not slide:
// blocks that soon end sweep through memory in order, which it serves faster than many streams.
//
// ACTIONS. Going down, a kernel may take an ending, and going up without folds a beginning: see
// actions/action.h. A thread applies it to each coefficient that it stores, or that it has loaded.
//
// SHARED MEMORY. A full line has 290 values, and a half line 146.
//
//   going down                                 going up
//   +-----------------------------------+      +-----------------------------------+
//   | 16 lines: level 1, low along y    |      | 32 lines, filtered along y, with  |
//   | 16 lines: level 1, high along y   |      | the two bands along x in turns:   |
//   |  8 lines: level 2, low along y    |      | l0 h0 l1 h1 ... They hold first   |
//   |  8 lines: level 2, high along y   |      | level 2, and later level 1.       |
//   +-----------------+-----------------+      +-----------------+-----------------+
//   | 16 half lines:  | the last 16 lines      | half lines      | the approximation of level 1
//   +-----------------+ after level 1 along x  +-----------------+
//                                              | corrections     | what folds onto the ends of x
//                                              +-----------------+
//
// EXAMPLE. Images of 512 x 512, F = 4, mode symmetric: the bands are 257 and 130 long, and
// coefficient k reads the positions 2k - 2 to 2k + 1. Going down, an image has 17 x 2 tiles. Tile
// (1, 1) owns the rows 8 to 15 and the columns 65 to 129 of level 2.
// - Those need level 1 from row 14 and column 128 on, and so the signal from row 26 and column 254
//   on. Thread t takes column 254 + t, and writes place t of every line.
// - Thread 10 loads the rows 26 to 63 of column 264. It makes the rows 14 to 31 of level 1, of
//   which the first two are halo and stay in its registers, and then the rows 8 to 15 of level 2.
// - Along x, column 133 of level 1 is made from the places 10 to 13 of a line (columns 264 to 267),
//   and column 70 of level 2 from the places 10 to 13 of a half line (columns 138 to 141).
//
// Going up, tile (1, 1) of 16 x 2 makes the rows 32 to 63 and the columns 256 to 511. It begins
// with the rows 8 to 17 and the columns 64 to 129 of level 2, and makes of them the rows 16 to 33
// and the columns 128 to 257 of the approximation of level 1.
#pragma once

#include "actions/action.h"

namespace ptwt {

// The longest filter of an axis that has margins. With longer ones, the folds take too long to
// compile.
constexpr int kLongestPlaneFilter = 12;
// The rows of the signal that are a tile's own. Its halo comes on top.
constexpr int kPlaneRows = 32;
// The number of float32 results in a 32-byte sector of the L2 cache. PlaneDown::store_bands() says
// why it matters.
constexpr int kPlaneAlignment = 8;

// One margin position as weights on samples: a compact Extension. Its indices count from the sample
// at the nearer end of the axis, so the left margin has the positions -1, -2, ... and the right one
// 1, 2, ... Only if the margin crosses (see PlaneAxis) does `sample` count from the far end.
struct alignas(4) PlaneMargin {
  signed char position;  // 0 marks an entry that is no part of the margin
  signed char sample;    // the sample that the position is made from
  signed char weight;    // the weight of that sample
  signed char anchor;    // the weight of the sample at the end, in a mode that extrapolates
};

// One axis at both levels, and how it is cut into tiles.
struct PlaneAxis {
  TapView taps;
  int length[3];  // of the signal, the bands of level 1 and the bands of level 2
  int shift;      // the first position that coefficient 0 reads, at either level
  // Loads beyond an end wrap around to the other, so the signal needs no margins. That is so in
  // periodization, and in the mode periodic going down.
  bool wraps;
  // In the mode periodic, the last F/2 - 1 coefficients of a band repeat its first ones. So a
  // margin position of level 1 equals what the wrapped signal gives `overlap` positions nearer to
  // the middle of the band. This is F/2 - 1 in that mode going down, and otherwise 0.
  int overlap;
  // The tiles at the ends have to extend the axis (down) or to fold its margins (up).
  bool has_margins;
  bool extrapolates;
  // Going up in the mode periodic, each margin *crosses*: it folds onto the other end of the axis.
  // A tile that owns only one end is then *spliced*: it also holds the other end of level 1. Along
  // y, that end takes F more lines after the tile's own. Along x, the tile runs on beyond its end,
  // where the bands of level 2 repeat.
  bool crosses;
  // A spliced tile holds sample s of level 1, if that belongs to the far end on `side`, at the
  // place where it would otherwise have sample s - jump[side]. A jump is even, and the coefficients
  // of level 2 jump by half as much.
  int jump[2];
  // Tiles count coefficients of level 2 (down) or pairs of the signal (up), from `first` up to
  // `end`. They begin `stride` apart, but the last is moved back to `last`, so that it ends with
  // the axis. Thus only the first and the last tile meet a margin, and they hold all that it is
  // made from.
  int first;
  int stride;
  int last;
  int end;
  Divisor tiles;
  // The margins of the signal and of level 1, indexed by level, side and entry. The F entries are
  // consecutive positions, from pair -1 on the left, and from pair (band length - 1) on the right.
  // Entry 0 is never part of a margin.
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
  // The places that one item takes in a line of the signal, of level 1 and of level 2, with the
  // halo. Going down, level 2 has no lines, and width[2] is the number of threads that store one
  // item.
  Divisor width[3];
  // Going down: the row length by which threads count through the results of level 1 and level 2.
  // See PlaneDown::store_bands().
  Divisor padded_width[2];
  // Going up: the threads that share one item's line when they make the signal, and level 1.
  Divisor line_width[2];
  PlaneTensor signal;
  // The bands of level 1, then those of level 2. Bit 0 of the second index says high-pass along x,
  // and bit 1 along y. The approximation of level 1, band[0][0], has a tensor only if it is kept.
  PlaneTensor band[2][4];
  actions::StepAction action;  // only a kernel with an ending or a beginning reads it
};

// The distance between lines in shared memory. The padding spreads one place of many lines over the
// banks, and keeps pairs aligned.
PTWT_INLINE constexpr int line_pitch(int columns) { return columns + 2; }

}  // namespace ptwt
