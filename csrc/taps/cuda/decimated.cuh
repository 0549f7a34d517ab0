// The passes of a decimated cascade over a block's tile. arguments.h describes the kernels.
#pragma once

#include "taps/cuda/tile.cuh"

namespace ptwt::taps {

// The extension of each slot of a pass. The boundary rule is too slow to be worked out between two
// barriers, so a block does that once for all its tiles.
template <int kLength>
PTWT_INLINE Extension<int>* extensions_of(const TileArguments& arguments, int pass) {
  return reinterpret_cast<Extension<int>*>(shared_memory() + arguments.extensions_offset) +
         pass * 2 * kLength;
}

template <int kLength, int kAxes>
PTWT_INLINE void fill_extensions(const TileArguments& arguments) {
#pragma unroll 1
  for (int i = thread_index(); i < arguments.layout.levels * kAxes * 2 * kLength;
       i += thread_count()) {
    const int pass = i / (2 * kLength);
    const int a = kAxes - 1 - pass % kAxes;
    const Axis<int> axis(arguments.layout.buffer[pass].length[a], kLength, arguments.mode[a]);
    extensions_of<kLength>(arguments, 0)[i] =
        axis.extension(position_of_slot(i % (2 * kLength), axis.shift, axis.length));
  }
}

// Both functions end with a barrier, so the next pass or a store may follow at once.
template <class Scalar, int kLength, int kChunk, int kAxes, int kAxis>
class DecimatedPass {
  using Real = RealOf<Scalar>;
  using AnyFilter = Filter<kLength, kChunk, false>;
  using AnyTile = Tile<Scalar, kAxes, false>;
  static constexpr int kHistory = AnyFilter::kHistory;

 public:
  PTWT_INLINE DecimatedPass(const AnyTile& tile, int finer)
      : tile_(tile),
        finer_(finer),
        number_(AnyTile::pass_of(kAxis, finer)),
        pass_(tile.arguments.pass[number_]),
        length_(tile.arguments.layout.buffer[number_].length[kAxis]),
        band_length_(tile.arguments.layout.buffer[number_ + 1].length[kAxis]) {}

  // Makes the positions of each line from its two bands, and folds the margins.
  PTWT_INLINE void up() const {
    tile_.template for_each_piece<kAxis>(finer_, pass_.chunks, [&](Line<Real> line, int chunk) {
      const int first = chunk * kChunk;
      const int before = kHistory - first;
      const int held = band_length_ + before;
      const Real* const from_lows = opaque_shared(line.lows + first * line.band_stride);
      const Real* const from_highs = opaque_shared(line.highs + first * line.band_stride);
      Real lows[AnyFilter::kBandWindow] = {};
      Real highs[AnyFilter::kBandWindow] = {};
#pragma unroll
      for (int i = 0; i < AnyFilter::kBandWindow; ++i) {
        if ((i < kHistory && i < before) | (i >= held)) continue;
        lows[i] = from_lows[(i - kHistory) * line.band_stride];
        highs[i] = from_highs[(i - kHistory) * line.band_stride];
      }
      Real samples[2 * kChunk];
      filter_with(tile_.template taps<AnyFilter>(kAxis)).up(lows, highs, samples);
      Real* const to = line.fine + (pass_.shift + 2 * first) * line.fine_stride;
#pragma unroll
      for (int i = 0; i < kChunk; ++i) {
        if (i >= held) continue;
        if constexpr (kAxis == kAxes - 1) {
          store_whole(reinterpret_cast<Vector<Real, 2>*>(to) + i,
                      {samples[2 * i], samples[2 * i + 1]});
        } else {
          to[2 * i * line.fine_stride] = samples[2 * i];
          to[(2 * i + 1) * line.fine_stride] = samples[2 * i + 1];
        }
      }
    });
    block_barrier();  // the fold, or the next pass, waits for all chunks
    if (!has_margins() || tile_.arguments.mode[kAxis] == Mode::kZero) return;

    for_each_slot(pass_.folders, [&](Line<Real> line, Real margin, const Extension<int>& from) {
      if (from.weight != 0) line.fine[from.sample * line.fine_stride] += from.weight * margin;
      if (from.first != 0) line.fine[0] += from.first * margin;
      if (from.last != 0) line.fine[(length_ - 1) * line.fine_stride] += from.last * margin;
    });
    block_barrier();  // the next pass waits for the fold
  }

  // Extends each line, adds its terms to `sums`, and replaces its two bands.
  PTWT_INLINE void down(Real (&sums)[2 * kLength], Makes makes) const {
    if (has_margins()) {
      for_each_slot(pass_.slots, [&](Line<Real> line, Real& margin, const Extension<int>& from) {
        margin = extended_value<Real>(from, length_,
                                      [&](int i) { return line.fine[i * line.fine_stride]; });
      });
      block_barrier();  // the chunks at the ends wait for the margins
    }

    const Segment share = tile_.segment(kAxis, finer_ + 1);
    const int share_end = lesser(share.end, band_length_);
    tile_.template for_each_piece<kAxis>(finer_, pass_.chunks, [&](Line<Real> line, int chunk) {
      const int first = chunk * kChunk;
      const int left = band_length_ - first;
      if (left <= 0) return;
      Real window[AnyFilter::kSignalWindow];
      read(window, line.fine + (pass_.shift + 2 * first) * line.fine_stride, line.fine_stride,
           left);
      Real* const lows = opaque_shared(line.lows + first * line.band_stride);
      Real* const highs = opaque_shared(line.highs + first * line.band_stride);

      // Outside the share lie wrong values, which may be NaN. So those terms are left out, and not
      // multiplied by 0.
      const int skipped = share.begin - first;
      const int shared = line.is_shared ? share_end - first : 0;
      Real derivatives[2][kChunk] = {};
#pragma unroll
      for (int k = 0; k < kChunk; ++k) {
        if (k >= left) continue;
        derivatives[0][k] = lows[k * line.band_stride];
        derivatives[1][k] = highs[k * line.band_stride];
      }
#pragma unroll
      for (int k = 0; k < kChunk; ++k) {
        if ((k >= skipped) & (k < shared)) {
          add_terms(sums, derivatives[0][k], derivatives[1][k], window, 2 * k);
        }
      }

      const auto make = [&](bool both) {
        filter_with(tile_.template taps<AnyFilter>(kAxis))
            .down(window, [&](int k, Real low, Real high) {
              if (k < left) lows[k * line.band_stride] = low;
              if (both && k < left) highs[k * line.band_stride] = high;
            });
      };
      if (makes == Makes::kBoth) make(true);
      if (makes == Makes::kLows) make(false);
    });
    block_barrier();  // the next pass, or the stores, wait for all chunks
  }

 private:
  PTWT_INLINE static Taps<Real, AnyFilter> filter_with(const TapValues<Real, AnyFilter>& values) {
    return {values, TapView{}, OuterIndex{}};
  }

  PTWT_INLINE bool has_margins() const {
    return pass_.slots.value > 0 && tile_.segment(kAxis, 0).has_true_end();
  }

  // Reads as much of a chunk's window as its first `left` coefficients need.
  PTWT_INLINE static void read(Real (&window)[AnyFilter::kSignalWindow], const Real* from,
                               int stride, int left) {
#pragma unroll
    for (int i = 0; i < AnyFilter::kBandWindow; ++i) {
      Vector<Real, 2> pair = {};
      if (i <= kHistory || i - kHistory < left) {
        if constexpr (kAxis == kAxes - 1) {
          pair = reinterpret_cast<const Vector<Real, 2>*>(from)[i];
        } else {
          pair = {from[2 * i * stride], from[(2 * i + 1) * stride]};
        }
      }
      window[2 * i] = pair.value[0];
      window[2 * i + 1] = pair.value[1];
    }
  }

  // Calls visit(line, value, extension) for the margin positions at the true ends of all lines. So
  // many threads share those of one line.
  template <class Visit>
  PTWT_INLINE void for_each_slot(const Divisor& threads, Visit visit) const {
    const Extension<int>* extensions = extensions_of<kLength>(tile_.arguments, number_);
    const Segment own = tile_.segment(kAxis, 0);
    tile_.template for_each_piece<kAxis>(finer_, threads, [&](Line<Real> line, int first) {
#pragma unroll 1
      for (unsigned slot = first; slot < pass_.slots.value; slot += threads.value) {
        const int position = position_of_slot(slot, pass_.shift, length_);
        if (position < 0 ? own.true_end[kLeft] : own.true_end[kRight]) {
          const Extension<int> extension = extensions[slot];
          visit(line, line.fine[position * line.fine_stride], extension);
        }
      }
    });
  }

  const AnyTile& tile_;
  const int finer_;
  const int number_;
  const Pass& pass_;
  const int length_;
  const int band_length_;
};

}  // namespace ptwt::taps
