// The CPU's FFT. Like cpu/vector.hpp, it is in an unnamed namespace, because loops.cpp is compiled
// for several instruction sets. loops.hpp gives the order of the frequencies, and the roots.
//
// This is Cooley and Tukey's method. Going from frequencies to samples, each *stage* joins pairs of
// neighbouring transforms into one of twice the length. A vector has W lanes, and the stages that
// make transforms of up to W values would have to mix them. So those stages work on a *tile* of W
// vectors in which each lane is a transform of its own, and the tile is then transposed:
//
//   vector 0   a0 b0 c0 d0                  a0 a1 a2 a3
//   vector 1   a1 b1 c1 d1    transposed    b0 b1 b2 b3     W = 4, and a to d are transforms
//   vector 2   a2 b2 c2 d2    --------->    c0 c1 c2 c3     of four values
//   vector 3   a3 b3 c3 d3                  d0 d1 d2 d3
//
// All later stages join whole vectors, two stages in each *pass* through memory. The forward FFT
// undoes all of that, in the opposite order.
#pragma once

#include "continuous/cpu/loops.hpp"
#include "cpu/vector.hpp"

namespace ptwt::bank {
namespace {

template <class Real>
struct Fft {
  using V = cpu::Vector<Real, PTWT_VECTOR_BYTES>;
  using Type = typename V::Type;
  using Window = Split<Real>;
  using Factors = Split<const Real>;
  static constexpr int kWidth = V::kWidth;
  static constexpr int kTile = kWidth * kWidth;
  // A part of a window with so many values takes all its stages while it is in the L1 cache.
  static constexpr int kCachedSize = 4096 / sizeof(Real);

  struct Complex {
    Type re, im;

    Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
    Complex operator-(Complex other) const { return {re - other.re, im - other.im}; }
    Complex operator*(Complex other) const {
      return {re * other.re - im * other.im, re * other.im + im * other.re};
    }
    Complex conjugate() const { return {re, -im}; }
    Complex times_i() const { return {-im, re}; }
  };

  template <class Array>
  static Complex load(Array from, int64 at) {
    return {V::load(from.re + at), V::load(from.im + at)};
  }
  static void store(Window to, int64 at, Complex value) {
    V::store(to.re + at, value.re);
    V::store(to.im + at, value.im);
  }

  // Takes the samples in `values` to their spectrum, and calls write(position, vector) with it.
  template <class Write>
  static void forward(Window values, Factors roots, int64 size, Write write) {
    transform<false>(values, roots, 0, size, [=](int64 at) {
      Complex tile[kWidth];
      for_each_vector([&](int j) { tile[j] = load(values, at + j * kWidth); });
      transpose(tile);
      stages_of_tile<false, kWidth>(tile);
      for_each_vector([&](int j) { write(at + j * kWidth, tile[j]); });
    });
  }

  // Takes the spectrum that read(position) gives to its samples, in `values`.
  template <class Read>
  static void inverse(Window values, Factors roots, int64 size, Read read) {
    transform<true>(values, roots, 0, size, [=](int64 at) {
      Complex tile[kWidth];
      for_each_vector([&](int j) { tile[j] = read(at + j * kWidth); });
      stages_of_tile<true, kWidth>(tile);
      transpose(tile);
      for_each_vector([&](int j) { store(values, at + j * kWidth, tile[j]); });
    });
  }

 private:
  // Calls visit(0) to visit(kCount - 1), with constants.
  template <int kCount = kWidth, class Visit>
  [[gnu::always_inline]] static void for_each_vector(Visit visit) {
    [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
      (visit(std::integral_constant<int, kIndex>{}), ...);
    }(std::make_integer_sequence<int, kCount>{});
  }

  // The inverse makes a + root b and a - root b. The forward one undoes that, but for a factor 2.
  template <bool kIsInverse>
  [[gnu::always_inline]] static void butterfly(Complex& a, Complex& b, Complex root) {
    const Complex other = kIsInverse ? b * root : b, difference = a - other;
    a = a + other;
    b = kIsInverse ? difference : difference * root.conjugate();
  }

  // The same with the root exp(2 pi i kSixteenths / 16). Two of those need no multiplication.
  template <bool kIsInverse, int kSixteenths>
  [[gnu::always_inline]] static void butterfly(Complex& a, Complex& b) {
    constexpr Real kCosines[] = {1, Real(0.92387953251128675613), Real(0.70710678118654752440),
                                 Real(0.38268343236508977173), 0};
    if constexpr (kSixteenths % 4 == 0) {
      const Complex other = kIsInverse && kSixteenths == 4 ? b.times_i() : b, first = a;
      a = first + other;
      b = !kIsInverse && kSixteenths == 4 ? Complex{first.im - other.im, other.re - first.re}
                                          : first - other;
    } else {
      constexpr int kRest = kSixteenths % 4;
      const Complex root = {kCosines[kRest] - Type{}, kCosines[4 - kRest] - Type{}};
      butterfly<kIsInverse>(a, b, kSixteenths < 4 ? root : root.times_i());
    }
  }

  // The stages that make transforms of kCount values, each lane by itself.
  template <bool kIsInverse, int kCount>
  [[gnu::always_inline]] static void stages_of_tile(Complex* tile) {
    if constexpr (kCount > 1) {
      constexpr int kHalf = kCount / 2;
      const auto halves = [&] {
        stages_of_tile<kIsInverse, kHalf>(tile), stages_of_tile<kIsInverse, kHalf>(tile + kHalf);
      };
      if (kIsInverse) halves();
      for_each_vector<kHalf>([&](auto j) {
        butterfly<kIsInverse, decltype(j)::value * 16 / kCount>(tile[j], tile[j + kHalf]);
      });
      if (!kIsInverse) halves();
    }
  }

  [[gnu::always_inline]] static void transpose(Complex* tile) {
    for (Type Complex::* part : {&Complex::re, &Complex::im}) {
      Type rows[kWidth];
      for_each_vector([&](int j) { rows[j] = tile[j].*part; });
      V::transpose(rows);
      for_each_vector([&](int j) { tile[j].*part = rows[j]; });
    }
  }

  // The stage that joins transforms of `length`, for `size` values from `begin` on.
  template <bool kIsInverse>
  [[gnu::always_inline]] static void stage(Window values, Factors roots, int64 begin, int64 size,
                                           int64 length) {
    for (int64 first = begin; first < begin + size; first += 2 * length) {
      for (int64 j = 0; j < length; j += kWidth) {
        Complex a = load(values, first + j), b = load(values, first + j + length);
        butterfly<kIsInverse>(a, b, load(roots, length + j));
        store(values, first + j, a), store(values, first + j + length, b);
      }
    }
  }

  // That stage and the next.
  template <bool kIsInverse>
  [[gnu::always_inline]] static void pass(Window values, Factors roots, int64 begin, int64 size,
                                          int64 length) {
    for (int64 first = begin; first < begin + size; first += 4 * length) {
      for (int64 j = 0; j < length; j += kWidth) {
        const int64 at = first + j;
        const Complex inner = load(roots, length + j), outer = load(roots, 2 * length + j);
        Complex a = load(values, at), b = load(values, at + length);
        Complex c = load(values, at + 2 * length), d = load(values, at + 3 * length);
        if (kIsInverse) butterfly<true>(a, b, inner), butterfly<true>(c, d, inner);
        butterfly<kIsInverse>(a, c, outer), butterfly<kIsInverse>(b, d, outer.times_i());
        if (!kIsInverse) butterfly<false>(a, b, inner), butterfly<false>(c, d, inner);
        store(values, at, a), store(values, at + length, b);
        store(values, at + 2 * length, c), store(values, at + 3 * length, d);
      }
    }
  }

  // All stages of `size` values from `begin` on. do_tile(position) does those of a tile. Going
  // depth first keeps the parts in the cache, whatever the window's size.
  template <bool kIsInverse, class DoTile>
  [[gnu::flatten]] static void transform(Window values, Factors roots, int64 begin, int64 size,
                                         DoTile do_tile) {
    if (size > kCachedSize) {
      const int64 quarter = size / 4;
      if (!kIsInverse) pass<false>(values, roots, begin, size, quarter);
      for (int64 at = begin; at < begin + size; at += quarter) {
        transform<kIsInverse>(values, roots, at, quarter, do_tile);
      }
      if (kIsInverse) pass<true>(values, roots, begin, size, quarter);
      return;
    }
    // If the stages above the tiles are odd in number, the first goes alone.
    const bool is_odd = __builtin_ctzll(size / kWidth) % 2 == 1;
    const int64 shortest = is_odd ? 2 * kWidth : kWidth;
    if (!kIsInverse) {
      for (int64 length = size / 4; length >= shortest; length /= 4) {
        pass<false>(values, roots, begin, size, length);
      }
      if (is_odd) stage<false>(values, roots, begin, size, kWidth);
    }
    for (int64 at = begin; at < begin + size; at += kTile) do_tile(at);
    if (kIsInverse) {
      if (is_odd) stage<true>(values, roots, begin, size, kWidth);
      for (int64 length = shortest; length < size; length *= 4) {
        pass<true>(values, roots, begin, size, length);
      }
    }
  }
};

}  // namespace
}  // namespace ptwt::bank
