// Plans the kernels of packet_rows.cuh. arguments.h describes the family.
#include <algorithm>
#include <utility>

#include "cascade/cuda/rows/plan.hpp"
#include "packets/planner.hpp"
#include "packets/rows/arguments.h"

namespace ptwt {
namespace {

// Shared memory for each thread, which gives 128 threads about 16 KB of signal.
constexpr int kSharedBytesPerThread = 304;
constexpr int kFewestThreads = 128;
// More threads share a longer row, since fewer such blocks fit a multiprocessor.
constexpr int kMostThreads = 512;
// A filter of more bytes than this leaves registers for chunks of 3 pairs, and not of 5.
constexpr int kLongFilterBytes = 160;
// Rows that are interleaved in memory are fused only if a block can take this many bytes of lanes.
constexpr int kLaneBytes = 16;
// Each thread of a group moves about this many vectors of a run, but a group covers a cache line.
constexpr int kVectorsPerThread = 4;
constexpr int kLineBytes = 128;
constexpr int kLongestRow = 32000;  // RowMargin counts in 16 bits

// The positions of a level's rows that the kernel touches. Only those that it writes need room of
// their own. What it reads beyond them may be another row's, and is ignored.
struct Extent {
  int written_begin;
  int written_end;
  int read_begin;
  int read_end;
};

// Sets the axis, the chunks and the fold of each level, and returns the extents of their rows.
std::vector<Extent> measure_levels(PacketRowsArguments& arguments, const Step& step, int pairs) {
  std::vector<Extent> extents;
  Axis<int> axis = step.geometry(0);
  const int history = axis.filter_length / 2 - 1;
  Extent next{0, axis.length, 0, axis.length};
  for (int level = 0; level < step.levels; ++level) {
    // Going down, the level makes all coefficients. Going up, it makes the pairs that hold samples,
    // and also those of the margins if it folds.
    const bool is_cropped = !step.is_down() && !axis.folds;
    const int first_pair = is_cropped ? axis.pair_of(0) : 0;
    const int end_pair = is_cropped       ? axis.pair_of(axis.length - 1) + 1
                         : step.is_down() ? axis.band_length
                                          : axis.band_length + history;
    const int chunks = ceil_div(end_pair - first_pair, pairs);
    const int padded_end = first_pair + chunks * pairs;  // the last chunk runs past the end
    arguments.level[level].axis = axis;
    arguments.level[level].chunks = make_divisor(chunks);
    if (!step.is_down()) arguments.fold[level] = plan_fold(axis);

    // The level's own rows hold its margins. The windows read on beyond them going down, and beyond
    // the next level's rows going up.
    Extent& own = extents.emplace_back(next);
    own.written_begin = axis.shift + 2 * first_pair;
    own.written_end = step.is_down() ? axis.end_position : axis.shift + 2 * padded_end;
    next = {0, axis.band_length, 0, axis.band_length};
    if (step.is_down()) {
      own.read_end = axis.shift + 2 * (padded_end + history);
    } else {
      next.read_begin = first_pair - history;
      next.read_end = padded_end;
    }
    axis = Axis<int>(axis.band_length, axis.filter_length, axis.mode);
  }
  arguments.level[step.levels].axis = axis;
  extents.push_back(next);
  return extents;
}

// Places the rows of all levels for `items` items, and returns the elements that they take. The
// even levels share the first buffer, and the odd ones the second.
int place_rows(PacketRowsArguments& arguments, const std::vector<Extent>& extents, int vector,
               int items) {
  int sizes[2] = {0, 0};
  for (int level = 0; level <= arguments.levels; ++level) {
    const Extent& extent = extents[level];
    const bool is_last = level == arguments.levels;
    // The first and the last level are copied as vectors. Windows move two elements at a time, so
    // `parity` makes them begin at even elements.
    const int multiple = level == 0 || is_last ? vector : 2;
    const int parity = is_last ? 0 : arguments.level[level].axis.shift & 1;
    const int before = greater(-lesser(extent.written_begin, extent.read_begin) - parity, 0);
    const int width = extent.written_end - extent.written_begin;
    // An odd pitch spreads one position of many rows over the banks.
    const RowBuffer buffer{.offset = round_up(before, multiple) + parity,
                           .pitch = is_last ? width : (ceil_div(width, multiple) | 1) * multiple};
    const int size = buffer.offset + ((items << level) - 1) * buffer.pitch +
                     greater(extent.written_end, extent.read_end);
    sizes[level % 2] = greater(sizes[level % 2], round_up(size, vector));
    arguments.level[level].approximation_buffer = buffer;
  }
  for (int level = 1; level <= arguments.levels; level += 2) {
    arguments.level[level].approximation_buffer.offset += sizes[0];
  }
  return sizes[0] + sizes[1];
}

// A CopyLoop while it is being planned.
struct Loop {
  int64 count;
  int64 global_stride;
  int64 shared_stride;
};

// Plans the copy of one level's rows, with runs that follow global memory. Returns nothing if the
// offsets within a block need more than 32 bits.
std::optional<StackCopy> plan_copy(const PacketRowsArguments& arguments, const Step& step,
                                   const Part& part, const Operand& operand, int level,
                                   int64 band_stride, int threads) {
  const RowBuffer buffer = arguments.level[level].approximation_buffer;
  Loop outer{arguments.batch.items_per_block, part.items.stride(operand.strides),
             buffer.pitch << level};
  Loop middle{1 << level, band_stride, buffer.pitch};
  Loop run{arguments.level[level].axis.length, operand.strides[step.axes[0].axis()], 1};
  int64 reach = 0;
  for (const Loop& loop : {outer, middle, run}) {
    if (loop.global_stride < 0) return std::nullopt;
    reach += (loop.count - 1) * loop.global_stride;
  }
  if (reach > kMaxOffset) return std::nullopt;

  // Join the bands into one run if they follow each other in both memories. Then make the loop with
  // the smallest stride in global memory the innermost.
  if (middle.global_stride == run.count * run.global_stride && middle.shared_stride == run.count) {
    run.count *= std::exchange(middle.count, 1);
  }
  const auto lies_inside_run = [&](const Loop& loop) {
    return loop.count > 1 && (run.count == 1 || loop.global_stride < run.global_stride);
  };
  if (lies_inside_run(middle)) std::swap(middle, run);
  const bool runs_over_items = outer.global_stride > 0 && lies_inside_run(outer);
  if (runs_over_items) std::swap(outer, run);

  // Move vectors if all of them are whole and aligned, in both memories.
  const int vector = kRowVectorBytes / real_bytes(step.scalar);
  const auto keeps_vectors = [&](const Loop& loop) {
    return loop.count == 1 || (loop.global_stride | loop.shared_stride) % vector == 0;
  };
  const bool is_vectorised = !runs_over_items && run.global_stride == 1 && run.shared_stride == 1 &&
                             (run.count | buffer.offset) % vector == 0 && keeps_vectors(middle) &&
                             keeps_vectors(outer) && part.is_aligned(step, operand, vector);
  if (is_vectorised) run = {run.count / vector, vector, vector};

  // Choose the group. It grows if there are too few runs to keep all threads busy.
  const int64 line = kLineBytes / (scalar_bytes(step.scalar) * (is_vectorised ? vector : 1));
  const int64 to_fill = ceil_div(int64{threads}, outer.count * middle.count);
  const int64 group = lesser(std::max({run.count / kVectorsPerThread, line, to_fill}), run.count);
  const auto spell = [](const Loop& loop) {
    return CopyLoop{.count = make_divisor(loop.count),
                    .global_stride = static_cast<unsigned>(loop.global_stride),
                    .shared_stride = static_cast<int>(loop.shared_stride)};
  };
  return StackCopy{
      .outer = spell(outer),
      .middle = spell(middle),
      .run = spell(run),
      .log_group = static_cast<int>(std::bit_width<uint64>(lesser<int64>(group, threads))) - 1,
      .is_vectorised = is_vectorised,
      .runs_over_items = runs_over_items};
}

}  // namespace

std::optional<Launch> plan_packet_rows(const Pass& pass, const Step& step, Part part,
                                       const DeviceLimits& limits) {
  const Axis<int> axis = step.geometry(0);
  if (axis.filter_length > kMaxTapsByValue || axis.length > kLongestRow) return std::nullopt;
  const int bytes = real_bytes(step.scalar);
  const int vector = kRowVectorBytes / bytes;
  const int pairs = axis.filter_length * bytes <= kLongFilterBytes ? 5 : 3;

  // The kernel has no lanes. They become its items, and the items become an outer axis.
  const int fewest_items =
      static_cast<int>(lesser<int64>(part.lanes.size, kLaneBytes / scalar_bytes(step.scalar)));
  if (part.lanes.size > 1) {
    if (part.outer[0].size > 1) return std::nullopt;
    part = {.outer = {part.outer[1], part.items}, .items = part.lanes};
  }

  // Measure the levels, and see whether the smallest block fits.
  LaunchBuilder<PacketRowsArguments> builder(step, part);
  PacketRowsArguments& arguments = builder.arguments;
  arguments.levels = step.levels;
  arguments.by_frequency = pass.by_frequency;
  arguments.first_parity = pass.parities;
  const std::vector<Extent> extents = measure_levels(arguments, step, pairs);
  const int table_bytes = row_table_bytes(step);
  const auto bytes_for = [&](int items) {
    return place_rows(arguments, extents, vector, items) * bytes + table_bytes;
  };
  if (bytes_for(fewest_items) > limits.shared_bytes_per_block) return std::nullopt;

  // Choose the threads for the size of the smallest block, and then fill their budget with items.
  int threads = kFewestThreads;
  // With taps in memory or long windows, a thread needs more registers than the largest block
  // allows.
  const bool is_lean = pairs == 5 && !step.axes[0].taps_in_memory();
  while (threads < (is_lean ? kMostThreads : kMostThreads / 2) &&
         2 * bytes_for(fewest_items) > 3 * threads * kSharedBytesPerThread) {
    threads *= 2;
  }
  const int budget = lesser(threads * kSharedBytesPerThread, limits.shared_bytes_per_block);
  int most_items = fewest_items;
  while (bytes_for(most_items + fewest_items) <= budget) most_items += fewest_items;
  const int64 blocks = builder.bind_batch(1, most_items, 1, limits);
  const int items = arguments.batch.items_per_block;
  const int shared_bytes = bytes_for(items);
  arguments.tables_offset = shared_bytes - table_bytes;

  // Plan the two copies, and bind the taps.
  const auto bind = [&](StackCopy& copy, const Operand& operand, int level) {
    const auto planned = plan_copy(arguments, step, part, operand, level,
                                   level == 0 ? 0 : pass.band_stride, threads);
    if (!planned) return false;
    copy = *planned;
    builder.bind(copy.view, operand, copy.is_vectorised ? vector : 1);
    return true;
  };
  if (!bind(arguments.signal, step.signal, 0) ||
      !bind(arguments.bands, step.bands[0], step.levels)) {
    return std::nullopt;
  }
  builder.bind_taps(arguments.taps, step.axes[0], axis.filter_length);

  return builder.finish({
      .header = "packets/rows/packet_rows.cuh",
      .kernel = instantiate(step.is_down() ? "packet_rows_down" : "packet_rows_up", step.scalar,
                            threads, filter_type(step.axes[0], pairs)),
      .blocks = blocks,
      .threads = threads,
      .shared_bytes = shared_bytes,
      .summary = std::to_string(step.levels) + " levels, " + std::to_string(items) +
                 " rows a block, vectors for " + (arguments.signal.is_vectorised ? "the" : "no") +
                 " signal and " + (arguments.bands.is_vectorised ? "the" : "no") + " bands",
  });
}

}  // namespace ptwt
