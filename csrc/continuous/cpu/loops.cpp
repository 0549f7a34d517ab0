// The rules at the top of cpu/loops.cpp hold here too: nothing but the table has external linkage.
//
// The FFT splits a *block* of n values into two blocks of n / 2, by butterflies between the block's
// halves that all have the same factor: roots[b], if it is block number b of its size. So a pass
// loads no factors as long as a half is at least a vector.
#include "continuous/cpu/loops.hpp"

#include "cpu/vector.hpp"

namespace ptwt::bank {
namespace {

template <class Real>
struct Fft {
  using V = cpu::Vector<Real, PTWT_VECTOR_BYTES>;
  using Window = Split<Real>;
  using Factors = Split<const Real>;
  static constexpr int kWidth = V::kWidth;

  struct Complex {
    typename V::Type re, im;
  };

  template <class Array>
  static Complex load(Array from, int64 at) {
    return {V::load(from.re + at), V::load(from.im + at)};
  }
  static void store(Window to, int64 at, Complex value) {
    V::store(to.re + at, value.re);
    V::store(to.im + at, value.im);
  }
  static Complex repeated(Factors roots, int64 at) {
    return {roots.re[at] - typename V::Type{}, roots.im[at] - typename V::Type{}};
  }
  static Complex times(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }

  // The inverse undoes the forward butterfly, but for a factor of 2.
  template <bool kIsInverse>
  [[gnu::always_inline]] static void butterfly(Complex& a, Complex& b, Complex root) {
    if constexpr (!kIsInverse) b = times(b, root);
    const Complex difference = {a.re - b.re, a.im - b.im};
    a = {a.re + b.re, a.im + b.im};
    b = kIsInverse ? times(difference, {root.re, -root.im}) : difference;
  }

  // Exchanges the second halves of a's runs of 2 * kRun places with the first halves of b's.
  template <int kRun>
  [[gnu::always_inline]] static void exchange(typename V::Type& a, typename V::Type& b) {
    const auto old = a;
    a = V::pick(old, b, [](int i) { return i & kRun ? kWidth + i - kRun : i; });
    b = V::pick(old, b, [](int i) { return i & kRun ? kWidth + i : i + kRun; });
  }

  // The last stages, for a block of two vectors that has been split into kParts. Part p fills run
  // number p of a with its first half, and that of b with its second. So a stage pairs a with b,
  // and an exchange then does the same for twice the parts. In the end a has the block's even
  // places, and b its odd ones.
  template <bool kIsInverse, int kParts = 1>
  [[gnu::always_inline]] static void in_registers(Complex& a, Complex& b, Factors roots,
                                                  int64 block) {
    constexpr int kRun = kWidth / kParts;
    Complex root = kParts == 1 ? repeated(roots, block) : load(roots, block * kParts);
    if constexpr (kParts > 1) {
      const auto spread = [](auto all) {
        return V::pick(all, all, [](int i) { return i / kRun; });
      };
      root = {spread(root.re), spread(root.im)};
    }
    if constexpr (!kIsInverse) butterfly<false>(a, b, root);
    if constexpr (kRun > 1) {
      if constexpr (kIsInverse) in_registers<true, 2 * kParts>(a, b, roots, block);
      exchange<kRun / 2>(a.re, b.re), exchange<kRun / 2>(a.im, b.im);
      if constexpr (!kIsInverse) in_registers<false, 2 * kParts>(a, b, roots, block);
    }
    if constexpr (kIsInverse) butterfly<true>(a, b, root);
  }

  // All stages of a block of four vectors, or with kAreTwo of two blocks of two.
  template <bool kIsInverse, bool kAreTwo, class Read>
  [[gnu::always_inline]] static void smallest(Window values, Factors roots, int64 block,
                                              const Read& read) {
    const int64 at = block * 4 * kWidth;
    Complex a = read(at), b = read(at + kWidth);
    Complex c = read(at + 2 * kWidth), d = read(at + 3 * kWidth);
    const Complex whole = repeated(roots, block);
    if constexpr (!kIsInverse && !kAreTwo)
      butterfly<false>(a, c, whole), butterfly<false>(b, d, whole);
    in_registers<kIsInverse>(a, b, roots, 2 * block);
    in_registers<kIsInverse>(c, d, roots, 2 * block + 1);
    if constexpr (kIsInverse && !kAreTwo)
      butterfly<true>(a, c, whole), butterfly<true>(b, d, whole);
    store(values, at, a), store(values, at + kWidth, b);
    store(values, at + 2 * kWidth, c), store(values, at + 3 * kWidth, d);
  }

  // Splits a block into four, or joins those.
  template <bool kIsInverse>
  [[gnu::always_inline]] static void pass(Window values, Factors roots, int64 block, int64 size) {
    const Complex whole = repeated(roots, block);
    const Complex first = repeated(roots, 2 * block), second = repeated(roots, 2 * block + 1);
    const int64 quarter = size / 4;
    for (int64 at = block * size; at < block * size + quarter; at += kWidth) {
      Complex a = load(values, at), b = load(values, at + quarter);
      Complex c = load(values, at + 2 * quarter), d = load(values, at + 3 * quarter);
      if constexpr (!kIsInverse) butterfly<false>(a, c, whole), butterfly<false>(b, d, whole);
      butterfly<kIsInverse>(a, b, first), butterfly<kIsInverse>(c, d, second);
      if constexpr (kIsInverse) butterfly<true>(a, c, whole), butterfly<true>(b, d, whole);
      store(values, at, a), store(values, at + quarter, b);
      store(values, at + 2 * quarter, c), store(values, at + 3 * quarter, d);
    }
  }

  // All stages of a block. Going depth first keeps the small blocks in the cache, whatever the
  // window's size. The smallest blocks get their values from read(position).
  template <bool kIsInverse, class Read>
  static void transform(Window values, Factors roots, int64 block, int64 size, Read read) {
    if constexpr (!kIsInverse) pass<false>(values, roots, block, size);
    if (size == 8 * kWidth) {
      for (int i = 0; i < 2; ++i) smallest<kIsInverse, true>(values, roots, 2 * block + i, read);
    } else if (size == 16 * kWidth) {
      for (int i = 0; i < 4; ++i) smallest<kIsInverse, false>(values, roots, 4 * block + i, read);
    } else {
      for (int i = 0; i < 4; ++i)
        transform<kIsInverse>(values, roots, 4 * block + i, size / 4, read);
    }
    if constexpr (kIsInverse) pass<true>(values, roots, block, size);
  }

  template <bool kIsInverse>
  static void in_place(Window values, Factors roots, int64 size) {
    transform<kIsInverse>(values, roots, 0, size, [=](int64 at) { return load(values, at); });
  }

  static void filter(Window result, Window values, Factors spectrum, Factors roots, int64 size) {
    transform<true>(result, roots, 0, size,
                    [=](int64 at) { return times(load(values, at), load(spectrum, at)); });
  }

  static void add_product(Window sums, Window values, Factors spectrum, int64 size) {
    for (int64 at = 0; at < size; at += kWidth) {
      const Complex sum = load(sums, at), term = times(load(values, at), load(spectrum, at));
      store(sums, at, {sum.re + term.re, sum.im + term.im});
    }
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
  const auto complex = [&](auto factor) {
    for (int64 i = 0; i < count; ++i) {
      const Real own = factor(i);
      to[2 * i] = own * re[i], to[2 * i + 1] = own * im[i];
    }
  };
  switch (ending) {
    case Ending::kCoefficient:
      if (!im) return real([=](int64 i) { return re[i]; });
      return complex([](int64) { return Real{1}; });
    case Ending::kMagnitude:
      if (!im) return real([=](int64 i) { return magnitude(re[i]); });
      return real([=](int64 i) {
        const Scaled<Real> c(re[i], im[i]);
        return c.length / c.gain;
      });
    case Ending::kPower:
      if (!im) return real([=](int64 i) { return re[i] * re[i]; });
      return real([=](int64 i) { return re[i] * re[i] + im[i] * im[i]; });
    case Ending::kMagnitudeGradient:
      if (!im) return real([=](int64 i) { return g[i] * ((re[i] > 0) - (re[i] < 0)); });
      for (int64 i = 0; i < count; ++i) {
        const Scaled<Real> c(re[i], im[i]);
        const Real inverse = c.length == 0 ? 0 : 1 / c.length;
        to[2 * i] = c.re * inverse * g[i], to[2 * i + 1] = c.im * inverse * g[i];
      }
      return;
    case Ending::kPowerGradient:
      if (!im) return real([=](int64 i) { return 2 * g[i] * re[i]; });
      return complex([=](int64 i) { return 2 * g[i]; });
    case Ending::kInnerProduct:
      if (!im) return real([=](int64 i) { return g[i] * re[i]; });
      return real([=](int64 i) { return g[i] * re[i] + gradients.im[i] * im[i]; });
  }
}

template <class Real>
constexpr Loops<Real> kLoops{.forward = Fft<Real>::template in_place<false>,
                             .inverse = Fft<Real>::template in_place<true>,
                             .filter = Fft<Real>::filter,
                             .add_product = Fft<Real>::add_product,
                             .measure = Fft<Real>::measure,
                             .separate = separate<Real>,
                             .finish = finish<Real>};

}  // namespace

const LoopsOfSet PTWT_INSTRUCTION_SET{
    .vector_bytes = PTWT_VECTOR_BYTES, .floats = kLoops<float>, .doubles = kLoops<double>};

}  // namespace ptwt::bank
