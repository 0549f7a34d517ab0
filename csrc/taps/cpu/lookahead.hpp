// Brings the next tile's part of the tensors into the cache, a little at a time, while the passes
// work on this one. Otherwise a task would first wait for memory and then compute.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/loops.hpp"

namespace ptwt::taps {

template <class Real>
class Lookahead {
 public:
  void begin_tile() {
    // What was added before the last tile began is of no more use.
    ranges_.erase(ranges_.begin(), ranges_.begin() + greater(next_, older_));
    older_ = ranges_.size();
    next_ = 0;
  }

  // Adds `count` runs of `bytes`, which begin `pitch` bytes apart. The address is only a guess, and
  // need not be valid.
  void add(std::uintptr_t address, int64 bytes, int64 count, int64 pitch) {
    if (pitch == bytes) return ranges_.push_back({address, address + count * bytes});
    for (int64 i = 0; i < count; ++i, address += pitch)
      ranges_.push_back({address, address + bytes});
  }

  // Gives the next parts to a loop over `size` places, which fetches them as it goes.
  cpu::Turns fetching(cpu::Turns turns, int64 size) {
    for (int i = 0; i < 2 && next_ < ranges_.size(); ++i) {
      Range& range = ranges_[next_];
      turns.upcoming.first[i] = reinterpret_cast<const void*>(range.begin);
      turns.upcoming.pitch[i] = size;
      range.begin += turns.count * size * sizeof(Real);
      next_ += range.begin >= range.end;
    }
    return turns;
  }

 private:
  struct Range {
    std::uintptr_t begin;
    std::uintptr_t end;
  };
  std::vector<Range> ranges_;
  std::size_t next_ = 0;
  std::size_t older_ = 0;  // so many ranges were added before this tile began
};

}  // namespace ptwt::taps
