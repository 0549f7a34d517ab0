// The down map of two levels along two axes. arguments.h describes the family.
//
// Filters along y commute with those along x. So a thread takes its column through both levels
// first, and the halo along y never leaves its registers. That makes three *groups* of 16 lines:
// the low band of level 1 along y, its high band, and both bands of level 2. Only the third group
// goes through two levels along x, and between those it is held in the *coarse lines*.
#pragma once

#include "cascade/cuda/planes/plane.cuh"

namespace ptwt {

template <class Shape, class AnyAction>
class PlaneDown {
  using Scalar = typename Shape::Scalar;
  using Real = typename Shape::Real;
  using Y = typename Shape::Y;
  using X = typename Shape::X;
  static constexpr int kGroup = kPlaneRows / 2;  // the lines of a group
  static constexpr int kBands = 7;
  static constexpr int kGroupPitch = kGroup * Shape::kPitch;
  static constexpr int kHalo = Y::kLength - 2;  // the rows that a level reads beyond its own
  static_assert(2 * kHalo <= kGroup, "a column that is extended has to fit the lines");

 public:
  PTWT_INLINE explicit PlaneDown(const PlaneTile& tile)
      : tile_(tile), actor_(tile.arguments.action) {}

  // Fetches the ending's parameters for the item that the thread stores. Its roles are all the
  // bands.
  PTWT_INLINE void start_ending() {
    const PlaneSeat seat(tile_, tile_.arguments.width[2], 1);
    if (!seat.is_taken) return;
#pragma unroll
    for (int i = 0; i < kBands; ++i) actor_.cast(i, i, tile_.share.first_item + seat.item);
  }

  PTWT_INLINE void finish_ending() const {
    const PlaneSeat seat(tile_, tile_.arguments.width[2], 1);
    const int tile = tile_.y.index * tile_.x.axis.tiles.value + tile_.x.index;
    actor_.add_up(seat.is_taken ? seat.item : -1, tile_.share.items, [&](int item, int band) {
      return tile_.arguments.action.template partial<Real>(band, tile_.share.first_item + item,
                                                           tile);
    });
  }

  // Takes the thread's column through both levels along y, and fills its place in all lines.
  PTWT_INLINE void filter_columns(const Taps<Real, Y>& taps) const {
    const PlaneSeat seat(tile_, tile_.arguments.width[0], 1);
    if (!seat.is_taken) return;
    const Source source = source_along_x(0, first_of(tile_.x, 0) + seat.index);

    // Load the column, with the halo of both levels.
    const PlaneTensor& signal = tile_.arguments.signal;
    Scalar loaded[2 * (kGroup + kHalo) + kHalo];
    tile_.y.load(
        loaded,
        tile_.column<const Scalar>(signal, seat.item, tile_.x.source_of(0, source.position)),
        signal.view.stride[0], 0, first_of(tile_.y, 0));
    Real samples[2 * (kGroup + kHalo) + kHalo];
#pragma unroll
    for (int i = 0; i < 2 * (kGroup + kHalo) + kHalo; ++i) samples[i] = widen(loaded[i]);
    source.weigh(samples);

    // Level 1 fills the first two groups. Its first kHalo rows are needed only by level 2.
    Real* own = Shape::line(0) + thread_index();
    extend_column(samples, own, 0);
    Real lows[kGroup + kHalo];
    taps.down(samples, [&](int k, Real low, Real high) {
      lows[k] = low;
      if (k < kHalo) return;
      own[(k - kHalo) * Shape::kPitch] = low;
      own[(kGroup + k - kHalo) * Shape::kPitch] = high;
    });

    // Level 2 fills the third group.
    own += 2 * kGroup * Shape::kPitch;
    extend_column(lows, own, 1);
    taps.down(lows, [&](int k, Real low, Real high) {
      own[k * Shape::kPitch] = low;
      own[(kGroup / 2 + k) * Shape::kPitch] = high;
    });
  }

  // In a mode that extrapolates, writes the margins along x into the lines (kLevel 0) or the coarse
  // lines (kLevel 1). A thread takes one position of a margin, in one line of each group.
  template <int kLevel>
  PTWT_INLINE void extend_lines() const {
    constexpr unsigned kSlots = X::kLength - 1;
    constexpr int kGroups = kLevel == 0 ? 3 : 1;
    const unsigned tasks = tile_.share.items * kGroup * kSlots;
    if (thread_index() >= tasks) return;
    tile_.x.for_each_margin(kLevel, [&](int side, int sample) {
#pragma unroll 1
      for (unsigned i = thread_index(); i < tasks; i += thread_count()) {
        const PlaneMargin margin = tile_.x.axis.margin[kLevel][side][1 + i / kGroup % kSlots];
        if (margin.position == 0) continue;
        Real* end = (kLevel == 0 ? Shape::line(i % kGroup) : coarse_line(i % kGroup)) +
                    i / (kGroup * kSlots) * width(kLevel) + (sample - first_of(tile_.x, kLevel));
        Real values[kGroups];
#pragma unroll
        for (int j = 0; j < kGroups; ++j) values[j] = extension<1>(margin, end + j * kGroupPitch);
#pragma unroll
        for (int j = 0; j < kGroups; ++j) end[j * kGroupPitch + margin.position] = values[j];
      }
    });
  }

  // Filters the third group along x, and keeps the low band as the coarse lines. A thread takes one
  // coefficient in half of the lines.
  PTWT_INLINE void make_coarse_lines(const Taps<Real, X>& taps) const {
    constexpr int kRows = kGroup / 2;
    const PlaneSeat seat(tile_, tile_.arguments.width[1], 2);
    if (!seat.is_taken) return;

    // For the mode periodic, see PlaneAxis::overlap.
    const PlaneAxis& x = tile_.x.axis;
    const int position = first_of(tile_.x, 1) + seat.index;
    const int overlap = position < 0 ? x.overlap : position >= x.length[1] ? -x.overlap : 0;
    const Source source = source_along_x(1, position);
    const int place = source.position + overlap - first_of(tile_.x, 1);
    const Real* lines =
        Shape::line(2 * kGroup + seat.part * kRows) + seat.item * width(0) + 2 * place;
    Real* coarse = coarse_line(seat.part * kRows) + seat.item * width(1) + seat.index;
    Real lows[kRows];
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      filter(lines + i * Shape::kPitch, taps, [&](int, Real low, Real) { lows[i] = low; });
    }
    source.weigh(lows);
#pragma unroll
    for (int i = 0; i < kRows; ++i) coarse[i * Shape::kHalfPitch] = lows[i];
  }

  // Filters the first two groups (kLevel 0) or the coarse lines (kLevel 1) along x, and stores the
  // bands of level kLevel + 1.
  //
  // A store to a part of a sector of the L2 cache costs more than one to a whole sector. So the
  // threads count through the results as if rows were a little wider (`padded_width`), such that a
  // thread's index and the offsets at which it stores are equal modulo kPlaneAlignment. And as far
  // as the halo allows, a sector that two tiles share is left to the second of them.
  template <int kLevel>
  PTWT_INLINE void store_bands(const Taps<Real, X>& taps) {
    constexpr int kFirstBand = kLevel == 0 && !AnyAction::kKeepsAll;
    constexpr int kPitch = kLevel == 0 ? Shape::kPitch : Shape::kHalfPitch;
    constexpr int kToDetails = (kGroup >> kLevel) * kPitch;  // to the high band along y
    const PlaneSeat seat(tile_, tile_.arguments.width[2], 1);
    if (!seat.is_taken) return;
    const PlaneRange &y = tile_.y, &x = tile_.x;

    // Find the tile's rows. Of level 1 it stores the last 16 that it makes, which in periodization
    // may run past the end of the band and wrap around.
    const int first_row = kLevel == 0 ? first_of(y, 1) + kHalo : y.start;
    const int rows =
        kLevel == 1 ? y.stop - y.start : lesser(2 * y.stop, y.axis.length[1]) - 2 * y.start;
    const int first_column = x.start << (1 - kLevel);
    const int halo = kLevel == 0 ? -x.axis.shift : 0;

    // Find the thread's columns. It begins `lead` columns before the tile, and so reaches those
    // that share a sector with the tile's first. The bands of a level lie alike.
    const PlaneTensor* tensors = tile_.arguments.band[kLevel];
    const View<int, 2>& view = tensors[1].view;
    const int64 offset = tile_.share.offset(view, seat.item, 0, 0);
    const int period = width(2);
    const int phase = static_cast<unsigned>(seat.index) % kPlaneAlignment;
    const int lead = lesser(kPlaneAlignment - 1 - phase, halo);
    const int begin = greater(first_column - lead, 0);
    const int end =
        x.stop == x.axis.end ? x.axis.length[kLevel + 1] : (x.stop << (1 - kLevel)) - lead;
    Scalar* bands[4];
#pragma unroll
    for (int i = kFirstBand; i < 4; ++i) {
      const int64 own = i == 0 ? tile_.share.offset(tensors[0].view, seat.item, 0, 0) : offset;
      bands[i] = opaque(static_cast<Scalar*>(tensors[i].view.data) + own);
    }
    const Real* lines = opaque_shared((kLevel == 0 ? Shape::line(0) : coarse_line(0)) +
                                      seat.item * width(kLevel) + 2 * (halo - first_column));

    // Find the thread's first result. Numbers count from `lead` columns before the tile.
    const Divisor& padded = tile_.arguments.padded_width[kLevel];
    const unsigned first = unsigned(offset) + first_row * unsigned(view.stride[0]) + first_column;
    // Rows that lie kPlaneAlignment apart are aligned alike, so a thread takes them together.
    constexpr int kTogether = (kGroup >> kLevel) / kPlaneAlignment;
    const int count = lesser(rows, kPlaneAlignment) * static_cast<int>(padded.value);
    int number = seat.index + lead - first % kPlaneAlignment;
    number += number < 0 ? period : number >= period ? -period : 0;

    // Each turn makes one column of all bands, in kTogether rows.
#pragma unroll 1
    for (; number < count; number += period) {
      int row = opaque_index(number);
      const int column = opaque_index(first_column - lead + padded.pop(row));
      if (!is_below(column - begin, greater(end - begin, 0))) continue;
      unsigned places[kTogether];
      bool is_kept[kTogether];
      Real companions[kTogether][4];
#pragma unroll
      for (int i = 0; i < kTogether; ++i) {
        unsigned index = first_row + row + i * kPlaneAlignment;
        if (kLevel == 0) index = lesser(index, index - y.axis.length[1]);
        places[i] = index * view.stride[0] + unsigned(column) * view.stride[1];
        is_kept[i] = i == 0 || row + i * kPlaneAlignment < rows;
#pragma unroll
        for (int band = kFirstBand; band < 4; ++band) {
          companions[i][band] = actor_.companion(band > 0 && is_kept[i], bands[band], places[i]);
        }
      }

      const Real* from = lines + row * kPitch + 2 * column;
      Real results[kTogether][4];
#pragma unroll
      for (int i = 0; i < 2 * kTogether; ++i) {
        filter(from + i % 2 * kToDetails + i / 2 * kPlaneAlignment * kPitch, taps,
               [&](int, Real x_low, Real x_high) {
                 results[i / 2][i % 2 * 2] = x_low;
                 results[i / 2][i % 2 * 2 + 1] = x_high;
               });
      }
#pragma unroll
      for (int i = 0; i < kTogether; ++i) {
#pragma unroll
        for (int band = kFirstBand; band < 4; ++band) {
          actor_.end(kLevel == 0 ? 3 + band : band, band > 0 || actor_.takes_approximation(),
                     is_kept[i], bands[band], places[i], results[i][band], companions[i][band]);
        }
      }
    }
  }

 private:
  // A position from which a thread makes its own, and the weight that it has.
  struct Source {
    int position;
    int weight;

    template <int kCount>
    PTWT_INLINE void weigh(Real (&values)[kCount]) const {
      if (weight == 1) return;
      keep_branch();
#pragma unroll
      for (Real& value : values) value = weighed<Real>(weight, 0, 0, value, 0, 0);
    }
  };

  // A position in a margin along x is made from its sample, as if that were the thread's own. That
  // leaves only the modes that extrapolate to extend_lines(), and spares the others its barriers.
  PTWT_INLINE Source source_along_x(int level, int position) const {
    const PlaneAxis& x = tile_.x.axis;
    if (is_below(position, x.length[level]) || !x.has_margins) return {position, 1};
    keep_branch();
    const int side = position < 0 ? kLeft : kRight;
    const int entry = position - x.shift - 2 * (side * x.length[level + 1] - 1);
    const PlaneMargin margin = x.margin[level][side][is_below(entry, X::kLength) ? entry : 0];
    if (margin.position == 0) return {position, 1};
    return {side * (x.length[level] - 1) + margin.sample, margin.weight};
  }

  // A line of the third group after level 1 along x.
  PTWT_INLINE static Real* coarse_line(int index) {
    return Shape::line(3 * kGroup) + index * Shape::kHalfPitch;
  }

  // The first position of `level` that the tile reads.
  PTWT_INLINE static int first_of(const PlaneRange& range, int level) {
    const int coarse = range.axis.shift + 2 * range.start;
    return level == 1 ? coarse : range.axis.shift + 2 * coarse;
  }

  PTWT_INLINE int width(int level) const { return tile_.arguments.width[level].value; }

  // Calls emit(0, low, high) for the coefficient along x whose window begins at `from`.
  template <class Emit>
  PTWT_INLINE static void filter(const Real* from, const Taps<Real, X>& taps, Emit emit) {
    Real window[X::kLength];
    read_window<1>(window, from);
    taps.down(window, emit);
  }

  // The value of a margin position. `end` points to the sample at its end of the axis, and samples
  // lie kStride apart.
  template <int kStride>
  PTWT_INLINE static Real extension(PlaneMargin margin, const Real* end) {
    return weighed<Real>(margin.weight, margin.anchor, 0, end[margin.sample * kStride], *end, 0);
  }

  // Sets those values of a column of `level` that lie in a margin along y. Registers cannot be
  // indexed at run time, so the values pass through the thread's own place in the lines.
  template <int kCount>
  PTWT_INLINE void extend_column(Real (&values)[kCount], Real* own, int level) const {
    if (!tile_.y.has_margins()) return;
#pragma unroll
    for (int i = 0; i < kCount; ++i) own[i * Shape::kPitch] = values[i];
    tile_.y.for_each_margin(level, [&](int side, int sample) {
      Real* end = own + (sample - first_of(tile_.y, level)) * Shape::kPitch;
      const PlaneMargin* margins = tile_.y.axis.margin[level][side];
      Real extended[Y::kLength];
#pragma unroll
      for (int i = 1; i < Y::kLength; ++i) extended[i] = extension<Shape::kPitch>(margins[i], end);
#pragma unroll
      for (int i = 1; i < Y::kLength; ++i) {
        if (margins[i].position != 0) end[margins[i].position * Shape::kPitch] = extended[i];
      }
    });
#pragma unroll
    for (int i = 0; i < kCount; ++i) values[i] = own[i * Shape::kPitch];
  }

  const PlaneTile& tile_;
  actions::Actor<Real, AnyAction, kBands> actor_;
};

// AnyAction is the ending.
template <class Shape, class AnyAction>
PTWT_KERNEL(Shape::kColumns, Shape::kBlocks)
planes_down(PTWT_PARAMETER(PlanesArguments) arguments,
            PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Y>) y_values,
            PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::X>) x_values) {
  wait_for_earlier_kernels();
  PlaneTile tile{arguments};
  PlaneDown<Shape, AnyAction> plane(tile);
  const Taps<typename Shape::Real, typename Shape::X> x_taps(x_values, arguments.x.taps,
                                                             tile.share);
  if (thread_index() == thread_count() - 1) {
    read_ahead(arguments.signal.ahead, arguments.signal.view.data, arguments.batch);
  }

  // Filter both levels along y.
  plane.filter_columns({y_values, arguments.y.taps, tile.share});
  tile.x.recall();
  tile.y.recall();
  plane.start_ending();
  // Companions are read late in a block's life. Fetched any sooner, they would crowd the L2 cache.
  if (const int band = thread_count() - 1 - thread_index();
      AnyAction::kReadsCompanion && band < 8) {
    const PlaneTensor& tensor = arguments.band[band / 4][band % 4];
    read_ahead(tensor.ahead, tensor.view.data, arguments.batch);
  }
  block_barrier();  // the threads that read a line wait for all columns to be written

  // Filter level 1 along x, and store its details.
  const bool extends_lines = arguments.x.extrapolates && tile.x.has_margins();
  if (extends_lines) {
    plane.template extend_lines<0>();
    block_barrier();  // the filters along x wait for the threads that write the margins
  }
  plane.make_coarse_lines(x_taps);
  plane.template store_bands<0>(x_taps);
  block_barrier();  // the threads that read a coarse line wait for those that write it

  // Filter level 2 along x, and store its four bands.
  if (extends_lines) {
    plane.template extend_lines<1>();
    block_barrier();  // the filters along x wait for the threads that write the margins
  }
  plane.template store_bands<1>(x_taps);
  plane.finish_ending();
}

}  // namespace ptwt
