// The dual tree's kernels. There are three pairs of them, each with a down and an up kernel.
//
// ROWS take up to four levels along one axis. A *team* of threads owns a segment of one row: a long
// row gets whole blocks, and short rows share one. The team copies what it reads into shared
// memory, and each level leaves its result there for the next. A segment makes a *margin* of groups
// to either side of its own, as far as the levels after it read. With 10 taps and three levels:
//
//   down, level 1    15 | 1024 groups of 2 | 15        segment 1 makes the groups 1009 to 2062,
//         level 2     5 |  512 groups of 4 |  5        then 507 to 1028,
//         level 3     0 |  256 groups of 4 |  0        and then 256 to 511.
//
// PLANES take one level along two axes, y and x. A *strip* is a few rows of groups, and a *tile* is
// a range of groups along x. A block owns one tile of one or more consecutive strips, which may
// belong to different images. First each thread filters a column along y, reading global memory
// straight into its registers. Then it filters along x, from shared memory:
//
//                 strip 0               strip 1
//   thread      | 0 ............. 133 | 134 ........... 267 |     for 128 samples and 7 taps
//   position x  | -3 ............ 130 | -3 ............ 130 |
//   row 0       | low band along y, half 0 of group 0 ...   |
//   row 1       | low band along y, half 1                  |
//   row 2, 3    | high band along y                         |     and so on for each group
//
// Going down, a thread then owns some cells of one column: thread 134 + 64 + 5 has group 5 of the
// rows 1, 3, 5 and 7 of strip 1. It applies the butterfly and the ending as it stores them. Going
// up, a thread owns a column of cells in both passes, and undoes the butterfly as it loads them.
//
// COLUMNS take one level along the outermost of three axes, z. A thread owns a strip of one column,
// in registers. Planes do the rest of the level. They take the two slices of a pair along z at
// once, since a cell has corners in both. Between the two kernels lies a scratch tensor
// (items, 2 bands, pairs, 2 slices, y, x).
#pragma once

#include "cuda/device/arguments.h"
#include "dualtree/level.h"

namespace ptwt::dualtree {

// If the taps are in memory, an item's begin `item_stride` elements after those of the item before.
struct TapTensor {
  void* data;
  int64 item_stride;
};

constexpr int kRowThreads = 128;
constexpr int kMostFusedLevels = 4;

struct RowLevel {
  Line line;
  void* high;  // null if the level's high band is not kept
  int margin;
  // A *buffer* holds the level's signal going down, and one of its bands going up. It begins
  // `reach` elements before the segment. The offsets count from the team's part of shared memory.
  int reach;
  int buffer;
  int high_buffer;
};

struct RowArguments {
  void* signal;
  void* low;
  TapTensor first_taps;
  TapTensor later_taps;
  RowLevel level[kMostFusedLevels];  // from the finest
  int levels;
  bool has_first;
  int teams;  // in the whole grid
  Divisor segments;
  int segment_groups;  // of the finest level; each further level has half as many
  int team_shift;      // a team has 2^team_shift threads
  int team_elements;
};

constexpr int kDownThreads = 320;
constexpr int kUpThreads = 160;
constexpr int kPlaneSharedBytes = 40 * 1024;

// Returns how many rows of groups make a strip of planes. They fill kPlaneSharedBytes, in which a
// column has 4 elements for each group going down, and for each position going up.
PTWT_INLINE constexpr int strip_groups(bool is_down, int rank, int group, int real_bytes) {
  const int per_group = 4 * (is_down ? kDownThreads : kUpThreads * group) * (rank - 1);
  return kPlaneSharedBytes / real_bytes / per_group;
}

// The counterpart of Channels in problem.hpp.
struct ChannelView {
  void* data;
  int64 batch_stride;
};

struct PlaneArguments {
  void* signal;  // with three axes, the scratch tensor
  void* low;
  void* high;
  TapTensor taps;
  Line y, x;
  int strips;  // in the whole grid
  int strips_per_block;
  Divisor columns;  // the threads of one strip
  Divisor tile_groups;
  Divisor tiles;
  Divisor image_strips;
  Divisor z_pairs;
  // Only the endings of scattering read these.
  Divisor channels;
  ChannelView means;
  ChannelView magnitudes;
  double bias;
};

constexpr int kColumnThreads = 256;
constexpr int kColumnPositions = 16;  // in a strip

struct ColumnArguments {
  void* signal;
  void* bands;
  TapTensor taps;
  Line z;
  int threads;    // in the whole grid
  Divisor slice;  // the number of elements at one z
  Divisor strips;
};

}  // namespace ptwt::dualtree
