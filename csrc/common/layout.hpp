// How the tensors of a problem lie in memory, as the planners of both back ends need to know it.
#pragma once

#include <span>
#include <vector>

#include "common/problem.hpp"

namespace ptwt {

// A tensor of a plan: its slot (see Problem), and its stride along every axis, in elements.
struct Operand {
  int slot;
  Sizes strides;
  int64 offset = 0;  // its entry of Problem::offsets, which matters only for its alignment
  // A *wide* operand is an approximation between two launches that is float32, although the data
  // has a half type.
  bool is_wide = false;
};

// An address within one of a plan's tensors.
struct Place {
  int slot;
  int64 byte_offset;
};

// An axis that is transformed.
struct FilteredAxis {
  const AxisFilter* filter;
  int tap_slot;  // the slot of its tap tensor, or -1 if its taps are fixed

  int axis() const { return filter->axis; }
  bool taps_in_memory() const { return filter->taps.empty(); }
};

using FilteredAxes = std::span<const FilteredAxis>;

// The number of elements of a shape.
int64 count_of(const Sizes& shape);

// A problem that has been checked, with its transformed axes in the order of memory.
class Layout {
 public:
  // Throws std::invalid_argument if the problem contradicts itself.
  explicit Layout(const Problem& problem);

  FilteredAxes axes() const { return axes_; }  // outermost first
  // The number of tensors that the caller passes: the signal, the bands and the tap tensors.
  int given_slots() const { return given_slots_; }
  // Slot 0 is the signal, and slot 1 the approximation.
  Operand given(int slot) const {
    return {slot, problem_.strides[slot], problem_.offsets.empty() ? 0 : problem_.offsets[slot]};
  }

  // The details of a level, where 1 is the finest. They are the bands from number 1 on, where bit 0
  // of a number says high-pass along the innermost axis, bit 1 along the next, and so on.
  std::vector<Operand> details(int level) const;

  // The strides of a dense tensor whose axes lie in the same order as those of the results.
  Sizes dense_strides(const Sizes& shape) const;

  // The number of elements of the first axis's tap tensor, and so of the result of a correlation.
  int64 tap_tensor_size() const;

 private:
  const Problem& problem_;
  std::vector<FilteredAxis> axes_;
  int given_slots_;
};

// One or more untransformed axes that are counted as one, with the stride of the innermost of them.
// It covers the indices from `begin` up to `begin + size`.
struct BatchAxis {
  int axis = -1;  // that innermost axis, or -1 if there is none
  int64 begin = 0;
  int64 size = 1;

  int64 stride(const Sizes& strides) const { return axis < 0 ? 0 : strides[axis]; }
};

struct MergedBatch {
  std::vector<BatchAxis> axes;  // outermost first
  bool last_is_innermost;       // the last of `axes` lies inside all transformed axes
};

// The axes that are not in `filtered` and are longer than 1. Neighbours are merged wherever one
// stride leads through both, in all `tensors` and in the tap tensors.
MergedBatch merge_batch(const Sizes& shape, const std::vector<int>& axis_order,
                        FilteredAxes filtered, std::vector<const Sizes*> tensors);

// Whether all indices of the batch axis have the same taps.
bool shares_taps(FilteredAxes filtered, const BatchAxis& batch);

}  // namespace ptwt
