// The geometry of one level along one axis, and the boundary rules, for the CPU and the GPU.
//
// Down:  band[b][k] = sum_j taps[b][j] * e[shift + 2k + j], where e is the extended signal.
// Up is its transpose: it spreads the coefficients over the same positions, and then *folds* the
// two *margins* (the positions outside the signal) back onto the samples that they were made from.
//
// A *sample* is an index into the signal; a *position* is an index into its extension. F is the
// length of the filters. For example, with 8 samples, F = 4 and the mode symmetric, `shift` is -2
// and a band has 5 coefficients:
//
//   position      -2 -1 | 0  1  2  3  4  5  6  7 | 8  9
//   its sample     1  0 | 0  1  2  3  4  5  6  7 | 7  6
//   its pair       0  0 | 1  1  2  2  3  3  4  4 | 5  5
//
// Coefficient k reads the pairs k and k + 1. Going up, position -2 is added to sample 1, and so on.
#pragma once

#include "common/portable.h"

namespace ptwt {

// PyWavelets' codes, and one of ours. ptwt_fast/_arguments/modes.py has the same list.
enum class Mode : int {
  kZero,
  kSymmetric,
  kConstant,
  kSmooth,
  kPeriodic,
  kPeriodization,
  kReflect,
  kAntisymmetric,
  kAntireflect,
  kPeriodizationZero,
};

// One position as weights on samples:
//   e[position] = weight * x[sample] + first * x[0] + last * x[length - 1]
// `sample` is always a valid index. A term of weight 0 is absent: it must not spread a NaN.
template <class Index>
struct Extension {
  Index sample;
  int weight;
  int first;
  int last;

  // The whole weight that sample `which` has in the position.
  PTWT_INLINE int weight_of(Index which, Index length) const {
    return (which == sample ? weight : 0) + (which == 0 ? first : 0) +
           (which == length - 1 ? last : 0);
  }
};

// The value of a position, given its weights and the samples that they belong to. With an anchor
// (the first or the last sample) the weights add up to 1. They then scale differences, so that a
// constant signal is extended exactly, and rounding errors do not grow from level to level.
template <class Real>
PTWT_INLINE Real weighed(Real weight, Real first_weight, Real last_weight, Real sample, Real first,
                         Real last) {
  if (first_weight == 0 && last_weight == 0) return weight == 0 ? Real(0) : weight * sample;
  const Real anchor = first_weight != 0 ? first : last;
  const Real value = anchor + weight * (sample - anchor);
  return first_weight != 0 && last_weight != 0 ? value + last_weight * (last - first) : value;
}

// The two *sides* of an axis.
constexpr int kLeft = 0;
constexpr int kRight = 1;

// One level along one axis. The planner makes it, so that a kernel finds all that follows from the
// mode among its parameters.
template <class Index>
struct Axis {
  Index length;
  Index band_length;
  Index end_position;   // the coefficients read the positions from `shift` up to this one
  Index period;         // after so many positions the extension repeats, if it wraps or mirrors
  Index zone_start[2];  // by side; see zone_sample()
  int filter_length;
  int shift;  // the first position that coefficient 0 reads
  Mode mode;
  bool is_periodized;  // the mode is one of the two of periodization
  bool wraps;          // each margin is made from the far end of the signal
  bool repeats_edge;   // a mirror lies between two positions, so the end sample comes twice
  bool extrapolates;   // a margin position also reads the first or the last sample
  bool only_copies;    // every margin position is a plain copy of one sample
  bool folds;          // the up map may not ignore the margins

  Axis() = default;

  PTWT_INLINE Axis(Index samples, int taps, Mode rule)
      : length(samples), filter_length(taps), mode(rule) {
    is_periodized = mode == Mode::kPeriodization || mode == Mode::kPeriodizationZero;
    wraps = is_periodized || mode == Mode::kPeriodic;
    repeats_edge = mode == Mode::kSymmetric || mode == Mode::kAntisymmetric;
    extrapolates = mode == Mode::kSmooth || mode == Mode::kAntireflect;
    only_copies = !extrapolates && mode != Mode::kZero && mode != Mode::kAntisymmetric &&
                  (mode != Mode::kPeriodizationZero || length % 2 == 0);

    shift = is_periodized ? 1 - taps / 2 : 2 - taps;
    band_length = (length + (is_periodized ? 1 : taps - 1)) / 2;
    end_position = shift + 2 * band_length + taps - 2;
    period = is_periodized ? 2 * band_length : wraps ? length : 2 * (length - !repeats_edge);
    folds = mode != Mode::kZero && (shift < 0 || end_position > length);

    const Index far_zone = greater<Index>(length - taps, 0);
    zone_start[kLeft] = wraps ? far_zone : 0;
    zone_start[kRight] = is_periodized ? length - 1 : wraps ? 0 : far_zone;
  }

  // Position shift + 2m + r is member r of *pair* m. The coefficients m - F/2 + 1 to m reach it.
  PTWT_INLINE constexpr Index pair_of(Index position) const { return (position - shift) >> 1; }

  // The first of the F/2 coefficients that can reach the margin on `side`: the band's *edge*. Some
  // of them may lie outside the band.
  PTWT_INLINE constexpr Index edge_coefficient(int side) const {
    return pair_of(side == kLeft ? -1 : length) - (filter_length / 2 - 1);
  }

  // A margin folds onto no more than F samples, its *zone*. They are consecutive, if the first
  // sample counts as following the last.
  PTWT_INLINE constexpr Index zone_sample(int side, int index) const {
    const Index sample = zone_start[side] + index;
    return sample < length ? sample : sample - length;
  }

  // The inverse of zone_sample(). It is F or more for a sample outside the zone.
  PTWT_INLINE constexpr Index zone_index(int side, Index sample) const {
    return sample - zone_start[side] + (sample < zone_start[side] ? length : 0);
  }

  // False if no margin folds onto the samples from `begin` up to `end`. This is quicker and looser
  // than folds_onto().
  PTWT_INLINE constexpr bool is_near_an_end(Index begin, Index end) const {
    return folds && (begin < filter_length || end > length - filter_length);
  }

  // False if the margin on `side` folds onto none of the samples from `begin` up to `end`.
  PTWT_INLINE constexpr bool folds_onto(int side, Index begin, Index end) const {
    if (!folds) return false;
    const int reach = is_periodized ? filter_length / 2 : filter_length;
    const bool near_first = begin < reach;
    const bool near_last = end > length - reach;
    if (!wraps) return side == kLeft ? near_first : near_last;
    const bool repeats_last = mode == Mode::kPeriodization && (length & 1) && end >= length;
    return side == kLeft ? near_last : near_first || repeats_last;
  }

  // The boundary rule: what any position is made from.
  PTWT_INLINE Extension<Index> extension(Index position) const {
    if (position >= 0 && position < length) return {position, 1, 0, 0};
    const Index last = length - 1;
    const bool left = position < 0;

    // These modes do not repeat. Nor can a single sample be reflected or extrapolated.
    if (mode == Mode::kZero) return {0, 0, 0, 0};
    if (mode == Mode::kConstant || (last == 0 && (mode == Mode::kReflect || extrapolates))) {
      return {left ? 0 : last, 1, 0, 0};
    }
    if (mode == Mode::kSmooth) {
      const int distance = static_cast<int>(left ? -position : position - last);
      return {left ? 1 : last - 1, -distance, left ? 1 + distance : 0, left ? 0 : 1 + distance};
    }

    // The others repeat: position = turns * period + phase. Only a signal shorter than the filter
    // needs the division.
    Index turns = left ? -1 : position >= period ? 1 : 0;
    if (position < -period || position - period >= period) {
      turns = (left ? position - period + 1 : position) / period;
    }
    const Index phase = position - turns * period;
    const bool direct = phase < length;

    // Periodization completes an odd length by one position: the last sample, or a zero.
    if (wraps) {
      return {direct ? phase : last, direct || mode == Mode::kPeriodization ? 1 : 0, 0, 0};
    }

    // The remaining modes mirror the signal in the second part of each period.
    const Index sample = direct ? phase : period - phase - (repeats_edge ? 1 : 0);
    if (mode != Mode::kAntireflect) {
      return {sample, !direct && mode == Mode::kAntisymmetric ? -1 : 1, 0, 0};
    }
    // Each period adds twice the difference between the last and the first sample.
    const int rise = 2 * static_cast<int>(turns);
    return {sample, direct ? 1 : -1, -rise, direct ? rise : rise + 2};
  }

  // Calls visit(position, weight) for each *image* of `sample` on `side`: the margin positions
  // whose extension reads it. The weights come from extension(), so the two cannot disagree.
  template <class Visit>
  PTWT_INLINE void for_each_image(Index sample, int side, Visit visit) const {
    Index begin = side == kLeft ? shift : length;
    Index end = side == kLeft ? 0 : end_position;
    // Most samples can have only one image on a side, which saves searching the margin.
    if (length > filter_length && !has_many_images(sample, side)) {
      const Index mirrored = (repeats_edge ? -1 : 0) - sample;
      const Index candidate = wraps ? sample + (side == kLeft ? -period : period)
                                    : mirrored + (side == kLeft ? 0 : period);
      begin = greater(begin, candidate);
      end = lesser(end, candidate + 1);
    }
    for (Index position = begin; position < end; ++position) {
      const int weight = extension(position).weight_of(sample, length);
      if (weight != 0) visit(position, weight);
    }
  }

  // Calls visit(coefficient, tap) for each coefficient that reaches `position`.
  template <class Visit>
  PTWT_INLINE void for_each_coefficient(Index position, Visit visit) const {
    const Index pair = pair_of(position);
    const Index end = lesser(pair + 1, band_length);
    for (Index k = greater<Index>(pair - (filter_length / 2 - 1), 0); k < end; ++k) {
      visit(k, static_cast<int>(position - shift - 2 * k));
    }
  }

 private:
  // Whether the sample's images on `side` may be other than its one mirrored or wrapped position,
  // even in a signal that is longer than the filter.
  PTWT_INLINE constexpr bool has_many_images(Index sample, int side) const {
    if (mode == Mode::kPeriodization) return (length & 1) && sample == length - 1;
    const Index depth = side == kLeft ? sample : length - 1 - sample;
    if (mode == Mode::kSmooth) return depth < 2;
    return depth == 0 && (mode == Mode::kConstant || mode == Mode::kAntireflect);
  }
};

}  // namespace ptwt
