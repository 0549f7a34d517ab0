// Which part of the untransformed axes a block works on.
#pragma once

#include "cuda/device/arguments.h"
#include "cuda/device/intrinsics.cuh"

namespace ptwt {

struct OuterIndex {
  int outer[kOuterAxes];

  PTWT_INLINE void set_outer(const Divisor& minor, int number) {
    outer[1] = minor.pop(number);
    outer[0] = number;
  }

  template <class AnyView>
  PTWT_INLINE int64 outer_offset(const AnyView& view) const {
    if ((outer[0] | outer[1]) == 0) return 0;
    return outer[0] * view.outer_stride[0] + outer[1] * view.outer_stride[1];
  }
};

// Blocks are numbered by (outer 0, outer 1, item block, tile, lane block), the last fastest, so
// that blocks which run together touch neighbouring memory.
template <int kLanes>
struct Share : OuterIndex {
  int first_item;
  int items;
  int first_lane;
  int lanes;

  // pop_tile(number) takes the digits of the tile off the block's number.
  template <class PopTile>
  PTWT_INLINE Share(const Batch& batch, PopTile pop_tile) {
    int number = batch.is_backwards ? block_count() - 1 - block_index() : block_index();
    first_lane = kLanes == 1 ? 0 : batch.lane_blocks.pop(number) * kLanes;
    lanes = kLanes == 1 ? 1 : lesser(kLanes, batch.lanes - first_lane);
    pop_tile(number);
    first_item = batch.item_blocks.pop(number) * batch.items_per_block;
    items = lesser(batch.items_per_block, batch.items - first_item);
    set_outer(batch.outer_minor, number);
  }

  // The offset of the block's `item` and `lane`, at `index` of the innermost transformed axis.
  template <int kAxes>
  PTWT_INLINE int64 offset(const View<int, kAxes>& view, int item, int lane, int index) const {
    const int64 along_lanes = kLanes == 1 ? 0 : (first_lane + lane) * view.lane_stride;
    return outer_offset(view) + static_cast<unsigned>(first_item + item) * view.item_stride +
           along_lanes + static_cast<int64>(index) * view.stride[kAxes - 1];
  }

  // Kernels go on from here with unsigned 32-bit offsets, which take half the instructions. The
  // planner sees to it that they suffice.
  template <class Scalar, int kAxes>
  PTWT_INLINE Scalar* origin(const View<int, kAxes>& view, int item, int lane, int index) const {
    return opaque(static_cast<Scalar*>(view.data) + offset(view, item, lane, index));
  }
};

// One thread of a block calls this for each tensor.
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
