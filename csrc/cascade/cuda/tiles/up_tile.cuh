// A tile of tiles_up.cuh, and the tables of its folds. arguments.h describes the family.
//
// Only the F/2 coefficients at an end of a band (its *edge*) reach a margin, and a margin folds
// onto no more than F samples (its *zone*). So the fold adds to the zone a small matrix times the
// edge, and the kernel never makes the margin itself. The edge may lie outside the tile. A block
// works the matrices out from the taps, into a *table* for each axis in shared memory.
//
// Row j of plane i holds the tile's sample i along z and the slide's sample j along y. Along a
// line, the two bands along x alternate. If x loads its edges, they are each item's last F
// coefficients.
#pragma once

#include "cascade/cuda/tiles/tile.cuh"

namespace ptwt {

// The rows of the table along z that have any weights. A row is *near* if it is folded from the
// window that a thread loads anyway, and *far* if its coefficient is loaded for the fold alone.
struct FoldedRows {
  int near;   // bit j stands for coefficient j of the window, whose row is first + 2j
  int first;  // may be negative
  int far;    // bit i stands for row i
};

// The samples along one axis that a tile makes, and the table of what folds onto them. The table is
// indexed by edge coefficient, side and *entry*. An entry is a sample of the zone. But if kDepth is
// not 0, the tile has no more samples than that, and those are the entries instead.
template <class Real, class AnyFilter, int kDepth = 0>
struct SampleRange {
  static constexpr int kEntries = kDepth > 0 ? kDepth : AnyFilter::kLength;
  static constexpr int kEdge = AnyFilter::kLength / 2;
  using Table = FoldWeight<Real>[kEdge][2][kEntries];

  const TileAxis& along;
  const Axis<int>& axis = along.geometry;
  Table& table;
  // The tile makes the samples from `first` up to `end`. The first tile may begin before the
  // signal.
  int first;
  int end;
  int first_coefficient;  // the first that those samples depend on

  PTWT_INLINE SampleRange(const TileAxis& planned, PairRange pairs, Table& memory)
      : along(planned),
        table(memory),
        first(kept_by_warp(axis.shift + 2 * pairs.first)),
        end(kept_by_warp(lesser(first + 2 * pairs.count, axis.length))),
        first_coefficient(kept_by_warp(pairs.first - AnyFilter::kHistory)) {}

  PTWT_INLINE bool has(int sample) const {
    return is_below(sample - greater(first, 0), end - greater(first, 0));
  }
  PTWT_INLINE bool has_coefficient(int k) const { return is_below(k, axis.band_length); }
  // The coefficient to load for index k: k itself, unless the bands wrap.
  PTWT_INLINE int source_of(int k) const {
    if (!along.bands_wrap || has_coefficient(k)) return k;
    return k < 0 ? k + axis.band_length : k - axis.band_length;
  }
  // Whether the margin on `side` may fold onto the tile.
  PTWT_INLINE bool folds(int side) const {
    return along.margin[side].touches(greater(first, 0), end);
  }
  PTWT_INLINE bool folds() const { return folds(kLeft) | folds(kRight); }
  PTWT_INLINE int first_edge(int side) const { return along.margin[side].first_edge; }

  // All threads share this work. `thread` may number them in any order.
  PTWT_INLINE void fill_table(const Taps<Real, AnyFilter>& taps, unsigned thread) const {
#pragma unroll 1
    for (unsigned i = thread; i < 2 * kEdge * kEntries; i += thread_count()) {
      const int edge = i / (2 * kEntries);
      const int side = i / kEntries % 2;
      const int entry = i % kEntries;
      const int sample = kDepth > 0 ? first + entry : axis.zone_sample(side, entry);
      const bool exists = has(sample) && has_coefficient(first_edge(side) + edge);
      table[edge][side][entry] = exists ? weight_of(taps, side, edge, sample) : FoldWeight<Real>{};
    }
  }

  // Sorts the rows of the table, which has to be filled by now, into near and far ones. The tile's
  // window has kWindow coefficients.
  template <int kWindow>
  PTWT_INLINE FoldedRows folded_rows() const {
    FoldedRows rows = {};
    if (!folds()) return rows;
#pragma unroll
    for (int i = 0; i < 2 * kEdge; ++i) {
      bool is_present = false;
#pragma unroll
      for (int entry = 0; entry < kEntries; ++entry) is_present |= row(i)[entry].is_present;
      const int j = first_edge(i % 2) + i / 2 - first_coefficient;
      if (is_present && is_below(j, kWindow) && (rows.near == 0 || rows.first == i - 2 * j)) {
        rows.near |= 1 << j;
        rows.first = i - 2 * j;
      } else {
        rows.far |= is_present << i;
      }
    }
    return {kept_by_warp(rows.near), kept_by_warp(rows.first), kept_by_warp(rows.far)};
  }

  // Row 2i + side of the table has the weights of coefficient i of the edge on that side.
  PTWT_INLINE const FoldWeight<Real>* row(int number) const {
    return reinterpret_cast<const FoldWeight<Real>*>(&table) + number * kEntries;
  }

 private:
  // What coefficient `edge` of an edge adds to `sample`. Each tap takes the coefficient to one
  // position, and that counts with the weight that the sample has in the position's extension.
  PTWT_INLINE FoldWeight<Real> weight_of(const Taps<Real, AnyFilter>& taps, int side, int edge,
                                         int sample) const {
    const int index = axis.zone_index(side, sample);
    FoldWeight<Real> sum = {};
#pragma unroll
    for (int tap = 0; tap < AnyFilter::kLength; ++tap) {
      const int place = 2 * (edge - side * AnyFilter::kHistory) + tap;
      const ZoneSource source =
          is_below(place, AnyFilter::kLength) ? along.margin[side].sources[place] : ZoneSource{};
      const int weight = source.weight_of(index, sample == 0, sample == axis.length - 1);
      if (weight == 0) continue;
      sum = {sum.low + Real(weight) * taps.low(tap), sum.high + Real(weight) * taps.high(tap),
             true};
    }
    return sum;
  }
};

// What each thread needs to filter the lines; see up_lines.cuh. It is kept in shared memory. Left
// to the compiler, it would be spilled to local memory, where reading it waits behind the loads of
// the next slide.
template <class Scalar, int kThreads>
struct LineSeats {
  Scalar* column[kThreads];  // the thread's sample in the signal, at z = 0 and y = 0
  unsigned folds[kThreads];  // up to two LinesUp::Fold
  // Bit 16f + i says that fold f adds coefficient i of its edge, which lies outside the window.
  unsigned far[kThreads];
  unsigned short place[kThreads];  // where the thread's window begins in a line
  unsigned char taps[kThreads];    // the index of its taps in Tables::x_taps
  unsigned char planes[kThreads];  // a bit at the first line of each plane that it stores
};

// A tile, with the samples that it makes along each axis.
template <class Shape>
struct TileUp : Tile<Shape> {
  using RangeZ = SampleRange<typename Shape::Real, typename Shape::Z, Shape::kPlanes>;
  using RangeY = SampleRange<typename Shape::Real, typename Shape::Y>;
  using RangeX = SampleRange<typename Shape::Real, typename Shape::X>;
  struct Tables {
    LineSeats<typename Shape::Signal, Shape::kColumns> seats;
    typename RangeZ::Table z;
    typename RangeY::Table y;
    typename RangeX::Table x;
    // Sets of (low, high) taps along x, in the order of a sample's window. Sets 0 and 1 are for the
    // first and the second sample of a pair. Set 2 + e is for entry e of the two zones, and
    // includes what the coefficients in its window fold onto it.
    Vector<typename Shape::Real, 2> x_taps[2 + 2 * Shape::X::kLength][RangeX::kEdge];
  };

  const TilesArguments& arguments;
  Tables& tables = Shape::template tables<Tables>();
  const RangeZ z{arguments.axis[kZ], this->pairs[kZ], tables.z};
  const RangeY y{arguments.axis[kY], this->pairs[kY], tables.y};
  const RangeX x{arguments.axis[kX], this->pairs[kX], tables.x};

  PTWT_INLINE explicit TileUp(const TilesArguments& all) : Tile<Shape>(all), arguments(all) {}

  // The first sample along y that a slide makes.
  PTWT_INLINE int first_row(int slide) const { return y.first + 2 * this->first_made(slide); }

  // Fills the sets 0 and 1 of Tables::x_taps.
  PTWT_INLINE void fill_x_taps(const Taps<typename Shape::Real, typename Shape::X>& taps) const {
    constexpr int kLength = Shape::X::kLength;
    if (const unsigned i = thread_index(); i < kLength) {
      const int tap = kLength - 2 - i / 2 * 2 + i % 2;
      tables.x_taps[i % 2][i / 2] = {taps.low(tap), taps.high(tap)};
    }
  }

  // Where an edge begins among an item's coefficients along x.
  PTWT_INLINE int edge_index(int side) const {
    return x.along.loads_edges ? x.along.pairs_per_tile + Shape::X::kHistory + side * RangeX::kEdge
                               : x.first_edge(side) - x.first_coefficient;
  }

  // Where coefficient `index` of an item, in the low or the high band along x, stands in a line.
  PTWT_INLINE int place_of(int item, int index, int band, int lane) const {
    const int per_item = static_cast<int>(arguments.columns_per_item.value);
    return ((item * per_item + index) * 2 + band) * Shape::kLanes + lane;
  }
};

}  // namespace ptwt
