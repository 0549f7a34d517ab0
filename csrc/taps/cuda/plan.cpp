// Plans the kernels of tile_gradients.cuh. arguments.h describes them.
#include "taps/plan.hpp"

#include <limits>
#include <set>
#include <utility>

#include "common/algorithms.hpp"
#include "cuda/host/launch_builder.hpp"
#include "taps/cuda/arguments.h"

namespace ptwt::taps {
namespace {

static_assert(sizeof(TileArguments) <= 4096, "a kernel's parameters take at most 4 KB");

constexpr const char* kHeader = "taps/cuda/tile_gradients.cuh";
// A thread has 255 registers, and needs the others for its windows and addresses.
constexpr int kMostHeldRegisters = 200;
// A further stage takes two more launches, which last as long as the work on this many elements.
constexpr double kStageCost = 3e6;
// The most tiles that a block takes. Its threads' sums then have some hundred terms each.
constexpr int kMostTilesPerBlock = 16;
// Starting and ending a block takes this part of the time of a tile.
constexpr double kBlockCost = 0.2;

// Returns how many registers a thread needs for the taps of a pass and the sums of all axes.
int held_registers(const Problem& problem) {
  const int sets = static_cast<int>(problem.filters.size()) + 1;
  return sets * 2 * problem.filters[0].filter_length * real_bytes(problem.scalar) / 4;
}

struct BlockShape {
  int bytes;
  double cost;  // that of TileOption: a multiprocessor with fewer blocks idles more at barriers
  int lanes;
};

std::vector<BlockShape> block_shapes(const Problem& problem, const Part& part,
                                     const DeviceLimits& limits, int table_bytes) {
  // So many bytes let 4, 3, 2 and 1 blocks fit on a multiprocessor of sm_90.
  constexpr BlockShape kShapes[] = {
      {55 << 10, 1}, {74 << 10, 1.03}, {112 << 10, 1.15}, {226 << 10, 2}};
  // The lanes of a block should fill a sector of 32 bytes. Fewer leave more room for each.
  const int sector = 32 / scalar_bytes(problem.scalar);
  std::vector<BlockShape> shapes;
  double cost = 1;
  for (int most = static_cast<int>(lesser<int64>(part.lanes.size, sector)); most > 0; most /= 2) {
    for (const BlockShape& each : kShapes) {
      shapes.push_back({.bytes = lesser(each.bytes, limits.shared_bytes_per_block) - table_bytes,
                        .cost = each.cost * cost,
                        .lanes = most});
    }
    cost *= 1.25;
  }
  return shapes;
}

// Returns whether no two margin positions fold onto the same sample.
bool folds_apart(const Axis<int>& axis, int slots) {
  std::set<int> samples;
  for (int slot = 0; slot < slots; ++slot) {
    const Extension<int> from = axis.extension(position_of_slot(slot, axis.shift, axis.length));
    if (from.first != 0 || from.last != 0) return false;
    if (from.weight != 0 && !samples.insert(from.sample).second) return false;
  }
  return true;
}

Pass plan_pass(const Stage& stage, const TileLayout& layout, int number, int chunk) {
  Pass pass{.lines = 1 << number % stage.axis_count()};
  for (int a = 0; a < stage.axis_count(); ++a) {
    if (a != stage.axis_of(number)) pass.lines *= layout.buffer[number].length[a];
  }
  if (stage.start_level) {
    for (const bool is_up : {false, true}) {
      const DilatedAxis<int> axis = stage.dilated(layout, number, !is_up);
      const int reach = -axis.lead * axis.step;
      pass.reach[is_up] = axis.wraps ? axis.sample_at(reach) : reach;
      pass.period = axis.wraps ? axis.length : kLongest;
      pass.step = make_divisor(axis.step);
      pass.chunks = make_divisor(axis.step * ceil_div(axis.length, axis.step * chunk));
    }
    return pass;
  }
  const Axis<int> axis = stage.geometry(layout, number);
  const int slots = axis.end_position - axis.length - axis.shift;
  pass.chunks = make_divisor(ceil_div((axis.end_position - axis.shift) / 2, chunk));
  pass.shift = axis.shift;
  if (slots > 0) {
    pass.slots = make_divisor(slots);
    pass.folders = make_divisor(folds_apart(axis, slots) ? slots : 1);
  }
  return pass;
}

// Plans the copy of the views from `first_view` up to `end_view`, which have the shape of `level`.
TileCopy plan_copy(const Stage& stage, const TileLayout& layout, int level, int first_view,
                   int end_view, int lanes, int items, int threads) {
  const Buffer& buffer = layout.buffer[level * stage.axis_count()];
  int across = lanes;
  for (int a = 1; a < stage.axis_count(); ++a) across *= buffer.length[a];

  // Take the walks that end soonest. Taking a thread's number apart costs as much as copying 10
  // elements, and starting on a walk as much as 5. A warp should move whole runs of global memory,
  // so short lines need several at a time.
  const int length = buffer.length[0];
  const int fewest = lesser(ceil_div(32, across), length);
  const auto duration = [&](int span) {
    const int walks = (end_view - first_view) * (5 + ceil_div(length, span));
    return ceil_div(items * across * span, threads) * (10 + walks);
  };
  int span = fewest;
  for (int each = fewest; each <= lesser(length, threads); each += fewest) {
    if (duration(each) < duration(span)) span = each;
  }
  return {.level = level,
          .first_view = first_view,
          .end_view = end_view,
          .span = make_divisor(span),
          .per_item = across * span};
}

// Plans all copies of a tile. The bands of a level have one shape, and so do all stationary bands.
void plan_copies(TileArguments& arguments, const Stage& stage, int threads) {
  const TileLayout& layout = arguments.layout;
  const auto add = [&](int level, int first_view, int end_view) {
    arguments.copy[arguments.copies++] =
        plan_copy(stage, layout, level, first_view, end_view, arguments.lanes_per_block.value,
                  arguments.items_per_block, threads);
  };
  arguments.offset_in_row[0] = layout.buffer[0].offset;
  add(0, 0, 1);
  int first_view = 1, end_view = 1;
  for (int level = stage.levels; level > 0; --level) {
    const Buffer& buffer = layout.buffer[level * stage.axis_count()];
    for (int band = level < stage.levels; band < 1 << stage.axis_count(); ++band) {
      arguments.offset_in_row[end_view++] = buffer.offset + band * buffer.band_stride;
    }
    if (level == 1 || !stage.start_level) add(level, std::exchange(first_view, end_view), end_view);
  }
}

class Planner {
 public:
  Planner(const Problem& problem, const Layout& layout, const DeviceLimits& limits)
      : problem_(problem), layout_(layout), limits_(limits) {}

  std::optional<Plan> run(Wanted wanted) {
    if (!part_.rest.empty() || part_.outer_count() > kMaxCount || part_.items.size > kMaxCount ||
        part_.lanes.size > kMaxCount || !step_.counts_in_32_bits()) {
      return std::nullopt;
    }
    std::vector<TileOption> options;
    for (const BlockShape& shape : shapes_) {
      options.push_back({.room = shape.bytes / bytes_ / shape.lanes, .cost = shape.cost});
    }
    auto schedule = make_schedule(problem_, layout_, wanted, options, false, kStageCost);
    if (!schedule) return std::nullopt;
    schedule_ = std::move(*schedule);

    // Each block of a sweep that goes down has a partial sum of its own, among those of its taps.
    std::vector<Grid> grids;
    int64 sharers = 1;
    for (const BatchAxis& each : part_.outer) sharers *= shares_taps(axes_, each) ? each.size : 1;
    for (const Sweep& sweep : schedule_.sweeps) {
      Grid& grid = grids.emplace_back(grid_of(sweep));
      if (grid.tiles > kMaxCount || !reaches_far_enough(sweep)) return std::nullopt;
      grid.first_partial = partial_count_;
      if (sweep.signal) partial_count_ += grid.slices * sharers;
    }

    Plan plan{.given_slots = schedule_.given_slots, .scratch_sizes = schedule_.scratch_sizes};
    plan.scratch_sizes.push_back(std::ssize(axes_) * layout_.tap_tensor_size() * partial_count_);
    for (std::size_t i = 0; i < grids.size(); ++i) {
      plan.launches.push_back(plan_sweep(schedule_.sweeps[i], grids[i]));
    }
    plan.launches.push_back(plan_add_up());
    const auto fits = [&](const Launch& each) { return each.blocks <= limits_.blocks_per_launch; };
    return all_of(plan.launches, fits) ? std::optional(plan) : std::nullopt;
  }

 private:
  // How a sweep's tiles are shared out. All counts are those of one outer index.
  struct Grid {
    int items_per_block;
    int64 tiles;
    int64 slices;
    int64 first_partial;
  };

  Grid grid_of(const Sweep& sweep) const {
    const BlockShape& shape = shapes_[sweep.option];
    const int64 per_item = sweep.tiling.tiles * ceil_div(part_.lanes.size, shape.lanes);
    // A small problem is spread over all multiprocessors before blocks take more items.
    const int64 to_fill =
        ceil_div(part_.outer_count() * part_.items.size * per_item, 4 * limits_.multiprocessors);
    const int64 fitting = shape.bytes / (sweep.tiling.layout.size * shape.lanes * bytes_);
    const int64 item_blocks = ceil_div(part_.items.size, lesser(fitting, to_fill));
    Grid grid{.items_per_block = static_cast<int>(ceil_div(part_.items.size, item_blocks)),
              .tiles = item_blocks * per_item};

    // Give each block so many tiles that the last wave of blocks ends soonest.
    const int64 wave = fitting_blocks(shared_bytes(sweep, grid)) * limits_.multiprocessors;
    double soonest = std::numeric_limits<double>::infinity();
    for (int each = 1; each <= kMostTilesPerBlock; ++each) {
      const int64 slices = ceil_div(grid.tiles, each);
      const double end = ceil_div(slices * part_.outer_count(), wave) * (each + kBlockCost);
      if (end < soonest) {
        soonest = end;
        grid.slices = slices;
      }
    }
    return grid;
  }

  // A walk along the outermost axis counts its offsets in 32 bits.
  bool reaches_far_enough(const Sweep& sweep) const {
    const int64 longest = sweep.tiling.layout.buffer[0].length[0] + sweep.stage.filter_length();
    return all_of(step_.bands, [&](const Operand& operand) {
      return longest * operand.strides[axes_[0].axis()] <= kMaxOffset;
    });
  }

  int partials_slot() const {
    return schedule_.given_slots + static_cast<int>(schedule_.scratch_sizes.size());
  }

  Launch plan_sweep(const Sweep& sweep, const Grid& grid) const {
    const Stage& stage = sweep.stage;
    const TileLayout& layout = sweep.tiling.layout;
    const BlockShape& shape = shapes_[sweep.option];
    const int axes = stage.axis_count();
    LaunchBuilder<TileArguments> builder(step_, part_);
    TileArguments& arguments = builder.arguments;

    // Describe the tiles, and how blocks take them.
    arguments.layout = layout;
    for (int a = 0; a < axes; ++a) {
      arguments.mode[a] = axes_[a].filter->mode;
      arguments.segments[a] = make_divisor(layout.cut[a].count);
      for (int buffer = 0; buffer <= stage.passes(); ++buffer) {
        arguments.extent[buffer][a] = make_divisor(layout.buffer[buffer].length[a]);
      }
      builder.bind_outer(arguments.taps[a], axes_[a].tap_slot, axes_[a].filter->tap_strides,
                         bytes_);
    }
    for (int i = 0; i < stage.passes(); ++i)
      arguments.pass[i] = plan_pass(stage, layout, i, chunk_);
    arguments.outer_count = make_divisor(part_.outer_count());
    arguments.outer_minor = make_divisor(part_.outer[1].size);
    arguments.slices = static_cast<int>(grid.slices);
    arguments.tiles = static_cast<int>(grid.tiles);
    arguments.lane_blocks = make_divisor(ceil_div(part_.lanes.size, shape.lanes));
    arguments.lanes_per_block = make_divisor(shape.lanes);
    arguments.lanes = static_cast<int>(part_.lanes.size);
    arguments.items_per_block = grid.items_per_block;
    arguments.items = static_cast<int>(part_.items.size);

    // Bind the tensors.
    const auto bind = [&](TileView& view, const std::optional<Operand>& operand) -> unsigned {
      if (!operand) return 0;
      const bool is_scratch = schedule_.is_scratch(*operand);
      builder.bind_outer(view, operand->slot, operand->strides,
                         is_scratch ? bytes_ : scalar_bytes(problem_.scalar));
      view.item_stride = part_.items.stride(operand->strides);
      view.lane_stride = part_.lanes.stride(operand->strides);
      for (int a = 0; a < axes; ++a) {
        view.stride[a] = static_cast<int>(operand->strides[axes_[a].axis()]);
      }
      return is_scratch;
    };
    for (std::size_t i = 0; i <= sweep.bands.size(); ++i) {
      arguments.scratch_sources |= bind(arguments.source[i], i ? sweep.bands[i - 1] : sweep.signal)
                                   << i;
      arguments.scratch_results |=
          bind(arguments.result[i], i ? sweep.band_results[i - 1] : sweep.signal_result) << i;
    }

    // An outer axis leads to other taps, or else to further partial sums of the same ones.
    builder.bind_outer(arguments.partials, partials_slot(), Sizes(problem_.shape.size()), bytes_);
    int64 taken = grid.slices;
    for (int i = 0; i < kOuterAxes; ++i) {
      const int64 to_taps = part_.outer[i].stride(axes_[0].filter->tap_strides) * partial_count_;
      arguments.partials.outer_stride[i] =
          to_taps != 0 ? to_taps : std::exchange(taken, taken * part_.outer[i].size);
    }
    arguments.partial_tap_stride = partial_count_;
    arguments.partial_axis_stride = partial_count_ * layout_.tap_tensor_size();

    arguments.taps_offset = rows_bytes(sweep, grid);
    arguments.extensions_offset = arguments.taps_offset + taps_bytes();
    const int64 blocks = grid.slices * part_.outer_count();
    const int threads = threads_for(blocks, shared_bytes(sweep, grid));
    plan_copies(arguments, stage, threads);

    std::string summary = std::to_string(stage.levels) + " levels" +
                          (sweep.signal ? ", " : " only up, ") +
                          std::to_string(grid.items_per_block * shape.lanes) + " rows a tile";
    for (int a = 0; a < axes; ++a) {
      summary += ", " + std::to_string(layout.cut[a].count) + " segments of " +
                 std::to_string(layout.buffer[0].length[a]);
    }
    Launch launch = builder.finish({
        .header = kHeader,
        .kernel = instantiate("taps::tile_gradients", problem_.scalar, stage.filter_length(), axes,
                              stage.start_level.has_value(), chunk_, resident_),
        .blocks = blocks,
        .threads = threads,
        .shared_bytes = shared_bytes(sweep, grid),
        .summary = summary,
    });
    launch.patches.back().byte_offset = grid.first_partial * bytes_;
    return launch;
  }

  Launch plan_add_up() const {
    LaunchBuilder<AddUpArguments> builder(step_, part_);
    AddUpArguments& arguments = builder.arguments;
    const Sizes no_strides(problem_.shape.size());
    builder.bind_outer(arguments.partials, partials_slot(), no_strides, bytes_);
    for (int a = 0; a < std::ssize(axes_); ++a) {
      builder.bind_outer(arguments.result[a], schedule_.gradient_slot(a), no_strides, bytes_);
    }
    arguments.taps = layout_.tap_tensor_size();
    arguments.total = arguments.taps * std::ssize(axes_);
    arguments.count = partial_count_;
    const auto group =
        static_cast<uint64>(lesser<int64>(ceil_div(partial_count_, 4), kMostThreads));
    arguments.log_group = std::countr_zero(std::bit_floor(group));
    return builder.finish({
        .header = kHeader,
        .kernel = instantiate("taps::add_up_partials",
                              bytes_ == 8 ? ScalarType::kDouble : ScalarType::kFloat),
        .blocks = ceil_div(arguments.total << arguments.log_group, kMostThreads),
        .threads = kMostThreads,
        .shared_bytes = kMostThreads * sizeof(double),
        .summary = std::to_string(partial_count_) + " partial sums of each tap",
    });
  }

  // How many blocks fit on a multiprocessor, if each has at least one warp.
  int fitting_blocks(int bytes) const {
    constexpr int kReserved = 1024;  // for each block, by the driver
    return lesser((limits_.shared_bytes_per_block + kReserved) / (bytes + kReserved), warps());
  }

  // The blocks of a multiprocessor share out the warps that its registers allow.
  int warps() const { return resident_ * kMostThreads / 32; }
  int threads_for(int64 blocks, int bytes) const {
    const int64 sharers =
        lesser<int64>(fitting_blocks(bytes), ceil_div(blocks, limits_.multiprocessors));
    return lesser(static_cast<int>(warps() / sharers) * 32, kMostThreads);
  }

  // Shared memory has the rows, the taps and the extensions. At the end, the sums of all warps take
  // the place of the rows.
  int shared_bytes(const Sweep& sweep, const Grid& grid) const {
    return rows_bytes(sweep, grid) + table_bytes(sweep.stage.passes());
  }
  int rows_bytes(const Sweep& sweep, const Grid& grid) const {
    const int rows = grid.items_per_block * shapes_[sweep.option].lanes;
    return round_up(
        greater(rows * sweep.tiling.layout.size * bytes_, kMostThreads / 32 * taps_bytes()), 16);
  }
  int taps_bytes() const { return static_cast<int>(axes_.size()) * 2 * filter_length_ * bytes_; }
  int table_bytes(int passes) const {
    const int extensions = problem_.start_level ? 0 : passes * 2 * filter_length_;
    return taps_bytes() + extensions * static_cast<int>(sizeof(Extension<int>));
  }

  const Problem& problem_;
  const Layout& layout_;
  const DeviceLimits& limits_;
  const FilteredAxes axes_ = layout_.axes();
  const int bytes_ = real_bytes(problem_.scalar);
  const int filter_length_ = problem_.filters[0].filter_length;
  // A chunk's windows get the registers that the taps and the sums leave. An odd chunk keeps the
  // threads of a warp off each other's banks.
  const int held_ = held_registers(problem_);
  const int chunk_ = held_ <= 48 ? 9 : 5;
  const int resident_ = held_ <= 64 ? 2 : 1;  // blocks of kMostThreads on a multiprocessor
  // These stand for all sweeps where the batch is merged and bound.
  const Step step_{.direction = Direction::kDown,
                   .scalar = problem_.scalar,
                   .axis_order = &problem_.axis_order,
                   .shape = problem_.shape,
                   .axes = {axes_.begin(), axes_.end()},
                   .levels = problem_.levels,
                   .signal = layout_.given(0),
                   .bands = possible_operands(problem_, layout_)};
  const Part part_ = whole_batch(step_);
  // The tables begin at a multiple of 16 bytes.
  const std::vector<BlockShape> shapes_ = block_shapes(
      problem_, part_, limits_,
      16 + table_bytes(lesser(kMaxPasses, problem_.levels* static_cast<int>(axes_.size()))));
  Schedule schedule_{};
  int64 partial_count_ = 0;  // of each tap
};

}  // namespace

std::optional<Plan> plan_on_gpu(const Problem& problem, Wanted wanted, const DeviceLimits& limits) {
  const Layout layout(problem);
  if (!is_regular(problem) || held_registers(problem) > kMostHeldRegisters) return std::nullopt;
  return Planner(problem, layout, limits).run(wanted);
}

}  // namespace ptwt::taps
