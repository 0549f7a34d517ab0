// The backward pass of a stationary cascade on a *ring*: a dense row whose ends wrap.
//
// With short filters, a tile's copies and separate passes take longer than the arithmetic. The loop
// Loops::ring reads and writes the tensors in place. It first makes the approximations, and then
// goes up, with one pass for each level. A tap's gradient is the sum of the approximation times
// the coefficients that the tap meets on the way up, so one load of a coefficient serves both
// results.
#pragma once

#include "taps/tile.h"

namespace ptwt::taps {

// The sums of longer filters would not fit the registers.
constexpr int kMostRingTaps = 4;
// A row has to fill the widest vector.
constexpr int kShortestRing = 16;

template <class Real>
struct Ring {
  int levels;
  const DilatedAxis<int>* axes;  // by level, going down
  const Real* taps;              // low-pass, then high-pass
  const Real* signal;
  const Real* bands[kMaxPasses + 1];  // the approximation, then the details from the coarsest on
  Real* result;                       // gets up(bands), unless it is null
  // This has room for levels + 1 rows, which lie `pitch` apart.
  Real* scratch;
  int64 pitch;
};

}  // namespace ptwt::taps
