// The extended signal along an axis that a thread slides along, going down.
//
// A margin position is first treated as a copy of its Extension::sample. Weights, and the first and
// last sample that an extrapolating mode adds (the *anchors*), follow separately, and only in the
// modes and blocks that have them.
#pragma once

#include "cuda/device/filter.cuh"
#include "cuda/device/position_table.h"

namespace ptwt {

// The positions along one axis that a block reads.
struct PositionRange {
  const Axis<int>& axis;
  int first;
  int count;

  PTWT_INLINE PositionRange(const Axis<int>& along, PairRange pairs)
      : axis(along),
        first(along.shift + 2 * pairs.first),
        count(2 * pairs.count + along.filter_length - 2) {}

  // Whether any of `size` positions, from the range's `index`, is more than a copy.
  PTWT_INLINE bool has_weights(int index, int size) const {
    return !axis.only_copies && (first + index < 0 || first + index + size > axis.length);
  }

  // Entries beyond the range repeat its last position. They go into results that are not stored.
  template <class Table>
  PTWT_INLINE void fill(Table& table, int entries, unsigned stride) const {
    for (int i = thread_index(); i < entries; i += thread_count()) {
      const Extension<int> extension = axis.extension(first + lesser(i, count - 1));
      table.offset[i] = extension.sample * stride;
      table.weight[i] = static_cast<float>(extension.weight);
      table.weights[i] = PositionWeights::of(extension);
    }
  }

  // Turns the copies at kCount positions from the range's `index`, each of kWidth values, into
  // extended values. anchor(values, sample) gets the values of the first or the last sample.
  template <bool kHasAnchors, class Real, int kCount, int kWidth, class Table, class Anchor>
  PTWT_INLINE void weigh(Real (&values)[kCount][kWidth], const Table& table, int index,
                         Anchor anchor) const {
    if (!kHasAnchors || !axis.extrapolates) {
#pragma unroll
      for (int i = 0; i < kCount * kWidth; ++i) {
        Real& value = values[i / kWidth][i % kWidth];
        value = weighed<Real>(table.weight[index + i / kWidth], 0, 0, value, 0, 0);
      }
      return;
    }
    // On a long axis the positions lie in one margin, which reads only its own anchor.
    const bool is_long = axis.length > greater(axis.filter_length, kCount);
    const int near = first + index < 0 ? kLeft : kRight;
    Real first_sample[kWidth];
    Real last_sample[kWidth] = {};
#pragma unroll 1
    for (int side = is_long ? near : kLeft; side <= (is_long ? near : kRight); ++side) {
#pragma unroll
      for (int j = 0; j < kWidth; ++j) first_sample[j] = last_sample[j];
      anchor(last_sample, side * (axis.length - 1));
    }
    if (is_long) {
#pragma unroll
      for (int i = 0; i < kCount * kWidth; ++i) {
        Real& value = values[i / kWidth][i % kWidth];
        const Real weight = table.weight[index + i / kWidth];
        if (weight != 1) value = weighed<Real>(weight, 1, 0, value, last_sample[i % kWidth], 0);
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const PositionWeights own = table.weights[index + i];
      if (own.is_copy()) continue;
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        values[i][j] = weighed<Real>(own.sample, own.first, own.last, values[i][j], first_sample[j],
                                     last_sample[j]);
      }
    }
  }
};

}  // namespace ptwt
