// How the CPU does a cascade. This file describes the method and holds the plan. common/boundary.h
// explains pairs, margins and folds; F is the length of a filter.
//
// WHICH PROBLEMS. All: any number of axes and levels, and any mode, dtype and strides. Half types
// are computed in float32.
//
// TASKS. A *unit* is one index of the untransformed axes, with a block of *lanes*: neighbours along
// one untransformed axis, which the kernels keep innermost and treat as one wide sample. Lanes are
// up to 64 channels that lie innermost in memory, or up to 16 items if lines are too short to fill
// vectors (below 48 samples, or 20 with several axes).
//
// A *task* takes one *segment* of a unit's outermost transformed axis through all axes and all
// levels of a *stage*. One thread does it, and it waits for no other task of the stage. Most
// problems have one stage and one segment. A large unit is cut into segments of about 64 KiB, or up
// to 2 MiB with several axes. Neighbouring segments then both compute the approximations near their
// border. A stage ends before that overlap grows large, or after each level if the mode wraps, and
// leaves its approximation in a scratch tensor.
//
// GROUPS. Where each task is a whole line with one lane, a thread takes a few neighbouring tasks
// through each level together. Their results are the same as one by one.
//
// BUFFERS. Within a stage, the approximations stay in buffers of the thread, and so in its cache.
// The details go straight to their tensors. Going up, the arrows are reversed.
//
//   signal ---> [ buffer of level 1 ] ---> [ buffer of level 2 ] ---> approximation
//           |                          |                          |
//           +-> details of level 1     +-> details of level 2     +-> details of level 3
//
// level.hpp says how one level goes through its axes, and stationary_task.hpp how stationary levels
// differ. Nothing here depends on the number of threads, and so the results do not either.
//
// EXAMPLE. Three levels down of one float32 signal of 2^20 samples, F = 4, mode symmetric, are one
// stage of 64 tasks. A task stores its *share*, a 64th of each band, and makes as much more of each
// approximation as the next level reads. Coefficient k reads 2k - 2 to 2k + 1, so task 1 has:
//
//             share             makes or reads
//   level 3   2048 to 4095      2048 to 4095
//   level 2   4096 to 8191      4094 to 8191
//   level 1   8192 to 16383     8186 to 16383
//   signal                      16370 to 32767
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/dilation.h"
#include "common/problem.hpp"
#include "cpu/program.hpp"

namespace ptwt::cpu {

// A tensor of the plan: its slot (see Problem), and its strides sorted by the role of their axes.
struct Tensor {
  int slot;
  ScalarType type;      // a scratch tensor holds float32 where the problem has a half type
  Sizes axis_strides;   // along the transformed axes, outermost first
  Sizes batch_strides;  // along the axes of Plan::batch
  std::vector<Crop<int64>> crops;  // along the transformed axes, if the cascade is stationary
  bool is_negated = false;         // the tensor is a band that holds minus its coefficients
};

// The two filters of one axis.
struct AxisTaps {
  int filter_length;
  std::vector<double> values;  // low-pass, then high-pass; empty if they are read from `tensor`
  Tensor tensor;
};

// One axis at one level, with its boundary rule worked out.
struct LevelAxis : Axis<int64> {
  std::vector<Extension<int64>> margins;  // the left one, then the right one

  // The extension of a position, which has to lie in a margin.
  const Extension<int64>& margin(int64 position) const {
    return margins[position - shift - (position < 0 ? 0 : length)];
  }
};

// One level, with its axes outermost first. Only one of the two lists of axes is filled.
struct Level {
  std::vector<LevelAxis> axes;                   // if it decimates
  std::vector<DilatedAxis<int64>> dilated_axes;  // if it is stationary
  std::vector<Tensor> details;                   // in the order of Layout::details()
  std::optional<Tensor> finer;  // the approximation of the level before, if that is kept
};

// Levels that each task does in one go. The tensors between two stages are scratch tensors.
struct Stage {
  Tensor signal;
  Tensor approximation;
  std::vector<Level> levels;  // finest first
  int64 segments;             // of each unit
  int64 elements;  // of the stage's whole signal, which decides how many threads are worth it
};

struct Plan {
  Direction direction;
  bool is_stationary;
  bool has_signs;  // whether a band is negated
  ScalarType scalar;
  const InstructionSet* instructions;
  Sizes batch;  // the untransformed axes, merged; the lanes run along the last
  int64 lanes_per_unit;
  int64 units;
  std::vector<AxisTaps> taps;  // for each transformed axis, outermost first
  std::vector<Stage> stages;   // finest first
  int given_slots;             // the scratch tensors follow these
  int64 tap_tensor_size;       // the number of elements in the result of a correlation
};

// Throws std::invalid_argument if the problem contradicts itself or the CPU lacks the instructions.
// For one decimated level along several axes, `negated` may say which bands change their sign.
Program make_program(const Problem& problem, const std::string& instruction_set,
                     const std::vector<bool>& negated = {});

// Runs the plan on at most `threads` threads. `addresses` has one entry for each slot.
void run(const Plan& plan, const std::uintptr_t* addresses, int threads);

}  // namespace ptwt::cpu
