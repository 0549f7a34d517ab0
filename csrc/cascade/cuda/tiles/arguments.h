// Tiles: one level along three axes. This file describes the family and holds its parameters.
// common/boundary.h explains pairs, margins and folds; F is the length of a filter.
//
// WHICH PROBLEMS. Tiles take any mode and dtype, with or without lanes, if 32-bit offsets reach
// through one item. Going down, the bands have to lie alike (see Step). Filters have up to 16 taps
// going down and 18 going up, or 12 in float64 or if a margin folds.
//
// BLOCKS AND THREADS. The axes are z, y and x, with x innermost in memory. A block owns one *tile*:
// up to 288 columns wide with all its items and lanes, up to 256 rows high, and one or two pairs
// deep. It moves through the tile along y, two rows at a time, or four in narrow volumes going
// down. Such a *slide* has two halves:
// - Each thread owns one *column* (one x, one item, one lane). It loads that straight from global
//   memory, where a warp reads neighbouring columns, and filters it along z and y in its registers.
//   The sums along y that are not yet complete stay there for the next slide.
// - That leaves *lines* (one z, one y) in shared memory. Each thread now owns one result along x,
//   which it filters and stores for several lines, while the loads of the next slide are under way.
//
// ACTIONS. Going down, a kernel may take an ending, and going up a beginning: see
// actions/action.h. A thread applies it to each coefficient that it stores, or that it has loaded.
//
// SHARED MEMORY. Even and odd slides have lines of their own, so a slide needs only one barrier.
//
//                        <------------- 288, 256 or 160 places ------------->
//   even     plane 0     | item 0: x0 x1 x2 ...  | item 1: x0 x1 x2 ...  |  |   row 0
//   slides               |                       |                       |  |   row 1, ...
//            plane 1 ... |                       |                       |  |
//   odd slides           | the same again                                   |
//   tables               | down: the positions along z and y; up: the folds |
//
// Going down, x0, x1, ... are positions. Going up, they are coefficients of the low and the high
// band along x in turns. Each has its lanes side by side.
//
// EXAMPLE. Volumes of 64 x 64 x 512 in float32, F = 4: the bands are 33 x 33 x 257, and coefficient
// k reads the positions 2k - 2 to 2k + 1. Going down, take the tile that owns the coefficients 2
// and 3 along z, 11 to 21 along y, and 129 to 256 along x.
// - It reads the planes 2 to 7 of the signal, from row 20 and column 256 on. Thread 10 owns column
//   266, and place 10.
// - Slide 0 loads the rows 20 and 21, and makes row 10 of both bands along y. That is incomplete,
//   and is not stored. Slide 1 loads the rows 22 and 23, and makes row 11.
// - Thread 5 then makes column 129 + 5 from the places 10 to 13 of the lines that are low along y.
//   Thread 129 + 5 does the same for those that are high.
//
// Going up, the second tile along x makes the columns 256 to 511 from the coefficients 128 to 256.
// Thread 5 filters column 133 of the bands that are low along x into place 10, and thread 129 + 5
// that of the high ones into place 11. Thread 10 then makes column 266 from the places 10 to 13.
#pragma once

#include "actions/action.h"
#include "cuda/device/position_table.h"

namespace ptwt {

// A tile reads no more positions than these along z and along y.
constexpr int kMaxTileDepth = 24;
constexpr int kMaxTileRows = 256;
// The longest filter of any kernel of the family.
constexpr int kMaxTileTaps = 18;

// The weights with which one edge coefficient of the low band, and the same one of the high band,
// are added to one sample when a margin is folded.
template <class Real>
struct alignas(16) FoldWeight {
  Real low;
  Real high;
  bool is_present;  // if not, the term is skipped, so that it does not spread a NaN
};

// The Extension of a margin position in one word, so that it takes one load. From the lowest on,
// its bytes are the index of its sample in the zone, and the weights of that sample, the first
// sample and the last.
struct ZoneSource {
  unsigned bytes;

  PTWT_INLINE static ZoneSource of(int index, const Extension<int>& source) {
    return {index % 256u | source.weight % 256u << 8 | source.first % 256u << 16 |
            source.last % 256u << 24};
  }
  // The weight of the zone's sample `index`, which may also be the first or the last of the axis.
  PTWT_INLINE int weight_of(int index, bool is_first, bool is_last) const {
    const auto byte = [&](int i) -> int { return static_cast<signed char>(bytes >> 8 * i); };
    return (byte(0) == index ? byte(1) : 0) + is_first * byte(2) + is_last * byte(3);
  }
};

// How one margin folds. up_tile.cuh explains the method.
struct TileMargin {
  // The margin folds onto no sample from `untouched_begin` up to `untouched_end`.
  int untouched_begin;
  int untouched_end;
  // The edge is the coefficients from `first_edge`, which may be negative, up to `end_edge`.
  int first_edge;
  int end_edge;
  int edge_slides;  // along y: the number of slides that it takes to load the edge
  // The extensions of the first F positions that the left edge reaches, or of the last F that the
  // right one does. Those outside the margin have no weights.
  ZoneSource sources[kMaxTileTaps];

  // False if the margin folds onto none of the samples from `begin` up to `end`.
  PTWT_INLINE bool touches(int begin, int end) const {
    return (begin < untouched_begin) | (end > untouched_end);
  }
};

// One axis, and how it is cut into tiles.
struct TileAxis {
  TapView taps;
  Axis<int> geometry;
  // The tiles share out `pairs` indices, from `first_pair` on. These count coefficients going down,
  // and pairs of samples going up.
  int first_pair;
  int pairs;
  int pairs_per_tile;
  Divisor tiles;
  int shortfall;  // along y: the first tile has so many pairs fewer than the others
  // Going up in periodization, the bands can be read as if they repeated beyond their ends. That
  // gives the same sums as the fold, which is then left out.
  bool bands_wrap;
  // Going up along x: a tile may have to fold an edge that is not among its own coefficients. So
  // each item has F more coefficients in a line, which hold both edges.
  bool loads_edges;
  TileMargin margin[2];  // by side; only the up map reads them
};

// The tiles at the ends of z are slow if they extrapolate or fold. So blocks may go through the
// batch in two *rounds*, one for those tiles and one for the rest. The slow ones then all start
// first, and on different multiprocessors. With one round, round[1] has all tiles and starts at 0.
struct TileRound {
  int start;       // the number of tiles along z, over the whole batch, that come before the round
  int first_tile;  // the round's tiles count on from this one, and wrap around at the end of z
  Divisor tiles;   // the number of the round's tiles along z
};

struct TilesArguments {
  Batch batch;
  TileAxis axis[kMaxFusedAxes];
  TileRound round[2];
  // The indices along x that one item has in a line: positions (down) or coefficients (up).
  Divisor columns_per_item;
  // The indices along x that a tile makes of one item: coefficients (down) or samples (up).
  Divisor results_per_item;
  View<int, kMaxFusedAxes> signal;
  // Bit 0 of the index says high-pass along x, bit 1 along y, and bit 2 along z.
  View<int, kMaxFusedAxes> band[1 << kMaxFusedAxes];
  actions::StepAction action;  // only a kernel with an ending or a beginning reads it
};

}  // namespace ptwt
