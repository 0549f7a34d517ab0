// The plan of the gradients of taps on the CPU, and where each of its tasks lies.
#pragma once

#include <algorithm>
#include <utility>

#include "taps/cpu/loops.hpp"
#include "taps/schedule.hpp"

namespace ptwt::taps {

// Rows are stacked until they take so much memory.
constexpr int kStackBytes = 128 << 10;

struct Work {
  explicit Work(const Problem& given) : problem(given) {}

  const Problem problem;
  const Layout layout{problem};
  const cpu::InstructionSet* instructions = nullptr;
  const LoopsOfSet* loops = nullptr;
  // The rows of a tile are neighbours along the last of these axes.
  std::vector<BatchAxis> batch;
  std::vector<int> widths;   // for each TileOption
  bool stacks_rows = false;  // if not, they are interleaved
  Schedule schedule{};

  // The most rows of one tile.
  int rows_of(const Sweep& sweep) const {
    if (!stacks_rows) return widths[sweep.option];
    const int bytes = sweep.tiling.layout.size * real_bytes(problem.scalar);
    return static_cast<int>(std::clamp<int64>(kStackBytes / bytes, 1, batch.back().size));
  }

  // The most sets of taps of one tile.
  int sets_of(const Sweep& sweep) const {
    return shares_taps(layout.axes(), batch.back()) ? 1 : rows_of(sweep);
  }

  int64 task_count(const Sweep& sweep) const {
    int64 count = sweep.tiling.tiles * ceil_div<int64>(batch.back().size, rows_of(sweep));
    for (std::size_t i = 0; i + 1 < batch.size(); ++i) count *= batch[i].size;
    return count;
  }
};

// What a tile's place in the problem decides.
struct TilePlace {
  int width;
  int depth;
  Segment segments[kMaxAxes];
};

// Finds the place of a task's tile in the problem, and so in each tensor.
class Locator {
 public:
  Locator(const Work& work, const Sweep& sweep)
      : work_(work),
        layout_(sweep.tiling.layout),
        axes_(sweep.stage.axis_count()),
        most_rows_(work.rows_of(sweep)),
        index_(work.batch.size()) {}

  // The digits of a task are (the batch, the segment of each axis, the block of rows).
  void locate(int64 task) {
    const auto pop = [&](int64 count) {
      return count == 1 ? 0 : std::exchange(task, task / count) % count;
    };
    const int64 rows = work_.batch.back().size;
    index_.back() = pop(ceil_div(rows, most_rows_)) * most_rows_;
    const int own = static_cast<int>(lesser<int64>(most_rows_, rows - index_.back()));
    place_.width = work_.stacks_rows ? 1 : own;
    place_.depth = work_.stacks_rows ? own : 1;
    for (int a = axes_ - 1; a >= 0; --a) {
      place_.segments[a] = Segment(layout_.cut[a], static_cast<int>(pop(layout_.cut[a].count)));
    }
    for (std::size_t i = index_.size() - 1; i-- > 0;) index_[i] = pop(work_.batch[i].size);
  }

  const TilePlace& place() const { return place_; }

  // Returns where the tile's first row begins in a tensor.
  int64 offset(const Sizes& strides) const {
    int64 sum = 0;
    for (std::size_t i = 0; i < index_.size(); ++i)
      sum += index_[i] * work_.batch[i].stride(strides);
    return sum;
  }

 private:
  const Work& work_;
  const TileLayout& layout_;
  const int axes_;
  const int most_rows_;
  Sizes index_;  // of the tile's first row, along each axis of the batch
  TilePlace place_{};
};

// Picks the loops for Real from those of an instruction set.
template <class Real, class Set>
const auto& of_type(const Set& set) {
  if constexpr (sizeof(Real) == 4) return set.floats;
  if constexpr (sizeof(Real) == 8) return set.doubles;
}

}  // namespace ptwt::taps
