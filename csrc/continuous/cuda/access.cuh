// What a launch loads and stores: the types of its tensors, its pairs and its ending.
#pragma once

#include "continuous/cuda/windows.cuh"

namespace ptwt::bank {

template <class Real>
PTWT_INLINE Real infinity() {
  return float_from_bits(0x7f800000);
}

template <class Real>
PTWT_INLINE Real not_a_number() {
  return float_from_bits(0x7fc00000);
}

// A stand-in for the magnitude that is at most sqrt(2) smaller. It ignores a part that is NaN.
template <class Real>
PTWT_INLINE Real size_of(Complex<Real> value) {
  return larger_number(magnitude_of(value.re), magnitude_of(value.im));
}

template <class Element>
struct Parts {
  using Real = RealOf<Element>;
  static constexpr bool kIsComplex = false;
};

template <class Part>
struct Parts<Complex<Part>> {
  using Real = Part;
  static constexpr bool kIsComplex = true;
};

template <Ending kEnding, class Real>
PTWT_INLINE Real ending_of(Real c, Complex<Real> g) {
  if constexpr (kEnding == Ending::kCoefficient) return c;
  if constexpr (kEnding == Ending::kMagnitude) return magnitude_of(c);
  if constexpr (kEnding == Ending::kPower) return c * c;
  if constexpr (kEnding == Ending::kPowerGradient) return 2 * g.re * c;
  if constexpr (kEnding == Ending::kInnerProduct) return g.re * c;
  return (kEnding == Ending::kDirection ? 1 : g.re) * Real((c > 0) - (c < 0));
}

template <Ending kEnding, class Real>
PTWT_INLINE auto ending_of(Complex<Real> c, Complex<Real> g) {
  if constexpr (kEnding == Ending::kCoefficient) {
    return c;
  } else if constexpr (kEnding == Ending::kPower) {
    return c.re * c.re + c.im * c.im;
  } else if constexpr (kEnding == Ending::kPowerGradient) {
    return Complex<Real>{2 * g.re * c.re, 2 * g.re * c.im};
  } else if constexpr (kEnding == Ending::kInnerProduct) {
    return g.re * c.re + g.im * c.im;
  } else {
    // The squares of huge or tiny parts would leave the range, so those are scaled first.
    constexpr Real kUp = kSquareGain<Real>, kDown = 1 / kUp;
    const bool is_huge = size_of(c) > kLargestToSquare<Real>;
    const bool is_tiny = size_of(c) < 1 / kLargestToSquare<Real>;
    const Real gain = is_huge ? kDown : is_tiny ? kUp : 1;
    c = {c.re * gain, c.im * gain};
    const Real square = c.re * c.re + c.im * c.im;
    const Real inverse = square == 0 ? 0 : reciprocal_square_root(square);
    if constexpr (kEnding == Ending::kMagnitude) {
      return square * inverse * (is_huge ? kUp : is_tiny ? kDown : 1);
    } else {
      const Real factor = kEnding == Ending::kDirection ? 1 : g.re;
      return Complex<Real>{c.re * inverse * factor, c.im * inverse * factor};
    }
  }
}

// Input and Output are scalars, or Complex numbers of those.
template <class Input, class Output, bool kDown, bool kPaired, int kEndingCode>
struct Access {
  using Real = typename Parts<Input>::Real;
  static constexpr bool kIsDown = kDown;
  static constexpr Ending kEnding = static_cast<Ending>(kEndingCode);
  static constexpr int kFilterParts = kPaired ? 2 : 1;
  // Of a pair, the two parts of an input or an output are separate values of separate scales.
  static constexpr int kInputParts = kDown ? 1 : kFilterParts;
  static constexpr int kOutputParts = kDown ? kFilterParts : 1;
  static constexpr bool kHasComplexGradient = kEnding == Ending::kInnerProduct && !kPaired;

  // Loads the input of a filter. Going down that is the signal, whose scale stride is 0.
  PTWT_INLINE static void load_input(Points<Real>& values, const Places& places,
                                     const Filter& filter) {
#pragma unroll
    for (auto& value : values) value = {0, 0};
#pragma unroll
    for (int part = 0; part < kInputParts; ++part) {
      if (!kDown && filter.scale[part] < 0) continue;
      places.for_each<Input>(filter.scale[part], places.mask, [&](int j, const Input* from) {
        if constexpr (Parts<Input>::kIsComplex) {
          values[j] = load_whole(from);
        } else {
          (part == 0 ? values[j].re : values[j].im) = load(from);
        }
      });
    }
  }

  PTWT_INLINE static void prefetch_input(const Places& places, const Filter& filter) {
#pragma unroll
    for (int part = 0; part < kInputParts; ++part) {
      if (filter.scale[part] >= 0) places.prefetch<Input>(filter.scale[part]);
    }
  }

  // Replaces the values of one part that are not below `limit` by zeros, and returns their
  // positions. Raises `top` to the largest of the others.
  PTWT_INLINE static Mask set_aside(Points<Real>& values, int part, Real limit, Real& top) {
    const bool has_re = part == 0, has_im = Parts<Input>::kIsComplex || part == 1;
    Mask aside = 0;
#pragma unroll
    for (int j = 0; j < kPoints; ++j) {
      const Complex<Real> own = {has_re ? values[j].re : 0, has_im ? values[j].im : 0};
      if (magnitude_of(own.re) < limit && magnitude_of(own.im) < limit) {
        top = larger_number(top, size_of(own));
      } else {
        aside |= 1u << j;
        values[j] = {has_re ? 0 : values[j].re, has_im ? 0 : values[j].im};
      }
    }
    return aside;
  }

  // Going up, the windows of a row share the work of writing zeros to its blanks.
  PTWT_INLINE static void clear_blanks(const Arguments& a, const Window& window, int partial, int t,
                                       int step) {
    if (a.blanks == 0 || !window.exists) return;
    const Tensor& output = a.output;
    Output* row = static_cast<Output*>(output.data) + partial * output.scale_stride +
                  window.row * (output.count + 2 * a.blanks);
#pragma unroll 1
    for (int64 i = window.number * step + t; i < a.blanks; i += a.windows_per_row * step) {
      store_whole(row - a.blanks + i, Output{});
      store_whole(row + output.count + i, Output{});
    }
  }

  // The places of a window's outputs, and of the gradients that an ending reads.
  class Target {
   public:
    PTWT_INLINE Target(const Arguments& a, const Window& window, int t, int step,
                       int points = kPoints)
        : outputs_(a.output, window, window.begin, a.kept, t, step),
          gradients_(a.gradient, window, window.begin, a.kept, t, step) {
      outputs_.mask &= (1u << points) - 1;
    }

    PTWT_INLINE Mask mask() const { return outputs_.mask; }

    // The gradients are needed only after an FFT, during which they can be on their way.
    PTWT_INLINE void prefetch_gradients(int scale) const {
      if constexpr (kHasComplexGradient) {
        gradients_.prefetch<Complex<Real>>(scale);
      } else if constexpr (takes_gradient(kEnding)) {
        gradients_.prefetch<Real>(scale);
      }
    }

    // Stores one part of the results, at the positions in `chosen`. Those in `spoiled` become NaN,
    // or pass no gradient on.
    PTWT_INLINE void store_part(Points<Real>& values, int part, int scale, Mask chosen,
                                Mask spoiled = 0) const {
      Points<Real> gradients = {};
      if constexpr (kHasComplexGradient) {
        gradients_.for_each<Complex<Real>>(
            scale, chosen, [&](int j, const auto* from) { gradients[j] = load_whole(from); });
      } else if constexpr (takes_gradient(kEnding)) {
        gradients_.for_each<Real>(scale, chosen,
                                  [&](int j, const Real* from) { gradients[j].re = load(from); });
      }
      if (spoiled != 0) {
#pragma unroll
        for (int j = 0; j < kPoints; ++j) {
          if (!has(spoiled, j)) continue;
          if constexpr (takes_gradient(kEnding)) {
            gradients[j] = {0, 0};
            continue;
          }
          if (part == 0) values[j].re = not_a_number<Real>();
          if (part == kOutputParts - 1) values[j].im = not_a_number<Real>();
        }
      }
      outputs_.for_each<Output>(scale, chosen, [&](int j, Output* to) {
        Output result;
        if constexpr (kDown ? kPaired : !Parts<Output>::kIsComplex) {
          store(&result, ending_of<kEnding>(part == 0 ? values[j].re : values[j].im, gradients[j]));
        } else if constexpr (Parts<Output>::kIsComplex) {
          result = ending_of<kEnding>(values[j], gradients[j]);
        } else {
          store(&result, ending_of<kEnding>(values[j], gradients[j]));
        }
        kDown ? store_streaming(to, result) : store_whole(to, result);
      });
    }

    // The same in a round, where the filters of the positions in `covered` meet a value that is set
    // aside. In the first round that is a gap. Later, an earlier round has written the result.
    PTWT_INLINE void store_round(Points<Real>& values, int part, int scale, Mask covered,
                                 bool is_first) const {
      store_part(values, part, scale, is_first ? mask() : mask() & ~covered,
                 is_first ? covered : 0);
    }

   private:
    Places outputs_, gradients_;
  };
};

// Keeps the sums of an FFT from overflowing, given the largest of its values.
template <class Real>
class Gain {
 public:
  PTWT_INLINE explicit Gain(Real top) : is_needed_(top > kLargestSafe<Real>) {}
  PTWT_INLINE void apply(Points<Real>& values) const { scale(values, kSafeGain<Real>); }
  PTWT_INLINE void undo(Points<Real>& values) const { scale(values, 1 / kSafeGain<Real>); }

 private:
  PTWT_INLINE void scale(Points<Real>& values, Real factor) const {
    if (!is_needed_) return;
    keep_branch();
#pragma unroll
    for (auto& value : values) value = {value.re * factor, value.im * factor};
  }

  bool is_needed_;
};

}  // namespace ptwt::bank
