// The vector type of the CPU's inner loops. It is in an unnamed namespace, because each file that
// includes it is compiled for several instruction sets: see loops.cpp.
#pragma once

#include <utility>

namespace ptwt::cpu {
namespace {

template <class Real, int kBytes>
struct Vector {
  static constexpr int kWidth = kBytes / sizeof(Real);
  // A single element is held in a larger vector, whose other elements are ignored. GCC 11 does not
  // fuse a product with a sum in a vector of one element, which would round it unlike the others.
  typedef Real Type __attribute__((vector_size(kWidth > 1 ? kBytes : 16)));

  static Type load(const Real* from) {
    if constexpr (kWidth == 1) return Type{*from};
    Type value;
    __builtin_memcpy(&value, from, kBytes);
#ifdef __x86_64__
    // The compiler would rather load the value again for each of its uses, and loads are scarce.
    if constexpr (kBytes >= 16) asm("" : "+v"(value));
#endif
    return value;
  }
  static void store(Real* to, Type value) { __builtin_memcpy(to, &value, kBytes); }

  // Returns the value with zeros in its first `count` elements.
  static Type cleared_before(int count, Type value) {
    Type places;
    for (int i = 0; i < kWidth; ++i) places[i] = static_cast<Real>(i);
    using Bits = decltype(places < places);
    return reinterpret_cast<Type>(reinterpret_cast<Bits>(value) &
                                  (places >= static_cast<Real>(count)));
  }

  // Element i of the result is element source(i) of a and b laid end to end.
  template <class Source>
  static Type pick(Type a, Type b, Source) {
    return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
      if constexpr (sizeof...(kIndex) == 1) {
        return Source{}(0) == 0 ? a : b;
      } else {
#if __has_builtin(__builtin_shufflevector)
        return __builtin_shufflevector(a, b, Source{}(kIndex)...);
#else
        // GCC 11 takes the indices as a vector of integers, which is the type of a comparison.
        using Indices = decltype(a < b);
        return __builtin_shuffle(a, b, Indices{Source{}(kIndex)...});
#endif
      }
    }(std::make_integer_sequence<int, kWidth>{});
  }

  // Returns pair[0], pair[1], pair[0], pair[1] and so on.
  static Type alternating(const Real* pair) {
    if constexpr (sizeof(Real) == 4 && kWidth > 2) {
      // A load can spread 8 bytes over a vector, without a shuffle.
      long long both;
      __builtin_memcpy(&both, pair, 8);
      return reinterpret_cast<Type>(typename Vector<long long, kBytes>::Type{} + both);
    } else {
      return pick(pair[0] - Type{}, pair[1] - Type{}, [](int i) { return i % 2 * kWidth + i; });
    }
  }

  // Shuffles that stay within groups of 16 bytes are the cheapest. With them, mixed() picks the
  // even or the odd elements of a and b in a *mixed* order. For eight floats, the even ones come as
  // a0 a2 b0 b2 a4 a6 b4 b6. A loop does all its sums in that order, and unmixed() sorts only the
  // results.
  static constexpr int kGroup = kBytes < 16 ? kWidth : 16 / sizeof(Real);
  static constexpr int kHalf = kGroup > 1 ? kGroup / 2 : 1;

  template <int kPhase>
  static Type mixed(Type a, Type b) {
    return pick(a, b, [](int i) {
      return i % kGroup / kHalf * kWidth + i / kGroup * kGroup + i % kHalf * 2 + kPhase;
    });
  }

  static Type unmixed(Type a) {
    if constexpr (kWidth == kGroup) {
      return a;
    } else {
      return pick(a, a, [](int i) {
        return i % (kWidth / 2) / kHalf * kGroup + i / (kWidth / 2) * kHalf + i % kHalf;
      });
    }
  }

  // The inverse of unmixed().
  static Type remixed(Type a) {
    if constexpr (kWidth == kGroup) {
      return a;
    } else {
      Type result = pick(a, a, [](int i) {
        return i % kGroup / kHalf * (kWidth / 2) + i / kGroup * kHalf + i % kHalf;
      });
#ifdef __x86_64__
      // The compiler would merge this shuffle with the next, into a slower one.
      asm("" : "+v"(result));
#endif
      return result;
    }
  }

  // Returns the first or the second half of the sequence a[0], a[0], a[1], a[1] and so on.
  template <int kPart>
  static Type doubled(Type a) {
    const Type b = remixed(a);
    return pick(b, b, [](int i) { return i / kGroup * kGroup + kPart * kHalf + i % kGroup / 2; });
  }

  // Returns the first or the second half of the sequence a[0], b[0], a[1], b[1] and so on.
  template <int kPart>
  static Type zipped(Type a, Type b) {
    return pick(a, b,
                [](int i) { return (kPart * kWidth + i) % 2 * kWidth + (kPart * kWidth + i) / 2; });
  }

  // Transposes kWidth vectors. Zipping the first half of n rows with the second, log2(n) times,
  // transposes them. That is done within the groups first, and then with whole groups.
  [[gnu::always_inline]] static void transpose(Type* rows) {
#pragma GCC unroll 4
    for (int first = 0; first < kWidth; first += kGroup) zip_rows<kGroup, 1>(rows + first);
#pragma GCC unroll 4
    for (int first = 0; first < kGroup; ++first) zip_rows<kWidth / kGroup, kGroup>(rows + first);
  }

 private:
  // Transposes kRows rows that lie kUnit apart, as squares of kRows runs of kUnit elements.
  template <int kRows, int kUnit, int kDone = 1>
  [[gnu::always_inline]] static void zip_rows(Type* rows) {
    if constexpr (kDone < kRows) {
      Type zips[kRows];
#pragma GCC unroll 2
      for (int row = 0; row < kRows / 2; ++row) {
        const Type a = rows[row * kUnit], b = rows[(row + kRows / 2) * kUnit];
        zips[2 * row] = zipped_runs<kRows, kUnit, 0>(a, b);
        zips[2 * row + 1] = zipped_runs<kRows, kUnit, 1>(a, b);
      }
#pragma GCC unroll 4
      for (int row = 0; row < kRows; ++row) rows[row * kUnit] = zips[row];
      zip_rows<kRows, kUnit, 2 * kDone>(rows);
    }
  }

  // zipped() for runs of kUnit elements, within each kRuns of them.
  template <int kRuns, int kUnit, int kPart>
  static Type zipped_runs(Type a, Type b) {
    return pick(a, b, [](int i) {
      const int run = i / kUnit % kRuns;
      return run % 2 * kWidth + i + (kPart * kRuns / 2 + run / 2 - run) * kUnit;
    });
  }
};

}  // namespace
}  // namespace ptwt::cpu
