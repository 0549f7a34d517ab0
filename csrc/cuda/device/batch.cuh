// How a block finds its part of the untransformed axes. arguments.h defines the outer axes, the
// items and the lanes.
#pragma once

#include "cuda/device/arguments.h"
#include "cuda/device/intrinsics.cuh"

namespace ptwt {

// A block's index along the two outer axes.
struct OuterIndex {
  int outer[kOuterAxes];

  PTWT_INLINE void set_outer(const Divisor& minor, int number) {
    outer[1] = minor.pop(number);
    outer[0] = number;
  }

  template <class AnyView>
  PTWT_INLINE int64 outer_offset(const AnyView& view) const {
    // Most problems have no outer axes, and this spares them two 64-bit multiplications.
    if ((outer[0] | outer[1]) == 0) return 0;
    return outer[0] * view.outer_stride[0] + outer[1] * view.outer_stride[1];
  }
};

PTWT_INLINE int block_number(const Batch& batch) {
  return batch.is_backwards ? block_count() - 1 - block_index() : block_index();
}

// The items and lanes that one block works on. It has up to kLanes lanes.
//
// The digits of a block's number are (outer 0, outer 1, item block, tile, lane block), with the
// last changing fastest, so that blocks which run together touch neighbouring memory. A *tile* is
// whatever piece of the transformed axes the family gives to a block.
//
// For example, take 4 tiles, one lane block and 3 items a block. Block 9 is 2 * 4 + 1, so it has
// tile 1 of the items 6 to 8.
template <int kLanes>
struct Share : OuterIndex {
  int first_item;
  int items;
  int first_lane;
  int lanes;

  // The family passes pop_tile(number), which takes the tile's digits off the block's number.
  template <class PopTile>
  PTWT_INLINE Share(const Batch& batch, PopTile pop_tile) {
    int number = block_number(batch);
    first_lane = kLanes == 1 ? 0 : batch.lane_blocks.pop(number) * kLanes;
    lanes = kLanes == 1 ? 1 : lesser(kLanes, batch.lanes - first_lane);
    pop_tile(number);
    first_item = batch.item_blocks.pop(number) * batch.items_per_block;
    items = lesser(batch.items_per_block, batch.items - first_item);
    set_outer(batch.outer_minor, number);
  }

  // This is for a kernel that has no tiles, and knows that its batch has no axis but the items.
  PTWT_INLINE explicit Share(const Batch& batch) : OuterIndex{}, first_lane(0), lanes(1) {
    static_assert(kLanes == 1);
    first_item = block_number(batch) * batch.items_per_block;
    items = lesser(batch.items_per_block, batch.items - first_item);
  }

  // Returns the offset of an element from the start of the tensor. `item` and `lane` count from the
  // first that the block has, and `index` runs along the innermost transformed axis.
  template <int kAxes>
  PTWT_INLINE int64 offset(const View<int, kAxes>& view, int item, int lane, int index) const {
    const int64 along_lanes = kLanes == 1 ? 0 : (first_lane + lane) * view.lane_stride;
    return outer_offset(view) + static_cast<unsigned>(first_item + item) * view.item_stride +
           along_lanes + static_cast<int64>(index) * view.stride[kAxes - 1];
  }

  // Returns the address of that element. Kernels go on from it with unsigned 32-bit offsets, which
  // take half the instructions of 64-bit ones. The planner makes sure that they reach far enough.
  template <class Scalar, int kAxes>
  PTWT_INLINE Scalar* origin(const View<int, kAxes>& view, int item, int lane, int index) const {
    return opaque(static_cast<Scalar*>(view.data) + offset(view, item, lane, index));
  }
};

// Asks the L2 cache for the part of the input that a later block will read: see ReadAhead. One
// thread of each block calls this, once for each tensor.
PTWT_INLINE void read_ahead(const ReadAhead& ahead, const void* data, const Batch& batch) {
  const int later = block_index() + ahead.distance;
  const int left = block_count() - 1 - later;
  if (ahead.size == 0 || left < 0) return;
  const uint64 start = uint64{ahead.part} * (batch.is_backwards ? left : later);
  const auto begin = static_cast<unsigned>(start >> ReadAhead::kFractionBits);
  const unsigned end =
      lesser(static_cast<unsigned>((start + ahead.part) >> ReadAhead::kFractionBits), ahead.size);
  if (begin < end)
    prefetch(static_cast<const char*>(data) + uint64{begin} * 16, (end - begin) * 16);
}

}  // namespace ptwt
