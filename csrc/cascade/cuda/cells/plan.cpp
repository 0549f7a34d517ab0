// Plans the kernel of cells.cuh. arguments.h describes the family.
#include <algorithm>

#include "cascade/cuda/cells/arguments.h"
#include "cascade/cuda/planner.hpp"
#include "common/algorithms.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {
namespace {

// The value beyond the end of an odd axis, as a multiple of its last sample. Returns nothing if the
// mode makes that value from other samples.
std::optional<int> odd_weight(const Axis<int>& axis) {
  if (axis.length % 2 == 0) return 0;
  const Extension<int> end = axis.extension(axis.length);
  if (end.weight == 0) return 0;
  if (end.sample != axis.length - 1 || end.first != 0 || end.last != 0) return std::nullopt;
  return end.weight;
}

bool suits_cells(const Step& step) {
  const bool in_memory = step.axes[0].taps_in_memory();
  if (step.levels != 1 || !step.fits_32_bit_offsets()) return false;
  for (std::size_t i = 0; i < step.axes.size(); ++i) {
    if (step.axes[i].filter->filter_length != 2 || step.axes[i].taps_in_memory() != in_memory ||
        !odd_weight(step.geometry(i))) {
      return false;
    }
  }
  return step.bands_lie_alike();
}

// The most cells along x that can move as vectors, or 0 if not even the two samples of one cell
// can.
int vector_width(const Step& step, const Part& part) {
  const int x = step.axes.back().axis();
  if (part.lanes.size > 1) return 0;
  for (int width = 8 / scalar_bytes(step.scalar); width >= 1; width /= 2) {
    const auto has_vectors = [&](const Operand& band) {
      return part.has_vectors(step, band, width);
    };
    if (step.shape[x] % (2 * width) == 0 && part.has_vectors(step, step.signal, 2 * width) &&
        (width == 1 || all_of(step.bands, has_vectors))) {
      return width;
    }
  }
  return 0;
}

// Whether the number of cells in one outer index, and their offsets, fit the kernel's 32 bits.
bool counts_cells_of(const Step& step, const Part& part) {
  int64 cells = part.items.size * part.lanes.size;
  for (std::size_t i = 0; i < step.axes.size() && cells <= kMaxCount; ++i)
    cells *= step.geometry(i).band_length;
  return cells <= kMaxCount && step.fits_32_bit_offsets(part);
}

}  // namespace

std::optional<Launch> plan_cells(const Step& step, Part part, const DeviceLimits& limits) {
  if (!suits_cells(step)) return std::nullopt;

  // A part that is too large for 32 bits is made smaller.
  if (!counts_cells_of(step, part)) {
    // A launch with too many blocks asks add_launches() to halve the largest axis of the batch.
    // That helps if it is the items. Otherwise they become an outer axis, whose offsets have 64
    // bits.
    if (part.items.size > std::max({part.lanes.size, part.outer[0].size, part.outer[1].size})) {
      return Launch{.blocks = limits.blocks_per_launch + 1};
    }
    if (part.outer[0].size > 1) return std::nullopt;
    std::swap(part.outer[0], part.items);
    if (!counts_cells_of(step, part)) return std::nullopt;
  }
  const int axes = static_cast<int>(step.axes.size());
  const int vectorised = vector_width(step, part);
  const int width = greater(vectorised, 1);

  // Describe each axis, and count the groups. A step with fewer than three axes has the last ones.
  LaunchBuilder<CellsArguments> builder(step, part);
  CellsArguments& arguments = builder.arguments;
  int64 groups = 1;
  for (int axis = 0; axis < kMaxFusedAxes; ++axis) {
    const int i = axis - (kMaxFusedAxes - axes);
    if (i < 0) {
      builder.skip_taps(4);
      continue;
    }
    const Axis<int> geometry = step.geometry(i);
    const int count = geometry.band_length / (axis == kX ? width : 1);
    arguments.axis[axis] = {.taps = {},
                            .length = geometry.length,
                            .odd_weight = *odd_weight(geometry),
                            .groups = make_divisor(count)};
    builder.bind_taps(arguments.axis[axis].taps, step.axes[i], 2);
    groups *= count;
  }
  groups *= part.items.size * part.lanes.size;

  // Choose the groups of a thread. 16 bytes a thread are enough in flight to keep the memory busy.
  // Single values of a half type take so many instructions that more of them have to share the cost
  // of starting a thread.
  const int bytes = vectorised || scalar_bytes(step.scalar) > 2 ? 16 : 24;
  const int values = width << axes;
  const int repeats = std::clamp(bytes / (values * scalar_bytes(step.scalar)), 1, 4);
  const int64 blocks_per_outer = ceil_div(groups, repeats * kCellsThreads);
  arguments.groups = static_cast<int>(groups);
  arguments.lanes = make_divisor(part.lanes.size);
  arguments.blocks_per_outer = make_divisor(blocks_per_outer);
  arguments.outer_minor = make_divisor(part.outer[1].size);
  builder.bind(arguments.signal, step.signal, vectorised ? 2 * width : 1);
  for (std::size_t band = 0; band < step.bands.size(); ++band) {
    builder.bind(arguments.band[band], step.bands[band], width);
  }

  return builder.finish({
      .header = "cascade/cuda/cells/cells.cuh",
      .kernel = instantiate("cells",
                            instantiate("CellShape", step.scalar, axes, width, vectorised > 0,
                                        repeats, step.axes[0].taps_in_memory()),
                            step.is_down()),
      .blocks = blocks_per_outer * part.outer_count(),
      .threads = kCellsThreads,
      .summary = std::to_string(repeats * width) + " cells a thread",
  });
}

}  // namespace ptwt
