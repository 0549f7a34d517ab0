// One level of the dual tree on the CPU, along one to three axes.
//
// A task owns a *tile* of one item: a box of groups, with a halo around it. It keeps the tile as
// *planes*, one for each place in a group or each corner of a cell, with one element for each
// group. All planes have the same strides. So a term of a filter is a whole plane at some offset,
// and filtering along any axis is one long loop, however small the image is.
//
// For example, take the first level of an image, and a tile of 8 x 64 groups with a halo of 2. Its
// samples make 4 planes of 12 x 68. Along y, each band of those makes 4 planes of 8 x 68. Along x,
// each band of these makes 4 planes of 8 x 64, which are the corners of its cells. Their rows still
// lie 68 apart, and the 4 sums between two rows are made but never read.
//
// A plane's number has a digit for each axis, with the last axis changing fastest. The digit is a
// place in a group on the signal's side of that axis's filters, and a half of a pair on the other.
#pragma once

#include <algorithm>
#include <array>

#include "cpu/workspace.hpp"
#include "dualtree/butterfly.h"
#include "dualtree/cpu/loops.hpp"
#include "dualtree/problem.hpp"

namespace ptwt::dualtree {

// A term of a sum along one axis. It reads the plane with `digit`, at `shift` groups after the
// start of the halo.
struct Term {
  int band;
  int digit;
  int shift;
  int tap;
};

// What all tasks of a step share. Its arrays have an entry for each of the `rank` axes.
struct Tiling {
  Step step;
  int rank, group, halo;
  std::array<Line, 3> lines{};
  std::array<int, 3> groups{}, tile_groups{}, tiles{};
  std::array<int, 3> strides;  // of the planes
  int plane_size;
  int64 samples = 1, cells = 1, tasks;  // the first two are those of one item
  // The terms of each sum. Going down, that is number 2 * band + half. Going up, it is the place.
  std::array<std::vector<Term>, 4> terms;

  Tiling(const TreeProblem& problem, const Step& step);
};

// The part of a task that both maps share: where its tile is, and how it filters.
template <class Real>
class Tile {
 public:
  Tile(const TreeProblem& problem, const Tiling& tiling, const Loops<Real>& loops,
       const std::uintptr_t* addresses, cpu::Workspace& workspace)
      : problem_(problem),
        tiling_(tiling),
        step_(tiling.step),
        last_(tiling.rank - 1),
        loops_(loops),
        addresses_(addresses),
        workspace_(workspace),
        pitch_(round_up(tiling.plane_size, 32) + 16),
        fixed_taps_(problem.taps.begin(), problem.taps.end()) {}

 protected:
  // The index of a row along each axis but the last.
  using Row = std::array<int, 2>;

  void move_to(int64 task) {
    for (int axis = last_; axis >= 0; --axis) {
      begin_[axis] = static_cast<int>(task % tiling_.tiles[axis]) * tiling_.tile_groups[axis];
      count_[axis] = lesser(tiling_.tile_groups[axis], tiling_.groups[axis] - begin_[axis]);
      task /= tiling_.tiles[axis];
    }
    item_ = task;
    taps_ = fixed_taps_.empty() ? tensor(problem_.tap_slot) + item_ * problem_.tap_stride
                                : fixed_taps_.data();
  }

  Real* tensor(int slot) const { return reinterpret_cast<Real*>(addresses_[slot]); }
  Real* signal() const {
    return tensor(step_.signal) + step_.signal_offset + item_ * tiling_.samples;
  }

  // A tile at the end of an inner axis leaves gaps between its rows. The sums there are never read,
  // but what an earlier task has left in the gaps could make them slow.
  void clear_gaps(Real* planes, int count) const {
    if (count_[1] == tiling_.tile_groups[1] && count_[2] == tiling_.tile_groups[2]) return;
    std::fill_n(planes, count * pitch_, 0);
  }

  // Returns the number of planes if the outermost `paired` axes have halves for their digits.
  int plane_count(int paired) const {
    return 1 << (paired + (tiling_.rank - paired) * tiling_.group / 2);
  }

  // Calls visit(row) for the tile's rows, of which a group has `size` along each axis.
  template <class Visit>
  void for_rows(int size, int halo, Visit visit) const {
    const auto rows = [&](int axis) { return axis < last_ ? (count_[axis] + 2 * halo) * size : 1; };
    for (int outer = 0; outer < rows(0); ++outer) {
      for (int inner = 0; inner < rows(1); ++inner) visit(Row{outer, inner});
    }
  }

  // Returns where a row of samples begins in the planes of the places.
  int64 offset_of_samples(const Row& row) const {
    int plane = 0, offset = 0;
    for (int axis = 0; axis < last_; ++axis) {
      plane = (plane + (row[axis] & (tiling_.group - 1))) * tiling_.group;
      offset += (row[axis] >> tiling_.group / 2) * tiling_.strides[axis];
    }
    return plane * pitch_ + offset;
  }

  // Returns where a row of cells begins in each plane.
  int offset_of_cells(const Row& row) const {
    return row[0] * tiling_.strides[0] + row[1] * tiling_.strides[1];
  }

  // Returns the index of a cell in one orientation. `row` counts from the start of the band.
  int64 cell_index(const Row& row, int x) const {
    int64 index = 0;
    for (int axis = 0; axis < last_; ++axis) index = (index + row[axis]) * tiling_.groups[axis + 1];
    return index + x;
  }

  // Returns the address of the corners 2 * pair and 2 * pair + 1 of a cell of the low band.
  Real* low_pair(const Row& row, int x, int pair) const {
    int64 index = 0;
    for (int axis = 0; axis < last_; ++axis) {
      const int half = pair >> (last_ - 1 - axis) & 1;
      index = (index + 2 * row[axis] + half) * 2 * tiling_.groups[axis + 1];
    }
    return tensor(*step_.low) + (item_ * tiling_.cells << tiling_.rank) + index + 2 * x;
  }

  Real* turn(const Row& row, int x, int band, int turn) const {
    const int64 plane =
        item_ * orientation_count(tiling_.rank) + orientation_of(tiling_.rank, band, turn);
    return tensor(*step_.highs[0]) + 2 * (plane * tiling_.cells + cell_index(row, x));
  }

  // Makes the planes of `to` that have `digit` along `axis`, as sums of `terms`. Each term reads
  // the planes from[band], and is left out if there are none.
  void filter(int axis, Real* to, int digit, const std::vector<Term>& terms,
              const std::array<const Real*, 2>& from) const {
    const int to_digits = step_.is_down ? 2 : tiling_.group;
    const int from_digits = step_.is_down ? tiling_.group : 2;
    const int inner_planes = plane_count(axis + 1) >> (axis + 1);
    // The axes that are yet to be filtered still have their halos.
    int size = 1;
    for (int each = 0; each <= last_; ++each) {
      const bool has_halo = step_.is_down ? each > axis : each < axis;
      size += (count_[each] - 1 + (has_halo ? 2 * tiling_.halo : 0)) * tiling_.strides[each];
    }

    const Real* inputs[kMostTerms];
    Real taps[kMostTerms];
    for (int outer = 0; outer < 1 << axis; ++outer) {
      for (int inner = 0; inner < inner_planes; ++inner) {
        int count = 0;
        for (const Term& term : terms) {
          if (!from[term.band]) continue;
          const int plane = (outer * from_digits + term.digit) * inner_planes + inner;
          inputs[count] = from[term.band] + plane * pitch_ + term.shift * tiling_.strides[axis];
          taps[count++] = taps_[term.tap];
        }
        const int plane = (outer * to_digits + digit) * inner_planes + inner;
        loops_.gather(to + plane * pitch_, inputs, taps, count, size);
      }
    }
  }

  // Going up, a sum has the terms of two filters of up to 64 taps.
  static constexpr int kMostTerms = 128;

  const TreeProblem& problem_;
  const Tiling& tiling_;
  const Step& step_;
  const int last_;  // the innermost axis
  const Loops<Real>& loops_;
  const std::uintptr_t* addresses_;
  cpu::Workspace& workspace_;
  // The distance between planes is an odd number of cache lines, so that they share no cache sets.
  const int64 pitch_;
  const std::vector<Real> fixed_taps_;

  const Real* taps_;
  int64 item_;
  std::array<int, 3> begin_{}, count_{};  // in groups, without the halo
};

}  // namespace ptwt::dualtree
