// Plans the kernel of gaps.cuh.
#include <stdexcept>

#include "continuous/arguments.h"
#include "continuous/plan.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {

Plan plan_gaps(const GapOperand& source, const GapOperand& target, bool is_up, int64 hop,
               const DeviceLimits& limits) {
  const Sizes& signal = (is_up ? target : source).shape;
  const Sizes& coefficients = (is_up ? source : target).shape;
  const auto is_well_formed = [](const GapOperand& each) {
    return each.shape.size() == 4 && each.strides.size() == 4 && count_of(each.shape) > 0 &&
           (each.shape[3] == 1 || (each.shape[3] == 2 && each.strides[3] == 1));
  };
  if (!is_well_formed(source) || !is_well_formed(target) || hop < 1 || signal[0] != 1 ||
      signal[1] != coefficients[1] || (signal[2] - 1) / hop + 1 != coefficients[2]) {
    throw std::invalid_argument("the coefficients do not fit the signal");
  }

  const Step step{};
  const Part everything;
  LaunchBuilder<GapsArguments> builder(step, everything);
  GapsArguments& arguments = builder.arguments;
  const auto bind = [&](GapTensor& tensor, const GapOperand& operand, int slot, bool is_signal) {
    tensor = {.scale_stride = is_signal ? 0 : operand.strides[0],
              .row_stride = operand.strides[1],
              .stride = operand.strides[2],
              .length = operand.shape[2],
              .hop = is_signal ? 1 : lesser(hop, signal[2]),
              .parts = static_cast<int>(operand.shape[3])};
    builder.bind_outer(tensor.memory, slot, {}, scalar_bytes(operand.scalar));
  };
  bind(arguments.source, source, 0, !is_up);
  bind(arguments.target, target, 1, is_up);
  builder.bind_outer(arguments.spans, 2, {}, sizeof(int64));

  const int64 length = source.shape[2];
  arguments.scales = coefficients[0];
  arguments.rows = signal[1];
  arguments.tiles = ceil_div(length, kGapTile);
  arguments.rows_per_job =
      static_cast<int>(greater<int64>(kGapTile / round_up(length, kGapThreads), 1));
  arguments.jobs =
      source.shape[0] * ceil_div(arguments.rows, arguments.rows_per_job) * arguments.tiles;
  arguments.is_up = is_up;

  const Launch launch = builder.finish({
      .header = "continuous/gaps.cuh",
      .kernel = instantiate("mark_gaps", source.scalar, target.scalar),
      .blocks = lesser(arguments.jobs, limits.blocks_per_launch),
      .threads = kGapThreads,
      .shared_bytes = kGapTile,
      .summary = std::to_string(arguments.rows_per_job) + " rows a block",
  });
  return {.launches = {launch}, .given_slots = 3};
}

}  // namespace ptwt
