// Wavelet packets, for both back ends. ptwt_fast/_transforms/packets/reference.py defines the maps
// and the orders. This file turns them into problems of the decimated transform, whose tensors
// are views of stacked bands.
//
// A packet level splits every band again. The bands after some number of levels, the *depth*, lie
// along one more axis of one tensor, a *stack*. A *pass* takes the bands of one stack, the
// *parents*, to their *children* in a deeper one, and sees the parents as one more batch axis. A
// child's *path* along an axis has a bit for each level of the pass, which is 1 for high-pass.
//
// In frequency order the children of a parent at an odd place come in reverse. So each *parity* of
// the parents gets a pass of its own. From depth 2 to depth 3 along one axis, with L for low-pass
// and H for high-pass:
//
//   parent            0     1     2     3
//   place of child    0 1   2 3   4 5   6 7
//   natural order     L H   L H   L H   L H    one pass
//   frequency order   L H   H L   L H   H L    a pass for the parents 0 and 2, and one for 1 and 3
//
// A pass of one level runs on the kernels of the decimated transform. On the GPU, two families fuse
// several levels: see rows/arguments.h for long filters, and cells/arguments.h for two taps.
#pragma once

#include <vector>

#include "common/layout.hpp"

namespace ptwt {

// A variation of the natural order. A child's index has a digit for each level, and in natural
// order that digit is the number of its band, with the first level foremost.
struct BandOrder {
  std::vector<int> digits;    // by the number of a band; empty if each has its own number
  std::vector<bool> negated;  // likewise; empty if every band keeps its sign
  bool last_level_first = false;

  int digit(int band) const { return digits.empty() ? band : digits[band]; }
  bool has_signs() const;
  // Whether each axis has a bit of the digits to itself, which is 1 for high-pass. A child's
  // address is then a sum of what its paths along the axes add.
  bool is_separable() const;
};

// One call of a packet map. Its slots are the signal, the stacked bands, the tap tensors and the
// scratch tensors.
struct PacketProblem {
  Problem cascade;    // it has two sets of strides: the signal's, and those within a band
  int64 band_stride;  // between two bands of the stack, in elements
  bool by_frequency;  // the bands are in frequency order, and `order` is the default
  BandOrder order = {};
};

// The stack of depth 0 is the signal.
struct Stack {
  int slot;
  int depth;
  Sizes strides;  // within a band
  int64 band_stride;
};

struct Pass {
  Problem first_level;  // the pass's first level, as if its bands lay in the deeper stack
  int levels;
  int64 band_stride;  // that of the deeper stack
  bool by_frequency;
  BandOrder order;
  int depth;       // that of the deeper stack
  int parities;    // a bit for each filter, the last one lowest: its parents are at odd places
  Place parents;   // the first parent
  Place children;  // the first place among that parent's children

  // These two take the number that a child has among its siblings in natural order. Its offset
  // counts elements from `children`.
  int64 child_offset(int64 child) const;
  bool is_negated(int64 child) const;

  // The bit that a transformed axis of the signal has in the number of a band.
  int bit_of(int axis) const;

  // What a child's path along one of those axes adds to its offset, if the order is separable. The
  // first level is the path's highest bit.
  int64 path_offset(int axis, int64 path) const;

  // Where each given slot of `first_level` lies, for a packet kernel. Every band's slot lies at
  // `children`, and the kernel finds the bands from there.
  std::vector<Place> places() const;
  // The same for a pass of one level on the decimated transform's kernels, which take each band.
  std::vector<Place> places_of_bands() const;
};

class PacketLayout {
 public:
  // Throws std::invalid_argument if the problem contradicts itself.
  explicit PacketLayout(const PacketProblem& problem);

  int given_slots() const { return given_slots_; }
  // The size of the stack of a depth.
  int64 elements(int depth) const;

  // The stack of a depth. Those between the signal and the result are dense, and lie in the first
  // or the second scratch slot, as `turn` is even or odd.
  Stack stack(int depth, int turn) const;

  // The passes that together take one stack to a deeper one.
  std::vector<Pass> passes(const Stack& parents, const Stack& children) const;

 private:
  Sizes band_shape(int depth) const;

  const PacketProblem& problem_;
  int given_slots_;
  std::size_t outer_axes_;  // how many axes lie outside all transformed ones in memory
};

}  // namespace ptwt
