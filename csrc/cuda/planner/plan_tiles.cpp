// Plans the kernels of kernels/tiles_down.cuh and kernels/tiles_up.cuh.
#include "cuda/planner/launch_builder.h"

namespace ptwt {
namespace {

// Beyond these lengths the halo of a tile costs more than a pass of its own along the outer axis.
constexpr int kLongestFilterOfPlanes = 40;
constexpr int kLongestFilterOfVolumes = 12;

struct TilesConfig {
  int lanes;
  int columns;
  int pairs[2];  // along z and y
};

// The index in Step::axes of z, y or x.
std::size_t step_axis(const Step& step, int axis) {
  return axis - (kMaxFusedAxes - step.axes.size());
}

// A missing z axis has the length of NoFilter.
int filter_length(const Step& step, int axis) {
  const bool exists = axis != kZ || step.axes.size() == 3;
  return exists ? step.axes[step_axis(step, axis)].filter->filter_length : 2;
}

int shared_bytes(const TilesConfig& config, const Step& step) {
  const bool has_z = step.axes.size() == 3;
  const int bytes = real_bytes(step.scalar);
  int sum = tile_planes(has_z, config.pairs[kZ]) *
            tile_lines(has_z, filter_length(step, kY), config.pairs[kY]) * config.columns * bytes;
  for (const int axis : {kZ, kY}) {
    const int length = filter_length(step, axis);
    const int weight_bytes = bytes == 8 ? sizeof(FoldWeight<double>) : sizeof(FoldWeight<float>);
    sum += step.is_down() ? (2 * config.pairs[axis] + length - 2) * int{sizeof(Extension<int>)}
                          : 2 * config.pairs[axis] * length * weight_bytes;
  }
  return sum;
}

// How many blocks the compiler should leave registers for.
int resident_blocks(const TilesConfig& config, const Step& step) {
  const bool has_z = step.axes.size() == 3;
  const int window =
      2 * config.pairs[kY] + greater(filter_length(step, kY), filter_length(step, kX));
  const int registers = knob("REGS", has_z ? 48 : 32) + window * real_bytes(step.scalar) / 4;
  // No GPU that can run the kernels holds fewer than 1,024 threads on a multiprocessor.
  return greater(lesser(65536 / registers, knob("RESIDENT", 1280)) / config.columns, 1);
}

// The pairs along x of a tile take two columns each, and this many pairs' worth are added to them.
int extra_pairs(const Step& step) {
  const Axis<int> x = step.geometry(step_axis(step, kX));
  const int halo = x.filter_length / 2 - 1;
  if (step.is_down()) return halo + (x.extrapolates ? 1 : 0);
  return halo + (x.folds ? x.filter_length : 0);
}

std::optional<Launch> plan_with(const TilesConfig& config, const Step& step, const Part& part,
                                const DeviceLimits& limits) {
  const bool has_z = step.axes.size() == 3;
  const int extra = extra_pairs(step);
  const int most_x_pairs = config.columns / config.lanes / 2 - extra;
  if (most_x_pairs < greater(extra, 1)) return std::nullopt;
  if (shared_bytes(config, step) > limits.shared_bytes_per_block) return std::nullopt;

  LaunchBuilder<TilesArguments> builder(step, part);
  TilesArguments& arguments = builder.arguments;
  std::string filters[kMaxFusedAxes] = {"ptwt::NoFilter"};
  std::string tile_size;
  int64 tiles = 1;
  if (!has_z) builder.skip_taps(4);
  for (int axis = has_z ? kZ : kY; axis <= kX; ++axis) {
    const StepAxis& along = step.axes[step_axis(step, axis)];
    const Axis<int> geometry = step.geometry(step_axis(step, axis));
    const int pairs = step.is_down()
                          ? geometry.band_length
                          : geometry.pair_of(geometry.length - 1) - geometry.pair_of(0) + 1;
    const int count = ceil_div(pairs, axis == kX ? most_x_pairs : config.pairs[axis]);
    TileAxis& tile_axis = arguments.axis[axis];
    tile_axis.geometry = geometry;
    tile_axis.pairs_per_tile = ceil_div(pairs, count);
    tile_axis.tiles = make_divisor(count);
    builder.bind_taps(tile_axis.taps, along, geometry.filter_length);
    filters[axis] = filter_type(along, axis == kX ? 1 : config.pairs[axis]);
    tile_size += std::to_string(2 * tile_axis.pairs_per_tile) + (axis == kX ? "" : "x");
    tiles *= count;
  }

  const int x_pairs = arguments.axis[kX].pairs_per_tile;
  const int item_threads = 2 * (x_pairs + extra) * config.lanes;
  arguments.columns_per_item = make_divisor((step.is_down() ? 2 : 1) * (x_pairs + extra));
  arguments.results_per_item = make_divisor((step.is_down() ? 1 : 2) * x_pairs);
  const int64 blocks =
      builder.bind_batch(config.lanes, config.columns / item_threads, tiles, limits);

  builder.bind(arguments.signal, step.signal);
  for (std::size_t band = 0; band < step.bands.size(); ++band) {
    builder.bind(arguments.band[band], step.bands[band]);
  }

  const std::string family = step.is_down() ? "tiles_down" : "tiles_up";
  return builder.finish({
      .header = "cuda/kernels/" + family + ".cuh",
      .kernel = instantiate(family, instantiate("TileShape", step.scalar, config.lanes,
                                                config.columns, resident_blocks(config, step),
                                                filters[kZ], filters[kY], filters[kX])),
      .blocks = blocks,
      .threads = round_up(arguments.batch.items_per_block * item_threads, 32),
      .shared_bytes = shared_bytes(config, step),
      .summary =
          std::to_string(arguments.batch.items_per_block) + " tiles of " + tile_size + " a block",
  });
}

}  // namespace

std::optional<Launch> plan_tiles(const Step& step, const Part& part, const DeviceLimits& limits) {
  const bool has_z = step.axes.size() == 3;
  for (const StepAxis& axis : step.axes) {
    const int longest = has_z ? kLongestFilterOfVolumes : kLongestFilterOfPlanes;
    if (axis.filter->filter_length > longest) return std::nullopt;
  }
  if (!step.counts_in_32_bits()) return std::nullopt;

  const bool is_double = step.scalar == ScalarType::kDouble;
  for (int lanes = widest_lanes(step, part); lanes >= 1; lanes /= 2) {
    const int columns = has_z ? (lanes >= 4 ? 256 : knob("COLUMNS3", 160))
                              : (lanes >= 4 ? 512 : knob("COLUMNS2", 288));
    const int y_pairs = knob("YPAIRS", is_double || (has_z && lanes >= 4) ? 4 : 8);
    // The second choice is for GPUs with little shared memory.
    for (const int z_pairs : {has_z ? knob("ZPAIRS", 2) : 1, 1}) {
      const TilesConfig config{.lanes = lanes, .columns = columns, .pairs = {z_pairs, y_pairs}};
      if (auto launch = plan_with(config, step, part, limits)) return launch;
    }
  }
  return std::nullopt;
}

}  // namespace ptwt
