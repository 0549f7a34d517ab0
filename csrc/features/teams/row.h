// What a team does with its row. recipe.h describes the family.
//
// The back end's Team has the inner loops. Its barriers and sums may wait for other groups and
// teams, so a branch around one may depend on a row's length or values only through any().
#pragma once

#include "features/teams/margins.h"
#include "features/teams/slopes.h"

namespace ptwt::teams {

template <class Real, class Index>
struct Band {
  Real* values;
  Index length;
  bool omits;  // passes leave out the values that are not finite
};

// The input of one level, and its two results. The spans are the positions that the level reads,
// and those that it makes.
template <class Real, class Index>
struct Fork {
  Real* parent;
  Real* low;
  Real* high;
  Span<Index> parent_span;
  Span<Index> span;
};

template <class Team, bool kIsStationary, bool kIsBackward>
class Row {
  using Real = typename Team::Real;
  using Index = typename Team::Index;

 public:
  // The signal must lie in the workspace by now, with a barrier after it.
  PTWT_INLINE Row(Team& team, const Recipe<Index>& recipe, Real* workspace, Index length)
      : team_(team), recipe_(recipe), workspace_(workspace), length_(length) {}

  // Runs all levels, and measures the bands. Each detail of the MODWT is measured as soon as it is
  // made, so that the next can take its place.
  PTWT_INLINE void go_down() {
    int turn = 0;
    PTWT_ROLLED
    for (int level = 0;; ++level) {
      const bool is_last = level == recipe_.levels;
      PTWT_ROLLED
      for (const int end = is_last ? turn_count() : kIsStationary ? level : 0; turn < end; ++turn) {
        for_each_band_of(turn, [&](Group group, Band<Real, Index> band, Record<Real>& record) {
          const FullSummary<Real> summary = measure(group, band);
          if (group.place == 0 && band.length > 0) record.summary = summary;
        });
      }
      if (is_last) break;

      if (!kIsStationary || level == 0) {
        for_each_fork(level, [&](Group group, const Fork<Real, Index>& fork) {
          extend(group, fork.parent, axis_at(level), fork.parent_span);
        });
      }
      team_.barrier();  // the filters wait for the margins, and may overwrite a measured band
      for_each_fork(level, [&](Group group, const Fork<Real, Index>& fork) {
        if constexpr (kIsStationary) {
          team_.stationary_down(group, fork, level);
        } else {
          team_.down(group, fork);
        }
      });
      team_.barrier();  // the next margins and passes wait for the filters
    }
    team_.barrier();  // the threads that read the records wait for those that write them
  }

  // Fills the row's dense table, unless that is null.
  PTWT_INLINE void write(Real* table, bool is_void) {
    const Comparison<Real> row = compare();
    if (!table) return;
    const Columns& columns = recipe_.columns;
    for_each_record([&](Index place, const FullSummary<Real>& band) {
      Real* cells = table + place * recipe_.band_stride;
      if (is_void || band.count == 0) {
        PTWT_ROLLED
        for (int i = 0; i < recipe_.column_count; ++i) cells[i] = not_a_number<Real>();
        return;
      }
      store_statistics(cells, columns, band);
      if (columns.of[kRelativeEnergy] >= 0) {
        cells[columns.of[kRelativeEnergy]] = row.share_of(norm_of(band));
      }
      if (!row.is_dead || place == 0) return;
      for (int each = 0; each < kStatisticCount; ++each) {
        if (is_scale_free(each) && columns.of[each] >= 0) cells[columns.of[each]] = 0;
      }
    });
  }

  // Takes the gradient of the row's table to that of its signal, which it leaves in the signal's
  // place.
  PTWT_INLINE void go_up(const Real* gradients) {
    find_slopes(gradients);
    team_.barrier();  // a group waits for the thread that has its slopes
    PTWT_ROLLED
    for (int turn = 0; turn < turn_count(); ++turn) {
      for_each_band_of(turn, [&](Group group, Band<Real, Index> band, Record<Real>& record) {
        team_.differentiate(group, band, record.slopes, recipe_.terms);
      });
    }
    team_.barrier();  // the filters wait for the derivatives

    PTWT_ROLLED
    for (int level = recipe_.levels - 1; level >= 0; --level) {
      for_each_fork(level, [&](Group group, const Fork<Real, Index>& fork) {
        if constexpr (kIsStationary) {
          team_.stationary_up(group, fork, level, length_);
        } else {
          team_.up(group, fork);
        }
      });
      team_.barrier();  // the fold, or the next level, waits for the filters
      if (kIsStationary && level > 0) continue;
      for_each_fork(level, [&](Group group, const Fork<Real, Index>& fork) {
        fold(team_, group, fork.parent, axis_at(level), fork.parent_span);
      });
      team_.barrier();  // the next level, or the caller, waits for the fold
    }
  }

 private:
  PTWT_INLINE bool is_packet() const {
    return !kIsStationary && recipe_.transform == Transform::kPacket;
  }

  PTWT_INLINE Index length_at(int level) const {
    return kIsStationary ? length_ : recipe_.band_length(length_, level);
  }

  PTWT_INLINE Axis<Index> axis_at(int level) const {
    return {length_at(level), team_.filter_length(), recipe_.mode};
  }

  // Calls visit(group, fork) for the bands of `level` that the next level splits.
  template <class Visit>
  PTWT_INLINE void for_each_fork(int level, Visit visit) const {
    const Level<Index>& from = recipe_.level[level];
    const Level<Index>& to = recipe_.level[level + 1];
    team_.for_each_band(is_packet() ? level : 0, [&](Group group, Index index) {
      Fork<Real, Index> fork{workspace_ + from.low + index * from.pitch,
                             workspace_ + to.low + index * to.pitch,
                             workspace_ + to.high + index * to.pitch,
                             {},
                             {}};
      if constexpr (kIsStationary) {
        fork.parent_span = recipe_.stationary_span(length_, level);
        fork.span = recipe_.stationary_span(length_, level + 1);
      } else {
        const Axis<Index> axis = axis_at(level);
        fork.parent_span = {axis.shift, axis.end_position};
        fork.span = {0, axis.band_length};
      }
      visit(group, fork);
    });
  }

  // Finished bands are visited in *turns*: all packets in one, and the bands of the other
  // transforms finest first. In each turn a team takes as many details of the DWT as it can halve
  // itself.
  PTWT_INLINE int details_per_turn() const { return kIsStationary ? 0 : team_.log_size(); }

  PTWT_INLINE int turn_count() const {
    if (is_packet()) return 1;
    const int step = details_per_turn();
    if (step == 0) return recipe_.levels + 1;
    return recipe_.levels <= step ? 1 : ceil_div(recipe_.levels, step);
  }

  // Calls visit(group, band, record) for the bands of a turn. A group that has none gets an empty
  // one, because the others wait for it.
  template <class Visit>
  PTWT_INLINE void for_each_band_of(int turn, Visit visit) const {
    team_.for_each_band(is_packet() ? recipe_.levels : 0, [&](Group group, Index index) {
      // So many details are finer than this thread's band. With all of them, it is the last stack.
      int finer = is_packet() ? recipe_.levels : turn;
      bool is_idle = false;
      if (!is_packet() && details_per_turn() > 0) {
        finer = turn * details_per_turn();
        const int end = lesser(finer + details_per_turn(), recipe_.levels);
        group.widest >>= finer < end;
        PTWT_ROLLED
        for (; finer < end; ++finer) {
          group.size /= 2;
          if (group.place < group.size) break;
          group.place -= group.size;
        }
        is_idle = finer == end && end < recipe_.levels;
      }
      const int level = lesser(finer + 1, recipe_.levels);
      const Level<Index>& bands = recipe_.level[level];
      Real* values = workspace_ + (finer < level ? bands.high : bands.low) + index * bands.pitch;
      const Index place = is_packet() ? place_of_packet(index) : recipe_.levels - finer;
      visit(group, {values, is_idle ? 0 : length_at(level), recipe_.omits}, record(place));
    });
  }

  // Bit l of a packet's index in the stack says that level l + 1 was high-pass. In the table's
  // natural order the first level is the highest bit, and the order of frequency is its Gray code.
  PTWT_INLINE Index place_of_packet(Index index) const {
    Index place = 0;
    PTWT_ROLLED
    for (int level = 0; level < recipe_.levels; ++level, index >>= 1) {
      place = 2 * place + ((recipe_.is_by_frequency ? index ^ place : index) & 1);
    }
    return place;
  }

  PTWT_INLINE Record<Real>& record(Index place) const {
    return reinterpret_cast<Record<Real>*>(workspace_ + recipe_.records)[place];
  }

  // Calls visit(place, summary) for this thread's share of the records.
  template <class Visit>
  PTWT_INLINE void for_each_record(Visit visit) const {
    const Group all = team_.whole();
    PTWT_ROLLED
    for (Index place = all.place; place < recipe_.band_count(); place += all.size) {
      visit(place, record(place).summary);
    }
  }

  // Every thread of the group gets the summary. If the band needs another unit, it is converted in
  // place.
  PTWT_INLINE FullSummary<Real> measure(Group group, Band<Real, Index> band) {
    FullSummary<Real> own = {};
    own.unit = 1;
    Real sum = 0;
    PTWT_ROLLED
    for (bool is_converted = false;; is_converted = true) {
      sum = team_.add_totals(group, band, own);
      if (is_converted) break;
      if (own.count > 0) own.unit = unit_for(own.energy);
      if (!team_.any(group, own.unit != 1)) break;
      team_.multiply(group, band, 1 / own.unit);
      team_.barrier(group);  // the passes read values that other threads have converted
    }

    // Details have a small mean, so their deviance follows from their energy without cancellation.
    // Other bands take a pass about the rounded mean. The deviations of a constant band from that
    // are small and equal, so its deviance is exactly 0.
    if (recipe_.passes.deviations) {
      own.centre = sum / own.count;
      own.deviance = own.energy - sum * own.centre;
      const bool cancels = sum * own.centre > own.energy / 4;
      if (team_.any(group, cancels)) {
        Real sums[2];  // of the deviations, and of their squares
        team_.add_deviations(group, band, own.centre, sums);
        if (cancels) {
          const Real offset = sums[0] / own.count;
          own.deviance = greater(sums[1] - sums[0] * offset, Real(0));
          set_mean(own, own.centre, offset);
        }
      }
    }

    if (recipe_.passes.entropy) {
      const Real scale = inverse_root(own.energy);
      const Real entropy = team_.entropy(group, band, scale);
      own.entropy = scale == 0 ? 0 : entropy;
    }
    if (recipe_.passes.shape) team_.add_shape(group, band, inverse_root(own.deviance), own);
    if constexpr (kIsBackward) {
      if (recipe_.columns.of[kMaxAbs] >= 0) own.ties = team_.ties(group, band, own.largest);
    } else {
      if (recipe_.columns.of[kZeroCrossings] >= 0) own.crossings = team_.crossings(group, band);
    }
    return own;
  }

  // Adds up term(place, summary) over the records. Every thread gets the sum.
  template <class Term>
  PTWT_INLINE Real sum_over_records(Term term) {
    Real sum[1] = {};
    for_each_record(
        [&](Index place, const FullSummary<Real>& band) { sum[0] += term(place, band); });
    team_.sum(team_.whole(), sum);
    return sum[0];
  }

  PTWT_INLINE Comparison<Real> compare() {
    Comparison<Real> row = {};
    if (!recipe_.passes.comparison) return row;
    const Real first = norm_of(record(0).summary);
    const Real limit = static_cast<Real>(recipe_.rounding) * first;
    const Real live_details = sum_over_records([&](Index place, const FullSummary<Real>& band) {
      const Real norm = norm_of(band);
      row.largest = greater(row.largest, norm);
      return place == 0 || norm < limit ? Real(0) : Real(1);
    });
    // An infinite approximation says nothing about the details, and fails the first test.
    row.is_dead = limit < first && live_details == 0;
    if (recipe_.columns.of[kRelativeEnergy] < 0) return row;

    row.largest = team_.largest(team_.whole(), row.largest);
    row.total = sum_over_records([&](Index, const FullSummary<Real>& band) {
      const Real ratio = row.ratio_of(norm_of(band));
      return ratio * ratio;
    });
    return row;
  }

  // Overwrites the summary of each band with its slopes.
  PTWT_INLINE void find_slopes(const Real* gradients) {
    const Comparison<Real> row = compare();
    Real mean_gradient = 0;
    if (const int column = recipe_.columns.of[kRelativeEnergy]; column >= 0) {
      mean_gradient = sum_over_records([&](Index place, const FullSummary<Real>& band) {
        const Real gradient =
            gradients[place * recipe_.band_stride + column * recipe_.column_stride];
        return band.count == 0 ? 0 : gradient * row.share_of(norm_of(band));
      });
    }
    team_.barrier();  // the first record is overwritten only when all threads have read it
    for_each_record([&](Index place, const FullSummary<Real>& band) {
      record(place).slopes =
          slopes_of(band, row, place > 0, recipe_.columns, gradients + place * recipe_.band_stride,
                    recipe_.column_stride, mean_gradient);
    });
  }

  Team& team_;
  const Recipe<Index>& recipe_;
  Real* const workspace_;
  const Index length_;
};

}  // namespace ptwt::teams
