// The two kernels of the rows family, which arguments.h describes.
#pragma once

#include "cascade/cuda/rows/levels.cuh"
#include "cascade/cuda/rows/margins.cuh"

namespace ptwt {

// Calls visit(tensor) for the bands that this thread's warp helps to copy.
template <class Visit>
PTWT_INLINE void for_each_own_band(const RowBandsArguments& arguments, int warp, Visit visit) {
#pragma unroll 1
  for (unsigned bands = arguments.bands_of_warp[warp]; bands; bands &= bands - 1) {
    visit(arguments.band[lowest_bit(bands)]);
  }
}

// The signal and the approximation may be wider than the details: see Operand::is_wide.
template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift, class Signal,
          class Approximation>
PTWT_KERNEL(kThreads, 1)
rows_down(PTWT_PARAMETER(RowBandsArguments) arguments,
          PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  using Block = RowBlock<Scalar, kLanes, kThreads, AnyFilter, kHasOddShift>;
  const Block block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, Block> margins(block);

  // Load the rows. While the loads are under way, fill the margin tables and find this thread's
  // place in level 1.
  block.template start_load<true, Signal>(arguments.signal);
  if (block.has_true_end()) margins.fill_margins();
  const auto prepare = [&](int level) {
    return LevelDown<kLanes, fills_vectors(kLanes, sizeof(Real)), Block>(
        block, level, band_buffers(block, arguments, level, arguments.levels));
  };
  auto next = prepare(1);
  wait_for_copies();
  block_barrier();  // all threads wait for each other's loads and table entries

  // Extend and filter each level. A segment in the middle of a row has no margins to write.
#pragma unroll 1
  for (int level = 1; level <= arguments.levels; ++level) {
    if (block.has_true_end()) {
      margins.extend(level - 1);
      block_barrier();  // the chunks at the ends wait for the threads that write the margins
    }
    next.filter(taps);
    if (level < arguments.levels) next = prepare(level + 1);
    block_barrier();  // the next level and the stores wait for all chunks of this level
  }

  // Store the block's share of each band.
  for_each_own_band(arguments, block.warp, [&](const RowTensor& band) {
    if (sizeof(Approximation) > sizeof(Scalar) && &band == &arguments.band[0]) {
      return block.template store_share<false, Approximation>(band);
    }
    block.template store_share<false>(band);
  });
}

template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift>
PTWT_KERNEL(kThreads, 1)
rows_up(PTWT_PARAMETER(RowBandsArguments) arguments,
        PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  using Block = RowBlock<Scalar, kLanes, kThreads, AnyFilter, kHasOddShift>;
  const Block block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, Block> margins(block);

  // Load all bands. One of the last threads reads ahead in each, for a later block.
  for_each_own_band(arguments, block.warp,
                    [&](const RowTensor& band) { block.template start_load<false>(band); });
  if (const int band = kThreads - 1 - block.thread; band <= arguments.levels) {
    read_ahead(arguments.band[band].ahead, arguments.band[band].view.data, arguments.batch);
  }

  // While the loads are under way, fill the fold tables and find this thread's place in the
  // coarsest level. A level that folds makes its margins too, and so begins at pair 0.
  const bool folds = block.has_true_end() && block.axis(0).mode != Mode::kZero;
  if (folds) margins.fill_images(arguments.fold);
  const auto prepare = [&](int level) {
    const Axis<int>& axis = block.axis(level - 1);
    return LevelUp<kLanes, Beyond::kZerosIfFolded, Block>(
        block, level, band_buffers(block, arguments, level, arguments.levels),
        arguments.level[level].chunks, axis.folds ? 0 : axis.pair_of(0));
  };
  auto next = prepare(arguments.levels);
  wait_for_copies();

  // Filter and fold each level, coarsest first.
#pragma unroll 1
  for (int level = arguments.levels; level >= 1; --level) {
    block_barrier();  // the chunks wait for the loads, or for the coarser level and its fold
    next.filter(taps);
    if (folds && block.axis(level - 1).folds) {
      block_barrier();  // the fold waits for the chunks that make the margins and the ends
      margins.fold(level - 1, arguments.fold[level - 1]);
    }
    if (level > 1) next = prepare(level - 1);
  }
  block_barrier();  // the store waits for all chunks of level 1, and for its fold
  block.template store_share<true>(arguments.signal);
}

}  // namespace ptwt
