// What planes_down.cuh and planes_up.cuh share: where a block and a thread stand in the problem.
// arguments.h describes the family.
#pragma once

#include "actions/cuda/actor.cuh"
#include "cascade/cuda/planes/arguments.h"
#include "cuda/device/batch.cuh"
#include "cuda/device/filter.cuh"

namespace ptwt {

// What is fixed at compile time about a kernel.
template <class ScalarType, int kColumnCount, int kBlockCount, class FilterY, class FilterX>
struct PlaneShape {
  using Scalar = ScalarType;
  using Real = RealOf<Scalar>;
  using Y = FilterY;
  using X = FilterX;
  static constexpr int kColumns = kColumnCount;  // the most threads of a block
  static constexpr int kBlocks = kBlockCount;    // so many should fit a multiprocessor's registers
  static constexpr int kPitch = line_pitch(kColumns);
  static constexpr int kHalfPitch = line_pitch(kColumns / 2);

  PTWT_INLINE static Real* line(int index) {
    return reinterpret_cast<Real*>(shared_memory()) + index * kPitch;
  }
};

// A block's tile along one axis.
struct PlaneRange {
  const PlaneAxis& axis;
  // The tile owns the indices from `start` up to `stop`, in the units of PlaneAxis::first.
  int start;
  int stop;
  bool has_margin[2];  // by side
  int index;

  // Takes the tile's index along this axis off the block's number.
  PTWT_INLINE void pop(int& number) { place(axis.tiles.pop(number)); }

  // Works the range out anew, so that until here only its index takes a register.
  PTWT_INLINE void recall() { place(opaque_index(index)); }

  PTWT_INLINE void place(int tile) {
    index = tile;
    const bool is_last = index + 1 == static_cast<int>(axis.tiles.value);
    start = lesser(axis.first + index * axis.stride, axis.last);
    stop = is_last ? axis.end : lesser(start + axis.stride, axis.last);
    has_margin[kLeft] = axis.has_margins && index == 0;
    has_margin[kRight] = axis.has_margins && is_last;
  }

  PTWT_INLINE bool has_margins() const { return has_margin[kLeft] || has_margin[kRight]; }

  // Calls visit(side, sample) for each margin of the tile, where `sample` is the first or the last
  // index of `level`.
  template <class Visit>
  PTWT_INLINE void for_each_margin(int level, Visit visit) const {
#pragma unroll 1
    for (int side = !has_margin[kLeft]; side < 1 + has_margin[kRight]; ++side) {
      visit(side, side * (axis.length[level] - 1));
    }
  }

  // The index from which to load a position of `level`. It always lies within the axis. Unless the
  // axis wraps, what is loaded for a position beyond its ends is replaced, or reaches no result
  // that is kept.
  PTWT_INLINE int source_of(int level, int position) const {
    // As an unsigned number a negative one is large, so the least candidate is the valid one.
    const unsigned period = axis.wraps ? axis.length[level] : 0;
    const unsigned own = lesser<unsigned>(position, axis.length[level] - 1);
    return lesser(lesser(own, position + period), position - period);
  }

  // Loads a column of `level`, from position `first` on.
  template <class Scalar, int kCount>
  PTWT_INLINE void load(Scalar (&values)[kCount], const Scalar* column, unsigned stride, int level,
                        int first) const {
    if (first >= 0 && first + kCount <= axis.length[level]) {
      column += first * stride;
#pragma unroll
      for (int i = 0; i < kCount; ++i, column = opaque(column) + stride)
        values[i] = load_whole(column);
    } else {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        values[i] = load_whole(column + source_of(level, first + i) * stride);
      }
    }
  }
};

// A block's place in the problem: its tile, and its items.
struct PlaneTile {
  const PlanesArguments& arguments;
  PlaneRange y{arguments.y};
  PlaneRange x{arguments.x};
  const Share<1> share{arguments.batch, [&](int& number) {
                         x.pop(number);
                         y.pop(number);
                       }};

  // The address of row 0 of column `index`, in one of the block's items.
  template <class Scalar>
  PTWT_INLINE Scalar* column(const PlaneTensor& tensor, int item, int index) const {
    return share.origin<Scalar>(tensor.view, item, 0, index);
  }
};

// A thread's number, read as the digits (part, item, index), where the index has `width` values.
// The threads of different parts do different work on the same places. A seat is *taken* if there
// is work for it.
struct PlaneSeat {
  int part;
  int item;
  int index;
  bool is_taken;

  PTWT_INLINE PlaneSeat(const PlaneTile& tile, const Divisor& width, int parts) {
    part = thread_index();
    index = width.pop(part);
    item = tile.arguments.items_per_block.pop(part);
    is_taken = part < parts && item < tile.share.items;
  }
};

}  // namespace ptwt
