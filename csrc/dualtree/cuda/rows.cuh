// Several levels along one axis, in shared memory. arguments.h describes the kernels.
#pragma once

#include "dualtree/cuda/bank.cuh"

namespace ptwt::dualtree {

// A thread's team, and the segment that it owns.
template <class Real>
struct Team {
  const RowArguments& arguments;
  bool exists;  // the last teams of a grid may have no segment
  int row;
  int segment;
  int member;  // the thread's number in its team
  int members;
  Real* memory;

  PTWT_INLINE explicit Team(const RowArguments& given) : arguments(given) {
    const int in_block = thread_index() >> given.team_shift;
    row = block_index() * (kRowThreads >> given.team_shift) + in_block;
    exists = row < given.teams;
    segment = given.segments.pop(row);
    members = 1 << given.team_shift;
    member = thread_index() & (members - 1);
    memory = reinterpret_cast<Real*>(shared_memory()) + in_block * given.team_elements;
  }

  PTWT_INLINE int group_size(int level) const { return level == 0 && arguments.has_first ? 2 : 4; }
  PTWT_INLINE int groups(int level) const {
    return arguments.level[level].line.padded >> group_size(level) / 2;
  }
  PTWT_INLINE int own_groups(int level) const { return arguments.segment_groups >> level; }
  PTWT_INLINE int first_own(int level) const { return segment * own_groups(level); }
  // The team makes the groups of a level from begin() up to end().
  PTWT_INLINE int begin(int level) const {
    return greater(first_own(level) - arguments.level[level].margin, 0);
  }
  PTWT_INLINE int end(int level) const {
    const int beyond = first_own(level) + own_groups(level) + arguments.level[level].margin;
    return lesser(beyond, groups(level));
  }

  // Returns the position with which a level's buffer begins, if a group takes `size` elements.
  PTWT_INLINE int origin(int level, int size) const {
    return first_own(level) * size - arguments.level[level].reach;
  }

  PTWT_INLINE Real* row_of(void* tensor, int length) const {
    return static_cast<Real*>(tensor) + int64{row} * length;
  }

  // Starts to copy `count` vectors into shared memory.
  template <int kWidth>
  PTWT_INLINE void stage(Real* to, const Real* from, int count) const {
#pragma unroll 4
    for (int i = member * kWidth; i < count * kWidth; i += members * kWidth) {
#ifdef PTWT_HAS_ASYNC_COPY
      copy_async<kWidth * sizeof(Real)>(to + i, from + i);
#else
      using Unit = Vector<Real, kWidth>;
      *reinterpret_cast<Unit*>(to + i) = load_whole(reinterpret_cast<const Unit*>(from + i));
#endif
    }
  }
};

// Fills a window from a buffer that has the samples of a line, each at its position minus `origin`.
template <int kAlignment, int kCount, class Real>
PTWT_INLINE void read_window(Real (&window)[kCount], const Line& line, int position,
                             const Real* buffer, int origin) {
  if (has_only_samples<kCount>(line, position)) {
    read_aligned<kAlignment>(window, buffer + (position - origin));
  } else {
    const int shift = line.front() - origin;
    read_extended(window, line, position, [&](int sample) { return buffer[sample + shift]; });
  }
}

template <class Bank, class Real>
PTWT_INLINE void level_down(const Team<Real>& team, const Bank& bank, int level) {
  const RowArguments& arguments = team.arguments;
  const RowLevel& own = arguments.level[level];
  const Line line = own.line;
  const Real* buffer = team.memory + own.buffer;
  const int origin = team.origin(level, Bank::kGroup), band_length = 2 * team.groups(level);

  // Margins are another segment's to store.
  Real* high = team.row_of(own.high, band_length);
  const int first_own = team.first_own(level), stored = own.high ? team.own_groups(level) : 0;
  // The low band goes to the next level's buffer, where padding moves it by one.
  const bool is_last = level + 1 == arguments.levels;
  const RowLevel& next = arguments.level[is_last ? level : level + 1];
  Real* low = team.row_of(arguments.low, band_length);
  Real* next_buffer = team.memory + next.buffer;
  const int shift = next.line.front() - (2 * first_own - next.reach);

  const int end = team.end(level);
  for (int group = team.begin(level) + team.member; group < end; group += team.members) {
    Real window[Bank::kWindow];
    read_window<Bank::kGroup>(window, line, group * Bank::kGroup - Bank::kHalo, buffer, origin);
    Real pairs[2][2];
    bank.split(pairs, window);
    const auto& [lows, highs] = pairs;
    if (is_below(group - first_own, stored)) store_pair(high + 2 * group, highs[0], highs[1]);
    if (is_last) {
      store_pair(low + 2 * group, lows[0], lows[1]);
    } else if (shift % 2 == 0) {
      store_pair(next_buffer + (2 * group + shift), lows[0], lows[1]);
    } else {
      next_buffer[2 * group + shift] = lows[0], next_buffer[2 * group + shift + 1] = lows[1];
    }
  }
}

template <class First, class Later>
PTWT_KERNEL(kRowThreads,
            blocks_for<Later>(kRowThreads, greater(First::kWindow, Later::kWindow) + 20, 9))
rows_down(PTWT_PARAMETER(RowArguments) arguments, PTWT_PARAMETER(First) first,
          PTWT_PARAMETER(Later) later) {
  wait_for_earlier_kernels();
  using Real = typename First::Real;
  const Team<Real> team(arguments);

  if (team.exists) {
    const Line& line = arguments.level[0].line;
    const int size = team.group_size(0), halo = arguments.has_first ? First::kHalo : Later::kHalo;
    const int begin = greater(team.begin(0) * size - halo - line.front(), 0);
    const int end = lesser(team.end(0) * size + halo - line.front(), line.length);
    Real* to =
        team.memory + arguments.level[0].buffer + (begin + line.front() - team.origin(0, size));
    team.template stage<1>(to, team.row_of(arguments.signal, line.length) + begin, end - begin);
  }
  wait_for_copies();

  for (int level = 0; level < arguments.levels; ++level) {
    // A level reads what the whole team has copied or made.
    block_barrier();
    if (!team.exists) continue;
    if (level == 0 && arguments.has_first) {
      level_down(team, first.of_item(arguments.first_taps, team.row), 0);
    } else {
      level_down(team, later.of_item(arguments.later_taps, team.row), level);
    }
  }
}

template <class Bank, class Real>
PTWT_INLINE void level_up(const Team<Real>& team, const Bank& bank, int level) {
  const RowArguments& arguments = team.arguments;
  const RowLevel& own = arguments.level[level];
  const Line line = own.line, band = unpadded(2 * team.groups(level));
  const Real* lows = team.memory + own.buffer;
  const Real* highs = team.memory + own.high_buffer;
  const int origin = team.origin(level, 2), finer = greater(level - 1, 0);
  Real* signal = team.row_of(arguments.signal, line.length);
  Real* finer_buffer = team.memory + arguments.level[finer].buffer;
  const int finer_origin = team.origin(finer, 2);

  const int end = team.end(level);
  for (int group = team.begin(level) + team.member; group < end; group += team.members) {
    Real sums[Bank::kGroup] = {}, window[Bank::kBandWindow];
    read_window<2>(window, band, 2 * (group - Bank::kHaloGroups), lows, origin);
    bank.template merge<0>(sums, window);
    read_window<2>(window, band, 2 * (group - Bank::kHaloGroups), highs, origin);
    bank.template merge<1>(sums, window);
    if (level == 0) {
      store_group(signal, 0, line, group, sums);
    } else {
      store_group(finer_buffer, finer_origin, line, group, sums);
    }
  }
}

template <class First, class Later>
PTWT_KERNEL(kRowThreads,
            blocks_for<Later>(kRowThreads, 2 * greater(First::kBandWindow, Later::kBandWindow) + 24,
                              8))
rows_up(PTWT_PARAMETER(RowArguments) arguments, PTWT_PARAMETER(First) first,
        PTWT_PARAMETER(Later) later) {
  wait_for_earlier_kernels();
  using Real = typename First::Real;
  const Team<Real> team(arguments);

  // All bands are copied at once, so the team waits for memory only once.
  for (int level = arguments.levels - 1; level >= 0 && team.exists; --level) {
    const RowLevel& own = arguments.level[level];
    const int halo = team.group_size(level) == 2 ? First::kHaloGroups : Later::kHaloGroups;
    const int begin = greater(team.begin(level) - halo, 0), band_length = 2 * team.groups(level);
    const int pairs = lesser(team.end(level) + halo, team.groups(level)) - begin;
    Real* to = team.memory + (2 * begin - team.origin(level, 2));
    if (level + 1 == arguments.levels) {
      const Real* low = team.row_of(arguments.low, band_length);
      team.template stage<2>(to + own.buffer, low + 2 * begin, pairs);
    }
    if (own.high) {
      const Real* high = team.row_of(own.high, band_length);
      team.template stage<2>(to + own.high_buffer, high + 2 * begin, pairs);
    } else {
      for (int i = team.member; i < 2 * pairs; i += team.members) to[own.high_buffer + i] = 0;
    }
  }
  wait_for_copies();

  for (int level = arguments.levels - 1; level >= 0; --level) {
    // A level reads what the whole team has copied or made.
    block_barrier();
    if (!team.exists) continue;
    if (level == 0 && arguments.has_first) {
      level_up(team, first.of_item(arguments.first_taps, team.row), 0);
    } else {
      level_up(team, later.of_item(arguments.later_taps, team.row), level);
    }
  }
}

}  // namespace ptwt::dualtree
