// Stationary levels along the innermost transformed axis. common/dilation.h explains windows and
// steps, and stationary_task.hpp the tasks that use this.
//
// The windows of neighbouring results are neighbours too, so each tap meets one run of memory,
// whatever the step and the number of lanes. For example, going down a wrapping axis with F = 4 and
// a step of 2, the results 10 to 19 read the four runs that begin at the positions 8, 10, 12 and
// 14.
#pragma once

#include "cascade/cpu/level.hpp"

namespace ptwt::cpu {

// Dense memory that holds the positions `range` of a group of lines.
template <class Real>
struct Run {
  Lines<Real> lines;
  Range range;
  int64 lanes;

  Lines<Real> at(int64 position) const { return lines + (position - range.begin) * lanes; }
  Run part(Range positions) const { return {at(positions.begin), positions, lanes}; }
};

// Where each member of the windows of some results begins, in the first line of a group.
template <class Real>
struct Windows {
  const Real** members;
  int64 pitch = 0;
};

// A field that holds only a crop of each axis, and is zero elsewhere. A default one holds nothing.
struct CroppedField {
  Field field{};
  const Crop<int64>* crops = nullptr;  // one for each axis, outermost first

  bool exists() const { return crops != nullptr; }

  // The slab at a sample of the first axis, which has `size` of them. Sample -1 stands for zeros.
  CroppedField slab(int64 sample, int64 size) const {
    if (!exists() || sample < 0) return {};
    const int64 index = crops->index_of(sample, size);
    return index < crops->length ? CroppedField{field.slab(index), crops + 1} : CroppedField{};
  }
};

// One stationary level along one axis, for a group of `count` lines.
template <class Real>
class StationaryLine {
 public:
  StationaryLine(const Mover<Real>& mover, Workspace& workspace, const DilatedAxis<int64>& axis,
                 int64 count = 1, int64 tap_pitch = 0)
      : mover_(mover), workspace_(workspace), axis_(axis), count_(count), tap_pitch_(tap_pitch) {}

  // The positions that the results in `range` read.
  Range windows_of(Range range) const {
    return {range.begin - axis_.lead * axis_.step,
            range.end + (axis_.filter_length - 1 - axis_.lead) * axis_.step};
  }

  // Whether the windows of `range` overlap enough to be held in one run.
  bool is_compact(Range range) const { return axis_.step <= range.size(); }

  Run<Real> take(Workspace::Frame& frame, Range range) const {
    const int64 pitch = padded_size(range.size() * mover_.lanes);
    return {{frame.take<Real>(count_ * pitch), pitch}, range, mover_.lanes};
  }

  // Any positions of a line as a run. It is the line itself where that is possible, and otherwise a
  // copy, which wraps around or has zeros beyond the ends and outside the crop.
  Run<Real> read(Workspace::Frame& frame, const CroppedField& line, Range range) const {
    if (Real* first = in_place(line, range))
      return {{first, line.field.pitch}, range, mover_.lanes};
    const Run<Real> run = take(frame, range);
    copy(run, line);
    return run;
  }

  void copy(const Run<Real>& run, const CroppedField& line) const {
    for_each_piece(line, run.range, [&](int64 position, Range piece, bool is_held) {
      if (is_held) return mover_.read(run.at(position), line.field, piece, count_);
      clear_lines(run.at(position), piece.size() * mover_.lanes, count_);
    });
  }

  // Copies the share of a run to a line, as far as the line's crop has it.
  void write(const Run<Real>& run, const CroppedField& line, Range share) const {
    for_each_piece(line, share, [&](int64 position, Range piece, bool is_held) {
      if (is_held) mover_.write(line.field, run.at(position), piece, count_);
    });
  }

  // Adds a line, which may be absent, to a run.
  void add(Workspace::Frame& frame, const CroppedField& line, const Run<Real>& sums) const {
    if (!line.exists()) return;
    const Lines<Real> added = read(frame, line, sums.range).lines;
    for (int64 n = 0; n < count_; ++n) {
      for (int64 i = 0; i < sums.range.size() * mover_.lanes; ++i) sums.lines[n][i] += added[n][i];
    }
  }

  // Returns the windows of `range`. If they are not compact, the group has to be a single line.
  Windows<Real> open(Workspace::Frame& frame, const CroppedField& line, Range range) const {
    if (is_compact(range)) return open(frame, read(frame, line, windows_of(range)), range);
    const Real** members = frame.take<const Real*>(axis_.filter_length);
    for (int j = 0; j < axis_.filter_length; ++j) {
      const int64 begin = range.begin + (j - axis_.lead) * axis_.step;
      members[j] = read(frame, line, {begin, begin + range.size()}).lines.first;
    }
    return {members};
  }

  // The same for a run that already holds all those windows.
  Windows<Real> open(Workspace::Frame& frame, const Run<Real>& run, Range range) const {
    const Real** members = frame.take<const Real*>(axis_.filter_length);
    for (int j = 0; j < axis_.filter_length; ++j) {
      members[j] = run.at(range.begin + (j - axis_.lead) * axis_.step).first;
    }
    return {members, run.lines.pitch};
  }

  // Memory for the results in `range`, of which `share` belongs in `line`. It is the line itself
  // where that is possible, and otherwise a buffer. Call close() once it is filled.
  Run<Real> results(Workspace::Frame& frame, const CroppedField& line, Range range,
                    Range share) const {
    Real* first = range.size() > share.size() ? nullptr : in_place(line, range);
    return first ? Run<Real>{{first, line.field.pitch}, range, mover_.lanes} : take(frame, range);
  }

  // Copies the share to the line, if results() gave a buffer.
  void close(const Run<Real>& results, const CroppedField& line, Range share) const {
    if (results.range.size() > share.size() || !in_place(line, share)) write(results, line, share);
  }

  // These two run one level from fields to fields, for the results in `range`.
  void down(const CroppedField& signal, const CroppedField* bands, Range range,
            const Real* taps) const {
    if (!bands[0].exists() && !bands[1].exists()) return;
    Workspace::Frame frame(workspace_);
    const Windows<Real> windows = open(frame, signal, range);
    const Run<Real> low = results(frame, bands[0], range, range);
    const Run<Real> high = results(frame, bands[1], range, range);
    split(low.lines, high.lines, windows, taps, range.size() * mover_.lanes);
    close(low, bands[0], range);
    close(high, bands[1], range);
  }

  void up(const CroppedField* bands, const CroppedField& finer, const CroppedField& signal,
          Range range, const Real* taps) const {
    Workspace::Frame frame(workspace_);
    const Windows<Real> lows = open(frame, bands[0], range);
    const Windows<Real> highs = open(frame, bands[1], range);
    const Run<Real> sums = results(frame, signal, range, range);
    merge(sums.lines, lows, highs, taps, range.size() * mover_.lanes);
    add(frame, finer, sums);
    close(sums, signal, range);
  }

  // Makes `size` elements of both bands.
  void split(Lines<Real> low, Lines<Real> high, Windows<Real> windows, const Real* taps,
             int64 size) const {
    // Asking for the results' memory ahead of time spares the stores their wait.
    mover_.loops().filter(
        low.first, high.first, windows.members, taps, axis_.filter_length, size,
        {.count = count_,
         .input_pitch = {windows.pitch, windows.pitch},
         .result_pitch = {low.pitch, high.pitch},
         .tap_pitch = tap_pitch_,
         .upcoming = {{ahead_of(low.first), ahead_of(high.first)}, {low.pitch, high.pitch}}});
  }

  // Makes `size` elements of the signal from the windows of both bands.
  void merge(Lines<Real> sums, Windows<Real> lows, Windows<Real> highs, const Real* taps,
             int64 size) const {
    const int length = axis_.filter_length;
    Workspace::Frame frame(workspace_);
    const Real** inputs = frame.take<const Real*>(2 * length);
    std::reverse_copy(lows.members, lows.members + length, inputs);
    std::reverse_copy(highs.members, highs.members + length, inputs + length);
    add_up(sums, inputs, taps, 2 * length, size, lows.pitch, highs.pitch);
  }

  // Makes `size` sums of `terms` inputs, whose two halves have their own pitches.
  void add_up(Lines<Real> sums, const Real* const* inputs, const Real* taps, int terms, int64 size,
              int64 first_pitch = 0, int64 second_pitch = 0) const {
    mover_.loops().gather(sums.first, inputs, taps, terms, size,
                          {.count = count_,
                           .input_pitch = {first_pitch, second_pitch},
                           .result_pitch = {sums.pitch},
                           .tap_pitch = tap_pitch_,
                           .upcoming = {{ahead_of(sums.first), ahead_of(inputs[terms - 1])},
                                        {sums.pitch, second_pitch}}});
  }

 private:
  // The address of `range` in the line, or null unless the line holds it as one dense run.
  Real* in_place(const CroppedField& line, Range range) const {
    if (!line.exists() || range.begin < 0 || range.end > axis_.length) return nullptr;
    const int64 index = line.crops->index_of(range.begin, axis_.length);
    const bool is_held = index + range.size() <= line.crops->length;
    return is_held && mover_.is_dense_line(line.field) ? line.field.at<Real>(index * mover_.lanes)
                                                       : nullptr;
  }

  // Cuts `range` into *pieces*, each of which the line holds in one stretch or not at all. Calls
  // visit(its first position, its indices in the line, whether the line holds it) for each.
  template <class Visit>
  void for_each_piece(const CroppedField& line, Range range, Visit visit) const {
    for (int64 position = range.begin, count; position < range.end; position += count) {
      const int64 sample = line.exists() ? axis_.sample_at(position) : -1;
      count = range.end - position;
      if (sample < 0) {
        if (position < 0) count = lesser(count, -position);
        visit(position, Range{0, count}, false);
        continue;
      }
      const int64 index = line.crops->index_of(sample, axis_.length);
      const bool is_held = index < line.crops->length;
      count = lesser(count, (is_held ? line.crops->length : axis_.length) - index);
      visit(position, Range{index, index + count}, is_held);
    }
  }

  static const Real* ahead_of(const Real* address) {
    return reinterpret_cast<const Real*>(reinterpret_cast<std::uintptr_t>(address) + 1024);
  }

  const Mover<Real>& mover_;
  Workspace& workspace_;
  const DilatedAxis<int64>& axis_;
  int64 count_;
  int64 tap_pitch_;
};

}  // namespace ptwt::cpu
