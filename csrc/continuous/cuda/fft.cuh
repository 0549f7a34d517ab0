// An FFT of a short window, in the registers of its threads.
//
// It is Stockham's: three passes of the radices 16, size / 256 and 16, which leave the result in
// its natural order. Between two passes the threads exchange their values through shared memory.
#pragma once

#include "continuous/cuda/arguments.h"
#include "cuda/device/scalar.cuh"

namespace ptwt::bank {

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;
};

template <class Real>
using Points = Complex<Real>[kPoints];

template <class Real>
PTWT_INLINE Complex<Real> operator*(Complex<Real> a, Complex<Real> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// a + b * c, in four instructions.
template <class Real>
PTWT_INLINE Complex<Real> plus_product(Complex<Real> a, Complex<Real> b, Complex<Real> c) {
  return {multiply_add(b.re, c.re, multiply_add(-b.im, c.im, a.re)),
          multiply_add(b.re, c.im, multiply_add(b.im, c.re, a.im))};
}

template <class Real>
PTWT_INLINE void conjugate(Points<Real>& values) {
#pragma unroll
  for (auto& value : values) value.im = -value.im;
}

// exp(2 pi i * numerator / denominator), where the denominator is a power of two.
template <class Real>
PTWT_INLINE Complex<Real> root_of_unity(int numerator, int denominator) {
  Complex<Real> root;
  sine_and_cosine_of_pi_times(numerator * (Real{2} / denominator), root.im, root.re);
  return root;
}

// exp(2 pi i * k / 16), for k below 4.
template <class Real>
PTWT_INLINE Complex<Real> sixteenth_root(int k) {
  const Real cosines[] = {1, Real(0.92387953251128675613), Real(0.70710678118654752440),
                          Real(0.38268343236508977173), 0};
  return {cosines[k], cosines[4 - k]};
}

// One pass for one thread: it makes result[k] = sum of value[j] * (w * exp(2 pi i k / kRadix))^j.
// The *twiddle* w is 1 in an FFT's first pass, and depends on the thread in the others.
//
// The pass has stages of two-point butterflies, for the widths 2, 4, ..., kRadix. Butterfly k of a
// stage has the factor w^(kRadix / width) * exp(2 pi i k / width). With the twiddle inside that
// factor, a butterfly takes six multiply-adds, and the twiddle costs no pass of its own.
template <class Real, int kRadix, bool kHasTwiddle>
class Pass {
 public:
  PTWT_INLINE Pass() {}

  // The twiddle is exp(2 pi i * numerator / denominator).
  PTWT_INLINE Pass(int numerator, int denominator) {
#pragma unroll
    for (int width = 2; width <= kRadix; width *= 2) {
      const auto power = root_of_unity<Real>(numerator * (kRadix / width), denominator);
      factors_[width / 4] = power;
#pragma unroll
      for (int k = 1; k < width / 4; ++k) {
        factors_[width / 4 + k] = power * sixteenth_root<Real>(k * kPoints / width);
      }
    }
  }

  // Takes the values m + j * 16 / kRadix as one butterfly, for each m.
  PTWT_INLINE void apply(Points<Real>& values) const {
    constexpr int kCount = kPoints / kRadix;
#pragma unroll
    for (int m = 0; m < kCount; ++m) {
      Complex<Real> own[kRadix];
#pragma unroll
      for (int j = 0; j < kRadix; ++j) own[reversed(j)] = values[m + j * kCount];
      stage<2>(own);
#pragma unroll
      for (int k = 0; k < kRadix; ++k) values[m + k * kCount] = own[k];
    }
  }

 private:
  // The bits of j, backwards.
  PTWT_INLINE static constexpr int reversed(int j) {
    return ((j & 1) << 3 | (j & 2) << 1 | (j & 4) >> 1 | (j & 8) >> 3) * kRadix / kPoints;
  }

  template <int kWidth>
  PTWT_INLINE void stage(Complex<Real> (&own)[kRadix]) const {
    if constexpr (kWidth <= kRadix) {
      // The factors of the second half of the butterflies are i times those of the first.
      constexpr int kQuarter = greater(kWidth / 4, 1);
#pragma unroll
      for (int i = 0; i < kRadix / 2; ++i) {
        const int k = i % (kWidth / 2), first = i / (kWidth / 2) * kWidth + k;
        const Complex<Real> a = own[first];
        Complex<Real> b = own[first + kWidth / 2];
        if (k >= kQuarter) b = {-b.im, b.re};
        if (!kHasTwiddle && k % kQuarter == 0) {
          own[first] = {a.re + b.re, a.im + b.im};
          own[first + kWidth / 2] = {a.re - b.re, a.im - b.im};
        } else {
          const auto factor = kHasTwiddle ? factors_[kWidth / 4 + k % kQuarter]
                                          : sixteenth_root<Real>(k % kQuarter * kPoints / kWidth);
          const Complex<Real> sum = plus_product(a, b, factor);
          own[first] = sum;
          own[first + kWidth / 2] = {multiply_add(Real{2}, a.re, -sum.re),
                                     multiply_add(Real{2}, a.im, -sum.im)};
        }
      }
      stage<2 * kWidth>(own);
    }
  }

  Complex<Real> factors_[greater(kRadix / 2, 1)];
};

// The threads of one short window, and its part of the shared memory.
template <class Real, int kSize>
struct Team {
  static constexpr int kThreads = kSize / kPoints;

  PTWT_INLINE static int window() {
    return windows_per_block(kSize) == 1 ? 0 : thread_index() / kThreads;
  }
  PTWT_INLINE static int thread() { return thread_index() - window() * kThreads; }
  PTWT_INLINE static char* memory() {
    return shared_memory() + window() * window_bytes(kSize, sizeof(Real));
  }
  PTWT_INLINE static void barrier() { kThreads <= 32 ? warp_barrier() : block_barrier(); }
};

template <class Real, int kSize>
class Fft {
  using Own = Team<Real, kSize>;
  static constexpr int kThreads = Own::kThreads;
  static constexpr int kMiddleRadix = kSize / kSmallestSize;

 public:
  PTWT_INLINE Fft()
      : middle_(Own::thread() % kPoints, kPoints * kMiddleRadix), last_(Own::thread(), kSize) {}

  // Neither direction divides by the size. The spectra of the filters have that factor.
  PTWT_INLINE void forward(Points<Real>& values) const {
    conjugate(values);
    inverse(values);
    conjugate(values);
  }

  PTWT_INLINE void inverse(Points<Real>& values) const {
    auto* exchange = reinterpret_cast<Complex<Real>*>(Own::memory());
    const int t = Own::thread();

    // Result k of the first pass belongs at the position 16 t + k. A thread writes its run in
    // vectors of 16 bytes, and the pads move neighbouring threads to other banks.
    constexpr int kPad = 8 / sizeof(Real);
    using Run = Vector<Complex<Real>, kPad>;
    Pass<Real, kPoints, false>().apply(values);
    Own::barrier();  // until all threads have read the last FFT's exchange
#pragma unroll
    for (int k = 0; k < kPoints; k += kPad) {
      Run run;
#pragma unroll
      for (int i = 0; i < kPad; ++i) run.value[i] = values[k + i];
      store_whole(reinterpret_cast<Run*>(exchange + t * (kPoints + kPad) + k), run);
    }
    Own::barrier();  // until all have written
#pragma unroll
    for (int j = 0; j < kPoints; ++j) {
      values[j] = exchange[t + t / kPoints * kPad + j * (kThreads / kPoints) * (kPoints + kPad)];
    }

    if constexpr (kMiddleRadix > 1) {
      // Butterfly m of this thread is number b = t + m * kThreads of the pass. Its result k belongs
      // at (b / 16 * kMiddleRadix + k) * 16 + b % 16, which needs no pads.
      constexpr int kCount = kPoints / kMiddleRadix;
      middle_.apply(values);
      Complex<Real>* own = exchange + t / kPoints * kPoints * kMiddleRadix + t % kPoints;
      Own::barrier();  // until all have read the first exchange
#pragma unroll
      for (int i = 0; i < kPoints; ++i) {
        own[i % kCount * kThreads * kMiddleRadix + i / kCount * kPoints] = values[i];
      }
      Own::barrier();  // until all have written
#pragma unroll
      for (int j = 0; j < kPoints; ++j) values[j] = exchange[t + j * kThreads];
    }
    last_.apply(values);
  }

  // Adds the product of `values` and a filter's spectrum to `sums`, or without kAdds sets them.
  template <bool kAdds>
  PTWT_INLINE static void multiply(Points<Real>& sums, const Points<Real>& values,
                                   const void* spectra, int64 first) {
    const auto* spectrum = static_cast<const Complex<Real>*>(spectra) + first + Own::thread();
#pragma unroll
    for (int j = 0; j < kPoints; ++j) {
      const Complex<Real> factor = load_whole(spectrum + j * kThreads);
      sums[j] = kAdds ? plus_product(sums[j], values[j], factor) : values[j] * factor;
    }
  }

  // A hint to bring a filter's spectrum into the cache, in a run of sixteen values for each thread.
  PTWT_INLINE static void prefetch(const void* spectra, int64 first) {
    prefetch_element(static_cast<const Complex<Real>*>(spectra) + first + Own::thread() * kPoints);
  }

 private:
  Pass<Real, kMiddleRadix, true> middle_;
  Pass<Real, kPoints, true> last_;
};

}  // namespace ptwt::bank
