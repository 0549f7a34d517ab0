// The parameter structs of boxes.cuh. See cuda/device/arguments.h.
#pragma once

#include "cascade/cuda/rows/arguments.h"

namespace ptwt {

constexpr int kMaxBoxPasses = 8;
constexpr int kMaxBoxTensors = 16;
constexpr int kMaxBoxEnds = 176;

// One level along one axis, for all lines of a block. Lines lie side by side in *groups* of
// `width`, and a buffer's pitch leads from one group to the next.
struct BoxPass {
  int lines;
  Divisor width;
  int stride;  // along a line
  RowBuffer fine;
  RowBuffer coarse;  // of the low band
  int to_high;
  int length;
  int band_length;
  int first_end;  // in BoxesArguments::end
  int middle;     // the sample at which the positions between the ends begin
  // A bit for each end that is a sample, and for each other one that has a weight.
  uint64 inside;
  uint64 folded;
  bool only_copies;
  bool extrapolates;
};

// An Extension without its anchors, in the form that takes the fewest instructions.
struct alignas(8) BoxEnd {
  int sample;
  float weight;
};

// A tensor as rows along x. Its view steps from row to row where others step from item to item.
struct BoxTensor {
  RowTensor rows;
  int rows_per_item;
};

struct BoxesArguments {
  Batch batch;
  TapView taps;
  int passes;  // in the order of the down map
  int bands;
  BoxPass pass[kMaxBoxPasses];
  BoxTensor tensor[kMaxBoxTensors];  // the signal, and then the bands
  // The *ends* of a line are its first F - 2 positions and its last F. They hold both margins.
  BoxEnd end[kMaxBoxEnds];
  // Extension::first. In a mode that extrapolates, the weights add up to 1.
  signed char onto_first[kMaxBoxEnds];
};

}  // namespace ptwt
