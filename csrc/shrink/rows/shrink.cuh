// The kernel that shrinks rows, and what the other two share with it. arguments.h describes the
// family.
#pragma once

#include "actions/cuda/actor.cuh"
#include "cascade/cuda/rows/levels.cuh"
#include "cascade/cuda/rows/margins.cuh"
#include "shrink/rows/arguments.h"

namespace ptwt::shrink {

// The thresholds of a block's rows, in shared memory.
template <class Real, int kLanes>
class RowThresholds {
 public:
  PTWT_INLINE explicit RowThresholds(const ShrinkArguments& arguments) : arguments_(arguments) {}

  PTWT_INLINE Real& at(int level, int item, int lane) const {
    return first()[((level - 1) * arguments_.batch.items_per_block + item) * kLanes + lane];
  }

  // Fetches the action's parameters, which may be read after a barrier. The threads count from the
  // end, since the first ones fill the margin tables.
  template <int kThreads>
  PTWT_INLINE void fill(const Share<kLanes>& share) const {
    const int count = arguments_.levels * arguments_.batch.items_per_block * kLanes;
#pragma unroll 1
    for (int i = kThreads - 1 - thread_index(); i < count; i += kThreads) {
      int finer_levels = i / kLanes;
      const int item = lesser(arguments_.items_per_block.pop(finer_levels), share.items - 1);
      const int lane = lesser(i % kLanes, share.lanes - 1);
      first()[i] = arguments_.action.parameter<Real>(
          arguments_.levels - finer_levels,
          actions::instance_of(arguments_.batch, share, item, lane));
    }
  }

  // The rules of one level, as LevelDown and LevelUp take them.
  template <int kRule>
  PTWT_INLINE auto rules(int level) const {
    return [own = &at(level, 0, 0)](int item, int lane) {
      return [threshold = own[item * kLanes + lane]](Real detail) {
        return actions::shrunk<kRule, Real, 1>({{detail}}, threshold).part[0];
      };
    };
  }

 private:
  PTWT_INLINE Real* first() const {
    return reinterpret_cast<Real*>(shared_memory() + arguments_.thresholds_offset);
  }

  const ShrinkArguments& arguments_;
};

// Takes the block's rows down one level, and ends with a barrier.
template <int kLanes, class Block, class Margins, class AnyTaps, class RuleOf = KeepDetails>
PTWT_INLINE void analyse(const Block& block, const Margins& margins, const AnyTaps& taps, int level,
                         RuleOf rule_of = {}) {
  if (block.has_true_end()) {
    margins.extend(level - 1);
    block_barrier();  // the chunks at the ends wait for the threads that write the margins
  }
  LevelDown<kLanes, true, Block>(block, level, BandBuffers::of(block.arguments.level[level]))
      .filter(taps, rule_of);
  block_barrier();  // what follows waits for all chunks of this level
}

// Does the same going up. Synthesis makes only the pairs that hold samples, and has no fold.
template <int kLanes, class Block, class AnyTaps, class RuleOf = KeepDetails>
PTWT_INLINE void synthesise(const Block& block, const ShrinkArguments& arguments,
                            const AnyTaps& taps, int level, RuleOf rule_of = {}) {
  LevelUp<kLanes, Beyond::kWrapsIfPeriodized, Block>(
      block, level, BandBuffers::of(arguments.level[level]), arguments.up_chunks[level - 1],
      block.axis(level - 1).pair_of(0))
      .filter(taps, rule_of);
  block_barrier();  // the next level and the store wait for all chunks of this level
}

// kRule is an actions::Rule. The other template arguments are those of rows_down.
template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift, int kRule>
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
  const RowThresholds<Real, kLanes> thresholds(arguments);

  // Load the rows. While the loads are under way, fill the margin tables and fetch the thresholds.
  block.template start_load<true>(arguments.signal);
  if (block.has_true_end()) margins.fill_margins();
  thresholds.template fill<kThreads>(block.share);
  wait_for_copies();
  block_barrier();  // all threads wait for each other's loads, table entries and thresholds

  for (int level = 1; level <= arguments.levels; ++level) {
    analyse<kLanes>(block, margins, analysis, level, thresholds.template rules<kRule>(level));
  }
  for (int level = arguments.levels; level >= 1; --level) {
    synthesise<kLanes>(block, arguments, synthesis, level);
  }
  block.template store_share<true>(arguments.result);
}

}  // namespace ptwt::shrink
