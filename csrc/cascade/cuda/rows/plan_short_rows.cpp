// Plans the kernels of short_rows.cuh. arguments.h describes them.
#include "cascade/cuda/planner.hpp"
#include "cascade/cuda/rows/arguments.h"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {
namespace {

constexpr int kThreads = 64;
// Fewer rows than this are done sooner by rows.cuh, where several threads share a row.
constexpr int kFewestRows = 64;
// At least this many blocks have to fit a multiprocessor, or too few loads are in flight.
constexpr int kFewestBlocks = 5;
constexpr int kLongestFilter = 24;

// Sets the length of each level and lists its margin positions. Returns false if there are too
// many.
bool list_margins(ShortRowsArguments& arguments, const Step& step) {
  Axis<int> axis = step.geometry(0);
  int count = 0;
  arguments.only_copies = true;
  for (int level = 0; level < step.levels; ++level) {
    for (int position = axis.shift; position < axis.end_position; ++position) {
      if (is_below(position, axis.length)) continue;
      const RowMargin margin = RowMargin::of(axis, position);
      if (!step.is_down() && margin.weight == 0) continue;
      if (count == kMaxShortRowMargins) return false;
      arguments.margin[count++] = margin;
    }
    arguments.only_copies &= axis.only_copies;
    arguments.level[level] = {.length = axis.length, .margins_end = count};
    axis = Axis<int>(axis.band_length, axis.filter_length, axis.mode);
  }
  arguments.level[step.levels].length = axis.length;
  return true;
}

// Sets the origin of each level in a thread's row, and returns the elements that the row needs.
// short_rows.cuh says why the levels may overlap.
int place_levels(ShortRowsArguments& arguments, const Step& step) {
  const int filter_length = step.axes[0].filter->filter_length;
  int size = 0;
  int origin = -arguments.shift;
  for (int level = 0; level < step.levels; ++level) {
    const int band_length = arguments.level[level + 1].length;
    const int start = origin + arguments.shift;
    size = greater(size, start + 2 * band_length + filter_length - 2);
    arguments.level[level].origin = origin;
    if (!step.is_down()) origin = greater(start + band_length - 1, -arguments.shift);
  }
  arguments.level[step.levels].origin = origin;
  return greater(size, origin + arguments.level[step.levels].length);
}

}  // namespace

std::optional<Launch> plan_short_rows(const Step& step, const Part& part,
                                      const DeviceLimits& limits) {
  const Axis<int> axis = step.geometry(0);
  if (part.lanes.size > 1 || part.items.size < kFewestRows || !step.counts_in_32_bits() ||
      axis.length > kThreads || axis.filter_length > kLongestFilter) {
    return std::nullopt;
  }
  for (const Operand* operand : step.operands()) {
    const int64 furthest =
        greater(part.items.stride(operand->strides), operand->strides[step.axes[0].axis()]);
    if (furthest > kMaxOffset / kThreads) return std::nullopt;
  }

  // Lay out a thread's row, and share out the batch.
  LaunchBuilder<ShortRowsArguments> builder(step, part);
  ShortRowsArguments& arguments = builder.arguments;
  arguments.levels = step.levels;
  arguments.shift = axis.shift;
  arguments.extrapolates = axis.extrapolates;
  if (!list_margins(arguments, step)) return std::nullopt;
  // An odd pitch spreads the threads over the banks.
  arguments.pitch = place_levels(arguments, step) | 1;
  const int64 blocks = builder.bind_batch(1, kThreads, 1, limits);
  const int items = arguments.batch.items_per_block;

  // Bind the tensors. The signal and the approximation lie in the threads' rows, and each detail
  // gets a buffer after those.
  int size = arguments.pitch;  // the elements that one row takes in all buffers so far
  const auto bind = [&](RowTensor& tensor, const Operand& operand, int level, bool is_detail) {
    const ShortRowLevel& own = arguments.level[level];
    tensor.buffer = is_detail ? RowBuffer{.offset = size * items, .pitch = own.length | 1}
                              : RowBuffer{.offset = own.origin, .pitch = arguments.pitch};
    if (is_detail) size += tensor.buffer.pitch;
    tensor.columns = make_divisor(own.length);
    const bool is_flat = tensor.buffer.pitch == own.length &&
                         operand.strides[step.axes[0].axis()] == 1 &&
                         part.items.stride(operand.strides) == own.length;
    tensor.way = is_flat ? RowWay::kFlat : RowWay::kAcross;
    tensor.log_warps = std::countr_zero(unsigned{kThreads / 32});
    builder.bind(tensor.view, operand);
  };
  bind(arguments.signal, step.signal, 0, false);
  for (int band = 0; band <= step.levels; ++band) {
    bind(arguments.band[band], step.bands[band], step.level_of(band), band > 0);
  }
  const int row_bytes = size * real_bytes(step.scalar);
  if (kFewestBlocks * kThreads * row_bytes > limits.shared_bytes_per_block) return std::nullopt;
  builder.bind_taps(arguments.taps, step.axes[0], axis.filter_length);

  return builder.finish({
      .header = "cascade/cuda/rows/short_rows.cuh",
      .kernel = instantiate(step.is_down() ? "short_rows_down" : "short_rows_up", step.scalar,
                            kThreads, filter_type(step.axes[0], 1)),
      .blocks = blocks,
      .threads = kThreads,
      .shared_bytes = items * row_bytes,
      .summary =
          std::to_string(step.levels) + " levels, " + std::to_string(items) + " rows a block",
  });
}

}  // namespace ptwt
