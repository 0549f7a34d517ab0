// The passes over one tile on the CPU. taps/tile.h describes the method.
//
// A tile has `width` rows, which are interleaved: every offset of the layout is multiplied by that.
// The inner loops run over contiguous memory. A pass along an outer axis hands them whole lines of
// the innermost one. A decimated pass along the innermost axis hands them the rows of one position
// if there are several, and else goes along the line.
//
// A tile with one axis and a width of 1 may instead have `depth` rows, which are *stacked*: each
// has the whole layout to itself, and may have its own taps. One call of a loop takes them all in
// turns, as it takes several lines of an image.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/lines.hpp"
#include "cpu/loops.hpp"
#include "taps/cpu/lookahead.hpp"
#include "taps/cpu/loops.hpp"
#include "taps/cpu/work.hpp"

namespace ptwt::taps {

// The bands that a pass makes on the way down.
enum class Made { kNone, kLow, kBoth };

template <class Real>
class Passes {
 public:
  Lookahead<Real> lookahead;

  // A tile has up to `sets` sets of taps: one, or one for each stacked row.
  Passes(const Stage& stage, const TileLayout& layout, int most_width, int sets,
         const cpu::Loops<Real>& maps, const Loops<Real>& loops)
      : stage_(stage),
        layout_(layout),
        maps_(maps),
        loops_(loops),
        tap_pitch_(sets > 1 ? 6 * taps_ : 0),
        sum_pitch_(sets > 1 ? 2 * taps_ * kPartials : 0),
        inputs_(2 * taps_) {
    int longest = 0;
    for (int pass = 0; pass < stage.passes(); ++pass) {
      longest = greater(longest, layout.buffer[pass + 1].length[inner_]);
      std::vector<Extension<int>>& own = extensions_.emplace_back();
      filtered_[pass] = stage.axis_of(pass);
      if (stage.start_level) {
        for (const bool is_down : {false, true}) {
          dilated_[is_down][pass] = stage.dilated(layout, pass, is_down);
        }
        continue;
      }
      const Axis<int>& axis = axes_[pass] = stage.geometry(layout, pass);
      for (int slot = 0; slot < axis.end_position - axis.length - axis.shift; ++slot) {
        own.push_back(axis.extension(position_of_slot(slot, axis.shift, axis.length)));
      }
    }
    zeros_.resize(static_cast<std::size_t>(longest) * most_width);
    for (int a = 0; a <= inner_; ++a) {
      filters_[a].resize(sets * 6 * taps_);
      sums_[a].resize(sets * 2 * taps_ * kPartials);
    }
  }

  void begin_tile(Real* memory, const TilePlace& place) {
    memory_ = memory;
    place_ = place;
    lookahead.begin_tile();
  }

  // Takes the taps of an axis, and puts them into the orders of the inner loops.
  void set_taps(int a, int set, const Real* taps) {
    Real* const filters = &filters_[a][set * tap_pitch_];
    for (int i = 0; i < 2 * taps_; ++i) {
      const int band = i >= taps_;
      const int j = i - band * taps_;
      filters[i] = filters[2 * taps_ + 2 * j + band] = filters[(5 + band) * taps_ - 1 - j] =
          taps[i];
    }
  }

  // Makes the buffer of a pass from the next one.
  void up(int pass) { stage_.start_level ? stationary_up(pass) : decimated_up(pass); }

  // Sums the terms of a pass. The bands that it makes replace those in the next buffer.
  void down(int pass, Made made) {
    stage_.start_level ? stationary_down(pass, made) : decimated_down(pass, made);
  }

  // Adds the sums of an axis to the 2F `totals`, and clears them.
  void take_sums(int a, int set, double* totals) {
    static_assert(kPartials == 16);
    const bool is_paired = goes_along(a);
    for (int tap = 0; tap < 2 * taps_; tap += 1 + is_paired) {
      Real* const own = &sums_[a][set * sum_pitch_ + tap * kPartials];
      Real quarters[4];
      for (int i = 0; i < 4; ++i) quarters[i] = (own[i] + own[8 + i]) + (own[4 + i] + own[12 + i]);
      totals[tap] += quarters[0] + quarters[2];
      totals[tap + is_paired] += quarters[1] + quarters[3];
      std::fill_n(own, kPartials, Real(0));
    }
  }

  // The segment of an axis in a buffer.
  Segment segment(int a, int buffer) const {
    if (stage_.start_level) return place_.segments[a];
    return place_.segments[a].halved(inner_ == 0 ? buffer : (buffer + a) / (inner_ + 1));
  }

 private:
  // The lines of a pass that the inner loops take at once. They lie side by side, as one *run* of
  // values at each index along the filtered axis.
  struct Lines {
    Real* fine;
    Real* lows;
    Real* highs;
    int64 fine_stride;
    int64 band_stride;
    int run;
    // This part of a run lies within the tile's share of the other axes.
    int first_shared;
    int shared;
    // Along the innermost axis, the loops take so many of these in turns. They lie a pitch apart.
    int count = 1;
    int64 fine_pitch = 0;
    int64 band_pitch = 0;
    // These turns lie within the tile's share of the other axes.
    int first_turn = 0;
    int end_turn = 1;

    Real* at(int position) const { return fine + position * fine_stride; }
  };

  // One call of a loop takes no more lines or runs, so that the next finds them still in the cache.
  static constexpr int kMostTurns = 32;

  const Real* natural(int a) const { return filters_[a].data(); }
  const Real* alternating(int a) const { return natural(a) + 2 * taps_; }
  const Real* reversed(int a) const { return natural(a) + 4 * taps_; }

  bool goes_along(int a) const { return a == inner_ && place_.width == 1 && !stage_.start_level; }

  template <class Visit>
  void for_each_lines(int pass, Visit visit) const {
    const Buffer& fine = layout_.buffer[pass];
    const Buffer& coarse = layout_.buffer[pass + 1];
    const int filtered = filtered_[pass];
    const int bands = 1 << (inner_ - filtered);
    const int width = place_.width;
    Lines lines{.fine_stride = int64{fine.stride[filtered]} * width,
                .band_stride = int64{coarse.stride[filtered]} * width,
                .run = width};
    if (inner_ == 0) {
      lines.fine = memory_ + width * fine.offset;
      lines.lows = memory_ + width * coarse.offset;
      lines.highs = lines.lows + width * coarse.band_stride;
      lines.shared = width;
      lines.count = lines.end_turn = place_.depth;
      lines.fine_pitch = lines.band_pitch = layout_.size;
      return visit(lines);
    }
    int shared = width;
    if (filtered != inner_) {
      const Segment own = segment(inner_, pass);
      lines.run *= fine.length[inner_];
      lines.first_shared = own.begin * width;
      shared *= lesser(own.end, fine.length[inner_]) - own.begin;
    }

    // Up to two outer axes are left to loop over. The arrays have an unused one otherwise.
    int count[2] = {1, 1}, fine_stride[2] = {}, band_stride[2] = {};
    Segment share[2] = {{{.count = 1}, 0}, {{.count = 1}, 0}};
    for (int a = 0; a < inner_; ++a) {
      if (a == filtered) continue;
      const int loop = 2 - inner_ + a;
      count[loop] = fine.length[a];
      fine_stride[loop] = fine.stride[a];
      band_stride[loop] = coarse.stride[a];
      share[loop] = segment(a, pass);
    }
    const int most = filtered == inner_ && width == 1 ? kMostTurns : 1;
    lines.fine_pitch = fine_stride[1];
    lines.band_pitch = band_stride[1];
    for (int band = 0; band < bands; ++band) {
      for (int z = 0; z < count[0]; ++z) {
        for (int y = 0; y < count[1]; y += most) {
          lines.fine = memory_ + width * (fine.offset + band * fine.band_stride +
                                          z * fine_stride[0] + y * fine_stride[1]);
          lines.lows = memory_ + width * (coarse.offset + band * coarse.band_stride +
                                          z * band_stride[0] + y * band_stride[1]);
          lines.highs = lines.lows + width * bands * coarse.band_stride;
          lines.count = lesser(most, count[1] - y);
          lines.first_turn = greater(share[1].begin - y, 0);
          lines.end_turn = lesser(share[1].end - y, lines.count);
          lines.shared = share[0].shares(z) && lines.first_turn < lines.end_turn ? shared : 0;
          visit(lines);
        }
      }
    }
  }

  // Calls visit(position, extension) for each margin position at a true end.
  template <class Visit>
  void for_each_margin(int pass, Visit visit) const {
    const Axis<int>& axis = axes_[pass];
    const Segment& own = place_.segments[filtered_[pass]];
    const int begin = own.true_end[kLeft] ? 0 : -axis.shift;
    const int end = own.true_end[kRight] ? static_cast<int>(extensions_[pass].size()) : -axis.shift;
    for (int slot = begin; slot < end; ++slot) {
      visit(position_of_slot(slot, axis.shift, axis.length), extensions_[pass][slot]);
    }
  }

  // Calls visit(offset) for each value that the lines have at one position.
  template <class Visit>
  static void for_each_value(const Lines& lines, Visit visit) {
    if (lines.run == 1) {
      for (int64 turn = 0; turn < lines.count; ++turn) visit(turn * lines.fine_pitch);
    } else {
      for (int64 i = 0; i < lines.run; ++i) visit(i);
    }
  }

  void fill_margins(int pass, const Lines& lines) const {
    const Axis<int>& axis = axes_[pass];
    const Real* const last = lines.at(axis.length - 1);
    for_each_margin(pass, [&](int position, const Extension<int>& from) {
      Real* const margin = lines.at(position);
      const Real* const sample = lines.at(from.sample);
      if (axis.only_copies) return for_each_value(lines, [&](int64 i) { margin[i] = sample[i]; });
      for_each_value(lines, [&](int64 i) {
        margin[i] =
            weighed<Real>(from.weight, from.first, from.last, sample[i], lines.fine[i], last[i]);
      });
    });
  }

  void fold_margins(int pass, const Lines& lines) const {
    for_each_margin(pass, [&](int position, const Extension<int>& from) {
      const Real* const margin = lines.at(position);
      const auto add = [&](Real* to, Real weight) {
        for_each_value(lines, [&](int64 i) { to[i] += weight * margin[i]; });
      };
      if (from.weight != 0) add(lines.at(from.sample), static_cast<Real>(from.weight));
      if (from.first != 0) add(lines.fine, static_cast<Real>(from.first));
      if (from.last != 0) add(lines.at(axes_[pass].length - 1), static_cast<Real>(from.last));
    });
  }

  // These three give the turns of a loop over `size` places: one that goes up, one that goes down,
  // and one that sums terms.
  cpu::Turns going_up(int64 count, int64 fine_pitch, int64 band_pitch, int64 size) {
    return lookahead.fetching(
        {count, {band_pitch, band_pitch}, {fine_pitch, fine_pitch}, tap_pitch_}, size);
  }
  cpu::Turns going_down(int64 count, int64 fine_pitch, int64 band_pitch, int64 size) {
    return lookahead.fetching(
        {count, {fine_pitch, fine_pitch}, {band_pitch, band_pitch}, tap_pitch_}, size);
  }
  cpu::Turns summing(int64 count, int64 fine_pitch, int64 band_pitch, int64 size) {
    return lookahead.fetching({count, {band_pitch, fine_pitch}, {sum_pitch_}}, size);
  }

  void decimated_up(int pass) {
    const int a = filtered_[pass];
    for_each_lines(pass, [&](const Lines& lines) {
      goes_along(a) ? up_along(a, axes_[pass], lines) : up_across(a, axes_[pass], lines);
      if (axes_[pass].folds) fold_margins(pass, lines);
    });
  }

  void up_along(int a, const Axis<int>& axis, const Lines& lines) {
    const int history = taps_ / 2 - 1;
    for (Real* const band : {lines.lows, lines.highs}) {
      cpu::clear_lines<Real>({band - history, lines.band_pitch}, history, lines.count);
      cpu::clear_lines<Real>({band + axis.band_length, lines.band_pitch}, history, lines.count);
    }
    const int pairs = axis.band_length + history;
    maps_.expand(lines.at(axis.shift), lines.lows, lines.highs, natural(a), taps_, pairs,
                 going_up(lines.count, lines.fine_pitch, lines.band_pitch, pairs));
  }

  void up_across(int a, const Axis<int>& axis, const Lines& lines) {
    const int history = taps_ / 2 - 1;
    for (int pair = 0, count; pair < axis.band_length + history; pair += count) {
      // The pairs that read no zeros are made in turns.
      count = pair < history ? 1 : std::clamp(axis.band_length - pair, 1, kMostTurns);
      for (int j = 0; j <= history; ++j) {
        const bool exists = is_below(pair - j, axis.band_length);
        inputs_[j] = exists ? lines.lows + (pair - j) * lines.band_stride : zeros_.data();
        inputs_[history + 1 + j] =
            exists ? lines.highs + (pair - j) * lines.band_stride : zeros_.data();
      }
      Real* const even = lines.at(axis.shift + 2 * pair);
      maps_.filter(even, even + lines.fine_stride, inputs_.data(), natural(a), taps_, lines.run,
                   going_up(count, 2 * lines.fine_stride, lines.band_stride, lines.run));
    }
  }

  void decimated_down(int pass, Made made) {
    const int a = filtered_[pass];
    const Axis<int>& axis = axes_[pass];
    const Segment share = segment(a, pass + 1);
    for_each_lines(pass, [&](const Lines& lines) {
      fill_margins(pass, lines);
      if (goes_along(a)) return down_along(a, axis, lines, share, made);

      // Neighbouring coefficients are the turns.
      Lines runs = lines;
      runs.fine_pitch = 2 * lines.fine_stride;
      runs.band_pitch = lines.band_stride;
      for (int k = 0; k < axis.band_length; k += kMostTurns) {
        runs.count = lesser(kMostTurns, axis.band_length - k);
        runs.first_turn = greater(share.begin - k, 0);
        runs.end_turn = lesser(share.end - k, runs.count);
        for (int j = 0; j < taps_; ++j) inputs_[j] = lines.at(axis.shift + 2 * k + j);
        down_across(a, runs, k * lines.band_stride, true, made);
      }
    });
  }

  // Sums the terms of the bands' `share` of each line, and replaces the bands.
  void down_along(int a, const Axis<int>& axis, const Lines& lines, Segment share, Made made) {
    const Real* const start = lines.at(axis.shift);
    if (lines.shared > 0) {
      const int64 first = lines.first_turn * lines.band_pitch + share.begin;
      const int size = lesser(share.end, axis.band_length) - share.begin;
      loops_.along(
          sums_[a].data(), lines.lows + first, lines.highs + first,
          start + lines.first_turn * lines.fine_pitch + 2 * share.begin, taps_, size,
          summing(lines.end_turn - lines.first_turn, lines.fine_pitch, lines.band_pitch, size));
    }
    if (made == Made::kNone) return;
    const cpu::Turns turns =
        going_down(lines.count, lines.fine_pitch, lines.band_pitch, axis.band_length);
    if (made == Made::kLow)
      return maps_.halve(lines.lows, start, natural(a), taps_, axis.band_length, turns);
    maps_.decimate(lines.lows, lines.highs, start, alternating(a), taps_, axis.band_length, turns);
  }

  // Sums the terms of the runs at `offset` in the bands, whose windows are `inputs_`, and replaces
  // them.
  void down_across(int a, const Lines& lines, int64 offset, bool is_shared, Made made) {
    if (is_shared && lines.shared > 0 && lines.first_turn < lines.end_turn) {
      const Real** const shared = inputs_.data() + taps_;
      for (int j = 0; j < taps_; ++j)
        shared[j] = inputs_[j] + lines.first_turn * lines.fine_pitch + lines.first_shared;
      const int64 first = offset + lines.first_turn * lines.band_pitch + lines.first_shared;
      loops_.across(sums_[a].data(), lines.lows + first, lines.highs + first, shared, taps_,
                    lines.shared,
                    summing(lines.end_turn - lines.first_turn, lines.fine_pitch, lines.band_pitch,
                            lines.shared));
    }
    if (made == Made::kNone) return;
    const cpu::Turns turns = going_down(lines.count, lines.fine_pitch, lines.band_pitch, lines.run);
    if (made == Made::kLow && taps_ % 2 == 0)
      return maps_.gather(lines.lows + offset, inputs_.data(), natural(a), taps_, lines.run, turns);
    maps_.filter(lines.lows + offset, lines.highs + offset, inputs_.data(), alternating(a), taps_,
                 lines.run, turns);
  }

  // Points `window` at the members of the window of one result along an outer axis.
  void find_window(const Real** window, const DilatedAxis<int>& axis, const Real* line,
                   int64 stride, int result) const {
    for (int j = 0; j < taps_; ++j) {
      const int sample = axis.window(result, j);
      window[j] = sample < 0 ? zeros_.data() : line + sample * stride;
    }
  }

  // Does the same for all results of `count` lines of the innermost axis at once. It first fills
  // their margins, as far as the windows read them.
  void find_windows(const Real** window, const DilatedAxis<int>& axis, cpu::Lines<Real> lines,
                    int count) const {
    const int width = place_.width;
    const auto fill = [&](int position, int end) {
      for (int size; position < end; position += size) {
        const int sample = axis.sample_at(position);
        size = sample < 0 ? end - position : lesser(end - position, axis.length - sample);
        const cpu::Lines<Real> to = lines + position * width;
        if (sample < 0) cpu::clear_lines(to, size * width, count);
        if (sample >= 0) cpu::copy_lines(to, lines + sample * width, size * width, count);
      }
    };
    fill(-axis.lead * axis.step, 0);
    fill(axis.length, axis.length + (taps_ - 1 - axis.lead) * axis.step);
    for (int j = 0; j < taps_; ++j) window[j] = lines.first + (j - axis.lead) * axis.step * width;
  }

  void stationary_up(int pass) {
    const int a = filtered_[pass];
    const DilatedAxis<int>& axis = dilated_[false][pass];
    const Real** const window = inputs_.data();
    for_each_lines(pass, [&](const Lines& lines) {
      if (a == inner_) {
        find_windows(window, axis, {lines.lows, lines.band_pitch}, lines.count);
        find_windows(window + taps_, axis, {lines.highs, lines.band_pitch}, lines.count);
        const int size = axis.length * lines.run;
        return maps_.gather(lines.fine, window, reversed(a), 2 * taps_, size,
                            going_up(lines.count, lines.fine_pitch, lines.band_pitch, size));
      }
      for (int n = 0; n < axis.length; ++n) {
        find_window(window, axis, lines.lows, lines.band_stride, n);
        find_window(window + taps_, axis, lines.highs, lines.band_stride, n);
        maps_.gather(lines.fine + n * lines.fine_stride, window, reversed(a), 2 * taps_, lines.run,
                     going_up(1, 0, 0, lines.run));
      }
    });
  }

  void stationary_down(int pass, Made made) {
    const int a = filtered_[pass];
    const DilatedAxis<int>& axis = dilated_[true][pass];
    const Segment& share = place_.segments[a];
    for_each_lines(pass, [&](Lines lines) {
      if (a == inner_) {
        find_windows(inputs_.data(), axis, {lines.fine, lines.fine_pitch}, lines.count);
        lines.first_shared = share.begin * lines.run;
        lines.shared *= lesser(share.end, axis.length) - share.begin;
        lines.run *= axis.length;
        return down_across(a, lines, 0, true, made);
      }
      for (int n = 0; n < axis.length; ++n) {
        find_window(inputs_.data(), axis, lines.fine, lines.fine_stride, n);
        down_across(a, lines, n * lines.band_stride, share.shares(n), made);
      }
    });
  }

  const Stage& stage_;
  const TileLayout& layout_;
  const cpu::Loops<Real>& maps_;
  const Loops<Real>& loops_;
  const int inner_ = stage_.axis_count() - 1;
  const int taps_ = stage_.filter_length();
  // From the taps and the sums of one stacked row to those of the next, if each has its own.
  const int64 tap_pitch_;
  const int64 sum_pitch_;
  // The axis of each pass and its geometry, which would take divisions to find anew.
  int filtered_[kMaxPasses];
  Axis<int> axes_[kMaxPasses];
  DilatedAxis<int> dilated_[2][kMaxPasses];  // going up and going down
  std::vector<const Real*> inputs_;
  std::vector<std::vector<Extension<int>>> extensions_;  // by pass and slot
  std::vector<Real> zeros_;                              // a run of them
  std::vector<Real> filters_[kMaxAxes];                  // natural(), alternating() and reversed()
  std::vector<Real> sums_[kMaxAxes];
  Real* memory_ = nullptr;
  TilePlace place_{};
};

}  // namespace ptwt::taps
