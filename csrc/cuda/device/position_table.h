// The boundary rule as a table in shared memory, for kernels that slide along an axis. The planners
// need its size. positions.cuh fills it and shows an example.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

// The pairs that a block makes along one axis. They are pairs of coefficients going down, and pairs
// of samples going up.
struct PairRange {
  int first;
  int count;
};

// The three weights of an Extension. They grow with the distance from the signal, and a byte holds
// them for any filter that fits into registers.
struct alignas(4) PositionWeights {
  signed char sample;
  signed char first;
  signed char last;

  PTWT_INLINE static PositionWeights of(const Extension<int>& extension) {
    return {static_cast<signed char>(extension.weight), static_cast<signed char>(extension.first),
            static_cast<signed char>(extension.last)};
  }
  PTWT_INLINE bool is_copy() const { return sample == 1 && first == 0 && last == 0; }
};

// Each array has an entry for each position that a block reads.
template <int kSize>
struct PositionTable {
  // This is Extension::sample times the stride of the axis.
  alignas(16) unsigned offset[kSize];
  // This is Extension::weight as a float, which spares the threads a slow conversion.
  alignas(16) float weight[kSize];
  PositionWeights weights[kSize];
};

}  // namespace ptwt
