// The dual tree's inner loops on the CPU. loops.cpp is compiled once for each instruction set, like
// cpu/loops.cpp. A complex row has its parts side by side.
#pragma once

#include "common/portable.h"

namespace ptwt::dualtree {

template <class Real>
struct Loops {
  // Sum i has the terms taps[j] * inputs[j][i], of which there may be an odd number.
  void (*gather)(Real* sums, const Real* const* inputs, const Real* taps, int terms, int count);

  // Place p of group i is line[group * i + p], and phases[p][i]. A group has 2 or 4 places.
  void (*separate)(int group, Real* const* phases, const Real* line, int count);
  void (*join)(int group, Real* line, const Real* const* phases, int count);

  // The butterfly between a row of each corner and a complex row of each turn, and its transpose.
  void (*to_complex)(int rank, Real* const* turns, const Real* const* corners, int count);
  void (*from_complex)(int rank, Real* const* corners, const Real* const* turns, int count);

  void (*magnitudes)(Real* to, const Real* complex, Real bias, int count);
  // Replaces complex numbers by their gradients, given those of their magnitudes.
  void (*magnitude_gradients)(Real* complex, const Real* gradients, Real bias, int count);
};

struct LoopsOfSet {
  Loops<float> floats;
  Loops<double> doubles;
};

extern const LoopsOfSet kBaseline, kAvx2, kAvx512;

}  // namespace ptwt::dualtree
