// Plans the kernel of extension.cuh. arguments.h describes it.
#include "cuda/host/launch_builder.hpp"
#include "stationary/extension/arguments.h"
#include "stationary/extension/problem.hpp"

namespace ptwt {
namespace {

// The most results of a group. Twice an axis of that length, a period, still fits 32 bits.
constexpr int64 kMostResults = kMaxCount / 2;

std::optional<Launch> plan_extension(const ExtensionProblem& extension, const Step& step,
                                     const Part& part) {
  const int64 size = extension.extended<int64>().size();
  if (size > kMostResults / part.lanes.size || !step.counts_in_32_bits()) return std::nullopt;

  // A group is as many items as 32-bit numbers and offsets reach.
  int64 group = lesser(part.items.size, kMostResults / (size * part.lanes.size));
  for (const Operand* operand : step.operands()) {
    const Sizes& strides = operand->strides;
    const int64 room = kMaxOffset - (size - 1) * strides[extension.axis()] -
                       (part.lanes.size - 1) * part.lanes.stride(strides);
    if (room < 0) return std::nullopt;
    group = lesser(group, room / greater<int64>(part.items.stride(strides), 1) + 1);
  }
  const ExtendedAxis<int> axis = extension.extended<int>();
  const Copies<int> copies = axis.copies(step.is_down());
  const int copy_indices = copies.end - copies.begin;
  const int edge_indices = (step.is_down() ? axis.size() : axis.axis.length) - copy_indices;
  const int64 across = group * part.lanes.size;
  const int copy_tiles = ceil_div(across * copy_indices, kExtensionThreads * kExtensionCopies);
  const int64 tiles = copy_tiles + ceil_div(across * edge_indices, kExtensionThreads);
  const int64 groups = ceil_div(part.items.size, group);

  LaunchBuilder<ExtensionArguments> builder(step, part);
  builder.arguments = {.batch = {.items = static_cast<int>(part.items.size),
                                 .lanes = static_cast<int>(part.lanes.size),
                                 .items_per_block = static_cast<int>(group),
                                 .lane_blocks = make_divisor(1),
                                 .item_blocks = make_divisor(groups),
                                 .outer_minor = make_divisor(part.outer[1].size),
                                 .is_backwards = step.is_backwards},
                       .axis = axis,
                       .copies = copies,
                       .lanes = make_divisor(part.lanes.size),
                       .copy_indices = make_divisor(greater(copy_indices, 1)),
                       .edge_indices = make_divisor(greater(edge_indices, 1)),
                       .tiles = make_divisor(tiles),
                       .copy_tiles = copy_tiles};
  builder.bind(builder.arguments.input, step.is_down() ? step.signal : step.bands[0]);
  builder.bind(builder.arguments.output, step.is_down() ? step.bands[0] : step.signal);
  return builder.finish({
      .header = "stationary/extension/extension.cuh",
      .kernel = instantiate("extend_or_fold", step.scalar, step.is_down()),
      .blocks = part.outer_count() * groups * tiles,
      .threads = kExtensionThreads,
      .summary = "margins of " + std::to_string(extension.before) + " and " +
                 std::to_string(extension.after),
  });
}

}  // namespace

std::optional<Plan> make_extension_plan(const ExtensionProblem& extension,
                                        const DeviceLimits& limits) {
  extension.check();
  const Problem& problem = extension.problem;
  // The launch runs backwards, so that it begins with the tiles of the edge.
  Step step{.direction = problem.direction,
            .scalar = problem.scalar,
            .aligned = problem.aligned,
            .is_backwards = true,
            .axis_order = &problem.axis_order,
            .levels = 1};
  step.shape = problem.shape;
  step.axes.push_back({&problem.filters[0], -1});
  step.signal = {0, problem.strides[0]};
  step.bands.push_back({1, problem.strides[1]});
  Plan plan{.given_slots = 2};
  const auto plan_part = [&](const Part& part) { return plan_extension(extension, step, part); };
  if (!add_launches(plan.launches, whole_batch(step), limits, plan_part)) return std::nullopt;
  return plan;
}

}  // namespace ptwt
