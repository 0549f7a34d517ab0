// Plans the copies of copy.cuh. RowWay in arguments.h lists the ways to copy.
#include <numeric>

#include "cascade/cuda/rows/plan.hpp"

namespace ptwt {

RowTensor RowPlanner::copy(const Operand& operand, int level, bool is_detail) const {
  const RowLevel& own = arguments_.level[level];
  const RowBuffer buffer = is_detail ? own.detail_buffer : own.approximation_buffer;
  const int lanes = config_.lanes;
  const int64 stride = operand.strides[step_.axes[0].axis()];
  const int width = own.axis.length * lanes;
  const bool is_whole = arguments_.segments.count.value == 1;
  const bool has_dense_lanes = lanes == 1 || part_.lanes.stride(operand.strides) == 1;
  const bool is_contiguous = has_dense_lanes && part_.lanes.size == lanes && stride == lanes;

  // A copy is vectorised if every vector is whole and aligned, in both memories.
  bool is_vectorised = has_dense_lanes && part_.is_aligned(step_, operand, vector());
  const bool lanes_fill_vectors = fills_vectors(lanes, real_bytes(step_.scalar));
  if (lanes_fill_vectors) {
    is_vectorised &= part_.lanes.size % vector() == 0 && stride % vector() == 0;
  } else {
    is_vectorised &= level == 0 && is_contiguous && width % vector() == 0 &&
                     (is_whole || (lanes << step_.levels) % vector() == 0);
  }

  // A band is flat if a block's part of it is one run in both memories. It need not be aligned: the
  // kernel compares the two phases, and moves single elements where they differ.
  const int items = arguments_.batch.items_per_block;
  Part first_item = part_;
  first_item.items.size = 1;
  const bool is_flat =
      !lanes_fill_vectors && is_contiguous && first_item.is_aligned(step_, operand, vector()) &&
      (is_detail ? extents[level].detail : extents[level].approximation).held > 0 &&
      (items == 1 || (is_whole && part_.items.stride(operand.strides) == width));

  // Many short rows are copied across, since a warp that went along one would be mostly idle.
  const int columns = width / (is_vectorised ? vector() : 1);
  const int warps = config_.threads / 32;
  const bool goes_across = is_whole && columns <= config_.threads / 2 && items > warps;
  RowTensor tensor{.buffer = buffer,
                   .columns = make_divisor(columns),
                   .level = level,
                   .phase_mask = is_flat ? vector() - 1u : 0,
                   .way = is_flat         ? RowWay::kFlat
                          : goes_across   ? RowWay::kAcross
                          : is_contiguous ? RowWay::kContiguous
                                          : RowWay::kStrided,
                   .is_vectorised = is_vectorised};
  set_warps(tensor, warps);
  return tensor;
}

void RowPlanner::set_warps(RowTensor& tensor, int warps) const {
  const auto log_of = [](unsigned count) { return static_cast<char>(std::countr_zero(count)); };
  tensor.log_warps = log_of(warps);
  // As few warps share a row as gives every warp the same number of rows.
  tensor.log_warps_per_row = log_of(warps / std::gcd(warps, arguments_.batch.items_per_block));
}

void RowPlanner::read_ahead(RowTensor& tensor, const Operand& operand, int64 blocks,
                            const DeviceLimits& limits) const {
  // This is the length of the whole row at the tensor's level, not that of a segment.
  const int64 length =
      arguments_.level[tensor.level].axis.length + (arguments_.segments.cut >> tensor.level);
  tensor.ahead = plan_read_ahead(step_, part_, operand, {length}, blocks, limits);
}

}  // namespace ptwt
