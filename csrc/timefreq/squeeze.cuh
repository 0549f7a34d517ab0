// The GPU kernels that move values between rows. arguments.h describes them.
#pragma once

#include "cuda/device/arguments.h"
#include "cuda/device/scalar.cuh"
#include "timefreq/arguments.h"

namespace ptwt::squeeze {

// A thread takes this many rows at a time, so that their loads are on their way together.
constexpr int kSlide = 4;

template <class Real>
class Column {
 public:
  PTWT_INLINE Column(const Arguments& a, int64 number)
      : a_(a), item_(number / a.times), time_(number - item_ * a.times) {}

  PTWT_INLINE Complex<Real>* at(Slot slot, int row) const {
    const Operand& operand = a_.operands[slot];
    return operand.template column<Complex<Real>>(item_, time_) + row * operand.row_stride;
  }

  PTWT_INLINE const Row<Real>* table() const {
    return a_.operands[kTable].template column<Row<Real>>(item_, 0);
  }

  // The targets of a slide. Rows beyond the last repeat it.
  PTWT_INLINE void targets_from(int first, int (&targets)[kSlide]) const {
    Complex<Real> guides[kSlide], slopes[kSlide];
#pragma unroll
    for (int i = 0; i < kSlide; ++i) {
      guides[i] = load_whole(at(kGuide, lesser(first + i, a_.rows - 1)));
      slopes[i] = load_whole(at(kSlopes, lesser(first + i, a_.rows - 1)));
    }
    Real turns[kSlide];
#pragma unroll
    for (int i = 0; i < kSlide; ++i) turns[i] = turn_of(guides[i], slopes[i], table());
    find_targets(targets, turns, table(), a_.rows);
#pragma unroll
    for (int i = 0; i < kSlide; ++i) {
      targets[i] = target_or_own(targets[i], turns[i], lesser(first + i, a_.rows - 1));
    }
  }

 private:
  const Arguments& a_;
  int64 item_, time_;
};

// Neighbouring rows mostly have one target. Their sum stays in registers until the target changes.
template <class Real>
PTWT_KERNEL(kThreads, 8)
scatter(PTWT_PARAMETER(Arguments) a) {
  wait_for_earlier_kernels();
  const int64 number = (a.first_block + block_index()) * kThreads + thread_index();
  if (number >= a.items * a.times) return;
  const Column<Real> column(a, number);

  // The result is cleared only a little ahead of the sums, so that both meet in the L2 cache.
  constexpr int kLead = 16;
  int cleared = 0, current = 0;
  Complex<Real> sum = {0, 0};
  const auto clear_before = [&](int end) {
    for (; cleared < end; ++cleared) store_whole(column.at(kResult, cleared), Complex<Real>{0, 0});
  };
  const auto add_sum = [&] {
    clear_before(current + 1);
    const Complex<Real> earlier = load_whole(column.at(kResult, current));
    store_whole(column.at(kResult, current),
                Complex<Real>{earlier.re + sum.re, earlier.im + sum.im});
    sum = {0, 0};
  };

  for (int first = 0; first < a.rows; first += kSlide) {
    Complex<Real> values[kSlide];
#pragma unroll
    for (int i = 0; i < kSlide; ++i) {
      values[i] = load_whole(column.at(kValues, lesser(first + i, a.rows - 1)));
    }
    int targets[kSlide];
    column.targets_from(first, targets);
    clear_before(lesser(first + kLead, a.rows));
#pragma unroll
    for (int i = 0; i < kSlide; ++i) {
      if (first + i >= a.rows) break;
      if (targets[i] != current) add_sum();
      current = targets[i];
      const Real weight = column.table()[first + i].weight;
      sum = {sum.re + weight * values[i].re, sum.im + weight * values[i].im};
    }
  }
  add_sum();
}

template <class Real>
PTWT_KERNEL(kThreads, 8)
gather(PTWT_PARAMETER(Arguments) a) {
  wait_for_earlier_kernels();
  const int64 number = (a.first_block + block_index()) * kThreads + thread_index();
  if (number >= a.items * a.times) return;
  const Column<Real> column(a, number);

  for (int first = 0; first < a.rows; first += kSlide) {
    int targets[kSlide];
    column.targets_from(first, targets);
    Complex<Real> values[kSlide];
#pragma unroll
    for (int i = 0; i < kSlide; ++i) values[i] = load_whole(column.at(kValues, targets[i]));
#pragma unroll
    for (int i = 0; i < kSlide; ++i) {
      if (first + i >= a.rows) break;
      const Real weight = column.table()[first + i].weight;
      store_whole(column.at(kResult, first + i),
                  Complex<Real>{weight * values[i].re, weight * values[i].im});
    }
  }
}

}  // namespace ptwt::squeeze
