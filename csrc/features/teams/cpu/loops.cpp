// The rules at the top of cpu/loops.cpp hold here too: nothing but the table has external linkage.
#include "features/teams/cpu/loops.hpp"

#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "cpu/vector.hpp"

namespace ptwt::teams {
namespace {

template <class Real>
struct Pass {
  using V = cpu::Vector<Real, PTWT_VECTOR_BYTES>;
  using Vector = typename V::Type;
  using Word = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  typedef Word Words __attribute__((vector_size(PTWT_VECTOR_BYTES)));
  using Values = Band<Real, int64>;
  static constexpr int kWidth = V::kWidth;
  static constexpr Real kLeastNormal = std::numeric_limits<Real>::min();
  // So many values are summed in their own precision, and those sums in double.
  static constexpr int64 kBlock = 64 * kWidth;

  static Vector magnitude(Vector x) { return Vector(Words(x) & (~Word{0} >> 1)); }
  static Vector masked(Vector x, Words mask) { return Vector(Words(x) & mask); }

  // Returns all ones for the elements below `count`.
  static Words first_of(int64 count) {
    static constexpr Real kPlaces[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return Words(V::load(kPlaces) < static_cast<Real>(count));
  }

  static Words finite(Vector x) { return Words(x - x == 0); }

  // The binary logarithm of positive normal numbers. It writes x as 2^e * m with m between
  // sqrt(1/2) and sqrt(2), and sums the series of ln m = 2 atanh((m - 1) / (m + 1)).
  static Vector logarithm(Vector x) {
    constexpr int kFraction = std::numeric_limits<Real>::digits - 1;
    constexpr Word kOne = __builtin_bit_cast(Word, Real(1));
    constexpr Word kLeast = __builtin_bit_cast(Word, std::numbers::sqrt2_v<Real> / 2);
    constexpr Real kWhole = Word{1} << kFraction;  // its last bit is worth 1
    constexpr int kTerms = sizeof(Real) == 4 ? 5 : 10;
    constexpr Real kTwice = 2 * std::numbers::log2e_v<Real>;

    // Split x into e and m. Putting the bits of e into the last places of kWhole converts them to a
    // floating-point number.
    const Words biased = (Words(x) + (kOne - kLeast)) >> kFraction;
    const Vector exponent =
        Vector(biased | __builtin_bit_cast(Word, kWhole)) - (kWhole + (kOne >> kFraction));
    const Vector mantissa = Vector(Words(x) - (biased << kFraction) + kOne);

    // Sum the series by Horner's rule.
    const Vector ratio = (mantissa - 1) / (mantissa + 1);
    const Vector square = ratio * ratio;
    Vector series = Vector{} + kTwice / (2 * kTerms - 1);
#pragma GCC unroll 10
    for (int k = kTerms - 2; k >= 0; --k) series = series * square + kTwice / Real(2 * k + 1);
    return exponent + ratio * series;
  }

  // Calls add(x, sums, keep) for each vector of the band, and returns the totals of `sums`. keep(v)
  // sets those elements of a vector to 0 whose x is left out or lies beyond the band.
  template <int kCount, class Add>
  static void sum(Values band, double (&totals)[kCount], Add add) {
    for (double& total : totals) total = 0;
    for (int64 start = 0; start < band.length; start += kBlock) {
      const int64 end = start + kBlock < band.length ? start + kBlock : band.length;
      Vector sums[kCount] = {};
      int64 i = start;
      for (; !band.omits && i + kWidth <= end; i += kWidth) {
        add(V::load(band.values + i), sums, [](Vector v) { return v; });
      }
      for (; i < end; i += kWidth) {
        const Vector x = V::load(band.values + i);
        const Words mask = band.omits ? first_of(end - i) & finite(x) : first_of(end - i);
        add(masked(x, mask), sums, [&](Vector v) { return masked(v, mask); });
      }
#pragma GCC unroll 4
      for (int k = 0; k < kCount; ++k) totals[k] += across<PTWT_VECTOR_BYTES>(sums[k]);
    }
  }

  // Adds up the elements of a vector.
  template <int kBytes>
  static Real across(typename cpu::Vector<Real, kBytes>::Type x) {
    if constexpr (kBytes == 2 * sizeof(Real)) {
      return x[0] + x[1];
    } else {
      typename cpu::Vector<Real, kBytes / 2>::Type halves[2];
      __builtin_memcpy(halves, &x, kBytes);
      return across<kBytes / 2>(halves[0] + halves[1]);
    }
  }

  [[gnu::flatten]] static Moments moments(Values band, Real centre) {
    double totals[3];
    sum(band, totals, [=](Vector x, Vector* sums, auto keep) {
      const Vector deviation = keep(x - centre);
      sums[0] += keep(Vector{} + 1);
      sums[1] += deviation;
      sums[2] += deviation * deviation;
    });
    return {totals[0], totals[1], totals[2]};
  }

  [[gnu::flatten]] static double entropy(Values band, Real scale) {
    double total[1];
    sum(band, total, [=](Vector x, Vector* sums, auto) {
      const Vector share = (x * scale) * (x * scale);
      sums[0] -= share * logarithm(share + kLeastNormal);
    });
    return total[0];
  }

  [[gnu::flatten]] static Shape shape(Values band, Real centre, Real offset, Real scale) {
    double totals[3];
    Vector largest = {};
    sum(band, totals, [&](Vector x, Vector* sums, auto keep) {
      const Vector score = keep((x - centre - offset) * scale);
      const Vector square = score * score;
      largest = magnitude(x) > largest ? magnitude(x) : largest;
      sums[0] += magnitude(x);
      sums[1] += square * score;
      sums[2] += square * square;
    });
    Real most = 0;
    for (int i = 0; i < kWidth; ++i) most = largest[i] > most ? largest[i] : most;
    return {totals[0], totals[1], totals[2], most};
  }

  [[gnu::flatten]] static double ties(Values band, Real largest) {
    double total[1];
    sum(band, total, [=](Vector x, Vector* sums, auto keep) {
      sums[0] += keep(masked(Vector{} + 1, Words(magnitude(x) == largest)));
    });
    return total[0];
  }

  static int64 crossings(Values band) {
    int64 count = 0;
    for (int64 i = 1; i < band.length; ++i) {
      count += (band.values[i - 1] < 0) != (band.values[i] < 0);
    }
    return count;
  }

  [[gnu::flatten]] static void differentiate(Values band, const Slopes<Real>& in_record,
                                             Terms terms) {
    const Slopes<Real> slopes = in_record;
    const auto derivative = [&](Vector x) {
      Vector sum = Vector{} + slopes.constant;
      if (terms.linear) sum += slopes.linear * x;
      if (terms.share) {
        const Vector part = x * slopes.scale;
        Vector slope = Vector{} + slopes.by_share;
        if (terms.logarithm) slope += slopes.by_logarithm * logarithm(part * part + kLeastNormal);
        sum += part * slope;
      }
      if (terms.score) {
        const Vector score = (x - slopes.centre - slopes.offset) * slopes.score_scale;
        const Real* by = slopes.by_score;
        sum += score * (by[0] + score * (by[1] + score * by[2]));
      }
      if (terms.sign) {
        const Words is_largest = Words(magnitude(x) == slopes.largest);
        const Vector slope = slopes.by_sign + masked(Vector{} + slopes.by_largest, is_largest);
        sum += masked(slope, Words(x > 0)) - masked(slope, Words(x < 0));
      }
      return band.omits ? masked(sum, finite(x)) : sum;
    };

    int64 i = 0;
    for (; i + kWidth <= band.length; i += kWidth) {
      V::store(band.values + i, derivative(V::load(band.values + i)));
    }
    if (i == band.length) return;
    const Vector x = V::load(band.values + i);
    const Words inside = first_of(band.length - i);
    V::store(band.values + i,
             Vector((Words(derivative(masked(x, inside))) & inside) | (Words(x) & ~inside)));
  }
};

template <class Real>
constexpr Loops<Real> kLoops{.moments = Pass<Real>::moments,
                             .entropy = Pass<Real>::entropy,
                             .shape = Pass<Real>::shape,
                             .ties = Pass<Real>::ties,
                             .crossings = Pass<Real>::crossings,
                             .differentiate = Pass<Real>::differentiate};

}  // namespace

const LoopsOfSet PTWT_INSTRUCTION_SET{.floats = kLoops<float>, .doubles = kLoops<double>};

}  // namespace ptwt::teams
