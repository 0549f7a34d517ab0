// The table and the spectra of filters whose taps lie on a GPU, and which the host does not read.
// ../cuda/arguments.h describes the kernels that filter with them.
//
// The host cannot sort such filters into groups. So every group lists every filter, and the table
// leaves a scale out of all groups but the first that reaches far enough. A group's spectrum of a
// filter without scales is never read, and so it is not written either.
//
// A correlation multiplies by the inverse transform of the taps, divided by the size. A short
// window or a piece takes one FFT. A long window first takes the outer passes of ../cuda/long.cuh,
// in place, and so gets its frequencies in the order of the signal's.
//
// For example, let the groups reach 128 and 1,024 samples, and three real scales have the spans 20,
// 300 and 40. Each group has two filters, with the scales (0, 1) and (2, none). The table gives the
// first group (0, none) and (2, none), and the second (none, 1) and (none, none).
#pragma once

#include "continuous/cuda/arguments.h"

namespace ptwt::bank {

// The slots of a plan: the taps as (scales, 2 * taps_reach + 1), a 64-bit span for each scale, and
// the two results. A filter of span L has taps at the lags from -ceil(L / 2) to floor(L / 2). The
// span -1 marks a scale that is not valid.
enum SpectraSlot { kGivenTaps, kGivenSpans, kMadeFilters, kMadeSpectra, kSpectraSlots };

// What is the same for all groups.
struct DeviceFilters {
  int scales;
  int64 taps_reach;
  bool is_complex;  // whether the taps are
  bool is_paired;
  bool is_down;  // going up, the taps are reversed and conjugated
};

struct SpectraArguments {
  void* tensor[kSpectraSlots];  // the two results begin at the group's first filter
  int64 first_block;
  DeviceFilters bank;
  int filters;
  // The group takes the scales that reach further than `shorter_reach`, up to `reach`. The last
  // group takes all that are left, without their taps beyond its reach.
  int shorter_reach, reach;
  bool is_last;
  // Each filter has so many short windows. Window w gets the taps from w * piece_taps on.
  int windows, piece_taps;
  // For a long window: its size, and that of the windows which an outer pass splits.
  int long_size, pass_size;
  bool is_split;  // the launch goes on with what an outer pass has left in the spectra
};

}  // namespace ptwt::bank
