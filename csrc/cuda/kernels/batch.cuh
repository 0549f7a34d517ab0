// Which part of the untransformed axes a block works on.
#pragma once

#include "cuda/kernels/arguments.h"
#include "cuda/kernels/intrinsics.cuh"

namespace ptwt {

// Blocks are numbered by (outer 0, outer 1, item block, tile, lane block), the last fastest, so
// that blocks which run together touch neighbouring memory.
template <int kLanes>
struct Share {
  int outer[kOuterAxes];
  int first_item;
  int items;
  int first_lane;
  int lanes;

  // pop_tile(number) takes the digits of the tile off the block's number.
  template <class PopTile>
  PTWT_INLINE Share(const Batch& batch, PopTile pop_tile) {
    int number = block_index();
    first_lane = kLanes == 1 ? 0 : batch.lane_blocks.pop(number) * kLanes;
    lanes = kLanes == 1 ? 1 : lesser(kLanes, batch.lanes - first_lane);
    pop_tile(number);
    first_item = batch.item_blocks.pop(number) * batch.items_per_block;
    items = lesser(batch.items_per_block, batch.items - first_item);
    outer[1] = batch.outer_minor.pop(number);
    outer[0] = number;
  }

  template <class AnyView>
  PTWT_INLINE int64 outer_offset(const AnyView& view) const {
    if ((outer[0] | outer[1]) == 0) return 0;
    return outer[0] * view.outer_stride[0] + outer[1] * view.outer_stride[1];
  }

  // The offset of the block's `item` and `lane`, at the origin of the transformed axes.
  template <class AnyView>
  PTWT_INLINE int64 offset(const AnyView& view, int item, int lane) const {
    const int64 along_lanes = kLanes == 1 ? 0 : (first_lane + lane) * view.lane_stride;
    return outer_offset(view) + (first_item + item) * view.item_stride + along_lanes;
  }

  template <class Scalar, class AnyView>
  PTWT_INLINE Scalar* origin(const AnyView& view, int item, int lane) const {
    return static_cast<Scalar*>(view.data) + offset(view, item, lane);
  }
};

// pointer + index * stride, with a 64-bit product.
template <class T>
PTWT_INLINE T* advance(T* pointer, int index, int stride) {
  return pointer + static_cast<int64>(index) * stride;
}

}  // namespace ptwt
