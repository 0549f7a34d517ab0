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
  using Context::axes, Context::kBand, Context::mover, Context::taps, Context::workspace;

 public:
  explicit LevelUp(const Context& context) : Context(context) {}

  // Makes the samples `made` along the first axis.
  void run(const Field* bands, const Field& signal, Range made) const {
    along(0, bands, signal, made);
  }

 private:
  // One tap of the low (0) or the high (1) band, along axis number `index`.
  Real tap_of(std::size_t index, int band, int tap) const {
    return taps[index][band * axes[index].filter_length + tap];
  }

  // Filters the axes from number `index` on. `bands` are the bands of those axes: first all that
  // are low along this axis, then all that are high.
  void along(std::size_t index, const Field* bands, const Field& signal, Range made) const {
    if (index + 1 == axes.size()) return along_line(bands, signal, made);

    const LevelAxis& axis = axes[index];
    const int window = axis.filter_length / 2;
    const Shape shape = this->slab_shape(kBand, index);
    const int64 size = mover.size_of(shape);
    const int64 pitch = padded_size(size);
    const int inner_bands = 1 << shape.size();

    // Take a reader for each band, and buffers for two slabs of each band of the inner axes.
    Workspace::Frame frame(workspace);
    auto* slab_at = frame.take<SlabReader<Real>>(2 * inner_bands);
    for (int i = 0; i < 2 * inner_bands; ++i) {
      std::construct_at(slab_at + i, mover, frame, bands[i], shape, window);
    }
    Real* zeros = frame.take<Real>(axis.folds ? size : 0);
    std::fill_n(zeros, axis.folds ? size : 0, Real(0));
    const Real** inputs = frame.take<const Real*>(axis.filter_length);
    Real* filtered = frame.take<Real>(2 * inner_bands * pitch);
    Field* slabs = frame.take<Field>(2 * inner_bands);
    for (int i = 0; i < 2 * inner_bands; ++i) {
      slabs[i] = this->dense_slab(kBand, index, filtered + i * pitch);
    }

    const LevelAxis& x = axes.back();
    const bool are_plain_lines = shape.size() == 1 && mover.lanes == 1 && !x.folds &&
                                 x.length % 2 == 0 && mover.is_dense_line(signal.slab(0));

    for (int64 pair = axis.pair_of(made.begin); pair <= axis.pair_of(made.end - 1); ++pair) {
      const int64 first = axis.shift + 2 * pair;

      // Make the pair's two slabs, for each band of the inner axes.
      for (int inner = 0; inner < inner_bands; ++inner) {
        const SlabReader<Real>* readers[2] = {slab_at + inner, slab_at + inner_bands + inner};
        for (int j = 0; j < window; ++j) {
          const bool exists = pair - j >= 0 && pair - j < axis.band_length;
          inputs[j] = exists ? (*readers[0])(pair - j) : zeros;
          inputs[window + j] = exists ? (*readers[1])(pair - j) : zeros;
        }
        Real* results[2] = {filtered + inner * pitch, filtered + (inner_bands + inner) * pitch};
        const Real* const upcoming[2] = {readers[0]->upcoming(pair, 1),
                                         readers[1]->upcoming(pair, 1)};
        mover.loops().filter(results[0], results[1], inputs, taps[index], axis.filter_length, size,
                             upcoming[0] && upcoming[1] ? upcoming : nullptr);

        // Near an end, add the margin positions that fold onto the two slabs.
        const Range samples = Range{first, first + 2}.within(made);
        if (!axis.is_near_an_end(samples.begin, samples.end)) continue;
        for_each_margin(axis, samples, [&](int64 position, auto for_each_target) {
          for_each_target([&](int64 sample, Real weight) {
            axis.for_each_coefficient(position, [&](int64 k, int tap) {
              add(results[sample - first], size, weight * tap_of(index, 0, tap), (*readers[0])(k),
                  weight * tap_of(index, 1, tap), (*readers[1])(k));
            });
          });
        });
      }

      // Hand each of the two slabs to the inner axes.
      for (int i = 0; i < 2; ++i) {
        if (!made.has(first + i)) continue;
        // In the usual case the slabs are dense lines with one lane and no fold. They are filtered
        // right here, which saves the tests that along_line() would make for each line.
        if (are_plain_lines) {
          const Real* lows = filtered + 2 * i * pitch + x.pair_of(0);
          mover.loops().expand(signal.slab(first + i).at<Real>(), lows, lows + pitch,
                               taps[index + 1], x.filter_length, x.length / 2);
          continue;
        }
        along(index + 1, slabs + i * inner_bands, signal.slab(first + i),
              {0, axes[index + 1].length});
      }
    }
  }

  // Filters the last axis, and makes its samples `made`.
  void along_line(const Field* bands, const Field& signal, Range made) const {
    const std::size_t index = axes.size() - 1;
    const LevelAxis& axis = axes[index];
    const int window = axis.filter_length / 2;
    const int64 lanes = mover.lanes;
    const Range pairs{axis.pair_of(made.begin), axis.pair_of(made.end - 1) + 1};
    const int64 first = axis.shift + 2 * pairs.begin;
    const int64 size = pairs.size() * lanes;

    Workspace::Frame frame(workspace);
    // Read both bands. Each pointer is to the last coefficient that the first pair is made from.
    const Real* lines[2];
    for (int band = 0; band < 2; ++band) {
      lines[band] = read_band(frame, axis, bands[band], {pairs.begin - window + 1, pairs.end}) +
                    (window - 1) * lanes;
    }
    const bool folds = axis.is_near_an_end(made.begin, made.end);

    if (lanes == 1) {
      // The loop writes whole pairs, so it may write one sample too many at each end. It works in
      // place only if it does not, or if the line has room for them.
      const bool in_place =
          mover.is_dense_line(signal) && (signal.has_room || made.size() == 2 * pairs.size());
      Real* line = in_place ? signal.at<Real>(first) : frame.take<Real>(2 * size);
      mover.loops().expand(line, lines[0], lines[1], taps[index], axis.filter_length, size);
      if (folds) fold_line(bands, made, [&](int64 sample) { return line + (sample - first); });
      if (!in_place) mover.write(signal, line + (made.begin - first), made);
      return;
    }

    // With several lanes, the first and the second samples of the pairs are made in two buffers,
    // and interleaved when they are written.
    const Real** inputs = frame.take<const Real*>(axis.filter_length);
    for (int j = 0; j < 2 * window; ++j) inputs[j] = lines[j / window] - j % window * lanes;
    Real* even = frame.take<Real>(2 * padded_size(size));
    Real* odd = even + padded_size(size);
    mover.loops().filter(even, odd, inputs, taps[index], axis.filter_length, size, nullptr);
    const auto place_of = [&](int64 sample) {
      return ((sample - first) % 2 ? odd : even) + (sample - first) / 2 * lanes;
    };
    if (folds) fold_line(bands, made, place_of);
    for (int64 start = made.begin; start < lesser(made.begin + 2, made.end); ++start) {
      int64 stride;
      mover.write(signal.phase(start, stride), place_of(start),
                  Range{0, (made.end - start + 1) / 2});
    }
  }

  // Makes each margin position from the edge, and adds it to those of the samples `made` that it
  // was made from. place_of(sample) is the address of a sample's lanes.
  template <class PlaceOf>
  void fold_line(const Field* bands, Range made, PlaceOf place_of) const {
    const std::size_t index = axes.size() - 1;
    const LevelAxis& axis = axes[index];
    const int64 lanes = mover.lanes;
    Workspace::Frame frame(workspace);
    Real* value = frame.take<Real>(lanes);

    for (const int side : {kLeft, kRight}) {
      if (!axis.folds_onto(side, made.begin, made.end)) continue;
      const Range edge = edge_of(axis, side);
      const Real* lows = read_band(frame, axis, bands[0], edge);
      const Real* highs = read_band(frame, axis, bands[1], edge);
      for_each_margin(axis, made, side, [&](int64 position, auto for_each_target) {
        std::fill_n(value, lanes, Real(0));
        axis.for_each_coefficient(position, [&](int64 k, int tap) {
          add(value, lanes, tap_of(index, 0, tap), lows + (k - edge.begin) * lanes,
              tap_of(index, 1, tap), highs + (k - edge.begin) * lanes);
        });
        for_each_target([&](int64 sample, Real weight) {
          Real* to = place_of(sample);
          for (int64 i = 0; i < lanes; ++i) to[i] += weight * value[i];
        });
      });
    }
  }

  // The coefficients in `range` as dense memory, with zeros beyond the ends of the band.
  const Real* read_band(Workspace::Frame& frame, const LevelAxis& axis, const Field& band,
                        Range range) const {
    const Range held = range.within({0, axis.band_length});
    if (held.size() == range.size() && mover.is_dense_line(band)) {
      return band.slab(range.begin).template at<Real>();
    }
    const int64 lanes = mover.lanes;
    Real* line = frame.take<Real>(range.size() * lanes);
    std::fill(line, line + (held.begin - range.begin) * lanes, Real(0));
    mover.read(line + (held.begin - range.begin) * lanes, band, held);
    std::fill(line + (held.end - range.begin) * lanes, line + range.size() * lanes, Real(0));
    return line;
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
