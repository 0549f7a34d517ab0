// Plans the kernels of tiles_down.cuh and tiles_up.cuh. arguments.h describes the family.
#include "actions/plan.hpp"
#include "cascade/cuda/folds.hpp"
#include "cascade/cuda/planner.hpp"
#include "cascade/cuda/tiles/arguments.h"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {
namespace {

// A *wave* is as many blocks as the GPU runs at once. A launch with more waves has only one round.
constexpr int kMostWavesForRounds = 8;

// The sizes that a kernel is compiled for.
struct TilesConfig {
  int lanes;     // of one block
  int columns;   // the most threads of a block, and the length of a line
  int pairs[2];  // the depth of a tile (kZ) and the length of a slide (kY)
};

bool has_anchors(const Step& step) {
  for (std::size_t i = 0; i < step.axes.size(); ++i) {
    if (step.geometry(i).extrapolates) return true;
  }
  return false;
}

// Describes the fold of the margin on `side`.
TileMargin plan_margin(const Axis<int>& axis, int side, int pairs_per_slide) {
  TileMargin margin{.untouched_begin = 0, .untouched_end = axis.length};
  if (!axis.folds) return margin;
  margin.first_edge = axis.edge_coefficient(side);
  margin.end_edge = lesser(margin.first_edge + axis.filter_length / 2, axis.band_length);
  margin.edge_slides = ceil_div(margin.end_edge - greater(margin.first_edge, 0), pairs_per_slide);

  // List the margin's positions, and shrink the untouched range by each sample that they read.
  const auto touch = [&](int sample) {
    if (sample < axis.length / 2) {
      margin.untouched_begin = greater(margin.untouched_begin, sample + 1);
    } else {
      margin.untouched_end = lesser(margin.untouched_end, sample);
    }
  };
  const int first = axis.shift + 2 * margin.first_edge + side * (axis.filter_length - 2);
  const int end = side == kLeft ? 0 : axis.end_position;
  for (int position = side == kLeft ? axis.shift : axis.length; position < end; ++position) {
    const Extension<int> source = axis.extension(position);
    margin.sources[position - first] = ZoneSource::of(axis.zone_index(side, source.sample), source);
    if (source.weight != 0) touch(source.sample);
    if (source.first != 0) touch(0);
    if (source.last != 0) touch(axis.length - 1);
  }
  return margin;
}

class TilesPlanner {
 public:
  TilesPlanner(const TilesConfig& config, const Step& step, const Part& part,
               const DeviceLimits& limits)
      : config_(config), step_(step), limits_(limits), builder_(step, part) {}

  // Returns nothing if the configuration does not fit the step or the device.
  std::optional<Launch> plan(bool loads_edges, actions::StepActionPlanner* acting) {
    const int extra = extra_pairs(loads_edges);
    const int most_x_pairs = config_.columns / config_.lanes / 2 - extra;
    if (most_x_pairs < greater(extra, 1) || shared_bytes() > limits_.shared_bytes_per_block) {
      return std::nullopt;
    }

    // Cut z and x, and put as many items side by side as fit a line.
    TilesArguments& arguments = builder_.arguments;
    const int64 tiles = cut(kZ, config_.pairs[kZ]) * cut(kX, most_x_pairs);
    const int x_pairs = arguments.axis[kX].pairs_per_tile;
    arguments.axis[kX].loads_edges = loads_edges;
    if (!loads_edges && !bring_edges_within_tiles()) return std::nullopt;
    const int item_threads = 2 * (x_pairs + extra) * config_.lanes;
    arguments.columns_per_item = make_divisor((step_.is_down() ? 2 : 1) * (x_pairs + extra));
    arguments.results_per_item = make_divisor((step_.is_down() ? 1 : 2) * x_pairs);
    int64 blocks =
        builder_.bind_batch(config_.lanes, config_.columns / item_threads, tiles, limits_);
    const int threads = round_up(arguments.batch.items_per_block * item_threads, 32);

    // Cut y last, because its best height depends on the number of blocks across the other axes.
    cut(kY, best_height(blocks, threads));
    if (folds(kY)) shorten_ends_of_y();
    const int64 item_blocks = blocks / tiles / arguments.batch.lane_blocks.value;
    blocks *= arguments.axis[kY].tiles.value;
    plan_rounds(item_blocks, ceil_div(blocks, blocks_at_once(threads)));

    // Bind the tensors and the taps.
    builder_.bind(arguments.signal, step_.signal);
    for (std::size_t band = 0; band < step_.bands.size(); ++band) {
      builder_.bind(arguments.band[band], step_.bands[band]);
    }
    std::string filters[kMaxFusedAxes];
    std::string size;
    for (int axis = kZ; axis <= kX; ++axis) {
      builder_.bind_taps(arguments.axis[axis].taps, step_.axes[axis], filter_length(axis));
      filters[axis] = filter_type(step_.axes[axis], axis == kX ? 1 : config_.pairs[axis]);
      size += std::to_string(2 * arguments.axis[axis].pairs_per_tile) + (axis == kX ? "" : "x");
    }

    const std::string family = step_.is_down() ? "tiles_down" : "tiles_up";
    const std::string shape =
        instantiate("TileShape", step_.scalar_of(step_.signal), step_.scalar,
                    step_.bands[0].is_wide, config_.lanes, config_.columns,
                    resident_blocks(config_.columns), filters[kZ], filters[kY], filters[kX]);
    const std::string action = acting ? acting->action.type() : "ptwt::actions::NoAction";
    Launch launch = builder_.finish({
        .header = "cascade/cuda/tiles/" + family + ".cuh",
        .kernel = step_.is_down() ? instantiate(family, shape, has_anchors(step_), action)
                                  : instantiate(family, shape, step_.bands_have_same_strides(),
                                                has_folds(step_), action),
        .blocks = blocks,
        .threads = threads,
        .shared_bytes = shared_bytes(),
        .summary = std::to_string(arguments.batch.items_per_block) + " tiles of " + size +
                   " a block" + (arguments.round[1].start > 0 ? ", in two rounds" : ""),
    });
    if (!acting) return launch;
    return acting->attach(std::move(launch), arguments, step_,
                          tiles * arguments.axis[kY].tiles.value);
  }

 private:
  int filter_length(int axis) const { return step_.axes[axis].filter->filter_length; }
  int history(int axis) const { return filter_length(axis) / 2 - 1; }
  int planes() const { return 2 * config_.pairs[kZ]; }

  int pair_count(int axis) const { return pairs_of(step_.geometry(axis), step_.is_down()).count; }

  bool folds(int axis) const {
    return !step_.is_down() && folds_without_wrapping(step_.geometry(axis));
  }

  // Cuts an axis into even tiles of at most `most_pairs`, and returns their number.
  int64 cut(int axis, int most_pairs) {
    Axis<int> geometry = step_.geometry(axis);
    geometry.folds = folds(axis);
    const int count = ceil_div(pair_count(axis), most_pairs);
    builder_.arguments.axis[axis] = {.taps = {},
                                     .geometry = geometry,
                                     .first_pair = pairs_of(geometry, step_.is_down()).first,
                                     .pairs = pair_count(axis),
                                     .pairs_per_tile = ceil_div(pair_count(axis), count),
                                     .tiles = make_divisor(count),
                                     .bands_wrap = !step_.is_down() && bands_wrap(geometry)};
    for (const int side : {kLeft, kRight}) {
      builder_.arguments.axis[axis].margin[side] = plan_margin(geometry, side, config_.pairs[kY]);
    }
    return count;
  }

  // A pair along x takes two columns. An item also needs columns for its halo, and for the anchors
  // (down) or the edges (up). This is their number, in pairs.
  int extra_pairs(bool loads_edges) const {
    const Axis<int> x = step_.geometry(kX);
    return history(kX) + (step_.is_down() ? x.extrapolates : loads_edges * x.filter_length);
  }

  // Tries to do without loading the edges along x apart. A tile at an end of x has that edge among
  // its own coefficients, so it is enough that no other tile has a sample of the zone. If the last
  // tile is too short for that, all tiles are moved back, and the first begins before the signal.
  // In a mode that wraps, the zone lies at the other end, and only a single tile will do.
  bool bring_edges_within_tiles() {
    TileAxis& x = builder_.arguments.axis[kX];
    if (!folds(kX) || x.tiles.value == 1) return true;
    const int fewest_pairs = filter_length(kX) / 2 + 1;
    const int last_tile = x.pairs - (x.tiles.value - 1) * x.pairs_per_tile;
    const int lead = greater(fewest_pairs - last_tile, 0);
    x.first_pair -= lead;
    x.pairs += lead;
    return !x.geometry.wraps && x.pairs_per_tile - lead >= fewest_pairs;
  }

  // The tiles at the ends of y spend slides on loading an edge, so they get fewer pairs of their
  // own.
  void shorten_ends_of_y() {
    TileAxis& y = builder_.arguments.axis[kY];
    const int shortfall = history(kY);
    const int height = ceil_div(y.pairs + 2 * shortfall, static_cast<int>(y.tiles.value));
    if (y.tiles.value <= 2 || y.pairs_per_tile < 4 * shortfall) return;
    y.shortfall = shortfall;
    y.pairs_per_tile = height;
    y.tiles = make_divisor(ceil_div(y.pairs + shortfall, height));
  }

  bool has_slow_ends_of_z() const {
    return step_.is_down() ? step_.geometry(kZ).extrapolates : folds(kZ);
  }

  // Fills TilesArguments::round. A second round reads some planes again, which pays only if the
  // slow tiles are few and the launch is short.
  void plan_rounds(int64 item_blocks, int64 waves) {
    TileRound* rounds = builder_.arguments.round;
    const TileAxis& z = builder_.arguments.axis[kZ];
    const int count = static_cast<int>(z.tiles.value);
    const int per_end = ceil_div(filter_length(kZ), planes());
    if (!has_slow_ends_of_z() || 4 * per_end >= count || waves > kMostWavesForRounds) {
      rounds[1] = {.tiles = z.tiles};
      return;
    }
    // A launch that runs backwards begins with round 1.
    rounds[step_.is_backwards] = {.first_tile = count - per_end,
                                  .tiles = make_divisor(2 * per_end)};
    rounds[!step_.is_backwards] = {.first_tile = per_end,
                                   .tiles = make_divisor(count - 2 * per_end)};
    rounds[1].start = static_cast<int>(item_blocks * rounds[0].tiles.value);
  }

  // This has to cover TileShape::line() and the Tables of TileDown or TileUp.
  int shared_bytes() const {
    const int bytes = real_bytes(step_.scalar);
    int sum = 2 * planes() * 2 * config_.pairs[kY] * config_.columns * bytes;
    if (step_.is_down()) {
      return sum + int{sizeof(PositionTable<kMaxTileDepth>) + sizeof(PositionTable<kMaxTileRows>)};
    }
    const int weight_bytes = bytes == 8 ? sizeof(FoldWeight<double>) : sizeof(FoldWeight<float>);
    const auto square = [&](int axis) { return filter_length(axis) * filter_length(axis); };
    sum += 20 * config_.columns;                          // LineSeats
    sum += 2 * (filter_length(kX) + square(kX)) * bytes;  // x_taps
    return round_up(sum, 16) +
           (filter_length(kZ) * planes() + square(kY) + square(kX)) * weight_bytes;
  }

  // How many blocks should share a multiprocessor, by an estimate of the registers that a thread
  // needs.
  int resident_blocks(int threads) const {
    const int rows = 2 * config_.pairs[kY];
    const int depth = planes() + 2 * history(kZ);
    const int along_x = filter_length(kX) + (step_.is_down() ? 0 : 8);
    const int values = rows * depth + planes() * 2 * history(kY) + along_x;
    const int registers = 36 + values * real_bytes(step_.scalar) / 4;
    // The window along x is not needed all at once, and one more block is worth a few spills.
    const int enough = 128;
    const bool is_close = registers > enough && registers <= enough + 16 && step_.is_down();
    return ptwt::resident_blocks(is_close && real_bytes(step_.scalar) == 4 ? enough : registers,
                                 threads);
  }

  int64 blocks_at_once(int threads) const {
    return int64{limits_.multiprocessors} * resident_blocks(threads);
  }

  // The most pairs along y that a tile should have. Tall tiles spend less on their start, and short
  // ones keep the GPU full until the end.
  int best_height(int64 blocks_across, int threads) const {
    const int per_slide = config_.pairs[kY];
    const int64 at_once = blocks_at_once(threads);
    const double start = 1;  // what starting a block costs, in slides
    int best = 0;
    double best_time = 0;

    // Try each number of slides, and estimate the time as waves times slides. Slow tiles at the
    // ends of z add a part of a wave.
    const double tail = has_slow_ends_of_z() ? 0.2 : 0;
    for (int slides = history(kY) / per_slide + 1; 2 * slides * per_slide <= kMaxTileRows;
         ++slides) {
      const int height = slides * per_slide - history(kY);
      const int64 waves = ceil_div(blocks_across * ceil_div(pair_count(kY), height), at_once);
      const double time = (static_cast<double>(waves) + tail) * (slides + start);
      if (best == 0 || time < best_time) best = height, best_time = time;
    }
    return best;
  }

  const TilesConfig& config_;
  const Step& step_;
  const DeviceLimits& limits_;
  LaunchBuilder<TilesArguments> builder_;
};

// Longer filters than this take so many registers that it is faster to filter z in separate steps.
int most_taps(const Step& step) {
  if (real_bytes(step.scalar) > 4 || has_folds(step)) return 12;
  return step.is_down() ? 16 : kMaxTileTaps;
}

bool suits_tiles(const Step& step) {
  if (step.axes.size() != 3 || step.levels != 1) return false;
  if (step.is_down() && !step.bands_lie_alike()) return false;
  return step.fits_32_bit_offsets() && longest_filter(step) <= most_taps(step);
}

// Chooses the sizes of a kernel. `shrink` divides the depth of a tile, and so what a thread and a
// block have to hold.
TilesConfig tiles_config(const Step& step, int lanes, int shrink) {
  const int y_length = step.axes[kY].filter->filter_length;
  // Long filters leave registers for so few threads that blocks have to be narrow.
  const bool is_crowded = y_length > 8 || real_bytes(step.scalar) > 4;
  // The widths for few lanes are a little more than a power of two, as the lengths of bands are.
  const int columns = lanes >= 4 ? 256 : is_crowded ? 160 : 288;

  // Narrow rows end within sectors, which are cheaper to store if the next row follows at once.
  const bool is_narrow =
      2 * int64{step.geometry(kX).band_length + y_length / 2 - 1} * lanes <= columns / 2;
  // A slide of two pairs makes a tile shallower, so more is read twice along z. With anchors, or in
  // half types, that costs more than it saves.
  const bool takes_two_rows = step.is_down() && is_narrow && !is_crowded && shrink == 1 &&
                              scalar_bytes(step.scalar) == 4 && !has_anchors(step);
  if (takes_two_rows) return {lanes, columns, {1, 2}};
  return {lanes, columns, {greater(2 / shrink, 1), 1}};
}

}  // namespace

std::optional<Launch> plan_tiles(const Step& step, const Part& part, const DeviceLimits& limits,
                                 actions::StepActionPlanner* acting) {
  if (!suits_tiles(step)) return std::nullopt;

  // Take the first configuration that fits, beginning with the most lanes.
  const int scale = real_bytes(step.scalar) / 4;
  const int most_lanes = static_cast<int>(lesser<int64>(part.lanes.size, widest_lanes(step, part)));
  for (int lanes = most_lanes; lanes >= 1; lanes = fewer_lanes(lanes)) {
    // The second size is for GPUs with little shared memory.
    for (const int shrink : {scale, 2 * scale}) {
      const TilesConfig config = tiles_config(step, lanes, shrink);
      for (const bool loads_edges : {false, true}) {
        if (auto launch = TilesPlanner(config, step, part, limits).plan(loads_edges, acting))
          return launch;
      }
    }
  }
  return std::nullopt;
}

}  // namespace ptwt
