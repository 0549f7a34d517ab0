// What a block of the rows family works on. arguments.h describes the family.
//
// A row that does not fit a block is cut into overlapping *segments*. A segment is transformed as
// if it were a whole row, so its results are wrong near a *false end*, one that is not an end of
// the row. The block stores only its *share* of the results, and a *halo* keeps the false ends away
// from that. Segments begin at multiples of 2^levels and are as long as the row modulo 2^levels, so
// at every level they decimate in step with the row.
//
// Two levels of 4 taps down a float32 row of 10000 samples, in the mode symmetric, take three
// segments of 3340 samples. These filters look only to the left, so only that side has a halo:
//
//   segment   holds the samples   its share       which at level 2 begins at coefficient
//   0            0 to 3339           0 to 3339       0
//   1         3332 to 6671        3340 to 6667     835
//   2         6660 to 9999        6668 to 9999    1667
//
// If the mode wraps, each margin is made from the far end of the row. The first and the last
// segment are then the row with its middle cut out, so that they hold both true ends. The two parts
// meet at the *seam*.
#pragma once

#include "cascade/cuda/rows/copy.cuh"
#include "cuda/device/filter.cuh"

namespace ptwt {

// One segment of a row. All numbers are in samples of the signal.
struct Segment {
  bool is_first = true;
  bool is_last = true;
  int share_begin = 0;  // in the row
  int share_end = 0;    // in the row; the last segment's share goes to the row's end instead
  int origin = 0;       // position p of the share is sample p + origin of the row
  // Position p is sample p + origin_before of the row if it lies before the seam, and sample p +
  // origin_after if not. A segment in one part has its seam at 0.
  int seam = 0;
  int origin_before = 0;
  int origin_after = 0;
  bool true_end[2] = {true, true};  // by side: whether this end of the segment is an end of the row

  // The one segment of a whole row.
  Segment() = default;

  PTWT_INLINE Segment(const RowsArguments& arguments, int index) {
    const RowSegments& segments = arguments.segments;
    // boundary(i) is where the share of segment i begins, for i from 1 on.
    const auto boundary = [&](int i) {
      return lesser(segments.head + (i - 1) * segments.stride, segments.tail);
    };
    is_first = index == 0;
    is_last = index + 1 == static_cast<int>(segments.count.value);
    share_begin = is_first ? 0 : boundary(index);
    share_end = boundary(index + 1);
    origin = is_first ? 0 : lesser(share_begin - segments.halo, segments.cut);

    // In a mode that wraps, the first and the last segment also hold the far end of the row.
    const bool spliced = segments.far > 0 && (is_first || is_last);
    const int whole_length = arguments.level[0].axis.length >> arguments.levels << arguments.levels;
    seam = !spliced ? 0 : is_first ? whole_length - segments.far : segments.far;
    origin_after = spliced ? segments.cut : origin;
    true_end[kLeft] = is_first || spliced;
    true_end[kRight] = is_last || spliced;
  }
};

// One lane of a buffer in shared memory, seen from some position of its first row.
template <class Real, int kLanes>
struct RowCursor {
  Real* origin;
  int pitch;

  PTWT_INLINE Real* at(int item, int position) const {
    return origin + (item * pitch + position * kLanes);
  }
};

// The work of a block, cut into equal *pieces*, such as the chunks of a level. They are numbered
// row after row.
struct Pieces {
  Divisor per_row;
  int first;  // the first piece that this thread takes
  int count;  // in all the block's rows
};

// What the kernels share: a block's place in the problem, and its copies from and to global memory.
// With one lane, sample 0 of the finer side of a level lies at an even element, so that a window
// moves two elements at a time. kHasOddShift says that the windows begin at odd elements.
template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift>
struct RowBlock {
  using Real = RealOf<Scalar>;
  using Filter = AnyFilter;
  using OwnPieces = Pieces;  // what pieces() returns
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

  // A block that is known to have whole rows. The compiler then drops the arithmetic of segments.
  PTWT_INLINE RowBlock(const RowsArguments& all, const Share<kLanes>& rows)
      : arguments(all), segment_index(0), share(rows) {}

  // The same block with other buffers. Its rows are cut and shared out as those of `other` are.
  PTWT_INLINE RowBlock(const RowsArguments& all, const RowBlock& other)
      : arguments(all),
        warp(other.warp),
        thread(other.thread),
        segment_index(other.segment_index),
        share(other.share),
        segment(other.segment) {}

  PTWT_INLINE const Axis<int>& axis(int level) const { return arguments.level[level].axis; }

  PTWT_INLINE bool has_true_end() const { return segment.is_first || segment.is_last; }

  // The address of sample 0 of one item and lane.
  PTWT_INLINE static Real* row(RowBuffer buffer, int item, int lane) {
    return reinterpret_cast<Real*>(shared_memory()) + buffer.offset + item * buffer.pitch + lane;
  }

  // Where a band lies in shared memory. A flat band is shifted by up to a vector, so that its
  // elements have the same place within a vector as they have in global memory.
  PTWT_INLINE RowBuffer buffer_of(const RowTensor& band) const {
    if (fills_vectors(kLanes, sizeof(Real))) return band.buffer;
    const unsigned first = share.first_item * static_cast<unsigned>(band.view.item_stride) +
                           (segment.origin >> band.level) * kLanes;
    return {band.buffer.offset + static_cast<int>(first & band.phase_mask), band.buffer.pitch};
  }

  // Starts to load the block's segment of a tensor, whose elements have the type Stored. The data
  // is in place after wait_for_copies() and a barrier.
  template <bool kIsSignal, class Stored = Scalar>
  PTWT_INLINE void start_load(const RowTensor& tensor) const {
    using Copy = RowCopy<Stored, kLanes, true>;
    const RowBuffer buffer = kIsSignal ? tensor.buffer : buffer_of(tensor);
    // Rows that are copied across are whole, so they can skip the arithmetic of segments.
    if (tensor.way == RowWay::kAcross)
      return Copy(share, tensor, buffer).template across<kIsSignal>();

    // Copy the part before the seam, if there is one, and then the part after it.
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

  // These two give the block's share of a row at a level, in positions of its buffers.
  PTWT_INLINE int share_begin(int level) const {
    return (segment.share_begin - segment.origin) >> level;
  }
  PTWT_INLINE int share_end(int level) const {
    return segment.is_last ? axis(level).length : (segment.share_end - segment.origin) >> level;
  }

  // Stores the block's share of a tensor, whose elements have the type Stored.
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

  // Shares out `per_row` pieces of each row. A thread keeps its lane, so kLanes neighbouring
  // threads take one piece. The threads beyond the last whole set of lanes get none.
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

  // A cursor for this thread's lane of a buffer, which counts positions from `first`.
  PTWT_INLINE RowCursor<Real, kLanes> cursor(RowBuffer buffer, int first = 0) const {
    return {opaque_shared(row(buffer, 0, own_lane()) + first * kLanes), buffer.pitch};
  }
};

}  // namespace ptwt
