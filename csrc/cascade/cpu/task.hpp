// Takes one segment of one unit through the levels of a stage. See plan.hpp.
#pragma once

#include <utility>

#include "cascade/cpu/level_down.hpp"
#include "cascade/cpu/level_up.hpp"
#include "cascade/cpu/unit.hpp"

namespace ptwt::cpu {

// One thread's state for a stage.
template <class Real>
class TaskRunner {
 public:
  TaskRunner(const Plan& plan, const Stage& stage, const std::uintptr_t* addresses)
      : plan_(plan),
        stage_(stage),
        unit_(plan, addresses),
        rank_(plan.taps.size()),
        levels_(stage.levels.size()),
        lengths_((levels_ + 1) * rank_),
        dense_strides_(lengths_.size()),
        ranges_(levels_ + 1),
        bands_(std::size_t{1} << rank_) {
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      lengths_[axis] = stage.levels[0].axes[axis].length;
      for (std::size_t level = 0; level < levels_; ++level) {
        lengths_[(level + 1) * rank_ + axis] = stage.levels[level].axes[axis].band_length;
      }
    }
  }

  void down(int64 task) {
    const int64 segment = locate(task);
    unit_.load_taps();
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
    unit_.load_taps();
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

 private:
  // Finds the task's unit, and returns its segment.
  int64 locate(int64 task) {
    const int64 segment = unit_.locate(task, stage_.segments);
    const int64 lanes = unit_.lanes();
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

  // The outermost axis, as the input of level + 1.
  const LevelAxis& lead(std::size_t level) const { return stage_.levels[level].axes[0]; }

  Range share(std::size_t level, int64 segment) const {
    return share_of(lengths_[level * rank_], segment, stage_.segments);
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

  Field field(const Tensor& tensor) const { return unit_.field(tensor); }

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
            .taps = unit_.taps(),
            .lengths = {&lengths_[fine], &lengths_[fine + rank_]},
            .dense_strides = {&dense_strides_[fine], &dense_strides_[fine + rank_]}};
  }

  const Plan& plan_;
  const Stage& stage_;
  Unit<Real> unit_;
  const std::size_t rank_;
  const std::size_t levels_;
  Workspace workspace_;
  int64 lanes_ = 0;
  Sizes lengths_;  // by level and axis; level 0 is the signal
  Sizes dense_strides_;
  std::vector<Range> ranges_;  // by level: what the task needs of the approximation
  std::vector<Field> bands_;
};

}  // namespace ptwt::cpu
