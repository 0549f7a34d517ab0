// The kernels of ../sweep.h. A warp takes one task at a time, and no warp waits for another.
#pragma once

#include "actions/cuda/crew.cuh"
#include "actions/sweep.h"

namespace ptwt::actions {

// Calls visit(task) for the tasks of this thread's warp. It has several only if the grid is full.
template <int kThreads, class Visit>
PTWT_INLINE void for_each_task_of_warp(int tasks, Visit visit) {
  constexpr int kWarps = kThreads / 32;
#pragma unroll 1
  for (int task = block_index() * kWarps + warp_index(); task < tasks;
       task += block_count() * kWarps) {
    visit(task);
  }
}

template <class Real, int kThreads, int kParts, bool kHasLanes, class AnyAction>
PTWT_KERNEL(kThreads, 4)
sweep(PTWT_PARAMETER(SweepArguments) arguments) {
  wait_for_earlier_kernels();
  for_each_task_of_warp<kThreads>(arguments.tasks(), [&](int task) {
    // The maps end with the last instances, so those are still in the L2 cache.
    sweep_piece<Real, kParts, kHasLanes, AnyAction>(WarpCrew<Real>(), arguments,
                                                    arguments.tasks() - 1 - task);
  });
}

template <class Real, int kThreads>
PTWT_KERNEL(kThreads, 1)
totals(PTWT_PARAMETER(TotalsArguments) arguments) {
  wait_for_earlier_kernels();
  for_each_task_of_warp<kThreads>(
      arguments.tasks(), [&](int task) { add_up<Real>(WarpCrew<Real>(), arguments, task); });
}

}  // namespace ptwt::actions
