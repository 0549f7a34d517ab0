#include "common/layout.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>

#include "common/algorithms.hpp"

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
  require(std::ssize(problem.strides) == 1 + problem.selection.band_count(problem.levels, axes),
          "the number of bands does not fit the levels");
  require(problem.direction != Direction::kCorrelate ||
              (axes == 1 && problem.levels == 1 && problem.filters[0].taps.empty()),
          "a correlation has one axis, one level and no taps");
  require(!problem.start_level ||
              (*problem.start_level >= 0 && *problem.start_level <= 48 - problem.levels),
          "too deep a stationary level");
  for (const int64 size : problem.shape) require(size > 0, "an axis is empty");
  for (const Sizes& strides : problem.strides) {
    require(strides.size() == rank, "a band has the wrong number of axes");
  }
  std::vector<int> all_axes(rank);
  std::iota(all_axes.begin(), all_axes.end(), 0);
  require(std::is_permutation(problem.axis_order.begin(), problem.axis_order.end(),
                              all_axes.begin(), all_axes.end()),
          "the axis order is incomplete");
  std::vector<bool> seen(rank);
  for (const AxisFilter& filter : problem.filters) {
    require(filter.axis >= 0 && static_cast<std::size_t>(filter.axis) < rank && !seen[filter.axis],
            "an axis is out of range or repeated");
    seen[filter.axis] = true;
    require(filter.mode >= Mode::kZero && filter.mode <= Mode::kPeriodizationZero, "unknown mode");
    require(
        !problem.start_level || filter.mode == Mode::kZero || filter.mode == Mode::kPeriodization,
        "not a stationary mode");
    require(filter.filter_length >= 2 && (problem.start_level || filter.filter_length % 2 == 0),
            "odd filter length");
    require(filter.taps.empty() ? filter.tap_strides.size() == rank
                                : std::ssize(filter.taps) == 2 * filter.filter_length,
            "the taps do not fit the filter length");
  }
}

}  // namespace

int64 count_of(const Sizes& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64{1}, std::multiplies{});
}

Layout::Layout(const Problem& problem)
    : problem_(problem), given_slots_(static_cast<int>(problem.strides.size())) {
  check(problem);
  for (const AxisFilter& filter : problem.filters) {
    axes_.push_back({.filter = &filter, .tap_slot = filter.taps.empty() ? given_slots_++ : -1});
  }
  const auto place = [&](const FilteredAxis& each) {
    return std::find(problem.axis_order.begin(), problem.axis_order.end(), each.axis());
  };
  std::sort(axes_.begin(), axes_.end(),
            [&](const FilteredAxis& a, const FilteredAxis& b) { return place(a) < place(b); });
}

std::vector<Operand> Layout::details(int level) const {
  const int count = static_cast<int>(axes_.size());
  const int per_level = problem_.selection.kept == Kept::kLowest ? 0 : (1 << count) - 1;
  std::vector<Operand> bands;
  for (int band = 1; band <= per_level; ++band) {
    // The caller numbers the bands by its own order of the axes, so the bits are permuted.
    int callers = 0;
    for (int i = 0; i < count; ++i) {
      const auto position = axes_[i].filter - problem_.filters.data();
      callers |= (band >> (count - 1 - i) & 1) << (count - 1 - position);
    }
    bands.push_back(given(1 + (problem_.levels - level) * per_level + callers));
  }
  return bands;
}

Sizes Layout::dense_strides(const Sizes& shape) const {
  Sizes strides(shape.size());
  int64 size = 1;
  for (auto axis = problem_.axis_order.rbegin(); axis != problem_.axis_order.rend(); ++axis) {
    strides[*axis] = size;
    size *= shape[*axis];
  }
  return strides;
}

int64 Layout::tap_tensor_size() const {
  const AxisFilter& filter = problem_.filters[0];
  int64 size = 2 * filter.filter_length;
  for (std::size_t axis = 0; axis < problem_.shape.size(); ++axis) {
    if (filter.tap_strides[axis] != 0) size *= problem_.shape[axis];
  }
  return size;
}

MergedBatch merge_batch(const Sizes& shape, const std::vector<int>& axis_order,
                        FilteredAxes filtered, std::vector<const Sizes*> tensors) {
  for (const FilteredAxis& axis : filtered) {
    if (axis.taps_in_memory()) tensors.push_back(&axis.filter->tap_strides);
  }
  MergedBatch batch{.axes = {}, .last_is_innermost = false};
  for (const int axis : axis_order) {
    if (any_of(filtered, [&](const FilteredAxis& each) { return each.axis() == axis; })) {
      batch.last_is_innermost = false;
      continue;
    }
    const int64 size = shape[axis];
    if (size == 1) continue;
    const bool merges = !batch.axes.empty() && all_of(tensors, [&](const Sizes* each) {
      return batch.axes.back().stride(*each) == (*each)[axis] * size;
    });
    if (merges) {
      batch.axes.back() = {.axis = axis, .size = batch.axes.back().size * size};
    } else {
      batch.axes.push_back({.axis = axis, .size = size});
    }
    batch.last_is_innermost = true;
  }
  return batch;
}

bool shares_taps(FilteredAxes filtered, const BatchAxis& batch) {
  return all_of(filtered, [&](const FilteredAxis& axis) {
    return !axis.taps_in_memory() || batch.stride(axis.filter->tap_strides) == 0;
  });
}

}  // namespace ptwt
