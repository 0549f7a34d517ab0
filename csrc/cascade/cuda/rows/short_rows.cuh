// Several levels of short rows in one launch. Such rows are mostly margin, which a block shares out
// badly. So each thread has a row of its own in shared memory, and takes it through all levels in
// place. All threads then do the same at the same time, and none waits for another.
#pragma once

#include "cascade/cuda/rows/margins.cuh"

namespace ptwt {

template <class Scalar, int kThreads>
struct ShortRow {
  using Real = RealOf<Scalar>;

  const ShortRowsArguments& arguments;
  const Share<1> share{arguments.batch, [](int&) {}};

  PTWT_INLINE bool exists() const { return thread_index() < share.items; }

  // Of the approximation at a level.
  PTWT_INLINE Real* samples(int level) const {
    return at({arguments.level[level].origin, arguments.pitch});
  }
  PTWT_INLINE Real* details(int level) const {
    return at(arguments.band[arguments.levels + 1 - level].buffer);
  }

  template <bool kIsLoad>
  PTWT_INLINE void copy(const RowTensor* tensors, int count) const {
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
      RowCopy<Scalar, 1, kIsLoad>(share, tensors[i], tensors[i].buffer).whole();
    }
  }

  template <class Visit>
  PTWT_INLINE void for_each_margin(int level, Visit visit) const {
    const int end = arguments.level[level].margins_end;
#pragma unroll 2
    for (int i = level == 0 ? 0 : arguments.level[level - 1].margins_end; i < end; ++i) {
      visit(arguments.margin[i]);
    }
  }

  PTWT_INLINE void extend(int level) const {
    Real* row = samples(level);
    if (arguments.only_copies) {
      return for_each_margin(level,
                             [&](RowMargin margin) { row[margin.position] = row[margin.sample]; });
    }
    const auto with = [&](auto value_of) {
      for_each_margin(level, [&](RowMargin margin) {
        row[margin.position] = value_of(margin, row[margin.sample]);
      });
    };
    if (!arguments.extrapolates) {
      return with([](RowMargin margin, Real sample) {
        return weighed<Real>(margin.weight, 0, 0, sample, 0, 0);
      });
    }
    const Real first = row[0];
    const Real last = row[arguments.level[level].length - 1];
    with([&](RowMargin margin, Real sample) {
      return weighed<Real>(margin.weight, margin.first, margin.last(), sample, first, last);
    });
  }

  // The planner lists no position whose weight is 0.
  PTWT_INLINE void fold(int level) const {
    Real* row = samples(level);
    if (!arguments.extrapolates) {
      return for_each_margin(level, [&](RowMargin margin) {
        row[margin.sample] += margin.weight * row[margin.position];
      });
    }
    Real first = 0;
    Real last = 0;
    for_each_margin(level, [&](RowMargin margin) {
      const Real value = row[margin.position];
      row[margin.sample] += margin.weight * value;
      if (margin.first != 0) first += margin.first * value;
      if (margin.last() != 0) last += margin.last() * value;
    });
    row[0] += first;
    row[arguments.level[level].length - 1] += last;
  }

 private:
  PTWT_INLINE static Real* at(RowBuffer buffer) {
    return opaque_shared(reinterpret_cast<Real*>(shared_memory()) + buffer.offset +
                         thread_index() * buffer.pitch);
  }
};

// All levels begin at the same place: a coefficient is written behind the positions that were read.
template <class Scalar, int kThreads, class AnyFilter>
PTWT_KERNEL(kThreads, 1)
short_rows_down(PTWT_PARAMETER(ShortRowsArguments) arguments,
                PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  const ShortRow<Scalar, kThreads> row{arguments};
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, row.share);

  row.template copy<true>(&arguments.signal, 1);
  wait_for_copies();
  block_barrier();

#pragma unroll 1
  for (int level = 0; level < arguments.levels && row.exists(); ++level) {
    row.extend(level);
    Real* lows = row.samples(level);
    Real* highs = row.details(level + 1);
    const Real* positions = lows + arguments.shift;
    Stream<Real, AnyFilter, true> stream;
    Real pair[2];
    const auto push = [&] {
      pair[0] = *positions++;
      pair[1] = *positions++;
      stream.push(pair[0], pair[1], taps);
    };
#pragma unroll
    for (int i = 0; i < AnyFilter::kHistory; ++i) push();
#pragma unroll 2
    for (int k = arguments.level[level + 1].length; k > 0; --k) {
      push();
      *lows++ = pair[0];
      *highs++ = pair[1];
    }
  }
  block_barrier();  // the stores wait for all rows
  row.template copy<false>(arguments.band, arguments.levels + 1);
}

// All levels end at the same place: a pair is written before the coefficients that are still
// unread.
template <class Scalar, int kThreads, class AnyFilter>
PTWT_KERNEL(kThreads, 1)
short_rows_up(PTWT_PARAMETER(ShortRowsArguments) arguments,
              PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  const ShortRow<Scalar, kThreads> row{arguments};
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, row.share);

  row.template copy<true>(arguments.band, arguments.levels + 1);
  wait_for_copies();
  block_barrier();

#pragma unroll 1
  for (int level = arguments.levels - 1; level >= 0 && row.exists(); --level) {
    const Real* lows = row.samples(level + 1);
    const Real* highs = row.details(level + 1);
    Real* positions = row.samples(level) + arguments.shift;
    Stream<Real, AnyFilter, false> stream;
#pragma unroll 2
    for (int k = arguments.level[level + 1].length; k > 0; --k) {
      Real pair[2] = {*lows++, *highs++};
      stream.push(pair[0], pair[1], taps);
      *positions++ = pair[0];
      *positions++ = pair[1];
    }
#pragma unroll
    for (int i = 0; i < 2 * AnyFilter::kHistory; ++i)
      positions[i] = stream.pending[1 + i / 2][i % 2];
    row.fold(level);
  }
  block_barrier();  // the store waits for all rows
  row.template copy<false>(&arguments.signal, 1);
}

}  // namespace ptwt
