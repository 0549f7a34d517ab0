// All levels along one axis of a cell, in registers. arguments.h describes the family.
#pragma once

#include "cuda/device/filter.cuh"
#include "packets/cells/arguments.h"

namespace ptwt {

// Filters values in place. Their index has kLevels bits for the axis, from bit `lowest` on. After
// level l (from 0), bit `lowest + l` says whether a value is high-pass. The signal has `held`
// samples from the cell's start on.
template <int kLevels, bool kIsDown, class Real, int kCount, class AnyTaps>
PTWT_INLINE void filter_cell(Real (&values)[kCount], int lowest, const PacketCellAxis& axis,
                             int held, const AnyTaps& taps) {
  // The four taps are a matrix, which the up map transposes.
  const Real matrix[] = {taps[0], taps[kIsDown ? 1 : 2], taps[kIsDown ? 2 : 1], taps[3]};
  const bool completes = axis.completes && held < 1 << kLevels;

  // Calls visit(a, b, sample) for each two values that a level combines. `sample` is the first
  // sample of the cell that b is made from.
  const auto for_each_pair = [&](int level, auto visit) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const int bit = 1 << (lowest + level);
      const int sample = (i >> lowest) % (1 << kLevels) >> level << level;
      if (i & bit) visit(values[i - bit], values[i], sample);
    }
  };
  // Extends a level of odd length by one position (down), or folds that position back (up). It also
  // changes the pairs that lie wholly beyond the end, but those reach no result.
  const auto complete = [&](int level) {
    if (!completes || axis.odd_weight[level] == 0) return;
    keep_branch();
    const Real weight = Real(axis.odd_weight[level]);
    for_each_pair(level, [&](Real& a, Real& b, int sample) {
      if (sample < held) return;
      if constexpr (kIsDown) {
        b = weight * a;
      } else {
        a += weight * b;
      }
    });
  };

#pragma unroll
  for (int step = 0; step < kLevels; ++step) {
    const int level = kIsDown ? step : kLevels - 1 - step;
    if (kIsDown) complete(level);
    for_each_pair(level, [&](Real& a, Real& b, int) {
      const Real first = rounded_product(matrix[0], a) + rounded_product(matrix[1], b);
      b = rounded_product(matrix[2], a) + rounded_product(matrix[3], b);
      a = first;
    });
    if (!kIsDown) complete(level);
  }
}

}  // namespace ptwt
