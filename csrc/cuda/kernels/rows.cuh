// Several levels along one axis in one launch. A block keeps its rows in shared memory.
#pragma once

#include "cuda/kernels/row_levels.cuh"
#include "cuda/kernels/row_margins.cuh"

namespace ptwt {

template <class Scalar, int kLanes, int kThreads, class AnyFilter>
PTWT_KERNEL(kThreads, 1)
rows_down(PTWT_PARAMETER(RowsArguments) arguments,
          PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  using Real = RealOf<Scalar>;
  const RowBlock<Scalar, kLanes, kThreads, AnyFilter> block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, RowBlock<Scalar, kLanes, kThreads, AnyFilter>> margins(block);

  block.template start_load<true>(arguments.signal, arguments.level[0].approximation_buffer, 0);
  if (block.has_true_end()) margins.fill_margins();
  wait_for_copies();
  PTWT_BARRIER();

  for (int level = 1; level <= arguments.levels; ++level) {
    const RowLevel& coarse = arguments.level[level];
    const RowBuffer fine_buffer = arguments.level[level - 1].approximation_buffer;
    if (block.has_true_end()) {
      margins.extend(level - 1);
      PTWT_BARRIER();  // the chunks at the ends wait for the margins
    }

    filter_down<kLanes>(block, taps, level, coarse, fine_buffer, KeepDetails{});
    PTWT_BARRIER();  // the store and the next level wait for the whole band

    block.template store_share<false>(coarse.detail, coarse.detail_buffer, level);
  }
  block.template store_share<false>(arguments.approximation,
                                    arguments.level[arguments.levels].approximation_buffer,
                                    arguments.levels);
}

template <class Scalar, int kLanes, int kThreads, class AnyFilter>
PTWT_KERNEL(kThreads, 1)
rows_up(PTWT_PARAMETER(RowsArguments) arguments,
        PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  using Real = RealOf<Scalar>;
  const RowBlock<Scalar, kLanes, kThreads, AnyFilter> block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, RowBlock<Scalar, kLanes, kThreads, AnyFilter>> margins(block);
  const bool may_fold = block.has_true_end() && block.axis(0).mode != Mode::kZero;

  // Band 0 is the approximation, which has the size of the coarsest detail.
#pragma unroll 1
  for (int band = 0; band <= arguments.levels; ++band) {
    const int level = band == 0 ? arguments.levels : band;
    const RowLevel& coarse = arguments.level[level];
    const RowBuffer buffer = band == 0 ? coarse.approximation_buffer : coarse.detail_buffer;
    block.template start_load<false>(band == 0 ? arguments.approximation : coarse.detail, buffer,
                                     level);
  }
  if (may_fold) {
    margins.fill_margins();
    margins.fill_images();
  }
  wait_for_copies();
  PTWT_BARRIER();

  for (int level = arguments.levels; level >= 1; --level) {
    const RowLevel& coarse = arguments.level[level];
    const RowBuffer fine_buffer = arguments.level[level - 1].approximation_buffer;
    const Axis<int>& axis = block.axis(level - 1);
    const int first_pair = axis.folds ? 0 : axis.pair_of(0);

    filter_up<kLanes, Beyond::kZerosIfFolded>(block, taps, coarse, fine_buffer, axis, coarse.chunks,
                                              first_pair);
    PTWT_BARRIER();  // the fold, the next level and the store wait for the whole row

    if (axis.folds && block.has_true_end()) {
      margins.fold(level - 1);
      PTWT_BARRIER();  // the next level and the store wait for the samples at the ends
    }
  }
  block.template store_share<true>(arguments.signal, arguments.level[0].approximation_buffer, 0);
}

}  // namespace ptwt
