// The up map for short windows, and the sum of its partials. arguments.h describes the family.
#pragma once

#include "continuous/cuda/rounds.cuh"
#include "cuda/device/overlap.cuh"

namespace ptwt::bank {

// The largest size that each of a thread's positions has had. To save registers, it keeps only the
// leading 16 bits of each, which order positive numbers as the numbers themselves do.
template <class Real>
class LargestSizes {
  using Words = Vector<unsigned, sizeof(Real) / 4>;
  static constexpr int kLeading = sizeof(Real) / 4 - 1;

 public:
  PTWT_INLINE void note(const Points<Real>& values) {
#pragma unroll
    for (int i = 0; i < kPoints / 2; ++i) {
      const unsigned even = with_same_bits<Words>(size_of(values[2 * i])).value[kLeading];
      const unsigned odd = with_same_bits<Words>(size_of(values[2 * i + 1])).value[kLeading];
      pairs_[i] = larger_halves(pairs_[i], even >> 16 | (odd & 0xffff0000));
    }
  }

  PTWT_INLINE Real operator[](int j) const {
    Words words = {};
    words.value[kLeading] = j % 2 == 0 ? pairs_[j / 2] << 16 : pairs_[j / 2] & 0xffff0000;
    return with_same_bits<Real>(words);
  }

 private:
  unsigned pairs_[kPoints / 2] = {};
};

// Returns whether the widest filter settles all results, as ../filters.h describes. If so, it sets
// the sums that have no input to 0.
template <class Access, int kSize, class Real>
PTWT_INLINE bool widest_filter_settles(Points<Real>& sums, const Arguments& a, const Bundle& bundle,
                                       const Window& window, const Places& source, Mask results,
                                       Real limit) {
  using Aside = Marks<Real, kSize>;
  const auto [scale, widest] = widest_of(a.filters + bundle.first, a.filters + bundle.end);
  if (widest.is_empty()) return false;

  Points<Real> values;
  Access::load_input(values, source, Filter{{scale, -1}});
  Real ignored = 0;
  if (!Aside::set(Access::set_aside(values, 0, limit, ignored))) return false;
  const Mask open = results & ~Aside::covered(widest);
  Mask mirrored = 0;  // the results in a margin that the row's nearer end vouches for
  if (a.mirrored > 0) {
    const int64 first = a.mirrored - window.begin;
    const int64 last = a.output.count - 1 - a.mirrored - window.begin;
    const bool has_left = Aside::covers(first, widest), has_right = Aside::covers(last, widest);
#pragma unroll
    for (int j = 0; j < kPoints; ++j) {
      const int position = Team<Real, kSize>::thread() + j * (kSize / kPoints);
      mirrored |= Mask{position < first ? has_left : position > last && has_right} << j;
    }
  }
  Aside::set(source.mask);
  const Mask has_input = Aside::covered(widest);
  if (block_any(open & has_input & ~mirrored)) return false;
#pragma unroll
  for (int j = 0; j < kPoints; ++j) {
    if (!has(has_input, j)) sums[j] = {0, 0};
  }
  return true;
}

// To look for gaps and loud values first would read the coefficients twice. So the kernel sums them
// as they are, notes their sizes on the way, and starts again in rounds if those call for it.
template <class Access, int kSize, class Real = typename Access::Real>
PTWT_KERNEL(block_threads(kSize), blocks_per_multiprocessor(kSize, sizeof(Real)))
up(PTWT_PARAMETER(Arguments) a) {
  const Turn turn(a.overlap);
  using Own = Team<Real, kSize>;
  using Aside = Marks<Real, kSize>;
  const Fft<Real, kSize> fft;
  const Bundle bundle(a);
  const Window window(a, bundle.block * windows_per_block(kSize) + Own::window());
  Access::clear_blanks(a, window, bundle.index, Own::thread(), Own::kThreads);
  const Places source(a.input, window, window.begin + a.shift, kSize, Own::thread(), Own::kThreads);

  Points<Real> sums = {};
  LargestSizes<Real> sizes;
  Support narrowest = {0, kSize};  // the taps that all of the bundle's filters have
  // With a hop, a window beyond the last coefficient may have no input. All of its sums are 0.
  const int end = block_any(source.mask) ? bundle.end : bundle.first;
  for (int f = bundle.first; f < end; ++f) {
    const Filter filter = a.filters[f];
    if (filter.is_absent()) continue;
#pragma unroll
    for (int part = 0; part < Access::kInputParts; ++part) {
      if (filter.scale[part] >= 0) narrowest = narrowest.within(filter.support[part]);
    }
    Points<Real> values;
    Access::load_input(values, source, filter);
    if (f + 1 < bundle.end) Access::prefetch_input(source, a.filters[f + 1]);
    sizes.note(values);
    fft.prefetch(a.spectra, int64{f} * kSize);
    fft.forward(values);
    fft.template multiply<true>(sums, values, a.spectra, int64{f} * kSize);
  }
  fft.inverse(sums);

  // The sums stand if they are finite, and the filters of each cover a loud value.
  Real top = 0;
#pragma unroll
  for (int j = 0; j < kPoints; ++j) top = larger_number(top, sizes[j]);
  top = Aside::largest(top);
  Mask loud = 0;
#pragma unroll
  for (int j = 0; j < kPoints; ++j) loud |= Mask{sizes[j] >= top / kLoudRatio<Real>} << j;
  Aside::set(loud);
  const typename Access::Target target(a, window, Own::thread(), Own::kThreads);
  // One NaN among the inputs has reached all sums.
  const bool is_finite = top <= kLargestSafe<Real> && sums[0].re == sums[0].re;
  const bool is_spoiled = block_any(!is_finite);
  if (is_spoiled || (block_any(target.mask() & ~Aside::covered(narrowest)) &&
                     !widest_filter_settles<Access, kSize>(
                         sums, a, bundle, window, source, target.mask(), top / kLoudRatio<Real>))) {
    sum_in_rounds<Access>(a, fft, window, bundle.first, bundle.end, 0, bundle.index);
  } else {
    target.store_part(sums, 0, bundle.index, target.mask());
  }
}

template <class Real>
PTWT_KERNEL(kPlainThreads, 1)
add_partials(PTWT_PARAMETER(SumArguments) a) {
  wait_for_earlier_kernels();
  const int64 index = (a.first_block + block_index()) * kPlainThreads + thread_index();
  if (index >= a.size) return;
  Real sum = 0;
#pragma unroll 4
  for (int i = 0; i < a.partial_count; ++i) {
    sum += load(static_cast<const Real*>(a.partials) + i * a.size + index);
  }
  static_cast<Real*>(a.result)[index] = sum;
}

}  // namespace ptwt::bank
