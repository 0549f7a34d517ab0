// The two things that a kernel family's planner is given.
//
// A *step* is the work of one kernel: some levels along some axes, from one tensor into its bands.
// A *part* is as much of the step's batch as one launch covers. That is nearly always the whole
// batch. It is cut up only if it has too many axes for a kernel, or too many blocks for a grid.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "common/layout.hpp"
#include "cuda/device/arguments.h"
#include "cuda/host/plan.hpp"

namespace ptwt {

// All families but points count in 32 bits. This limit leaves them room for margins and rounding.
constexpr int64 kMaxCount = int64{1} << 30;
// They reach an element by an unsigned 32-bit offset from a 64-bit origin.
constexpr int64 kMaxOffset = (int64{1} << 32) - 1;

struct Part;

struct Step {
  Direction direction;
  ScalarType scalar;
  // This says whether every tensor's address is a multiple of 16.
  bool aligned;
  // Batch::is_backwards explains this.
  bool is_backwards;
  // This lists all axes as they lie in the results' memory, outermost first.
  const std::vector<int>* axis_order;
  // The shape is the signal's, whichever the direction.
  Sizes shape;
  // The transformed axes are listed outermost first.
  std::vector<FilteredAxis> axes;
  int levels;
  Operand signal;
  // The approximation comes first, and then the details, coarsest level first. Within a level, a
  // band has a bit for each axis that is high-pass, and the innermost axis is bit 0. So one level
  // along y and x has the order (low, low), (low y, high x), (high y, low x), (high, high).
  std::vector<Operand> bands;
  // Only a stationary step has this. It counts the levels that come before the step.
  std::optional<int> start_level = {};

  bool is_down() const { return direction == Direction::kDown; }

  ScalarType scalar_of(const Operand& operand) const {
    return operand.is_wide ? ScalarType::kFloat : scalar;
  }

  // Returns the level that makes bands[band]. The finest level is 1.
  int level_of(int band) const { return levels - greater(band - 1, 0) / ((1 << axes.size()) - 1); }

  // Returns the geometry of the step's finest level along axes[i].
  template <class Index = int>
  Axis<Index> geometry(std::size_t i) const {
    const AxisFilter& filter = *axes[i].filter;
    return {static_cast<Index>(shape[filter.axis]), filter.filter_length, filter.mode};
  }

  // Returns the same for a stationary step, at the level that follows so many finer ones of it.
  template <class Index = int>
  DilatedAxis<Index> dilated(std::size_t i, int finer_levels = 0) const {
    const AxisFilter& filter = *axes[i].filter;
    return {static_cast<Index>(shape[filter.axis]), filter.filter_length, filter.mode,
            *start_level + finer_levels, direction != Direction::kUp};
  }

  // Returns the signal, followed by the bands.
  std::vector<const Operand*> operands() const;

  bool bands_have_same_strides() const;
  // Returns whether the bands of each level *lie alike*. The details have the same strides. The
  // approximation has theirs along the transformed axes, but may have its own along the others, as
  // it does beside details that are stacked in one tensor.
  bool bands_lie_alike() const;

  // Returns whether all lengths and strides along the transformed axes are within kMaxCount.
  bool counts_in_32_bits() const;

  // Returns whether, beyond that, every element of an item is within kMaxOffset of the item's
  // first.
  bool fits_32_bit_offsets() const;
  // Returns the same for all the items and lanes of a part together.
  bool fits_32_bit_offsets(const Part& part) const;
};

// Returns the step that takes a problem's signal through all its levels. It has no bands yet.
Step step_of(const Problem& problem, const Layout& layout);

// A range of each untransformed axis. cuda/device/arguments.h defines their roles.
struct Part {
  BatchAxis outer[kOuterAxes];
  BatchAxis items;
  BatchAxis lanes;
  // A kernel cannot address these further axes, so each of their indices takes a launch of its own.
  std::vector<BatchAxis> rest;

  // Returns where the part begins in a tensor with these strides, in elements.
  int64 offset(const Sizes& strides) const;
  // Returns whether each item of the operand begins at a multiple of `vector` elements.
  bool is_aligned(const Step& step, const Operand& operand, int vector) const;
  // Returns whether, beyond that, each line along the innermost axis is contiguous and begins so
  // too.
  bool has_vectors(const Step& step, const Operand& operand, int vector) const;
  int64 outer_count() const { return outer[0].size * outer[1].size; }
};

// Returns the step's whole batch, with its axes merged as far as the strides of all its tensors
// allow.
Part whole_batch(const Step& step);

// Plans how a launch of so many blocks reads ahead in an operand that it loads. `lengths` are the
// operand's along the step's axes. The result has size 0 if the operand is not dense, or if reading
// ahead would not pay.
ReadAhead plan_read_ahead(const Step& step, const Part& part, const Operand& operand,
                          const Sizes& lengths, int64 blocks, const DeviceLimits& limits);

// Appends the launch that plan_part(part) gives. If a kernel cannot address the part or a grid
// cannot hold its blocks, it halves the part and tries both halves. It returns false if plan_part()
// gives no launch, and the caller must then drop the launches that were appended.
template <class PlanPart>
bool add_launches(std::vector<Launch>& launches, Part part, const DeviceLimits& limits,
                  const PlanPart& plan_part) {
  const auto unaddressed =
      std::find_if(part.rest.begin(), part.rest.end(), [](auto each) { return each.size > 1; });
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
