// Both maps for a group whose filters are cut into pieces. arguments.h describes the family.
#pragma once

#include "continuous/cuda/rounds.cuh"

namespace ptwt::bank {

// A block owns half a short window's results, as in repair.cuh.
template <class Access, class Real = typename Access::Real,
          int kSize = largest_short_size(sizeof(Real))>
PTWT_KERNEL(block_threads(kSize), blocks_per_multiprocessor(kSize, sizeof(Real)))
cut(PTWT_PARAMETER(Arguments) a) {
  wait_for_earlier_kernels();
  const Bundle bundle(a);
  const Window window(a, bundle.block);
  if constexpr (Access::kIsDown) {
    for (int index = bundle.first * Access::kFilterParts; index < bundle.end * Access::kFilterParts;
         ++index) {
      const int f = index / Access::kFilterParts, part = index % Access::kFilterParts;
      const int scale = a.filters[f].scale[part];
      if (scale >= 0) sum_in_rounds<Access>(a, Fft<Real, kSize>(), window, f, f + 1, part, scale);
    }
  } else {
    Access::clear_blanks(a, window, 0, thread_index(), block_threads(kSize));
    sum_in_rounds<Access>(a, Fft<Real, kSize>(), window, bundle.first, bundle.end, 0, 0);
  }
}

}  // namespace ptwt::bank
