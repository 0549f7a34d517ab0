// Cells: one level of two-tap filters, such as Haar's, along one to three axes. This file describes
// the family and holds its parameters.
//
// WHICH PROBLEMS. Cells take any dtype, with or without lanes, if 32-bit offsets reach through one
// item. The bands have to lie alike (see Step), and the taps of the axes have to be all fixed or
// all tensors. An axis of odd length has to be completed with zero or with a multiple of its last
// sample, which rules out the modes reflect, periodic, smooth and antireflect there.
//
// BLOCKS AND THREADS. A *cell* is the 2^d samples (its *corners*) that make one coefficient of each
// of the 2^d bands. Cells do not overlap, so a thread needs nothing but its registers. A *group* is
// one cell, or as many neighbours along x as move in accesses of up to 16 bytes. The groups of one
// outer index are numbered by (item, z, y, x, lane), the last fastest. A block of 256 threads owns
// consecutive groups, and a thread owns one to four of them, 256 apart.
//
//                a group of two cells          row j of the bands
//                                              0: | A | B |   low along y and x
//   row 2j       | a  a | b  b |      down     1: | A | B |   high along x
//   row 2j + 1   | a  a | b  b |     ----->    2: | A | B |   high along y
//                                              3: | A | B |   high along both
//
// EXAMPLE. In float32 images of 512 x 512, a group has two cells, and an image 256 x 128 groups.
// Thread 232 of block 128 owns group 33000 = (1 * 256 + 1) * 128 + 104. It loads the columns 416 to
// 419 of the rows 2 and 3 of image 1, as two vectors, and stores the columns 208 and 209 of row 1
// of each band.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

constexpr int kCellsThreads = 256;

struct CellAxis {
  TapView taps;
  int length;      // of the signal
  int odd_weight;  // beyond the end of an odd axis lies its last sample times this
  Divisor groups;  // along this axis
};

struct CellsArguments {
  CellAxis axis[kMaxFusedAxes];
  int groups;  // the number of groups in one outer index
  Divisor lanes;
  Divisor blocks_per_outer;
  Divisor outer_minor;  // the size of outer axis 1
  View<int, kMaxFusedAxes> signal;
  // Bit 0 of the index says high-pass along x, bit 1 along y, and bit 2 along z.
  View<int, kMaxFusedAxes> band[1 << kMaxFusedAxes];
};

}  // namespace ptwt
