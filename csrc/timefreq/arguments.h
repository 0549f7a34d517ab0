// Synchrosqueezing: each coefficient moves to the row of the frequency at which its phase turns.
//
// The tensors are (items, rows, times). A *column* is all rows of one item at one time. Values move
// only within their column, and are added in the order of the rows. That needs no atomics.
//
// On a GPU, a block owns 32 neighbouring columns of one item, one for each place in a warp, so
// loads and stores are coalesced. Its warps share out the rows, a slide of four to each in turn.
// Shared memory has the block's sums, as (rows, 32), and then the table. So each result is stored
// once. With too many rows for that, the sums are made in the result itself.
//
// For example, let four rows have the edges 0.1, 0.2 and 0.4 between them, and let the coefficients
// of a column turn by 0.15, 0.16, 0.18 and 0.5 radians a sample. Their *targets* are the rows 1, 1,
// 1 and 3. Row 1 gets the weighted sum of the first three values, and the rows 0 and 2 get zeros.
// The transpose *gathers*: its rows 0 to 2 all take the value of row 1, each with its own weight.
#pragma once

#include "common/portable.h"

namespace ptwt::squeeze {

// The slots of a plan. The guide has the coefficients that decide the targets, and the slopes are
// their derivatives by time. The values are the guide itself, or a derivative that follows it.
enum Slot { kValues, kResult, kGuide, kSlopes, kTable, kSlots };

// A row of the table. The edge lies between this row and the next, and the last row's is not read.
// Edges rise. If the rows' frequencies fall, their edges are negated.
template <class Real>
struct Row {
  Real edge, weight;
};

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;
};

// A tensor whose elements are pairs of real numbers. Its strides count those pairs.
struct Operand {
  void* data;
  int64 item_stride, row_stride, time_stride;

  template <class Pair>
  PTWT_INLINE Pair* column(int64 item, int64 time) const {
    return static_cast<Pair*>(data) + item * item_stride + time * time_stride;
  }
};

struct Arguments {
  Operand operands[kSlots];  // the table's rows are adjacent, and it is the same at all times
  int64 items, times;
  int rows;
  int64 first_block;  // not 0 if the grid cannot hold all blocks at once
};

constexpr int kBlockColumns = 32;
constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kBlockColumns;

template <class Real>
PTWT_INLINE Real absolute(Real value) {
  return greater(value, -value);
}

// The rate at which a coefficient turns, with the sign of the edges. It is NaN for a zero or a gap.
template <class Real>
PTWT_INLINE Real turn_of(Complex<Real> guide, Complex<Real> slope, const Row<Real>* table) {
  // This is the imaginary part of slope / guide. The scaling keeps the products within range.
  const Real scale = 1 / greater(absolute(guide.re), absolute(guide.im));
  const Real re = guide.re * scale, im = guide.im * scale;
  const Real turn = absolute((slope.im * re - slope.re * im) * scale) / (re * re + im * im);
  return table[0].edge < 0 ? -turn : turn;
}

// Finds the targets of several turns together, so that their searches overlap in time. A target is
// the number of edges below the turn.
template <int kCount, class Real>
PTWT_INLINE void find_targets(int (&targets)[kCount], const Real (&turns)[kCount],
                              const Row<Real>* table, int rows) {
  for (int& target : targets) target = 0;
  // Each target is one of the next `open` rows.
  for (int open = rows; open > 1; open -= open / 2) {
    for (int i = 0; i < kCount; ++i) {
      targets[i] += table[targets[i] + open / 2 - 1].edge < turns[i] ? open / 2 : 0;
    }
  }
}

// A coefficient without a turn stays in its own row. So a gap stays within its wavelet's reach.
template <class Real>
PTWT_INLINE int target_or_own(int target, Real turn, int row) {
  return turn == turn ? target : row;
}

}  // namespace ptwt::squeeze
