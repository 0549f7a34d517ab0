// Takes one segment of one unit through the levels of a stage. plan.hpp describes tasks, with an
// example of their ranges.
//
// Here level 0 is the stage's signal, and level l its approximation after l levels. All ranges run
// along the outermost transformed axis; a task has the other axes whole.
#pragma once

#include <utility>

#include "cascade/cpu/level_down.hpp"
#include "cascade/cpu/level_up.hpp"
#include "cascade/cpu/unit.hpp"

namespace ptwt::cpu {

// Runs tasks of one stage, one after another. Each thread has its own.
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

  // These two do a task, or a group of up to `most` tasks from it on. They return how many.
  int64 down(int64 task, int64 most) {
    const int64 segment = locate(task);
    const int64 lines = lines_at_once(most);
    unit_.load_taps(lines);

    // From the coarsest level back: each makes its own share, and what the next level reads.
    ranges_[levels_] = share(levels_, segment);
    for (std::size_t level = levels_ - 1; level >= 1; --level) {
      ranges_[level] = samples_for(lead(level), ranges_[level + 1]).with(share(level, segment));
    }

    // Run the levels. Each approximation but the last goes to a buffer.
    Workspace::Frame frame(workspace_);
    Field signal = field(stage_.signal);
    for (std::size_t level = 1; level <= levels_; ++level) {
      set_bands(level,
                level == levels_ ? field(stage_.approximation) : buffer(frame, level, lines));
      if (ranges_[level].size() > 0) {
        LevelDown(context(level))
            .run(signal, bands_.data(), ranges_[level], share(level, segment), lines);
      }
      signal = bands_[0];
    }
    return lines;
  }

  int64 up(int64 task, int64 most) {
    ranges_[0] = share(0, locate(task));
    const int64 lines = lines_at_once(most);
    unit_.load_taps(lines);

    // From the task's share of the signal on: each level has to make what the finer one reads.
    for (std::size_t level = 1; level < levels_; ++level) {
      ranges_[level] = coefficients_for(lead(level - 1), ranges_[level - 1]);
    }

    // Run the levels, the coarsest first. Each result but the signal goes to a buffer.
    Workspace::Frame frame(workspace_);
    Field signal = field(stage_.approximation);
    for (std::size_t level = levels_; level >= 1; --level) {
      set_bands(level, signal);
      signal = level == 1 ? field(stage_.signal) : buffer(frame, level - 1, lines);
      LevelUp(context(level)).run(bands_.data(), signal, ranges_[level - 1], lines);
    }
    return lines;
  }

  // Adds the task's part of the gradient of the taps to the 2F `sums`.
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
    // The strides of the buffers change only with the number of lanes.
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

  // Tasks make a group if each is a whole line with one lane.
  int64 lines_at_once(int64 most) const {
    if (rank_ > 1 || stage_.segments > 1) return 1;
    return std::min({most, unit_.neighbours(), group_size<Real>(lengths_[0])});
  }

  // The geometry of the outermost axis between `level` and the next coarser one.
  const LevelAxis& lead(std::size_t level) const { return stage_.levels[level].axes[0]; }

  // The indices of `level` that the segment stores.
  Range share(std::size_t level, int64 segment) const {
    return share_of(lengths_[level * rank_], segment, stage_.segments);
  }

  // The samples that the down map reads to make `coefficients`. A margin is made from the F samples
  // at its own end, because a stage with several levels and segments never has a mode that wraps.
  static Range samples_for(const LevelAxis& axis, Range coefficients) {
    const int taps = axis.filter_length;
    Range read = positions_of(axis, coefficients);
    if (read.begin < 0) read = read.with({0, taps});
    if (read.end > axis.length) read = read.with({axis.length - taps, axis.length});
    return read.within({0, axis.length});
  }

  // The coefficients that the up map reads to make `samples`, with the edges that fold onto them.
  static Range coefficients_for(const LevelAxis& axis, Range samples) {
    const Range pairs = pairs_of(axis, samples);
    Range read{pairs.begin - (axis.filter_length / 2 - 1), pairs.end};
    for (const int side : {kLeft, kRight}) {
      if (axis.folds_onto(side, samples.begin, samples.end)) read = read.with(edge_of(axis, side));
    }
    return read.within({0, axis.band_length});
  }

  Field field(const Tensor& tensor) const { return unit_.field(tensor); }

  // A buffer for the task's range of the approximation of `level`. Lines get room for their
  // margins.
  Field buffer(Workspace::Frame& frame, std::size_t level, int64 lines) const {
    const int64* strides = &dense_strides_[level * rank_];
    const int64 room = rank_ == 1 ? round_up(lead(0).filter_length, 16) : 0;
    const int64 pitch = padded_size(ranges_[level].size() * strides[0] + 2 * room);
    return {frame.take<Real>(lines * pitch),
            room - ranges_[level].begin * strides[0],
            strides,
            1,
            Mover<Real>::kReal,
            room > 0,
            pitch};
  }

  // Points bands_ at the bands of `level`.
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
            .tap_pitch = unit_.tap_pitch(),
            .lengths = {&lengths_[fine], &lengths_[fine + rank_]},
            .dense_strides = {&dense_strides_[fine], &dense_strides_[fine + rank_]}};
  }

  const Plan& plan_;
  const Stage& stage_;
  Unit<Real> unit_;
  const std::size_t rank_;  // the number of transformed axes
  const std::size_t levels_;
  Workspace workspace_;
  int64 lanes_ = 0;
  // The lengths of each level, and the strides of its buffer, at index level * rank_ + axis.
  Sizes lengths_;
  Sizes dense_strides_;
  std::vector<Range> ranges_;  // by level: what the task needs of the approximation
  std::vector<Field> bands_;   // those of the level that is being run
};

}  // namespace ptwt::cpu
