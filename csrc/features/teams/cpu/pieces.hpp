// How threads share a long row. A loop over a band is cut into *pieces* of a fixed length, whose
// sums are added in order. So results do not depend on the number of threads.
// features/teams/recipe.h describes the family.
#pragma once

#include <numeric>
#include <vector>

#include "cpu/threads.hpp"
#include "features/teams/row.h"

namespace ptwt::teams {

constexpr int64 kPiece = 1 << 16;

struct Pieces {
  int threads;

  // Calls work(begin, end) for each piece of a span.
  template <class Work>
  void for_each(Span<int64> span, Work work) const {
    const int64 length = span.end - span.begin;
    if (length <= kPiece) return work(span.begin, span.end);
    cpu::share_out(ceil_div(length, kPiece), length, threads, [&](int64 first, int64 end) {
      for (int64 at = span.begin + first * kPiece; first < end; ++first, at += kPiece) {
        work(at, lesser(at + kPiece, span.end));
      }
    });
  }

  // Returns what pass(piece) finds in the pieces of a band, joined by add(so_far, found).
  template <class Real, class Pass, class Add>
  auto reduce(Band<Real, int64> band, Pass pass, Add add) const {
    if (band.length <= kPiece) return pass(band);
    std::vector<decltype(pass(band))> found(ceil_div(band.length, kPiece));
    for_each({0, band.length}, [&](int64 begin, int64 end) {
      found[begin / kPiece] = pass({band.values + begin, end - begin, band.omits});
    });
    return std::accumulate(found.begin() + 1, found.end(), found[0], add);
  }
};

}  // namespace ptwt::teams
