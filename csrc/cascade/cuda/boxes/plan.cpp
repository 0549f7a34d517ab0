// Plans the kernel of boxes.cuh. arguments.h describes the family and its buffers.
#include <map>
#include <numeric>
#include <span>

#include "cascade/cuda/boxes/arguments.h"
#include "cascade/cuda/planner.hpp"
#include "common/algorithms.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {
namespace {

constexpr int kThreads = 128;
constexpr int kLongestFilter = 20;
// A block takes as many items as fit this much shared memory.
constexpr int kWantedBytes = 32768;
// So many blocks have to fit a multiprocessor, or too few loads are in flight.
constexpr int kFewestBlocks = 3;

// The lengths of one band of one item, with x last.
struct Box {
  std::vector<int> lengths;

  // An odd pitch spreads the rows over the banks.
  int pitch() const { return lengths.back() | 1; }
  // The product of the lengths of the axes from `begin` up to `end`.
  int count(std::size_t begin, std::size_t end) const {
    return std::accumulate(&lengths[begin], &lengths[end], 1, std::multiplies{});
  }
  int rows() const { return count(0, lengths.size() - 1); }
  // The elements that the axes from `axis` on take in a buffer. That is the stride of the axis
  // before them.
  int size_from(std::size_t axis) const { return count(axis, lengths.size() - 1) * pitch(); }
};

// The position that end number `end` of a line stands for.
int position_of_end(const Axis<int>& axis, int end) {
  const int head = axis.filter_length - 2;
  return end < head ? axis.shift + end : axis.end_position - axis.filter_length + end - head;
}

// Chooses how many warps copy each of the tensors together. It is the fewest that still give all
// warps of the block a tensor, and that whole rows fill to at least three quarters.
void set_warps(std::span<BoxTensor> tensors) {
  int threads = 32;
  const auto fills = [&](const BoxTensor& each) {
    return each.rows.way == RowWay::kFlat ||
           4 * (threads % each.rows.columns.value) <= unsigned(threads);
  };
  while (threads < kThreads &&
         (threads * std::ssize(tensors) < kThreads || !all_of(tensors, fills))) {
    threads *= 2;
  }
  for (BoxTensor& each : tensors)
    each.rows.log_warps = static_cast<char>(std::countr_zero(threads / 32u));
}

class BoxesPlanner {
 public:
  BoxesPlanner(const Step& step, const Part& part) : step_(step), part_(part) {
    // Find the lengths after each pass, and so the size that each buffer needs.
    Box box;
    for (std::size_t axis = 0; axis < axes_; ++axis)
      box.lengths.push_back(step.geometry(axis).length);
    boxes_.push_back(box);
    for (int pass = 0; pass < passes_; ++pass) {
      box.lengths[axis_of(pass)] = geometry(pass).band_length;
      boxes_.push_back(box);
    }
    for (int stage = 0; stage <= passes_; ++stage) {
      int& size = buffer_sizes_[buffer_of(stage)];
      size = greater(size, bands_at(stage) * boxes_[stage].size_from(0));
    }
  }

  std::optional<Launch> plan(const DeviceLimits& limits) {
    // Choose the items of a block.
    const int item_bytes = offset_of(buffer_sizes_.size()) * real_bytes(step_.scalar);
    if (kFewestBlocks * item_bytes > limits.shared_bytes_per_block) return std::nullopt;
    const int wanted_bytes = lesser(kWantedBytes, limits.shared_bytes_per_block / kFewestBlocks);
    const int64 blocks = builder_.bind_batch(1, greater(wanted_bytes / item_bytes, 1), 1, limits);
    items_ = arguments_.batch.items_per_block;

    // Describe the passes, and tell each tensor where it lies in shared memory.
    arguments_.passes = passes_;
    arguments_.bands = static_cast<int>(step_.bands.size());
    for (int pass = 0; pass < passes_; ++pass) {
      if (!add_pass(pass)) return std::nullopt;
    }
    if (!bind(arguments_.tensor[0], step_.signal, 0, 0)) return std::nullopt;
    const int details = (1 << axes_) - 1;
    for (int i = 0; i < arguments_.bands; ++i) {
      const int stage = step_.level_of(i) * axes_;
      const int band = i == 0 ? 0 : 1 + (i - 1) % details;
      if (!bind(arguments_.tensor[1 + i], step_.bands[i], stage, band)) return std::nullopt;
    }
    set_warps({arguments_.tensor, 1});
    set_warps({arguments_.tensor + 1, step_.bands.size()});
    builder_.bind_taps(arguments_.taps, step_.axes[0], step_.axes[0].filter->filter_length);

    return builder_.finish({
        .header = "cascade/cuda/boxes/boxes.cuh",
        .kernel = instantiate("boxes", step_.scalar, kThreads, filter_type(step_.axes[0], 1),
                              step_.is_down()),
        .blocks = blocks,
        .threads = kThreads,
        .shared_bytes = items_ * item_bytes,
        .summary =
            std::to_string(step_.levels) + " levels, " + std::to_string(items_) + " boxes a block",
    });
  }

 private:
  std::size_t axis_of(int pass) const { return axes_ - 1 - pass % axes_; }

  Axis<int> geometry(int pass) const {
    const AxisFilter& filter = *step_.axes[axis_of(pass)].filter;
    return {boxes_[pass].lengths[axis_of(pass)], filter.filter_length, filter.mode};
  }

  // Stage s is the data after s passes. This is the number of bands that its level has by then.
  int bands_at(int stage) const { return stage == 0 ? 1 : 2 << (stage - 1) % axes_; }
  // The buffer that holds a stage. Buffer 0 is the spare one, and buffer l that of level l.
  int buffer_of(int stage) const {
    const int level = greater(ceil_div(stage, axes_), 1);
    return (level * axes_ - stage) % 2 == 0 ? level : 0;
  }
  int offset_of(std::size_t buffer) const {
    return items_ * std::accumulate(buffer_sizes_.begin(), buffer_sizes_.begin() + buffer, 0);
  }

  // Fills the parameters of a pass. Fails if its ends cannot be listed.
  bool add_pass(int pass) {
    const Axis<int> axis = geometry(pass);
    const std::optional<int> first_end = list_ends(axis);
    if (!first_end) return false;
    const std::size_t along = axis_of(pass);
    const Box& fine = boxes_[pass];
    const Box& coarse = boxes_[pass + 1];
    const int bands = bands_at(pass + 1) / 2;
    const int stride = along == axes_ - 1 ? 1 : fine.size_from(along + 1);
    // Along y, a group is the columns of one plane. Along z it is a whole plane, with the padding
    // of its rows, which is filtered along with them.
    const int width = along == axes_ - 2 ? fine.lengths.back() : stride;
    arguments_.pass[pass] = {
        .lines = bands * items_ * fine.count(0, along) * width,
        .width = make_divisor(width),
        .stride = stride,
        .fine = {.offset = offset_of(buffer_of(pass)), .pitch = fine.size_from(along)},
        .coarse = {.offset = offset_of(buffer_of(pass + 1)), .pitch = coarse.size_from(along)},
        .to_high = bands * items_ * coarse.size_from(0),
        .length = axis.length,
        .band_length = axis.band_length,
        .first_end = *first_end,
        .middle = axis.shift + axis.filter_length - 2,
        .only_copies = axis.only_copies,
        .extrapolates = axis.extrapolates};
    for (int i = 0; i < 2 * axis.filter_length - 2; ++i) {
      const bool is_inside = is_below(position_of_end(axis, i), axis.length);
      const bool has_weight = arguments_.end[*first_end + i].weight != 0;
      arguments_.pass[pass].inside |= uint64{is_inside} << i;
      arguments_.pass[pass].folded |= uint64{!is_inside && has_weight} << i;
    }
    return true;
  }

  // Lists the ends of an axis, and returns their first index in BoxesArguments::end. Returns
  // nothing if the leading and the trailing ends overlap, or if the table is full.
  std::optional<int> list_ends(const Axis<int>& axis) {
    const int count = 2 * axis.filter_length - 2;
    const int next = static_cast<int>(first_ends_.size()) * count;
    const int first = first_ends_.try_emplace({axis.length, axis.mode}, next).first->second;
    if (2 * axis.band_length < axis.filter_length || first + count > kMaxBoxEnds)
      return std::nullopt;
    for (int i = 0; i < count; ++i) {
      const Extension<int> source = axis.extension(position_of_end(axis, i));
      arguments_.end[first + i] = {source.sample, static_cast<float>(source.weight)};
      arguments_.onto_first[first + i] = static_cast<signed char>(source.first);
    }
    return first;
  }

  // Binds the tensor that is band number `band` of a stage. Fails unless the rows of all items are
  // evenly spaced, and within reach of 32-bit offsets.
  bool bind(BoxTensor& tensor, const Operand& operand, int stage, int band) {
    const Box& box = boxes_[stage];
    const auto stride = [&](std::size_t axis) { return operand.strides[step_.axes[axis].axis()]; };
    const int64 row_stride = stride(axes_ - 2);
    if ((axes_ == 3 && stride(0) != box.lengths[1] * row_stride) ||
        (part_.items.size > 1 && part_.items.stride(operand.strides) != box.rows() * row_stride) ||
        part_.items.size * box.rows() > kMaxCount ||
        items_ * box.rows() * row_stride + box.lengths.back() * stride(axes_ - 1) > kMaxOffset) {
      return false;
    }
    RowTensor& rows = tensor.rows;
    builder_.bind_outer(rows.view, operand.slot, operand.strides, scalar_bytes(step_.scalar));
    rows.view.item_stride = row_stride;
    rows.view.stride[0] = static_cast<int>(stride(axes_ - 1));
    rows.buffer = {.offset = offset_of(buffer_of(stage)) + band * items_ * box.size_from(0),
                   .pitch = box.pitch()};
    rows.columns = make_divisor(box.lengths.back());
    const bool is_flat =
        row_stride == box.pitch() && box.lengths.back() == box.pitch() && stride(axes_ - 1) == 1;
    rows.way = is_flat ? RowWay::kFlat : RowWay::kAcross;
    tensor.rows_per_item = box.rows();
    return true;
  }

  const Step& step_;
  const Part& part_;
  const std::size_t axes_ = step_.axes.size();
  const int passes_ = step_.levels * static_cast<int>(axes_);
  LaunchBuilder<BoxesArguments> builder_{step_, part_};
  BoxesArguments& arguments_ = builder_.arguments;
  // The lengths at each stage, and the elements that each buffer needs for one item.
  std::vector<Box> boxes_;
  std::vector<int> buffer_sizes_ = std::vector<int>(step_.levels + 1);
  std::map<std::pair<int, Mode>, int> first_ends_;  // by length and mode
  int items_ = 1;
};

bool has_folds(const Step& step) {
  for (const FilteredAxis& each : step.axes) {
    int64 length = step.shape[each.axis()];
    for (int level = 0; level < step.levels; ++level) {
      const Axis<int64> axis{length, each.filter->filter_length, each.filter->mode};
      if (axis.folds) return true;
      length = axis.band_length;
    }
  }
  return false;
}

// The longest axis that boxes take. Tiles and planes are as fast beyond it, and the less their
// margins cost them, the sooner they catch up.
int longest_axis(const Step& step) {
  const bool is_volume = step.axes.size() == 3;
  const bool folds = !step.is_down() && has_folds(step);
  if (!folds && step.axes[0].filter->filter_length == 2) return 0;
  if (folds || step.is_down()) return is_volume ? 18 : folds && step.levels > 1 ? 48 : 64;
  return !is_volume && step.levels > 1 ? 16 : 0;
}

bool suits_boxes(const Step& step, const Part& part) {
  const AxisFilter& filter = *step.axes[0].filter;
  const auto suits = [&, longest = longest_axis(step)](const FilteredAxis& each) {
    return each.filter->taps == filter.taps && step.shape[each.axis()] <= longest;
  };
  return part.lanes.size == 1 && !filter.taps.empty() && filter.filter_length <= kLongestFilter &&
         step.levels * step.axes.size() <= kMaxBoxPasses && step.bands.size() < kMaxBoxTensors &&
         all_of(step.axes, suits) && step.counts_in_32_bits() &&
         has_room_for_taps<BoxesArguments>(step, 1);
}

}  // namespace

std::optional<Launch> plan_boxes(const Step& step, const Part& part, const DeviceLimits& limits) {
  return suits_boxes(step, part) ? BoxesPlanner(step, part).plan(limits) : std::nullopt;
}

}  // namespace ptwt
