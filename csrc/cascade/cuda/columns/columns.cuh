// The two kernels of the columns family, which arguments.h describes. A slide is kPairs pairs of
// the kernel's Filter.
#pragma once

#include "cascade/cuda/columns/arguments.h"
#include "cascade/cuda/rows/arguments.h"
#include "cuda/device/batch.cuh"
#include "cuda/device/positions.cuh"

namespace ptwt {

// This thread's column, and its block's piece.
struct Column {
  int number;       // item * lanes + lane
  PairRange pairs;  // those of the piece
  Share<1> share;
  bool exists;  // the last block may have more threads than columns
  int item;
  int lane;

  PTWT_INLINE explicit Column(const ColumnsArguments& arguments)
      : share(arguments.batch, [&](int& block) {
          const int before = arguments.pieces.pop(block) * arguments.pairs_per_piece;
          pairs = {arguments.pairs.first + before,
                   lesser(arguments.pairs_per_piece, arguments.pairs.count - before)};
          number = arguments.column_blocks.pop(block) * kColumnsThreads + thread_index();
        }) {
    exists = number < arguments.columns;
    item = exists ? number : 0;
    lane = arguments.lanes.pop(item);
  }

  // The address of the column's first element in a tensor.
  template <class Scalar>
  PTWT_INLINE Scalar* in(const View<int, 1>& view) const {
    return opaque(share.origin<Scalar>(view, item, 0, 0) + lane * view.lane_stride);
  }
};

// kBlocks is the number of blocks that are to fit a multiprocessor, which caps a thread's
// registers.
template <class Scalar, class AnyFilter, int kBlocks>
PTWT_KERNEL(kColumnsThreads, kBlocks)
columns_down(PTWT_PARAMETER(ColumnsArguments) arguments,
             PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  constexpr int kRows = 2 * AnyFilter::kPairs;  // the positions of a slide
  const Column column(arguments);
  const PositionRange positions(arguments.axis, column.pairs);
  const int slides = ceil_div(column.pairs.count + AnyFilter::kHistory, AnyFilter::kPairs);
  const unsigned stride = arguments.signal.stride[0];

  // All columns have the same positions, so the block works out the boundary rule once.
  auto& table = *reinterpret_cast<PositionTable<kMaxColumnPositions>*>(shared_memory());
  positions.fill(table, slides * kRows, stride);
  block_barrier();  // each thread's loads wait for the table entries of the others
  if (!column.exists) return;

  // Start the loads of the first slide.
  const Scalar* signal = column.in<const Scalar>(arguments.signal);
  // The values keep their stored type until they are used, since converting one waits for its load.
  Scalar loaded[kRows];
  const auto start_loads = [&](int slide) {
#pragma unroll
    for (int i = 0; i < kRows; ++i)
      loaded[i] = load_whole(signal + table.offset[slide * kRows + i]);
  };
  start_loads(0);

  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, column.share);
  Scalar* lows = column.in<Scalar>(arguments.band[0]);
  Scalar* highs = column.in<Scalar>(arguments.band[1]);
  Stream<Real, AnyFilter, true> stream;
#pragma unroll 1
  for (int slide = 0; slide < slides; ++slide) {
    // Take this slide's values, and start the loads of the next.
    Real rows[kRows][1];
#pragma unroll
    for (int i = 0; i < kRows; ++i) rows[i][0] = widen(loaded[i]);
    slide + 1 < slides ? start_loads(slide + 1) : forget(loaded);

    // A margin position was loaded as a copy of one sample. Some modes also have to weigh it.
    if (positions.has_weights(slide * kRows, kRows)) {
      positions.weigh<true>(rows, table, slide * kRows, [&](Real(&value)[1], unsigned sample) {
        value[0] = load(signal + sample * stride);
      });
    }

    // Filter and store. A coefficient is complete kHistory pairs after its first position.
    const int first = slide * AnyFilter::kPairs - AnyFilter::kHistory;
#pragma unroll
    for (int i = 0; i < AnyFilter::kPairs; ++i) {
      stream.push(rows[2 * i][0], rows[2 * i + 1][0], taps);
      // One offset serves both bands, since the planner makes sure that they have the same strides.
      const unsigned offset =
          (column.pairs.first + first + i) * unsigned(arguments.band[0].stride[0]);
      store_if(is_below(first + i, column.pairs.count), lows, offset, rows[2 * i][0]);
      store_if(is_below(first + i, column.pairs.count), highs, offset, rows[2 * i + 1][0]);
    }
  }
}

// The fold of one thread's column. A margin folds only onto the first F and the last F samples.
// Those are summed in *slots* in shared memory, numbered as in rows/margins.cuh, and are stored
// once all their images have come.
template <class Real, int kLength>
class ColumnEnds {
  // The table has an entry for each of the 2F slots, and for the F positions on either side of
  // them.
  static constexpr int kEntries = 4 * kLength;

 public:
  PTWT_INLINE explicit ColumnEnds(const Axis<int>& axis) : axis_(axis) {}

  // Fills the block's table and clears this thread's slots. add() may follow after a barrier.
  PTWT_INLINE void prepare() const {
#pragma unroll 1
    for (int i = thread_index(); i < kEntries; i += kColumnsThreads) {
      const Extension<int> source =
          axis_.extension(sample_of_slot(i - kLength, axis_.length, kLength));
      table()[i] = {slot_of(source.sample), static_cast<float>(source.weight),
                    static_cast<float>(source.first), static_cast<float>(source.last)};
    }
#pragma unroll 4
    for (int i = 0; i < 2 * kLength; ++i) slot(i) = 0;
  }

  // Adds the value of a position near an end to the samples that it belongs to.
  PTWT_INLINE void add(int position, Real value) {
    const ColumnEnd end = table()[slot_of(position) + kLength];
    if (end.weight != 0) slot(end.slot) += end.weight * value;
    if (end.first != 0) onto_first_ += end.first * value;
    if (end.last != 0) onto_last_ += end.last * value;
  }

  // Calls emit(sample, value) for the slots of the samples from `begin` up to `end`.
  template <class Emit>
  PTWT_INLINE void finish(int begin, int end, Emit emit) const {
    slot(0) += onto_first_;
    slot(slot_of(axis_.length - 1)) += onto_last_;
#pragma unroll 4
    for (int i = 0; i < 2 * kLength; ++i) {
      const int sample = sample_of_slot(i, axis_.length, kLength);
      if (is_below(sample - begin, end - begin)) emit(sample, slot(i));
    }
  }

 private:
  PTWT_INLINE int slot_of(int sample) const {
    return sample < kLength ? sample : sample - greater(axis_.length - 2 * kLength, 0);
  }
  PTWT_INLINE static ColumnEnd* table() { return reinterpret_cast<ColumnEnd*>(shared_memory()); }
  PTWT_INLINE static Real& slot(int index) {
    return reinterpret_cast<Real*>(table() + kEntries)[index * kColumnsThreads + thread_index()];
  }

  const Axis<int>& axis_;
  // What an extrapolating mode adds to the first and the last sample is summed in registers.
  Real onto_first_ = 0;
  Real onto_last_ = 0;
};

// The three runs of pairs that a piece has to make going up: the left margin, its own pairs, and
// the right margin. A margin's run is empty unless it folds onto the piece. If it meets the own
// pairs, it becomes part of their run.
struct ColumnRuns {
  int begin[3];
  int end[3];

  PTWT_INLINE ColumnRuns(const Axis<int>& axis, PairRange own, bool folds_left, bool folds_right)
      : begin{0, own.first, axis.pair_of(axis.length)},
        end{axis.pair_of(-1) + 1, own.first + own.count, axis.pair_of(axis.end_position)} {
    if (folds_left && end[0] >= begin[1]) begin[1] = 0;
    if (folds_right && begin[2] <= end[1]) end[1] = end[2];
    if (!folds_left || begin[1] == 0) end[0] = 0;
    if (!folds_right || end[1] == end[2]) begin[2] = end[2];
  }

  // This selects rather than indexes, since an index would force the arrays out of registers.
  PTWT_INLINE PairRange operator[](int run) const {
    const int first = run == 0 ? begin[0] : run == 1 ? begin[1] : begin[2];
    return {first, (run == 0 ? end[0] : run == 1 ? end[1] : end[2]) - first};
  }
};

// kFolds says that the axis folds. Without a fold the kernel needs no shared memory.
template <class Scalar, class AnyFilter, int kBlocks, bool kFolds>
PTWT_KERNEL(kColumnsThreads, kBlocks)
columns_up(PTWT_PARAMETER(ColumnsArguments) arguments,
           PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  constexpr int kLength = AnyFilter::kLength;
  constexpr int kPairs = AnyFilter::kPairs;
  const Column column(arguments);
  const Axis<int>& axis = arguments.axis;

  // The piece has the samples from `begin` up to `end`. The `plain` ones from `plain_begin` on get
  // nothing from a margin, and are stored as soon as they are made.
  const int begin = greater(axis.shift + 2 * column.pairs.first, 0);
  const int end = lesser(axis.shift + 2 * (column.pairs.first + column.pairs.count), axis.length);
  const bool has_ends = kFolds && axis.is_near_an_end(begin, end);
  const int plain_begin = has_ends ? greater(begin, kLength) : begin;
  const int plain = greater((has_ends ? lesser(end, axis.length - kLength) : end) - plain_begin, 0);

  ColumnEnds<Real, kLength> ends(axis);
  if (has_ends) {
    ends.prepare();
    block_barrier();  // each thread's fold waits for the table entries of the others
  }
  if (!column.exists) return;

  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, column.share);
  const Scalar* bands[] = {column.in<const Scalar>(arguments.band[0]),
                           column.in<const Scalar>(arguments.band[1])};
  Scalar* signal = column.in<Scalar>(arguments.signal);
  const unsigned stride = arguments.signal.stride[0];
  // The values keep their stored type until they are used, since converting one waits for its load.
  // Beyond its ends a band is zero.
  Scalar loaded[2 * kPairs];
  const auto start_loads = [&](int first) {
#pragma unroll
    for (int i = 0; i < 2 * kPairs; ++i) {
      const unsigned offset = (first + i / 2) * unsigned(arguments.band[i % 2].stride[0]);
      loaded[i] =
          is_below(first + i / 2, axis.band_length) ? load_whole(bands[i % 2] + offset) : Scalar{};
    }
  };

  // Slide along each run. It starts kHistory pairs early, to fill the filter.
  const ColumnRuns runs(axis, column.pairs, has_ends && axis.folds_onto(kLeft, begin, end),
                        has_ends && axis.folds_onto(kRight, begin, end));
  constexpr int kOwn = 1;
#pragma unroll 1
  for (int run = kFolds ? 0 : kOwn; run <= (kFolds ? 2 : kOwn); ++run) {
    const PairRange pairs = kFolds ? runs[run] : column.pairs;
    if (pairs.count <= 0) continue;
    Stream<Real, AnyFilter, false> stream;
    int pair = greater(pairs.first - AnyFilter::kHistory, 0);
    start_loads(pair);
#pragma unroll 1
    for (; pair < pairs.first + pairs.count; pair += kPairs) {
      // Take this slide's coefficients, and start the loads of the next.
      Real rows[2 * kPairs];
#pragma unroll
      for (int i = 0; i < 2 * kPairs; ++i) rows[i] = widen(loaded[i]);
      pair + kPairs < pairs.first + pairs.count ? start_loads(pair + kPairs) : forget(loaded);

      // Filter, and store the plain samples.
      const int first = axis.shift + 2 * pair;
      const int own = run == kOwn ? plain : 0;
#pragma unroll
      for (int i = 0; i < 2 * kPairs; ++i) {
        if (i % 2 == 0) stream.push(rows[i], rows[i + 1], taps);
        store_if(is_below(first + i - plain_begin, own), signal, (first + i) * stride, rows[i]);
      }

      // Add the positions near an end to their slots.
      if (!has_ends || !axis.is_near_an_end(first, first + 2 * kPairs)) continue;
#pragma unroll
      for (int i = 0; i < 2 * kPairs; ++i) {
        if (is_below(pair + i / 2 - pairs.first, pairs.count) &&
            axis.is_near_an_end(first + i, first + i + 1)) {
          ends.add(first + i, rows[i]);
        }
      }
    }
  }

  // All images have come, so store the piece's samples from their slots.
  if (has_ends)
    ends.finish(begin, end,
                [&](int sample, Real value) { store(signal + sample * stride, value); });
}

}  // namespace ptwt
