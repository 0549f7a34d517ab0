// The inner loops of the gradients of taps on the CPU. loops.cpp is compiled once for each
// instruction set, like cpu/loops.cpp.
#pragma once

#include "cpu/loops.hpp"
#include "taps/cpu/ring.hpp"

namespace ptwt::taps {

// The loops keep this many partial sums of each tap, so that they never add across a vector.
constexpr int kPartials = 16;

// The first two loops add lows[i] and highs[i], times term j at place i, to the sums of tap j of
// the two filters, for `size` places. `sums` has room for 2 * terms * kPartials values. Of the
// `turns`, the first input pitch is that of both bands and the second that of the terms. The first
// result pitch is that of the sums.
template <class Real>
struct Loops {
  // Term j at place i is inputs[j][i]. Value n is a partial sum of tap n / kPartials, where the
  // taps of the low-pass filter come first.
  void (*across)(Real* sums, const Real* lows, const Real* highs, const Real* const* inputs,
                 int terms, int64 size, const cpu::Turns& turns);
  // Term j at place i is line[2i + j]. Value n is a partial sum of tap n / kPartials + n % 2, and
  // those with an odd n / kPartials are not used.
  void (*along)(Real* sums, const Real* lows, const Real* highs, const Real* line, int terms,
                int64 size, const cpu::Turns& turns);
  // This does all levels of a ring, and adds the gradients of its taps to the 2F `totals`.
  void (*ring)(const Ring<Real>& ring, double* totals);
};

struct LoopsOfSet {
  Loops<float> floats;
  Loops<double> doubles;
};

extern const LoopsOfSet kBaseline, kAvx2, kAvx512;

}  // namespace ptwt::taps
