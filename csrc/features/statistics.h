// The statistics of a band. docs/features.md defines them.
#pragma once

namespace ptwt {

// ptwt_fast/_transforms/features/native.py has the same list.
enum Statistic {
  kEnergy,
  kRelativeEnergy,  // the kernels give the energy, and Python divides it by that of all bands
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
