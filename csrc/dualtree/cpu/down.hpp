// A task of the down map. tiling.hpp describes its planes.
#pragma once

#include "dualtree/cpu/tiling.hpp"

namespace ptwt::dualtree {

template <class Real>
class DownTile : Tile<Real> {
  using Base = Tile<Real>;
  using Base::begin_, Base::count_, Base::item_, Base::last_, Base::loops_, Base::pitch_;
  using Base::step_, Base::tiling_;
  using typename Base::Row;

 public:
  using Base::Base;

  void run(int64 task) {
    this->move_to(task);
    cpu::Workspace::Frame frame(this->workspace_);
    Real* planes = frame.take<Real>(this->plane_count(0) * pitch_);
    complex_rows_ = frame.take<Real>(4 * tiling_.tile_groups[last_]);
    this->clear_gaps(planes, this->plane_count(0));
    this->for_rows(tiling_.group, tiling_.halo, [&](const Row& row) { load(planes, row); });
    split(0, 0, planes);
  }

 private:
  void load(Real* planes, const Row& row) const {
    const int group = tiling_.group, width = count_[last_] + 2 * tiling_.halo;
    Real* phases[4];
    Real* start = planes + this->offset_of_samples(row);
    for (int place = 0; place < group; ++place) phases[place] = start + place * pitch_;

    const Real* samples = row_of_signal(row);
    if (!samples) {
      for (int place = 0; place < group; ++place) std::fill_n(phases[place], width, 0);
      return;
    }

    // The groups from `begin` up to `end` hold only samples, and the others need the extension.
    const Line& line = tiling_.lines[last_];
    const int first = begin_[last_] - tiling_.halo;
    const int begin = std::clamp(line.front() - first, 0, width);
    const int end = std::clamp((line.length + line.front()) / group - first, begin, width);
    const auto extend = [&](int from, int to) {
      int wrapped = from < to ? line.wrap((first + from) * group) : 0;
      for (int i = from; i < to; ++i) {
        for (int place = 0; place < group; ++place, wrapped = line.after(wrapped)) {
          const int sample = line.sample(wrapped);
          phases[place][i] = sample < 0 ? 0 : samples[sample];
        }
      }
    };
    extend(0, begin);
    extend(end, width);
    for (int place = 0; place < group; ++place) phases[place] += begin;
    loops_.separate(group, phases, samples + (first + begin) * group - line.front(), end - begin);
  }

  // Returns null for a row of zeros.
  const Real* row_of_signal(const Row& row) const {
    int64 index = 0;
    for (int axis = 0; axis < last_; ++axis) {
      const Line& line = tiling_.lines[axis];
      const int position = (begin_[axis] - tiling_.halo) * tiling_.group + row[axis];
      const int sample = line.sample(line.wrap(position));
      if (sample < 0) return nullptr;
      index = (index + sample) * tiling_.lines[axis + 1].length;
    }
    return this->signal() + index;
  }

  // `planes` have been filtered along the axes before `axis`, and `band` has a bit for each.
  void split(int axis, int band, const Real* planes) const {
    if (axis > last_)
      return this->for_rows(1, 0, [&](const Row& row) { store(band, planes, row); });
    cpu::Workspace::Frame frame(this->workspace_);
    Real* halves = frame.take<Real>(this->plane_count(axis + 1) * pitch_);
    const int bands = step_.highs[0] || step_.magnitudes ? 2 : 1;
    for (int bit = 0; bit < bands; ++bit) {
      for (int half = 0; half < 2; ++half) {
        this->filter(axis, halves, half, tiling_.terms[2 * bit + half], {planes, planes});
      }
      split(axis + 1, 2 * band + bit, halves);
    }
  }

  void store(int band, const Real* planes, const Row& in_tile) const {
    const Real* corners[8];
    const Real* start = planes + this->offset_of_cells(in_tile);
    for (int i = 0; i < 2 << last_; ++i) corners[i] = start + i * pitch_;
    const Row row{begin_[0] + in_tile[0], begin_[1] + in_tile[1]};
    band == 0 ? store_low(corners, row) : store_high(band, corners, row);
  }

  void store_low(const Real* const* corners, const Row& row) const {
    const int x = begin_[last_], count = count_[last_];
    if (step_.ending == Ending::kMagnitudeGradient) {
      if (!step_.means) return;
      const Real* gradients = channel(*step_.means, 0, row);
      for (int pair = 0; pair < 2; ++pair) {
        Real* to = this->low_pair(row, x, pair);
        for (int i = 0; i < count; ++i) to[2 * i] = to[2 * i + 1] = gradients[i] / 4;
      }
    } else if (step_.means) {
      constexpr Real kQuarters[] = {0.25, 0.25, 0.25, 0.25};
      loops_.gather(channel(*step_.means, 0, row), corners, kQuarters, 4, count);
    } else {
      for (int pair = 0; pair < 1 << last_; ++pair) {
        loops_.join(2, this->low_pair(row, x, pair), corners + 2 * pair, count);
      }
    }
  }

  void store_high(int band, const Real* const* corners, const Row& row) const {
    const int count = count_[last_];
    Real* turns[4];
    for (int i = 0; i < 1 << last_; ++i) {
      turns[i] = step_.ending == Ending::kMagnitude ? complex_rows_ + 2 * i * count
                                                    : this->turn(row, begin_[last_], band, i);
    }
    loops_.to_complex(tiling_.rank, turns, corners, count);
    if (step_.ending == Ending::kComplex) return;

    const auto bias = static_cast<Real>(this->problem_.bias);
    for (int i = 0; i < 2; ++i) {
      Real* magnitudes = channel(*step_.magnitudes, orientation_of(2, band, i), row);
      if (step_.ending == Ending::kMagnitude) {
        loops_.magnitudes(magnitudes, turns[i], bias, count);
      } else {
        loops_.magnitude_gradients(turns[i], magnitudes, bias, count);
      }
    }
  }

  // Returns the address of the tile's part of a row of means or magnitudes.
  Real* channel(const Channels& channels, int orientation, const Row& row) const {
    const int64 number = orientation * step_.channels + item_ % step_.channels;
    return this->tensor(channels.slot) + channels.offset +
           item_ / step_.channels * channels.batch_stride + number * tiling_.cells +
           this->cell_index(row, begin_[last_]);
  }

  Real* complex_rows_;  // room for the two turns of a row whose magnitudes are stored
};

}  // namespace ptwt::dualtree
