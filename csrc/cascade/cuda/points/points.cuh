// The kernels that make one point for each thread. arguments.h describes the family.
//
// The filter's length is not known at compile time. So every product is rounded, as those of a
// two-tap filter have to be: see Filter::term().
#pragma once

#include "cascade/cuda/points/arguments.h"
#include "cuda/device/filter.cuh"

namespace ptwt {

// This only sizes the parameter for the taps. The true length is that of the axis.
template <bool kTapsInMemory>
using PointsFilter = Filter<kMaxTapsByValue, 1, kTapsInMemory>;

// A point's indices, worked out from its number. `length` is that of the axis in the result.
struct Point {
  int64 outer[kOuterAxes];
  int64 item;
  int64 index;  // along the axis
  int64 lane;

  PTWT_INLINE Point(const PointsArguments& arguments, int64 length, int64 number) {
    const auto pop = [&](int64 base) {
      const int64 digit = number % base;
      number /= base;
      return digit;
    };
    lane = pop(arguments.lanes);
    index = pop(length);
    item = pop(arguments.items);
    outer[1] = pop(arguments.outer_minor);
    outer[0] = number;
  }

  template <class AnyView>
  PTWT_INLINE int64 outer_offset(const AnyView& view) const {
    return outer[0] * view.outer_stride[0] + outer[1] * view.outer_stride[1];
  }

  // The address of this point's item and lane in a tensor, at any index along the axis.
  template <class Scalar>
  PTWT_INLINE Scalar* at(const View<int64, 1>& view, int64 along_axis) const {
    return static_cast<Scalar*>(view.data) + outer_offset(view) + item * view.item_stride +
           along_axis * view.stride[0] + lane * view.lane_stride;
  }
};

// Calls visit(point) for this thread's points.
template <class Visit>
PTWT_INLINE void for_each_point(const PointsArguments& arguments, int64 length, Visit visit) {
  const int64 step = static_cast<int64>(block_count()) * kPointsThreads;
  for (int64 number = static_cast<int64>(block_index()) * kPointsThreads + thread_index();
       number < arguments.results; number += step) {
    visit(Point(arguments, length, number));
  }
}

template <class Scalar, bool kTapsInMemory>
PTWT_KERNEL(kPointsThreads, 1)
points_down(PTWT_PARAMETER(PointsArguments) arguments,
            PTWT_PARAMETER(TapValues<RealOf<Scalar>, PointsFilter<kTapsInMemory>>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  const Axis<int64>& axis = arguments.axis;
  for_each_point(arguments, axis.band_length, [&](const Point& point) {
    const Taps<Real, PointsFilter<kTapsInMemory>> taps(tap_values, arguments.taps, point);
    const auto sample_at = [&](int64 i) { return load(point.at<Scalar>(arguments.signal, i)); };
    Real low = 0;
    Real high = 0;
    for (int tap = 0; tap < axis.filter_length; ++tap) {
      const Extension<int64> extension = axis.extension(axis.shift + 2 * point.index + tap);
      const Real value = extended_value<Real>(extension, axis.length, sample_at);
      low += rounded_product(taps[tap], value);
      high += rounded_product(taps[axis.filter_length + tap], value);
    }
    store(point.at<Scalar>(arguments.band[0], point.index), low);
    store(point.at<Scalar>(arguments.band[1], point.index), high);
  });
}

template <class Scalar, bool kTapsInMemory>
PTWT_KERNEL(kPointsThreads, 1)
points_up(PTWT_PARAMETER(PointsArguments) arguments,
          PTWT_PARAMETER(TapValues<RealOf<Scalar>, PointsFilter<kTapsInMemory>>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  const Axis<int64>& axis = arguments.axis;
  for_each_point(arguments, axis.length, [&](const Point& point) {
    const Taps<Real, PointsFilter<kTapsInMemory>> taps(tap_values, arguments.taps, point);

    // spread_to(position) is what the coefficients add up to at one position of the extended
    // signal.
    const auto spread_to = [&](int64 position) {
      Real sum = 0;
      axis.for_each_coefficient(position, [&](int64 k, int tap) {
        sum += rounded_product(taps[tap], load(point.at<Scalar>(arguments.band[0], k)));
        sum += rounded_product(taps[axis.filter_length + tap],
                               load(point.at<Scalar>(arguments.band[1], k)));
      });
      return sum;
    };

    // A sample gets its own position, and its images in both margins.
    Real sum = spread_to(point.index);
    for (int side = kLeft; side <= kRight; ++side) {
      if (!axis.folds_onto(side, point.index, point.index + 1)) continue;
      axis.for_each_image(point.index, side, [&](int64 position, int weight) {
        sum += Real(weight) * spread_to(position);
      });
    }
    store(point.at<Scalar>(arguments.signal, point.index), sum);
  });
}

// One stationary level in either direction. common/dilation.h gives the two sums.
template <class Scalar, bool kTapsInMemory, bool kIsDown>
PTWT_KERNEL(kPointsThreads, 1)
stationary_points(PTWT_PARAMETER(PointsArguments) arguments,
                  PTWT_PARAMETER(TapValues<RealOf<Scalar>, PointsFilter<kTapsInMemory>>)
                      tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  const DilatedAxis<int64>& axis = arguments.dilated;
  for_each_point(arguments, axis.length, [&](const Point& point) {
    const Taps<Real, PointsFilter<kTapsInMemory>> taps(tap_values, arguments.taps, point);
    Real sums[2] = {};
    for (int j = 0; j < axis.filter_length; ++j) {
      const int64 sample = axis.window(point.index, j);
      const int tap = kIsDown ? j : axis.filter_length - 1 - j;
#pragma unroll
      for (int band = 0; band < 2; ++band) {
        const View<int64, 1>& input = kIsDown ? arguments.signal : arguments.band[band];
        const Real value = sample < 0 ? Real(0) : load(point.at<Scalar>(input, sample));
        sums[band] += rounded_product(taps[band * axis.filter_length + tap], value);
      }
    }
    if constexpr (kIsDown) {
      store(point.at<Scalar>(arguments.band[0], point.index), sums[0]);
      store(point.at<Scalar>(arguments.band[1], point.index), sums[1]);
    } else {
      store(point.at<Scalar>(arguments.signal, point.index), sums[0] + sums[1]);
    }
  });
}

}  // namespace ptwt
