// An axis with margins of any width, for the CPU and the GPU.
//
// A stationary transform that does not wrap extends its signal once, by as much as all its levels
// read. Going down, the *extended* tensor gets the positions from -before up to length + after.
// Going up, those are folded back onto the samples. common/boundary.h has the rule of each mode.
// For example, with 3 samples, before = 4, after = 1 and the mode symmetric:
//
//   index in the extended tensor    0  1  2  3 | 4  5  6 | 7
//   position                       -4 -3 -2 -1 | 0  1  2 | 3
//   its sample                      2  2  1  0 | 0  1  2 | 2
//
// So going up, sample 2 is the sum of the indices 6, 0, 1 and 7.
#pragma once

#include "common/boundary.h"

namespace ptwt {

// The results from position `begin` up to `end` are plain copies of their inputs.
template <class Index>
struct Copies {
  Index begin;
  Index end;
};

// The mode is none of those that wrap.
template <class Index>
struct ExtendedAxis {
  Axis<Index> axis;  // its filter length has no meaning here
  Index before;
  Index after;

  PTWT_INLINE Index size() const { return before + axis.length + after; }

  // Going up, these are the samples that no margin position reads.
  PTWT_INLINE Copies<Index> copies(bool is_down) const {
    if (is_down || axis.mode == Mode::kZero) return {0, axis.length};
    const Index begin = lesser(before + 1, axis.length);
    return {begin, greater(axis.length - 1 - after, begin)};
  }

  // The result at any position. It calls input_at(position) for the inputs that it is made from.
  template <class Real, class InputAt>
  PTWT_INLINE Real result(bool is_down, Index position, InputAt input_at) const {
    return is_down ? value<Real>(position, input_at)
                   : static_cast<Real>(input_at(position) + folded(position, input_at));
  }

  // The value at a position. It calls sample_at(i) for the samples that it is made from.
  template <class Real, class SampleAt>
  PTWT_INLINE Real value(Index position, SampleAt sample_at) const {
    const Extension<Index> rule = axis.extension(position);
    return weighed<Real>(rule.weight, rule.first, rule.last, sample_at(rule.sample),
                         rule.first != 0 ? sample_at(0) : 0,
                         rule.last != 0 ? sample_at(axis.length - 1) : 0);
  }

  // What the margins add to a sample going up. It calls value_at(position) for each position that
  // reads the sample. A margin may be long, so the sum is a double.
  template <class ValueAt>
  PTWT_INLINE double folded(Index sample, ValueAt value_at) const {
    double sum = 0;
    const auto add_every = [&](Index begin, Index end, Index step) {
      for (Index position = begin; position < end; position += step) {
        const int weight = axis.extension(position).weight_of(sample, axis.length);
        if (weight != 0) sum += weight * static_cast<double>(value_at(position));
      }
    };
    // Adds those positions of both margins that lie whole periods from `image`.
    const auto add_periods = [&](Index image) {
      add_every((image + before) % axis.period - before, 0, axis.period);
      add_every(image < axis.length ? image + axis.period : image, axis.length + after,
                axis.period);
    };

    // A mode that does more than mirror reads its *anchors*, at the ends, all along a margin.
    const Index depth = lesser(sample, axis.length - 1 - sample);
    const bool mirrors = axis.mode != Mode::kConstant && axis.mode != Mode::kSmooth;
    const int anchors = axis.mode == Mode::kSmooth ? 2 : !mirrors || axis.extrapolates ? 1 : 0;
    if (depth < anchors || axis.length == 1) {
      add_every(-before, 0, 1);
      add_every(axis.length, axis.length + after, 1);
    } else if (mirrors) {
      add_periods(sample);
      if (axis.repeats_edge || depth > 0) add_periods(axis.period - sample - axis.repeats_edge);
    }
    return sum;
  }
};

}  // namespace ptwt
