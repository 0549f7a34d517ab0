// How the summaries of runs are made and merged. arguments.h describes the family.
//
// docs/features.md defines the statistics. Sums run in a fixed order, and a coefficient that is NaN
// makes every statistic of its band NaN.
#pragma once

#include "cuda/device/scalar.cuh"
#include "features/arguments.h"

namespace ptwt {

// Returns 1 / squares, or 0 for a sum of squares that counts as 0.
template <class Real>
PTWT_INLINE Real inverse_of(Real squares) {
  return squares < least_normal<Real>() ? Real(0) : reciprocal(squares);
}

// Summarises `count` coefficients, at least one, that lie kStride elements apart. If they need
// another unit, they are converted in place.
template <bool kIsFull, int kStride, class Real>
PTWT_INLINE Summary<Real, kIsFull> summarise(Real* values, int count) {
  Summary<Real, kIsFull> own = {};
  own.count = static_cast<Real>(count);

  // Take the energy, the mean and the deviance in one pass. A run is short, so the median of three
  // of its values lies near enough to the mean to take the moments about it, even beside a spike.
  const Real first = values[0];
  const Real middle = values[(count >> 1) * kStride];
  const Real last = values[(count - 1) * kStride];
  Real near = greater(lesser(first, last), lesser(greater(first, last), middle));
  Real sum = 0;
  Real squares = 0;
  const auto add = [&](Real value) {
    own.energy += value * value;
    const Real deviation = value - near;
    sum += deviation;
    squares += deviation * deviation;
  };
#pragma unroll 8
  for (int i = 0; i < count; ++i) add(values[i * kStride]);

  // If the squares were out of range, take them again. Runs of zeros come here too, and end here.
  own.unit = unit_for(own.energy);
  if (own.unit != 1) {
    const Real factor = reciprocal(own.unit);
    near *= factor;
    own.energy = sum = squares = 0;
#pragma unroll 2
    for (int i = 0; i < count; ++i) add(values[i * kStride] *= factor);
    if (own.energy == 0) return own;
  }
  const Real offset = sum * reciprocal(own.count);
  own.deviance = greater(squares - sum * offset, Real(0));
  set_mean(own, near, offset);

  // Take the entropy in a second pass, now that the energy is known. Logarithms of the squares
  // themselves would spare this pass, but they would be large and cancel. Adding the least normal
  // number keeps the logarithm of a zero finite.
  const Real inverse_energy = inverse_of(own.energy);
#pragma unroll 8
  for (int i = 0; i < count; ++i) {
    const Real value = values[i * kStride];
    const Real share = value * inverse_energy * value + least_normal<Real>();
    own.entropy -= share * binary_logarithm(share);
  }

  // Take the rest in a third pass, since the higher moments need the mean and the deviance.
  if constexpr (kIsFull) {
    const Real scale = square_root(inverse_of(own.deviance));
    int crossings = 0;
    own.first = own.last = values[0];
#pragma unroll 4
    for (int i = 0; i < count; ++i) {
      const Real value = values[i * kStride];
      crossings += (value < 0) != (own.last < 0);
      own.last = value;
      own.magnitude += magnitude_of(value);
      own.largest = greater(own.largest, magnitude_of(value));
      const Real score = (value - own.centre - own.offset) * scale;
      const Real square = score * score;
      own.third += square * score;
      own.fourth += square * square;
    }
    own.crossings = static_cast<Real>(crossings);
  }
  return own;
}

// Converts summaries to the largest of their units. What underflows on the way is negligible beside
// the summary that has this unit.
template <int kStride, class Real, bool kIsFull>
PTWT_INLINE void unify(Summary<Real, kIsFull>* parts, int count) {
  Real unit = parts[0].unit;
  bool are_alike = true;
#pragma unroll 4
  for (int i = 1; i < count; ++i) {
    are_alike &= parts[i * kStride].unit == unit;
    unit = greater(unit, parts[i * kStride].unit);
  }
  if (are_alike) return;
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    Summary<Real, kIsFull>& part = parts[i * kStride];
    const Real factor = part.unit * reciprocal(unit);
    part.unit = unit;
    part.centre *= factor;
    part.offset *= factor;
    part.deviance = part.deviance * factor * factor;
    part.energy = part.energy * factor * factor;
    if constexpr (kIsFull) {
      part.magnitude *= factor;
      part.largest *= factor;
    }
  }
}

// The 2^log_size threads that merge one band. They lie kStride apart in one warp.
template <int kStride>
struct Mergers {
  int place;
  int log_size;

  // Calls visit(i) for this thread's share of `count` summaries.
  template <class Visit>
  PTWT_INLINE void share_out(int count, Visit visit) const {
    const int turns = ((count - 1 - place) >> log_size) + 1;
#pragma unroll 4
    for (int turn = 0; turn < turns; ++turn) visit(place + (turn << log_size));
  }

  // Calls combine(of_other) log_size times. of_other(value) is another thread's value, and in the
  // end every thread has heard of all others.
  template <class Combine>
  PTWT_INLINE void exchange(Combine combine) const {
#pragma unroll 1
    for (int mask = kStride; mask < kStride << log_size; mask *= 2) {
      combine([&](auto value) { return shuffle_xor(value, mask); });
    }
  }
};

// Merges `count` summaries of neighbours, at least one, that have one unit and lie kStride
// summaries apart. If the band has several mergers, all threads of their warp must call this.
template <int kStride, class Real, bool kIsFull>
PTWT_INLINE Summary<Real, kIsFull> merge(const Summary<Real, kIsFull>* parts, int count,
                                         Mergers<kStride> mergers = {}) {
  Summary<Real, kIsFull> all = {};
  all.unit = parts[0].unit;
  all.centre = parts[0].centre;
  const auto offset_of = [&](const auto& part) { return part.centre - all.centre + part.offset; };

  // Add up the counts and the energies, and find the common mean.
  Real sum = 0;
  mergers.share_out(count, [&](int i) {
    const Summary<Real, false> part = parts[i * kStride];
    all.count += part.count;
    sum += part.count * offset_of(part);
    all.energy += part.energy;
  });
  mergers.exchange([&](auto of_other) {
    all.count += of_other(all.count);
    sum += of_other(sum);
    all.energy += of_other(all.energy);
  });
  set_mean(all, all.centre, sum * reciprocal(all.count));

  // Each part adds its own deviance and entropy, and a term for its place within the whole.
  const Real inverse_energy = inverse_of(all.energy);
  mergers.share_out(count, [&](int i) {
    const Summary<Real, false> part = parts[i * kStride];
    const Real distance = offset_of(part) - all.offset;
    all.deviance += part.deviance + part.count * distance * distance;
    const Real share = part.energy * inverse_energy;
    all.entropy += share * (part.entropy - binary_logarithm(share + least_normal<Real>()));
  });
  mergers.exchange([&](auto of_other) {
    all.deviance += of_other(all.deviance);
    all.entropy += of_other(all.entropy);
  });

  // Merge the rest. A sign may also change between the end of a part and the start of the next.
  if constexpr (kIsFull) {
    const Real scale = square_root(inverse_of(all.deviance));
    all.first = parts[0].first;
    all.last = parts[(count - 1) * kStride].last;
#pragma unroll 1
    for (int i = mergers.place; i < count; i += 1 << mergers.log_size) {
      const Summary<Real, true>& part = parts[i * kStride];
      const Real before = i == 0 ? all.first : parts[(i - 1) * kStride].last;
      all.crossings += part.crossings + ((part.first < 0) != (before < 0));
      all.magnitude += part.magnitude;
      all.largest = greater(all.largest, part.largest);

      // Move the part's higher moments to the common mean and scale. A score in the whole is
      // `spread` times the score in the part plus `distance`, and the binomial theorem gives its
      // powers.
      const Real spread = square_root(part.deviance) * scale;
      const Real distance = (offset_of(part) - all.offset) * scale;
      const Real second = spread * spread;
      const Real third = second * spread * part.third;
      const Real shift = part.count * distance * distance;
      all.third += third + distance * (3 * second + shift);
      all.fourth +=
          second * second * part.fourth + distance * (4 * third + distance * (6 * second + shift));
    }
    mergers.exchange([&](auto of_other) {
      all.crossings += of_other(all.crossings);
      all.magnitude += of_other(all.magnitude);
      all.largest = greater(all.largest, of_other(all.largest));
      all.third += of_other(all.third);
      all.fourth += of_other(all.fourth);
    });
  }
  return all;
}

}  // namespace ptwt
