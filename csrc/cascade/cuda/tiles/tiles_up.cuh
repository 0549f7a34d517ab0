// The up map of one level along three axes. arguments.h describes the family, and up_tile.cuh the
// folds. This file has the first half of a slide and the kernel; up_lines.cuh has the second half.
#pragma once

#include "cascade/cuda/tiles/up_lines.cuh"

namespace ptwt {

// One thread's column, which it filters along z and y. Half of the threads take the bands that are
// low along x, and the other half those that are high. These bands are the thread's *sources*. If
// kSameStrides, all bands have the strides of the first, and the threads spend no registers on
// them.
//
// If a margin along y folds onto the tile, *edge slides* come first. They have negative numbers,
// and load the left edge and then the right one. They filter only along z, and write no lines.
template <class Shape, bool kSameStrides, bool kFolds, class AnyAction>
class ColumnUp {
  using Band = typename Shape::Band;
  using Real = typename Shape::Real;
  using Z = typename Shape::Z;
  using Y = typename Shape::Y;
  static constexpr int kDepth = Z::kBandWindow;
  // Bit 0 of a source's index says high-pass along y, and bit 1 along z.
  static constexpr int kSources = 4;
  using Windows = Band[kSources][kDepth];

  static constexpr int kEdge = Y::kLength / 2;
  static constexpr int kMostEdgeSlides = 2 * ((kEdge + Y::kPairs - 1) / Y::kPairs);
  using Planes = Real[Shape::kPlanes];

 public:
  // What the edge slides make: the two bands along y of each edge coefficient, with those of slide
  // -1 last. It is indexed at run time, and so lies in local memory. As a member, it would take the
  // rest of this object there too.
  struct alignas(16) Edges {
    Planes bands[kMostEdgeSlides * Y::kPairs][2];
  };

  PTWT_INLINE explicit ColumnUp(const TileUp<Shape>& tile)
      : tile_(tile), actor_(tile.arguments.action) {
    constexpr int kEdgeX = Shape::X::kLength / 2;

    // Find the thread's coefficient along x: one of the tile's, or one of an edge.
    const Seat<Shape::kLanes> seat(tile.share, tile.arguments.columns_per_item, 2);
    int k = tile.x.source_of(tile.x.first_coefficient + seat.index);
    const int edge = seat.index - tile.edge_index(kLeft);
    if (kFolds && tile.x.along.loads_edges && edge >= 0) {
      const int side = edge < kEdgeX ? kLeft : kRight;
      k = tile.x.folds(side) ? tile.x.first_edge(side) + edge - side * kEdgeX : -1;
    }
    is_active_ = seat.is_taken && tile.x.has_coefficient(k);
    place_ = kept(tile.place_of(seat.item, seat.index, seat.half, seat.lane));

    // Find which slides can load without testing their indices.
    const int first_z = tile.z.first_coefficient;
    const bool is_inside =
        tile.z.has_coefficient(first_z) && tile.z.has_coefficient(first_z + kDepth - 1);
    const Axis<int>& y = tile.y.axis;
    inside_ = kept_by_warp(is_inside ? greater(y.band_length - Y::kPairs + 1, 0) : 0);

    // Beyond its ends a band is zero. Such a column is written once, for even and odd slides.
    if (seat.is_taken && !is_active_) {
#pragma unroll 1
      for (int i = 0; i < 2 * Shape::kPlanes * Shape::kRows; ++i) Shape::line(0, 0, i)[place_] = 0;
    }

    // Find the column in each source.
#pragma unroll
    for (int i = 0; i < kSources; ++i) {
      const auto& view = tile.arguments.band[2 * i + seat.half];
      const auto& layout = kSameStrides ? tile.arguments.band[0] : view;
      const int64 offset = tile.share.offset(layout, seat.item, seat.lane, is_active_ ? k : 0);
      sources_[i] = {opaque(static_cast<const Band*>(view.data) + offset),
                     static_cast<unsigned>(layout.stride[kZ]),
                     static_cast<unsigned>(layout.stride[kY])};
      const int instance =
          actions::instance_of(tile.arguments.batch, tile.share, seat.item, seat.lane);
      if (is_active_) actor_.cast(i, 2 * i + seat.half, instance);
    }
  }

  // Notes which edge coefficients along z fold onto the tile, and which slides no margin along y
  // folds onto. The tables have to be filled by now.
  PTWT_INLINE void find_folds() {
    if (!kFolds) return;
    z_folds_ = tile_.z.template folded_rows<kDepth>();

    const TileMargin* margin = tile_.y.along.margin;
    const int begin = greater(margin[kLeft].untouched_begin, margin[kRight].untouched_begin);
    const int end = lesser(margin[kLeft].untouched_end, margin[kRight].untouched_end);
    const auto slides_before = [&](int row) {
      return greater(row - tile_.first_row(0), 0) / Shape::kRows;
    };
    first_plain_ = kept_by_warp(slides_before(begin + Shape::kRows - 1));
    plain_slides_ = kept_by_warp(greater(slides_before(end) - first_plain_, 0));
  }

  PTWT_INLINE int first_slide() const {
    return kFolds ? kept_by_warp(-edge_slides(kLeft) - edge_slides(kRight)) : 0;
  }

  PTWT_INLINE void start_loads(int slide) {
    if (!is_active_) return;
    const int first = first_of(slide);
    if (is_below(first, inside_)) {
#pragma unroll
      for (int i = 0; i < Y::kPairs; ++i) load_windows<false>(loaded_[i], first + i);
    } else {
#pragma unroll
      for (int i = 0; i < Y::kPairs; ++i) load_windows<true>(loaded_[i], first + i);
    }
  }

  // Filters one slide, and starts the loads of the next.
  PTWT_INLINE void advance(int slide, int slides, Edges& edges, const Taps<Real, Z>& z_taps,
                           const Taps<Real, Y>& y_taps) {
    if (!is_active_) return;
    filter(slide, edges, z_taps, y_taps);
    slide + 1 < slides ? start_loads(slide + 1) : forget(loaded_);
  }

 private:
  // Takes what the slide has loaded along z and then along y, and writes it to the lines.
  PTWT_INLINE void filter(int slide, Edges& edges, const Taps<Real, Z>& z_taps,
                          const Taps<Real, Y>& y_taps) {
    Planes bands[Y::kPairs][2];
#pragma unroll
    for (int i = 0; i < Y::kPairs; ++i) {
      // Few tiles have folds along z. An edge slide is too rare to be worth two sets of code.
      if (kFolds && (slide < 0 || (z_folds_.near | z_folds_.far) != 0)) {
        filter_along_z<true>(bands[i], loaded_[i], slide, z_taps);
      } else {
        filter_along_z<false>(bands[i], loaded_[i], slide, z_taps);
      }
    }

    // An edge slide keeps its results for fold_along_y().
    if (kFolds && slide < 0) {
#pragma unroll
      for (int i = 0; i < Shape::kRows * Shape::kPlanes; ++i) {
        const int pair = i / (2 * Shape::kPlanes);
        const int band = i / Shape::kPlanes % 2;
        edges.bands[(kMostEdgeSlides + slide) * Y::kPairs + pair][band][i % Shape::kPlanes] =
            bands[pair][band][i % Shape::kPlanes];
      }
      return;
    }

    // Each coefficient along y completes one pair of rows.
    Real* lines = Shape::line(slide, 0, 0) + place_;
#pragma unroll
    for (int i = 0; i < Y::kPairs; ++i) {
#pragma unroll
      for (int plane = 0; plane < Shape::kPlanes; ++plane) {
        streams_[plane].push(bands[i][0][plane], bands[i][1][plane], y_taps);
        lines[(plane * Shape::kRows + 2 * i) * Shape::kColumns] = bands[i][0][plane];
        lines[(plane * Shape::kRows + 2 * i + 1) * Shape::kColumns] = bands[i][1][plane];
      }
    }
    if (kFolds && !is_below(slide - first_plain_, plain_slides_)) {
      fold_along_y(lines, tile_.first_row(opaque_index(slide)), edges);
    }
  }

  struct Source {
    const Band* column;
    unsigned z_stride;
    unsigned y_stride;
  };

  PTWT_INLINE const Band* at(int source, int z, int y) const {
    const Source& layout = sources_[kSameStrides ? 0 : source];
    return sources_[source].column + (z * layout.z_stride + y * layout.y_stride);
  }

  // The number of slides that load the edge on `side`: one for each of its coefficients that lies
  // within the band.
  PTWT_INLINE int edge_slides(int side) const {
    return tile_.y.folds(side) ? tile_.y.along.margin[side].edge_slides : 0;
  }

  // The slide that follows the last edge slide of `side`.
  PTWT_INLINE int slide_after(int side) const { return side == kLeft ? -edge_slides(kRight) : 0; }

  // The first coefficient along y that a slide loads.
  PTWT_INLINE int first_of(int slide) const {
    if (!kFolds || slide >= 0) return tile_.y.first_coefficient + slide * Y::kPairs;
    const int side = opaque_index(slide) < slide_after(kLeft) ? kLeft : kRight;
    return tile_.y.along.margin[side].end_edge + (slide - slide_after(side)) * Y::kPairs;
  }

  // Adds what the margins along y fold onto a slide's rows, which begin at sample `first`.
  PTWT_INLINE void fold_along_y(Real* lines, int first, const Edges& edges) const {
    const auto& y = tile_.y;
    const TileMargin* margin = y.along.margin;
    if (first + Shape::kRows <= greater(y.first, 0)) return;

    // A row in a zone gets the product of its weights in the table and the edge.
#pragma unroll 1
    for (int side = kLeft; side <= kRight; ++side) {
      if (!y.folds(side)) continue;
      const int first_kept = (kMostEdgeSlides + slide_after(side)) * Y::kPairs +
                             y.first_edge(side) - margin[side].end_edge;
#pragma unroll 2
      for (int row = 0; row < Shape::kRows; ++row) {
        const int entry = y.axis.zone_index(side, first + row);
        if (!is_below(entry, Y::kLength)) continue;
        Planes sums = {};
#pragma unroll 2
        for (int i = 0; i < kEdge; ++i) {
          const FoldWeight<Real> weight = y.table[i][side][entry];
          if (!weight.is_present) continue;
#pragma unroll
          for (int plane = 0; plane < Shape::kPlanes; ++plane) {
            sums[plane] += Y::term(weight.low, edges.bands[first_kept + i][0][plane]);
            sums[plane] += Y::term(weight.high, edges.bands[first_kept + i][1][plane]);
          }
        }
#pragma unroll
        for (int plane = 0; plane < Shape::kPlanes; ++plane) {
          lines[(plane * Shape::kRows + row) * Shape::kColumns] += sums[plane];
        }
      }
    }
  }

  // Loads the window along z of each source, at coefficient `y`. If kMayBeOutside, it tests each
  // index, and takes zero beyond the ends of a band.
  template <bool kMayBeOutside>
  PTWT_INLINE void load_windows(Windows& windows, int y) const {
    if (kMayBeOutside) y = tile_.y.source_of(y);
    // Few tiles take this path. opaque_index() keeps the compiler from working out their offsets
    // before the loop over the slides, and holding them in registers.
    const int first_z = tile_.z.first_coefficient;
    const int first = kMayBeOutside && kFolds ? opaque_index(first_z) : first_z;
#pragma unroll
    for (int i = 0; i < kSources * kDepth; ++i) {
      int z = first + i / kSources;
      if (kMayBeOutside) z = tile_.z.source_of(z);
      const bool is_inside =
          !kMayBeOutside || (tile_.y.has_coefficient(y) && tile_.z.has_coefficient(z));
      windows[i % kSources][i / kSources] = is_inside ? load_whole(at(i % kSources, z, y)) : Band{};
    }
  }

  // Turns the windows of one coefficient along y into the tile's planes, for both bands along y.
  // If kMayFold, the sums start from what the margins along z fold onto those planes.
  template <bool kMayFold>
  PTWT_INLINE void filter_along_z(Planes (&bands)[2], const Windows& loaded, int slide,
                                  const Taps<Real, Z>& taps) const {
    // The far fold goes first, so that its loads are under way together with those of the
    // windows.
    if (kMayFold) fold_far_along_z(bands, slide);
    Real windows[kSources][kDepth];
#pragma unroll
    for (int i = 0; i < kSources * kDepth; ++i) {
      windows[i / kDepth][i % kDepth] =
          actor_.begin(i / kDepth, widen(loaded[i / kDepth][i % kDepth]));
    }
    // Edge coefficients that lie within the window are folded from the registers.
    if (kMayFold && z_folds_.near != 0) {
      const int first = opaque_index(z_folds_.first);
#pragma unroll
      for (int j = 0; j < kDepth; ++j) {
        if (z_folds_.near >> j & 1) {
          add_fold(bands, tile_.z.row(first + 2 * j),
                   {windows[0][j], windows[1][j], windows[2][j], windows[3][j]});
        }
      }
    }
    taps.template up<kMayFold>(windows[0], windows[2], bands[0]);
    taps.template up<kMayFold>(windows[1], windows[3], bands[1]);
  }

  // Sets the planes to what the edge coefficients outside the tile's window fold onto them.
  PTWT_INLINE void fold_far_along_z(Planes (&bands)[2], int slide) const {
    static_assert(Y::kPairs == 1);
#pragma unroll
    for (int i = 0; i < 2 * Shape::kPlanes; ++i) bands[i % 2][i / 2] = 0;
    if (z_folds_.far == 0) return;
    const int y = tile_.y.source_of(first_of(slide));
    if (!tile_.y.has_coefficient(y)) return;
#pragma unroll 1
    for (unsigned bits = z_folds_.far; bits; bits &= bits - 1) {
      const unsigned row = lowest_bit(bits);
      const int k = (row % 2 ? tile_.z.first_edge(kRight) : tile_.z.first_edge(kLeft)) + row / 2;
      Real edge[kSources];
#pragma unroll
      for (int i = 0; i < kSources; ++i) edge[i] = actor_.begin(i, load(at(i, k, y)));
      // No registers are free to load the next slide's edge early, so it is only prefetched.
      const int next = lesser(y + 1, tile_.y.axis.band_length - 1);
#pragma unroll
      for (int i = 0; i < kSources; ++i) prefetch_element(at(i, k, next));
      add_fold(bands, tile_.z.row(row), edge);
    }
  }

  // Adds one edge coefficient along z of each source to the planes, with the weights in `row`.
  PTWT_INLINE static void add_fold(Planes (&bands)[2], const FoldWeight<Real>* row,
                                   const Real (&edge)[kSources]) {
    FoldWeight<Real> weights[Shape::kPlanes];
#pragma unroll
    for (int plane = 0; plane < Shape::kPlanes; ++plane) weights[plane] = row[plane];
#pragma unroll
    for (int plane = 0; plane < Shape::kPlanes; ++plane) {
      if (!weights[plane].is_present) continue;
#pragma unroll
      for (int i = 0; i < kSources; ++i) {
        bands[i % 2][plane] += Z::term(i < 2 ? weights[plane].low : weights[plane].high, edge[i]);
      }
    }
  }

  const TileUp<Shape>& tile_;
  actions::Actor<Real, AnyAction, kSources> actor_;  // its roles are the sources
  Source sources_[kSources];
  bool is_active_;
  int place_;  // the thread's place in each line
  // If the first coefficient of a slide lies in [0, inside_), then all that the slide loads exists.
  int inside_;
  FoldedRows z_folds_;
  // No margin along y folds onto so many slides, from that one on.
  int first_plain_;
  int plain_slides_;
  // The coefficients of the coming slide. They are not widened before their use, which would wait
  // for the loads.
  Windows loaded_[Y::kPairs];
  Stream<Real, Y, false> streams_[Shape::kPlanes];  // the unfinished sums along y
};

// kFolds says that some axis folds. A kernel without folds keeps more registers for the filters.
// AnyAction is the beginning.
template <class Shape, bool kSameStrides, bool kFolds, class AnyAction>
PTWT_KERNEL(Shape::kColumns, Shape::kBlocks)
tiles_up(PTWT_PARAMETER(TilesArguments) arguments,
         PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Z>) z_values,
         PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Y>) y_values,
         PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::X>) x_values) {
  wait_for_earlier_kernels();
  using Real = typename Shape::Real;
  const TileUp<Shape> tile(arguments);
  const Taps<Real, typename Shape::Z> z_taps(z_values, arguments.axis[kZ].taps, tile.share);
  const Taps<Real, typename Shape::Y> y_taps(y_values, arguments.axis[kY].taps, tile.share);
  const Taps<Real, typename Shape::X> x_taps(x_values, arguments.axis[kX].taps, tile.share);

  // Start the loads of the first slide.
  using Column = ColumnUp<Shape, kSameStrides, kFolds, AnyAction>;
  Column column(tile);
  typename Column::Edges edges;
  const int first_slide = column.first_slide();
  column.start_loads(first_slide);

  // Fill the tables meanwhile. That of x begins with the last thread, to spread the work.
  if (kFolds && tile.z.folds()) tile.z.fill_table(z_taps, thread_index());
  if (kFolds && tile.y.folds()) tile.y.fill_table(y_taps, thread_index());
  if (kFolds && tile.x.folds()) tile.x.fill_table(x_taps, thread_count() - 1 - thread_index());
  tile.fill_x_taps(x_taps);
  const LinesUp<Shape, kFolds> lines(tile);
  block_barrier();  // the threads that read a table wait for those that fill it
  column.find_folds();
  if (kFolds) lines.find_folds();

  const int slides = kept_by_warp(tile.slides());
#pragma unroll 1
  for (int slide = first_slide; slide < 0; ++slide) {
    column.advance(slide, slides, edges, z_taps, y_taps);
  }
#pragma unroll 1
  for (int slide = 0; slide < slides; ++slide) {
    column.advance(slide, slides, edges, z_taps, y_taps);
    const auto start = lines.start();
    // The threads that read a line wait for all columns to be written. This also keeps the next
    // slide from overwriting the lines of the previous one while a thread still reads them. The
    // first time, it publishes the taps that find_folds() wrote.
    block_barrier();
    lines.filter(slide, start);
  }
}

}  // namespace ptwt
