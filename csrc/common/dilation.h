// The geometry of one stationary level along one axis.
//
// Down:  band[b][n] = sum_j taps[b][j] * x[n + (j - lead) * step]
// Up:    x[n] = sum_b sum_j taps[b][F - 1 - j] * band[b][n + (j - lead) * step], with another lead
//
// So both read a *window* of F values, a *step* apart. Beyond its ends, an axis wraps or is zero.
// F may be odd here, as it is for the product of an analysis and a synthesis filter.
#pragma once

#include "common/boundary.h"

namespace ptwt {

// One stationary level along one axis. For example, level 2 (counted from 0) of a wrapping axis
// with F = 4 has a step of 4 and, going down, a lead of 1: result 10 reads the samples 6, 10, 14
// and 18.
template <class Index>
struct DilatedAxis {
  Index length;
  // The distance between the members of a window: 2^level. A larger one than `length` is replaced
  // by one from 1 to `length` that reads the same samples.
  Index step;
  int filter_length;
  int lead;  // how many steps before its result a window begins
  bool wraps;

  DilatedAxis() = default;

  PTWT_INLINE DilatedAxis(Index samples, int taps, Mode mode, int level, bool is_down)
      : length(samples), filter_length(taps), wraps(mode != Mode::kZero) {
    const int64 dilation = int64{1} << level;
    step =
        static_cast<Index>(wraps ? (dilation - 1) % length + 1 : lesser<int64>(dilation, length));
    const int down_lead = wraps ? (taps - 1) / 2 : taps - 1;
    lead = is_down ? down_lead : taps - 1 - down_lead;
  }

  // The sample at any position, or -1 for a zero.
  PTWT_INLINE Index sample_at(int64 position) const {
    if (position >= 0 && position < length) return static_cast<Index>(position);
    if (!wraps) return -1;
    // Only a window that is longer than the axis needs the division.
    int64 sample = position < 0 ? position + length : position - length;
    if (sample < 0 || sample >= length) sample %= length;
    return static_cast<Index>(sample < 0 ? sample + length : sample);
  }

  // The sample that member j of the window of `result` reads, or -1 for a zero.
  PTWT_INLINE Index window(Index result, int j) const {
    return sample_at(result + static_cast<int64>(j - lead) * step);
  }
};

// The bands that a stationary cascade has. ptwt_fast/_transforms/stationary/selection.py has the
// same list.
enum class Kept : int {
  kTrimmed,  // the last approximation and all details
  kAll,      // the approximation of every level too
  kLowest,   // the last approximation alone
};

// The part of an axis that a band holds: `length` results from number `first` on, going round the
// end of the axis. The down map drops the others, and the up map takes them for zeros. For example,
// on an axis of 10, the crop {8, 5} holds the results 8, 9, 0, 1 and 2.
template <class Index>
struct Crop {
  Index first;
  Index length;

  // Where a result of an axis of `size` lies in the band. That is `length` or more if it is
  // dropped.
  PTWT_INLINE Index index_of(Index result, Index size) const {
    return result - first + (result < first ? size : 0);
  }
};

}  // namespace ptwt
