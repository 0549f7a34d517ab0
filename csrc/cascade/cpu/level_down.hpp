// The down map of one level, and its correlation with the bands. level.hpp describes the method.
#pragma once

#include "cascade/cpu/level.hpp"

namespace ptwt::cpu {

template <class Real>
class LevelDown : LevelContext<Real> {
  using Context = LevelContext<Real>;
  using Context::axes, Context::kSignal, Context::mover, Context::tap_pitch, Context::taps,
      Context::workspace;

 public:
  explicit LevelDown(const Context& context) : Context(context) {}

  // Makes the coefficients `made` along the first axis. The approximation gets them all, and the
  // details only those in `kept`. If there is only one axis, the fields are groups of `lines`.
  void run(const Field& signal, const Field* bands, Range made, Range kept, int64 lines) const {
    along(0, signal, bands, made, kept, lines, {});
  }

  // Adds to each of the 2F `sums` the products of a band's coefficients in `range` with the
  // positions that one tap meets. The level has one axis.
  void correlate(const Field& signal, const Field* bands, Range range, double* sums) const {
    Workspace::Frame frame(workspace);
    const Real* const* inputs = split_line(frame, axes[0], signal, range);
    Real* band = frame.take<Real>(range.size() * mover.lanes);
    for (int i = 0; i < 2; ++i) {
      mover.read(band, bands[i], range);
      for (int tap = 0; tap < axes[0].filter_length; ++tap) {
        *sums++ += mover.loops().dot(band, inputs[tap], range.size() * mover.lanes);
      }
    }
  }

 private:
  // Filters the axes from number `index` on. `bands` are the bands of those axes.
  void along(std::size_t index, const Field& signal, const Field* bands, Range made, Range kept,
             int64 lines, const Upcoming& next) const {
    if (index + 1 == axes.size()) return along_lines(signal, bands, made, kept, lines, next);

    const LevelAxis& axis = axes[index];
    const Shape shape = this->slab_shape(kSignal, index);
    const int64 size = mover.size_of(shape);
    const int64 pitch = padded_size(size);
    const int inner_bands = 1 << shape.size();
    const Range inner{0, axes[index + 1].band_length};

    // Take buffers for the filtered slabs, and for a ring of F slabs in the margins. The ring is
    // not needed if each of those is a plain copy of a slab that can be read in place.
    Workspace::Frame frame(workspace);
    const SlabReader<Real> slab_at(mover, frame, signal, shape, axis.filter_length);
    const bool needs_margins = !(axis.only_copies && slab_at.is_dense());
    Real* margins = frame.take<Real>(needs_margins ? axis.filter_length * pitch : 0);
    // If the slabs are lines, they get room for their margins.
    const int64 room = shape.size() == 1 ? round_up(axes.back().filter_length, 16) : 0;
    const int64 apart = pitch + 2 * room;
    const int64 most = lesser(this->pairs_at_once(index, apart), made.size());
    const Lines<Real> lows{frame.take<Real>(2 * most * apart) + room, apart};
    const Lines<Real> filtered[2] = {lows, lows + most * apart};
    const Real** inputs = frame.take<const Real*>(axis.filter_length);
    Field* slabs = frame.take<Field>(inner_bands);

    // Finds the F slabs that coefficient k reads.
    const auto find_inputs = [&](int64 k) {
      for (int tap = 0; tap < axis.filter_length; ++tap) {
        const int64 position = axis.shift + 2 * k + tap;
        if (position >= 0 && position < axis.length) {
          inputs[tap] = slab_at(position);
        } else if (!needs_margins) {
          inputs[tap] = slab_at(axis.margin(position).sample);
        } else {
          // Only the window's last two positions are new: the others are still in the ring.
          Real* margin = margins + (position - axis.shift) % axis.filter_length * pitch;
          if (k == made.begin || tap >= axis.filter_length - 2) {
            extend(margin, axis, position, signal, shape);
          }
          inputs[tap] = margin;
        }
      }
    };

    // The windows of these coefficients lie evenly apart, so one call can filter several.
    const Range regular = slab_at.is_dense() ? interior_of(axis) : Range{0, 0};
    for (Range group{made.begin, made.begin}; group.end < made.end;) {
      // A group wants all of its details or none.
      const bool is_kept = kept.has(group.end);
      const int64 limit = is_kept ? kept.end : group.end < kept.begin ? kept.begin : made.end;
      group = Range{group.end, lesser(group.end + most, limit)}.within(made);

      // Make a low and a high slab for each coefficient.
      const int64 step = 2 * slab_at.stride();
      for (int64 k = group.begin, count; k < group.end; k += count) {
        count = regular.has(k) ? lesser(regular.end, group.end) - k : 1;
        find_inputs(k);
        const int64 newest = axis.shift + 2 * k + axis.filter_length - 2;
        mover.loops().filter(
            filtered[0][k - group.begin], filtered[1][k - group.begin], inputs, taps[index],
            axis.filter_length, size,
            {.count = count,
             .input_pitch = {step, step},
             .result_pitch = {apart, apart},
             .upcoming = {{slab_at.upcoming(newest, 2), slab_at.upcoming(newest + 1, 2)},
                          {step, step}}});
      }

      // Hand them to the next axis, or only the low ones if no details are wanted.
      for (int half = 0; half < (is_kept ? 2 : 1); ++half) {
        for (int i = 0; i < inner_bands; ++i) {
          slabs[i] = bands[half * inner_bands + i].slab(group.begin);
        }
        Field slab = this->dense_slab(kSignal, index, filtered[half].first);
        slab.has_room = room > 0;
        slab.pitch = apart;
        // Each coefficient of the next group reads two new rows of the image. The low lines fetch
        // the first of them, and the high lines the second. A line has half as many places as a
        // row has samples, so it takes one address for each half of its row.
        Upcoming rows;
        if (this->fetches_rows(index, most)) {
          const int64 row = positions_of(axis, group).end + half;
          rows = {{slab_at.address_of(row), slab_at.address_of(row, size / 2)}, {step, step}};
        }
        along(index + 1, slab, slabs, inner, is_kept ? inner : Range{0, 0}, group.size(), rows);
      }
    }
  }

  // Filters `count` lines of the last axis. The low band gets the coefficients `made`, and the high
  // band `kept`.
  void along_lines(const Field& signal, const Field* bands, Range made, Range kept, int64 count,
                   const Upcoming& next = {}) const {
    // Split the range, so that each part wants all of its high band or none.
    if (kept.size() > 0 && kept.size() < made.size()) {
      along_lines(signal, bands, kept, kept, count);
      for (const Range rest : {Range{made.begin, kept.begin}, Range{kept.end, made.end}}) {
        if (rest.size() > 0) along_lines(signal, bands, rest, {0, 0}, count);
      }
      return;
    }
    const LevelAxis& axis = axes.back();
    const int64 size = made.size() * mover.lanes;
    Workspace::Frame frame(workspace);

    // Results go straight to a band that is dense, and otherwise through a buffer.
    const Range wanted[2] = {made, kept};
    bool in_place[2];
    Lines<Real> results[2];
    for (int i = 0; i < 2; ++i) {
      in_place[i] = wanted[i].size() == made.size() && mover.is_dense_line(bands[i]);
      results[i] = in_place[i] ? mover.lines_of(bands[i], made.begin)
                               : Lines<Real>{frame.take<Real>(count * size), size};
    }
    const Real* own_taps = this->taps_for(axes.size() - 1, bands[0], bands[1]);
    if (mover.lanes == 1) {
      decimate(results, signal, own_taps, made, count, next);
    } else {
      mover.loops().filter(results[0].first, results[1].first,
                           split_line(frame, axis, signal, made), own_taps, axis.filter_length,
                           size, kOnce);
    }
    for (int i = 0; i < 2; ++i) {
      if (in_place[i] || wanted[i].size() == 0) continue;
      mover.write(bands[i], results[i], made, count);
    }
  }

  // Filters `count` lines with one lane.
  void decimate(const Lines<Real> (&results)[2], const Field& line, const Real* own_taps,
                Range made, int64 count, const Upcoming& next) const {
    const LevelAxis& axis = axes.back();
    const auto run = [&](Lines<Real> from, Range range) {
      const int64 start = range.begin - made.begin;
      mover.loops().decimate(
          results[0].first + start, results[1].first + start, from.first, own_taps,
          axis.filter_length, range.size(),
          {count, {from.pitch}, {results[0].pitch, results[1].pitch}, tap_pitch, next});
    };

    // Lines in a buffer get their margins in place.
    if (line.has_room) {
      const Lines<Real> extended = mover.lines_of(line, positions_of(axis, made).begin);
      fill_margins(extended, line, positions_of(axis, made), count);
      return run(extended, made);
    }

    // Short or strided lines are copied whole, with their margins.
    Workspace::Frame frame(workspace);
    const auto copy_of = [&](Range range) {
      const Range positions = positions_of(axis, range);
      const Range samples = positions.within({0, axis.length});
      const Lines<Real> copy{frame.take<Real>(count * positions.size()), positions.size()};
      mover.read(copy + (samples.begin - positions.begin), line, samples, count);
      fill_margins(copy, line, positions, count);
      return copy;
    };
    const int64 end = round_up(axis.filter_length / 2, 8);
    if (!mover.is_dense_line(line) || made.size() < 16 * end) return run(copy_of(made), made);

    // Long ones are read in place, and only their heads and tails are copied. That comes last, when
    // the run through the lines has brought them into the cache.
    const Range head{made.begin, made.begin + end};
    const Range tail{made.end - end, made.end};
    run(mover.lines_of(line, axis.shift + 2 * head.end), {head.end, tail.begin});
    const Lines<Real> head_copy = copy_of(head);
    const Lines<Real> tail_copy = copy_of(tail);
    run(head_copy, head);
    run(tail_copy, tail);
  }

  // The coefficients that read no margin.
  static Range interior_of(const LevelAxis& axis) {
    return {axis.pair_of(-1) + 1, axis.pair_of(axis.length) - axis.filter_length / 2 + 1};
  }

  // Writes those of `positions` that lie in a margin, for `count` lines with one lane. `to` begins
  // at positions.begin.
  void fill_margins(Lines<Real> to, const Field& line, Range positions, int64 count) const {
    const LevelAxis& axis = axes.back();
    const bool is_plain = mover.is_dense_line(line) && !axis.extrapolates;
    for (const Range margin : {Range{positions.begin, lesser<int64>(positions.end, 0)},
                               Range{greater(positions.begin, axis.length), positions.end}}) {
      for (int64 position = margin.begin; position < margin.end; ++position) {
        const Extension<int64>& source = axis.margin(position);
        const Lines<Real> values = to + (position - positions.begin);
        if (!is_plain) {
          extend_lines(values, line, position, count);
        } else if (source.weight == 0) {
          for (int64 i = 0; i < count; ++i) *values[i] = 0;
        } else {
          const Lines<Real> samples = mover.lines_of(line, source.sample);
          const Real weight = source.weight;
          for (int64 i = 0; i < count; ++i) *values[i] = weight * *samples[i];
        }
      }
    }
  }

  // Makes one margin position of `count` lines with one lane. They are taken as the lanes of a
  // single line, so that one call of `extend` serves them all.
  void extend_lines(Lines<Real> to, const Field& line, int64 position, int64 count) const {
    LevelDown across = *this;
    across.mover.lanes = count;
    Workspace::Frame frame(workspace);
    Real* values = frame.take<Real>(count);
    across.extend(values, axes.back(), position, line.lines_as_lanes(), {});
    copy_lines(to, {values, 1}, 1, count);
  }

  // Copies the even and the odd positions of a line to two buffers. Returns a pointer for each tap
  // to the positions that it meets for the coefficients in `range`, which now lie one after
  // another.
  const Real* const* split_line(Workspace::Frame& frame, const LevelAxis& axis, const Field& line,
                                Range range) const {
    const int64 lanes = mover.lanes;
    const int64 first = axis.shift + 2 * range.begin;
    const int64 pairs = range.size() + axis.filter_length / 2 - 1;
    Real* even = frame.take<Real>(2 * padded_size(pairs * lanes));
    Real* odd = even + padded_size(pairs * lanes);

    // Copy the samples of each parity in one go, and then make its positions in the margins.
    for (const int parity : {0, 1}) {
      Real* to = parity ? odd : even;
      const int64 start = first + parity;
      const Range inside =
          Range{(1 - start) >> 1, (axis.length + 1 - start) >> 1}.within({0, pairs});
      int64 stride;
      if (inside.size() > 0)
        mover.read(to + inside.begin * lanes, line.phase(start, stride), inside);
      for (const Range outside :
           {Range{0, lesser(inside.begin, pairs)}, Range{inside.end, pairs}}) {
        for (int64 i = outside.begin; i < outside.end; ++i) {
          extend(to + i * lanes, axis, start + 2 * i, line, {});
        }
      }
    }

    const Real** inputs = frame.take<const Real*>(axis.filter_length);
    for (int tap = 0; tap < axis.filter_length; ++tap) {
      inputs[tap] = (tap % 2 ? odd : even) + tap / 2 * lanes;
    }
    return inputs;
  }

  // Makes the slab at a position in a margin. A sample of weight 0 is not read, because the buffer
  // of a segment may not hold it.
  void extend(Real* to, const LevelAxis& axis, int64 position, const Field& field,
              Shape shape) const {
    const Extension<int64>& source = axis.margin(position);
    const int64 size = mover.size_of(shape);
    if (source.weight == 0) return void(std::fill_n(to, size, Real(0)));
    mover.read(to, field.slab(source.sample), shape);
    if (source.weight == 1 && source.first == 0 && source.last == 0) return;

    Workspace::Frame frame(workspace);
    const auto anchor = [&](int weight, int64 sample) {
      if (weight == 0) return to;
      Real* values = frame.take<Real>(size);
      mover.read(values, field.slab(sample), shape);
      return values;
    };
    const Real* first = anchor(source.first, 0);
    const Real* last = anchor(source.last, axis.length - 1);
    for (int64 i = 0; i < size; ++i) {
      to[i] = weighed<Real>(source.weight, source.first, source.last, to[i], first[i], last[i]);
    }
  }
};

}  // namespace ptwt::cpu
