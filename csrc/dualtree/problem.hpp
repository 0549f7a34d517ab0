// A call of the dual tree or of a scattering layer, as a list of steps.
// ptwt_fast/_transforms/dualtree/steps.py makes those lists.
//
// All tensors are dense and begin at multiples of 16 bytes. A signal and a low band are
// (items, transformed axes), and a high band is (items, orientations, transformed axes, 2).
#pragma once

#include <array>
#include <optional>
#include <string>

#include "cpu/program.hpp"
#include "cuda/host/plan.hpp"
#include "dualtree/level.h"

namespace ptwt::dualtree {

// Some channels of a tensor (batch, channels, height, width). With C channels in the signal, item i
// is channel i % C of entry i / C, and the magnitudes of one orientation take C channels.
struct Channels {
  int slot;
  int64 offset;  // of the first of these channels, in elements
  int64 batch_stride;
};

// Some levels of one map. Only on a GPU, and only along one axis, may there be more than one.
struct Step {
  bool is_down;
  bool has_first;  // whether its finest level is the first level
  int64 items;
  std::vector<int> sizes;  // of the signal's transformed axes
  // These are slots. There is a high band for each level from the finest, unless it is not kept.
  int signal;
  std::optional<int> low;
  std::vector<std::optional<int>> highs;
  // A first level along two axes may take a part of a batch, which begins so many elements after
  // its slot.
  int64 signal_offset;

  Ending ending;
  int64 channels;
  std::optional<Channels> means;
  std::optional<Channels> magnitudes;
};

struct TreeProblem {
  ScalarType scalar;
  bool repeats;
  // These are the lengths of the first level's two filters, and of the Q-shift filter.
  std::array<int, 3> lengths;
  // The taps of the first level, and then those of later levels. The list is empty if they are read
  // from the tensor in `tap_slot`, where the sets of two items lie `tap_stride` apart.
  std::vector<double> taps;
  int tap_slot;
  int64 tap_stride;
  double bias;
  std::vector<Step> steps;
  // For each slot, the number of its elements if the steps write it, and else 0.
  Sizes written;

  Level level(bool is_first) const {
    return is_first ? Level{true, lengths[0], lengths[1]} : Level{false, lengths[2], lengths[2]};
  }
  int first_tap(const Level& level) const { return level.is_first ? 0 : lengths[0] + lengths[1]; }
  Line line(int length, const Level& level) const {
    return {length, round_up(length, level.group()), repeats};
  }
};

cpu::Program plan_on_cpu(const TreeProblem& problem, const std::string& instruction_set);

// Returns nothing if a step has more blocks than a grid holds, or sizes beyond the kernels' 32
// bits.
std::optional<Plan> plan_on_gpu(const TreeProblem& problem, const DeviceLimits& limits);

}  // namespace ptwt::dualtree
