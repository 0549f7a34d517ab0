// Extends the rows of rows.cuh, and folds their margins.
//
// The boundary rule is worked out once for a block, while its loads are under way. Each level has
// tables of 2F *slots*. A margin's slots are the F positions before a row and the F after it. A
// sample's slots are the first F and the last F samples.
#pragma once

#include "cuda/kernels/row_block.cuh"

namespace ptwt {

template <int kLanes, int kThreads, class Block>
class RowMargins {
  using Real = typename Block::Real;
  static constexpr int kSide = Block::kLength;
  static constexpr int kSlots = 2 * kSide;

 public:
  PTWT_INLINE explicit RowMargins(const Block& block) : block_(block) {}

  // The tables may be used after a barrier.
  PTWT_INLINE void fill_margins() const {
    for (int i = thread_index(); i < block_.arguments.levels * kSlots; i += kThreads) {
      const Axis<int>& axis = block_.axis(i / kSlots);
      const int position = position_of(axis, i % kSlots);
      Extension<int> source = {0, 0, 0, 0};
      if (position >= axis.shift && position < axis.end_position) source = axis.extension(position);
      margins(0)[i] = {static_cast<short>(source.sample), static_cast<short>(source.weight),
                       static_cast<short>(source.first), static_cast<short>(source.last)};
    }
  }

  // The threads count from the other end, so that the two tables are filled side by side.
  PTWT_INLINE void fill_images() const {
    for (int i = kThreads - 1 - thread_index(); i < block_.arguments.levels * kSlots;
         i += kThreads) {
      const Axis<int>& axis = block_.axis(i / kSlots);
      RowImages found = {};
#pragma unroll
      for (int side = kLeft; side <= kRight; ++side) {
        const int sample = sample_of(axis, i % kSlots);
        if (i % kSlots >= axis.length || !block_.segment.true_end[side]) continue;
        if (!axis.folds_onto(side, sample, sample + 1)) continue;
        axis.for_each_image(sample, side, [&](int position, int weight) {
          found.position[side] =
              found.weight[side] ? RowImages::kMany : static_cast<short>(position);
          found.weight[side] = static_cast<short>(weight);
        });
      }
      images(0)[i] = found;
    }
  }

  PTWT_INLINE void extend(int level) const {
    const Axis<int>& axis = block_.axis(level);
    for_each_slot(level, [&](int slot, auto for_each_row) {
      const int position = position_of(axis, slot);
      if (position < axis.shift || position >= axis.end_position) return;
      const RowMargin source = margins(level)[slot];
      if (axis.only_copies) {
        return for_each_row(
            [&](Real* row) { row[position * kLanes] = row[source.sample * kLanes]; });
      }
      for_each_row([&](Real* row) {
        row[position * kLanes] =
            weighed<Real>(source.weight, source.first, source.last, row[source.sample * kLanes],
                          row[0], row[(axis.length - 1) * kLanes]);
      });
    });
  }

  // Each sample gathers its images.
  PTWT_INLINE void fold(int level) const {
    const Axis<int>& axis = block_.axis(level);
    for_each_slot(level, [&](int slot, auto for_each_row) {
      const RowImages own = images(level)[slot];
      if (has_many(own) || (own.weight[kLeft] == 0 && own.weight[kRight] == 0)) return;
      const int sample = sample_of(axis, slot) * kLanes;
      const Real left = own.weight[kLeft];
      const Real right = own.weight[kRight];
      for_each_row([&](Real* row) {
        Real sum = row[sample];
        if (left != 0) sum += left * row[own.position[kLeft] * kLanes];
        if (right != 0) sum += right * row[own.position[kRight] * kLanes];
        row[sample] = sum;
      });
    });
    if (axis.may_have_many_images()) fold_many(level);
  }

 private:
  // A thread takes one sample of one row through the whole margins.
  PTWT_INLINE void fold_many(int level) const {
    const Axis<int>& axis = block_.axis(level);
    const RowBuffer buffer = block_.arguments.level[level].approximation_buffer;
    const int slots = lesser(axis.length, kSlots);
    const bool is_short = axis.length <= greater(kSide, 4);
    // Four slots at a time: all of a short row's, or the two at each end.
#pragma unroll 1
    for (int first = 0; first < (is_short ? slots : 4); first += 4) {
#pragma unroll 1
      for (int i = thread_index(); i < block_.share.items * 4 * kLanes; i += kThreads) {
        const int which = first + i / kLanes % 4;
        const int slot = is_short || which < 2 ? which : slots - 4 + which;
        if (slot >= slots || !has_many(images(level)[slot])) continue;
        const int sample = sample_of(axis, slot);
        const int begin = images(level)[slot].weight[kLeft] != 0 ? 0 : kSide;
        const int end = images(level)[slot].weight[kRight] != 0 ? kSlots : kSide;
        Real* row = block_.row(buffer, i / (4 * kLanes), i % kLanes);
        Real sum = row[sample * kLanes];
#pragma unroll 4
        for (int j = begin; j < end; ++j) {
          const RowMargin margin = margins(level)[j];
          const Extension<int> source = {margin.sample, margin.weight, margin.first, margin.last};
          const int weight = source.weight_of(sample, axis.length);
          if (weight != 0) sum += Real(weight) * row[position_of(axis, j) * kLanes];
        }
        row[sample * kLanes] = sum;
      }
    }
  }

  PTWT_INLINE static bool has_many(const RowImages& own) {
    return own.position[kLeft] == RowImages::kMany || own.position[kRight] == RowImages::kMany;
  }

  PTWT_INLINE static int position_of(const Axis<int>& axis, int slot) {
    return slot - kSide + (slot < kSide ? 0 : axis.length);
  }

  PTWT_INLINE static int sample_of(const Axis<int>& axis, int slot) {
    return slot < kSide ? slot : slot + greater(axis.length - kSlots, 0);
  }

  PTWT_INLINE RowMargin* margins(int level) const {
    char* tables = shared_memory() + block_.arguments.tables_offset;
    return reinterpret_cast<RowMargin*>(tables) + level * kSlots;
  }

  PTWT_INLINE RowImages* images(int level) const {
    return reinterpret_cast<RowImages*>(margins(block_.arguments.levels)) + level * kSlots;
  }

  // Calls visit(slot, for_each_row). A thread keeps its slot for many rows.
  template <class Visit>
  PTWT_INLINE void for_each_slot(int level, Visit visit) const {
    constexpr unsigned kWidth = kSlots * kLanes;
    constexpr int kItemStep = greater(kThreads / static_cast<int>(kWidth), 1);
    const RowBuffer buffer = block_.arguments.level[level].approximation_buffer;
#pragma unroll 1
    for (unsigned i = thread_index(); i < kWidth * lesser(kItemStep, block_.share.items);
         i += kThreads) {
      visit(i % kWidth / kLanes, [&](auto change) {
        Real* row = opaque_shared(block_.row(buffer, i / kWidth, i % kLanes));
#pragma unroll 1
        for (int item = i / kWidth; item < block_.share.items; item += kItemStep) {
          change(row);
          row += kItemStep * buffer.pitch;
        }
      });
    }
  }

  const Block& block_;
};

}  // namespace ptwt
