// Which margins the up map has to fold, in the families that can read a band as if it repeated
// beyond its ends. Those are strips and tiles. common/boundary.h explains the fold.
#pragma once

#include "cuda/host/step.hpp"

namespace ptwt {

// Whether wrapping the bands can take the place of the fold. It cannot if periodization completes
// an odd length with its last sample, because that position has to be folded.
inline bool bands_wrap(const Axis<int>& axis) {
  return axis.is_periodized && axis.band_length >= axis.filter_length / 2 &&
         (axis.length % 2 == 0 || axis.mode == Mode::kPeriodizationZero);
}

inline bool folds_without_wrapping(const Axis<int>& axis) {
  return axis.folds && !bands_wrap(axis);
}

// Whether a step goes up, and has an axis whose fold wrapping cannot replace.
inline bool has_folds(const Step& step) {
  for (std::size_t i = 0; !step.is_down() && i < step.axes.size(); ++i) {
    if (folds_without_wrapping(step.geometry(i))) return true;
  }
  return false;
}

}  // namespace ptwt
