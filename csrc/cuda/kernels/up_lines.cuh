// The second half of a step of tiles_up.cuh: the lines are filtered along x, and stored.
#pragma once

#include "cuda/kernels/up_tile.cuh"

namespace ptwt {

// One thread's sample along x, which it makes with the half of the taps that its parity selects.
// The samples that a margin may fold onto are left to filter_ends().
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
  PTWT_INLINE explicit LinesUp(const TileUp<Shape>& tile) : tile_(tile) {
    const Seat<Shape::kLanes> seat(tile.share, tile.arguments.results_per_item, 1);
    const int sample = tile.x.first + seat.index;
    is_active_ =
        seat.is_taken && tile.x.has(sample) && !tile.x.axis.is_near_an_end(sample, sample + 1);
    place_ = kept(tile.place_of(seat.item, seat.index / 2, 0, seat.lane));
    parity_ = kept(seat.index % 2);
    column_ = tile.share.template origin<Scalar>(tile.arguments.signal, seat.item, seat.lane,
                                                 is_active_ ? sample : 0);
    const bool is_deep = !Shape::kHasZ || (tile.z.has(tile.z.first) &&
                                           tile.z.has(tile.z.first + Shape::kPlanes - 1));
    whole_ =
        tile.steps_within(greater(tile.y.first, 0), tile.y.end, tile.first_row(0), Shape::kRows);
    whole_.count = kept_by_warp(is_deep ? whole_.count : 0);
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
#pragma unroll
    for (int j = 0; j < kEdge * kLines; ++j) {
      const int k = j / kLines;
      const int i = j % kLines;
      Real bands[2];
      read_window<Shape::kLanes>(bands, own + k * kNext + i * Shape::kColumns);
      const Packet<Real, 2> taps = tile_.tables.x_taps[parity_][k];
      sums[i] += taps.value[0] * bands[0];
      sums[i] += taps.value[1] * bands[1];
    }

    const int y = tile_.first_row(step);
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
    whole_.has(step) ? store_lines(true) : store_lines(false);
  }

  const TileUp<Shape>& tile_;
  Scalar* column_;
  bool is_active_;
  int place_;
  int parity_;
  StepRange whole_;  // all their lines are kept
};

// The F samples at each end of every line, with their folds. A thread takes one sample of a few
// lines. The last threads go first, since they have the least else to do.
template <class Shape>
PTWT_INLINE void filter_ends(const TileUp<Shape>& tile, int step) {
  using Real = typename Shape::Real;
  constexpr int kZone = Shape::X::kLength;
  constexpr int kLines = 4;
  constexpr int kGroups = Shape::kPlanes * Shape::kRows / kLines;
  constexpr int kLanes = Shape::kLanes;
  static_assert(Shape::kPlanes * Shape::kRows % kLines == 0);
  const auto& x = tile.x;
  const View<int, kMaxFusedAxes>& view = tile.arguments.signal;
  const int first_end = x.first < kZone ? kLeft : kRight;
  const int ends = x.first < kZone && x.end > x.axis.length - kZone ? 2 : 1;

#pragma unroll 1
  for (unsigned i = thread_count() - 1 - opaque_index(thread_index());
       i < tile.share.items * ends * kGroups * kZone * kLanes; i += thread_count()) {
    const int lane = i % kLanes;
    const int first_line = i / (kLanes * kZone) % kGroups * kLines;
    const int which = i / (kLanes * kZone * kGroups);
    const int item = which >> (ends - 1);
    const int start = first_end + (which & (ends - 1)) == kLeft
                          ? 0
                          : greater(x.axis.length - kZone, ends == 2 ? kZone : 0);
    const int sample = start + i / kLanes % kZone;
    if (lane >= tile.share.lanes || !x.has(sample)) continue;

    const Real* coefficients =
        opaque_shared(Shape::line(step, 0, first_line) + tile.place_of(item, 0, 0, lane));
    Real sums[kLines] = {};
    const auto add = [&](const Real* from, FoldWeight<Real> weight) {
      Real bands[kLines][2] = {};
#pragma unroll
      for (int line = 0; line < kLines; ++line) {
        if (weight.is_present) read_window<kLanes>(bands[line], from + line * Shape::kColumns);
      }
#pragma unroll
      for (int line = 0; line < kLines; ++line) {
        sums[line] += weight.low * bands[line][0];
        sums[line] += weight.high * bands[line][1];
      }
    };
    const unsigned index = sample - x.first;
    const Real* window = opaque_shared(coefficients + index / 2 * 2 * kLanes);
#pragma unroll
    for (int j = 0; j < kZone / 2; ++j) {
      const Packet<Real, 2> taps = tile.tables.x_taps[index % 2][j];
      add(window + j * 2 * kLanes, {taps.value[0], taps.value[1], true});
    }
    // Most samples lie in one zone, and a warp takes those of both sides together.
    unsigned sides = (x.folds(kLeft) && x.axis.zone_index(kLeft, sample) < kZone) +
                     2 * (x.folds(kRight) && x.axis.zone_index(kRight, sample) < kZone);
#pragma unroll 1
    for (; sides; sides &= sides - 1) {
      const int side = sides % 2 ? kLeft : kRight;
      const auto* weights = opaque_shared(&x.table[side][0][x.axis.zone_index(side, sample)]);
      const Real* edge = opaque_shared(coefficients + tile.edge_index(side) * 2 * kLanes);
#pragma unroll
      for (int j = 0; j < kZone / 2; ++j) add(edge + j * 2 * kLanes, weights[j * kZone]);
    }

    auto* column = tile.share.template origin<typename Shape::Scalar>(view, item, lane, sample);
    const int first_y = tile.first_row(step) + first_line % Shape::kRows;
    const int first_z = tile.z.first + first_line / Shape::kRows;
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      const int y = first_y + line % Shape::kRows;
      const int z = Shape::kHasZ ? first_z + line / Shape::kRows : 0;
      store_if(
          tile.y.has(y) && (!Shape::kHasZ || tile.z.has(z)), column,
          y * static_cast<unsigned>(view.stride[kY]) + z * static_cast<unsigned>(view.stride[kZ]),
          sums[line]);
    }
  }
}

}  // namespace ptwt
