// Plans the kernels of packet_rows.cuh. arguments.h describes the family.
#include <algorithm>
#include <numeric>
#include <utility>

#include "cascade/cuda/rows/plan.hpp"
#include "common/algorithms.hpp"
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
// A block takes up to this many lanes, as long as so many blocks still fit a multiprocessor.
constexpr int kMostLanes = 16;
constexpr int kBlocksOfLanes = 3;
// Blocks read so many bytes ahead for each multiprocessor, as in plan_read_ahead().
constexpr int64 kBytesAhead = 16384;
// With fewer levels, a launch for each level is as fast as one for each axis.
constexpr int kFewestLevelsByAxis = 3;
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

// The signal or the bands of a launch. The strides are those of each bit of an index, lowest first.
struct RowStack {
  Operand operand;
  Sizes band_strides;
  Sizes plane_strides;
};

// Whether the indices lie a fixed distance apart.
bool are_even(const Sizes& strides) {
  for (std::size_t bit = 0; bit < strides.size(); ++bit) {
    if (strides[bit] != strides[0] << bit) return false;
  }
  return true;
}

Sizes even_strides(int64 stride, int bits) {
  Sizes strides;
  for (int bit = 0; bit < bits; ++bit) strides.push_back(stride << bit);
  return strides;
}

// The strides of the index by which the kernel knows a band along one axis. That is its place in
// frequency order, and its path in any other.
Sizes strides_along(const Pass& pass, int axis) {
  if (pass.by_frequency) {
    return even_strides(pass.band_stride << pass.depth * pass.bit_of(axis), pass.levels);
  }
  Sizes strides;
  for (int bit = 0; bit < pass.levels; ++bit) strides.push_back(pass.path_offset(axis, 1 << bit));
  return strides;
}

// How the items of a block lie in a stack, which decides how they are best held and copied.
struct ItemLayout {
  int across = 1;           // see StackCopy::log_across
  bool are_joined = false;  // the rows of a band follow each other without gaps

  ItemLayout(const Step& step, const Part& part, const RowStack& stack, int length, int items) {
    const int64 item_stride = part.items.stride(stack.operand.strides);
    const int64 sample_stride = stack.operand.strides[step.axes[0].axis()];
    const bool has_bands = !stack.band_strides.empty();
    if (items == 1 || item_stride == 0) return;
    if (item_stride < sample_stride && (!has_bands || item_stride < stack.band_strides[0])) {
      across = lesser<int>(std::bit_ceil<unsigned>(items), kMostLanes);
    } else {
      are_joined = has_bands && sample_stride == 1 && item_stride == length;
    }
  }
};

// Places the rows of all levels for `items` items, and returns the elements that they take. The
// even levels share the first buffer, and the odd ones the second.
int place_rows(PacketRowsArguments& arguments, const std::vector<Extent>& extents, int vector,
               int items, const ItemLayout& signal, const ItemLayout& bands) {
  int sizes[2] = {0, 0};
  for (int level = 0; level <= arguments.levels; ++level) {
    const Extent& extent = extents[level];
    const bool is_last = level == arguments.levels;
    // The first and the last level are copied as vectors, or by warps that take a few positions of
    // several items. Windows move two elements at a time, so `parity` makes them begin at even
    // elements.
    const int across = level == 0 ? signal.across : is_last ? bands.across : 0;
    const int multiple = across == 1 ? vector : across == 0 ? 2 : greater(8 * vector / across, 2);
    const int parity = is_last ? 0 : arguments.level[level].axis.shift & 1;
    const int before = greater(-lesser(extent.written_begin, extent.read_begin) - parity, 0);
    const int width = extent.written_end - extent.written_begin;

    // An odd pitch spreads one position of many rows over the banks. The last level has no margins,
    // and its rows follow each other as they do in global memory.
    const auto odd = [&](int size) { return (ceil_div(size, multiple) | 1) * multiple; };
    const int pitch = !is_last ? odd(width) : bands.are_joined ? items * width : width;
    const int item_pitch = !is_last           ? pitch << level
                           : bands.are_joined ? width
                           : across > 1       ? odd(width << level)
                                              : width << level;
    const RowBuffer buffer{.offset = round_up(before, multiple) + parity, .pitch = pitch};
    arguments.level[level].item_shift = item_pitch - (pitch << level);
    const int size = buffer.offset + (items - 1) * item_pitch + ((1 << level) - 1) * pitch +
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

BitStrides spell(const Sizes& strides) {
  BitStrides spelt{.bits = static_cast<int>(strides.size())};
  std::copy(strides.begin(), strides.end(), spelt.stride);
  return spelt;
}

CopyLoop spell(const Loop& loop) {
  return {.count = make_divisor(loop.count),
          .global_stride = static_cast<unsigned>(loop.global_stride),
          .shared_stride = static_cast<int>(loop.shared_stride)};
}

// Plans the copy of one level's rows, with runs that follow global memory. Returns nothing if the
// offsets within a block need more than 32 bits.
std::optional<StackCopy> plan_copy(const PacketRowsArguments& arguments, const Step& step,
                                   const Part& part, const RowStack& stack, int threads) {
  const int level = static_cast<int>(stack.band_strides.size());
  const PacketLevel& rows = arguments.level[level];
  const RowBuffer buffer = rows.approximation_buffer;
  const Sizes uneven = are_even(stack.band_strides) ? Sizes{} : stack.band_strides;
  Loop items{arguments.batch.items_per_block, part.items.stride(stack.operand.strides),
             (buffer.pitch << level) + rows.item_shift};
  Loop middle{1 << level, level > 0 && uneven.empty() ? stack.band_strides[0] : 0, buffer.pitch};
  Loop run{rows.axis.length, stack.operand.strides[step.axes[0].axis()], 1};
  int64 reach = std::accumulate(uneven.begin(), uneven.end(), int64{0});
  for (const Loop& loop : {items, middle, run}) {
    if (loop.global_stride < 0) return std::nullopt;
    reach += (loop.count - 1) * loop.global_stride;
  }
  if (reach > kMaxOffset) return std::nullopt;

  // Join the bands into one run if they follow each other in both memories. If not, make the loop
  // with the smaller stride in global memory the innermost.
  const ItemLayout layout(step, part, stack, rows.axis.length, static_cast<int>(items.count));
  if (uneven.empty() && !layout.are_joined) {
    if (middle.global_stride == run.count * run.global_stride &&
        middle.shared_stride == run.count) {
      run.count *= std::exchange(middle.count, 1);
    } else if (middle.count > 1 && (run.count == 1 || middle.global_stride < run.global_stride)) {
      std::swap(middle, run);
    }
  }

  // Move vectors if all of them are whole and aligned, in both memories.
  const int vector = kRowVectorBytes / real_bytes(step.scalar);
  const auto is_whole = [&](int64 elements) { return elements % vector == 0; };
  const auto keeps_vectors = [&](const Loop& loop) {
    return loop.count == 1 || is_whole(loop.global_stride | loop.shared_stride);
  };
  const bool is_vectorised =
      run.global_stride == 1 && run.shared_stride == 1 && is_whole(run.count | buffer.offset) &&
      keeps_vectors(middle) && keeps_vectors(items) && all_of(uneven, is_whole) &&
      all_of(stack.plane_strides, is_whole) && part.is_aligned(step, stack.operand, vector);
  if (is_vectorised) run = {run.count / vector, vector, vector};

  // Choose the group. It grows if there are too few runs to keep all threads busy, but a run that
  // is long enough for a warp is left to one, so that its start is worked out only once.
  const int members = threads / layout.across;
  const int64 length = run.count * (layout.are_joined ? items.count : 1);
  const int64 turns = layout.are_joined ? 1 : ceil_div(items.count, layout.across);
  const int64 line = kLineBytes / (scalar_bytes(step.scalar) * (is_vectorised ? vector : 1));
  const int64 to_fill = ceil_div(int64{members}, turns * middle.count);
  const int64 wanted =
      std::max({lesser<int64>(length / kVectorsPerThread, layout.are_joined ? 32 : members),
                line / layout.across, to_fill});
  const int64 group = std::min({wanted, length, int64{members}});
  return StackCopy{.planes = spell(stack.plane_strides),
                   .items = spell(items),
                   .middle = spell(middle),
                   .run = spell(run),
                   .uneven = spell(uneven),
                   .log_across = std::countr_zero<unsigned>(layout.across),
                   .log_group = static_cast<int>(std::bit_width<uint64>(group)) - 1,
                   .is_vectorised = is_vectorised,
                   .joins_items = layout.are_joined};
}

// Plans how the blocks read ahead in the stack that they load. That matters most for columns, whose
// loads bring half a cache line each, so that too few bytes are in flight to wait for memory.
ReadAhead plan_ahead(const Step& step, const Part& part, const RowStack& stack, int length,
                     int64 blocks, const DeviceLimits& limits) {
  const Sizes& strides = stack.operand.strides;
  const int bytes = scalar_bytes(step.scalar);
  const auto reach = [&](const BatchAxis& each) { return (each.size - 1) * each.stride(strides); };

  // The blocks sweep through the stack in *rounds*: an outer index, or else the items of one block.
  // Each round has to follow the last in memory, and may have only small gaps.
  const bool has_outer = part.outer_count() > 1;
  int64 span = 1 + (length - 1) * strides[step.axes[0].axis()] + has_outer * reach(part.items);
  int64 elements = length * (has_outer ? part.items.size : 1);
  for (const Sizes* bits : {&stack.band_strides, &stack.plane_strides}) {
    span = std::accumulate(bits->begin(), bits->end(), span);
    elements <<= bits->size();
  }
  const int64 round_bytes = has_outer * span * bytes;
  bool is_dense = step.aligned && stack.operand.offset * bytes % 16 == 0;
  for (const BatchAxis& each : {has_outer ? part.outer[1] : part.items, part.outer[0]}) {
    is_dense &= each.size == 1 || each.stride(strides) >= span;
    span += reach(each);
    elements *= each.size;
  }
  is_dense &= span >= elements && span <= elements + elements / 8;

  // All of a round has to be under way before its first block starts.
  const int64 usual = kBytesAhead * limits.multiprocessors;
  const int64 distance = greater(usual, round_bytes + usual / 2);
  const int64 size = span * bytes / 16;
  if (!is_dense || round_bytes > 2 * usual || span * bytes <= distance || size > kMaxCount)
    return {};
  return {.size = static_cast<unsigned>(size),
          .part = static_cast<unsigned>(ceil_div(size << ReadAhead::kFractionBits, blocks)),
          .distance = static_cast<int>(ceil_div(distance * blocks, span * bytes))};
}

// The kernel has no lanes. They become its items, and the items become an outer axis.
std::optional<Part> with_items(const Part& part, const BatchAxis& items) {
  if (part.outer[0].size > 1) return std::nullopt;
  return Part{.outer = {part.outer[1], part.items}, .items = items};
}

// Plans the levels of a pass along the step's one axis.
std::optional<Launch> plan_rows_between(const Pass& pass, const Step& step, const Part& part,
                                        const RowStack& signal, const RowStack& bands,
                                        const DeviceLimits& limits) {
  const Axis<int> axis = step.geometry(0);
  if (axis.filter_length > kMaxTapsByValue || axis.length > kLongestRow) return std::nullopt;
  const int bytes = real_bytes(step.scalar);
  const int vector = kRowVectorBytes / bytes;
  const int pairs = axis.filter_length * bytes <= kLongFilterBytes ? 5 : 3;

  // Measure the levels.
  LaunchBuilder<PacketRowsArguments> builder(step, part);
  PacketRowsArguments& arguments = builder.arguments;
  arguments.planes = make_divisor(1 << bands.plane_strides.size());
  arguments.levels = step.levels;
  arguments.by_frequency = pass.by_frequency;
  arguments.first_parity = pass.parities >> pass.bit_of(step.axes[0].axis()) & 1;
  const std::vector<Extent> extents = measure_levels(arguments, step, pairs);
  const int table_bytes = row_table_bytes(step);
  const auto bytes_for = [&](int items) {
    const ItemLayout in_signal(step, part, signal, axis.length, items);
    const ItemLayout in_bands(step, part, bands, arguments.level[step.levels].axis.length, items);
    return place_rows(arguments, extents, vector, items, in_signal, in_bands) * bytes + table_bytes;
  };

  // Find the smallest block, and see whether it fits. Interleaved rows come several at a time.
  const Operand& result = step.is_down() ? bands.operand : signal.operand;
  const int64 item_stride = part.items.stride(result.strides);
  const bool are_lanes = item_stride > 0 && item_stride < result.strides[step.axes[0].axis()];
  int lanes = are_lanes ? kMostLanes : 1;
  const auto held = [&] { return static_cast<int>(lesser<int64>(lanes, part.items.size)); };
  while (lanes * scalar_bytes(step.scalar) > kLaneBytes &&
         kBlocksOfLanes * bytes_for(held()) > limits.shared_bytes_per_block) {
    lanes /= 2;
  }
  const int fewest_items = held();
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
  const int64 blocks = builder.bind_batch(1, most_items, arguments.planes.value, limits);
  const int items = arguments.batch.items_per_block;
  const int shared_bytes = bytes_for(items);
  arguments.tables_offset = shared_bytes - table_bytes;

  // Plan the two copies, and bind the taps.
  const auto bind = [&](StackCopy& copy, const RowStack& stack) {
    const std::optional<StackCopy> planned = plan_copy(arguments, step, part, stack, threads);
    if (!planned) return false;
    copy = *planned;
    builder.bind(copy.view, stack.operand, copy.is_vectorised ? vector : 1);
    return true;
  };
  if (!bind(arguments.signal, signal) || !bind(arguments.bands, bands)) return std::nullopt;
  const int loaded_length = arguments.level[step.is_down() ? 0 : step.levels].axis.length;
  arguments.ahead =
      plan_ahead(step, part, step.is_down() ? signal : bands, loaded_length, blocks, limits);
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
                 " signal and " + (arguments.bands.is_vectorised ? "the" : "no") + " bands" +
                 (arguments.ahead.size > 0 ? ", reading ahead" : ""),
  });
}

}  // namespace

std::optional<Launch> plan_packet_rows(const Pass& pass, const Step& step, const Part& part,
                                       const DeviceLimits& limits) {
  const std::optional<Part> own = part.lanes.size > 1 ? with_items(part, part.lanes) : part;
  if (!own) return std::nullopt;
  const RowStack bands{step.bands[0], strides_along(pass, step.axes[0].axis())};
  return plan_rows_between(pass, step, *own, {step.signal}, bands, limits);
}

std::optional<Plan> plan_axis_by_axis(const Pass& pass, const Step& step, const Part& part,
                                      int given_slots, const DeviceLimits& limits) {
  const int y = step.axes[0].axis();
  const int x = step.axes[1].axis();
  Axis<int> last = step.geometry(0);
  for (int level = 1; level < step.levels; ++level) {
    last = Axis<int>(last.band_length, last.filter_length, last.mode);
  }
  const std::optional<Part> columns = with_items(part, {.axis = x, .size = step.shape[x]});
  const std::optional<Part> rows = with_items(part, {.axis = y, .size = last.band_length});

  // Two blocks have to hold their two buffers for as many columns as fill a sector.
  constexpr int kSector = 8;
  const int64 column_bytes = (int64{last.band_length} << step.levels) * real_bytes(step.scalar);
  if (step.levels < kFewestLevelsByAxis || !columns || part.lanes.size > 1 ||
      step.bands[0].strides[x] != 1 || 4 * kSector * column_bytes > limits.shared_bytes_per_block) {
    return std::nullopt;
  }

  // The scratch tensor has the axes (batch, planes, y, x), and rows that begin with a sector.
  Operand scratch{.slot = given_slots, .strides = Sizes(step.shape.size())};
  scratch.strides[x] = 1;
  scratch.strides[y] = round_up(step.shape[x], kSector);
  const Sizes plane_strides = even_strides(last.band_length * scratch.strides[y], step.levels);
  int64 size = plane_strides[0] << step.levels;
  for (const BatchAxis& each : {part.items, part.outer[1]}) {
    if (each.axis >= 0) scratch.strides[each.axis] = size;
    size *= each.size;
  }

  // The second launch begins with what the first has written last.
  Step along_y = step;
  Step along_x = step;
  along_y.axes = {step.axes[0]};
  along_x.axes = {step.axes[1]};
  (step.is_down() ? along_x : along_y).is_backwards = true;
  std::optional<Launch> launches[] = {
      plan_rows_between(pass, along_y, *columns, {step.signal}, {scratch, plane_strides}, limits),
      plan_rows_between(pass, along_x, *rows, {scratch, {}, plane_strides},
                        {step.bands[0], strides_along(pass, x), strides_along(pass, y)}, limits)};
  const auto fits = [&](const auto& each) {
    return each && each->blocks <= limits.blocks_per_launch;
  };
  if (!all_of(launches, fits)) return std::nullopt;
  if (!step.is_down()) std::swap(launches[0], launches[1]);
  return Plan{.launches = {*launches[0], *launches[1]},
              .given_slots = given_slots,
              .scratch_sizes = {size}};
}

}  // namespace ptwt
