// Row features: the statistics of every band of a cascade along one axis. The bands never leave
// shared memory. This family builds on rows, so read cascade/cuda/rows/arguments.h first.
//
// It takes real data and fixed taps, up to 128 of them. A launch does up to 10 levels, or fewer if
// a long row has to be cut into segments, and leaves its approximation to the next launch.
//
// A block owns a few rows, or one segment of a long row, and filters them as rows_down does. Then a
// thread owns a *run*: consecutive coefficients of one band. It reduces them to a *summary*, a
// handful of sums from which the statistics follow. Last, a few *mergers* for each band add up
// the summaries of its runs, and write the statistics to the *table*, which is the result. A
// segment writes its summary to scratch instead, and the kernel merge_segments finishes the table.
//
// Some statistics depend on all bands of a row: see compare_bands. A block that holds whole rows
// through all levels sees to that itself. Otherwise the norm of each band is written to scratch,
// and the kernel compare_rows comes last.
//
// Shared memory is that of rows. The summaries overwrite approximation 1 if that is spent and large
// enough, and otherwise lie at the end:
//
//   | approximation 1 | detail 1 | signal, then the deeper levels | margin tables | (summaries) |
//   | summaries ...   |
//
// Example: two levels of 4 taps on 4096 float32 rows of 1000 samples, in the mode symmetric. A
// block of 128 threads takes 4 rows, and cuts each into 24 runs of up to 43 coefficients:
//
//   band 0   approximation 2   252 coefficients   runs  0 to  5
//   band 1   detail 2          252 coefficients   runs  6 to 11
//   band 2   detail 1          501 coefficients   runs 12 to 23
//
// Thread 38 = 1 * 24 + 14 summarises run 14 of row 1, which is coefficients 86 to 128 of detail 1.
// After a barrier, each band has 2 mergers. Threads 10 = 2 * (1 * 3 + 2) and 11 merge runs 12 to 23
// into band 2 of row 1. Very short bands are one run each, and need no merge.
//
// The files of the family:
//   row_features.cuh  the kernels; read it next
//   block_bands.cuh   the runs and the mergers of a block
//   summary.cuh       how summaries are made and merged
//   plan.cpp          the planner
//
// The other transforms, the backward pass and the CPU have a family of their own: teams/recipe.h.
#pragma once

#include "cascade/cuda/rows/arguments.h"
#include "features/summary.h"

namespace ptwt {

// Where a band lies in shared memory, and which runs it is cut into.
struct BandRuns {
  RowBuffer buffer;
  int level;
  int first_run;  // the runs of a row are numbered band after band
};

// Who compares the bands of a row: nobody, if no wanted statistic needs that, or the block that
// summarises them, or compare_rows.
enum class Comparer { kNobody, kBlock, kLastKernel };

// Bands count from the coarsest. The approximation counts as a band only in the launch that does
// the last level.
struct FeaturesArguments : RowsArguments {
  // If rows are whole, this gets the statistics of each band. If not, it is scratch, and gets a
  // summary for each band and segment. The view's axis runs over the bands.
  View<int, 1> table;
  Columns columns;
  Comparer comparer;
  float rounding;             // for are_details_dead
  View<int, 1> norms;         // the scratch for compare_rows, if rows are whole
  int first_band;             // the place of this launch's first band among all
  RowTensor approximation;    // the scratch from which the next launch goes on
  bool stores_approximation;  // there is such a launch
  // Where the summaries begin in shared memory, in bytes. There is one for each item, run and lane.
  int summaries_offset;
  Divisor run_length;  // in coefficients; a band's last run may be shorter
  Divisor runs;        // the number of runs in a row
  Divisor bands;       // the number of bands that this launch summarises
  int log_mergers;     // a band has 2^log_mergers of them
  BandRuns band[kMaxFusedLevels + 1];
};

constexpr int kMergeThreads = 128;

// The arguments of merge_segments. It reads dense summaries of the shape (rows, bands, segments),
// and fills some of the bands of a dense table. Of the views it uses only the addresses.
struct MergeArguments {
  TapView summaries;
  TapView table;
  TapView norms;  // the scratch for compare_rows, or null
  Columns columns;
  int first_band;  // the place of this launch's first band among all
  int all_bands;
  int64 rows;
  int bands;
  int segments;
  int row_stride;   // between two rows of the table, in elements
  int band_stride;  // between two bands of the table
  int log_group;    // 2^log_group threads share a band
  int slice;        // how many segments each of them merges
};

// The arguments of compare_rows. The table is dense, and so are the norms, of shape (rows, bands).
struct CompareArguments {
  TapView table;
  TapView norms;
  Columns columns;
  float rounding;
  int64 rows;
  int bands;
  int band_stride;
};

}  // namespace ptwt
