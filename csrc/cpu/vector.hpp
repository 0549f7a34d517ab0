// The vector type of the CPU's inner loops. It is in an unnamed namespace, because each file that
// includes it is compiled for several instruction sets: see loops.cpp.
#pragma once

#include <utility>

namespace ptwt::cpu {
namespace {

template <class Real, int kBytes>
struct Vector {
  static constexpr int kWidth = kBytes / sizeof(Real);
  typedef Real Type __attribute__((vector_size(kBytes)));

  static Type load(const Real* from) {
    Type value;
    __builtin_memcpy(&value, from, kBytes);
#ifdef __x86_64__
    // The compiler would rather load the value again for each of its uses, and loads are scarce.
    if constexpr (kBytes >= 16) asm("" : "+v"(value));
#endif
    return value;
  }
  static void store(Real* to, Type value) { __builtin_memcpy(to, &value, kBytes); }

  // Element i of the result is element source(i) of a and b laid end to end.
  template <class Source>
  static Type pick(Type a, Type b, Source) {
    return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
#if __has_builtin(__builtin_shufflevector)
      return __builtin_shufflevector(a, b, Source{}(kIndex)...);
#else
      // GCC 11 takes the indices as a vector of integers, which is the type of a comparison.
      using Indices = decltype(a < b);
      return __builtin_shuffle(a, b, Indices{Source{}(kIndex)...});
#endif
    }(std::make_integer_sequence<int, kWidth>{});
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

  // Returns the first or the second half of the sequence a[0], b[0], a[1], b[1] and so on.
  template <int kPart>
  static Type zipped(Type a, Type b) {
    return pick(a, b,
                [](int i) { return (kPart * kWidth + i) % 2 * kWidth + (kPart * kWidth + i) / 2; });
  }
};

}  // namespace
}  // namespace ptwt::cpu
