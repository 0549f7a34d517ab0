// The kernel of teams. features/teams/recipe.h describes the family.
#pragma once

#include "cuda/device/batch.cuh"
#include "features/teams/cuda/team.cuh"

namespace ptwt::teams {

// Returns the address at which a tensor has its part of a row.
template <class T>
PTWT_INLINE T* address_of(const Arguments& arguments, Role role, int row) {
  const BatchView& view = arguments.tensor[role];
  int64 offset = 0;
  int axis = 0;
#pragma unroll 1
  for (; axis + 1 < arguments.axes; ++axis) {
    offset += arguments.size[axis].pop(row) * view.stride[axis];
  }
  return static_cast<T*>(view.data) + offset + row * view.stride[axis];
}

// Calls keep(i, fetch(i)) for the team's indices below `count`, with eight loads in flight.
template <class Fetch, class Keep>
PTWT_INLINE void copy(Group team, int count, Fetch fetch, Keep keep) {
  constexpr int kInFlight = 8;
#pragma unroll 1
  for (int first = team.place; first < count; first += kInFlight * team.size) {
    decltype(fetch(0)) values[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      // Past the end a thread loads its first value again, so that no load needs a branch.
      const int index = first + i * team.size;
      values[i] = fetch(index < count ? index : first);
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (first + i * team.size < count) keep(first + i * team.size, values[i]);
    }
  }
}

template <class Scalar, class Real>
PTWT_INLINE void load_row(Group team, Real* to, const Scalar* from, int64 stride, int length) {
  constexpr int kWidth = 16 / sizeof(Real);
  const int vectors = stride == 1 && is_aligned<kWidth>(from) ? length / kWidth : 0;
  copy(
      team, vectors,
      [&](int i) { return load_whole(reinterpret_cast<const Vector<Scalar, kWidth>*>(from) + i); },
      [&](int i, const Vector<Scalar, kWidth>& values) {
        store_whole(reinterpret_cast<Vector<Real, kWidth>*>(to) + i, widen(values));
      });
  const int done = vectors * kWidth;
  copy(
      team, length - done, [&](int i) { return load_whole(from + (done + i) * stride); },
      [&](int i, Scalar value) { to[done + i] = widen(value); });
}

// Stores the `length` values of a row, and then zeros up to `longest`.
template <class Scalar, class Real>
PTWT_INLINE void store_row(Group team, Scalar* to, const Real* from, int length, int longest) {
  constexpr int kWidth = 16 / sizeof(Real);
  const int done = is_aligned<kWidth>(to) ? length / kWidth * kWidth : 0;
#pragma unroll 2
  for (int i = team.place * kWidth; i < done; i += team.size * kWidth) {
    const auto values = *reinterpret_cast<const Vector<Real, kWidth>*>(from + i);
    store_vector(to + i, values.value);
  }
#pragma unroll 2
  for (int i = done + team.place; i < longest; i += team.size) {
    store(to + i, i < length ? from[i] : Real(0));
  }
}

template <class Scalar, class AnyFilter, bool kIsStationary, bool kHasOddShift, bool kIsBackward,
          bool kIsOnChip>
PTWT_KERNEL(kLargestTeam, 1)
team_features(PTWT_PARAMETER(Arguments) arguments,
              PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  using OwnTeam = Team<Real, AnyFilter, kHasOddShift>;
  const Recipe<int>& recipe = arguments.recipe;
  const int teams = thread_count() >> arguments.log_team;
  const int own_team = thread_index() >> arguments.log_team;
  Real* const workspace =
      kIsOnChip ? reinterpret_cast<Real*>(shared_memory()) + exchange_size(thread_count()) +
                      own_team * recipe.size
                : static_cast<Real*>(arguments.scratch) + int64{block_index()} * recipe.size;
  Real* const signal = workspace + recipe.level[0].low;

#pragma unroll 1
  for (int first = block_index() * teams; first < arguments.rows; first += block_count() * teams) {
    // A team without a row, or with a void one, still has to meet the barriers. It works on samples
    // that exist, and its results are dropped.
    const bool has_row = first + own_team < arguments.rows;
    const int index = has_row ? first + own_team : first;
    const int64 given = arguments.tensor[kLengths].data
                            ? load_whole(address_of<int64>(arguments, kLengths, index))
                            : recipe.longest;
    const bool is_void = given < recipe.shortest || given > recipe.longest;
    const int length = is_void ? recipe.shortest : static_cast<int>(given);

    TapView own_taps = {};
    if constexpr (AnyFilter::kInMemory) own_taps.data = address_of<Real>(arguments, kTaps, index);
    const Taps<Real, AnyFilter> taps(tap_values, own_taps, OuterIndex{});
    OwnTeam team(arguments.log_team, taps, recipe.longest);
    load_row(team.whole(), signal, address_of<Scalar>(arguments, kSignal, index),
             arguments.sample_stride, length);
    block_barrier();  // all threads wait for each other's loads

    Row<OwnTeam, kIsStationary, kIsBackward> row(team, recipe, workspace, length);
    row.go_down();
    Real* const table = address_of<Real>(arguments, kTable, index);
    if constexpr (kIsBackward) {
      row.go_up(table);
      const int count = is_void ? 0 : length;
      if (has_row && arguments.adds) {
        Real* const to = address_of<Real>(arguments, kGradient, index);
        copy(
            team.whole(), count, [&](int i) { return to[i]; },
            [&](int i, Real earlier) { to[i] = earlier + signal[i]; });
      } else if (has_row) {
        store_row(team.whole(), address_of<Scalar>(arguments, kGradient, index), signal, count,
                  recipe.longest);
      }
    } else {
      row.write(has_row ? table : nullptr, is_void);
    }
    block_barrier();  // the next row's loads wait until this row has been read
  }
}

}  // namespace ptwt::teams
