// The noise estimate of `denoise`, and the thresholds of BayesShrink. This file describes the
// method and holds its parameters. ptwt_fast/_transforms/denoising/ defines the results, and gives
// the reasons for their rules: see noise.py, coarse.py and bayes.py there.
//
// TEAMS AND PASSES. The estimate of an instance is one program, which both back ends run. It is a
// sequence of *passes* over the instance's values or coefficients. A pass fills a *tally*, which is
// a few counts, peaks or sums, and the tallies decide which passes follow. Ordinary noisy data
// takes the passes on the left. Those on the right are for flat regions and coarse data.
//
//   values      repeats, changes and peak
//   details     gaps, zeros, rounding errors      mark      a bit for each detail and difference
//   narrow      about twice, see below            erode     the inner bits of patches and regions
//   middle      the two middle magnitudes         spikes    the noise from neighbouring values
//   energy      of each band, for BayesShrink     share     how much of the instance is not flat
//
// A *team* is the threads that work on one instance. It is a crew (see actions/sweep.h) that can
// also combine its threads' tallies:
//
//   pass(tally, work)         runs work(), and then gives all threads the whole tally
//   narrow(rank, bin, work)   runs work(count), which calls count(bin) for some details, and finds
//                             the bin that holds the one of this rank
//   last_passes(count, work, finish)   runs independent passes, whose tallies only finish() sees
//
// On the CPU a team is one thread. On the GPU it is a block, or, for a few large instances, several
// blocks: team.cuh says how they get from one pass to the next. In that case a pass can return
// false, and then the program has to return too.
//
// THE MEDIAN is a selection among the *keys* of the magnitudes, which are their bits. We know a
// range of keys that holds the median. A pass counts the keys of that range in bins of equal width,
// and the bin that holds the middle rank becomes the next range. Counts are integers, so the result
// is exact, and does not depend on the order of the threads. It ends when the median is the largest
// key in its range. The first pass spreads its bins over only four octaves around the details'
// geometric mean, and puts all other keys into its first and last bin.
//
// EXAMPLE. A row has 2051 details of Gaussian noise, and there are 256 bins. The median has rank
// 1025. The first pass finds 1021 keys below the median's bin and 10 in it, so the median has rank
// 4 among those. The second pass spreads these 10 over all bins, and leaves it alone in one.
#pragma once

#include "actions/sweep.h"

// This is `#pragma unroll` for code that the host's compiler reads too, which would warn of it.
#ifdef __CUDACC__
#define PTWT_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define PTWT_UNROLL(...) PTWT_PRAGMA(unroll __VA_ARGS__)
#else
#define PTWT_UNROLL(...)
#endif

namespace ptwt::shrink {

// The lengths along (z, y, x). An instance with fewer axes has length 1 along the first ones.
struct Grid {
  int length[kMaxFusedAxes];
  int lines;
  Divisor width;   // length[kX]
  Divisor height;  // length[kY]

  PTWT_INLINE int size() const { return lines * length[kX]; }
  // Marks take a bit for each entry, and each line begins a new word.
  PTWT_INLINE int words_per_line() const { return ceil_div(length[kX], 32); }
  PTWT_INLINE int words() const { return lines * words_per_line(); }
};

// The widths of a box along (z, y, x).
struct Box {
  int width[kMaxFusedAxes];
};

// All that the estimate knows about a problem. The values have their axes in the caller's order,
// because repeats are looked for along the last of those. The details have them in that of memory.
struct NoiseModel {
  bool estimates;  // if not, sigma is given, and only BayesShrink's view of the values is wanted
  Grid values;
  int stride[kMaxFusedAxes];  // of the values, in real elements
  Grid differences;           // between neighbouring values of a line
  Divisor runs;               // how many runs a line of values has: see Values::survey_runs()
  Grid details;               // of level 1
  int bands;                  // the details of all levels
  int bands_per_level;

  // A detail may be a rounding error if it is at most the sum of these weights times the magnitudes
  // of the level's other bands. That sum is at most `reach` times the peak of the values.
  double weight[(1 << kMaxFusedAxes) - 1];
  double reach;
  double median_of_unit_noise;

  Box inner;  // a detail is inner if all in this box around it hold noise
  Box patch;  // a box of such details that is a patch of noise
  Box flat;   // a box of equal values that is a flat region
  Box whole;  // the details that the end of an odd axis leaves alone

  // An instance has two sets of marks for its details, and two for its differences.
  PTWT_INLINE int mark_words() const { return 2 * (details.words() + differences.words()); }
};

template <class Real, class Sum, int kCounts, int kPeaks = 0, int kSums = 0>
struct Tally {
  actions::KeyOf<Real> peak[greater(kPeaks, 1)] = {};
  Sum sum[greater(kSums, 1)] = {};
  unsigned count[greater(kCounts, 1)] = {};

  // Calls the three functions for the members of each kind, and for those of `other` beside them.
  template <class Other, class OfCounts, class OfPeaks, class OfSums>
  PTWT_INLINE void zip(Other& other, OfCounts of_counts, OfPeaks of_peaks, OfSums of_sums) {
    for (int i = 0; i < kCounts; ++i) of_counts(count[i], other.count[i]);
    for (int i = 0; i < kPeaks; ++i) of_peaks(peak[i], other.peak[i]);
    for (int i = 0; i < kSums; ++i) of_sums(sum[i], other.sum[i]);
  }

  PTWT_INLINE void raise(int i, actions::KeyOf<Real> key) { peak[i] = greater(peak[i], key); }
};

// What narrow() finds.
struct Bin {
  int index;
  unsigned before;  // the keys in the bins before it
  unsigned count;   // the keys in it
};

// A thread of the GPU looks at so many neighbouring values at a time. With an odd number, the
// threads of a warp keep off each other's banks. A thread of the CPU takes whole vectors.
constexpr int kRunOnGpu = 5;
constexpr int kRunOnCpu = 64;

// The median of a short instance is selected with fewer bins than that of a long one.
constexpr int kBinBitsOfRows = 8;
constexpr int kBinBitsOfBands = 11;

// ---- the estimate of bands that lie in memory

struct EstimatedBand {
  void* data;
  double gain;  // the noise in this band is so many times that of the values
  int size;
};

// The derivatives of a threshold of BayesShrink. That by a coefficient of its band is `by_band`
// times the coefficient.
template <class Real>
struct ThresholdSlopes {
  Real by_sigma;
  Real by_band;
};

// What the blocks of one instance keep in global memory between two launches. See team.cuh.
constexpr int kTallyBytes = 64;
constexpr int kMaxPasses = 24;
PTWT_INLINE constexpr int relay_bytes(int blocks, int bands) {
  return (3 * sizeof(unsigned) << kBinBitsOfBands) +
         (kMaxPasses + greater(bands, 1) * blocks + 2 * blocks) * kTallyBytes;
}

// The shared memory of a team: its bins, and two sets of a tally for each warp.
PTWT_INLINE constexpr int team_bytes(int threads, int bin_bits) {
  return (sizeof(unsigned) << bin_bits) + 2 * (threads / 32) * kTallyBytes;
}

// A tensor that is not wanted has a null address.
struct EstimateArguments {
  NoiseModel model;
  actions::Instances instances;
  void* signal;
  int64 outer_stride;  // of the signal
  int64 lane_stride;
  void* finest_approximation;
  EstimatedBand approximation;
  EstimatedBand detail[actions::kMaxBands];  // coarsest first
  actions::Table given_sigma;
  void* marks;

  // The results, each for all instances.
  void* sigma;
  void* thresholds;  // of BayesShrink, for each band
  void* slopes;      // ThresholdSlopes, for each band
  void* pivots;  // two indices: the details whose mean is the median, or -1 if sigma is not that

  // If several blocks share an instance: how many do, and the number of this launch.
  int blocks;
  int round;
  void* relay;
};

// Takes the gradients of the thresholds back to sigma, and on to the details that it was made from.
struct PullBackArguments {
  actions::Instances instances;
  int bands;
  // The gradients of the thresholds, for each band. With BayesShrink, each is then replaced by the
  // factor with which the band is added to its own gradient. Without, they are joined, and so
  // already are the gradient of sigma.
  void* totals;
  void* slopes;
  // If sigma was given, its gradient goes here. It has an entry for each band, or one for them all.
  void* of_sigma;
  bool has_sigma_per_band;
  // If it was estimated, its gradient is added to that of the finest details.
  void* pivots;
  void* details;
  void* of_details;
  int size;
  double median_of_unit_noise;
};

}  // namespace ptwt::shrink
