// Plans the kernel of row_shrink.cuh. arguments.h describes the family.
#include "shrink/plan.hpp"
#include "cascade/cuda/rows/reduction_step.hpp"
#include "shrink/arguments.h"

namespace ptwt {
namespace {

// A block may be this many times the usual size. Even a row that takes a whole multiprocessor is
// faster here than in three passes over memory.
constexpr int kLargestScale = 4;

// What is to be planned.
struct Shrinkage {
  Step step;  // its `bands` are the result, and then the thresholds of each level, coarsest first
  FilteredAxis synthesis;
  int kind;
  std::vector<std::optional<double>> numbers;  // the thresholds that are not tensors
};

// Sets the chunks of the way up, and widens the buffers of the way down to what it touches. It
// makes the pairs that hold samples.
void measure_synthesis(ShrinkArguments& arguments, std::vector<LevelExtents>& extents, int pairs) {
  for (int level = 1; level <= arguments.levels; ++level) {
    const Axis<int>& axis = arguments.level[level - 1].axis;
    const int history = axis.filter_length / 2 - 1;
    const int first_pair = axis.pair_of(0);
    const int chunks = ceil_div(axis.pair_of(axis.length - 1) + 1 - first_pair, pairs);
    arguments.shrink[level - 1].chunks = make_divisor(chunks);
    extents[level - 1].approximation.cover(axis.shift + 2 * first_pair, 2 * chunks * pairs);
    extents[level].approximation.cover(first_pair - history, chunks * pairs + history);
    extents[level].detail.cover(first_pair - history, chunks * pairs + history);
  }
}

// Plans a launch with blocks of one shape. Returns nothing if the rows do not fit them.
std::optional<Launch> plan_with(const RowsConfig& config, const Shrinkage& shrinkage,
                                const Part& part, const DeviceLimits& limits) {
  const Step& step = shrinkage.step;
  LaunchBuilder<ShrinkArguments> builder(step, part);
  ShrinkArguments& arguments = builder.arguments;
  RowPlanner planner(arguments, config, step, part);
  if (!planner.measure()) return std::nullopt;
  measure_synthesis(arguments, planner.extents, config.pairs);

  // Share out the batch, and lay out shared memory.
  const int threshold_bytes = step.levels * config.lanes * real_bytes(step.scalar);
  const int most_items = planner.fit(limits, threshold_bytes);
  if (most_items == 0) return std::nullopt;
  const int64 blocks =
      builder.bind_batch(config.lanes, most_items, arguments.segments.count.value, limits);
  const int items = arguments.batch.items_per_block;
  arguments.items_per_block = make_divisor(items);
  arguments.thresholds_offset = planner.place(items);

  // Bind the tensors, the thresholds and both sets of taps.
  planner.bind(builder, arguments.signal, step.signal, 0);
  planner.read_ahead(arguments.signal, step.signal, blocks, limits);
  planner.bind(builder, arguments.result, step.bands[0], 0);
  for (int i = 0; i < step.levels; ++i) {
    ShrinkLevel& level = arguments.shrink[step.levels - 1 - i];
    level.threshold = shrinkage.numbers[i].value_or(0);
    if (!shrinkage.numbers[i]) bind_real(builder, level.thresholds, step.bands[1 + i], step, part);
  }
  for (const FilteredAxis& axis : {step.axes[0], shrinkage.synthesis}) {
    builder.bind_taps(arguments.taps, axis, axis.filter->filter_length);
  }

  return builder.finish({
      .header = "shrink/row_shrink.cuh",
      .kernel = planner.kernel("rows_shrink", shrinkage.kind),
      .blocks = blocks,
      .threads = config.threads,
      .shared_bytes = arguments.thresholds_offset + items * threshold_bytes,
      .summary = planner.summary(),
  });
}

// All levels have to fit one launch. This tries fewer lanes first, which cost less than larger
// blocks.
std::optional<Launch> plan_part(const Shrinkage& shrinkage, const Part& part,
                                const DeviceLimits& limits) {
  for (int scale = 1; scale <= kLargestScale; scale *= 2) {
    for (int lanes = widest_lanes(shrinkage.step, part); lanes >= 1; lanes = fewer_lanes(lanes)) {
      auto config = rows_config(shrinkage.step, limits, lanes, scale);
      if (!config) return std::nullopt;
      config->comes_back = true;
      if (auto launch = plan_with(*config, shrinkage, part, limits)) return launch;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Plan> plan_shrink(const Problem& problem, const std::vector<double>& synthesis_taps,
                                int kind, const std::vector<std::optional<double>>& thresholds,
                                const DeviceLimits& limits) {
  const Layout layout(problem);
  Step step = reduction_step(problem, layout);
  AxisFilter synthesis = problem.filters[0];
  if (synthesis_taps.size() != synthesis.taps.size() || !is_below(kind, kKindCount) ||
      std::ssize(thresholds) != problem.levels) {
    throw std::invalid_argument("the taps, the kind or the thresholds do not fit the problem");
  }
  synthesis.taps = synthesis_taps;
  if (problem.levels > kMaxFusedLevels || !has_room_for_taps<ShrinkArguments>(step, 2)) {
    return std::nullopt;
  }

  // A threshold that is a tensor takes the next slot, and one that is a number takes none.
  Plan plan{.launches = {}, .given_slots = 2, .scratch_sizes = {}};
  step.bands.push_back(layout.given(1));
  for (int i = 0; i < problem.levels; ++i) {
    step.bands.push_back({thresholds[i] ? -1 : plan.given_slots++, problem.strides[2 + i]});
  }
  const Shrinkage shrinkage{step, {.filter = &synthesis, .tap_slot = -1}, kind, thresholds};
  const bool fits = add_launches(plan.launches, whole_batch(step), limits, [&](const Part& part) {
    return plan_part(shrinkage, part, limits);
  });
  return fits ? std::optional(plan) : std::nullopt;
}

}  // namespace ptwt
