// A bank of filters on the CPU. ../filters.h describes windows, rounds and pairs.
//
// A *task* takes one window through a group's filters, in buffers that stay in the cache. Windows
// may have any size here, so a long filter needs nothing special. Going up, the groups add to the
// signal one after the other, and so the result does not depend on the number of threads.
#include <bit>
#include <limits>
#include <stdexcept>
#include <utility>

#include "continuous/cpu/loops.hpp"
#include "continuous/cpu/runs.hpp"
#include "continuous/problem.hpp"
#include "cpu/half.hpp"
#include "cpu/threads.hpp"
#include "cpu/workspace.hpp"

namespace ptwt::bank {
namespace {

// Going down, a group with fewer windows than this also shares out its filters, in bundles.
constexpr int64 kEnoughTasks = 64;
constexpr int kFewestFiltersPerBundle = 8;

template <class Real>
class Task {
  using Window = Split<Real>;
  static constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
  static constexpr Real kNotANumber = std::numeric_limits<Real>::quiet_NaN();

 public:
  Task(const BankProblem& problem, const Group& group, const cpu::InstructionSet& set,
       const Loops<Real>& loops, const std::uintptr_t* addresses, cpu::Workspace::Frame& frame)
      : problem_(problem), group_(group), set_(set), loops_(loops), addresses_(addresses) {
    // The arrays lie a little more than a power of two apart, so that they share no cache sets.
    const int64 pitch = group.size + 96;
    Real* next = frame.take<Real>(10 * pitch);
    for (Real** array : {&values_.re, &values_.im, &results_.re, &results_.im, &gradients_.re,
                         &gradients_.im, &spare_.re, &spare_.im, &sizes_, &peaks_}) {
      *array = next, next += pitch;
    }
    int64 largest = 0;
    for (const Group& each : problem.groups) largest = greater<int64>(largest, each.size);
    const Real* roots = address<const Real>(problem.slots());
    roots_ = {roots, roots + largest};
  }

  // The windows are numbered through all rows.
  void run(int64 window, int first_filter, int end_filter) {
    const int64 per_row = problem_.windows_per_row(group_, group_.kept);
    const int64 blanks = problem_.blanks(group_);
    row_ = window / per_row;
    outer_row_ = row_ / problem_.inner_rows, inner_row_ = row_ % problem_.inner_rows;
    begin_ = blanks + window % per_row * group_.kept;
    kept_ = lesser<int64>(group_.kept, problem_.output.extent() - blanks - begin_);
    first_filter_ = first_filter, end_filter_ = end_filter;
    narrowest_ = {0, 2 * group_.reach};
    for_each_filter([&](const Filter& filter, Split<const Real>) {
      for_each_part(filter, [&](int part) {
        if (!filter.support[part].is_empty()) narrowest_ = narrowest_.within(filter.support[part]);
      });
    });
    std::fill_n(peaks_, group_.size, Real{0});
    problem_.is_down ? down() : up();
  }

 private:
  void down() {
    load_window(0, values_);
    Real top = loops_.measure(sizes_, peaks_, values_, group_.size), limit = kInfinity;
    for (bool is_first = true;; is_first = false) {
      const bool is_whole = top < limit;
      const Runs<Real> runs = is_whole ? Runs<Real>(group_.size, kept_) : runs_of(sizes_, limit);
      if (is_first) store_not_a_number(!is_whole);
      if (runs.is_empty()) return;
      if (!is_whole) {
        load_window(0, values_);
        runs.zero_the_rest(values_.re), runs.zero_the_rest(values_.im);
        top = runs.top();
      }
      const Real gain = gain_for(top);
      scale(values_, gain);
      loops_.forward(values_, roots_, group_.size);

      for_each_filter([&](const Filter& filter, Split<const Real> spectrum) {
        bool is_filtered = false;
        for_each_part(filter, [&](int part) {
          if (filter.support[part].is_empty()) return;
          runs.for_each_open(filter.support[part], [&](Range open) {
            if (!std::exchange(is_filtered, true)) {
              const Upcoming stored = takes_gradient(problem_.ending)
                                          ? upcoming(kGradient, problem_.gradient, filter, begin_)
                                          : upcoming(kOutput, problem_.output, filter, begin_);
              loops_.filter(results_, values_, spectrum, roots_, group_.size, stored);
              scale(results_, 1 / gain);
            }
            store_coefficients(part_of(results_, part), filter.scale[part], open);
          });
        });
      });
      limit = top / kLoudRatio<Real>;
    }
  }

  // Stores NaN for a scale that is not valid. With gaps it does so for all scales, and the rounds
  // then overwrite what is open.
  void store_not_a_number(bool has_gaps) {
    for_each_filter([&](const Filter& filter, Split<const Real>) {
      for_each_part(filter, [&](int part) {
        if (!has_gaps && !filter.support[part].is_empty()) return;
        std::fill_n(results_.re, kept_, kNotANumber), std::fill_n(results_.im, kept_, kNotANumber);
        store_coefficients(part_of(results_, part), filter.scale[part], {0, kept_});
      });
    });
  }

  void up() {
    // With a hop, a window beyond the last coefficient may have no input.
    const Range inputs = input_positions();
    if (inputs.begin < inputs.end) {
      sum_in_rounds();
    } else {
      clear_sums({0, kept_});
    }

    const int parts = problem_.output.is_complex ? 2 : 1;
    const int64 count = problem_.output.count, blanks = problem_.blanks(group_);
    Real* row = address<Real>(kOutput) + row_ * count * parts;
    if (&group_ == &problem_.groups.front()) {
      // The first and the last window also clear the blanks beside them.
      const int64 from = begin_ == blanks ? 0 : begin_;
      const int64 to = begin_ + kept_ == count - blanks ? count : begin_ + kept_;
      std::fill(row + from * parts, row + to * parts, Real{0});
    }
    Real* signal = row + begin_ * parts;
    for (int part = 0; part < parts; ++part) {
      const Real* sums = part == 0 ? spare_.re : spare_.im;
      for (int64 i = 0; i < kept_; ++i) signal[i * parts + part] += sums[i];
    }
  }

  // The results of all rounds gather in spare_.
  void sum_in_rounds() {
    std::fill_n(spare_.re, kept_, kNotANumber), std::fill_n(spare_.im, kept_, kNotANumber);
    Real gain = 1;
    for (Real limit = kInfinity;;) {
      const Real top = sum_filters(limit, gain);
      // The largest value is known only now. If the gain did not suit it, the round is repeated.
      if (std::exchange(gain, gain_for(top)) != gain_for(top)) continue;
      loops_.inverse(results_, roots_, group_.size);
      scale(results_, 1 / gain);
      for (int64 i = 0; i < kept_; ++i) {
        spare_.re[i] = is_covered_[i] ? spare_.re[i] : results_.re[i];
        spare_.im[i] = is_covered_[i] ? spare_.im[i] : results_.im[i];
      }
      limit = top / kLoudRatio<Real>;
      if (runs_of(peaks_, limit).is_empty() || widest_filter_settles(limit)) break;
    }
  }

  // Whether the widest filter settles all results, as ../filters.h describes. If so, this clears
  // the sums that have no input.
  bool widest_filter_settles(Real limit) {
    const ScaleSupport widest =
        widest_of(&filter_at(first_filter_), &filter_at(end_filter_ - 1) + 1);
    if (widest.support.is_empty()) return false;
    measure_input(widest.scale, part_of(values_, 0));
    const Runs<Real> runs(sizes_, group_.size, limit, widest.support, kept_);
    const Range inputs = input_positions();
    bool is_settled = true;
    runs.for_each_open(widest.support, [&](Range open) {
      is_settled &= open.end + widest.support.last <= inputs.begin ||
                    open.begin + widest.support.first >= inputs.end;
    });
    if (is_settled) runs.for_each_open(widest.support, [&](Range open) { clear_sums(open); });
    return is_settled;
  }

  void clear_sums(Range range) {
    for (Real* part : {spare_.re, spare_.im})
      std::fill(part + range.begin, part + range.end, Real{0});
  }

  int64 first_input() const { return begin_ + problem_.offset - group_.reach; }

  // The positions of the window that lie within the input's row.
  Range input_positions() const {
    const int64 begin = first_input();
    return {greater<int64>(-begin, 0), lesser<int64>(problem_.input.extent() - begin, group_.size)};
  }

  // Loads a scale's input into `to`, notes its sizes, and returns the largest.
  Real measure_input(int scale, Window to) {
    load_window(scale, to);
    return loops_.measure(sizes_, peaks_, {to.re, to.im ? to.im : to.re}, group_.size);
  }

  // One round going up. It leaves the spectrum of the sum in results_, notes the results that are
  // covered, and returns the largest size that it kept.
  Real sum_filters(Real limit, Real gain) {
    std::fill_n(results_.re, group_.size, Real{0}), std::fill_n(results_.im, group_.size, Real{0});
    is_covered_.assign(kept_, false);
    Real top = 0;
    for_each_filter([&](const Filter& filter, Split<const Real> spectrum) {
      if (filter.scale[0] < 0) std::fill_n(values_.re, group_.size, Real{0});
      if (filter.scale[1] < 0 && problem_.is_paired) std::fill_n(values_.im, group_.size, Real{0});
      for_each_part(filter, [&](int part) {
        Window own = part_of(values_, part);
        const Real own_top = measure_input(filter.scale[part], own);
        if (!own.im) own.im = own.re;
        top = greater(top, own_top < limit ? own_top : set_aside(own, limit, filter.support[part]));
      });
      scale(values_, gain);
      const Filter& next = *lesser(&filter + 1, &filter_at(end_filter_ - 1));
      loops_.add_filtered(results_, values_, spectrum, roots_, group_.size,
                          upcoming(kInput, problem_.input, next, first_input()));
    });
    return top;
  }

  // Keeps only the runs of one scale's window, and returns the largest size in them.
  Real set_aside(Window values, Real limit, Support support) {
    if (support.is_empty()) support = narrowest_;
    const Runs<Real> runs(sizes_, group_.size, limit, support, kept_);
    runs.zero_the_rest(values.re), runs.zero_the_rest(values.im);
    auto from = is_covered_.begin();
    runs.for_each_open(support, [&](Range open) {
      std::fill(from, is_covered_.begin() + open.begin, true);
      from = is_covered_.begin() + open.end;
    });
    std::fill(from, is_covered_.end(), true);
    return runs.top();
  }

  // Fills a window with a scale's input, and with zeros where there is none.
  void load_window(int scale, Window to) {
    const Operand& input = problem_.input;
    const int64 begin = first_input();
    const int64 first = index_from(greater<int64>(begin, 0), input);
    const int64 end = index_from(greater<int64>(begin + group_.size, 0), input);
    const int64 count = lesser(end, input.count) - first, skipped = first * input.hop - begin;
    for (Real* part : {to.re, to.im}) {
      if (!part) continue;
      const bool is_overwritten =
          count > 0 && input.hop == 1 && (part == to.re || input.is_complex);
      std::fill_n(part, is_overwritten ? skipped : group_.size, Real{0});
      if (is_overwritten) std::fill(part + skipped + count, part + group_.size, Real{0});
    }
    if (count > 0) read(kInput, input, scale, first, count, shifted(to, skipped), input.hop);
  }

  // Stores the endings of the results in `range` that fall on a hop.
  void store_coefficients(Window results, int scale, Range range) {
    const Operand& output = problem_.output;
    const int64 first = index_from(begin_ + range.begin, output);
    const int64 count = index_from(begin_ + range.end, output) - first;
    if (count <= 0) return;
    results = shifted(results, first * output.hop - begin_);
    if (output.hop > 1) {
      for (int64 i = 0; i < count; ++i) spare_.re[i] = results.re[i * output.hop];
      for (int64 i = 0; results.im && i < count; ++i) spare_.im[i] = results.im[i * output.hop];
      results = {spare_.re, results.im ? spare_.im : nullptr};
    }
    if (takes_gradient(problem_.ending)) {
      read(kGradient, problem_.gradient, scale, first, count, gradients_, 1);
    }

    const int64 offset = offset_of(output, scale, first);
    if (scalar_bytes(output.scalar) == sizeof(Real)) {
      Real* to = address<Real>(kOutput) + offset;
      loops_.finish(problem_.ending, to, results, gradients_, count);
    } else if constexpr (std::is_same_v<Real, float>) {
      // A half type is never the result of an ending that takes a gradient, so that array is free.
      loops_.finish(problem_.ending, gradients_.re, results, {}, count);
      conversion(output).narrow(address<cpu::Bits16>(kOutput) + offset, gradients_.re, count);
    }
  }

  // Reads `count` elements of the task's row into places that lie `step` apart.
  void read(Slot slot, const Operand& operand, int scale, int64 first, int64 count, Window to,
            int64 step) {
    const int64 offset = offset_of(operand, scale, first), stride = operand.stride;
    const bool is_dense = stride == 1 && step == 1;
    if (scalar_bytes(operand.scalar) == sizeof(Real)) {
      const Real* from = address<const Real>(slot) + offset;
      if (is_dense && operand.is_complex) return loops_.separate(to, from, count);
      if (is_dense) return void(std::copy_n(from, count, to.re));
      for (int64 i = 0; i < count; ++i) {
        to.re[i * step] = from[i * stride * (operand.is_complex ? 2 : 1)];
        if (operand.is_complex) to.im[i * step] = from[i * stride * 2 + 1];
      }
    } else if constexpr (std::is_same_v<Real, float>) {
      const cpu::Bits16* from = address<const cpu::Bits16>(slot) + offset;
      if (is_dense) return conversion(operand).widen(to.re, from, count);
      const auto widen =
          operand.scalar == ScalarType::kHalf ? cpu::widen_half : cpu::widen_bfloat16;
      for (int64 i = 0; i < count; ++i) to.re[i * step] = widen(from[i * stride]);
    }
  }

  // The first element at or after a position. Short rows would feel a division.
  static int64 index_from(int64 position, const Operand& operand) {
    return operand.hop == 1 ? position : ceil_div(position, operand.hop);
  }

  // In real numbers.
  int64 offset_of(const Operand& operand, int scale, int64 index) const {
    const int64 row = outer_row_ * operand.outer_stride + inner_row_ * operand.inner_stride;
    const int64 elements = scale * operand.scale_stride + row + index * operand.stride;
    return elements * (operand.is_complex ? 2 : 1);
  }

  // A filter's coefficients from a position on. If they are not dense, or the filter has none, this
  // is a buffer that is in the cache already.
  Upcoming upcoming(Slot slot, const Operand& operand, const Filter& filter, int64 position) const {
    const auto start = [&](int scale) {
      if (scale < 0 || operand.hop > 1 || operand.stride != 1) return bytes_of(results_.re);
      const int64 offset = offset_of(operand, scale, greater<int64>(position, 0));
      return reinterpret_cast<const char*>(addresses_[slot] +
                                           offset * scalar_bytes(operand.scalar));
    };
    const char* const first = start(filter.scale[0]);
    if (!operand.is_complex) return {first, start(filter.scale[1])};
    const std::uintptr_t middle = reinterpret_cast<std::uintptr_t>(first) + kept_ * sizeof(Real);
    return {first, reinterpret_cast<const char*>(middle)};
  }
  static const char* bytes_of(const Real* values) { return reinterpret_cast<const char*>(values); }

  const Filter& filter_at(int64 index) const {
    return address<const Filter>(kFilters)[group_.first_filter + index];
  }

  template <class Visit>
  void for_each_filter(Visit visit) const {
    for (int64 f = first_filter_; f < end_filter_; ++f) {
      const Filter& filter = filter_at(f);
      const Real* spectrum = address<const Real>(kSpectra);
      spectrum += 2 * (group_.first_spectrum + f * group_.size);
      if (!filter.is_absent()) visit(filter, {spectrum, spectrum + group_.size});
    }
  }

  template <class Visit>
  static void for_each_part(const Filter& filter, Visit visit) {
    for (int part = 0; part < 2; ++part) {
      if (filter.scale[part] >= 0) visit(part);
    }
  }

  // A part of a pair is real, and has no `im`.
  Window part_of(Window values, int part) const {
    return problem_.is_paired ? Window{part == 0 ? values.re : values.im, nullptr} : values;
  }
  static Window shifted(Window values, int64 by) {
    return {values.re + by, values.im ? values.im + by : nullptr};
  }

  Runs<Real> runs_of(const Real* sizes, Real limit) const {
    return {sizes, group_.size, limit, narrowest_, kept_};
  }
  static Real gain_for(Real top) { return top > kLargestSafe<Real> ? kSafeGain<Real> : 1; }
  void scale(Window values, Real factor) const {
    if (factor == 1) return;
    for (int64 i = 0; i < group_.size; ++i) values.re[i] *= factor, values.im[i] *= factor;
  }
  const cpu::Conversion& conversion(const Operand& operand) const {
    return operand.scalar == ScalarType::kHalf ? set_.half : set_.bfloat16;
  }
  template <class T>
  T* address(int slot) const {
    return reinterpret_cast<T*>(addresses_[slot]);
  }

  const BankProblem& problem_;
  const Group& group_;
  const cpu::InstructionSet& set_;
  const Loops<Real>& loops_;
  const std::uintptr_t* addresses_;
  Split<const Real> roots_;

  Window values_, results_, gradients_, spare_;
  Real* sizes_;  // of the values that were measured last
  Real* peaks_;  // the largest size at each position, over all that were measured
  std::vector<char> is_covered_;

  int64 row_, begin_, kept_;  // the window's row, its first result, and its number of results
  int64 outer_row_, inner_row_;
  int first_filter_, end_filter_;
  Support narrowest_;  // the taps that all of the task's filters have
};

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
