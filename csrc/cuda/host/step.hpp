// A step is the work of one kernel; a part is as much of its batch as one launch covers.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "common/layout.hpp"
#include "cuda/device/arguments.h"
#include "cuda/host/plan.hpp"

namespace ptwt {

// The fused kernels count in 32 bits. This leaves them room for margins and rounding.
constexpr int64 kMaxCount = int64{1} << 30;
// Their offsets from a 64-bit origin are unsigned.
constexpr int64 kMaxOffset = (int64{1} << 32) - 1;

struct Part;

struct Step {
  Direction direction;
  ScalarType scalar;
  bool aligned;
  bool is_backwards;
  const std::vector<int>* axis_order;  // all axes of the results, outermost first
  Sizes shape;                         // of the signal
  std::vector<FilteredAxis> axes;      // outermost first
  int levels;
  Operand signal;
  // One level: by band number, with the innermost axis as bit 0. Several: the approximation, then
  // the details, coarsest first.
  std::vector<Operand> bands;
  std::optional<int> start_level = {};  // if it is stationary

  bool is_down() const { return direction == Direction::kDown; }

  // Of one of `bands`, where the signal is level 0.
  int level_of(int band) const { return levels - greater(band - 1, 0) / ((1 << axes.size()) - 1); }

  template <class Index = int>
  Axis<Index> geometry(std::size_t i) const {
    const AxisFilter& filter = *axes[i].filter;
    return {static_cast<Index>(shape[filter.axis]), filter.filter_length, filter.mode};
  }

  template <class Index = int>
  DilatedAxis<Index> dilated(std::size_t i, int finer_levels = 0) const {
    const AxisFilter& filter = *axes[i].filter;
    return {static_cast<Index>(shape[filter.axis]), filter.filter_length, filter.mode,
            *start_level + finer_levels, direction != Direction::kUp};
  }

  // The signal and the bands.
  std::vector<const Operand*> operands() const;

  bool bands_have_same_strides() const;

  // Whether lengths and strides along the transformed axes suit the fused kernels.
  bool counts_in_32_bits() const;

  // Whether, beyond that, every element of an item lies within a 32-bit offset of its first.
  bool fits_32_bit_offsets() const;
  // The same for all the items and lanes of a part together.
  bool fits_32_bit_offsets(const Part& part) const;
};

struct Part {
  BatchAxis outer[kOuterAxes];
  BatchAxis items;
  BatchAxis lanes;
  std::vector<BatchAxis> rest;  // more than the kernels can address: one index per launch

  int64 offset(const Sizes& strides) const;
  // Whether each item of the operand begins at a multiple of `vector` elements.
  bool is_aligned(const Step& step, const Operand& operand, int vector) const;
  // Whether, beyond that, each line along the innermost axis is contiguous and aligned.
  bool has_vectors(const Step& step, const Operand& operand, int vector) const;
  int64 outer_count() const { return outer[0].size * outer[1].size; }
};

// The whole batch of the step, in as few axes as the strides of all its tensors allow.
Part whole_batch(const Step& step);

// For an operand that a launch of `blocks` loads, with these lengths along the step's axes. It is
// empty unless the operand is dense.
ReadAhead plan_read_ahead(const Step& step, const Part& part, const Operand& operand,
                          const Sizes& lengths, int64 blocks, const DeviceLimits& limits);

// Adds plan_part(part), after halving the batch until the kernel can address it and the grid can
// hold it. After a failure, `launches` may have gained some.
template <class PlanPart>
bool add_launches(std::vector<Launch>& launches, Part part, const DeviceLimits& limits,
                  const PlanPart& plan_part) {
  const auto unaddressed = std::ranges::find_if(part.rest, [](auto each) { return each.size > 1; });
  BatchAxis& axis = unaddressed != part.rest.end()
                        ? *unaddressed
                        : *std::max({&part.outer[0], &part.outer[1], &part.items, &part.lanes},
                                    [](auto* a, auto* b) { return a->size < b->size; });
  if (unaddressed == part.rest.end() && axis.size <= kMaxCount) {
    std::optional<Launch> launch = plan_part(part);
    if (!launch) return false;
    if (launch->blocks <= limits.blocks_per_launch) {
      launches.push_back(std::move(*launch));
      return true;
    }
  }
  const BatchAxis whole = axis;
  axis.size = whole.size / 2;
  if (axis.size == 0 || !add_launches(launches, part, limits, plan_part)) return false;
  axis = {.axis = whole.axis, .begin = whole.begin + axis.size, .size = whole.size - axis.size};
  return add_launches(launches, part, limits, plan_part);
}

}  // namespace ptwt
