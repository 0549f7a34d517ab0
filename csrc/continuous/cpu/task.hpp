// A *task* takes one window through a group's filters, in buffers that stay in the cache.
// ../filters.h describes windows, rounds and pairs.
#pragma once

#include <limits>
#include <utility>

#include "continuous/cpu/row.hpp"
#include "cpu/workspace.hpp"

namespace ptwt::bank {

template <class Real>
class Task {
  using Window = Split<Real>;
  static constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
  static constexpr Real kNotANumber = std::numeric_limits<Real>::quiet_NaN();

 public:
  Task(const BankProblem& problem, const Group& group, const cpu::InstructionSet& set,
       const Loops<Real>& loops, const std::uintptr_t* addresses, cpu::Workspace::Frame& frame)
      : problem_(problem),
        group_(group),
        loops_(loops),
        addresses_(addresses),
        values_(buffers(frame)),
        results_(buffers(frame)),
        spare_(buffers(frame)),
        row_(problem, set, loops, addresses, buffers(frame), spare_) {
    const Window measures = buffers(frame);
    sizes_ = measures.re, peaks_ = measures.im;
    int64 largest = 0;
    for (const Group& each : problem.groups) largest = greater<int64>(largest, each.size);
    const Real* roots = address<const Real>(problem.slots());
    roots_ = {roots, roots + largest};
  }

  // The windows are numbered through all rows.
  void run(int64 window, int first_filter, int end_filter) {
    const int64 per_row = problem_.windows_per_row(group_, group_.kept);
    const int64 blanks = problem_.blanks(group_);
    row_number_ = window / per_row;
    row_.move_to(row_number_);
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
  // Two arrays for a window. They lie a little more than a power of two apart, so that they share
  // no cache sets.
  Window buffers(cpu::Workspace::Frame& frame) const {
    const int64 pitch = group_.size + 96;
    Real* first = frame.take<Real>(2 * pitch);
    return {first, first + pitch};
  }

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
              const Slot slot = takes_gradient(problem_.ending) ? kGradient : kOutput;
              loops_.filter(results_, values_, spectrum, roots_, group_.size,
                            row_.upcoming(slot, filter, begin_, kept_));
              scale(results_, 1 / gain);
            }
            row_.store(filter.scale[part], begin_, open, part_of(results_, part));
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
        row_.store(filter.scale[part], begin_, {0, kept_}, part_of(results_, part));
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
    Real* row = address<Real>(kOutput) + row_number_ * count * parts;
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
  void load_window(int scale, Window to) { row_.load(scale, first_input(), group_.size, to); }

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
      // The next filter's input is fetched during this FFT. The last filter fetches its own.
      const Filter& next = *lesser(&filter + 1, &filter_at(end_filter_ - 1));
      loops_.add_filtered(results_, values_, spectrum, roots_, group_.size,
                          row_.upcoming(kInput, next, first_input(), group_.size));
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

  Runs<Real> runs_of(const Real* sizes, Real limit) const {
    return {sizes, group_.size, limit, narrowest_, kept_};
  }
  static Real gain_for(Real top) { return top > kLargestSafe<Real> ? kSafeGain<Real> : 1; }
  void scale(Window values, Real factor) const {
    if (factor == 1) return;
    for (int64 i = 0; i < group_.size; ++i) values.re[i] *= factor, values.im[i] *= factor;
  }
  template <class T>
  T* address(int slot) const {
    return reinterpret_cast<T*>(addresses_[slot]);
  }

  const BankProblem& problem_;
  const Group& group_;
  const Loops<Real>& loops_;
  const std::uintptr_t* addresses_;
  Split<const Real> roots_;

  Window values_, results_, spare_;
  Row<Real> row_;
  Real* sizes_;  // of the values that were measured last
  Real* peaks_;  // the largest size at each position, over all that were measured
  std::vector<char> is_covered_;

  // The window's row, its first result, and its number of results.
  int64 row_number_, begin_, kept_;
  int first_filter_, end_filter_;
  Support narrowest_;  // the taps that all of the task's filters have
};

}  // namespace ptwt::bank
