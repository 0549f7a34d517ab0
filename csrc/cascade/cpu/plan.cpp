// Cuts a problem into units, stages and segments. plan.hpp describes them.
#include "cascade/cpu/plan.hpp"

#include <algorithm>

#include "common/layout.hpp"

namespace ptwt::cpu {
namespace {

// About how many bytes of the signal a task reads. With one axis, a segment is filtered as a whole,
// and should stay in the L2 cache. With more axes, only a few slabs and the approximation have to.
constexpr int64 kTaskBytesOfRows = 64 << 10;
constexpr int64 kTaskBytesOfSlabs = 2 << 20;
// With several axes, segments shrink until there are this many tasks, so that threads can share a
// few large signals. They do not shrink below kTaskBytesOfRows.
constexpr int64 kEnoughTasks = 32;
constexpr int64 kMostLanes = 64;
// Lines shorter than this cannot fill vectors, and take their lanes from a batch axis. With
// several axes only the last suffers from a short line, while all would pay for gathering the
// lanes.
constexpr int64 kShortLine = 48;
constexpr int64 kShortLineOfSlabs = 20;
constexpr int64 kLanesOfShortLines = 16;

LevelAxis make_level_axis(int64 length, const AxisFilter& filter) {
  LevelAxis axis{Axis<int64>(length, filter.filter_length, filter.mode), {}};
  for (int64 i = axis.shift; i < 0; ++i) axis.margins.push_back(axis.extension(i));
  for (int64 i = length; i < axis.end_position; ++i) axis.margins.push_back(axis.extension(i));
  return axis;
}

class Planner {
 public:
  Planner(const Problem& problem, const InstructionSet* instructions,
          const std::vector<bool>& negated)
      : problem_(problem), layout_(problem), negated_(negated) {
    plan_.has_signs = std::find(negated.begin(), negated.end(), true) != negated.end();
    plan_.direction = problem.direction;
    plan_.is_stationary = problem.start_level.has_value();
    plan_.scalar = problem.scalar;
    plan_.instructions = instructions;
    plan_.given_slots = layout_.given_slots();
    choose_units();
    for (const FilteredAxis& axis : layout_.axes()) {
      plan_.taps.push_back({axis.filter->filter_length, axis.filter->taps, {}});
      if (axis.taps_in_memory()) {
        plan_.taps.back().tensor = tensor({axis.tap_slot, axis.filter->tap_strides});
      }
    }
  }

  Program make() {
    // Group the levels into stages, from the finest on. A stage's approximation is the next one's
    // signal.
    Sizes shape = problem_.shape;
    Tensor signal = tensor(layout_.given(0));
    for (int done = 0; done < problem_.levels;) {
      Stage stage{.signal = signal, .segments = segments_of(shape), .elements = count_of(shape)};
      for (int levels = levels_of(shape, stage.segments, done); levels > 0; --levels) {
        Level& level = stage.levels.emplace_back();
        for (const FilteredAxis& axis : layout_.axes()) {
          if (plan_.is_stationary) {
            level.dilated_axes.push_back(dilated(axis, done));
          } else {
            level.axes.push_back(make_level_axis(shape[axis.axis()], *axis.filter));
            shape[axis.axis()] = level.axes.back().band_length;
          }
        }
        if (const int slot = kept_slot(done)) level.finer = tensor(layout_.given(slot));
        for (const Operand& detail : layout_.details(++done)) {
          level.details.push_back(tensor(detail));
          if (problem_.direction == Direction::kDown) note_result(detail.slot, shape);
        }
      }
      // Going up, a finer approximation that is kept is an input, and cannot hold a stage's sums.
      const bool is_last = done == problem_.levels;
      const int slot = is_last || problem_.direction == Direction::kDown ? kept_slot(done) : 0;
      signal = stage.approximation = slot ? tensor(layout_.given(slot)) : scratch(shape);
      plan_.stages.push_back(std::move(stage));
    }

    // The program lists its large results, to ask for huge pages. The details were noted above.
    if (problem_.direction == Direction::kDown) note_result(1, shape);
    if (problem_.direction == Direction::kUp) note_result(0, problem_.shape);
    // The result of a correlation takes the slot of its tap tensor.
    if (problem_.direction == Direction::kCorrelate) {
      plan_.tap_tensor_size = layout_.tap_tensor_size();
      program_.scratch_sizes = {plan_.tap_tensor_size};
      --plan_.given_slots;
    }
    program_.given_slots = plan_.given_slots;
    program_.body = [plan = std::move(plan_)](const std::uintptr_t* addresses, int threads) {
      run(plan, addresses, threads);
    };
    return std::move(program_);
  }

 private:
  // Merges the untransformed axes, and chooses the lanes of a unit.
  void choose_units() {
    std::vector<const Sizes*> tensors;
    for (const Sizes& strides : problem_.strides) tensors.push_back(&strides);
    const MergedBatch merged =
        merge_batch(problem_.shape, problem_.axis_order, layout_.axes(), tensors);
    batch_ = merged.axes;

    // The lanes run along the last axis of the batch. If that does not suit, an axis of size 1 is
    // added after it.
    const bool can_be_lanes = !batch_.empty() && shares_taps(layout_.axes(), batch_.back());
    const int64 short_line = layout_.axes().size() == 1 ? kShortLine : kShortLineOfSlabs;
    const bool is_short = problem_.shape[layout_.axes().back().axis()] < short_line;
    if (!can_be_lanes || !(merged.last_is_innermost || is_short)) batch_.emplace_back();
    const int64 lanes = batch_.back().size;
    const int64 blocks =
        ceil_div(lanes, merged.last_is_innermost ? kMostLanes : kLanesOfShortLines);
    plan_.lanes_per_unit =
        merged.last_is_innermost ? ceil_div(lanes, blocks) : lesser(lanes, kLanesOfShortLines);
    for (const BatchAxis& axis : batch_) plan_.batch.push_back(axis.size);
    plan_.units = count_of(plan_.batch) / lanes * ceil_div(lanes, plan_.lanes_per_unit);
  }

  // The number of segments of each unit, for a stage whose signal has this shape.
  int64 segments_of(const Sizes& shape) const {
    int64 bytes = plan_.lanes_per_unit * real_bytes(problem_.scalar);
    for (const FilteredAxis& axis : layout_.axes()) bytes *= shape[axis.axis()];
    const int64 most = layout_.axes().size() == 1 ? kTaskBytesOfRows : kTaskBytesOfSlabs;
    const int64 task_bytes = std::clamp(bytes * plan_.units / kEnoughTasks, kTaskBytesOfRows, most);
    const int64 length = shape[layout_.axes()[0].axis()];
    return greater<int64>(lesser(bytes / task_bytes, length / 2), 1);
  }

  // The number of levels of the stage that follows `done` levels.
  //
  // Neighbouring segments both compute the approximations near their border, twice as much with
  // each level, and that is kept below a quarter of a segment. A mode that wraps would need the
  // approximations of the far end too, so it takes one level at a time.
  int levels_of(const Sizes& shape, int64 segments, int done) const {
    const int remaining = problem_.levels - done;
    if (plan_.is_stationary) return stationary_levels_of(segments, done);
    if (segments == 1) return remaining;
    const AxisFilter& filter = *layout_.axes()[0].filter;
    const Axis<int64> axis(shape[filter.axis], filter.filter_length, filter.mode);
    int levels = 1;
    while (levels < remaining && !axis.wraps &&
           (int64{filter.filter_length} << (levels + 1)) <= axis.length / segments / 4) {
      ++levels;
    }
    return levels;
  }

  // The same for a stationary cascade. Several axes take one level at a time. The segments of a
  // single axis overlap by the sum of the levels' windows.
  int stationary_levels_of(int64 segments, int done) const {
    const int remaining = problem_.levels - done;
    if (layout_.axes().size() > 1) return 1;
    if (segments == 1) return remaining;
    int levels = 0;
    for (int64 overlap = 0; levels < remaining; ++levels) {
      const DilatedAxis<int64> axis = dilated(layout_.axes()[0], done + levels);
      overlap += (axis.filter_length - 1) * axis.step;
      if (overlap > axis.length / segments / 4) break;
    }
    return greater(levels, 1);
  }

  DilatedAxis<int64> dilated(const FilteredAxis& axis, int done) const {
    return {problem_.shape[axis.axis()], axis.filter->filter_length, axis.filter->mode,
            *problem_.start_level + done, problem_.direction != Direction::kUp};
  }

  int kept_slot(int level) const {
    return problem_.selection.approximation_slot(level, problem_.levels, layout_.axes().size());
  }

  Tensor tensor(const Operand& operand) const {
    Tensor sorted{.slot = operand.slot, .type = problem_.scalar};
    // The bands follow the signal's slot.
    sorted.is_negated = is_below(operand.slot - 1, negated_.size()) && negated_[operand.slot - 1];
    for (const FilteredAxis& axis : layout_.axes()) {
      sorted.axis_strides.push_back(operand.strides[axis.axis()]);
      sorted.crops.push_back(
          problem_.selection.crop(operand.slot, axis.axis(), problem_.shape[axis.axis()]));
    }
    for (const BatchAxis& axis : batch_)
      sorted.batch_strides.push_back(axis.stride(operand.strides));
    return sorted;
  }

  void note_result(int slot, const Sizes& shape) {
    program_.note_result(slot, count_of(shape) * scalar_bytes(problem_.scalar));
  }

  // A new dense tensor for the approximation between two stages.
  Tensor scratch(const Sizes& shape) {
    const int slot = plan_.given_slots + static_cast<int>(program_.scratch_sizes.size());
    // The tensor holds unrounded sums, so a half type needs two of its elements for each.
    const int elements = real_bytes(problem_.scalar) / scalar_bytes(problem_.scalar);
    program_.scratch_sizes.push_back(count_of(shape) * elements);
    note_result(slot, shape);
    Tensor sums = tensor({slot, layout_.dense_strides(shape)});
    if (elements > 1) sums.type = ScalarType::kFloat;
    return sums;
  }

  const Problem& problem_;
  const Layout layout_;
  const std::vector<bool>& negated_;
  std::vector<BatchAxis> batch_;
  Plan plan_{};
  Program program_{};
};

}  // namespace

Program make_program(const Problem& problem, const std::string& instruction_set,
                     const std::vector<bool>& negated) {
  return Planner(problem, &find_instruction_set(instruction_set), negated).make();
}

}  // namespace ptwt::cpu
