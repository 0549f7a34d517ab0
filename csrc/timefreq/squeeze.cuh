// The GPU kernels that move values between rows. arguments.h describes them.
#pragma once

#include "cuda/device/arguments.h"
#include "cuda/device/scalar.cuh"
#include "timefreq/arguments.h"

namespace ptwt::squeeze {

// A thread takes this many rows at a time, so that their loads are on their way together.
constexpr int kSlide = 4;
// The rows of one slide of each warp.
constexpr int kBlockRows = kWarps * kSlide;

template <class Real>
using Slide = Complex<Real>[kSlide];

// The column of this thread. Threads beyond an item's last column read that one, and store nothing.
template <class Real>
class Column {
 public:
  PTWT_INLINE explicit Column(const Arguments& a) : a_(a) {
    const int64 block = a.first_block + block_index(), per_item = ceil_div(a.times, kBlockColumns);
    item_ = block / per_item;
    const int64 time = (block - item_ * per_item) * kBlockColumns + place_in_warp();
    exists_ = time < a.times;
    time_ = lesser(time, a.times - 1);
  }

  PTWT_INLINE bool exists() const { return exists_; }

  PTWT_INLINE Complex<Real>* at(Slot slot, int row) const {
    const Operand& operand = a_.operands[slot];
    return operand.template column<Complex<Real>>(item_, time_) + row * operand.row_stride;
  }

  PTWT_INLINE const Row<Real>* table() const {
    return a_.operands[kTable].template column<Row<Real>>(item_, 0);
  }

  // The places of rows beyond the last are left as they are.
  PTWT_INLINE void load(Slide<Real>& slide, Slot slot, int first) const {
    const Complex<Real>* from = at(slot, lesser(first, a_.rows - 1));
#pragma unroll
    for (int i = 0; i < kSlide; ++i) {
      if (first + i < a_.rows) slide[i] = load_whole(from + i * a_.operands[slot].row_stride);
    }
  }

 private:
  const Arguments& a_;
  int64 item_, time_;
  bool exists_;
};

// The targets and the weights of a slide. Rows beyond the last get valid ones that mean nothing.
template <class Real>
struct Moves {
  int targets[kSlide];
  Real weights[kSlide];

  PTWT_INLINE Moves(const Slide<Real>& guides, const Slide<Real>& slopes, const Row<Real>* table,
                    int first, int rows) {
    Real turns[kSlide];
#pragma unroll
    for (int i = 0; i < kSlide; ++i) turns[i] = turn_of(guides[i], slopes[i], table);
    find_targets(targets, turns, table, rows);
#pragma unroll
    for (int i = 0; i < kSlide; ++i) {
      const int row = lesser(first + i, rows - 1);
      targets[i] = target_or_own(targets[i], turns[i], row);
      weights[i] = table[row].weight;
    }
  }

  PTWT_INLINE Complex<Real> weighted(Complex<Real> value, int i) const {
    return {weights[i] * value.re, weights[i] * value.im};
  }
};

// All warps find their targets at once, and then add their values one warp after the other.
template <class Real, bool kIsShared>
PTWT_KERNEL(kThreads, sizeof(Real) == 4 ? 3 : 2)
scatter(PTWT_PARAMETER(Arguments) a) {
  wait_for_earlier_kernels();
  const Column<Real> column(a);
  const int warp = warp_index();
  auto* shared_sums = reinterpret_cast<Complex<Real>*>(shared_memory());
  const auto sum_of = [&](int row) {
    if constexpr (kIsShared) {
      return shared_sums + place_in_warp() + row * kBlockColumns;
    } else {
      return column.at(kResult, row);
    }
  };
  Slide<Real> values = {}, guides = {}, slopes = {};
  const auto load_from = [&](int first) {
    column.load(guides, kGuide, first);
    column.load(slopes, kSlopes, first);
    column.load(values, kValues, first);
  };

  load_from(warp * kSlide);
  const Row<Real>* table = column.table();
  if constexpr (kIsShared) {
    auto* copy = reinterpret_cast<Row<Real>*>(shared_sums + a.rows * kBlockColumns);
    for (int row = thread_index(); row < a.rows; row += kThreads) copy[row] = table[row];
    table = copy;
  }
  for (int row = warp; row < a.rows && column.exists(); row += kWarps) {
    store_whole(sum_of(row), Complex<Real>{0, 0});
  }
  block_barrier();  // until the table is copied and the sums are cleared

  for (int begin = 0; begin < a.rows; begin += kBlockRows) {
    const int first = begin + warp * kSlide;
    const int count = column.exists() ? a.rows - first : 0;
    const Moves<Real> moves(guides, slopes, table, first, a.rows);
    Slide<Real> terms;
#pragma unroll
    for (int i = 0; i < kSlide; ++i) terms[i] = moves.weighted(values[i], i);
    // The next slide is on its way while the warps wait for each other.
    load_from(first + kBlockRows);

#pragma unroll
    for (int adder = 0; adder < kWarps; ++adder) {
      if (adder == warp) {
#pragma unroll
        for (int i = 0; i < kSlide; ++i) {
          if (i >= count) break;
          Complex<Real>* sum = sum_of(moves.targets[i]);
          const Complex<Real> earlier = *sum;
          store_whole(sum, Complex<Real>{earlier.re + terms[i].re, earlier.im + terms[i].im});
        }
      }
      block_barrier();  // until that warp has added its values
    }
  }

  if constexpr (kIsShared) {
    if (!column.exists()) return;
#pragma unroll 4
    for (int row = warp; row < a.rows; row += kWarps) {
      store_streaming(column.at(kResult, row), Complex<Real>(*sum_of(row)));
    }
  }
}

template <class Real>
PTWT_KERNEL(kThreads, sizeof(Real) == 4 ? 4 : 3)
gather(PTWT_PARAMETER(Arguments) a) {
  wait_for_earlier_kernels();
  const Column<Real> column(a);
  const int warp = warp_index();
  if (!column.exists()) return;

  for (int first = warp * kSlide; first < a.rows; first += kBlockRows) {
    Slide<Real> values, guides = {}, slopes = {};
    column.load(guides, kGuide, first);
    column.load(slopes, kSlopes, first);
    const Moves<Real> moves(guides, slopes, column.table(), first, a.rows);
#pragma unroll
    for (int i = 0; i < kSlide; ++i) values[i] = load_whole(column.at(kValues, moves.targets[i]));
#pragma unroll
    for (int i = 0; i < kSlide; ++i) {
      if (first + i >= a.rows) break;
      store_whole(column.at(kResult, first + i), moves.weighted(values[i], i));
    }
  }
}

}  // namespace ptwt::squeeze
