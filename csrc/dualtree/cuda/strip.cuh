// Where a thread of the planes works, and where its cells lie in the bands.
#pragma once

#include "dualtree/butterfly.h"
#include "dualtree/cuda/bank.cuh"

namespace ptwt::dualtree {

template <class Bank, int kRank, bool kIsDown>
struct Strip {
  using Real = typename Bank::Real;
  static constexpr int kGroups = strip_groups(kIsDown, kRank, Bank::kGroup, sizeof(Real));
  static constexpr int kSlices = kRank - 1;

  bool exists;  // the last threads of a block, and the last strips of a grid, may have no work
  int column;   // the thread's number among those of its strip
  int item;
  int z_band;
  int first_y, first_x;  // the first groups of the strip and of the tile
  int y_groups, x_groups;

  Real* signal;  // the first of its slices
  int64 slice_stride;
  // These two are the bands at y = 0 and x = 0. A slice of the low band has 4 elements for each of
  // the `cells`, and the high band has 2.
  Real* low;
  Real* high;
  int64 cells;
  int64 orientation_stride;

  PTWT_INLINE explicit Strip(const PlaneArguments& arguments) {
    int block = block_index(), in_block = thread_index();
    first_x = arguments.tiles.pop(block) * arguments.tile_groups.value;
    column = arguments.columns.pop(in_block);
    int number = block * arguments.strips_per_block + in_block;
    exists = in_block < arguments.strips_per_block && number < arguments.strips;
    first_y = arguments.image_strips.pop(number) * kGroups;

    slice_stride = int64{arguments.y.length} * arguments.x.length;
    signal = static_cast<Real*>(arguments.signal) + number * slice_stride * kSlices;
    const int z_pairs = kRank == 3 ? arguments.z_pairs.value : 1;
    const int z_pair = kRank == 3 ? arguments.z_pairs.pop(number) : 0;
    z_band = kRank == 3 ? number & 1 : 0;
    item = kRank == 3 ? number >> 1 : number;

    y_groups = static_cast<unsigned>(arguments.y.padded) / Bank::kGroup;
    x_groups = static_cast<unsigned>(arguments.x.padded) / Bank::kGroup;
    cells = int64{y_groups} * x_groups;
    orientation_stride = 2 * cells * z_pairs;
    low =
        static_cast<Real*>(arguments.low) + (int64{item} * z_pairs + z_pair) * cells * 4 * kSlices;
    high = static_cast<Real*>(arguments.high) + 2 * cells * z_pair +
           item * orientation_stride * orientation_count(kRank);
  }

  // Returns the address of the corners 2 * pair and 2 * pair + 1 of a cell of the low band.
  PTWT_INLINE Real* low_pair(int y, int x, int pair) const {
    return low + pair / 2 * 4 * cells + int64{2 * y + pair % 2} * (2 * x_groups) + 2 * x;
  }

  // Returns the address of one turn of a cell. Bits 0 and 1 of `band` are those of x and y.
  PTWT_INLINE Real* turn(int y, int x, int band, int turn) const {
    const int orientation =
        z_band == 0 ? orientation_of(kRank, band, turn) : orientation_of(kRank, 4 + band, turn);
    return high + orientation * orientation_stride + int64{y} * (2 * x_groups) + 2 * x;
  }
};

}  // namespace ptwt::dualtree
