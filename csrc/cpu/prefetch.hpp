// How the CPU's inner loops ask for memory before they need it. Like vector.hpp, this is in an
// unnamed namespace.
#pragma once

#include "cpu/loops.hpp"

namespace ptwt::cpu {
namespace {

constexpr int kCacheLine = 64;

// Asks for as many whole cache lines as kBytes has. The address need not be valid.
//
// GCC takes a function that only prefetches for one without effect, and drops the calls that it has
// not inlined.
template <int kBytes, bool kForWriting>
[[gnu::always_inline]] inline void prefetch(const void* address, int64 bytes_ahead) {
  const auto start = reinterpret_cast<__UINTPTR_TYPE__>(address) + bytes_ahead;
#pragma GCC unroll 8
  for (int i = 0; i + kCacheLine <= kBytes; i += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(start + i), kForWriting);
  }
}

// Fetches the upcoming arrays of one turn.
template <class Real>
class Fetcher {
 public:
  Fetcher(const Turns& turns, int64 turn) {
    for (int i = 0; i < 2; ++i) {
      const auto first = reinterpret_cast<__UINTPTR_TYPE__>(turns.upcoming.first[i]);
      addresses_[i] = reinterpret_cast<const void*>(
          first ? first + turn * turns.upcoming.pitch[i] * sizeof(Real) : 0);
    }
  }

  // Asks for kBytes of each, from a place on.
  template <int kBytes>
  [[gnu::always_inline]] void fetch(int64 place) const {
    if (!addresses_[0]) return;
    prefetch<kBytes, false>(addresses_[0], place * sizeof(Real));
    if (addresses_[1]) prefetch<kBytes, false>(addresses_[1], place * sizeof(Real));
  }

 private:
  const void* addresses_[2];
};

}  // namespace
}  // namespace ptwt::cpu
