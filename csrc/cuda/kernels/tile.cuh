// What the two kernels for one level along two or three axes share.
//
// The axes are (z,) y, x, with x innermost in memory. A block makes one tile of the result. Each
// thread first filters one *column* (one x, one item, one lane) along z and y: straight from global
// memory, where a warp reads neighbouring columns, into its own column of shared memory. After a
// barrier the threads filter the *lines* (one z, one y) of shared memory along x, and store them.
#pragma once

#include "cuda/kernels/batch.cuh"
#include "cuda/kernels/filter.cuh"

namespace ptwt {

// The z axis of a two-dimensional transform. Its sizes only keep unused arrays from being empty.
struct NoFilter : Filter<2, 1, false> {
  static constexpr bool kExists = false;
};

template <class ScalarType, int kLaneCount, int kColumnCount, int kBlockCount, class FilterZ,
          class FilterY, class FilterX>
struct TileShape {
  using Scalar = ScalarType;
  using Real = RealOf<Scalar>;
  using Z = FilterZ;
  using Y = FilterY;
  using X = FilterX;
  static constexpr int kLanes = kLaneCount;
  static constexpr int kColumns = kColumnCount;  // the most threads of a block
  static constexpr int kBlocks = kBlockCount;    // that should fit a multiprocessor's registers
  static constexpr bool kHasZ = Z::kExists;
  static_assert(X::kPairs == 1);

  // Shared memory holds tile_planes() planes of tile_lines() lines, and then the boundary tables.
  static constexpr int kPlanes = tile_planes(kHasZ, Z::kPairs);
  static constexpr int kLines = tile_lines(kHasZ, Y::kLength, Y::kPairs);

  PTWT_INLINE static Real* line(int plane, int index) {
    return reinterpret_cast<Real*>(shared_memory()) + (plane * kLines + index) * kColumns;
  }

  template <class Tables>
  PTWT_INLINE static Tables& tables() {
    return *reinterpret_cast<Tables*>(line(kPlanes, 0));
  }
};

// A block's place in the problem.
template <class Shape>
struct Tile {
  int first_pair[kMaxFusedAxes];  // counted from the first tile's
  Share<Shape::kLanes> share;
  const Axis<int>& z;
  const Axis<int>& y;
  const Axis<int>& x;

  PTWT_INLINE explicit Tile(const TilesArguments& arguments)
      : share(arguments.batch,
              [&](int& number) {
                const auto pop = [&](const TileAxis& axis) {
                  return axis.tiles.pop(number) * axis.pairs_per_tile;
                };
                first_pair[kX] = pop(arguments.axis[kX]);
                first_pair[kY] = pop(arguments.axis[kY]);
                first_pair[kZ] = Shape::kHasZ ? pop(arguments.axis[kZ]) : 0;
              }),
        z(arguments.axis[kZ].geometry),
        y(arguments.axis[kY].geometry),
        x(arguments.axis[kX].geometry) {}
};

// A thread's number, read as (half, item, index, lane) with `per_item` indices.
template <int kLanes>
struct Seat {
  int half;
  int item;
  int index;
  int lane;
  bool is_taken;

  PTWT_INLINE Seat(const Share<kLanes>& share, const Divisor& per_item, int halves) {
    lane = thread_index() % kLanes;
    item = thread_index() / kLanes;
    index = per_item.pop(item);
    half = halves == 2 && item >= share.items ? 1 : 0;
    item -= half * share.items;
    is_taken = item < share.items && lane < share.lanes;
  }
};

}  // namespace ptwt
