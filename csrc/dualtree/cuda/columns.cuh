// One level along the outermost of three axes. arguments.h describes the kernels.
#pragma once

#include "dualtree/cuda/bank.cuh"

namespace ptwt::dualtree {

// A thread's strip of one column.
template <class Bank>
struct Column {
  using Real = typename Bank::Real;
  static constexpr int kGroups = kColumnPositions / Bank::kGroup;

  int item;
  int first_group;
  int stride;
  int band_length;
  Real* signal;
  Real* bands[2];

  PTWT_INLINE Column(const ColumnArguments& arguments, int number) {
    const int element = arguments.slice.pop(number);
    first_group = arguments.strips.pop(number) * kGroups;
    item = number;
    stride = arguments.slice.value;
    band_length = arguments.z.padded / Bank::kGroup * 2;
    signal =
        static_cast<Real*>(arguments.signal) + int64{item} * arguments.z.length * stride + element;
    bands[0] =
        static_cast<Real*>(arguments.bands) + int64{item} * 2 * band_length * stride + element;
    bands[1] = bands[0] + int64{band_length} * stride;
  }
};

template <class Bank>
PTWT_KERNEL(kColumnThreads,
            blocks_for<Bank>(kColumnThreads, 2 * (kColumnPositions + Bank::kHalo), 5))
columns_down(PTWT_PARAMETER(ColumnArguments) arguments, PTWT_PARAMETER(Bank) given) {
  wait_for_earlier_kernels();
  const int number = block_index() * kColumnThreads + thread_index();
  if (number >= arguments.threads) return;
  const Column<Bank> column(arguments, number);
  const Bank bank = given.of_item(arguments.taps, column.item);

  typename Bank::Real window[kColumnPositions + 2 * Bank::kHalo];
  load_column(window, arguments.z, column.first_group * Bank::kGroup - Bank::kHalo,
              Strided(column.signal, column.stride));
#pragma unroll
  for (int group = 0; group < column.kGroups; ++group) {
    const int index = 2 * (column.first_group + group);
    if (index >= column.band_length) break;
    typename Bank::Real pairs[2][2];
    bank.split(pairs, window + group * Bank::kGroup);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      column.bands[i / 2][int64{index + i % 2} * column.stride] = pairs[i / 2][i % 2];
    }
  }
}

template <class Bank>
PTWT_KERNEL(kColumnThreads,
            blocks_for<Bank>(kColumnThreads, 2 * (kColumnPositions + Bank::kBandWindow), 3))
columns_up(PTWT_PARAMETER(ColumnArguments) arguments, PTWT_PARAMETER(Bank) given) {
  wait_for_earlier_kernels();
  using Real = typename Bank::Real;
  constexpr int kGroup = Bank::kGroup, kGroups = Column<Bank>::kGroups;
  const int number = block_index() * kColumnThreads + thread_index();
  if (number >= arguments.threads) return;
  const Column<Bank> column(arguments, number);
  const Bank bank = given.of_item(arguments.taps, column.item);

  Real windows[2][2 * (kGroups - 1) + Bank::kBandWindow];
#pragma unroll
  for (int band = 0; band < 2; ++band) {
    load_column(windows[band], unpadded(column.band_length),
                2 * (column.first_group - Bank::kHaloGroups),
                Strided(column.bands[band], column.stride));
  }
#pragma unroll
  for (int i = 0; i < kGroups; ++i) {
    Real sums[kGroup] = {};
    bank.template merge<0>(sums, windows[0] + 2 * i);
    bank.template merge<1>(sums, windows[1] + 2 * i);
    fold<kGroup>(sums, arguments.z, column.first_group + i);
#pragma unroll
    for (int place = 0; place < kGroup; ++place) {
      const int sample = (column.first_group + i) * kGroup + place - arguments.z.front();
      if (is_below(sample, arguments.z.length)) {
        column.signal[int64{sample} * column.stride] = sums[place];
      }
    }
  }
}

}  // namespace ptwt::dualtree
