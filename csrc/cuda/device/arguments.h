// The parameter structs of the kernels, filled by the planner.
//
// A kernel sees a tensor as (outer 0, outer 1, items, transformed axes, lanes). A block works on
// one outer index, on several items, and on several lanes. Lanes are an untransformed axis that
// lies inside the transformed ones in memory: channels, or the two parts of a complex number.
#pragma once

#include "common/dilation.h"

namespace ptwt {

constexpr int kOuterAxes = 2;
constexpr int kMaxFusedAxes = 3;
constexpr int kMaxFusedLevels = 10;
// Longer filters do not fit the parameter space, and have to be read from memory.
constexpr int kMaxTapsByValue = 128;

// The fused axes, with x innermost in memory.
constexpr int kZ = 0;
constexpr int kY = 1;
constexpr int kX = 2;

// Division of a number below 2^31 by a constant, as a multiplication.
struct Divisor {
  unsigned value;
  unsigned multiplier;
  unsigned shift;

  PTWT_INLINE int quotient(int dividend) const {
    const uint64 product = static_cast<uint64>(static_cast<unsigned>(dividend) << 1) * multiplier;
    return static_cast<int>(static_cast<unsigned>(product >> 32) >> shift);
  }

  // Takes the least significant digit, in base `value`, off `number`.
  PTWT_INLINE int pop(int& number) const {
    const int rest = quotient(number);
    const int digit = number - rest * static_cast<int>(value);
    number = rest;
    return digit;
  }
};

// Strides count elements. Unused transformed axes are the leading ones.
template <class Stride, int kAxes>
struct View {
  void* data;
  int64 outer_stride[kOuterAxes];
  int64 item_stride;
  int64 lane_stride;
  Stride stride[kAxes];
};

// Taps in memory: F low-pass taps, then F high-pass taps. All of a block's work shares them.
struct TapView {
  void* data;
  int64 outer_stride[kOuterAxes];
};

struct Batch {
  int items;
  int lanes;
  int items_per_block;
  Divisor lane_blocks;
  Divisor item_blocks;
  Divisor outer_minor;  // the size of outer axis 1
  // Every other launch goes backwards, and so begins with what the last one left in the L2 cache.
  bool is_backwards;
};

// Blocks read a dense tensor in the order of its memory, and in equal parts. So a block can have
// the part of a later one brought into the L2 cache. Sizes count 16 bytes.
struct ReadAhead {
  static constexpr int kFractionBits = 12;
  unsigned size;  // of the tensor, or 0 for no reading ahead
  unsigned part;  // in fixed point
  int distance;   // in blocks
};

}  // namespace ptwt
