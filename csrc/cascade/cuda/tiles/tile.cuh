// What tiles_down.cuh and tiles_up.cuh share: where a block and a thread stand in the problem.
// arguments.h describes the family.
#pragma once

#include "actions/cuda/actor.cuh"
#include "cascade/cuda/tiles/arguments.h"
#include "cuda/device/batch.cuh"
#include "cuda/device/filter.cuh"

namespace ptwt {

// What is fixed at compile time about a kernel. Z::kPairs is the depth of a tile, and Y::kPairs the
// length of a slide, both in pairs.
template <class SignalType, class BandType, bool kIsApproximationWide, int kLaneCount,
          int kColumnCount, int kBlockCount, class FilterZ, class FilterY, class FilterX>
struct TileShape {
  using Signal = SignalType;
  using Band = BandType;
  using Real = RealOf<Band>;
  using Z = FilterZ;
  using Y = FilterY;
  using X = FilterX;
  static constexpr int kLanes = kLaneCount;
  static constexpr int kColumns = kColumnCount;  // the most threads of a block
  static constexpr int kBlocks = kBlockCount;    // so many should fit a multiprocessor's registers
  static constexpr bool kHasWideBand = kIsApproximationWide;  // band 0 is Real, not Band
  static constexpr int kPlanes = 2 * Z::kPairs;
  static constexpr int kRows = 2 * Y::kPairs;  // the lines of one plane in a slide
  static_assert(X::kPairs == 1);

  // A line in shared memory. Even and odd slides have their own.
  PTWT_INLINE static Real* line(int slide, int plane, int row) {
    return reinterpret_cast<Real*>(shared_memory()) +
           ((slide % 2 * kPlanes + plane) * kRows + row) * kColumns;
  }

  // The tables follow the lines.
  template <class Tables>
  PTWT_INLINE static Tables& tables() {
    return *reinterpret_cast<Tables*>(line(1, kPlanes, 0));
  }
};

// A block's place in the problem: its pairs along each axis, and its items and lanes.
template <class Shape>
struct Tile {
  PairRange pairs[kMaxFusedAxes];
  Share<Shape::kLanes> share;

  PTWT_INLINE explicit Tile(const TilesArguments& arguments)
      : share(arguments.batch, [&](int& number) {
#pragma unroll
          for (int i = kX; i >= kZ; --i) {
            const TileAxis& axis = arguments.axis[i];
            const int tile = i == kZ ? pop_z(arguments, number) : axis.tiles.pop(number);
            const int begin = tile * axis.pairs_per_tile - (i == kY ? axis.shortfall : 0);
            const int before = i == kY ? greater(begin, 0) : begin;
            pairs[i] = {axis.first_pair + before,
                        lesser(begin + axis.pairs_per_tile, axis.pairs) - before};
          }
        }) {
  }

  // Takes the index of the tile along z off `number`, and leaves the part that numbers the items
  // and the outer axes. See TileRound.
  PTWT_INLINE static int pop_z(const TilesArguments& arguments, int& number) {
    const TileRound& round = arguments.round[number >= arguments.round[1].start];
    number -= round.start;
    const int tile = round.first_tile + round.tiles.pop(number);
    const int count = static_cast<int>(arguments.axis[kZ].tiles.value);
    return tile < count ? tile : tile - count;
  }

  // The slides also cover the F/2 - 1 pairs before the tile, which its first results depend on.
  PTWT_INLINE int slides() const {
    return ceil_div(pairs[kY].count + Shape::Y::kHistory, Shape::Y::kPairs);
  }

  // The first pair that a slide makes, counted from the tile's first. Those below 0 are incomplete.
  PTWT_INLINE static int first_made(int slide) {
    return slide * Shape::Y::kPairs - Shape::Y::kHistory;
  }
};

// A thread's number, read as the digits (half, item, index, lane), where the index has `per_item`
// values. If there are two halves, each takes one of two bands. A seat is *taken* if the block has
// that item and lane.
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
