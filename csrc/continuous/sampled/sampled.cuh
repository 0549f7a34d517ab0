// The kernel that sampled.h describes.
#pragma once

#include "continuous/sampled/sampled.h"
#include "cuda/device/intrinsics.cuh"

namespace ptwt::sampled {

struct DeviceMath {
  static PTWT_INLINE double exponential(double x) { return ptwt::exponential(x); }
  static PTWT_INLINE double square_root(double x) { return ptwt::square_root(x); }
  static PTWT_INLINE Complex turn(double x) {
    Complex result;
    sine_and_cosine_of_pi_times(x, result.im, result.re);
    return result;
  }
};

template <class Real>
PTWT_KERNEL(kThreads, 1)
sampled_taps(PTWT_PARAMETER(Arguments) a) {
  wait_for_earlier_kernels();
  const int64 block = a.first_block + block_index();
  const int64 blocks_per_scale = ceil_div(a.taps_per_scale(), kThreads);
  const int64 index = block % blocks_per_scale * kThreads + thread_index();
  if (index < a.taps_per_scale()) write_tap<Real, DeviceMath>(a, block / blocks_per_scale, index);
}

}  // namespace ptwt::sampled
