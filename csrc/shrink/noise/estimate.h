// The estimate of an instance whose bands lie in memory, and the way back from it. Both back ends
// run this code. arguments.h describes the method.
#pragma once

#include "shrink/noise/bayes.h"
#include "shrink/noise/noise.h"

namespace ptwt::shrink {

// An Instance as values.h describes it. Unless kIsStrided, the values along x lie side by side.
template <class RealType, int kParts, bool kHasLanes, bool kIsStrided>
struct StoredInstance {
  using Real = RealType;
  using Value = Number<Real, kParts>;
  using Series = actions::Series<Real, kParts>;
  static constexpr bool kIsRow = false;

  const EstimateArguments& arguments;
  int number;
  unsigned* marks;
  Real* signal;

  PTWT_INLINE StoredInstance(const EstimateArguments& all, int instance)
      : arguments(all),
        number(instance),
        marks(static_cast<unsigned*>(all.marks) + int64{instance} * all.model.mark_words()),
        signal(static_cast<Real*>(all.signal)) {
    const int lane = all.instances.lanes.pop(instance);
    signal += instance * all.outer_stride + lane * all.lane_stride;
  }

  PTWT_INLINE Series line(int z) const {
    const NoiseModel& model = arguments.model;
    const int y = model.values.height.pop(z);
    return {signal + (z * model.stride[kZ] + y * model.stride[kY]),
            kIsStrided ? model.stride[kX] : kParts};
  }

  PTWT_INLINE int size(int band) const { return arguments.detail[band].size; }
  PTWT_INLINE int approximation_size() const { return arguments.approximation.size; }
  PTWT_INLINE Series detail(int band) const { return of(arguments.detail[band].data, size(band)); }
  PTWT_INLINE Series approximation() const {
    return of(arguments.approximation.data, approximation_size());
  }
  PTWT_INLINE Series finest_approximation() const {
    return of(arguments.finest_approximation, arguments.model.details.size());
  }

  PTWT_INLINE Series of(void* band, int count) const {
    return arguments.instances.series<Real, kParts, kHasLanes>(band, count, number);
  }
};

template <class Real, int kParts, bool kHasLanes, bool kIsStrided, class Team>
PTWT_INLINE void estimate_instance(Team& team, const EstimateArguments& arguments, int number) {
  using Instance = StoredInstance<Real, kParts, kHasLanes, kIsStrided>;
  const Instance instance(arguments, number);
  const NoiseModel& model = arguments.model;
  Noise<Team, Instance> noise(team, instance, model);
  if (!noise.estimate()) return;
  if (arguments.sigma && team.is_leader())
    static_cast<Real*>(arguments.sigma)[number] = noise.sigma;

  if (arguments.pivots) {
    int pivots[2];
    if (!noise.locate(pivots)) return;
    int* to = static_cast<int*>(arguments.pivots) + 2 * int64{number};
    if (team.is_leader()) to[0] = pivots[0], to[1] = pivots[1];
  }
  if (!arguments.thresholds) return;

  const auto sigma_of = [&](int band) {
    const Real gain = arguments.detail[band].gain;
    return model.estimates ? gain * noise.sigma
                           : arguments.given_sigma.parameter(gain, number, band);
  };
  const auto emit = [&](int band, Real threshold, ThresholdSlopes<Real> slopes) {
    const int64 index = int64{number} * model.bands + band;
    static_cast<Real*>(arguments.thresholds)[index] = threshold;
    slopes.by_sigma *= static_cast<Real>(arguments.detail[band].gain);
    if (arguments.slopes) static_cast<ThresholdSlopes<Real>*>(arguments.slopes)[index] = slopes;
  };
  Bayes<Team, Instance>(team, instance, model).run(noise.values, sigma_of, emit);
}

// One thread does this for an instance. See PullBackArguments.
template <class Real, int kParts>
PTWT_INLINE void pull_back_instance(const PullBackArguments& arguments, int instance) {
  Real* const totals = static_cast<Real*>(arguments.totals);
  Real* const given = static_cast<Real*>(arguments.of_sigma);
  Real of_sigma = arguments.slopes ? 0 : totals[instance];
  for (int band = 0; arguments.slopes && band < arguments.bands; ++band) {
    const int64 index = int64{instance} * arguments.bands + band;
    const auto slopes = static_cast<const ThresholdSlopes<Real>*>(arguments.slopes)[index];
    // A threshold under which the whole band vanishes has no say, even if it is not finite.
    const Real total = totals[index], part = total == 0 ? 0 : total * slopes.by_sigma;
    totals[index] = total == 0 ? 0 : total * slopes.by_band;
    of_sigma += part;
    if (given && arguments.has_sigma_per_band) given[index] = part;
  }
  if (given && !arguments.has_sigma_per_band) given[instance] = of_sigma;
  if (!arguments.pivots) return;

  const auto details =
      arguments.instances.series<Real, kParts>(arguments.details, arguments.size, instance);
  const auto gradients =
      arguments.instances.series<Real, kParts>(arguments.of_details, arguments.size, instance);
  const Real of_pivot = of_sigma / 2 / static_cast<Real>(arguments.median_of_unit_noise);
  for (int i = 0; i < 2; ++i) {
    const int pivot = static_cast<const int*>(arguments.pivots)[2 * int64{instance} + i];
    if (pivot < 0) continue;
    gradients.set(pivot,
                  gradients[pivot] + details[pivot].direction(details[pivot].size()) * of_pivot);
  }
}

}  // namespace ptwt::shrink
