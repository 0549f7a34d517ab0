// The passes over an instance's values: whether it is coarse, and its noise if so. They follow
// ptwt_fast/_transforms/denoising/coarse.py, which explains the constants.
//
// Where torch multiplies or divides counts, it does so in float32. We do the same, so that the two
// decide alike.
#pragma once

#include "shrink/noise/marks.h"

namespace ptwt::shrink {

using actions::Format;
using actions::KeyOf;
using actions::Number;

// An Instance has the types Real and Value, and these members:
//   line(number)    a Series of the values along x
//   kIsRow          whether the compiler knows that there is only one line
//   detail(band), size(band), finest_approximation(), approximation(), approximation_size()
//   marks           room for NoiseModel::mark_words()
template <class Team, class Instance>
class Values {
  using Real = typename Instance::Real;
  using Value = typename Instance::Value;
  template <int kCounts, int kPeaks = 0, int kSums = 0>
  using TallyOf = Tally<Real, typename Team::Sum, kCounts, kPeaks, kSums>;

 public:
  // survey() finds these two. The peak is not finite if there is a gap.
  bool is_coarse = false;
  Real peak = actions::size_of(Format<Real>::kInfinity);

  PTWT_INLINE Values(Team& team, const Instance& instance, const NoiseModel& model)
      : team_(team), instance_(instance), model_(model) {}

  PTWT_INLINE bool survey() {
    if (width() < 3) return true;
    TallyOf<2, 1> tally;
    const auto work = [&] {
      width() < Team::kRun + 2 ? survey_runs<1>(tally) : survey_runs<Team::kRun>(tally);
    };
    if (!team_.pass(tally, work)) return false;
    is_coarse = static_cast<float>(tally.count[1]) > 0.15f * static_cast<float>(tally.count[0]);
    peak = actions::size_of(tally.peak[0]);
    return true;
  }

  // Marks the differences that are 0 and those that lie beside no gap. It counts the latter and the
  // changes, and finds the largest change. The caller passes the whole tally on to note_marks().
  template <class AnyTally>
  PTWT_INLINE void mark(AnyTally& tally) const {
    team_.for_each(model_.differences.words(), [&](int word) {
      unsigned zero = 0, whole = 0;
      zeros().for_each_entry(word, [&](int line, int x, unsigned bit) {
        const Value left = instance_.line(line)[x], right = instance_.line(line)[x + 1];
        const KeyOf<Real> key = difference(left, right).key();
        zero |= key == 0 ? bit : 0;
        whole |= left.is_gap() || right.is_gap() ? 0 : bit;
        tally.count[1] += key != 0;
        tally.raise(0, key);
      });
      zeros().words[word] = zero;
      without_gap()[word] = whole;
      tally.count[0] += actions::ones_in(whole);
    });
  }

  template <class AnyTally>
  PTWT_INLINE void note_marks(const AnyTally& tally) {
    pairs_ = tally.count[0];
    live_ = tally.count[1];
    unit_ = greater(actions::size_of(tally.peak[0]), Format<Real>::kLeastNormal);
  }

  // Counts the differences of a coarse instance that lie neither beside a gap nor in a flat region.
  // The caller passes the whole count on to note_live().
  PTWT_INLINE void count_live(unsigned& count) const {
    team_.for_each(is_coarse ? model_.differences.words() : 0, [&](int word) {
      count += actions::ones_in(without_gap()[word] & ~zeros().eroded(word, model_.flat));
    });
  }

  PTWT_INLINE void note_live(unsigned count) {
    if (is_coarse) live_ = count;
  }

  // The share of a coarse instance's finite values that lie outside its flat regions.
  PTWT_INLINE float live_share() const {
    return static_cast<float>(live_) / static_cast<float>(greater(pairs_, 1u));
  }

  // Replaces `sigma`, which is the median's, by that of the neighbours. `is_kept` says if it stays.
  PTWT_INLINE bool judge_spikes(Real& sigma, bool& is_kept) const {
    if (width() < 3) return true;
    TallyOf<1, 0, 2> tally;
    const auto work = [&] {
      team_.for_each(model_.values.size(), [&](int line) {
        const int x = model_.values.width.pop(line);
        if (x + 1 == width()) return;
        const auto values = instance_.line(line);
        const Value own = values[x], after = difference(own, values[x + 1]);
        tally.sum[0] += square(after);
        if (x == 0) return;
        const Value before = difference(values[x - 1], own);
        if (!turns(before, after)) return;
        tally.sum[1] += lesser(square(before), square(after));
        tally.count[0] += Instance::kIsRow || turns_across(line, x, own);
      });
    };
    if (!team_.pass(tally, work)) return false;

    const unsigned live = greater(live_, 1u);
    const Real of_differences = static_cast<Real>(tally.sum[0]) / (2 * static_cast<Real>(live));
    const Real of_spikes = static_cast<Real>(tally.sum[1]) / (0.782f * static_cast<float>(live));
    const Real found = unit_ * actions::root(lesser(of_differences, of_spikes));
    const bool has_noise =
        static_cast<float>(tally.count[0]) > 4 + 0.01f * static_cast<float>(live);
    is_kept = has_noise && !(of_spikes > Real(0.8) * of_differences) && sigma <= found;
    sigma = is_kept ? sigma : has_noise ? found : 0;
    return true;
  }

 private:
  PTWT_INLINE int width() const { return model_.values.length[kX]; }
  PTWT_INLINE Marks zeros() const {
    return {model_.differences, instance_.marks + 2 * model_.details.words()};
  }
  PTWT_INLINE unsigned* without_gap() const { return zeros().words + model_.differences.words(); }

  // Counts the changes, and those of them that a repeat follows. A *run* is kRun pairs of
  // neighbours, and needs two more values than that. The last run of a line is moved back to end
  // with it. It skips the pairs that it shares with the run before, and also counts the line's last
  // pair.
  template <int kRun>
  PTWT_INLINE void survey_runs(TallyOf<2, 1>& tally) const {
    struct Run {
      Value value[kRun + 2];
      int skipped;  // or -1, if it is not the last of its line
    };
    const auto load = [&](int index) {
      const int start = (Instance::kIsRow ? index : model_.runs.pop(index)) * kRun;
      const int first = lesser(start, width() - kRun - 2);
      auto values = instance_.line(index);
      values.data += first * values.stride;
      Run run;
      const auto with = [&](int stride) {
        values.stride = stride;
        PTWT_UNROLL()
        for (int i = 0; i < kRun + 2; ++i) run.value[i] = values[i];
      };
      // The usual stride is a constant in its call, which makes the loads cheaper.
      constexpr int kParts = sizeof(Value) / sizeof(Real);
      values.stride == kParts ? with(kParts) : with(values.stride);
      run.skipped = start + kRun + 2 < width() ? -1 : start - first;
      return run;
    };
    const auto use = [&](int, const Run& run) {
      // Most runs have neither a repeat nor a gap.
      KeyOf<Real> largest = run.value[kRun + 1].key();
      int repeats = 0;
      PTWT_UNROLL()
      for (int i = 0; i <= kRun; ++i) {
        repeats |= run.value[i].equals(run.value[i + 1]);
        largest = greater(largest, run.value[i].key());
      }
      tally.raise(0, largest);
      if (!repeats && largest < Format<Real>::kInfinity) {
        tally.count[0] += run.skipped < 0 ? kRun : kRun + 1 - run.skipped;
        return;
      }
      const auto changes = [&](int i) -> unsigned {
        const Value left = run.value[i], right = run.value[i + 1];
        const unsigned is_same = left.equals(right), has_gap = left.is_gap(),
                       meets_gap = right.is_gap();
        return !(is_same | has_gap | meets_gap | (i < run.skipped));
      };
      PTWT_UNROLL()
      for (int i = 0; i < kRun; ++i) {
        tally.count[0] += changes(i);
        tally.count[1] += changes(i) & run.value[i + 1].equals(run.value[i + 2]);
      }
      tally.count[0] += changes(kRun) & (run.skipped >= 0);
    };
    team_.template for_each<kRun == 1 ? 8 : 4>(model_.values.lines * model_.runs.value, load, use);
  }

  // The step from one value to the next, or 0 beside a gap.
  PTWT_INLINE static Value difference(Value from, Value to) {
    return (to - from).where(!(to - from).is_gap());
  }

  // Squares are taken in a unit in which they fit.
  PTWT_INLINE Real square(Value step) const {
    const Real size = step.size() / unit_;
    return size * size;
  }

  // Whether two differences are opposed.
  PTWT_INLINE static bool turns(Value before, Value after) {
    return before.direction(before.size()).dot(after.direction(after.size())) < 0;
  }

  // Whether a value is a spike along y and z too, as far as those axes have inner values.
  PTWT_INLINE bool turns_across(int line, int x, Value own) const {
    int index[2] = {line, 0};
    index[kY] = model_.values.height.pop(index[kZ]);
    PTWT_UNROLL()
    for (int axis = kZ; axis <= kY; ++axis) {
      const int length = model_.values.length[axis];
      const int step = axis == kY ? 1 : model_.values.length[kY];
      if (length < 3) continue;
      if (index[axis] == 0 || index[axis] + 1 == length ||
          !turns(difference(instance_.line(line - step)[x], own),
                 difference(own, instance_.line(line + step)[x]))) {
        return false;
      }
    }
    return true;
  }

  Team& team_;
  const Instance& instance_;
  const NoiseModel& model_;
  unsigned pairs_ = 0;  // the differences beside no gap
  unsigned live_ = 0;   // those that can hold noise
  Real unit_ = 1;
};

}  // namespace ptwt::shrink
