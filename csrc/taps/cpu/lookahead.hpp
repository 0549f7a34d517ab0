// Brings the next tile's part of the tensors into the cache, a little at a time, while the passes
// work on this one. Otherwise a task would first wait for memory and then compute.
#pragma once

#include <cstdint>
#include <vector>

#include "common/portable.h"

namespace ptwt::taps {

class Lookahead {
 public:
  // Begins a tile. It will have as many cache lines and calls of advance() as the last one had.
  void begin_tile() {
    quota_ = lesser(lines_ / greater<int64>(calls_, 1) + 1, kMostLines);
    lines_ = calls_ = 0;
    // What was added before the last tile began is of no more use.
    ranges_.erase(ranges_.begin(), ranges_.begin() + greater(next_, older_));
    older_ = ranges_.size();
    next_ = 0;
  }

  // The address is only a guess, and need not be valid.
  void add(std::uintptr_t address, int64 bytes) {
    ranges_.push_back({address, address + bytes});
    lines_ += bytes / kCacheLine + 1;
  }

  // Asks for the next few cache lines.
  void advance() {
    ++calls_;
    for (int64 left = quota_; left > 0 && next_ < ranges_.size(); ++next_) {
      Range& range = ranges_[next_];
      std::uintptr_t address = range.begin;
      for (; left > 0 && address < range.end; --left, address += kCacheLine) {
        __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
      }
      range.begin = address;
      if (address < range.end) return;
    }
  }

 private:
  static constexpr int kCacheLine = 64;
  // A core has only so many requests in flight, and would wait at any more.
  static constexpr int64 kMostLines = 32;

  struct Range {
    std::uintptr_t begin;
    std::uintptr_t end;
  };
  std::vector<Range> ranges_;
  std::size_t next_ = 0;
  std::size_t older_ = 0;  // so many ranges were added before this tile began
  int64 lines_ = 0;
  int64 calls_ = 0;
  int64 quota_ = 0;
};

}  // namespace ptwt::taps
