// The passes over a band on the CPU. loops.cpp is compiled once for each instruction set, like
// cpu/loops.cpp. features/teams/recipe.h describes the family.
#pragma once

#include "features/teams/row.h"

namespace ptwt::teams {

// A pass may touch so many bytes beyond the end of a band. It leaves them as they are.
constexpr int kOverrunBytes = 64;

template <class Real>
struct Loops {
  using Values = Band<Real, int64>;

  // The sums of 1, of the deviations from `centre`, and of their squares.
  void (*moments)(Values band, Real centre, double (&sums)[3]);
  // The entropy, in bits, of the squares of the values times `scale`.
  double (*entropy)(Values band, Real scale);
  // Sets the magnitudes and the higher moments. `scale` is 1 over the root of the deviance.
  void (*shape)(Values band, Real scale, FullSummary<Real>& own);
  // How many values have this magnitude.
  double (*ties)(Values band, Real magnitude);
  // How often the sign changes, in a band without gaps.
  int64 (*crossings)(Values band);
  // Overwrites each value with the derivative by it.
  void (*differentiate)(Values band, const Slopes<Real>& slopes, Terms terms);
};

struct LoopsOfSet {
  Loops<float> floats;
  Loops<double> doubles;
};

extern const LoopsOfSet kBaseline, kAvx2, kAvx512;

}  // namespace ptwt::teams
