// The up map of one level along the last axis. level.hpp describes the method, and level_up.hpp the
// other axes.
//
// The *inner* pairs of a line read only coefficients that exist, and make only samples that are
// wanted, so they are made in place. What remains at each *end* is a few pairs: some samples, and
// the margin that folds onto the signal. An end is too short to fill a vector. So the lines of a
// group are copied side by side, as if they were the lanes of one line, and the vectors run across
// them.
#pragma once

#include <utility>

#include "cascade/cpu/level.hpp"

namespace ptwt::cpu {

// Calls add(position, sample, weight) for each position of a margin, and each of `samples` that the
// position was made from.
template <class Add>
void for_each_fold(const LevelAxis& axis, int side, Range samples, Add add) {
  if (!axis.folds_onto(side, samples.begin, samples.end)) return;
  const Range margin = margin_of(axis, side);
  for (int64 position = margin.begin; position < margin.end; ++position) {
    const Extension<int64>& source = axis.margin(position);
    const auto fold = [&](int64 sample, int weight) {
      if (weight != 0 && samples.has(sample)) add(position, sample, weight);
    };
    fold(source.sample, source.weight);
    fold(0, source.first);
    fold(axis.length - 1, source.last);
  }
}

// Makes a group of lines from their two bands. If there are several lanes, the group is one line.
template <class Real>
class LineUp {
 public:
  LineUp(const LevelContext<Real>& context, const Field* bands, int64 count)
      : mover_(context.mover),
        workspace_(context.workspace),
        axis_(context.axes.back()),
        taps_(context.taps[context.axes.size() - 1]),
        tap_pitch_(context.tap_pitch),
        bands_{bands[0], bands[1]},
        count_(count) {}

  // Makes the samples `made`.
  void run(const Field& signal, Range made, const Upcoming& next) const {
    const Range pairs = pairs_of(axis_, made);
    const Range regular = regular_pairs(axis_);
    const Range inner = regular.within({axis_.pair_of(made.begin + 1), axis_.pair_of(made.end)});
    Workspace::Frame frame(workspace_);

    // Whole pairs may have one sample too many at each end, which fits only a line with room. If
    // they do not fit, or read zeros beyond a band, the line is split into its inner pairs and its
    // ends. A line that is too short for that goes through buffers whole.
    const bool is_dense = mover_.lanes == 1 && mover_.is_dense_line(signal);
    const bool fits = signal.has_room || made.size() == 2 * pairs.size();
    const bool reads_zeros = pairs.within(regular).size() < pairs.size();
    const bool splits = is_dense && (reads_zeros || !fits) && inner.size() >= kFewestInner;
    const bool in_place = splits || (is_dense && fits);
    const Positions result = in_place
                                 ? Positions::along(mover_.lines_of(signal, made.begin), made.begin)
                                 : buffer_for(frame, pairs);

    make(result, splits ? inner : pairs, next);
    if (splits) {
      fill_end(result, {pairs.begin, inner.begin}, made);
      fill_end(result, {inner.end, pairs.end}, made);
    }
    for (const int side : {kLeft, kRight}) fold(result, side, made);
    if (!in_place) write(signal, result, made);
  }

 private:
  // With fewer inner pairs, it is quicker to copy the whole line.
  static constexpr int64 kFewestInner = 8;

  // Where the values of some positions lie. Each position has one value for each line of the group,
  // or for each lane.
  struct Positions {
    Lines<Real> members[2];  // the values of the positions `first` and `first` + 1
    int64 first;
    int64 step;  // in elements, from one position to the next but one

    // Lines with one lane, which begin at position `first`.
    static Positions along(Lines<Real> lines, int64 first) {
      return {{lines, lines + 1}, first, 2};
    }

    // The values of one position. That of line i, or of lane i, is *at(position)[i].
    Lines<Real> at(int64 position) const {
      return members[(position - first) & 1] + ((position - first) >> 1) * step;
    }
  };

  // Takes a buffer for some pairs of each line. With several lanes, the first members of the pairs
  // lie in one half of it, and the second members in the other.
  Positions buffer_for(Workspace::Frame& frame, Range pairs) const {
    const int64 first = members_of(axis_, pairs).begin;
    const int64 size = padded_size(pairs.size() * mover_.lanes);
    Real* buffer = frame.take<Real>(count_ * 2 * size);
    if (mover_.lanes == 1) return Positions::along({buffer, 2 * size}, first);
    return {{{buffer, 1}, {buffer + size, 1}}, first, mover_.lanes};
  }

  // Copies the samples `made` from a buffer to the signal, which interleaves its two halves if
  // there are several lanes.
  void write(const Field& signal, const Positions& buffer, Range made) const {
    if (mover_.lanes == 1) return mover_.write(signal, buffer.at(made.begin), made, count_);
    for (int64 start = made.begin; start < lesser(made.begin + 2, made.end); ++start) {
      int64 stride;
      mover_.write(signal.phase(start, stride), buffer.at(start).first,
                   Range{0, (made.end - start + 1) / 2});
    }
  }

  // Makes the pairs of an end, and keeps those of their members that are among the samples `made`.
  void fill_end(const Positions& result, Range pairs, Range made) const {
    if (pairs.size() == 0) return;
    Workspace::Frame frame(workspace_);
    const Positions values = make_end(frame, pairs);
    const Range samples = members_of(axis_, pairs).within(made);
    for (int64 sample = samples.begin; sample < samples.end; ++sample) {
      copy_lines(result.at(sample), values.at(sample), 1, count_);
    }
  }

  // Makes a margin, and adds each position to those of the samples `made` that it was made from.
  void fold(const Positions& result, int side, Range made) const {
    const Range margin = margin_of(axis_, side);
    if (margin.size() == 0 || !axis_.folds_onto(side, made.begin, made.end)) return;
    Workspace::Frame frame(workspace_);
    const Positions values = make_end(frame, pairs_of(axis_, margin));
    for_each_fold(axis_, side, made, [&](int64 position, int64 sample, Real weight) {
      const Lines<Real> from = values.at(position), to = result.at(sample);
      for (int64 i = 0; i < count_ * mover_.lanes; ++i) *to[i] += weight * *from[i];
    });
  }

  // Makes the few pairs of an end in a buffer. The lines are taken as lanes, so that they fill the
  // vectors, unless each line has its own taps.
  Positions make_end(Workspace::Frame& frame, Range pairs) const {
    LineUp across = *this;
    if (count_ > 1 && tap_pitch_ == 0) {
      across.mover_.lanes = std::exchange(across.count_, 1);
      for (Field& band : across.bands_) band = band.lines_as_lanes();
    }
    const Positions buffer = across.buffer_for(frame, pairs);
    across.make(buffer, pairs, {});
    return buffer;
  }

  // Filters the two bands into some pairs of `to`, which may lie in the margins.
  void make(const Positions& to, Range pairs, const Upcoming& next) const {
    const int terms = axis_.filter_length;
    const int64 lanes = mover_.lanes;
    const int64 first = members_of(axis_, pairs).begin;
    Workspace::Frame frame(workspace_);

    // Read both bands. Each begins at the last coefficient that the first pair is made from.
    const int window = terms / 2, older = window - 1;
    Lines<Real> read[2];
    for (int band = 0; band < 2; ++band) {
      read[band] = read_band(frame, bands_[band], {pairs.begin - older, pairs.end}) + older * lanes;
    }
    if (lanes == 1) {
      const Lines<Real> lines = to.at(first);
      return mover_.loops().expand(
          lines.first, read[0].first, read[1].first, taps_, terms, pairs.size(),
          {count_, {read[0].pitch, read[1].pitch}, {lines.pitch}, tap_pitch_, next});
    }
    const Real** inputs = frame.take<const Real*>(terms);
    for (int age = 0; age < window; ++age) {
      inputs[age] = read[0].first - age * lanes;
      inputs[window + age] = read[1].first - age * lanes;
    }
    mover_.loops().filter(to.at(first).first, to.at(first + 1).first, inputs, taps_, terms,
                          pairs.size() * lanes, kOnce);
  }

  // The coefficients in `range` as dense memory, with zeros beyond the band's ends.
  Lines<Real> read_band(Workspace::Frame& frame, const Field& band, Range range) const {
    const Range held = range.within({0, axis_.band_length});
    if (held.size() == range.size() && mover_.is_dense_line(band)) {
      return mover_.lines_of(band, range.begin);
    }
    const int64 lanes = mover_.lanes;
    const Lines<Real> lines{frame.take<Real>(count_ * range.size() * lanes), range.size() * lanes};
    clear_lines(lines, (held.begin - range.begin) * lanes, count_);
    clear_lines(lines + (held.end - range.begin) * lanes, (range.end - held.end) * lanes, count_);
    mover_.read(lines + (held.begin - range.begin) * lanes, band, held, count_);
    return lines;
  }

  Mover<Real> mover_;
  Workspace& workspace_;
  const LevelAxis& axis_;
  const Real* taps_;
  int64 tap_pitch_;  // from one line to the next
  Field bands_[2];
  int64 count_;  // of lines
};

}  // namespace ptwt::cpu
