// The down map of one level along two or three axes. See tile.cuh.
//
// A margin position is first treated as a copy of its Extension::sample. Weights, and the first and
// last sample that an extrapolating mode adds (the *anchors*), follow in steps of their own, which
// most modes and tiles skip.
#pragma once

#include "cuda/kernels/tile.cuh"

namespace ptwt {

// The positions along z or y that a tile reads.
template <class AnyFilter>
struct SignalWindow {
  static constexpr int kSize = AnyFilter::kSignalWindow;
  using Table = Extension<int>[kSize];

  const Axis<int>& axis;
  int first_position;
  int coefficients;
  Table& table;

  PTWT_INLINE SignalWindow(const Axis<int>& along, int first_pair, int pairs_per_tile,
                           Table& memory)
      : axis(along),
        first_position(along.shift + 2 * first_pair),
        coefficients(lesser(pairs_per_tile, along.band_length - first_pair)),
        table(memory) {}

  PTWT_INLINE bool is_interior() const {
    return first_position >= 0 && first_position + kSize <= axis.length;
  }

  // The positions that the tile's coefficients read. A short tile repeats the last one.
  PTWT_INLINE int used() const { return 2 * coefficients + AnyFilter::kLength - 2; }

  PTWT_INLINE void fill_table() const {
    for (int i = thread_index(); i < kSize; i += thread_count()) {
      table[i] = axis.extension(first_position + lesser(i, used() - 1));
    }
  }

  // Turns copies into extended values. anchor(side) is the first or the last sample.
  template <class Real, class Anchor>
  PTWT_INLINE void weigh(Real (&window)[kSize], Anchor anchor) const {
    if (axis.only_copies) return;
#pragma unroll
    for (int i = 0; i < kSize; ++i) {
      const int weight = table[i].weight;
      window[i] = weight == 0 ? Real(0) : Real(weight) * window[i];
    }
    if (!axis.extrapolates) return;
    const Real first = anchor(kLeft);
    const Real last = anchor(kRight);
#pragma unroll
    for (int i = 0; i < kSize; ++i) {
      if (table[i].first != 0) window[i] += Real(table[i].first) * first;
      if (table[i].last != 0) window[i] += Real(table[i].last) * last;
    }
  }

  // Loads the windows of kCount columns together, so that all their loads are in flight at once.
  template <class Scalar, int kCount>
  PTWT_INLINE void load_columns(RealOf<Scalar> (&windows)[kCount][kSize],
                                const Scalar* const (&columns)[kCount], int stride) const {
    if (is_interior()) {
#pragma unroll
      for (int c = 0; c < kCount; ++c) {
        const Scalar* first = advance(columns[c], first_position, stride);
#pragma unroll
        for (int i = 0; i < kSize; ++i) windows[c][i] = load(advance(first, i, stride));
      }
      return;
    }
#pragma unroll
    for (int c = 0; c < kCount; ++c) {
#pragma unroll
      for (int i = 0; i < kSize; ++i) {
        windows[c][i] = load(advance(columns[c], table[i].sample, stride));
      }
    }
#pragma unroll
    for (int c = 0; c < kCount; ++c) {
      weigh(windows[c], [&](int side) {
        return load(advance(columns[c], side == kLeft ? 0 : axis.length - 1, stride));
      });
    }
  }
};

// After the column pass, plane (band along z) * Z::kPairs + k holds coefficient k along z, and its
// line (band along y) * Y::kPairs + k holds coefficient k along y.
template <class Shape>
struct TileDown {
  using Scalar = typename Shape::Scalar;
  using Real = typename Shape::Real;
  using Z = typename Shape::Z;
  using Y = typename Shape::Y;
  using X = typename Shape::X;
  static constexpr int kLanes = Shape::kLanes;

  struct Tables {
    typename SignalWindow<Z>::Table z;
    typename SignalWindow<Y>::Table y;
  };

  const TilesArguments& arguments;
  const Tile<Shape> tile;
  const SignalWindow<Z> z;
  const SignalWindow<Y> y;
  const int x_coefficients;

  PTWT_INLINE explicit TileDown(const TilesArguments& all)
      : arguments(all),
        tile(all),
        z(tile.z, tile.first_pair[kZ], all.axis[kZ].pairs_per_tile,
          Shape::template tables<Tables>().z),
        y(tile.y, tile.first_pair[kY], all.axis[kY].pairs_per_tile,
          Shape::template tables<Tables>().y),
        x_coefficients(
            lesser(all.axis[kX].pairs_per_tile, tile.x.band_length - tile.first_pair[kX])) {}

  PTWT_INLINE int x_first_position() const { return tile.x.shift + 2 * tile.first_pair[kX]; }
  PTWT_INLINE int x_positions() const { return 2 * x_coefficients + X::kLength - 2; }

  PTWT_INLINE bool x_needs_weights() const {
    return !tile.x.only_copies &&
           (x_first_position() < 0 || x_first_position() + x_positions() > tile.x.length);
  }

  // If the mode extrapolates, each item's last two columns are the anchors.
  PTWT_INLINE int anchor_column() const {
    return static_cast<int>(arguments.columns_per_item.value) - 2;
  }

  PTWT_INLINE void filter_column(const Taps<Real, Z>& z_taps, const Taps<Real, Y>& y_taps) const {
    const Seat<kLanes> seat(tile.share, arguments.columns_per_item, 1);
    const bool is_anchor =
        tile.x.extrapolates && x_needs_weights() && seat.index >= anchor_column();
    if (!seat.is_taken || (seat.index >= x_positions() && !is_anchor)) return;
    const int sample = is_anchor ? (seat.index - anchor_column()) * (tile.x.length - 1)
                                 : tile.x.extension(x_first_position() + seat.index).sample;
    const Scalar* column =
        advance(tile.share.template origin<const Scalar>(arguments.signal, seat.item, seat.lane),
                sample, arguments.signal.stride[kX]);

    if constexpr (Shape::kHasZ) {
      filter_along_z(column, z_taps);
#pragma unroll 1
      for (int plane = 0; plane < Shape::kPlanes; ++plane) {
        const Real* lines = Shape::line(plane, 0) + thread_index();
        Real window[Y::kSignalWindow];
#pragma unroll
        for (int i = 0; i < Y::kSignalWindow; ++i) window[i] = lines[i * Shape::kColumns];
        if (!y.is_interior()) {
          y.weigh(window, [&](int side) { return lines[(y.used() + side) * Shape::kColumns]; });
        }
        filter_along_y(window, plane, y_taps);
      }
    } else {
      Real window[1][Y::kSignalWindow];
      const Scalar* const columns[1] = {column};
      y.load_columns(window, columns, arguments.signal.stride[kY]);
      filter_along_y(window[0], 0, y_taps);
    }
  }

  // Finishes the columns in the margins along x.
  PTWT_INLINE void weigh_column() const {
    const Seat<kLanes> seat(tile.share, arguments.columns_per_item, 1);
    const int position = x_first_position() + seat.index;
    if (!seat.is_taken || seat.index >= x_positions()) return;
    if (position >= 0 && position < tile.x.length) return;
    const Extension<int> extension = tile.x.extension(position);
    const int to_anchors = (anchor_column() - seat.index) * kLanes;
    for (int plane = 0; plane < Shape::kPlanes; ++plane) {
#pragma unroll 4
      for (int index = 0; index < 2 * Y::kPairs; ++index) {
        Real* own = Shape::line(plane, index) + thread_index();
        Real value = extension.weight == 0 ? Real(0) : Real(extension.weight) * *own;
        if (extension.first != 0) value += Real(extension.first) * own[to_anchors];
        if (extension.last != 0) value += Real(extension.last) * own[to_anchors + kLanes];
        *own = value;
      }
    }
  }

  // Half of the threads take each band along y. All bands have the same strides.
  PTWT_INLINE void filter_lines(const Taps<Real, X>& x_taps) const {
    const Seat<kLanes> seat(tile.share, arguments.results_per_item, 2);
    if (!seat.is_taken || seat.index >= x_coefficients) return;
    const int column =
        (seat.item * static_cast<int>(arguments.columns_per_item.value) + 2 * seat.index) * kLanes +
        seat.lane;
    const View<int, kMaxFusedAxes>& layout = arguments.band[0];
    const int64 corner = tile.share.offset(layout, seat.item, seat.lane) +
                         static_cast<int64>(tile.first_pair[kY]) * layout.stride[kY] +
                         static_cast<int64>(tile.first_pair[kX] + seat.index) * layout.stride[kX];

#pragma unroll 1
    for (int plane = 0; plane < Shape::kPlanes; ++plane) {
      const int k = plane % Z::kPairs;
      if (Shape::kHasZ && k >= z.coefficients) continue;
      const int band = plane / Z::kPairs * 4 + seat.half * 2;
      const int64 offset = corner + static_cast<int64>(tile.first_pair[kZ] + k) * layout.stride[kZ];
      Scalar* lows = static_cast<Scalar*>(arguments.band[band].data) + offset;
      Scalar* highs = static_cast<Scalar*>(arguments.band[band + 1].data) + offset;
      const Real* lines = Shape::line(plane, seat.half * Y::kPairs) + column;
#pragma unroll
      for (int index = 0; index < Y::kPairs; ++index) {
        Real window[X::kLength];
        read_window<kLanes>(window, lines + index * Shape::kColumns);
        x_taps.down(window, [&](int, Real low, Real high) {
          if (index >= y.coefficients) return;
          store(advance(lows, index, layout.stride[kY]), low);
          store(advance(highs, index, layout.stride[kY]), high);
        });
      }
    }
  }

 private:
  // Line i of each plane gets position i of the window along y. The anchors follow the positions.
  PTWT_INLINE void filter_along_z(const Scalar* column, const Taps<Real, Z>& z_taps) const {
    const int lines = y.used() + (y.axis.extrapolates && !y.is_interior() ? 2 : 0);
#pragma unroll 1
    for (int index = 0; index < lines; index += 2) {
      const bool anchors = index >= y.used();
      const int stride = arguments.signal.stride[kY];
      const Scalar* const columns[2] = {
          advance(column, anchors ? 0 : y.table[index].sample, stride),
          advance(column, anchors ? y.axis.length - 1 : y.table[index + 1].sample, stride)};
      Real windows[2][Z::kSignalWindow];
      z.load_columns(windows, columns, arguments.signal.stride[kZ]);
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        z_taps.down(windows[i], [&](int k, Real low, Real high) {
          Shape::line(k, index + i)[thread_index()] = low;
          Shape::line(Z::kPairs + k, index + i)[thread_index()] = high;
        });
      }
    }
  }

  PTWT_INLINE void filter_along_y(const Real (&window)[Y::kSignalWindow], int plane,
                                  const Taps<Real, Y>& y_taps) const {
    y_taps.down(window, [&](int k, Real low, Real high) {
      Shape::line(plane, k)[thread_index()] = low;
      Shape::line(plane, Y::kPairs + k)[thread_index()] = high;
    });
  }
};

template <class Shape>
PTWT_KERNEL(Shape::kColumns, Shape::kBlocks)
tiles_down(PTWT_PARAMETER(TilesArguments) arguments,
           PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Z>) z_values,
           PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Y>) y_values,
           PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::X>) x_values) {
  const TileDown<Shape> block(arguments);
  const auto& share = block.tile.share;

  if (Shape::kHasZ || !block.y.is_interior()) {
    if (Shape::kHasZ) block.z.fill_table();
    block.y.fill_table();
    PTWT_BARRIER();  // the columns wait for the tables
  }

  block.filter_column({z_values, arguments.axis[kZ].taps, share},
                      {y_values, arguments.axis[kY].taps, share});
  if (block.x_needs_weights()) {
    if (block.tile.x.extrapolates) PTWT_BARRIER();  // the margins wait for the anchors
    block.weigh_column();
  }
  PTWT_BARRIER();  // the lines wait for all columns

  block.filter_lines({x_values, arguments.axis[kX].taps, share});
}

}  // namespace ptwt
