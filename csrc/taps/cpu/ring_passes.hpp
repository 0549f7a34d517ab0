// The loop that ring.hpp describes. This is a part of loops.cpp, and keeps its rules.
#pragma once

#include "cpu/prefetch.hpp"
#include "cpu/vector.hpp"
#include "taps/cpu/ring.hpp"

namespace ptwt::taps {
namespace {

// A pass asks for the tensors' memory so many bytes before it needs it.
constexpr int kBytesAhead = 1024;

template <class Real, int kTaps>
class RingPasses {
  using V = cpu::Vector<Real, PTWT_VECTOR_BYTES>;
  using Type = typename V::Type;

 public:
  explicit RingPasses(const Real* taps) {
    for (int i = 0; i < 2 * kTaps; ++i) taps_[i] = taps[i];
  }

  // Makes the next approximation.
  void down(Real* coarse, const Real* fine, const DilatedAxis<int>& axis) const {
    for_each_vector(axis, axis.lead, [&](int64 start, auto member, auto) {
      cpu::prefetch<cpu::kCacheLine, false>(fine + start, kBytesAhead);
      Type sum = {};
#pragma GCC unroll 4
      for (int j = 0; j < kTaps; ++j) sum += term(taps_[j], member(fine, j));
      V::store(coarse + start, sum);
    });
  }

  // Makes the derivative by the approximation `fine` from those by the two bands, and sums the
  // level's terms. The order of the additions is that of cpu::Loops::gather.
  void up(Real* result, const Real* lows, const Real* highs, const Real* fine,
          const DilatedAxis<int>& axis) {
    for_each_vector(axis, kTaps - 1 - axis.lead, [&](int64 start, auto member, auto keep) {
      cpu::prefetch<cpu::kCacheLine, false>(highs + start, kBytesAhead);
      cpu::prefetch<cpu::kCacheLine, false>(lows + start, kBytesAhead);
      cpu::prefetch<cpu::kCacheLine, true>(result + start, kBytesAhead);
      const Type samples = keep(V::load(fine + start));
      // Adding the first rounded term to -0, unlike to +0, takes no instruction.
      Type chains[2];
      chains[0] = chains[1] = kTaps == 2 ? -Type{} : Type{};
#pragma GCC unroll 8
      for (int i = 0; i < 2 * kTaps; ++i) {
        const int j = i % kTaps;
        const int tap = i - j + kTaps - 1 - j;
        const Type coefficients = member(i < kTaps ? lows : highs, j);
        chains[i % 2] += term(taps_[tap], coefficients);
        sums_[tap] += samples * keep(coefficients);
      }
      V::store(result + start, chains[0] + chains[1]);
    });
  }

  void add_sums(double* totals) const {
#pragma GCC unroll 8
    for (int tap = 0; tap < 2 * kTaps; ++tap) totals[tap] += total_of<V::kWidth / 2>(sums_[tap]);
  }

 private:
  // Both terms of a two-tap filter are rounded, as in cpu/loops.cpp.
  static Type term(Real tap, Type value) { return kTaps == 2 ? Type{} + tap * value : tap * value; }

  // Adds up the first 2 * kHalf elements.
  template <int kHalf>
  static Real total_of(Type values) {
    values += V::pick(values, values, [](int i) { return i ^ kHalf; });
    if constexpr (kHalf > 1) return total_of<kHalf / 2>(values);
    return values[0];
  }

  // Calls visit(start, member, keep) for each vector of results, whose windows begin `lead` steps
  // before them. member(row, j) loads member j of those windows. keep(value) is the value itself,
  // unless some of its places have been visited before.
  template <class Visit>
  static void for_each_vector(const DilatedAxis<int>& axis, int lead, Visit visit) {
    const int64 length = axis.length, step = axis.step;
    const auto keep_all = [](Type value) { return value; };
    const auto near_an_end = [&](int64 start, auto keep) {
      visit(
          start,
          [&](const Real* row, int j) { return wrapped(row, start + (j - lead) * step, length); },
          keep);
    };

    const int64 last = length - V::kWidth;
    int64 start = 0;
    for (; start < lead * step && start <= last; start += V::kWidth) near_an_end(start, keep_all);
    for (; start <= last - (kTaps - 1 - lead) * step; start += V::kWidth) {
      visit(
          start, [&](const Real* row, int j) { return V::load(row + start + (j - lead) * step); },
          keep_all);
    }
    for (; start <= last; start += V::kWidth) near_an_end(start, keep_all);
    // The last vector is moved back so that it ends with the row. Both factors of a term are
    // cleared where it overlaps the one before, since 0 times infinity is NaN.
    if (start < length)
      near_an_end(last, [&](Type value) { return V::cleared_before(start - last, value); });
  }

  // Loads a vector from any position.
  static Type wrapped(const Real* row, int64 position, int64 length) {
    while (position < 0) position += length;
    while (position >= length) position -= length;
    if (position + V::kWidth <= length) return V::load(row + position);
    Real seam[2 * V::kWidth];
    V::store(seam, V::load(row + length - V::kWidth));
    V::store(seam + V::kWidth, V::load(row));
    return V::load(seam + (position + V::kWidth - length));
  }

  Real taps_[2 * kTaps];
  Type sums_[2 * kTaps] = {};
};

template <class Real, int kTaps>
[[gnu::flatten]] void ring_with(const Ring<Real>& ring, double* totals) {
  RingPasses<Real, kTaps> passes(ring.taps);
  // Row l of the scratch holds the approximation after l + 1 levels. The last two rows take turns
  // to hold the derivatives.
  const auto row = [&](int number) { return ring.scratch + number * ring.pitch; };
  const auto input_of = [&](int level) { return level == 0 ? ring.signal : row(level - 1); };
  for (int level = 0; level + 1 < ring.levels; ++level)
    passes.down(row(level), input_of(level), ring.axes[level]);

  const Real* lows = ring.bands[0];
  for (int level = ring.levels - 1; level >= 0; --level) {
    Real* const result = level == 0 && ring.result ? ring.result : row(ring.levels - level % 2);
    passes.up(result, lows, ring.bands[ring.levels - level], input_of(level), ring.axes[level]);
    lows = result;
  }
  passes.add_sums(totals);
}

template <class Real>
void run_ring(const Ring<Real>& ring, double* totals) {
  (ring.axes[0].filter_length == 2 ? ring_with<Real, 2> : ring_with<Real, kMostRingTaps>)(ring,
                                                                                          totals);
}

}  // namespace
}  // namespace ptwt::taps
