// Plans the three kernels of this folder. arguments.h describes the family.
#include "shrink/plan.hpp"

#include <stdexcept>

#include "cascade/cuda/rows/plan.hpp"
#include "shrink/rows/denoise_arguments.h"

namespace ptwt::shrink {
namespace {

// A block may be this many times the usual size. Even a row that takes a whole multiprocessor is
// faster here than in three passes over memory.
constexpr int kLargestScale = 4;
// A RowMargin counts the positions of a row in 16 bits.
constexpr int kLongestWholeRow = 30000;

// What is to be planned.
struct Shrinkage {
  const DeviceLimits& limits;
  Layout layout;
  Step step;  // no band is stored: bands[0] is the result, and bands[1] may be the twin
  Part part;
  AxisFilter synthesis;
  actions::StepActionPlanner acting;

  // The slots before `table_slot` are tensors.
  Shrinkage(const Problem& problem, const std::vector<double>& synthesis_taps,
            const ActionProblem& action, int table_slot, const DeviceLimits& device)
      : limits(device),
        layout(problem),
        step(actions::whole_step(problem, layout)),
        part(whole_batch(step)),
        synthesis(problem.filters[0]),
        acting{action, table_slot} {
    action.check(step.bands.size());
    if (!step.is_down() || problem.start_level || problem.shape.size() != 3 ||
        synthesis.axis != 1 || step.axes.size() != 1 || synthesis.taps.empty() ||
        synthesis.taps.size() != synthesis_taps.size()) {
      throw std::invalid_argument("rows are shrunk along one axis, with two sets of fixed taps");
    }
    synthesis.taps = synthesis_taps;
    synthesis.mode = step.geometry(0).is_periodized ? Mode::kPeriodizationZero : Mode::kZero;
  }

  template <class Arguments>
  bool fits() const {
    return step.levels <= kMaxFusedLevels && has_room_for_taps<Arguments>(step, 2) &&
           part.items.size * part.lanes.size <= kMaxCount;
  }
};

// One attempt at a launch, with blocks of one shape. Call measure(), place() and finish() in turn.
template <class Arguments>
struct Attempt {
  Shrinkage& shrinkage;
  const RowsConfig& config;
  const Step& step = shrinkage.step;
  LaunchBuilder<Arguments> builder{step, shrinkage.part};
  Arguments& arguments = builder.arguments;
  RowPlanner planner{arguments, config, step, shrinkage.part};
  int64 blocks = 0;
  int shared_bytes = 0;

  // Measures the way down, and widens its buffers to what the way up touches. That makes the pairs
  // that hold samples, and also those of the margins if it `folds`.
  bool measure(bool folds) {
    if (!planner.measure()) return false;
    for (int level = 1; level <= arguments.levels; ++level) {
      const Axis<int>& axis = arguments.level[level - 1].axis;
      const int history = axis.filter_length / 2 - 1;
      const PairRange pairs =
          folds && axis.folds ? PairRange{0, axis.band_length + history} : pairs_of(axis, false);
      const int padded = round_up(pairs.count, config.pairs);
      arguments.up_chunks[level - 1] = make_divisor(padded / config.pairs);
      planner.extents[level - 1].approximation.cover(axis.shift + 2 * pairs.first, 2 * padded);
      planner.extents[level].approximation.cover(pairs.first - history, padded + history);
      planner.extents[level].detail.cover(pairs.first - history, padded + history);
    }
    return true;
  }

  // Shares out the batch, and lays out the buffers and the thresholds. Returns false if no row
  // fits.
  bool place(int most_items) {
    const int threshold_bytes = step.levels * config.lanes * real_bytes(step.scalar);
    most_items = lesser(most_items, planner.fit(shrinkage.limits, threshold_bytes));
    if (most_items == 0) return false;
    blocks = builder.bind_batch(config.lanes, most_items, arguments.segments.count.value,
                                shrinkage.limits);
    const int items = arguments.batch.items_per_block;
    arguments.items_per_block = make_divisor(items);
    shared_bytes = planner.place(items);
    arguments.thresholds_offset = take(items * threshold_bytes);
    return true;
  }

  // Returns the offset of so many further bytes of shared memory.
  int take(int bytes) {
    const int offset = round_up(shared_bytes, kRowVectorBytes);
    shared_bytes = offset + bytes;
    return offset;
  }

  // Binds the tensors, the action and both sets of taps. Returns nothing if shared memory is too
  // small.
  std::optional<Launch> finish(const std::string& name, std::string kernel) {
    if (shared_bytes > shrinkage.limits.shared_bytes_per_block) return std::nullopt;
    planner.bind(builder, arguments.signal, step.signal, 0);
    planner.read_ahead(arguments.signal, step.signal, blocks, shrinkage.limits);
    planner.bind(builder, arguments.result, step.bands[0], 0);
    for (const FilteredAxis& axis : {step.axes[0], FilteredAxis{&shrinkage.synthesis, -1}}) {
      builder.bind_taps(arguments.taps, axis, axis.filter->filter_length);
    }
    Launch launch = builder.finish({.header = "shrink/rows/" + name + ".cuh",
                                    .kernel = std::move(kernel),
                                    .blocks = blocks,
                                    .threads = config.threads,
                                    .shared_bytes = shared_bytes,
                                    .summary = planner.summary()});
    return shrinkage.acting.attach(std::move(launch), arguments, step,
                                   arguments.segments.count.value);
  }
};

std::optional<Launch> shrink_with(Shrinkage& shrinkage, RowsConfig config) {
  Attempt<ShrinkArguments> attempt{shrinkage, config};
  if (!attempt.measure(false) || !attempt.place(config.tile_elements)) return std::nullopt;
  return attempt.finish(
      "shrink", attempt.planner.kernel("shrink::rows_shrink", shrinkage.acting.action.kind));
}

// Lays out the twin after all else so far, and binds its signal. It is cut and shared out as the
// rows are, but needs no details.
void place_twin(Attempt<GradientArguments>& attempt) {
  const Shrinkage& shrinkage = attempt.shrinkage;
  RowsArguments& twin = attempt.arguments.twin;
  RowPlanner planner(twin, attempt.config, shrinkage.step, shrinkage.part);
  planner.measure();
  for (LevelExtents& extents : planner.extents) extents.detail = {};
  twin.batch = attempt.arguments.batch;
  const int offset = attempt.take(planner.place(twin.batch.items_per_block));
  twin.tables_offset += offset;
  for (int level = 0; level <= twin.levels; ++level) {
    RowLevel& own = twin.level[level];
    own.approximation_buffer.offset += offset / real_bytes(shrinkage.step.scalar);
    own.axis = {own.axis.length, own.axis.filter_length, shrinkage.synthesis.mode};
  }
  planner.bind(attempt.builder, twin.signal, shrinkage.step.bands[1], 0);
  planner.read_ahead(twin.signal, shrinkage.step.bands[1], attempt.blocks, shrinkage.limits);
}

std::optional<Launch> gradient_with(Shrinkage& shrinkage, RowsConfig config) {
  config.tile_elements /= 2;
  Attempt<GradientArguments> attempt{shrinkage, config};
  if (!attempt.measure(true) || !attempt.place(config.tile_elements)) return std::nullopt;
  place_twin(attempt);

  GradientArguments& arguments = attempt.arguments;
  const Step& step = shrinkage.step;
  const ActionProblem& action = shrinkage.acting.action;
  arguments.folds_offset =
      attempt.take(step.levels * 2 * shrinkage.synthesis.filter_length * sizeof(RowImages));
  for (int i = 0; i < step.levels; ++i) {
    arguments.fold[i] = plan_fold(arguments.level[i].axis);
    const int terms =
        action.adds_up * attempt.planner.rows_per_block() * arguments.level[i + 1].chunks.value;
    arguments.terms_offset[i] = attempt.take(terms * real_bytes(step.scalar));
  }
  return attempt.finish("gradient", attempt.planner.kernel("shrink::rows_gradient", action.type()));
}

// All levels have to fit one launch. This tries fewer lanes first, which cost less than larger
// blocks.
std::optional<Plan> plan_first_that_fits(Shrinkage& shrinkage,
                                         std::optional<Launch> (*plan_with)(Shrinkage&,
                                                                            RowsConfig)) {
  for (int scale = 1; scale <= kLargestScale; scale *= 2) {
    for (int lanes = widest_lanes(shrinkage.step, shrinkage.part); lanes >= 1;
         lanes = fewer_lanes(lanes)) {
      auto config = rows_config(shrinkage.step, shrinkage.limits, lanes, scale);
      if (!config) return std::nullopt;
      config->comes_back = true;
      if (auto launch = plan_with(shrinkage, *config)) {
        return shrinkage.acting.plan_of(std::move(launch), shrinkage.limits);
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Plan> plan_row_shrink(const Problem& problem,
                                    const std::vector<double>& synthesis_taps,
                                    const ActionProblem& action, const DeviceLimits& limits) {
  Shrinkage shrinkage(problem, synthesis_taps, action, 2, limits);
  if (!shrinkage.fits<ShrinkArguments>()) return std::nullopt;
  return plan_first_that_fits(shrinkage, shrink_with);
}

std::optional<Plan> plan_row_gradient(const Problem& problem,
                                      const std::vector<double>& synthesis_taps,
                                      const ActionProblem& action, const DeviceLimits& limits) {
  Shrinkage shrinkage(problem, synthesis_taps, action, 3, limits);
  if (!shrinkage.fits<GradientArguments>()) return std::nullopt;
  return plan_first_that_fits(shrinkage, gradient_with);
}

std::optional<Plan> plan_row_denoise(const Problem& problem,
                                     const std::vector<double>& synthesis_taps,
                                     const ActionProblem& action, const NoiseProblem& noise,
                                     const DeviceLimits& limits) {
  Shrinkage shrinkage(problem, synthesis_taps, action, 2, limits);
  auto config = rows_config(shrinkage.step, limits, 1);
  const int64 length = problem.shape[1];
  if (!config || !shrinkage.fits<DenoiseArguments>() || shrinkage.part.lanes.size > 1 ||
      length > kLongestWholeRow) {
    return std::nullopt;
  }
  config->threads = length <= 1 << 10 ? 32 : length <= 1 << 13 ? 128 : 512;
  config->tile_elements = static_cast<int>(length);
  Attempt<DenoiseArguments> attempt{shrinkage, *config};
  if (!attempt.measure(false) || !attempt.place(1)) return std::nullopt;

  DenoiseArguments& arguments = attempt.arguments;
  const int bin_bits = config->threads > 128 ? kBinBitsOfBands : kBinBitsOfRows;
  arguments.model = noise_model(problem, noise, kRunOnGpu);
  arguments.is_bayesian = noise.is_bayesian;
  arguments.team_offset = attempt.take(team_bytes(config->threads, bin_bits));
  arguments.marks_offset = attempt.take(arguments.model.mark_words() * sizeof(unsigned));
  std::string kernel = attempt.planner.kernel("shrink::rows_denoise", action.kind, bin_bits);
  return shrinkage.acting.plan_of(attempt.finish("denoise", std::move(kernel)), limits);
}

}  // namespace ptwt::shrink
