// The kernels of estimate.h. arguments.h describes the method, and team.cuh the rounds.
#pragma once

#include "shrink/noise/estimate.h"
#include "shrink/noise/team.cuh"

namespace ptwt::shrink {

// kIsStrided says that there are lanes, or that the values along x do not lie side by side.
// kRelays says that several blocks share a sample. A block takes several samples, or parts of them,
// only if the grid is full.
template <class Real, int kThreads, int kParts, bool kIsStrided, int kBinBits, bool kRelays>
PTWT_KERNEL(kThreads, sizeof(Real) * kParts > 4 ? 1 : lesser(1024 / kThreads, 16))
estimate(PTWT_PARAMETER(EstimateArguments) arguments) {
  wait_for_earlier_kernels();
  // A large sample takes a block hundreds of batches of loads, and it waits for each.
  constexpr int kBatch = kThreads > 128 && !kRelays && sizeof(Real) * kParts == 4 ? 16 : 8;
  const int blocks = kRelays ? arguments.blocks : 1;
#pragma unroll 1
  for (int task = block_index(); task < arguments.samples.count * blocks; task += block_count()) {
    const int sample = task / blocks;
    char* relay = static_cast<char*>(arguments.relay) +
                  (kRelays ? int64{sample} * relay_bytes(blocks, arguments.model.bands) : 0);
    BlockTeam<Real, kThreads, kBinBits, kBatch, kRelays> team(
        shared_memory(), {relay, task % blocks, blocks, arguments.round});
    estimate_sample<Real, kParts, kIsStrided, kIsStrided>(team, arguments, sample);
    block_barrier();  // the next sample waits until all threads have read this one's last tally
  }
}

template <class Real, int kThreads, int kParts>
PTWT_KERNEL(kThreads, 1)
pull_back(PTWT_PARAMETER(PullBackArguments) arguments) {
  wait_for_earlier_kernels();
#pragma unroll 1
  for (int sample = block_index() * kThreads + thread_index(); sample < arguments.samples.count;
       sample += block_count() * kThreads) {
    pull_back_sample<Real, kParts>(arguments, sample);
  }
}

}  // namespace ptwt::shrink
