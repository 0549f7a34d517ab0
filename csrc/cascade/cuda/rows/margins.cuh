// Extends a block's rows, and folds their margins. arguments.h describes the family.
//
// Each level has 2F *slots*. Going down, they are the F positions before a row and the F after it.
// Going up, they are its first F and its last F samples, and the *images* of a slot are the margin
// positions that fold onto it.
//
// The whole block would wait if the boundary rule were worked out between two barriers. So it is
// looked up in a table with an entry for each slot, which the block fills while its loads are under
// way.
#pragma once

#include "cascade/cuda/rows/block.cuh"

namespace ptwt {

// Sets one margin position of a row of `length` samples.
template <int kLanes, class Real>
PTWT_INLINE void extend_position(Real* row, RowMargin margin, bool extrapolates, int length) {
  const Real sample = row[margin.sample * kLanes];
  row[margin.position * kLanes] = extrapolates
                                      ? weighed<Real>(margin.weight, margin.first, margin.last(),
                                                      sample, row[0], row[(length - 1) * kLanes])
                                      : weighed<Real>(margin.weight, 0, 0, sample, 0, 0);
}

// The margins of all rows of a block. Block is a RowBlock, or has the same members.
template <int kLanes, int kThreads, class Block>
class RowMargins {
  using Real = typename Block::Real;
  static constexpr int kSide = Block::kLength;
  static constexpr unsigned kSlots = 2 * kSide;

 public:
  PTWT_INLINE explicit RowMargins(const Block& block)
      : RowMargins(block, block.arguments.tables_offset) {}

  // A kernel that both extends and folds keeps a second set of tables, at this offset in bytes.
  PTWT_INLINE RowMargins(const Block& block, const int& offset) : block_(block), offset_(offset) {}

  // Fills the tables of all levels for extend(), which may follow after a barrier.
  PTWT_INLINE void fill_margins() const {
    fill<RowMargin>([&](int level, int slot) {
      const Axis<int>& axis = block_.axis(level);
      const int position = slot - kSide + (slot < kSide ? 0 : axis.length);
      const bool is_read = position >= axis.shift && position < axis.end_position;
      return is_read ? RowMargin::of(axis, position) : RowMargin{};
    });
  }

  // Fills the tables of all levels for fold(), which may follow after a barrier.
  PTWT_INLINE void fill_images(const RowFold* folds) const {
    fill<RowImages>([&](int level, int slot) {
      const Axis<int>& axis = block_.axis(level);
      RowImages found;
#pragma unroll
      for (int side = kLeft; side <= kRight; ++side) {
        static_assert(RowFold::kRuns == 2);
        // Take the first run if it has this slot, and else the second. A false end folds nothing.
        const FoldRun* runs = folds[level].runs[side];
        const FoldRun run = runs[!is_below(slot - runs[0].first_slot, runs[0].slots)];
        const int index = slot - run.first_slot;
        const int margin = side == kLeft ? axis.shift : axis.length;
        const bool exists = is_below(index, run.slots) && block_.segment.true_end[side];
        found.weight[side] = exists ? run.weight : 0;
        found.position[side] = static_cast<short>(margin + run.first_image + index * run.direction);
        found.count[side] = exists ? run.images : 0;
        found.weight_slope[side] = run.weight_slope;
      }
      return found;
    });
  }

  // Writes the margins of a level's approximation.
  PTWT_INLINE void extend(int level) const {
    for_each_slot<RowMargin>(level, [&](int, RowMargin margin, auto for_each_row) {
      if (margin.position == 0) return;
      // Each call of this has a constant argument, which takes the test out of the loop.
      const auto with = [&](bool extrapolates) {
        for_each_row([&](Real* row) {
          extend_position<kLanes>(row, margin, extrapolates, block_.axis(level).length);
        });
      };
      block_.axis(0).extrapolates ? with(true) : with(false);
    });
  }

  // Adds the margins of a level's approximation onto its samples. The thread of a slot gathers all
  // its images, so no two threads write one sample. kHasRuns says that `fold` is known to have
  // runs.
  template <bool kHasRuns = false>
  PTWT_INLINE void fold(int level, const RowFold& fold) const {
    const Axis<int>& axis = block_.axis(level);
    for_each_slot<RowImages>(level, [&](int slot, RowImages found, auto for_each_row) {
      const int sample = sample_of_slot(slot, axis.length, kSide);
      const auto add_up = [&](bool may_be_several) {
        if (found.weight[kLeft] == 0 && found.weight[kRight] == 0) return;
        for_each_row([&](Real* row) {
          Real sum = row[sample * kLanes];
#pragma unroll
          for (int side = kLeft; side <= kRight; ++side) {
            const Real* image = row + found.position[side] * kLanes;
            Real weight = found.weight[side];
            if (weight != 0) sum += weight * *image;
#pragma unroll 4
            for (int j = 1; may_be_several && j < found.count[side]; ++j) {
              weight += found.weight_slope[side];
              sum += weight * image[j * kLanes];
            }
          }
          row[sample * kLanes] = sum;
        });
      };
      if (!kHasRuns && !fold.has_runs) return fold_by_rule(axis, sample, for_each_row);
      fold.has_sums ? add_up(true) : add_up(false);
    });
  }

 private:
  // Folds onto one sample without the table, where the planner found no runs. Such a row is no
  // longer than the filter. So it has no false end, and some of its slots have no sample.
  template <class ForEachRow>
  PTWT_INLINE static void fold_by_rule(const Axis<int>& axis, int sample, ForEachRow for_each_row) {
    if (sample >= axis.length) return;
#pragma unroll 1
    for (int side = kLeft; side <= kRight; ++side) {
      axis.for_each_image(sample, side, [&](int position, int weight) {
        for_each_row([&](Real* row) { row[sample * kLanes] += weight * row[position * kLanes]; });
      });
    }
  }

  template <class Entry>
  PTWT_INLINE Entry* table() const {
    return reinterpret_cast<Entry*>(shared_memory() + offset_);
  }

  // Sets the entry of each level and slot to entry_of(level, slot).
  template <class Entry, class EntryOf>
  PTWT_INLINE void fill(EntryOf entry_of) const {
#pragma unroll 1
    for (unsigned i = block_.thread; i < block_.arguments.levels * kSlots; i += kThreads) {
      table<Entry>()[i] = entry_of(i / kSlots, i % kSlots);
    }
  }

  // Calls visit(slot, entry, for_each_row) for this thread's slots, where for_each_row(change)
  // calls change(row) for its rows. A thread keeps its slot and lane, and takes every
  // kItemStride-th row, so it reads an entry only once.
  template <class Entry, class Visit>
  PTWT_INLINE void for_each_slot(int level, Visit visit) const {
    constexpr unsigned kWidth = kSlots * kLanes;
    constexpr int kItemStride = greater(kThreads / static_cast<int>(kWidth), 1);
    const int items = block_.share.items;
    const auto take = [&](unsigned i) {
      const RowBuffer buffer = block_.arguments.level[level].approximation_buffer;
      const int slot = i % kWidth / kLanes;
      visit(slot, table<Entry>()[level * kSlots + slot], [&](auto change) {
        int item = i / kWidth;
#pragma unroll 1
        do {
          change(block_.row(buffer, opaque_index(item), i % kLanes));
        } while ((item += kItemStride) < items);
      });
    };
    // Count the threads from the end, since the last ones have the fewest chunks to filter.
    const unsigned thread = kThreads - 1 - block_.thread;
    if constexpr (kWidth <= kThreads) {
      if (thread < kWidth * lesser(kItemStride, items)) take(thread);
    } else {
#pragma unroll 1
      for (unsigned i = thread; i < kWidth; i += kThreads) take(i);
    }
  }

  const Block& block_;
  const int& offset_;
};

}  // namespace ptwt
