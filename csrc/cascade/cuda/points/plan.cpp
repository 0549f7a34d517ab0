// Plans the kernels of points.cuh and correlate.cuh. arguments.h describes the family.
#include <utility>

#include "cascade/cuda/planner.hpp"
#include "cascade/cuda/points/arguments.h"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {
namespace {

// Fills what both kinds of kernel share: the geometry, the signal and the two bands.
template <class Builder>
void bind_points(Builder& builder, PointsArguments& arguments, const Step& step, const Part& part) {
  arguments.axis = step.geometry<int64>(0);
  if (step.start_level) {
    arguments.dilated = step.dilated<int64>(0);
    arguments.axis.band_length = arguments.axis.length;
  }
  arguments.outer_minor = part.outer[1].size;
  arguments.items = part.items.size;
  arguments.lanes = part.lanes.size;
  builder.bind(arguments.signal, step.signal);
  builder.bind(arguments.band[0], step.bands[0]);
  builder.bind(arguments.band[1], step.bands[1]);
}

// Caps the number of blocks. These kernels loop over their work, so any number will do.
int64 enough_blocks(int64 wanted, const DeviceLimits& limits) {
  return lesser(wanted, lesser<int64>(limits.blocks_per_launch, 64 * limits.multiprocessors));
}

// Calls visit(part) for each index of the batch axes that the kernel cannot address.
template <class Visit>
void for_each_rest(Part part, std::size_t first, Visit visit) {
  if (first == part.rest.size()) return visit(part);
  for (int64 index = 0, size = part.rest[first].size; index < size; ++index) {
    part.rest[first].begin = index;
    for_each_rest(part, first + 1, visit);
  }
}

}  // namespace

Plan plan_correlation(const Step& step, int64 tap_tensor_size, const DeviceLimits& limits) {
  const AxisFilter& filter = *step.axes[0].filter;
  const Part whole = whole_batch(step);
  const int taps = lesser(filter.filter_length, 8);
  const int64 jobs_per_slice = whole.outer_count() * ceil_div(filter.filter_length, taps);

  // Cut the points into enough slices to fill the GPU. A thread gets at least 8 points of a slice,
  // which pays for the block's reduction, and at most 256, which keeps its sums precise.
  const int64 band_length =
      step.start_level ? step.shape[filter.axis] : step.geometry<int64>(0).band_length;
  const int64 points = whole.items.size * band_length * whole.lanes.size;
  const int64 to_fill = ceil_div(points * jobs_per_slice, 32 * limits.multiprocessors);
  const int64 slice_size =
      kPointsThreads * lesser<int64>(greater<int64>(to_fill / kPointsThreads, 8), 256);
  const int64 slices = ceil_div(points, slice_size);

  // Lay out the partial results. Each slice has its own. So has each index of a batch axis that
  // shares its taps, but that the kernel does not sum over.
  Sizes strides = filter.tap_strides;
  int64 size = tap_tensor_size;
  const int64 slice_stride = std::exchange(size, size * slices);
  std::vector<BatchAxis> unsummed = whole.rest;
  unsummed.insert(unsummed.end(), whole.outer, whole.outer + kOuterAxes);
  for (const BatchAxis& each : unsummed) {
    if (each.axis >= 0 && strides[each.axis] == 0) {
      strides[each.axis] = std::exchange(size, size * each.size);
    }
  }

  // Every launch writes to the plan's one scratch tensor.
  Plan plan{.launches = {}, .given_slots = 3, .scratch_sizes = {size}};
  for_each_rest(whole, 0, [&](const Part& part) {
    LaunchBuilder<CorrelateArguments> builder(step, part);
    builder.arguments = {.points = {},
                         .jobs = jobs_per_slice * slices,
                         .slices = slices,
                         .slice_size = slice_size,
                         .slice_stride = slice_stride};
    bind_points(builder, builder.arguments.points, step, part);
    const int bytes = real_bytes(step.scalar);
    builder.bind_outer(builder.arguments.points.taps, plan.given_slots, strides, bytes);
    plan.launches.push_back(builder.finish({
        .header = "cascade/cuda/points/correlate.cuh",
        .kernel = instantiate("correlate", step.scalar, taps, step.start_level.has_value()),
        .blocks = enough_blocks(builder.arguments.jobs, limits),
        .threads = kPointsThreads,
        .shared_bytes = 2 * taps * kPointsThreads * bytes,
        .summary = std::to_string(slices) + " slices",
    }));
  });
  return plan;
}

Launch plan_points(const Step& step, const Part& part, const DeviceLimits& limits) {
  LaunchBuilder<PointsArguments> builder(step, part);
  PointsArguments& arguments = builder.arguments;
  bind_points(builder, arguments, step, part);
  builder.bind_taps(arguments.taps, step.axes[0], kMaxTapsByValue);
  arguments.results = part.outer_count() * part.items.size * part.lanes.size *
                      (step.is_down() ? arguments.axis.band_length : arguments.axis.length);
  const bool in_memory = step.axes[0].taps_in_memory();
  return builder.finish({
      .header = "cascade/cuda/points/points.cuh",
      .kernel =
          step.start_level
              ? instantiate("stationary_points", step.scalar, in_memory, step.is_down())
              : instantiate(step.is_down() ? "points_down" : "points_up", step.scalar, in_memory),
      .blocks = enough_blocks(ceil_div(arguments.results, kPointsThreads), limits),
      .threads = kPointsThreads,
      .shared_bytes = 0,
      .summary = "a thread per result",
  });
}

}  // namespace ptwt
