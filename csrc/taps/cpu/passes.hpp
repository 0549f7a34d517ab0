// The passes over one tile on the CPU. taps/tile.h describes the method.
//
// A tile has `width` rows, which are interleaved: every offset of the layout is multiplied by that.
// The inner loops run over contiguous memory. A pass along an outer axis hands them whole lines of
// the innermost one. A decimated pass along the innermost axis hands them the rows of one position
// if there are several, and else goes along the line.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/loops.hpp"
#include "taps/cpu/lookahead.hpp"
#include "taps/cpu/loops.hpp"
#include "taps/tiling.hpp"

namespace ptwt::taps {

// What a tile's place in the problem decides.
struct TilePlace {
  int width;
  Segment segments[kMaxAxes];
};

template <class Real>
class Passes {
 public:
  Lookahead lookahead;

  Passes(const Stage& stage, const TileLayout& layout, int most_width, const cpu::Loops<Real>& maps,
         const Loops<Real>& loops)
      : stage_(stage), layout_(layout), maps_(maps), loops_(loops), inputs_(2 * taps_) {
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
      filters_[a].resize(6 * taps_);
      sums_[a].resize(2 * taps_ * kPartials);
    }
  }

  void begin_tile(Real* memory, const TilePlace& place) {
    memory_ = memory;
    place_ = place;
    lookahead.begin_tile();
  }

  // Takes the taps of an axis, and puts them into the orders of the inner loops.
  void set_taps(int a, const Real* taps) {
    for (int i = 0; i < 2 * taps_; ++i) {
      const int band = i >= taps_;
      const int j = i - band * taps_;
      filters_[a][i] = filters_[a][2 * taps_ + 2 * j + band] = taps[i];
      filters_[a][(5 + band) * taps_ - 1 - j] = taps[i];
    }
  }

  // Makes the buffer of a pass from the next one.
  void up(int pass) { stage_.start_level ? stationary_up(pass) : decimated_up(pass); }

  // Sums the terms of a pass. With `makes_bands` it also replaces the next buffer.
  void down(int pass, bool makes_bands) {
    stage_.start_level ? stationary_down(pass, makes_bands) : decimated_down(pass, makes_bands);
  }

  // Adds the sums of an axis to the 2F `totals`, and clears them.
  void take_sums(int a, double* totals) {
    const bool is_paired = goes_along(a);
    for (int tap = 0; tap < 2 * taps_; tap += 1 + is_paired) {
      Real* const own = &sums_[a][tap * kPartials];
      for (int half = kPartials / 2; half >= 2; half /= 2) {
        for (int i = 0; i < half; ++i) own[i] += own[half + i];
      }
      totals[tap] += own[0];
      totals[tap + is_paired] += own[1];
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
  };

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
    for (int band = 0; band < bands; ++band) {
      for (int z = 0; z < count[0]; ++z) {
        for (int y = 0; y < count[1]; ++y) {
          lines.fine = memory_ + width * (fine.offset + band * fine.band_stride +
                                          z * fine_stride[0] + y * fine_stride[1]);
          lines.lows = memory_ + width * (coarse.offset + band * coarse.band_stride +
                                          z * band_stride[0] + y * band_stride[1]);
          lines.highs = lines.lows + width * bands * coarse.band_stride;
          lines.shared = share[0].shares(z) && share[1].shares(y) ? shared : 0;
          visit(lines);
        }
      }
    }
  }

  // Calls visit(margin, sample, first, last, extension) for each margin position at a true end. The
  // first four are the runs of that position, and of the samples that it is made from.
  template <class Visit>
  void for_each_margin(int pass, const Axis<int>& axis, Visit visit) const {
    const Segment& own = place_.segments[filtered_[pass]];
    const int begin = own.true_end[kLeft] ? 0 : -axis.shift;
    const int end = own.true_end[kRight] ? static_cast<int>(extensions_[pass].size()) : -axis.shift;
    if (begin >= end) return;
    for_each_lines(pass, [&](const Lines& lines) {
      const auto at = [&](int position) { return lines.fine + position * lines.fine_stride; };
      for (int slot = begin; slot < end; ++slot) {
        const Extension<int>& from = extensions_[pass][slot];
        visit(at(position_of_slot(slot, axis.shift, axis.length)), at(from.sample), at(0),
              at(axis.length - 1), from, lines.run);
      }
    });
  }

  void decimated_up(int pass) {
    const int a = filtered_[pass];
    const Axis<int>& axis = axes_[pass];
    const int history = taps_ / 2 - 1;
    const int pairs = axis.band_length + history;
    if (goes_along(a)) {
      // All the zeros are written first, since a vector cannot be read quickly just after them.
      for_each_lines(pass, [&](const Lines& lines) {
        for (int i = 0; i < history; ++i) {
          lines.lows[-1 - i] = lines.lows[axis.band_length + i] = 0;
          lines.highs[-1 - i] = lines.highs[axis.band_length + i] = 0;
        }
      });
      for_each_lines(pass, [&](const Lines& lines) {
        lookahead.advance();
        maps_.expand(lines.fine + axis.shift, lines.lows, lines.highs, natural(a), taps_, pairs,
                     cpu::kOnce);
      });
    } else {
      for_each_lines(pass, [&](const Lines& lines) {
        for (int pair = 0; pair < pairs; ++pair) {
          for (int j = 0; j <= history; ++j) {
            const bool exists = is_below(pair - j, axis.band_length);
            inputs_[j] = exists ? lines.lows + (pair - j) * lines.band_stride : zeros_.data();
            inputs_[history + 1 + j] =
                exists ? lines.highs + (pair - j) * lines.band_stride : zeros_.data();
          }
          lookahead.advance();
          Real* const even = lines.fine + (axis.shift + 2 * pair) * lines.fine_stride;
          maps_.filter(even, even + lines.fine_stride, inputs_.data(), natural(a), taps_, lines.run,
                       cpu::kOnce);
        }
      });
    }

    if (!axis.folds) return;
    for_each_margin(pass, axis,
                    [](const Real* margin, Real* sample, Real* first, Real* last,
                       const Extension<int>& from, int run) {
                      const auto add = [&](Real* to, Real weight) {
                        if (run == 1) return void(*to += weight * *margin);
                        for (int i = 0; i < run; ++i) to[i] += weight * margin[i];
                      };
                      if (from.weight != 0) add(sample, static_cast<Real>(from.weight));
                      if (from.first != 0) add(first, static_cast<Real>(from.first));
                      if (from.last != 0) add(last, static_cast<Real>(from.last));
                    });
  }

  void decimated_down(int pass, bool makes_bands) {
    const int a = filtered_[pass];
    const Axis<int>& axis = axes_[pass];
    for_each_margin(pass, axis,
                    [&](Real* margin, const Real* sample, const Real* first, const Real* last,
                        const Extension<int>& from, int run) {
                      if (axis.only_copies && run == 1) return void(*margin = *sample);
                      if (axis.only_copies) return void(std::copy_n(sample, run, margin));
                      for (int i = 0; i < run; ++i) {
                        margin[i] = weighed<Real>(from.weight, from.first, from.last, sample[i],
                                                  first[i], last[i]);
                      }
                    });

    const Segment share = segment(a, pass + 1);
    for_each_lines(pass, [&](const Lines& lines) {
      const Real* const start = lines.fine + axis.shift * lines.fine_stride;
      if (goes_along(a)) {
        lookahead.advance();
        if (lines.shared > 0) {
          loops_.along(sums_[a].data(), lines.lows + share.begin, lines.highs + share.begin,
                       start + 2 * share.begin, taps_,
                       lesser(share.end, axis.band_length) - share.begin);
        }
        if (!makes_bands) return;
        lookahead.advance();
        return maps_.decimate(lines.lows, lines.highs, start, alternating(a), taps_,
                              axis.band_length, cpu::kOnce);
      }
      for (int k = 0; k < axis.band_length; ++k) {
        for (int j = 0; j < taps_; ++j) inputs_[j] = start + (2 * k + j) * lines.fine_stride;
        down_across(a, lines, k * lines.band_stride, share.shares(k), makes_bands);
      }
    });
  }

  // Sums the terms of the run at `offset` in the bands, whose windows are `inputs_`, and replaces
  // it.
  void down_across(int a, const Lines& lines, int64 offset, bool is_shared, bool makes_bands) {
    lookahead.advance();
    if (is_shared && lines.shared > 0) {
      const Real** const shared = inputs_.data() + taps_;
      for (int j = 0; j < taps_; ++j) shared[j] = inputs_[j] + lines.first_shared;
      loops_.across(sums_[a].data(), lines.lows + offset + lines.first_shared,
                    lines.highs + offset + lines.first_shared, shared, taps_, lines.shared);
    }
    if (!makes_bands) return;
    maps_.filter(lines.lows + offset, lines.highs + offset, inputs_.data(), alternating(a), taps_,
                 lines.run, cpu::kOnce);
  }

  // Points `window` at the members of the window of one result along an outer axis.
  void find_window(const Real** window, const DilatedAxis<int>& axis, const Real* line,
                   int64 stride, int result) const {
    for (int j = 0; j < taps_; ++j) {
      const int sample = axis.window(result, j);
      window[j] = sample < 0 ? zeros_.data() : line + sample * stride;
    }
  }

  // Does the same for all results of a line of the innermost axis at once. It first fills the
  // line's margins, as far as the windows read them.
  void find_windows(const Real** window, const DilatedAxis<int>& axis, Real* line) const {
    const int width = place_.width;
    const auto fill = [&](int position, int end) {
      for (int size; position < end; position += size) {
        const int sample = axis.sample_at(position);
        size = sample < 0 ? end - position : lesser(end - position, axis.length - sample);
        Real* const to = line + position * width;
        if (sample < 0) std::fill_n(to, size * width, Real(0));
        if (sample >= 0) std::copy_n(line + sample * width, size * width, to);
      }
    };
    fill(-axis.lead * axis.step, 0);
    fill(axis.length, axis.length + (taps_ - 1 - axis.lead) * axis.step);
    for (int j = 0; j < taps_; ++j) window[j] = line + (j - axis.lead) * axis.step * width;
  }

  void stationary_up(int pass) {
    const int a = filtered_[pass];
    const DilatedAxis<int>& axis = dilated_[false][pass];
    const Real** const window = inputs_.data();
    for_each_lines(pass, [&](const Lines& lines) {
      if (a == inner_) {
        lookahead.advance();
        find_windows(window, axis, lines.lows);
        find_windows(window + taps_, axis, lines.highs);
        return maps_.gather(lines.fine, window, reversed(a), 2 * taps_, axis.length * lines.run,
                            cpu::kOnce);
      }
      for (int n = 0; n < axis.length; ++n) {
        lookahead.advance();
        find_window(window, axis, lines.lows, lines.band_stride, n);
        find_window(window + taps_, axis, lines.highs, lines.band_stride, n);
        maps_.gather(lines.fine + n * lines.fine_stride, window, reversed(a), 2 * taps_, lines.run,
                     cpu::kOnce);
      }
    });
  }

  void stationary_down(int pass, bool makes_bands) {
    const int a = filtered_[pass];
    const DilatedAxis<int>& axis = dilated_[true][pass];
    const Segment& share = place_.segments[a];
    for_each_lines(pass, [&](Lines lines) {
      if (a == inner_) {
        find_windows(inputs_.data(), axis, lines.fine);
        lines.first_shared = share.begin * lines.run;
        lines.shared *= lesser(share.end, axis.length) - share.begin;
        lines.run *= axis.length;
        return down_across(a, lines, 0, true, makes_bands);
      }
      for (int n = 0; n < axis.length; ++n) {
        find_window(inputs_.data(), axis, lines.fine, lines.fine_stride, n);
        down_across(a, lines, n * lines.band_stride, share.shares(n), makes_bands);
      }
    });
  }

  const Stage& stage_;
  const TileLayout& layout_;
  const cpu::Loops<Real>& maps_;
  const Loops<Real>& loops_;
  const int inner_ = stage_.axis_count() - 1;
  const int taps_ = stage_.filter_length();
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
