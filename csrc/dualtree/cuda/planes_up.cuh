// One level up along two axes, with its butterfly. arguments.h describes the kernel.
#pragma once

#include "dualtree/cuda/strip.cuh"

namespace ptwt::dualtree {

template <class Bank, int kRank, bool kHasHigh>
class PlanesUp {
  using Real = typename Bank::Real;
  using Place = Strip<Bank, kRank, false>;
  static constexpr int kGroup = Bank::kGroup, kGroups = Place::kGroups, kCorners = 1 << kRank;
  static constexpr int kPositions = kGroups * kGroup, kCells = kGroups + 2 * Bank::kHaloGroups;
  // A column of cells is so many columns of coefficients: two along x, in each slice.
  static constexpr int kColumns = kCorners / 2;

 public:
  // A thread holds about so many values at once.
  static constexpr int kValues = kColumns * (kPositions + 2 * kCells);

  PTWT_INLINE static void run(const PlaneArguments& arguments, const Bank& given) {
    const Place strip(arguments);
    const Bank bank = given.of_item(arguments.taps, strip.exists ? strip.item : 0);
    if (strip.exists) {
      if (strip.z_band == 0) {
        along_y<0, true>(arguments, bank, strip);
      } else {
        along_y<0, false>(arguments, bank, strip);
      }
      along_y<1, false>(arguments, bank, strip);
    }
    // Each thread goes on with the columns of its neighbours.
    block_barrier();
    if (strip.exists) along_x(arguments, bank, strip);
  }

 private:
  // Returns the thread's own pair in a row of shared memory.
  PTWT_INLINE static Real* shared_pair(int slice, int position, int x_band) {
    const int row = (slice * kPositions + position) * 2 + x_band;
    return reinterpret_cast<Real*>(shared_memory()) + 2 * (row * kUpThreads + thread_index());
  }

  // Merges the two bands along y that have one band along x. The first may be the low band.
  template <int kXBand, bool kHasLow>
  PTWT_INLINE static void along_y(const PlaneArguments& arguments, const Bank& bank,
                                  const Place& strip) {
    const Line row = unpadded(strip.x_groups);
    const int wrapped = row.wrap(strip.first_x - Bank::kHaloGroups + strip.column),
              x = row.reflect(wrapped);

    Real sums[kColumns][kPositions] = {};
    if constexpr (kHasLow || kHasHigh) add_band<kXBand, kHasLow>(sums, bank, strip, x);
    if constexpr (kHasHigh) add_band<2 + kXBand, false>(sums, bank, strip, x);

    if (arguments.y.padded != arguments.y.length) {
#pragma unroll
      for (int i = 0; i < kGroups * kColumns; ++i) {
        const int group = i / kColumns, column = i % kColumns;
        fold<kGroup>(sums[column] + group * kGroup, arguments.y, strip.first_y + group);
      }
    }
    // The mirror image of a pair has its halves exchanged.
    const bool is_mirrored = row.is_mirrored(wrapped);
#pragma unroll
    for (int i = 0; i < Place::kSlices * kPositions; ++i) {
      const int slice = i / kPositions, position = i % kPositions;
      const Real left = sums[2 * slice][position], right = sums[2 * slice + 1][position];
      store_pair(shared_pair(slice, position, kXBand), is_mirrored ? right : left,
                 is_mirrored ? left : right);
    }
  }

  // Adds one band's share to the sums of the column of cells at x.
  template <int kBand, bool kIsLow>
  PTWT_INLINE static void add_band(Real (&sums)[kColumns][kPositions], const Bank& bank,
                                   const Place& strip, int x) {
    const Line line = unpadded(strip.y_groups);
    Strided<Real> pairs[kColumns];
#pragma unroll
    for (int pair = 0; pair < kColumns; ++pair) {
      pairs[pair] = kIsLow ? Strided(strip.low_pair(0, x, pair), 4 * strip.x_groups)
                           : Strided(strip.turn(0, x, kBand, pair), 2 * strip.x_groups);
    }

    Real windows[kColumns][2 * kCells];
    int wrapped = line.wrap(strip.first_y - Bank::kHaloGroups);
#pragma unroll
    for (int i = 0; i < kCells; ++i, wrapped = line.after(wrapped)) {
      Real parts[kCorners], turned[kCorners];
#pragma unroll
      for (int pair = 0; pair < kColumns; ++pair) {
        Real values[2];
        load_vector(values, pairs[pair].at(line.reflect(wrapped)));
        parts[2 * pair] = values[0], parts[2 * pair + 1] = values[1];
      }
      from_turns<kRank, Real>(turned, parts);
#pragma unroll
      for (int corner = 0; corner < kCorners; ++corner) {
        const Real own = kIsLow ? parts[corner] : turned[corner];
        const Real mirrored = kIsLow ? parts[corner ^ 2] : turned[corner ^ 2];
        windows[corner / 4 * 2 + corner % 2][2 * i + corner / 2 % 2] =
            line.is_mirrored(wrapped) ? mirrored : own;
      }
      // This cell is the last that a group reads.
      const int group = i - 2 * Bank::kHaloGroups;
#pragma unroll
      for (int column = 0; column < kColumns && group >= 0; ++column) {
        bank.template merge<kBand / 2>(sums[column] + group * kGroup, windows[column] + 2 * group);
      }
    }
  }

  PTWT_INLINE static void along_x(const PlaneArguments& arguments, const Bank& bank,
                                  const Place& strip) {
    const int x = strip.first_x + strip.column;
    if (strip.column >= static_cast<int>(arguments.tile_groups.value) || x >= strip.x_groups)
      return;
    const int first_sample = strip.first_y * kGroup - arguments.y.front();
    const int end = lesser(kPositions, arguments.y.length - first_sample);

#pragma unroll 2
    for (int position = greater(-first_sample, 0); position < end; ++position) {
      Real* row = strip.signal + int64{first_sample + position} * arguments.x.length;
#pragma unroll
      for (int slice = 0; slice < Place::kSlices; ++slice) {
        Real sums[kGroup] = {}, window[Bank::kBandWindow];
        read_aligned<2>(window, shared_pair(slice, position, 0));
        bank.template merge<0>(sums, window);
        if constexpr (kHasHigh) {
          read_aligned<2>(window, shared_pair(slice, position, 1));
          bank.template merge<1>(sums, window);
        }
        store_group(row + slice * strip.slice_stride, 0, arguments.x, x, sums);
      }
    }
  }
};

template <class Bank, int kRank, bool kHasHigh>
PTWT_KERNEL(kUpThreads,
            blocks_for<Bank>(kUpThreads, PlanesUp<Bank, kRank, kHasHigh>::kValues, 6 - kRank))
planes_up(PTWT_PARAMETER(PlaneArguments) arguments, PTWT_PARAMETER(Bank) bank) {
  wait_for_earlier_kernels();
  PlanesUp<Bank, kRank, kHasHigh>::run(arguments, bank);
}

}  // namespace ptwt::dualtree
