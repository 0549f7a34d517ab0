// Cuts axes into segments, and lays out the buffers of a tile. tile.h describes both.
#include "taps/tiling.hpp"

#include <array>

namespace ptwt::taps {
namespace {

// Starting on a line of the innermost axis costs as much as working on this many of its samples.
constexpr double kLineCost = 16;

// The distances that the segments of an axis have to keep, in samples of the signal.
struct Reach {
  int64 unit;    // every border is a multiple of this
  int64 before;  // the halo before a share
  int64 after;   // the halo after it
  // The least share of the first and the last segment. It holds all that a margin is made from.
  int64 edge;
  int64 far;  // how much of the far end those two hold, or 0 if the mode does not wrap
};

// Returns how far a level of a stationary stage looks to either side. The way up looks as far to
// one side as the way down does to the other.
int64 look_of(const Stage& stage, const AxisFilter& filter, int level) {
  const DilatedAxis<int64> axis(stage.shape[filter.axis], filter.filter_length, filter.mode,
                                *stage.start_level + level, true);
  return greater(axis.lead, filter.filter_length - 1 - axis.lead) * axis.step;
}

Reach reach_of(const Stage& stage, const AxisFilter& filter) {
  const int64 length = stage.shape[filter.axis];
  const int64 taps = filter.filter_length;
  const Axis<int64> axis(length, filter.filter_length, filter.mode);
  if (stage.start_level) {
    int64 halo = 0;
    for (int level = 0; level < stage.levels; ++level) halo += look_of(stage, filter, level);
    return {.unit = 1, .before = halo, .after = halo, .edge = halo, .far = axis.wraps ? halo : 0};
  }

  // Unless it is periodized, the way down looks only to the left. The way up looks to the right,
  // but a segment's bands are longer than half of it by just that much. So there is no halo on
  // that side, except where a seam may follow.
  const int64 unit = int64{1} << stage.levels;
  const int64 halo = round_up(-axis.shift * (unit - 1), unit);
  const int64 edge = greater(taps * unit / 2, halo);
  return {.unit = unit,
          .before = halo,
          .after = axis.wraps ? halo : 0,
          .edge = edge,
          .far = axis.wraps ? edge + halo : 0};
}

// Cuts an axis into segments that are shorter than it by `removed`, unless they are too short.
std::optional<Cut> cut_axis(int64 length, int64 removed, const Reach& reach) {
  const int64 whole_units = (length - removed) / reach.unit * reach.unit;
  const int64 head = whole_units - reach.far - reach.after;
  const int64 tail = greater(removed + reach.far + reach.before, reach.edge);
  const int64 stride = whole_units - reach.before - reach.after;
  if (head < reach.edge || length - tail < reach.edge || stride <= 0) return std::nullopt;
  return Cut{.count = static_cast<int>(2 + ceil_div(greater<int64>(tail - head, 0), stride)),
             .removed = static_cast<int>(removed),
             .head = static_cast<int>(head),
             .tail = static_cast<int>(tail),
             .stride = static_cast<int>(stride),
             .halo = static_cast<int>(reach.before),
             .first_seam = static_cast<int>(reach.far > 0 ? whole_units - reach.far : 0),
             .last_seam = static_cast<int>(reach.far)};
}

// Returns the ways to cut an axis that are worth trying, with the longest segments first.
std::vector<Cut> cuts_of(const Stage& stage, const AxisFilter& filter, int longest) {
  const int64 length = stage.shape[filter.axis];
  const Reach reach = reach_of(stage, filter);
  std::vector<Cut> cuts;
  if (length <= longest) cuts.push_back({.count = 1});
  for (int64 most = lesser<int64>(longest, length - 1); most > 0; most = most * 7 / 8) {
    std::optional<Cut> cut = cut_axis(length, round_up(length - most, reach.unit), reach);
    if (!cut) break;
    // Make the segments as short as their number allows.
    for (int64 less = reach.unit << 20; less >= reach.unit; less /= 2) {
      const auto shorter = cut_axis(length, cut->removed + less, reach);
      if (shorter && shorter->count == cut->count) cut = shorter;
    }
    cuts.push_back(*cut);
    most = length - cut->removed;
  }
  return cuts;
}

// Twice an odd number. Even strides let windows move two elements at a time, and the odd factor
// spreads neighbouring lines over the banks of a GPU's shared memory.
int64 spread(int64 size) { return (ceil_div(size, 2) | 1) * 2; }

// Returns how far beyond a line of the innermost axis the CPU's inner loops read. They read zeros
// beside decimated bands, and the margins of all stationary lines.
int64 pad_of(const Stage& stage) {
  if (!stage.start_level) return stage.filter_length() / 2 - 1;
  const AxisFilter& filter = *stage.axes.back().filter;
  int64 pad = 0;
  for (int level = 0; level < stage.levels; ++level)
    pad = greater(pad, look_of(stage, filter, level));
  return pad;
}

// Places the buffers for the layout's cuts. Returns false if they take more than `room`.
bool place_buffers(TileLayout& layout, const Stage& stage, int room, int64 pad) {
  const int axes = stage.axis_count();
  const int inner = axes - 1;
  std::array<int, kMaxAxes> length{};
  for (int a = 0; a < axes; ++a) {
    length[a] = static_cast<int>(stage.shape[stage.axes[a].axis()]) - layout.cut[a].removed;
  }

  int64 next = 0;
  for (int pass = 0; pass <= stage.passes(); ++pass) {
    Buffer& buffer = layout.buffer[pass];
    const int filtered = stage.axis_of(pass);
    const bool has_margins = pass < stage.passes() && !stage.start_level;
    const Axis<int> axis(length[filtered], stage.filter_length(), stage.mode_of(pass));
    int64 offset = next;
    int64 size = 1;
    for (int a = inner; a >= 0; --a) {
      int64 before = a == inner ? pad : 0;
      int64 after = before;
      if (has_margins && a == filtered) {
        // The first window of a line begins at an even element.
        before = round_up(greater<int64>(before + axis.shift, 0), 2) - axis.shift;
        after = greater<int64>(after, axis.end_position - axis.length);
      }
      buffer.length[a] = length[a];
      buffer.stride[a] = static_cast<int>(size);
      offset += before * size;
      size *= before + length[a] + after;
      if (a == inner) size = spread(size);
      if (size > room) return false;
    }
    buffer.offset = static_cast<int>(offset);
    buffer.band_stride = static_cast<int>(size);
    next += size << (pass == 0 ? 0 : (pass - 1) % axes + 1);
    if (spread(next) > room) return false;
    if (has_margins) length[filtered] = axis.band_length;
  }
  layout.size = static_cast<int>(spread(next));
  return true;
}

}  // namespace

Axis<int> Stage::geometry(const TileLayout& tile, int pass) const {
  return {tile.buffer[pass].length[axis_of(pass)], filter_length(), mode_of(pass)};
}

DilatedAxis<int> Stage::dilated(const TileLayout& tile, int pass, bool is_down) const {
  // The step is that of the whole axis. A segment is always longer than it.
  DilatedAxis<int> axis(static_cast<int>(shape[axes[axis_of(pass)].axis()]), filter_length(),
                        mode_of(pass), *start_level + pass / axis_count(), is_down);
  axis.length = tile.buffer[pass].length[axis_of(pass)];
  return axis;
}

std::optional<Tiling> best_tiling(const Stage& stage, int room, bool pads) {
  const int inner = stage.axis_count() - 1;
  std::vector<std::vector<Cut>> cuts;
  for (const FilteredAxis& axis : stage.axes)
    cuts.push_back(cuts_of(stage, *axis.filter, room / 2));

  // Try all cuts of the outer axes, each with the longest segments of the innermost that fit.
  int64 choices = 1;
  for (int a = 0; a < inner; ++a) choices *= std::ssize(cuts[a]);
  const int64 pad = pads ? pad_of(stage) : 0;
  std::optional<Tiling> best;
  TileLayout layout{.levels = stage.levels};
  for (int64 choice = 0; choice < choices; ++choice) {
    int64 digits = choice, tiles = 1, lines = 1;
    for (int a = 0; a < inner; ++a) {
      layout.cut[a] = cuts[a][digits % cuts[a].size()];
      digits /= std::ssize(cuts[a]);
      tiles *= layout.cut[a].count;
      lines *= stage.shape[stage.axes[a].axis()] - layout.cut[a].removed;
    }
    for (const Cut& cut : cuts[inner]) {
      const int64 length = stage.shape[stage.axes[inner].axis()] - cut.removed;
      layout.cut[inner] = cut;
      if (lines > room / 2 / length || !place_buffers(layout, stage, room, pad)) continue;
      const double work = (1 + kLineCost / length) * layout.size * tiles * cut.count;
      if (!best || work < best->work) best = {layout, tiles * cut.count, work};
      break;
    }
  }
  return best;
}

}  // namespace ptwt::taps
