// Takes one segment of one unit through the stationary levels of a stage. plan.hpp describes tasks.
//
// With one axis, a line passes through all levels of the stage, and its approximations take turns
// in two buffers. With more axes a stage is one level. That filters the outermost axis a slab at a
// time, and hands the slabs to the other axes while they are in the cache.
//
// All levels are filtered over whole axes. Only the copies to and from the bands know of crops.
#pragma once

#include "cascade/cpu/stationary_line.hpp"
#include "cascade/cpu/unit.hpp"

namespace ptwt::cpu {

// Runs tasks of one stage, one after another. Each thread has its own.
template <class Real>
class StationaryRunner {
 public:
  StationaryRunner(const Plan& plan, const Stage& stage, const std::uintptr_t* addresses)
      : stage_(stage), unit_(plan, addresses), mover_{*plan.instructions, 0} {
    for (const auto& axis : axes()) {
      lengths_.push_back(axis.length);
      whole_.push_back({0, axis.length});
    }
    dense_strides_.resize(lengths_.size());
    bands_.resize(std::size_t{1} << lengths_.size());
  }

  // These two do a task, or a group of up to `most` tasks from it on. They return how many.
  int64 down(int64 task, int64 most) {
    const Range share = locate(task, most);
    unit_.load_taps(lines_);
    const CroppedField signal = field(stage_.signal);
    if (!has_details()) {
      smooth(signal, bands_[0], share, true);
    } else {
      levels() == 1 ? split(0, signal, bands_.data(), share) : split_levels(signal, share);
    }
    return lines_;
  }

  int64 up(int64 task, int64 most) {
    const Range share = locate(task, most);
    unit_.load_taps(lines_);
    const CroppedField signal = field(stage_.signal);
    if (!has_details()) {
      smooth(bands_[0], signal, share, false);
    } else {
      levels() == 1 ? merge(0, bands_.data(), finer(0), signal, share)
                    : merge_levels(signal, share);
    }
    return lines_;
  }

  // Adds the task's part of the gradient of the taps to the 2F `sums`.
  void correlate(int64 task, double* sums) {
    const Range share = locate(task, 1);
    Workspace::Frame frame(workspace_);
    const StationaryLine<Real> line = line_of(0);
    const int taps = axes()[0].filter_length;
    const Real** windows = line.open(frame, field(stage_.signal), share).members;
    for (const CroppedField& band : bands_) {
      const Real* coefficients = line.read(frame, band, share).lines.first;
      for (int j = 0; j < taps; ++j) {
        *sums++ += mover_.loops().dot(coefficients, windows[j], share.size() * mover_.lanes);
      }
    }
  }

 private:
  int levels() const { return static_cast<int>(stage_.levels.size()); }
  const std::vector<DilatedAxis<int64>>& axes() const { return stage_.levels[0].dilated_axes; }

  bool has_details() const { return !stage_.levels[0].details.empty(); }

  CroppedField field(const Tensor& tensor) const {
    return {unit_.field(tensor), tensor.crops.data()};
  }

  // The approximation of the level before this one. It is absent unless it is kept.
  CroppedField finer(int level) const {
    const std::optional<Tensor>& tensor = stage_.levels[level].finer;
    return tensor ? field(*tensor) : CroppedField{};
  }

  StationaryLine<Real> line_of(int level) {
    return {mover_, workspace_, stage_.levels[level].dilated_axes.back(), lines_,
            unit_.tap_pitch()};
  }

  // Finds the task's unit and how many of `most` tasks make a group with it. Returns its share of
  // the outermost axis.
  Range locate(int64 task, int64 most) {
    const int64 segment = unit_.locate(task, stage_.segments);
    // Tasks make a group if each is a whole line with one lane.
    const bool are_lines = lengths_.size() == 1 && stage_.segments == 1 && has_details();
    lines_ = are_lines ? std::min({most, unit_.neighbours(), group_size<Real>(lengths_[0])}) : 1;
    int64 stride = mover_.lanes = unit_.lanes();
    for (std::size_t axis = lengths_.size(); axis-- > 0; stride *= lengths_[axis]) {
      dense_strides_[axis] = stride;
    }
    bands_[0] = field(stage_.approximation);
    const std::vector<Tensor>& details = stage_.levels[0].details;
    for (std::size_t i = 0; i < details.size(); ++i) bands_[i + 1] = field(details[i]);
    return share_of(lengths_[0], segment, stage_.segments);
  }

  // ---- several levels of a line

  // The positions that the levels from `begin` up to `end` read to make `share`. A task that has
  // the whole line needs no more than that line, because each level extends it anew.
  Range needed(Range share, int begin, int end) {
    for (int level = begin; level < end && stage_.segments > 1; ++level) {
      share = line_of(level).windows_of(share);
    }
    return share;
  }

  // A buffer that is large enough for any approximation of the stage. Whole lines get room for
  // their margins, and begin at a cache line.
  Run<Real> take_line(Workspace::Frame& frame, Range share) {
    Range range = needed(share, 0, levels());
    for (int level = 0; level < levels() && stage_.segments == 1; ++level) {
      range = range.with(line_of(level).windows_of(share));
    }
    range.begin = share.begin - round_up(share.begin - range.begin, 16);
    return line_of(0).take(frame, range);
  }

  // Opens the windows of the approximation that a level reads. That is `tensor` for the level that
  // runs first, and for the others what the level before them has `made`.
  Windows<Real> open_between(Workspace::Frame& frame, int level, bool is_first,
                             const CroppedField& tensor, const Run<Real>& made, Range range) {
    const StationaryLine<Real> line = line_of(level);
    if (is_first) return line.open(frame, tensor, range);
    if (stage_.segments == 1) {
      CroppedField whole = dense_field(0, made.lines.first);
      whole.field.pitch = made.lines.pitch;
      const Range read = line.windows_of(range);
      line.copy(made.part({read.begin, 0}), whole);
      line.copy(made.part({range.end, read.end}), whole);
    }
    return line.open(frame, made, range);
  }

  // Each level makes the task's share, and what the later levels read beyond it.
  void split_levels(const CroppedField& signal, Range share) {
    Workspace::Frame frame(workspace_);
    const Run<Real> buffers[] = {take_line(frame, share), take_line(frame, share)};
    Run<Real> low{};
    for (int level = 0; level < levels(); ++level) {
      Workspace::Frame inner(workspace_);
      const StationaryLine<Real> line = line_of(level);
      const Range range = needed(share, level + 1, levels());
      if (level > 0) line.write(low, finer(level), share);
      const Windows<Real> windows = open_between(inner, level, level == 0, signal, low, range);

      const CroppedField detail = field(stage_.levels[level].details[0]);
      const Run<Real> high = line.results(inner, detail, range, share);
      const bool is_last = level + 1 == levels();
      low = is_last ? line.results(inner, bands_[0], range, share) : buffers[level % 2].part(range);
      line.split(low.lines, high.lines, windows, unit_.taps()[0], range.size() * mover_.lanes);
      line.close(high, detail, share);
      if (is_last) line.close(low, bands_[0], share);
    }
  }

  // The coarsest level comes first, and each makes what the finer levels read.
  void merge_levels(const CroppedField& signal, Range share) {
    Workspace::Frame frame(workspace_);
    const Run<Real> buffers[] = {take_line(frame, share), take_line(frame, share)};
    Run<Real> low{};
    for (int level = levels() - 1; level >= 0; --level) {
      Workspace::Frame inner(workspace_);
      const StationaryLine<Real> line = line_of(level);
      const Range range = needed(share, 0, level);
      const Windows<Real> lows =
          open_between(inner, level, level + 1 == levels(), bands_[0], low, range);
      const Windows<Real> highs = line.open(inner, field(stage_.levels[level].details[0]), range);

      low = level == 0 ? line.results(inner, signal, range, share) : buffers[level % 2].part(range);
      line.merge(low.lines, lows, highs, unit_.taps()[0], range.size() * mover_.lanes);
      line.add(inner, finer(level), low);
      if (level == 0) line.close(low, signal, share);
    }
  }

  // Takes a line through the low-pass filters alone, in either direction.
  void smooth(const CroppedField& from, const CroppedField& to, Range share, bool is_down) {
    Workspace::Frame frame(workspace_);
    const auto range_of = [&](int level) {
      return is_down ? needed(share, level + 1, levels()) : needed(share, 0, level);
    };
    const int first = is_down ? 0 : levels() - 1;
    const int64 longest = range_of(first).size() * mover_.lanes;
    const Run<Real> buffers[] = {take_line(frame, share), take_line(frame, share)};

    // The loop takes an even number of terms, so an odd filter gets one more, of zeros.
    const int length = axes()[0].filter_length;
    const int terms = round_up(length, 2);
    Real* taps = frame.take<Real>(terms);
    const Real** windows = frame.take<const Real*>(terms);
    if (terms > length) {
      Real* zeros = frame.take<Real>(longest);
      std::fill_n(zeros, longest, Real(0));
      taps[length] = 0;
      windows[length] = zeros;
    }
    for (int j = 0; j < length; ++j) taps[j] = unit_.taps()[0][is_down ? 2 * j : length - 1 - j];

    Run<Real> low{};
    for (int done = 0; done < levels(); ++done) {
      Workspace::Frame inner(workspace_);
      const int level = is_down ? done : first - done;
      const StationaryLine<Real> line = line_of(level);
      const Range range = range_of(level);
      std::copy_n(open_between(inner, level, done == 0, from, low, range).members, length, windows);
      const bool is_last = done + 1 == levels();
      low = is_last ? line.results(inner, to, range, share) : buffers[done % 2].part(range);
      line.add_up(low.lines, windows, taps, terms, range.size() * mover_.lanes);
      if (is_last) line.close(low, to, share);
    }
  }

  // ---- one level of any axes

  // A buffer that holds the axes from `axis` on.
  CroppedField dense_field(std::size_t axis, Real* memory) const {
    return {{memory, 0, &dense_strides_[axis], 1, Mover<Real>::kReal}, &whole_[axis]};
  }

  Shape slab_shape(std::size_t axis) const { return Shape(lengths_).subspan(axis + 1); }

  // Calls visit(index) for all of `range`, in runs of indices that lie a step apart. So within a
  // run, each window shares all but one slab with the one before it.
  template <class Visit>
  static void for_each_slab(const DilatedAxis<int64>& axis, Range range, Visit visit) {
    for (int64 first = range.begin; first < lesser(range.begin + axis.step, range.end); ++first) {
      for (int64 index = first; index < range.end; index += axis.step) visit(index);
    }
  }

  // Copies the axes from `axis` on to dense memory, with zeros outside the crops.
  void read_whole(Real* to, const CroppedField& from, std::size_t axis) {
    const int64 length = lengths_[axis];
    if (!from.exists()) {
      std::fill_n(to, length * dense_strides_[axis], Real(0));
    } else if (is_whole(from, axis)) {
      mover_.read(to, from.field, Shape(lengths_).subspan(axis));
    } else if (axis + 1 == lengths_.size()) {
      line_of(0).copy({{to, 0}, {0, length}, mover_.lanes}, from);
    } else {
      for (int64 i = 0; i < length; ++i) {
        read_whole(to + i * dense_strides_[axis], from.slab(i, length), axis + 1);
      }
    }
  }

  // Whether no crop of the axes from `axis` on drops or moves anything.
  bool is_whole(const CroppedField& field, std::size_t axis) const {
    return std::equal(whole_.begin() + axis, whole_.end(), field.crops,
                      [](auto a, auto b) { return a.first == b.first && a.length == b.length; });
  }

  // Hands out the windows of a field's slabs as dense memory. Slabs are used in place if they are
  // dense and whole, and the axis wraps. Otherwise they are copied to a ring of F slabs.
  class SlabWindows {
   public:
    SlabWindows(StationaryRunner& runner, Workspace::Frame& frame, const CroppedField& field,
                std::size_t axis)
        : runner_(runner),
          number_(axis),
          axis_(runner.axes()[axis]),
          field_(field),
          pitch_(padded_size(runner.dense_strides_[axis])),
          is_in_place_(axis_.wraps && runner.is_whole(field, axis) &&
                       runner.mover_.is_dense(field.field.slab(0), runner.slab_shape(axis))) {
      if (is_in_place_) return;
      ring_ = frame.take<Real>(axis_.filter_length * pitch_);
      held_ = frame.take<int64>(axis_.filter_length);
      std::fill_n(held_, axis_.filter_length, -2);
    }

    void open(int64 index, const Real** windows) const {
      for (int j = 0; j < axis_.filter_length; ++j) {
        const int64 sample = axis_.window(index, j);
        windows[j] = is_in_place_ ? field_.field.slab(sample).template at<Real>()
                                  : copy_of(sample, (index / axis_.step + j) % axis_.filter_length);
      }
    }

   private:
    const Real* copy_of(int64 sample, int64 slot) const {
      Real* copy = ring_ + slot * pitch_;
      if (std::exchange(held_[slot], sample) != sample) {
        runner_.read_whole(copy, field_.slab(sample, axis_.length), number_ + 1);
      }
      return copy;
    }

    StationaryRunner& runner_;
    std::size_t number_;
    const DilatedAxis<int64>& axis_;
    CroppedField field_;
    int64 pitch_;
    bool is_in_place_;
    Real* ring_ = nullptr;
    int64* held_ = nullptr;  // the sample in each place of the ring: -1 for zeros, -2 for none yet
  };

  // The down map along the axes from `axis` on. `bands` are the bands of those axes, where bit 0 of
  // the index says high-pass along the innermost.
  void split(std::size_t axis, const CroppedField& signal, const CroppedField* bands, Range range) {
    const Real* taps = unit_.taps()[axis];
    if (axis + 1 == lengths_.size()) return line_of(0).down(signal, bands, range, taps);

    Workspace::Frame frame(workspace_);
    const StationaryLine<Real> filter(mover_, workspace_, axes()[axis]);
    const SlabWindows slabs(*this, frame, signal, axis);
    const int64 size = dense_strides_[axis];
    const std::size_t count = bands_.size() >> (axis + 1);
    const Real** windows = frame.take<const Real*>(axes()[axis].filter_length);
    Real* halves[] = {frame.take<Real>(size), frame.take<Real>(size)};
    CroppedField* band_slabs = frame.take<CroppedField>(count);
    for_each_slab(axes()[axis], range, [&](int64 index) {
      slabs.open(index, windows);
      filter.split({halves[0], 0}, {halves[1], 0}, {windows}, taps, size);
      for (int half = 0; half < 2; ++half) {
        for (std::size_t i = 0; i < count; ++i) {
          band_slabs[i] = bands[half * count + i].slab(index, lengths_[axis]);
        }
        split(axis + 1, dense_field(axis + 1, halves[half]), band_slabs, {0, lengths_[axis + 1]});
      }
    });
  }

  // The up map along the same axes. It adds `finer` to the signal, unless that is absent.
  void merge(std::size_t axis, const CroppedField* bands, const CroppedField& finer,
             const CroppedField& signal, Range range) {
    const Real* taps = unit_.taps()[axis];
    if (axis + 1 == lengths_.size()) return line_of(0).up(bands, finer, signal, range, taps);

    Workspace::Frame frame(workspace_);
    const StationaryLine<Real> filter(mover_, workspace_, axes()[axis]);
    const int64 size = dense_strides_[axis];
    const std::size_t count = bands_.size() >> (axis + 1);
    const int taps_per_band = axes()[axis].filter_length;
    const Real** windows = frame.take<const Real*>(2 * taps_per_band);
    std::vector<SlabWindows> slabs;
    slabs.reserve(2 * count);
    for (std::size_t i = 0; i < 2 * count; ++i) slabs.emplace_back(*this, frame, bands[i], axis);
    CroppedField* merged = frame.take<CroppedField>(count);
    for (std::size_t i = 0; i < count; ++i)
      merged[i] = dense_field(axis + 1, frame.take<Real>(size));

    for_each_slab(axes()[axis], range, [&](int64 index) {
      for (std::size_t i = 0; i < count; ++i) {
        slabs[i].open(index, windows);
        slabs[count + i].open(index, windows + taps_per_band);
        filter.merge({merged[i].field.at<Real>(), 0}, {windows}, {windows + taps_per_band}, taps,
                     size);
      }
      merge(axis + 1, merged, finer.slab(index, lengths_[axis]), signal.slab(index, lengths_[axis]),
            {0, lengths_[axis + 1]});
    });
  }

  const Stage& stage_;
  Unit<Real> unit_;
  Mover<Real> mover_;
  Workspace workspace_;
  int64 lines_ = 1;  // of the group
  Sizes lengths_;
  Sizes dense_strides_;
  std::vector<Crop<int64>> whole_;  // the crops of a buffer
  std::vector<CroppedField>
      bands_;  // the stage's approximation, and the details of its first level
};

}  // namespace ptwt::cpu
