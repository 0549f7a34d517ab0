// Plans the kernels of planes_down.cuh and planes_up.cuh. arguments.h describes the family.
#include "actions/plan.hpp"
#include "cascade/cuda/planes/arguments.h"
#include "cascade/cuda/planner.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {
namespace {

// The most columns of a tile. It is a little more than a power of two, as the lengths of bands are.
constexpr int kColumns = 288;
// So many blocks should fit a multiprocessor's registers.
constexpr int kBlocks = 3;

// Fills one side of PlaneAxis::margin for the level that reads `axis`.
void list_margins(PlaneMargin (&margins)[kLongestPlaneFilter], const Axis<int>& axis, int side) {
  const int end = side * (axis.length - 1);
  const int source_end = axis.wraps ? axis.length - 1 - end : end;
  for (int i = 0; i < axis.filter_length; ++i) {
    const int position = axis.shift + 2 * (side * axis.band_length - 1) + i;
    if (position < axis.shift || is_below(position, axis.length)) continue;
    const Extension<int> source = axis.extension(position);
    margins[i] = {
        .position = static_cast<signed char>(position - end),
        .sample = static_cast<signed char>(source.weight != 0 ? source.sample - source_end : 0),
        .weight = static_cast<signed char>(source.weight),
        .anchor = static_cast<signed char>(source.first + source.last)};
  }
}

// Along y, the kernel treats the overlap of the mode periodic as a margin of level 1 whose
// positions copy other rows of the same column. See PlaneAxis::overlap.
void list_overlap(PlaneAxis& axis, const Axis<int>& coarse) {
  axis.has_margins = true;
  for (const int side : {kLeft, kRight}) {
    list_margins(axis.margin[1][side], coarse, side);
    for (PlaneMargin& margin : axis.margin[1][side]) {
      const int nearer = side == kLeft ? axis.overlap : -axis.overlap;
      if (margin.position != 0) margin.sample = static_cast<signed char>(margin.position + nearer);
    }
  }
}

// The lines of level 1 that a tile makes going up, without those of the far end.
int coarse_lines(int filter_length) { return round_up((kPlaneRows + filter_length - 2) / 2, 2); }

// Cuts an axis into tiles, or returns nothing if the kernels cannot take it. `fine` is the geometry
// of level 1. Tiles have at most `most` indices along x, and exactly so many along y, in the units
// of PlaneAxis::first.
std::optional<PlaneAxis> plan_axis(const Axis<int>& fine, bool is_down, int most, bool is_y) {
  const int filter_length = fine.filter_length;
  const int history = filter_length / 2 - 1;
  const Axis<int> coarse(fine.band_length, filter_length, fine.mode);

  // Loads can wrap only if the signal goes on in the same pairs beyond its end, and in
  // periodization the approximation as well. The approximation has to be so long that its two ends
  // do not meet, and that a load wraps only once.
  const bool is_periodic = fine.mode == Mode::kPeriodic;
  const bool wraps = fine.is_periodized || (is_periodic && is_down);
  if (coarse.length < 2 * filter_length || (wraps && fine.length % (is_periodic ? 2 : 4) != 0)) {
    return std::nullopt;
  }

  // List the margins of both levels, if the kernel has to make or to fold any.
  PlaneAxis axis{.length = {fine.length, coarse.length, coarse.band_length},
                 .shift = fine.shift,
                 .wraps = wraps,
                 .overlap = is_periodic && wraps ? history : 0};
  const auto overhangs = [](const Axis<int>& each) { return each.end_position > each.length; };
  axis.has_margins =
      !axis.wraps && (is_down ? overhangs(fine) || overhangs(coarse) : fine.folds || coarse.folds);
  if (axis.has_margins && filter_length > kLongestPlaneFilter) return std::nullopt;
  axis.extrapolates = fine.extrapolates;
  axis.crosses = axis.has_margins && is_periodic;
  for (int side = kLeft; axis.has_margins && side <= kRight; ++side) {
    list_margins(axis.margin[0][side], fine, side);
    list_margins(axis.margin[1][side], coarse, side);
  }
  if (is_y && axis.overlap > 0) list_overlap(axis, coarse);

  // Cut the axis. Going up, tiles begin at the first member of a pair of level 1, so they lie an
  // even number of pairs apart, and along x a whole number of sectors.
  const int unit = is_down ? 1 : is_y ? 2 : kPlaneAlignment / 2;
  axis.first = is_down ? 0 : fine.pair_of(0) - ((fine.pair_of(0) - history - fine.shift) & 1);
  axis.end = is_down ? coarse.band_length : fine.pair_of(fine.length - 1) + 1;
  if (axis.crosses && !is_y && axis.end - axis.first > most / unit * unit) {
    // The tiles at the ends run on until they have the coefficients that reach the far margin.
    const int period = 2 * coarse.band_length;
    axis.first -= round_up(period - coarse.length + history + 1, unit);
    axis.end = period + history;
    axis.jump[kLeft] = -period;
    axis.jump[kRight] = period;
  }
  const int size = axis.end - axis.first;
  const int count = ceil_div(size, most / unit * unit);
  axis.stride = is_y ? most : round_up(ceil_div(size, count), unit);
  axis.tiles = make_divisor(ceil_div(size, axis.stride));
  axis.last = axis.first + round_up(greater(size - axis.stride, 0), unit);
  if (axis.crosses && is_y) {
    // The far end takes F lines after the tile's own, which are all that a margin folds onto.
    const int seam = coarse_lines(filter_length) - history;
    axis.jump[kLeft] = -(axis.last + seam);
    axis.jump[kRight] = (coarse.length - filter_length + 1) / 2 * 2 - (axis.first + seam);
  }

  // The last tile must not reach the first margin, nor what that folds onto.
  const int start = axis.last - axis.first;
  const bool is_clear = is_down ? 2 * start >= 3 * history : start >= filter_length;
  if (axis.has_margins && axis.tiles.value > 1 && !is_clear) return std::nullopt;
  return axis;
}

// Longer filters than these take too many registers. An action needs some of its own, and so do
// taps that are read from memory.
int most_taps(const Step& step, bool acts) {
  if (step.is_down()) return 10;
  return acts || step.axes[0].taps_in_memory() || step.axes[1].taps_in_memory() ? 16 : 20;
}

// Going down, the kernel finds all bands of a level with one offset, so they have to lie alike.
bool suits_planes(const Step& step, const Part& part, bool acts) {
  if (step.axes.size() != 2 || step.levels != 2 || longest_filter(step) > most_taps(step, acts) ||
      part.lanes.size > 1 || real_bytes(step.scalar) != 4 || !step.fits_32_bit_offsets()) {
    return false;
  }
  return !step.is_down() || step.bands_lie_alike();
}

// Going up, a thread stores a pair at once if all pairs are whole and aligned.
int samples_per_store(const Step& step, const Part& part) {
  const Axis<int> x = step.geometry(1);
  const bool has_pairs =
      x.length % 2 == 0 && x.shift % 2 == 0 && part.has_vectors(step, step.signal, 2);
  return !step.is_down() && has_pairs ? 2 : 1;
}

// The shared memory of a block, in elements. arguments.h has a diagram of it.
int shared_size(const Step& step, const PlanesArguments& arguments) {
  const int halo = step.axes[0].filter->filter_length - 2;
  const int pitch = line_pitch(kColumns);
  const int half_pitch = line_pitch(kColumns / 2);
  if (step.is_down()) {
    // The second size is for PlaneDown::extend_column(), which passes all rows that a thread has
    // loaded through the lines.
    return greater(kPlaneRows / 2 * (3 * pitch + half_pitch), (kPlaneRows * 3 / 2 + halo) * pitch);
  }
  const int corrections = arguments.x.has_margins * arguments.batch.items_per_block * kPlaneRows *
                          (2 * step.axes[1].filter->filter_length + 1);
  const int far = arguments.y.crosses || arguments.x.crosses ? halo + 2 : 0;
  return kPlaneRows * pitch + (coarse_lines(halo + 2) + far) * half_pitch + corrections;
}

}  // namespace

std::optional<Launch> plan_planes(const Step& step, const Part& part, const DeviceLimits& limits,
                                  actions::StepActionPlanner* acting) {
  if (!suits_planes(step, part, acting != nullptr)) return std::nullopt;

  // Cut both axes into tiles that fit a block together with their halo.
  const bool is_down = step.is_down();
  const int history = step.axes[1].filter->filter_length / 2 - 1;
  const auto y = plan_axis(step.geometry(0), is_down, kPlaneRows / (is_down ? 4 : 2), true);
  const auto x = plan_axis(step.geometry(1), is_down,
                           is_down ? (kColumns - 6 * history) / 4 : kColumns / 2 - history, false);
  if (!y || !x) return std::nullopt;
  const bool folds = !is_down && (y->has_margins || x->has_margins);
  if (folds && (acting || longest_filter(step) > kLongestPlaneFilter)) return std::nullopt;
  const bool crosses = y->crosses || x->crosses;
  const int y_length = step.axes[0].filter->filter_length;
  if (crosses && coarse_lines(y_length) + y_length > kPlaneRows) return std::nullopt;

  // Find the width of a tile at each level, and put as many items side by side as fit.
  LaunchBuilder<PlanesArguments> builder(step, part);
  PlanesArguments& arguments = builder.arguments;
  arguments.y = *y;
  arguments.x = *x;
  const int middle = is_down ? 2 * (x->stride + history) : round_up(x->stride + history, 2);
  int widths[] = {is_down ? 2 * (middle + history) : 2 * x->stride, middle,
                  ceil_div(middle, 2) + history};
  const int item_threads = std::max({widths[0], 2 * widths[1], kPlaneAlignment});
  const int64 blocks = builder.bind_batch(1, kColumns / item_threads,
                                          int64{y->tiles.value} * x->tiles.value, limits);
  const int items = arguments.batch.items_per_block;
  arguments.items_per_block = make_divisor(items);

  // Going down, the halo makes small images cheaper level by level. The exception is a problem so
  // small that the number of launches decides its time.
  const bool is_sparse = 3 * int64{items} * y->length[0] * x->length[0] <
                         2 * int64{y->tiles.value} * x->tiles.value * kPlaneRows * kColumns;
  if (is_down && is_sparse && blocks > kBlocks * limits.multiprocessors) return std::nullopt;

  // Share the results out among the threads.
  const int threads = round_up(items * item_threads, 32);
  if (is_down) {
    widths[2] = threads / items / kPlaneAlignment * kPlaneAlignment;
    for (int level = 0; level < 2; ++level) {
      const int own = lesser(x->stride << (1 - level), x->length[level + 1]) +
                      (level == 0) * lesser(kPlaneAlignment - 1, -x->shift);
      const int64 stride = step.bands[level == 0 ? 4 : 0].strides[step.axes[0].axis()];
      arguments.padded_width[level] = make_divisor(own + ((stride - own) & (kPlaneAlignment - 1)));
    }
  }
  const int stored = samples_per_store(step, part);
  if (!is_down) {
    arguments.line_width[0] = make_divisor(widths[0] / stored);
    arguments.line_width[1] = make_divisor(widths[1] / 2);
  }
  for (int level = 0; level < 3; ++level) arguments.width[level] = make_divisor(widths[level]);
  const int shared_bytes = shared_size(step, arguments) * real_bytes(step.scalar);
  // Two blocks have to fit: one alone would leave the memory idle while it filters.
  if (2 * shared_bytes > limits.shared_bytes_per_block) return std::nullopt;

  // Bind the tensors and the taps. The tensors that the kernel loads are also read ahead.
  const int verb = acting ? acting->action.verb : actions::kKeep;
  const auto bind = [&](PlaneTensor& tensor, const Operand& operand, int level) {
    builder.bind(tensor.view, operand, level == 0 ? stored : 1);
    const bool has_companions = verb == actions::kShrinkGradient && &operand != &step.bands[0];
    if ((level == 0) != is_down && !has_companions) return;
    tensor.ahead =
        plan_read_ahead(step, part, operand, {y->length[level], x->length[level]}, blocks, limits);
  };
  bind(arguments.signal, step.signal, 0);
  for (int band = 0; band < 4; ++band) {
    bind(arguments.band[1][band], step.bands[band], 2);
    if (band > 0) bind(arguments.band[0][band], step.bands[3 + band], 1);
  }
  if (verb == actions::kKeepAll) {
    // The approximation of level 1 is scratch, which lies as the details of its level do.
    builder.bind(arguments.band[0][0].view, {acting->table_slot + 1, step.bands[4].strides});
    acting->scratch_sizes = {part.items.size * y->length[1] * x->length[1]};
  }
  builder.bind_taps(arguments.y.taps, step.axes[0], step.axes[0].filter->filter_length);
  builder.bind_taps(arguments.x.taps, step.axes[1], step.axes[1].filter->filter_length);

  const std::string family = is_down ? "planes_down" : "planes_up";
  const std::string shape = instantiate("PlaneShape", step.scalar, kColumns, kBlocks,
                                        filter_type(step.axes[0], 1), filter_type(step.axes[1], 1));
  const std::string action = acting ? acting->action.type() : "ptwt::actions::NoAction";
  Launch launch = builder.finish({
      .header = "cascade/cuda/planes/" + family + ".cuh",
      .kernel = is_down ? instantiate(family, shape, action)
                        : instantiate(family, shape, folds, crosses, stored, action),
      .blocks = blocks,
      .threads = threads,
      .shared_bytes = shared_bytes,
      .summary = "2 levels, " + std::to_string(items) + " tiles of " + std::to_string(kPlaneRows) +
                 "x" + std::to_string((is_down ? 4 : 2) * x->stride) + " a block",
  });
  const int64 tiles = int64{y->tiles.value} * x->tiles.value;
  return acting ? acting->attach(std::move(launch), arguments, step, tiles) : launch;
}

}  // namespace ptwt
