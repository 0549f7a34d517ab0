// What a block of rows.cuh works on.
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

// What the kernels share: a block's place in the problem, and its way to memory.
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
    if (tensor.way == RowWay::kAcross) return copy_across<true, kIsSignal>(tensor, buffer);
    const int seam = segment.seam >> level;
#pragma unroll 1
    for (int after = seam == 0; after < 2; ++after) {
      const int origin = (after ? segment.origin_after : segment.origin_before) >> level;
      RowCopy<Scalar, kLanes, kThreads, true>(share, tensor, buffer, origin, after ? seam : 0,
                                              after ? axis(level).length : seam)
          .template along<kIsSignal>();
    }
  }

  // The block's share of a row, in positions of its buffers.
  PTWT_INLINE int share_begin(int level) const {
    return (segment.share_begin - segment.origin) >> level;
  }
  PTWT_INLINE int share_end(int level) const {
    return segment.is_last ? axis(level).length : (segment.share_end - segment.origin) >> level;
  }

  template <bool kIsSignal, class Stored = Scalar>
  PTWT_INLINE void store_share(const RowTensor& tensor, RowBuffer buffer, int level) const {
    if (tensor.way == RowWay::kAcross) return copy_across<false, kIsSignal, Stored>(tensor, buffer);
    const int begin = share_begin(level);
    const int end = share_end(level);
    RowCopy<Stored, kLanes, kThreads, false>(share, tensor, buffer, segment.origin >> level, begin,
                                             end)
        .template along<kIsSignal>();
  }

  // Calls visit(item, first pair, lane) for the chunks of kPairs pairs, spread over the threads.
  template <class Visit>
  PTWT_INLINE void for_each_chunk(const Divisor& chunks, Visit visit) const {
    const bool by_row = arguments.goes_down_rows;
    const Divisor minor = by_row ? arguments.items_per_block : chunks;
    const int count = static_cast<int>((by_row ? minor.value : share.items) * chunks.value);
#pragma unroll 1
    for (int i = thread_index() / kLanes; i < count; i += kThreads / kLanes) {
      int major_index = i;
      const int minor_index = minor.pop(major_index);
      const int item = by_row ? minor_index : major_index;
      if (item >= share.items) continue;
      visit(item, (by_row ? major_index : minor_index) * AnyFilter::kPairs,
            thread_index() % kLanes);
    }
  }

  // The same for visit(item, piece, lane), if a row has pieces of another kind.
  template <class Visit>
  PTWT_INLINE void for_each_piece(const Divisor& pieces, Visit visit) const {
    for_each_chunk(pieces, [&](int item, int first, int lane) {
      visit(item, first / AnyFilter::kPairs, lane);
    });
  }

 private:
  // Such rows are whole, which spares their copies the arithmetic of segments.
  template <bool kIsLoad, bool kIsSignal, class Stored = Scalar>
  PTWT_INLINE void copy_across(const RowTensor& tensor, RowBuffer buffer) const {
    RowCopy<Stored, kLanes, kThreads, kIsLoad>(share, tensor, buffer, 0, 0, 0)
        .template across<kIsSignal>();
  }
};

}  // namespace ptwt
