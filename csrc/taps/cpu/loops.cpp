// CMake compiles this file once for each instruction set. The rules at the top of cpu/loops.cpp
// hold here too.
#include "taps/cpu/loops.hpp"

#include "cpu/prefetch.hpp"
#include "cpu/vector.hpp"
#include "taps/cpu/ring_passes.hpp"

namespace ptwt::taps {
namespace {

// Adds the products of two bands with kCount inputs to their sums, which lie `apart` from one input
// to the next. With kIsPaired, each coefficient meets two neighbouring values of an input.
template <class Real, int kBytes, int kCount, bool kIsPaired, class InputAt>
void correlate(Real* low_sums, Real* high_sums, int apart, const Real* lows, const Real* highs,
               InputAt input_at, int64 size, cpu::Fetcher<Real> fetcher) {
  using V = cpu::Vector<Real, kBytes>;
  using Type = typename V::Type;
  if constexpr (V::kWidth > 2) {
    if (size < V::kWidth) {
      return correlate<Real, kBytes / 2, kCount, kIsPaired>(low_sums, high_sums, apart, lows, highs,
                                                            input_at, size, fetcher);
    }
  } else if (size < V::kWidth) {
    for (int i = 0; i < size * kCount * (1 + kIsPaired); ++i) {
      low_sums[i % kCount * apart + i / kCount] += *lows * input_at(i % kCount)[i / kCount];
      high_sums[i % kCount * apart + i / kCount] += *highs * input_at(i % kCount)[i / kCount];
    }
    return;
  }

  // With few inputs, two chains of sums hide the latency of the arithmetic.
  constexpr int kChains = kCount > 2 ? 1 : 2;
  Type sums[kChains][2][kCount] = {};
  // keep(product, part) is the product itself, unless some of its places have been summed before.
  const auto add = [&](int chain, int64 start, auto keep) {
    const auto add_part = [&](Type low, Type high, int64 from, int part) {
#pragma GCC unroll 4
      for (int j = 0; j < kCount; ++j) {
        const Type value = keep(V::load(input_at(j) + from), part);
        sums[chain][0][j] += low * value;
        sums[chain][1][j] += high * value;
      }
    };
    const Type low = keep(V::load(lows + start), -1);
    const Type high = keep(V::load(highs + start), -1);
    if constexpr (kIsPaired) {
      add_part(V::template doubled<0>(low), V::template doubled<0>(high), 2 * start, 0);
      add_part(V::template doubled<1>(low), V::template doubled<1>(high), 2 * start + V::kWidth, 1);
    } else {
      add_part(low, high, start, -1);
    }
  };
  const auto keep_all = [](Type value, int) { return value; };
  int64 done = 0;
  for (; done + 2 * V::kWidth <= size; done += 2 * V::kWidth) {
    fetcher.template fetch<2 * kBytes>(done);
    add(0, done, keep_all);
    add(kChains - 1, done + V::kWidth, keep_all);
  }
  for (; done + V::kWidth <= size; done += V::kWidth) add(0, done, keep_all);

  // The last vector is moved back so that it ends with the data. Both factors are cleared where it
  // overlaps the one before, since 0 times infinity is NaN.
  if (done < size) {
    const int overlap = static_cast<int>(done + V::kWidth - size);
    add(kChains - 1, size - V::kWidth, [&](Type value, int part) {
      return V::cleared_before(part < 0 ? overlap : 2 * overlap - part * V::kWidth, value);
    });
  }
#pragma GCC unroll 4
  for (int j = 0; j < kCount; ++j) {
    for (int band = 0; kChains > 1 && band < 2; ++band)
      sums[0][band][j] += sums[kChains - 1][band][j];
    V::store(low_sums + j * apart, V::load(low_sums + j * apart) + sums[0][0][j]);
    V::store(high_sums + j * apart, V::load(high_sums + j * apart) + sums[0][1][j]);
  }
}

// Takes up to four inputs at a time, whose sums fit the registers of every instruction set.
template <class Real, bool kIsPaired, class InputAt>
void in_groups(Real* sums, const Real* lows, const Real* highs, InputAt input_at, int terms,
               int64 size, const cpu::Turns& turns) {
  constexpr int kApart = (1 + kIsPaired) * kPartials;
  const int inputs = terms / (1 + kIsPaired);
  const auto take = [&]<int kCount>(int first) {
    for (int64 turn = 0; turn < turns.count; ++turn) {
      Real* const own = sums + turn * turns.result_pitch[0] + first * kApart;
      const int64 moved = turn * turns.input_pitch[0];
      correlate<Real, PTWT_VECTOR_BYTES, kCount, kIsPaired>(
          own, own + terms * kPartials, kApart, lows + moved, highs + moved,
          [&](int j) { return input_at(first + j) + turn * turns.input_pitch[1]; }, size,
          {turns, turn});
    }
  };
  int done = 0;
  for (; done + 4 <= inputs; done += 4) take.template operator()<4>(done);
  for (; done + 2 <= inputs; done += 2) take.template operator()<2>(done);
  if (done < inputs) take.template operator()<1>(done);
}

template <class Real>
[[gnu::flatten]] void across(Real* sums, const Real* lows, const Real* highs,
                             const Real* const* inputs, int terms, int64 size,
                             const cpu::Turns& turns) {
  in_groups<Real, false>(sums, lows, highs, [=](int j) { return inputs[j]; }, terms, size, turns);
}

template <class Real>
[[gnu::flatten]] void along(Real* sums, const Real* lows, const Real* highs, const Real* line,
                            int terms, int64 size, const cpu::Turns& turns) {
  in_groups<Real, true>(sums, lows, highs, [=](int j) { return line + 2 * j; }, terms, size, turns);
}

}  // namespace

const LoopsOfSet PTWT_INSTRUCTION_SET{.floats = {across<float>, along<float>, run_ring<float>},
                                      .doubles = {across<double>, along<double>, run_ring<double>}};

}  // namespace ptwt::taps
