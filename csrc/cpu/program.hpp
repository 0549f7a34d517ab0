// What a CPU planner of any family hands to its caller. A program is made once for a shape and a
// layout, and then run with the addresses of each call. A tensor's place in that list of addresses
// is its *slot*.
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
  // The caller has tensors for the first slots.
  int given_slots;
  // It allocates a scratch tensor of so many elements for each further slot.
  Sizes scratch_sizes;
  // These are the slots of the results that should get huge pages, each with its size in bytes.
  std::vector<std::pair<int, int64>> large_results;
  // This does the work. For a small problem it takes fewer threads than it is offered.
  std::function<void(const std::uintptr_t* addresses, int threads)> body;

  // A planner calls this for each result, so that the large ones are listed.
  void note_result(int slot, int64 bytes);

  // Runs the program. `addresses` has an entry for each slot.
  void run(const std::vector<std::uintptr_t>& addresses, int threads) const;
};

// Advises Linux to back a large result with huge pages. A result is often memory that the process
// has never touched, and a fault for each small page takes longer than the transform. NumPy gives
// this advice for its large arrays, but torch does not.
void ask_for_huge_pages(std::uintptr_t address, int64 bytes);

// Returns the names of the instruction sets that this CPU can run, best first.
std::vector<std::string> instruction_sets();

// Throws std::invalid_argument if the CPU lacks the instructions.
const InstructionSet& find_instruction_set(const std::string& name);

}  // namespace ptwt::cpu
