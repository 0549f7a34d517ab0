// The up map of one level. level.hpp describes the method, and line_up.hpp has the last axis.
//
// Pair m is made from the coefficients m, m - 1, ..., m - F/2 + 1 of the low band, and then the
// same of the high band. In that order, Loops::filter takes the taps as they are given.
#pragma once

#include "cascade/cpu/line_up.hpp"

namespace ptwt::cpu {

template <class Real>
class LevelUp : LevelContext<Real> {
  using Context = LevelContext<Real>;
  using Context::axes, Context::kBand, Context::mover, Context::workspace;

 public:
  explicit LevelUp(const Context& context) : Context(context) {}

  // Makes the samples `made` along the first axis. If there is only one axis, the fields are groups
  // of `lines`.
  void run(const Field* bands, const Field& signal, Range made, int64 lines) const {
    along(0, bands, signal, made, lines, {});
  }

 private:
  // Filters the axes from number `index` on. `bands` are the bands of those axes: first all that
  // are low along this axis, then all that are high.
  void along(std::size_t index, const Field* bands, const Field& signal, Range made, int64 lines,
             const Upcoming& next) const {
    if (index + 1 == axes.size()) return LineUp<Real>(*this, bands, lines).run(signal, made, next);

    const LevelAxis& axis = axes[index];
    const int window = axis.filter_length / 2;
    const Shape shape = this->slab_shape(kBand, index);
    const int64 size = mover.size_of(shape);
    const int64 pitch = padded_size(size);
    const int inner_bands = 1 << shape.size();

    // Take a reader for each band, and buffers for pairs of slabs of each band of the inner axes.
    Workspace::Frame frame(workspace);
    auto* slab_at = frame.take<SlabReader<Real>>(2 * inner_bands);
    for (int i = 0; i < 2 * inner_bands; ++i) {
      std::construct_at(slab_at + i, mover, frame, bands[i], shape, window);
    }
    Real* zeros = frame.take<Real>(axis.folds ? size : 0);
    std::fill_n(zeros, axis.folds ? size : 0, Real(0));
    const Real** inputs = frame.take<const Real*>(axis.filter_length);
    const Range pairs = pairs_of(axis, made);
    const int64 most = lesser(this->pairs_at_once(index, inner_bands * pitch), pairs.size());
    const Lines<Real> filtered{frame.take<Real>(inner_bands * 2 * most * pitch), 2 * most * pitch};
    Field* slabs = frame.take<Field>(inner_bands);

    // The windows of the regular pairs lie evenly apart, so one call can filter several.
    const Range regular = regular_pairs(axis);

    // Makes the two slabs of each pair of a group, for one band of the inner axes.
    const auto make = [&](Range group, int band) {
      const SlabReader<Real>&lows = slab_at[band], &highs = slab_at[inner_bands + band];
      const Real* own_taps = this->taps_for(index, bands[band], bands[inner_bands + band]);
      Real* to = filtered[band];
      const bool is_dense = lows.is_dense() && highs.is_dense();
      for (int64 pair = group.begin, count; pair < group.end; pair += count) {
        count = is_dense && regular.has(pair) ? lesser(regular.end, group.end) - pair : 1;
        for (int j = 0; j < window; ++j) {
          const bool exists = pair - j >= 0 && pair - j < axis.band_length;
          inputs[j] = exists ? lows(pair - j) : zeros;
          inputs[window + j] = exists ? highs(pair - j) : zeros;
        }
        const Lines<Real> results{to + 2 * (pair - group.begin) * pitch, pitch};
        mover.loops().filter(results[0], results[1], inputs, own_taps, axis.filter_length, size,
                             {.count = count,
                              .input_pitch = {lows.stride(), highs.stride()},
                              .result_pitch = {2 * pitch, 2 * pitch},
                              .upcoming = {{lows.upcoming(pair, 1), highs.upcoming(pair, 1)},
                                           {lows.stride(), highs.stride()}}});
      }

      // Add the margin positions that fold onto the slabs.
      const Range positions = members_of(axis, group);
      const auto fold = [&](int64 position, int64 sample, Real weight) {
        axis.for_each_coefficient(position, [&](int64 k, int tap) {
          add(to + (sample - positions.begin) * pitch, size, weight * own_taps[tap], lows(k),
              weight * own_taps[axis.filter_length + tap], highs(k));
        });
      };
      for (const int side : {kLeft, kRight})
        for_each_fold(axis, side, positions.within(made), fold);
    };

    for (int64 pair = pairs.begin; pair < pairs.end; pair += most) {
      const Range group{pair, lesser(pair + most, pairs.end)};
      for (int i = 0; i < inner_bands; ++i) make(group, i);

      // Hand the slabs to the inner axes, all at once if they are lines with one lane. Upcoming has
      // two addresses and an image has four bands, so lines that fetch go in two calls: the first
      // fetches the next rows of the bands 0 and 1, and the second those of the bands 2 and 3.
      const int64 first = members_of(axis, group).begin;
      const Range samples = members_of(axis, group).within(made);
      const bool fetches = this->fetches_rows(index, most);
      const int64 count = !this->makes_groups(index) ? 1 : fetches ? most : samples.size();
      for (int64 sample = samples.begin; sample < samples.end; sample += count) {
        for (int i = 0; i < inner_bands; ++i) {
          slabs[i] = this->dense_slab(kBand, index, filtered[i] + (sample - first) * pitch);
          slabs[i].pitch = pitch;
        }
        Upcoming rows;
        if (fetches) {
          const SlabReader<Real>* two = slab_at + (sample == samples.begin ? 0 : 2);
          rows = {{two[0].address_of(group.end), two[1].address_of(group.end)},
                  {two[0].stride(), two[1].stride()}};
        }
        along(index + 1, slabs, signal.slab(sample), {0, axes[index + 1].length},
              lesser(count, samples.end - sample), rows);
      }
    }
  }

  static void add(Real* __restrict to, int64 size, Real a, const Real* x, Real b, const Real* y) {
    for (int64 i = 0; i < size; ++i) to[i] += a * x[i] + b * y[i];
  }
};

}  // namespace ptwt::cpu
