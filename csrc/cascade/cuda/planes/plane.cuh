// What the two kernels for two levels along two axes share.
//
// As in tiles/tile.cuh, a thread filters a *column* along y in its registers, and the *lines* that
// this leaves in shared memory are filtered along x. But a tile is one slide high: blocks that soon
// end sweep through memory in order, which it serves faster than many streams. The approximation of
// level 1 never leaves the block, and neighbouring tiles each make the halo that they need of it.
#pragma once

#include "cascade/cuda/planes/arguments.h"
#include "cuda/device/batch.cuh"
#include "cuda/device/filter.cuh"

namespace ptwt {

template <class ScalarType, int kColumnCount, int kBlockCount, class FilterY, class FilterX>
struct PlaneShape {
  using Scalar = ScalarType;
  using Real = RealOf<Scalar>;
  using Y = FilterY;
  using X = FilterX;
  static constexpr int kColumns = kColumnCount;  // the most threads of a block
  static constexpr int kBlocks = kBlockCount;    // that should fit a multiprocessor's registers
  static constexpr int kPitch = line_pitch(kColumns);
  static constexpr int kHalfPitch = line_pitch(kColumns / 2);

  PTWT_INLINE static Real* line(int index) {
    return reinterpret_cast<Real*>(shared_memory()) + index * kPitch;
  }
};

// A tile along one axis.
struct PlaneRange {
  const PlaneAxis& axis;
  int start;
  int stop;  // of what is its own
  bool has_margin[2];

  PTWT_INLINE void pop(int& number) {
    const int index = axis.tiles.pop(number);
    const bool is_last = index + 1 == static_cast<int>(axis.tiles.value);
    start = lesser(axis.first + index * axis.stride, axis.last);
    stop = is_last ? axis.end : lesser(start + axis.stride, axis.last);
    has_margin[kLeft] = axis.has_margins && index == 0;
    has_margin[kRight] = axis.has_margins && is_last;
  }

  PTWT_INLINE bool has_margins() const { return has_margin[kLeft] || has_margin[kRight]; }

  // Calls visit(side, the sample at that end of `level`) for the margins of the tile.
  template <class Visit>
  PTWT_INLINE void for_each_margin(int level, Visit visit) const {
#pragma unroll 1
    for (int side = !has_margin[kLeft]; side < 1 + has_margin[kRight]; ++side) {
      visit(side, side * (axis.length[level] - 1));
    }
  }

  // Where to load a position of `level` from. Unless the axis wraps, what is loaded for a position
  // beyond its ends is replaced, or reaches no result that is kept.
  PTWT_INLINE int source_of(int level, int position) const {
    // As an unsigned number, a negative one is large.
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

struct PlaneTile {
  const PlanesArguments& arguments;
  PlaneRange y{arguments.y};
  PlaneRange x{arguments.x};
  const Share<1> share{arguments.batch, [&](int& number) {
                         x.pop(number);
                         y.pop(number);
                       }};

  template <class Scalar>
  PTWT_INLINE Scalar* column(const PlaneTensor& tensor, int item, int index) const {
    return share.origin<Scalar>(tensor.view, item, 0, index);
  }
};

// A thread's number, read as (part, item, index) with `width` indices.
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
