#include "shrink/noise/kernels.hpp"

#include "actions/cpu/crew.hpp"
#include "shrink/noise/estimate.h"

namespace ptwt::shrink {
namespace {

// A team of one thread. arguments.h says what a team does.
template <class Real>
class ThreadTeam : public actions::ThreadCrew<Real> {
 public:
  static constexpr int kRun = kRunOnCpu;

  // Short instances take few bins, because all bins are cleared and searched.
  explicit ThreadTeam(int details)
      : bits_(lesser(greater(actions::width_in_bits(details) - 2, 4), kBinBitsOfBands)) {}

  int bin_bits() const { return bits_; }

  template <class AnyTally, class Work>
  static bool pass(AnyTally&, Work work) {
    work();
    return true;
  }

  template <class Work>
  bool narrow(unsigned rank, Bin& bin, Work work) const {
    unsigned bins[1 << kBinBitsOfBands];
    __builtin_memset(bins, 0, sizeof(unsigned) << bits_);
    work([&](int index) { ++bins[index]; });
    bin = {};
    while (bin.before + bins[bin.index] <= rank) bin.before += bins[bin.index++];
    bin.count = bins[bin.index];
    return true;
  }

  template <class AnyTally, class Work, class Finish>
  static void last_passes(int count, Work work, Finish finish) {
    for (int i = 0; i < count; ++i) {
      AnyTally tally;
      work(i, tally);
      finish(i, tally);
    }
  }

 private:
  int bits_;
};

template <class Real, int kParts>
void estimate(const void* arguments, int begin, int end) {
  // This is a copy, so that the compiler knows that no store changes it.
  const EstimateArguments own = *static_cast<const EstimateArguments*>(arguments);
  ThreadTeam<Real> team(own.model.details.size());
  for (int instance = begin; instance < end; ++instance)
    estimate_instance<Real, kParts, false, true>(team, own, instance);
}

template <class Real, int kParts>
void pull_back(const void* arguments, int begin, int end) {
  for (int instance = begin; instance < end; ++instance) {
    pull_back_instance<Real, kParts>(*static_cast<const PullBackArguments*>(arguments), instance);
  }
}

}  // namespace

actions::CpuKernel find_estimate(bool is_double, int parts) {
  if (is_double) return parts == 1 ? estimate<double, 1> : estimate<double, 2>;
  return parts == 1 ? estimate<float, 1> : estimate<float, 2>;
}

actions::CpuKernel find_pull_back(bool is_double, int parts) {
  if (is_double) return parts == 1 ? pull_back<double, 1> : pull_back<double, 2>;
  return parts == 1 ? pull_back<float, 1> : pull_back<float, 2>;
}

}  // namespace ptwt::shrink
