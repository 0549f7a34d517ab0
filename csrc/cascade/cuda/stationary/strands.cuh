// What both stationary families share: a block's place among the strands, and the arithmetic.
// arguments.h describes them.
#pragma once

#include "cascade/cuda/stationary/arguments.h"
#include "cuda/device/batch.cuh"
#include "cuda/device/filter.cuh"

namespace ptwt {

// A Filter with an odd number of taps, which only the stationary kernels take.
template <int kFilterLength, int kCount, bool kTapsInMemory>
struct OddFilter : Filter<kFilterLength + 1, kCount, kTapsInMemory> {
  static constexpr int kLength = kFilterLength;
};

// Where one element of a block's row comes from.
struct StrandElement {
  int position;  // along the axis; in a halo it may lie beyond an end
  int lane;
  bool exists;  // false beyond the last strand or the last lane
};

// A block's lanes, strands and segment.
struct StrandBlock {
  int first_lane;
  int first_phase;  // the first sample of the block's first strand
  int origin;       // the index along the strands at which its row begins

  // Takes the lanes, the strands and the segment off a block's number.
  PTWT_INLINE void pop(const Batch& batch, const Strands& strands, int& number) {
    first_lane = batch.lane_blocks.pop(number) << strands.log_lanes;
    first_phase = strands.phase_blocks.pop(number) << (strands.log_width - strands.log_lanes);
    origin = strands.segments.pop(number) * strands.share - strands.halo;
  }

  PTWT_INLINE StrandElement element(const Batch& batch, const Strands& strands, int index) const {
    const int across = index & ((1 << strands.log_width) - 1);
    const int phase = first_phase + (across >> strands.log_lanes);
    const int lane = first_lane + (across & ((1 << strands.log_lanes) - 1));
    return {phase + (origin + (index >> strands.log_width)) * strands.step, lane,
            phase < strands.step && lane < batch.lanes};
  }
};

// Going down, makes kPairs results of each band that lie a step apart. Their windows overlap, so it
// reads each value once: next() gives them in order.
template <class Real, class AnyFilter, class Next>
PTWT_INLINE void split_windows(const Taps<Real, AnyFilter>& taps, Real (&lows)[AnyFilter::kPairs],
                               Real (&highs)[AnyFilter::kPairs], Next next) {
#pragma unroll
  for (int i = 0; i < AnyFilter::kPairs + AnyFilter::kLength - 1; ++i) {
    const Real value = next();
#pragma unroll
    for (int k = 0; k < AnyFilter::kPairs; ++k) {
      if (!is_below(i - k, AnyFilter::kLength)) continue;
      lows[k] = i == k ? AnyFilter::term(taps.low(0), value)
                       : lows[k] + AnyFilter::term(taps.low(i - k), value);
      highs[k] = i == k ? AnyFilter::term(taps.high(0), value)
                        : highs[k] + AnyFilter::term(taps.high(i - k), value);
    }
  }
}

// The same going up. next(low, high) gives the values of both bands. Without kHasHigh, the
// high-pass band is absent.
template <bool kHasHigh = true, class Real, class AnyFilter, class Next>
PTWT_INLINE void merge_windows(const Taps<Real, AnyFilter>& taps, Real (&sums)[AnyFilter::kPairs],
                               Next next) {
#pragma unroll
  for (int i = 0; i < AnyFilter::kPairs + AnyFilter::kLength - 1; ++i) {
    Real low;
    Real high;
    next(low, high);
#pragma unroll
    for (int k = 0; k < AnyFilter::kPairs; ++k) {
      if (!is_below(i - k, AnyFilter::kLength)) continue;
      const int tap = AnyFilter::kLength - 1 - (i - k);
      sums[k] = i == k ? AnyFilter::term(taps.low(tap), low)
                       : sums[k] + AnyFilter::term(taps.low(tap), low);
      if constexpr (kHasHigh) sums[k] += AnyFilter::term(taps.high(tap), high);
    }
  }
}

// Returns (index + step) modulo size, for a step of at most `size`. If the sum is below `size`, the
// difference wraps to a huge number and is not the lesser.
PTWT_INLINE unsigned round_step(unsigned index, unsigned step, unsigned size) {
  return lesser(index + step, index + step - size);
}

}  // namespace ptwt
