// What a block works on at a time. arguments.h describes the kernels.
#pragma once

#include "cascade/cuda/rows/copy.cuh"
#include "cuda/device/filter.cuh"
#include "taps/cuda/arguments.h"

namespace ptwt::taps {

// One line of a pass, as a thread finds it.
template <class Real>
struct Line {
  Real* fine;   // sample 0, in the buffer that the pass filters
  Real* lows;   // coefficient 0 of the low band, in the next buffer
  Real* highs;  // the same of the high band
  int fine_stride;
  int band_stride;
  bool is_shared;  // it lies within the tile's share of all other axes
};

template <class Scalar, int kAxes, bool kIsStationary>
class Tile {
  using Real = RealOf<Scalar>;

 public:
  const TileArguments& arguments;

  PTWT_INLINE Tile(const TileArguments& all, const OuterIndex& outer, int number)
      : arguments(all), outer_(outer) {
    const int lanes_per_block = static_cast<int>(all.lanes_per_block.value);
    first_lane_ = all.lane_blocks.pop(number) * lanes_per_block;
    lanes_ = lesser(lanes_per_block, all.lanes - first_lane_);
#pragma unroll
    for (int a = kAxes - 1; a >= 0; --a) {
      segments_[a] = Segment(all.layout.cut[a], all.segments[a].pop(number));
    }
    first_item_ = number * all.items_per_block;
    items_ = lesser(all.items_per_block, all.items - first_item_);
  }

  // The segment of an axis that so many levels have filtered.
  PTWT_INLINE Segment segment(int axis, int levels) const {
    return segments_[axis].halved(kIsStationary ? 0 : levels);
  }

  // The number of the pass along an axis, at the level that follows so many finer ones.
  PTWT_INLINE static int pass_of(int axis, int finer) { return finer * kAxes + kAxes - 1 - axis; }

  // The taps of an axis. A block keeps them in shared memory, from where they come as vectors.
  template <class AnyFilter>
  PTWT_INLINE TapValues<Real, AnyFilter> taps(int axis) const {
    struct alignas(16) Aligned {
      TapValues<Real, AnyFilter> values;
    };
    const Aligned copy =
        reinterpret_cast<const Aligned*>(shared_memory() + arguments.taps_offset)[axis];
    return copy.values;
  }

  // Cuts each line of a pass into `pieces`, and calls visit(line, piece) for this thread's.
  template <int kAxis, class Visit>
  PTWT_INLINE void for_each_piece(int finer, const Divisor& pieces, Visit visit) const {
    constexpr int kDone = kAxes - 1 - kAxis;  // the axes that this level has filtered before
    const int pass = pass_of(kAxis, finer);
    const Buffer& fine = arguments.layout.buffer[pass];
    const Buffer& coarse = arguments.layout.buffer[pass + 1];
    const int count = items_ * lanes_ * arguments.pass[pass].lines * static_cast<int>(pieces.value);
#pragma unroll 1
    for (int i = thread_index(); i < count; i += thread_count()) {
      int number = opaque_index(i);
      int piece = 0;
      int to_fine = fine.offset;
      int to_coarse = coarse.offset;
      Line<Real> line;
      line.is_shared = true;
#pragma unroll
      for (int a = kAxes - 1; a >= 0; --a) {
        if (a == kAxis) {
          piece = pieces.pop(number);
        } else {
          const int index = arguments.extent[pass][a].pop(number);
          to_fine += index * stride_of(fine, a);
          to_coarse += index * stride_of(coarse, a);
          line.is_shared &= segment(a, finer + (a > kAxis)).shares(index);
        }
      }
      const int band = number & ((1 << kDone) - 1);
      Real* const row = row_at(number >> kDone);
      line.fine = opaque_shared(row + to_fine + band * fine.band_stride);
      line.lows = opaque_shared(row + to_coarse + band * coarse.band_stride);
      line.highs = line.lows + (coarse.band_stride << kDone);
      line.fine_stride = stride_of(fine, kAxis);
      line.band_stride = stride_of(coarse, kAxis);
      visit(line, piece);
    }
  }

  // These two load the tile, or store its share. What a load brings is in place after
  // wait_for_copies() and a barrier.
  template <bool kIsLoad>
  PTWT_INLINE void copy_signal() const {
    copy<kIsLoad>(arguments.copy[0], 0, 1);
  }

  template <bool kIsLoad>
  PTWT_INLINE void copy_bands() const {
#pragma unroll 1
    for (int i = 1; i < arguments.copies; ++i) {
      const TileCopy& how = arguments.copy[i];
      copy<kIsLoad>(how, how.first_view, how.end_view);
    }
  }

 private:
  PTWT_INLINE static int stride_of(const Buffer& buffer, int axis) {
    return axis == kAxes - 1 ? 1 : buffer.stride[axis];
  }

  PTWT_INLINE Real* row_at(int row) const {
    return reinterpret_cast<Real*>(shared_memory()) + row * arguments.layout.size;
  }

  template <bool kIsLoad>
  PTWT_INLINE void copy(const TileCopy& how, int first_view, int end_view) const {
    const Buffer& buffer = arguments.layout.buffer[how.level * kAxes];
    const Segment along = segment(0, how.level);
    const int end = kIsLoad ? buffer.length[0] : lesser(along.end, buffer.length[0]);
#pragma unroll 1
    for (int i = thread_index(); i < items_ * how.per_item; i += thread_count()) {
      // Take the thread's number apart, in the order of global memory.
      int item = opaque_index(i);
      const int lane = arguments.lanes_per_block.pop(item);
      bool is_copied = lane < lanes_;
      int in_tile = 0;
      int in_tensor[kAxes];
#pragma unroll
      for (int a = kAxes - 1; a > 0; --a) {
        const Segment own = segment(a, how.level);
        const int index = arguments.extent[how.level * kAxes][a].pop(item);
        is_copied &= kIsLoad || own.shares(index);
        in_tile += index * stride_of(buffer, a);
        in_tensor[a] = own.in_axis(index);
      }
      const int first = how.span.pop(item);
      Real* const row = row_at(item * lanes_ + lane) + in_tile;
      if (!is_copied) continue;

      // Walk up to the seam, if there is one, and then on from it. A share never has a seam.
      int begin = kIsLoad ? 0 : along.begin;
#pragma unroll 1
      do {
        const int limit = kIsLoad && begin < along.seam ? lesser(along.seam, end) : end;
        in_tensor[0] = along.in_axis(begin) + first;
#pragma unroll 1
        for (int number = first_view; number < end_view; ++number) {
          Real* const shared =
              row + arguments.offset_in_row[number] + (begin + first) * stride_of(buffer, 0);
          with_address<kIsLoad>(number, item, lane, in_tensor, [&](auto* global, int stride) {
            walk<kIsLoad>(global, stride, shared, stride_of(buffer, 0), how.span.value,
                          limit - begin - first);
          });
        }
        begin = limit;
      } while (kIsLoad && begin < end);
    }
  }

  // Calls visit(address of an element, stride of the outermost axis) if the view has a tensor.
  template <bool kIsLoad, class Visit>
  PTWT_INLINE void with_address(int number, unsigned item, unsigned lane, const int (&index)[kAxes],
                                Visit visit) const {
    const TileView& view = (kIsLoad ? arguments.source : arguments.result)[number];
    if (!kIsLoad && !view.data) return;
    int64 offset = outer_.outer_offset(view) + (first_item_ + item) * view.item_stride +
                   (first_lane_ + lane) * view.lane_stride;
#pragma unroll
    for (int a = 0; a < kAxes; ++a) offset += static_cast<int64>(index[a]) * view.stride[a];
    if constexpr (sizeof(Scalar) != sizeof(Real)) {
      if ((kIsLoad ? arguments.scratch_sources : arguments.scratch_results) >> number & 1) {
        return visit(static_cast<Real*>(view.data) + offset, view.stride[0]);
      }
    }
    visit(static_cast<Scalar*>(view.data) + offset, view.stride[0]);
  }

  // Copies every `span`-th of the next `count` elements.
  template <bool kIsLoad, class Stored>
  PTWT_INLINE static void walk(Stored* global, unsigned global_stride, Real* shared,
                               int shared_stride, int span, int count) {
    // A load that converts waits for each batch, so it takes larger ones.
    constexpr int kBatch = kIsLoad && sizeof(Stored) != sizeof(Real) ? 8 : 4;
    global_stride *= span;
    shared_stride *= span;
#pragma unroll 1
    for (; count > 0; count -= kBatch * span) {
      move_batch<kIsLoad, kBatch, 1>(global, global_stride, shared, shared_stride, span, count);
      global += static_cast<uint64>(kBatch) * global_stride;
      shared += kBatch * shared_stride;
    }
  }

  const OuterIndex& outer_;
  int first_item_;
  int items_;
  int first_lane_;
  int lanes_;
  Segment segments_[kAxes];
};

// What a pass down has to write. The last passes of a tile make bands that nobody may want.
enum class Makes { kNothing, kLows, kBoth };

// Adds the terms of one coefficient of each band to the sums of the taps. Its window begins at
// window[first].
template <class Real, int kSums, int kWindow>
PTWT_INLINE void add_terms(Real (&sums)[kSums], Real low, Real high, const Real (&window)[kWindow],
                           int first) {
#pragma unroll
  for (int j = 0; j < kSums / 2; ++j) {
    sums[j] += low * window[first + j];
    sums[kSums / 2 + j] += high * window[first + j];
  }
}

}  // namespace ptwt::taps
