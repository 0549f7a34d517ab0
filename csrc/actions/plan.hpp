// The planners of actions, for both back ends. action.h explains actions, and
// ptwt_fast/_cascade/chains/ how a job is put together from these plans.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "actions/action.h"
#include "cpu/program.hpp"
#include "cuda/host/step.hpp"

namespace ptwt::actions {

// An action with its parameters, but without addresses.
struct ActionProblem {
  int verb;
  int kind;
  bool adds_up;
  double option;
  // These have an entry for each band. The action leaves a band alone whose column is negative.
  std::vector<double> numbers;
  std::vector<int> columns;
  // The strides of the table along instances and bands, if there is one.
  std::optional<std::array<int64, 2>> table;

  // Throws std::invalid_argument unless this is an action on so many bands.
  void check(std::size_t bands) const;
  // The name of its type, for NVRTC.
  std::string type() const;
  // The table, with a null address.
  Table unbound_table() const;
};

// Dense bands in the order (outer instances, coefficients, lanes, parts).
struct SweepProblem {
  ScalarType scalar;
  int parts;
  int64 outer;
  int64 lanes;
  Sizes sizes;  // the coefficients that an instance has in each band
  int piece_size;
};

// The slots are the bands, as many companions, and the table. If the action adds up, the one
// scratch tensor gets the partial sums. They lie band after band, each in the order (instance,
// piece).
std::optional<Plan> plan_sweep(const SweepProblem& problem, const ActionProblem& action,
                               const DeviceLimits& limits);
std::optional<cpu::Program> plan_cpu_sweep(const SweepProblem& problem, const ActionProblem& action,
                                           const std::string& instruction_set);

struct TotalsProblem {
  ScalarType scalar;
  int instances;
  std::vector<int> counts;      // the partial sums that an instance has in each band
  std::vector<double> numbers;  // the factor of each band's sum
  bool are_joined;
};

// The slots are the partial sums of each band, and the result.
Plan plan_totals(const TotalsProblem& problem, const DeviceLimits& limits);
cpu::Program plan_cpu_totals(const TotalsProblem& problem, const std::string& instruction_set);

// Plans all levels of a real problem as one launch, whose kernel takes the action as its ending or
// its beginning. Returns nothing if no kernel family does. The problem's untransformed axes are its
// first and its last.
//
// The slots are those of the problem, and then the table. If the action adds up, the one scratch
// tensor gets the partial sums, in the order (band, instance, tile). For kKeepAll it gets the
// approximation of level 1.
std::optional<Plan> plan_acting_step(const Problem& problem, const ActionProblem& action,
                                     bool is_backwards, const DeviceLimits& limits);

// Returns the step that does all levels of a problem.
Step whole_step(const Problem& problem, const Layout& layout);

// What a kernel family's planner is given along with its step.
struct StepActionPlanner {
  const ActionProblem& action;
  int table_slot;  // the scratch follows it
  Sizes scratch_sizes = {};

  // Fills the member `action` of a launch's struct. An instance has so many `tiles`.
  template <class Arguments>
  Launch attach(Launch launch, const Arguments& arguments, const Step& step, int64 tiles) {
    const auto position = reinterpret_cast<const char*>(&arguments.action) -
                          reinterpret_cast<const char*>(&arguments);
    attach_at(launch, position, step, int64{arguments.batch.items} * arguments.batch.lanes, tiles);
    return launch;
  }

  // Returns the plan that consists of this launch, if there is one and a grid can hold it.
  std::optional<Plan> plan_of(std::optional<Launch> launch, const DeviceLimits& limits) const;

 private:
  void attach_at(Launch& launch, std::size_t position, const Step& step, int64 instances,
                 int64 tiles);
};

}  // namespace ptwt::actions
