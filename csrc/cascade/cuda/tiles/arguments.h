// The parameter structs of the kernels that tile.cuh describes. See cuda/device/arguments.h.
#pragma once

#include "cuda/device/position_table.h"

namespace ptwt {

// The most positions that a tile reads along z and y.
constexpr int kMaxTileDepth = 24;
constexpr int kMaxTileRows = 256;
constexpr int kMaxTileTaps = 32;

// What one edge coefficient of each band adds to one sample when a margin is folded.
template <class Real>
struct alignas(16) FoldWeight {
  Real low;
  Real high;
  bool is_present;  // a weight that is absent must not spread a NaN
};

// The Extension of a margin position, with its sample as an index in the zone. It is one word, so
// that it takes one load.
struct ZoneSource {
  unsigned bytes;

  PTWT_INLINE static ZoneSource of(int index, const Extension<int>& source) {
    return {index % 256u | source.weight % 256u << 8 | source.first % 256u << 16 |
            source.last % 256u << 24};
  }
  PTWT_INLINE int weight_of(int index, bool is_first, bool is_last) const {
    const auto byte = [&](int i) -> int { return static_cast<signed char>(bytes >> 8 * i); };
    return (byte(0) == index ? byte(1) : 0) + is_first * byte(2) + is_last * byte(3);
  }
};

// How a margin folds. See up_tile.cuh.
struct TileMargin {
  // It folds onto no sample from `untouched_begin` up to `untouched_end`.
  int untouched_begin;
  int untouched_end;
  int first_edge;  // may lie before the band
  int end_edge;
  int edge_slides;  // that bring the edge, along y
  // The first F positions that the left edge reaches, or the last F that the right one does. Those
  // outside the margin have no weights.
  ZoneSource sources[kMaxTileTaps];

  PTWT_INLINE bool touches(int begin, int end) const {
    return (begin < untouched_begin) | (end > untouched_end);
  }
};

struct TileAxis {
  TapView taps;
  Axis<int> geometry;
  int first_pair;
  int pairs;  // coefficients (down) or pairs of samples (up)
  int pairs_per_tile;
  Divisor tiles;
  int shortfall;  // along y: the pairs that the first tile has fewer than the others
  // Going up: the bands repeat beyond their ends, which takes the place of the fold.
  bool bands_wrap;
  // Going up along x: a tile may fold an edge that is not among its own coefficients.
  bool loads_edges;
  TileMargin margin[2];  // going up
};

// Blocks take the tiles along z in two *rounds* through the batch, so that the slow ones at the
// ends all start first, and on different multiprocessors.
struct TileRound {
  int start;       // in tiles along z of the whole batch
  int first_tile;  // the numbers wrap around
  Divisor tiles;
};

struct TilesArguments {
  Batch batch;
  TileAxis axis[kMaxFusedAxes];
  TileRound round[2];
  Divisor columns_per_item;  // down: positions along x; up: coefficients along x
  Divisor results_per_item;  // down: coefficients along x; up: samples along x
  View<int, kMaxFusedAxes> signal;
  // Bit 0 of the index: high-pass along x; bit 1: along y; bit 2: along z.
  View<int, kMaxFusedAxes> band[1 << kMaxFusedAxes];
};

}  // namespace ptwt
