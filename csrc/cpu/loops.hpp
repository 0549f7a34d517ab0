// The inner loops of the CPU kernels, over contiguous memory. They alone depend on the instruction
// set: loops.cpp is compiled once for each.
#pragma once

#include "common/portable.h"

namespace ptwt::cpu {

// The filters make two sums at each of `size` places. Term j of the first has the factor taps[2j],
// and that of the second taps[2j + 1]. Sums run in the order of j, so a value does not depend on
// where in a call it falls.
template <class Real>
struct Loops {
  // Term j at place i is inputs[j][i]. The two `upcoming` arrays are fetched into the cache
  // meanwhile, if they are given.
  void (*filter)(Real* first, Real* second, const Real* const* inputs, const Real* taps, int terms,
                 int64 size, const Real* const* upcoming);
  // Term j at place i is line[2i + j].
  void (*decimate)(Real* first, Real* second, const Real* line, const Real* taps, int terms,
                   int64 size);
  // The terms at place i are lows[i], lows[i - 1], ... and then as many of `highs`. The sums go to
  // line[2i] and line[2i + 1]. The two bands' terms are added in turns.
  void (*expand)(Real* line, const Real* lows, const Real* highs, const Real* taps, int terms,
                 int64 size);
  // The one sum whose term j at place i is inputs[j][i] * taps[j].
  void (*gather)(Real* sums, const Real* const* inputs, const Real* taps, int terms, int64 size);
  double (*dot)(const Real* a, const Real* b, int64 size);
};

struct Conversion {
  void (*widen)(float* to, const unsigned short* from, int64 size);
  void (*narrow)(unsigned short* to, const float* from, int64 size);
};

struct InstructionSet {
  Loops<float> floats;
  Loops<double> doubles;
  Conversion half;
  Conversion bfloat16;
};

// 16-byte vectors: SSE2 on x86-64, NEON on Arm.
extern const InstructionSet kBaseline;
extern const InstructionSet kAvx2;
extern const InstructionSet kAvx512;

}  // namespace ptwt::cpu
