// The pieces of which every family builds its kernel's parameter struct. A planner fills that
// struct on the host and the kernel reads it, so both compile this header.
//
// A kernel sees each tensor through the same axes, each with a stride of its own:
//
//   (outer 0, outer 1, items, transformed axes, lanes)
//
// *Items* are the largest untransformed axis whose indices share their taps. *Lanes* are an
// untransformed axis that lies inside the transformed ones in memory, such as channels or the two
// parts of a complex number. They have nothing to do with the lanes of a warp. The two *outer* axes
// take what is left of the batch. A block works on one outer index, on several items and on several
// lanes.
//
// For example, a dense tensor (batch 8, time 1000, channel 3) that is transformed along time has 8
// items with stride 3000, one transformed axis with stride 3, and 3 lanes with stride 1. Both outer
// axes have size 1.
#pragma once

#include "common/dilation.h"

namespace ptwt {

constexpr int kOuterAxes = 2;
constexpr int kMaxFusedAxes = 3;
constexpr int kMaxFusedLevels = 10;
// A longer filter does not fit into a kernel's parameters, so the kernel reads it from memory.
constexpr int kMaxTapsByValue = 128;

// A kernel that transforms several axes at once calls them z, y and x, with x innermost in memory.
// With only two axes there is no z.
constexpr int kZ = 0;
constexpr int kY = 1;
constexpr int kX = 2;

// A number by which a kernel divides. A GPU has no instruction for integer division, so the planner
// turns it into a multiplication and a shift, which are exact for dividends below 2^31.
struct Divisor {
  unsigned value;
  unsigned multiplier;
  unsigned shift;

  PTWT_INLINE int quotient(int dividend) const {
    const uint64 product = static_cast<uint64>(static_cast<unsigned>(dividend) << 1) * multiplier;
    return static_cast<int>(static_cast<unsigned>(product >> 32) >> shift);
  }

  // Divides `number` by `value` and returns the remainder. Kernels take a flat index apart in this
  // way, the fastest axis first. With a value of 10, pop() turns 123 into 12 and returns 3.
  PTWT_INLINE int pop(int& number) const {
    const int rest = quotient(number);
    const int digit = number - rest * static_cast<int>(value);
    number = rest;
    return digit;
  }
};

// One tensor, as a kernel sees it. Strides count elements. If the step has fewer than kAxes
// transformed axes, the first entries of `stride` are unused.
template <class Stride, int kAxes>
struct View {
  void* data;
  int64 outer_stride[kOuterAxes];
  int64 item_stride;
  int64 lane_stride;
  Stride stride[kAxes];
};

// A tensor of taps, which holds the F low-pass taps and then the F high-pass taps of each set. Only
// the outer axes choose a set, so all the threads of a block use the same one.
struct TapView {
  void* data;
  int64 outer_stride[kOuterAxes];
};

// How the untransformed axes are shared out among the blocks. Share, in batch.cuh, reads it.
struct Batch {
  int items;
  int lanes;
  int items_per_block;
  // These count the blocks along the lanes and along the items, and the indices of outer axis 1.
  Divisor lane_blocks;
  Divisor item_blocks;
  Divisor outer_minor;
  // Every other launch of a plan takes its blocks in reverse. It then begins with the data that the
  // launch before it wrote last, which is still in the L2 cache.
  bool is_backwards;
};

// If the input is dense, consecutive blocks read consecutive parts of it, all of one size. A block
// therefore knows which part a later block will read, and asks the L2 cache to fetch that part.
// Sizes count units of 16 bytes.
struct ReadAhead {
  static constexpr int kFractionBits = 12;
  // The tensor's size is 0 if the kernel is not to read ahead.
  unsigned size;
  // The size of one block's part has kFractionBits bits after the binary point.
  unsigned part;
  // Block b fetches the part of block b + distance.
  int distance;
};

}  // namespace ptwt
