// One level of each map, between the buffers of a block's rows. A thread takes a chunk of kPairs
// pairs at a time. The caller places the barriers. arguments.h describes the family.
#pragma once

#include "cascade/cuda/rows/block.cuh"

namespace ptwt {

struct BandBuffers {
  RowBuffer approximations;
  RowBuffer details;

  PTWT_INLINE static BandBuffers of(const RowLevel& level) {
    return {level.approximation_buffer, level.detail_buffer};
  }
};

// The two buffers of one of so many levels. A band that is copied from or to global memory may be
// shifted within its buffer: see RowBlock::buffer_of().
template <class Block>
PTWT_INLINE BandBuffers band_buffers(const Block& block, const RowBandsArguments& arguments,
                                     int level, int levels) {
  return {level < levels ? arguments.level[level].approximation_buffer
                         : block.buffer_of(arguments.band[0]),
          block.buffer_of(arguments.band[levels + 1 - level])};
}

// A thread's place in one level. Finding it takes half as long as filtering a chunk. So LevelDown
// and LevelUp find it in their constructors, which a kernel can run before the barrier that the
// filters wait for.
template <class Block, int kLanes>
struct LevelPlace {
  using Real = typename Block::Real;

  RowCursor<Real, kLanes> fine;  // the finer level's approximation, or the signal
  RowCursor<Real, kLanes> approximations;
  RowCursor<Real, kLanes> details;
  typename Block::OwnPieces chunks;
  int band_length;
};

// The rule for the two filter() functions that leaves the details as they are.
struct KeepDetails {
  PTWT_INLINE auto operator()(int, int) const {
    return [](auto detail) { return detail; };
  }
};

// Makes the two bands of a level from the finer approximation, whose margins have been written. The
// last chunk of a row may run past the band's end. kHasGaps says that there is room for that
// between the rows; if not, those results are dropped.
template <int kLanes, bool kHasGaps, class Block, int kPairs = Block::Filter::kPairs>
class LevelDown : LevelPlace<Block, kLanes> {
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

  // Filters this thread's chunks. Each detail passes through the function that rule_of(item, lane)
  // returns, which is how shrink applies its thresholds.
  template <class AnyFilter, class RuleOf = KeepDetails>
  PTWT_INLINE void filter(const Taps<Real, AnyFilter>& taps, RuleOf rule_of = {}) const {
    Block::for_each_piece(this->chunks, [&](int item, int chunk) {
      const int first = chunk * kPairs;
      Real window[2 * (kPairs + AnyFilter::kHistory)];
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

// What LevelUp takes for the coefficients beyond the ends of a band.
//   kZerosIfFolded      Zeros, if the axis folds. This is the up map.
//   kWrapsIfPeriodized  The band's other end, if the axis is periodized. In synthesis that gives
//                       the same as the fold of periodization.
// On any other axis, no sample that is kept depends on those coefficients.
enum class Beyond { kZerosIfFolded, kWrapsIfPeriodized };

// Makes the finer approximation from the two bands of a level: `chunks` chunks of each row, from
// `first_pair` on. It does not fold.
template <int kLanes, Beyond kBeyond, class Block, int kPairs = Block::Filter::kPairs>
class LevelUp : LevelPlace<Block, kLanes> {
  using Real = typename Block::Real;
  using AnyFilter = typename Block::Filter;
  static constexpr int kWindow = kPairs + AnyFilter::kHistory;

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

  // Each detail that is read passes through the function that rule_of(item, lane) returns.
  template <class RuleOf = KeepDetails>
  PTWT_INLINE void filter(const Taps<Real, AnyFilter>& taps, RuleOf rule_of = {}) const {
    Block::for_each_piece(this->chunks, [&](int item, int chunk) {
      // Read both windows, whether or not they lie within the band.
      const int start = chunk * kPairs;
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

      // Mend a window that reaches beyond an end.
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

      const auto rule = rule_of(item, Block::own_lane());
#pragma unroll
      for (Real& high : highs) high = rule(high);

      Real samples[2 * kPairs];
      taps.up(lows, highs, samples);
      write_window<kLanes, Block::kStartsOdd>(this->fine.at(item, 2 * start), samples);
    });
  }

 private:
  int first_coefficient_;  // where the windows of chunk 0 begin
  // A window that begins from 0 up to here needs no mending. If what lies beyond the band does not
  // matter, this is larger than any band.
  int within_;
};

}  // namespace ptwt
