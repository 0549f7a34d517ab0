// The rules at the top of cpu/loops.cpp hold here too: nothing but the table has external linkage.
#include "continuous/cpu/loops.hpp"

#include "continuous/cpu/fft.hpp"
#include "cpu/prefetch.hpp"

namespace ptwt::bank {
namespace {

// The loops over whole windows, which loops.hpp describes.
template <class Real>
struct Windows : Fft<Real> {
  using Base = Fft<Real>;
  using Base::kWidth, Base::load, Base::store;
  using typename Base::Complex, typename Base::Factors, typename Base::V, typename Base::Window;

  static void forward(Window values, Factors roots, int64 size) {
    Base::forward(values, roots, size, [=](int64 at, Complex own) { store(values, at, own); });
  }

  static void inverse(Window values, Factors roots, int64 size) {
    Base::inverse(values, roots, size, [=](int64 at) { return load(values, at); });
  }

  static void filter(Window result, Window values, Factors spectrum, Factors roots, int64 size,
                     UpcomingArrays upcoming) {
    Base::inverse(result, roots, size, [=](int64 at) {
      fetch(upcoming, at);
      return load(values, at) * load(spectrum, at);
    });
  }

  static void add_filtered(Window sums, Window values, Factors spectrum, Factors roots, int64 size,
                           UpcomingArrays upcoming) {
    Base::forward(values, roots, size, [=](int64 at, Complex own) {
      fetch(upcoming, at);
      store(sums, at, load(sums, at) + own * load(spectrum, at));
    });
  }

  [[gnu::always_inline]] static void fetch(UpcomingArrays upcoming, int64 at) {
    if (at * sizeof(Real) % cpu::kCacheLine != 0) return;
    cpu::prefetch<cpu::kCacheLine, false>(upcoming.re, at * sizeof(Real));
    cpu::prefetch<cpu::kCacheLine, false>(upcoming.im, at * sizeof(Real));
  }

  static Real measure(Real* sizes, Real* peaks, Window values, int64 count) {
    const auto larger = [](auto a, auto b) { return a > b ? a : b; };
    const auto infinity = static_cast<Real>(__builtin_inf()) - typename V::Type{};
    const auto size_of = [&](auto part) {
      const auto magnitude = larger(part, -part);
      return magnitude < infinity ? magnitude : infinity;
    };
    typename V::Type tops = {};
    for (int64 at = 0; at < count; at += kWidth) {
      const Complex value = load(values, at);
      const auto size = larger(size_of(value.re), size_of(value.im));
      V::store(sizes + at, size);
      V::store(peaks + at, larger(V::load(peaks + at), size));
      tops = larger(tops, size);
    }
    Real top = 0;
    for (int i = 0; i < kWidth; ++i) top = larger(top, Real{tops[i]});
    return top;
  }
};

// The compiler vectorises the loops below by itself.

template <class Real>
void separate(Split<Real> parts, const Real* __restrict complex, int64 count) {
  for (int64 i = 0; i < count; ++i) parts.re[i] = complex[2 * i], parts.im[i] = complex[2 * i + 1];
}

template <class Real>
Real magnitude(Real value) {
  return sizeof(Real) == 4 ? __builtin_fabsf(static_cast<float>(value)) : __builtin_fabs(value);
}

// A complex number times `gain`, a power of two that keeps its squares within the range.
template <class Real>
struct Scaled {
  Real gain, re, im, length;

  Scaled(Real given_re, Real given_im) {
    const Real size = magnitude(given_re) + magnitude(given_im);
    gain = size > kLargestToSquare<Real> ? 1 / kSquareGain<Real> : 1;
    gain = size < 1 / kLargestToSquare<Real> ? kSquareGain<Real> : gain;
    re = given_re * gain, im = given_im * gain;
    const Real square = re * re + im * im;
    length = sizeof(Real) == 4 ? __builtin_sqrtf(square) : __builtin_sqrt(square);
  }
};

template <class Real>
void finish(Ending ending, Real* __restrict to, Split<Real> values, Split<Real> gradients,
            int64 count) {
  const Real *re = values.re, *im = values.im, *g = gradients.re;
  const auto real = [&](auto value) {
    for (int64 i = 0; i < count; ++i) to[i] = value(i);
  };
  // Stores weighed(i, part) for both parts of each coefficient's direction.
  const auto directions = [&](auto weighed) {
    for (int64 i = 0; i < count; ++i) {
      const Scaled<Real> c(re[i], im[i]);
      const Real inverse = c.length == 0 ? 0 : 1 / c.length;
      to[2 * i] = weighed(i, c.re * inverse), to[2 * i + 1] = weighed(i, c.im * inverse);
    }
  };
  const auto sign = [=](int64 i) { return Real((re[i] > 0) - (re[i] < 0)); };
  const auto unless_nan = [=](int64 i, Real result) { return re[i] == re[i] ? result : 0; };
  switch (ending) {
    case Ending::kCoefficient:
      if (!im) return real([=](int64 i) { return re[i]; });
      for (int64 i = 0; i < count; ++i) to[2 * i] = re[i], to[2 * i + 1] = im[i];
      return;
    case Ending::kMagnitude:
      if (!im) return real([=](int64 i) { return magnitude(re[i]); });
      return real([=](int64 i) {
        const Scaled<Real> c(re[i], im[i]);
        return c.length / c.gain;
      });
    case Ending::kPower:
      if (!im) return real([=](int64 i) { return re[i] * re[i]; });
      return real([=](int64 i) { return re[i] * re[i] + im[i] * im[i]; });
    case Ending::kDirection:
      return im ? directions([](int64, Real part) { return part; }) : real(sign);
    case Ending::kMagnitudeGradient:
      if (!im) return real([=](int64 i) { return unless_nan(i, g[i] * sign(i)); });
      return directions([=](int64 i, Real part) { return unless_nan(i, part * g[i]); });
    case Ending::kPowerGradient:
      if (!im) return real([=](int64 i) { return unless_nan(i, 2 * g[i] * re[i]); });
      for (int64 i = 0; i < count; ++i) {
        to[2 * i] = unless_nan(i, 2 * g[i] * re[i]),
               to[2 * i + 1] = unless_nan(i, 2 * g[i] * im[i]);
      }
      return;
    case Ending::kInnerProduct:
      if (!im) return real([=](int64 i) { return unless_nan(i, g[i] * re[i]); });
      return real([=](int64 i) { return unless_nan(i, g[i] * re[i] + gradients.im[i] * im[i]); });
  }
}

template <class Real>
constexpr Loops<Real> kLoops{.forward = Windows<Real>::forward,
                             .inverse = Windows<Real>::inverse,
                             .filter = Windows<Real>::filter,
                             .add_filtered = Windows<Real>::add_filtered,
                             .measure = Windows<Real>::measure,
                             .separate = separate<Real>,
                             .finish = finish<Real>};

}  // namespace

const LoopsOfSet PTWT_INSTRUCTION_SET{
    .vector_bytes = PTWT_VECTOR_BYTES, .floats = kLoops<float>, .doubles = kLoops<double>};

}  // namespace ptwt::bank
