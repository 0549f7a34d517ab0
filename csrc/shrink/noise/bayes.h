// The thresholds of BayesShrink for one instance, as ptwt_fast/_transforms/denoising/bayes.py
// defines them. arguments.h describes teams and passes.
#pragma once

#include "shrink/noise/values.h"

namespace ptwt::shrink {

template <class Team, class Instance>
class Bayes {
  using Real = typename Instance::Real;
  using Value = typename Instance::Value;
  // The counts of an energy pass are the gaps, and the details that are faint enough to be flat.
  template <int kCounts>
  using Energy = Tally<Real, typename Team::Sum, kCounts, 0, 1>;

 public:
  PTWT_INLINE Bayes(Team& team, const Instance& instance, const NoiseModel& model)
      : team_(team), instance_(instance), model_(model) {}

  // Calls emit(band, threshold, slopes) for each band, in one thread. sigma_of(band) is the noise
  // in that band. The values themselves are no longer read.
  template <class SigmaOf, class Emit>
  PTWT_INLINE void run(const Values<Team, Instance>& values, SigmaOf sigma_of, Emit emit) const {
    // The finest band comes first, because it says how much of the instance is not flat.
    const int last = model_.bands - 1;
    const Real finest_sigma = sigma_of(last);
    Energy<2> finest;
    if (!team_.pass(finest, [&] { measure(last, finest_sigma, finest); })) return;
    Real share = 1;
    const Box& whole = model_.whole;
    const float fewest = static_cast<float>(whole.width[kZ] * whole.width[kY] * whole.width[kX]) -
                         static_cast<float>(finest.count[0]);
    const bool may_be_flat = static_cast<float>(finest.count[1]) > 0.24f * fewest;
    if (may_be_flat && !find_share(values, finest_sigma, share)) return;

    const auto finish = [&](int band, const auto& energy) {
      const Real count = greater<Real>(share * (instance_.size(band) - energy.count[0]), 1);
      const Real sigma = sigma_of(band), unit = unit_of(sigma);
      const Real level = lesser<Real>(sigma / unit, 1), noise = level * level;
      const Real excess = static_cast<Real>(energy.sum[0]) / count - noise;
      const Real floor = Format<Real>::kEpsilon * noise + Format<Real>::kLeastNormal;
      const bool is_floored = excess < floor;
      const Real variance = is_floored ? floor : excess;
      // The threshold is `ratio` times sigma.
      const Real ratio = level / actions::root(variance);
      emit(band, sigma * ratio,
           ThresholdSlopes<Real>{is_floored ? ratio : ratio * (2 + noise / variance),
                                 is_floored ? 0 : -(level * ratio / variance / count) / unit});
    };
    if (team_.is_leader()) finish(last, finest);
    team_.template last_passes<Energy<1>>(
        last, [&](int band, Energy<1>& energy) { measure(band, sigma_of(band), energy); }, finish);
  }

 private:
  // Squares are taken in units of sigma. Those that overflow then give a threshold of 0, where the
  // true one is below sigma's rounding error. A learnt sigma may be negative.
  PTWT_INLINE static Real unit_of(Real sigma) {
    const Real size = actions::absolute(sigma);
    return lesser(greater(size, Format<Real>::kLeastNormal), Format<Real>::kLargest);
  }

  template <int kCounts>
  PTWT_INLINE void measure(int band, Real sigma, Energy<kCounts>& energy) const {
    const auto series = instance_.detail(band);
    const Real scale = 1 / unit_of(sigma);
    unsigned gaps = 0, faint = 0;
    energy.sum[0] = team_.sum(
        instance_.size(band), [&](int i) { return series[i]; },
        [&](int, Value value) {
          const Real square = (value * scale).dot(value * scale);
          gaps += value.is_gap();
          faint += square <= Real(1.01e-4);
          return value.is_gap() ? 0 : square;
        });
    energy.count[0] = gaps;
    if constexpr (kCounts > 1) energy.count[1] = faint;
  }

  // Sets the share of the instance that is not flat, unless it has no flat regions.
  PTWT_INLINE bool find_share(const Values<Team, Instance>& values, Real sigma, Real& share) const {
    Tally<Real, typename Team::Sum, 0, 1> top;
    const auto find_peak = [&] {
      team_.for_each(instance_.approximation_size(), [&](int i) {
        const KeyOf<Real> key = instance_.approximation()[i].key();
        if (key < Format<Real>::kInfinity) top.raise(0, key);
      });
    };
    if (!team_.pass(top, find_peak)) return false;

    const Real of_peak = sizeof(Real) == 4 ? Real(1e-6) : Real(1e-10);
    const Real rounding =
        lesser(actions::size_of(top.peak[0]) * of_peak, Real(0.01) * actions::absolute(sigma));
    Tally<Real, typename Team::Sum, 2> tally;
    const auto series = instance_.detail(model_.bands - 1);
    const auto count = [&] {
      team_.template for_each<2>(
          model_.details.size(), [&](int i) { return series[i].size(); },
          [&](int z, Real size) {
            const int x = model_.details.width.pop(z), y = model_.details.height.pop(z);
            const int* width = model_.whole.width;
            const bool counts = (z < width[kZ]) & (y < width[kY]) & (x < width[kX]);
            tally.count[0] += counts & (size <= rounding);
            tally.count[1] += counts & actions::is_finite(size);
          });
    };
    if (!team_.pass(tally, count)) return false;

    share = 1 - static_cast<Real>(tally.count[0]) / static_cast<Real>(greater(tally.count[1], 1u));
    // Coarse data has flat details all over, and they are part of its noise.
    if (share <= Real(0.75) && values.is_coarse) share = values.live_share();
    if (share > Real(0.75)) share = 1;
    return true;
  }

  Team& team_;
  const Instance& instance_;
  const NoiseModel& model_;
};

}  // namespace ptwt::shrink
