// Plans the folds of margins.cuh, as the FoldRuns of arguments.h. The runs are read off the
// boundary rule, so they cannot disagree with it.
#include <cstdlib>

#include "cascade/cuda/rows/plan.hpp"

namespace ptwt {
namespace {

// Returns one slot's images on one side as a run. Returns nothing unless their positions are
// consecutive and their weights evenly spaced.
std::optional<FoldRun> run_of(const Axis<int>& axis, int side, int slot) {
  FoldRun run{.first_slot = static_cast<unsigned char>(slot), .slots = 1};
  bool is_even = true;
  const int sample = sample_of_slot(slot, axis.length, axis.filter_length);
  axis.for_each_image(sample, side, [&](int position, int weight) {
    const int image = position - (side == kLeft ? axis.shift : axis.length);
    if (run.images == 0) {
      run.first_image = static_cast<unsigned char>(image);
      run.weight = static_cast<short>(weight);
    }
    if (run.images == 1) run.weight_slope = static_cast<signed char>(weight - run.weight);
    is_even &= image == run.first_image + run.images &&
               weight == run.weight + run.images * run.weight_slope;
    ++run.images;
  });
  return is_even ? std::optional(run) : std::nullopt;
}

// Adds the one slot of `next` to `run` if it continues that run, and says whether it did.
bool append(FoldRun& run, const FoldRun& next) {
  const int distance = next.first_image - run.first_image;
  const bool continues =
      run.images == 1 && next.images == 1 && next.weight == run.weight &&
      next.first_slot == run.first_slot + run.slots &&
      (run.slots == 1 ? std::abs(distance) == 1 : distance == run.slots * run.direction);
  if (continues) run.direction = static_cast<signed char>(distance / run.slots++);
  return continues;
}

}  // namespace

int row_table_bytes(const Step& step) {
  const Axis<int> axis = step.geometry(0);
  if (!step.is_down() && axis.mode == Mode::kZero) return 0;
  return step.levels * 2 * axis.filter_length *
         (step.is_down() ? sizeof(RowMargin) : sizeof(RowImages));
}

RowFold plan_fold(const Axis<int>& axis) {
  RowFold fold{};
  for (const int side : {kLeft, kRight}) {
    FoldRun* runs = fold.runs[side];
    int count = 0;
    for (int slot = 0; axis.folds && slot < lesser(2 * axis.filter_length, axis.length); ++slot) {
      const std::optional<FoldRun> next = run_of(axis, side, slot);
      if (next && (next->images == 0 || (count > 0 && append(runs[count - 1], *next)))) continue;
      // Runs cannot describe this fold, so has_runs stays false.
      if (!next || count == RowFold::kRuns) return fold;
      runs[count++] = *next;
      fold.has_sums |= next->images > 1;
    }
  }
  fold.has_runs = true;
  return fold;
}

}  // namespace ptwt
