// A task of the up map. tiling.hpp describes its planes.
#pragma once

#include "dualtree/cpu/tiling.hpp"

namespace ptwt::dualtree {

template <class Real>
class UpTile : Tile<Real> {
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
    Real* line = frame.take<Real>(tiling_.group * tiling_.tile_groups[last_]);
    merge(0, 0, planes);

    // A row of padding is added to the row that it repeats, which must have been stored by then.
    bool has_padding = false;
    this->for_rows(tiling_.group, 0,
                   [&](const Row& row) { has_padding |= !store(planes, row, line, false); });
    if (has_padding && this->problem_.repeats) {
      this->for_rows(tiling_.group, 0, [&](const Row& row) { store(planes, row, line, true); });
    }
  }

 private:
  // Makes the planes of the bands whose bits for the axes before `axis` are `band`, merged along
  // all the other axes.
  void merge(int axis, int band, Real* planes) const {
    if (axis > last_) {
      this->clear_gaps(planes, this->plane_count(axis));
      return this->for_rows(1, tiling_.halo, [&](const Row& row) { load(band, planes, row); });
    }
    cpu::Workspace::Frame frame(this->workspace_);
    std::array<const Real*, 2> bands{};
    for (int bit = 0; bit < (step_.highs[0] ? 2 : 1); ++bit) {
      Real* halves = frame.take<Real>(this->plane_count(axis + 1) * pitch_);
      merge(axis + 1, 2 * band + bit, halves);
      bands[bit] = halves;
    }
    for (int place = 0; place < tiling_.group; ++place) {
      this->filter(axis, planes, place, tiling_.terms[place], bands);
    }
  }

  void load(int band, Real* planes, const Row& in_tile) const {
    // The mirror image of a cell has its halves exchanged along the mirrored axes.
    Row row{};
    int mirrored = 0;
    for (int axis = 0; axis < last_; ++axis) {
      const Line line = unpadded(tiling_.groups[axis]);
      const int wrapped = line.wrap(begin_[axis] - tiling_.halo + in_tile[axis]);
      row[axis] = line.reflect(wrapped);
      mirrored = 2 * (mirrored + line.is_mirrored(wrapped));
    }

    // The cells from `begin` up to `end` lie within the band.
    const Line line = unpadded(tiling_.groups[last_]);
    const int first = begin_[last_] - tiling_.halo,
              beyond = first + count_[last_] + 2 * tiling_.halo;
    const int begin = greater(first, 0), end = lesser(beyond, line.length);
    Real* corners[8];
    Real* start = planes + this->offset_of_cells(in_tile) + (begin - first);
    for (int i = 0; i < 2 << last_; ++i) corners[i] = start + (i ^ mirrored) * pitch_;
    if (band == 0) {
      for (int pair = 0; pair < 1 << last_; ++pair) {
        loops_.separate(2, corners + 2 * pair, this->low_pair(row, begin, pair), end - begin);
      }
    } else {
      const Real* turns[4];
      for (int i = 0; i < 1 << last_; ++i) turns[i] = this->turn(row, begin, band, i);
      loops_.from_complex(tiling_.rank, corners, turns, end - begin);
    }

    const auto extend = [&](int from, int to) {
      int wrapped = from < to ? line.wrap(from) : 0;
      for (int x = from; x < to; ++x, wrapped = line.after(wrapped)) {
        const int source = line.reflect(wrapped) - begin, exchange = line.is_mirrored(wrapped);
        for (int i = 0; i < 2 << last_; ++i) corners[i][x - begin] = corners[i ^ exchange][source];
      }
    };
    extend(first, begin);
    extend(end, beyond);
  }

  // Stores a row of samples, or adds a row of padding. Returns whether the row is of that kind.
  bool store(const Real* planes, const Row& row, Real* line, bool is_padding) const {
    const int group = tiling_.group, count = count_[last_];
    int64 index = 0;
    bool has_samples = true;
    for (int axis = 0; axis < last_; ++axis) {
      const Line& along = tiling_.lines[axis];
      const int sample = begin_[axis] * group + row[axis] - along.front();
      has_samples &= is_below(sample, along.length);
      index = (index + std::clamp(sample, 0, along.length - 1)) * tiling_.lines[axis + 1].length;
    }
    if (has_samples == is_padding) return false;

    const Line& along = tiling_.lines[last_];
    const int first = begin_[last_] * group - along.front(), beyond = first + count * group;
    const int begin = greater(first, 0), end = lesser(beyond, along.length);
    Real* to = this->signal() + index + begin;
    const Real* phases[4];
    const Real* start = planes + this->offset_of_samples(row);
    for (int place = 0; place < group; ++place) phases[place] = start + place * pitch_;
    const bool is_direct = !is_padding && begin == first && end == beyond;
    loops_.join(group, is_direct ? to : line, phases, count);
    if (is_direct) return true;

    if (along.repeats && first < begin) line[1] += line[0];
    if (along.repeats && end < beyond) line[count * group - 2] += line[count * group - 1];
    const Real* from = line + (begin - first);
    if (is_padding) {
      for (int i = 0; i < end - begin; ++i) to[i] += from[i];
    } else {
      std::copy_n(from, end - begin, to);
    }
    return true;
  }
};

}  // namespace ptwt::dualtree
