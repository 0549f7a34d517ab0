// Moves values between rows on the CPU. A task takes some neighbouring columns, a row at a time.
#include <algorithm>

#include "cpu/threads.hpp"
#include "cpu/workspace.hpp"
#include "timefreq/plan.hpp"

namespace ptwt::squeeze {
namespace {

constexpr int kColumns = 128;
// The searches of this many columns run together.
constexpr int kTogether = 8;

template <class Real>
class Task {
 public:
  Task(const Arguments& a, int64 item, int64 first_time)
      : a_(a),
        item_(item),
        first_time_(first_time),
        count_(static_cast<int>(lesser<int64>(kColumns, a.times - first_time))),
        table_(a.operands[kTable].column<Row<Real>>(item, 0)) {}

  // The rows of a tensor often lie a power of two apart, and would share one set of the cache. So
  // the sums are made in a dense buffer, which has room for all rows of the task's columns.
  void scatter(Complex<Real>* sums) const {
    std::fill_n(sums, int64{a_.rows} * kColumns, Complex<Real>{0, 0});
    for_each_value([&](int row, int column, int target) {
      const Complex<Real> value = at(kValues, row, column);
      Complex<Real>& sum = sums[int64{target} * kColumns + column];
      sum = {sum.re + table_[row].weight * value.re, sum.im + table_[row].weight * value.im};
    });
    for (int row = 0; row < a_.rows; ++row) {
      std::copy_n(sums + int64{row} * kColumns, count_, &at(kResult, row, 0));
    }
  }

  void gather() const {
    for_each_value([&](int row, int column, int target) {
      const Complex<Real> value = at(kValues, target, column);
      at(kResult, row, column) = {table_[row].weight * value.re, table_[row].weight * value.im};
    });
  }

 private:
  // Calls visit(row, column, target).
  template <class Visit>
  void for_each_value(Visit visit) const {
    for (int row = 0; row < a_.rows; ++row) {
      for (int first = 0; first < count_; first += kTogether) {
        const int count = lesser(kTogether, count_ - first);
        Real turns[kTogether] = {};
        for (int i = 0; i < count; ++i) {
          turns[i] = turn_of(at(kGuide, row, first + i), at(kSlopes, row, first + i), table_);
        }
        int targets[kTogether];
        find_targets(targets, turns, table_, a_.rows);
        for (int i = 0; i < count; ++i) {
          visit(row, first + i, target_or_own(targets[i], turns[i], row));
        }
      }
    }
  }

  Complex<Real>& at(Slot slot, int row, int column) const {
    const Operand& operand = a_.operands[slot];
    return operand.column<Complex<Real>>(item_, first_time_ + column)[row * operand.row_stride];
  }

  const Arguments a_;
  const int64 item_, first_time_;
  const int count_;
  const Row<Real>* const table_;
};

template <class Real>
void run(const Arguments& a, bool gathers, int threads) {
  const int64 per_item = ceil_div(a.times, kColumns);
  const auto work = [&](int64 begin, int64 end) {
    cpu::Workspace workspace;
    cpu::Workspace::Frame frame(workspace);
    auto* sums = gathers ? nullptr : frame.take<Complex<Real>>(int64{a.rows} * kColumns);
    for (int64 i = begin; i < end; ++i) {
      const Task<Real> task(a, i / per_item, i % per_item * kColumns);
      gathers ? task.gather() : task.scatter(sums);
    }
  };
  cpu::share_out(a.items * per_item, a.items * a.rows * a.times, threads, work);
}

}  // namespace

cpu::Program plan_on_cpu(const SqueezeProblem& problem, const std::string&) {
  cpu::Program program{.given_slots = kSlots};
  program.body = [problem](const std::uintptr_t* addresses, int threads) {
    Arguments a = problem.arguments();
    for (int slot = 0; slot < kSlots; ++slot) {
      a.operands[slot].data = reinterpret_cast<void*>(addresses[slot]);
    }
    (problem.scalar == ScalarType::kDouble ? run<double> : run<float>)(a, problem.gathers, threads);
  };
  program.note_result(
      kResult, problem.items * problem.rows * problem.times * 2 * scalar_bytes(problem.scalar));
  return program;
}

}  // namespace ptwt::squeeze
