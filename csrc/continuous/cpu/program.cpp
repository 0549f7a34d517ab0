// A bank of filters on the CPU: shares the tasks of task.hpp out among the threads.
//
// Windows may have any size here, so a long filter needs nothing special. Going up, the groups add
// to the signal one after the other, and so the result does not depend on the number of threads.
#include <bit>
#include <stdexcept>

#include "continuous/cpu/task.hpp"
#include "cpu/threads.hpp"

namespace ptwt::bank {
namespace {

// Going down, a group with fewer windows than this also shares out its filters, in bundles.
constexpr int64 kEnoughTasks = 64;
constexpr int kFewestFiltersPerBundle = 8;

template <class Real>
void run_group(const BankProblem& problem, const Group& group, const cpu::InstructionSet& set,
               const Loops<Real>& loops, const std::uintptr_t* addresses, int threads) {
  const int64 windows = problem.rows() * problem.windows_per_row(group, group.kept);
  const int64 wanted = problem.is_down ? ceil_div(kEnoughTasks, windows) : 1;
  const int bundle = greater(ceil_div(group.filters, wanted), kFewestFiltersPerBundle);
  const int64 bundles = ceil_div(group.filters, bundle);
  const int64 points = windows * group.filters * group.size;
  cpu::share_out(windows * bundles, points, threads, [&](int64 begin, int64 end) {
    cpu::Workspace workspace;
    cpu::Workspace::Frame frame(workspace);
    Task<Real> task(problem, group, set, loops, addresses, frame);
    for (int64 i = begin; i < end; ++i) {
      const int first = static_cast<int>(i / windows * bundle);
      task.run(i % windows, first, lesser(first + bundle, group.filters));
    }
  });
}

const LoopsOfSet& loops_for([[maybe_unused]] const cpu::InstructionSet& set) {
#ifdef __x86_64__
  if (&set == &cpu::kAvx512) return kAvx512;
  if (&set == &cpu::kAvx2) return kAvx2;
#endif
  return kBaseline;
}

}  // namespace

int vector_bytes(const std::string& instruction_set) {
  return loops_for(cpu::find_instruction_set(instruction_set)).vector_bytes;
}

cpu::Program plan_on_cpu(const BankProblem& problem, const std::string& instruction_set) {
  for (const Group& group : problem.groups) {
    if (group.size < kSmallestCpuSize || !std::has_single_bit<unsigned>(group.size)) {
      throw std::invalid_argument("a window's size must be a power of two, from 256 on");
    }
  }
  const cpu::InstructionSet& set = cpu::find_instruction_set(instruction_set);
  cpu::Program program{.given_slots = problem.slots() + 1};
  program.body = [problem, &set](const std::uintptr_t* addresses, int threads) {
    for (const Group& group : problem.groups) {
      if (problem.input.scalar == ScalarType::kDouble) {
        run_group(problem, group, set, loops_for(set).doubles, addresses, threads);
      } else {
        run_group(problem, group, set, loops_for(set).floats, addresses, threads);
      }
    }
  };
  const Operand& output = problem.output;
  program.note_result(kOutput, (problem.is_down ? problem.scales : 1) * problem.rows() *
                                   output.count * output.element_bytes());
  return program;
}

}  // namespace ptwt::bank
