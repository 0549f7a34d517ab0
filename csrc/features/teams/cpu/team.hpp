// A team on the CPU, which is one thread. It hands each step of row.h to a vectorised loop.
// features/teams/recipe.h describes the family.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "cpu/loops.hpp"
#include "features/teams/cpu/loops.hpp"

namespace ptwt::teams {

template <class Number>
class CpuTeam {
 public:
  using Real = Number;
  using Index = int64;
  using Values = Band<Real, Index>;

  CpuTeam(const cpu::Loops<Real>& filters, const Loops<Real>& passes, int filter_length)
      : filters_(filters),
        passes_(passes),
        length_(filter_length),
        taps_(2 * length_),
        paired_taps_(2 * length_),
        inputs_(2 * length_) {}

  // Takes F low-pass and then F high-pass taps.
  template <class Tap>
  void set_taps(const Tap* taps) {
    for (int i = 0; i < 2 * length_; ++i) {
      taps_[i] = paired_taps_[i % length_ * 2 + i / length_] = static_cast<Real>(taps[i]);
    }
  }

  int filter_length() const { return length_; }

  // A thread that is alone has nobody to wait for or to add up with.
  static Group whole() { return {0, 1}; }
  static void barrier() {}
  static void barrier(Group) {}
  static bool any(Group, bool flag) { return flag; }
  template <int kCount>
  static void sum(Group, Real (&)[kCount]) {}
  static Real largest(Group, Real value) { return value; }

  template <class Visit>
  static void for_each_band(int log_count, Visit visit) {
    for (Index index = 0; index < Index{1} << log_count; ++index) visit(whole(), index);
  }

  // The filters are those of cuda/team.cuh.

  void down(Group, const Fork<Real, Index>& fork) const {
    filters_.decimate(fork.low, fork.high, fork.parent + fork.parent_span.begin,
                      paired_taps_.data(), length_, fork.span.end);
  }

  void up(Group, const Fork<Real, Index>& fork) const {
    const int history = length_ / 2 - 1;
    for (Real* band : {fork.low, fork.high}) {
      clear_around(band, fork.span, {-history, fork.span.end + history});
    }
    filters_.expand(fork.parent + fork.parent_span.begin, fork.low, fork.high, taps_.data(),
                    length_, fork.span.end + history);
  }

  void stationary_down(Group, const Fork<Real, Index>& fork, int level) {
    const Index begin = fork.span.begin;
    for (int j = 0; j < length_; ++j) inputs_[j] = fork.parent + begin + distance(j, level);
    filters_.filter(fork.low + begin, fork.high + begin, inputs_.data(), paired_taps_.data(),
                    length_, fork.span.end - begin, nullptr);
  }

  void stationary_up(Group, const Fork<Real, Index>& fork, int level, Index length) {
    const auto [begin, end] = fork.parent_span;
    const Span<Index> read{begin - distance(length_ - 1, level), end - distance(0, level)};
    clear_around(fork.low, fork.span, read);
    clear_around(fork.high, {0, length}, read);
    for (int j = 0; j < length_; ++j) {
      inputs_[2 * j] = fork.low + begin - distance(j, level);
      inputs_[2 * j + 1] = fork.high + begin - distance(j, level);
    }
    filters_.gather(fork.parent + begin, inputs_.data(), paired_taps_.data(), 2 * length_,
                    end - begin);
  }

  // The passes are those of cuda/passes.cuh.

  Real add_totals(Group, Values band, FullSummary<Real>& own) const {
    double sums[3];
    passes_.moments(band, 0, sums);
    own.count = static_cast<Real>(sums[0]);
    own.energy = static_cast<Real>(sums[2]);
    return static_cast<Real>(sums[1]);
  }

  static void multiply(Group, Values band, Real factor) {
    for (Index i = 0; i < band.length; ++i) band.values[i] *= factor;
  }

  void add_deviations(Group, Values band, Real centre, Real (&sums)[2]) const {
    double found[3];
    passes_.moments(band, centre, found);
    sums[0] = static_cast<Real>(found[1]);
    sums[1] = static_cast<Real>(found[2]);
  }

  Real entropy(Group, Values band, Real scale) const {
    return static_cast<Real>(passes_.entropy(band, scale));
  }

  void add_shape(Group, Values band, Real scale, FullSummary<Real>& own) const {
    passes_.shape(band, scale, own);
  }

  Real ties(Group, Values band, Real largest) const {
    return static_cast<Real>(passes_.ties(band, largest));
  }

  // This is the last pass of a forward call, so it may close the gaps.
  Real crossings(Group, Values band) const {
    if (band.omits) {
      const auto is_gap = [](Real value) { return !std::isfinite(value); };
      band.length = std::remove_if(band.values, band.values + band.length, is_gap) - band.values;
    }
    return static_cast<Real>(passes_.crossings(band));
  }

  void differentiate(Group, Values band, const Slopes<Real>& slopes, Terms terms) const {
    passes_.differentiate(band, slopes, terms);
  }

 private:
  // How far from its result a stationary level reads the value for tap j.
  Index distance(int j, int level) const { return (j + 1 - length_ / 2) * (Index{1} << level); }

  static void clear_around(Real* band, Span<Index> kept, Span<Index> read) {
    std::fill(band + read.begin, band + kept.begin, Real(0));
    std::fill(band + kept.end, band + read.end, Real(0));
  }

  const cpu::Loops<Real>& filters_;
  const Loops<Real>& passes_;
  const int length_;
  std::vector<Real> taps_;
  std::vector<Real> paired_taps_;  // low-pass and high-pass in turns
  std::vector<const Real*> inputs_;
};

}  // namespace ptwt::teams
