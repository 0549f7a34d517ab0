// The passes of a stationary cascade over a block's tile. arguments.h describes the kernels, and
// common/dilation.h the windows.
//
// The results of a chunk lie a step apart, so they share one window. A window may
// be longer than the line, so there are no margins: each member's position is wrapped or tested.
#pragma once

#include "taps/cuda/tile.cuh"

namespace ptwt::taps {

// Both functions end with a barrier, so the next pass or a store may follow at once.
template <class Scalar, int kLength, int kChunk, int kAxes, int kAxis>
class StationaryPass {
  using Real = RealOf<Scalar>;
  using AnyFilter = Filter<kLength, kChunk, false>;
  using AnyTile = Tile<Scalar, kAxes, true>;
  static constexpr int kWindow = kChunk + kLength - 1;

 public:
  PTWT_INLINE StationaryPass(const AnyTile& tile, int finer)
      : tile_(tile),
        finer_(finer),
        pass_(tile.arguments.pass[AnyTile::pass_of(kAxis, finer)]),
        length_(tile.arguments.layout.buffer[0].length[kAxis]),
        step_(static_cast<int>(pass_.step.value)) {}

  // Makes each line from its two bands.
  PTWT_INLINE void up() const {
    for_each_chunk([&](Line<Real> line, int first) {
      const auto taps = tile_.template taps<AnyFilter>(kAxis);
      Real samples[kChunk];
      for_each_member(first + pass_.reach[1], [&](int i, bool exists, int position) {
        const Real low = exists ? line.lows[position * line.band_stride] : 0;
        const Real high = exists ? line.highs[position * line.band_stride] : 0;
#pragma unroll
        for (int k = greater(i - kLength + 1, 0); k <= lesser(i, kChunk - 1); ++k) {
          const int tap = kLength - 1 - (i - k);
          const Real term = AnyFilter::term(taps.value[tap], low);
          samples[k] = k == i ? term : samples[k] + term;
          samples[k] += AnyFilter::term(taps.value[kLength + tap], high);
        }
      });
#pragma unroll
      for (int k = 0; k < kChunk; ++k) {
        const int index = first + k * step_;
        if (index < length_) line.fine[index * line.fine_stride] = samples[k];
      }
    });
    block_barrier();  // the next pass waits for all chunks
  }

  // Adds the terms of each line to `sums`, and replaces its two bands.
  PTWT_INLINE void down(Real (&sums)[2 * kLength], Makes makes) const {
    const Segment share = tile_.segment(kAxis, 0);
    for_each_chunk([&](Line<Real> line, int first) {
      Real window[kWindow];
      for_each_member(first + pass_.reach[0], [&](int i, bool exists, int position) {
        window[i] = exists ? line.fine[position * line.fine_stride] : 0;
      });

      // Outside the share lie wrong values, which may be NaN. So those terms are left out, and not
      // multiplied by 0.
      const int shared = line.is_shared ? lesser(share.end, length_) - share.begin : 0;
#pragma unroll
      for (int k = 0; k < kChunk; ++k) {
        const int index = first + k * step_;
        if (!is_below(index - share.begin, shared)) continue;
        add_terms(sums, line.lows[index * line.band_stride], line.highs[index * line.band_stride],
                  window, k);
      }

      const auto taps = tile_.template taps<AnyFilter>(kAxis);
      const auto make = [&](Real* band, int first_tap) {
#pragma unroll
        for (int k = 0; k < kChunk; ++k) {
          Real sum = AnyFilter::term(taps.value[first_tap], window[k]);
#pragma unroll
          for (int j = 1; j < kLength; ++j) {
            sum += AnyFilter::term(taps.value[first_tap + j], window[k + j]);
          }
          const int index = first + k * step_;
          if (index < length_) band[index * line.band_stride] = sum;
        }
      };
      if (makes != Makes::kNothing) make(line.lows, 0);
      if (makes == Makes::kBoth) make(line.highs, kLength);
    });
    block_barrier();  // the next pass, or the stores, wait for all chunks
  }

 private:
  // Calls visit(line, index of the first result) for this thread's chunks. Neighbouring chunks lie
  // on neighbouring strands.
  template <class Visit>
  PTWT_INLINE void for_each_chunk(Visit visit) const {
    tile_.template for_each_piece<kAxis>(finer_, pass_.chunks, [&](Line<Real> line, int chunk) {
      const int strand = pass_.step.pop(chunk);
      visit(line, strand + chunk * kChunk * step_);
    });
  }

  // Calls visit(i, exists, position) for the members of the window that begins at `position`.
  template <class Visit>
  PTWT_INLINE void for_each_member(int position, Visit visit) const {
#pragma unroll
    for (int i = 0; i < kWindow; ++i) {
      if (position >= pass_.period) position -= pass_.period;
      visit(i, is_below(position, length_), position);
      position += step_;
    }
  }

  const AnyTile& tile_;
  const int finer_;
  const Pass& pass_;
  const int length_;
  const int step_;
};

}  // namespace ptwt::taps
