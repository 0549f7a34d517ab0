// Plans the kernels of row_features.cuh. arguments.h describes the family.
//
// Each step takes as many levels as fit, and leaves its approximation to the next step. It does so
// in scratch of the type in which it accumulates, so half types are not rounded on the way.
#include <cmath>

#include "cascade/cuda/rows/reduction_step.hpp"
#include "common/algorithms.hpp"
#include "features/arguments.h"
#include "features/columns.hpp"
#include "features/plan.hpp"

namespace ptwt {
namespace {

constexpr int kTableSlot = 1;
constexpr int kNormsSlot = 2;  // the first scratch, in plans that end with compare_rows

// The costs of a warp's work, counted in the coefficients that it could summarise instead.
constexpr double kRunCost = 16;    // of a run, beyond its coefficients
constexpr double kMergeCost = 32;  // of merging a band, beyond its summaries
constexpr double kSummaryCost = 2.6;
constexpr double kExchangeCost = 2;
// A block holds its shared memory until its last warp is done. So the time that it takes counts so
// many times as much as the time that one warp works.
constexpr double kWaitingWeight = 2.3;

// Where the bands of one step go in the table.
struct Destination {
  Columns columns;  // the places of the step's first band, within a row of the table
  bool is_full;     // some wanted statistic needs the full summary
  bool is_last;     // the step does the last level, so its approximation is a band
  int bands;        // how many bands the step summarises
  int first_band;   // the place of the first of them among all
  int all_bands;
  int row_stride;
  int band_stride;
  Comparer comparer;
  float rounding;
};

ScalarType real_type(ScalarType type) {
  return type == ScalarType::kDouble ? type : ScalarType::kFloat;
}

// The slot that the plan's next scratch tensor will have.
int next_slot(const Plan& plan) {
  return plan.given_slots + static_cast<int>(plan.scratch_sizes.size());
}

// The number of values in a summary.
int summary_size(bool is_full) {
  return (is_full ? sizeof(Summary<float, true>) : sizeof(Summary<float, false>)) / sizeof(float);
}

// The strides of a tensor that has `row_stride` elements for each row, and is dense along the
// untransformed axes in their own order. The bands take the place of the transformed axis.
Sizes row_strides(const Step& step, int64 row_stride, int64 band_stride) {
  Sizes strides(step.shape.size(), band_stride);
  for (int axis = static_cast<int>(strides.size()) - 1; axis >= 0; --axis) {
    if (axis == step.axes[0].axis()) continue;
    strides[axis] = row_stride;
    row_stride *= step.shape[axis];
  }
  return strides;
}

int64 row_count(const Step& step) { return count_of(step.shape) / step.shape[step.axes[0].axis()]; }

// Numbers the runs of a row, and returns how many there are.
int number_runs(FeaturesArguments& arguments, int run_length) {
  int runs = 0;
  for (unsigned i = 0; i < arguments.bands.value; ++i) {
    arguments.band[i].first_run = runs;
    runs += ceil_div(arguments.level[arguments.band[i].level].axis.length, run_length);
  }
  return runs;
}

struct Runs {
  int length;
  int log_mergers;
};

// Finds the cheapest runs for a block of `items` rows, if shared memory has room for `most_runs`
// summaries a row. Their length is odd, so that the threads of a warp read different banks.
Runs best_runs(FeaturesArguments& arguments, int items, const RowsConfig& config, int most_runs) {
  const int bands = static_cast<int>(arguments.bands.value);
  const int longest =
      greater(arguments.level[1].axis.length, arguments.level[arguments.levels].axis.length);
  const auto cost_of = [&](int threads_per_row, double each) {
    const int threads = threads_per_row * items * config.lanes;
    return (ceil_div(threads, 32) + kWaitingWeight * ceil_div(threads, config.threads)) * each;
  };
  // The mergers of a band lie in one warp.
  const int most_mergers = divides_warps(config.lanes) ? 32 / config.lanes : 1;

  Runs best = {};
  double least_cost = 0;
  for (int length = longest | 1; length > kRunCost || best.length == 0; length -= 2) {
    const int runs = number_runs(arguments, length);
    if (runs > most_runs) break;
    for (int log = 0; 1 << log <= most_mergers; ++log) {
      const int summaries = ceil_div(ceil_div(longest, length), 1 << log);
      const double merge = kMergeCost + summaries * kSummaryCost + log * kExchangeCost;
      const double cost =
          cost_of(runs, length + kRunCost) + (runs > bands ? cost_of(bands << log, merge) : 0);
      if (best.length == 0 || cost < least_cost) {
        best = {length, log};
        least_cost = cost;
      }
    }
  }
  return best;
}

// Plans one step: a launch of rows_features for each part of its batch, and one of merge_segments
// if its rows are cut. The step's `bands` are the table and, unless it is the last step, the
// scratch for its approximation.
class FeaturesPlanner {
 public:
  FeaturesPlanner(const Step& step, const Destination& to, const DeviceLimits& limits, Plan& plan)
      : step_(step), to_(to), limits_(limits), plan_(plan) {}

  // Adds the launches and the scratch of the step, if the kernel can do it.
  bool add() {
    const Part batch = whole_batch(step_);
    const std::size_t before = plan_.launches.size();
    for (int lanes = widest_lanes(step_, batch); lanes >= 1; lanes = fewer_lanes(lanes)) {
      // All parts have one configuration, so they cut their rows alike and can share one merge.
      auto config = rows_config(step_, limits_, lanes);
      // Several lanes take large tiles. If their rows are cut anyway, a smaller tile leaves room
      // for one more block on a multiprocessor.
      if (config && lanes >= 4 &&
          step_.shape[step_.axes[0].axis()] * lanes > config->tile_elements) {
        config->tile_elements = config->tile_elements * 3 / 4;
      }
      if (config && add_launches(plan_.launches, batch, limits_,
                                 [&](const Part& part) { return plan_part(*config, part); })) {
        if (segments_ > 1) add_merge();
        return true;
      }
      plan_.launches.resize(before);
      // Let the caller try fewer levels, which costs less than fewer lanes.
      if (step_.levels > 1) break;
    }
    return false;
  }

 private:
  std::optional<Launch> plan_part(const RowsConfig& config, const Part& part) {
    LaunchBuilder<FeaturesArguments> builder(step_, part);
    FeaturesArguments& arguments = builder.arguments;
    RowPlanner planner(arguments, config, step_, part);

    // Cut the rows into segments, and see how many rows fit with one summary for each band.
    if (!planner.measure()) return std::nullopt;
    segments_ = static_cast<int>(arguments.segments.count.value);
    const int run_bytes = summary_size(to_.is_full) * real_bytes(step_.scalar) * config.lanes;
    const int most_items = planner.fit(limits_, to_.bands * run_bytes);
    if (most_items == 0) return std::nullopt;

    // Cut the bands into runs.
    arguments.bands = make_divisor(to_.bands);
    for (int i = 0; i < to_.bands; ++i) {
      arguments.band[i].level = lesser(to_.bands - i, step_.levels);
    }
    // The runs are chosen for a full block, so that a row's sums do not depend on its batch.
    const int room = limits_.shared_bytes_per_block - planner.place(most_items);
    const auto [run_length, log_mergers] =
        best_runs(arguments, most_items, config, room / (most_items * run_bytes));
    const int runs = number_runs(arguments, run_length);
    arguments.run_length = make_divisor(run_length);
    arguments.runs = make_divisor(runs);
    arguments.log_mergers = log_mergers;

    // Share out the batch, and place the bands and the summaries in shared memory.
    const int64 blocks = builder.bind_batch(config.lanes, most_items, segments_, limits_);
    const int items = arguments.batch.items_per_block;
    int shared_bytes = planner.place(items);
    for (int i = 0; i < to_.bands; ++i) {
      const RowLevel& level = arguments.level[arguments.band[i].level];
      arguments.band[i].buffer =
          i == 0 && to_.is_last ? level.approximation_buffer : level.detail_buffer;
    }
    // Shared memory begins with the approximation of level 1, which is spent after level 2. The
    // summaries take its place, at offset 0, if they fit.
    const int spent_bytes = arguments.level[1].detail_buffer.offset * real_bytes(step_.scalar);
    if (runs > to_.bands && (step_.levels == 1 || items * runs * run_bytes > spent_bytes)) {
      arguments.summaries_offset = shared_bytes;
      shared_bytes += items * runs * run_bytes;
    }

    // Bind the tensors and the taps.
    planner.bind(builder, arguments.signal, step_.signal, 0);
    planner.read_ahead(arguments.signal, step_.signal, blocks, limits_);
    arguments.stores_approximation = !to_.is_last;
    if (!to_.is_last) {
      arguments.approximation = planner.copy(step_.bands[1], step_.levels);
      bind_real(builder, arguments.approximation.view, step_.bands[1], step_, part);
    }
    arguments.columns = to_.columns;
    arguments.comparer = to_.comparer;
    arguments.rounding = to_.rounding;
    arguments.first_band = to_.first_band;
    if (to_.comparer == Comparer::kLastKernel) {
      const Operand norms{kNormsSlot, row_strides(step_, to_.all_bands, 1)};
      bind_real(builder, arguments.norms, norms, step_, part);
    }
    bind_real(builder, arguments.table, segments_ == 1 ? step_.bands[0] : summaries(), step_, part);
    builder.bind_taps(arguments.taps, step_.axes[0], step_.axes[0].filter->filter_length);

    return builder.finish({
        .header = "features/row_features.cuh",
        .kernel = planner.kernel("rows_features", to_.is_full),
        .blocks = blocks,
        .threads = config.threads,
        .shared_bytes = shared_bytes,
        .summary = planner.summary() + ", " + std::to_string(runs) + " runs of " +
                   std::to_string(run_length) + ", " + std::to_string(1 << arguments.log_mergers) +
                   " mergers",
    });
  }

  // The scratch for the summaries of the segments. add_merge() adds it to the plan.
  Operand summaries() const {
    const int64 band_stride = int64{segments_} * summary_size(to_.is_full);
    return {next_slot(plan_), row_strides(step_, to_.bands * band_stride, band_stride)};
  }

  void add_merge() {
    const int bytes = real_bytes(step_.scalar);
    const int64 rows = row_count(step_);
    // A group has about as many threads as a slice has segments, which keeps both merges short.
    const int group =
        lesser<int>(static_cast<int>(std::bit_floor(static_cast<unsigned>(std::sqrt(segments_)))),
                    kMergeThreads);

    const Part everything;
    LaunchBuilder<MergeArguments> builder(step_, everything);
    MergeArguments& arguments = builder.arguments;
    arguments = {.summaries = {},
                 .table = {},
                 .norms = {},
                 .columns = to_.columns,
                 .first_band = to_.first_band,
                 .all_bands = to_.all_bands,
                 .rows = rows,
                 .bands = to_.bands,
                 .segments = segments_,
                 .row_stride = to_.row_stride,
                 .band_stride = to_.band_stride,
                 .log_group = std::countr_zero(static_cast<unsigned>(group)),
                 .slice = ceil_div(segments_, group)};
    builder.bind_outer(arguments.summaries, next_slot(plan_), {}, bytes);
    builder.bind_outer(arguments.table, kTableSlot, {}, bytes);
    if (to_.comparer == Comparer::kLastKernel) {
      builder.bind_outer(arguments.norms, kNormsSlot, {}, bytes);
    }

    plan_.launches.push_back(builder.finish({
        .header = "features/row_features.cuh",
        .kernel = instantiate("merge_segments", real_type(step_.scalar), to_.is_full),
        .blocks =
            lesser(ceil_div(rows * to_.bands, kMergeThreads / group), limits_.blocks_per_launch),
        .threads = kMergeThreads,
        .shared_bytes = kMergeThreads * summary_size(to_.is_full) * bytes,
        .summary =
            std::to_string(segments_) + " segments, " + std::to_string(group) + " threads a band",
    }));
    plan_.scratch_sizes.push_back(rows * to_.bands * segments_ * summary_size(to_.is_full));
  }

  const Step& step_;
  const Destination& to_;
  const DeviceLimits& limits_;
  Plan& plan_;
  int segments_ = 0;
};

// Plans compare_rows for the table of `step`.
Launch comparison(const Step& step, const std::vector<int>& statistics, int bands, float rounding,
                  const DeviceLimits& limits) {
  const Part everything;
  LaunchBuilder<CompareArguments> builder(step, everything);
  builder.arguments = {.table = {},
                       .norms = {},
                       .columns = columns_of(statistics, 0),
                       .rounding = rounding,
                       .rows = row_count(step),
                       .bands = bands,
                       .band_stride = static_cast<int>(statistics.size())};
  builder.bind_outer(builder.arguments.table, kTableSlot, {}, real_bytes(step.scalar));
  builder.bind_outer(builder.arguments.norms, kNormsSlot, {}, real_bytes(step.scalar));
  return builder.finish({
      .header = "features/row_features.cuh",
      .kernel = instantiate("compare_rows", real_type(step.scalar)),
      .blocks = lesser(ceil_div(row_count(step), kMergeThreads), limits.blocks_per_launch),
      .threads = kMergeThreads,
      .shared_bytes = 0,
      .summary = std::to_string(bands) + " bands",
  });
}

std::optional<Plan> plan_steps(const Problem& problem, const std::vector<int>& statistics,
                               Comparer comparer, float rounding, const DeviceLimits& limits) {
  const Layout layout(problem);
  Step step = reduction_step(problem, layout);
  if (!has_room_for_taps<FeaturesArguments>(step, 1)) return std::nullopt;
  const int axis = step.axes[0].axis();
  const int band_stride = static_cast<int>(statistics.size());
  const int all_bands = problem.levels + 1;
  const int row_stride = all_bands * band_stride;
  const Operand table{kTableSlot, row_strides(step, row_stride, band_stride)};
  const bool is_full = any_of(statistics, [](int each) {
    return each == kMeanAbs || each == kMaxAbs || each == kSkew || each == kKurtosis ||
           each == kZeroCrossings;
  });

  Plan plan{.launches = {}, .given_slots = 2, .scratch_sizes = {}};
  if (comparer == Comparer::kLastKernel) plan.scratch_sizes.push_back(row_count(step) * all_bands);
  for (int left = problem.levels; left > 0; left -= step.levels) {
    // Try the most levels first, and take the first step that can be planned.
    for (step.levels = lesser(left, kMaxFusedLevels);; --step.levels) {
      if (step.levels == 0) return std::nullopt;
      const bool is_last = step.levels == left;
      const int first_band = is_last ? 0 : left - step.levels + 1;
      const Destination to{.columns = columns_of(statistics, first_band * band_stride),
                           .is_full = is_full,
                           .is_last = is_last,
                           .bands = step.levels + is_last,
                           .first_band = first_band,
                           .all_bands = all_bands,
                           .row_stride = row_stride,
                           .band_stride = band_stride,
                           .comparer = comparer,
                           .rounding = rounding};

      // Unless this is the last step, its approximation needs scratch.
      Sizes shape = step.shape;
      const AxisFilter& filter = problem.filters[0];
      for (int level = 0; level < step.levels; ++level) {
        shape[axis] = Axis<int64>(shape[axis], filter.filter_length, filter.mode).band_length;
      }
      step.bands = {table};
      if (!is_last) {
        step.bands.push_back({next_slot(plan), layout.dense_strides(shape)});
        plan.scratch_sizes.push_back(count_of(shape));
      }

      // If the step can be planned, its approximation becomes the signal of the next.
      if (FeaturesPlanner(step, to, limits, plan).add()) {
        step.shape = shape;
        step.signal = step.bands.back();
        step.scalar = real_type(step.scalar);
        step.is_backwards = !step.is_backwards;
        break;
      }
      if (!is_last) plan.scratch_sizes.pop_back();
    }
  }

  if (comparer == Comparer::kLastKernel) {
    plan.launches.push_back(comparison(step, statistics, all_bands, rounding, limits));
  }

  // The caller counts scratch in elements of the signal, which may be narrower than those stored.
  for (int64& size : plan.scratch_sizes) {
    size *= real_bytes(problem.scalar) / scalar_bytes(problem.scalar);
  }
  return plan;
}

}  // namespace

std::optional<Plan> plan_features(const Problem& problem, const std::vector<int>& statistics,
                                  float rounding, const DeviceLimits& limits) {
  const auto plan_with = [&](Comparer comparer) {
    return plan_steps(problem, statistics, comparer, rounding, limits);
  };
  if (!any_of(statistics, needs_all_bands)) return plan_with(Comparer::kNobody);
  // A plan has no scratch only if its blocks take whole rows through all levels.
  const auto plan = plan_with(Comparer::kBlock);
  return plan && plan->scratch_sizes.empty() ? plan : plan_with(Comparer::kLastKernel);
}

}  // namespace ptwt
