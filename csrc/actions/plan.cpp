// Plans the sweeps and the totals of sweep.h.
#include "actions/plan.hpp"

#include <numeric>
#include <stdexcept>

#include "actions/shared_call.hpp"
#include "actions/sweep.h"
#include "cuda/host/launch_builder.hpp"

namespace ptwt::actions {
namespace {

constexpr int kThreads = 256;

void require(bool condition) {
  if (!condition) throw std::invalid_argument("the action does not fit its bands");
}

// A warp takes a task.
int64 blocks_for(int tasks, const DeviceLimits& limits) {
  return lesser(ceil_div(int64{tasks}, kThreads / 32), limits.blocks_per_launch);
}

// Returns nothing if the bands are too large to be counted in 32 bits.
std::optional<SharedCall<SweepArguments>> sweep_call(const SweepProblem& problem,
                                                     const ActionProblem& action) {
  const int bands = static_cast<int>(problem.sizes.size()), bytes = real_bytes(problem.scalar);
  action.check(bands);
  require(bands >= 1 && bands <= kMaxBands && bytes == scalar_bytes(problem.scalar) &&
          action.verb != kKeep && action.verb != kKeepAll && action.verb != kScale &&
          problem.piece_size > 0);
  SharedCall<SweepArguments> call{.given_slots = 2 * bands + 1};
  SweepArguments& arguments = call.arguments;
  const int64 instances = problem.outer * problem.lanes;

  int64 pieces = 0;
  for (int i = 0; i < bands; ++i) {
    require(action.columns[i] >= 0);
    if (problem.sizes[i] * problem.lanes * problem.parts > kMaxCount) return std::nullopt;
    const int size = static_cast<int>(problem.sizes[i]);
    arguments.band[i] = {.number = action.numbers[i],
                         .column = action.columns[i],
                         .size = size,
                         .first_piece = static_cast<int>(pieces),
                         .pieces = ceil_div(size, problem.piece_size)};
    call.bind(arguments.band[i].data, i, bytes);
    call.bind(arguments.band[i].companion, bands + i, bytes);
    pieces += arguments.band[i].pieces;
  }
  if (instances * pieces > kMaxCount) return std::nullopt;

  arguments.instances = {static_cast<int>(instances), make_divisor(problem.lanes)};
  arguments.pieces = make_divisor(pieces);
  arguments.piece_size = problem.piece_size;
  arguments.table = action.unbound_table();
  arguments.option = action.option;
  arguments.bands = bands;
  if (action.table) call.bind(arguments.table.data, 2 * bands, bytes);
  if (action.adds_up) call.bind_scratch(arguments.partials, instances * pieces, bytes);
  return call;
}

SharedCall<TotalsArguments> totals_call(const TotalsProblem& problem) {
  const int bands = static_cast<int>(problem.counts.size()), bytes = real_bytes(problem.scalar);
  require(bands <= kMaxBands && problem.numbers.size() == problem.counts.size() &&
          int64{problem.instances} * bands <= kMaxCount);
  SharedCall<TotalsArguments> call{.given_slots = bands + 1};
  TotalsArguments& arguments = call.arguments;
  arguments = {.instances = problem.instances, .bands = bands, .are_joined = problem.are_joined};
  for (int i = 0; i < bands; ++i) {
    arguments.band[i] = {.count = problem.counts[i], .number = problem.numbers[i]};
    call.bind(arguments.band[i].partials, i, bytes);
  }
  call.bind(arguments.result, bands, bytes);
  return call;
}

}  // namespace

void ActionProblem::check(std::size_t bands) const {
  const bool is_loss = verb == kLoss || verb == kLossGradient;
  require(is_below(verb, kVerbCount) && numbers.size() == bands && columns.size() == bands &&
          is_below(kind, is_loss ? int{kPenaltyCount} : int{kRuleCount}) &&
          (verb == kShrinkGradient || adds_up == (verb == kLoss)));
}

std::string ActionProblem::type() const {
  return instantiate("actions::Action", verb, kind, adds_up);
}

Table ActionProblem::unbound_table() const {
  return table ? Table{nullptr, (*table)[0], (*table)[1]} : Table{};
}

std::optional<Plan> plan_sweep(const SweepProblem& problem, const ActionProblem& action,
                               const DeviceLimits& limits) {
  const auto call = sweep_call(problem, action);
  if (!call) return std::nullopt;
  return call->plan({
      .header = "actions/cuda/sweep.cuh",
      .kernel = instantiate("actions::sweep", problem.scalar, kThreads, problem.parts,
                            problem.lanes > 1, action.type()),
      .blocks = blocks_for(call->arguments.tasks(), limits),
      .threads = kThreads,
      .summary = std::to_string(problem.sizes.size()) + " bands in pieces of " +
                 std::to_string(problem.piece_size),
  });
}

std::optional<cpu::Program> plan_cpu_sweep(const SweepProblem& problem, const ActionProblem& action,
                                           const std::string&) {
  const auto call = sweep_call(problem, action);
  if (!call || problem.lanes > 1) return std::nullopt;
  const CpuKernel kernel = find_sweep(problem.scalar == ScalarType::kDouble, problem.parts,
                                      action.verb, action.kind, action.adds_up);
  const int64 size = std::accumulate(problem.sizes.begin(), problem.sizes.end(), int64{0});
  return call->program(kernel, call->arguments.tasks(), size * call->arguments.instances.count);
}

Plan plan_totals(const TotalsProblem& problem, const DeviceLimits& limits) {
  const auto call = totals_call(problem);
  return call.plan({
      .header = "actions/cuda/sweep.cuh",
      .kernel = instantiate("actions::totals", problem.scalar, kThreads),
      .blocks = blocks_for(call.arguments.tasks(), limits),
      .threads = kThreads,
      .summary = std::to_string(call.arguments.tasks()) + " sums",
  });
}

cpu::Program plan_cpu_totals(const TotalsProblem& problem, const std::string&) {
  const auto call = totals_call(problem);
  const CpuKernel kernel = find_totals(problem.scalar == ScalarType::kDouble);
  const int64 count = std::accumulate(problem.counts.begin(), problem.counts.end(), int64{0});
  return call.program(kernel, call.arguments.tasks(), count * problem.instances);
}

}  // namespace ptwt::actions
