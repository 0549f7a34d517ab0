// One call of the down or the up map, without its addresses. ptwt_fast/_cascade/cascade.py
// defines the maps and the order of the bands.
#pragma once

#include <optional>
#include <vector>

#include "common/boundary.h"
#include "common/selection.hpp"

namespace ptwt {

// kCorrelate is the gradient of the taps, for one axis and one level. It has no tap tensor to read:
// it writes partial results, each laid out as that tensor, to its one scratch tensor.
enum class Direction { kDown, kUp, kCorrelate };

// A complex tensor is a real one with a last axis of two.
enum class ScalarType { kHalf, kBFloat16, kFloat, kDouble };

inline int scalar_bytes(ScalarType type) {
  return type == ScalarType::kDouble ? 8 : type == ScalarType::kFloat ? 4 : 2;
}

// The size of the type in which sums are accumulated, and in which tap tensors are given.
inline int real_bytes(ScalarType type) { return type == ScalarType::kDouble ? 8 : 4; }

using Sizes = std::vector<int64>;

// The two filters and the mode of one transformed axis.
struct AxisFilter {
  int axis;
  Mode mode;
  int filter_length;
  std::vector<double> taps;  // low-pass, then high-pass; empty if they are read from a tensor
  Sizes tap_strides;         // the strides of that tensor, along each axis of the signal
};

// A plan is run with the addresses of the signal, the bands, the tap tensors and the scratch
// tensors, in that order. A tensor's place in that list is its *slot*.
struct Problem {
  Direction direction;
  ScalarType scalar;
  Sizes shape;  // of the signal; no size is 0
  std::vector<AxisFilter> filters;
  int levels;
  std::vector<Sizes> strides;           // in elements: the signal's, then each band's
  std::vector<int> axis_order;          // outermost first; the results are dense in this order
  bool aligned;                         // every address is a multiple of 16
  std::optional<int> start_level = {};  // a stationary cascade's first level; none if it decimates
  // The signal and each band begin so many elements after the address that `aligned` speaks of. The
  // list is empty if they all begin there.
  Sizes offsets = {};
  Selection selection = {};  // a stationary cascade may have other bands than the usual
};

}  // namespace ptwt
