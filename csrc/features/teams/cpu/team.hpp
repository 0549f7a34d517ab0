// A team on the CPU, which is one thread. It hands each step of row.h to a vectorised loop, and
// other threads help with the loops of a long row. features/teams/recipe.h describes the family.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "cpu/loops.hpp"
#include "features/teams/cpu/loops.hpp"
#include "features/teams/cpu/pieces.hpp"

namespace ptwt::teams {

template <class Number>
class CpuTeam {
 public:
  using Real = Number;
  using Index = int64;
  using Values = Band<Real, Index>;

  CpuTeam(const cpu::Loops<Real>& filters, const Loops<Real>& passes, int filter_length,
          Index longest, Pieces pieces)
      : filters_(filters),
        passes_(passes),
        pieces_(pieces),
        longest_(longest),
        length_(filter_length),
        taps_(2 * length_),
        paired_taps_(2 * length_) {}

  // Takes F low-pass and then F high-pass taps.
  template <class Tap>
  void set_taps(const Tap* taps) {
    for (int i = 0; i < 2 * length_; ++i) {
      taps_[i] = paired_taps_[i % length_ * 2 + i / length_] = static_cast<Real>(taps[i]);
    }
  }

  int filter_length() const { return length_; }

  // A thread that is alone has nobody to wait for or to add up with.
  static Group whole() { return {0, 1, 1}; }
  static int log_size() { return 0; }
  static void barrier() {}
  static void barrier(Group) {}
  static bool any(Group, bool flag) { return flag; }
  template <int kCount>
  static void sum(Group, Real (&)[kCount]) {}
  static Real largest(Group, Real value) { return value; }

  // Threads share the bands of a stack if those are too short to be cut into pieces.
  template <class Visit>
  void for_each_band(int log_count, Visit visit) const {
    const auto visit_all = [&](Index begin, Index end) {
      for (Index index = begin; index < end; ++index) visit(whole(), index);
    };
    const Index count = Index{1} << log_count;
    if (pieces_.threads == 1 || longest_ >> log_count > kPiece) return visit_all(0, count);
    cpu::share_out(count, longest_, pieces_.threads, visit_all);
  }

  // The filters are those of cuda/team.cuh.

  void down(Group, const Fork<Real, Index>& fork) const {
    const Real* line = fork.parent + fork.parent_span.begin;
    pieces_.for_each(fork.span, [&](Index begin, Index end) {
      filters_.decimate(fork.low + begin, fork.high + begin, line + 2 * begin, paired_taps_.data(),
                        length_, end - begin, cpu::kOnce);
    });
  }

  void up(Group, const Fork<Real, Index>& fork) const {
    const int history = length_ / 2 - 1;
    for (Real* band : {fork.low, fork.high}) {
      clear_around(band, fork.span, {-history, fork.span.end + history});
    }
    Real* line = fork.parent + fork.parent_span.begin;
    pieces_.for_each({0, fork.span.end + history}, [&](Index begin, Index end) {
      filters_.expand(line + 2 * begin, fork.low + begin, fork.high + begin, taps_.data(), length_,
                      end - begin, cpu::kOnce);
    });
  }

  void stationary_down(Group, const Fork<Real, Index>& fork, int level) const {
    pieces_.for_each(fork.span, [&](Index begin, Index end) {
      const Real** inputs = room_for_inputs();
      for (int j = 0; j < length_; ++j) inputs[j] = fork.parent + begin + distance(j, level);
      filters_.filter(fork.low + begin, fork.high + begin, inputs, paired_taps_.data(), length_,
                      end - begin, cpu::kOnce);
    });
  }

  void stationary_up(Group, const Fork<Real, Index>& fork, int level, Index length) const {
    const Span<Index> read{fork.parent_span.begin - distance(length_ - 1, level),
                           fork.parent_span.end - distance(0, level)};
    clear_around(fork.low, fork.span, read);
    clear_around(fork.high, {0, length}, read);
    pieces_.for_each(fork.parent_span, [&](Index begin, Index end) {
      const Real** inputs = room_for_inputs();
      for (int j = 0; j < length_; ++j) {
        inputs[2 * j] = fork.low + begin - distance(j, level);
        inputs[2 * j + 1] = fork.high + begin - distance(j, level);
      }
      filters_.gather(fork.parent + begin, inputs, paired_taps_.data(), 2 * length_, end - begin,
                      cpu::kOnce);
    });
  }

  // The passes are those of cuda/passes.cuh.

  Real add_totals(Group, Values band, FullSummary<Real>& own) const {
    const Moments found = moments(band, 0);
    own.count = static_cast<Real>(found.count);
    own.energy = static_cast<Real>(found.squares);
    return static_cast<Real>(found.sum);
  }

  static void multiply(Group, Values band, Real factor) {
    for (Index i = 0; i < band.length; ++i) band.values[i] *= factor;
  }

  void add_deviations(Group, Values band, Real centre, Real (&sums)[2]) const {
    const Moments found = moments(band, centre);
    sums[0] = static_cast<Real>(found.sum);
    sums[1] = static_cast<Real>(found.squares);
  }

  Real entropy(Group, Values band, Real scale) const {
    const auto pass = [&](Values piece) { return passes_.entropy(piece, scale); };
    return static_cast<Real>(pieces_.reduce(band, pass, std::plus()));
  }

  void add_shape(Group, Values band, Real scale, FullSummary<Real>& own) const {
    const auto pass = [&](Values piece) {
      return passes_.shape(piece, own.centre, own.offset, scale);
    };
    const Shape found = pieces_.reduce(band, pass, [](Shape a, Shape b) {
      return Shape{a.magnitude + b.magnitude, a.third + b.third, a.fourth + b.fourth,
                   greater(a.largest, b.largest)};
    });
    own.magnitude = static_cast<Real>(found.magnitude);
    own.third = static_cast<Real>(found.third);
    own.fourth = static_cast<Real>(found.fourth);
    own.largest = static_cast<Real>(found.largest);
  }

  Real ties(Group, Values band, Real largest) const {
    const auto pass = [&](Values piece) { return passes_.ties(piece, largest); };
    return static_cast<Real>(pieces_.reduce(band, pass, std::plus()));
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
    pieces_.for_each({0, band.length}, [&](Index begin, Index end) {
      passes_.differentiate({band.values + begin, end - begin, band.omits}, slopes, terms);
    });
  }

 private:
  Moments moments(Values band, Real centre) const {
    const auto pass = [&](Values piece) { return passes_.moments(piece, centre); };
    return pieces_.reduce(band, pass, [](Moments a, Moments b) {
      return Moments{a.count + b.count, a.sum + b.sum, a.squares + b.squares};
    });
  }

  // Each thread has its own list of the addresses that a stationary filter reads.
  const Real** room_for_inputs() const {
    thread_local std::vector<const Real*> inputs;
    inputs.resize(2 * length_);
    return inputs.data();
  }

  // How far from its result a stationary level reads the value for tap j.
  Index distance(int j, int level) const { return (j + 1 - length_ / 2) * (Index{1} << level); }

  static void clear_around(Real* band, Span<Index> kept, Span<Index> read) {
    std::fill(band + read.begin, band + kept.begin, Real(0));
    std::fill(band + kept.end, band + read.end, Real(0));
  }

  const cpu::Loops<Real>& filters_;
  const Loops<Real>& passes_;
  const Pieces pieces_;
  const Index longest_;  // of the rows
  const int length_;     // of the filters
  std::vector<Real> taps_;
  std::vector<Real> paired_taps_;  // low-pass and high-pass in turns
};

}  // namespace ptwt::teams
