// The down map of one level along two axes. arguments.h describes the family. This file has the
// chunks and the kernel; down_columns.cuh fills the cells.
#pragma once

#include "cascade/cuda/strips/down_columns.cuh"
#include "cascade/cuda/strips/results.cuh"

namespace ptwt {

// One thread's chunk, in the lines of one group. It gives coefficients to two bands, which are the
// thread's roles in the ending: the low one along x, and the high one.
template <class Shape, class AnyAction>
class ChunkDown {
  using Real = typename Shape::Real;
  using Band = typename Shape::Band;
  using X = typename Shape::X;
  static constexpr int kLanes = Shape::kLanes;
  static constexpr int kGroupsPerBand = Shape::kGroups / 2;

 public:
  // All threads of a warp call this together.
  PTWT_INLINE ChunkDown(const StripsArguments& arguments, const StripDown<Shape>& strip)
      : arguments_(arguments), strip_(strip), actor_(arguments.action) {
    if (!AnyAction::kExists || !is_active_) return;
    const int instance = actions::instance_of(arguments.batch, strip.share, seat_.item, seat_.lane);
    actor_.cast(0, low_band_, instance);
    actor_.cast(1, low_band_ + 1, instance);

    // No registers are free to load the companions early, so they are only prefetched.
#pragma unroll
    for (int i = 0; i < 2 * Shape::kGroupLines; ++i) {
      if (AnyAction::kReadsCompanion && acts_on(i % 2) && i / 2 < rows_) {
        prefetch_element(spot<Band, false>(i % 2).at(i / 2, 0));
      }
    }
  }

  PTWT_INLINE void filter(ChunkSums<Shape>& sums, const Taps<Real, X>& taps) const {
    if (!is_active_) return forget(sums);
    filter_chunk<Shape, true>(
        sums, Shape::column(arguments_, seat_.item, 2 * first_, seat_.lane) + seat_.group, taps);
  }

  // Puts the sums into the staging or into the bands.
  PTWT_INLINE void put(const ChunkSums<Shape>& sums) {
    if (!is_active_) return;
    if (low_band_ == 0 && Shape::has_wide_band(arguments_)) {
      put_band<Real>(0, sums);
    } else {
      put_band<Band>(0, sums);
    }
    put_band<Band>(1, sums);
  }

  // A bit for each band that is stored. A loss stores only an approximation that it does not take.
  PTWT_INLINE unsigned stored_bands() const {
    return AnyAction::kStores ? ~0u : !actor_.takes_approximation();
  }

  // Writes the block's partial sums. Here a group is not one of lines, but the threads that add to
  // the same sums: see Actor::add_up(). The digits of its number are (item, lane, band along y).
  PTWT_INLINE void finish_ending() const {
    // This is a copy, because the sums overwrite the strip in shared memory.
    const Share<kLanes> share = strip_.share;
    const int tile = strip_.y_piece * arguments_.x.pieces.value + strip_.x_piece;
    const int own = (seat_.item * kLanes + seat_.lane) * 2 + low_band_ / 2;
    actor_.add_up(is_active_ ? own : -1, share.items * kLanes * 2,
                  [&](int group, int role) -> Real* {
                    const int item = group / 2 / kLanes, lane = group / 2 % kLanes;
                    if (lane >= share.lanes) return nullptr;
                    return arguments_.action.template partial<Real>(
                        group % 2 * 2 + role,
                        actions::instance_of(arguments_.batch, share, item, lane), tile);
                  });
  }

 private:
  PTWT_INLINE bool acts_on(int role) const {
    return low_band_ + role > 0 || actor_.takes_approximation();
  }

  template <class T, bool kIsStaged>
  PTWT_INLINE Spot<T, kLanes, kIsStaged> spot(int role) const {
    return {arguments_, seat_.item, low_band_ + role, first_row_, first_, seat_.lane};
  }

  template <class T>
  PTWT_INLINE void put_band(int role, const ChunkSums<Shape>& sums) {
    // The staging has room for rows beyond the band's end, which are not copied.
    const auto for_each = [&](auto visit) {
#pragma unroll
      for (int i = 0; i < Shape::kGroupLines * X::kPairs; ++i) {
        const int row = i % Shape::kGroupLines;
        const int k = i / Shape::kGroupLines;
        const bool has_row = (Shape::kStages && !AnyAction::kExists) || row == 0 || row < rows_;
        visit(row, k, has_row && (k == 0 || k < columns_));
      }
    };
    Real companions[Shape::kGroupLines][X::kPairs] = {};
    if constexpr (AnyAction::kReadsCompanion) {
      const auto from = spot<T, false>(role);
      for_each([&](int row, int k, bool is_kept) {
        companions[row][k] = actor_.companion(is_kept && acts_on(role), from.at(row, k), 0);
      });
    }
    const auto to = spot<T, Shape::kStages>(role);
    for_each([&](int row, int k, bool is_kept) {
      actor_.end(role, acts_on(role), is_kept, to.at(row, k), 0, sums[k][role][row],
                 companions[row][k]);
    });
  }

  const StripsArguments& arguments_;
  const StripDown<Shape>& strip_;
  actions::Actor<Real, AnyAction, 2> actor_;
  const StripSeat<kLanes, Shape::kGroups> seat_{arguments_, strip_.share, arguments_.chunks};
  const int low_band_ = seat_.group / kGroupsPerBand * 2;
  // The chunk's first coefficient along y and x, and how many the strip has from there on.
  const int first_row_ = seat_.group % kGroupsPerBand * Shape::kGroupLines;
  const int first_ = seat_.index * X::kPairs;
  const int rows_ = strip_.rows - first_row_;
  const int columns_ = strip_.columns - first_;
  const bool is_active_ = seat_.is_taken && rows_ > 0 && columns_ > 0;
};

// kHasAnchors says that some axis extrapolates. AnyAction is the ending.
template <class Shape, bool kHasAnchors, class AnyAction>
PTWT_KERNEL(kStripThreads, Shape::kBlocks)
strips_down(PTWT_PARAMETER(StripsArguments) arguments,
            PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::Y>) y_values,
            PTWT_PARAMETER(TapValues<typename Shape::Real, typename Shape::X>) x_values) {
  wait_for_earlier_kernels();
  const auto& strip = find_strip<StripDown<Shape>, true>(arguments);
  filter_columns_down<Shape, kHasAnchors>(arguments, strip,
                                          {y_values, arguments.y.taps, strip.share});
  ChunkDown<Shape, AnyAction> chunk(arguments, strip);
  if (strip.makes_margins) {
    block_barrier();  // the margins wait for the columns of their samples
    make_margins<Shape, kHasAnchors>(arguments, strip);
  }
  block_barrier();  // the chunks wait for all columns

  ChunkSums<Shape> sums;
  chunk.filter(sums, {x_values, arguments.x.taps, strip.share});
  if (Shape::kStages) block_barrier();  // the staging waits until all threads have read the cells
  chunk.put(sums);
  if constexpr (Shape::kStages) {
    block_barrier();  // the copy waits for all chunks
    copy_staged<typename Shape::Band, 0, kStripBands>(arguments, strip.share.items,
                                                      chunk.stored_bands(), {0, strip.rows},
                                                      strip.columns * Shape::kLanes);
  }
  if constexpr (AnyAction::kSums) chunk.finish_ending();
}

}  // namespace ptwt
