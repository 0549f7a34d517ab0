// What the dual tree's kernels share: a level's arithmetic on arrays in registers, and the ways in
// and out of those arrays. All loops are unrolled, so each term's tap is known to the compiler.
#pragma once

#include "cuda/device/scalar.cuh"
#include "dualtree/cuda/arguments.h"

namespace ptwt::dualtree {

// The taps of one level. A kernel takes this as a parameter, whose values it ignores if the taps
// are in memory.
template <class RealType, bool kIsFirst, int kLow, int kHigh, bool kInMemory>
struct Bank {
  using Real = RealType;
  static constexpr int kGroup = Level{kIsFirst, kLow, kHigh}.group();
  static constexpr int kHalo = Level{kIsFirst, kLow, kHigh}.halo();
  static constexpr int kHaloGroups = Level{kIsFirst, kLow, kHigh}.halo_groups();
  static constexpr int kWindow = kGroup + 2 * kHalo;
  // Going up, a group reads so many values of each band.
  static constexpr int kBandWindow = 2 + 4 * kHaloGroups;
  static constexpr int kTapRegisters = !kInMemory ? 0 : (kLow + kHigh) / (kIsFirst ? 2 : 1);

  Real taps[kLow + kHigh];

  PTWT_INLINE Bank of_item(const TapTensor& tensor, int item) const {
    Bank bank;
    const Real* from = static_cast<const Real*>(tensor.data) + item * tensor.item_stride;
#pragma unroll
    for (int i = 0; i < kLow + kHigh; ++i) bank.taps[i] = kInMemory ? load(from + i) : taps[i];
    return bank;
  }

  // Makes a group's pair of each band. `window` begins kHalo positions before the group.
  PTWT_INLINE void split(Real (&pairs)[2][2], const Real* window) const {
    split_band<0>(pairs[0], window);
    split_band<1>(pairs[1], window);
  }

  template <int kBand>
  PTWT_INLINE void split_band(Real (&pair)[2], const Real* window) const {
    constexpr Level level{kIsFirst, kLow, kHigh};
    pair[0] = pair[1] = 0;
#pragma unroll
    for (int term = 0; term < 2 * level.length(kBand); ++term) {
      const int half = term % 2, i = term / 2;
      const Real value = window[kHalo + level.offset(kBand, half, i)];
      pair[half] = multiply_add(value, taps[level.tap(kBand, half, i)], pair[half]);
    }
  }

  // Adds one band's share to the positions of a group. `window` begins kHaloGroups pairs before the
  // group's own. A term that reads a later group going down comes from an earlier pair going up.
  template <int kBand>
  PTWT_INLINE void merge(Real* sums, const Real* window) const {
    constexpr Level level{kIsFirst, kLow, kHigh};
#pragma unroll
    for (int term = 0; term < 2 * level.length(kBand); ++term) {
      const int half = term % 2, i = term / 2;
      const int position = level.offset(kBand, half, i) + kHaloGroups * kGroup;
      const Real value = window[2 * (2 * kHaloGroups - position / kGroup) + half];
      Real& sum = sums[position % kGroup];
      sum = multiply_add(value, taps[level.tap(kBand, half, i)], sum);
    }
  }
};

// Returns how many blocks a kernel should leave room for, if a thread holds so many values at once.
template <class Bank>
PTWT_INLINE constexpr int blocks_for(int threads, int values, int most) {
  const int registers = (values + Bank::kTapRegisters) * sizeof(typename Bank::Real) / 4 + 16;
  return greater(lesser(65536 / (threads * registers), most), 1);
}

template <int kCount>
PTWT_INLINE bool has_only_samples(const Line& line, int position) {
  return position >= line.front() && position - line.front() + kCount <= line.length;
}

// Fills a window that begins at `position` and may reach beyond the ends, by calling read(sample).
template <int kCount, class Real, class Read>
PTWT_INLINE void read_extended(Real (&window)[kCount], const Line& line, int position, Read read) {
  int wrapped = line.wrap(position);
  // Without padding, each position takes half the instructions.
  if (line.padded == line.length) {
#pragma unroll
    for (int i = 0; i < kCount; ++i, wrapped = line.after(wrapped)) {
      window[i] = read(line.reflect(wrapped));
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < kCount; ++i, wrapped = line.after(wrapped)) {
    const int sample = line.sample(wrapped);
    window[i] = sample < 0 ? 0 : read(sample);
  }
}

// The elements of a column of global memory. With a stride in bytes, of 32 bits, an address takes
// one instruction. The planner makes sure that strides fit.
template <class Real>
struct Strided {
  Real* start;
  unsigned stride_bytes;

  Strided() = default;
  PTWT_INLINE Strided(Real* first, int stride)
      : start(opaque(first)), stride_bytes(opaque_index(stride * sizeof(Real))) {}

  PTWT_INLINE Real* at(unsigned index) const {
    return reinterpret_cast<Real*>(reinterpret_cast<char*>(start) + uint64{index} * stride_bytes);
  }
};

template <int kCount, class Real>
PTWT_INLINE void load_column(Real (&window)[kCount], const Line& line, int position,
                             const Strided<Real>& column) {
  if (has_only_samples<kCount>(line, position)) {
    Strided<Real> rest = column;
    rest.start = opaque(column.at(position - line.front()));
#pragma unroll
    for (int i = 0; i < kCount; ++i) window[i] = load(rest.at(i));
  } else {
    read_extended(window, line, position, [&](int sample) { return load(column.at(sample)); });
  }
}

template <class Real>
PTWT_INLINE constexpr int widest_vector(int elements) {
  return lesser<int>(elements, 16 / sizeof(Real));
}

// Fills a window from shared memory, at an address that is a multiple of kAlignment elements.
template <int kAlignment, int kCount, class Real>
PTWT_INLINE void read_aligned(Real (&window)[kCount], const Real* from) {
  constexpr int kWidth = widest_vector<Real>(kAlignment);
#pragma unroll
  for (int i = 0; i < kCount; i += kWidth) {
    const auto vector = *reinterpret_cast<const Vector<Real, kWidth>*>(from + i);
#pragma unroll
    for (int j = 0; j < kWidth; ++j) window[i + j] = vector.value[j];
  }
}

template <class Real>
PTWT_INLINE void store_pair(Real* to, Real first, Real second) {
  store_whole(reinterpret_cast<Vector<Real, 2>*>(to), Vector<Real, 2>{{first, second}});
}

// Adds the padding of a group to the samples that it repeats, which are in the same group.
template <int kGroup, class Real>
PTWT_INLINE void fold(Real* sums, const Line& line, int group) {
  if (!line.repeats || line.padded == line.length) return;
  if (kGroup == 4 && group == 0) sums[1] += sums[0];
  if ((group + 1) * kGroup == line.padded) sums[kGroup - 2] += sums[kGroup - 1];
}

// Folds a group and stores its samples side by side. Sample i goes to row[i - origin].
template <int kGroup, class Real>
PTWT_INLINE void store_group(Real* row, int origin, const Line& line, int group,
                             Real (&sums)[kGroup]) {
  if (line.padded == line.length) {
    constexpr int kWidth = widest_vector<Real>(kGroup);
#pragma unroll
    for (int i = 0; i < kGroup; i += kWidth) {
      Vector<Real, kWidth> vector;
#pragma unroll
      for (int j = 0; j < kWidth; ++j) vector.value[j] = sums[i + j];
      store_whole(reinterpret_cast<decltype(vector)*>(row + (group * kGroup + i - origin)), vector);
    }
    return;
  }
  fold<kGroup>(sums, line, group);
#pragma unroll
  for (int i = 0; i < kGroup; ++i) {
    const int sample = group * kGroup + i - line.front();
    if (is_below(sample, line.length)) row[sample - origin] = sums[i];
  }
}

}  // namespace ptwt::dualtree
