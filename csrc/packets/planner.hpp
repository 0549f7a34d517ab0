// Packets on the GPU: several levels in a launch where a kernel fuses them, and else the kernels of
// the decimated transform, a level at a time.
#pragma once

#include "cascade/cuda/planner.hpp"
#include "packets/problem.hpp"

namespace ptwt {

// Throws std::invalid_argument if the problem contradicts itself.
Plan make_packet_plan(const PacketProblem& problem, const DeviceLimits& limits);

// One launch each, or nothing if the kernel cannot do the pass. The step has the pass's levels, and
// the first child of each parent as its one band.
std::optional<Launch> plan_packet_rows(const Pass& pass, const Step& step, Part part,
                                       const DeviceLimits& limits);
std::optional<Launch> plan_packet_cells(const Pass& pass, const Step& step, const Part& part,
                                        const DeviceLimits& limits);

}  // namespace ptwt
