// How the CPU does packets: a *block* of the batch at a time, through all levels, so that the
// stacks between them stay in the cache. Blocks follow from the problem alone.
#pragma once

#include <string>

#include "cpu/program.hpp"
#include "packets/problem.hpp"

namespace ptwt::cpu {

// Throws std::invalid_argument if the problem contradicts itself or the CPU lacks the instructions.
Program make_packet_program(const PacketProblem& problem, const std::string& instruction_set);

}  // namespace ptwt::cpu
