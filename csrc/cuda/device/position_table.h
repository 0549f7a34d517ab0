// The boundary rule as a table, for the kernels that slide along an axis. See positions.cuh.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

// The pairs along one axis that a block makes: coefficients (down) or pairs of samples (up).
struct PairRange {
  int first;
  int count;
};

// An Extension without its sample. A byte is enough for any filter that fits registers.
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

template <int kSize>
struct PositionTable {
  alignas(16) unsigned offset[kSize];  // of Extension::sample
  alignas(16) float weight[kSize];     // Extension::weight again, which saves a slow conversion
  PositionWeights weights[kSize];
};

}  // namespace ptwt
