// The kernel of whole cells, for both directions. arguments.h describes the family.
#pragma once

#include "cuda/device/batch.cuh"
#include "packets/cells/levels.cuh"

namespace ptwt {

// Where the values of a cell belong once they are filtered: value i lies so many band strides from
// the first child as entry i says. Bit i of kNegated says that its sign changes.
template <uint64 kNegated, unsigned... kPlaces>
struct CellOrder {
  // Calls visit(i, place, is_negated) for each value.
  template <class Visit>
  PTWT_INLINE static void for_each(Visit visit) {
    int i = 0;
    ((visit(i, kPlaces, (kNegated >> i & 1) != 0), ++i), ...);
  }
};

// What is fixed at compile time about a kernel. A thread takes kRepeats cells. One access moves
// kSampleVector samples along x, or the coefficients of kBandVector bands that lie innermost.
template <class ScalarType, int kAxisCount, int kLevelCount, int kRepeatCount, int kSamplesAtOnce,
          int kBandsAtOnce, bool kIsTurning, bool kTapsInMemory, class OrderType>
struct WholeCellShape {
  using Scalar = ScalarType;
  using Real = RealOf<Scalar>;
  using AnyFilter = Filter<2, 1, kTapsInMemory>;
  using Values = TapValues<Real, AnyFilter>;
  using Order = OrderType;
  static constexpr int kFirstAxis = kMaxFusedAxes - kAxisCount;
  static constexpr int kLevels = kLevelCount;
  static constexpr int kRepeats = kRepeatCount;
  static constexpr int kSampleVector = kSamplesAtOnce;
  static constexpr int kBandVector = kBandsAtOnce;
  static constexpr bool kTurns = kIsTurning;
  static constexpr int kSide = 1 << kLevels;                // the samples along each axis
  static constexpr int kCount = 1 << kAxisCount * kLevels;  // all samples of a cell
  // This many blocks are to fit a multiprocessor, which leaves 64 registers beside the values.
  static constexpr int kBlocks = 512 / (64 + kCount * kRepeats * sizeof(Real) / 4);
  static_assert(kCount <= 1 << kMaxWholeCellBits);

  // The lowest of the bits that an axis has in the number of a sample.
  PTWT_INLINE static constexpr int lowest_bit_of(int axis) { return (kX - axis) * kLevels; }
};

// Where one cell lies.
template <class Shape>
struct CellPlace {
  using Scalar = typename Shape::Scalar;

  Scalar* signal;  // its first sample
  Scalar* bands;   // its coefficient in the first child
  // How many samples the signal has from the cell's start on, along each axis.
  int held[kMaxFusedAxes];

  // Finds the block's cell `cell`. Beyond the last, it repeats that one.
  PTWT_INLINE void locate(const WholeCellsArguments& arguments, const Share<1>& share, int cell) {
    int number = share.first_item + lesser(cell, share.items - 1);
    int64 in_signal = share.outer_offset(arguments.signal);
    int64 in_bands = share.outer_offset(arguments.bands);
    if (Shape::kSampleVector == 1 && arguments.lanes.value > 1) {
      const unsigned lane = arguments.lanes.pop(number);
      in_signal += lane * arguments.signal.lane_stride;
      in_bands += lane * arguments.bands.lane_stride;
    }
#pragma unroll
    for (int axis = kX; axis >= Shape::kFirstAxis; --axis) {
      const int k = arguments.axis[axis].cells.pop(number);
      held[axis] = arguments.axis[axis].length - k * Shape::kSide;
      in_signal += static_cast<int64>(k * Shape::kSide) * arguments.signal.stride[axis];
      in_bands += static_cast<int64>(k) * arguments.bands.stride[axis];
    }
    in_signal += static_cast<unsigned>(number) * arguments.signal.item_stride;
    in_bands += static_cast<unsigned>(number) * arguments.bands.item_stride;
    signal = opaque(static_cast<Scalar*>(arguments.signal.data) + in_signal);
    bands = opaque(static_cast<Scalar*>(arguments.bands.data) + in_bands);
  }

  // The index along an axis that sample i has in its cell.
  PTWT_INLINE static constexpr int index_of(int i, int axis) {
    return (i >> Shape::lowest_bit_of(axis)) % Shape::kSide;
  }

  // Whether the signal has sample i of the cell.
  PTWT_INLINE bool holds(int i) const {
    bool exists = true;
#pragma unroll
    for (int axis = Shape::kFirstAxis; axis <= kX; ++axis) {
      exists &= index_of(i, axis) == 0 || index_of(i, axis) < held[axis];
    }
    return exists;
  }

  // Calls visit(i, address) for every kStep-th sample of the cell. Beyond the signal's end, the
  // address is that of the last sample or vector, so that loads need no condition.
  template <int kStep, class Visit>
  PTWT_INLINE void for_each_sample(const WholeCellsArguments& arguments, Visit visit) const {
#pragma unroll
    for (int i = 0; i < Shape::kCount; i += kStep) {
      unsigned offset = 0;
#pragma unroll
      for (int axis = Shape::kFirstAxis; axis <= kX; ++axis) {
        if (index_of(i, axis) == 0) continue;
        const unsigned index = lesser(index_of(i, axis), held[axis] - (axis == kX ? kStep : 1));
        offset += index * arguments.signal.stride[axis];
      }
      visit(i, signal + offset);
    }
  }
};

// One cell in a thread's registers. It is loaded as Scalars, because converting a value waits for
// its load.
template <class Shape>
struct WholeCell : CellPlace<Shape> {
  using Scalar = typename Shape::Scalar;
  using Real = typename Shape::Real;
  using Order = typename Shape::Order;
  using Samples = Vector<Scalar, Shape::kSampleVector>;
  using Coefficients = Vector<Scalar, Shape::kBandVector>;
  static constexpr int kCount = Shape::kCount;
  static constexpr int kSampleVector = Shape::kSampleVector;
  static constexpr int kBandVector = Shape::kBandVector;

  Samples samples[kCount / kSampleVector];
  // Vectors are listed by their place, and single coefficients by the number of their value.
  Coefficients coefficients[kCount / kBandVector];
  Real value[kCount];

  PTWT_INLINE void load_samples(const WholeCellsArguments& arguments) {
    this->template for_each_sample<kSampleVector>(arguments, [&](int i, Scalar* from) {
      samples[i / kSampleVector] = load_whole(reinterpret_cast<Samples*>(from));
    });
  }

  // Samples beyond the signal's end become zero.
  PTWT_INLINE void take_samples() {
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      value[i] = widen(samples[i / kSampleVector]).value[i % kSampleVector];
    if (this->holds(kCount - 1)) return;
    keep_branch();
#pragma unroll
    for (int i = 0; i < kCount; ++i) value[i] = this->holds(i) ? value[i] : Real(0);
  }

  PTWT_INLINE void store_samples(const WholeCellsArguments& arguments) const {
    this->template for_each_sample<kSampleVector>(arguments, [&](int i, Scalar* to) {
      if (this->holds(i)) store_values<kSampleVector>(to, value + i);
    });
  }

  PTWT_INLINE void load_coefficients(const WholeCellsArguments& arguments) {
    for_each_access(arguments, [&](int i, Scalar* from) {
      coefficients[i / kBandVector] = load_whole(reinterpret_cast<Coefficients*>(from));
    });
  }

  PTWT_INLINE void take_coefficients() {
    Order::for_each([&](int i, unsigned place, bool is_negated) {
      const int own = kBandVector > 1 ? place : i;
      const Real found = widen(coefficients[own / kBandVector]).value[own % kBandVector];
      value[i] = is_negated ? -found : found;
    });
  }

  PTWT_INLINE void store_coefficients(const WholeCellsArguments& arguments) const {
    Real listed[kCount];
    Order::for_each([&](int i, unsigned place, bool is_negated) {
      listed[kBandVector > 1 ? place : i] = is_negated ? -value[i] : value[i];
    });
    for_each_access(arguments,
                    [&](int i, Scalar* to) { store_values<kBandVector>(to, listed + i); });
  }

 private:
  // Calls visit(i, address) for each access to the bands, where i counts as in `coefficients`.
  template <class Visit>
  PTWT_INLINE void for_each_access(const WholeCellsArguments& arguments, Visit visit) const {
    Order::for_each([&](int i, unsigned place, bool) {
      if (i % kBandVector != 0) return;
      visit(i, this->bands + (kBandVector > 1 ? i : uint64{place} * arguments.band_stride));
    });
  }

  template <int kVector>
  PTWT_INLINE static void store_values(Scalar* to, const Real* from) {
    Vector<Scalar, kVector> vector;
#pragma unroll
    for (int i = 0; i < kVector; ++i) store(&vector.value[i], from[i]);
    store_whole(reinterpret_cast<Vector<Scalar, kVector>*>(to), vector);
  }
};

// Stores the samples of the block's cells a column at a time. arguments.h shows their rows.
template <class Shape>
PTWT_INLINE void store_turned(const WholeCellsArguments& arguments, const Share<1>& share,
                              const WholeCell<Shape> (&cells)[Shape::kRepeats]) {
  using Real = typename Shape::Real;
  constexpr int kSide = Shape::kSide;
  constexpr int kColumns = Shape::kRepeats * kWholeCellsThreads * kSide;
  constexpr int kVector = lesser<int>(kSide, 16 / sizeof(Real));
  Real* rows = reinterpret_cast<Real*>(shared_memory());
#pragma unroll
  for (int repeat = 0; repeat < Shape::kRepeats; ++repeat) {
    Real* own = rows + (repeat * kWholeCellsThreads + thread_index()) * kSide;
#pragma unroll
    for (int i = 0; i < Shape::kCount; i += kVector) {
      Vector<Real, kVector> vector;
#pragma unroll
      for (int j = 0; j < kVector; ++j) vector.value[j] = cells[repeat].value[i + j];
      store_whole(reinterpret_cast<decltype(&vector)>(own + i / kSide * kColumns + i % kSide),
                  vector);
    }
  }
  block_barrier();  // each column waits for the thread that has filtered its cell

#pragma unroll 1
  for (unsigned column = thread_index(); column < share.items * unsigned{kSide};
       column += kWholeCellsThreads) {
    CellPlace<Shape> place;
    place.locate(arguments, share, column / kSide);
    const int x = column % kSide;
    if (x >= place.held[kX]) continue;
    place.signal += static_cast<int64>(x) * arguments.signal.stride[kX];
    place.template for_each_sample<kSide>(arguments, [&](int i, auto* to) {
      if (place.holds(i)) store(to, rows[i / kSide * kColumns + column]);
    });
  }
}

template <class Shape, bool kIsDown>
PTWT_KERNEL(kWholeCellsThreads, Shape::kBlocks)
whole_cells(PTWT_PARAMETER(WholeCellsArguments) arguments,
            PTWT_PARAMETER(typename Shape::Values) z_values,
            PTWT_PARAMETER(typename Shape::Values) y_values,
            PTWT_PARAMETER(typename Shape::Values) x_values) {
  wait_for_earlier_kernels();
  const Share<1> share(arguments.batch, [](int&) {});
  const auto number = [](int repeat) { return repeat * kWholeCellsThreads + thread_index(); };

  // All loads come first, so that they are in flight together.
  WholeCell<Shape> cells[Shape::kRepeats];
#pragma unroll
  for (int repeat = 0; repeat < Shape::kRepeats; ++repeat) {
    cells[repeat].locate(arguments, share, number(repeat));
    kIsDown ? cells[repeat].load_samples(arguments) : cells[repeat].load_coefficients(arguments);
  }
  start_loads_first();

  // Filter and store each cell.
#pragma unroll
  for (int repeat = 0; repeat < Shape::kRepeats; ++repeat) {
    WholeCell<Shape>& cell = cells[repeat];
    kIsDown ? cell.take_samples() : cell.take_coefficients();
#pragma unroll
    for (int axis = Shape::kFirstAxis; axis <= kX; ++axis) {
      const Taps<typename Shape::Real, typename Shape::AnyFilter> taps(axis == kZ   ? z_values
                                                                       : axis == kY ? y_values
                                                                                    : x_values,
                                                                       arguments.axis[axis].taps,
                                                                       share);
      filter_cell<Shape::kLevels, kIsDown>(cell.value, Shape::lowest_bit_of(axis),
                                           arguments.axis[axis], cell.held[axis], taps);
    }
    if (Shape::kTurns || number(repeat) >= share.items) continue;
    kIsDown ? cell.store_coefficients(arguments) : cell.store_samples(arguments);
  }
  if constexpr (Shape::kTurns) store_turned(arguments, share, cells);
}

}  // namespace ptwt
