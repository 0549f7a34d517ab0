// Which window and which filters a block has, and where a thread's positions lie in a tensor.
#pragma once

#include "continuous/cuda/fft.cuh"

namespace ptwt::bank {

// Bit j of a mask stands for a thread's position number j.
using Mask = unsigned;
constexpr Mask kAll = (1u << kPoints) - 1;

PTWT_INLINE bool has(Mask mask, int j) { return mask >> j & 1; }

// The filters from `first` to before `end`, and the block's number among those that have them.
struct Bundle {
  int index, first, end;
  int64 block;

  PTWT_INLINE explicit Bundle(const Arguments& a) {
    const int64 number = a.first_block + block_index();
    index = static_cast<int>(number / a.blocks_per_bundle);
    block = number - index * a.blocks_per_bundle;
    first = index * a.filters_per_bundle;
    end = lesser(first + a.filters_per_bundle, a.filter_count);
  }
};

struct Window {
  int64 row, outer, inner;
  int64 number;  // within its row
  int64 begin;   // the position of its first output
  bool exists;   // false for the second window of a last block that has only one

  // `index` counts from the launch's first window.
  PTWT_INLINE Window(const Arguments& a, int64 index) : exists(index < a.windows) {
    index = a.first_window + (exists ? index : 0);
    row = index / a.windows_per_row;
    number = index - row * a.windows_per_row;
    begin = number * a.kept;
    outer = row / a.inner_rows;
    inner = row - outer * a.inner_rows;
  }
};

// The elements of a tensor at the positions begin + t + j * step of a row. Positions from begin +
// size on have none, and nor have those outside the row or between two hops.
class Places {
 public:
  Mask mask = 0;  // the positions that have an element

  PTWT_INLINE Places(const Tensor& tensor, const Window& window, int64 begin, int size, int t,
                     int step)
      : tensor_(tensor), step_(step) {
    const int64 hop = tensor.hop.value;
    int64 first = greater<int64>(begin, 0);
    if (hop > 1) first = ceil_div(first, hop);
    // The positions from the first element's to the last one's, or to the end of the window.
    const int skipped = static_cast<int>(lesser<int64>(first * hop - begin, size));
    const int64 extent = lesser<int64>((tensor.count - 1 - first) * hop + 1, size - skipped);
    const int limit = window.exists ? static_cast<int>(greater<int64>(extent, 0)) : 0;
    offset_ = window.outer * tensor.outer_stride + window.inner * tensor.inner_stride +
              first * tensor.stride;
    lead_ = t - skipped;
    run_ = hop == 1 && t * kPoints < limit ? t * kPoints : -1;
#pragma unroll
    for (int j = 0; j < kPoints; ++j) mask |= Mask{is_below(lead_ + j * step, limit)} << j;
    if (hop == 1) return;
#pragma unroll
    for (int j = 0; j < kPoints; ++j) {
      const int distance = lead_ + j * step;
      if (tensor.hop.quotient(distance) * hop != distance) mask &= ~(1u << j);
    }
  }

  // Calls visit(j, address) for the positions in `chosen`, which must all have an element.
  template <class Element, class Visit>
  PTWT_INLINE void for_each(int scale, Mask chosen, Visit visit) const {
    Element* origin = static_cast<Element*>(tensor_.data) + offset_ + scale * tensor_.scale_stride;
    if (tensor_.hop.value == 1 && tensor_.stride == 1) {
      // Here the distances between the addresses are constants in the instructions.
      origin += lead_;
#pragma unroll
      for (int j = 0; j < kPoints; ++j) {
        if (has(chosen, j)) visit(j, origin + j * step_);
      }
    } else {
      // Or the compiler would keep all sixteen offsets in registers, for both branches' sake.
      const int lead = opaque_index(lead_);
#pragma unroll
      for (int j = 0; j < kPoints; ++j) {
        const int index = tensor_.hop.quotient(lead + j * step_);
        if (has(chosen, j)) visit(j, origin + index * tensor_.stride);
      }
    }
  }

  // A hint to bring a short window into the cache. Each thread asks for a run of sixteen elements,
  // which is at most about a cache line.
  template <class Element>
  PTWT_INLINE void prefetch(int scale) const {
    if (run_ < 0) return;
    const int64 offset = offset_ + scale * tensor_.scale_stride + run_ * tensor_.stride;
    prefetch_element(static_cast<const Element*>(tensor_.data) + offset);
  }

 private:
  const Tensor& tensor_;
  int64 offset_;  // of the window's first element, in scale 0
  int lead_;      // the thread's first position, counted from that element's
  int step_;
  int run_;  // the first element of the run that the thread prefetches, or -1
};

}  // namespace ptwt::bank
