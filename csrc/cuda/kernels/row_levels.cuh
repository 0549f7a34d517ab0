// One level of each map, between the buffers of a block's rows. Barriers are the caller's.
#pragma once

#include "cuda/kernels/row_block.cuh"

namespace ptwt {

// A thread takes a *chunk* of kPairs pairs at a time.

struct BandBuffers {
  RowBuffer approximations;
  RowBuffer details;

  PTWT_INLINE static BandBuffers of(const RowLevel& level) {
    return {level.approximation_buffer, level.detail_buffer};
  }
};

// Makes the two bands of `level` from the extended approximation above it. The details of a row
// pass through the function that rule_of(item, lane) returns. Unless kHasGaps, the rows of the
// bands have no room for the last chunk to run past their end.
template <int kLanes, bool kHasGaps, class Block, class Real, class AnyFilter, class RuleOf>
PTWT_INLINE void filter_down(const Block& block, const Taps<Real, AnyFilter>& taps, int level,
                             const BandBuffers& bands, RuleOf rule_of) {
  const RowLevel& fine_level = block.arguments.level[level - 1];
  const RowLevel& coarse = block.arguments.level[level];
  if (!block.has_piece(coarse.chunks)) return;
  const auto fine = block.cursor(fine_level.approximation_buffer, fine_level.axis.shift);
  const auto approximations = block.cursor(bands.approximations);
  const auto details = block.cursor(bands.details);
  const int band_length = coarse.axis.length;
  block.for_each_piece(coarse.chunks, [&](int item, int chunk) {
    const int first = chunk * AnyFilter::kPairs;
    Real window[AnyFilter::kSignalWindow];
    read_window<kLanes, Block::kStartsOdd>(window, fine.at(item, 2 * first));
    Real* lows = approximations.at(item, first);
    Real* highs = details.at(item, first);
    const auto rule = rule_of(item, block.own_lane());
    const int left = band_length - first;
    taps.down(window, [&](int k, Real low, Real high) {
      if (!kHasGaps && k > 0 && k >= left) return;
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

// Spreads the two bands of `level` over `chunks` chunks of the finer approximation, from
// `first_pair` on.
template <int kLanes, Beyond kBeyond, class Block, class Real, class AnyFilter>
PTWT_INLINE void filter_up(const Block& block, const Taps<Real, AnyFilter>& taps, int level,
                           const BandBuffers& bands, const Divisor& chunks, int first_pair) {
  constexpr int kWindow = AnyFilter::kBandWindow;
  if (!block.has_piece(chunks)) return;
  const RowLevel& fine_level = block.arguments.level[level - 1];
  const Axis<int>& axis = fine_level.axis;
  const int band_length = axis.band_length;
  const int first_coefficient = first_pair - AnyFilter::kHistory;
  // Windows that begin from 0 up to here lie within the band. If what lies beyond does not matter,
  // all count as within.
  const bool matters = kBeyond == Beyond::kZerosIfFolded ? axis.folds : axis.is_periodized;
  const int within = matters ? greater(band_length - kWindow + 1, 0) : 1 << 30;
  const auto approximations = block.cursor(bands.approximations, first_coefficient);
  const auto details = block.cursor(bands.details, first_coefficient);
  const auto fine = block.cursor(fine_level.approximation_buffer, axis.shift + 2 * first_pair);
  block.for_each_piece(chunks, [&](int item, int chunk) {
    const int start = chunk * AnyFilter::kPairs;
    const int first = first_coefficient + start;
    const Real* low_row = approximations.at(item, start);
    const Real* high_row = details.at(item, start);
    Real lows[kWindow];
    Real highs[kWindow];
#pragma unroll
    for (int i = 0; i < kWindow; ++i) {
      lows[i] = low_row[i * kLanes];
      highs[i] = high_row[i * kLanes];
    }
    if (!is_below(first, within)) {
      if constexpr (kBeyond == Beyond::kZerosIfFolded) {
        clear_beyond<AnyFilter>(lows, highs, first, band_length);
      } else {
        int index = first;
        while (index < 0) index += band_length;
#pragma unroll
        for (int i = 0; i < kWindow; ++i) {
          lows[i] = low_row[(index - first) * kLanes];
          highs[i] = high_row[(index - first) * kLanes];
          if (++index == band_length) index = 0;
        }
      }
    }

    Real samples[2 * AnyFilter::kPairs];
    taps.up(lows, highs, samples);
    write_window<kLanes, Block::kStartsOdd>(fine.at(item, 2 * start), samples);
  });
}

}  // namespace ptwt
