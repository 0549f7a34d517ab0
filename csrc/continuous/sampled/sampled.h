// The taps of method="exact" for a list of scales, or their derivatives by the scale.
// ptwt_fast/_transforms/continuous/taps.py defines them, and is the reference.
//
// Scales that are being learnt need new filters in every step, and torch takes a hundred launches
// to make them. Here one call does it. Both back ends run the functions of this file, in double
// precision. On the GPU each thread makes one tap, a block has neighbouring lags of one scale, and
// there is no shared memory.
//
// EXAMPLE. With a reach of 200, a row has 401 taps, and so two blocks of 256 threads. Thread 10 of
// block 3 makes tap 266 of scale 1, which is at the lag 66. If the wavelet ends at 8 and that scale
// is 20, the tap is psi(66 / 20) / sqrt(20), and the row's span is 2 * 8 * 20.
#pragma once

#include "common/portable.h"

namespace ptwt::sampled {

constexpr int kThreads = 256;
constexpr int kMostTerms = 9;
constexpr double kPi = 3.14159265358979323846;

struct Complex {
  double re, im;

  PTWT_INLINE Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
  PTWT_INLINE Complex operator*(double factor) const { return {re * factor, im * factor}; }
  PTWT_INLINE Complex operator*(Complex other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
};

// The conjugate of every wavelet with a closed form is
//
//   psi(t) = polynomial(t) * exp(-decay t^2) * sinc(bandwidth t)^order * exp(i pi half_turns t)
//
// between `lower` and `upper`. A real wavelet is the real part of that.
struct Wavelet {
  Complex polynomial[kMostTerms];  // from the constant on
  int terms;
  double decay;
  double bandwidth;
  int order;
  double half_turns;
  double lower, upper;
};

// A scale s with s * pass_band < top would alias. Its wavelet is convolved with the low-pass filter
// sinc(d) * exp(-(bell_rate d)^2), which extends it by `reach` samples. The convolution is a sum
// over the middles of `nodes` equal parts of the wavelet's bounds.
struct LowPass {
  double pass_band, top;
  double bell_rate;
  int reach;
  int nodes;
};

// The slots of a plan. The scales are doubles, and the spans int64. Both results are dense, and the
// taps are (scales, 2 * reach + 1), from the lag -reach on. The last slot has psi at the nodes.
enum Slot { kScales, kTaps, kSpans, kNodeValues, kSlots };

struct Arguments {
  void* tensor[kSlots];
  int64 first_block;
  int64 scales, scale_stride;
  int64 reach;
  double largest_scale;
  bool is_complex;
  bool is_slope;
  Wavelet wavelet;
  LowPass low_pass;

  PTWT_INLINE int64 taps_per_scale() const { return 2 * reach + 1; }
};

// A function's value and its derivative.
template <class T>
struct Sloped {
  T value, slope;
};

// sin(pi x) / (pi x), given turn = exp(i pi x).
PTWT_INLINE Sloped<double> sinc(double x, Complex turn) {
  if (x > 0.1 || x < -0.1) {
    const double inverse = 1 / x, value = turn.im * inverse * (1 / kPi);
    return {value, (turn.re - value) * inverse};
  }
  // The quotients lose their digits near 0, where eight terms of Taylor's series are exact. `term`
  // is one of those, divided by x.
  Sloped<double> sum = {1, 0};
  double term = -kPi * kPi / 6 * x;
  for (int power = 2; power < 16; power += 2) {
    sum = {sum.value + term * x, sum.slope + term * power};
    term *= -kPi * kPi * x * x / ((power + 2) * (power + 3));
  }
  return sum;
}

// `Math` has the functions that differ between the back ends: exponential(x), square_root(x), and
// turn(x), which is exp(i pi x).
template <class Math>
PTWT_INLINE Sloped<Complex> wavelet_at(const Wavelet& wavelet, double t) {
  Sloped<Complex> polynomial = {};
  for (int i = wavelet.terms - 1; i >= 0; --i) {
    polynomial = {polynomial.value * t + wavelet.polynomial[i],
                  polynomial.slope * t + polynomial.value};
  }
  Sloped<double> power = {1, 0};
  if (wavelet.order > 0) {
    const double x = wavelet.bandwidth * t;
    const Sloped<double> base = sinc(x, Math::turn(x));
    for (int i = 1; i < wavelet.order; ++i) power.value *= base.value;
    power = {power.value * base.value,
             power.value * base.slope * wavelet.order * wavelet.bandwidth};
  }
  const Complex wave =
      Math::turn(wavelet.half_turns * t) * Math::exponential(-wavelet.decay * t * t);
  const Complex growth = {-2 * wavelet.decay * t, kPi * wavelet.half_turns};
  const Complex rise = polynomial.slope + polynomial.value * growth;
  return {polynomial.value * wave * power.value,
          (rise * power.value + polynomial.value * power.slope) * wave};
}

template <class Math>
PTWT_INLINE Complex plain_tap(const Arguments& a, double scale, double lag) {
  if (lag < scale * a.wavelet.lower || lag > scale * a.wavelet.upper) return {};
  const double t = lag / scale, norm = 1 / Math::square_root(scale);
  const Sloped<Complex> psi = wavelet_at<Math>(a.wavelet, t);
  return a.is_slope ? (psi.value * 0.5 + psi.slope * t) * (-norm / scale) : psi.value * norm;
}

template <class Math>
PTWT_INLINE Complex band_limited_tap(const Arguments& a, double scale, double lag) {
  const double step = (a.wavelet.upper - a.wavelet.lower) / a.low_pass.nodes;
  const double bell = a.low_pass.bell_rate * a.low_pass.bell_rate, half_inverse = 0.5 / scale;
  // The distance from the lag falls evenly from node to node, so a rotation gives the next sine.
  // Its errors would add up, and so it starts anew at every sixteenth.
  const Complex rotation = Math::turn(-scale * step);
  Complex sum = {}, turn = {};
  for (int node = 0; node < a.low_pass.nodes; ++node) {
    const double t = a.wavelet.lower + step * (node + 0.5), distance = lag - scale * t;
    turn = node % 16 == 0 ? Math::turn(distance) : turn * rotation;
    const Sloped<double> edge = sinc(distance, turn);
    const double rise = edge.slope - 2 * bell * distance * edge.value;
    const double weight = a.is_slope ? edge.value * half_inverse - t * rise : edge.value;
    const Complex psi = static_cast<const Complex*>(a.tensor[kNodeValues])[node];
    sum = sum + psi * (weight * Math::exponential(-bell * distance * distance));
  }
  return sum * (step * Math::square_root(scale));
}

// Writes one tap of a scale's row, and with the first also its span. A scale that has no filter
// gets zeros, and the span -1.
template <class Real, class Math>
PTWT_INLINE void write_tap(const Arguments& a, int64 row, int64 index) {
  const double scale = static_cast<const double*>(a.tensor[kScales])[row * a.scale_stride];
  const bool would_alias = scale * a.low_pass.pass_band < a.low_pass.top;
  int64 span = -1;
  if (scale > 0 && scale <= a.largest_scale) {
    const double bound = greater(greater(-a.wavelet.lower, a.wavelet.upper), 0.0);
    span = 2 * (static_cast<int64>(scale * bound) + (would_alias ? a.low_pass.reach : 0));
  }
  if (index == 0) static_cast<int64*>(a.tensor[kSpans])[row] = span;

  const int64 lag = index - a.reach;
  Complex tap = {};
  if (2 * greater(lag, -lag) <= span) {
    tap = would_alias ? band_limited_tap<Math>(a, scale, lag) : plain_tap<Math>(a, scale, lag);
  }
  const int parts = a.is_complex ? 2 : 1;
  Real* const to = static_cast<Real*>(a.tensor[kTaps]) + (row * a.taps_per_scale() + index) * parts;
  to[0] = static_cast<Real>(tap.re);
  if (a.is_complex) to[1] = static_cast<Real>(tap.im);
}

}  // namespace ptwt::sampled
