// The stretches of a window that a round keeps, and the results that they give. ../filters.h
// describes rounds.
#pragma once

#include <algorithm>
#include <vector>

#include "continuous/filters.h"

namespace ptwt::bank {

struct Range {
  int64 begin, end;
};

// A *run* is a stretch of positions whose sizes are all below a round's limit. A result is *open*
// if its filter lies within one run. Only the runs that have open results matter to the round.
template <class Real>
class Runs {
 public:
  // The first `kept` results count, and their filters have at least the taps of `narrowest`.
  Runs(const Real* sizes, int64 size, Real limit, Support narrowest, int64 kept)
      : sizes_(sizes), size_(size), kept_(kept) {
    const int64 least = narrowest.last - narrowest.first + 1;
    for (int64 begin = 0; begin < size;) {
      // Looking from the far end, one loud value rules out a whole filter's length.
      int64 end = lesser(begin + least, size), quiet_from = end;
      while (quiet_from > begin && sizes[quiet_from - 1] < limit) --quiet_from;
      if (quiet_from > begin) {
        begin = quiet_from;
        continue;
      }
      while (end < size && sizes[end] < limit) ++end;
      const Range results = open_in({begin, end}, narrowest);
      if (results.begin < results.end) runs_.push_back({begin, end});
      begin = end + 1;
    }
  }

  // The one run of a window that has nothing to set aside.
  Runs(int64 size, int64 kept) : sizes_(nullptr), size_(size), kept_(kept), runs_{{0, size}} {}

  bool is_empty() const { return runs_.empty(); }

  // The largest size within the runs.
  Real top() const {
    Real top = 0;
    for (const auto [begin, end] : runs_) {
      top = greater(top, *std::max_element(sizes_ + begin, sizes_ + end));
    }
    return top;
  }

  void zero_the_rest(Real* values) const {
    int64 from = 0;
    for (const auto [begin, end] : runs_) {
      std::fill(values + from, values + begin, Real{0});
      from = end;
    }
    std::fill(values + from, values + size_, Real{0});
  }

  // Calls visit(range) for the open results of a filter, in order.
  template <class Visit>
  void for_each_open(Support support, Visit visit) const {
    for (const Range run : runs_) {
      const Range results = open_in(run, support);
      if (results.begin < results.end) visit(results);
    }
  }

 private:
  // A filter that wraps around the window's end meets only the zeros before the signal.
  Range open_in(Range run, Support support) const {
    return {greater<int64>(run.begin - support.first, 0),
            run.end == size_ ? kept_ : lesser(run.end - support.last, kept_)};
  }

  const Real* sizes_;
  int64 size_, kept_;
  std::vector<Range> runs_;
};

}  // namespace ptwt::bank
