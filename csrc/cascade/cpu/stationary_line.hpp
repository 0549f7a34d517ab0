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

// Dense memory that holds the positions `range` of a line, from the address `first` on.
template <class Real>
struct Run {
  Real* first;
  Range range;
  int64 lanes;

  Real* at(int64 position) const { return first + (position - range.begin) * lanes; }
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

// One stationary level along one axis.
template <class Real>
class StationaryLine {
 public:
  StationaryLine(const Mover<Real>& mover, Workspace& workspace, const DilatedAxis<int64>& axis)
      : mover_(mover), workspace_(workspace), axis_(axis) {}

  // The positions that the results in `range` read.
  Range windows_of(Range range) const {
    return {range.begin - axis_.lead * axis_.step,
            range.end + (axis_.filter_length - 1 - axis_.lead) * axis_.step};
  }

  // Whether the windows of `range` overlap enough to be held in one run.
  bool is_compact(Range range) const { return axis_.step <= range.size(); }

  Run<Real> take(Workspace::Frame& frame, Range range) const {
    return {frame.take<Real>(range.size() * mover_.lanes), range, mover_.lanes};
  }

  // Any positions of a line as a run. It is the line itself where that is possible, and otherwise a
  // copy, which wraps around or has zeros beyond the ends and outside the crop.
  Run<Real> read(Workspace::Frame& frame, const CroppedField& line, Range range) const {
    if (Real* first = in_place(line, range)) return {first, range, mover_.lanes};
    const Run<Real> run = take(frame, range);
    copy(run, line);
    return run;
  }

  void copy(const Run<Real>& run, const CroppedField& line) const {
    for_each_piece(line, run.range, [&](int64 position, Range piece, bool is_held) {
      if (is_held) return mover_.read(run.at(position), line.field, piece);
      std::fill_n(run.at(position), piece.size() * mover_.lanes, Real(0));
    });
  }

  // Copies the share of a run to a line, as far as the line's crop has it.
  void write(const Run<Real>& run, const CroppedField& line, Range share) const {
    for_each_piece(line, share, [&](int64 position, Range piece, bool is_held) {
      if (is_held) mover_.write(line.field, run.at(position), piece);
    });
  }

  // Adds a line, which may be absent, to a run.
  void add(Workspace::Frame& frame, const CroppedField& line, const Run<Real>& sums) const {
    if (!line.exists()) return;
    const Real* added = read(frame, line, sums.range).first;
    for (int64 i = 0; i < sums.range.size() * mover_.lanes; ++i) sums.first[i] += added[i];
  }

  // Sets windows[j] to where member j of the windows of `range` begins.
  void open(Workspace::Frame& frame, const CroppedField& line, Range range,
            const Real** windows) const {
    if (is_compact(range)) return open(read(frame, line, windows_of(range)), range, windows);
    for (int j = 0; j < axis_.filter_length; ++j) {
      const int64 begin = range.begin + (j - axis_.lead) * axis_.step;
      windows[j] = read(frame, line, {begin, begin + range.size()}).first;
    }
  }

  // The same for a run that already holds all those windows.
  void open(const Run<Real>& run, Range range, const Real** windows) const {
    for (int j = 0; j < axis_.filter_length; ++j) {
      windows[j] = run.at(range.begin + (j - axis_.lead) * axis_.step);
    }
  }

  // Memory for the results in `range`, of which `share` belongs in `line`. It is the line itself
  // where that is possible, and otherwise a buffer. Call close() once it is filled.
  Run<Real> results(Workspace::Frame& frame, const CroppedField& line, Range range,
                    Range share) const {
    Real* first = range.size() > share.size() ? nullptr : in_place(line, range);
    return first ? Run<Real>{first, range, mover_.lanes} : take(frame, range);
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
    const Real** windows = frame.take<const Real*>(axis_.filter_length);
    open(frame, signal, range, windows);
    const Run<Real> low = results(frame, bands[0], range, range);
    const Run<Real> high = results(frame, bands[1], range, range);
    split(low.first, high.first, windows, taps, range.size() * mover_.lanes);
    close(low, bands[0], range);
    close(high, bands[1], range);
  }

  void up(const CroppedField* bands, const CroppedField& finer, const CroppedField& signal,
          Range range, const Real* taps) const {
    Workspace::Frame frame(workspace_);
    const Real** windows = frame.take<const Real*>(2 * axis_.filter_length);
    open(frame, bands[0], range, windows);
    open(frame, bands[1], range, windows + axis_.filter_length);
    const Run<Real> sums = results(frame, signal, range, range);
    merge(sums.first, windows, taps, range.size() * mover_.lanes);
    add(frame, finer, sums);
    close(sums, signal, range);
  }

  // Makes `size` elements of both bands from the F runs of `windows`.
  void split(Real* low, Real* high, const Real** windows, const Real* taps, int64 size) const {
    // Asking for the results' memory ahead of time spares the stores their wait.
    const Real* const upcoming[] = {ahead_of(low), ahead_of(high)};
    mover_.loops().filter(low, high, windows, taps, axis_.filter_length, size, upcoming);
  }

  // Makes `size` elements of the signal. `windows` has the F runs of the low band and then those of
  // the high band. This reverses each half in place, so they have to be opened anew for another
  // call.
  void merge(Real* sums, const Real** windows, const Real* taps, int64 size) const {
    const int taps_per_band = axis_.filter_length;
    std::reverse(windows, windows + taps_per_band);
    std::reverse(windows + taps_per_band, windows + 2 * taps_per_band);
    mover_.loops().gather(sums, windows, taps, 2 * taps_per_band, size);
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
};

}  // namespace ptwt::cpu
