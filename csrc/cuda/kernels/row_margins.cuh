// Extends the rows of rows.cuh, and folds their margins.
//
// Each level has 2F *slots*: going down, the F positions before a row and the F after it, and going
// up, its first F and its last F samples. A thread keeps its slot for many rows. The boundary rule
// is not worked out between two barriers, where the whole block would wait for it, but looked up in
// a table that the block fills while its loads are under way.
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

  // A table may be used after a barrier.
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

  PTWT_INLINE void fill_images() const {
    for (int i = thread_index(); i < block_.arguments.levels * kSlots; i += kThreads) {
      const RowLevel& level = block_.arguments.level[i / kSlots];
      RowImages found;
#pragma unroll
      for (int side = kLeft; side <= kRight; ++side) {
        static_assert(kFoldRuns == 2);
        const FoldRun* runs = level.runs[side];
        const FoldRun run = runs[!is_below(i % kSlots - runs[0].first_slot, runs[0].slots)];
        const int index = i % kSlots - run.first_slot;
        const int margin = side == kLeft ? level.axis.shift : level.axis.length;
        const bool exists = is_below(index, run.slots) && block_.segment.true_end[side];
        found.side[side] = {static_cast<float>(run.weight),
                            static_cast<short>(margin + run.first_image + index * run.direction),
                            static_cast<unsigned char>(exists ? run.images : 0), run.weight_step};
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
    const RowLevel& own = block_.arguments.level[level];
    for_each_slot(level, [&](int slot, auto for_each_row) {
      if (slot >= own.axis.length) return;
      const int sample = sample_of_slot(slot, own.axis.length, kSide);
      if (!own.has_runs) return fold_by_rule(own.axis, sample, for_each_row);

      const RowImages found = images(level)[slot];
      if (found.side[kLeft].count + found.side[kRight].count == 0) return;
      const auto add_up = [&](bool may_be_several) {
        for_each_row([&](Real* row) {
          Real sum = row[sample * kLanes];
#pragma unroll
          for (const auto& each : found.side) {
            const Real* image = row + each.position * kLanes;
            if (each.count > 0) sum += each.weight * *image;
            float weight = each.weight;
#pragma unroll 4
            for (int j = 1; may_be_several && j < each.count; ++j) {
              weight += each.weight_step;
              sum += weight * image[j * kLanes];
            }
          }
          row[sample * kLanes] = sum;
        });
      };
      own.has_sums ? add_up(true) : add_up(false);
    });
  }

 private:
  // For rows so short that they have no false end.
  template <class ForEachRow>
  PTWT_INLINE static void fold_by_rule(const Axis<int>& axis, int sample, ForEachRow for_each_row) {
#pragma unroll 1
    for (int side = kLeft; side <= kRight; ++side) {
      axis.for_each_image(sample, side, [&](int position, int weight) {
        for_each_row([&](Real* row) { row[sample * kLanes] += weight * row[position * kLanes]; });
      });
    }
  }

  PTWT_INLINE static int position_of(const Axis<int>& axis, int slot) {
    return slot - kSide + (slot < kSide ? 0 : axis.length);
  }

  PTWT_INLINE RowMargin* margins(int level) const {
    char* tables = shared_memory() + block_.arguments.margins_offset;
    return reinterpret_cast<RowMargin*>(tables) + level * kSlots;
  }

  PTWT_INLINE RowImages* images(int level) const {
    return reinterpret_cast<RowImages*>(margins(0)) + level * kSlots;
  }

  // Calls visit(slot, for_each_row).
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
