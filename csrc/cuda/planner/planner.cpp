// Breaks a problem into steps, and the steps into launches.
//
// Everything is planned in the order of the down map. The up map is its transpose: the same steps
// in reverse.
#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <stdexcept>

#include "cuda/planner/step.h"

namespace ptwt {
namespace {

void require(bool condition, const char* rule) {
  if (!condition) throw std::invalid_argument(std::string("cannot plan the transform: ") + rule);
}

// The kernels trust the plan, so nothing that would send them out of bounds may pass here.
void check(const Problem& problem) {
  const std::size_t rank = problem.shape.size();
  const std::size_t axes = problem.filters.size();
  require(axes >= 1 && axes < 31 && problem.levels >= 1, "it needs an axis and a level");
  require(problem.strides.size() == 2 + problem.levels * ((std::size_t{1} << axes) - 1),
          "the number of bands does not fit the levels");
  require(problem.direction != Direction::kCorrelate ||
              (axes == 1 && problem.levels == 1 && problem.filters[0].taps.empty()),
          "a correlation has one axis, one level and no taps");
  for (const int64 size : problem.shape) require(size > 0, "an axis is empty");
  for (const Sizes& strides : problem.strides) {
    require(strides.size() == rank, "a band has the wrong number of axes");
  }
  std::vector<int> all_axes(rank);
  std::iota(all_axes.begin(), all_axes.end(), 0);
  require(std::ranges::is_permutation(problem.axis_order, all_axes),
          "the axis order is incomplete");
  std::vector<bool> seen(rank);
  for (const AxisFilter& filter : problem.filters) {
    require(filter.axis >= 0 && static_cast<std::size_t>(filter.axis) < rank && !seen[filter.axis],
            "an axis is out of range or repeated");
    seen[filter.axis] = true;
    require(filter.mode >= Mode::kZero && filter.mode <= Mode::kPeriodizationZero, "unknown mode");
    require(filter.filter_length >= 2 && filter.filter_length % 2 == 0, "odd filter length");
    require(filter.taps.empty() ? filter.tap_strides.size() == rank
                                : filter.filter_length <= kMaxTapsByValue &&
                                      std::ssize(filter.taps) == 2 * filter.filter_length,
            "the taps do not fit the filter length");
  }
}

class Planner {
 public:
  Planner(const Problem& problem, const DeviceLimits& limits)
      : problem_(problem), limits_(limits), given_slots_(static_cast<int>(problem.strides.size())) {
    for (const AxisFilter& filter : problem.filters) {
      axes_.push_back({.filter = &filter, .tap_slot = filter.taps.empty() ? given_slots_++ : -1});
    }
    std::ranges::sort(axes_, {}, [&](const StepAxis& each) {
      return std::ranges::find(problem.axis_order, each.axis());
    });
  }

  Plan run() {
    if (problem_.direction == Direction::kCorrelate) {
      return plan_correlation(make_step(problem_.shape, axes_, 1, given(0), {given(1), given(2)}),
                              limits_);
    }
    Sizes shape = problem_.shape;
    Operand signal = given(0);
    for (int done = 0; done < problem_.levels;) {
      // The first try that succeeds has the most levels. One level always does.
      int levels = axes_.size() == 1 ? lesser(problem_.levels - done, kMaxFusedLevels) : 1;
      for (;; --levels) {
        const Sizes band_shape = shape_after(shape, axes_, levels);
        std::vector<Operand> bands{done + levels == problem_.levels ? given(1)
                                                                    : scratch(band_shape)};
        for (int level = done + levels; level > done; --level) append_details(bands, level);

        if (levels == 1) {
          add_level(shape, axes_, signal, bands);
        } else if (!add_step(shape, axes_, levels, signal, bands)) {
          continue;
        }
        shape = band_shape;
        signal = bands[0];
        break;
      }
      done += levels;
    }

    if (problem_.direction == Direction::kUp) std::reverse(launches_.begin(), launches_.end());
    Sizes scratch_sizes = share_scratch();
    return {std::move(launches_), given_slots_, std::move(scratch_sizes)};
  }

 private:
  using Axes = std::span<const StepAxis>;

  Operand given(int slot) const { return {slot, problem_.strides[slot]}; }

  // A dense tensor in the axis order of the results.
  Operand scratch(const Sizes& shape) {
    Operand operand{given_slots_ + static_cast<int>(scratch_sizes_.size()), Sizes(shape.size())};
    int64 size = 1;
    for (auto axis = problem_.axis_order.rbegin(); axis != problem_.axis_order.rend(); ++axis) {
      operand.strides[*axis] = size;
      size *= shape[*axis];
    }
    scratch_sizes_.push_back(size);
    return operand;
  }

  // The caller numbers bands by its own order of axes, and the steps by that in memory.
  void append_details(std::vector<Operand>& bands, int level) const {
    const int count = static_cast<int>(axes_.size());
    const int details = (1 << count) - 1;
    for (int band = 1; band <= details; ++band) {
      int callers = 0;
      for (int i = 0; i < count; ++i) {
        const auto position = axes_[i].filter - problem_.filters.data();
        callers |= (band >> (count - 1 - i) & 1) << (count - 1 - position);
      }
      bands.push_back(given(1 + (problem_.levels - level) * details + callers));
    }
  }

  static Sizes shape_after(Sizes shape, Axes axes, int levels) {
    for (const StepAxis& each : axes) {
      for (int level = 0; level < levels; ++level) {
        const AxisFilter& filter = *each.filter;
        shape[filter.axis] =
            Axis<int64>{shape[filter.axis], filter.filter_length, filter.mode}.band_length;
      }
    }
    return shape;
  }

  // One level: as many of the innermost axes as share a launch, then the others for each band.
  void add_level(const Sizes& shape, Axes axes, const Operand& signal,
                 const std::vector<Operand>& bands) {
    for (std::size_t count = lesser<std::size_t>(axes.size(), kMaxFusedAxes);; --count) {
      if (count == axes.size()) {
        if (add_step(shape, axes, 1, signal, bands)) return;
        continue;
      }
      const Sizes between_shape = shape_after(shape, axes.last(count), 1);
      std::vector<Operand> between;
      for (int i = 0; i < 1 << count; ++i) between.push_back(scratch(between_shape));
      if (!add_step(shape, axes.last(count), 1, signal, between)) continue;

      for (std::size_t inner = 0; inner < between.size(); ++inner) {
        std::vector<Operand> own;
        for (std::size_t i = inner; i < bands.size(); i += between.size()) own.push_back(bands[i]);
        add_level(between_shape, axes.first(axes.size() - count), between[inner], own);
      }
      return;
    }
  }

  Step make_step(const Sizes& shape, Axes axes, int levels, const Operand& signal,
                 const std::vector<Operand>& bands) const {
    return {.direction = problem_.direction,
            .scalar = problem_.scalar,
            .aligned = problem_.aligned,
            .is_backwards = launches_.size() % 2 == 1 && knob("BACKWARDS", 1),
            .axis_order = &problem_.axis_order,
            .shape = shape,
            .axes = {axes.begin(), axes.end()},
            .levels = levels,
            .signal = signal,
            .bands = bands};
  }

  bool add_step(const Sizes& shape, Axes axes, int levels, const Operand& signal,
                const std::vector<Operand>& bands) {
    const Step step = make_step(shape, axes, levels, signal, bands);
    const std::size_t before = launches_.size();
    if (add_part(step, whole_batch(step))) return true;
    launches_.resize(before);
    return false;
  }

  // Halves the batch until the kernel can address it and the grid can hold it.
  bool add_part(const Step& step, Part part) {
    for (BatchAxis& each : part.rest) {
      if (each.size > 1) return add_halves(step, part, each);
    }
    BatchAxis& largest = *std::max({&part.outer[0], &part.outer[1], &part.items, &part.lanes},
                                   [](auto* a, auto* b) { return a->size < b->size; });
    if (largest.size > kMaxCount) return add_halves(step, part, largest);

    std::optional<Launch> launch = plan_cells(step, part, limits_);
    if (!launch) launch = (step.axes.size() == 1 ? plan_rows : plan_tiles)(step, part, limits_);
    if (launch && launch->blocks > limits_.blocks_per_launch) {
      if (largest.size > 1) return add_halves(step, part, largest);
      launch.reset();
    }
    if (!launch && step.axes.size() == 1 && step.levels == 1) {
      launch = plan_points(step, part, limits_);
    }
    if (launch) launches_.push_back(std::move(*launch));
    return launch.has_value();
  }

  // `axis` is a member of `part`.
  bool add_halves(const Step& step, const Part& part, BatchAxis& axis) {
    const BatchAxis whole = axis;
    axis.size = whole.size / 2;
    if (!add_part(step, part)) return false;
    axis = {.axis = whole.axis, .begin = whole.begin + axis.size, .size = whole.size - axis.size};
    return add_part(step, part);
  }

  // Gives one slot to scratch tensors that are never needed at the same time.
  Sizes share_scratch() {
    std::map<int, std::size_t> last_use;
    for (std::size_t i = 0; i < launches_.size(); ++i) {
      for (const Patch& patch : launches_[i].patches) last_use[patch.slot] = i;
    }
    Sizes sizes;
    std::vector<std::size_t> busy_until;
    std::map<int, int> shared_slot;
    for (std::size_t i = 0; i < launches_.size(); ++i) {
      for (Patch& patch : launches_[i].patches) {
        if (patch.slot < given_slots_) continue;
        if (!shared_slot.contains(patch.slot)) {
          const std::size_t free = std::find_if(busy_until.begin(), busy_until.end(),
                                                [&](std::size_t last) { return last < i; }) -
                                   busy_until.begin();
          if (free == sizes.size()) {
            sizes.push_back(0);
            busy_until.push_back(0);
          }
          sizes[free] = greater(sizes[free], scratch_sizes_[patch.slot - given_slots_]);
          busy_until[free] = last_use[patch.slot];
          shared_slot[patch.slot] = given_slots_ + static_cast<int>(free);
        }
        patch.slot = shared_slot[patch.slot];
      }
    }
    return sizes;
  }

  const Problem& problem_;
  const DeviceLimits& limits_;
  std::vector<StepAxis> axes_;
  int given_slots_;
  Sizes scratch_sizes_;
  std::vector<Launch> launches_;
};

}  // namespace

Plan make_plan(const Problem& problem, const DeviceLimits& limits) {
  check(problem);
  return Planner(problem, limits).run();
}

}  // namespace ptwt
