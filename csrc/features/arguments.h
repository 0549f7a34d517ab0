// The parameter structs of row_features.cuh, which add to those of the rows family.
#pragma once

#include "cascade/cuda/rows/arguments.h"
#include "features/statistics.h"

namespace ptwt {

// The place of each statistic in a row of the table, or -1.
struct Columns {
  int of[kStatisticCount];
};

// What the statistics need to know of consecutive coefficients c. Summaries of neighbours merge
// into one of the same kind. A *full* summary serves all statistics, and the other the usual ones.
template <class Real, bool kIsFull>
struct alignas(2 * sizeof(Real)) Summary {
  Real count;
  Real centre;    // the mean, rounded
  Real offset;    // the mean less the centre
  Real deviance;  // the sum of (c - mean)^2
  Real energy;
  Real entropy;  // in bits, of the shares of this energy
};

template <class Real>
struct Summary<Real, true> : Summary<Real, false> {
  Real first;
  Real last;
  Real crossings;
  Real magnitude;  // the sum of |c|
  Real largest;
  // Sums of powers of (c - mean) / sqrt(deviance), which stay in range whatever the unit is.
  Real third;
  Real fourth;
};

// A thread summarises one *run*: consecutive coefficients of one band of one row.
struct BandRuns {
  RowBuffer buffer;
  int level;
  int first_run;  // of the runs of a row, which are numbered band after band
};

// Bands count from the coarsest. The approximation is one only if no later launch goes on from it.
struct FeaturesArguments : RowsArguments {
  // The statistics of each band if rows are whole, else the summaries of each band's segments.
  View<int, 1> table;
  Columns columns;
  RowTensor approximation;
  bool stores_approximation;
  int summaries_offset;  // in bytes of shared memory: one for each item, run and lane
  Divisor run_length;
  Divisor runs;  // of a row
  Divisor bands;
  BandRuns band[kMaxFusedLevels + 1];
};

constexpr int kMergeThreads = 128;

// Merges dense summaries (rows, bands, segments) into some of the bands of a dense table.
struct MergeArguments {
  TapView summaries;
  TapView table;
  Columns columns;
  int64 rows;
  int bands;
  int segments;
  int row_stride;  // of the table
  int band_stride;
  int log_group;  // of the number of threads that share a band
  int slice;      // the segments of each of them
};

}  // namespace ptwt
