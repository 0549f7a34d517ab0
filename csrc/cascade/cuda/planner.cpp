// Breaks a problem into steps, and the steps into launches. planner.hpp gives an overview.
//
// Everything is planned in the order of the down map. The up map is its transpose: the same steps
// in reverse.
#include <algorithm>
#include <iterator>
#include <map>
#include <stdexcept>

#include "cascade/cuda/boxes/arguments.h"
#include "cascade/cuda/folds.hpp"
#include "cascade/cuda/planner.hpp"

namespace ptwt {
namespace {

// After so many levels, a wide approximation adds 1/16 to the bytes that a transform moves. Rows of
// a half type have that to spare, because they are bound by instructions.
constexpr int kFewestLevelsBeforeWideRows = 4;
// With shorter filters, planes fold a half type faster than strips do.
constexpr int kFewestTapsForWideFolds = 6;

class Planner {
 public:
  Planner(const Problem& problem, const DeviceLimits& limits)
      : problem_(problem), limits_(limits), layout_(problem) {}

  Plan run() {
    if (problem_.direction == Direction::kCorrelate) {
      return plan_correlation(make_step(problem_.shape, axes_, 1, given(0), {given(1), given(2)}),
                              layout_.tap_tensor_size(), limits_);
    }

    if (!may_be_wide() || !add_levels(true)) {
      launches_.clear();
      add_levels(false);
    }
    if (problem_.direction == Direction::kUp) std::reverse(launches_.begin(), launches_.end());
    Sizes scratch_sizes = share_scratch();
    return {std::move(launches_), given_slots_, std::move(scratch_sizes)};
  }

 private:
  using Axes = FilteredAxes;

  // The down map of a half type tries to keep the approximations between its launches in float32.
  // Rounding those would drown small details in a large offset. Going up, it only adds errors like
  // that of rounding the result, which is not worth any time. But images with folds are faster
  // level by level than in planes, even with wide approximations.
  bool may_be_wide() const {
    if (scalar_bytes(problem_.scalar) != 2 || start_level_ || axes_.size() > kMaxFusedAxes)
      return false;
    const Step first = make_step(problem_.shape, axes_, 1, given(0), {});
    return first.is_down() || (axes_.size() == 2 && has_folds(first) &&
                               longest_filter(first) >= kFewestTapsForWideFolds);
  }

  // Goes from the finest level to the coarsest. Each step's approximation is the next one's signal.
  // Returns false if those are to be wide, and no family takes some level then.
  bool add_levels(bool is_wide) {
    Sizes shape = problem_.shape;
    Operand signal = given(0);
    for (int done = 0; done < problem_.levels;) {
      // Try the most levels first, and then fewer until a family takes them.
      int levels = lesser(problem_.levels - done, most_fused_levels(is_wide));
      for (;; --levels) {
        if (levels == 0) return false;
        const Sizes band_shape = shape_after(shape, axes_, levels);
        const std::vector<Operand> bands = bands_of(done, levels, band_shape, is_wide);
        if (levels == 1 && !is_wide) {
          add_level(shape, axes_, signal, bands);
        } else if (!add_step(shape, axes_, levels, signal, bands)) {
          continue;
        }
        shape = band_shape;
        signal = bands[0];
        break;
      }
      done += levels;
      if (start_level_) *start_level_ += levels;
    }
    return true;
  }

  // The bands of the `levels` levels that follow the first `done`, in the order of Step::bands.
  std::vector<Operand> bands_of(int done, int levels, const Sizes& band_shape, bool is_wide) {
    std::vector<Operand> bands{done + levels == problem_.levels ? given(1)
                                                                : scratch(band_shape, is_wide)};
    for (int level = done + levels; level > done; --level) {
      for (Operand& band : layout_.details(level)) bands.push_back(std::move(band));
    }
    return bands;
  }

  // No family takes more levels than this in one step.
  int most_fused_levels(bool is_wide) const {
    if (axes_.size() == 1) return kMaxFusedLevels;
    if (axes_.size() > kMaxFusedAxes || start_level_ || is_wide) return 1;
    return kMaxBoxPasses / std::ssize(axes_);
  }

  Operand given(int slot) const { return layout_.given(slot); }

  // A new dense tensor. Its slot is provisional: share_scratch() drops those that no launch uses.
  Operand scratch(const Sizes& shape, bool is_wide = false) {
    const int slot = given_slots_ + static_cast<int>(scratch_sizes_.size());
    scratch_sizes_.push_back(count_of(shape) * (is_wide ? 2 : 1));
    return {.slot = slot, .strides = layout_.dense_strides(shape), .is_wide = is_wide};
  }

  // The shape of the bands after `levels` levels along `axes`.
  Sizes shape_after(Sizes shape, Axes axes, int levels) const {
    if (start_level_) return shape;
    for (const FilteredAxis& each : axes) {
      for (int level = 0; level < levels; ++level) {
        const AxisFilter& filter = *each.filter;
        shape[filter.axis] =
            Axis<int64>{shape[filter.axis], filter.filter_length, filter.mode}.band_length;
      }
    }
    return shape;
  }

  // Plans one level. As many of the innermost axes as a family takes share a step, whose bands are
  // scratch tensors. Each of those is then the signal of a level along the remaining axes.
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

      // The low bits of a band's number belong to the inner axes, and so say which tensor it comes
      // from.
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
            .is_backwards = launches_.size() % 2 == 1,
            .axis_order = &problem_.axis_order,
            .shape = shape,
            .axes = {axes.begin(), axes.end()},
            .levels = levels,
            .signal = signal,
            .bands = bands,
            .start_level = start_level_};
  }

  // Adds the launches of one step. If no family takes it, this adds none and returns false.
  bool add_step(const Sizes& shape, Axes axes, int levels, const Operand& signal,
                const std::vector<Operand>& bands) {
    const Step step = make_step(shape, axes, levels, signal, bands);
    const std::size_t before = launches_.size();
    const auto plan = [&](const Part& part) { return plan_part(step, part); };
    if (add_launches(launches_, whole_batch(step), limits_, plan)) return true;
    launches_.resize(before);
    return false;
  }

  // Plans one launch. Points take over if no other family can do one level along one axis, or if
  // its grid is too large and the batch cannot be halved any more.
  std::optional<Launch> plan_part(const Step& step, const Part& part) const {
    if (step.signal.is_wide || step.bands[0].is_wide) return plan_wide(step, part);
    std::optional<Launch> launch = plan_fused(step, part);
    const bool can_be_halved =
        std::max({part.outer[0].size, part.outer[1].size, part.items.size, part.lanes.size}) > 1;
    if (launch && (can_be_halved || launch->blocks <= limits_.blocks_per_launch)) return launch;
    if (step.axes.size() == 1 && step.levels == 1) return plan_points(step, part, limits_);
    return std::nullopt;
  }

  // Only the general families take wide operands. The first step refuses them where they would cost
  // time: if a special family suits it, or if its rows leave a large approximation.
  std::optional<Launch> plan_wide(const Step& step, const Part& part) const {
    const bool is_large = step.axes.size() == 1 && step.levels < kFewestLevelsBeforeWideRows;
    if (!step.signal.is_wide && (is_large || plan_special(step, part))) return std::nullopt;
    return plan_general(step, part);
  }

  // Asks all families but points.
  std::optional<Launch> plan_fused(const Step& step, const Part& part) const {
    if (step.start_level) return plan_stationary(step, part, limits_);
    if (auto launch = plan_special(step, part)) return launch;
    return plan_general(step, part);
  }

  // Asks the families that are made for two taps, for small items, or for many lanes.
  std::optional<Launch> plan_special(const Step& step, const Part& part) const {
    if (auto launch = plan_cells(step, part, limits_)) return launch;
    if (step.axes.size() > 1) return plan_boxes(step, part, limits_);
    if (auto launch = plan_short_rows(step, part, limits_)) return launch;
    return plan_columns(step, part, limits_);
  }

  std::optional<Launch> plan_general(const Step& step, const Part& part) const {
    return step.axes.size() == 1 ? plan_rows(step, part, limits_)
                                 : plan_several_axes(step, part, limits_);
  }

  // Renumbers the scratch tensors so that those which are never needed at the same time share a
  // slot. Returns the size of each slot.
  Sizes share_scratch() {
    std::map<int, std::size_t> last_use;
    for (std::size_t i = 0; i < launches_.size(); ++i) {
      for (const Patch& patch : launches_[i].patches) last_use[patch.slot] = i;
    }

    // At its first use, a tensor takes the first slot that is free by then, or a new one.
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
  const Layout layout_;
  const Axes axes_ = layout_.axes();
  const int given_slots_ = layout_.given_slots();
  // In a stationary cascade, the number of the first level of the step that is being planned.
  std::optional<int> start_level_ = problem_.start_level;
  Sizes scratch_sizes_;  // by provisional slot, in elements
  std::vector<Launch> launches_;
};

}  // namespace

std::optional<Launch> plan_several_axes(const Step& step, const Part& part,
                                        const DeviceLimits& limits,
                                        actions::StepActionPlanner* acting) {
  const auto plan = step.levels > 1         ? plan_planes
                    : step.axes.size() == 2 ? plan_strips
                                            : plan_tiles;
  return plan(step, part, limits, acting);
}

Plan make_plan(const Problem& problem, const DeviceLimits& limits) {
  for (const AxisFilter& filter : problem.filters) {
    if (std::ssize(filter.taps) > 2 * kMaxTapsByValue) {
      throw std::invalid_argument("the filter is too long to be passed by value");
    }
  }
  return Planner(problem, limits).run();
}

}  // namespace ptwt
