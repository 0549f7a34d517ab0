// Both maps of one level of two-tap filters. arguments.h describes the family.
#pragma once

#include "cascade/cuda/cells/arguments.h"
#include "cuda/device/batch.cuh"
#include "cuda/device/filter.cuh"

namespace ptwt {

// What is fixed at compile time about a kernel. A thread takes kRepeats groups, each of kWidth
// neighbouring cells along x. If kVectorised, x is contiguous and even, and the lines of a group
// are aligned, so that each moves in one instruction.
template <class ScalarType, int kAxisCount, int kGroupWidth, bool kIsVectorised, int kRepeatCount,
          bool kTapsInMemory>
struct CellShape {
  using Scalar = ScalarType;
  using Real = RealOf<Scalar>;
  using AnyFilter = Filter<2, 1, kTapsInMemory>;
  using Values = TapValues<Real, AnyFilter>;
  static constexpr int kAxes = kAxisCount;
  static constexpr int kWidth = kGroupWidth;
  static constexpr bool kVectorised = kIsVectorised;
  static constexpr int kRepeats = kRepeatCount;
  static constexpr int kCorners = 1 << kAxes;
  static_assert(kVectorised || kWidth == 1);
};

// A block's place in the problem: its outer index, and the number of its first group.
struct CellBlock : OuterIndex {
  int first_group;

  PTWT_INLINE CellBlock(const CellsArguments& arguments, int groups_per_block) {
    int number = block_index();
    first_group = arguments.blocks_per_outer.pop(number) * groups_per_block;
    set_outer(arguments.outer_minor, number);
  }
};

// One group in a thread's registers. The corners of a cell are numbered as the bands are: bit 0
// says second along x, and so on. Filtering turns corners into bands, or back, in place and axis by
// axis.
template <class Shape>
struct CellGroup {
  using Scalar = typename Shape::Scalar;
  using Real = typename Shape::Real;
  static constexpr int kWidth = Shape::kWidth;
  static constexpr int kCorners = Shape::kCorners;
  static constexpr int kFirstAxis = kMaxFusedAxes - Shape::kAxes;

  Real value[kCorners][kWidth];
  unsigned signal_offset;   // of the group's first corner, within the outer index
  unsigned band_offset[2];  // of its first coefficient, in the approximation and in every detail
  // This has bit_of(axis) set if the second corners along that axis lie beyond its odd end.
  int missing;

  PTWT_INLINE static constexpr int bit_of(int axis) { return 1 << (kX - axis); }

  // Finds group `number` of the block's outer index.
  PTWT_INLINE void locate(const CellsArguments& arguments, int number) {
    const auto& signal = arguments.signal;
    const auto* bands = arguments.band;
    unsigned lane = 0;
    unsigned within_band = 0;
    signal_offset = missing = 0;
    if (!Shape::kVectorised && arguments.lanes.value > 1) {
      lane = arguments.lanes.pop(number);
      signal_offset = lane * static_cast<unsigned>(signal.lane_stride);
    }
#pragma unroll
    for (int axis = kX; axis >= kFirstAxis; --axis) {
      const int k = arguments.axis[axis].groups.pop(number) * (axis == kX ? kWidth : 1);
      signal_offset += static_cast<unsigned>(2 * k) * signal.stride[axis];
      within_band += static_cast<unsigned>(k) * bands[0].stride[axis];
      if (!(Shape::kVectorised && axis == kX) && 2 * k + 1 == arguments.axis[axis].length) {
        missing |= bit_of(axis);
      }
    }
    signal_offset += number * static_cast<unsigned>(signal.item_stride);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      band_offset[i] = within_band + lane * static_cast<unsigned>(bands[i].lane_stride) +
                       number * static_cast<unsigned>(bands[i].item_stride);
    }
  }

  // The address of corner `which` of the group's first cell.
  template <class T>
  PTWT_INLINE T* corner(T* signal, const CellsArguments& arguments, int which) const {
    unsigned offset = signal_offset;
#pragma unroll
    for (int axis = kFirstAxis; axis <= kX; ++axis) {
      if (which & bit_of(axis)) offset += arguments.signal.stride[axis];
    }
    return signal + offset;
  }

  // Loads all corners. Those that are missing become zero.
  PTWT_INLINE void load_signal(const Scalar* signal, const CellsArguments& arguments) {
#pragma unroll
    for (int c = 0; c < kCorners; c += Shape::kVectorised ? 2 : 1) {
      Real line[2 * kWidth] = {};
      if constexpr (Shape::kVectorised) {
        if (!(c & missing)) load_vector(line, corner(signal, arguments, c));
#pragma unroll
        for (int i = 0; i < 2 * kWidth; ++i) value[c + i % 2][i / 2] = line[i];
      } else {
        value[c][0] = c & missing ? Real(0) : load(corner(signal, arguments, c));
      }
    }
  }

  PTWT_INLINE void store_signal(Scalar* signal, const CellsArguments& arguments) const {
#pragma unroll
    for (int c = 0; c < kCorners; c += 2) {
      if (c & missing) continue;
      Real line[2 * kWidth];
#pragma unroll
      for (int i = 0; i < 2 * kWidth; ++i) line[i] = value[c + i % 2][i / 2];
      Scalar* first = corner(signal, arguments, c);
      if (Shape::kVectorised) {
        store_vector(first, line);
      } else {
        store(first, line[0]);
        if (!(missing & 1)) store(corner(signal, arguments, c + 1), line[1]);
      }
    }
  }

  // Calls butterfly(first, second) for the pairs of values along an axis.
  template <class Butterfly>
  PTWT_INLINE void along(int axis, Butterfly butterfly) {
#pragma unroll
    for (int c = 0; c < kCorners; ++c) {
      if (c & bit_of(axis)) continue;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) butterfly(value[c][i], value[c + bit_of(axis)][i]);
    }
  }

  // Filters the group along one axis. Going down, a missing corner is first made from the last
  // sample. Going up, it is afterwards folded onto that sample. Filter::term() says why the
  // products are rounded.
  PTWT_INLINE void filter(bool is_down, int axis, const CellAxis& geometry,
                          const Taps<Real, typename Shape::AnyFilter>& taps) {
    const bool completes = (missing & bit_of(axis)) && geometry.odd_weight != 0;
    const Real weight = Real(geometry.odd_weight);
    if (is_down && completes) along(axis, [&](Real& a, Real& b) { b = weight * a; });
    along(axis, [&](Real& a, Real& b) {
      const Real first = rounded_product(taps.low(0), a) +
                         rounded_product(is_down ? taps.low(1) : taps.high(0), b);
      b = rounded_product(is_down ? taps.high(0) : taps.low(1), a) +
          rounded_product(taps.high(1), b);
      a = first;
    });
    if (!is_down && completes) along(axis, [&](Real& a, Real& b) { a += weight * b; });
  }
};

// The launch bounds ask for six blocks on a multiprocessor where the kernel loads single samples:
// it takes that many threads to keep enough bytes in flight.
template <class Shape, bool kIsDown>
PTWT_KERNEL(kCellsThreads, kIsDown && !Shape::kVectorised ? 6 : 1)
cells(PTWT_PARAMETER(CellsArguments) arguments, PTWT_PARAMETER(typename Shape::Values) z_values,
      PTWT_PARAMETER(typename Shape::Values) y_values,
      PTWT_PARAMETER(typename Shape::Values) x_values) {
  wait_for_earlier_kernels();
  using Scalar = typename Shape::Scalar;
  using Group = CellGroup<Shape>;

  // Find the block's tensors.
  const CellBlock block(arguments, Shape::kRepeats * kCellsThreads);
  Scalar* signal =
      opaque(static_cast<Scalar*>(arguments.signal.data) + block.outer_offset(arguments.signal));
  const int64 band_outer[] = {block.outer_offset(arguments.band[0]),
                              block.outer_offset(arguments.band[1])};
  Scalar* bands[Shape::kCorners];
#pragma unroll
  for (int c = 0; c < Shape::kCorners; ++c)
    bands[c] = opaque(static_cast<Scalar*>(arguments.band[c].data) + band_outer[c > 0]);
  const auto band = [&](const Group& group, int which) {
    return bands[which] + group.band_offset[which > 0];
  };
  const auto number = [&](int i) { return block.first_group + i * kCellsThreads + thread_index(); };

  // All loads come first, so that they are in flight together. Spare threads repeat the last group.
  Group groups[Shape::kRepeats];
#pragma unroll
  for (int i = 0; i < Shape::kRepeats; ++i) {
    groups[i].locate(arguments, lesser(number(i), arguments.groups - 1));
    if constexpr (kIsDown) {
      groups[i].load_signal(signal, arguments);
    } else {
#pragma unroll
      for (int c = 0; c < Shape::kCorners; ++c) load_vector(groups[i].value[c], band(groups[i], c));
    }
  }
  if (Shape::kRepeats > 1) start_loads_first();

  // Filter and store each group.
#pragma unroll
  for (int i = 0; i < Shape::kRepeats; ++i) {
#pragma unroll
    for (int axis = Group::kFirstAxis; axis <= kX; ++axis) {
      const auto& values = axis == kZ ? z_values : axis == kY ? y_values : x_values;
      groups[i].filter(kIsDown, axis, arguments.axis[axis],
                       {values, arguments.axis[axis].taps, block});
    }
    if (number(i) >= arguments.groups) break;
    if constexpr (kIsDown) {
#pragma unroll
      for (int c = 0; c < Shape::kCorners; ++c)
        store_vector(band(groups[i], c), groups[i].value[c]);
    } else {
      groups[i].store_signal(signal, arguments);
    }
  }
}

}  // namespace ptwt
