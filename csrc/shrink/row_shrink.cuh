// The kernel of row shrink. arguments.h describes the family.
#pragma once

#include "cascade/cuda/rows/levels.cuh"
#include "cascade/cuda/rows/margins.cuh"
#include "shrink/arguments.h"

namespace ptwt {

// One of the rules of ptwt_fast/_transforms/denoising/rules.py, with its threshold. A value that is
// NaN is never below a threshold, and a threshold that is NaN gives NaN.
template <int kKind, class Real>
class Rule {
 public:
  PTWT_INLINE explicit Rule(Real threshold)
      : threshold_(threshold),
        bound_(greater(kKind == kGarrote ? magnitude_of(threshold) : threshold,
                       static_cast<Real>(sizeof(Real) == 4 ? 0x1p-149 : 0x1p-1074))) {}

  PTWT_INLINE Real operator()(Real value) const {
    const bool vanishes = magnitude_of(value) < (kKind == kHard ? threshold_ : bound_);
    if constexpr (kKind == kSoft) {
      value -= threshold_ * unit_with_sign_of(value);
    } else if constexpr (kKind == kGarrote) {
      const Real ratio = threshold_ / (vanishes ? Real(1) : value);
      value *= 1 - ratio * ratio;
    } else if (threshold_ != threshold_) {
      value = threshold_;
    }
    return vanishes ? Real(0) : value;
  }

 private:
  Real threshold_;
  // Under the soft rule and the garrote, a value vanishes if its magnitude is below this. It is
  // never below the least positive number, so 0 stays 0 whatever the threshold is.
  Real bound_;
};

// kKind is a Kind. The other template arguments are those of rows_down.
template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift, int kKind>
PTWT_KERNEL(kThreads, 1)
rows_shrink(PTWT_PARAMETER(ShrinkArguments) arguments,
            PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) analysis_values,
            PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) synthesis_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  using Block = RowBlock<Scalar, kLanes, kThreads, AnyFilter, kHasOddShift>;
  static_assert(!AnyFilter::kInMemory, "there is one view of taps, and two sets of them");
  const Block block(arguments);
  const Taps<Real, AnyFilter> analysis(analysis_values, arguments.taps, block.share);
  const Taps<Real, AnyFilter> synthesis(synthesis_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, Block> margins(block);
  Real* const thresholds = reinterpret_cast<Real*>(shared_memory() + arguments.thresholds_offset);
  const int items = arguments.batch.items_per_block;

  // Load the rows, and fill the margin tables while the loads are under way.
  block.template start_load<true>(arguments.signal);
  if (block.has_true_end()) margins.fill_margins();

  // Fetch the thresholds. The threads count from the end, since the first ones fill the margin
  // tables.
#pragma unroll 1
  for (int i = kThreads - 1 - thread_index(); i < arguments.levels * items * kLanes;
       i += kThreads) {
    int index = i / kLanes;
    const int item = arguments.items_per_block.pop(index);
    const int lane = i % kLanes;
    const ShrinkLevel& own = arguments.shrink[index];
    const bool is_loaded =
        own.thresholds.data && item < block.share.items && lane < block.share.lanes;
    thresholds[i] = is_loaded
                        ? load(block.share.template origin<Real>(own.thresholds, item, lane, 0))
                        : static_cast<Real>(own.threshold);
  }
  wait_for_copies();
  block_barrier();  // all threads wait for each other's loads, table entries and thresholds

  // Go down, and apply the rule to each detail as it is made.
  for (int level = 1; level <= arguments.levels; ++level) {
    if (block.has_true_end()) {
      margins.extend(level - 1);
      block_barrier();  // the chunks at the ends wait for the threads that write the margins
    }
    const Real* own = thresholds + (level - 1) * items * kLanes;
    LevelDown<kLanes, true, Block>(block, level, BandBuffers::of(arguments.level[level]))
        .filter(analysis,
                [&](int item, int lane) { return Rule<kKind, Real>(own[item * kLanes + lane]); });
    block_barrier();  // the next level, down or up, waits for all chunks of this level
  }

  // Go up with the synthesis taps. Synthesis makes only the pairs that hold samples, and has no
  // fold.
  for (int level = arguments.levels; level >= 1; --level) {
    LevelUp<kLanes, Beyond::kWrapsIfPeriodized, Block>(
        block, level, BandBuffers::of(arguments.level[level]), arguments.shrink[level - 1].chunks,
        block.axis(level - 1).pair_of(0))
        .filter(synthesis);
    block_barrier();  // the next level and the store wait for all chunks of this level
  }
  block.template store_share<true>(arguments.result);
}

}  // namespace ptwt
