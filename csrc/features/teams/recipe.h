// Teams: the statistics of every band of a row, or their gradient, without a band in global memory.
// The family takes all three transforms, rows of unequal lengths, and taps for each row. One
// algorithm, row.h, serves the GPU and the CPU. F is the filter's length, and L the number of
// levels.
//
// A *team* of threads takes one row through all its levels, in a *workspace* of its own. On the CPU
// a team is one thread. On the GPU it is a power of two of them, one for 32 to 64 samples, and the
// workspace lies in shared memory. A block is one team, or one warp of smaller teams. A row that is
// too long for shared memory has its workspace in scratch.
//
// The team works out all geometry from its row's own length, so a row of a padded batch is treated
// just as it would be alone. The planner only lays out the workspace, for the longest row.
//
// A *stack* is 2^k bands of one length that lie a pitch apart. The team divides into *groups*, one
// for each band of a stack. A level of packets splits a stack of 2^l bands into one of twice as
// many, with all low-pass bands before all high-pass bands. The other transforms split one band
// with the whole team. A group *measures* a finished band: it makes a few passes over it, with a
// sum over the group after each, and leaves the band's summary in a *record*. At the end a thread
// for each band turns the record into statistics.
//
// The bands of the DWT halve from level to level, so they are measured side by side: half of the
// team takes detail 1, a quarter detail 2, and so on.
//
// The backward pass does the same, but keeps all bands, and turns each record into *slopes*: the
// numbers with which the derivative by a coefficient follows from that coefficient. The groups
// overwrite the coefficients with those derivatives, and the team runs the up map.
//
// The MODWT extends a row once, by as much as all levels read. Each level then leaves a narrower
// margin, and the last leaves none.
//
// Example: two levels of packets with 4 taps, on float32 rows of up to 2000 samples, in the mode
// symmetric. The team has 32 threads. Even and odd levels take turns in two regions:
//
//   | signal                                 | a         | d         | records |
//   | aa      | da      | ad      | dd       |
//
// Take a row of 1000 samples. At level 2 the threads 16 to 31 are the group of band d, which has
// 501 coefficients. They write its margins, and make da and dd of it, in *chunks* of 9 pairs.
// Thread 17 has the chunks 1 and 17. Then there are four groups of 8 threads, and the threads 8 to
// 15 measure da into record 2, which is its place in the table.
//
// The files of the family:
//   row.h        the algorithm; read it next
//   margins.h    the extension and the fold
//   slopes.h     the derivatives of the statistics
//   problem.*    a call, and the layout of its workspace
//   cuda/, cpu/  a back end's team, which has the inner loops, and its planner
#pragma once

#include "common/boundary.h"
#include "features/summary.h"

namespace ptwt::teams {

// ptwt_fast/_transforms/features/recipe.py has the same list.
enum class Transform : int { kDwt, kPacket, kModwt };

constexpr int kMaxLevels = 30;

// The positions from `begin` up to `end`.
template <class Index>
struct Span {
  Index begin;
  Index end;
};

// The threads that share a band, and this thread's place among them.
struct Group {
  int place;
  int size;
  int widest;  // the size of the largest group that works at the same time
};

// Where the bands of a level have their sample 0 in the workspace, at a multiple of 4 elements.
// Level 0 is the signal, which counts as low-pass.
template <class Index>
struct Level {
  Index low;
  Index high;
  Index pitch;
};

// Which passes over a band the wanted statistics need.
struct Passes {
  bool entropy;
  bool deviations;
  bool shape;       // for the members that only the full summary has
  bool comparison;  // some statistic depends on all bands of the row
};

// Which terms the derivative by a coefficient has: see Slopes. An absent term must not be computed,
// because it would spread NaN.
struct Terms {
  bool linear;
  bool share;
  bool logarithm;
  bool score;
  bool sign;
};

// All that is the same for every row of a call.
template <class Index>
struct Recipe {
  Transform transform;
  Mode mode;
  int filter_length;
  int levels;
  // A row whose length is not between these two is *void*: its statistics are NaN, and its gradient
  // is 0.
  Index shortest;
  Index longest;
  bool omits;            // coefficients that are not finite are left out
  bool is_by_frequency;  // the order of packets in the table
  float rounding;        // see are_details_dead
  Columns columns;
  int column_count;
  Passes passes;
  Terms terms;
  // The strides of the table. Only that of a gradient may be other than dense.
  int64 band_stride;
  int64 column_stride;
  Index records;  // where the records begin in the workspace
  Index size;     // of the workspace, in elements
  Level<Index> level[kMaxLevels + 1];

  PTWT_INLINE Index band_count() const {
    return transform == Transform::kPacket ? Index{1} << levels : levels + 1;
  }

  // The length of a decimated band. Each level takes n to (n + overlap) / 2, rounded down.
  PTWT_INLINE Index band_length(Index length, int at_level) const {
    const int overlap = mode == Mode::kPeriodization ? 1 : filter_length - 1;
    return ((length - overlap) >> at_level) + overlap;
  }

  // The positions of the MODWT's approximation that the deeper levels read.
  PTWT_INLINE Span<Index> stationary_span(Index length, int at_level) const {
    const Index steps = (Index{1} << levels) - (Index{1} << at_level);
    return {steps * (1 - filter_length / 2), length + steps * (filter_length / 2)};
  }
};

// The tensors of a call. Each has a stride along every axis of the batch.
//   kSignal    the rows
//   kTable     the result or, in the backward pass, its gradient
//   kGradient  the result of the backward pass, whose rows are contiguous
//   kLengths   a 64-bit length for each row, if they differ
//   kTaps      F low-pass and then F high-pass taps for each row, if they are not fixed
enum Role { kSignal, kTable, kGradient, kLengths, kTaps, kRoles };

}  // namespace ptwt::teams
