// How strips_up.cuh fills the cells: the filter and the fold along y. arguments.h describes the
// family.
//
// Line j is the strip's position j along y. A cell's first column is low-pass along x, and its
// second high-pass.
#pragma once

#include "cascade/cuda/strips/strip.cuh"

namespace ptwt {

// A strip, with the samples that it makes and the coefficients that it reads.
template <class Shape>
struct StripUp : Strip<Shape::kLanes> {
  static_assert(Shape::Y::kBandWindow <= kMaxStripRows / 2);

  // The pairs along y begin at the corner's row, and those along x at `first_position`. Either may
  // be -1. The corner's column is the first sample.
  int corner_row;
  int corner_column;
  int first_position;
  IndexRange rows;     // the lines that are samples
  IndexRange columns;  // the samples along x
  IndexRange chunked;  // those of them that lie outside the zone
  int first_row;       // the first coefficient along y that the block reads
  IndexRange cells;    // the coefficients along x that an item's cells hold
  int first_cell;      // the cell at which the window of chunk 0 begins
  // Bit `side` says that this margin along y folds onto the strip.
  unsigned folded_sides;

  PTWT_INLINE explicit StripUp(const StripsArguments& arguments) : Strip<Shape::kLanes>(arguments) {
    const PairRange y = arguments.y.piece(this->y_piece), x = arguments.x.piece(this->x_piece);
    const auto samples_of = [](const Axis<int>& axis, PairRange pairs) {
      const int start = axis.shift + 2 * pairs.first;
      return IndexRange{start, start + 2 * pairs.count}.within({0, axis.length});
    };

    const IndexRange samples = samples_of(arguments.y.geometry, y);
    corner_row = arguments.y.geometry.shift + 2 * y.first;
    rows = {samples.begin - corner_row, samples.end - corner_row};
    first_row = y.first - Shape::Y::kHistory;
    folded_sides = !arguments.y.untouched[kLeft].covers(samples) << kLeft |
                   !arguments.y.untouched[kRight].covers(samples) << kRight;

    columns = samples_of(arguments.x.geometry, x);
    corner_column = columns.begin;
    first_position = arguments.x.geometry.shift + 2 * x.first;
    chunked = columns.within(arguments.zone.outside);
    first_cell = this->has_end(arguments, kLeft) * arguments.zone.far_cells;
    cells = {x.first - Shape::X::kHistory - first_cell,
             x.first + x.count + this->has_end(arguments, kRight) * arguments.zone.far_cells};
  }

  // Fills BandRows::row, with the threads of the first warp. Unless the bands wrap, the last row
  // stands in for any that lies beyond either end, so that loading it is safe. What is loaded for
  // such a row is later set to zero, or reaches no result that is kept.
  PTWT_INLINE void list_rows(const StripsArguments& arguments) const {
    if (thread_index() >= Shape::Y::kBandWindow) return;
    const int period = arguments.y.period, length = arguments.y.geometry.band_length;
    const int k = first_row + thread_index();
    const int wrapped = k < 0 ? k + period : k >= length ? k - period : k;
    strip_head().band_rows.row[thread_index()] = lesser<unsigned>(wrapped, length - 1);
  }
};

// Only the F/2 coefficients at an end of a band (its *edge*) reach a margin. So the fold along y
// adds a small matrix times the edge to the strip's lines. A block works that out from the taps.
template <class Shape>
struct FoldAlongY {
  using Real = typename Shape::Real;
  static constexpr int kEdge = Shape::Y::kLength / 2;
  // By side, coefficient of the edge and line: the weights of the low and the high band.
  using Weights = Vector<Real, 2>[2][kEdge][Shape::kLines];

  PTWT_INLINE static Weights& weights(const StripsArguments& arguments) {
    return *reinterpret_cast<Weights*>(shared_memory() + arguments.weights_offset);
  }

  // All threads fill weights() and BandRows::folded. Entry j of a margin meets coefficient i of the
  // edge with tap j - 2i, if all three count from that end. The digits of a task are (side, i,
  // line).
  PTWT_INLINE static void list(const StripsArguments& arguments, const StripUp<Shape>& strip,
                               const Taps<Real, typename Shape::Y>& taps) {
    const StripAxis& y = arguments.y;
    constexpr unsigned kTasks = 2 * kEdge * Shape::kLines;
#pragma unroll 1
    for (unsigned task = thread_index(); task < round_up(kTasks, 32); task += thread_count()) {
      const int line = task % Shape::kLines;
      const int i = task / Shape::kLines % kEdge;
      const int side = task / Shape::kLines / kEdge;
      const bool exists =
          (strip.folded_sides >> side & 1) && i < y.geometry.band_length && strip.rows.has(line);
      Vector<Real, 2> sums = {};
      bool is_folded = false;
#pragma unroll 1
      for (int entry = 2 * i; exists && entry < y.margin_length[side]; ++entry) {
        const int weight =
            y.extension(side, entry).weight_of(strip.corner_row + line, y.geometry.length);
        if (weight == 0) continue;
        const int tap = side == kLeft ? entry - 2 * i : 2 * kEdge - 1 - entry + 2 * i;
        sums.value[0] += Real(weight) * taps.low(tap);
        sums.value[1] += Real(weight) * taps.high(tap);
        is_folded = true;
      }
      const unsigned bits = warp_ballot(is_folded) >> place_in_warp();
      if (task >= kTasks) continue;
      weights(arguments)[side][i][line] = sums;
      if (line == 0) strip_head().band_rows.folded[side][i] = bits % (1u << Shape::kLines);
    }
  }

  // Adds coefficient i of an edge to a column in the cells. A weight that is absent is skipped, so
  // that it does not spread a NaN.
  PTWT_INLINE static void add(const StripsArguments& arguments, typename Shape::Group* column,
                              int side, int i, Real low, Real high) {
    unsigned folded = strip_head().band_rows.folded[side][i];
    const Vector<Real, 2>* own = weights(arguments)[side][i];
#pragma unroll 1
    for (; folded != 0; folded >>= Shape::kGroupLines, own += Shape::kGroupLines, ++column) {
      if (folded % (1u << Shape::kGroupLines) == 0) continue;
      typename Shape::Group group = *column;
#pragma unroll
      for (int j = 0; j < Shape::kGroupLines; ++j) {
        const Vector<Real, 2> pair = own[j];
        const Real sum = Shape::Y::term(pair.value[0], low) + Shape::Y::term(pair.value[1], high);
        if (folded >> j & 1) group.value[j] += sum;
      }
      store_whole(column, group);
    }
  }
};

// One thread's coefficient along x, in all four bands.
template <class Shape, bool kFolds, class AnyAction>
class ColumnsUp {
  using Real = typename Shape::Real;
  using Band = typename Shape::Band;
  using Y = typename Shape::Y;

 public:
  PTWT_INLINE ColumnsUp(const StripsArguments& arguments, const StripUp<Shape>& strip)
      : arguments_(arguments), strip_(strip) {
    const int length = arguments.x.geometry.band_length;
    int k = strip.cells.begin + seat_.index;
    is_active_ = seat_.is_taken && k < strip.cells.end;
    // In a mode that wraps, a cell beyond one end of the band holds a coefficient of the other end.
    // Any other cell beyond the band is never written, and reaches no result that is kept.
    if (arguments.x.geometry.wraps && !is_below(k, length)) k += k < 0 ? length : -length;
    is_active_ &= is_below(k, length);
    coefficient_ = k;
  }

  // Loads the columns, filters them along y, and writes them to the cell.
  PTWT_INLINE void filter(const Taps<Real, Y>& taps) const {
    if (!is_active_) return;
    Real windows[kStripBands][Y::kBandWindow];
    load_rows(windows, [](int i) { return strip_head().band_rows.row[i]; });

    // Only in periodization does a sample's window reach beyond the band.
    const Axis<int>& y = arguments_.y.geometry;
    if (kFolds && y.is_periodized && strip_.folded_sides != 0) {
      keep_branch();
      clear_beyond<Y>(windows[0], windows[2], strip_.first_row, y.band_length);
      clear_beyond<Y>(windows[1], windows[3], strip_.first_row, y.band_length);
    }
#pragma unroll
    for (int band = 0; band < 2; ++band) {
      Real lines[Shape::kLines];
      taps.up(windows[band], windows[2 + band], lines);
      Shape::write(column(band), lines);
    }
  }

  // Loads the edges that fold onto the strip, a few coefficients at a time, and adds them to the
  // cell.
  PTWT_INLINE void fold() const {
    constexpr int kEdge = FoldAlongY<Shape>::kEdge;
    constexpr int kBatch = lesser(kEdge, 4);
    const int last = arguments_.y.geometry.band_length - 1;
#pragma unroll 1
    for (int side = kLeft; is_active_ && side <= kRight; ++side) {
#pragma unroll 1
      for (int first = 0; (strip_.folded_sides >> side & 1) && first < kEdge; first += kBatch) {
        Real edge[kStripBands][kBatch];
        load_rows(edge, [&](int i) {
          return side == kLeft ? lesser(first + i, last) : greater(last - first - i, 0);
        });
#pragma unroll
        for (int i = 0; i < 2 * kBatch; ++i) {
          if (first + i / 2 >= kEdge) break;
          FoldAlongY<Shape>::add(arguments_, column(i % 2), side, first + i / 2, edge[i % 2][i / 2],
                                 edge[2 + i % 2][i / 2]);
        }
      }
    }
  }

 private:
  PTWT_INLINE typename Shape::Group* column(int band) const {
    return Shape::column(arguments_, seat_.item, 2 * seat_.index + band, seat_.lane);
  }

  // Loads the rows row_of(0), row_of(1), ... of each band, and applies the beginning to them.
  template <int kCount, class RowOf>
  PTWT_INLINE void load_rows(Real (&rows)[kStripBands][kCount], RowOf row_of) const {
#pragma unroll
    for (int band = 0; band < kStripBands; ++band) {
      const StripTensor& tensor = arguments_.tensor[band];
      const char* const start =
          opaque(corner_of(seat_.item, band).address + uint64{coefficient_} * tensor.column_bytes +
                 uint64{static_cast<unsigned>(seat_.lane)} * tensor.lane_bytes);
      const auto load_as = [&](auto element) {
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
          const char* address = start + uint64{static_cast<unsigned>(row_of(i))} * tensor.row_bytes;
          rows[band][i] = load(reinterpret_cast<const decltype(element)*>(address));
        }
      };
      band == 0 && Shape::has_wide_band(arguments_) ? load_as(Real{}) : load_as(Band{});
    }
    if constexpr (AnyAction::kExists) {
      actions::Actor<Real, AnyAction, kStripBands> actor(arguments_.action);
      const int instance =
          actions::instance_of(arguments_.batch, strip_.share, seat_.item, seat_.lane);
#pragma unroll
      for (int band = 0; band < kStripBands; ++band) {
        actor.cast(band, band, instance);
#pragma unroll
        for (Real& value : rows[band]) value = actor.begin(band, value);
      }
    }
  }

  const StripsArguments& arguments_;
  const StripUp<Shape>& strip_;
  const StripSeat<Shape::kLanes, 1> seat_{arguments_, strip_.share, arguments_.loaders};
  unsigned coefficient_;
  bool is_active_;
};

}  // namespace ptwt
