// One level of each map, between the buffers of a block's rows. Barriers are the caller's.
#pragma once

#include "cascade/cuda/rows/block.cuh"

namespace ptwt {

// A thread takes a *chunk* of kPairs pairs at a time.

struct BandBuffers {
  RowBuffer approximations;
  RowBuffer details;

  PTWT_INLINE static BandBuffers of(const RowLevel& level) {
    return {level.approximation_buffer, level.detail_buffer};
  }
};

// Finding its place in a level takes a thread half as long as a chunk. So these two classes do that
// when they are made, which can be before the barrier that the filters wait for.
template <class Real, int kLanes>
struct LevelPlace {
  RowCursor<Real, kLanes> fine;
  RowCursor<Real, kLanes> approximations;
  RowCursor<Real, kLanes> details;
  Pieces chunks;
  int band_length;
};

struct KeepDetails {
  PTWT_INLINE auto operator()(int, int) const {
    return [](auto detail) { return detail; };
  }
};

// Makes the two bands of a level from the extended approximation above it. Unless kHasGaps, the
// rows of the bands have no room for the last chunk to run past their end.
template <int kLanes, bool kHasGaps, class Block>
class LevelDown : LevelPlace<typename Block::Real, kLanes> {
  using Real = typename Block::Real;

 public:
  PTWT_INLINE LevelDown(const Block& block, int level, const BandBuffers& bands) {
    const RowLevel& fine_level = block.arguments.level[level - 1];
    this->fine = block.cursor(fine_level.approximation_buffer, fine_level.axis.shift);
    this->approximations = block.cursor(bands.approximations);
    this->details = block.cursor(bands.details);
    this->chunks = block.pieces(block.arguments.level[level].chunks);
    this->band_length = fine_level.axis.band_length;
  }

  // The details of a row pass through the function that rule_of(item, lane) returns.
  template <class AnyFilter, class RuleOf = KeepDetails>
  PTWT_INLINE void filter(const Taps<Real, AnyFilter>& taps, RuleOf rule_of = {}) const {
    Block::for_each_piece(this->chunks, [&](int item, int chunk) {
      const int first = chunk * AnyFilter::kPairs;
      Real window[AnyFilter::kSignalWindow];
      read_window<kLanes, Block::kStartsOdd>(window, this->fine.at(item, 2 * first));
      Real* lows = this->approximations.at(item, first);
      Real* highs = this->details.at(item, first);
      const auto rule = rule_of(item, Block::own_lane());
      const int left = this->band_length - first;
      taps.down(window, [&](int k, Real low, Real high) {
        if (!kHasGaps && k > 0 && k >= left) return;
        lows[k * kLanes] = low;
        highs[k * kLanes] = rule(high);
      });
    });
  }
};

// What the up pass reads beyond the ends of a band. Wrapping is for synthesis, where it takes the
// place of the fold of periodization. Without either, no sample that is kept looks there.
enum class Beyond { kZerosIfFolded, kWrapsIfPeriodized };

// Spreads the two bands of a level over `chunks` chunks of the finer approximation, from
// `first_pair` on.
template <int kLanes, Beyond kBeyond, class Block>
class LevelUp : LevelPlace<typename Block::Real, kLanes> {
  using Real = typename Block::Real;
  using AnyFilter = typename Block::Filter;
  static constexpr int kWindow = AnyFilter::kBandWindow;

 public:
  PTWT_INLINE LevelUp(const Block& block, int level, const BandBuffers& bands,
                      const Divisor& chunks, int first_pair)
      : first_coefficient_(first_pair - AnyFilter::kHistory) {
    const RowLevel& fine_level = block.arguments.level[level - 1];
    const Axis<int>& axis = fine_level.axis;
    this->fine = block.cursor(fine_level.approximation_buffer, axis.shift + 2 * first_pair);
    this->approximations = block.cursor(bands.approximations, first_coefficient_);
    this->details = block.cursor(bands.details, first_coefficient_);
    this->chunks = block.pieces(chunks);
    this->band_length = axis.band_length;
    const bool matters = kBeyond == Beyond::kZerosIfFolded ? axis.folds : axis.is_periodized;
    within_ = matters ? greater(axis.band_length - kWindow + 1, 0) : 1 << 30;
  }

  PTWT_INLINE void filter(const Taps<Real, AnyFilter>& taps) const {
    Block::for_each_piece(this->chunks, [&](int item, int chunk) {
      const int start = chunk * AnyFilter::kPairs;
      const int first = first_coefficient_ + start;
      const Real* low_row = this->approximations.at(item, start);
      const Real* high_row = this->details.at(item, start);
      Real lows[kWindow];
      Real highs[kWindow];
#pragma unroll
      for (int i = 0; i < kWindow; ++i) {
        lows[i] = low_row[i * kLanes];
        highs[i] = high_row[i * kLanes];
      }
      if (!is_below(first, within_)) {
        if constexpr (kBeyond == Beyond::kZerosIfFolded) {
          clear_beyond<AnyFilter>(lows, highs, first, this->band_length);
        } else {
          int index = first;
          while (index < 0) index += this->band_length;
#pragma unroll
          for (int i = 0; i < kWindow; ++i) {
            lows[i] = low_row[(index - first) * kLanes];
            highs[i] = high_row[(index - first) * kLanes];
            if (++index == this->band_length) index = 0;
          }
        }
      }

      Real samples[2 * AnyFilter::kPairs];
      taps.up(lows, highs, samples);
      write_window<kLanes, Block::kStartsOdd>(this->fine.at(item, 2 * start), samples);
    });
  }

 private:
  int first_coefficient_;
  // Windows that begin from 0 up to here lie within the band. If what lies beyond does not matter,
  // all count as within.
  int within_;
};

}  // namespace ptwt
