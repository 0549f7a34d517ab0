// The down map of two levels along two axes. See plane.cuh.
//
// Filters along y commute with those along x. So a thread takes its column through both levels
// first, and the halo along y never leaves its registers. That makes three groups of lines: the
// details of level 1 along y, its approximations, and both bands of level 2. Only the last group
// goes through two levels along x.
#pragma once

#include "cuda/kernels/plane.cuh"

namespace ptwt {

template <class Shape>
class PlaneDown {
  using Scalar = typename Shape::Scalar;
  using Real = typename Shape::Real;
  using Y = typename Shape::Y;
  using X = typename Shape::X;
  static constexpr int kGroup = kPlaneRows / 2;
  static constexpr int kHalo = Y::kLength - 2;

 public:
  PTWT_INLINE explicit PlaneDown(const PlaneTile& tile) : tile_(tile) {}

  PTWT_INLINE void filter_columns(const Taps<Real, Y>& taps) const {
    const PlaneSeat seat(tile_, 0, 1);
    const int position = first_of(tile_.x, 0) + seat.index;
    if (!seat.is_taken || !(tile_.x.axis.wraps || is_below(position, tile_.x.axis.length[0])))
      return;

    const PlaneTensor& signal = tile_.arguments.signal;
    Scalar loaded[2 * (kGroup + kHalo) + kHalo];
    tile_.y.load(loaded,
                 tile_.column<const Scalar>(signal, seat.item, tile_.x.source_of(0, position)),
                 signal.view.stride[0], 0, first_of(tile_.y, 0));
    Real samples[2 * (kGroup + kHalo) + kHalo];
#pragma unroll
    for (int i = 0; i < 2 * (kGroup + kHalo) + kHalo; ++i) samples[i] = widen(loaded[i]);

    Real* own = Shape::line(0) + thread_index();
    extend_column(samples, own, 0);
    Real lows[kGroup + kHalo];
    taps.down(samples, [&](int k, Real low, Real high) {
      lows[k] = low;
      if (k < kHalo) return;
      own[(k - kHalo) * Shape::kPitch] = high;
      own[(kGroup + k - kHalo) * Shape::kPitch] = low;
    });
    own += 2 * kGroup * Shape::kPitch;
    extend_column(lows, own, 1);
    taps.down(lows, [&](int k, Real low, Real high) {
      own[k * Shape::kPitch] = low;
      own[(kGroup / 2 + k) * Shape::kPitch] = high;
    });
  }

  // A thread takes a line.
  template <int kLevel>
  PTWT_INLINE void extend_lines() const {
    constexpr unsigned kLines = kLevel == 0 ? 3 * kGroup : kGroup;
#pragma unroll 1
    for (unsigned i = thread_index(); i < tile_.share.items * kLines; i += thread_count()) {
      Real* line = kLevel == 0 ? Shape::line(i % kLines) : coarse_line(i % kLines);
      extend<X, 1>(tile_.x, kLevel, line + i / kLines * tile_.arguments.width[kLevel].value);
    }
  }

  // Half of the threads take each half of every group.
  PTWT_INLINE void filter_lines(const Taps<Real, X>& taps) const {
    constexpr int kRows = kGroup / 2;
    const PlaneSeat seat(tile_, 1, 2);
    if (!seat.is_taken) return;
    const Divisor* width = tile_.arguments.width;
    const Real* lines =
        Shape::line(seat.part * kRows) + seat.item * width[0].value + 2 * seat.index;
    Real* coarse = coarse_line(seat.part * kRows) + seat.item * width[1].value + seat.index;

    const int x_index = seat.index - (X::kLength - 2);
    const int rows =
        is_below(x_index, own_count(tile_.x)) ? own_count(tile_.y) - seat.part * kRows : 0;
    const int first_row = first_of(tile_.y, 1) + kHalo + seat.part * kRows;
    const int x = tile_.x.source_of(1, first_of(tile_.x, 1) + seat.index);
    // The bands of a level have the same strides.
    const PlaneTensor* tensors = tile_.arguments.band[0];
    const int64 offset = tile_.share.offset(tensors[1].view, seat.item, 0, x);
    Scalar* bands[4];
#pragma unroll
    for (int i = 1; i < 4; ++i)
      bands[i] = opaque(static_cast<Scalar*>(tensors[i].view.data) + offset);

#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const unsigned row = lesser<unsigned>(first_row + i, first_row + i - tile_.y.axis.length[1]);
      const unsigned place = row * tensors[1].view.stride[0];
      filter(lines + i * Shape::kPitch, taps, [&](int, Real low, Real high) {
        store_if(i < rows, bands[2], place, low);
        store_if(i < rows, bands[3], place, high);
      });
      filter(lines + (kGroup + i) * Shape::kPitch, taps,
             [&](int, Real, Real high) { store_if(i < rows, bands[1], place, high); });
      filter(lines + (2 * kGroup + i) * Shape::kPitch, taps,
             [&](int, Real low, Real) { coarse[i * Shape::kHalfPitch] = low; });
    }
  }

  // A quarter of the threads take each quarter of the lines.
  PTWT_INLINE void filter_coarse_lines(const Taps<Real, X>& taps) const {
    constexpr int kRows = kGroup / 4;
    const PlaneSeat seat(tile_, 2, 4);
    const int x = tile_.x.start + seat.index;
    if (!seat.is_taken || x >= tile_.x.stop) return;
    const Real* lines = coarse_line(seat.part * kRows) +
                        seat.item * tile_.arguments.width[1].value + 2 * seat.index;
    const PlaneTensor* tensors = tile_.arguments.band[1];
    const int64 offset = tile_.share.offset(tensors[0].view, seat.item, 0, x);
    const auto band = [&](int high) {
      void* data = seat.part < 2 ? tensors[high].view.data : tensors[2 + high].view.data;
      return opaque(static_cast<Scalar*>(data) + offset);
    };
    Scalar* const bands[] = {band(0), band(1)};
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const int row = tile_.y.start + seat.part % 2 * kRows + i;
      const unsigned place = static_cast<unsigned>(row) * tensors[0].view.stride[0];
      filter(lines + i * Shape::kHalfPitch, taps, [&](int, Real low, Real high) {
        store_if(row < tile_.y.stop, bands[0], place, low);
        store_if(row < tile_.y.stop, bands[1], place, high);
      });
    }
  }

 private:
  // The third group, after level 1 along x.
  PTWT_INLINE static Real* coarse_line(int index) {
    return Shape::line(3 * kGroup) + index * Shape::kHalfPitch;
  }

  // The first position of `level` that the tile reads.
  PTWT_INLINE static int first_of(const PlaneRange& range, int level) {
    const int coarse = range.axis.shift + 2 * range.start;
    return level == 1 ? coarse : range.axis.shift + 2 * coarse;
  }

  // The coefficients of level 1 that the tile stores. They follow its halo, and may wrap.
  PTWT_INLINE static int own_count(const PlaneRange& range) {
    const int end =
        range.axis.wraps ? 2 * range.stop : lesser(2 * range.stop, range.axis.length[1]);
    return greater(end - 2 * range.start, 0);
  }

  template <class Emit>
  PTWT_INLINE static void filter(const Real* from, const Taps<Real, X>& taps, Emit emit) {
    Real window[X::kLength];
    read_window<1>(window, from);
    taps.down(window, emit);
  }

  // Sets the margins among the tile's positions of `level`, which lie kStride apart.
  template <class AnyFilter, int kStride>
  PTWT_INLINE static void extend(const PlaneRange& range, int level, Real* positions) {
    range.for_each_margin(level, [&](int side, int sample) {
      Real* end = positions + (sample - first_of(range, level)) * kStride;
      const PlaneMargin* margins = range.axis.margin[level][side];
      const Real anchor = *end;
      Real values[AnyFilter::kLength];
#pragma unroll
      for (int i = 1; i < AnyFilter::kLength; ++i) {
        const PlaneMargin margin = margins[i];
        values[i] =
            weighed<Real>(margin.weight, margin.anchor, 0, end[margin.sample * kStride], anchor, 0);
      }
#pragma unroll
      for (int i = 1; i < AnyFilter::kLength; ++i) {
        if (margins[i].position != 0) end[margins[i].position * kStride] = values[i];
      }
    });
  }

  // Registers cannot be indexed, so the values pass through the thread's own place in the lines.
  template <int kCount>
  PTWT_INLINE void extend_column(Real (&values)[kCount], Real* own, int level) const {
    if (!tile_.y.has_margins()) return;
#pragma unroll
    for (int i = 0; i < kCount; ++i) own[i * Shape::kPitch] = values[i];
    extend<Y, Shape::kPitch>(tile_.y, level, own);
#pragma unroll
    for (int i = 0; i < kCount; ++i) values[i] = own[i * Shape::kPitch];
  }

  const PlaneTile& tile_;
};

template <class Shape>
PTWT_KERNEL(Shape::kColumns, Shape::kBlocks)
planes_down(PTWT_PARAMETER(PlanesArguments) arguments,
            PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Y>) y_values,
            PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::X>) x_values) {
  const PlaneTile tile{arguments};
  const PlaneDown<Shape> plane(tile);
  const Taps<typename Shape::Real, typename Shape::X> x_taps(x_values, arguments.x.taps,
                                                             tile.share);
  if (thread_index() == thread_count() - 1) {
    read_ahead(arguments.signal.ahead, arguments.signal.view.data, arguments.batch);
  }

  plane.filter_columns({y_values, arguments.y.taps, tile.share});
  PTWT_BARRIER();  // the lines wait for all columns
  if (tile.x.has_margins()) {
    plane.template extend_lines<0>();
    PTWT_BARRIER();  // the windows at the ends wait for the margins
  }
  plane.filter_lines(x_taps);
  PTWT_BARRIER();  // level 2 waits for whole lines
  if (tile.x.has_margins()) {
    plane.template extend_lines<1>();
    PTWT_BARRIER();  // the windows at the ends wait for the margins
  }
  plane.filter_coarse_lines(x_taps);
}

}  // namespace ptwt
