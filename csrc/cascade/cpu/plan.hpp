// How the CPU does a problem.
//
// A *unit* is one index of the untransformed axes, with a block of *lanes*: neighbours along one
// untransformed axis, which the kernels keep innermost and treat as one wide sample. A *task* takes
// a segment of a unit's outermost transformed axis through all axes and all levels of a *stage*,
// in buffers of its own. Most problems have one stage and one segment.
//
// Nothing here depends on the number of threads, and so the results do not either.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/dilation.h"
#include "common/problem.hpp"
#include "cpu/program.hpp"

namespace ptwt::cpu {

// A slot of Problem, with its strides sorted by role.
struct Tensor {
  int slot;
  ScalarType type;
  Sizes axis_strides;   // of the transformed axes, outermost first
  Sizes batch_strides;  // of Plan::batch
};

struct AxisTaps {
  int filter_length;
  std::vector<double> values;  // empty if they are read from `tensor`
  Tensor tensor;
};

// One axis at one level, with its boundary rule worked out.
struct LevelAxis : Axis<int64> {
  std::vector<Extension<int64>> margins;  // the left one, then the right one

  const Extension<int64>& margin(int64 position) const {
    return margins[position - shift - (position < 0 ? 0 : length)];
  }
};

struct Level {
  std::vector<LevelAxis> axes;                   // if it decimates
  std::vector<DilatedAxis<int64>> dilated_axes;  // if it is stationary
  std::vector<Tensor> details;                   // band 1 onwards, with the innermost axis as bit 0
};

struct Stage {
  Tensor signal;
  Tensor approximation;
  std::vector<Level> levels;  // finest first
  int64 segments;
  int64 elements;  // of the signal, in all
};

struct Plan {
  Direction direction;
  bool is_stationary;
  ScalarType scalar;
  const InstructionSet* instructions;
  Sizes batch;  // the untransformed axes, merged; the lanes run along the last
  int64 lanes_per_unit;
  int64 units;
  std::vector<AxisTaps> taps;
  std::vector<Stage> stages;  // finest first
  int given_slots;
  int64 tap_tensor_size;  // of the result of a correlation
};

// Throws std::invalid_argument if the problem contradicts itself or the CPU lacks the instructions.
Program make_program(const Problem& problem, const std::string& instruction_set);

void run(const Plan& plan, const std::uintptr_t* addresses, int threads);

}  // namespace ptwt::cpu
