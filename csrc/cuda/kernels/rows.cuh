// Several levels along one axis in one launch. A block keeps its rows in shared memory.
#pragma once

#include "cuda/kernels/row_levels.cuh"
#include "cuda/kernels/row_margins.cuh"

namespace ptwt {

// Calls visit(tensor) for the bands that this thread's warp helps to copy.
template <class Visit>
PTWT_INLINE void for_each_own_band(const RowBandsArguments& arguments, int warp, Visit visit) {
#pragma unroll 1
  for (unsigned bands = arguments.bands_of_warp[warp]; bands; bands &= bands - 1) {
    visit(arguments.band[lowest_bit(bands)]);
  }
}

template <class Block>
PTWT_INLINE BandBuffers band_buffers(const Block& block, const RowBandsArguments& arguments,
                                     int level) {
  return {level < arguments.levels ? arguments.level[level].approximation_buffer
                                   : block.buffer_of(arguments.band[0]),
          block.buffer_of(arguments.band[arguments.levels + 1 - level])};
}

template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift>
PTWT_KERNEL(kThreads, 1)
rows_down(PTWT_PARAMETER(RowBandsArguments) arguments,
          PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  using Real = RealOf<Scalar>;
  using Block = RowBlock<Scalar, kLanes, kThreads, AnyFilter, kHasOddShift>;
  const Block block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, Block> margins(block);

  block.template start_load<true>(arguments.signal);
  if (block.has_true_end()) margins.fill_margins();
  wait_for_copies();
  PTWT_BARRIER();

  for (int level = 1; level <= arguments.levels; ++level) {
    if (block.has_true_end()) {
      margins.extend(level - 1);
      PTWT_BARRIER();  // the chunks at the ends wait for the margins
    }

    filter_down<kLanes, fills_packets(kLanes, sizeof(Real))>(
        block, taps, level, band_buffers(block, arguments, level), KeepDetails{});
    PTWT_BARRIER();  // the next level and the stores wait for the whole band
  }
  for_each_own_band(arguments, block.warp,
                    [&](const RowTensor& band) { block.template store_share<false>(band); });
}

template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift>
PTWT_KERNEL(kThreads, 1)
rows_up(PTWT_PARAMETER(RowBandsArguments) arguments,
        PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  using Real = RealOf<Scalar>;
  using Block = RowBlock<Scalar, kLanes, kThreads, AnyFilter, kHasOddShift>;
  const Block block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, Block> margins(block);

  for_each_own_band(arguments, block.warp,
                    [&](const RowTensor& band) { block.template start_load<false>(band); });
  if (block.has_true_end() && block.axis(0).mode != Mode::kZero)
    margins.fill_images(arguments.fold);
  wait_for_copies();
  PTWT_BARRIER();

  for (int level = arguments.levels; level >= 1; --level) {
    const Axis<int>& axis = block.axis(level - 1);
    const int first_pair = axis.folds ? 0 : axis.pair_of(0);

    filter_up<kLanes, Beyond::kZerosIfFolded>(block, taps, level,
                                              band_buffers(block, arguments, level),
                                              arguments.level[level].chunks, first_pair);
    PTWT_BARRIER();  // the fold, the next level and the store wait for the whole row

    if (axis.folds && block.has_true_end()) {
      margins.fold(level - 1, arguments.fold[level - 1]);
      PTWT_BARRIER();  // the next level and the store wait for the samples at the ends
    }
  }
  block.template store_share<true>(arguments.signal);
}

}  // namespace ptwt
