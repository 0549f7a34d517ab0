// A tile of tiles_up.cuh, and the matrices of its folds.
//
// Only the F/2 coefficients at an end of a band (its *edge*) reach a margin, and a margin folds
// onto no more than F samples (its *zone*). So the fold adds a small matrix times the edge, which
// may lie outside the tile.
//
// Row j of plane i holds sample i along z and the step's sample j along y. Along a line the two
// bands of x alternate. If the mode along x folds, each item's last F coefficients are the edges.
#pragma once

#include "cuda/kernels/tile.cuh"

namespace ptwt {

// The samples along one axis that a tile makes, and the matrices that fold onto them. If kDepth is
// not 0, the tile has no more samples than that, and the matrices list those instead of the zones.
template <class Real, class AnyFilter, int kDepth = 0>
struct SampleRange {
  static constexpr int kEntries = kDepth > 0 ? kDepth : AnyFilter::kLength;
  static constexpr int kEdge = AnyFilter::kLength / 2;
  using Table = FoldWeight<Real>[2][kEdge][kEntries];

  const Axis<int>& axis;
  Table& table;
  int first;  // -1 in the first tile, if pairs begin at odd positions
  int end;
  int first_coefficient;

  PTWT_INLINE SampleRange(const Axis<int>& along, PairRange pairs, Table& memory)
      : axis(along),
        table(memory),
        first(along.shift + 2 * pairs.first),
        end(lesser(first + 2 * pairs.count, along.length)),
        first_coefficient(pairs.first - AnyFilter::kHistory) {}

  PTWT_INLINE bool has(int sample) const {
    return is_below(sample - greater(first, 0), end - greater(first, 0));
  }
  PTWT_INLINE bool has_coefficient(int k) const { return is_below(k, axis.band_length); }
  PTWT_INLINE bool folds(int side) const { return axis.folds_onto(side, first, end); }
  PTWT_INLINE bool folds() const { return folds(kLeft) || folds(kRight); }

  PTWT_INLINE void fill_table(const Taps<Real, AnyFilter>& taps) const {
    for (int i = thread_index(); i < 2 * kEdge * kEntries; i += thread_count()) {
      const int side = i / (kEdge * kEntries);
      const int edge = i / kEntries % kEdge;
      const int entry = i % kEntries;
      const int k = axis.edge_coefficient(side) + edge;
      const int sample = kDepth > 0 ? first + entry : axis.zone_sample(side, entry);
      FoldWeight<Real> sum = {0, 0, false};
      if (folds(side) && has(sample) && has_coefficient(k)) {
        axis.for_each_image(sample, side, [&](int position, int weight) {
          const int tap = position - axis.shift - 2 * k;
          if (!is_below(tap, AnyFilter::kLength)) return;
          sum = {sum.low + Real(weight) * taps.low(tap), sum.high + Real(weight) * taps.high(tap),
                 true};
        });
      }
      table[side][edge][entry] = sum;
    }
  }

  // Calls visit(side, k, weights) for the edge coefficients that may fold onto the tile's samples
  // from `begin` up to `stop`.
  template <class Visit>
  PTWT_INLINE void for_each_edge(int begin, int stop, Visit visit) const {
#pragma unroll 1
    for (int side = kLeft; side <= kRight; ++side) {
      if (!axis.folds_onto(side, greater(begin, first), lesser(stop, end))) continue;
      const int first_edge = axis.edge_coefficient(side);
#pragma unroll 1
      for (int k = greater(first_edge, 0); k < lesser(first_edge + kEdge, axis.band_length); ++k) {
        visit(side, k, table[side][k - first_edge]);
      }
    }
  }
};

template <class Shape>
struct TileUp : Tile<Shape> {
  using RangeZ = SampleRange<typename Shape::Real, typename Shape::Z, Shape::kPlanes>;
  using RangeY = SampleRange<typename Shape::Real, typename Shape::Y>;
  using RangeX = SampleRange<typename Shape::Real, typename Shape::X>;
  struct Tables {
    typename RangeZ::Table z;
    typename RangeY::Table y;
    typename RangeX::Table x;
  };

  const TilesArguments& arguments;
  Tables& tables = Shape::template tables<Tables>();
  const RangeZ z{arguments.axis[kZ].geometry, this->pairs[kZ], tables.z};
  const RangeY y{arguments.axis[kY].geometry, this->pairs[kY], tables.y};
  const RangeX x{arguments.axis[kX].geometry, this->pairs[kX], tables.x};

  PTWT_INLINE explicit TileUp(const TilesArguments& all) : Tile<Shape>(all), arguments(all) {}

  // Among an item's coefficients along x.
  PTWT_INLINE int first_edge_index() const {
    return arguments.axis[kX].pairs_per_tile + Shape::X::kHistory;
  }

  PTWT_INLINE int place_of(int item, int index, int band, int lane) const {
    const int per_item = static_cast<int>(arguments.columns_per_item.value);
    return ((item * per_item + index) * 2 + band) * Shape::kLanes + lane;
  }
};

}  // namespace ptwt
