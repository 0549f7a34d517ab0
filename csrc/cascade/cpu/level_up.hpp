// The up map of one level. level.hpp describes the method.
//
// Pair m is made from the coefficients m, m - 1, ..., m - F/2 + 1 of the low band, and then the
// same of the high band. In that order, Loops::filter takes the taps as they are given.
#pragma once

#include "cascade/cpu/level.hpp"

namespace ptwt::cpu {

template <class Real>
class LevelUp : LevelContext<Real> {
  using Context = LevelContext<Real>;
  using Context::axes, Context::kBand, Context::mover, Context::tap_pitch, Context::taps,
      Context::workspace;

 public:
  explicit LevelUp(const Context& context) : Context(context) {}

  // Makes the samples `made` along the first axis. If there is only one axis, the fields are groups
  // of `lines`.
  void run(const Field* bands, const Field& signal, Range made, int64 lines) const {
    along(0, bands, signal, made, lines, {});
  }

 private:
  // One tap of the low (0) or the high (1) band, along the last axis.
  Real tap_of(int band, int tap, int64 line) const {
    return taps[axes.size() - 1][line * tap_pitch + band * axes.back().filter_length + tap];
  }

  // Filters the axes from number `index` on. `bands` are the bands of those axes: first all that
  // are low along this axis, then all that are high.
  void along(std::size_t index, const Field* bands, const Field& signal, Range made, int64 lines,
             const Upcoming& next) const {
    if (index + 1 == axes.size()) return along_lines(bands, signal, made, lines, next);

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

    // The windows of these pairs lie evenly apart, and nothing folds onto them. So one call can
    // filter several.
    Range regular{window - 1, axis.band_length};
    if (axis.folds) {
      regular = {axis.pair_of(axis.filter_length) + 1,
                 axis.pair_of(axis.length - axis.filter_length)};
    }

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

        // Near an end, add the margin positions that fold onto the two slabs.
        const int64 first = axis.shift + 2 * pair;
        const Range samples = Range{first, first + 2}.within(made);
        if (!axis.is_near_an_end(samples.begin, samples.end)) continue;
        for_each_margin(axis, samples, [&](int64 position, auto for_each_target) {
          for_each_target([&](int64 sample, Real weight) {
            axis.for_each_coefficient(position, [&](int64 k, int tap) {
              add(results[sample - first], size, weight * own_taps[tap], lows(k),
                  weight * own_taps[axis.filter_length + tap], highs(k));
            });
          });
        });
      }
    };

    for (int64 pair = pairs.begin; pair < pairs.end; pair += most) {
      const Range group{pair, lesser(pair + most, pairs.end)};
      for (int i = 0; i < inner_bands; ++i) make(group, i);

      // Hand the slabs to the inner axes, all at once if they are lines with one lane. Upcoming has
      // two addresses and an image has four bands, so lines that fetch go in two calls: the first
      // fetches the next rows of the bands 0 and 1, and the second those of the bands 2 and 3.
      const int64 first = axis.shift + 2 * pair;
      const Range samples = Range{first, first + 2 * group.size()}.within(made);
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

  // The pairs that the samples belong to.
  static Range pairs_of(const LevelAxis& axis, Range samples) {
    return {axis.pair_of(samples.begin), axis.pair_of(samples.end - 1) + 1};
  }

  // Filters `count` lines of the last axis, and makes their samples `made`.
  void along_lines(const Field* bands, const Field& signal, Range made, int64 count,
                   const Upcoming& next) const {
    const std::size_t index = axes.size() - 1;
    const LevelAxis& axis = axes[index];
    const int window = axis.filter_length / 2;
    const int64 lanes = mover.lanes;
    const Range pairs = pairs_of(axis, made);
    const int64 first = axis.shift + 2 * pairs.begin;
    const int64 size = pairs.size() * lanes;

    Workspace::Frame frame(workspace);
    // Read both bands. Each begins at the last coefficient that the first pair is made from.
    Lines<Real> read[2];
    for (int band = 0; band < 2; ++band) {
      read[band] =
          read_band(frame, axis, bands[band], {pairs.begin - window + 1, pairs.end}, count) +
          (window - 1) * lanes;
    }
    const bool folds = axis.is_near_an_end(made.begin, made.end);

    if (lanes == 1) {
      // The loop writes whole pairs, so it may write one sample too many at each end. It works in
      // place only if it does not, or if the lines have room for them.
      const bool in_place =
          mover.is_dense_line(signal) && (signal.has_room || made.size() == 2 * pairs.size());
      const Lines<Real> lines = in_place
                                    ? mover.lines_of(signal, first)
                                    : Lines<Real>{frame.take<Real>(count * 2 * size), 2 * size};
      mover.loops().expand(lines.first, read[0].first, read[1].first, taps[index],
                           axis.filter_length, size,
                           {count, {read[0].pitch, read[1].pitch}, {lines.pitch}, tap_pitch, next});
      for (int64 i = 0; folds && i < count; ++i) {
        fold_line(bands, i, made, [&](int64 sample) { return lines[i] + (sample - first); });
      }
      if (!in_place) mover.write(signal, lines + (made.begin - first), made, count);
      return;
    }

    // With several lanes, the first and the second samples of the pairs are made in two buffers,
    // and interleaved when they are written.
    const Real** inputs = frame.take<const Real*>(axis.filter_length);
    for (int j = 0; j < 2 * window; ++j) inputs[j] = read[j / window].first - j % window * lanes;
    Real* even = frame.take<Real>(2 * padded_size(size));
    Real* odd = even + padded_size(size);
    mover.loops().filter(even, odd, inputs, taps[index], axis.filter_length, size, kOnce);
    const auto place_of = [&](int64 sample) {
      return ((sample - first) % 2 ? odd : even) + (sample - first) / 2 * lanes;
    };
    if (folds) fold_line(bands, 0, made, place_of);
    for (int64 start = made.begin; start < lesser(made.begin + 2, made.end); ++start) {
      int64 stride;
      mover.write(signal.phase(start, stride), place_of(start),
                  Range{0, (made.end - start + 1) / 2});
    }
  }

  // Makes each margin position from the edge, and adds it to those of the samples `made` that it
  // was made from. place_of(sample) is the address of a sample's lanes.
  template <class PlaceOf>
  void fold_line(const Field* bands, int64 line, Range made, PlaceOf place_of) const {
    const LevelAxis& axis = axes.back();
    const int64 lanes = mover.lanes;
    Workspace::Frame frame(workspace);
    Real* value = frame.take<Real>(lanes);

    for (const int side : {kLeft, kRight}) {
      if (!axis.folds_onto(side, made.begin, made.end)) continue;
      const Range edge = edge_of(axis, side);
      const Real* lows = read_band(frame, axis, bands[0].line(line), edge, 1).first;
      const Real* highs = read_band(frame, axis, bands[1].line(line), edge, 1).first;
      for_each_margin(axis, made, side, [&](int64 position, auto for_each_target) {
        std::fill_n(value, lanes, Real(0));
        axis.for_each_coefficient(position, [&](int64 k, int tap) {
          add(value, lanes, tap_of(0, tap, line), lows + (k - edge.begin) * lanes,
              tap_of(1, tap, line), highs + (k - edge.begin) * lanes);
        });
        for_each_target([&](int64 sample, Real weight) {
          Real* to = place_of(sample);
          for (int64 i = 0; i < lanes; ++i) to[i] += weight * value[i];
        });
      });
    }
  }

  // The coefficients in `range` of `count` lines as dense memory, with zeros beyond the band's
  // ends.
  Lines<Real> read_band(Workspace::Frame& frame, const LevelAxis& axis, const Field& band,
                        Range range, int64 count) const {
    const Range held = range.within({0, axis.band_length});
    if (held.size() == range.size() && mover.is_dense_line(band)) {
      return mover.lines_of(band, range.begin);
    }
    const int64 lanes = mover.lanes;
    const Lines<Real> lines{frame.take<Real>(count * range.size() * lanes), range.size() * lanes};
    clear_lines(lines, (held.begin - range.begin) * lanes, count);
    clear_lines(lines + (held.end - range.begin) * lanes, (range.end - held.end) * lanes, count);
    mover.read(lines + (held.begin - range.begin) * lanes, band, held, count);
    return lines;
  }

  // Calls visit(position, for_each_target) for the positions of a margin. for_each_target(add)
  // calls add(sample, weight) for those of `samples` that the position was made from.
  template <class Visit>
  static void for_each_margin(const LevelAxis& axis, Range samples, int side, Visit visit) {
    const Range margin =
        side == kLeft ? Range{axis.shift, 0} : Range{axis.length, axis.end_position};
    for (int64 position = margin.begin; position < margin.end; ++position) {
      const Extension<int64>& source = axis.margin(position);
      visit(position, [&](auto add) {
        if (source.weight != 0 && samples.has(source.sample))
          add(source.sample, Real(source.weight));
        if (source.first != 0 && samples.has(0)) add(0, Real(source.first));
        if (source.last != 0 && samples.has(axis.length - 1))
          add(axis.length - 1, Real(source.last));
      });
    }
  }

  // The same for both margins.
  template <class Visit>
  static void for_each_margin(const LevelAxis& axis, Range samples, Visit visit) {
    for (const int side : {kLeft, kRight}) for_each_margin(axis, samples, side, visit);
  }

  static void add(Real* __restrict to, int64 size, Real a, const Real* x, Real b, const Real* y) {
    for (int64 i = 0; i < size; ++i) to[i] += a * x[i] + b * y[i];
  }
};

}  // namespace ptwt::cpu
