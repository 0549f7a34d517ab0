// A call of teams, without its addresses, and what the planners of both back ends make of it.
// recipe.h describes the family.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cpu/program.hpp"
#include "cuda/host/plan.hpp"
#include "features/teams/recipe.h"

namespace ptwt::teams {

// A plan's slots are the signal, the gradient, the table, the lengths and the taps, without those
// that the call does not have. A call that has a gradient is a backward pass. The table and the
// taps have the type in which the signal is accumulated.
struct Problem {
  ScalarType scalar;
  int transform;  // see Transform
  int mode;
  int filter_length;
  std::vector<double> taps;  // low-pass, then high-pass; empty if they are read from a tensor
  int levels;
  std::vector<int> statistics;  // see Statistic
  float rounding;
  bool omits;
  bool is_by_frequency;
  int64 shortest;
  Sizes shape;  // of the signal, whose last axis is the transformed one; no size is 0
  // The strides of each tensor that the call has, by Role. Those along the batch's axes come first.
  std::array<std::optional<Sizes>, kRoles> strides;
  // If this is not 0, the rows are windows along the batch's last axis, and the gradient is added
  // to. Windows that lie so many apart do not overlap, so each *phase* of that period can run at
  // once.
  int64 phases;

  bool is_backward() const { return strides[kGradient].has_value(); }
  bool is_stationary() const { return static_cast<Transform>(transform) == Transform::kModwt; }
  int64 longest() const { return shape.back(); }
  int64 phase_count() const;
  int slot_of(Role role) const;
  int given_slots() const { return slot_of(kTaps) + strides[kTaps].has_value(); }
  int element_bytes(Role role) const;
};

// Each planner returns nothing for a problem that it does not take.
std::optional<Plan> plan_on_gpu(const Problem& problem, const DeviceLimits& limits);
std::optional<cpu::Program> plan_on_cpu(const Problem& problem, const std::string& instruction_set);

// Whether a workspace can be laid out. It is not worth it for a MODWT whose margins dwarf the row.
// Throws std::invalid_argument if the problem contradicts itself.
bool is_taken(const Problem& problem);

// How a back end's loops overrun the bands.
struct Overrun {
  std::function<int(int level)> chunk;  // a level makes its results so many at a time
  bool reads_zeros;                     // the up map reads zeros that lie around the bands
  int team;                             // how many threads a team has
};

// Index must hold the size of the workspace.
template <class Index>
Recipe<Index> recipe_of(const Problem& problem, const Overrun& overrun);

// The rows of one phase. Axes are merged as far as all strides allow, and listed innermost first.
// There is at least one.
struct Rows {
  int64 count;
  Sizes shape;
  std::array<Sizes, kRoles> strides;
  std::array<int64, kRoles> offsets;
};

Rows rows_of(const Problem& problem, int64 phase);

}  // namespace ptwt::teams
