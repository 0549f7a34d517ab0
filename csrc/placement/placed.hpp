// A cascade whose bands lie within a few larger tensors. ptwt_fast/_cascade/placement.py says how
// they can lie.
//
// The cascade's kernels take any strides, so this needs none of its own. The cascade is planned as
// if each band were a tensor, and its plan is then pointed at the places of the bands.
#pragma once

#include <string>
#include <vector>

#include "cpu/program.hpp"
#include "cuda/host/plan.hpp"

namespace ptwt {

// Its slots are the signal, the tensors that hold the bands, the tap tensors and the scratch.
struct PlacedProblem {
  Problem cascade;
  std::vector<int> holders;  // for each band, the number of the tensor that holds it, from 0
  Sizes offsets;             // for each band, where it begins in that tensor, in elements
  Sizes holder_sizes;        // the number of elements of each of those tensors
};

// Both throw std::invalid_argument if the problem contradicts itself.
Plan make_placed_plan(const PlacedProblem& problem, const DeviceLimits& limits);
cpu::Program make_placed_program(const PlacedProblem& problem, const std::string& instruction_set);

}  // namespace ptwt
