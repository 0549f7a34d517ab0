// The FFTs of long windows, through scratch memory. arguments.h describes the family.
//
// An outer pass splits a window of the size 16 M into 16 windows of the size M, in place. Window k
// has the frequencies k, k + 16, k + 32, ... of the whole, so its own FFT gives those. The spectra
// of the filters come in that order. Between the passes that split and those that join, the inner
// kernel filters the short windows.
#pragma once

#include "continuous/cuda/access.cuh"

namespace ptwt::bank {

// A thread's sixteen positions in a window of a.pass_size, which lie `step` apart.
template <class Real>
struct Column {
  int64 window;  // the long one, counted from the launch's first
  int index;     // the first of the positions
  int step;
  Complex<Real>* scratch;

  // Going down the signal is split and the coefficients are joined, and going up it is the reverse.
  PTWT_INLINE Column(const Arguments& a, const Bundle& bundle, bool is_signal) {
    const int blocks_per_window = a.long_size / (kPoints * kPlainThreads);
    window = bundle.block / blocks_per_window;
    const int number = (bundle.block - window * blocks_per_window) * kPlainThreads + thread_index();
    step = a.pass_size / kPoints;
    index = number & (step - 1);
    scratch = static_cast<Complex<Real>*>(is_signal ? a.signal_scratch : a.coefficient_scratch) +
              (bundle.first * a.windows + window) * a.long_size + (number - index) * kPoints +
              index;
  }
};

// An outer pass of an inverse FFT, for the column at `index` of a window of `size`.
template <class Real>
PTWT_INLINE void split_column(Points<Real>& values, int index, int size) {
  Pass<Real, kPoints, false>().apply(values);
  // Result k takes the twiddle to the power k, which is a product of the powers 1, 2, 4 and 8.
  Points<Real> powers;
#pragma unroll
  for (int k = 1; k < kPoints; ++k) {
    const int lowest = k & -k;
    powers[k] =
        k == lowest ? root_of_unity<Real>(k * index, size) : powers[lowest] * powers[k - lowest];
    values[k] = values[k] * powers[k];
  }
}

// With kIsOutermost, the values come from the input. A bundle is one filter, or the signal.
template <class Access, bool kIsOutermost, class Real = typename Access::Real>
PTWT_KERNEL(kPlainThreads, 1)
split(PTWT_PARAMETER(Arguments) a) {
  wait_for_earlier_kernels();
  const Bundle bundle(a);
  const Filter filter = a.filters[bundle.first];
  if (!Access::kIsDown && filter.is_absent()) return;
  const Column<Real> column(a, bundle, Access::kIsDown);

  Points<Real> values;
  if constexpr (kIsOutermost) {
    const Window window(a, column.window);
    const int64 begin = window.begin + a.shift;
    const Places source(a.input, window, begin, a.long_size, column.index, column.step);
    Access::load_input(values, source, filter);
    Real ignored = 0;
#pragma unroll
    for (int part = 0; part < Access::kInputParts; ++part) {
      Access::set_aside(values, part, infinity<Real>(), ignored);
    }
  } else {
#pragma unroll
    for (int j = 0; j < kPoints; ++j) values[j] = load_whole(column.scratch + j * column.step);
  }

  conjugate(values);
  split_column(values, column.index, a.pass_size);
  conjugate(values);
#pragma unroll
  for (int k = 0; k < kPoints; ++k) store_whole(column.scratch + k * column.step, values[k]);
}

// The inverse of split. With kIsOutermost, the values go to the output.
template <class Access, bool kIsOutermost, class Real = typename Access::Real>
PTWT_KERNEL(kPlainThreads, 1)
join(PTWT_PARAMETER(Arguments) a) {
  wait_for_earlier_kernels();
  const Bundle bundle(a);
  const Filter filter = a.filters[bundle.first];
  if (Access::kIsDown && filter.is_absent()) return;
  const Column<Real> column(a, bundle, !Access::kIsDown);

  Points<Real> values;
#pragma unroll
  for (int k = 0; k < kPoints; ++k) values[k] = load_whole(column.scratch + k * column.step);
  Pass<Real, kPoints, true>(column.index, a.pass_size).apply(values);

  if constexpr (kIsOutermost) {
    const typename Access::Target target(a, Window(a, column.window), column.index, column.step);
#pragma unroll
    for (int part = 0; part < Access::kOutputParts; ++part) {
      const int scale = Access::kIsDown ? filter.scale[part] : 0;
      if (scale >= 0) target.store_part(values, part, scale, target.mask());
    }
  } else {
#pragma unroll
    for (int j = 0; j < kPoints; ++j) store_whole(column.scratch + j * column.step, values[j]);
  }
}

// Filters the short windows, from one scratch tensor to the other. Going up, the sum of the earlier
// launches' filters waits in the signal's scratch as a spectrum.
template <class Real, int kSize, bool kIsDown>
PTWT_KERNEL(block_threads(kSize), blocks_per_multiprocessor(kSize, sizeof(Real)))
inner(PTWT_PARAMETER(Arguments) a) {
  wait_for_earlier_kernels();
  using Own = Team<Real, kSize>;
  const Fft<Real, kSize> fft;
  const Bundle bundle(a);
  const int64 begin = (bundle.block * windows_per_block(kSize) + Own::window()) * kSize;
  const auto read = [&](Points<Real>& values, void* scratch, int filter) {
    const auto* from = static_cast<Complex<Real>*>(scratch) + filter * a.windows * a.long_size;
    from += begin + Own::thread();
#pragma unroll
    for (int j = 0; j < kPoints; ++j) values[j] = load_whole(from + j * Own::kThreads);
  };
  const auto write = [&](const Points<Real>& values, void* scratch, int filter) {
    auto* to = static_cast<Complex<Real>*>(scratch) + filter * a.windows * a.long_size;
    to += begin + Own::thread();
#pragma unroll
    for (int j = 0; j < kPoints; ++j) store_whole(to + j * Own::kThreads, values[j]);
  };

  Points<Real> spectrum = {};
  if (kIsDown || !a.is_first) read(spectrum, a.signal_scratch, 0);
  if (kIsDown) fft.forward(spectrum);
  for (int f = bundle.first; f < bundle.end; ++f) {
    if (a.filters[f].is_absent()) continue;
    const int64 first_factor = int64{f} * a.long_size + (begin & (a.long_size - 1));
    Points<Real> values;
    if constexpr (kIsDown) {
      fft.template multiply<false>(values, spectrum, a.spectra, first_factor);
      if (f + 1 < bundle.end) fft.prefetch(a.spectra, first_factor + a.long_size);
      fft.inverse(values);
      write(values, a.coefficient_scratch, f);
    } else {
      read(values, a.coefficient_scratch, f);
      fft.prefetch(a.spectra, first_factor);
      fft.forward(values);
      fft.template multiply<true>(spectrum, values, a.spectra, first_factor);
    }
  }
  if constexpr (!kIsDown) {
    if (a.is_last) fft.inverse(spectrum);
    write(spectrum, a.signal_scratch, 0);
  }
}

}  // namespace ptwt::bank
