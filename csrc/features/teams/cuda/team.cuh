// A team on the GPU, and its filters. features/teams/recipe.h describes the family.
//
// A thread makes a chunk of AnyFilter::kPairs results from one window in its registers. That number
// is odd, so the threads of a warp use different banks of shared memory. The last chunk of a band
// runs past its end, into room that the planner has left.
#pragma once

#include "cuda/device/filter.cuh"
#include "features/teams/cuda/passes.cuh"

namespace ptwt::teams {

// kHasOddShift says that a decimated level's first window begins at an odd position.
template <class Number, class AnyFilter, bool kHasOddShift>
class Team : public BandPasses<Number> {
  static constexpr int kLength = AnyFilter::kLength;
  static constexpr int kChunk = AnyFilter::kPairs;

 public:
  using Real = Number;
  using Index = int;

  PTWT_INLINE Team(int log_team, const Taps<Real, AnyFilter>& taps, int longest)
      : BandPasses<Real>(log_team), taps_(taps), longest_(longest) {}

  PTWT_INLINE static constexpr int filter_length() { return kLength; }

  PTWT_INLINE void down(Group group, const Fork<Real, int>& fork) const {
    for_each_chunk(group, fork.span, 0, [&](int first, int, auto size) {
      Real window[2 * decltype(size)::kValue + kLength - 2];
      read_window<1, kHasOddShift>(window, fork.parent + fork.parent_span.begin + 2 * first);
      taps_.down(window, [&](int k, Real low, Real high) {
        fork.low[first + k] = low;
        fork.high[first + k] = high;
      });
    });
  }

  PTWT_INLINE void up(Group group, const Fork<Real, int>& fork) const {
    constexpr int kHistory = AnyFilter::kHistory;
    for_each_chunk(group, {0, fork.span.end + kHistory}, 0, [&](int first, int, auto size) {
      constexpr int kCount = decltype(size)::kValue;
      Real lows[kCount + kHistory];
      Real highs[kCount + kHistory];
      const int begin = first - kHistory;
#pragma unroll
      for (int i = 0; i < kCount + kHistory; ++i) {
        const bool exists = is_below(begin + i, fork.span.end);
        lows[i] = exists ? fork.low[begin + i] : 0;
        highs[i] = exists ? fork.high[begin + i] : 0;
      }
      Real samples[2 * kCount];
      taps_.up(lows, highs, samples);
      write_window<1, kHasOddShift>(fork.parent + fork.parent_span.begin + 2 * first, samples);
    });
  }

  // Result i is the sum of taps[j] * parent[i + (j + 1 - F/2) * step].
  PTWT_INLINE void stationary_down(Group group, const Fork<Real, int>& fork, int level) const {
    for_each_chunk(group, fork.span, level, [&](int first, int step, auto size) {
      constexpr int kCount = decltype(size)::kValue;
      Real window[kCount + kLength - 1];
      const Strand from{fork.parent + first, step};
      const Strand lows{fork.low + first, step};
      const Strand highs{fork.high + first, step};
#pragma unroll
      for (int i = 0; i < kCount + kLength - 1; ++i) window[i] = from[i + 1 - kLength / 2];
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        Real low = AnyFilter::term(taps_.low(0), window[k]);
        Real high = AnyFilter::term(taps_.high(0), window[k]);
#pragma unroll
        for (int j = 1; j < kLength; ++j) {
          low += AnyFilter::term(taps_.low(j), window[k + j]);
          high += AnyFilter::term(taps_.high(j), window[k + j]);
        }
        lows[k] = low;
        highs[k] = high;
      }
    });
  }

  // The transpose of that. The approximation is 0 beyond its span, and the detail beyond the row.
  PTWT_INLINE void stationary_up(Group group, const Fork<Real, int>& fork, int level,
                                 int length) const {
    for_each_chunk(group, fork.parent_span, level, [&](int first, int step, auto size) {
      constexpr int kCount = decltype(size)::kValue;
      Real sums[kCount] = {};
      const auto add = [&](Real* band, Span<int> span, int first_tap) {
        Real window[kCount + kLength - 1];
        const int begin = first - kLength / 2 * step - span.begin;
        const Strand from{band + first, step};
#pragma unroll
        for (int i = 0; i < kCount + kLength - 1; ++i) {
          window[i] = is_below(begin + i * step, span.end - span.begin) ? from[i - kLength / 2] : 0;
        }
#pragma unroll
        for (int k = 0; k < kCount; ++k) {
#pragma unroll
          for (int j = 0; j < kLength; ++j) {
            sums[k] += taps_[first_tap + kLength - 1 - j] * window[k + j];
          }
        }
      };
      add(fork.low, fork.span, 0);
      add(fork.high, {0, length}, kLength);
      const Strand to{fork.parent + first, step};
#pragma unroll
      for (int k = 0; k < kCount; ++k) to[k] = sums[k];
    });
  }

 private:
  // Values that lie `step` apart. An address takes one instruction, if it is reckoned in bytes from
  // a step that the compiler does not know for a power of two.
  struct Strand {
    char* first;
    int bytes;

    PTWT_INLINE Strand(Real* values, int step)
        : first(reinterpret_cast<char*>(values)), bytes(opaque_index(step * sizeof(Real))) {}
    PTWT_INLINE Real& operator[](int i) const {
      return *reinterpret_cast<Real*>(first + i * bytes);
    }
  };

  template <int kSize>
  struct Size {
    static constexpr int kValue = kSize;
  };

  // Calls visit(first, step, size) for this thread's chunks of a span. A chunk is `size` positions
  // of one strand, which lie a step of 2^log_step apart. Neighbouring threads take neighbouring
  // strands. What the *rounds* of a long chunk for each thread leave over goes in short chunks, if
  // that is quicker than one more round.
  template <class Visit>
  PTWT_INLINE void for_each_chunk(Group group, Span<int> span, int log_step, Visit visit) const {
    const int step = 1 << log_step;
    const auto walk = [&](auto size, int begin, int end) {
#pragma unroll 1
      for (int chunk = group.place;; chunk += group.size) {
        const int strand = chunk & (step - 1);
        const int first = begin + (chunk - strand) * decltype(size)::kValue + strand;
        if (first >= end) break;
        visit(first, step, size);
      }
    };
    constexpr int kShort = short_chunk(kLength);
    int border = span.begin;
    if constexpr (kChunk > kShort) {
      constexpr int kShortRounds = kChunk > 9 ? 3 : 2;
      if (takes_long_chunks(kChunk, log_step, longest_)) {
        const int chunks = static_cast<unsigned>(span.end - span.begin) / kChunk;
        border += (chunks & -greater(group.size, step)) * kChunk;
        if (span.end - border > kShortRounds * kShort * group.size) border = span.end;
      }
      walk(Size<kChunk>{}, span.begin, border);
    }
    walk(Size<kShort>{}, border, span.end);
  }

  const Taps<Real, AnyFilter>& taps_;
  const int longest_;
};

}  // namespace ptwt::teams
