// What a planner hands to the launcher in driver.hpp.
//
// A plan is a list of launches whose parameters are complete but for the tensors' addresses. It is
// made once for a shape and a layout, and then run with the addresses of each call. A tensor's
// place in that list of addresses is its *slot*.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "common/problem.hpp"

namespace ptwt {

// All that a planner knows about the GPU.
struct DeviceLimits {
  int multiprocessors;
  int shared_bytes_per_block;
  int64 blocks_per_launch;
  int architecture;  // 90 for sm_90
};

// An instruction to write an address into a launch's parameters when the plan is run. The address
// of `slot`, plus `byte_offset`, goes to byte `position` of Launch::parameters. The kernel relies
// on its being a multiple of `alignment`.
struct Patch {
  std::size_t position;
  int slot;
  int64 byte_offset;
  int alignment;
};

struct Launch {
  // The header defines the kernel's template, and its path is relative to csrc/.
  std::string header;
  // NVRTC compiles this instantiation, such as "ptwt::points_down<float, false>".
  std::string kernel;
  int64 blocks;
  int threads;
  int shared_bytes;
  // This describes the planner's choices in words, for the debug log.
  std::string summary;
  // A planner sets this if the kernel uses instructions that only one architecture has, such as the
  // wgmma of sm_90a. It must first check DeviceLimits::architecture.
  bool is_architecture_specific;
  // The kernel's parameters lie one after another in these bytes, and begin at these positions.
  std::vector<char> parameters;
  std::vector<std::size_t> parameter_positions;
  std::vector<Patch> patches;
};

struct Plan {
  std::vector<Launch> launches;
  // The caller has tensors for the first slots: the signal, the bands and any taps.
  int given_slots;
  // It allocates a scratch tensor of so many elements for each further slot.
  Sizes scratch_sizes;
};

}  // namespace ptwt
