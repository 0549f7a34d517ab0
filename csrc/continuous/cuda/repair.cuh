// Computes again, in rounds, the results of long windows that one round does not get right.
//
// Those are the results whose filter covers a gap, or covers no loud value of the long window. A
// block owns as many results as a short window keeps, and ends at once if none is among them.
#pragma once

#include "continuous/cuda/rounds.cuh"

namespace ptwt::bank {

// Of one stretch of a row of the input, over all scales of the group.
template <class Real>
struct alignas(2 * sizeof(Real)) Peak {
  Real top;  // the largest finite size
  bool has_gap;
};

// The stretches are numbered through all rows as windows are.
template <class Access, class Real = typename Access::Real>
PTWT_KERNEL(kPlainThreads, 1)
find_peaks(PTWT_PARAMETER(Arguments) a) {
  wait_for_earlier_kernels();
  // Eight threads share a stretch, with sixteen positions each.
  constexpr int kWidth = kStretch / kPoints;
  const int64 number = (Bundle(a).block * kPlainThreads + thread_index()) / kWidth;
  const Window stretch(a, number);
  const Places source(a.input, stretch, stretch.begin, kStretch, thread_index() % kWidth, kWidth);

  Real top = 0;
  Mask gaps = 0;
  for (int f = 0; f < a.filter_count; ++f) {
    Points<Real> values;
    Access::load_input(values, source, a.filters[f]);
#pragma unroll
    for (int part = 0; part < Access::kInputParts; ++part) {
      gaps |= Access::set_aside(values, part, infinity<Real>(), top);
    }
  }
#pragma unroll
  for (int distance = 1; distance < kWidth; distance *= 2) {
    top = larger_number(top, shuffle_xor(top, distance));
    gaps |= shuffle_xor(gaps, distance);
  }
  if (stretch.exists && thread_index() % kWidth == 0) {
    static_cast<Peak<Real>*>(a.peaks)[number] = {top, gaps != 0};
  }
}

template <class Access, class Real = typename Access::Real,
          int kSize = largest_short_size(sizeof(Real))>
PTWT_KERNEL(block_threads(kSize), blocks_per_multiprocessor(kSize, sizeof(Real)))
repair(PTWT_PARAMETER(Arguments) a) {
  wait_for_earlier_kernels();
  constexpr int kThreads = block_threads(kSize);
  const Bundle bundle(a);
  const Window window(a, bundle.block);
  if constexpr (!Access::kIsDown) Access::clear_blanks(a, window, 0, thread_index(), kThreads);
  const Peak<Real>* peaks = static_cast<Peak<Real>*>(a.peaks) + window.row * a.stretches;
  const int64 end = lesser(window.begin + a.kept, (a.output.count - 1) * a.output.hop.value + 1);

  // These give the stretch that holds a tap of the result at a position, and the next stretch.
  const auto stretch_of = [&](int64 position, int tap) {
    return lesser(greater<int64>(position + a.shift + tap, 0) / kStretch, a.stretches);
  };
  const auto stretch_after = [&](int64 position, int tap) {
    return stretch_of(position + kStretch, tap);
  };

  // The long windows that gave this block's results have rounding errors relative to this.
  Real top = 0;
  const int64 last_stretch = stretch_after((end - 1) / a.long_kept * a.long_kept, a.long_size - 1);
  for (int64 i = stretch_of(window.begin / a.long_kept * a.long_kept, 0) + thread_index();
       i < last_stretch; i += kThreads) {
    top = larger_number(top, peaks[i].top);
  }
  top = Marks<Real, kSize>::largest(top);

  const auto needs_repair = [&](Support narrowest, Support widest) {
    bool is_wrong = top > kLargestSafe<Real>;
    for (int64 i = stretch_of(window.begin, widest.first) + thread_index();
         i < stretch_after(end - 1, widest.last); i += kThreads) {
      is_wrong |= peaks[i].has_gap;
    }
    // A thread vouches for a run of results, by a loud stretch that all their filters cover whole.
    const int run = a.kept / kThreads;
    const int64 first = window.begin + thread_index() * run;
    if (first < end) {
      // A result in a mirrored margin counts as the sample that it will be added to.
      const int64 right = a.output.count - 1 - a.mirrored, last = first + run - 1;
      const auto sample = [&](int64 at) {
        if (a.mirrored == 0) return at;
        return at < a.mirrored ? 2 * a.mirrored - at : at > right ? 2 * right - at : at;
      };
      // A run that passes an end turns there, so that end is its lowest or its highest sample.
      const int64 middle = lesser(greater(first, a.mirrored), last);
      const int64 turn = greater(lesser(last, right), first);
      const int64 low = lesser(lesser(sample(first), sample(last)), sample(middle));
      const int64 high = greater(greater(sample(first), sample(last)), sample(turn));
      int64 i = stretch_after(high - 1, narrowest.first);
      const int64 stop = stretch_of(low + 1, narrowest.last);
      while (i < stop && peaks[i].top < top / kLoudRatio<Real>) ++i;
      is_wrong |= i >= stop;
    }
    return block_any(is_wrong);
  };

  // Going down, each scale has its own results. Going up, all scales add to the same.
  Support narrowest = {0, a.long_size}, widest = {a.long_size, -1};
  for (int index = bundle.first * Access::kFilterParts; index < bundle.end * Access::kFilterParts;
       ++index) {
    const int f = index / Access::kFilterParts, part = index % Access::kFilterParts;
    const int scale = a.filters[f].scale[part];
    const Support support = a.filters[f].support[part];
    if (scale < 0) continue;
    narrowest = narrowest.within(support);
    widest = {lesser(widest.first, support.first), greater(widest.last, support.last)};
    if (Access::kIsDown && needs_repair(support, support)) {
      sum_in_rounds<Access>(a, Fft<Real, kSize>(), window, f, f + 1, part, scale);
    }
  }
  if (!Access::kIsDown && !widest.is_empty() && needs_repair(narrowest, widest)) {
    sum_in_rounds<Access>(a, Fft<Real, kSize>(), window, bundle.first, bundle.end, 0, 0);
  }
}

}  // namespace ptwt::bank
