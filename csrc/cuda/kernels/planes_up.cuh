// The up map of two levels along two axes. See plane.cuh.
//
// Each level goes along y and then along x, and the two bands of x alternate in its lines. Margins
// are made apart from the tile, from the coefficients at the ends. Along y a thread folds them onto
// its own column. Along x it sums them up as *corrections* of the F samples at each end of a line.
#pragma once

#include "cuda/kernels/plane.cuh"

namespace ptwt {

// Makes the tile's part of level kLevel from the bands of the next.
template <class Shape, int kLevel>
class PlaneUp {
  using Scalar = typename Shape::Scalar;
  using Real = typename Shape::Real;
  using Y = typename Shape::Y;
  using X = typename Shape::X;
  static constexpr int kFineWindow = kPlaneRows / 2 + Y::kHistory;
  static constexpr int kCoarseLines = round_up(kFineWindow, 2);
  static constexpr int kLines = kLevel == 0 ? kPlaneRows : kCoarseLines;
  static constexpr int kWindow = kLines / 2 + Y::kHistory;

 public:
  PTWT_INLINE explicit PlaneUp(const PlaneTile& tile) : tile_(tile), seat_(tile, kLevel + 1, 2) {}

  // Half of the threads take each band along x.
  PTWT_INLINE void start_loads() {
    if (!seat_.is_taken) return;
#pragma unroll
    for (int high = 0; high < 2; ++high) {
      if (!high && has_approximation()) continue;
      const Source own = source(high);
      tile_.y.load(loaded_[high], own.column, own.stride, kLevel + 1,
                   first_coefficient<Y>(tile_.y));
    }
  }

  PTWT_INLINE void filter_columns(const Taps<Real, Y>& taps) const {
    if (!seat_.is_taken) return;
    const int place = seat_.item * width(kLevel + 1) + seat_.index;
    const Real* approximations = approximation_line(0) + place;
    Real windows[2][kWindow];
#pragma unroll
    for (int i = 0; i < kWindow; ++i) {
      windows[0][i] =
          has_approximation() ? approximations[i * Shape::kHalfPitch] : widen(loaded_[0][i]);
      windows[1][i] = widen(loaded_[1][i]);
    }
    Real samples[kLines];
    taps.up(windows[0], windows[1], samples);
    Real* own = Shape::line(0) + 2 * place + seat_.part;
#pragma unroll
    for (int i = 0; i < kLines; ++i) own[i * Shape::kPitch] = samples[i];

    tile_.y.for_each_margin(kLevel, [&](int side, int sample) {
      const Source sources[] = {source(0), source(1)};
      Real* end = own + (sample - first_sample<Y>(tile_.y)) * Shape::kPitch;
      fold<Shape::kPitch>(tile_.y, side, taps, end, [&](int k, int high) {
        return !high && has_approximation()
                   ? approximations[(k - first_coefficient<Y>(tile_.y)) * Shape::kHalfPitch]
                   : load(sources[high].column + k * sources[high].stride);
      });
    });
  }

  // A thread takes a line.
  PTWT_INLINE void correct_lines(const Taps<Real, X>& taps) const {
#pragma unroll 1
    for (unsigned i = thread_index(); i < tile_.share.items * kLines; i += thread_count()) {
      const int first = i / kLines * width(kLevel + 1) - first_coefficient<X>(tile_.x);
      const Real* line = Shape::line(i % kLines);
      tile_.x.for_each_margin(kLevel, [&](int side, int) {
        Real* zone = corrections(i / kLines, i % kLines) + side * X::kLength;
#pragma unroll
        for (int j = 0; j < X::kLength; ++j) zone[j] = 0;
        fold<1>(tile_.x, side, taps, zone + side * (X::kLength - 1),
                [&](int k, int high) { return line[2 * (first + k) + high]; });
      });
    }
  }

  // A thread makes a sample of each line, with the half of the taps that its parity selects. At
  // level 1, half of the threads take each half of the lines.
  PTWT_INLINE void filter_lines(const Taps<Real, X>& taps) const {
    constexpr int kGroup = kLevel == 0 ? 8 : kLines / 2;
    const PlaneSeat seat(tile_, kLevel, kLevel + 1);
    const int sample = first_sample<X>(tile_.x) + seat.index;
    if (!seat.is_taken || (kLevel == 0 && !is_own(tile_.x, sample))) return;
    Real weights[X::kLength];
#pragma unroll
    for (int j = 0; j < X::kLength; ++j) {
      const int tap = j % 2 * X::kLength + X::kLength - 2 - j / 2 * 2;
      weights[j] = seat.index % 2 ? taps[tap + 1] : taps[tap];
    }
    const int from_end = sample - tile_.x.axis.length[kLevel];
    const bool is_left = tile_.x.has_margin[kLeft] && sample < X::kLength;
    const bool is_right = tile_.x.has_margin[kRight] && is_below(from_end + X::kLength, X::kLength);
    const int slot = is_left ? sample : 2 * X::kLength + from_end;

    const auto filter_group = [&](int first, auto emit) {
      Real sums[kGroup] = {};
      if (is_left || is_right) {
#pragma unroll
        for (int i = 0; i < kGroup; ++i) sums[i] = corrections(seat.item, first + i)[slot];
      }
      const Real* lines = Shape::line(first) + 2 * (seat.item * width(kLevel + 1) + seat.index / 2);
#pragma unroll
      for (int i = 0; i < kGroup; ++i) {
        Real window[X::kLength];
        read_window<1>(window, lines + i * Shape::kPitch);
#pragma unroll
        for (int j = 0; j < X::kLength; ++j) sums[i] += weights[j] * window[j];
        emit(i, sums[i]);
      }
    };

    if constexpr (kLevel == 1) {
      Real* own = approximation_line(seat.part * kGroup) + seat.item * width(1) + seat.index;
      filter_group(seat.part * kGroup, [&](int i, Real sum) { own[i * Shape::kHalfPitch] = sum; });
    } else {
      const PlaneTensor& signal = tile_.arguments.signal;
      Scalar* column = tile_.column<Scalar>(signal, seat.item, sample);
#pragma unroll 1
      for (int first = 0; first < kLines; first += kGroup) {
        const int row = first_sample<Y>(tile_.y) + first;
        const auto with = [&](bool are_all_own) {
          filter_group(first, [&](int i, Real sum) {
            store_if(are_all_own || is_own(tile_.y, row + i), column,
                     static_cast<unsigned>(row + i) * signal.view.stride[0], sum);
          });
        };
        is_own(tile_.y, row) && is_own(tile_.y, row + kGroup - 1) ? with(true) : with(false);
      }
    }
  }

 private:
  struct Source {
    const Scalar* column;
    unsigned stride;
  };

  PTWT_INLINE Source source(int high) const {
    const PlaneTensor& tensor = tile_.arguments.band[kLevel][2 * high + seat_.part];
    const int k = tile_.x.source_of(kLevel + 1, first_coefficient<X>(tile_.x) + seat_.index);
    return {tile_.column<const Scalar>(tensor, seat_.item, k),
            static_cast<unsigned>(tensor.view.stride[0])};
  }

  // Whether this thread's low band along y is the approximation that the block has made.
  PTWT_INLINE bool has_approximation() const { return kLevel == 0 && seat_.part == 0; }

  PTWT_INLINE int width(int level) const { return tile_.arguments.width[level].value; }

  PTWT_INLINE static Real* approximation_line(int index) {
    return Shape::line(kPlaneRows) + index * Shape::kHalfPitch;
  }

  // F for each side. The odd pitch spreads the lines over the banks.
  PTWT_INLINE static Real* corrections(int item, int line) {
    return approximation_line(kCoarseLines) + (item * kPlaneRows + line) * (2 * X::kLength + 1);
  }

  // Tiles begin where their first coefficient of level 1 is the first of a pair.
  template <class AnyFilter>
  PTWT_INLINE static int first_sample(const PlaneRange& range) {
    return kLevel == 0 ? range.axis.shift + 2 * range.start : range.start - AnyFilter::kHistory;
  }
  template <class AnyFilter>
  PTWT_INLINE static int first_coefficient(const PlaneRange& range) {
    return ((first_sample<AnyFilter>(range) - range.axis.shift) >> 1) - AnyFilter::kHistory;
  }

  // Of a sample of the signal that the tile makes.
  PTWT_INLINE static bool is_own(const PlaneRange& range, int sample) {
    return is_below(sample, lesser(range.axis.shift + 2 * range.stop, range.axis.length[0]));
  }

  // Adds a margin to the samples that lie kStride apart around `end`.
  template <int kStride, class AnyFilter, class CoefficientAt>
  PTWT_INLINE static void fold(const PlaneRange& range, int side, const Taps<Real, AnyFilter>& taps,
                               Real* end, CoefficientAt coefficient_at) {
    constexpr int kHistory = AnyFilter::kHistory;
    const int first = side * range.axis.length[kLevel + 1] - 1 - kHistory;
    Real windows[2][2 * kHistory + 1];
#pragma unroll
    for (int i = 0; i < 2 * (2 * kHistory + 1); ++i) {
      const bool exists = (i / 2 <= kHistory) == (side == kRight);
      windows[i % 2][i / 2] = exists ? coefficient_at(first + i / 2, i % 2) : Real(0);
    }
    Real values[AnyFilter::kLength];
    taps.up(windows[0], windows[1], values);

    Real onto_anchor = 0;
#pragma unroll
    for (int i = 1; i < AnyFilter::kLength; ++i) {
      const PlaneMargin margin = range.axis.margin[kLevel][side][i];
      if (margin.weight != 0) end[margin.sample * kStride] += margin.weight * values[i];
      if (margin.anchor != 0) onto_anchor += margin.anchor * values[i];
    }
    *end += onto_anchor;
  }

  const PlaneTile& tile_;
  const PlaneSeat seat_;
  // Not widened before it is used: that would wait for the load.
  Scalar loaded_[2][kWindow];
};

template <class Shape>
PTWT_KERNEL(Shape::kColumns, Shape::kBlocks)
planes_up(PTWT_PARAMETER(PlanesArguments) arguments,
          PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Y>) y_values,
          PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::X>) x_values) {
  using Real = typename Shape::Real;
  const PlaneTile tile{arguments};
  const Taps<Real, typename Shape::Y> y_taps(y_values, arguments.y.taps, tile.share);
  const Taps<Real, typename Shape::X> x_taps(x_values, arguments.x.taps, tile.share);

  PlaneUp<Shape, 1> coarse(tile);
  coarse.start_loads();
  if (const int band = thread_count() - 1 - thread_index(); band < 8) {
    const PlaneTensor& tensor = arguments.band[band / 4][band % 4];
    read_ahead(tensor.ahead, tensor.view.data, arguments.batch);
  }
  coarse.filter_columns(y_taps);
  PlaneUp<Shape, 0> fine(tile);
  fine.start_loads();
  PTWT_BARRIER();  // the lines wait for all columns
  if (tile.x.has_margins()) {
    coarse.correct_lines(x_taps);
    PTWT_BARRIER();  // the samples at the ends wait for their corrections
  }
  coarse.filter_lines(x_taps);
  PTWT_BARRIER();  // the columns wait for the approximation, and until the lines have been read

  fine.filter_columns(y_taps);
  PTWT_BARRIER();  // the lines wait for all columns
  if (tile.x.has_margins()) {
    fine.correct_lines(x_taps);
    PTWT_BARRIER();  // the samples at the ends wait for their corrections
  }
  fine.filter_lines(x_taps);
}

}  // namespace ptwt
