// The kernel of packet cells for images, in both directions. arguments.h describes the family.
#pragma once

#include "cuda/device/batch.cuh"
#include "packets/cells/levels.cuh"

namespace ptwt {

// The compile-time sizes of a block. A thread takes kRepeats lines on each side of the barrier.
template <class ScalarType, int kLevelCount, int kThreadCount, int kRepeatCount, bool kTapsInMemory>
struct PacketCellShape {
  using Scalar = ScalarType;
  using Real = RealOf<Scalar>;
  using AnyFilter = Filter<2, 1, kTapsInMemory>;
  using Values = TapValues<Real, AnyFilter>;
  static constexpr int kLevels = kLevelCount;
  static constexpr int kThreads = kThreadCount;
  static constexpr int kRepeats = kRepeatCount;
  static constexpr int kSide = 1 << kLevels;  // the samples along each side of a cell
  static constexpr int kCells = kThreads * kRepeats / kSide;  // in a block
  // In shared memory the rows of neighbouring cells lie an odd distance apart, against bank
  // conflicts.
  static constexpr int kCellPitch = kSide + 1;
  static constexpr int kRowPitch = kCells * kCellPitch;
  // This many blocks are to fit a multiprocessor. That caps a thread's registers, of which taps in
  // memory take more.
  static constexpr int kBlocks = kTapsInMemory ? 3 : 4;
  static_assert(kLevels <= kMaxCellLevels);
};

// One line of a cell, in registers.
template <class Shape>
struct CellLine {
  using Scalar = typename Shape::Scalar;
  using Real = typename Shape::Real;
  static constexpr int kSide = Shape::kSide;

  Real value[kSide];
  Scalar* global;
  Real* shared;
  // How many samples the signal has from the line's start on, which is below kSide only in a cell
  // at the end. It is 0 for a line that does not exist.
  int held;

  // Makes this the block's line `number` on the side of the signal.
  PTWT_INLINE void locate_column(const PacketCellsArguments& arguments, const Share<1>& share,
                                 int number) {
    const int low_bits = number & ((1 << arguments.log_lanes) - 1);
    const int column = number >> arguments.log_lanes & (kSide - 1);
    const int cell =
        (number >> Shape::kLevels >> arguments.log_lanes << arguments.log_lanes) + low_bits;
    int y, x;
    global = locate(arguments, arguments.signal, share, cell, kSide, y, x) +
             static_cast<int64>(column) * arguments.signal.stride[1];
    shared = reinterpret_cast<Real*>(shared_memory()) + cell * Shape::kCellPitch + column;
    const bool exists = cell < share.items && x * kSide + column < arguments.axis[1].length;
    held = exists ? arguments.axis[0].length - y * kSide : 0;
  }

  // Makes this the block's line `number` on the side of the bands.
  PTWT_INLINE void locate_row(const PacketCellsArguments& arguments, const Share<1>& share,
                              unsigned number) {
    const int cell = number % Shape::kCells;
    const int row = number / Shape::kCells;
    int y, x;
    global =
        locate(arguments, arguments.bands, share, cell, 1, y, x) + arguments.band_offset[0][row];
    shared = reinterpret_cast<Real*>(shared_memory()) + row * Shape::kRowPitch +
             cell * Shape::kCellPitch;
    held = cell < share.items ? arguments.axis[1].length - x * kSide : 0;
  }

 private:
  // Returns the address of a cell's first element, in a tensor in which a cell has `side` elements
  // along each axis. It also sets y and x, which count cells.
  PTWT_INLINE static Scalar* locate(const PacketCellsArguments& arguments, const View<int, 2>& view,
                                    const Share<1>& share, int cell, int side, int& y, int& x) {
    // Threads beyond the block's last cell repeat it, so that their addresses are valid.
    int number = share.first_item + lesser(cell, share.items - 1);
    int64 offset = share.outer_offset(view);
    if (arguments.lanes.value > 1) offset += arguments.lanes.pop(number) * view.lane_stride;
    x = arguments.axis[1].cells.pop(number);
    y = arguments.axis[0].cells.pop(number);
    offset += static_cast<unsigned>(number) * view.item_stride +
              static_cast<int64>(y * side) * view.stride[0] +
              static_cast<int64>(x * side) * view.stride[1];
    return static_cast<Scalar*>(view.data) + offset;
  }
};

template <class Shape, bool kIsDown>
PTWT_KERNEL(Shape::kThreads, Shape::kBlocks)
packet_cells(PTWT_PARAMETER(PacketCellsArguments) arguments,
             PTWT_PARAMETER(typename Shape::Values) y_values,
             PTWT_PARAMETER(typename Shape::Values) x_values) {
  wait_for_earlier_kernels();
  using Real = typename Shape::Real;
  using Line = CellLine<Shape>;
  constexpr int kSide = Shape::kSide;
  const Share<1> share(arguments.batch, [](int&) {});

  // Going down, the first lines are columns and the second ones rows. Going up it is the other way
  // round.
  const auto locate = [&](Line& line, bool is_column, int repeat) {
    const int number = repeat * Shape::kThreads + thread_index();
    is_column ? line.locate_column(arguments, share, number)
              : line.locate_row(arguments, share, number);
    line.global = opaque(line.global);
  };
  // Calls visit(value, its address, whether it exists there) for each value of a line.
  const auto for_each_global = [&](Line& line, bool is_column, auto visit) {
#pragma unroll
    for (int i = 0; i < kSide; ++i) {
      const int64 offset = is_column ? static_cast<int64>(i) * arguments.signal.stride[0]
                                     : arguments.band_offset[1][i];
      visit(line.value[i], line.global + offset, (is_column ? i : 0) < line.held);
    }
  };
  const auto filter = [&](Line& line, bool is_column) {
    const PacketCellAxis& axis = arguments.axis[is_column ? 0 : 1];
    const Taps<Real, typename Shape::AnyFilter> taps(is_column ? y_values : x_values, axis.taps,
                                                     share);
    filter_cell<Shape::kLevels, kIsDown>(line.value, 0, axis, line.held, taps);
  };

  // Load this thread's lines. All loads come first, so that they are in flight together.
  Line lines[Shape::kRepeats];
#pragma unroll
  for (int repeat = 0; repeat < Shape::kRepeats; ++repeat) {
    locate(lines[repeat], kIsDown, repeat);
    for_each_global(lines[repeat], kIsDown, [](Real& value, const auto* address, bool exists) {
      value = exists ? load(address) : Real(0);
    });
  }

  // Filter them, and write them to shared memory. Going up, nothing reads a row that does not
  // exist. The branch that skips it also keeps the assembler from putting arithmetic between the
  // loads, which would make the thread wait for memory twice.
#pragma unroll
  for (int repeat = 0; repeat < Shape::kRepeats; ++repeat) {
    Line& line = lines[repeat];
    if (!kIsDown && line.held == 0) continue;
    filter(line, kIsDown);
#pragma unroll
    for (int i = 0; i < kSide; ++i)
      line.shared[i * (kIsDown ? Shape::kRowPitch : 1)] = line.value[i];
  }
  block_barrier();  // each line of the other side waits for the threads whose lines cross it

  // Read the lines of the other side, filter them and store them.
#pragma unroll 1
  for (int repeat = 0; repeat < Shape::kRepeats; ++repeat) {
    Line line;
    locate(line, !kIsDown, repeat);
    if (line.held == 0) continue;
#pragma unroll
    for (int i = 0; i < kSide; ++i)
      line.value[i] = line.shared[i * (kIsDown ? 1 : Shape::kRowPitch)];
    filter(line, !kIsDown);
    for_each_global(line, !kIsDown, [](Real& value, auto* address, bool exists) {
      if (exists) store(address, value);
    });
  }
}

}  // namespace ptwt
