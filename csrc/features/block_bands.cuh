// How a block takes the bands in its shared memory to their statistics. arguments.h describes the
// family.
#pragma once

#include "cascade/cuda/rows/block.cuh"
#include "features/summary.cuh"

namespace ptwt {

// A thread keeps to one lane throughout.
template <class Block, int kLanes, bool kIsFull>
class BlockBands {
  using Real = typename Block::Real;
  using Part = Summary<Real, kIsFull>;

 public:
  PTWT_INLINE BlockBands(const Block& block, const FeaturesArguments& arguments)
      : block_(block), arguments_(arguments) {}

  // Short bands are one run each, so they have nothing to merge.
  PTWT_INLINE void finish_each_alone() const {
    block_.for_each_piece(block_.pieces(arguments_.bands), [&](int item, int index) {
      const BandRuns& band = arguments_.band[index];
      finish(item, index, summarise<kIsFull, kLanes>(share_of(band, item), length_of(band)));
    });
  }

  // Runs count from the start of the block's share of a band. So a segment, whose share is shorter
  // than its band, may have runs to spare. Returns whether a run of this thread has a unit.
  PTWT_INLINE bool summarise_runs() const {
    const int run_length = static_cast<int>(arguments_.run_length.value);
    bool has_units = false;
    block_.for_each_piece(block_.pieces(arguments_.runs), [&](int item, int run) {
      int index = static_cast<int>(arguments_.bands.value) - 1;
      while (run < arguments_.band[index].first_run) --index;
      const BandRuns& band = arguments_.band[index];
      const int begin = (run - band.first_run) * run_length;
      const int count = lesser(run_length, length_of(band) - begin);
      if (count <= 0) return;
      const Part own = summarise<kIsFull, kLanes>(share_of(band, item) + begin * kLanes, count);
      *summary(item, run) = own;
      has_units |= own.unit != 1;
    });
    return has_units;
  }

  // Mergers without a band of their own take the last one again, since their warp needs them.
  PTWT_INLINE void merge_runs(bool has_units) const {
    const Pieces bands = block_.pieces(arguments_.bands);
    const int log_size = divides_warps(kLanes) ? arguments_.log_mergers : 0;
    const Mergers<kLanes> mergers{bands.first & ((1 << log_size) - 1), log_size};
    int own = bands.first >> log_size;
    if (!warp_any(own < bands.count)) return;
#pragma unroll 1
    do {
      const bool leads = own < bands.count && mergers.place == 0;
      int item = lesser(own, bands.count - 1);
      const int index = bands.per_row.pop(item);
      const BandRuns& band = arguments_.band[index];
      Part* parts = summary(item, band.first_run);
      const int count = arguments_.run_length.quotient(length_of(band) - 1) + 1;
      if (has_units) {
        if (leads) unify<kLanes>(parts, count);
        warp_barrier();  // the other mergers wait for the first
      }
      if (log_size > 0 || leads) {
        const Part whole = merge(parts, count, mergers);
        if (leads) finish(item, index, whole);
      }
      own += thread_count() / kLanes >> log_size;
    } while (warp_any(own < bands.count));
  }

  // Rows are whole here, so their one segment gives each of them one thread.
  PTWT_INLINE void compare() const {
    block_.for_each_piece(block_.pieces(arguments_.segments.count), [&](int item, int) {
      const auto norm_of = [&](int index) { return norm_in_block(item, index); };
      const int bands = static_cast<int>(arguments_.bands.value);
      const bool is_dead = are_details_dead(bands, Real(arguments_.rounding), norm_of);
      if (!is_dead && arguments_.columns.of[kRelativeEnergy] < 0) return;
      if (lane_ >= block_.share.lanes) return;
      compare_bands(block_.share.template origin<Real>(arguments_.table, item, lane_, 0), bands,
                    arguments_.table.stride[0], arguments_.columns, is_dead, norm_of);
    });
  }

 private:
  PTWT_INLINE Real* share_of(const BandRuns& band, int item) const {
    return block_.row(band.buffer, item, lane_) + block_.share_begin(band.level) * kLanes;
  }

  PTWT_INLINE int length_of(const BandRuns& band) const {
    return block_.share_end(band.level) - block_.share_begin(band.level);
  }

  // The summaries lie in the order (item, run, lane).
  PTWT_INLINE Part* summary(int item, int run) const {
    Part* all = reinterpret_cast<Part*>(shared_memory() + arguments_.summaries_offset);
    return all + (item * static_cast<int>(arguments_.runs.value) + run) * kLanes + lane_;
  }

  // Once a band is finished, its norm takes the place of its first coefficient.
  PTWT_INLINE Real& norm_in_block(int item, int index) const {
    return *block_.row(arguments_.band[index].buffer, item, lane_);
  }

  // Writes the statistics of a band or, for a segment, its summary.
  PTWT_INLINE void finish(int item, int index, const Part& whole) const {
    if (arguments_.comparer == Comparer::kBlock) norm_in_block(item, index) = norm_of(whole);
    if (lane_ >= block_.share.lanes) return;
    Real* row = block_.share.template origin<Real>(arguments_.table, item, lane_, index);
    if (arguments_.segments.count.value > 1) {
      reinterpret_cast<Part*>(row)[block_.segment_index] = whole;
      return;
    }
    store_statistics(row, arguments_.columns, whole);
    if (arguments_.comparer == Comparer::kLastKernel) {
      const int place = arguments_.first_band + index;
      *block_.share.template origin<Real>(arguments_.norms, item, lane_, place) = norm_of(whole);
    }
  }

  const Block& block_;
  const FeaturesArguments& arguments_;
  const int lane_ = Block::own_lane();
};

}  // namespace ptwt
