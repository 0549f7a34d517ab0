// The up map of one level along two or three axes. See tile.cuh.
//
// Only the F/2 coefficients at an end of a band (its *edge*) reach a margin. So a tile near an end
// folds by adding a small matrix times that edge, which may lie outside the tile's own window.
#pragma once

#include "cuda/kernels/tile.cuh"

namespace ptwt {

// The samples along one axis that a tile makes, and the coefficients that reach them.
struct SampleRange {
  const Axis<int>& axis;
  int first_sample;  // -1 in the first tile, if pairs begin at odd positions
  int end_sample;
  int first_coefficient;

  PTWT_INLINE SampleRange(const Axis<int>& along, int pairs_before, int pairs_per_tile)
      : axis(along) {
    const int first_pair = along.pair_of(0) + pairs_before;
    first_sample = along.shift + 2 * first_pair;
    end_sample = lesser(first_sample + 2 * pairs_per_tile, along.length);
    first_coefficient = first_pair - (along.filter_length / 2 - 1);
  }

  PTWT_INLINE bool has_sample(int index) const {
    return first_sample + index >= 0 && first_sample + index < end_sample;
  }
  PTWT_INLINE bool has_coefficient(int k) const { return k >= 0 && k < axis.band_length; }
  PTWT_INLINE bool folds(int side) const { return axis.folds_onto(side, first_sample, end_sample); }
  PTWT_INLINE bool folds() const { return folds(kLeft) || folds(kRight); }
};

// A low-pass and a high-pass column along z or y.
template <class Scalar>
struct BandColumns {
  const Scalar* data[2];
  int stride[2];

  PTWT_INLINE RealOf<Scalar> at(int band, int k) const {
    return load(advance(data[band], k, stride[band]));
  }
};

// A tile's range along z or y, with the matrices of its folds.
template <class Real, class AnyFilter>
struct BandWindow : SampleRange {
  static constexpr int kSize = AnyFilter::kBandWindow;
  static constexpr int kSamples = 2 * AnyFilter::kPairs;
  static constexpr int kEdge = AnyFilter::kLength / 2;
  using Table = FoldWeight<Real>[2][kEdge][kSamples];

  Table& table;

  PTWT_INLINE BandWindow(const Axis<int>& along, int pairs_before, int pairs_per_tile,
                         Table& memory)
      : SampleRange(along, pairs_before, pairs_per_tile), table(memory) {}

  PTWT_INLINE void fill_table(const Taps<Real, AnyFilter>& taps) const {
    for (int i = thread_index(); i < 2 * kEdge * kSamples; i += thread_count()) {
      const int side = i / (kEdge * kSamples);
      const int edge = i / kSamples % kEdge;
      const int index = i % kSamples;
      FoldWeight<Real> sum = {0, 0, false};
      if (folds(side) && has_sample(index)) {
        const int first_position = axis.shift + 2 * (axis.edge_coefficient(side) + edge);
        axis.for_each_image(first_sample + index, side, [&](int position, int weight) {
          const int tap = position - first_position;
          if (tap < 0 || tap >= AnyFilter::kLength) return;
          sum = {sum.low + Real(weight) * taps.low(tap), sum.high + Real(weight) * taps.high(tap),
                 true};
        });
      }
      table[side][edge][index] = sum;
    }
  }

  // Calls visit(k, weights) for the edge coefficients, with a weight for each of the tile's
  // samples.
  template <class Visit>
  PTWT_INLINE void for_each_edge(Visit visit) const {
#pragma unroll 1
    for (int side = kLeft; side <= kRight; ++side) {
      if (!folds(side)) continue;
      const int first = axis.edge_coefficient(side);
      const int end = lesser(first + kEdge, axis.band_length);
#pragma unroll 1
      for (int k = greater(first, 0); k < end; ++k) visit(k, table[side][k - first]);
    }
  }

  // Filters kCount pairs of columns together, so that all their loads are in flight at once.
  template <class Scalar, int kCount>
  PTWT_INLINE void filter(Real (&samples)[kCount][kSamples],
                          const BandColumns<Scalar> (&columns)[kCount],
                          const Taps<Real, AnyFilter>& taps) const {
    Real windows[kCount][2][kSize];
    const auto load_all = [&](auto is_present) {
#pragma unroll
      for (int c = 0; c < 2 * kCount; ++c) {
        const int stride = columns[c / 2].stride[c % 2];
        const Scalar* first = advance(columns[c / 2].data[c % 2], first_coefficient, stride);
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
          windows[c / 2][c % 2][i] = is_present(i) ? load(advance(first, i, stride)) : Real(0);
        }
      }
    };
    if (has_coefficient(first_coefficient) && has_coefficient(first_coefficient + kSize - 1)) {
      load_all([](int) { return true; });
    } else {
      load_all([&](int i) { return has_coefficient(first_coefficient + i); });
    }
#pragma unroll
    for (int c = 0; c < kCount; ++c) taps.up(windows[c][0], windows[c][1], samples[c]);

    if (!folds()) return;
    for_each_edge([&](int k, const FoldWeight<Real>* weights) {
#pragma unroll
      for (int c = 0; c < kCount; ++c) {
        const Real low = columns[c].at(0, k);
        const Real high = columns[c].at(1, k);
#pragma unroll
        for (int i = 0; i < kSamples; ++i) {
          const FoldWeight<Real> weight = weights[i];
          if (weight.is_present) samples[c][i] += weight.low * low + weight.high * high;
        }
      }
    });
  }
};

// After the column pass, line j of plane i holds sample i along z and sample j along y. Along a
// line the two bands of x alternate. If the mode along x folds, each item's last F coefficients are
// the two edges.
template <class Shape>
struct TileUp {
  using Scalar = typename Shape::Scalar;
  using Real = typename Shape::Real;
  using Z = typename Shape::Z;
  using Y = typename Shape::Y;
  using X = typename Shape::X;
  static constexpr int kLanes = Shape::kLanes;
  static constexpr int kSamples = 2 * Y::kPairs;
  static constexpr int kEdge = X::kLength / 2;

  struct Tables {
    typename BandWindow<Real, Z>::Table z;
    typename BandWindow<Real, Y>::Table y;
  };

  const TilesArguments& arguments;
  const Tile<Shape> tile;
  const BandWindow<Real, Z> z;
  const BandWindow<Real, Y> y;
  const SampleRange x;

  PTWT_INLINE explicit TileUp(const TilesArguments& all)
      : arguments(all),
        tile(all),
        z(tile.z, tile.first_pair[kZ], all.axis[kZ].pairs_per_tile,
          Shape::template tables<Tables>().z),
        y(tile.y, tile.first_pair[kY], all.axis[kY].pairs_per_tile,
          Shape::template tables<Tables>().y),
        x(tile.x, tile.first_pair[kX], all.axis[kX].pairs_per_tile) {}

  PTWT_INLINE int first_edge_index() const { return arguments.axis[kX].pairs_per_tile + kEdge - 1; }

  PTWT_INLINE int column_of(int item, int index, int band, int lane) const {
    const int per_item = static_cast<int>(arguments.columns_per_item.value);
    return ((item * per_item + index) * 2 + band) * kLanes + lane;
  }

  // Half of the threads take each band along x.
  PTWT_INLINE void filter_column(const Taps<Real, Z>& z_taps, const Taps<Real, Y>& y_taps) const {
    const Seat<kLanes> seat(tile.share, arguments.columns_per_item, 2);
    if (!seat.is_taken) return;
    int k = x.first_coefficient + seat.index;
    if (const int edge = seat.index - first_edge_index(); edge >= 0) {
      const int side = edge < kEdge ? kLeft : kRight;
      if (!x.folds(side)) return;
      k = x.axis.edge_coefficient(side) + edge - side * kEdge;
    }
    const int column = column_of(seat.item, seat.index, seat.half, seat.lane);
    if (!x.has_coefficient(k)) {
      for (int plane = 0; plane < Shape::kPlanes; ++plane) {
#pragma unroll
        for (int i = 0; i < kSamples; ++i) Shape::line(plane, i)[column] = 0;
      }
      return;
    }

    // The band `low` and its high-pass partner along `axis`.
    const auto columns_of = [&](int low, int axis) {
      BandColumns<Scalar> columns;
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const auto& view = arguments.band[low + (i << (kX - axis)) + seat.half];
        columns.data[i] =
            advance(tile.share.template origin<const Scalar>(view, seat.item, seat.lane), k,
                    view.stride[kX]);
        columns.stride[i] = view.stride[axis];
      }
      return columns;
    };
    if constexpr (Shape::kHasZ) {
      const BandColumns<Scalar> columns[2] = {columns_of(0, kZ), columns_of(2, kZ)};
      filter_volume(columns, seat.half, column, z_taps, y_taps);
    } else {
      const BandColumns<Scalar> columns[1] = {columns_of(0, kY)};
      Real samples[1][kSamples];
      y.filter(samples, columns, y_taps);
#pragma unroll
      for (int i = 0; i < kSamples; ++i) Shape::line(0, i)[column] = samples[0][i];
    }
  }

  // A thread makes one x of every line, with the half of the taps that its parity selects.
  PTWT_INLINE void filter_lines(const Taps<Real, X>& x_taps) const {
    const Seat<kLanes> seat(tile.share, arguments.results_per_item, 1);
    if (!seat.is_taken || !x.has_sample(seat.index)) return;
    const int sample = x.first_sample + seat.index;
    Real taps[kEdge][2];
#pragma unroll
    for (int j = 0; j < kEdge; ++j) {
      const int tap = X::kLength - 2 - 2 * j;
      taps[j][0] = seat.index % 2 ? x_taps.low(tap + 1) : x_taps.low(tap);
      taps[j][1] = seat.index % 2 ? x_taps.high(tap + 1) : x_taps.high(tap);
    }
    const View<int, kMaxFusedAxes>& view = arguments.signal;
    Scalar* corner = tile.share.template origin<Scalar>(view, seat.item, seat.lane);
    corner = advance(advance(corner, sample, view.stride[kX]), y.first_sample, view.stride[kY]);

#pragma unroll 1
    for (int plane = 0; plane < Shape::kPlanes; ++plane) {
      if (Shape::kHasZ && !z.has_sample(plane)) continue;
      Real sums[kSamples] = {};
      const auto add = [&](int index, Real low_tap, Real high_tap) {
        const Real* lines = Shape::line(plane, 0) + column_of(seat.item, index, 0, seat.lane);
#pragma unroll
        for (int i = 0; i < kSamples; ++i) {
          Real bands[2];
          read_window<kLanes>(bands, lines + i * Shape::kColumns);
          sums[i] += low_tap * bands[0];
          sums[i] += high_tap * bands[1];
        }
      };
#pragma unroll
      for (int j = 0; j < kEdge; ++j) add(seat.index / 2 + j, taps[j][0], taps[j][1]);
      if (x.folds()) fold_line(sample, x_taps, add);

      Scalar* to = Shape::kHasZ ? advance(corner, z.first_sample + plane, view.stride[kZ]) : corner;
#pragma unroll
      for (int i = 0; i < kSamples; ++i) {
        if (y.has_sample(i)) store(advance(to, i, view.stride[kY]), sums[i]);
      }
    }
  }

 private:
  // `columns` are the low-pass and the high-pass pair along y, at y = 0.
  PTWT_INLINE void filter_volume(const BandColumns<Scalar> (&columns)[2], int x_band, int column,
                                 const Taps<Real, Z>& z_taps, const Taps<Real, Y>& y_taps) const {
    constexpr int kWindow = Y::kBandWindow;
    int y_strides[2][2];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      y_strides[i / 2][i % 2] = arguments.band[i / 2 * 2 + i % 2 * 4 + x_band].stride[kY];
    }
    const auto filter_along_z = [&](Real(&samples)[2][Shape::kPlanes], int k) {
      BandColumns<Scalar> moved[2] = {columns[0], columns[1]};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        moved[i / 2].data[i % 2] = advance(moved[i / 2].data[i % 2], k, y_strides[i / 2][i % 2]);
      }
      z.filter(samples, moved, z_taps);
    };

    // The first kWindow lines of each plane get the low-pass window along y, the next the other.
#pragma unroll 1
    for (int index = 0; index < kWindow; ++index) {
      Real samples[2][Shape::kPlanes] = {};
      const int k = y.first_coefficient + index;
      if (y.has_coefficient(k)) filter_along_z(samples, k);
#pragma unroll
      for (int plane = 0; plane < Shape::kPlanes; ++plane) {
        Shape::line(plane, index)[column] = samples[0][plane];
        Shape::line(plane, kWindow + index)[column] = samples[1][plane];
      }
    }

#pragma unroll 1
    for (int plane = 0; plane < Shape::kPlanes; ++plane) {
      Real* lines = Shape::line(plane, 0) + column;
      Real windows[2][kWindow];
#pragma unroll
      for (int i = 0; i < 2 * kWindow; ++i) {
        windows[i / kWindow][i % kWindow] = lines[i * Shape::kColumns];
      }
      Real samples[kSamples];
      y_taps.up(windows[0], windows[1], samples);
#pragma unroll
      for (int i = 0; i < kSamples; ++i) lines[i * Shape::kColumns] = samples[i];
    }

    if (!y.folds()) return;
    y.for_each_edge([&](int k, const FoldWeight<Real>* weights) {
      Real edge[2][Shape::kPlanes];
      filter_along_z(edge, k);
#pragma unroll 1
      for (int i = 0; i < kSamples; ++i) {
        const FoldWeight<Real> weight = weights[i];
        if (!weight.is_present) continue;
#pragma unroll
        for (int plane = 0; plane < Shape::kPlanes; ++plane) {
          Shape::line(plane, i)[column] +=
              weight.low * edge[0][plane] + weight.high * edge[1][plane];
        }
      }
    });
  }

  // Calls add(index, low tap, high tap) for the edge columns that fold onto `sample`.
  template <class Add>
  PTWT_INLINE void fold_line(int sample, const Taps<Real, X>& x_taps, Add add) const {
    // Threads at opposite ends go through the loop together, each with its own side.
    const int first_side = x.axis.folds_onto(kLeft, sample, sample + 1) ? kLeft : kRight;
    const int last_side = x.axis.folds_onto(kRight, sample, sample + 1) ? kRight : kLeft;
#pragma unroll 1
    for (int side = first_side; side <= last_side; ++side) {
      const int to_index = first_edge_index() + side * kEdge - x.axis.edge_coefficient(side);
      x.axis.for_each_image(sample, side, [&](int position, int weight) {
        x.axis.for_each_coefficient(position, [&](int k, int tap) {
          add(k + to_index, Real(weight) * x_taps.low(tap), Real(weight) * x_taps.high(tap));
        });
      });
    }
  }
};

template <class Shape>
PTWT_KERNEL(Shape::kColumns, Shape::kBlocks)
tiles_up(PTWT_PARAMETER(TilesArguments) arguments,
         PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Z>) z_values,
         PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Y>) y_values,
         PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::X>) x_values) {
  using Real = typename Shape::Real;
  const TileUp<Shape> block(arguments);
  const auto& share = block.tile.share;
  const Taps<Real, typename Shape::Z> z_taps(z_values, arguments.axis[kZ].taps, share);
  const Taps<Real, typename Shape::Y> y_taps(y_values, arguments.axis[kY].taps, share);

  const bool z_folds = Shape::kHasZ && block.z.folds();
  if (z_folds || block.y.folds()) {
    if (z_folds) block.z.fill_table(z_taps);
    if (block.y.folds()) block.y.fill_table(y_taps);
    PTWT_BARRIER();  // the columns wait for the tables
  }

  block.filter_column(z_taps, y_taps);
  PTWT_BARRIER();  // the lines wait for all columns

  block.filter_lines({x_values, arguments.axis[kX].taps, share});
}

}  // namespace ptwt
