// The parameters of the kernel of teams. features/teams/recipe.h describes the family.
#pragma once

#include "cuda/device/arguments.h"
#include "features/teams/recipe.h"

namespace ptwt::teams {

constexpr int kLargestTeam = 512;
constexpr int kMaxBatchAxes = 6;

// Groups of several warps add up their sums through the start of shared memory. It has two sets of
// so many values for each warp. The workspaces follow.
constexpr int kSumsAtOnce = 4;
PTWT_INLINE constexpr int exchange_size(int threads) { return 2 * kSumsAtOnce * (threads / 32); }

// A chunk of the MODWT is `chunk` results that lie 2^level apart. So a level's last chunks overrun
// its span by up to chunk * 2^level, and the deep levels take short chunks instead.
PTWT_INLINE constexpr bool takes_long_chunks(int chunk, int level, int longest) {
  return level == 0 || longest >> level >= 4 * chunk;
}
PTWT_INLINE constexpr int short_chunk(int filter_length) { return filter_length > 4 ? 3 : 1; }

struct BatchView {
  void* data;  // null for a tensor that the call does not have
  int64 stride[kMaxBatchAxes];
};

struct Arguments {
  Recipe<int> recipe;
  int rows;
  int axes;
  Divisor size[kMaxBatchAxes];  // of the batch's axes, innermost first
  BatchView tensor[kRoles];
  int64 sample_stride;  // of the signal
  bool adds;            // the gradient has the type of the sums, and is added to
  int log_team;         // a team has 2^log_team threads
  void* scratch;        // a workspace for each block, if they are not in shared memory
};

}  // namespace ptwt::teams
