// The down map of one level along three axes. arguments.h describes the family.
//
// In shared memory, the low band (b = 0) comes before the high band (b = 1) along z and along y:
// - Plane b * Z::kPairs + k holds the tile's coefficient k of band b along z.
// - Its row b * Y::kPairs + k holds the slide's coefficient k of band b along y.
#pragma once

#include "cascade/cuda/tiles/tile.cuh"
#include "cuda/device/positions.cuh"

namespace ptwt {

// A tile, with the positions that it reads along each axis.
template <class Shape>
struct TileDown : Tile<Shape> {
  struct Tables {
    PositionTable<kMaxTileDepth> z;
    PositionTable<kMaxTileRows> y;
  };
  static_assert(Shape::Z::kSignalWindow <= kMaxTileDepth);

  const TilesArguments& arguments;
  Tables& tables = Shape::template tables<Tables>();
  const PositionRange z{arguments.axis[kZ].geometry, this->pairs[kZ]};
  const PositionRange y{arguments.axis[kY].geometry, this->pairs[kY]};
  const PositionRange x{arguments.axis[kX].geometry, this->pairs[kX]};

  PTWT_INLINE explicit TileDown(const TilesArguments& all) : Tile<Shape>(all), arguments(all) {}

  // Lists the offset and the weights of each position along z and y. All threads share the work.
  PTWT_INLINE void fill_tables() const {
    z.fill(tables.z, Shape::Z::kSignalWindow, arguments.signal.stride[kZ]);
    y.fill(tables.y, this->slides() * Shape::kRows, arguments.signal.stride[kY]);
  }
};

// The first half of a slide: one thread's column, which it filters along z and y.
//
// A column in a margin along x is first filtered as a plain copy of its sample, and gets its
// weights afterwards. If the mode along x extrapolates, the last two columns of each item are the
// anchors.
template <class Shape, bool kHasAnchors>
class ColumnDown {
  using Signal = typename Shape::Signal;
  using Real = typename Shape::Real;
  using Z = typename Shape::Z;
  using Y = typename Shape::Y;
  static constexpr int kDepth = Z::kSignalWindow;

 public:
  PTWT_INLINE explicit ColumnDown(const TileDown<Shape>& tile) : tile_(tile) {
    const TilesArguments& arguments = tile.arguments;
    const PositionRange& x = tile.x;

    // Find the thread's column.
    const Seat<Shape::kLanes> seat(tile.share, arguments.columns_per_item, 1);
    const int to_anchors = static_cast<int>(arguments.columns_per_item.value) - 2 - seat.index;
    const bool is_anchor = kHasAnchors && x.axis.extrapolates && to_anchors <= 0;
    is_active_ = seat.is_taken && (seat.index < x.count || is_anchor);

    // Find the sample along x that the column is loaded from, and its weights.
    Extension<int> extension = {is_anchor ? -to_anchors * (x.axis.length - 1) : 0, 1, 0, 0};
    if (is_active_ && !is_anchor) extension = x.axis.extension(x.first + seat.index);
    if (extension.weight == 0) {
      // A column of zeros is written once, for even and odd slides, and its thread loads nothing.
#pragma unroll 1
      for (int i = 0; i < 2 * Shape::kPlanes * Shape::kRows; ++i)
        Shape::line(0, 0, i)[thread_index()] = 0;
      is_active_ = false;
      extension.weight = 1;
    }
    weights_ = PositionWeights::of(extension);
    to_anchors_ = to_anchors * Shape::kLanes;
    column_ = tile.share.template origin<const Signal>(arguments.signal, seat.item, seat.lane,
                                                       extension.sample);

    // Few slides have weights along z or y, and this lets the others find that out with one test.
    const int rows_within =
        tile.y.axis.only_copies ? 1 << 30 : tile.y.axis.length - Shape::kRows + 1;
    first_row_ = kept_by_warp(tile.y.axis.only_copies ? 0 : tile.y.first);
    plain_rows_ = kept_by_warp(tile.z.has_weights(0, kDepth) ? 0 : greater(rows_within, 0));
  }

  PTWT_INLINE void start_loads(int slide) {
    if (!is_active_) return;
#pragma unroll
    for (int row = 0; row < Shape::kRows; ++row) {
      load_window(loaded_[row], tile_.tables.y.offset[slide * Shape::kRows + row]);
    }
  }

  // Filters one slide, and starts the loads of the next.
  PTWT_INLINE void advance(int slide, int slides, const Taps<Real, Z>& z_taps,
                           const Taps<Real, Y>& y_taps) {
    if (!is_active_) return;
    filter(slide, z_taps, y_taps);
    slide + 1 < slides ? start_loads(slide + 1) : forget(loaded_);
  }

  // Applies the weights along x to the thread's place in the lines, if its column lies in a margin.
  PTWT_INLINE void weigh(int slide) const {
    if (weights_.is_copy()) return;
    const Real first = kHasAnchors ? weights_.first : 0;
    const Real last = kHasAnchors ? weights_.last : 0;
    Real* own = Shape::line(slide, 0, 0) + thread_index();

    // The whole block waits for these threads. So they read all values before they write any, which
    // lets the reads overlap.
    constexpr int kLines = Shape::kPlanes * Shape::kRows;
    const auto with = [&](auto value_at) {
      Real values[kLines];
#pragma unroll
      for (int i = 0; i < kLines; ++i) values[i] = value_at(own + i * Shape::kColumns);
#pragma unroll
      for (int i = 0; i < kLines; ++i) own[i * Shape::kColumns] = values[i];
    };

    // A position has no anchor, or one, or, in a signal shorter than the filter, both.
    const Real weight = weights_.sample;
    if (first == 0 && last == 0) return with([&](const Real* place) { return weight * *place; });
    if (first == 0 || last == 0) {
      const int to_anchor = to_anchors_ + (first == 0 ? Shape::kLanes : 0);
      return with([&](const Real* place) {
        return weighed<Real>(weight, 1, 0, *place, place[to_anchor], 0);
      });
    }
#pragma unroll 1
    for (int i = 0; i < kLines; ++i, own += Shape::kColumns) {
      *own = weighed<Real>(weight, first, last, *own, own[to_anchors_],
                           own[to_anchors_ + Shape::kLanes]);
    }
  }

 private:
  // Takes what the slide has loaded along z and then along y, and writes it to the lines.
  PTWT_INLINE void filter(int slide, const Taps<Real, Z>& z_taps, const Taps<Real, Y>& y_taps) {
    const int first_row = slide * Shape::kRows;
    Real rows[Shape::kRows][Shape::kPlanes];
    const bool may_weigh = !is_below(first_row_ + first_row, plain_rows_);
    filter_along_z<Shape::kRows>(rows, loaded_, tile_.tables.y.offset + first_row, may_weigh,
                                 z_taps);

    // Rows in a margin along y get their weights. An anchor row is loaded and filtered along z
    // here.
    if (may_weigh && tile_.y.has_weights(opaque_index(first_row), Shape::kRows)) {
      const auto anchor = [&](Real(&planes)[Shape::kPlanes], unsigned sample) {
        const unsigned offset = sample * tile_.arguments.signal.stride[kY];
        Signal window[kDepth];
        load_window(window, offset);
        filter_along_z<1>(&planes, &window, &offset, true, z_taps);
      };
      tile_.y.template weigh<kHasAnchors>(rows, tile_.tables.y, first_row, anchor);
    }

    // Each pair of rows completes one coefficient of both bands along y.
    Real* lines = Shape::line(slide, 0, 0) + thread_index();
#pragma unroll
    for (int i = 0; i < Shape::kPlanes * Y::kPairs; ++i) {
      const int plane = i / Y::kPairs;
      const int k = i % Y::kPairs;
      streams_[plane].push(rows[2 * k][plane], rows[2 * k + 1][plane], y_taps);
      lines[(plane * Shape::kRows + k) * Shape::kColumns] = rows[2 * k][plane];
      lines[(plane * Shape::kRows + Y::kPairs + k) * Shape::kColumns] = rows[2 * k + 1][plane];
    }
  }

  // Loads the positions along z of one row of the column.
  PTWT_INLINE void load_window(Signal (&window)[kDepth], unsigned row_offset) const {
    const Signal* const row = opaque(column_ + row_offset);
#pragma unroll
    for (int i = 0; i < kDepth; ++i) window[i] = load_whole(row + tile_.tables.z.offset[i]);
  }

  // Turns the windows along z of kRows rows into planes[row][plane].
  template <int kRows>
  PTWT_INLINE void filter_along_z(Real (*planes)[Shape::kPlanes], const Signal (*loaded)[kDepth],
                                  const unsigned* row_offsets, bool may_weigh,
                                  const Taps<Real, Z>& taps) const {
    Real copies[kDepth][kRows];
#pragma unroll
    for (int i = 0; i < kDepth * kRows; ++i) {
      copies[i / kRows][i % kRows] = widen(loaded[i % kRows][i / kRows]);
    }
    if (may_weigh && tile_.z.has_weights(opaque_index(0), kDepth)) {
      const auto anchor = [&](Real(&rows)[kRows], unsigned sample) {
        const unsigned offset = sample * tile_.arguments.signal.stride[kZ];
#pragma unroll
        for (int row = 0; row < kRows; ++row)
          rows[row] = load(column_ + (row_offsets[row] + offset));
      };
      tile_.z.template weigh<kHasAnchors>(copies, tile_.tables.z, 0, anchor);
    }
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      Real window[kDepth];
#pragma unroll
      for (int i = 0; i < kDepth; ++i) window[i] = copies[i][row];
      taps.down(window, [&](int k, Real low, Real high) {
        planes[row][k] = low;
        planes[row][Z::kPairs + k] = high;
      });
    }
  }

  const TileDown<Shape>& tile_;
  const Signal* column_;  // the column's sample at z = 0 and y = 0
  bool is_active_;
  PositionWeights weights_;  // of the column's position along x
  int to_anchors_;           // from the thread's place in a line to that of its first anchor
  // A slide has no weights along z or y if `first_row_` plus its first row is in [0, plain_rows_).
  int first_row_;
  int plain_rows_;
  // The rows of the coming slide. They are not widened before their use, which would wait for the
  // loads.
  Signal loaded_[Shape::kRows][kDepth];
  Stream<Real, Y, true> streams_[Shape::kPlanes];  // the unfinished sums along y
};

// The second half of a slide: one thread's coefficient along x, which it makes and stores for each
// line of its band along y. Half of the threads take the low band, and the other half the high one.
template <class Shape, class AnyAction>
class LinesDown {
  using Band = typename Shape::Band;
  using Real = typename Shape::Real;
  static constexpr int kBands = 4;
  static constexpr int kDepth = Shape::Z::kPairs;
  static constexpr int kHeight = Shape::Y::kPairs;

 public:
  PTWT_INLINE explicit LinesDown(const TileDown<Shape>& tile)
      : tile_(tile), actor_(tile.arguments.action) {
    const TilesArguments& arguments = tile.arguments;
    const Seat<Shape::kLanes> seat(tile.share, arguments.results_per_item, 2);
    is_active_ = seat.is_taken && seat.index < tile.pairs[kX].count;
    const int column = seat.item * static_cast<int>(arguments.columns_per_item.value);
    place_ = kept(seat.half * kHeight * Shape::kColumns +
                  (column + 2 * seat.index) * Shape::kLanes + seat.lane);

    // Find the thread's first coefficient in its bands. They lie alike, so only the first, which
    // may be the approximation, needs an offset of its own. The pointers count in Bands, and an
    // element of a wide approximation takes two of those.
    const auto offset_in = [&](int band) {
      const auto& view = arguments.band[band];
      return tile.share.offset(view, seat.item, seat.lane, tile.pairs[kX].first + seat.index) +
             int64{tile.pairs[kY].first} * view.stride[kY] +
             int64{tile.pairs[kZ].first} * view.stride[kZ];
    };
    is_wide_ = Shape::kHasWideBand && seat.half == 0;
    const int64 offsets[] = {offset_in(seat.half), offset_in(1)};
#pragma unroll
    for (int i = 0; i < kBands; ++i) {
      const int64 offset = i > 0 ? offsets[1] : offsets[0] * (is_wide_ ? 2 : 1);
      bands_[i] = opaque(static_cast<Band*>(arguments.band[band_of(seat.half, i)].data) + offset);
      if (is_active_) actor_.cast(i, band_of(seat.half, i), instance_of(seat.item, seat.lane));
    }
    acts_on_first_ = seat.half == 1 || actor_.takes_approximation();
  }

  // No registers are free to load a slide's companions early, so they are only prefetched.
  PTWT_INLINE void prefetch_companions(int slide) const {
    if (!AnyAction::kReadsCompanion || !has_work(slide)) return;
    for_each_line(slide, [&](int, int role, bool is_kept, unsigned offset) {
      if (is_kept && acts_on(role)) prefetch_element(bands_[role] + offset);
      if (is_kept) prefetch_element(bands_[role + 1] + offset);
    });
  }

  PTWT_INLINE void filter(int slide, const Taps<Real, typename Shape::X>& taps) {
    if (!has_work(slide)) return;
    Real companions[Shape::kPlanes * kHeight][2];
    for_each_line(slide, [&](int line, int role, bool is_kept, unsigned offset) {
      companions[line][0] = actor_.companion(is_kept && acts_on(role), bands_[role], offset);
      companions[line][1] = actor_.companion(is_kept, bands_[role + 1], offset);
    });

    // Rows that are incomplete or lie beyond the tile are filtered too, but not stored.
    const Real* lines = opaque_shared(Shape::line(slide, 0, 0) + place_);
    for_each_line(slide, [&](int line, int role, bool is_kept, unsigned offset) {
      Real window[Shape::X::kLength];
      read_window<Shape::kLanes>(
          window, lines + (line / kHeight * Shape::kRows + line % kHeight) * Shape::kColumns);
      taps.down(window, [&](int, Real low, Real high) {
        if (Shape::kHasWideBand && role == 0) {
          // The two stores differ by thread. Both are predicated if all that they need is at hand.
          offset = opaque_index(offset);
          Band narrow;
          store(&narrow, low);
          Real* const wide = opaque(reinterpret_cast<Real*>(bands_[0]) + offset);
          Band* const plain = opaque(bands_[0] + offset);
          if (is_kept & is_wide_) *wide = low;
          if (is_kept & !is_wide_) *plain = narrow;
        } else {
          actor_.end(role, acts_on(role), is_kept, bands_[role], offset, low, companions[line][0]);
        }
        actor_.end(role + 1, true, is_kept, bands_[role + 1], offset, high, companions[line][1]);
      });
    });
  }

  // Writes the block's partial sums. Actor::add_up() explains groups. The digits of a group's
  // number are (item, lane, half).
  PTWT_INLINE void finish_ending() const {
    constexpr int kLanes = Shape::kLanes;
    const TilesArguments& arguments = tile_.arguments;
    const Seat<kLanes> seat(tile_.share, arguments.results_per_item, 2);
    int tile = 0;
    for (int i = kZ; AnyAction::kSums && i <= kX; ++i) {
      const TileAxis& axis = arguments.axis[i];
      tile = tile * axis.tiles.value + tile_.pairs[i].first / axis.pairs_per_tile;
    }
    const int own = is_active_ ? 2 * (seat.item * kLanes + seat.lane) + seat.half : -1;
    actor_.add_up(own, 2 * tile_.share.items * kLanes, [&](int group, int role) -> Real* {
      const int item = group / 2 / kLanes, lane = group / 2 % kLanes;
      if (lane >= tile_.share.lanes) return nullptr;
      return arguments.action.template partial<Real>(band_of(group % 2, role),
                                                     instance_of(item, lane), tile);
    });
  }

 private:
  PTWT_INLINE static int band_of(int half, int role) { return role / 2 * 4 + half * 2 + role % 2; }
  PTWT_INLINE bool has_work(int slide) const {
    return is_active_ && tile_.first_made(slide) + kHeight > 0;
  }
  PTWT_INLINE bool acts_on(int role) const { return role > 0 || acts_on_first_; }
  PTWT_INLINE int instance_of(int item, int lane) const {
    return actions::instance_of(tile_.arguments.batch, tile_.share, item, lane);
  }

  // Calls visit(line, role, is_kept, offset) for the thread's lines in a slide. A line gives a
  // coefficient at that offset to the band of that role, and one to the next.
  template <class Visit>
  PTWT_INLINE void for_each_line(int slide, Visit visit) const {
    const int first = tile_.first_made(slide);
    const unsigned y_stride = tile_.arguments.band[0].stride[kY];
    const unsigned z_stride = tile_.arguments.band[0].stride[kZ];
#pragma unroll
    for (int i = 0; i < Shape::kPlanes * kHeight; ++i) {
      // Lines that are kept or left out together follow each other, and so share a branch.
      const int band = i % 2, row = i / 2 % kHeight, depth = i / 2 / kHeight;
      const bool is_kept = (kHeight == 1 || is_below(first + row, tile_.pairs[kY].count)) &&
                           (depth == 0 || depth < tile_.pairs[kZ].count);
      visit((band * kDepth + depth) * kHeight + row, 2 * band, is_kept,
            (first + row) * y_stride + depth * z_stride);
    }
  }

  const TileDown<Shape>& tile_;
  actions::Actor<Real, AnyAction, kBands> actor_;  // its roles are the thread's bands
  bool acts_on_first_;   // the thread's first band may be the approximation
  Band* bands_[kBands];  // bit 0 of the index says high-pass along x, and bit 1 along z
  bool is_wide_;         // the first band is in float32, beside details of a half type
  bool is_active_;
  int place_;  // where the thread's window begins in the first line of its band along y
};

// kHasAnchors says that some axis extrapolates. A kernel without anchors keeps more registers for
// the filters. AnyAction is the ending.
template <class Shape, bool kHasAnchors, class AnyAction>
PTWT_KERNEL(Shape::kColumns, Shape::kBlocks)
tiles_down(PTWT_PARAMETER(TilesArguments) arguments,
           PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Z>) z_values,
           PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Y>) y_values,
           PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::X>) x_values) {
  wait_for_earlier_kernels();
  const TileDown<Shape> tile(arguments);
  tile.fill_tables();
  ColumnDown<Shape, kHasAnchors> column(tile);
  block_barrier();  // the loads wait for the threads that fill the tables of positions

  column.start_loads(0);
  LinesDown<Shape, AnyAction> lines(tile);
  const bool x_has_weights = tile.x.has_weights(0, tile.x.count);
  const int slides = tile.slides();
#pragma unroll 1
  for (int slide = 0; slide < slides; ++slide) {
    lines.prefetch_companions(slide);
    column.advance(slide, slides, {z_values, arguments.axis[kZ].taps, tile.share},
                   {y_values, arguments.axis[kY].taps, tile.share});
    if (x_has_weights) {
      // The columns in a margin wait for the threads that write the anchors.
      if (tile.x.axis.extrapolates) block_barrier();
      column.weigh(slide);
    }
    // The threads that read a line wait for all columns to be written. This also keeps the next
    // slide from overwriting the lines of the previous one while a thread still reads them.
    block_barrier();
    lines.filter(slide, {x_values, arguments.axis[kX].taps, tile.share});
  }
  lines.finish_ending();
}

}  // namespace ptwt
