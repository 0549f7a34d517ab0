// The up map of one level along two or three axes. See tile.cuh and up_tile.cuh.
#pragma once

#include "cuda/kernels/up_lines.cuh"

namespace ptwt {

// One thread's column. Half of the threads take each band along x. If kSameStrides, all bands
// have those of the first, and the threads spend no registers on them.
template <class Shape, bool kSameStrides, bool kFolds>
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
    int k = tile.x.source_of(tile.x.first_coefficient + seat.index);
    const int edge = seat.index - tile.edge_index(kLeft);
    if (kFolds && tile.arguments.axis[kX].loads_edges && edge >= 0) {
      const int side = edge < kEdge ? kLeft : kRight;
      k = tile.x.folds(side) ? tile.x.axis.edge_coefficient(side) + edge - side * kEdge : -1;
    }
    is_active_ = seat.is_taken && tile.x.has_coefficient(k);
    place_ = kept(tile.place_of(seat.item, seat.index, seat.half, seat.lane));
    const int first_z = tile.z.first_coefficient;
    const bool is_inside = !Shape::kHasZ || (tile.z.has_coefficient(first_z) &&
                                             tile.z.has_coefficient(first_z + kDepth - 1));
    const Axis<int>& y = tile.y.axis;
    inside_ = tile.steps_within(0, y.band_length, tile.y.first_coefficient, Y::kPairs);
    inside_.count = kept_by_warp(is_inside ? inside_.count : 0);
    const int zone = y.folds * Y::kLength;
    unfolded_ = tile.steps_within(zone, y.length - zone, tile.first_row(0), Shape::kRows);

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

  // Once the tables are filled.
  PTWT_INLINE void find_folds() {
    if (kFolds && Shape::kHasZ) z_folds_ = tile_.z.folded_coefficients();
  }

  PTWT_INLINE void start_loads(int step) {
    if (!is_active_) return;
    const int first = tile_.y.first_coefficient + step * Y::kPairs;
    if (inside_.has(step)) {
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

    if (kFolds && !unfolded_.has(step)) fold_along_y(lines, tile_.first_row(step), z_taps);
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

  // Onto a step's rows, from sample `first` on. The edge is loaded as many pairs at a time as a
  // step.
  PTWT_INLINE void fold_along_y(Real* lines, int first, const Taps<Real, Z>& z_taps) const {
    const auto& y = tile_.y;
    if (first + Shape::kRows <= y.first) return;
    y.template for_each_edge<Y::kPairs>(
        first, first + Shape::kRows, [&](int side, int k, const auto* weights) {
          const auto weight_of = [&](int i, int row) {
            const int entry = y.axis.zone_index(side, first + row);
            const bool exists =
                is_below(entry, Y::kLength) && (i == 0 || k + i < y.end_of_edge(side));
            return exists ? weights[i][entry] : FoldWeight<Real>{};
          };
          // A step of a volume has one pair of rows, which most of an edge does not reach.
          if (Shape::kRows == 2 && !weight_of(0, 0).is_present && !weight_of(0, 1).is_present)
            return;
          Windows windows[Y::kPairs];
#pragma unroll
          for (int i = 0; i < Y::kPairs; ++i) load_windows<true>(windows[i], k + i);
          Real bands[Y::kPairs][2][Shape::kPlanes];
#pragma unroll
          for (int i = 0; i < Y::kPairs; ++i) filter_along_z(bands[i], windows[i], k + i, z_taps);
#pragma unroll 2
          for (int row = 0; row < Shape::kRows; ++row) {
            Real sums[Shape::kPlanes] = {};
#pragma unroll
            for (int i = 0; i < Y::kPairs; ++i) {
              const FoldWeight<Real> weight = weight_of(i, row);
              if (!weight.is_present) continue;
#pragma unroll
              for (int plane = 0; plane < Shape::kPlanes; ++plane) {
                sums[plane] += weight.low * bands[i][0][plane];
                sums[plane] += weight.high * bands[i][1][plane];
              }
            }
#pragma unroll
            for (int plane = 0; plane < Shape::kPlanes; ++plane) {
              lines[(plane * Shape::kRows + row) * Shape::kColumns] += sums[plane];
            }
          }
        });
  }

  template <bool kMayBeOutside>
  PTWT_INLINE void load_windows(Windows& windows, int y) const {
    if (kMayBeOutside) y = tile_.y.source_of(y);
    // What only a few tiles need must not be worked out before the loop, and kept in registers.
    const int first_z = tile_.z.first_coefficient;
    const int first = kMayBeOutside && kFolds && Shape::kHasZ ? opaque_index(first_z) : first_z;
#pragma unroll
    for (int i = 0; i < kSources * kDepth; ++i) {
      int z = first + i / kSources;
      if (kMayBeOutside && Shape::kHasZ) z = tile_.z.source_of(z);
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
      if (!kFolds || z_folds_ == 0) return;
      y = tile_.y.source_of(y);
      if (!tile_.y.has_coefficient(y)) return;
#pragma unroll 1
      for (unsigned bits = z_folds_; bits; bits &= bits - 1) {
        constexpr int kEdge = Z::kLength / 2;
        const int bit = lowest_bit(bits);
        const int k =
            tile_.z.axis.edge_coefficient(bit >= kEdge) + (bit >= kEdge ? bit - kEdge : bit);
        Real edge[kSources];
#pragma unroll
        for (int i = 0; i < kSources; ++i) edge[i] = load(sources_[i].at(k, y));
#pragma unroll
        for (int plane = 0; plane < Shape::kPlanes; ++plane) {
          const FoldWeight<Real> weight = tile_.z.weights_of(bit)[plane];
          if (!weight.is_present) continue;
#pragma unroll
          for (int i = 0; i < kSources; ++i) {
            bands[i % 2][plane] += (i < 2 ? weight.low : weight.high) * edge[i];
          }
        }
      }
    } else {
      bands[0][0] = widen(loaded[0][0]);
      bands[1][0] = widen(loaded[1][0]);
    }
  }

  const TileUp<Shape>& tile_;
  Source sources_[kSources];
  bool is_active_;
  int place_;
  StepRange inside_;    // all that they load exists
  StepRange unfolded_;  // along y
  int z_folds_ = 0;
  // Not widened before it is used: that would wait for the load.
  Windows loaded_[Y::kPairs];
  Stream<Real, Y, false> streams_[Shape::kPlanes];
};

// kFolds says that some axis folds. Other kernels keep their registers for the filters.
template <class Shape, bool kSameStrides, bool kFolds>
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
  ColumnUp<Shape, kSameStrides, kFolds> column(tile);
  column.start_loads(0);

  if (kFolds && Shape::kHasZ && tile.z.folds()) tile.z.fill_table(z_taps);
  if (kFolds && tile.y.folds()) tile.y.fill_table(y_taps);
  const bool has_ends = kFolds && tile.x.axis.is_near_an_end(tile.x.first, tile.x.end);
  if (has_ends) tile.x.fill_table(x_taps);
  tile.fill_x_taps(x_taps);
  const LinesUp<Shape> lines(tile);
  // The threads that filter_ends() may have work for.
  const int tasks = has_ends * tile.share.items * Shape::kPlanes * Shape::kRows / 2 *
                    Shape::X::kLength * Shape::kLanes;
  const int first_at_ends = kept_by_warp(thread_count() - tasks);
  PTWT_BARRIER();  // the filters wait for the tables
  column.find_folds();

  const int steps = kept_by_warp(tile.steps());
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    column.filter(step, z_taps, y_taps);
    if (step + 1 < steps) column.start_loads(step + 1);
    PTWT_BARRIER();  // the lines wait for all columns; the step after next for these lines
    lines.filter(step);
    if (kFolds && thread_index() >= first_at_ends) filter_ends(tile, step);
  }
}

}  // namespace ptwt
