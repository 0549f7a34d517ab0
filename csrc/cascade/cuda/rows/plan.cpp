// Plans the kernels of rows.cuh, and implements most of plan.hpp. arguments.h describes the family.
#include <numeric>
#include <span>
#include <utility>

#include "cascade/cuda/planner.hpp"
#include "cascade/cuda/rows/plan.hpp"
#include "cascade/cuda/rows/plan_dense.hpp"
#include "common/algorithms.hpp"

namespace ptwt {
namespace {

// ---- shared memory

// Sets the axis and the chunks of each level of a segment, and returns the positions that the
// kernel touches in their rows.
std::vector<LevelExtents> measure_levels(RowsArguments& arguments, const Step& step,
                                         const RowsConfig& config) {
  std::vector<LevelExtents> extents(step.levels + 1);
  Axis<int> axis = step.geometry(0);
  const auto resized = [&](int length) { return Axis<int>(length, axis.filter_length, axis.mode); };
  arguments.level[0].axis = axis = resized(axis.length - arguments.segments.cut);
  extents[0].approximation.cover(0, axis.length);

  for (int level = 1; level <= step.levels; ++level) {
    // Going down, the level makes all coefficients. Going up, it makes the pairs that hold samples,
    // and also those of the margins if it folds.
    const int band_length = axis.band_length;
    const int history = axis.filter_length / 2 - 1;
    int first_pair = 0;
    int end_pair = band_length;
    if (!step.is_down()) {
      first_pair = axis.folds ? 0 : axis.pair_of(0);
      end_pair = axis.folds ? band_length + history : axis.pair_of(axis.length - 1) + 1;
    }
    const int pairs = config.is_dense ? dense_chunk(level) : config.pairs;
    const int chunks = ceil_div(end_pair - first_pair, pairs);
    const int padded = chunks * pairs;  // the last chunk runs past the end

    // The finer level and the bands each need room for whole chunks and their windows.
    RowExtent& fine = extents[level - 1].approximation;
    fine.cover(axis.shift + 2 * first_pair, 2 * padded + (step.is_down() ? 2 * history : 0));
    RowExtent band;
    band.cover(0, band_length);
    band.cover(step.is_down() ? 0 : first_pair - history, padded + (step.is_down() ? 0 : history));
    extents[level] = {band, band};

    arguments.level[level].axis = axis = resized(band_length);
    arguments.level[level].chunks = make_divisor(chunks);
  }
  return extents;
}

// Places the buffers for `items` rows, and returns the elements that they take. Only level 1 needs
// the signal, so the deeper levels use its memory.
int place_buffers(RowsArguments& arguments, const std::vector<LevelExtents>& extents, int lanes,
                  int vector, int items) {
  // The fewest positions that fill whole vectors.
  const int whole_vectors = vector / std::gcd(vector, lanes);
  int next = 0;

  // Places one buffer at `next`. The pitch and the place of sample 0 are multiples of `multiple`
  // positions.
  const auto place = [&](const RowExtent& extent, int multiple) {
    // Rows without gaps need room to be shifted within a vector. See RowBlock::buffer_of().
    const int spare = extent.held > 0 ? ceil_div(vector - 1, lanes) : 0;
    if (extent.held > 0) multiple = whole_vectors;
    const int before = round_up(-extent.begin, multiple);
    next = round_up(next, multiple * lanes);
    const int span = round_up(before + extent.end + spare, multiple);
    // An odd pitch spreads one position of many rows over the banks.
    const int pitch = extent.held > 0 ? extent.held : (span / multiple | 1) * multiple;
    const RowBuffer buffer{.offset = next + before * lanes, .pitch = pitch * lanes};
    next += (pitch * (items - 1) + greater(pitch, span)) * lanes;
    return buffer;
  };

  // With one lane, windows move two elements at a time. The signal also moves as vectors.
  const auto place_level = [&](int level) {
    const int pair = lanes == 1 ? 2 : 1;
    arguments.level[level].approximation_buffer =
        place(extents[level].approximation, level == 0 ? greater(whole_vectors, pair) : pair);
    if (level > 0) arguments.level[level].detail_buffer = place(extents[level].detail, 1);
  };

  place_level(1);
  const int reused = next;
  place_level(0);
  const int signal_end = std::exchange(next, reused);
  for (int level = 2; level <= arguments.levels; ++level) place_level(level);
  return greater(next, signal_end);
}

// ---- the launch

// Lays out the bands that are copied without gaps between their rows, so that they can be flat.
void close_gaps_of_bands(std::vector<LevelExtents>& extents, const RowsArguments& arguments) {
  for (int level = 1; level <= arguments.levels; ++level) {
    extents[level].detail.held = arguments.level[level].axis.length;
  }
  extents.back().approximation.held = extents.back().detail.held;
}

// Gives each band a group of warps to copy it. The longest band comes first, and each goes to the
// warps that have the least to do so far.
void share_bands(RowBandsArguments& arguments, const RowPlanner& planner, int warps) {
  // Working out a band's addresses costs as much as copying this many elements.
  constexpr int kStart = 512;
  const auto size_of = [&](const RowTensor& band) {
    return kStart + arguments.level[band.level].axis.length * planner.rows_per_block();
  };
  const auto bands = std::span(arguments.band).first(arguments.levels + 1);
  int total = 0;
  for (const RowTensor& band : bands) total += size_of(band);

  std::vector<int> loads(warps);
  for (int index = arguments.levels; index >= 0; --index) {
    RowTensor& band = bands[index];
    // Double the group until no warp gets more than 1.5 times its fair part of all the work.
    int group = band.way == RowWay::kAcross ? warps : 1;
    while (group < warps && 2 * size_of(band) * warps > 3 * total * group) group *= 2;
    planner.set_warps(band, group);
    const int first =
        static_cast<int>(std::min_element(loads.begin(), loads.end()) - loads.begin()) & -group;
    for (int warp = first; warp < first + group; ++warp) {
      loads[warp] += size_of(band) / group;
      arguments.bands_of_warp[warp] |= 1u << index;
    }
  }
}

std::string kernel_of(const RowPlanner& planner, const Step& step, bool is_dense) {
  if (is_dense)
    return planner.kernel(step.is_down() ? "dense_rows_down" : "dense_rows_up", step.levels);
  if (!step.is_down()) return planner.kernel("rows_up");
  return planner.kernel("rows_down", step.scalar_of(step.signal), step.scalar_of(step.bands[0]));
}

// Plans a launch with blocks of one shape. Returns nothing if the rows do not fit them.
std::optional<Launch> plan_with(const RowsConfig& config, const Step& step, const Part& part,
                                const DeviceLimits& limits) {
  LaunchBuilder<RowBandsArguments> builder(step, part);
  RowBandsArguments& arguments = builder.arguments;
  RowPlanner planner(arguments, config, step, part);

  // Cut the rows into segments, share out the batch, and lay out shared memory.
  if (!planner.measure()) return std::nullopt;
  if (!step.is_down() || !fills_vectors(config.lanes, real_bytes(step.scalar))) {
    close_gaps_of_bands(planner.extents, arguments);
  }
  if (config.is_dense) leave_room_for_vectors(planner.extents);
  int most_items = planner.fit(limits);
  if (config.is_dense) most_items = lesser(most_items, most_dense_rows(arguments, config.threads));
  if (most_items == 0) return std::nullopt;
  const int64 blocks =
      builder.bind_batch(config.lanes, most_items, arguments.segments.count.value, limits);
  const int shared_bytes = planner.place(arguments.batch.items_per_block);

  // Plan the copies and the folds, and bind the taps.
  planner.bind(builder, arguments.signal, step.signal, 0);
  for (int band = 0; band <= step.levels; ++band) {
    planner.bind(builder, arguments.band[band], step.bands[band], step.level_of(band), band > 0);
    if (!step.is_down()) planner.read_ahead(arguments.band[band], step.bands[band], blocks, limits);
  }
  if (step.is_down()) planner.read_ahead(arguments.signal, step.signal, blocks, limits);
  share_bands(arguments, planner, config.threads / 32);
  for (int level = 0; !step.is_down() && level < step.levels; ++level) {
    arguments.fold[level] = plan_fold(arguments.level[level].axis);
  }
  builder.bind_taps(arguments.taps, step.axes[0], step.axes[0].filter->filter_length);

  if (config.is_dense && !seat_dense_rows(arguments, step, most_items)) return std::nullopt;
  return builder.finish({
      .header = config.is_dense ? "cascade/cuda/rows/dense_rows.cuh" : "cascade/cuda/rows/rows.cuh",
      .kernel = kernel_of(planner, step, config.is_dense),
      .blocks = blocks,
      .threads = config.threads,
      .shared_bytes = shared_bytes,
      .summary = planner.summary(),
  });
}

// The number of lanes to try first. Where blocks share out the lanes unevenly, threads idle and
// accesses may cut through 32-byte sectors. So a block takes all lanes if they are few and
// contiguous, and twice the usual number if it has to cut sectors.
int most_lanes(const Step& step, const Part& part) {
  const int64 lanes = part.lanes.size;
  const auto is_contiguous = [&](const Operand* operand) {
    return part.lanes.stride(operand->strides) == 1 &&
           operand->strides[step.axes[0].axis()] == lanes;
  };
  const int usual = widest_lanes(step, part);
  if (lanes % usual != 0 && lanes * real_bytes(step.scalar) < 192 &&
      all_of(step.operands(), is_contiguous)) {
    return static_cast<int>(lanes);
  }
  const bool cuts_sectors = lanes * scalar_bytes(step.scalar) % 32 != 0;
  return cuts_sectors && lanes >= 3 * usual ? lesser(2 * usual, 32) : usual;
}

}  // namespace

bool RowPlanner::measure() {
  const auto segments =
      segment_row(step_, config_.tile_elements / config_.lanes, config_.comes_back);
  if (!segments) return false;
  arguments_.segments = *segments;
  arguments_.levels = step_.levels;
  extents = measure_levels(arguments_, step_, config_);
  return true;
}

int RowPlanner::fit(const DeviceLimits& limits, int own_bytes) {
  // Take rows until their buffers reach the budget. A long row needs twice its length there, and a
  // short one more, for its margins.
  const int available = limits.shared_bytes_per_block - row_table_bytes(step_) - kRowVectorBytes;
  if (buffer_bytes(1) + own_bytes + kRowVectorBytes > available) return 0;
  const int budget = config_.tile_elements * real_bytes(step_.scalar) * 9 / 4;
  int most_items = 1;
  while (most_items < config_.tile_elements &&
         buffer_bytes(most_items + 1) <= lesser(budget, available - (most_items + 1) * own_bytes)) {
    ++most_items;
  }

  // Keep every offset within a block to 32 bits.
  const FilteredAxis& axis = step_.axes[0];
  const int longest = greater(arguments_.level[0].axis.length, axis.filter->filter_length);
  for (const Operand* operand : step_.operands()) {
    if (longest * operand->strides[axis.axis()] > kMaxOffset) return 0;
    const int64 item_stride = greater<int64>(part_.items.stride(operand->strides), 1);
    most_items = static_cast<int>(lesser<int64>(most_items, 1 + kMaxOffset / item_stride));
  }

  // With a multiple of the warps, each warp copies whole rows.
  const int warps = config_.threads / 32;
  return most_items > warps ? most_items - most_items % warps : most_items;
}

int RowPlanner::place(int items) {
  arguments_.tables_offset = round_up(buffer_bytes(items), kRowVectorBytes);
  return arguments_.tables_offset + row_table_bytes(step_);
}

std::string RowPlanner::summary() const {
  return std::to_string(step_.levels) + " levels, " +
         std::to_string(arguments_.batch.items_per_block) + " rows a block, " +
         std::to_string(arguments_.segments.count.value) + " segments of " +
         std::to_string(arguments_.level[0].axis.length);
}

int RowPlanner::buffer_bytes(int items) {
  return place_buffers(arguments_, extents, config_.lanes, vector(), items) *
         real_bytes(step_.scalar);
}

std::optional<RowsConfig> rows_config(const Step& step, const DeviceLimits& limits, int lanes,
                                      int scale) {
  const int filter_length = step.axes[0].filter->filter_length;
  if (filter_length > kMaxTapsByValue || !step.counts_in_32_bits()) return std::nullopt;
  const int bytes = real_bytes(step.scalar);
  const int wanted_bytes = 16384 * (lanes >= 4 ? 2 : 1) * scale;
  const int tile_bytes = lesser(wanted_bytes, limits.shared_bytes_per_block * 3 / 8);
  // A chunk has fewer pairs where a long filter's window takes many registers.
  return RowsConfig{.lanes = lanes,
                    .threads = 128 * scale,
                    .pairs = filter_length * bytes <= 160 ? 5 : 3,
                    .tile_elements = tile_bytes / bytes,
                    .comes_back = false,
                    .is_dense = false};
}

std::optional<Launch> plan_rows(const Step& step, const Part& part, const DeviceLimits& limits) {
  if (!has_room_for_taps<RowBandsArguments>(step, 1)) return std::nullopt;
  if (auto config = rows_config(step, limits, 1); config && suits_dense_rows(step, part)) {
    config->is_dense = true;
    if (auto launch = plan_with(*config, step, part, limits)) return launch;
  }
  for (int lanes = most_lanes(step, part); lanes >= 1; lanes = fewer_lanes(lanes)) {
    const auto config = rows_config(step, limits, lanes);
    if (!config) break;
    if (auto launch = plan_with(*config, step, part, limits)) return launch;
    // Let the caller try fewer levels, which costs less than fewer lanes.
    if (step.levels > 1) break;
  }
  return std::nullopt;
}

}  // namespace ptwt
