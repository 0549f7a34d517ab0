// Plans the kernels of packet_cells.cuh and whole_cells.cuh. arguments.h describes the family.
#include <algorithm>
#include <numeric>

#include "common/algorithms.hpp"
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
std::optional<PacketCellAxis> plan_axis(const Step& step, std::size_t i) {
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
  return axis;
}

// Describes the step's axes, and shares out the cells as the items of the batch. Returns the number
// of blocks, or nothing if the step does not consist of cells.
template <class Arguments>
std::optional<int64> bind_cells(LaunchBuilder<Arguments>& builder, const Step& step,
                                const Part& part, int cells_per_block) {
  Arguments& arguments = builder.arguments;
  const std::size_t unused = std::size(arguments.axis) - step.axes.size();
  for (std::size_t i = 0; i < unused; ++i) builder.skip_taps(4);
  int64 cells = part.items.size * part.lanes.size;
  for (std::size_t i = 0; i < step.axes.size(); ++i) {
    const std::optional<PacketCellAxis> axis = plan_axis(step, i);
    if (!axis || (cells *= axis->cells.value) > kMaxCount ||
        step.axes[i].taps_in_memory() != step.axes[0].taps_in_memory()) {
      return std::nullopt;
    }
    arguments.axis[unused + i] = *axis;
    builder.bind_taps(arguments.axis[unused + i].taps, step.axes[i], 2);
  }
  const int64 blocks_per_outer = ceil_div(cells, cells_per_block);
  arguments.batch = {.items = static_cast<int>(cells),
                     .items_per_block = cells_per_block,
                     .item_blocks = make_divisor(blocks_per_outer),
                     .outer_minor = make_divisor(part.outer[1].size)};
  arguments.lanes = make_divisor(part.lanes.size);
  return blocks_per_outer * part.outer_count();
}

// The children that the values of a whole cell become, as the kernel's CellOrder.
struct CellOrder {
  uint64 negated = 0;
  Sizes places;
  int64 band_stride = 0;  // the unit of the places

  CellOrder(const Pass& pass, const Step& step) {
    const int count = static_cast<int>(step.axes.size());
    for (int i = 0; i < 1 << count * step.levels; ++i) {
      // A value's number has the levels of each axis together, and a child's the axes of each
      // level.
      int64 child = 0;
      for (int bit = 0; bit < count * step.levels; ++bit) {
        const int axis = step.axes[count - 1 - bit / step.levels].axis();
        child |=
            (i >> bit & 1) << ((step.levels - 1 - bit % step.levels) * count + pass.bit_of(axis));
      }
      negated |= uint64{pass.is_negated(child)} << i;
      band_stride = std::gcd(band_stride, places.emplace_back(pass.child_offset(child)));
    }
    for (int64& place : places) place /= greater<int64>(band_stride, 1);
  }

  int64 last_place() const { return *std::max_element(places.begin(), places.end()); }

  std::string type() const {
    std::string list = std::to_string(negated) + "u";
    for (const int64 place : places) list += ", " + std::to_string(place);
    return instantiate("CellOrder", list);
  }
};

}  // namespace

std::optional<Launch> plan_packet_cells(const Pass& pass, const Step& step, const Part& part,
                                        const DeviceLimits& limits) {
  const int bytes = real_bytes(step.scalar);
  const int side = 1 << step.levels;
  const int repeats = lesser(kBytesPerThread / (side * bytes), kMostRepeats);
  const int cells_per_block = kThreads * repeats / side;
  const int shared_bytes = side * cells_per_block * (side + 1) * bytes;
  const bool in_memory = step.axes[0].taps_in_memory();
  if (step.levels > kMaxCellLevels || repeats == 0 ||
      shared_bytes > limits.shared_bytes_per_block) {
    return std::nullopt;
  }
  LaunchBuilder<PacketCellsArguments> builder(step, part);
  PacketCellsArguments& arguments = builder.arguments;
  const std::optional<int64> blocks = bind_cells(builder, step, part, cells_per_block);
  if (!blocks) return std::nullopt;

  // The kernel has the first level as a path's lowest bit, and the pass has it as the highest.
  for (std::size_t i = 0; i < 2; ++i) {
    for (int path = 0; path < side; ++path) {
      arguments.band_offset[i][path] =
          pass.path_offset(step.axes[i].axis(), reversed_bits(path, step.levels));
    }
  }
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
      .blocks = *blocks,
      .threads = kThreads,
      .shared_bytes = shared_bytes,
      .summary = std::to_string(step.levels) + " levels, " + std::to_string(cells_per_block) +
                 " cells a block",
  });
}

std::optional<Launch> plan_whole_cells(const Pass& pass, const Step& step, const Part& part,
                                       const DeviceLimits& limits) {
  const int axes = static_cast<int>(step.axes.size());
  if (axes * step.levels > kMaxWholeCellBits || step.levels > kMaxCellLevels) return std::nullopt;
  const CellOrder order(pass, step);
  int64 reach = 0;  // from a cell's first sample to its last
  for (const FilteredAxis& each : step.axes) {
    reach += ((1 << step.levels) - 1) * step.signal.strides[each.axis()];
  }
  if (greater(reach, order.band_stride) > kMaxOffset || order.last_place() > kMaxCount)
    return std::nullopt;

  // A thread should have 32 bytes in flight.
  const int bytes = scalar_bytes(step.scalar);
  const int count = 1 << axes * step.levels;
  const int repeats = std::clamp(32 / (count * bytes), 1, kMostRepeats);
  LaunchBuilder<WholeCellsArguments> builder(step, part);
  const std::optional<int64> blocks = bind_cells(builder, step, part, repeats * kWholeCellsThreads);
  if (!blocks) return std::nullopt;

  // Move the rows of a cell as vectors if they are whole and aligned.
  const int x = step.axes.back().axis();
  int samples = lesser(1 << step.levels, 16 / bytes);
  if (part.lanes.size > 1 || step.shape[x] % samples != 0 ||
      !part.has_vectors(step, step.signal, samples)) {
    samples = 1;
  }
  const int row_bytes = repeats * kWholeCellsThreads * count * real_bytes(step.scalar);
  const bool turns = !step.is_down() && samples == 1 && part.lanes.size == 1 &&
                     row_bytes <= limits.shared_bytes_per_block;

  // Do the same for its coefficients, if they lie side by side.
  const Operand& first = step.bands[0];
  int bands = lesser(count, 16 / bytes);
  const auto is_aligned = [&](const FilteredAxis& each) {
    return first.strides[each.axis()] % bands == 0;
  };
  if (order.band_stride != 1 || order.last_place() != count - 1 || !all_of(step.axes, is_aligned) ||
      part.lanes.stride(first.strides) % bands != 0 || !part.is_aligned(step, first, bands)) {
    bands = 1;
  }
  builder.arguments.band_stride = static_cast<unsigned>(order.band_stride);
  builder.bind(builder.arguments.signal, step.signal, samples);
  builder.bind(builder.arguments.bands, first, bands);

  const std::string shape =
      instantiate("WholeCellShape", step.scalar, axes, step.levels, repeats, samples, bands, turns,
                  step.axes[0].taps_in_memory(), order.type());
  return builder.finish({
      .header = "packets/cells/whole_cells.cuh",
      .kernel = instantiate("whole_cells", shape, step.is_down()),
      .blocks = *blocks,
      .threads = kWholeCellsThreads,
      .shared_bytes = turns * row_bytes,
      .summary =
          std::to_string(step.levels) + " levels, " + std::to_string(repeats) + " cells a thread",
  });
}

}  // namespace ptwt
