// What strips_down.cuh and strips_up.cuh share: where a block and a thread stand in the problem,
// the cells, and the filter along x. arguments.h describes the family.
#pragma once

#include "actions/cuda/actor.cuh"
#include "cascade/cuda/strips/arguments.h"
#include "cuda/device/batch.cuh"
#include "cuda/device/filter.cuh"

namespace ptwt {

// What is fixed at compile time about a kernel. Y::kPairs is the height of a strip, and X::kPairs
// the length of a chunk, both in pairs. A thread moves kVector samples of the signal at once.
template <class SignalType, class BandType, int kLaneCount, int kBlockCount, int kVectorSize,
          bool kIsStaged, class FilterY, class FilterX>
struct StripShape {
  using Signal = SignalType;
  using Band = BandType;
  using Real = RealOf<Band>;
  using Y = FilterY;
  using X = FilterX;
  static constexpr int kLanes = kLaneCount;
  static constexpr int kBlocks = kBlockCount;  // so many should fit a multiprocessor's registers
  static constexpr int kVector = kVectorSize;
  static constexpr bool kStages = kIsStaged;
  static constexpr bool kIsHalf = sizeof(Band) < sizeof(Real);

  static constexpr int kLines = 2 * Y::kPairs;
  static constexpr int kGroupLines = 16 / sizeof(Real);
  static constexpr int kGroups = kLines / kGroupLines;
  using Group = Vector<Real, kGroupLines>;
  // From a group to the same one of the next cell of its lane.
  static constexpr int kNextCell = kLanes * (2 * kGroups + 1);

  // The first group of a column. An item's columns count from 0, and two of them share a cell.
  PTWT_INLINE static Group* column(const StripsArguments& arguments, int item, unsigned index,
                                   int lane) {
    const int cell = item * arguments.cells_per_item + index / 2;
    return reinterpret_cast<Group*>(shared_memory() + arguments.cells_offset) +
           (cell * kNextCell + lane * (2 * kGroups + 1) + index % 2 * kGroups);
  }

  PTWT_INLINE static void write(Group* column, const Real (&lines)[kLines]) {
#pragma unroll
    for (int i = 0; i < kGroups; ++i) {
      Group group;
#pragma unroll
      for (int j = 0; j < kGroupLines; ++j) group.value[j] = lines[i * kGroupLines + j];
      store_whole(column + i, group);
    }
  }

  // Whether band 0 is an approximation in float32, beside details of a half type.
  PTWT_INLINE static bool has_wide_band(const StripsArguments& arguments) {
    return kIsHalf && arguments.tensor[0].element_bytes == sizeof(Real);
  }
};

PTWT_INLINE StripHead& strip_head() { return *reinterpret_cast<StripHead*>(shared_memory()); }

PTWT_INLINE Corner& corner_of(int item, int tensor) {
  return reinterpret_cast<Corner*>(&strip_head() + 1)[item * kStripTensors + tensor];
}

// A block's place in the problem: its piece of each axis, and its items and lanes.
template <int kLanes>
struct Strip {
  int y_piece;
  int x_piece;
  Share<kLanes> share;

  PTWT_INLINE explicit Strip(const StripsArguments& arguments)
      : share(arguments.batch, [&](int& number) {
          x_piece = arguments.x.pieces.pop(number);
          y_piece = arguments.y.pieces.pop(number);
        }) {}

  // Whether the block has the end of x on that side.
  PTWT_INLINE bool has_end(const StripsArguments& arguments, int side) const {
    return x_piece == side * (static_cast<int>(arguments.x.pieces.value) - 1);
  }

  // Fills the Corner of each item and tensor. The threads of one warp share this work. The block's
  // results begin at that row and column.
  template <bool kIsDown>
  PTWT_INLINE void list_corners(const StripsArguments& arguments, int row, int column) const {
#pragma unroll 1
    for (unsigned i = place_in_warp(); i < share.items * unsigned{kStripTensors}; i += 32) {
      const int item = i / kStripTensors;
      const StripTensor& tensor = arguments.tensor[i % kStripTensors];
      const bool is_result = (i % kStripTensors == kStripSignal) != kIsDown;
      const int64 offset = share.offset(tensor.view, item, 0, is_result ? column : 0) +
                           int64{is_result ? row : 0} * tensor.view.stride[0];
      char* const address = static_cast<char*>(tensor.view.data) + offset * tensor.element_bytes;
      // A staged element has the same place within a vector as it will have in global memory.
      const int phase = reinterpret_cast<uint64>(address) % kStagedVectorBytes;
      corner_of(0, i) = {address, tensor.staging + item * arguments.staging.item_bytes + phase,
                         tensor.pitch};
    }
  }
};

// Starts a block, and returns its AnyStrip in shared memory. There are four jobs: the rows, the
// strip itself, the corners, and reading ahead. The block waits for them, so each goes to another
// warp if there are so many.
template <class AnyStrip, bool kIsDown>
PTWT_INLINE const AnyStrip& find_strip(const StripsArguments& arguments) {
  static_assert(sizeof(AnyStrip) <= sizeof(StripHead::strip));
  AnyStrip& shared = *reinterpret_cast<AnyStrip*>(strip_head().strip);
  const unsigned thread = thread_index(), threads = thread_count();
  if (thread < 32) AnyStrip(arguments).list_rows(arguments);
  if (thread == threads / 4) shared = AnyStrip(arguments);
  if (thread + 32 >= threads) {
    const AnyStrip strip(arguments);
    strip.template list_corners<kIsDown>(arguments, strip.corner_row, strip.corner_column);
  }
  if (const unsigned reader = thread - threads / 2; reader < (kIsDown ? 1 : kStripBands)) {
    const StripTensor& tensor = arguments.tensor[kIsDown ? kStripSignal : reader];
    read_ahead(tensor.ahead, tensor.view.data, arguments.batch);
  }
  block_barrier();  // all threads wait for the strip, the rows and the corners
  return shared;
}

// A thread's number, read as the digits (group, item, index, lane), where the index has `per_item`
// values. A seat is *taken* if the block has that group, item and lane. With more than one group,
// all threads of a warp have to find their seats together.
template <int kLanes, int kGroups>
struct StripSeat {
  unsigned group;
  int item;
  int index;
  int lane;
  bool is_taken;

  PTWT_INLINE StripSeat(const StripsArguments& arguments, const Share<kLanes>& share,
                        const Divisor& per_item) {
    const unsigned thread = thread_index();
    lane = thread % kLanes;
    int rest = thread / kLanes;
    index = per_item.pop(rest);
    item = kGroups > 1 ? arguments.items_per_block.pop(rest) : rest;
    group = kGroups > 1 ? rest : 0;
    is_taken = group < kGroups && item < share.items && (kLanes == 1 || lane < share.lanes);
    if (kGroups > 1) {
      // The assembler would work the digits out anew for each use, so one register keeps them.
      const unsigned digits = kept(is_taken ? index | item << 10 | int(group) << 20 : -1);
      index = digits % 1024, item = digits / 1024 % 1024, group = digits >> 20;
      is_taken = static_cast<int>(digits) >= 0;
    }
  }
};

// A chunk in all lines of a group, indexed by pair, member of the pair, and line.
template <class Shape>
using ChunkSums = typename Shape::Real[Shape::X::kPairs][2][Shape::kGroupLines];

// Filters a chunk along x. `window` is its group in the first cell that it reads. Both maps make a
// pair of results from the two columns of F/2 cells, and differ only in which tap meets which.
template <class Shape, bool kIsDown>
PTWT_INLINE void filter_chunk(ChunkSums<Shape>& sums, const typename Shape::Group* window,
                              const Taps<typename Shape::Real, typename Shape::X>& taps) {
  using X = typename Shape::X;
#pragma unroll
  for (int i = 0; i < 2 * X::kBandWindow; ++i) {
    const int cell = i / 2;
    const int from = i % 2;
    const typename Shape::Group group = window[cell * Shape::kNextCell + from * Shape::kGroups];
#pragma unroll
    for (int j = 0; j < 2 * X::kPairs; ++j) {
      const int to = j % 2;
      const int distance = cell - j / 2;
      if (!is_below(distance, X::kLength / 2)) continue;
      const auto tap = kIsDown ? taps[to * X::kLength + 2 * distance + from]
                               : taps[from * X::kLength + 2 * (X::kHistory - distance) + to];
#pragma unroll
      for (int line = 0; line < Shape::kGroupLines; ++line) {
        const auto term = X::term(tap, group.value[line]);
        sums[j / 2][to][line] = distance + from == 0 ? term : sums[j / 2][to][line] + term;
      }
    }
  }
}

}  // namespace ptwt
