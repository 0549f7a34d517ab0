// The two kernels of packet rows. arguments.h describes the family.
#pragma once

#include "cascade/cuda/rows/margins.cuh"
#include "packets/rows/arguments.h"

namespace ptwt {

PTWT_INLINE int64 offset_of(const BitStrides& strides, int index) {
  int64 sum = 0;
#pragma unroll 1
  for (int bit = 0; bit < strides.bits; ++bit) sum += index >> bit & 1 ? strides.stride[bit] : 0;
  return sum;
}

// Presents the rows of one level to RowMargins, with the members that it expects of a RowBlock.
// Every row counts as an item, and has two true ends.
template <class RealType, int kFilterLength>
struct LevelRows {
  using Real = RealType;
  static constexpr int kLength = kFilterLength;

  const PacketRowsArguments& arguments;
  struct {
    int items;
  } share;
  struct {
    bool true_end[2] = {true, true};
  } segment;
  int thread = thread_index();

  PTWT_INLINE const Axis<int>& axis(int level) const { return arguments.level[level].axis; }

  PTWT_INLINE static Real* row(RowBuffer buffer, int index, int = 0) {
    return reinterpret_cast<Real*>(shared_memory()) + buffer.offset + index * buffer.pitch;
  }
};

// A block's place in the problem, its copies from and to global memory, and its chunks.
template <class Scalar, int kThreads, class AnyFilter>
class PacketBlock {
  using Real = RealOf<Scalar>;
  using Rows = LevelRows<Real, AnyFilter::kLength>;

 public:
  using Margins = RowMargins<1, kThreads, Rows>;

  const PacketRowsArguments& arguments;
  int plane;
  const Share<1> share;

  PTWT_INLINE explicit PacketBlock(const PacketRowsArguments& all)
      : arguments(all), share(all.batch, [&](int& number) { plane = all.planes.pop(number); }) {}

  PTWT_INLINE Rows rows(int level) const { return {arguments, {share.items << level}, {}}; }

  // Loads or stores the rows of a level. What a load brings is in place after wait_for_copies() and
  // a barrier.
  template <bool kIsLoad>
  PTWT_INLINE void copy(const StackCopy& stack, int level) const {
    if (kIsLoad && thread_index() == kThreads - 1) {
      read_ahead(arguments.ahead, stack.view.data, arguments.batch);
    }
    if (stack.is_vectorised)
      return copy_runs<kIsLoad, kRowVectorBytes / sizeof(Real)>(stack, level);
    copy_runs<kIsLoad, 1>(stack, level);
  }

  // Calls visit(row, low-pass child, high-pass child, first pair) for this thread's chunks between
  // `level` and the next. A chunk has kPairs pairs.
  template <class Visit>
  PTWT_INLINE void for_each_chunk(int level, Visit visit) const {
    const Divisor chunks = arguments.level[level].chunks;
    const RowBuffer fine = arguments.level[level].approximation_buffer;
    const RowBuffer coarse = arguments.level[level + 1].approximation_buffer;
    const int item_shift = arguments.level[level + 1].item_shift;
    const int parity_mask = level == 0 ? 0 : arguments.by_frequency;
    const int first_parity = level == 0 ? arguments.first_parity : 0;
    const int count = (share.items << level) * static_cast<int>(chunks.value);
#pragma unroll 1
    for (int i = thread_index(); i < count; i += kThreads) {
      int row = opaque_index(i);
      const int first = opaque_index(chunks.pop(row)) * AnyFilter::kPairs;
      // In frequency order, the children of an odd parent change places.
      const int low = 2 * row + ((row & parity_mask) | first_parity);
      const RowBuffer own{coarse.offset + (row >> level) * item_shift, coarse.pitch};
      visit(Rows::row(fine, row), Rows::row(own, low), Rows::row(own, low ^ 1), first);
    }
  }

 private:
  template <bool kIsLoad, int kVector>
  PTWT_INLINE void copy_runs(const StackCopy& stack, int level) const {
    constexpr int kBatch = kIsLoad && sizeof(Scalar) != sizeof(Real) ? 8 : 4;
    constexpr int kFullBatch = 8;
    const int group = 1 << stack.log_group;
    const int first_item = thread_index() & ((1 << stack.log_across) - 1);
    const int member = thread_index() >> stack.log_across & (group - 1);
    const int log_threads = stack.log_across + stack.log_group;
    const int items = stack.joins_items ? 1 : share.items;
    const int length =
        static_cast<int>(stack.run.count.value) * (stack.joins_items ? share.items : 1);
    const int turns = (items - first_item + (1 << stack.log_across) - 1) >> stack.log_across;
    const int runs = turns * static_cast<int>(stack.middle.count.value);
    const unsigned global_stride = stack.run.global_stride;
    const int shared_stride = kVector > 1 ? kVector : stack.run.shared_stride;
    Scalar* global =
        share.template origin<Scalar>(stack.view, 0, 0, 0) + offset_of(stack.planes, plane);
    Real* shared = Rows::row(arguments.level[level].approximation_buffer, 0);

    // A group takes a run at a time, and each of its threads moves kBatch vectors at a time.
#pragma unroll 1
    for (int run = thread_index() >> log_threads; run < runs; run += kThreads >> log_threads) {
      int turn = run;
      const int middle = stack.middle.count.pop(turn);
      const int item = (turn << stack.log_across) + first_item;
      const unsigned global_start = item * stack.items.global_stride +
                                    middle * stack.middle.global_stride +
                                    static_cast<unsigned>(offset_of(stack.uneven, middle));
      const int shared_start =
          item * stack.items.shared_stride + middle * stack.middle.shared_stride;
      const auto in_global = [&](int i) { return global + (global_start + i * global_stride); };
      const auto in_shared = [&](int i) { return shared + shared_start + i * shared_stride; };

      // Single elements take so many instructions that full batches go without tests for the end.
      int i = member;
#pragma unroll 1
      for (; kVector == 1 && i + (kFullBatch - 1) * group < length; i += kFullBatch * group) {
        move_batch<kIsLoad, kFullBatch, kVector>(in_global(i), group * global_stride, in_shared(i),
                                                 group * shared_stride, 0, 1);
      }
#pragma unroll 1
      for (; i < length; i += kBatch * group) {
        move_batch<kIsLoad, kBatch, kVector>(in_global(i), group * global_stride, in_shared(i),
                                             group * shared_stride, group, length - i);
      }
    }
  }
};

template <class Scalar, int kThreads, class AnyFilter>
PTWT_KERNEL(kThreads, 1)
packet_rows_down(PTWT_PARAMETER(PacketRowsArguments) arguments,
                 PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  using Block = PacketBlock<Scalar, kThreads, AnyFilter>;
  using Margins = typename Block::Margins;
  const Block block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);

  // Load the rows, and fill the margin tables while the loads are under way.
  block.template copy<true>(arguments.signal, 0);
  Margins(block.rows(0)).fill_margins();
  wait_for_copies();
  block_barrier();  // all threads wait for each other's loads and table entries

#pragma unroll 1
  for (int level = 0; level < arguments.levels; ++level) {
    // Write the margins of every row, if the filter reads any.
    const Axis<int>& axis = arguments.level[level].axis;
    if (axis.shift < 0 || axis.end_position > axis.length) {
      Margins(block.rows(level)).extend(level);
      block_barrier();  // the chunks at the ends wait for the threads that write the margins
    }

    // Split every row into its two children.
    const int shift = axis.shift;
    const int band_length = axis.band_length;
    block.for_each_chunk(level, [&](const Real* row, Real* lows, Real* highs, int first) {
      Real window[AnyFilter::kSignalWindow];
      read_window<1>(window, row + shift + 2 * first);
      // Drop the results beyond a band's end. The last level's rows have no gaps to take them, so
      // that they can be stored as one run.
      taps.down(window, [&](int k, Real low, Real high) {
        if (k > 0 && k >= band_length - first) return;
        lows[first + k] = low;
        highs[first + k] = high;
      });
    });
    block_barrier();  // the next level, or the store, waits for all chunks of this level
  }
  block.template copy<false>(arguments.bands, arguments.levels);
}

template <class Scalar, int kThreads, class AnyFilter>
PTWT_KERNEL(kThreads, 1)
packet_rows_up(PTWT_PARAMETER(PacketRowsArguments) arguments,
               PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  using Block = PacketBlock<Scalar, kThreads, AnyFilter>;
  using Margins = typename Block::Margins;
  constexpr int kWindow = AnyFilter::kBandWindow;
  const Block block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);

  // Load all bands, and fill the fold tables while the loads are under way.
  block.template copy<true>(arguments.bands, arguments.levels);
  if (arguments.level[0].axis.mode != Mode::kZero)
    Margins(block.rows(0)).fill_images(arguments.fold);
  wait_for_copies();
  block_barrier();  // all threads wait for each other's loads and table entries

#pragma unroll 1
  for (int level = arguments.levels - 1; level >= 0; --level) {
    // A level that folds makes its margins too, and so begins at pair 0.
    const Axis<int>& axis = arguments.level[level].axis;
    const bool folds = axis.folds;
    const int band_length = axis.band_length;
    const int first_pair = folds ? 0 : axis.pair_of(0);
    const int first_position = axis.shift + 2 * first_pair;
    // Beyond its ends a band is zero, so a window that is not wholly within it needs mending.
    // Without a fold no sample that is kept looks there, and these two let every window pass.
    const int bias = folds ? 0 : AnyFilter::kHistory;
    const int whole_windows = folds ? greater(band_length - kWindow + 1, 0) : band_length + kWindow;

    // Merge each two children into their parent.
    block.for_each_chunk(level, [&](Real* row, const Real* lows, const Real* highs, int chunk) {
      const int first = first_pair + chunk - AnyFilter::kHistory;
      Real windows[2][kWindow];
#pragma unroll
      for (int i = 0; i < kWindow; ++i) {
        windows[0][i] = lows[first + i];
        windows[1][i] = highs[first + i];
      }
      if (!is_below(first + bias, whole_windows)) {
        clear_beyond<AnyFilter>(windows[0], windows[1], first, band_length);
      }
      Real samples[2 * AnyFilter::kPairs];
      taps.up(windows[0], windows[1], samples);
      write_window<1>(row + first_position + 2 * chunk, samples);
    });
    block_barrier();  // the fold, the next level and the store wait for all chunks of this level

    if (folds) {
      Margins(block.rows(level)).fold(level, arguments.fold[level]);
      block_barrier();  // the next level and the store wait for the threads that fold
    }
  }
  block.template copy<false>(arguments.signal, 0);
}

}  // namespace ptwt
