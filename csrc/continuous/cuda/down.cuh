// The down map for short windows. arguments.h describes the family.
#pragma once

#include "continuous/cuda/access.cuh"
#include "continuous/cuda/marks.cuh"
#include "cuda/device/overlap.cuh"

namespace ptwt::bank {

// Only a thread's first kKeptPoints positions can be among the results that the window keeps. The
// compiler leaves out the stores of the others, and the last butterflies that would make them.
template <class Access, int kSize, int kKeptPoints, class Real = typename Access::Real>
PTWT_KERNEL(block_threads(kSize), blocks_per_multiprocessor(kSize, sizeof(Real)))
down(PTWT_PARAMETER(Arguments) a) {
  const Turn turn(a.overlap);
  using Own = Team<Real, kSize>;
  using Aside = Marks<Real, kSize>;
  const Bundle bundle(a);
  int first = bundle.first;
  while (a.filters[first].is_absent()) {
    if (++first == bundle.end) return;
  }
  const Fft<Real, kSize> fft;
  const Window window(a, bundle.block * windows_per_block(kSize) + Own::window());
  const Places source(a.input, window, window.begin + a.shift, kSize, Own::thread(), Own::kThreads);
  const typename Access::Target target(a, window, Own::thread(), Own::kThreads, kKeptPoints);

  Support narrowest = {0, kSize};  // the taps that all of the bundle's filters have
  Real limit = infinity<Real>();
  for (bool is_first = true;; is_first = false) {
    // Load the window, and end if every result's filter covers something that is set aside.
    Points<Real> spectrum;
    Access::load_input(spectrum, source, {});
    Real top = 0;
    const bool has_marks = Aside::set(Access::set_aside(spectrum, 0, limit, top));
    if (!is_first && !block_any(target.mask() & ~Aside::covered(narrowest))) return;

    top = Aside::largest(top);
    limit = top / kLoudRatio<Real>;
    const Gain<Real> gain(top);
    gain.apply(spectrum);
    fft.forward(spectrum);

    for (int f = first; f < bundle.end; ++f) {
      const Filter filter = a.filters[f];
      if (filter.is_absent()) continue;

      Mask covered[2] = {}, open = 0;
#pragma unroll
      for (int part = 0; part < Access::kOutputParts; ++part) {
        if (filter.scale[part] < 0 || filter.support[part].is_empty()) {
          covered[part] = kAll;
          continue;
        }
        target.prefetch_gradients(filter.scale[part]);
        narrowest = narrowest.within(filter.support[part]);
        if (has_marks) covered[part] = Aside::covered(filter.support[part]);
        open |= target.mask() & ~covered[part];
      }
      if (!is_first && !block_any(open)) continue;

      Points<Real> values;
      fft.template multiply<false>(values, spectrum, a.spectra, int64{f} * kSize);
      if (f + 1 < bundle.end) fft.prefetch(a.spectra, int64{f + 1} * kSize);
      fft.inverse(values);
      gain.undo(values);
#pragma unroll
      for (int part = 0; part < Access::kOutputParts; ++part) {
        if (filter.scale[part] < 0) continue;
        target.store_round(values, part, filter.scale[part], covered[part], is_first);
      }
    }
  }
}

}  // namespace ptwt::bank
