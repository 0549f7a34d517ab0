// Packets on the GPU. A launch does several levels where a packet kernel can fuse them. Otherwise
// the kernels of the decimated transform do a level at a time. problem.hpp explains stacks and
// passes.
#pragma once

#include "cascade/cuda/planner.hpp"
#include "packets/problem.hpp"

namespace ptwt {

// Throws std::invalid_argument if the problem contradicts itself.
Plan make_packet_plan(const PacketProblem& problem, const DeviceLimits& limits);

// Each of these plans a pass as one launch, or returns nothing if its kernel cannot do the pass.
// The step has the pass's levels, and its one band is the first child of each parent.
std::optional<Launch> plan_packet_rows(const Pass& pass, const Step& step, Part part,
                                       const DeviceLimits& limits);
std::optional<Launch> plan_packet_cells(const Pass& pass, const Step& step, const Part& part,
                                        const DeviceLimits& limits);

}  // namespace ptwt
