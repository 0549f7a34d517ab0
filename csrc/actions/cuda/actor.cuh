// How a kernel of the cascade takes an action on real coefficients. ../action.h explains actions.
#pragma once

#include "actions/action.h"
#include "actions/cuda/crew.cuh"
#include "cuda/device/batch.cuh"
#include "cuda/device/scalar.cuh"

namespace ptwt::actions {

// The number of the instance that is one of a block's items and lanes.
template <int kLanes>
PTWT_INLINE int instance_of(const Batch& batch, const Share<kLanes>& share, int item, int lane) {
  return kLanes == 1 ? share.first_item + item
                     : (share.first_item + item) * batch.lanes + share.first_lane + lane;
}

// One thread's part in an action. The thread has kCount *roles*, each of which is one band of its
// instance. With NoAction, all of this is a plain load or store.
template <class Real, class AnyAction, int kCount>
class Actor {
 public:
  PTWT_INLINE explicit Actor(const StepAction& arguments) : arguments_(arguments) {}

  // Says which band of the step a role stands for.
  PTWT_INLINE void cast(int role, int band, int instance) {
    if constexpr (AnyAction::kExists)
      parameters_[role] = arguments_.parameter<Real>(band, instance);
  }

  // Whether the action takes the step's approximation.
  PTWT_INLINE bool takes_approximation() const {
    return AnyAction::kTakesApproximation && arguments_.band[0].column >= 0;
  }

  // A companion lies where the coefficient is going to be stored. A kernel loads those of several
  // coefficients before it makes any of them, so that it waits only once.
  template <class Scalar>
  PTWT_INLINE static Real companion(bool is_wanted, const Scalar* base, unsigned offset) {
    return AnyAction::kReadsCompanion && is_wanted ? load(base + offset) : 0;
  }

  // Takes the place of store_if(). Unless `acts` is set, the value is stored as it is.
  template <class Scalar>
  PTWT_INLINE void end(int role, bool acts, bool is_kept, Scalar* base, unsigned offset, Real value,
                       Real companion) {
    if constexpr (AnyAction::kExists) {
      const auto outcome = AnyAction::template apply<Real, 1>(
          {{value}}, {{companion}}, parameters_[role], static_cast<Real>(arguments_.option));
      if (AnyAction::kSums && acts && is_kept) sums_[role] += outcome.term;
      if (AnyAction::kStores && acts) value = outcome.coefficient.part[0];
    }
    store_if(is_kept && (AnyAction::kStores || !acts), base, offset, value);
  }

  // Applies the action to a coefficient that was loaded. The threshold of the approximation is 0,
  // which changes nothing.
  PTWT_INLINE Real begin(int role, Real value) const {
    if constexpr (!AnyAction::kExists) return value;
    return AnyAction::template apply<Real, 1>({{value}}, {}, parameters_[role], 0)
        .coefficient.part[0];
  }

  // Writes the block's partial sums. All threads call this last, because it overwrites the start of
  // shared memory. Threads with the same instance and roles form a *group*, and one without work
  // passes -1. place_of(group, role) returns the address of a sum, or null.
  template <class PlaceOf>
  PTWT_INLINE void add_up(int group, int groups, PlaceOf place_of) const {
    if constexpr (AnyAction::kSums) {
      const int threads = thread_count();
      Real* sums = reinterpret_cast<Real*>(shared_memory());
      int* group_of = reinterpret_cast<int*>(sums + kCount * threads);
      block_barrier();  // the sums wait until all threads have read the data that they overwrite
      group_of[thread_index()] = group;
#pragma unroll
      for (int i = 0; i < kCount; ++i) sums[i * threads + thread_index()] = sums_[i];
      block_barrier();  // the warps that add up wait for the sums of all threads

#pragma unroll 1
      for (int task = warp_index(); task < groups * kCount; task += threads / 32) {
        Real sum = 0;
        for (int i = place_in_warp(); i < threads; i += 32) {
          if (group_of[i] == task / kCount) sum += sums[task % kCount * threads + i];
        }
        sum = warp_total(sum);
        Real* place = place_of(task / kCount, task % kCount);
        if (place && place_in_warp() == 0) *place = sum;
      }
    }
  }

 private:
  const StepAction& arguments_;
  Real parameters_[kCount] = {};
  Real sums_[kCount] = {};
};

}  // namespace ptwt::actions
