// Several stationary levels along one axis in one launch. arguments.h describes the family.
#pragma once

#include "cascade/cuda/stationary/strands.cuh"

namespace ptwt {

// A block's place in the problem, its copies from and to global memory, and its chunks.
template <class Scalar>
class StationaryRowBlock {
  using Real = RealOf<Scalar>;
  static constexpr int kVector = kRowVectorBytes / sizeof(Real);

  const StationaryRowsArguments& arguments_;
  StrandBlock place_;

 public:
  Share<1> share;

  PTWT_INLINE explicit StationaryRowBlock(const StationaryRowsArguments& all)
      : arguments_(all),
        share(all.batch, [&](int& number) { place_.pop(all.batch, all.strands, number); }) {}

  PTWT_INLINE Real* buffer(int index) const {
    return reinterpret_cast<Real*>(shared_memory()) +
           index * arguments_.batch.items_per_block * arguments_.pitch;
  }

  // Starts to load the block's rows of a tensor. They are in place after wait_for_copies() and a
  // barrier.
  PTWT_INLINE void start_load(const CroppedView<1>& tensor, Real* to) const {
    arguments_.is_vectorised ? load_rows<kVector>(tensor, to) : load_rows<1>(tensor, to);
  }

  PTWT_INLINE void store_share(const CroppedView<1>& tensor, const Real* from) const {
    arguments_.is_vectorised ? store_rows<kVector>(tensor, from) : store_rows<1>(tensor, from);
  }

  // Calls visit(row, window, emit) for this thread's chunks, each of kCount results that lie a step
  // apart.
  // - `row` is the offset of the chunk's row in a buffer. The kernels hide the row's address from
  //   the compiler, which would otherwise work it out again for each value.
  // - Each call of window() gives the offset in the row of the next value that the chunk reads.
  // - emit(put) calls put(k, offset in the row) for each result k that lies within the row.
  template <int kCount, class Visit>
  PTWT_INLINE void for_each_chunk(const StationaryRowLevel& level, Visit visit) const {
    static_assert(kCount % 2 == 1, "an odd stride keeps a warp off each other's banks");
    const int size = arguments_.strands.size;
    const int step = level.step.value;
#pragma unroll 1
    for (int i = thread_index(); i < share.items * static_cast<int>(level.chunks.value);
         i += kStationaryThreads) {
      // A *run* is kCount steps of a row. It has a chunk for each element within a step, so that
      // neighbouring threads read neighbouring elements.
      int item = i;
      int run = level.chunks.pop(item);
      const int phase = level.step.pop(run);
      const int first = opaque_index(run * kCount * step + phase);
      if (first >= size) continue;
      unsigned index = round_step(first, level.window_start, size);
      const auto window = [&] {
        const unsigned current = index;
        index = round_step(index, step, size);
        return current;
      };
      visit(item * arguments_.pitch, window, [&](auto put) {
#pragma unroll
        for (int k = 0; k < kCount; ++k) {
          if (first + k * step < size) put(k, first + k * step);
        }
      });
    }
  }

 private:
  // The element at which this thread begins a copy, if each thread moves kCount at a time.
  template <int kCount>
  PTWT_INLINE int own_element() const {
    return (thread_index() & ((1 << arguments_.log_group) - 1)) * kCount;
  }

  // Calls visit(the row in the view, its offset in a buffer) for the rows of this thread's group.
  template <class Visit>
  PTWT_INLINE void for_each_row(const View<int, 1>& view, int lane, Visit visit) const {
#pragma unroll 1
    for (int item = thread_index() >> arguments_.log_group; item < share.items;
         item += kStationaryThreads >> arguments_.log_group) {
      Scalar* row = static_cast<Scalar*>(view.data) + share.offset(view, item, 0, 0);
      visit(opaque(row + lane * view.lane_stride), item * arguments_.pitch);
    }
  }

  // A thread keeps its strand and lane from turn to turn, so only its position has to move on.
  // A tensor is zero outside its crop, and so beyond the ends of an axis that does not wrap.
  template <int kCount>
  PTWT_INLINE void load_rows(const CroppedView<1>& tensor, Real* buffer) const {
    using Stored = Vector<Scalar, kCount>;
    using Held = Vector<Real, kCount>;
    const Strands& strands = arguments_.strands;
    const DilatedAxis<int>& axis = strands.axis;
    const int first = own_element<kCount>();
    if (first >= strands.size) return;
    const StrandElement element = place_.element(arguments_.batch, strands, first);
    if (!element.exists) return;
    const View<int, 1>& view = tensor.view;
    const Crop<int> crop = tensor.crop[0];
    // From here on a position counts from the start of the crop.
    const int start =
        axis.wraps ? axis.sample_at(int64{element.position} - crop.first) : element.position;
    const int period = axis.wraps ? axis.length : 0;

    for_each_row(view, element.lane, [&](const Scalar* row, int offset) {
      int position = start;
#pragma unroll 4
      for (int i = first; i < strands.size; i += kCount << arguments_.log_group) {
        Held* to = reinterpret_cast<Held*>(buffer + offset + i);
        if (is_below(position, crop.length)) {
          const auto* from =
              reinterpret_cast<const Stored*>(row + int64{position} * view.stride[0]);
#ifdef PTWT_HAS_ASYNC_COPY
          if constexpr (sizeof(Stored) == sizeof(Held)) {
            copy_async<sizeof(Stored)>(to, from);
          } else
#endif
            *to = widen(load_whole(from));
        } else {
          *to = {};
        }
        position += arguments_.wrapped_jump;
        if (position >= axis.length) position -= period;
      }
    });
  }

  // Stores the share of each row, as far as it lies within the axis and the crop.
  template <int kCount>
  PTWT_INLINE void store_rows(const CroppedView<1>& tensor, const Real* buffer) const {
    const Strands& strands = arguments_.strands;
    const int first = (strands.halo << strands.log_width) + own_element<kCount>();
    const int end = (strands.halo + strands.share) << strands.log_width;
    if (first >= end) return;
    const StrandElement element = place_.element(arguments_.batch, strands, first);
    if (!element.exists) return;
    const View<int, 1>& view = tensor.view;
    const Crop<int> crop = tensor.crop[0];

    for_each_row(view, element.lane, [&](Scalar* row, int offset) {
      int position = element.position;
#pragma unroll 4
      for (int i = first; i < end; i += kCount << arguments_.log_group) {
        const auto held = *reinterpret_cast<const Vector<Real, kCount>*>(buffer + offset + i);
        const int index = crop.index_of(position, strands.axis.length);
        if (position < strands.axis.length && index < crop.length) {
          store_vector(row + int64{index} * view.stride[0], held.value);
        }
        position += arguments_.jump;
      }
    });
  }
};

// Buffers 0 and 1 take turns to hold the approximation, and buffer 2 holds the detail, which is
// stored after each level. kKept is a value of Kept.
template <class Scalar, class AnyFilter, int kKept = 0>
PTWT_KERNEL(kStationaryThreads, kStationaryBlocks)
stationary_rows_down(PTWT_PARAMETER(StationaryRowsArguments) arguments,
                     PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  constexpr int kCount = AnyFilter::kPairs;
  constexpr bool kHasDetails = Kept{kKept} != Kept::kLowest;
  const StationaryRowBlock<Scalar> block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);
  Real* details = block.buffer(2);

  block.start_load(arguments.signal, block.buffer(0));
  wait_for_copies();
  for (int level = 0; level < arguments.levels; ++level) {
    // The chunks wait for the loads, or for the stores that still read the last level's bands.
    if (kHasDetails || level == 0) block_barrier();
    const Real* fine = block.buffer(level % 2);
    Real* coarse = block.buffer(1 - level % 2);
    if (Kept{kKept} == Kept::kAll && level >= arguments.first_with_finer) {
      block.store_share(arguments.level[level].finer, fine);
    }
    block.template for_each_chunk<kCount>(
        arguments.level[level], [&](int row, auto window, auto emit) {
          Real lows[kCount];
          Real highs[kCount];
          const Real* from = opaque_shared(fine + row);
          split_windows(taps, lows, highs, [&] { return from[window()]; });
          Real* to_low = opaque_shared(coarse + row);
          [[maybe_unused]] Real* to_high = kHasDetails ? opaque_shared(details + row) : nullptr;
          emit([&](int k, int offset) {
            to_low[offset] = lows[k];
            if constexpr (kHasDetails) to_high[offset] = highs[k];
          });
        });
    block_barrier();  // the stores and the next level wait for all chunks of this level
    if constexpr (kHasDetails) block.store_share(arguments.level[level].detail, details);
  }
  block.store_share(arguments.approximation, block.buffer(arguments.levels % 2));
}

// Buffers 0 and 1 take turns to hold the approximation, and 2 and 3 the detail. The detail of the
// next level arrives while one level is filtered.
template <class Scalar, class AnyFilter, int kKept = 0>
PTWT_KERNEL(kStationaryThreads, kStationaryBlocks)
stationary_rows_up(PTWT_PARAMETER(StationaryRowsArguments) arguments,
                   PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  constexpr int kCount = AnyFilter::kPairs;
  constexpr bool kHasDetails = Kept{kKept} != Kept::kLowest;
  const StationaryRowBlock<Scalar> block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);

  // Load the bands of the coarsest level.
#pragma unroll 1
  for (int band = 0; band < 1 + kHasDetails; ++band) {
    block.start_load(
        band == 0 ? arguments.approximation : arguments.level[arguments.levels - 1].detail,
        block.buffer(2 * band));
  }

  // Buffer `turn` holds a level's approximation, and buffer 2 + turn its detail.
  int turn = 0;
  for (int level = arguments.levels - 1; level >= 0; --level, turn ^= 1) {
    const Real* coarse = block.buffer(turn);
    const Real* details = block.buffer(2 + turn);
    Real* fine = block.buffer(1 - turn);
    // A finer approximation is loaded to where the level's sums go, which are then added to it.
    const bool adds = Kept{kKept} == Kept::kAll && level >= arguments.first_with_finer;
    if (adds) {
      block_barrier();  // the load waits for the coarser level's chunks, which read that buffer
      block.start_load(arguments.level[level].finer, fine);
    }
    wait_for_copies();
    // The chunks wait for all their bands. The next load waits for the coarser level's chunks,
    // which read the buffer that it fills.
    block_barrier();
    if (kHasDetails && level > 0) {
      block.start_load(arguments.level[level - 1].detail, block.buffer(3 - turn));
    }
    block.template for_each_chunk<kCount>(arguments.level[level], [&](int row, auto window,
                                                                      auto emit) {
      Real sums[kCount];
      const Real* from_low = opaque_shared(coarse + row);
      [[maybe_unused]] const Real* from_high = kHasDetails ? opaque_shared(details + row) : nullptr;
      merge_windows<kHasDetails>(taps, sums, [&](Real& low, Real& high) {
        const int offset = window();
        low = from_low[offset];
        if constexpr (kHasDetails) high = from_high[offset];
      });
      Real* to = opaque_shared(fine + row);
      emit([&](int k, int offset) { to[offset] = adds ? to[offset] + sums[k] : sums[k]; });
    });
  }
  block_barrier();  // the store waits for all chunks of the finest level
  block.store_share(arguments.signal, block.buffer(turn));
}

}  // namespace ptwt
