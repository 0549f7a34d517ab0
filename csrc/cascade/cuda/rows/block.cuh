// What a block of rows.cuh works on.
//
// A row that does not fit is cut into overlapping *segments*. A segment is transformed as if it
// were a whole row, and the block stores only its *share* of the results, which the false ends of
// the segment do not reach. Segments begin at multiples of 2^levels and are as long as the row
// modulo 2^levels, so at every level they decimate in step with it. If the mode wraps, the first
// and the last segment are the row with its middle cut out, so that they hold both true ends.
#pragma once

#include "cascade/cuda/rows/copy.cuh"
#include "cuda/device/filter.cuh"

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
      return lesser(segments.head + (i - 1) * segments.stride, segments.tail);
    };
    is_first = index == 0;
    is_last = index + 1 == static_cast<int>(segments.count.value);
    share_begin = is_first ? 0 : boundary(index);
    share_end = boundary(index + 1);
    origin = is_first ? 0 : lesser(share_begin - segments.halo, segments.cut);

    const bool spliced = segments.far > 0 && (is_first || is_last);
    const int whole_length = arguments.level[0].axis.length >> arguments.levels << arguments.levels;
    seam = !spliced ? 0 : is_first ? whole_length - segments.far : segments.far;
    origin_before = 0;
    origin_after = spliced ? segments.cut : origin;
    true_end[kLeft] = is_first || spliced;
    true_end[kRight] = is_last || spliced;
  }
};

template <class Real, int kLanes>
struct RowCursor {
  Real* origin;
  int pitch;

  PTWT_INLINE Real* at(int item, int position) const {
    return origin + (item * pitch + position * kLanes);
  }
};

// The pieces of all rows of a block, and the first that a thread takes.
struct Pieces {
  Divisor per_row;
  int first;
  int count;
};

// What the kernels share: a block's place in the problem, and its way to memory.
// Sample 0 lies at an even address. kHasOddShift says that the windows then begin at odd ones.
template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift>
struct RowBlock {
  using Real = RealOf<Scalar>;
  using Filter = AnyFilter;
  static constexpr bool kStartsOdd = kHasOddShift;
  static constexpr int kLength = AnyFilter::kLength;
  static_assert(AnyFilter::kPairs % 2 == 1, "an odd stride keeps a warp off each other's banks");

  const RowsArguments& arguments;
  const int warp = warp_index();
  const int thread = kept(thread_index());
  int segment_index;
  Share<kLanes> share;
  Segment segment;

  PTWT_INLINE explicit RowBlock(const RowsArguments& all)
      : arguments(all),
        share(all.batch, [&](int& number) { segment_index = all.segments.count.pop(number); }),
        segment(all, segment_index) {}

  PTWT_INLINE const Axis<int>& axis(int level) const { return arguments.level[level].axis; }

  PTWT_INLINE bool has_true_end() const { return segment.is_first || segment.is_last; }

  PTWT_INLINE static Real* row(RowBuffer buffer, int item, int lane) {
    return reinterpret_cast<Real*>(shared_memory()) + buffer.offset + item * buffer.pitch + lane;
  }

  // A flat band lies in shared memory in the phase that it has in global memory.
  PTWT_INLINE RowBuffer buffer_of(const RowTensor& band) const {
    if (fills_vectors(kLanes, sizeof(Real))) return band.buffer;
    const unsigned first = share.first_item * static_cast<unsigned>(band.view.item_stride) +
                           (segment.origin >> band.level) * kLanes;
    return {band.buffer.offset + static_cast<int>(first & band.phase_mask), band.buffer.pitch};
  }

  template <bool kIsSignal>
  PTWT_INLINE void start_load(const RowTensor& tensor) const {
    using Copy = RowCopy<Scalar, kLanes, true>;
    const RowBuffer buffer = kIsSignal ? tensor.buffer : buffer_of(tensor);
    // Such rows are whole, which spares their copies the arithmetic of segments.
    if (tensor.way == RowWay::kAcross)
      return Copy(share, tensor, buffer).template across<kIsSignal>();
    const int level = kIsSignal ? 0 : tensor.level;
    const int seam = segment.seam >> level;
#pragma unroll 1
    for (int after = seam == 0; after < 2; ++after) {
      const int origin = (after ? segment.origin_after : segment.origin_before) >> level;
      Copy(share, tensor, buffer, origin, after ? seam : 0, after ? axis(level).length : seam)
          .template along<kIsSignal>();
    }
    if (kIsSignal && thread == 0) read_ahead(tensor.ahead, tensor.view.data, arguments.batch);
  }

  // The block's share of a row, in positions of its buffers.
  PTWT_INLINE int share_begin(int level) const {
    return (segment.share_begin - segment.origin) >> level;
  }
  PTWT_INLINE int share_end(int level) const {
    return segment.is_last ? axis(level).length : (segment.share_end - segment.origin) >> level;
  }

  template <bool kIsSignal, class Stored = Scalar>
  PTWT_INLINE void store_share(const RowTensor& tensor) const {
    using Copy = RowCopy<Stored, kLanes, false>;
    const RowBuffer buffer = kIsSignal ? tensor.buffer : buffer_of(tensor);
    if (tensor.way == RowWay::kAcross)
      return Copy(share, tensor, buffer).template across<kIsSignal>();
    const int level = kIsSignal ? 0 : tensor.level;
    Copy(share, tensor, buffer, segment.origin >> level, share_begin(level), share_end(level))
        .template along<kIsSignal>();
  }

  // A thread keeps its lane, and those beyond the last whole set of lanes have no piece.
  PTWT_INLINE Pieces pieces(const Divisor& per_row) const {
    const int count = share.items * static_cast<int>(per_row.value);
    const bool is_spare = !divides_warps(kLanes) && thread >= kThreads / kLanes * kLanes;
    return {per_row, is_spare ? count : thread / kLanes, count};
  }

  // Calls visit(item, piece) for this thread's pieces.
  template <class Visit>
  PTWT_INLINE static void for_each_piece(const Pieces& pieces, Visit visit) {
#pragma unroll 1
    for (int i = pieces.first; i < pieces.count; i += kThreads / kLanes) {
      int item = opaque_index(i);
      const int piece = pieces.per_row.pop(item);
      visit(item, opaque_index(piece));
    }
  }

  PTWT_INLINE static int own_lane() { return static_cast<unsigned>(thread_index()) % kLanes; }

  // This thread's lane of a buffer, from position `first` on.
  PTWT_INLINE RowCursor<Real, kLanes> cursor(RowBuffer buffer, int first = 0) const {
    return {opaque_shared(row(buffer, 0, own_lane()) + first * kLanes), buffer.pitch};
  }
};

}  // namespace ptwt
