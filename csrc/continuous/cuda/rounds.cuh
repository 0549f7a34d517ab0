// A sum of correlations of several windows, in rounds. This is the slow way, for data that needs
// it.
//
// Each *term* of the sum is a piece of a filter, with its own window of the input. Going up, the
// terms are those of many scales. Going down, they are the pieces of one long filter.
#pragma once

#include "continuous/cuda/access.cuh"
#include "continuous/cuda/marks.cuh"

namespace ptwt::bank {

// Sums the filters from `first` to before `end`, and stores the result's `output_part` in `scale`.
template <class Access, int kSize, class Real>
PTWT_INLINE void sum_in_rounds(const Arguments& a, const Fft<Real, kSize>& fft,
                               const Window& window, int first, int end, int output_part,
                               int scale) {
  using Own = Team<Real, kSize>;
  using Aside = Marks<Real, kSize>;
  const typename Access::Target target(a, window, Own::thread(), Own::kThreads);

  // Calls visit(values, the supports of their parts, the term's number) for the terms with taps.
  const auto for_each_term = [&](auto visit) {
    for (int f = first; f < end; ++f) {
      const Filter filter = a.filters[f];
      for (int piece = 0; piece < a.pieces; ++piece) {
        const int first_tap = piece * a.piece_taps;
        Support supports[2] = {{0, -1}, {0, -1}};
#pragma unroll
        for (int part = 0; part < Access::kInputParts; ++part) {
          const bool is_second = part + output_part == 1;
          if ((is_second ? filter.scale[1] : filter.scale[0]) < 0) continue;
          const Support whole = is_second ? filter.support[1] : filter.support[0];
          supports[part] = Support{whole.first - first_tap, whole.last - first_tap}.within(
              {0, a.piece_taps - 1});
        }
        if (supports[0].is_empty() && supports[1].is_empty()) continue;

        const int64 begin = window.begin + a.shift + first_tap;
        const Places source(a.input, window, begin, kSize, Own::thread(), Own::kThreads);
        if (!block_any(source.mask)) continue;
        Points<Real> values;
        Access::load_input(values, source, filter);
        visit(values, supports, int64{f} * a.pieces + piece);
      }
    }
  };

  Real limit = infinity<Real>();
  for (bool is_first = true;; is_first = false) {
    // Read all terms once, for the largest value that is left and the results that are covered.
    Mask covered = 0;
    Real top = 0;
    for_each_term([&](Points<Real>& values, const Support(&supports)[2], int64) {
#pragma unroll
      for (int part = 0; part < Access::kInputParts; ++part) {
        const bool has_marks = Aside::set(Access::set_aside(values, part, limit, top));
        if (has_marks && !supports[part].is_empty()) covered |= Aside::covered(supports[part]);
      }
    });
    const bool is_open = block_any(target.mask() & ~covered);
    if (!is_first && !is_open) return;
    top = Aside::largest(top);
    const bool has_values = is_open && block_any(top > 0);

    // Read them again, and filter what is left.
    Points<Real> sums = {};
    if (has_values) {
      const Gain<Real> gain(top);
      for_each_term([&](Points<Real>& values, const Support(&)[2], int64 term) {
        Real ignored = 0;
#pragma unroll
        for (int part = 0; part < Access::kInputParts; ++part) {
          Access::set_aside(values, part, limit, ignored);
        }
        gain.apply(values);
        fft.forward(values);
        fft.template multiply<true>(sums, values, a.spectra, term * kSize);
      });
      fft.inverse(sums);
      gain.undo(sums);
    }
    target.store_round(sums, output_part, scale, covered, is_first);
    if (!has_values) return;
    limit = top / kLoudRatio<Real>;
  }
}

}  // namespace ptwt::bank
