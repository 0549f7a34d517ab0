// The kernel that extends one axis by a mode, or folds the margins back. rule.h defines both maps,
// and cuda/device/arguments.h explains items, lanes and views.
//
// Nearly all results are plain copies. The others, the *edge*, lie at both ends of the axis and
// follow the rule of the mode. Each of the two kinds is numbered by (item, index, lane) within a
// *group* of items, the last fastest. A block owns a *tile* of consecutive numbers of one kind:
//
//   a tile of copies    2048 results. A thread owns 8, which lie 256 apart, and has their loads in
//                       flight together.
//   a tile of the edge  256 results, one for each thread. It may have to add up a whole margin, so
//                       these tiles are started first.
//
// There is no shared memory.
//
// Example: 3 lanes, 1000 samples, and margins of 8 and 12, going down. Thread 5 of tile 2 of the
// copies begins with number 2 * 2048 + 5 = 4101 = (1 * 1000 + 367) * 3 + 0, which is position 367
// of item 1, in lane 0. Thread 30 of tile 0 of the edge has number (0 * 20 + 10) * 3 + 0. That is
// index 10 of the edge, which passes over the copies, and so is position -8 + 10 + 1000 = 1002.
#pragma once

#include "cuda/device/arguments.h"
#include "stationary/extension/rule.h"

namespace ptwt {

constexpr int kExtensionThreads = 256;
constexpr int kExtensionCopies = 8;  // of each thread

struct ExtensionArguments {
  Batch batch;  // items_per_block is the size of a group
  ExtendedAxis<int> axis;
  Copies<int> copies;
  View<int, 1> input;
  View<int, 1> output;
  Divisor lanes;
  // These count the indices of each kind along the axis. A kind that has none has no tiles either.
  Divisor copy_indices;
  Divisor edge_indices;
  Divisor tiles;  // of each group; those of the copies have the lower numbers
  int copy_tiles;
};

}  // namespace ptwt
