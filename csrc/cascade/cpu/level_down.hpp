// The down map of one level, and its correlation with the bands. level.hpp describes the method.
#pragma once

#include "cascade/cpu/level.hpp"

namespace ptwt::cpu {

template <class Real>
class LevelDown : LevelContext<Real> {
  using Context = LevelContext<Real>;
  using Context::axes, Context::kSignal, Context::mover, Context::taps, Context::workspace;

 public:
  explicit LevelDown(const Context& context) : Context(context) {}

  // Makes the coefficients `made` along the first axis. The approximation gets them all, and the
  // details only those in `kept`.
  void run(const Field& signal, const Field* bands, Range made, Range kept) const {
    along(0, signal, bands, made, kept, false);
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
  // Filters the axes from number `index` on. `bands` are the bands of those axes. If `only_first`,
  // no band but the first is wanted.
  void along(std::size_t index, const Field& signal, const Field* bands, Range made, Range kept,
             bool only_first) const {
    if (only_first) kept = {made.begin, made.begin};
    if (index + 1 == axes.size()) return along_line(signal, bands, made, kept);

    const LevelAxis& axis = axes[index];
    const Shape shape = this->slab_shape(kSignal, index);
    const int64 size = mover.size_of(shape);
    const int64 pitch = padded_size(size);
    const int inner_bands = 1 << shape.size();
    const Range inner{0, axes[index + 1].band_length};

    // Take buffers for the two filtered slabs, and for a ring of F slabs in the margins. The ring
    // is not needed if each of those is a plain copy of a slab that can be read in place.
    Workspace::Frame frame(workspace);
    const SlabReader<Real> slab_at(mover, frame, signal, shape, axis.filter_length);
    const bool needs_margins = !(axis.only_copies && slab_at.is_dense());
    Real* margins = frame.take<Real>(needs_margins ? axis.filter_length * pitch : 0);
    // If the slabs are lines, they get room for their margins.
    const int64 room = shape.size() == 1 ? round_up(axes.back().filter_length, 16) : 0;
    Real* low = frame.take<Real>(2 * (pitch + 2 * room)) + room;
    Real* const filtered[2] = {low, low + pitch + 2 * room};
    const Real** inputs = frame.take<const Real*>(axis.filter_length);
    Field* slabs = frame.take<Field>(inner_bands);

    const bool are_plain_lines = shape.size() == 1 && mover.lanes == 1 &&
                                 std::all_of(bands, bands + 4, [&](const Field& band) {
                                   return mover.is_dense_line(band.slab(0));
                                 });

    for (int64 k = made.begin; k < made.end; ++k) {
      // Find the F slabs that coefficient k reads.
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

      // Filter them into a low and a high slab.
      const int64 newest = axis.shift + 2 * k + axis.filter_length - 2;
      const Real* const upcoming[2] = {slab_at.upcoming(newest, 2),
                                       slab_at.upcoming(newest + 1, 2)};
      mover.loops().filter(filtered[0], filtered[1], inputs, taps[index], axis.filter_length, size,
                           upcoming[0] ? upcoming : nullptr);

      // In the usual case the slabs are dense lines with one lane. They are filtered right here,
      // which saves the tests that along_line() would make for each line.
      if (are_plain_lines && kept.has(k)) {
        const LevelAxis& x = axes.back();
        for (Real* line : filtered) {
          fill_margins(line + x.shift, this->dense_slab(kSignal, index, line),
                       {x.shift, x.end_position});
        }
        for (int half = 0; half < 2; ++half) {
          mover.loops().decimate(bands[2 * half].slab(k).at<Real>(),
                                 bands[2 * half + 1].slab(k).at<Real>(), filtered[half] + x.shift,
                                 taps[index + 1], x.filter_length, x.band_length);
        }
        continue;
      }

      // Otherwise hand both slabs to the next axis, or only the low one if no details are wanted.
      for (int half = 0; half < (kept.has(k) ? 2 : 1); ++half) {
        for (int i = 0; i < inner_bands; ++i) slabs[i] = bands[half * inner_bands + i].slab(k);
        Field slab = this->dense_slab(kSignal, index, filtered[half]);
        slab.has_room = room > 0;
        along(index + 1, slab, slabs, inner, inner, !kept.has(k));
      }
    }
  }

  // Filters the last axis. The low band gets the coefficients `made`, and the high band `kept`.
  void along_line(const Field& signal, const Field* bands, Range made, Range kept) const {
    // Split the range, so that each part wants all of its high band or none.
    if (kept.size() > 0 && kept.size() < made.size()) {
      along_line(signal, bands, kept, kept);
      for (const Range rest : {Range{made.begin, kept.begin}, Range{kept.end, made.end}}) {
        if (rest.size() > 0) along_line(signal, bands, rest, {0, 0});
      }
      return;
    }
    const LevelAxis& axis = axes.back();
    const int64 size = made.size() * mover.lanes;
    Workspace::Frame frame(workspace);

    // Results go straight to a band that is dense, and otherwise through a buffer.
    const Range wanted[2] = {made, kept};
    bool in_place[2];
    Real* results[2];
    for (int i = 0; i < 2; ++i) {
      in_place[i] = wanted[i].size() == made.size() && mover.is_dense_line(bands[i]);
      results[i] =
          in_place[i] ? bands[i].slab(made.begin).template at<Real>() : frame.take<Real>(size);
    }
    if (mover.lanes == 1) {
      decimate(results, signal, made);
    } else {
      mover.loops().filter(results[0], results[1], split_line(frame, axis, signal, made),
                           taps[axes.size() - 1], axis.filter_length, size, nullptr);
    }
    for (int i = 0; i < 2; ++i) {
      if (in_place[i] || wanted[i].size() == 0) continue;
      mover.write(bands[i], results[i], made);
    }
  }

  // Filters a line with one lane.
  void decimate(Real* const (&results)[2], const Field& line, Range made) const {
    const LevelAxis& axis = axes.back();
    const auto run = [&](const Real* from, Range range) {
      const int64 start = range.begin - made.begin;
      mover.loops().decimate(results[0] + start, results[1] + start, from, taps[axes.size() - 1],
                             axis.filter_length, range.size());
    };

    // A line in a buffer gets its margins in place.
    if (line.has_room) {
      Real* first = line.at<Real>(positions_of(axis, made).begin);
      fill_margins(first, line, positions_of(axis, made));
      return run(first, made);
    }

    // A short or strided line is copied whole, with its margins.
    Workspace::Frame frame(workspace);
    const auto copy_of = [&](Range range) {
      const Range positions = positions_of(axis, range);
      const Range samples = positions.within({0, axis.length});
      Real* copy = frame.take<Real>(positions.size());
      mover.read(copy + (samples.begin - positions.begin), line, samples);
      fill_margins(copy, line, positions);
      return copy;
    };
    const int64 end = round_up(axis.filter_length / 2, 8);
    if (!mover.is_dense_line(line) || made.size() < 16 * end) return run(copy_of(made), made);

    // A long one is read in place, and only its head and its tail are copied.
    const Range head{made.begin, made.begin + end};
    const Range tail{made.end - end, made.end};
    // The tail is copied last, when the run through the line has brought it into the cache.
    const Real* head_copy = copy_of(head);
    run(line.at<Real>(axis.shift + 2 * head.end), {head.end, tail.begin});
    const Real* tail_copy = copy_of(tail);
    run(head_copy, head);
    run(tail_copy, tail);
  }

  // The positions that the coefficients read.
  static Range positions_of(const LevelAxis& axis, Range coefficients) {
    return {axis.shift + 2 * coefficients.begin,
            axis.shift + 2 * coefficients.end + axis.filter_length - 2};
  }

  // Writes those of `positions` that lie in a margin of a line with one lane. `to` is the address
  // of positions.begin.
  [[gnu::always_inline]] void fill_margins(Real* to, const Field& line, Range positions) const {
    const LevelAxis& axis = axes.back();
    const bool is_plain = mover.is_dense_line(line) && !axis.extrapolates;
    for (const Range margin : {Range{positions.begin, lesser<int64>(positions.end, 0)},
                               Range{greater(positions.begin, axis.length), positions.end}}) {
      if (margin.size() <= 0) continue;
      const Extension<int64>* source = &axis.margin(margin.begin);
      Real* value = to + (margin.begin - positions.begin);
      if (is_plain && axis.only_copies) {
        for (int64 i = 0; i < margin.size(); ++i) value[i] = *line.at<Real>(source[i].sample);
      } else if (is_plain) {
        for (int64 i = 0; i < margin.size(); ++i) {
          value[i] =
              source[i].weight == 0 ? 0 : source[i].weight * *line.at<Real>(source[i].sample);
        }
      } else {
        for (int64 i = 0; i < margin.size(); ++i)
          extend(value + i, axis, margin.begin + i, line, {});
      }
    }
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
