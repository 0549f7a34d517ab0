// Several levels along one axis in one launch. A block keeps its rows in shared memory.
//
// A row that does not fit is cut into overlapping *segments*. A segment is transformed as if it
// were a whole row, and the block stores only its *share* of the results, which the false ends of
// the segment do not reach. Segments begin at multiples of 2^levels and are as long as the row
// modulo 2^levels, so at every level they decimate in step with it. If the mode wraps, the first
// and the last segment are the row with its middle cut out, so that they hold both true ends.
#pragma once

#include "cuda/kernels/filter.cuh"
#include "cuda/kernels/row_copy.cuh"

namespace ptwt {

struct Segment {
  bool is_first;
  bool is_last;
  int share_begin;
  int share_end;
  int origin;  // of the part that holds the share
  // Positions before the seam are samples of the row from `origin_before`, the others from
  // `origin_after`.
  int seam;
  int origin_before;
  int origin_after;
  bool true_end[2];

  PTWT_INLINE Segment(const RowsArguments& arguments, int index) {
    const RowSegments& segments = arguments.segments;
    const auto boundary = [&](int i) {
      return lesser(segments.head + (i - 1) * segments.step, segments.tail);
    };
    is_first = index == 0;
    is_last = index + 1 == static_cast<int>(segments.count.value);
    share_begin = is_first ? 0 : boundary(index);
    share_end = boundary(index + 1);
    origin = is_first ? 0 : lesser(share_begin - segments.halo, segments.cut);

    const bool spliced = segments.far > 0 && (is_first || is_last);
    const int whole_steps = arguments.level[0].axis.length >> arguments.levels << arguments.levels;
    seam = !spliced ? 0 : is_first ? whole_steps - segments.far : segments.far;
    origin_before = 0;
    origin_after = spliced ? segments.cut : origin;
    true_end[kLeft] = is_first || spliced;
    true_end[kRight] = is_last || spliced;
  }
};

// What the two kernels share: a block's place in the problem, and its way to memory.
template <class Scalar, int kLanes, int kThreads, class AnyFilter>
struct RowBlock {
  using Real = RealOf<Scalar>;
  static constexpr int kLength = AnyFilter::kLength;
  static_assert(AnyFilter::kPairs % 2 == 1, "an odd stride keeps a warp off each other's banks");
  static_assert(kThreads % kLanes == 0);

  const RowsArguments& arguments;
  int segment_index;
  Share<kLanes> share;
  Segment segment;

  PTWT_INLINE explicit RowBlock(const RowsArguments& all)
      : arguments(all),
        share(all.batch, [&](int& number) { segment_index = all.segments.count.pop(number); }),
        segment(all, segment_index) {}

  PTWT_INLINE const Axis<int>& axis(int level) const { return arguments.level[level].axis; }

  PTWT_INLINE bool has_true_end() const { return segment.is_first || segment.is_last; }

  PTWT_INLINE Real* row(RowBuffer buffer, int item, int lane) const {
    return reinterpret_cast<Real*>(shared_memory()) + buffer.offset + item * buffer.pitch + lane;
  }

  template <bool kIsSignal>
  PTWT_INLINE void start_load(const RowTensor& tensor, RowBuffer buffer, int level) const {
    const int seam = segment.seam >> level;
#pragma unroll 1
    for (int after = seam == 0; after < 2; ++after) {
      const int origin = (after ? segment.origin_after : segment.origin_before) >> level;
      RowCopy<Scalar, kLanes, kThreads, true>(share, tensor, buffer, origin, after ? seam : 0,
                                              after ? axis(level).length : seam)
          .template run<kIsSignal>();
    }
  }

  template <bool kIsSignal>
  PTWT_INLINE void store_share(const RowTensor& tensor, RowBuffer buffer, int level) const {
    const int begin = (segment.share_begin - segment.origin) >> level;
    const int end =
        segment.is_last ? axis(level).length : (segment.share_end - segment.origin) >> level;
    RowCopy<Scalar, kLanes, kThreads, false>(share, tensor, buffer, segment.origin >> level, begin,
                                             end)
        .template run<kIsSignal>();
  }

  // Calls visit(item, first pair, lane) for the chunks of kPairs pairs, spread over the threads.
  template <class Visit>
  PTWT_INLINE void for_each_chunk(const Divisor& chunks, Visit visit) const {
    const int count = share.items * static_cast<int>(chunks.value);
#pragma unroll 1
    for (int i = thread_index() / kLanes; i < count; i += kThreads / kLanes) {
      int item = i;
      const int chunk = chunks.pop(item);
      visit(item, chunk * AnyFilter::kPairs, thread_index() % kLanes);
    }
  }

  // Calls visit(slot, lane, first item, item step) for 2F slots. A thread keeps its slot for
  // many items, so that it works out the boundary rule once.
  template <class Visit>
  PTWT_INLINE void for_each_edge_slot(Visit visit) const {
    constexpr int kWidth = 2 * AnyFilter::kLength * kLanes;
    constexpr int kItemStep = greater(kThreads / kWidth, 1);
    for (int i = thread_index(); i < kWidth * kItemStep; i += kThreads) {
      if (i / kWidth < share.items) visit(i % kWidth / kLanes, i % kLanes, i / kWidth, kItemStep);
    }
  }
};

template <int kLanes, class Block>
PTWT_INLINE void extend_rows(const Block& block, int level) {
  using Real = typename Block::Real;
  const Axis<int>& axis = block.axis(level);
  const RowBuffer buffer = block.arguments.level[level].approximation_buffer;
  block.for_each_edge_slot([&](int slot, int lane, int first_item, int item_step) {
    const int from_edge = slot - Block::kLength;
    const int position = from_edge < 0 ? from_edge : axis.length + from_edge;
    if (position < axis.shift || position >= axis.end_position) return;
    const Extension<int> extension = axis.extension(position);
    const auto set_each = [&](auto value_in) {
#pragma unroll 1
      for (int item = first_item; item < block.share.items; item += item_step) {
        Real* row = block.row(buffer, item, lane);
        row[position * kLanes] = value_in(row);
      }
    };
    if (axis.only_copies)
      return set_each([&](Real* row) { return row[extension.sample * kLanes]; });
    set_each([&](Real* row) {
      return extended_value<Real>(extension, axis.length, [&](int i) { return row[i * kLanes]; });
    });
  });
}

// Each sample within a filter length of an end gathers its images.
template <int kLanes, class Block>
PTWT_INLINE void fold_rows(const Block& block, int level) {
  using Real = typename Block::Real;
  const Axis<int>& axis = block.axis(level);
  const RowBuffer buffer = block.arguments.level[level].approximation_buffer;
  block.for_each_edge_slot([&](int slot, int lane, int first_item, int item_step) {
    const int slots = lesser(2 * Block::kLength, axis.length);
    if (slot >= slots) return;
    const int sample = slot < Block::kLength ? slot : axis.length - slots + slot;
#pragma unroll 1
    for (int side = kLeft; side <= kRight; ++side) {
      if (!(side == kLeft ? block.segment.true_end[kLeft] : block.segment.true_end[kRight])) {
        continue;
      }
      axis.for_each_image(sample, side, [&](int position, int weight) {
#pragma unroll 1
        for (int item = first_item; item < block.share.items; item += item_step) {
          Real* row = block.row(buffer, item, lane);
          row[sample * kLanes] += Real(weight) * row[position * kLanes];
        }
      });
    }
  });
}

template <class Scalar, int kLanes, int kThreads, class AnyFilter>
PTWT_KERNEL(kThreads, 1)
rows_down(PTWT_PARAMETER(RowsArguments) arguments,
          PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  using Real = RealOf<Scalar>;
  const RowBlock<Scalar, kLanes, kThreads, AnyFilter> block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);

  block.template start_load<true>(arguments.signal, arguments.level[0].approximation_buffer, 0);
  wait_for_copies();
  PTWT_BARRIER();

  for (int level = 1; level <= arguments.levels; ++level) {
    const RowLevel& coarse = arguments.level[level];
    const RowBuffer fine_buffer = arguments.level[level - 1].approximation_buffer;
    if (block.has_true_end()) {
      extend_rows<kLanes>(block, level - 1);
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

  // Band 0 is the approximation, which has the size of the coarsest detail.
#pragma unroll 1
  for (int band = 0; band <= arguments.levels; ++band) {
    const int level = band == 0 ? arguments.levels : band;
    const RowLevel& coarse = arguments.level[level];
    block.template start_load<false>(band == 0 ? arguments.approximation : coarse.detail,
                                     band == 0 ? coarse.approximation_buffer : coarse.detail_buffer,
                                     level);
  }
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
      // Beyond its ends a band is zero. Without a fold, no sample that is kept looks there.
      if (axis.folds && (first < 0 || first + kWindow > coarse.axis.length)) {
#pragma unroll
        for (int i = 0; i < kWindow; ++i) {
          if (!is_below(first + i, coarse.axis.length)) lows[i] = highs[i] = 0;
        }
      }

      Real samples[2 * AnyFilter::kPairs];
      taps.up(lows, highs, samples);
      write_window<kLanes>(block.row(fine_buffer, item, lane) + (axis.shift + 2 * pair) * kLanes,
                           samples);
    });
    PTWT_BARRIER();  // the fold, the next level and the store wait for the whole row

    if (axis.folds && block.has_true_end()) {
      fold_rows<kLanes>(block, level - 1);
      PTWT_BARRIER();  // the next level and the store wait for the samples at the ends
    }
  }
  block.template store_share<true>(arguments.signal, arguments.level[0].approximation_buffer, 0);
}

}  // namespace ptwt
