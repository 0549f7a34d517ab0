// How the tensors of a problem lie in memory, as the planners of both back ends need to know it.
#pragma once

#include <span>
#include <vector>

#include "common/problem.hpp"

namespace ptwt {

struct Operand {
  int slot;
  Sizes strides;
};

struct FilteredAxis {
  const AxisFilter* filter;
  int tap_slot;

  int axis() const { return filter->axis; }
  bool taps_in_memory() const { return filter->taps.empty(); }
};

using FilteredAxes = std::span<const FilteredAxis>;

int64 count_of(const Sizes& shape);

class Layout {
 public:
  // Throws std::invalid_argument if the problem contradicts itself.
  explicit Layout(const Problem& problem);

  FilteredAxes axes() const { return axes_; }  // outermost first
  int given_slots() const { return given_slots_; }
  Operand given(int slot) const { return {slot, problem_.strides[slot]}; }

  // Those of a level, where 1 is the finest: band 1 onwards, with the innermost axis as bit 0.
  std::vector<Operand> details(int level) const;

  // In the axis order of the results.
  Sizes dense_strides(const Sizes& shape) const;

  // Of the result of a correlation.
  int64 tap_tensor_size() const;

 private:
  const Problem& problem_;
  std::vector<FilteredAxis> axes_;
  int given_slots_;
};

// Indices `begin` up to `begin + size` of untransformed axes that were merged into their innermost.
struct BatchAxis {
  int axis = -1;  // none
  int64 begin = 0;
  int64 size = 1;

  int64 stride(const Sizes& strides) const { return axis < 0 ? 0 : strides[axis]; }
};

struct MergedBatch {
  std::vector<BatchAxis> axes;  // outermost first
  bool last_is_innermost;       // it lies inside the transformed axes
};

// The axes that are not in `filtered`, with neighbours merged wherever all `tensors` and the tap
// tensors step through them evenly.
MergedBatch merge_batch(const Sizes& shape, const std::vector<int>& axis_order,
                        FilteredAxes filtered, std::vector<const Sizes*> tensors);

bool shares_taps(FilteredAxes filtered, const BatchAxis& batch);

}  // namespace ptwt
