// The gradient of the taps of one level along one axis. arguments.h describes its jobs and slices.
//   result[b][j] = sum of band[b][k] * e[shift + 2k + j] over k, the items and the lanes
// Here e is the extended signal. A stationary level has member j of the window of k in its place.
//
// The plan fixes the order of every sum, so the result is the same from run to run.
#pragma once

#include "cascade/cuda/points/points.cuh"

namespace ptwt {

// How many blocks are to fit a multiprocessor. A thread waits for the loads of each point, so there
// are as many as leave it the registers for its sums.
template <class Scalar, int kTaps>
constexpr int kCorrelateBlocks = kTaps * sizeof(RealOf<Scalar>) <= 16   ? 4
                                 : kTaps * sizeof(RealOf<Scalar>) <= 32 ? 3
                                                                        : 2;

template <class Scalar, int kTaps, bool kIsStationary>
PTWT_KERNEL(kPointsThreads, (kCorrelateBlocks<Scalar, kTaps>))
correlate(PTWT_PARAMETER(CorrelateArguments) arguments) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  const PointsArguments& points = arguments.points;
  const Axis<int64>& axis = points.axis;
  const int64 band_length = axis.band_length;
  const int64 per_outer = points.items * band_length * points.lanes;
  const int tap_groups = ceil_div(axis.filter_length, kTaps);
  const Point jump(points, band_length, kPointsThreads);  // the distance between a thread's points
  auto* shared = reinterpret_cast<Real(*)[kPointsThreads]>(shared_memory());

  for (int64 job = block_index(); job < arguments.jobs; job += block_count()) {
    const int first_tap = static_cast<int>(job % tap_groups) * kTaps;
    const int64 slice = job / tap_groups % arguments.slices;
    const int64 outer_start = job / tap_groups / arguments.slices * per_outer;
    const int64 begin = slice * arguments.slice_size + thread_index();
    const int64 end = lesser((slice + 1) * arguments.slice_size, per_outer);

    // Add up this thread's points of the slice.
    Real sums[2][kTaps] = {};
    Point point(points, band_length, outer_start + begin);
    for (int64 number = begin; number < end; number += kPointsThreads) {
      const Real low = load(point.at<Scalar>(points.band[0], point.index));
      const Real high = load(point.at<Scalar>(points.band[1], point.index));
      const Scalar* signal = point.at<Scalar>(points.signal, 0);
      const auto sample_at = [&](int64 i) { return load(signal + i * points.signal.stride[0]); };
      const int64 first = axis.shift + 2 * point.index + first_tap;

      // Read what the job's taps are multiplied by at this point. Taps past the end of the filter
      // are summed too, and dropped at the end.
      Real window[kTaps];
      if constexpr (kIsStationary) {
#pragma unroll
        for (int j = 0; j < kTaps; ++j) {
          const int64 sample = points.dilated.window(point.index, first_tap + j);
          window[j] = sample < 0 ? Real(0) : sample_at(sample);
        }
      } else if (first >= 0 && first + kTaps <= axis.length) {
#pragma unroll
        for (int j = 0; j < kTaps; ++j) window[j] = sample_at(first + j);
      } else {
#pragma unroll
        for (int j = 0; j < kTaps; ++j) {
          window[j] = extended_value<Real>(axis.extension(first + j), axis.length, sample_at);
        }
      }
#pragma unroll
      for (int j = 0; j < kTaps; ++j) {
        sums[0][j] += low * window[j];
        sums[1][j] += high * window[j];
      }

      // Go to the next point. Adding with carries spares the loop any division.
      point.lane += jump.lane;
      point.index += jump.index + (point.lane >= points.lanes);
      point.item += jump.item + (point.index >= band_length);
      if (point.lane >= points.lanes) point.lane -= points.lanes;
      if (point.index >= band_length) point.index -= band_length;
    }

    // Add up the sums of all threads, in a tree.
#pragma unroll
    for (int i = 0; i < 2 * kTaps; ++i) shared[i][thread_index()] = sums[i / kTaps][i % kTaps];
    for (int half = kPointsThreads / 2; half >= 1; half /= 2) {
      block_barrier();  // each thread waits for the sum that its partner wrote in the last round
      if (thread_index() >= half) continue;
#pragma unroll
      for (int i = 0; i < 2 * kTaps; ++i) {
        shared[i][thread_index()] += shared[i][thread_index() + half];
      }
    }

    // Write the slice's partial result, which is laid out as the tap tensor is.
    if (thread_index() == 0) {
      const Point corner(points, band_length, outer_start);
      Real* result = static_cast<Real*>(points.taps.data) + corner.outer_offset(points.taps) +
                     slice * arguments.slice_stride + first_tap;
      for (int j = 0; j < lesser(kTaps, axis.filter_length - first_tap); ++j) {
        result[j] = shared[j][0];
        result[axis.filter_length + j] = shared[kTaps + j][0];
      }
    }
    block_barrier();  // the next job's writes wait until thread 0 has read the last sums
  }
}

}  // namespace ptwt
