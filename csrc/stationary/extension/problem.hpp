// One call that extends an axis or folds it back, and its two planners. rule.h defines the maps.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "common/algorithms.hpp"
#include "cpu/program.hpp"
#include "cuda/host/plan.hpp"
#include "stationary/extension/rule.h"

namespace ptwt {

// A plan is run with the addresses of the signal and of the extended tensor.
struct ExtensionProblem {
  // It has the strides of those two tensors, and one filter, of which only the axis and the mode
  // count.
  Problem problem;
  int64 before;
  int64 after;

  int axis() const { return problem.filters[0].axis; }
  bool is_down() const { return problem.direction == Direction::kDown; }

  template <class Index>
  ExtendedAxis<Index> extended() const {
    return {Axis<Index>(static_cast<Index>(problem.shape[axis()]), 2, problem.filters[0].mode),
            static_cast<Index>(before), static_cast<Index>(after)};
  }

  // The kernels trust the plan, so nothing that would send them out of bounds may pass here.
  void check() const {
    const auto has_rank = [&](const Sizes& each) { return each.size() == problem.shape.size(); };
    if (problem.filters.size() != 1 || axis() < 0 || axis() >= std::ssize(problem.shape) ||
        problem.strides.size() != 2 || !all_of(problem.strides, has_rank) ||
        !all_of(problem.shape, [](int64 size) { return size > 0; }) || before < 0 || after < 0 ||
        extended<int64>().axis.wraps) {
      throw std::invalid_argument("cannot plan the extension: the problem contradicts itself");
    }
  }
};

// Returns nothing if an item is too large for the kernel's 32 bits.
std::optional<Plan> make_extension_plan(const ExtensionProblem& extension,
                                        const DeviceLimits& limits);

namespace cpu {
Program make_extension_program(const ExtensionProblem& extension,
                               const std::string& instruction_set);
}  // namespace cpu

}  // namespace ptwt
