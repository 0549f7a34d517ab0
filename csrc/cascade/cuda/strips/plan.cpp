// Plans the kernels of strips_down.cuh and strips_up.cuh. arguments.h describes the family.
#include "actions/plan.hpp"
#include "cascade/cuda/folds.hpp"
#include "cascade/cuda/planner.hpp"
#include "cascade/cuda/strips/axes.hpp"
#include "common/algorithms.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {
namespace {

// Results with more lanes than this fill sectors without being staged.
constexpr int kMostStagedLanes = 7;
// A column has so many groups, each of so many bytes.
constexpr int kGroups = 4;
constexpr int kGroupBytes = 16;
// The pairs of a chunk. An odd number keeps a warp off each other's banks, and with more than
// kGroups a block needs no more threads for its chunks than for its columns.
constexpr int kChunk = 5;
// A team copies about so many bytes. Finding a run takes it as long as copying a few thousand.
constexpr int kBytesPerTeam = 9000;

const Operand& operand_of(const Step& step, int number) {
  return number == kStripSignal ? step.signal : step.bands[number];
}

// The numbers of the tensors that the kernel writes.
std::vector<int> results_of(const Step& step) {
  return step.is_down() ? std::vector{0, 1, 2, 3} : std::vector{kStripSignal};
}

// The stride of a tensor along y (0) or x (1), in elements.
int64 stride_of(const Step& step, int number, int axis) {
  return operand_of(step, number).strides[step.axes[axis].axis()];
}

int bytes_of(const Step& step, int number) {
  return scalar_bytes(step.scalar_of(operand_of(step, number)));
}

class StripsPlanner {
 public:
  StripsPlanner(int lanes, bool stages, const Step& step, const Part& part,
                const DeviceLimits& limits)
      : lanes_(lanes),
        stages_(stages),
        step_(step),
        part_(part),
        limits_(limits),
        builder_(step, part) {
    y_ = describe_axis(step.geometry(0), step.is_down());
    x_ = describe_axis(step.geometry(1), step.is_down());
    y_.pairs_per_piece = kGroups * kGroupBytes / real_bytes(step.scalar) / 2;
    y_.pieces = make_divisor(ceil_div(y_.pairs.size(), y_.pairs_per_piece));
    vector_ = samples_per_vector();
    if (!step.is_down()) describe_zone(arguments_.zone, x_, vector_);
  }

  // Returns nothing if so many lanes do not fit the step or the device.
  std::optional<Launch> plan(actions::StepActionPlanner* acting) {
    if (!cut_x()) return std::nullopt;

    // Put as many items side by side as the threads and shared memory allow. Fewer items can need
    // more memory, if their staging no longer overlays the cells. So the final number is tested.
    const int64 tiles = int64{y_.pieces.value} * x_.pieces.value;
    int most_items = kStripThreads / item_threads_;
    int64 blocks;
    do {
      blocks = builder_.bind_batch(lanes_, most_items--, tiles, limits_);
    } while (lay_out(arguments_.batch.items_per_block) > limits_.shared_bytes_per_block);
    const int items = arguments_.batch.items_per_block;
    arguments_.items_per_block = make_divisor(items);
    const int shared_bytes = lay_out(items);
    if (stages_) share_copies(items);
    for (int number = 0; number < kStripTensors; ++number) bind(number, blocks);
    builder_.bind_taps(y_.taps, step_.axes[0], y_.geometry.filter_length);
    builder_.bind_taps(x_.taps, step_.axes[1], x_.geometry.filter_length);

    const std::string family = step_.is_down() ? "strips_down" : "strips_up";
    const std::string shape = instantiate("StripShape", step_.scalar_of(step_.signal), step_.scalar,
                                          lanes_, resident_blocks(acting), vector_, stages_,
                                          filter_type(step_.axes[0], y_.pairs_per_piece),
                                          filter_type(step_.axes[1], kChunk));
    const bool has_anchors = y_.geometry.extrapolates || x_.geometry.extrapolates;
    Launch launch = builder_.finish({
        .header = "cascade/cuda/strips/" + family + ".cuh",
        .kernel = instantiate(family, shape, step_.is_down() ? has_anchors : has_folds(step_),
                              acting ? acting->action.type() : "ptwt::actions::NoAction"),
        .blocks = blocks,
        .threads = threads(items),
        .shared_bytes = shared_bytes,
        .summary = std::to_string(items) + " strips of " + std::to_string(2 * y_.pairs_per_piece) +
                   "x" + std::to_string(2 * longest_piece(x_)) + " a block",
    });
    return acting ? acting->attach(std::move(launch), arguments_, step_, tiles) : launch;
  }

 private:
  int threads(int items) const { return round_up(items * item_threads_, 32); }

  // So many blocks should share a multiprocessor. That is the most that leave a thread the
  // registers for its two columns. Samples of a half type that are loaded as vectors take half as
  // many. Going up, long filters need fewer registers, unless the kernel also folds or acts.
  int resident_blocks(bool acts) const {
    const int length = longest_filter(step_);
    if (real_bytes(step_.scalar) > 4) return step_.is_down() || length > 8 ? 2 : 3;
    if (bytes_of(step_, kStripSignal) == 2 && vector_ == 2 && length <= 8 && !acts) return 4;
    const bool only_goes_up = !step_.is_down() && !has_folds(step_) && !acts;
    return length > 16 && !only_goes_up ? 2 : 3;
  }

  // The rows that a strip has of each result, and the elements in each.
  int result_rows() const { return (step_.is_down() ? 1 : 2) * y_.pairs_per_piece; }
  int result_width() const {
    const int pairs = longest_piece(x_);
    return lanes_ * (step_.is_down() ? pairs : lesser(2 * pairs, x_.geometry.length));
  }

  // A thread moves two samples at once if every row is made of aligned vectors of two. Going down,
  // a margin that wraps must then lie within one turn of the signal. Going up, each pair has to be
  // such a vector, so it has to begin at an even sample.
  int samples_per_vector() const {
    const Axis<int>& x = x_.geometry;
    const bool has_vectors = lanes_ == 1 && x.length % 2 == 0 && x.length >= x.filter_length &&
                             (step_.is_down() || x.shift % 2 == 0) &&
                             part_.has_vectors(step_, step_.signal, 2);
    return has_vectors ? 2 : 1;
  }

  // Cuts x into the fewest pieces that fit a block. A piece has to be longer than its halo. Those
  // at the ends then also hold all that a margin is made from or folds onto.
  bool cut_x() {
    const int half_filter = x_.geometry.filter_length / 2;
    const int most_pairs = kStripThreads / lanes_;
    // A long axis would take many turns if it gained only one piece in each.
    for (int pieces = ceil_div(x_.pairs.size(), most_pairs + half_filter);;
         pieces += 1 + pieces / 64) {
      cut_evenly(x_, pieces);
      if (pieces > 1 && x_.pairs_per_piece <= half_filter) return false;
      seat_threads();
      if (item_threads_ <= kStripThreads && lay_out(1) <= limits_.shared_bytes_per_block) {
        return true;
      }
    }
  }

  // Finds how many cells and threads one item needs.
  void seat_threads() {
    const Axis<int>& x = x_.geometry;
    const int pairs = longest_piece(x_);
    const bool crosses = !step_.is_down() && x.folds && x.wraps && x_.pieces.value > 1;
    arguments_.zone.far_cells = crosses ? x.filter_length / 2 : 0;
    const int cells = pairs + x.filter_length / 2 - 1 + arguments_.zone.far_cells;
    arguments_.cells_per_item = cells;

    int loaders = cells;
    if (step_.is_down()) {
      // Margins that wrap are loaded, because their samples may belong to another block. Others are
      // loaded only if they are plain copies and take no further warp, which saves a barrier.
      // A vector cannot load them, because it cannot mirror or repeat a sample.
      const int within = lesser(cells, ceil_div(x.length, 2));
      const auto warps = [&](int count) { return ceil_div(count * lanes_, 32); };
      const bool is_free = x.only_copies && vector_ == 1 && warps(cells) == warps(within);
      arguments_.loads_margins = x.wraps || is_free;
      arguments_.makes_margins = !arguments_.loads_margins || !x.only_copies;
      if (!arguments_.loads_margins) loaders = within;
      // Vectors begin at even positions, so they may begin one before the piece.
      const bool is_cut = arguments_.loads_margins || x_.pieces.value > 1;
      loaders += vector_ == 2 && is_cut && x.shift % 2 != 0;
    }
    const int chunks = ceil_div(pairs, kChunk);
    arguments_.loaders = make_divisor(loaders);
    arguments_.chunks = make_divisor(chunks);
    item_threads_ = greater(loaders, chunks * kGroups) * lanes_;
  }

  // Places all that a block of so many items has in shared memory, and returns its size in bytes.
  int lay_out(int items) {
    arguments_.weights_offset = sizeof(StripHead) + items * kStripTensors * sizeof(Corner);
    const int weights =
        has_folds(step_) ? 2 * y_.geometry.filter_length * kGroups * kGroupBytes : 0;
    arguments_.cells_offset = arguments_.weights_offset + weights;
    // The last chunk may read beyond the last cell.
    const int spare = round_up(longest_piece(x_), kChunk) - longest_piece(x_);
    const int cells = (items * arguments_.cells_per_item + spare) * lanes_;
    const int cells_end = arguments_.cells_offset + cells * (2 * kGroups + 1) * kGroupBytes;
    if (!stages_) return cells_end;

    // The staging can overlay the cells if no thread has more than one task of the zone.
    Staging& staging = arguments_.staging;
    const int zone_tasks = items * arguments_.zone.slots.value * kGroups * lanes_;
    staging.overlays_cells = zone_tasks <= threads(items);
    const int start = staging.overlays_cells ? arguments_.cells_offset : cells_end;
    staging.item_bytes = 0;
    for (const int number : results_of(step_)) {
      // A staged row has the same place within a vector as it has in global memory. The pitch keeps
      // that from row to row, and a spare vector lets the first row begin at any place.
      StripTensor& tensor = arguments_.tensor[number];
      const int bytes = bytes_of(step_, number), width = result_width() * bytes;
      tensor.pitch =
          width + ((stride_of(step_, number, 0) * bytes - width) & (kStagedVectorBytes - 1));
      tensor.staging = start + staging.item_bytes;
      staging.item_bytes +=
          round_up(result_rows() * tensor.pitch, kStagedVectorBytes) + kStagedVectorBytes;
    }
    // copy_run() reads up to a batch beyond the end of a run.
    const int overrun = kStagingTeam * kStagingBatch * kStagedVectorBytes;
    return greater(cells_end, start + items * staging.item_bytes + overrun);
  }

  // Gives each run as many teams as it keeps busy, if the block has them.
  void share_copies(int items) {
    const std::vector<int> results = results_of(step_);
    const bool is_flat = x_.pieces.value == 1 && all_of(results, [&](int number) {
                           return stride_of(step_, number, 0) == result_width();
                         });
    const int runs = is_flat ? 1 : result_rows();
    const int all_runs = items * static_cast<int>(results.size()) * runs;
    const int bytes = result_rows() / runs * result_width() * bytes_of(step_, results.back());
    const int teams = greater(
        lesser(ceil_div(bytes, kBytesPerTeam), threads(items) / kStagingTeam / all_runs), 1);
    arguments_.staging.runs = make_divisor(runs);
    arguments_.staging.teams_per_run = make_divisor(teams);
    arguments_.staging.threads = lesser(all_runs * teams * kStagingTeam, threads(items));
  }

  void bind(int number, int64 blocks) {
    StripTensor& tensor = arguments_.tensor[number];
    const Operand& operand = operand_of(step_, number);
    const bool is_signal = number == kStripSignal;
    builder_.bind(tensor.view, operand, is_signal ? vector_ : 1);
    const int bytes = tensor.element_bytes = bytes_of(step_, number);
    tensor.row_bytes = static_cast<unsigned>(stride_of(step_, number, 0) * bytes);
    tensor.column_bytes = static_cast<unsigned>(stride_of(step_, number, 1) * bytes);
    tensor.lane_bytes = static_cast<unsigned>(part_.lanes.stride(operand.strides) * bytes);

    if (is_signal != step_.is_down()) return;
    const Axis<int>&y = y_.geometry, &x = x_.geometry;
    const Sizes lengths =
        is_signal ? Sizes{y.length, x.length} : Sizes{y.band_length, x.band_length};
    tensor.ahead = plan_read_ahead(step_, part_, operand, lengths, blocks, limits_);
  }

  const int lanes_;  // of one block
  const bool stages_;
  const Step& step_;
  const Part& part_;
  const DeviceLimits& limits_;
  LaunchBuilder<StripsArguments> builder_;
  StripsArguments& arguments_ = builder_.arguments;
  StripAxis& y_ = arguments_.y;
  StripAxis& x_ = arguments_.x;
  int vector_;
  int item_threads_ = 0;
};

bool suits_strips(const Step& step, const Part& part) {
  // Longer filters than these take so many registers that a launch for each axis is faster.
  const int longest = real_bytes(step.scalar) > 4 ? 24 : kMaxStripTaps;
  if (step.axes.size() != 2 || step.levels != 1 || longest_filter(step) > longest ||
      !step.fits_32_bit_offsets()) {
    return false;
  }
  for (int number = 0; number < kStripTensors; ++number) {
    const int64 stride = std::max({stride_of(step, number, 0), stride_of(step, number, 1),
                                   part.lanes.stride(operand_of(step, number).strides)});
    if (stride * bytes_of(step, number) > kMaxOffset) return false;
  }
  return true;
}

// Whether the rows of all results are contiguous, with so few lanes that they should be staged.
bool can_stage(const Step& step, const Part& part) {
  const int64 lanes = part.lanes.size;
  return lanes <= kMostStagedLanes && all_of(results_of(step), [&](int number) {
           return stride_of(step, number, 1) == lanes &&
                  (lanes == 1 || part.lanes.stride(operand_of(step, number).strides) == 1);
         });
}

// The lanes of a block that does not stage. More lanes leave it fewer columns, and so a larger
// share of halo. With a short filter that is worth filling a whole line of the cache.
int direct_lanes(const Step& step, const Part& part) {
  const int usual = widest_lanes(step, part);
  const bool takes_more =
      longest_filter(step) <= 4 && usual < 32 && part.lanes.size % (2 * usual) == 0;
  return part.lanes.size == 1 ? 1 : takes_more ? 2 * usual : usual;
}

}  // namespace

std::optional<Launch> plan_strips(const Step& step, const Part& part, const DeviceLimits& limits,
                                  actions::StepActionPlanner* acting) {
  if (!suits_strips(step, part)) return std::nullopt;

  // Take the most lanes that fit.
  bool stages = can_stage(step, part);
  int lanes = stages ? static_cast<int>(part.lanes.size) : direct_lanes(step, part);
  for (; lanes >= 1; lanes = fewer_lanes(lanes), stages = false) {
    if (auto launch = StripsPlanner(lanes, stages, step, part, limits).plan(acting)) return launch;
  }
  return std::nullopt;
}

}  // namespace ptwt
