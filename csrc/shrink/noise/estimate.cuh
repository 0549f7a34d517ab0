// The kernels of estimate.h. arguments.h describes the method, and team.cuh the rounds.
#pragma once

#include "shrink/noise/estimate.h"
#include "shrink/noise/team.cuh"

namespace ptwt::shrink {

// kIsStrided says that there are lanes, or that the values along x do not lie side by side.
// kRelays says that several blocks share an instance. A block takes several instances, or parts of
// them, only if the grid is full.
template <class Real, int kThreads, int kParts, bool kIsStrided, int kBinBits, bool kRelays>
PTWT_KERNEL(kThreads, sizeof(Real) * kParts > 4 ? 1 : lesser(1024 / kThreads, 16))
estimate(PTWT_PARAMETER(EstimateArguments) arguments) {
  wait_for_earlier_kernels();
  // A large instance takes a block hundreds of batches of loads, and it waits for each.
  constexpr int kBatch = kThreads > 128 && !kRelays && sizeof(Real) * kParts == 4 ? 16 : 8;
  const int blocks = kRelays ? arguments.blocks : 1;
#pragma unroll 1
  for (int task = block_index(); task < arguments.instances.count * blocks; task += block_count()) {
    const int instance = task / blocks;
    char* relay = static_cast<char*>(arguments.relay) +
                  (kRelays ? int64{instance} * relay_bytes(blocks, arguments.model.bands) : 0);
    BlockTeam<Real, kThreads, kBinBits, kBatch, kRelays> team(
        shared_memory(), {relay, task % blocks, blocks, arguments.round});
    estimate_instance<Real, kParts, kIsStrided, kIsStrided>(team, arguments, instance);
    block_barrier();  // the next instance waits until all threads have read this one's last tally
  }
}

template <class Real, int kThreads, int kParts>
PTWT_KERNEL(kThreads, 1)
pull_back(PTWT_PARAMETER(PullBackArguments) arguments) {
  wait_for_earlier_kernels();
#pragma unroll 1
  for (int instance = block_index() * kThreads + thread_index();
       instance < arguments.instances.count; instance += block_count() * kThreads) {
    pull_back_instance<Real, kParts>(arguments, instance);
  }
}

}  // namespace ptwt::shrink
