// Packet cells: several packet levels of two-tap filters in one launch. packets/problem.hpp
// explains stacks, paths and orders, and cuda/device/arguments.h items, lanes and views. There are
// two kernels: packet_cells for images, which is described here, and whole_cells further down.
//
// In both, the taps of the axes are all fixed or all tensors. Where a level has an odd length, the
// mode must extend it by a multiple of its last sample. packet_cells takes 2 to 5 levels (to 4 in
// float64) along two axes, in a separable order without signs.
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
};

// The items of `batch` are cells, numbered by (item, y, x, lane) with the last fastest.
struct PacketCellsArguments {
  Batch batch;
  PacketCellAxis axis[2];  // y, then x
  // What each path along an axis adds to a band's address, in elements. The first level is bit 0.
  int64 band_offset[2][1 << kMaxCellLevels];
  Divisor lanes;
  // On the side of the signal, 2^log_lanes neighbouring threads take the same column of consecutive
  // cells, because those are neighbouring lanes.
  int log_lanes;
  View<int, 2> signal;
  View<int, 2> bands;
};

// ---- whole cells: the same, with a thread for each cell

// This kernel takes cells of up to 64 samples along one to three axes, such as two levels of a
// volume, in any order and with any signs. A block of 128 threads owns consecutive cells. A thread
// owns one cell, or up to four small ones, and takes it through all levels in its registers. The
// samples of a cell are numbered by (z, y, x) with the last fastest, and are filtered in place. The
// place of each result in the stack, and its sign, are known at compile time.
//
// Example: two levels down bfloat16 volumes of 16 x 512 x 512, which have 4 x 128 x 128 cells.
// Thread 5 of block 129 owns cell 16517 = (1 * 128 + 1) * 128 + 5. It loads the columns 20 to 23 of
// the rows 4 to 7 of the planes 4 to 7, as 16 vectors. Its value 9 = (0 * 4 + 2) * 4 + 1 ends up
// high-pass along x at level 1, and along y at level 2. That is band 1 * 8 + 2 in natural order,
// and the thread stores coefficient (1, 1, 5) of it.
//
// Only the *turning* variant has shared memory. It goes up to rows that are not aligned, where a
// store of one column of each cell would fill only a part of each sector. So the block gathers the
// rows of its cells, and each thread then stores single columns, neighbouring ones in a warp:
//
//              cell 0    cell 1          cell 127
//   row 0    | 0 1 2 3 | 4 5 6 7 | ... | 508 ... 511 |    thread t stores the columns t, t + 128,
//   ...
//   ...
//   row 15   | 7680 ...
constexpr int kWholeCellsThreads = 128;
constexpr int kMaxWholeCellBits = 6;  // a cell has up to 2^6 samples

// The items of `batch` are cells, numbered by (item, z, y, x, lane) with the last fastest.
struct WholeCellsArguments {
  Batch batch;
  PacketCellAxis axis[kMaxFusedAxes];  // a step with fewer axes has the last ones
  Divisor lanes;
  unsigned band_stride;  // the unit in which the kernel knows the places of the bands
  View<int, kMaxFusedAxes> signal;
  View<int, kMaxFusedAxes> bands;
};

}  // namespace ptwt
