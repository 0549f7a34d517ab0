// The four filters of an orthogonal wavelet from the angles of its lattice, and the gradient of
// those angles. ptwt_fast/nn/_lattice.py defines the lattice and its stages.
//
// The work is tiny, and the point is only to do it in one call. So both back ends run the functions
// of this file, with one thread for each channel. A thread keeps the low-pass filter, and going
// backwards its gradient, in a workspace of its own. On the GPU that is shared memory:
//
//   | filter, F | gradient, F | 1 unused |  for thread 0, then the same for thread 1, and so on
//
// EXAMPLE. One angle makes F = 4 taps, which are two pairs. They begin as Haar's (r, r), (0, 0),
// where r is sqrt(1/2). The angle 0 has the direction (1, 0), so its stage delays the first member
// of each pair, and rec_lo is (0, r), (r, 0).
#pragma once

#include "common/portable.h"

namespace ptwt::lattice {

constexpr int kMostStages = 63;
// The workspaces of so many threads fit the shared memory of any GPU.
constexpr int kThreads = 16;

// A tensor with a row for each channel. Strides count elements.
struct Rows {
  void* data;
  int64 channel_stride;
  int64 stride;

  template <class T>
  PTWT_INLINE T& at(int64 channel, int index) const {
    return static_cast<T*>(data)[channel * channel_stride + index * stride];
  }
};

// The slots of a plan. The filters are doubles. Going backwards, their slots have their gradients.
enum Slot { kAngles, kDecLo, kDecHi, kRecLo, kRecHi, kGradientOfAngles, kSlots };

struct Arguments {
  Rows tensor[kSlots];
  int64 channels;
  int stages;

  PTWT_INLINE int taps() const { return 2 * stages + 2; }
  // An odd size keeps the threads of a GPU off each other's banks.
  PTWT_INLINE int workspace_size() const { return 2 * taps() + 1; }
};

struct UnitVector {
  double cosine;
  double sine;

  PTWT_INLINE double along(const double* pair) const { return cosine * pair[0] + sine * pair[1]; }
  PTWT_INLINE double across(const double* pair) const { return cosine * pair[1] - sine * pair[0]; }
};

// Moves each pair's component along the direction to the next pair, or with kUndoes to the one
// before. The pairs form a ring. That makes a stage orthogonal, so undoing it is its transpose too.
template <bool kUndoes>
PTWT_INLINE void apply_stage(double* filter, int taps, UnitVector direction) {
  double arriving = direction.along(filter + (kUndoes ? 0 : taps - 2));
  for (int i = 0; i < taps; i += 2) {
    double* const pair = filter + (kUndoes ? taps - 2 - i : i);
    const double leaving = direction.along(pair);
    pair[0] += (arriving - leaving) * direction.cosine;
    pair[1] += (arriving - leaving) * direction.sine;
    arriving = leaving;
  }
}

// Returns the gradient of a stage's angle, given its input and the gradient of its result.
PTWT_INLINE double gradient_of_angle(const double* filter, const double* gradient, int taps,
                                     UnitVector direction) {
  double sum = 0;
  for (int i = 0; i < taps; i += 2) {
    const double* const earlier = filter + (i == 0 ? taps : i) - 2;
    const double change[2] = {earlier[0] - filter[i], earlier[1] - filter[i + 1]};
    sum += direction.along(gradient + i) * direction.across(change) +
           direction.across(gradient + i) * direction.along(change);
  }
  return sum;
}

// Writes the filters of one channel, or with kIsBackward the gradient of its angles.
template <class Angle, bool kIsBackward, class DirectionOf>
PTWT_INLINE void run_channel(const Arguments& arguments, int64 channel, double* workspace,
                             DirectionOf direction_of) {
  const int taps = arguments.taps();
  const auto direction = [&](int stage) {
    // NVRTC 13.5 needs this `template` inside a lambda, though the language does not.
    return direction_of(arguments.tensor[kAngles].template at<Angle>(channel, stage));
  };
  double* const filter = workspace;
  double* const gradient = workspace + taps;
  for (int j = 0; j < taps; ++j) filter[j] = j < 2 ? 0.70710678118654752440 : 0;
  for (int stage = 0; stage < arguments.stages; ++stage) {
    apply_stage<false>(filter, taps, direction(stage));
  }

  // Each tap of the low-pass filter is one tap of each of the four.
  for (int j = 0; j < taps; ++j) {
    double& rec_lo = arguments.tensor[kRecLo].at<double>(channel, j);
    double& dec_lo = arguments.tensor[kDecLo].at<double>(channel, taps - 1 - j);
    double& rec_hi = arguments.tensor[kRecHi].at<double>(channel, taps - 1 - j);
    double& dec_hi = arguments.tensor[kDecHi].at<double>(channel, j);
    const double sign = j % 2 == 0 ? -1 : 1;
    if constexpr (kIsBackward) {
      gradient[j] = rec_lo + dec_lo + sign * (rec_hi + dec_hi);
    } else {
      rec_lo = dec_lo = filter[j];
      rec_hi = dec_hi = sign * filter[j];
    }
  }

  if constexpr (kIsBackward) {
    for (int stage = arguments.stages - 1; stage >= 0; --stage) {
      const UnitVector own = direction(stage);
      apply_stage<true>(filter, taps, own);
      arguments.tensor[kGradientOfAngles].at<Angle>(channel, stage) =
          static_cast<Angle>(gradient_of_angle(filter, gradient, taps, own));
      apply_stage<true>(gradient, taps, own);
    }
  }
}

}  // namespace ptwt::lattice
