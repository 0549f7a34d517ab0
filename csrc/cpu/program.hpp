// What the CPU's planners hand to the caller, for every family of transforms.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "common/problem.hpp"
#include "cpu/loops.hpp"

namespace ptwt::cpu {

struct Program {
  int given_slots;
  Sizes scratch_sizes;                               // in elements
  std::vector<std::pair<int, int64>> large_results;  // slots, with their bytes
  // Small problems take fewer threads than they are offered.
  std::function<void(const std::uintptr_t* addresses, int threads)> body;

  // Lists the slot among the large results, if it is one.
  void note_result(int slot, int64 bytes);

  // `addresses` has one for each slot.
  void run(const std::vector<std::uintptr_t>& addresses, int threads) const;
};

// A result is often memory that the process has never touched, and a fault for each small page
// takes longer than the transform. NumPy gives the same advice for its large arrays; torch does
// not.
void ask_for_huge_pages(std::uintptr_t address, int64 bytes);

// The names of those that this CPU can run, best first.
std::vector<std::string> instruction_sets();

// Throws std::invalid_argument if the CPU lacks the instructions.
const InstructionSet& find_instruction_set(const std::string& name);

}  // namespace ptwt::cpu
