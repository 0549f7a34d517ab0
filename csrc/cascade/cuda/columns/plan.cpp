// Plans the kernels of columns.cuh. arguments.h describes the family.
#include "cascade/cuda/columns/arguments.h"
#include "cascade/cuda/planner.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {
namespace {

// With fewer lanes, the accesses of a warp are no longer one run of memory.
constexpr int kFewestLanes = 32;
constexpr int kMostRegistersOfFilter = 168;

// Estimates the registers that a thread needs for its filter. It holds one pending sum for each
// tap, and the taps of both bands. Fixed taps first fill the uniform registers, which a warp
// shares.
int registers_of_filter(const Step& step) {
  constexpr int kUniformRegisters = 48;
  const int words = step.axes[0].filter->filter_length * real_bytes(step.scalar) / 4;
  return words + greater(2 * words - (step.axes[0].taps_in_memory() ? 0 : kUniformRegisters), 0);
}

bool suits_columns(const Step& step, const Part& part) {
  // The rows family is as fast for short filters, except in half types, and folds short axes
  // faster.
  const Axis<int64> axis = step.geometry<int64>(0);
  const bool is_faster = (axis.filter_length > 8 || scalar_bytes(step.scalar) == 2) &&
                         (step.is_down() || !axis.folds || axis.length >= 3 * axis.filter_length);
  return is_faster && step.levels == 1 && part.lanes.size >= kFewestLanes &&
         part.items.size * part.lanes.size >= kColumnsThreads &&
         part.items.size * part.lanes.size <= kMaxCount &&
         registers_of_filter(step) <= kMostRegistersOfFilter && step.fits_32_bit_offsets() &&
         (!step.is_down() || step.bands_have_same_strides());
}

// Chooses the pairs of a piece. Each piece first reads `history` pairs for nothing, which favours
// long pieces, while short ones keep the GPU full until the end. One piece of all columns takes
// `blocks_across` blocks, and the GPU runs `at_once` blocks at a time.
int piece_length(int pairs, int history, int per_slide, int64 blocks_across, int64 at_once) {
  const auto pieces_for = [&](int64 blocks) { return ceil_div(blocks, blocks_across); };
  // Aim for 40 waves of blocks, as far as the history stays cheap, and at least fill half the GPU.
  const int64 cheap = pairs / greater(2 * history, 2 * per_slide);
  const int64 pieces = greater(lesser(pieces_for(40 * at_once), cheap), pieces_for(at_once / 2));

  // Make the pieces even, and let each fill whole slides that fit the table.
  const int longest = kMaxColumnPositions / 2 / per_slide * per_slide - history;
  const int even = ceil_div(pairs, greater<int64>(pieces, ceil_div(pairs, longest)));
  return round_up(even + history, per_slide) - history;
}

}  // namespace

std::optional<Launch> plan_columns(const Step& step, const Part& part, const DeviceLimits& limits) {
  if (!suits_columns(step, part)) return std::nullopt;
  const Axis<int> axis = step.geometry(0);
  const int bytes = real_bytes(step.scalar);
  const int shared_bytes =
      step.is_down()
          ? sizeof(PositionTable<kMaxColumnPositions>)
          : axis.folds * axis.filter_length * (4 * sizeof(ColumnEnd) + 2 * kColumnsThreads * bytes);
  if (shared_bytes > limits.shared_bytes_per_block) return std::nullopt;

  // Estimate the registers, and from them how many blocks fit a multiprocessor.
  const int per_slide = 32 / bytes;
  const int registers = (!step.is_down() && axis.folds ? 80 : 64) + registers_of_filter(step);
  const int resident = resident_blocks(registers, kColumnsThreads);

  // Share out the columns and their pieces, and bind the tensors.
  LaunchBuilder<ColumnsArguments> builder(step, part);
  ColumnsArguments& arguments = builder.arguments;
  arguments.batch = {.items = 1,
                     .items_per_block = 1,
                     .item_blocks = make_divisor(1),
                     .outer_minor = make_divisor(part.outer[1].size),
                     .is_backwards = step.is_backwards};
  arguments.axis = axis;
  arguments.columns = static_cast<int>(part.items.size * part.lanes.size);
  arguments.lanes = make_divisor(part.lanes.size);
  arguments.column_blocks = make_divisor(ceil_div(arguments.columns, kColumnsThreads));
  arguments.pairs = pairs_of(axis, step.is_down());
  const int64 blocks_across = part.outer_count() * arguments.column_blocks.value;
  arguments.pairs_per_piece =
      piece_length(arguments.pairs.count, axis.filter_length / 2 - 1, per_slide, blocks_across,
                   int64{resident} * limits.multiprocessors);
  arguments.pieces = make_divisor(ceil_div(arguments.pairs.count, arguments.pairs_per_piece));
  builder.bind(arguments.signal, step.signal);
  for (int band = 0; band < 2; ++band) builder.bind(arguments.band[band], step.bands[band]);
  builder.bind_taps(arguments.taps, step.axes[0], axis.filter_length);

  const std::string filter = filter_type(step.axes[0], per_slide);
  return builder.finish({
      .header = "cascade/cuda/columns/columns.cuh",
      .kernel = step.is_down()
                    ? instantiate("columns_down", step.scalar, filter, resident)
                    : instantiate("columns_up", step.scalar, filter, resident, axis.folds),
      .blocks = blocks_across * arguments.pieces.value,
      .threads = kColumnsThreads,
      .shared_bytes = shared_bytes,
      .summary = std::to_string(arguments.pieces.value) + " pieces of " +
                 std::to_string(2 * arguments.pairs_per_piece),
  });
}

}  // namespace ptwt
