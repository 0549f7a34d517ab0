// Several levels of small images or volumes (*boxes*) in one launch. They are mostly margin, which
// tiles share out badly. So a block keeps whole boxes in shared memory, and filters one axis at a
// time with a thread for each line. All threads then do the same at the same time.
#pragma once

#include "cascade/cuda/boxes/arguments.h"
#include "cascade/cuda/rows/copy.cuh"
#include "cuda/device/filter.cuh"

namespace ptwt {

template <class Real, class AnyFilter>
class BoxLine {
  static constexpr int kHead = 2 * AnyFilter::kHistory;
  static constexpr int kEnds = kHead + AnyFilter::kLength;

 public:
  PTWT_INLINE BoxLine(const BoxesArguments& arguments, const BoxPass& pass, int number)
      : pass_(pass),
        ends_(arguments.end + pass.first_end),
        onto_first_(arguments.onto_first + pass.first_end),
        stride_(pass.stride) {
    Real* memory = reinterpret_cast<Real*>(shared_memory()) + pass.width.pop(number);
    samples_ = opaque_shared(memory + pass.fine.offset + number * pass.fine.pitch);
    lows_ = opaque_shared(memory + pass.coarse.offset + number * pass.coarse.pitch);
  }

  PTWT_INLINE void down(const Taps<Real, AnyFilter>& taps) {
    Real ends[kEnds];
    extend(ends);
    Stream<Real, AnyFilter, true> stream;
    const auto make = [&](Real low, Real high) {
      stream.push(low, high, taps);
      lows_[0] = low;
      lows_[pass_.to_high] = high;
      lows_ += stride_;
    };
#pragma unroll
    for (int i = 0; i < kHead; i += 2) stream.push(ends[i], ends[i + 1], taps);
    for_each_middle_pair([&](const Real* pair) { make(pair[0], pair[stride_]); });
#pragma unroll
    for (int i = kHead; i < kEnds; i += 2) make(ends[i], ends[i + 1]);
  }

  PTWT_INLINE void up(const Taps<Real, AnyFilter>& taps) {
    Real ends[kEnds];
    Stream<Real, AnyFilter, false> stream;
    const auto make = [&](Real& first, Real& second) {
      Real pair[2] = {lows_[0], lows_[pass_.to_high]};
      lows_ += stride_;
      stream.push(pair[0], pair[1], taps);
      first = pair[0];
      second = pair[1];
    };
#pragma unroll
    for (int i = 0; i < kHead; i += 2) make(ends[i], ends[i + 1]);
    for_each_middle_pair([&](Real* pair) { make(pair[0], pair[stride_]); });
    make(ends[kHead], ends[kHead + 1]);
#pragma unroll
    for (int i = 2; i < AnyFilter::kLength; ++i) ends[kHead + i] = stream.pending[i / 2][i % 2];
    fold(ends);
  }

 private:
  template <class Visit>
  PTWT_INLINE void for_each_middle_pair(Visit visit) const {
    Real* pair = &sample(pass_.middle);
#pragma unroll 2
    for (int k = pass_.band_length - AnyFilter::kLength / 2; k > 0; --k, pair += 2 * stride_) {
      visit(pair);
    }
  }

  PTWT_INLINE Real& sample(int index) const { return samples_[index * stride_]; }

  PTWT_INLINE float onto_first(int end) const { return onto_first_[end]; }
  PTWT_INLINE float onto_last(int end) const { return 1 - ends_[end].weight - onto_first(end); }

  PTWT_INLINE void extend(Real (&values)[kEnds]) const {
#pragma unroll
    for (int i = 0; i < kEnds; ++i) values[i] = sample(ends_[i].sample);
    if (pass_.only_copies) return;
    const auto weigh = [&](bool extrapolates) {
      const Real first = sample(0);
      const Real last = sample(pass_.length - 1);
#pragma unroll
      for (int i = 0; i < kEnds; ++i) {
        values[i] = weighed<Real>(ends_[i].weight, extrapolates ? onto_first(i) : 0,
                                  extrapolates ? onto_last(i) : 0, values[i], first, last);
      }
    };
    pass_.extrapolates ? weigh(true) : weigh(false);
  }

  PTWT_INLINE void fold(const Real (&values)[kEnds]) const {
    const uint64 inside = pass_.inside;
    const uint64 folded = pass_.folded;
    BoxEnd ends[kEnds];
#pragma unroll
    for (int i = 0; i < kEnds; ++i) {
      ends[i] = ends_[i];
      if (inside >> i & 1) sample(ends[i].sample) = values[i];
    }
#pragma unroll
    for (int i = 0; i < kEnds; ++i) {
      if (folded >> i & 1) sample(ends[i].sample) += ends[i].weight * values[i];
    }
    if (!pass_.extrapolates) return;
    Real first = 0;
    Real last = 0;
#pragma unroll
    for (int i = 0; i < kEnds; ++i) {
      if (onto_first(i) != 0) first += onto_first(i) * values[i];
      if (onto_last(i) != 0) last += onto_last(i) * values[i];
    }
    sample(0) += first;
    sample(pass_.length - 1) += last;
  }

  const BoxPass& pass_;
  const BoxEnd* ends_;
  const signed char* onto_first_;
  const int stride_;
  Real* samples_;
  Real* lows_;
};

template <class Scalar, int kThreads, bool kIsLoad>
PTWT_INLINE void copy_boxes(const Share<1>& share, const BoxTensor* tensors, int count) {
  // Finding a tensor takes a warp longer than copying its part, so each has as few as suit its
  // rows.
  const int log_warps = tensors[0].rows.log_warps;
#pragma unroll 1
  for (int i = warp_index() >> log_warps; i < count; i += kThreads / 32 >> log_warps) {
    const RowTensor& tensor = tensors[i].rows;
    Share<1> rows = share;
    rows.first_item *= tensors[i].rows_per_item;
    rows.items *= tensors[i].rows_per_item;
    RowCopy<Scalar, 1, kIsLoad>(rows, tensor, tensor.buffer).whole();
  }
}

// The last block filters as many boxes as the others. What it has not loaded, it does not store.
template <class Scalar, int kThreads, class AnyFilter, bool kIsDown>
PTWT_KERNEL(kThreads, 1)
boxes(PTWT_PARAMETER(BoxesArguments) arguments,
      PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  const Share<1> share{arguments.batch, [](int&) {}};
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, share);

  copy_boxes<Scalar, kThreads, true>(share, arguments.tensor + !kIsDown,
                                     kIsDown ? 1 : arguments.bands);
  wait_for_copies();
  block_barrier();

#pragma unroll 1
  for (int i = 0; i < arguments.passes; ++i) {
    const BoxPass& pass = arguments.pass[kIsDown ? i : arguments.passes - 1 - i];
#pragma unroll 1
    for (int number = thread_index(); number < pass.lines; number += kThreads) {
      BoxLine<Real, AnyFilter> line(arguments, pass, number);
      kIsDown ? line.down(taps) : line.up(taps);
    }
    block_barrier();  // the lines of the next axis, or the stores, wait for all of these
  }
  copy_boxes<Scalar, kThreads, false>(share, arguments.tensor + kIsDown,
                                      kIsDown ? arguments.bands : 1);
}

}  // namespace ptwt
