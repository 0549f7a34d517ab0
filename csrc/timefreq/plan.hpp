// The planners of synchrosqueezing. arguments.h describes it.
#pragma once

#include <array>
#include <string>

#include "cpu/program.hpp"
#include "cuda/host/plan.hpp"
#include "timefreq/arguments.h"

namespace ptwt::squeeze {

struct SqueezeProblem {
  bool gathers;
  ScalarType scalar;  // float or double
  int64 items;
  int rows;
  int64 times;
  std::array<std::array<int64, 3>, kSlots> strides;  // of each slot's items, rows and times

  // All but the addresses.
  Arguments arguments() const {
    Arguments result{.items = items, .times = times, .rows = rows};
    for (int slot = 0; slot < kSlots; ++slot) {
      result.operands[slot] = {nullptr, strides[slot][0], strides[slot][1], strides[slot][2]};
    }
    return result;
  }
};

cpu::Program plan_on_cpu(const SqueezeProblem& problem, const std::string& instruction_set);
Plan plan_on_gpu(const SqueezeProblem& problem, const DeviceLimits& limits);

}  // namespace ptwt::squeeze
