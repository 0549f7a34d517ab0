// The up map of one level along two axes. arguments.h describes the family. This file has the
// chunks, the zone and the kernel; up_columns.cuh fills the cells.
#pragma once

#include "cascade/cuda/strips/results.cuh"
#include "cascade/cuda/strips/up_columns.cuh"

namespace ptwt {

template <class Shape>
using SignalSpot = Spot<typename Shape::Signal, Shape::kLanes, Shape::kStages>;

// Whether a line is to be put. The staging has room for those beyond the signal's ends.
template <class Shape>
PTWT_INLINE bool puts_line(const StripUp<Shape>& strip, int line) {
  return Shape::kStages || strip.rows.has(line);
}

// One thread's chunk, in the lines of one group.
template <class Shape>
class ChunkUp {
  using Real = typename Shape::Real;
  using X = typename Shape::X;

 public:
  // All threads of a warp call this together.
  PTWT_INLINE ChunkUp(const StripsArguments& arguments, const StripUp<Shape>& strip)
      : arguments_(arguments), strip_(strip) {}

  PTWT_INLINE void filter(ChunkSums<Shape>& sums, const Taps<Real, X>& taps) const {
    if (!is_active_) return forget(sums);
    const int cell = strip_.first_cell + X::kPairs * seat_.index;
    filter_chunk<Shape, false>(
        sums, Shape::column(arguments_, seat_.item, 2 * cell, seat_.lane) + seat_.group, taps);
  }

  // Puts the sums into the staging or into the signal.
  PTWT_INLINE void put(const ChunkSums<Shape>& sums) const {
    if (!is_active_) return;
    const int start = strip_.first_position + 2 * X::kPairs * seat_.index;
    const SignalSpot<Shape> to(arguments_, seat_.item, kStripSignal, first_line_,
                               start - strip_.corner_column, seat_.lane);
    const IndexRange chunked = strip_.chunked;
    const int begin = chunked.begin - start, end = chunked.end - start;
#pragma unroll
    for (int i = 0; i < 2 * X::kPairs; i += Shape::kVector) {
      const bool has_column = (begin <= i) & (i < end);
#pragma unroll
      for (int line = 0; line < Shape::kGroupLines; ++line) {
        Real samples[Shape::kVector];
#pragma unroll
        for (int j = 0; j < Shape::kVector; ++j) samples[j] = sums[i / 2][i % 2 + j][line];
        if (has_column & puts_line(strip_, first_line_ + line))
          store_vector(to.at(line, i), samples);
      }
    }
  }

 private:
  const StripsArguments& arguments_;
  const StripUp<Shape>& strip_;
  const StripSeat<Shape::kLanes, Shape::kGroups> seat_{arguments_, strip_.share, arguments_.chunks};
  const int first_line_ = seat_.group * Shape::kGroupLines;
  const bool is_active_ = seat_.is_taken && first_line_ < strip_.rows.end;
};

// One sample of the zone, in the lines of one group. The digits of its task are (item, slot, group,
// lane).
template <class Shape>
class ZoneSample {
  using Real = typename Shape::Real;
  using Group = typename Shape::Group;
  using X = typename Shape::X;

 public:
  PTWT_INLINE static unsigned task_count(const StripsArguments& arguments,
                                         const StripUp<Shape>& strip) {
    if (strip.chunked.size() == strip.columns.size()) return 0;
    return strip.share.items * arguments.zone.slots.value * Shape::kGroups * Shape::kLanes;
  }

  // Adds up the sample's own position and its images.
  PTWT_INLINE ZoneSample(const StripsArguments& arguments, const StripUp<Shape>& strip,
                         unsigned task, const Taps<Real, X>& taps)
      : arguments_(arguments), strip_(strip), task_(task) {
    if (task >= task_count(arguments, strip)) return;
    const StripAxis& x = arguments.x;
    item_ = task / Shape::kLanes / Shape::kGroups;
    const int slot = arguments.zone.slots.pop(item_);
    const int sample = arguments.zone.sample_of(slot);
    if (!strip.columns.has(sample) || lane() >= strip.share.lanes) return;
    column_ = sample - strip.corner_column;

    int position = sample;
    int weight = 1;
#pragma unroll 1
    for (uint64 images = arguments.zone.images[slot];; images &= images - 1) {
      add(position, weight, taps);
      if (images == 0) break;
      const int side = static_cast<unsigned>(images) != 0 ? kLeft : kRight;
      const int entry = lowest_bit(static_cast<unsigned>(images >> 32 * side));
      position = x.position_of(side, entry);
      weight = x.extension(side, entry).weight_of(sample, x.geometry.length);
    }
  }

  PTWT_INLINE void put() const {
    if (column_ < 0) return;
    const int first_line = group() * Shape::kGroupLines;
    const SignalSpot<Shape> to(arguments_, item_, kStripSignal, first_line, column_, lane());
#pragma unroll
    for (int line = 0; line < Shape::kGroupLines; ++line) {
      if (puts_line(strip_, first_line + line)) store(to.at(line, 0), sums_[line]);
    }
  }

 private:
  PTWT_INLINE int lane() const { return task_ % Shape::kLanes; }
  PTWT_INLINE int group() const { return task_ / Shape::kLanes % Shape::kGroups; }

  // Adds `weight` times the value of a position.
  PTWT_INLINE void add(int position, int weight, const Taps<Real, X>& taps) {
    const Axis<int>& axis = arguments_.x.geometry;
    const int pair = axis.pair_of(position);
    const bool is_second = (position - axis.shift) & 1;
    // A margin of the far end reads the cells that lie a band's length away.
    const IndexRange cells = strip_.cells;
    int cell = pair - cells.begin;
    if (lesser(pair, axis.band_length - 1) >= cells.end) cell -= axis.band_length;
    if (greater(pair - X::kHistory, 0) < cells.begin) cell += axis.band_length;
    const Group* const groups = Shape::column(arguments_, item_, 0, lane()) + group();

    // The whole block waits for this. So a coefficient beyond the band is skipped without a branch,
    // which lets all reads overlap. Cell 0 is read in its place.
    Real value[Shape::kGroupLines] = {};
#pragma unroll
    for (int i = 0; i < X::kLength; ++i) {
      const int distance = i / 2;
      const int band = i % 2;
      const bool exists = is_below(pair - distance, axis.band_length);
      const int place = opaque_index(exists ? (cell - distance) * Shape::kNextCell : 0);
      const Group group = groups[place + band * Shape::kGroups];
      const Real tap = taps[band * X::kLength + 2 * distance + is_second];
#pragma unroll
      for (int j = 0; j < Shape::kGroupLines; ++j) {
        const Real sum = value[j] + X::term(tap, group.value[j]);
        value[j] = exists ? sum : value[j];
      }
    }
#pragma unroll
    for (int j = 0; j < Shape::kGroupLines; ++j) sums_[j] += Real(weight) * value[j];
  }

  const StripsArguments& arguments_;
  const StripUp<Shape>& strip_;
  const unsigned task_;
  int item_ = 0;
  int column_ = -1;  // from the corner, or -1 if the task has no sample
  Real sums_[Shape::kGroupLines] = {};
};

// kFolds says that some axis folds. AnyAction is the beginning.
template <class Shape, bool kFolds, class AnyAction>
PTWT_KERNEL(kStripThreads, Shape::kBlocks)
strips_up(PTWT_PARAMETER(StripsArguments) arguments,
          PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Y>) y_values,
          PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::X>) x_values) {
  wait_for_earlier_kernels();
  using Real = typename Shape::Real;
  const auto& strip = find_strip<StripUp<Shape>, false>(arguments);
  const Taps<Real, typename Shape::Y> y_taps(y_values, arguments.y.taps, strip.share);
  const ColumnsUp<Shape, kFolds, AnyAction> columns(arguments, strip);
  columns.filter(y_taps);
  if (kFolds && strip.folded_sides != 0) {
    FoldAlongY<Shape>::list(arguments, strip, y_taps);
    block_barrier();  // the columns wait for the weights of the fold
    columns.fold();
  }
  const ChunkUp<Shape> chunk(arguments, strip);
  block_barrier();  // the chunks and the zone wait for all columns

  // The last threads take the zone, because they may have no chunk. A thread holds back the result
  // of its first task, and puts those of any others at once. That is safe, because the staging
  // overlays the cells only if no thread has more than one.
  const Taps<Real, typename Shape::X> x_taps(x_values, arguments.x.taps, strip.share);
  const unsigned first_task = kFolds ? thread_count() - 1 - thread_index() : ~0u;
  if constexpr (kFolds) {
    const unsigned tasks = ZoneSample<Shape>::task_count(arguments, strip);
#pragma unroll 1
    for (unsigned task = first_task + thread_count(); task < tasks; task += thread_count()) {
      ZoneSample<Shape>(arguments, strip, task, x_taps).put();
    }
  }
  const ZoneSample<Shape> sample(arguments, strip, first_task, x_taps);
  ChunkSums<Shape> sums;
  chunk.filter(sums, x_taps);
  if (Shape::kStages && arguments.staging.overlays_cells) {
    block_barrier();  // the staging waits until all threads have read the cells
  }
  sample.put();
  chunk.put(sums);
  if constexpr (Shape::kStages) {
    block_barrier();  // the copy waits for all chunks, and for the zone
    copy_staged<typename Shape::Signal, kStripSignal, 1>(
        arguments, strip.share.items, 1, strip.rows, strip.columns.size() * Shape::kLanes);
  }
}

}  // namespace ptwt
