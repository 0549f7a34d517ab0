// The sigma of one instance. arguments.h describes the method, and
// ptwt_fast/_transforms/denoising/noise.py defines the result.
#pragma once

#include "shrink/noise/values.h"

namespace ptwt::shrink {

template <class Team, class Instance>
class Noise {
  using Real = typename Instance::Real;
  using Value = typename Instance::Value;
  using Key = KeyOf<Real>;
  template <int kCounts, int kPeaks = 0>
  using TallyOf = Tally<Real, typename Team::Sum, kCounts, kPeaks>;
  static constexpr Key kInfinity = Format<Real>::kInfinity;
  static constexpr int kMantissaBits = Format<Real>::kMantissaBits;

 public:
  Values<Team, Instance> values;
  Real sigma = 0;

  PTWT_INLINE Noise(Team& team, const Instance& instance, const NoiseModel& model)
      : values(team, instance, model), team_(team), instance_(instance), model_(model) {}

  // Fills the public members. It needs the values and the bands of level 1.
  PTWT_INLINE bool estimate() {
    if (!values.survey() || (model_.estimates && !survey_details())) return false;
    if ((values.is_coarse || has_flat_regions_) && !find_regions()) return false;
    if (!model_.estimates) return true;

    if (kept_ > 0 && !select()) return false;
    sigma = (actions::size_of(middle_[0]) + actions::size_of(middle_[1])) / 2 /
            static_cast<Real>(model_.median_of_unit_noise);
    const bool median_fails = values.is_coarse || (has_flat_regions_ && !has_patch_);
    if (median_fails && !values.judge_spikes(sigma, follows_median_)) return false;
    if (finite_ == 0) sigma = actions::not_a_number<Real>();
    return true;
  }

  // Finds the two details whose mean is the median, or -1 if sigma does not depend on them. Of
  // several equal ones it takes the first.
  PTWT_INLINE bool locate(int (&pivots)[2]) const {
    pivots[0] = pivots[1] = -1;
    if (kept_ == 0 || !follows_median_) return true;
    TallyOf<0, 2> tally;
    const auto work = [&] {
      const auto is_middle = [&](Key key) { return (key == middle_[0]) | (key == middle_[1]); };
      for_each_kept_if(is_middle, [&](int i, Key key) {
        if (key == middle_[0]) tally.raise(0, ~i);
        if (key == middle_[1]) tally.raise(1, ~i);
      });
    };
    if (!team_.pass(tally, work)) return false;
    for (int i = 0; i < 2; ++i) pivots[i] = static_cast<int>(~tally.peak[i]);
    return true;
  }

 private:
  PTWT_INLINE auto details() const { return instance_.detail(model_.bands - 1); }
  PTWT_INLINE Marks holders() const { return {model_.details, instance_.marks}; }
  PTWT_INLINE Marks inner() const {
    return {model_.details, instance_.marks + model_.details.words()};
  }

  // The largest rounding error that detail i may have.
  PTWT_INLINE Real tolerance(int i) const {
    Real sum = static_cast<Real>(model_.weight[0]) * instance_.finest_approximation()[i].size();
    PTWT_UNROLL(1)
    for (int band = 1; !Instance::kIsRow && band < model_.bands_per_level; ++band) {
      sum += static_cast<Real>(model_.weight[band]) *
             instance_.detail(model_.bands - model_.bands_per_level + band - 1)[i].size();
    }
    return sum;
  }

  // Whether a detail is neither a gap nor flat.
  PTWT_INLINE bool holds_noise(int i, Key key) const {
    return key - 1 < kInfinity - 1 &&
           (key > largest_error_ || !(actions::size_of(key) <= tolerance(i)));
  }

  // Counts the gaps and the flat details. Only the few details that are small beside the values'
  // peak are compared with their own tolerance, so the level's other bands are hardly read.
  PTWT_INLINE bool survey_details() {
    enum { kExponents, kGaps, kZeros, kSmall, kNear, kErrors };
    const Real reach = 2 * static_cast<Real>(model_.reach) * values.peak;
    const Key bound = actions::is_finite(reach) ? actions::key_of(reach) : kInfinity;
    const auto series = details();
    TallyOf<6> tally;
    unsigned exponents = 0;
    const auto is_unusual = [&](Key key) {
      exponents += key >> kMantissaBits;
      return (key <= bound) | (key >= kInfinity);
    };
    const auto use = [&](int i, Key key) {
      const Real size = actions::size_of(key), limit = tolerance(i);
      tally.count[kGaps] += key >= kInfinity;
      tally.count[kZeros] += key == 0;
      tally.count[kSmall] += size <= limit;
      tally.count[kNear] += size <= 2 * limit;
      tally.count[kErrors] += size <= limit && key - 1 < kInfinity - 1;
    };
    const auto work = [&] {
      team_.for_each_if(
          model_.details.size(), [&](int i) { return series[i].key(); }, is_unusual, use);
      tally.count[kExponents] = exponents;
    };
    if (!team_.pass(tally, work)) return false;

    const bool is_rounding = 3 * uint64{tally.count[kSmall]} > 2 * uint64{tally.count[kNear]};
    largest_error_ = is_rounding && tally.count[kErrors] > 0 ? bound : 0;
    finite_ = model_.details.size() - tally.count[kGaps];
    const unsigned flat = tally.count[kZeros] + is_rounding * tally.count[kErrors];
    kept_ = finite_ - flat;
    has_flat_regions_ = static_cast<float>(flat) >= 0.25f * static_cast<float>(finite_);

    // Guess where the median lies. A sum that has wrapped around only costs a pass.
    const unsigned counted = greater(finite_ - tally.count[kZeros], 1u);
    exponents = tally.count[kExponents] - tally.count[kGaps] * (kInfinity >> kMantissaBits);
    const float exponent = static_cast<float>(exponents) / static_cast<float>(counted);
    guess_ = static_cast<Key>(16 * greater(exponent - 1, 0.0f)) << (kMantissaBits - 4);
    return true;
  }

  // The two passes that mark and erode.
  PTWT_INLINE bool find_regions() {
    const int words = has_flat_regions_ ? model_.details.words() : 0;
    TallyOf<2, 1> marked;
    const auto mark = [&] {
      values.mark(marked);
      team_.for_each(words, [&](int word) {
        unsigned bits = 0;
        holders().for_each_entry(word, [&](int line, int x, unsigned bit) {
          const int i = line * model_.details.length[kX] + x;
          bits |= holds_noise(i, details()[i].key()) ? bit : 0;
        });
        holders().words[word] = bits;
      });
    };
    if (!team_.pass(marked, mark)) return false;
    values.note_marks(marked);

    TallyOf<3> eroded;
    const auto erode = [&] {
      values.count_live(eroded.count[0]);
      team_.for_each(words, [&](int word) {
        const unsigned bits = inner().words[word] = holders().eroded(word, model_.inner);
        eroded.count[1] += actions::ones_in(bits);
        // One patch is enough.
        if (eroded.count[2] == 0) eroded.count[2] = holders().eroded(word, model_.patch) != 0;
      });
    };
    if (!team_.pass(eroded, erode)) return false;
    values.note_live(eroded.count[0]);
    has_patch_ = eroded.count[2] > 0;
    if (has_patch_) kept_ = eroded.count[1];
    return true;
  }

  // Calls visit(i, key) for the details whose median we take. It may also call it for zeros and
  // gaps.
  template <class Visit>
  PTWT_INLINE void for_each_kept(Visit visit) const {
    const auto series = details();
    if (!has_patch_ && largest_error_ == 0) {
      return team_.for_each(model_.details.size(), [&](int i) { return series[i].key(); }, visit);
    }
    team_.template for_each<4>(
        model_.details.size(), [&](int i) { return series[i].key(); },
        [&](int i, Key key) {
          if (is_kept(i, key)) visit(i, key);
        });
  }

  // Does the same for those keys alone that pass the test, which is quicker if they are few.
  template <class Test, class Visit>
  PTWT_INLINE void for_each_kept_if(Test test, Visit visit) const {
    const auto load = [series = details()](int i) { return series[i].key(); };
    if (!has_patch_ && largest_error_ == 0) {
      return team_.for_each_if(model_.details.size(), load, test, visit);
    }
    team_.template for_each<4>(model_.details.size(), load, [&](int i, Key key) {
      if (test(key) && is_kept(i, key)) visit(i, key);
    });
  }

  PTWT_INLINE bool is_kept(int i, Key key) const {
    return has_patch_ ? inner()[i] : holds_noise(i, key);
  }

  // Finds the keys of the two middle details.
  PTWT_INLINE bool select() {
    // The lower one has this rank among the `count` keys from `low` to `high`.
    unsigned rank = (kept_ - 1) / 2, count = kept_;
    Key low = 1, high = kInfinity - 1, start = greater<Key>(guess_, 1);
    const int bits = team_.bin_bits(), last = (1 << bits) - 1;
    int shift = kMantissaBits + 2 - bits;
    PTWT_UNROLL(1)
    while (rank + 1 < count && low < high) {
      Bin bin;
      const auto work = [&](auto add) {
        const auto is_in_range = [=](Key key) { return key - low <= high - low; };
        for_each_kept_if(is_in_range, [=](int, Key key) {
          add(static_cast<int>(lesser<Key>((greater(key, start) - start) >> shift, last)));
        });
      };
      if (!team_.narrow(rank, bin, work)) return false;
      rank -= bin.before;
      count = bin.count;
      if (bin.index > 0) low = start + (static_cast<Key>(bin.index) << shift);
      if (bin.index < last)
        high = lesser(high, start + (static_cast<Key>(bin.index + 1) << shift) - 1);
      start = low;
      shift = greater(actions::width_in_bits(high - low) - bits, 0);
    }

    // The lower one is now the largest key up to `high`. The upper one is the same or the next.
    // Differences wrap around, which puts the keys on the wrong side of `high` last.
    Key below = ~Key{}, above = ~Key{};
    TallyOf<0, 2> tally;
    const auto work = [&] {
      for_each_kept([&](int, Key key) {
        below = lesser<Key>(below, high - key);
        above = lesser<Key>(above, key - high - 1);
      });
      tally.peak[0] = ~below;
      tally.peak[1] = ~above;
    };
    if (!team_.pass(tally, work)) return false;
    middle_[0] = high - ~tally.peak[0];
    middle_[1] = kept_ % 2 == 1 || rank + 1 < count ? middle_[0] : high + 1 + ~tally.peak[1];
    return true;
  }

  Team& team_;
  const Instance& instance_;
  const NoiseModel& model_;
  unsigned finite_ = 0;    // the details that are no gaps
  unsigned kept_ = 0;      // those whose median we take
  Key largest_error_ = 0;  // no larger detail is left out as a rounding error
  Key guess_ = 0;          // the median most likely lies in the four octaves from here on
  Key middle_[2] = {};
  bool has_flat_regions_ = false;
  bool has_patch_ = false;  // if so, only the inner details are kept
  bool follows_median_ = true;
};

}  // namespace ptwt::shrink
