// The up map of two levels along two axes. arguments.h describes the family.
//
// Each level goes along y and then along x, and the two bands along x alternate in its lines.
// Margins are made apart from the tile, from the coefficients at the ends. Along y a thread folds
// them onto its own column. Along x they are first summed up as *corrections* of the F samples at
// each end of a line, and the filter along x then starts its sums from those.
#pragma once

#include "cascade/cuda/planes/plane.cuh"

namespace ptwt {

// Which ends of an axis a tile holds, and where. A splice exists if the margins cross, and the tile
// owns exactly one end. See PlaneAxis::crosses.
template <bool kCrosses>
struct Splice {
  const PlaneRange& range;
  const bool exists =
      kCrosses && range.axis.crosses && range.has_margin[kLeft] != range.has_margin[kRight];

  // The side whose margin folds onto the end at `side`.
  PTWT_INLINE int margin_onto(int side) const { return side ^ (kCrosses && range.axis.crosses); }

  // How far the indices of `level` (1 or 2) jump at the end on `side`: 0, unless that is the far
  // end of a spliced tile. See PlaneAxis::jump.
  PTWT_INLINE int jump_to(int side, int level) const {
    return exists && (side == kRight) == range.has_margin[kLeft]
               ? range.axis.jump[side] >> (level - 1)
               : 0;
  }

  // The index of `level` (1 or 2) that stands at `position` of a tile that runs on beyond the ends
  // of x.
  PTWT_INLINE int wrapped(int position, int level) const {
    const int period = kCrosses ? range.axis.jump[kRight] >> (level - 1) : 0;
    return position < 0 ? position + period : position >= period ? position - period : position;
  }

  // Whether the tile holds the end of `level` on `side`. Only the levels above the signal are
  // spliced.
  PTWT_INLINE bool has_end(int side, int level) const {
    return range.has_margin[side] || (level > 0 && exists);
  }

  template <class Visit>
  PTWT_INLINE void for_each_end(int level, Visit visit) const {
#pragma unroll 1
    for (int side = !has_end(kLeft, level); side < 1 + has_end(kRight, level); ++side) visit(side);
  }
};

// Makes the tile's part of level kLevel from the bands of level kLevel + 1. Level 0 is the signal,
// and goes to global memory. Level 1 is an approximation, and stays in shared memory.
template <class Shape, bool kFolds, bool kCrosses, int kLevel, class AnyAction>
class PlaneUp {
  using Scalar = typename Shape::Scalar;
  using Real = typename Shape::Real;
  using Y = typename Shape::Y;
  using X = typename Shape::X;
  // The rows of level 1 that the tile's rows of the signal are made from.
  static constexpr int kFineWindow = kPlaneRows / 2 + Y::kHistory;
  // The same in whole pairs. The far end of a splice begins at this line.
  static constexpr int kSeam = round_up(kFineWindow, 2);
  static constexpr int kCoarseLines = kSeam + (kCrosses ? Y::kLength : 0);
  // The lines that this level makes, without and with the far end of a splice.
  static constexpr int kOwnLines = kLevel == 0 ? kPlaneRows : kSeam;
  static constexpr int kLines = kLevel == 0 ? kPlaneRows : kCoarseLines;
  // The coefficients of each band along y that make the own lines of a column.
  static constexpr int kWindow = kOwnLines / 2 + Y::kHistory;
  static_assert(kCoarseLines <= kPlaneRows);
  static_assert(!(kFolds && AnyAction::kExists), "the folds read coefficients without a beginning");

 public:
  PTWT_INLINE explicit PlaneUp(const PlaneTile& tile)
      : tile_(tile),
        seat_(tile, tile.arguments.width[kLevel + 1], 2),
        actor_(tile.arguments.action) {}

  // Loads both bands along y of the thread's column. Half of the threads take the low band along x,
  // and the other half the high one.
  PTWT_INLINE void start_loads() {
    if (!seat_.is_taken) return;
#pragma unroll
    for (int high = 0; high < 2; ++high) {
      if (!high && has_approximation()) continue;
      const Source own = source(high);
      tile_.y.load(loaded_[high], own.column, own.stride, kLevel + 1,
                   first_coefficient<Y>(tile_.y));
      actor_.cast(high, 3 * (1 - kLevel) + 2 * high + seat_.part,
                  tile_.share.first_item + seat_.item);
    }
  }

  // Filters the thread's column along y, writes it to the lines, and folds its margins.
  PTWT_INLINE void filter_columns(const Taps<Real, Y>& taps) const {
    if (!seat_.is_taken) return;
    const int place = seat_.item * width(kLevel + 1) + seat_.index;
    const Real* approximations = approximation_line(0) + place;
    Real windows[2][kWindow];
#pragma unroll
    for (int i = 0; i < kWindow; ++i) {
      windows[0][i] = has_approximation() ? approximations[i * Shape::kHalfPitch]
                                          : actor_.begin(0, widen(loaded_[0][i]));
      windows[1][i] = actor_.begin(1, widen(loaded_[1][i]));
    }
    Real* own = Shape::line(0) + 2 * place + seat_.part;
    spread<kOwnLines>(own, windows, taps);
    if (kLevel == 1 && y_.exists) make_far_end(own + kSeam * Shape::kPitch, taps);
    if constexpr (kFolds) fold_column(own, approximations, taps);
  }

  // Sums up what the margins along x add to the samples at the ends. A thread takes one line.
  PTWT_INLINE void correct_lines(const Taps<Real, X>& taps) const {
#pragma unroll 1
    for (unsigned i = thread_index(); i < tile_.share.items * kLines; i += thread_count()) {
      const int first = i / kLines * width(kLevel + 1) - first_coefficient<X>(tile_.x);
      const Real* line = Shape::line(i % kLines);
      x_.for_each_end(kLevel, [&](int side) {
        Real* zone = corrections(i / kLines, i % kLines) + side * X::kLength;
#pragma unroll
        for (int j = 0; j < X::kLength; ++j) zone[j] = 0;
        const int margin = x_.margin_onto(side);
        // Coefficient k is at `edge + k` in the line. With a pointer for this, 12 taps spill
        // registers.
        const int edge = first - x_.jump_to(margin, kLevel + 1);
        fold<1>(tile_.x, margin, taps, zone + side * (X::kLength - 1),
                [&](int k, int high) { return line[2 * (edge + k) + high]; });
      });
    }
  }

  // Filters the lines along x. A thread makes one sample or, if kWidth is 2, both samples of a
  // pair, in several lines. The threads form kParts parts, which share out the lines.
  template <int kWidth>
  PTWT_INLINE void filter_lines(const Taps<Real, X>& taps) const {
    constexpr int kParts = kWidth << kLevel;
    // A splice adds lines in some tiles, so then the parts take turns, with a pair of lines each.
    constexpr bool kTakesTurns = kCrosses && kLevel == 1;
    constexpr int kShare = kTakesTurns ? 2 : ceil_div(kOwnLines, kParts);
    constexpr int kGroup = lesser(kShare, 8);  // the lines that a thread filters at a time
    const PlaneSeat seat(tile_, tile_.arguments.line_width[kLevel], kParts);
    const int index = kWidth * seat.index;
    const int position = first_sample<X>(tile_.x) + index;
    const int sample = kLevel == 1 ? x_.wrapped(position, 1) : position;
    if (!seat.is_taken || (kLevel == 0 && !is_own(tile_.x, sample))) return;

    // A sample takes the half of the taps that its parity selects. Put those in the order of its
    // window, where low and high coefficients alternate, and find the sample's correction.
    Real weights[kWidth][X::kLength];
    int slots[kWidth];
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      slots[i] = kFolds ? slot_of(sample + i) : -1;
#pragma unroll
      for (int j = 0; j < X::kLength; ++j) {
        const int tap = j % 2 * X::kLength + X::kLength - 2 - j / 2 * 2;
        weights[i][j] = (kWidth == 2 ? i : index % 2) ? taps[tap + 1] : taps[tap];
      }
    }

    // This calls emit(line, samples) for kGroup lines, from line `first` on.
    const auto filter_group = [&](int first, auto emit) {
      Real sums[kGroup][kWidth] = {};
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        if (slots[i] < 0) continue;
#pragma unroll
        for (int line = 0; line < kGroup; ++line)
          sums[line][i] = corrections(seat.item, first + line)[slots[i]];
      }
      const Real* lines = Shape::line(first) + 2 * (seat.item * width(kLevel + 1) + index / 2);
#pragma unroll
      for (int line = 0; line < kGroup; ++line) {
        Real window[X::kLength];
        read_window<1>(window, lines + line * Shape::kPitch);
#pragma unroll
        for (int j = 0; j < kWidth * X::kLength; ++j) {
          sums[line][j % kWidth] += X::term(weights[j % kWidth][j / kWidth], window[j / kWidth]);
        }
        emit(first + line, sums[line]);
      }
    };

    const int first_line = kParts == 1 ? 0 : seat.part * kShare;
    if constexpr (kLevel == 1) {
      // Keep the approximation in shared memory.
      const auto keep = [&](int line, const Real(&pair)[2]) {
        if (!kTakesTurns && kLines % kParts != 0 && line >= kLines) return;
        write_window<1>(approximation_line(line) + seat.item * width(1) + index, pair);
      };
      int first = first_line;
#pragma unroll 1
      do {
        filter_group(first, keep);
      } while (kTakesTurns && (first += kParts * kShare) < (y_.exists ? kLines : kOwnLines));
    } else {
      // Store the signal. A group that lies wholly within the tile needs no test for each row.
      const PlaneTensor& signal = tile_.arguments.signal;
      Scalar* column = tile_.column<Scalar>(signal, seat.item, sample);
      const int row = first_sample<Y>(tile_.y);
#pragma unroll 1
      for (int first = first_line; first < first_line + kShare; first += kGroup) {
        const auto with = [&](bool are_all_own) {
          filter_group(first, [&](int line, const Real(&samples)[kWidth]) {
            Scalar* to = column + static_cast<unsigned>(row + line) * signal.view.stride[0];
            if (are_all_own || is_own(tile_.y, row + line)) store_vector(to, samples);
          });
        };
        is_own(tile_.y, row + first) && is_own(tile_.y, row + first + kGroup - 1) ? with(true)
                                                                                  : with(false);
      }
    }
  }

 private:
  struct Source {
    const Scalar* column;
    unsigned stride;
  };

  // The thread's column in the low or the high band along y.
  PTWT_INLINE Source source(int high) const {
    const PlaneTensor& tensor = tile_.arguments.band[kLevel][2 * high + seat_.part];
    const int position = first_coefficient<X>(tile_.x) + seat_.index;
    const int k = tile_.x.source_of(kLevel + 1, x_.wrapped(position, kLevel + 1));
    return {tile_.column<const Scalar>(tensor, seat_.item, k),
            static_cast<unsigned>(tensor.view.stride[0])};
  }

  // Makes kCount rows of a column from its two bands along y, and writes them to the lines.
  template <int kCount>
  PTWT_INLINE static void spread(Real* lines, const Real (&windows)[2][kCount / 2 + Y::kHistory],
                                 const Taps<Real, Y>& taps) {
    Real samples[kCount];
    taps.up(windows[0], windows[1], samples);
#pragma unroll
    for (int i = 0; i < kCount; ++i) lines[i * Shape::kPitch] = samples[i];
  }

  // Makes the F rows of level 1 that a tile which is spliced along y holds of the far end.
  PTWT_INLINE void make_far_end(Real* lines, const Taps<Real, Y>& taps) const {
    constexpr int kCount = Y::kLength / 2 + Y::kHistory;
    const int first =
        first_coefficient<Y>(tile_.y) + kSeam / 2 + y_.jump_to(tile_.y.has_margin[kLeft], 2);
    Real windows[2][kCount];
#pragma unroll
    for (int i = 0; i < 2 * kCount; ++i) {
      const Source own = source(i / kCount);
      windows[i / kCount][i % kCount] = load(own.column + (first + i % kCount) * own.stride);
    }
    spread<Y::kLength>(lines, windows, taps);
  }

  // Folds the margins along y onto the thread's column, which begins at `own`.
  PTWT_INLINE void fold_column(Real* own, const Real* approximations,
                               const Taps<Real, Y>& taps) const {
    y_.for_each_end(kLevel, [&](int side) {
      const Source sources[] = {source(0), source(1)};
      const int line = side * (tile_.y.axis.length[kLevel] - 1) - first_sample<Y>(tile_.y) -
                       (kLevel == 1 ? y_.jump_to(side, 1) : 0);
      const int margin = y_.margin_onto(side);
      const int first = first_coefficient<Y>(tile_.y) + y_.jump_to(margin, 1);
      fold<Shape::kPitch>(tile_.y, margin, taps, own + line * Shape::kPitch, [&](int k, int high) {
        return !high && has_approximation() ? approximations[(k - first) * Shape::kHalfPitch]
                                            : load(sources[high].column + k * sources[high].stride);
      });
    });
  }

  // Whether this thread's low band along y is the approximation that the block has made.
  PTWT_INLINE bool has_approximation() const { return kLevel == 0 && seat_.part == 0; }

  PTWT_INLINE int width(int level) const { return tile_.arguments.width[level].value; }

  PTWT_INLINE static Real* approximation_line(int index) {
    return Shape::line(kPlaneRows) + index * Shape::kHalfPitch;
  }

  // The corrections of one line: F for its left end, then F for its right end. The odd pitch
  // spreads the lines over the banks.
  PTWT_INLINE static Real* corrections(int item, int line) {
    return approximation_line(kCoarseLines) + (item * kPlaneRows + line) * (2 * X::kLength + 1);
  }

  // The index of a sample among the corrections of its line. It is negative if the sample has none.
  PTWT_INLINE int slot_of(int sample) const {
    if (x_.has_end(kLeft, kLevel) && sample < X::kLength) return sample;
    const int in_zone = sample - tile_.x.axis.length[kLevel] + X::kLength;
    return x_.has_end(kRight, kLevel) && is_below(in_zone, X::kLength) ? X::kLength + in_zone : -1;
  }

  // The first sample of level kLevel that the tile makes. The planner begins tiles such that this
  // is the first member of a pair at both levels.
  template <class AnyFilter>
  PTWT_INLINE static int first_sample(const PlaneRange& range) {
    return kLevel == 0 ? range.axis.shift + 2 * range.start : range.start - AnyFilter::kHistory;
  }
  // The first coefficient of level kLevel + 1 that the tile reads.
  template <class AnyFilter>
  PTWT_INLINE static int first_coefficient(const PlaneRange& range) {
    return ((first_sample<AnyFilter>(range) - range.axis.shift) >> 1) - AnyFilter::kHistory;
  }

  // Whether a sample of the signal that the tile makes is also the tile's to store.
  PTWT_INLINE static bool is_own(const PlaneRange& range, int sample) {
    return is_below(sample, lesser(range.axis.shift + 2 * range.stop, range.axis.length[0]));
  }

  // Makes the margin on `side`, and adds it to the samples that it was made from. Those lie kStride
  // apart, and PlaneMargin::sample counts from `end`. coefficient_at(k, high) reads a band.
  template <int kStride, class AnyFilter, class CoefficientAt>
  PTWT_INLINE static void fold(const PlaneRange& range, int side, const Taps<Real, AnyFilter>& taps,
                               Real* end, CoefficientAt coefficient_at) {
    constexpr int kHistory = AnyFilter::kHistory;

    // Make the F positions of PlaneAxis::margin. Beyond its ends a band is zero.
    const int first = side * range.axis.length[kLevel + 1] - 1 - kHistory;
    Real windows[2][2 * kHistory + 1];
#pragma unroll
    for (int i = 0; i < 2 * (2 * kHistory + 1); ++i) {
      const bool exists = (i / 2 <= kHistory) == (side == kRight);
      windows[i % 2][i / 2] = exists ? coefficient_at(first + i / 2, i % 2) : Real(0);
    }
    Real values[AnyFilter::kLength];
    taps.up(windows[0], windows[1], values);

    // Add each position to its sample, and to the anchor.
    Real onto_anchor = 0;
#pragma unroll
    for (int i = 1; i < AnyFilter::kLength; ++i) {
      const PlaneMargin margin = range.axis.margin[kLevel][side][i];
      if (margin.weight != 0) end[margin.sample * kStride] += margin.weight * values[i];
      if (margin.anchor != 0) onto_anchor += margin.anchor * values[i];
    }
    *end += onto_anchor;
  }

  const PlaneTile& tile_;
  const PlaneSeat seat_;
  actions::Actor<Real, AnyAction, 2> actor_;  // its roles are the two bands along y
  const Splice<kCrosses> y_{tile_.y};
  const Splice<kCrosses> x_{tile_.x};
  // The two bands along y. They are not widened before their use, which would wait for the loads.
  Scalar loaded_[2][kWindow];
};

// kFolds says that some axis folds, and kCrosses that its margins cross; a kernel without them
// compiles sooner. kWidth is 2 if the pairs of the signal are whole and aligned, and otherwise 1.
// AnyAction is the beginning.
template <class Shape, bool kFolds, bool kCrosses, int kWidth, class AnyAction>
PTWT_KERNEL(Shape::kColumns, Shape::kBlocks)
planes_up(PTWT_PARAMETER(PlanesArguments) arguments,
          PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Y>) y_values,
          PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::X>) x_values) {
  wait_for_earlier_kernels();
  using Real = typename Shape::Real;
  const PlaneTile tile{arguments};
  const Taps<Real, typename Shape::Y> y_taps(y_values, arguments.y.taps, tile.share);
  const Taps<Real, typename Shape::X> x_taps(x_values, arguments.x.taps, tile.share);

  // Make the approximation of level 1. The last eight threads also read ahead, in a band each. The
  // loads of the details of level 1 start early, so that they arrive during this work.
  PlaneUp<Shape, kFolds, kCrosses, 1, AnyAction> coarse(tile);
  coarse.start_loads();
  if (const int band = thread_count() - 1 - thread_index(); band < 8) {
    const PlaneTensor& tensor = arguments.band[band / 4][band % 4];
    read_ahead(tensor.ahead, tensor.view.data, arguments.batch);
  }
  coarse.filter_columns(y_taps);
  PlaneUp<Shape, kFolds, kCrosses, 0, AnyAction> fine(tile);
  if (!kCrosses) fine.start_loads();
  block_barrier();  // the threads that read a line wait for all columns to be written
  if (kFolds && tile.x.has_margins()) {
    coarse.correct_lines(x_taps);
    block_barrier();  // the filters along x wait for the threads that write the corrections
  }
  // With a splice, these loads would run out of registers if they started any sooner.
  if (kCrosses) fine.start_loads();
  coarse.template filter_lines<2>(x_taps);
  // The columns wait for the approximation, and until all threads have read the lines that they are
  // about to overwrite.
  block_barrier();

  // Make the signal.
  fine.filter_columns(y_taps);
  block_barrier();  // the threads that read a line wait for all columns to be written
  if (kFolds && tile.x.has_margins()) {
    fine.correct_lines(x_taps);
    block_barrier();  // the filters along x wait for the threads that write the corrections
  }
  fine.template filter_lines<kWidth>(x_taps);
}

}  // namespace ptwt
