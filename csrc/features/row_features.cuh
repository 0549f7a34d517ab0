// The kernels of row features. arguments.h describes the family.
#pragma once

#include "cascade/cuda/rows/levels.cuh"
#include "cascade/cuda/rows/margins.cuh"
#include "features/summary.cuh"

namespace ptwt {

// kIsFull chooses the full summary. The other template arguments are those of rows_down.
template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift, bool kIsFull>
PTWT_KERNEL(kThreads, 1)
rows_features(PTWT_PARAMETER(FeaturesArguments) arguments,
              PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  using Block = RowBlock<Scalar, kLanes, kThreads, AnyFilter, kHasOddShift>;
  using Part = Summary<Real, kIsFull>;
  const Block block(arguments);
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, block.share);
  const RowMargins<kLanes, kThreads, Block> margins(block);

  // Load the rows, and fill the margin tables while the loads are under way.
  block.template start_load<true>(arguments.signal);
  if (block.has_true_end()) margins.fill_margins();
  wait_for_copies();
  block_barrier();  // all threads wait for each other's loads and table entries

  // Filter all levels. Their bands stay in shared memory.
  for (int level = 1; level <= arguments.levels; ++level) {
    if (block.has_true_end()) {
      margins.extend(level - 1);
      block_barrier();  // the chunks at the ends wait for the threads that write the margins
    }
    LevelDown<kLanes, true, Block>(block, level, BandBuffers::of(arguments.level[level]))
        .filter(taps);
    block_barrier();  // the next level and the runs wait for all chunks of this level
  }
  if (arguments.stores_approximation) {
    block.template store_share<false, Real>(arguments.approximation);
  }

  // The summaries lie in the order (item, run, lane), and a thread keeps to one lane.
  const int bands = static_cast<int>(arguments.bands.value);
  const int run_length = static_cast<int>(arguments.run_length.value);
  const int lane = block.own_lane();
  const auto summary = [&](int item, int run) {
    Part* all = reinterpret_cast<Part*>(shared_memory() + arguments.summaries_offset);
    return all + (item * static_cast<int>(arguments.runs.value) + run) * kLanes + lane;
  };

  // Once a band is merged, its norm takes the place of a member of its first summary.
  const auto norm_in_block = [&](int item, int index) -> Real& {
    return summary(item, arguments.band[index].first_run)->energy;
  };

  // Summarise the runs. They count from the start of the block's share of a band, so a segment,
  // whose share is shorter than its band, may have runs to spare.
  block.for_each_piece(block.pieces(arguments.runs), [&](int item, int run) {
    int index = bands - 1;
    while (run < arguments.band[index].first_run) --index;
    const BandRuns& band = arguments.band[index];
    const int begin = block.share_begin(band.level) + (run - band.first_run) * run_length;
    const int count = lesser(run_length, block.share_end(band.level) - begin);
    if (count <= 0) return;
    *summary(item, run) =
        summarise<kIsFull, kLanes>(block.row(band.buffer, item, lane) + begin * kLanes, count);
  });
  block_barrier();  // the thread that merges a band waits for those that summarise its runs

  // Merge the runs of each band, and write its statistics or, for a segment, its summary.
  block.for_each_piece(block.pieces(arguments.bands), [&](int item, int index) {
    if (lane >= block.share.lanes) return;
    const BandRuns& band = arguments.band[index];
    const int length = block.share_end(band.level) - block.share_begin(band.level);
    const Part whole =
        merge<kLanes>(summary(item, band.first_run), arguments.run_length.quotient(length - 1) + 1);
    Real* row = block.share.template origin<Real>(arguments.table, item, lane, index);
    if (arguments.segments.count.value == 1) {
      store_statistics(row, arguments.columns, whole);
      if (arguments.comparer == Comparer::kBlock) {
        norm_in_block(item, index) = norm_of(whole);
      } else if (arguments.comparer == Comparer::kLastKernel) {
        const int place = arguments.first_band + index;
        *block.share.template origin<Real>(arguments.norms, item, lane, place) = norm_of(whole);
      }
    } else {
      reinterpret_cast<Part*>(row)[block.segment_index] = whole;
    }
  });
  if (arguments.comparer != Comparer::kBlock) return;
  block_barrier();  // the thread that compares the bands of a row waits for those that merge them

  // Rows are whole here, so their one segment gives each of them one thread.
  block.for_each_piece(block.pieces(arguments.segments.count), [&](int item, int) {
    if (lane >= block.share.lanes) return;
    compare_bands(block.share.template origin<Real>(arguments.table, item, lane, 0), bands,
                  arguments.table.stride[0], arguments.columns, Real(arguments.rounding),
                  [&](int index) { return norm_in_block(item, index); });
  });
}

// Finishes the table for rows that were cut into segments. A group of threads takes one band of one
// row, which is a *job*. Each thread merges a *slice* of consecutive segments into shared memory,
// and the group's first thread merges the slices.
template <class Real, bool kIsFull>
PTWT_KERNEL(kMergeThreads, 1)
merge_segments(PTWT_PARAMETER(MergeArguments) arguments) {
  wait_for_earlier_kernels();
  using Part = Summary<Real, kIsFull>;
  Part* slices = reinterpret_cast<Part*>(shared_memory()) + thread_index();
  const int groups = kMergeThreads >> arguments.log_group;
  const int first = (thread_index() & ((1 << arguments.log_group) - 1)) * arguments.slice;
  const int64 jobs = arguments.rows * arguments.bands;

  for (int64 start = int64{block_index()} * groups; start < jobs;
       start += int64{block_count()} * groups) {
    const int64 job = start + (thread_index() >> arguments.log_group);
    if (job < jobs && first < arguments.segments) {
      Part* parts = static_cast<Part*>(arguments.summaries.data);
      *slices = merge<1>(parts + job * arguments.segments + first,
                         lesser(arguments.slice, arguments.segments - first));
    }
    block_barrier();  // the first thread of a group waits for the others

    if (job < jobs && first == 0) {
      const int64 row = job / arguments.bands;
      const int band = static_cast<int>(job % arguments.bands);
      const Part whole = merge<1>(slices, ceil_div(arguments.segments, arguments.slice));
      Real* table = static_cast<Real*>(arguments.table.data);
      store_statistics(table + row * arguments.row_stride + band * arguments.band_stride,
                       arguments.columns, whole);
      if (Real* norms = static_cast<Real*>(arguments.norms.data)) {
        norms[row * arguments.all_bands + arguments.first_band + band] = norm_of(whole);
      }
    }
    block_barrier();  // the next job's writes wait until the first threads have read the slices
  }
}

// Compares the bands of rows that no one block has held. A thread takes a row.
template <class Real>
PTWT_KERNEL(kMergeThreads, 1)
compare_rows(PTWT_PARAMETER(CompareArguments) arguments) {
  wait_for_earlier_kernels();
  for (int64 row = int64{block_index()} * kMergeThreads + thread_index(); row < arguments.rows;
       row += int64{block_count()} * kMergeThreads) {
    const int64 first = row * arguments.bands;
    const Real* norms = static_cast<const Real*>(arguments.norms.data) + first;
    compare_bands(static_cast<Real*>(arguments.table.data) + first * arguments.band_stride,
                  arguments.bands, arguments.band_stride, arguments.columns,
                  Real(arguments.rounding), [&](int band) { return load_whole(norms + band); });
  }
}

}  // namespace ptwt
