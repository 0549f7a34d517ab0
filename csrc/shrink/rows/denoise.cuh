// The kernel that denoises rows. arguments.h describes the family.
#pragma once

#include "shrink/noise/bayes.h"
#include "shrink/noise/noise.h"
#include "shrink/noise/team.cuh"
#include "shrink/rows/denoise_arguments.h"
#include "shrink/rows/shrink.cuh"

namespace ptwt::shrink {

// A block's one row, as the Instance that ../noise/values.h describes.
template <class RealType>
struct RowInstance {
  using Real = RealType;
  using Value = Number<Real, 1>;
  using Series = actions::Series<Real, 1>;
  static constexpr bool kIsRow = true;

  const DenoiseArguments& arguments;
  unsigned* marks = reinterpret_cast<unsigned*>(shared_memory() + arguments.marks_offset);

  PTWT_INLINE Series line(int) const { return of(arguments.level[0].approximation_buffer); }
  PTWT_INLINE Series finest_approximation() const {
    return of(arguments.level[1].approximation_buffer);
  }
  PTWT_INLINE Series approximation() const { return of(level_of(0).approximation_buffer); }
  PTWT_INLINE Series detail(int band) const { return of(level_of(band).detail_buffer); }
  PTWT_INLINE int size(int band) const { return level_of(band).axis.length; }
  PTWT_INLINE int approximation_size() const { return size(0); }

  PTWT_INLINE const RowLevel& level_of(int band) const {
    return arguments.level[arguments.levels - band];
  }
  PTWT_INLINE static Series of(RowBuffer buffer) {
    return {reinterpret_cast<Real*>(shared_memory()) + buffer.offset, 1};
  }
};

// How many blocks should fit a multiprocessor's registers. The rare passes would otherwise take
// many registers from the usual ones. Doubles and long filters need all that they can get.
PTWT_INLINE constexpr int resident_teams(int threads, int real_bytes, int filter_length) {
  return real_bytes == 4 && filter_length <= 20 ? greater(768 / threads, 2) : 1;
}

// The template arguments are those of rows_shrink, and the team's.
template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift, int kRule,
          int kBinBits>
PTWT_KERNEL(kThreads, resident_teams(kThreads, sizeof(RealOf<Scalar>), AnyFilter::kLength))
rows_denoise(PTWT_PARAMETER(DenoiseArguments) arguments,
             PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) analysis_values,
             PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) synthesis_values) {
  wait_for_earlier_kernels();
  static_assert(kLanes == 1);
  using Real = RealOf<Scalar>;
  using Block = RowBlock<Scalar, 1, kThreads, AnyFilter, kHasOddShift>;
  using Team = BlockTeam<Real, kThreads, kBinBits, 1, false>;
  const Block block(arguments);
  const Taps<Real, AnyFilter> analysis(analysis_values, arguments.taps, block.share);
  const Taps<Real, AnyFilter> synthesis(synthesis_values, arguments.taps, block.share);
  const RowMargins<1, kThreads, Block> margins(block);
  // At first these are the action's parameters: each band's sigma, or the factors of the estimate.
  const RowThresholds<Real, 1> thresholds(arguments);

  block.template start_load<true>(arguments.signal);
  margins.fill_margins();
  thresholds.template fill<kThreads>(block.share);
  wait_for_copies();
  block_barrier();  // all threads wait for each other's loads, table entries and parameters

  // Go down. Level 2 overwrites the signal, so the estimate comes before it.
  Team team(shared_memory() + arguments.team_offset);
  const RowInstance<Real> instance{arguments};
  Noise<Team, RowInstance<Real>> noise(team, instance, arguments.model);
#pragma unroll 1
  for (int level = 1; level <= arguments.levels; ++level) {
    analyse<1>(block, margins, analysis, level);
    if (level == 1) noise.estimate();
  }

  // Turn the parameters into thresholds. Each thread reads a band's parameter before the barrier of
  // that band's pass, and only the one that finishes the band reads and writes it afterwards.
  const auto parameter = [&](int band) -> Real& {
    return thresholds.at(arguments.levels - band, 0, 0);
  };
  const Real unit = arguments.model.estimates ? noise.sigma : 1;
  if (arguments.is_bayesian) {
    Bayes<Team, RowInstance<Real>>(team, instance, arguments.model)
        .run(
            noise.values, [&](int band) { return parameter(band) * unit; },
            [&](int band, Real threshold, ThresholdSlopes<Real>) { parameter(band) = threshold; });
  } else if (block.thread < arguments.levels) {
    parameter(block.thread) *= unit;
  }
  block_barrier();  // the way up waits for the thresholds

#pragma unroll 1
  for (int level = arguments.levels; level >= 1; --level) {
    synthesise<1>(block, arguments, synthesis, level, thresholds.template rules<kRule>(level));
  }
  block.template store_share<true>(arguments.result);
}

}  // namespace ptwt::shrink
