// The planners of shrinkage. rows/arguments.h and noise/arguments.h describe the two kernel
// families.
//
// All of them take the problem of the analysis. Its untransformed axes are its first and its last,
// apart from the parts of complex numbers, and its taps are fixed.
#pragma once

#include "actions/plan.hpp"

namespace ptwt::shrink {

using actions::ActionProblem;

// How thresholds follow from the noise. The parameters of the ActionProblem that comes with this
// are each band's sigma, or, if sigma is estimated, its factors.
struct NoiseProblem {
  bool estimates;
  bool is_bayesian;
  bool is_differentiated;  // whether pull_back will follow
  // The median magnitude of the finest details, for noise with a sigma of 1.
  double median_of_unit_noise;
  std::vector<double> leaks;  // of each axis
};

// These three take real rows. They store no band, so the problem has the strides of the result in
// the place of the approximation's. They return nothing if their kernel cannot do the problem.
//
// The slots are the signal, the result and the table.
std::optional<Plan> plan_row_shrink(const Problem& problem,
                                    const std::vector<double>& synthesis_taps,
                                    const ActionProblem& action, const DeviceLimits& limits);
std::optional<Plan> plan_row_denoise(const Problem& problem,
                                     const std::vector<double>& synthesis_taps,
                                     const ActionProblem& action, const NoiseProblem& noise,
                                     const DeviceLimits& limits);
// The gradient of the shrunk rows has the place of the first detail. Its slot comes before the
// table's. The scratch is as for plan_acting_step(), with segments as the tiles.
std::optional<Plan> plan_row_gradient(const Problem& problem,
                                      const std::vector<double>& synthesis_taps,
                                      const ActionProblem& action, const DeviceLimits& limits);

// The slots are the signal, its dense bands, the table and the approximation of level 1. Then come
// the results of EstimateArguments, in their order there. Only those are written that have a
// meaning.
std::optional<Plan> plan_estimate(const Problem& problem, const ActionProblem& action,
                                  const NoiseProblem& noise, const DeviceLimits& limits);
std::optional<cpu::Program> plan_cpu_estimate(const Problem& problem, const ActionProblem& action,
                                              const NoiseProblem& noise,
                                              const std::string& instruction_set);

// The slots are the tensors of PullBackArguments, in their order there.
Plan plan_pull_back(const Problem& problem, const ActionProblem& action, const NoiseProblem& noise,
                    const DeviceLimits& limits);
cpu::Program plan_cpu_pull_back(const Problem& problem, const ActionProblem& action,
                                const NoiseProblem& noise, const std::string& instruction_set);

struct NoiseModel;

// A thread looks at `run` neighbouring values at a time.
NoiseModel noise_model(const Problem& problem, const NoiseProblem& noise, int run);

}  // namespace ptwt::shrink
