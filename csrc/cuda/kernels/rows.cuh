// Several levels along one axis in one launch. A block keeps its rows in shared memory.
#pragma once

#include "cuda/kernels/row_block.cuh"

namespace ptwt {

// The boundary rule is worked out once for a block, while its loads are under way. Each level has
// 2F *slots*: the F positions before a row, then the F after it.
template <int kLanes, int kThreads, class Block>
class RowMargins {
  using Real = typename Block::Real;
  static constexpr int kSide = Block::kLength;
  static constexpr int kHistory = kSide / 2 - 1;

 public:
  PTWT_INLINE explicit RowMargins(const Block& block) : block_(block) {}

  // Used after a barrier.
  PTWT_INLINE void fill_table() const {
    for (int i = thread_index(); i < block_.arguments.levels * 2 * kSide; i += kThreads) {
      const Axis<int>& axis = block_.axis(i / (2 * kSide));
      const int position = position_of(axis, i % (2 * kSide));
      Extension<int> source = {0, 0, 0, 0};
      if (position >= axis.shift && position < axis.end_position) source = axis.extension(position);
      table(0)[i] = {static_cast<short>(source.sample), static_cast<short>(source.weight),
                     static_cast<short>(source.first), static_cast<short>(source.last)};
    }
  }

  // A thread keeps its slot for many rows.
  PTWT_INLINE void extend(int level) const {
    constexpr int kWidth = 2 * kSide * kLanes;
    constexpr int kItemStep = greater(kThreads / kWidth, 1);
    const Axis<int>& axis = block_.axis(level);
    const RowBuffer buffer = block_.arguments.level[level].approximation_buffer;
    for (int i = thread_index(); i < kWidth * lesser(kItemStep, block_.share.items);
         i += kThreads) {
      const int position = position_of(axis, i % kWidth / kLanes);
      if (position < axis.shift || position >= axis.end_position) continue;
      const RowMargin source = table(level)[i % kWidth / kLanes];
      const auto set_each = [&](auto value_in) {
#pragma unroll 1
        for (int item = i / kWidth; item < block_.share.items; item += kItemStep) {
          Real* row = block_.row(buffer, item, i % kLanes);
          row[position * kLanes] = value_in(row);
        }
      };
      if (axis.only_copies) {
        set_each([&](Real* row) { return row[source.sample * kLanes]; });
      } else {
        set_each([&](Real* row) {
          return weighed<Real>(source.weight, source.first, source.last,
                               row[source.sample * kLanes], row[0],
                               row[(axis.length - 1) * kLanes]);
        });
      }
    }
  }

  // Several positions may fold onto one sample, so one thread does a whole row. It leaves the row
  // with the zeros that the next level expects around a band.
  PTWT_INLINE void fold(int level) const {
    constexpr int kBatch = lesser(kSide, 8);
    const Axis<int>& axis = block_.axis(level);
    const RowBuffer buffer = block_.arguments.level[level].approximation_buffer;
    const int begin = block_.segment.true_end[kLeft] ? 0 : kSide;
    const int end = block_.segment.true_end[kRight] ? 2 * kSide : kSide;
    for_each_row(buffer, [&](Real* row) {
#pragma unroll 1
      for (int first = begin; first < end; first += kBatch) {
        // The margins are read ahead of the sums, which have to wait for each other.
        RowMargin targets[kBatch];
        Real values[kBatch];
#pragma unroll
        for (int i = 0; i < kBatch; ++i) {
          targets[i] =
              kSide % kBatch == 0 || first + i < end ? table(level)[first + i] : RowMargin{};
          if (targets[i].weight != 0) values[i] = row[position_of(axis, first + i) * kLanes];
        }
#pragma unroll
        for (int i = 0; i < kBatch; ++i) {
          if (targets[i].weight != 0)
            row[targets[i].sample * kLanes] += targets[i].weight * values[i];
        }
        if (!axis.extrapolates) continue;
#pragma unroll
        for (int i = 0; i < kBatch; ++i) {
          if (targets[i].first != 0) row[0] += targets[i].first * values[i];
          if (targets[i].last != 0) row[(axis.length - 1) * kLanes] += targets[i].last * values[i];
        }
      }
      if (level > 0) pad(row, axis.length);
    });
  }

  // Beyond its ends a band is zero. Only the margins of a fold look there.
  PTWT_INLINE void pad_band(RowBuffer buffer, int level) const {
    for_each_row(buffer, [&](Real* row) { pad(row, block_.axis(level).length); });
  }

 private:
  PTWT_INLINE static int position_of(const Axis<int>& axis, int slot) {
    return slot - kSide + (slot < kSide ? 0 : axis.length);
  }

  PTWT_INLINE static void pad(Real* row, int length) {
#pragma unroll 4
    for (int i = 0; i < kHistory; ++i) row[(-1 - i) * kLanes] = row[(length + i) * kLanes] = 0;
  }

  PTWT_INLINE RowMargin* table(int level) const {
    char* tables = shared_memory() + block_.arguments.margins_offset;
    return reinterpret_cast<RowMargin*>(tables) + level * 2 * kSide;
  }

  template <class Visit>
  PTWT_INLINE void for_each_row(RowBuffer buffer, Visit visit) const {
#pragma unroll 1
    for (int i = thread_index(); i < block_.share.items * kLanes; i += kThreads) {
      visit(opaque_shared(block_.row(buffer, i / kLanes, i % kLanes)));
    }
  }

  const Block& block_;
};

template <class Scalar, int kLanes, int kThreads, class AnyFilter>
PTWT_KERNEL(kThreads, 1)
rows_down(PTWT_PARAMETER(RowsArguments) arguments,
          PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  using Real = RealOf<Scalar>;
  const RowBlock<Scalar, kLanes, kThreads, AnyFilter> block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, RowBlock<Scalar, kLanes, kThreads, AnyFilter>> margins(block);

  block.template start_load<true>(arguments.signal, arguments.level[0].approximation_buffer, 0);
  if (block.has_true_end()) margins.fill_table();
  wait_for_copies();
  PTWT_BARRIER();

  for (int level = 1; level <= arguments.levels; ++level) {
    const RowLevel& coarse = arguments.level[level];
    const RowBuffer fine_buffer = arguments.level[level - 1].approximation_buffer;
    if (block.has_true_end()) {
      margins.extend(level - 1);
      PTWT_BARRIER();  // the chunks at the ends wait for the margins
    }

    const int shift = block.axis(level - 1).shift;
    block.for_each_chunk(coarse.chunks, [&](int item, int first, int lane) {
      Real window[AnyFilter::kSignalWindow];
      read_window<kLanes>(window,
                          block.row(fine_buffer, item, lane) + (shift + 2 * first) * kLanes);
      Real* lows = block.row(coarse.approximation_buffer, item, lane) + first * kLanes;
      Real* highs = block.row(coarse.detail_buffer, item, lane) + first * kLanes;
      taps.down(window, [&](int k, Real low, Real high) {
        lows[k * kLanes] = low;
        highs[k * kLanes] = high;
      });
    });
    PTWT_BARRIER();  // the store and the next level wait for the whole band

    block.template store_share<false>(coarse.detail, coarse.detail_buffer, level);
  }
  block.template store_share<false>(arguments.approximation,
                                    arguments.level[arguments.levels].approximation_buffer,
                                    arguments.levels);
}

template <class Scalar, int kLanes, int kThreads, class AnyFilter>
PTWT_KERNEL(kThreads, 1)
rows_up(PTWT_PARAMETER(RowsArguments) arguments,
        PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  using Real = RealOf<Scalar>;
  constexpr int kWindow = AnyFilter::kBandWindow;
  const RowBlock<Scalar, kLanes, kThreads, AnyFilter> block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, RowBlock<Scalar, kLanes, kThreads, AnyFilter>> margins(block);
  const bool may_fold = block.has_true_end() && block.axis(0).mode != Mode::kZero;

  // Band 0 is the approximation, which has the size of the coarsest detail.
#pragma unroll 1
  for (int band = 0; band <= arguments.levels; ++band) {
    const int level = band == 0 ? arguments.levels : band;
    const RowLevel& coarse = arguments.level[level];
    const RowBuffer buffer = band == 0 ? coarse.approximation_buffer : coarse.detail_buffer;
    block.template start_load<false>(band == 0 ? arguments.approximation : coarse.detail, buffer,
                                     level);
    if (may_fold) margins.pad_band(buffer, level);
  }
  if (may_fold) margins.fill_table();
  wait_for_copies();
  PTWT_BARRIER();

  for (int level = arguments.levels; level >= 1; --level) {
    const RowLevel& coarse = arguments.level[level];
    const RowBuffer fine_buffer = arguments.level[level - 1].approximation_buffer;
    const Axis<int>& axis = block.axis(level - 1);
    const int first_pair = axis.folds ? 0 : axis.pair_of(0);

    block.for_each_chunk(coarse.chunks, [&](int item, int chunk_start, int lane) {
      const int pair = first_pair + chunk_start;
      const int first = pair - AnyFilter::kHistory;
      const Real* low_row = block.row(coarse.approximation_buffer, item, lane) + first * kLanes;
      const Real* high_row = block.row(coarse.detail_buffer, item, lane) + first * kLanes;
      Real lows[kWindow];
      Real highs[kWindow];
#pragma unroll
      for (int i = 0; i < kWindow; ++i) {
        lows[i] = low_row[i * kLanes];
        highs[i] = high_row[i * kLanes];
      }

      Real samples[2 * AnyFilter::kPairs];
      taps.up(lows, highs, samples);
      write_window<kLanes>(block.row(fine_buffer, item, lane) + (axis.shift + 2 * pair) * kLanes,
                           samples);
    });
    PTWT_BARRIER();  // the fold, the next level and the store wait for the whole row

    if (axis.folds && block.has_true_end()) {
      margins.fold(level - 1);
      PTWT_BARRIER();  // the next level and the store wait for the samples at the ends
    }
  }
  block.template store_share<true>(arguments.signal, arguments.level[0].approximation_buffer, 0);
}

}  // namespace ptwt
