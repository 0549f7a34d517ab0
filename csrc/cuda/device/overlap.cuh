// The waiting of a kernel that may overlap with its neighbours, which overlap.h describes.
#pragma once

#include "cuda/device/intrinsics.cuh"
#include "cuda/device/overlap.h"

namespace ptwt {

// Such a kernel makes one of these first, in place of calling wait_for_earlier_kernels().
//
// The first launch of a run waits before it lets the next start, so all earlier work has ended
// before any of them touches a tensor. In each of the others, the last block waits as it ends. So
// whatever waits for the last launch has waited for them all.
class Turn {
 public:
  PTWT_INLINE explicit Turn(const Overlap& overlap) : overlap_(overlap) {
    if (!overlap.with_previous) wait_for_earlier_kernels();
    if (overlap.with_next) let_next_kernel_start();
  }

  PTWT_INLINE ~Turn() {
    if (overlap_.with_previous && block_index() == block_count() - 1) wait_for_earlier_kernels();
  }

 private:
  const Overlap& overlap_;
};

}  // namespace ptwt
