#include "actions/cpu/kernels.hpp"

#include "actions/cpu/crew.hpp"
#include "actions/sweep.h"

namespace ptwt::actions {
namespace {

// The loop over the coefficients is vectorised only if all that it calls is inlined.
template <class Real, int kParts, class AnyAction>
[[gnu::flatten]] void sweep(const void* arguments, int begin, int end) {
  for (int task = begin; task < end; ++task) {
    sweep_piece<Real, kParts, false, AnyAction>(
        ThreadCrew<Real>(), *static_cast<const SweepArguments*>(arguments), task);
  }
}

template <class Real>
void totals(const void* arguments, int begin, int end) {
  for (int task = begin; task < end; ++task) {
    add_up<Real>(ThreadCrew<Real>(), *static_cast<const TotalsArguments*>(arguments), task);
  }
}

// Returns the sweep of `kind`, which is one of the first kKinds.
template <class Real, int kParts, int kVerb, int kKinds, bool kSums>
CpuKernel sweep_of_kind(int kind) {
  if constexpr (kKinds > 1) {
    if (kind < kKinds - 1) return sweep_of_kind<Real, kParts, kVerb, kKinds - 1, kSums>(kind);
  }
  return sweep<Real, kParts, Action<kVerb, kKinds - 1, kSums>>;
}

template <class Real, int kParts>
CpuKernel sweep_of_verb(int verb, int kind, bool sums) {
  switch (verb) {
    case kShrink:
      return sweep_of_kind<Real, kParts, kShrink, kRuleCount, false>(kind);
    case kShrinkGradient:
      return sums ? sweep_of_kind<Real, kParts, kShrinkGradient, kRuleCount, true>(kind)
                  : sweep_of_kind<Real, kParts, kShrinkGradient, kRuleCount, false>(kind);
    case kAddCompanion:
      return sweep_of_kind<Real, kParts, kAddCompanion, 1, false>(kind);
    case kLoss:
      return sweep_of_kind<Real, kParts, kLoss, kPenaltyCount, true>(kind);
    default:
      return sweep_of_kind<Real, kParts, kLossGradient, kPenaltyCount, false>(kind);
  }
}

}  // namespace

CpuKernel find_sweep(bool is_double, int parts, int verb, int kind, bool sums) {
  const auto find = is_double ? (parts == 1 ? sweep_of_verb<double, 1> : sweep_of_verb<double, 2>)
                              : (parts == 1 ? sweep_of_verb<float, 1> : sweep_of_verb<float, 2>);
  return find(verb, kind, sums);
}

CpuKernel find_totals(bool is_double) { return is_double ? totals<double> : totals<float>; }

}  // namespace ptwt::actions
