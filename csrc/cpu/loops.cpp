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
#include "cpu/prefetch.hpp"
#include "cpu/vector.hpp"

namespace ptwt::cpu {
namespace {

// A loop asks for memory so many bytes before it needs it. The hardware's own prefetching starts
// anew at each page, and falls behind when a loop reads several arrays in turn.
constexpr int kBytesAhead = 1536;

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
  static Type term(auto tap, Type value) {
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

// Does that for each turn, with the function that block_of(turn) returns. This gets the number of
// terms as a third argument. It is always inlined, because clang's `flatten` reaches only one call
// deep.
template <class Real, bool kHasTwoTaps, class Terms, class BlockOf>
[[gnu::always_inline]] inline void for_each_turn(const Turns& turns, int64 size, Terms terms,
                                                 BlockOf block_of) {
  for (int64 turn = 0; turn < turns.count; ++turn) {
    const Fetcher<Real> fetcher(turns, turn);
    const auto block = block_of(turn);
    for_each_block<Real, PTWT_VECTOR_BYTES, kHasTwoTaps>(size, [&]<class S>(S sums, int64 start) {
      fetcher.template fetch<S::kBlockBytes>(start);
      block(sums, start, terms);
    });
  }
}

// Does the same. For the shortest filters the number of terms becomes a constant, so that their
// loops are unrolled.
template <class Real, class BlockOf>
void for_each_turn(const Turns& turns, int64 size, int terms, BlockOf block_of) {
  if (terms == 2) return for_each_turn<Real, true>(turns, size, Constant<2>{}, block_of);
  switch (size < PTWT_VECTOR_BYTES / int64{sizeof(Real)} ? 0 : terms) {
    case 4:
      return for_each_turn<Real, false>(turns, size, Constant<4>{}, block_of);
    case 6:
      return for_each_turn<Real, false>(turns, size, Constant<6>{}, block_of);
    case 8:
      return for_each_turn<Real, false>(turns, size, Constant<8>{}, block_of);
    default:
      return for_each_turn<Real, false>(turns, size, terms, block_of);
  }
}

// The list of inputs of one turn. Its two halves move at their own pitches.
template <class Real>
struct Inputs {
  const Real* const* list;
  int64 moved;
  int64 further;  // the second half has moved so much more

  Inputs(const Real* const* inputs, const Turns& turns, int64 turn)
      : list(inputs),
        moved(turn * turns.input_pitch[0]),
        further(turn * turns.input_pitch[1] - moved) {}

  const Real* at(int j, int terms) const {
    return list[j] + (moved + (2 * j < terms ? 0 : further));
  }
};

template <class Real>
[[gnu::flatten]] void filter(Real* firsts, Real* seconds, const Real* const* all_inputs,
                             const Real* all_taps, int terms, int64 size, const Turns& turns) {
  for_each_turn<Real>(turns, size, terms, [&](int64 turn) {
    Real* const first = firsts + turn * turns.result_pitch[0];
    Real* const second = seconds + turn * turns.result_pitch[1];
    const Real* const taps = all_taps + turn * turns.tap_pitch;
    return [=, inputs = Inputs<Real>(all_inputs, turns, turn)]<class S>(S sums, int64 start,
                                                                        int count) {
      for (int j = 0; j < count; ++j) {
        const Real* input = inputs.at(j, count) + start;
        S::for_each([&](int i, int place) { sums.add(i, taps + 2 * j, S::load(input + place)); });
      }
      S::for_each([&](int i, int place) {
        S::store(first + start + place, sums.first[i]);
        S::store(second + start + place, sums.second[i]);
      });
    };
  });
}

template <class Real>
[[gnu::flatten]] void decimate(Real* firsts, Real* seconds, const Real* lines, const Real* all_taps,
                               int terms, int64 size, const Turns& turns) {
  for_each_turn<Real>(turns, size, terms, [&](int64 turn) {
    Real* const first = firsts + turn * turns.result_pitch[0];
    Real* const second = seconds + turn * turns.result_pitch[1];
    const Real* const line = lines + turn * turns.input_pitch[0];
    const Real* const taps = all_taps + turn * turns.tap_pitch;
    return [=]<class S>(S sums, int64 start, int count) {
      prefetch<2 * S::kBlockBytes, false>(line + 2 * start, 2 * kBytesAhead);
      prefetch<S::kBlockBytes, true>(first + start, kBytesAhead);
      prefetch<S::kBlockBytes, true>(second + start, kBytesAhead);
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
    };
  });
}

template <class Real>
[[gnu::flatten]] void halve(Real* results, const Real* lines, const Real* all_taps, int terms,
                            int64 size, const Turns& turns) {
  for_each_turn<Real>(turns, size, terms, [&](int64 turn) {
    Real* const result = results + turn * turns.result_pitch[0];
    const Real* const line = lines + turn * turns.input_pitch[0];
    const Real* const taps = all_taps + turn * turns.tap_pitch;
    return [=]<class S>(S sums, int64 start, int count) {
      // The even and the odd terms are summed where they lie, and are only shuffled at the end.
      for (int j = 0; j < count; j += 2) {
        const auto pairs = S::alternating(taps + j);
        const auto later = S::kWidth > 1 ? pairs : taps[j + 1] - typename S::Type{};
        S::for_each([&](int i, int place) {
          const Real* from = line + 2 * (start + place) + j;
          sums.first[i] += S::term(pairs, S::load(from));
          sums.second[i] += S::term(later, S::load(from + S::kWidth));
        });
      }
      S::for_each([&](int i, int place) {
        const auto even = S::template mixed<0>(sums.first[i], sums.second[i]);
        const auto odd = S::template mixed<1>(sums.first[i], sums.second[i]);
        S::store(result + start + place, S::unmixed(even + odd));
      });
    };
  });
}

template <class Real>
[[gnu::flatten]] void expand(Real* lines, const Real* all_lows, const Real* all_highs,
                             const Real* all_taps, int terms, int64 size, const Turns& turns) {
  for_each_turn<Real>(turns, size, terms, [&](int64 turn) {
    Real* const line = lines + turn * turns.result_pitch[0];
    const Real* const lows = all_lows + turn * turns.input_pitch[0];
    const Real* const highs = all_highs + turn * turns.input_pitch[1];
    const Real* const taps = all_taps + turn * turns.tap_pitch;
    return [=]<class S>(S sums, int64 start, int count) {
      prefetch<2 * S::kBlockBytes, true>(line + 2 * start, 2 * kBytesAhead);
      prefetch<S::kBlockBytes, false>(lows + start, kBytesAhead);
      prefetch<S::kBlockBytes, false>(highs + start, kBytesAhead);
      const auto add_band = [&](const Real* band, const Real* own_taps) {
        for (int j = 0; j < count / 2; ++j) {
          S::for_each([&](int i, int place) {
            sums.add(i, own_taps + 2 * j, S::load(band + start + place - j));
          });
        }
      };
      add_band(lows, taps);
      add_band(highs, taps + count);
      S::for_each([&](int i, int place) {
        Real* to = line + 2 * (start + place);
        S::store(to, S::template zipped<0>(sums.first[i], sums.second[i]));
        S::store(to + S::kWidth, S::template zipped<1>(sums.first[i], sums.second[i]));
      });
    };
  });
}

template <class Real>
[[gnu::flatten]] void gather(Real* results, const Real* const* all_inputs, const Real* all_taps,
                             int terms, int64 size, const Turns& turns) {
  const auto block_of = [&](int64 turn) {
    Real* const result = results + turn * turns.result_pitch[0];
    const Real* const taps = all_taps + turn * turns.tap_pitch;
    // The number of terms is even. Two chains of sums hide the latency of the arithmetic.
    return [=, inputs = Inputs<Real>(all_inputs, turns, turn)]<class S>(S sums, int64 start,
                                                                        int count) {
      for (int j = 0; j < count; j += 2) {
        S::for_each([&](int i, int place) {
          sums.first[i] += S::term(taps[j], S::load(inputs.at(j, count) + start + place));
          sums.second[i] += S::term(taps[j + 1], S::load(inputs.at(j + 1, count) + start + place));
        });
      }
      S::for_each([&](int i, int place) {
        S::store(result + start + place, sums.first[i] + sums.second[i]);
      });
    };
  };
  if (terms == 2) return for_each_turn<Real, false>(turns, size, Constant<2>{}, block_of);
  // Two taps on each of two bands make four terms.
  if (terms == 4) return for_each_turn<Real, true>(turns, size, Constant<4>{}, block_of);
  for_each_turn<Real, false>(turns, size, terms, block_of);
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
constexpr Loops<Real> kLoops{filter<Real>, decimate<Real>, halve<Real>,
                             expand<Real>, gather<Real>,   dot<Real>};

}  // namespace

const InstructionSet PTWT_INSTRUCTION_SET{
    .floats = kLoops<float>,
    .doubles = kLoops<double>,
    .half = {convert<widen_half>, convert<narrow_half>},
    .bfloat16 = {convert<widen_bfloat16>, convert<narrow_bfloat16>},
};

}  // namespace ptwt::cpu
