// The backward pass of rows_shrink. arguments.h describes the family.
#pragma once

#include "shrink/rows/shrink.cuh"

namespace ptwt::shrink {

template <class Real>
PTWT_INLINE Real* terms_of(const GradientArguments& arguments, int level) {
  return reinterpret_cast<Real*>(shared_memory() + arguments.terms_offset[level - 1]);
}

// Takes the rows and their twins down one level. The details that it leaves are the gradient of the
// signal's details. So is the approximation of the last level.
template <int kLanes, class AnyAction, class Block, class AnyTaps>
PTWT_INLINE void analyse_twins(const Block& block, const GradientArguments& arguments,
                               const AnyTaps& analysis, const AnyTaps& synthesis, int level) {
  using Real = typename Block::Real;
  using AnyFilter = typename Block::Filter;
  const RowLevel& own = arguments.level[level];
  const int shift = block.axis(level - 1).shift;
  const auto fine = block.cursor(arguments.level[level - 1].approximation_buffer, shift);
  const auto twin_fine = block.cursor(arguments.twin.level[level - 1].approximation_buffer, shift);
  const auto approximations = block.cursor(own.approximation_buffer);
  const auto twin_approximations = block.cursor(
      (level < arguments.levels ? arguments.twin.level[level] : own).approximation_buffer);
  const auto details = block.cursor(own.detail_buffer);
  const Real* thresholds = &RowThresholds<Real, kLanes>(arguments).at(level, 0, Block::own_lane());
  Real* terms = terms_of<Real>(arguments, level) + Block::own_lane();
  const int begin = block.share_begin(level), count = block.share_end(level) - begin;

  Block::for_each_piece(block.pieces(own.chunks), [&](int item, int chunk) {
    const int first = chunk * AnyFilter::kPairs;
    Real window[AnyFilter::kSignalWindow], companions[AnyFilter::kPairs];
    read_window<kLanes, Block::kStartsOdd>(window, fine.at(item, 2 * first));
    Real* lows = approximations.at(item, first);
    analysis.down(window, [&](int k, Real low, Real high) {
      lows[k * kLanes] = low;
      companions[k] = high;
    });

    read_window<kLanes, Block::kStartsOdd>(window, twin_fine.at(item, 2 * first));
    lows = twin_approximations.at(item, first);
    Real* highs = details.at(item, first);
    const Real threshold = thresholds[item * kLanes];
    Real sum = 0;
    synthesis.down(window, [&](int k, Real low, Real high) {
      const auto outcome =
          AnyAction::template apply<Real, 1>({{high}}, {{companions[k]}}, threshold, 0);
      lows[k * kLanes] = low;
      highs[k * kLanes] = outcome.coefficient.part[0];
      // Neighbouring segments count the coefficients of the halos.
      if (is_below(first + k - begin, count)) sum += outcome.term;
    });
    if (AnyAction::kSums) terms[(item * own.chunks.value + chunk) * kLanes] = sum;
  });
}

// Writes the partial sum of each level, item and lane. A warp takes one at a time.
template <int kLanes, int kThreads, class Block>
PTWT_INLINE void add_up_terms(const Block& block, const GradientArguments& arguments) {
  using Real = typename Block::Real;
  const int tasks = arguments.levels * arguments.batch.items_per_block * kLanes;
#pragma unroll 1
  for (int task = block.warp; task < tasks; task += kThreads / 32) {
    int finer_levels = task / kLanes;
    const int item = arguments.items_per_block.pop(finer_levels), lane = task % kLanes;
    if (item >= block.share.items || lane >= block.share.lanes) continue;
    const int chunks = arguments.level[finer_levels + 1].chunks.value;
    const Real* terms = terms_of<Real>(arguments, finer_levels + 1) + item * chunks * kLanes + lane;
    Real sum = 0;
#pragma unroll 1
    for (int i = place_in_warp(); i < chunks; i += 32) sum += terms[i * kLanes];
    sum = actions::warp_total(sum);
    if (place_in_warp() > 0) continue;
    const int instance = actions::instance_of(arguments.batch, block.share, item, lane);
    *arguments.action.partial<Real>(arguments.levels - finer_levels, instance,
                                    block.segment_index) = sum;
  }
}

// AnyAction has the verb kShrinkGradient. The other template arguments are those of rows_down.
template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift,
          class AnyAction>
PTWT_KERNEL(kThreads, 1)
rows_gradient(PTWT_PARAMETER(GradientArguments) arguments,
              PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) analysis_values,
              PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) synthesis_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  using Block = RowBlock<Scalar, kLanes, kThreads, AnyFilter, kHasOddShift>;
  using Margins = RowMargins<kLanes, kThreads, Block>;
  const Block block(arguments);
  const Block twin(arguments.twin, block);
  const Taps<Real, AnyFilter> analysis(analysis_values, arguments.taps, block.share);
  const Taps<Real, AnyFilter> synthesis(synthesis_values, arguments.taps, block.share);
  const Margins margins(block), twin_margins(twin), images(block, arguments.folds_offset);

  // Load the rows and their twins. While the loads are under way, fill the tables.
  block.template start_load<true>(arguments.signal);
  twin.template start_load<true>(arguments.twin.signal);
  const bool folds = block.has_true_end() && block.axis(0).mode != Mode::kZero;
  if (block.has_true_end()) margins.fill_margins(), twin_margins.fill_margins();
  if (folds) images.fill_images(arguments.fold);
  RowThresholds<Real, kLanes>(arguments).template fill<kThreads>(block.share);
  wait_for_copies();
  block_barrier();  // all threads wait for each other's loads, table entries and thresholds

#pragma unroll 1
  for (int level = 1; level <= arguments.levels; ++level) {
    if (block.has_true_end()) {
      margins.extend(level - 1);
      twin_margins.extend(level - 1);
      block_barrier();  // the chunks at the ends wait for the threads that write the margins
    }
    analyse_twins<kLanes, AnyAction>(block, arguments, analysis, synthesis, level);
    block_barrier();  // the next level, down or up, waits for all chunks of this level
  }
  if constexpr (AnyAction::kSums) add_up_terms<kLanes, kThreads>(block, arguments);

  // Apply the transpose of the analysis. A level that folds makes its margins too.
#pragma unroll 1
  for (int level = arguments.levels; level >= 1; --level) {
    const Axis<int>& axis = block.axis(level - 1);
    LevelUp<kLanes, Beyond::kZerosIfFolded, Block>(
        block, level, BandBuffers::of(arguments.level[level]), arguments.up_chunks[level - 1],
        axis.folds ? 0 : axis.pair_of(0))
        .filter(analysis);
    if (folds && axis.folds) {
      block_barrier();  // the fold waits for the chunks that make the margins and the ends
      images.fold(level - 1, arguments.fold[level - 1]);
    }
    block_barrier();  // the next level and the store wait for this level and its fold
  }
  block.template store_share<true>(arguments.result);
}

}  // namespace ptwt::shrink
