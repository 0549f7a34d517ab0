// The kernels of row features. arguments.h describes the family.
#pragma once

#include "cascade/cuda/rows/levels.cuh"
#include "cascade/cuda/rows/margins.cuh"
#include "features/block_bands.cuh"

namespace ptwt {

// kIsFull chooses the full summary. The other template arguments are those of rows_down.
template <class Scalar, int kLanes, int kThreads, class AnyFilter, bool kHasOddShift, bool kIsFull>
PTWT_KERNEL(kThreads, 1)
rows_features(PTWT_PARAMETER(FeaturesArguments) arguments,
              PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  using Block = RowBlock<Scalar, kLanes, kThreads, AnyFilter, kHasOddShift>;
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

  const BlockBands<Block, kLanes, kIsFull> bands(block, arguments);
  if (arguments.runs.value == arguments.bands.value) {
    bands.finish_each_alone();
  } else {
    // The threads that merge a band wait for those that summarise its runs.
    const bool has_units = block_any(bands.summarise_runs());
    bands.merge_runs(has_units);
  }
  if (arguments.comparer == Comparer::kBlock) {
    block_barrier();  // the thread that compares the bands of a row waits for their norms
    bands.compare();
  }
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
  const auto unified = [](Part* parts, int count) {
    unify<1>(parts, count);
    return merge<1>(parts, count);
  };

  for (int64 start = int64{block_index()} * groups; start < jobs;
       start += int64{block_count()} * groups) {
    const int64 job = start + (thread_index() >> arguments.log_group);
    if (job < jobs && first < arguments.segments) {
      Part* parts = static_cast<Part*>(arguments.summaries.data) + job * arguments.segments;
      *slices = unified(parts + first, lesser(arguments.slice, arguments.segments - first));
    }
    block_barrier();  // the first thread of a group waits for the others

    if (job < jobs && first == 0) {
      const int64 row = job / arguments.bands;
      const int band = static_cast<int>(job % arguments.bands);
      const Part whole = unified(slices, ceil_div(arguments.segments, arguments.slice));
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
    const auto norm_of = [&](int band) { return load_whole(norms + band); };
    compare_bands(static_cast<Real*>(arguments.table.data) + first * arguments.band_stride,
                  arguments.bands, arguments.band_stride, arguments.columns,
                  are_details_dead(arguments.bands, Real(arguments.rounding), norm_of), norm_of);
  }
}

}  // namespace ptwt
