// The kernels that arguments.h describes.
#pragma once

#include "continuous/cuda/long.cuh"
#include "continuous/spectra/arguments.h"

namespace ptwt::bank {

// One filter of a group.
template <class Real>
class GroupFilter {
 public:
  Filter row;  // in the table

  PTWT_INLINE GroupFilter(const SpectraArguments& a, int number) : a_(a) {
#pragma unroll
    for (int part = 0; part < 2; ++part) {
      const int scale = a.bank.is_paired ? 2 * number + part : number;
      const bool exists = scale < a.bank.scales && (part == 0 || a.bank.is_paired);
      const int64 span =
          exists ? load_whole(static_cast<int64*>(a.tensor[kGivenSpans]) + scale) : 0;
      const int64 behind = (span + 1) >> 1, ahead = span >> 1;
      const bool is_own = exists && behind > a.shorter_reach && (behind <= a.reach || a.is_last);
      const auto within = [&](int64 lags) {
        return static_cast<int>(lesser<int64>(lags, a.reach));
      };
      row.scale[part] = is_own ? scale : -1;
      row.support[part] = {a.reach - within(a.bank.is_down ? behind : ahead),
                           a.reach + within(a.bank.is_down ? ahead : behind)};
    }
  }

  // The tap at any index from 0 on, divided by `size`.
  PTWT_INLINE Complex<Real> tap(int index, int size) const {
    const int64 lag = a_.bank.is_down ? index - a_.reach : a_.reach - index;
    const int64 reach = a_.bank.taps_reach;
    if (index > 2 * a_.reach || lag < -reach || lag > reach) return {};
    const auto part = [&](int scale, int which) -> Real {
      const int64 element = scale * (2 * reach + 1) + reach + lag;
      const Real* taps = static_cast<const Real*>(a_.tensor[kGivenTaps]);
      return scale < 0 ? 0 : load(taps + (a_.bank.is_complex ? 2 * element + which : element));
    };
    const Real re = part(row.scale[0], 0), im = part(row.scale[!a_.bank.is_complex], 1);
    const Real factor = Real{1} / size;
    return {re * factor, (a_.bank.is_down ? im : -im) * factor};
  }

 private:
  const SpectraArguments& a_;
};

// One outer pass of each filter's long window. A thread owns one column, as in long.cuh.
template <class Real>
PTWT_KERNEL(kPlainThreads, 1)
split_taps(PTWT_PARAMETER(SpectraArguments) a) {
  wait_for_earlier_kernels();
  const int64 column = (a.first_block + block_index()) * kPlainThreads + thread_index();
  const GroupFilter<Real> filter(a, static_cast<int>(column / (a.long_size / kPoints)));
  if (filter.row.is_absent()) return;
  const int step = a.pass_size / kPoints;
  const int index = static_cast<int>(column & (step - 1));
  auto* own =
      static_cast<Complex<Real>*>(a.tensor[kMadeSpectra]) + (column - index) * kPoints + index;

  Points<Real> values;
#pragma unroll
  for (int j = 0; j < kPoints; ++j) {
    values[j] = a.is_split ? load_whole(own + j * step) : filter.tap(index + j * step, a.long_size);
  }
  split_column(values, index, a.pass_size);
#pragma unroll
  for (int k = 0; k < kPoints; ++k) store_whole(own + k * step, values[k]);
}

// The FFTs of the short windows. That of a filter's first taps also writes its row of the table.
template <class Real, int kSize>
PTWT_KERNEL(block_threads(kSize), 1)
transform_taps(PTWT_PARAMETER(SpectraArguments) a) {
  wait_for_earlier_kernels();
  using Own = Team<Real, kSize>;
  const int64 window = (a.first_block + block_index()) * windows_per_block(kSize) + Own::window();
  const int number = static_cast<int>(window / a.windows);
  const int first_tap = static_cast<int>(window % a.windows) * a.piece_taps;
  // The second window of the last block may belong to no filter. It then has no scales.
  const GroupFilter<Real> filter(a, number);
  if (!a.is_split && first_tap == 0 && Own::thread() == 0 && number < a.filters) {
    static_cast<Filter*>(a.tensor[kMadeFilters])[number] = filter.row;
  }
  const bool is_needed = !filter.row.is_absent();
  if (!block_any(is_needed)) return;

  auto* own = static_cast<Complex<Real>*>(a.tensor[kMadeSpectra]) + window * kSize;
  Points<Real> values = {};
#pragma unroll
  for (int j = 0; j < kPoints; ++j) {
    const int position = Own::thread() + j * Own::kThreads;
    if (!is_needed || position >= a.piece_taps) continue;
    values[j] = a.is_split ? load_whole(own + position) : filter.tap(first_tap + position, kSize);
  }
  Fft<Real, kSize>().inverse(values);
#pragma unroll
  for (int j = 0; j < kPoints; ++j) {
    if (is_needed) store_whole(own + Own::thread() + j * Own::kThreads, values[j]);
  }
}

}  // namespace ptwt::bank
