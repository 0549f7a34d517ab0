// The passes over a band on the CPU. loops.cpp is compiled once for each instruction set, like
// cpu/loops.cpp. features/teams/recipe.h describes the family.
#pragma once

#include "features/teams/row.h"

namespace ptwt::teams {

// A pass may touch so many bytes beyond the end of a band. It leaves them as they are.
constexpr int kOverrunBytes = 64;

// Of the deviations of a band from some centre.
struct Moments {
  double count;
  double sum;
  double squares;
};

// As in the full summary.
struct Shape {
  double magnitude;
  double third;
  double fourth;
  double largest;
};

template <class Real>
struct Loops {
  using Values = Band<Real, int64>;

  Moments (*moments)(Values band, Real centre);
  // The entropy, in bits, of the squares of the values times `scale`.
  double (*entropy)(Values band, Real scale);
  // The mean is centre + offset, and `scale` is 1 over the root of the deviance.
  Shape (*shape)(Values band, Real centre, Real offset, Real scale);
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
