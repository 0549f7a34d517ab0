// Chooses the tiles for some levels of a cascade. tile.h describes them.
#pragma once

#include <optional>
#include <vector>

#include "common/layout.hpp"
#include "taps/tile.h"

namespace ptwt::taps {

// Consecutive levels of a cascade, which are worked on together.
struct Stage {
  FilteredAxes axes;
  Sizes shape;  // of the approximation that the stage begins with
  int finer;    // how many levels come before it
  int levels;
  std::optional<int> start_level;  // of its own first level, if it is stationary

  // Planners take no more than kMaxAxes. Saying so here lets a compiler check indices by axis.
  int axis_count() const { return static_cast<int>(lesser<std::size_t>(axes.size(), kMaxAxes)); }
  int passes() const { return levels * axis_count(); }
  int filter_length() const { return axes[0].filter->filter_length; }
  // Returns the place in `axes` of the axis that a pass filters.
  int axis_of(int pass) const { return axis_count() - 1 - pass % axis_count(); }
  Mode mode_of(int pass) const { return axes[axis_of(pass)].filter->mode; }

  // These two give the geometry of a pass within a tile.
  Axis<int> geometry(const TileLayout& tile, int pass) const;
  DilatedAxis<int> dilated(const TileLayout& tile, int pass, bool is_down) const;
};

struct Tiling {
  TileLayout layout;
  int64 tiles;  // of one index of the batch
  double work;  // of those tiles, in elements of their buffers
};

// Returns the tiles of at most `room` elements that take the least work, or nothing if none fit.
// With `pads`, each line along the innermost axis has room at both ends for what the CPU reads
// there.
std::optional<Tiling> best_tiling(const Stage& stage, int room, bool pads);

}  // namespace ptwt::taps
