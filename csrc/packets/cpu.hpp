// Packets on the CPU. They run the decimated transform's programs on the passes of problem.hpp, a
// level at a time. One *block* of the batch goes through all levels before the next, so that the
// stacks in between stay in the cache. The blocks follow from the problem alone, so the results do
// not depend on the number of threads.
#pragma once

#include <optional>
#include <string>

#include "cpu/program.hpp"
#include "packets/problem.hpp"

namespace ptwt::cpu {

// Throws std::invalid_argument if the problem contradicts itself or the CPU lacks the instructions.
// Returns nothing if the order negates a band, and there is only one axis.
std::optional<Program> make_packet_program(const PacketProblem& problem,
                                           const std::string& instruction_set);

}  // namespace ptwt::cpu
