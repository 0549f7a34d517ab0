// The kernels for dense rows. They take the same steps as those of rows.cuh, which explains them.
// arguments.h says how the two differ.
#pragma once

#include "cascade/cuda/rows/levels.cuh"
#include "cascade/cuda/rows/margins.cuh"

namespace ptwt {

// A block of whole rows, in which a thread keeps its row through all levels.
template <class Scalar, int kThreads, class AnyFilter, bool kHasOddShift>
struct DenseBlock : RowBlock<Scalar, 1, kThreads, AnyFilter, kHasOddShift> {
  using Real = RealOf<Scalar>;

  // The one piece that a thread may have, such as its chunk of a level.
  struct OwnPieces {
    int item;
    int index;
    bool exists;
  };

  const RowBandsArguments& all;
  // The thread's row, and its index among the threads of that row.
  int item = this->thread;
  const int index = all.threads_per_row.pop(item);

  PTWT_INLINE explicit DenseBlock(const RowBandsArguments& given)
      : DenseBlock::RowBlock(given, Share<1>(given.batch)), all(given) {}

  // These two replace those of RowBlock.
  PTWT_INLINE OwnPieces pieces(const Divisor& per_row) const {
    return {item, index, item < this->share.items && index < static_cast<int>(per_row.value)};
  }
  template <class Visit>
  PTWT_INLINE static void for_each_piece(const OwnPieces& pieces, Visit visit) {
    if (pieces.exists) visit(pieces.item, pieces.index);
  }

  // Loads the bands from number kBand on. All their loads are in flight together. A band moves in
  // whole vectors, so the first and the last may bring elements of other blocks along.
  template <int kLevels, int kBand = 0>
  PTWT_INLINE void load_bands() const {
    constexpr int kCount = dense_vectors(kLevels - greater(kBand - 1, 0));
    using Stored = Vector<Scalar, kDenseVector>;
    const RowTensor& band = all.band[kBand];
    const unsigned length = band.buffer.pitch;
    const uint64 start = uint64{static_cast<unsigned>(this->share.first_item)} * length;
    const int end = static_cast<int>(start % kDenseVector + this->share.items * length);
    const int left = opaque_index(end - kDenseVector * this->thread);
    const auto has = [&](int i) { return i * kThreads * kDenseVector < left; };

    const Stored* from = opaque(static_cast<const Stored*>(band.view.data) + start / kDenseVector +
                                static_cast<unsigned>(this->thread));
    Stored vectors[kCount] = {};
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (has(i)) vectors[i] = load_whole(from + i * kThreads);
    }
    if constexpr (kBand < kLevels) {
      load_bands<kLevels, kBand + 1>();
    } else {
      start_loads_first();
    }
    auto* to = opaque_shared(
        reinterpret_cast<Vector<Real, kDenseVector>*>(this->row(band.buffer, 0, 0)) + this->thread);
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (has(i)) store_whole(to + i * kThreads, widen(vectors[i]));
    }
  }

  // Copies the bands that this thread's warp helps with, and touches nothing beyond them. Few
  // blocks load in this way, so those loads are not unrolled.
  template <bool kIsLoad, int kLevels>
  PTWT_INLINE void copy_bands() const {
    const unsigned own = all.bands_of_warp[this->warp];
#pragma unroll(kIsLoad ? 1 : kLevels + 1)
    for (int i = 0; i <= kLevels; ++i) {
      const RowTensor& band = all.band[i];
      if (!(own >> i & 1)) continue;
      RowCopy<Scalar, 1, kIsLoad>(this->share, band, this->buffer_of(band), 0, 0, band.buffer.pitch)
          .flat();
    }
  }
};

// Extends and filters the levels from kLevel to the coarsest.
template <int kLevel, int kLevels, class Block, class Margins, class AnyTaps>
PTWT_INLINE void dense_levels_down(const Block& block, const RowBandsArguments& arguments,
                                   const Margins& margins, const AnyTaps& taps) {
  const LevelDown<1, false, Block, dense_chunk(kLevel)> level(
      block, kLevel, band_buffers(block, arguments, kLevel, kLevels));
  block_barrier();  // the margins wait for the loads and the tables, or for the finer level
  margins.extend(kLevel - 1);
  block_barrier();  // the chunks at the ends wait for the threads that write the margins
  level.filter(taps);
  if constexpr (kLevel < kLevels) {
    dense_levels_down<kLevel + 1, kLevels>(block, arguments, margins, taps);
  }
}

// Filters and folds the levels from kLevel to the finest.
template <int kLevel, int kLevels, class Block, class Margins, class AnyTaps>
PTWT_INLINE void dense_levels_up(const Block& block, const RowBandsArguments& arguments,
                                 const Margins& margins, const AnyTaps& taps) {
  const Axis<int>& axis = block.axis(kLevel - 1);
  const LevelUp<1, Beyond::kZerosIfFolded, Block, dense_chunk(kLevel)> level(
      block, kLevel, band_buffers(block, arguments, kLevel, kLevels),
      arguments.level[kLevel].chunks, axis.folds ? 0 : axis.pair_of(0));
  block_barrier();  // the chunks wait for the loads, or for the coarser level and its fold
  level.filter(taps);
  if (axis.folds) {
    block_barrier();  // the fold waits for the chunks that make the margins and the ends
    margins.template fold<true>(kLevel - 1, arguments.fold[kLevel - 1]);
  }
  if constexpr (kLevel > 1) dense_levels_up<kLevel - 1, kLevels>(block, arguments, margins, taps);
}

template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift, int kLevels>
PTWT_KERNEL(kThreads, kDenseBlocks)
dense_rows_down(PTWT_PARAMETER(RowBandsArguments) arguments,
                PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Block = DenseBlock<Scalar, kThreads, AnyFilter, kHasOddShift>;
  const Block block(arguments);
  const Taps<RealOf<Scalar>, AnyFilter> taps(tap_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, Block> margins(block);

  block.template start_load<true>(arguments.signal);
  margins.fill_margins();
  wait_for_copies();
  dense_levels_down<1, kLevels>(block, arguments, margins, taps);
  block_barrier();  // the stores wait for all chunks of the last level
  block.template copy_bands<false, kLevels>();
}

template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift, int kLevels>
PTWT_KERNEL(kThreads, kDenseBlocks)
dense_rows_up(PTWT_PARAMETER(RowBandsArguments) arguments,
              PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Block = DenseBlock<Scalar, kThreads, AnyFilter, kHasOddShift>;
  const Block block(arguments);
  const Taps<RealOf<Scalar>, AnyFilter> taps(tap_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, Block> margins(block);

  // A whole vector at the end of the batch might reach beyond a band's memory.
  if (block.share.first_item + block.share.items + kDenseVector > arguments.batch.items) {
    block.template copy_bands<true, kLevels>();
  } else {
    block.template load_bands<kLevels>();
  }
  if (const int band = kThreads - 1 - block.thread; band <= kLevels) {
    read_ahead(arguments.band[band].ahead, arguments.band[band].view.data, arguments.batch);
  }
  if (block.axis(0).mode != Mode::kZero) margins.fill_images(arguments.fold);
  wait_for_copies();
  dense_levels_up<kLevels, kLevels>(block, arguments, margins, taps);
  block_barrier();  // the store waits for all chunks of level 1, and for its fold
  block.template store_share<true>(arguments.signal);
}

}  // namespace ptwt
