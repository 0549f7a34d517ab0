// The packet maps, as problems of one level whose tensors are views of stacked bands.
// ptwt_fast/_transforms/packets/reference.py defines the maps and the two orders.
//
// The bands after some levels, the *depth*, form a *stack*. A *pass* takes the bands of one stack,
// the *parents*, to a deeper one, and sees them as more batch axes. In frequency order the children
// of a parent at an odd place come in reverse, so each parity gets a pass of its own.
#pragma once

#include <vector>

#include "common/layout.hpp"

namespace ptwt {

// Its slots are the signal, the stacked bands, the tap tensors and the scratch tensors.
struct PacketProblem {
  Problem cascade;  // its strides are the signal's, and those within a band
  int64 band_stride;
  bool by_frequency;
};

struct Stack {
  int slot;
  int depth;
  Sizes strides;
  int64 band_stride;
};

struct Place {
  int slot;
  int64 byte_offset;
};

struct Pass {
  Problem first_level;  // as if its bands lay in the deeper stack
  int levels;
  int64 band_stride;
  bool by_frequency;
  int depth;     // of the deeper stack
  int parities;  // of the parents, numbered as bands are
  Place parents;
  Place children;

  // In elements from `children`: what the path along the axis of a filter adds to a band's place.
  int64 path_offset(std::size_t filter, int64 path) const;

  // For each given slot of `first_level`. With several levels, all bands stand for `children`.
  std::vector<Place> places() const;
};

class PacketLayout {
 public:
  // Throws std::invalid_argument if the problem contradicts itself.
  explicit PacketLayout(const PacketProblem& problem);

  int given_slots() const { return given_slots_; }
  int64 elements(int depth) const;

  // Between the signal and the result, stacks take turns in the first two scratch slots.
  Stack stack(int depth, int turn) const;

  std::vector<Pass> passes(const Stack& parents, const Stack& children) const;

 private:
  Sizes band_shape(int depth) const;

  const PacketProblem& problem_;
  int given_slots_;
  std::size_t outer_axes_;  // how many lie outside all transformed axes, in memory
};

}  // namespace ptwt
