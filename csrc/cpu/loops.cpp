// CMake compiles this file once for each instruction set, with that set's compiler flags.
// PTWT_VECTOR_BYTES is the size of its vectors, and PTWT_INSTRUCTION_SET is the name of the table
// that the file defines.
//
// Nothing here may have external linkage but that table, and no inline function of another header
// may be used. The linker could otherwise hand this file's copy of a function to a CPU that cannot
// run it.
#include "cpu/loops.hpp"

#include <type_traits>
#include <utility>

#include "cpu/half.hpp"
#include "cpu/vector.hpp"

namespace ptwt::cpu {
namespace {

// A loop asks for memory so many bytes before it needs it. The hardware's own prefetching starts
// anew at each page, and falls behind when a loop reads several arrays in turn.
constexpr int kBytesAhead = 1536;
constexpr int kCacheLine = 64;

template <int kBytes, bool kForWriting>
void prefetch(const void* address, int bytes_ahead = kBytesAhead) {
  const auto start = reinterpret_cast<__UINTPTR_TYPE__>(address) + bytes_ahead;
#pragma GCC unroll 8
  for (int i = 0; i + kCacheLine <= kBytes; i += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(start + i), kForWriting);
  }
}

// The two sums for a *block* of places, which is kCount vectors long. A block of four vectors has
// eight independent sums, which is enough to hide the latency of the arithmetic.
template <class Real, int kBytes, int kCount, bool kHasTwoTaps>
struct Sums : Vector<Real, kBytes> {
  using Type = typename Vector<Real, kBytes>::Type;
  static constexpr int kBlockBytes = kBytes * kCount;

  Type first[kCount] = {};
  Type second[kCount] = {};

  // Adding the first rounded term to -0, unlike to +0, takes no instruction.
  Sums() {
    if (kHasTwoTaps) for_each([&](int i, int) { first[i] = second[i] = -Type{}; });
  }

  // Haar's detail of two equal samples must be exactly 0, so both terms of a two-tap filter are
  // rounded. The compiler fuses the product with the addition of 0, and no longer with the sum.
  static Type term(Real tap, Type value) {
    return kHasTwoTaps ? Type{} + tap * value : tap * value;
  }

  void add(int i, const Real* taps, Type value) {
    first[i] += term(taps[0], value);
    second[i] += term(taps[1], value);
  }

  template <class Visit>
  static void for_each(Visit visit) {
#pragma GCC unroll 4
    for (int i = 0; i < kCount; ++i) visit(i, i * Sums::kWidth);
  }
};

template <int kValue>
struct Constant {
  operator int() const { return kValue; }
};

// Calls block(sums, start) with fresh sums until `size` places are covered. The last block is moved
// back so that it ends with the data, and overlaps the one before. Data that is shorter than a
// vector takes narrower vectors.
template <class Real, int kBytes, bool kHasTwoTaps, class Block>
void for_each_block(int64 size, Block block) {
  constexpr int kWidth = kBytes / sizeof(Real);
  if constexpr (kWidth > 1) {
    if (size < kWidth) return for_each_block<Real, kBytes / 2, kHasTwoTaps>(size, block);
  }
  int64 done = 0;
  if constexpr (kBytes == PTWT_VECTOR_BYTES) {
    for (; size >= 4 * kWidth && size - done > 2 * kWidth; done += 4 * kWidth) {
      block(Sums<Real, kBytes, 4, kHasTwoTaps>{},
            size - done < 4 * kWidth ? size - 4 * kWidth : done);
    }
  }
  for (; done < size; done += kWidth) {
    block(Sums<Real, kBytes, 1, kHasTwoTaps>{}, size - done < kWidth ? size - kWidth : done);
  }
}

// Does the same, and passes the number of terms to block() as a third argument. For the shortest
// filters that is a constant, so that their loops are unrolled and their taps stay in registers.
template <class Real, class Block>
void for_each_block(int64 size, int terms, Block block) {
  // clang's `flatten` reaches only one call deep.
  const auto with = [&]<class Count>(Count count) __attribute__((always_inline)) {
    for_each_block<Real, PTWT_VECTOR_BYTES, std::is_same_v<Count, Constant<2>>>(
        size, [&](auto sums, int64 start) { block(sums, start, count); });
  };
  if (terms == 2) return with(Constant<2>{});
  if (size < PTWT_VECTOR_BYTES / int64{sizeof(Real)}) return with(terms);
  switch (terms) {
    case 4:
      return with(Constant<4>{});
    case 6:
      return with(Constant<6>{});
    case 8:
      return with(Constant<8>{});
    default:
      return with(terms);
  }
}

template <class Real>
[[gnu::flatten]] void filter(Real* first, Real* second, const Real* const* inputs, const Real* taps,
                             int terms, int64 size, const Real* const* upcoming) {
  for_each_block<Real>(size, terms, [=]<class S>(S sums, int64 start, int count) {
    for (int i = 0; upcoming && i < 2; ++i) {
      prefetch<S::kBlockBytes, false>(upcoming[i], start * sizeof(Real));
    }
    for (int j = 0; j < count; ++j) {
      const Real* input = inputs[j] + start;
      S::for_each([&](int i, int place) { sums.add(i, taps + 2 * j, S::load(input + place)); });
    }
    S::for_each([&](int i, int place) {
      S::store(first + start + place, sums.first[i]);
      S::store(second + start + place, sums.second[i]);
    });
  });
}

template <class Real>
[[gnu::flatten]] void decimate(Real* first, Real* second, const Real* line, const Real* taps,
                               int terms, int64 size) {
  for_each_block<Real>(size, terms, [=]<class S>(S sums, int64 start, int count) {
    prefetch<2 * S::kBlockBytes, false>(line + 2 * start, 2 * kBytesAhead);
    prefetch<S::kBlockBytes, true>(first + start);
    prefetch<S::kBlockBytes, true>(second + start);
    for (int j = 0; j < count; j += 2) {
      S::for_each([&](int i, int place) {
        const auto a = S::load(line + 2 * (start + place) + j);
        const auto b = S::load(line + 2 * (start + place) + j + S::kWidth);
        sums.add(i, taps + 2 * j, S::template mixed<0>(a, b));
        sums.add(i, taps + 2 * j + 2, S::template mixed<1>(a, b));
      });
    }
    S::for_each([&](int i, int place) {
      S::store(first + start + place, S::unmixed(sums.first[i]));
      S::store(second + start + place, S::unmixed(sums.second[i]));
    });
  });
}

template <class Real>
[[gnu::flatten]] void expand(Real* line, const Real* lows, const Real* highs, const Real* taps,
                             int terms, int64 size) {
  for_each_block<Real>(size, terms, [=]<class S>(S sums, int64 start, int count) {
    prefetch<2 * S::kBlockBytes, true>(line + 2 * start, 2 * kBytesAhead);
    prefetch<S::kBlockBytes, false>(lows + start);
    prefetch<S::kBlockBytes, false>(highs + start);
    for (int j = 0; j < count / 2; ++j) {
      S::for_each([&](int i, int place) {
        sums.add(i, taps + 2 * j, S::load(lows + start + place - j));
        sums.add(i, taps + count + 2 * j, S::load(highs + start + place - j));
      });
    }
    S::for_each([&](int i, int place) {
      Real* to = line + 2 * (start + place);
      S::store(to, S::template zipped<0>(sums.first[i], sums.second[i]));
      S::store(to + S::kWidth, S::template zipped<1>(sums.first[i], sums.second[i]));
    });
  });
}

template <class Real>
[[gnu::flatten]] void gather(Real* result, const Real* const* inputs, const Real* taps, int terms,
                             int64 size) {
  // The number of terms is even. Two chains of sums hide the latency of the arithmetic.
  const auto block = [=]<class S>(S sums, int64 start) {
    prefetch<S::kBlockBytes, true>(result + start);
    prefetch<S::kBlockBytes, false>(inputs[terms - 1] + start);
    for (int j = 0; j < terms; j += 2) {
      S::for_each([&](int i, int place) {
        sums.first[i] += S::term(taps[j], S::load(inputs[j] + start + place));
        sums.second[i] += S::term(taps[j + 1], S::load(inputs[j + 1] + start + place));
      });
    }
    S::for_each([&](int i, int place) {
      S::store(result + start + place, sums.first[i] + sums.second[i]);
    });
  };
  // Two taps on each of two bands make four terms.
  if (terms == 4) return for_each_block<Real, PTWT_VECTOR_BYTES, true>(size, block);
  for_each_block<Real, PTWT_VECTOR_BYTES, false>(size, block);
}

template <auto kConvert, class To, class From>
void convert(To* __restrict to, const From* __restrict from, int64 size) {
  for (int64 i = 0; i < size; ++i) to[i] = kConvert(from[i]);
}

template <class Real>
double dot(const Real* a, const Real* b, int64 size) {
  using V = Vector<Real, PTWT_VECTOR_BYTES>;
  typename V::Type sums[2] = {};
  int64 i = 0;
  for (; i + 2 * V::kWidth <= size; i += 2 * V::kWidth) {
    sums[0] += V::load(a + i) * V::load(b + i);
    sums[1] += V::load(a + i + V::kWidth) * V::load(b + i + V::kWidth);
  }
  double total = 0;
  for (int lane = 0; lane < V::kWidth; ++lane) total += sums[0][lane] + sums[1][lane];
  for (; i < size; ++i) total += a[i] * b[i];
  return total;
}

template <class Real>
constexpr Loops<Real> kLoops{filter<Real>, decimate<Real>, expand<Real>, gather<Real>, dot<Real>};

}  // namespace

const InstructionSet PTWT_INSTRUCTION_SET{
    .floats = kLoops<float>,
    .doubles = kLoops<double>,
    .half = {convert<widen_half>, convert<narrow_half>},
    .bfloat16 = {convert<widen_bfloat16>, convert<narrow_bfloat16>},
};

}  // namespace ptwt::cpu
