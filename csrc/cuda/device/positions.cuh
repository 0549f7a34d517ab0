// How a kernel that slides along an axis reads the extended signal, going down.
//
// The block first fills a table with the sample from which each position is made. A thread then
// loads every position through that table, without asking whether it lies in a margin. For most
// modes that is all. The others need a second pass, weigh(), which multiplies by the weights and
// adds the *anchors*: the first and the last sample, which an extrapolating mode also reads. Only
// threads that are in a margin take that pass.
//
// For example, the mode antisymmetric gives these entries at the start of a signal:
//
//   position  -2  -1   0   1   2
//   sample     1   0   0   1   2
//   weight    -1  -1   1   1   1
#pragma once

#include "cuda/device/filter.cuh"
#include "cuda/device/position_table.h"

namespace ptwt {

// The positions along one axis that a block reads in order to make some pairs of coefficients.
struct PositionRange {
  const Axis<int>& axis;
  int first;
  int count;

  PTWT_INLINE PositionRange(const Axis<int>& along, PairRange pairs)
      : axis(along),
        first(along.shift + 2 * pairs.first),
        count(2 * pairs.count + along.filter_length - 2) {}

  // Returns whether any of `size` positions needs weigh(). They begin at `index`, which counts from
  // the range's first position.
  PTWT_INLINE bool has_weights(int index, int size) const {
    return !axis.only_copies && (first + index < 0 || first + index + size > axis.length);
  }

  // Entries beyond the range repeat its last position, so that loading them is safe. They only go
  // into results that are not stored.
  template <class Table>
  PTWT_INLINE void fill_entry(Table& table, int i, unsigned stride) const {
    const Extension<int> extension = axis.extension(first + lesser(i, count - 1));
    table.offset[i] = extension.sample * stride;
    table.weight[i] = static_cast<float>(extension.weight);
    table.weights[i] = PositionWeights::of(extension);
  }

  // All threads of the block fill the table together.
  template <class Table>
  PTWT_INLINE void fill(Table& table, int entries, unsigned stride) const {
    for (int i = thread_index(); i < entries; i += thread_count()) fill_entry(table, i, stride);
  }

  // Turns loaded samples into values of the extended signal. There are kCount positions from
  // `index` on, with kWidth values at each. The caller passes anchor(values, sample), which loads
  // the kWidth values of the first or the last sample.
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
    // If the axis is long, the positions touch only one margin, which needs only the anchor at its
    // own end. The loop then runs once, and leaves that anchor in last_sample.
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
