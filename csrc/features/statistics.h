// The statistics of a band. docs/features.md defines them.
#pragma once

namespace ptwt {

// ptwt_fast/_transforms/features/native.py has the same list.
enum Statistic {
  kEnergy,
  kRelativeEnergy,  // the kernels give the energy, since they need not see all bands at once
  kMean,
  kMeanAbs,
  kStd,
  kRms,
  kMaxAbs,
  kSkew,
  kKurtosis,
  kEntropy,
  kZeroCrossings,
  kStatisticCount,
};

}  // namespace ptwt
