// The up map of one level along two or three axes. See tile.cuh.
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

// One thread's column. Half of the threads take each band along x. If kSameStrides, all bands
// have those of the first, and the threads spend no registers on them.
template <class Shape, bool kSameStrides>
class ColumnUp {
  using Scalar = typename Shape::Scalar;
  using Real = typename Shape::Real;
  using Z = typename Shape::Z;
  using Y = typename Shape::Y;
  static constexpr int kDepth = Shape::kHasZ ? Z::kBandWindow : 1;
  static constexpr int kSources = Shape::kHasZ ? 4 : 2;  // bit 0: high along y; bit 1: along z
  using Windows = Scalar[kSources][kDepth];

 public:
  PTWT_INLINE explicit ColumnUp(const TileUp<Shape>& tile) : tile_(tile) {
    constexpr int kEdge = Shape::X::kLength / 2;
    const Seat<Shape::kLanes> seat(tile.share, tile.arguments.columns_per_item, 2);
    int k = tile.x.first_coefficient + seat.index;
    if (const int edge = seat.index - tile.first_edge_index(); edge >= 0) {
      const int side = edge < kEdge ? kLeft : kRight;
      k = tile.x.folds(side) ? tile.x.axis.edge_coefficient(side) + edge - side * kEdge : -1;
    }
    is_active_ = seat.is_taken && tile.x.has_coefficient(k);
    place_ = tile.place_of(seat.item, seat.index, seat.half, seat.lane);

    // Beyond its ends a band is zero.
    if (seat.is_taken && !is_active_) {
#pragma unroll 1
      for (int i = 0; i < 2 * Shape::kPlanes * Shape::kRows; ++i) Shape::line(0, 0, i)[place_] = 0;
    }
#pragma unroll
    for (int i = 0; i < kSources; ++i) {
      const auto& view = tile.arguments.band[2 * i + seat.half];
      const auto& layout = kSameStrides ? tile.arguments.band[0] : view;
      const int64 offset = tile.share.offset(layout, seat.item, seat.lane, is_active_ ? k : 0);
      sources_[i] = {opaque(static_cast<const Scalar*>(view.data) + offset),
                     static_cast<unsigned>(layout.stride[kZ]),
                     static_cast<unsigned>(layout.stride[kY])};
    }
  }

  PTWT_INLINE void start_loads(int step) {
    if (!is_active_) return;
    const int first = tile_.y.first_coefficient + step * Y::kPairs;
    const int first_z = tile_.z.first_coefficient;
    const bool is_inside =
        tile_.y.has_coefficient(first) && tile_.y.has_coefficient(first + Y::kPairs - 1) &&
        (!Shape::kHasZ ||
         (tile_.z.has_coefficient(first_z) && tile_.z.has_coefficient(first_z + kDepth - 1)));
    if (is_inside) {
#pragma unroll
      for (int i = 0; i < Y::kPairs; ++i) load_windows<false>(loaded_[i], first + i);
    } else {
#pragma unroll
      for (int i = 0; i < Y::kPairs; ++i) load_windows<true>(loaded_[i], first + i);
    }
  }

  PTWT_INLINE void filter(int step, const Taps<Real, Z>& z_taps, const Taps<Real, Y>& y_taps) {
    if (!is_active_) return;
    Real* lines = Shape::line(step, 0, 0) + place_;
#pragma unroll
    for (int i = 0; i < Y::kPairs; ++i) {
      Real bands[2][Shape::kPlanes];
      filter_along_z(bands, loaded_[i], tile_.y.first_coefficient + step * Y::kPairs + i, z_taps);
#pragma unroll
      for (int plane = 0; plane < Shape::kPlanes; ++plane) {
        streams_[plane].push(bands[0][plane], bands[1][plane], y_taps);
        lines[(plane * Shape::kRows + 2 * i) * Shape::kColumns] = bands[0][plane];
        lines[(plane * Shape::kRows + 2 * i + 1) * Shape::kColumns] = bands[1][plane];
      }
    }

    const int first = tile_.y.first + 2 * tile_.first_made(step);
    const int end = first + Shape::kRows;
    if (!tile_.y.axis.is_near_an_end(first, end) || end <= tile_.y.first) return;
    tile_.y.for_each_edge(first, end, [&](int side, int k, const FoldWeight<Real>* weights) {
      Windows windows;
      load_windows<true>(windows, k);
      Real bands[2][Shape::kPlanes];
      filter_along_z(bands, windows, k, z_taps);
#pragma unroll 1
      for (int entry = 0; entry < lesser(Y::kLength, tile_.y.axis.length); ++entry) {
        const int row = tile_.y.axis.zone_sample(side, entry) - first;
        const FoldWeight<Real> weight = weights[entry];
        if (!is_below(row, Shape::kRows) || !weight.is_present) continue;
#pragma unroll
        for (int plane = 0; plane < Shape::kPlanes; ++plane) {
          lines[(plane * Shape::kRows + row) * Shape::kColumns] +=
              weight.low * bands[0][plane] + weight.high * bands[1][plane];
        }
      }
    });
  }

 private:
  struct Source {
    const Scalar* column;
    unsigned z_stride;
    unsigned y_stride;

    PTWT_INLINE const Scalar* at(int z, int y) const {
      return column + ((Shape::kHasZ ? z * z_stride : 0) + y * y_stride);
    }
  };

  template <bool kMayBeOutside>
  PTWT_INLINE void load_windows(Windows& windows, int y) const {
#pragma unroll
    for (int i = 0; i < kSources * kDepth; ++i) {
      const int z = tile_.z.first_coefficient + i / kSources;
      const bool is_inside = !kMayBeOutside || (tile_.y.has_coefficient(y) &&
                                                (!Shape::kHasZ || tile_.z.has_coefficient(z)));
      windows[i % kSources][i / kSources] =
          is_inside ? load_constant(sources_[i % kSources].at(z, y)) : Scalar{};
    }
  }

  // Makes coefficient `y` of the two bands along y.
  PTWT_INLINE void filter_along_z(Real (&bands)[2][Shape::kPlanes], const Windows& loaded, int y,
                                  const Taps<Real, Z>& taps) const {
    if constexpr (Shape::kHasZ) {
      Real windows[kSources][kDepth];
#pragma unroll
      for (int i = 0; i < kSources * kDepth; ++i) {
        windows[i / kDepth][i % kDepth] = widen(loaded[i / kDepth][i % kDepth]);
      }
      taps.up(windows[0], windows[2], bands[0]);
      taps.up(windows[1], windows[3], bands[1]);
      const auto& z = tile_.z;
      if (!z.axis.is_near_an_end(z.first, z.end) || !tile_.y.has_coefficient(y)) return;
      z.for_each_edge(z.first, z.end, [&](int, int k, const FoldWeight<Real>* weights) {
        Real edge[kSources];
#pragma unroll
        for (int i = 0; i < kSources; ++i) edge[i] = load(sources_[i].at(k, y));
#pragma unroll
        for (int plane = 0; plane < Shape::kPlanes; ++plane) {
          const FoldWeight<Real> weight = weights[plane];
          if (!weight.is_present) continue;
          bands[0][plane] += weight.low * edge[0] + weight.high * edge[2];
          bands[1][plane] += weight.low * edge[1] + weight.high * edge[3];
        }
      });
    } else {
      bands[0][0] = widen(loaded[0][0]);
      bands[1][0] = widen(loaded[1][0]);
    }
  }

  const TileUp<Shape>& tile_;
  Source sources_[kSources];
  bool is_active_;
  int place_;
  // Not widened before it is used: that would wait for the load.
  Windows loaded_[Y::kPairs];
  Stream<Real, Y, false> streams_[Shape::kPlanes];
};

// One thread's sample along x, which it makes with the half of the taps that its parity selects.
template <class Shape>
class LinesUp {
  using Scalar = typename Shape::Scalar;
  using Real = typename Shape::Real;
  using X = typename Shape::X;
  static constexpr int kEdge = X::kLength / 2;
  // Lines are made in groups, to bound the registers: all of a step's rows in some of its planes.
  static constexpr int kGroupPlanes = Shape::kPlanes % 4 == 0 ? 4 : Shape::kPlanes;
  static constexpr int kLines = kGroupPlanes * Shape::kRows;
  static constexpr int kNext = 2 * Shape::kLanes;  // from a coefficient to the next along a line

 public:
  PTWT_INLINE LinesUp(const TileUp<Shape>& tile, const Taps<Real, X>& taps) : tile_(tile) {
    const Seat<Shape::kLanes> seat(tile.share, tile.arguments.results_per_item, 1);
    sample_ = tile.x.first + seat.index;
    is_active_ = seat.is_taken && tile.x.has(sample_);
    place_ = tile.place_of(seat.item, seat.index / 2, 0, seat.lane);
    column_ = tile.share.template origin<Scalar>(tile.arguments.signal, seat.item, seat.lane,
                                                 is_active_ ? sample_ : 0);
    sides_ = (tile.x.axis.folds_onto(kLeft, sample_, sample_ + 1) ? 1 : 0) +
             (tile.x.axis.folds_onto(kRight, sample_, sample_ + 1) ? 2 : 0);
#pragma unroll
    for (int j = 0; j < kEdge; ++j) {
      const int tap = X::kLength - 2 - 2 * j;
      taps_[j][0] = seat.index % 2 ? taps.low(tap + 1) : taps.low(tap);
      taps_[j][1] = seat.index % 2 ? taps.high(tap + 1) : taps.high(tap);
    }
  }

  PTWT_INLINE void filter(int step) const {
    if (!is_active_ || tile_.first_made(step) + Shape::Y::kPairs <= 0) return;
#pragma unroll 1
    for (int plane = 0; plane < Shape::kPlanes; plane += kGroupPlanes) filter_group(step, plane);
  }

 private:
  PTWT_INLINE void filter_group(int step, int first_plane) const {
    const Real* own = Shape::line(step, first_plane, 0) + place_;
    Real sums[kLines] = {};
    const auto add = [&](const Real* coefficient, Real low_tap, Real high_tap) {
#pragma unroll
      for (int i = 0; i < kLines; ++i) {
        Real bands[2];
        read_window<Shape::kLanes>(bands, coefficient + i * Shape::kColumns);
        sums[i] += low_tap * bands[0];
        sums[i] += high_tap * bands[1];
      }
    };
#pragma unroll
    for (int j = 0; j < kEdge; ++j) add(own + j * kNext, taps_[j][0], taps_[j][1]);

    // Threads at opposite ends go through this loop together, each with its own side.
#pragma unroll 1
    for (int sides = sides_; sides != 0; sides &= sides - 1) {
      const int side = sides & 1 ? kLeft : kRight;
      const int index = tile_.x.axis.zone_index(side, sample_);
      const int to_edge = tile_.first_edge_index() + side * kEdge - (sample_ - tile_.x.first) / 2;
#pragma unroll 1
      for (int j = 0; j < kEdge; ++j) {
        const FoldWeight<Real> weight = tile_.x.table[side][j][index];
        if (weight.is_present) add(own + (to_edge + j) * kNext, weight.low, weight.high);
      }
    }

    const int y = tile_.y.first + 2 * tile_.first_made(step);
    const int z = tile_.z.first + first_plane;
    const unsigned y_stride = tile_.arguments.signal.stride[kY];
    const unsigned z_stride = Shape::kHasZ ? tile_.arguments.signal.stride[kZ] : 0;
    const auto is_kept = [&](int i) {
      return tile_.y.has(y + i % Shape::kRows) &&
             (!Shape::kHasZ || tile_.z.has(z + i / Shape::kRows));
    };
    const auto store_lines = [&](bool are_all_kept) {
#pragma unroll
      for (int i = 0; i < kLines; ++i) {
        const unsigned offset =
            (y + i % Shape::kRows) * y_stride + (z + i / Shape::kRows) * z_stride;
        store_if(are_all_kept || is_kept(i), column_, offset, sums[i]);
      }
    };
    is_kept(0) && is_kept(kLines - 1) ? store_lines(true) : store_lines(false);
  }

  const TileUp<Shape>& tile_;
  Scalar* column_;
  bool is_active_;
  int sample_;
  int place_;
  int sides_;  // a bit for each margin that may fold onto the sample
  Real taps_[kEdge][2];
};

template <class Shape, bool kSameStrides>
PTWT_KERNEL(Shape::kColumns, Shape::kBlocks)
tiles_up(PTWT_PARAMETER(TilesArguments) arguments,
         PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Z>) z_values,
         PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Y>) y_values,
         PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::X>) x_values) {
  using Real = typename Shape::Real;
  const TileUp<Shape> tile(arguments);
  const Taps<Real, typename Shape::Z> z_taps(z_values, arguments.axis[kZ].taps, tile.share);
  const Taps<Real, typename Shape::Y> y_taps(y_values, arguments.axis[kY].taps, tile.share);
  const Taps<Real, typename Shape::X> x_taps(x_values, arguments.axis[kX].taps, tile.share);
  ColumnUp<Shape, kSameStrides> column(tile);
  column.start_loads(0);

  if (Shape::kHasZ && tile.z.folds()) tile.z.fill_table(z_taps);
  if (tile.y.folds()) tile.y.fill_table(y_taps);
  if (tile.x.folds()) tile.x.fill_table(x_taps);
  const LinesUp<Shape> lines(tile, x_taps);
  PTWT_BARRIER();  // the folds wait for the tables

  const int steps = tile.steps();
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    column.filter(step, z_taps, y_taps);
    if (step + 1 < steps) column.start_loads(step + 1);
    PTWT_BARRIER();  // the lines wait for all columns; the step after next for these lines
    lines.filter(step);
  }
}

}  // namespace ptwt
