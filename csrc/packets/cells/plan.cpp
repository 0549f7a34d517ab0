// Plans the kernel of packet_cells.cuh. arguments.h describes the family.
#include "cuda/host/launch_builder.hpp"
#include "packets/cells/arguments.h"
#include "packets/planner.hpp"

namespace ptwt {
namespace {

// These two give a block up to 32 KB. With four levels of float32, that is a cache line of 128
// bytes for each band.
constexpr int kThreads = 256;
constexpr int kBytesPerThread = 128;
// A thread takes no more lines than this, since it has to work out and keep an address for each.
constexpr int kMostRepeats = 4;

int64 reversed_bits(int bits, int count) {
  int64 reversed = 0;
  for (int i = 0; i < count; ++i) reversed = 2 * reversed + (bits >> i & 1);
  return reversed;
}

// Describes axis i of the step. Returns nothing unless it has two taps, and the extension of each
// level reads no more than that level's last sample.
std::optional<PacketCellAxis> plan_axis(const Pass& pass, const Step& step, std::size_t i) {
  Axis<int> geometry = step.geometry(i);
  if (geometry.filter_length != 2) return std::nullopt;
  PacketCellAxis axis{.length = geometry.length};
  for (int level = 0; level < step.levels; ++level) {
    const int last = geometry.length - 1;
    if (last % 2 == 0) {
      const Extension<int> end = geometry.extension(last + 1);
      if (end.weight != 0 && (end.sample != last || end.first || end.last)) return std::nullopt;
      axis.odd_weight[level] = end.weight;
      axis.completes |= end.weight != 0;
    }
    geometry = Axis<int>(geometry.band_length, 2, geometry.mode);
  }
  axis.cells = make_divisor(geometry.length);

  // The kernel has the first level as a path's lowest bit, and the pass has it as the highest.
  const std::size_t filter = step.axes[i].filter - pass.first_level.filters.data();
  for (int path = 0; path < 1 << step.levels; ++path) {
    axis.band_offset[path] = pass.path_offset(filter, reversed_bits(path, step.levels));
  }
  return axis;
}

}  // namespace

std::optional<Launch> plan_packet_cells(const Pass& pass, const Step& step, const Part& part,
                                        const DeviceLimits& limits) {
  const int bytes = real_bytes(step.scalar);
  const int side = 1 << step.levels;
  const int repeats = lesser(kBytesPerThread / (side * bytes), kMostRepeats);
  const int cells_per_block = kThreads * repeats / side;
  const int shared_bytes = side * cells_per_block * (side + 1) * bytes;
  const bool in_memory = step.axes[0].taps_in_memory();
  if (step.levels > kMaxCellLevels || repeats == 0 || step.axes[1].taps_in_memory() != in_memory ||
      shared_bytes > limits.shared_bytes_per_block) {
    return std::nullopt;
  }

  // Count the cells, and share them out as the items of the batch.
  LaunchBuilder<PacketCellsArguments> builder(step, part);
  PacketCellsArguments& arguments = builder.arguments;
  int64 cells = part.items.size * part.lanes.size;
  for (std::size_t i = 0; i < 2; ++i) {
    const std::optional<PacketCellAxis> axis = plan_axis(pass, step, i);
    if (!axis || (cells *= axis->cells.value) > kMaxCount) return std::nullopt;
    arguments.axis[i] = *axis;
    builder.bind_taps(arguments.axis[i].taps, step.axes[i], 2);
  }
  const int64 blocks_per_outer = ceil_div(cells, cells_per_block);
  arguments.batch = {.items = static_cast<int>(cells),
                     .items_per_block = cells_per_block,
                     .item_blocks = make_divisor(blocks_per_outer),
                     .outer_minor = make_divisor(part.outer[1].size)};
  arguments.lanes = make_divisor(part.lanes.size);
  arguments.log_lanes =
      std::countr_zero<unsigned>(lesser(widest_lanes(step, part), cells_per_block));
  builder.bind(arguments.signal, step.signal);
  builder.bind(arguments.bands, step.bands[0]);

  return builder.finish({
      .header = "packets/cells/packet_cells.cuh",
      .kernel = instantiate(
          "packet_cells",
          instantiate("PacketCellShape", step.scalar, step.levels, kThreads, repeats, in_memory),
          step.is_down()),
      .blocks = blocks_per_outer * part.outer_count(),
      .threads = kThreads,
      .shared_bytes = shared_bytes,
      .summary = std::to_string(step.levels) + " levels, " + std::to_string(cells_per_block) +
                 " cells a block",
  });
}

}  // namespace ptwt
