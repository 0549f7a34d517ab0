// The planner of the copy of many tensors into one. arguments.h describes the kernel family.
#pragma once

#include <vector>

#include "cuda/host/plan.hpp"

namespace ptwt {

// One source tensor and its place. Strides and the offset count elements.
struct Piece {
  Sizes shape;
  Sizes from_strides;
  Sizes to_strides;
  int64 to_offset;
};

// The slots of the plan are the source of each piece, and then the result. `aligned` says whether
// all sources begin at multiples of 16 bytes.
Plan make_pieces_plan(const std::vector<Piece>& pieces, int element_bytes, bool aligned,
                      const DeviceLimits& limits);

}  // namespace ptwt
