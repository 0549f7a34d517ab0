// The kernels for short rows, in which a thread takes a whole row through all levels. arguments.h
// describes them, below the rows family.
#pragma once

#include "cascade/cuda/rows/margins.cuh"

namespace ptwt {

// This thread's row in shared memory.
template <class Scalar, int kThreads>
struct ShortRow {
  using Real = RealOf<Scalar>;

  const ShortRowsArguments& arguments;
  const Share<1> share{arguments.batch, [](int&) {}};

  PTWT_INLINE bool exists() const { return thread_index() < share.items; }

  // The address of sample 0 of a level's approximation.
  PTWT_INLINE Real* samples(int level) const {
    return at({arguments.level[level].origin, arguments.pitch});
  }
  PTWT_INLINE Real* details(int level) const {
    return at(arguments.band[arguments.levels + 1 - level].buffer);
  }

  // Copies `count` tensors. All threads share each copy, whichever rows they own.
  template <bool kIsLoad>
  PTWT_INLINE void copy(const RowTensor* tensors, int count) const {
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
      RowCopy<Scalar, 1, kIsLoad>(share, tensors[i], tensors[i].buffer).whole();
    }
  }

  // Calls visit(margin) for the margin positions of a level.
  template <class Visit>
  PTWT_INLINE void for_each_margin(int level, Visit visit) const {
    const int end = arguments.level[level].margins_end;
#pragma unroll 2
    for (int i = level == 0 ? 0 : arguments.level[level - 1].margins_end; i < end; ++i) {
      visit(arguments.margin[i]);
    }
  }

  // Writes the margins of a level's approximation, in the cheapest way that the mode allows.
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

  // Adds the margins of a level's approximation onto its samples. The planner lists no position
  // whose weight is 0, so such a position cannot spread a NaN.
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

// All levels begin at the same place in a thread's row. That is safe because coefficient k
// overwrites sample k, which has been read by then.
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
  block_barrier();  // each thread waits for the others, which have loaded parts of its row

#pragma unroll 1
  for (int level = 0; level < arguments.levels && row.exists(); ++level) {
    row.extend(level);
    Real* lows = row.samples(level);
    Real* highs = row.details(level + 1);

    // Feed the positions through the filter in pairs. The first kHistory pairs complete no result.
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
  block_barrier();  // the stores, which all threads share, wait for every thread's row
  row.template copy<false>(arguments.band, arguments.levels + 1);
}

// The levels overlap in a thread's row. The positions of the finer level are written from the left,
// and the coefficients begin so far to the right that none is overwritten before it is read.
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
  block_barrier();  // each thread waits for the others, which have loaded parts of its bands

#pragma unroll 1
  for (int level = arguments.levels - 1; level >= 0 && row.exists(); --level) {
    const Real* lows = row.samples(level + 1);
    const Real* highs = row.details(level + 1);
    Real* positions = row.samples(level) + arguments.shift;

    // Each pair of coefficients completes a pair of positions.
    Stream<Real, AnyFilter, false> stream;
#pragma unroll 2
    for (int k = arguments.level[level + 1].length; k > 0; --k) {
      Real pair[2] = {*lows++, *highs++};
      stream.push(pair[0], pair[1], taps);
      *positions++ = pair[0];
      *positions++ = pair[1];
    }

    // No more coefficients come, so the sums that are pending are the last positions.
#pragma unroll
    for (int i = 0; i < 2 * AnyFilter::kHistory; ++i)
      positions[i] = stream.pending[1 + i / 2][i % 2];
    row.fold(level);
  }
  block_barrier();  // the store, which all threads share, waits for every thread's row
  row.template copy<false>(&arguments.signal, 1);
}

}  // namespace ptwt
