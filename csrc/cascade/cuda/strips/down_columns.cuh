// How strips_down.cuh fills the cells: the filter along y, and the margins along both axes.
// arguments.h describes the family.
//
// The first half of the lines is low-pass along y, and the second half high-pass.
#pragma once

#include "cascade/cuda/strips/strip.cuh"
#include "cuda/device/positions.cuh"

namespace ptwt {

// A strip, with the positions that it reads.
template <class Shape>
struct StripDown : Strip<Shape::kLanes> {
  static_assert(Shape::Y::kSignalWindow <= kMaxStripRows);

  // The block makes so many rows and columns of each band, from the corner on.
  int corner_row;
  int corner_column;
  int rows;
  int columns;
  int first_position;  // along x: that of the first column of the cells
  IndexRange loaded;   // the positions along x that threads load
  bool weighs_rows;
  bool makes_margins;

  PTWT_INLINE explicit StripDown(const StripsArguments& arguments)
      : Strip<Shape::kLanes>(arguments) {
    const PairRange y = arguments.y.piece(this->y_piece), x = arguments.x.piece(this->x_piece);
    corner_row = y.first, corner_column = x.first;
    rows = y.count, columns = x.count;

    const PositionRange positions(arguments.x.geometry, x);
    first_position = positions.first;
    loaded = {positions.first, positions.first + positions.count};
    if (!arguments.loads_margins) loaded = loaded.within({0, positions.axis.length});
    weighs_rows = positions_along_y(arguments).has_weights(0, Shape::Y::kSignalWindow);
    makes_margins = arguments.makes_margins &&
                    (this->has_end(arguments, kLeft) || this->has_end(arguments, kRight));
  }

  PTWT_INLINE PositionRange positions_along_y(const StripsArguments& arguments) const {
    return {arguments.y.geometry, {corner_row, rows}};
  }

  // Fills StripHead::signal_rows. The threads of the first warp share this work.
  PTWT_INLINE void list_rows(const StripsArguments& arguments) const {
    const unsigned stride = arguments.tensor[kStripSignal].view.stride[0];
#pragma unroll 1
    for (int i = thread_index(); i < Shape::Y::kSignalWindow; i += 32) {
      positions_along_y(arguments).fill_entry(strip_head().signal_rows, i, stride);
    }
  }
};

// Loads a thread's two columns, filters them along y, and writes them to the cells. If kHasAnchors,
// some axis extrapolates.
template <class Shape, bool kHasAnchors>
PTWT_INLINE void filter_columns_down(const StripsArguments& arguments,
                                     const StripDown<Shape>& strip,
                                     const Taps<typename Shape::Real, typename Shape::Y>& taps) {
  using Real = typename Shape::Real;
  using Signal = typename Shape::Signal;
  constexpr int kVector = Shape::kVector;
  constexpr int kRows = Shape::Y::kSignalWindow;
  const StripTensor& signal = arguments.tensor[kStripSignal];
  const Axis<int>& x = arguments.x.geometry;
  const auto& rows = strip_head().signal_rows;

  // A vector begins at an even position, so its first column may lie before the block's.
  const StripSeat<Shape::kLanes, 1> seat(arguments, strip.share, arguments.loaders);
  const IndexRange loaded = strip.loaded;
  const int first = (loaded.begin & -kVector) + 2 * seat.index;
  if (!seat.is_taken || first >= loaded.end) return;

  // Load each column from its sample. Vectors reach a margin only if it wraps.
  const auto sample_at = [&](int position) {
    if (is_below(position, x.length)) return position;
    if (kVector > 1) return position < 0 ? position + x.length : position - x.length;
    const int side = position < 0 ? kLeft : kRight;
    return arguments.x.extension(side, arguments.x.entry_of(side, position)).sample;
  };
  const Signal* sources[2 / kVector];
  Vector<Signal, kVector> window[kRows][2 / kVector];
#pragma unroll
  for (int i = 0; i < 2 / kVector; ++i) {
    const unsigned sample = sample_at(i == 0 ? first : lesser(first + i, loaded.end - 1));
    sources[i] = opaque(reinterpret_cast<const Signal*>(
        corner_of(seat.item, kStripSignal).address + uint64{sample} * signal.column_bytes +
        uint64{static_cast<unsigned>(seat.lane)} * signal.lane_bytes));
  }
#pragma unroll
  for (int i = 0; i < kRows * (2 / kVector); ++i) {
    const int row = i / (2 / kVector), source = i % (2 / kVector);
    window[row][source] = load_whole(
        reinterpret_cast<const Vector<Signal, kVector>*>(sources[source] + rows.offset[row]));
  }

  // Rows in a margin get their weights. Without anchors those are 0, 1 or -1, which is exact in any
  // type. Applied to the rows as they were loaded, they take no further registers.
  if (!kHasAnchors && strip.weighs_rows) {
#pragma unroll
    for (int i = 0; i < 2 * kRows; ++i) {
      Signal& value = window[i / 2][i % 2 / kVector].value[i % 2 % kVector];
      store(&value, weighed<Real>(rows.weight[i / 2], 0, 0, widen(value), 0, 0));
    }
  }
  Real values[kRows][2];
#pragma unroll
  for (int i = 0; i < 2 * kRows; ++i) {
    values[i / 2][i % 2] = widen(window[i / 2][i % 2 / kVector]).value[i % 2 % kVector];
  }
  if (kHasAnchors && strip.weighs_rows) {
    const auto anchor = [&](Real(&row)[2], unsigned sample) {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        row[i] = load(sources[i / kVector] + (sample * signal.view.stride[0] + i % kVector));
      }
    };
    strip.positions_along_y(arguments).template weigh<kHasAnchors>(values, rows, 0, anchor);
  }

#pragma unroll
  for (int i = 0; i < 2; ++i) {
    if (!loaded.has(first + i)) continue;
    keep_branch();  // filtered together, the two columns would run out of registers
    Real column[kRows];
#pragma unroll
    for (int row = 0; row < kRows; ++row) column[row] = values[row][i];
    Real lines[Shape::kLines];
    taps.down(column, [&](int k, Real low, Real high) {
      lines[k] = low;
      lines[Shape::Y::kPairs + k] = high;
    });
    const int index = first + i - strip.first_position;
    Shape::write(Shape::column(arguments, seat.item, index, seat.lane), lines);
  }
}

// Makes the columns of the margins along x from those of their samples. The digits of a task are
// (item, side, entry, lane, group).
template <class Shape, bool kHasAnchors>
PTWT_INLINE void make_margins(const StripsArguments& arguments, const StripDown<Shape>& strip) {
  using Real = typename Shape::Real;
  constexpr int kEntries = Shape::X::kLength;
  constexpr int kPerEntry = Shape::kLanes * Shape::kGroups;
  const StripAxis& x = arguments.x;
  const unsigned tasks = strip.share.items * 2 * kEntries * kPerEntry;
#pragma unroll 1
  for (unsigned task = thread_index(); task < tasks; task += thread_count()) {
    const int entry = task / kPerEntry % kEntries;
    const int side = task / kPerEntry / kEntries % 2;
    if (entry >= x.margin_length[side] || !strip.has_end(arguments, side)) continue;
    const Extension<int> source = x.extension(side, entry);
    if (arguments.loads_margins && source.weight != 0) continue;

    const auto group_at = [&](int position) {
      return Shape::column(arguments, task / kPerEntry / kEntries / 2,
                           position - strip.first_position, task / Shape::kGroups % Shape::kLanes) +
             task % Shape::kGroups;
    };
    const Real first_weight = kHasAnchors ? source.first : 0;
    const Real last_weight = kHasAnchors ? source.last : 0;
    typename Shape::Group own = {}, first = {}, last = {};
    if (source.weight != 0) own = *group_at(source.sample);
    if (first_weight != 0) first = *group_at(0);
    if (last_weight != 0) last = *group_at(x.geometry.length - 1);
#pragma unroll
    for (int i = 0; i < Shape::kGroupLines; ++i) {
      own.value[i] = weighed<Real>(source.weight, first_weight, last_weight, own.value[i],
                                   first.value[i], last.value[i]);
    }
    store_whole(group_at(x.position_of(side, entry)), own);
  }
}

}  // namespace ptwt
