// The rules at the top of cpu/loops.cpp hold here too: nothing but the table has external linkage.
#include "dualtree/cpu/loops.hpp"

#include "cpu/vector.hpp"
#include "dualtree/butterfly.h"

namespace ptwt::dualtree {
namespace {

// Calls body(V{}, i) for vectors of the type V that cover the indices from `i` up to `count`. The
// last ones are narrower.
template <class Real, int kBytes = PTWT_VECTOR_BYTES, class Body>
void for_vectors(int count, Body body, int i = 0) {
  using V = cpu::Vector<Real, kBytes>;
  for (; i + V::kWidth <= count; i += V::kWidth) body(V{}, i);
  if constexpr (V::kWidth > 1) {
    if (i < count) for_vectors<Real, kBytes / 2>(count, body, i);
  }
}

template <class V, int kVectors, class Real>
void gather_vectors(Real* to, const Real* const* inputs, const Real* taps, int terms, int i) {
  typename V::Type sums[kVectors] = {};
  for (int j = 0; j < terms; ++j) {
    const Real* input = inputs[j] + i;
    for (int k = 0; k < kVectors; ++k) sums[k] += taps[j] * V::load(input + k * V::kWidth);
  }
  for (int k = 0; k < kVectors; ++k) V::store(to + i + k * V::kWidth, sums[k]);
}

template <class Real>
void gather(Real* sums, const Real* const* inputs, const Real* taps, int terms, int count) {
  // Several sums at a time hide the latency of the arithmetic.
  using Widest = cpu::Vector<Real, PTWT_VECTOR_BYTES>;
  constexpr int kVectors = 8;
  int done = 0;
  for (; done + kVectors * Widest::kWidth <= count; done += kVectors * Widest::kWidth) {
    gather_vectors<Widest, kVectors>(sums, inputs, taps, terms, done);
  }
  for_vectors<Real>(
      count, [=]<class V>(V, int i) { gather_vectors<V, 1>(sums, inputs, taps, terms, i); }, done);
}

template <class V, class Value>
void unzip(Value& even, Value& odd, Value a, Value b) {
  even = V::pick(a, b, [](int i) { return 2 * i; });
  odd = V::pick(a, b, [](int i) { return 2 * i + 1; });
}

template <class V, class Real, class Value>
void load_pairs(Value& even, Value& odd, const Real* from) {
  unzip<V>(even, odd, V::load(from), V::load(from + V::kWidth));
}

template <class V, class Real, class Value>
void store_pairs(Real* to, Value even, Value odd) {
  V::store(to, V::template zipped<0>(even, odd));
  V::store(to + V::kWidth, V::template zipped<1>(even, odd));
}

template <class Real>
void separate(int group, Real* const* phases, const Real* line, int count) {
  for_vectors<Real>(count, [=]<class V>(V, int i) {
    typename V::Type even[2], odd[2];
    load_pairs<V>(even[0], odd[0], line + group * i);
    if (group == 4) {
      load_pairs<V>(even[1], odd[1], line + 4 * i + 2 * V::kWidth);
      unzip<V>(even[0], even[1], even[0], even[1]);
      unzip<V>(odd[0], odd[1], odd[0], odd[1]);
      V::store(phases[2] + i, even[1]);
      V::store(phases[3] + i, odd[1]);
    }
    V::store(phases[0] + i, even[0]);
    V::store(phases[1] + i, odd[0]);
  });
}

template <class Real>
void join(int group, Real* line, const Real* const* phases, int count) {
  for_vectors<Real>(count, [=]<class V>(V, int i) {
    const auto a = V::load(phases[0] + i), b = V::load(phases[1] + i);
    if (group == 2) return store_pairs<V>(line + 2 * i, a, b);
    const auto c = V::load(phases[2] + i), d = V::load(phases[3] + i);
    Real* to = line + 4 * i;
    store_pairs<V>(to, V::template zipped<0>(a, c), V::template zipped<0>(b, d));
    store_pairs<V>(to + 2 * V::kWidth, V::template zipped<1>(a, c), V::template zipped<1>(b, d));
  });
}

template <int kRank, class Real>
void to_complex_of_rank(Real* const* turns, const Real* const* corners, int count) {
  for_vectors<Real>(count, [=]<class V>(V, int i) {
    typename V::Type cell[1 << kRank], parts[1 << kRank];
    for (int j = 0; j < 1 << kRank; ++j) cell[j] = V::load(corners[j] + i);
    to_turns<kRank, Real>(parts, cell);
    for (int j = 0; j < 1 << kRank; j += 2) {
      store_pairs<V>(turns[j / 2] + 2 * i, parts[j], parts[j + 1]);
    }
  });
}

template <int kRank, class Real>
void from_complex_of_rank(Real* const* corners, const Real* const* turns, int count) {
  for_vectors<Real>(count, [=]<class V>(V, int i) {
    typename V::Type cell[1 << kRank], parts[1 << kRank];
    for (int j = 0; j < 1 << kRank; j += 2) {
      load_pairs<V>(parts[j], parts[j + 1], turns[j / 2] + 2 * i);
    }
    from_turns<kRank, Real>(cell, parts);
    for (int j = 0; j < 1 << kRank; ++j) V::store(corners[j] + i, cell[j]);
  });
}

template <class Real>
void to_complex(int rank, Real* const* turns, const Real* const* corners, int count) {
  if (rank == 1) return join(2, turns[0], corners, count);
  (rank == 2 ? to_complex_of_rank<2, Real> : to_complex_of_rank<3, Real>)(turns, corners, count);
}

template <class Real>
void from_complex(int rank, Real* const* corners, const Real* const* turns, int count) {
  if (rank == 1) return separate(2, corners, turns[0], count);
  (rank == 2 ? from_complex_of_rank<2, Real> : from_complex_of_rank<3, Real>)(corners, turns,
                                                                              count);
}

float root(float value) { return __builtin_sqrtf(value); }
double root(double value) { return __builtin_sqrt(value); }

template <class Real>
void magnitudes(Real* __restrict to, const Real* complex, Real bias, int count) {
  for (int64 i = 0; i < count; ++i) {
    const Real re = complex[2 * i], im = complex[2 * i + 1];
    to[i] = root(re * re + im * im + bias * bias) - bias;
  }
}

template <class Real>
void magnitude_gradients(Real* __restrict complex, const Real* gradients, Real bias, int count) {
  for (int64 i = 0; i < count; ++i) {
    const Real re = complex[2 * i], im = complex[2 * i + 1], gradient = gradients[i];
    const Real radius = root(re * re + im * im + bias * bias);
    const Real factor = radius == 0 ? 0 : gradient / radius;
    complex[2 * i] = re * factor, complex[2 * i + 1] = im * factor;
  }
}

template <class Real>
constexpr Loops<Real> kLoops{.gather = gather<Real>,
                             .separate = separate<Real>,
                             .join = join<Real>,
                             .to_complex = to_complex<Real>,
                             .from_complex = from_complex<Real>,
                             .magnitudes = magnitudes<Real>,
                             .magnitude_gradients = magnitude_gradients<Real>};

}  // namespace

const LoopsOfSet PTWT_INSTRUCTION_SET{.floats = kLoops<float>, .doubles = kLoops<double>};

}  // namespace ptwt::dualtree
