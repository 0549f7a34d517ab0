#include "cascade/cuda/rows/plan_dense.hpp"

#include <span>

#include "cascade/cuda/planner.hpp"
#include "common/algorithms.hpp"

namespace ptwt {
namespace {

// With longer filters, the arithmetic takes so long that the variant saves nothing.
constexpr int kLongestDenseFilter = 16;

int most_chunks(const RowsArguments& arguments) {
  int most = 0;
  for (int level = 1; level <= arguments.levels; ++level) {
    most = greater<int>(most, arguments.level[level].chunks.value);
  }
  return most;
}

}  // namespace

bool suits_dense_rows(const Step& step, const Part& part) {
  return scalar_bytes(step.scalar) == 2 && !step.signal.is_wide && !step.bands[0].is_wide &&
         part.lanes.size == 1 && part.outer_count() == 1 &&
         longest_filter(step) <= kLongestDenseFilter;
}

void leave_room_for_vectors(std::vector<LevelExtents>& extents) {
  for (LevelExtents& level : extents) {
    for (RowExtent* band : {&level.approximation, &level.detail}) {
      if (band->held > 0) band->cover(0, band->held + kDenseVector - 1);
    }
  }
}

int most_dense_rows(const RowsArguments& arguments, int threads) {
  int most = threads / most_chunks(arguments);
  for (int level = 1; level <= arguments.levels; ++level) {
    // A block's part of a band may begin at the last element of a vector.
    const int room = dense_vectors(level) * threads * kDenseVector - (kDenseVector - 1);
    most = lesser(most, room / arguments.level[level].axis.length);
  }
  return most;
}

bool seat_dense_rows(RowBandsArguments& arguments, const Step& step, int rows) {
  // Whole warps for each row keep the rows off each other's banks, but are not worth another warp.
  const int chunks = most_chunks(arguments), whole_warps = round_up(chunks, 32);
  arguments.threads_per_row =
      make_divisor(rows * (whole_warps - chunks) < 32 ? whole_warps : chunks);

  // Blocks get fewer rows than they can hold only in a batch so small that its time is the
  // launch's.
  const bool is_full = arguments.batch.items_per_block == rows;
  // The rows of a band have to follow each other through the whole batch, not only within a block.
  const auto is_dense = [](const RowTensor& band) {
    return band.way == RowWay::kFlat && band.view.item_stride == band.buffer.pitch;
  };
  const auto has_runs = [](const RowFold& fold) { return fold.has_runs; };
  return is_full && arguments.segments.count.value == 1 &&
         all_of(std::span(arguments.band).first(step.levels + 1), is_dense) &&
         (step.is_down() || all_of(std::span(arguments.fold).first(step.levels), has_runs));
}

}  // namespace ptwt
