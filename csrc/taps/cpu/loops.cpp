// CMake compiles this file once for each instruction set. The rules at the top of cpu/loops.cpp
// hold here too.
#include "taps/cpu/loops.hpp"

#include "cpu/vector.hpp"

namespace ptwt::taps {
namespace {

// Adds the products of two bands with kCount inputs to their sums, which lie `apart` from one input
// to the next. With kIsPaired, each coefficient meets two neighbouring values of an input.
template <class Real, int kBytes, int kCount, bool kIsPaired, class InputAt>
void correlate(Real* low_sums, Real* high_sums, int apart, const Real* lows, const Real* highs,
               InputAt input_at, int64 size) {
  using V = cpu::Vector<Real, kBytes>;
  using Type = typename V::Type;
  if constexpr (V::kWidth > 2) {
    if (size < V::kWidth) {
      return correlate<Real, kBytes / 2, kCount, kIsPaired>(low_sums, high_sums, apart, lows, highs,
                                                            input_at, size);
    }
  } else if (size < V::kWidth) {
    for (int i = 0; i < size * kCount * (1 + kIsPaired); ++i) {
      low_sums[i % kCount * apart + i / kCount] += *lows * input_at(i % kCount)[i / kCount];
      high_sums[i % kCount * apart + i / kCount] += *highs * input_at(i % kCount)[i / kCount];
    }
    return;
  }

  Type sums[2][kCount] = {};
  // keep(product, part) is the product itself, unless some of its places have been summed before.
  const auto add = [&](int64 start, auto keep) {
    const auto add_part = [&](Type low, Type high, int64 from, int part) {
#pragma GCC unroll 4
      for (int j = 0; j < kCount; ++j) {
        const Type value = keep(V::load(input_at(j) + from), part);
        sums[0][j] += low * value;
        sums[1][j] += high * value;
      }
    };
    const Type low = keep(V::load(lows + start), -1);
    const Type high = keep(V::load(highs + start), -1);
    if constexpr (kIsPaired) {
      add_part(V::template zipped<0>(low, low), V::template zipped<0>(high, high), 2 * start, 0);
      add_part(V::template zipped<1>(low, low), V::template zipped<1>(high, high),
               2 * start + V::kWidth, 1);
    } else {
      add_part(low, high, start, -1);
    }
  };
  int64 done = 0;
  for (; done + V::kWidth <= size; done += V::kWidth) {
    add(done, [](Type value, int) { return value; });
  }

  // The last vector is moved back so that it ends with the data. Both factors are cleared where it
  // overlaps the one before, since 0 times infinity is NaN.
  if (done < size) {
    Type places;
    for (int i = 0; i < V::kWidth; ++i) places[i] = static_cast<Real>(i);
    const auto overlap = static_cast<Real>(done + V::kWidth - size);
    add(size - V::kWidth, [&](Type value, int part) {
      const Real first = part < 0 ? overlap : 2 * overlap - part * V::kWidth;
      using Bits = decltype(places >= first);
      return reinterpret_cast<Type>(reinterpret_cast<Bits>(value) & (places >= first));
    });
  }
#pragma GCC unroll 4
  for (int j = 0; j < kCount; ++j) {
    V::store(low_sums + j * apart, V::load(low_sums + j * apart) + sums[0][j]);
    V::store(high_sums + j * apart, V::load(high_sums + j * apart) + sums[1][j]);
  }
}

// Takes up to four inputs at a time, whose sums fit the registers of every instruction set.
template <class Real, bool kIsPaired, class InputAt>
void in_groups(Real* sums, const Real* lows, const Real* highs, InputAt input_at, int terms,
               int64 size) {
  constexpr int kApart = (1 + kIsPaired) * kPartials;
  const int inputs = terms / (1 + kIsPaired);
  const auto take = [&]<int kCount>(int first) {
    Real* const own = sums + first * kApart;
    correlate<Real, PTWT_VECTOR_BYTES, kCount, kIsPaired>(
        own, own + terms * kPartials, kApart, lows, highs,
        [&](int j) { return input_at(first + j); }, size);
  };
  int done = 0;
  for (; done + 4 <= inputs; done += 4) take.template operator()<4>(done);
  for (; done + 2 <= inputs; done += 2) take.template operator()<2>(done);
  if (done < inputs) take.template operator()<1>(done);
}

template <class Real>
[[gnu::flatten]] void across(Real* sums, const Real* lows, const Real* highs,
                             const Real* const* inputs, int terms, int64 size) {
  in_groups<Real, false>(sums, lows, highs, [=](int j) { return inputs[j]; }, terms, size);
}

template <class Real>
[[gnu::flatten]] void along(Real* sums, const Real* lows, const Real* highs, const Real* line,
                            int terms, int64 size) {
  in_groups<Real, true>(sums, lows, highs, [=](int j) { return line + 2 * j; }, terms, size);
}

}  // namespace

const LoopsOfSet PTWT_INSTRUCTION_SET{.floats = {across<float>, along<float>},
                                      .doubles = {across<double>, along<double>}};

}  // namespace ptwt::taps
