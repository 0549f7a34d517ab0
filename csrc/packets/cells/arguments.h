// Packet cells: several packet levels of two-tap filters along two axes, in one launch.
// packets/problem.hpp explains stacks and paths, and cuda/device/arguments.h items, lanes and
// views.
//
// The family takes 2 to 5 levels (to 4 in float64). The taps of both axes are fixed, or both are
// tensors. Where a level has an odd length, the mode must extend it by a multiple of its last
// sample.
//
// With two taps, a *cell* of 2^levels by 2^levels samples makes one coefficient of every band, and
// overlaps no other cell. A block of 256 threads owns up to 32 KB of consecutive cells. A thread
// takes a *line* of a cell through all levels in its registers, and does up to four lines on each
// side of a barrier. On the side of the signal a line is a column, so that neighbouring threads
// have neighbouring samples. On the side of the bands it is a row, and neighbouring threads have
// neighbouring cells, and so neighbouring coefficients of one band. Shared memory turns columns
// into rows.
//
// Example: three levels down a float32 image of 256 by 256. A cell has 8 by 8 samples, and a block
// 128 cells. One spare element after each row of a cell avoids bank conflicts:
//
//             cell 0        cell 1        cell 2              cell 127
//   row 0   | 0 ... 7   . | 9 ... 16  . | 18 ... 25 . | ... | 1143 ... 1150 . |
//   row 1   | 1152 ...
//   ...
//   row 7   | 8064 ...
//
// In block 0, line 21 = 2 * 8 + 5 on the side of the signal is column 5 of cell 2: the first 8
// samples of the image's column 21. Its thread filters them along y, and writes result i to element
// 23 of row i. After the barrier, line 130 = 1 * 128 + 2 is row 1 of cell 2, in the elements 1170
// to 1177. Its thread filters them along x. Result i is coefficient (0, 2) of the band whose path
// is 1 along y and i along x, where the first level is bit 0.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

constexpr int kMaxCellLevels = 5;

struct PacketCellAxis {
  TapView taps;
  int length;      // that of the signal
  Divisor cells;   // how many lie along the axis, which is the length of a band
  bool completes;  // some entry of odd_weight is not 0
  // If the input of a level has an odd length, the position after its end is its last sample times
  // this. It is 0 for an even length.
  int odd_weight[kMaxCellLevels];
  // What each path along this axis adds to a band's address, in elements. The first level is bit 0.
  int64 band_offset[1 << kMaxCellLevels];
};

// The items of `batch` are cells, numbered by (item, y, x, lane) with the last fastest.
struct PacketCellsArguments {
  Batch batch;
  PacketCellAxis axis[2];  // y, then x
  Divisor lanes;
  // On the side of the signal, 2^log_lanes neighbouring threads take the same column of consecutive
  // cells, because those are neighbouring lanes.
  int log_lanes;
  View<int, 2> signal;
  View<int, 2> bands;
};

}  // namespace ptwt
