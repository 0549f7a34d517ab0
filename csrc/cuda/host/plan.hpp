// What the planner hands to the launcher.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "common/problem.hpp"

namespace ptwt {

struct DeviceLimits {
  int multiprocessors;
  int shared_bytes_per_block;
  int64 blocks_per_launch;
  int architecture;  // 90 for sm_90
};

// An address in the parameters, which is known only when the plan is run.
struct Patch {
  std::size_t position;  // in Launch::parameters
  int slot;
  int64 byte_offset;
  int alignment;  // that the kernel relies on
};

struct Launch {
  std::string header;  // that defines the kernel template, relative to csrc/
  std::string kernel;  // its instantiation, in namespace ptwt
  int64 blocks;
  int threads;
  int shared_bytes;
  std::string summary;  // the planner's choices, for people
  // Whether the kernel uses instructions that only this very architecture has, such as the wgmma
  // of sm_90a. Its planner has looked at DeviceLimits::architecture.
  bool is_architecture_specific;
  std::vector<char> parameters;
  std::vector<std::size_t> parameter_positions;
  std::vector<Patch> patches;
};

struct Plan {
  std::vector<Launch> launches;
  int given_slots;      // signal, bands and tap tensors
  Sizes scratch_sizes;  // in elements
};

}  // namespace ptwt
