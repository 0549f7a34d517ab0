// Both maps of small images or volumes. arguments.h describes the family.
#pragma once

#include "cascade/cuda/boxes/arguments.h"
#include "cascade/cuda/rows/copy.cuh"
#include "cuda/device/filter.cuh"

namespace ptwt {

// One line of a pass, which one thread filters from end to end.
template <class Real, class AnyFilter>
class BoxLine {
  static constexpr int kHead = 2 * AnyFilter::kHistory;  // the ends that come before the middle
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

  // Makes both bands of the line.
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

    // The leading ends only fill the stream. Each later pair completes one coefficient of each
    // band.
#pragma unroll
    for (int i = 0; i < kHead; i += 2) stream.push(ends[i], ends[i + 1], taps);
    for_each_middle_pair([&](const Real* pair) { make(pair[0], pair[stride_]); });
#pragma unroll
    for (int i = kHead; i < kEnds; i += 2) make(ends[i], ends[i + 1]);
  }

  // Makes the line from its two bands.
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

    // Each coefficient completes one pair of positions. The middle is written at once, and the ends
    // are kept for the fold.
#pragma unroll
    for (int i = 0; i < kHead; i += 2) make(ends[i], ends[i + 1]);
    for_each_middle_pair([&](Real* pair) { make(pair[0], pair[stride_]); });
    make(ends[kHead], ends[kHead + 1]);

    // The last F - 2 positions are what the stream still holds after the last coefficient.
#pragma unroll
    for (int i = 2; i < AnyFilter::kLength; ++i) ends[kHead + i] = stream.pending[i / 2][i % 2];
    fold(ends);
  }

 private:
  // Calls visit(address of the first sample) for the pairs between the ends.
  template <class Visit>
  PTWT_INLINE void for_each_middle_pair(Visit visit) const {
    Real* pair = &sample(pass_.middle);
#pragma unroll 2
    for (int k = pass_.band_length - AnyFilter::kLength / 2; k > 0; --k, pair += 2 * stride_) {
      visit(pair);
    }
  }

  PTWT_INLINE Real& sample(int index) const { return samples_[index * stride_]; }

  // The weights of the two anchors in an end, if the mode extrapolates.
  PTWT_INLINE float onto_first(int end) const { return onto_first_[end]; }
  PTWT_INLINE float onto_last(int end) const { return 1 - ends_[end].weight - onto_first(end); }

  // Reads the values of the ends.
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

  // Writes the ends that are samples, and then adds the others to the samples that they are made
  // from.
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

    // A mode that extrapolates also folds the margins onto the anchors.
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

// Loads or stores the block's part of `count` tensors.
template <class Scalar, int kThreads, bool kIsLoad>
PTWT_INLINE void copy_boxes(const Share<1>& share, const BoxTensor* tensors, int count) {
  // Finding a tensor takes a warp longer than copying its part of it. So the warps form teams that
  // take different tensors, as small as the length of the rows allows. See set_warps().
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

// The last block may have fewer items than the others, but filters as many boxes. What it has not
// loaded, it does not store.
template <class Scalar, int kThreads, class AnyFilter, bool kIsDown>
PTWT_KERNEL(kThreads, 1)
boxes(PTWT_PARAMETER(BoxesArguments) arguments,
      PTWT_PARAMETER(TapValues<RealOf<Scalar>, AnyFilter>) tap_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  const Share<1> share{arguments.batch, [](int&) {}};
  const Taps<Real, AnyFilter> taps(tap_values, arguments.taps, share);

  // Load the signal (down) or all bands (up).
  copy_boxes<Scalar, kThreads, true>(share, arguments.tensor + !kIsDown,
                                     kIsDown ? 1 : arguments.bands);
  wait_for_copies();
  block_barrier();  // the lines of the first pass wait for the loads of all threads

  // Run the passes. The up map takes them in reverse.
#pragma unroll 1
  for (int i = 0; i < arguments.passes; ++i) {
    const BoxPass& pass = arguments.pass[kIsDown ? i : arguments.passes - 1 - i];
#pragma unroll 1
    for (int number = thread_index(); number < pass.lines; number += kThreads) {
      BoxLine<Real, AnyFilter> line(arguments, pass, number);
      kIsDown ? line.down(taps) : line.up(taps);
    }
    block_barrier();  // the next pass, or the stores, wait for all lines of this pass
  }

  // Store all bands (down) or the signal (up).
  copy_boxes<Scalar, kThreads, false>(share, arguments.tensor + kIsDown,
                                      kIsDown ? arguments.bands : 1);
}

}  // namespace ptwt
