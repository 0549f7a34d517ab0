// The margins of one band: the extension, and its transpose. Unlike a cascade's, they may be far
// wider than the filter. recipe.h describes the family.
#pragma once

#include "features/teams/recipe.h"

namespace ptwt::teams {

// Calls visit(position) for the group's share of the positions of `span` that are no samples.
template <class Index, class Visit>
PTWT_INLINE void for_each_margin_position(Group group, Index length, Span<Index> span,
                                          Visit visit) {
  PTWT_ROLLED
  for (Index i = span.begin + group.place; i < span.end - length; i += group.size) {
    visit(i < 0 ? i : i + length);
  }
}

template <class Real, class Index>
PTWT_INLINE void extend(Group group, Real* values, const Axis<Index>& axis, Span<Index> span) {
  for_each_margin_position(group, axis.length, span, [&](Index position) {
    const Extension<Index> source = axis.extension(position);
    values[position] =
        axis.only_copies ? values[source.sample]
                         : weighed<Real>(source.weight, source.first, source.last,
                                         values[source.sample], values[0], values[axis.length - 1]);
  });
}

// Adds up the images that a sample has in a mode that wraps or mirrors. It has at most two in each
// period.
template <class Real, class Index>
PTWT_INLINE Real sum_of_images(const Real* values, const Axis<Index>& axis, Span<Index> span,
                               Index sample) {
  Real sum = 0;
  // The second is the sample's mirror image, or the copy with which periodization completes an odd
  // length.
  const Index second = axis.wraps ? (sample == axis.length - 1 ? axis.length : 0)
                                  : axis.period - sample - (axis.repeats_edge ? 1 : 0);
  const int phases = second >= axis.length && second < axis.period ? 2 : 1;
  PTWT_ROLLED
  for (int phase = 0; phase < phases; ++phase) {
    Index position = phase == 0 ? sample : second;
    while (position - axis.period >= span.begin) position -= axis.period;
    PTWT_ROLLED
    for (; position < span.end; position += axis.period) {
      if (position == sample) continue;
      const int weight = axis.only_copies ? 1 : axis.extension(position).weight;
      sum += static_cast<Real>(weight) * values[position];
    }
  }
  return sum;
}

// Adds each margin position to the samples that it was made from.
template <class Team, class Real, class Index>
PTWT_INLINE void fold(Team& team, Group group, Real* values, const Axis<Index>& axis,
                      Span<Index> span) {
  if (axis.mode == Mode::kZero) return;
  const bool repeats = axis.mode != Mode::kConstant && axis.mode != Mode::kSmooth;

  // Most often, each position has one sample, and has it to itself.
  const bool is_completed = axis.is_periodized && axis.length % 2 == 1;
  if (repeats && !axis.extrapolates && !is_completed &&
      span.end - span.begin < 2 * axis.length - 1) {
    return for_each_margin_position(group, axis.length, span, [&](Index position) {
      const Extension<Index> source = axis.extension(position);
      values[source.sample] += static_cast<Real>(source.weight) * values[position];
    });
  }

  // In some modes a whole margin reads the same samples: the first, the last and, unless the mode
  // repeats, one more on each side. The group sums their shares together.
  enum { kOfFirst, kOfLast, kOfLeft, kOfRight };
  Real shares[4] = {};
  if (!repeats || axis.extrapolates) {
    for_each_margin_position(group, axis.length, span, [&](Index position) {
      const Extension<Index> source = axis.extension(position);
      const auto term = [&](int weight) {
        return weight == 0 ? Real(0) : static_cast<Real>(weight) * values[position];
      };
      shares[kOfFirst] += term(source.first);
      shares[kOfLast] += term(source.last);
      shares[kOfLeft] += term(position < 0 ? source.weight : 0);
      shares[kOfRight] += term(position < 0 ? 0 : source.weight);
    });
    team.sum(group, shares);
  }

  // Only the samples within `reach` of an end have images.
  const Index reach = greater<Index>(greater(-span.begin, span.end - axis.length), 1) + 1;
  const Index count = lesser(axis.length, 2 * reach);
  PTWT_ROLLED
  for (Index i = group.place; i < count; i += group.size) {
    const Index sample = i < reach ? i : i + axis.length - count;
    Real sum = values[sample];
    if (sample == 0) sum += shares[kOfFirst];
    if (sample == axis.length - 1) sum += shares[kOfLast];
    if (repeats) {
      sum += sum_of_images(values, axis, span, sample);
    } else {
      if (sample == axis.extension(-1).sample) sum += shares[kOfLeft];
      if (sample == axis.extension(axis.length).sample) sum += shares[kOfRight];
    }
    values[sample] = sum;
  }
}

}  // namespace ptwt::teams
