// One call of a bank of filters, without its addresses. filters.h describes the method.
//
// *Down* correlates each row of a signal with each filter. *Up* correlates each scale's row of
// coefficients with that scale's filter, and adds the results. The caller makes up the adjoint of
// down by passing the filters reversed and conjugated.
#pragma once

#include <string>
#include <vector>

#include "common/problem.hpp"
#include "continuous/filters.h"
#include "cpu/program.hpp"
#include "cuda/host/plan.hpp"

namespace ptwt::bank {

// A tensor of the shape (scales, outer rows, inner rows, count). A signal has one scale. Strides
// count elements, and a complex number is one element.
struct Operand {
  ScalarType scalar;
  bool is_complex;
  int64 scale_stride, outer_stride, inner_stride, stride;
  int64 count;
  int64 hop;  // element n stands at the position n * hop, and there are zeros in between

  int64 extent() const { return (count - 1) * hop + 1; }
  int element_bytes() const { return scalar_bytes(scalar) * (is_complex ? 2 : 1); }
};

// Neighbours in the table of filters that share their windows.
struct Group {
  int first_filter, filters;
  int reach;  // the taps of each filter lie between the indices 0 and 2 * reach
  int size, kept;
  bool is_cut;  // whether a GPU filters it in pieces, instead of windows of `size`
  // Where its spectra begin among all, in complex numbers. Each filter has one of `size`. On a GPU,
  // those of a long group are followed by the spectra of its pieces, and a cut group has only the
  // latter: see cuda/arguments.h.
  int64 first_spectrum;
};

// The slots of a plan. Only endings that take a gradient have the last. After them come a GPU's
// scratch tensors, or the roots of unity that the CPU reads.
enum Slot { kInput, kOutput, kFilters, kSpectra, kGradient };

struct BankProblem {
  bool is_down;
  bool is_paired;
  Ending ending;
  int64 scales, outer_rows, inner_rows;
  // The output at position p has the middle tap, number `reach`, on the input at p + offset.
  int64 offset;
  bool is_mirrored;                 // whether the margins of the up map are, as filters.h describes
  Operand input, output, gradient;  // the output is dense, and the gradient has its shape
  std::vector<Group> groups;
  bool has_absent_filters;  // every group lists every filter, as spectra/arguments.h describes

  int slots() const { return kGradient + takes_gradient(ending); }
  int64 rows() const { return outer_rows * inner_rows; }
  // Going up, so many results at each end of a row lie further out in a margin than the group's
  // filters reach. They are *blank*: the group adds 0 to them, and its windows leave them out.
  int64 blanks(const Group& group) const { return greater<int64>(-offset - group.reach, 0); }
  int64 windows_per_row(const Group& group, int64 kept) const {
    return ceil_div(output.extent() - 2 * blanks(group), kept);
  }
};

// The order of a spectrum on the CPU depends on this: see cpu/loops.hpp.
int vector_bytes(const std::string& instruction_set);

// Scratch sizes count the real numbers in which the data is summed.
cpu::Program plan_on_cpu(const BankProblem& problem, const std::string& instruction_set);
Plan plan_on_gpu(const BankProblem& problem, const DeviceLimits& limits);

}  // namespace ptwt::bank
