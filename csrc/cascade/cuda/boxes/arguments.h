// Boxes: one or more levels of small images or volumes in one launch. This file describes the
// family and holds its parameters. common/boundary.h explains margins and folds; F is the length of
// a filter.
//
// WHICH PROBLEMS. A small image is mostly margin, which tiles share out badly. Boxes take up to
// four levels of images or two of volumes, without lanes, with one fixed wavelet of up to 20 taps
// on all axes. The rows of each tensor have to be evenly spaced through all items, and three boxes
// have to fit in shared memory. Two-tap filters are taken only if a margin folds. No axis is longer
// than:
//
//                        images, one level   images, several levels   volumes
//   down                        64                     64               18
//   up, with a fold             64                     48               18
//   up, without a fold       not taken                 16           not taken
//
// BLOCKS AND THREADS. A block of 128 threads owns some whole items (its *boxes*), and keeps them in
// shared memory from the first load to the last store. A *pass* filters one axis at one level;
// going down, x comes first. In a pass a thread owns one *line* along that axis at a time, and
// walks it from end to end. So all threads do the same at the same time, margins included. The
// *ends* of a line are its first F - 2 positions and its last F. They hold both margins, and are
// read through a table; the *middle* between them needs no test.
//
// SHARED MEMORY. Each level has a buffer, and its passes take turns between that and a spare one,
// such that the last pass ends in the level's own. A buffer holds bands one after another, each as
// the rows of all the block's items, at an odd pitch. A pass doubles the bands, and puts the high
// ones after the low ones, so they end up in the order of their numbers.
//
// EXAMPLE. Two levels down of 16 x 16 images, F = 4, ten to a block: the bands are 9 and 6 long.
//
//   offset       0                    2880                 6120                7800
//                | spare              | level 1            | level 2           |
//   load                               16 x 16, pitch 17
//   pass 0 (x)    2 bands of 16 x 9
//   pass 1 (y)                         4 bands of 9 x 9
//   pass 2 (x)    2 bands of 9 x 6
//   pass 3 (y)                                              4 bands of 6 x 6
//
// Pass 1 has 2 * 10 groups of 9 lines. Line 100 is column 1 of group 11, which is band 1 of item 1.
// Its 16 samples lie 9 apart from 11 * 144 + 1 on. Its low band goes to 2880 + 11 * 81 + 1, and its
// high band 20 * 81 further. Its ends are the positions -2, -1 and 14 to 17, which in the mode
// symmetric are the samples 1, 0 and 14, 15, 15, 14.
#pragma once

#include "cascade/cuda/rows/arguments.h"

namespace ptwt {

constexpr int kMaxBoxPasses = 8;
constexpr int kMaxBoxTensors = 16;
constexpr int kMaxBoxEnds = 176;

// One level along one axis, for all lines of a block. Lines lie side by side in *groups* of
// `width`, and a buffer's pitch leads from one group to the next. Along x, each row is a group of
// one line.
struct BoxPass {
  int lines;
  Divisor width;
  int stride;        // between the values of a line, in both buffers
  RowBuffer fine;    // the samples
  RowBuffer coarse;  // the low band
  int to_high;       // from the low band to the high band
  int length;
  int band_length;
  int first_end;  // where the ends of this pass begin in BoxesArguments::end
  int middle;     // the first sample after the F - 2 leading ends
  // Bit i of `inside` says that end i is a sample of the line. Bit i of `folded` says that it lies
  // in a margin, and has a weight.
  uint64 inside;
  uint64 folded;
  // These two are those of Axis.
  bool only_copies;
  bool extrapolates;
};

// The sample that an end is made from, and its weight: an Extension without its anchors, in the
// form that takes the fewest instructions.
struct alignas(8) BoxEnd {
  int sample;
  float weight;
};

// A tensor as rows along x, so that the copies of the family of rows can move it. The `item_stride`
// of its view therefore leads from row to row.
struct BoxTensor {
  RowTensor rows;
  int rows_per_item;
};

struct BoxesArguments {
  Batch batch;
  TapView taps;
  int passes;  // the entries of `pass`, which are in the order of the down map
  int bands;
  BoxPass pass[kMaxBoxPasses];
  BoxTensor tensor[kMaxBoxTensors];  // the signal, and then the bands
  // The 2F - 2 ends of each pass. Passes with the same length and mode share theirs.
  BoxEnd end[kMaxBoxEnds];
  // The weight of the first sample in each end. In a mode that extrapolates, the weights add up to
  // 1, which gives that of the last sample.
  signed char onto_first[kMaxBoxEnds];
};

}  // namespace ptwt
