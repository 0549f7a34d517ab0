// The gradients of a cascade's taps, together with that of its data. This file describes the method
// and the tiles, which both back ends share. common/boundary.h explains positions, margins and the
// fold. F is the length of the filters.
//
// THE METHOD. Both maps are derivatives of one number, the inner product of some bands with
// down(signal). In the backward pass of the down map the bands are gradients, and in that of the up
// map the signal is one. The gradient of the taps is the same function of the two either way, so
// one kernel serves both.
//
// A *pass* is one level along one axis. Passes are numbered in the order of the down map: level by
// level, and within a level from the innermost axis outwards. Pass p filters buffer p into buffer
// p + 1. A tile is worked on in four phases:
//
//   1. Load the bands, and go up through the passes. Each buffer then holds the derivative of the
//      inner product by what the down map would put there.
//   2. Store buffer 0 if up(bands) is wanted, and load the signal in its place.
//   3. Go down through the passes. A coefficient's window, times the derivative that lies in the
//      coefficient's place, is a term of the taps' gradient. The coefficient then takes that place.
//   4. Store the bands if down(signal) is wanted.
//
// SEGMENTS. An axis that does not fit a tile is cut into overlapping segments, as the family of
// rows does it (cascade/cuda/rows/block.cuh), and a tile is a segment of each axis. A segment is
// transformed as if it were the whole axis, so its results are wrong near a *false end*. It stores
// and sums only its *share*, which a halo keeps away from those ends. If the mode wraps, the first
// and the last segment are the axis with its middle cut out, so that they hold both true ends.
//
// EXAMPLE. One level of 4 taps on a 100 x 128 image in the mode symmetric, with y cut into three
// segments of 36. The second holds the samples 34 to 69, and its share is 36 to 69:
//
//   buffer   holds                                  with room for the margins of
//   0        the signal, 36 x 128                   x: the positions -2 to 129
//   1        2 bands of 36 x 65, filtered along x   y: the positions -2 to 37
//   2        4 bands of 19 x 65                     nothing
//
// Pass 0 sums the terms of the rows 2 to 35 of buffer 1, and pass 1 those of the rows 1 to 17 of
// buffer 2.
#pragma once

#include "common/dilation.h"

namespace ptwt::taps {

constexpr int kMaxAxes = 3;
constexpr int kMaxPasses = 10;
constexpr int kMaxBands = 16;
// No axis is longer than this.
constexpr int kLongest = 1 << 30;

// How an axis is cut into segments. All members but `count` are in samples of the signal. In a
// decimated cascade they are multiples of 2^levels, so a segment decimates in step with the axis.
struct Cut {
  int count;    // 1 for a whole axis
  int removed;  // the length of the axis less that of a segment
  int head;     // where the first share ends
  int tail;     // where the last share begins
  int stride;   // the length of each share between those two
  int halo;     // how far a segment begins before its share
  // Where the middle of the axis is missing from the first and the last segment. Both are 0 unless
  // the mode wraps.
  int first_seam;
  int last_seam;
};

// One segment of an axis. Its indices count from its own first sample.
struct Segment {
  int begin;  // of the share
  int end;    // of the share; that of the last segment lies beyond the segment
  // Index i is sample i of the axis if it lies before the seam, and sample i + offset if not.
  int seam;
  int offset;
  bool true_end[2];  // by side

  Segment() = default;

  PTWT_INLINE Segment(const Cut& cut, int index) {
    const bool is_first = index == 0;
    const bool is_last = index + 1 == cut.count;
    const int from = is_first ? 0 : lesser(cut.head + (index - 1) * cut.stride, cut.tail);
    const int origin = is_first ? 0 : is_last ? cut.removed : lesser(from - cut.halo, cut.removed);
    begin = from - origin;
    end = is_last ? kLongest : lesser(cut.head + index * cut.stride, cut.tail) - origin;
    seam = is_first ? cut.first_seam : is_last ? cut.last_seam : 0;
    offset = seam > 0 ? cut.removed : origin;
    true_end[kLeft] = is_first || seam > 0;
    true_end[kRight] = is_last || seam > 0;
  }

  // The same segment of a band that has been decimated so many times.
  PTWT_INLINE Segment halved(int times) const {
    Segment result = *this;
    result.begin >>= times;
    result.end >>= times;
    result.seam >>= times;
    result.offset >>= times;
    return result;
  }

  PTWT_INLINE bool shares(int index) const { return index >= begin && index < end; }
  PTWT_INLINE bool has_true_end() const { return true_end[kLeft] || true_end[kRight]; }
  PTWT_INLINE int in_axis(int index) const { return index < seam ? index : index + offset; }
};

// The bands between two passes. Arrays have an entry for each axis, outermost first. The bands lie
// in the order of their numbers, in which bit 0 says high-pass along the innermost axis. Of a
// buffer that ends a level, the next pass reads only band 0.
struct Buffer {
  int offset;  // of index 0 of band 0; margins lie before it
  int band_stride;
  int stride[kMaxAxes];  // 1 along the innermost axis
  int length[kMaxAxes];
};

// The memory of one *row*: the tile of one index of the batch.
struct TileLayout {
  int levels;
  int size;  // in elements
  Cut cut[kMaxAxes];
  Buffer buffer[kMaxPasses + 1];
};

// The margin positions of a line are numbered as *slots*, from left to right.
PTWT_INLINE constexpr int position_of_slot(int slot, int shift, int length) {
  return slot + shift + (slot + shift < 0 ? 0 : length);
}

}  // namespace ptwt::taps
