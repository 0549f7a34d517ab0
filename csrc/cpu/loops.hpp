// The inner loops of the CPU kernels, which run over contiguous memory. They are the only code that
// depends on the instruction set. loops.cpp is compiled once for each set, and the kernels call it
// through a table of function pointers.
#pragma once

#include "common/portable.h"

namespace ptwt::cpu {

// Two arrays that a loop fetches into the cache while it works, one element for each place. Turn i
// fetches from first[0] + i * pitch[0], and from first[1] + i * pitch[1]. The arrays are never
// read, so their addresses need not be valid. From the first that is null on, nothing is fetched.
struct Upcoming {
  const void* first[2] = {};
  int64 pitch[2] = {};
};

// A loop can do the same work `count` times in one call, which spares short lines the cost of a
// call each. From one turn to the next, each array moves on by its *pitch*, in elements. If there
// are two pitches, the first is for the first array, or for the first half of a list of inputs.
struct Turns {
  int64 count = 1;
  int64 input_pitch[2] = {};
  int64 result_pitch[2] = {};
  int64 tap_pitch = 0;
  Upcoming upcoming = {};
};

constexpr Turns kOnce;

// The loops filter, decimate and expand make two sums at each of `size` *places*. Each sum has
// `terms` terms, and the loops differ in where they find them. The taps of the two sums alternate:
//
//   first[i]  = sum over j of taps[2j]     * (term j at place i)
//   second[i] = sum over j of taps[2j + 1] * (term j at place i)
//
// A sum is added up in the same order at every place, so its rounding does not depend on where in a
// call it falls.
template <class Real>
struct Loops {
  // This filters across arrays: term j at place i is inputs[j][i].
  void (*filter)(Real* first, Real* second, const Real* const* inputs, const Real* taps, int terms,
                 int64 size, const Turns& turns);
  // This goes down along a line: term j at place i is line[2i + j].
  void (*decimate)(Real* first, Real* second, const Real* line, const Real* taps, int terms,
                   int64 size, const Turns& turns);
  // This does the same with only one filter, whose taps are given in their order. Its sums are
  // rounded in another way.
  void (*halve)(Real* sums, const Real* line, const Real* taps, int terms, int64 size,
                const Turns& turns);
  // This goes up along a line. The terms at place i are lows[i], lows[i - 1] and so on, followed by
  // as many of `highs`. The two sums go to line[2i] and line[2i + 1]. They are rounded as those
  // of `filter` are, so a line may take either loop for any of its parts.
  void (*expand)(Real* line, const Real* lows, const Real* highs, const Real* taps, int terms,
                 int64 size, const Turns& turns);
  // This makes only one sum at each place i, of the terms taps[j] * inputs[j][i].
  void (*gather)(Real* sums, const Real* const* inputs, const Real* taps, int terms, int64 size,
                 const Turns& turns);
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

// The baseline has vectors of 16 bytes, which are SSE2 on x86-64 and NEON on Arm.
extern const InstructionSet kBaseline;
extern const InstructionSet kAvx2;
extern const InstructionSet kAvx512;

}  // namespace ptwt::cpu
