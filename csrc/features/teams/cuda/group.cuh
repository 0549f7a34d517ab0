// How the threads of a team divide into groups, and add up their sums. features/teams/recipe.h
// describes the family.
#pragma once

#include "cuda/device/scalar.cuh"
#include "features/teams/cuda/arguments.h"

namespace ptwt::teams {

template <class Real>
class Groups {
 public:
  PTWT_INLINE explicit Groups(int log_team) : log_team_(log_team) {}

  PTWT_INLINE int log_size() const { return log_team_; }
  PTWT_INLINE Group whole() const { return group_of(log_team_); }
  PTWT_INLINE void barrier() const { block_barrier(); }
  PTWT_INLINE void barrier(Group group) const {
    if (group.widest <= 32) {
      warp_barrier();
    } else {
      block_barrier();
    }
  }

  // Whether a flag that the threads of each group share is set in any of the groups that wait for
  // each other. The vote also tells the assembler that a branch on the answer splits no warp.
  PTWT_INLINE bool any(Group group, bool flag) const {
    return warp_any(group.widest > 32 && group.widest < thread_count() ? block_any(flag) : flag);
  }

  // Calls visit(group, index) for this thread's bands of a stack of 2^log_count. Both that number
  // and the team's size are powers of two, so all threads take equally many turns.
  template <class Visit>
  PTWT_INLINE void for_each_band(int log_count, Visit visit) const {
    const int log_size = greater(log_team_ - log_count, 0);
    const int first = whole().place >> log_size;
    int done = 0;
#pragma unroll 1
    do {
      visit(group_of(log_size), done + first);
      done += 1 << log_team_;
    } while (log_count > 0 && done < 1 << log_count);
  }

  // Replaces each value by its sum over the group.
  template <int kCount>
  PTWT_INLINE void sum(Group group, Real (&values)[kCount]) {
    reduce(group, values, [](Real a, Real b) { return a + b; });
  }

  // No value may be NaN.
  PTWT_INLINE Real largest(Group group, Real value) {
    Real values[1] = {value};
    reduce(group, values, [](Real a, Real b) { return larger_number(a, b); });
    return values[0];
  }

 private:
  PTWT_INLINE static Group group_of(int log_size) {
    return {thread_index() & ((1 << log_size) - 1), 1 << log_size, 1 << log_size};
  }

  // All threads of the group get the same bits.
  template <int kCount, class Combine>
  PTWT_INLINE void reduce(Group group, Real (&values)[kCount], Combine combine) {
    static_assert(kCount <= kSumsAtOnce);
    const auto exchange = [&](int mask) {
#pragma unroll
      for (Real& value : values) {
        const Real other = shuffle_xor(value, mask);
        if (mask < group.size) value = combine(value, other);
      }
    };
    if (group.widest < 32) {
#pragma unroll 1
      for (int mask = 1; mask < group.widest; mask *= 2) exchange(mask);
      return;
    }
#pragma unroll
    for (int mask = 1; mask < 32; mask *= 2) exchange(mask);
    if (group.widest == 32) return;

    // Reductions take turns in two sets of slots. A set is then written again only after a later
    // barrier than the one behind which it is read.
    set_ ^= kSumsAtOnce;
    Real* slots = reinterpret_cast<Real*>(shared_memory()) + set_;
    if (place_in_warp() == 0) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) slots[exchange_size(thread_index()) + i] = values[i];
    }
    block_barrier();  // all threads wait for the first of each warp
    if (group.size <= 32) return;
    slots += exchange_size(thread_index() - group.place);
#pragma unroll
    for (int i = 0; i < kCount; ++i) values[i] = slots[i];
#pragma unroll 1
    for (int place = 32; place < group.size; place += 32) {
      slots += exchange_size(32);
#pragma unroll
      for (int i = 0; i < kCount; ++i) values[i] = combine(values[i], slots[i]);
    }
  }

  const int log_team_;
  int set_ = 0;
};

}  // namespace ptwt::teams
