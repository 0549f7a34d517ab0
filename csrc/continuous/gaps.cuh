// Sets to NaN the results of a continuous transform whose filters cover a gap in its input. See
// ptwt_fast/_transforms/continuous/gaps.py. Most tiles have no gap, and are only read.
#pragma once

#include "continuous/arguments.h"
#include "cuda/device/scalar.cuh"

namespace ptwt {

// One row of the source, and what it reaches. *Times* count samples of the signal.
template <class Source, class Target>
struct GapRow {
  static constexpr int64 kNever = int64{1} << 60;

  const GapsArguments& arguments;
  int64 first_scale;
  int64 row;

  PTWT_INLINE bool is_gap(int64 index) const {
    const Source* element = at<const Source>(arguments.source, first_scale, index);
    const auto first = load(element);
    const auto last = load(element + arguments.source.parts - 1);
    return (first - first) + (last - last) != 0;
  }

  // Whether one of this thread's elements of a tile is.
  PTWT_INLINE bool has_gap(int64 tile) const {
    const int64 first = tile * kGapTile;
    const int count = static_cast<int>(lesser<int64>(kGapTile, arguments.source.length - first));
    bool found = false;
#pragma unroll 8
    for (int i = thread_index(); i < count; i += kGapThreads) found |= is_gap(first + i);
    return found;
  }

  PTWT_INLINE int64 time_of(int64 index) const { return index * arguments.source.hop; }

  // No filter reaches further from a gap.
  PTWT_INLINE int64 reach() const {
    int64 widest = 0;
    for (int64 scale = first_scale; scale < end_scale(); ++scale)
      widest = greater(widest, span(scale));
    return widest / 2 + 1;
  }

  // Marks the times from `begin` up to `end`, which follow a run of gaps that ends at `before` or
  // lie within it, and precede the gap at `after`.
  PTWT_INLINE void mark(int64 begin, int64 end, int64 before, int64 after) const {
    const GapTensor& target = arguments.target;
    const int64 stop = lesser(ceil_div(end, target.hop), target.length);
    for (int64 k = ceil_div(begin, target.hop) + thread_index(); k < stop; k += kGapThreads) {
      const int64 time = k * target.hop;
      // The least span that covers a gap. An odd one reaches further back than forth.
      const int64 clearance =
          lesser(2 * (time - before) - !arguments.is_up, 2 * (after - time) - arguments.is_up);
      for (int64 scale = first_scale; scale < end_scale(); ++scale) {
        if (clearance > span(scale)) continue;
        Target* element = at<Target>(target, scale, k);
        const RealOf<Target> not_a_number = float_from_bits(0x7fc00000);
        store(element, not_a_number);
        store(element + target.parts - 1, not_a_number);
      }
    }
  }

  // Marks a tile's own times, given a flag for each of its elements, and finds its outermost gaps.
  PTWT_INLINE void mark_tile(int64 tile, const char* flags, int64 (&outermost)[2]) const {
    const int64 first = tile * kGapTile;
    int64 begin = time_of(first);
    outermost[kLeft] = kNever;
    outermost[kRight] = -kNever;
    for (int i = 0; i < kGapTile; ++i) {
      if (!flags[i]) continue;
      const int64 time = time_of(first + i);
      // Between neighbouring coefficients lie samples that their filters may not cover.
      if (time > outermost[kRight] + 1) {
        mark(begin, time, outermost[kRight], time);
        begin = time;
      }
      outermost[kLeft] = lesser(outermost[kLeft], time);
      outermost[kRight] = time;
    }
    mark(begin, time_of(first + kGapTile), outermost[kRight], kNever);
  }

 private:
  PTWT_INLINE int64 end_scale() const {
    return arguments.is_up ? first_scale + 1 : arguments.scales;
  }
  PTWT_INLINE int64 span(int64 scale) const {
    return load_whole(static_cast<const int64*>(arguments.spans.data) + scale);
  }

  template <class T>
  PTWT_INLINE T* at(const GapTensor& tensor, int64 scale, int64 index) const {
    return static_cast<T*>(tensor.memory.data) + scale * tensor.scale_stride +
           row * tensor.row_stride + index * tensor.stride;
  }
};

// Blocks may mark the same result, but they write the same value.
template <class Source, class Target>
PTWT_KERNEL(kGapThreads, 1)
mark_gaps(PTWT_PARAMETER(GapsArguments) arguments) {
  wait_for_earlier_kernels();
  using Row = GapRow<Source, Target>;
  char* flags = shared_memory();
  const int64 groups = ceil_div(arguments.rows, arguments.rows_per_job);

  for (int64 job = block_index(); job < arguments.jobs; job += block_count()) {
    const int64 tile = job % arguments.tiles;
    const int64 first_row = job / arguments.tiles % groups * arguments.rows_per_job;
    const int64 end_row = lesser(first_row + arguments.rows_per_job, arguments.rows);
    const int64 scale = job / arguments.tiles / groups;

    bool found = false;
#pragma unroll 4
    for (int64 index = first_row; index < end_row; ++index) {
      found |= Row{arguments, scale, index}.has_gap(tile);
    }
    found = block_any(found);

    for (int64 index = first_row; found && index < end_row; ++index) {
      const Row row{arguments, scale, index};
      bool has_gap = false;
      for (int i = thread_index(); i < kGapTile; i += kGapThreads) {
        const int64 element = tile * kGapTile + i;
        flags[i] = element < arguments.source.length && row.is_gap(element);
        has_gap |= flags[i];
      }
      has_gap = block_any(has_gap);  // all threads read all flags
      if (!has_gap) continue;
      int64 outermost[2];
      row.mark_tile(tile, flags, outermost);
      block_barrier();  // the next row waits until these flags have been read

      // Beyond a tile with a gap of its own, that one is nearer.
      const int64 reach = row.reach();
      for (int side = kLeft; side <= kRight; ++side) {
        const int direction = side == kLeft ? -1 : 1;
        bool is_done = false;
        for (int64 next = tile + direction; !is_done && next >= 0; next += direction) {
          const int64 begin = greater(row.time_of(next * kGapTile), outermost[kLeft] - reach);
          const int64 end =
              lesser(row.time_of((next + 1) * kGapTile), outermost[kRight] + reach + 1);
          if (begin >= end || begin >= arguments.target.length * arguments.target.hop) break;
          row.mark(begin, end, side == kLeft ? -Row::kNever : outermost[kRight],
                   side == kLeft ? outermost[kLeft] : Row::kNever);
          is_done = next < arguments.tiles && row.has_gap(next);
          is_done = block_any(is_done);
        }
      }
    }
  }
}

}  // namespace ptwt
