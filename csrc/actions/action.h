// An *action* is what a job does to each coefficient between its two maps, such as a threshold or a
// loss. It is a template argument, so any kernel that has coefficients in its registers can take
// it:
//
// - A down kernel takes it as its *ending*, and applies it before it stores a coefficient.
// - An up kernel takes it as its *beginning*, and applies it after it has loaded a coefficient.
// - A *sweep* applies it to bands that lie in memory. It serves for the levels whose kernel family
//   takes no action, and on the CPU.
//
// Beside the coefficient, an action gets
// - a *parameter*, which depends on the band and on the instance. An *instance* is one index of the
//   untransformed axes, such as one channel of one image;
// - an *option*, which is one number for the whole job;
// - if it asks for one, a *companion*: the coefficient at the same place in another set of bands.
// It gives the new coefficient, a *term* of a sum over the instance's band, or both.
//
// Nothing is summed by atomics. Each block or warp writes a *partial sum*, and `totals` in sweep.h
// adds those up in a fixed order. ptwt_fast/_cascade/chains/ puts jobs together from maps and
// actions.
#pragma once

#include "actions/losses.h"
#include "actions/thresholds.h"
#include "cuda/device/arguments.h"

namespace ptwt::actions {

// ptwt_fast/_cascade/chains/chain.py has the same list.
enum Verb {
  kKeep,            // does nothing; this is the action of the plain transforms
  kKeepAll,         // has a kernel of several levels store the approximation between them too
  kShrink,          // applies the threshold rule `kind`, with the parameter as the threshold
  kShrinkGradient,  // takes the gradient of that result to the gradient of the companion
  kAddCompanion,    // adds the companion times the parameter
  kLoss,            // gives the loss `kind` as its term, and no coefficient
  kLossGradient,    // gives the derivative of that loss times the parameter
  kScale,           // multiplies by the parameter; only the packets use it, and never in a sweep
  kVerbCount,
};

template <class Real, int kParts>
struct Outcome {
  Number<Real, kParts> coefficient;
  Real term;
};

// kAddsUp says whether the terms are wanted. Those of kShrinkGradient add up to the gradient of the
// threshold.
template <int kVerb, int kKind, bool kAddsUp>
struct Action {
  static constexpr bool kExists = kVerb != kKeep && kVerb != kKeepAll;
  static constexpr bool kKeepsAll = kVerb == kKeepAll;
  static constexpr bool kReadsCompanion = kVerb == kShrinkGradient || kVerb == kAddCompanion;
  static constexpr bool kStores = kVerb != kLoss;
  static constexpr bool kSums = kAddsUp;
  // Thresholds leave the approximation as it is.
  static constexpr bool kTakesApproximation =
      kVerb == kLoss || kVerb == kLossGradient || kVerb == kScale;

  template <class Real, int kParts>
  PTWT_INLINE static Outcome<Real, kParts> apply(Number<Real, kParts> value,
                                                 Number<Real, kParts> companion, Real parameter,
                                                 Real option) {
    if constexpr (kVerb == kShrink) {
      return {shrunk<kKind>(value, parameter), 0};
    } else if constexpr (kVerb == kShrinkGradient) {
      Real term;
      const auto gradient = shrunk_gradient<kKind>(value, companion, parameter, term);
      return {gradient, term};
    } else if constexpr (kVerb == kAddCompanion) {
      return {value + (companion * parameter).where(!companion.is_gap()), 0};
    } else if constexpr (kVerb == kLoss) {
      return {value, loss<kKind>(value, option)};
    } else if constexpr (kVerb == kLossGradient) {
      return {loss_slope<kKind>(value, option) * parameter, 0};
    } else if constexpr (kVerb == kScale) {
      return {value * parameter, 0};
    } else {
      return {value, 0};
    }
  }
};

using NoAction = Action<kKeep, 0, false>;

// Where the parameters are. That of a band and an instance is the band's own number, times an entry
// of this table if there is one. The table has the type in which the job accumulates.
struct Table {
  void* data;
  int64 instance_stride;  // 0 if all instances share their entries
  int64 band_stride;      // 0 if all bands do

  template <class Real>
  PTWT_INLINE Real parameter(Real number, int64 instance, int column) const {
    if (!data) return number;
    return number *
           static_cast<const Real*>(data)[instance * instance_stride + column * band_stride];
  }
};

// The action of a step of the cascade, as its kernel reads it. Instance number s is lane s % lanes
// of item s / lanes.
struct StepAction {
  struct Band {
    double number;
    int column;  // negative if the action leaves the band alone
    int index;   // in the caller's list of bands
  };

  Table table;
  void* partials;  // in the order (index of the band, instance, tile)
  double option;
  int64 instances;
  int64 tiles;
  Band band[kMaxFusedLevels + 1];  // in the order of Step::bands

  template <class Real>
  PTWT_INLINE Real parameter(int i, int instance) const {
    return band[i].column < 0 ? 0 : table.parameter<Real>(band[i].number, instance, band[i].column);
  }

  template <class Real>
  PTWT_INLINE Real* partial(int i, int instance, int tile) const {
    return static_cast<Real*>(partials) + ((band[i].index * instances + instance) * tiles + tile);
  }
};

}  // namespace ptwt::actions
