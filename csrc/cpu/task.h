// Takes one segment of one unit through the levels of a stage. See plan.h.
#pragma once

#include <utility>

#include "cpu/level_down.h"
#include "cpu/level_up.h"

namespace ptwt::cpu {

// One thread's state for a stage.
template <class Real>
class TaskRunner {
 public:
  TaskRunner(const Plan& plan, const Stage& stage, const std::uintptr_t* addresses)
      : plan_(plan),
        stage_(stage),
        addresses_(addresses),
        rank_(plan.taps.size()),
        levels_(stage.levels.size()),
        place_(plan.batch.size()),
        lengths_((levels_ + 1) * rank_),
        dense_strides_(lengths_.size()),
        ranges_(levels_ + 1),
        bands_(std::size_t{1} << rank_),
        taps_(rank_),
        tap_lists_(rank_) {
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      lengths_[axis] = stage.levels[0].axes[axis].length;
      for (std::size_t level = 0; level < levels_; ++level) {
        lengths_[(level + 1) * rank_ + axis] = stage.levels[level].axes[axis].band_length;
      }
      taps_[axis].resize(2 * stage.levels[0].axes[axis].filter_length);
      tap_lists_[axis] = taps_[axis].data();
      if (!plan.taps[axis].values.empty()) arrange_taps(axis, plan.taps[axis].values.data());
    }
  }

  void down(int64 task) {
    const int64 segment = locate(task);
    load_taps();
    // Each level makes its own share, and what the next level reads.
    ranges_[levels_] = share(levels_, segment);
    for (std::size_t level = levels_ - 1; level >= 1; --level) {
      ranges_[level] = samples_for(lead(level), ranges_[level + 1]).with(share(level, segment));
    }

    Workspace::Frame frame(workspace_);
    Field signal = field(stage_.signal);
    for (std::size_t level = 1; level <= levels_; ++level) {
      set_bands(level, level == levels_ ? field(stage_.approximation) : buffer(frame, level));
      if (ranges_[level].size() > 0) {
        LevelDown(context(level)).run(signal, bands_.data(), ranges_[level], share(level, segment));
      }
      signal = bands_[0];
    }
  }

  void up(int64 task) {
    ranges_[0] = share(0, locate(task));
    load_taps();
    for (std::size_t level = 1; level < levels_; ++level) {
      ranges_[level] = coefficients_for(lead(level - 1), ranges_[level - 1]);
    }

    Workspace::Frame frame(workspace_);
    Field signal = field(stage_.approximation);
    for (std::size_t level = levels_; level >= 1; --level) {
      set_bands(level, signal);
      signal = level == 1 ? field(stage_.signal) : buffer(frame, level - 1);
      LevelUp(context(level)).run(bands_.data(), signal, ranges_[level - 1]);
    }
  }

  // Adds to the 2F `sums`.
  void correlate(int64 task, double* sums) {
    const Range range = share(1, locate(task));
    set_bands(1, field(stage_.approximation));
    LevelDown(context(1)).correlate(field(stage_.signal), bands_.data(), range, sums);
  }

  // Of the task's taps in their tensor.
  int64 tap_offset(int64 task) {
    locate(task);
    return field(plan_.taps[0].tensor).offset;
  }

 private:
  // Finds the task's unit, and returns its segment.
  int64 locate(int64 task) {
    const auto pop = [&](int64 base) {
      return base == 1 ? 0 : std::exchange(task, task / base) % base;
    };
    const int64 segment = pop(stage_.segments);
    place_.back() = pop(ceil_div(plan_.batch.back(), plan_.lanes_per_unit)) * plan_.lanes_per_unit;
    for (std::size_t axis = place_.size() - 1; axis-- > 0;) place_[axis] = pop(plan_.batch[axis]);

    const int64 lanes = lesser(plan_.lanes_per_unit, plan_.batch.back() - place_.back());
    if (std::exchange(lanes_, lanes) != lanes) {
      for (std::size_t i = lengths_.size(); i-- > 0;) {
        dense_strides_[i] =
            i % rank_ == rank_ - 1 ? lanes : dense_strides_[i + 1] * lengths_[i + 1];
      }
      // The slabs of an approximation begin at cache lines.
      for (std::size_t i = 0; rank_ > 1 && i < lengths_.size(); i += rank_) {
        dense_strides_[i] = padded_size(dense_strides_[i]);
      }
    }
    return segment;
  }

  void load_taps() {
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      const AxisTaps& taps = plan_.taps[axis];
      if (taps.values.empty()) arrange_taps(axis, field(taps.tensor).template at<Real>());
    }
  }

  // Down, a term of Loops::filter is a position, and its results are the two bands. Up, a term is
  // a coefficient, and its results are the two members of a pair, whose taps are neighbours
  // already.
  template <class Tap>
  void arrange_taps(std::size_t axis, const Tap* given) {
    std::vector<Real>& taps = taps_[axis];
    const bool is_up = plan_.direction == Direction::kUp;
    for (std::size_t i = 0; i < taps.size(); ++i) {
      taps[i] = static_cast<Real>(given[is_up ? i : i % 2 * (taps.size() / 2) + i / 2]);
    }
  }

  // The outermost axis, as the input of level + 1.
  const LevelAxis& lead(std::size_t level) const { return stage_.levels[level].axes[0]; }

  Range share(std::size_t level, int64 segment) const {
    const int64 length = lengths_[level * rank_];
    if (stage_.segments == 1) return {0, length};
    const auto border = [&](__int128 i) {
      return static_cast<int64>(i * length / stage_.segments);
    };
    return {border(segment), border(segment + 1)};
  }

  // With several levels and segments the mode does not wrap, so a margin depends on its own end.
  static Range samples_for(const LevelAxis& axis, Range coefficients) {
    const int taps = axis.filter_length;
    Range read{axis.shift + 2 * coefficients.begin, axis.shift + 2 * coefficients.end + taps - 2};
    if (read.begin < 0) read = read.with({0, taps});
    if (read.end > axis.length) read = read.with({axis.length - taps, axis.length});
    return read.within({0, axis.length});
  }

  static Range coefficients_for(const LevelAxis& axis, Range samples) {
    Range read{axis.pair_of(samples.begin) - (axis.filter_length / 2 - 1),
               axis.pair_of(samples.end - 1) + 1};
    for (const int side : {kLeft, kRight}) {
      if (axis.folds_onto(side, samples.begin, samples.end)) read = read.with(edge_of(axis, side));
    }
    return read.within({0, axis.band_length});
  }

  Field field(const Tensor& tensor) const {
    int64 offset = 0;
    for (std::size_t i = 0; i < place_.size(); ++i) offset += place_[i] * tensor.batch_strides[i];
    return {reinterpret_cast<void*>(addresses_[tensor.slot]), offset, tensor.axis_strides.data(),
            tensor.batch_strides.back(), tensor.type};
  }

  // For the approximation of `level`, over its range.
  Field buffer(Workspace::Frame& frame, std::size_t level) const {
    const int64* strides = &dense_strides_[level * rank_];
    const int64 room = rank_ == 1 ? round_up(lead(0).filter_length, 16) : 0;
    Real* memory = frame.take<Real>(ranges_[level].size() * strides[0] + 2 * room);
    return {memory,  room - ranges_[level].begin * strides[0], strides, 1, Mover<Real>::kReal,
            room > 0};
  }

  void set_bands(std::size_t level, const Field& approximation) {
    bands_[0] = approximation;
    for (std::size_t i = 1; i < bands_.size(); ++i) {
      bands_[i] = field(stage_.levels[level - 1].details[i - 1]);
    }
  }

  LevelContext<Real> context(std::size_t level) {
    const std::size_t fine = (level - 1) * rank_;
    return {.mover = {*plan_.instructions, lanes_},
            .workspace = workspace_,
            .axes = stage_.levels[level - 1].axes,
            .taps = tap_lists_.data(),
            .lengths = {&lengths_[fine], &lengths_[fine + rank_]},
            .dense_strides = {&dense_strides_[fine], &dense_strides_[fine + rank_]}};
  }

  const Plan& plan_;
  const Stage& stage_;
  const std::uintptr_t* addresses_;
  const std::size_t rank_;
  const std::size_t levels_;
  Workspace workspace_;
  Sizes place_;  // the unit's index along each batch axis
  int64 lanes_ = 0;
  Sizes lengths_;  // by level and axis; level 0 is the signal
  Sizes dense_strides_;
  std::vector<Range> ranges_;  // by level: what the task needs of the approximation
  std::vector<Field> bands_;
  std::vector<std::vector<Real>> taps_;
  std::vector<const Real*> tap_lists_;
};

}  // namespace ptwt::cpu
