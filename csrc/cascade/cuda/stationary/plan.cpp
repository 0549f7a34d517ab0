// Plans the kernels of stationary_rows.cuh and stationary_tiles.cuh. arguments.h describes them.
#include "cascade/cuda/stationary/plan.hpp"

#include <algorithm>
#include <limits>

#include "cascade/cuda/planner.hpp"
#include "cascade/cuda/stationary/arguments.h"
#include "common/algorithms.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {
namespace {

constexpr int kSectorBytes = 32;
constexpr int kRowBufferBytes = 16384;
constexpr int kTileColumnBytes = 64;  // a thread's column in one plane of a tile
constexpr int kLongestFilterOfTiles = 32;
static_assert(sizeof(StationaryRowsArguments) + 2 * kMaxTapsByValue * sizeof(double) <= 4096,
              "a kernel's parameters have room for the longest filter");

int log_of(int64 power_of_two) { return std::countr_zero(static_cast<uint64>(power_of_two)); }
int power_above(int64 value) { return static_cast<int>(std::bit_ceil(static_cast<uint64>(value))); }

// Whether a position up to `steps` steps beyond the axis still fits the kernels' 32 bits.
bool reaches(const DilatedAxis<int>& axis, int64 steps) {
  return axis.length + steps * axis.step <= std::numeric_limits<int>::max();
}

std::string stationary_filter(const FilteredAxis& axis, int results) {
  const int length = axis.filter->filter_length;
  return length % 2 == 0 ? filter_type(axis, results)
                         : instantiate("OddFilter", length, results, axis.taps_in_memory());
}

Crop<int> crop_of(const Step& step, const Selection& selection, const Operand& operand, int i) {
  const int axis = step.axes[i].axis();
  const Crop<int64> crop = selection.crop(operand.slot, axis, step.shape[axis]);
  return {static_cast<int>(crop.first), static_cast<int>(crop.length)};
}

template <class Builder, int kAxes>
void bind_cropped(Builder& builder, CroppedView<kAxes>& tensor, const Step& step,
                  const Selection& selection, const Operand& operand, int vector = 1) {
  builder.bind(tensor.view, operand, vector);
  for (int i = 0; i < kAxes; ++i) tensor.crop[i] = crop_of(step, selection, operand, i);
}

// ---- strands

// A block's lanes and strands. Both are powers of two.
struct Width {
  int lanes;
  int phases;

  int size() const { return lanes * phases; }
};

// Chooses a width of at most `most`. The lanes come first, and neighbouring strands fill what they
// leave of a sector.
Width width_within(const Step& step, const DilatedAxis<int>& axis, int lanes, int most) {
  const int sector = kSectorBytes / scalar_bytes(step.scalar);
  most = static_cast<int>(std::bit_floor(static_cast<unsigned>(greater(most, 1))));
  lanes = lesser(lanes, most);
  return {lanes, power_above(lesser(axis.step, greater(lesser(sector, most) / lanes, 1)))};
}

// Cuts the strands into as few segments of at most `longest` indices as it can. `before` and
// `after` are the two halos, and a share is a multiple of `unit`.
Strands cut_strands(const DilatedAxis<int>& axis, Width width, int before, int after, int longest,
                    int unit) {
  const int length = ceil_div(int64{axis.length}, axis.step);
  const int segments = ceil_div(length, (longest - before - after) / unit * unit);
  const int share = round_up(ceil_div(length, segments), unit);
  return {.axis = axis,
          .step = axis.step,
          .share = share,
          .halo = before,
          .size = (before + share + after) * width.size(),
          .log_lanes = log_of(width.lanes),
          .log_width = log_of(width.size()),
          .phase_blocks = make_divisor(ceil_div(axis.step, width.phases)),
          .segments = make_divisor(segments)};
}

int64 blocks_of(const Strands& strands) {
  return int64{strands.phase_blocks.value} * strands.segments.value;
}

std::string summary_of(const Strands& strands) {
  return std::to_string(blocks_of(strands)) + " segments of " +
         std::to_string(strands.size >> strands.log_width) + " x " +
         std::to_string(1 << strands.log_width);
}

// ---- rows

// Whether a row has no halo. Its strands are then whole, and wrap.
bool is_whole(const Strands& strands) { return strands.size >> strands.log_width == strands.share; }

// Adds neighbouring strands, for as long as `positions` indices of each fit a buffer.
Width widened(Width width, int step, int64 positions, int capacity) {
  while (width.phases < step && 2 * width.size() <= kStationaryThreads &&
         2 * width.size() * positions <= capacity) {
    width.phases *= 2;
  }
  return width;
}

// Chooses a block's strands and segments, or nothing if the halos would be too large. `capacity` is
// that of a buffer, in elements.
std::optional<Strands> strands_of_rows(const Step& step, const Part& part, int capacity,
                                       int vector) {
  const DilatedAxis<int> axis = step.dilated(0);
  const int lanes = widest_lanes(step, part);

  // First try to do without halos. An axis that wraps needs none if a block holds all of it. Nor
  // does a whole strand, if the step divides the length, since the strand then wraps too.
  for (const int stride : {1, axis.step}) {
    DilatedAxis<int> along = axis;
    along.step = stride;
    const int length = axis.length / stride;
    const Width width =
        widened(width_within(step, along, lanes, capacity), stride, length, capacity);
    if (axis.wraps && axis.length % stride == 0 &&
        reaches(along, 2 * kStationaryThreads * vector) &&
        int64{length} * width.size() <= capacity + capacity / 4) {
      Strands whole = cut_strands(along, width, 0, 0, length, 1);
      whole.axis = axis;
      return whole;
    }
  }

  // Otherwise the halos cover the windows of all levels, whose steps along a strand are 1, 2, 4 and
  // so on.
  const int spread = (1 << step.levels) - 1;
  const int before = round_up(axis.lead * spread, vector);
  const int after = round_up((axis.filter_length - 1 - axis.lead) * spread, vector);
  const int overlap = before + after;
  // Only a single level settles for a narrow segment, or for one that is up to half halo. With more
  // levels it costs less to fail, so that the caller tries fewer.
  Width width =
      width_within(step, axis, lanes, step.levels > 1 ? capacity : capacity / (2 * overlap));
  width = widened(width, axis.step, axis.length / axis.step + 4 * overlap, capacity);
  const int longest = capacity / width.size();
  if (overlap > longest / (step.levels > 1 ? 4 : 2)) return std::nullopt;
  if (step.levels > 1 && axis.wraps && overlap > axis.length / axis.step) return std::nullopt;
  if (!reaches(axis, longest + 2 * kStationaryThreads * vector)) return std::nullopt;
  return cut_strands(axis, width, before, after, longest, vector);
}

// Whether every vector of a row is whole and aligned in the operand.
bool moves_vectors(const Step& step, const Part& part, const Strands& strands,
                   const Operand& operand, Crop<int> crop, int vector) {
  const int lanes = 1 << strands.log_lanes;
  const int width = 1 << strands.log_width;
  const int64 stride = operand.strides[step.axes[0].axis()];
  if (!part.is_aligned(step, operand, vector)) return false;
  if (lanes > 1 && part.lanes.stride(operand.strides) != 1) return false;
  if (lanes >= vector) return part.lanes.size % vector == 0 && stride % vector == 0;
  const int64 step_elements = int64{strands.step} * lanes;
  return part.lanes.size == lanes && stride == lanes &&
         strands.axis.length * stride % vector == 0 && crop.first * stride % vector == 0 &&
         crop.length * stride % vector == 0 &&
         (step_elements == width || (width >= vector && step_elements % vector == 0));
}

// Each value that a chunk reads costs as much as a few taps, and a longer chunk reads fewer values
// for each result. In float64 the registers hold fewer results.
int results_per_chunk(const Step& step) { return real_bytes(step.scalar) == 4 ? 9 : 5; }

StationaryRowLevel level_of_rows(const Step& step, const Strands& strands, int level) {
  // This is the level's step, in elements of a block's row.
  const int elements = (is_whole(strands) ? step.dilated(0, level).step / strands.step : 1 << level)
                       << strands.log_width;
  const int runs = ceil_div(strands.size, results_per_chunk(step) * elements);
  return {.step = make_divisor(elements),
          .chunks = make_divisor(runs * elements),
          .window_start = strands.size - strands.axis.lead * elements % strands.size};
}

std::optional<Launch> plan_stationary_rows(const Step& step, const Selection& selection,
                                           const Part& part, const DeviceLimits& limits) {
  const int filter_length = step.axes[0].filter->filter_length;
  if (filter_length > kMaxTapsByValue) return std::nullopt;
  const int bytes = real_bytes(step.scalar);
  const int vector = kRowVectorBytes / bytes;
  const bool has_details = selection.kept != Kept::kLowest;
  // Four buffers have to fit, or two of twice the size. Each may be up to a quarter over its
  // capacity.
  const int capacity =
      lesser(kRowBufferBytes, limits.shared_bytes_per_block / 6) / bytes * (has_details ? 1 : 2);
  const auto strands = strands_of_rows(step, part, capacity, vector);
  if (!strands) return std::nullopt;

  // Lay out the rows, and share out the batch.
  LaunchBuilder<StationaryRowsArguments> builder(step, part);
  StationaryRowsArguments& arguments = builder.arguments;
  arguments.strands = *strands;
  arguments.levels = step.levels;
  // An odd number of vectors spreads one position of many rows over the banks.
  arguments.pitch = (ceil_div(strands->size, vector) | 1) * vector;
  const int64 blocks = builder.bind_batch(
      1 << strands->log_lanes, greater(capacity / strands->size, 1), blocks_of(*strands), limits);
  const int items = arguments.batch.items_per_block;

  // Plan the copies.
  arguments.is_vectorised = all_of(step.operands(), [&](const Operand* operand) {
    return moves_vectors(step, part, *strands, *operand, crop_of(step, selection, *operand, 0),
                         vector);
  });
  const int moved = arguments.is_vectorised ? vector : 1;
  // A group is at least a warp, unless the rows are shorter. It also covers the whole width, so
  // that each thread keeps its strand and lane.
  const int group = power_above(
      std::max({ceil_div(kStationaryThreads, items), lesser(ceil_div(strands->size, moved), 32),
                (1 << strands->log_width) / moved}));
  arguments.log_group = log_of(group);
  arguments.jump = (group * moved >> strands->log_width) * strands->step;
  arguments.wrapped_jump =
      strands->axis.wraps ? arguments.jump % strands->axis.length : arguments.jump;

  const auto bind = [&](CroppedView<1>& tensor, const Operand& operand) {
    bind_cropped(builder, tensor, step, selection, operand, moved);
  };
  bind(arguments.signal, step.signal);
  bind(arguments.approximation, step.bands[0]);
  const int finer = has_details ? static_cast<int>(step.bands.size()) - 1 - step.levels : 0;
  arguments.first_with_finer = step.levels - finer;
  for (int level = 0; level < step.levels; ++level) {
    arguments.level[level] = level_of_rows(step, *strands, level);
    if (has_details) bind(arguments.level[level].detail, step.bands[step.levels - level]);
    if (level >= arguments.first_with_finer) {
      bind(arguments.level[level].finer, step.bands[2 * step.levels - level]);
    }
  }
  builder.bind_taps(arguments.taps, step.axes[0], filter_length);

  const int buffers = !has_details ? 2 : step.is_down() || step.levels == 1 ? 3 : 4;
  const int shared_bytes = buffers * items * arguments.pitch * bytes;
  if (shared_bytes > limits.shared_bytes_per_block) return std::nullopt;
  return builder.finish({
      .header = "cascade/cuda/stationary/stationary_rows.cuh",
      .kernel = instantiate(step.is_down() ? "stationary_rows_down" : "stationary_rows_up",
                            step.scalar, stationary_filter(step.axes[0], results_per_chunk(step)),
                            static_cast<int>(selection.kept)),
      .blocks = blocks,
      .threads = kStationaryThreads,
      .shared_bytes = shared_bytes,
      .summary = std::to_string(step.levels) + " levels, " + std::to_string(items) +
                 " rows a block, " + summary_of(*strands),
  });
}

// ---- tiles

std::optional<Launch> plan_stationary_tiles(const Step& step, const Selection& selection,
                                            const Part& part, const DeviceLimits& limits) {
  const DilatedAxis<int> y = step.dilated(0);
  const DilatedAxis<int> x = step.dilated(1);
  const int rows = kTileColumnBytes / real_bytes(step.scalar);
  if (!y.wraps || !x.wraps || greater(y.filter_length, x.filter_length) > kLongestFilterOfTiles ||
      !reaches(y, rows) || !reaches(x, kStationaryThreads)) {
    return std::nullopt;
  }
  // Strands of y that are this short would leave most of a tile empty.
  if (y.step > 2 && y.length / y.step < rows / 4) return std::nullopt;

  // Choose a width that leaves at least half the threads outside the halos.
  const int sector = kSectorBytes / scalar_bytes(step.scalar);
  const Width width = width_within(step, x, lesser(widest_lanes(step, part), sector),
                                   kStationaryThreads / 2 / (x.filter_length - 1));

  // Cut x into segments and y into tiles, and share out the batch.
  LaunchBuilder<StationaryTilesArguments> builder(step, part);
  StationaryTilesArguments& arguments = builder.arguments;
  arguments.x = cut_strands(x, width, x.lead, x.filter_length - 1 - x.lead,
                            kStationaryThreads / width.size(), greater(sector / width.size(), 1));
  arguments.row_size = make_divisor(arguments.x.size);
  arguments.y = y;
  arguments.y_phases = make_divisor(y.step);
  arguments.y_tiles = make_divisor(ceil_div(int64{y.length}, int64{y.step} * rows));
  const int64 tiles = blocks_of(arguments.x) * y.step * arguments.y_tiles.value;
  const int64 blocks =
      builder.bind_batch(width.lanes, kStationaryThreads / arguments.x.size, tiles, limits);

  builder.bind(arguments.signal, step.signal);
  for (int band = 0; band < 4; ++band) {
    bind_cropped(builder, arguments.band[band], step, selection, step.bands[band]);
  }
  const bool adds = step.bands.size() > 4;
  if (adds) builder.bind(arguments.finer, step.bands[4]);
  builder.bind_taps(arguments.y_taps, step.axes[0], y.filter_length);
  builder.bind_taps(arguments.x_taps, step.axes[1], x.filter_length);

  const auto kernel = [&](const char* name, auto... variant) {
    return instantiate(name, step.scalar, stationary_filter(step.axes[0], rows),
                       stationary_filter(step.axes[1], 1), !selection.crops.empty(), variant...);
  };
  return builder.finish({
      .header = "cascade/cuda/stationary/stationary_tiles.cuh",
      .kernel =
          step.is_down() ? kernel("stationary_tiles_down") : kernel("stationary_tiles_up", adds),
      .blocks = blocks,
      .threads = kStationaryThreads,
      .shared_bytes = 2 * kTileColumnBytes * kStationaryThreads,
      .summary = std::to_string(arguments.batch.items_per_block) + " images a block, x in " +
                 summary_of(arguments.x),
  });
}

}  // namespace

std::optional<Launch> plan_stationary(const Step& step, const Selection& selection,
                                      const Part& part, const DeviceLimits& limits) {
  if (step.axes.size() > 2 || !step.counts_in_32_bits()) return std::nullopt;
  return (step.axes.size() == 1 ? plan_stationary_rows : plan_stationary_tiles)(step, selection,
                                                                                part, limits);
}

std::optional<Launch> plan_stationary(const Step& step, const Part& part,
                                      const DeviceLimits& limits) {
  return plan_stationary(step, Selection{}, part, limits);
}

}  // namespace ptwt
