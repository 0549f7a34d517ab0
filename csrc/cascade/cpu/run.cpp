// Runs a plan: shares the tasks of each stage out among the threads. plan.hpp describes them.
#include "cascade/cpu/stationary_task.hpp"
#include "cascade/cpu/task.hpp"
#include "cpu/threads.hpp"

namespace ptwt::cpu {
namespace {

// Runs the down or the up map. A stage begins when all tasks of the one before it have ended.
template <class Runner>
void transform(const Plan& plan, const std::uintptr_t* addresses, int threads) {
  const bool is_down = plan.direction == Direction::kDown;
  for (std::size_t i = 0; i < plan.stages.size(); ++i) {
    const Stage& stage = plan.stages[is_down ? i : plan.stages.size() - 1 - i];
    share_out(plan.units * stage.segments, stage.elements, threads, [&](int64 begin, int64 end) {
      Runner runner(plan, stage, addresses);
      for (int64 task = begin; task < end;) {
        task += is_down ? runner.down(task, end - task) : runner.up(task, end - task);
      }
    });
  }
}

// Computes the gradient of the taps. Each task has sums of its own, which are added up in the order
// of the tasks, so the result does not depend on the number of threads.
template <class Runner, class Real>
void correlate(const Plan& plan, const std::uintptr_t* addresses, int threads) {
  const Stage& stage = plan.stages[0];
  const int64 tasks = plan.units * stage.segments;
  const int64 width = 2 * plan.taps[0].filter_length;
  std::vector<double> sums(tasks * width);
  share_out(tasks, stage.elements, threads, [&](int64 begin, int64 end) {
    Runner runner(plan, stage, addresses);
    for (int64 task = begin; task < end; ++task) runner.correlate(task, &sums[task * width]);
  });

  // Add each task's sums to the gradient of the taps that its unit uses.
  std::vector<double> totals(plan.tap_tensor_size);
  Unit<Real> unit(plan, addresses);
  for (int64 task = 0; task < tasks; ++task) {
    unit.locate(task, stage.segments);
    double* total = &totals[unit.field(plan.taps[0].tensor).offset];
    for (int64 i = 0; i < width; ++i) total[i] += sums[task * width + i];
  }
  std::copy(totals.begin(), totals.end(), reinterpret_cast<Real*>(addresses[plan.given_slots]));
}

template <template <class> class Runner, class Real>
void run_as(const Plan& plan, const std::uintptr_t* addresses, int threads) {
  const bool correlates = plan.direction == Direction::kCorrelate;
  (correlates ? correlate<Runner<Real>, Real> : transform<Runner<Real>>)(plan, addresses, threads);
}

}  // namespace

void run(const Plan& plan, const std::uintptr_t* addresses, int threads) {
  const bool is_double = plan.scalar == ScalarType::kDouble;
  const auto function =
      plan.is_stationary
          ? (is_double ? run_as<StationaryRunner, double> : run_as<StationaryRunner, float>)
          : (is_double ? run_as<TaskRunner, double> : run_as<TaskRunner, float>);
  function(plan, addresses, threads);
}

}  // namespace ptwt::cpu
