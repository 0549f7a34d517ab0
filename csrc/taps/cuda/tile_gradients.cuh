// The two kernels for the gradients of taps, which arguments.h describes.
#pragma once

#include "taps/cuda/decimated.cuh"
#include "taps/cuda/stationary.cuh"

namespace ptwt::taps {

template <int kValue>
struct Index {
  static constexpr int kIs = kValue;
};

// Calls visit(Index<axis>) for all axes, in the order of the passes going down or going up.
template <int kAxes, bool kIsDown, int kTurn = 0, class Visit>
PTWT_INLINE void for_each_axis(Visit visit) {
  if constexpr (kTurn < kAxes) {
    visit(Index<(kIsDown ? kAxes - 1 - kTurn : kTurn)>{});
    for_each_axis<kAxes, kIsDown, kTurn + 1>(visit);
  }
}

template <int kLength, int kChunk, int kAxis, class Scalar, int kAxes, bool kIsStationary>
PTWT_INLINE auto pass_over(const Tile<Scalar, kAxes, kIsStationary>& tile, int finer) {
  if constexpr (kIsStationary) {
    return StationaryPass<Scalar, kLength, kChunk, kAxes, kAxis>(tile, finer);
  } else {
    return DecimatedPass<Scalar, kLength, kChunk, kAxes, kAxis>(tile, finer);
  }
}

// Brings the block's taps into shared memory.
template <class Real, int kLength, int kAxes>
PTWT_INLINE void fill_taps(const TileArguments& arguments, const OuterIndex& outer) {
  Real* const to = reinterpret_cast<Real*>(shared_memory() + arguments.taps_offset);
#pragma unroll 1
  for (int i = thread_index(); i < kAxes * 2 * kLength; i += thread_count()) {
    const TapView& view = arguments.taps[i / (2 * kLength)];
    const Real* const from = static_cast<const Real*>(view.data) + outer.outer_offset(view);
    move_batch<true, 1, 1>(const_cast<Real*>(from) + i % (2 * kLength), 0, to + i, 0, 0, 1);
  }
}

// Adds up the sums of a block's threads, and writes its partial sums from `to` on.
template <class Real, int kAxes, int kSums>
PTWT_INLINE void write_partials(const TileArguments& arguments, Real (&sums)[kAxes][kSums],
                                Real* to) {
  constexpr int kAll = kAxes * kSums;
  Real* const of_warps = reinterpret_cast<Real*>(shared_memory());
  const int warp = warp_index();
#pragma unroll
  for (int i = 0; i < kAll; ++i) {
    Real sum = sums[i / kSums][i % kSums];
#pragma unroll
    for (int mask = 16; mask > 0; mask /= 2) sum += shuffle_xor(sum, mask);
    if (place_in_warp() == 0) of_warps[warp * kAll + i] = sum;
  }
  block_barrier();  // the first threads wait for the sums of all warps
#pragma unroll 1
  for (int i = thread_index(); i < kAll; i += thread_count()) {
    Real sum = 0;
#pragma unroll 1
    for (int each = 0; each < thread_count() / 32; ++each) sum += of_warps[each * kAll + i];
    to[i / kSums * arguments.partial_axis_stride + i % kSums * arguments.partial_tap_stride] = sum;
  }
}

// One sweep. The four phases are those of taps/tile.h.
template <class Scalar, int kLength, int kAxes, bool kIsStationary, int kChunk, int kBlocks>
PTWT_KERNEL(kMostThreads, kBlocks)
tile_gradients(PTWT_PARAMETER(TileArguments) arguments) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  int slice = block_index();
  OuterIndex outer;
  outer.set_outer(arguments.outer_minor, arguments.outer_count.pop(slice));
  const int levels = arguments.layout.levels;
  const bool goes_down = arguments.source[0].data;
  const bool stores_signal = arguments.result[0].data;
  const bool stores_approximation = arguments.result[1].data;
  const bool stores_details = arguments.result[2].data;
  fill_taps<Real, kLength, kAxes>(arguments, outer);
  if constexpr (!kIsStationary) fill_extensions<kLength, kAxes>(arguments);

  Real sums[kAxes][2 * kLength] = {};
#pragma unroll 1
  for (int number = slice; number < arguments.tiles; number += arguments.slices) {
    const Tile<Scalar, kAxes, kIsStationary> tile(arguments, outer, number);

    // Load the bands and go up. Only the signal's own gradient needs the last pass.
    tile.template copy_bands<true>();
    wait_for_copies();
    block_barrier();  // the chunks wait for the loads, the taps and the extensions of all threads
#pragma unroll 1
    for (int finer = levels - 1; finer >= 0; --finer) {
      for_each_axis<kAxes, false>([&](auto axis) {
        constexpr int kAxis = decltype(axis)::kIs;
        if (kAxis == kAxes - 1 && finer == 0 && !stores_signal) return;
        pass_over<kLength, kChunk, kAxis>(tile, finer).up();
      });
    }
    if (stores_signal) {
      tile.template copy_signal<false>();
      block_barrier();  // the next load waits until the buffer has been read
    }
    if (!goes_down) continue;

    // Load the signal and go down.
    tile.template copy_signal<true>();
    wait_for_copies();
    block_barrier();  // the margins and the chunks wait for the loads of all threads
#pragma unroll 1
    for (int finer = 0; finer < levels; ++finer) {
      for_each_axis<kAxes, true>([&](auto axis) {
        constexpr int kAxis = decltype(axis)::kIs;
        const Makes makes = kAxis > 0 || stores_details                  ? Makes::kBoth
                            : finer + 1 < levels || stores_approximation ? Makes::kLows
                                                                         : Makes::kNothing;
        pass_over<kLength, kChunk, kAxis>(tile, finer).down(sums[kAxis], makes);
      });
    }
    if (stores_approximation) {
      tile.template copy_bands<false>();
      block_barrier();  // the next tile's loads wait until the buffers have been read
    }
  }

  if (!goes_down) return;
  Real* const partials = static_cast<Real*>(arguments.partials.data);
  write_partials(arguments, sums, partials + outer.outer_offset(arguments.partials) + slice);
}

// Adds up the partial sums of each tap, in double precision.
template <class Real>
PTWT_KERNEL(kMostThreads, 1)
add_up_partials(PTWT_PARAMETER(AddUpArguments) arguments) {
  wait_for_earlier_kernels();
  const int group = 1 << arguments.log_group;
  const int member = thread_index() & (group - 1);
  const int64 tap =
      (static_cast<int64>(block_index()) * kMostThreads + thread_index()) >> arguments.log_group;
  const Real* partials = static_cast<const Real*>(arguments.partials.data);

  double sum = 0;
#pragma unroll 8
  for (int64 i = member; i < (tap < arguments.total ? arguments.count : 0); i += group) {
    sum += load(partials + tap * arguments.count + i);
  }
  double* const own = reinterpret_cast<double*>(shared_memory()) + thread_index();
  *own = sum;
  for (int half = group / 2; half > 0; half /= 2) {
    block_barrier();  // each thread waits for the sum that its partner wrote in the last round
    if (member < half) *own += own[half];
  }
  if (member > 0 || tap >= arguments.total) return;
  Real* const result = static_cast<Real*>(arguments.result[tap / arguments.taps].data);
  result[tap % arguments.taps] = static_cast<Real>(*own);
}

}  // namespace ptwt::taps
