// One level of each map, between the buffers of a block's rows. Barriers are the caller's.
#pragma once

#include "cuda/kernels/row_block.cuh"

namespace ptwt {

// Makes the two bands of `level` from the extended approximation above it. The details of a row
// pass through the function that rule_of(item, lane) returns.
template <int kLanes, class Block, class Real, class AnyFilter, class RuleOf>
PTWT_INLINE void filter_down(const Block& block, const Taps<Real, AnyFilter>& taps, int level,
                             const RowLevel& coarse, RowBuffer fine_buffer, RuleOf rule_of) {
  const int shift = block.axis(level - 1).shift;
  block.for_each_chunk(coarse.chunks, [&](int item, int first, int lane) {
    Real window[AnyFilter::kSignalWindow];
    read_window<kLanes>(window, block.row(fine_buffer, item, lane) + (shift + 2 * first) * kLanes);
    Real* lows = block.row(coarse.approximation_buffer, item, lane) + first * kLanes;
    Real* highs = block.row(coarse.detail_buffer, item, lane) + first * kLanes;
    const auto rule = rule_of(item, lane);
    taps.down(window, [&](int k, Real low, Real high) {
      lows[k * kLanes] = low;
      highs[k * kLanes] = rule(high);
    });
  });
}

struct KeepDetails {
  PTWT_INLINE auto operator()(int, int) const {
    return [](auto detail) { return detail; };
  }
};

// What the up pass reads beyond the ends of a band. Wrapping is for synthesis, where it takes the
// place of the fold of periodization. Without either, no sample that is kept looks there.
enum class Beyond { kZerosIfFolded, kWrapsIfPeriodized };

// Spreads the two bands of `coarse` over `chunks` chunks of the finer approximation, whose axis is
// `axis`, from `first_pair` on.
template <int kLanes, Beyond kBeyond, class Block, class Real, class AnyFilter>
PTWT_INLINE void filter_up(const Block& block, const Taps<Real, AnyFilter>& taps,
                           const RowLevel& coarse, const RowBuffer& fine_buffer,
                           const Axis<int>& axis, const Divisor& chunks, const int& first_pair) {
  constexpr int kWindow = AnyFilter::kBandWindow;
  // Windows that begin from 0 up to here need no wrapping.
  const int unwrapped = axis.is_periodized ? greater(coarse.axis.length - kWindow + 1, 0) : 1 << 30;
  block.for_each_chunk(chunks, [&](int item, int chunk_start, int lane) {
    const int pair = first_pair + chunk_start;
    const int first = pair - AnyFilter::kHistory;
    const Real* low_row = block.row(coarse.approximation_buffer, item, lane) + first * kLanes;
    const Real* high_row = block.row(coarse.detail_buffer, item, lane) + first * kLanes;
    Real lows[kWindow];
    Real highs[kWindow];
#pragma unroll
    for (int i = 0; i < kWindow; ++i) {
      lows[i] = low_row[i * kLanes];
      highs[i] = high_row[i * kLanes];
    }
    if constexpr (kBeyond == Beyond::kZerosIfFolded) {
      if (axis.folds && (first < 0 || first + kWindow > coarse.axis.length)) {
#pragma unroll
        for (int i = 0; i < kWindow; ++i) {
          if (!is_below(first + i, coarse.axis.length)) lows[i] = highs[i] = 0;
        }
      }
    } else if (!is_below(first, unwrapped)) {
      int index = first;
      while (index < 0) index += coarse.axis.length;
#pragma unroll
      for (int i = 0; i < kWindow; ++i) {
        lows[i] = low_row[(index - first) * kLanes];
        highs[i] = high_row[(index - first) * kLanes];
        if (++index == coarse.axis.length) index = 0;
      }
    }

    Real samples[2 * AnyFilter::kPairs];
    taps.up(lows, highs, samples);
    write_window<kLanes>(block.row(fine_buffer, item, lane) + (axis.shift + 2 * pair) * kLanes,
                         samples);
  });
}

}  // namespace ptwt
