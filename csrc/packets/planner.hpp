// Packets on the GPU. A launch does several levels where a packet kernel can fuse them. Otherwise
// the kernels of the decimated transform do a level at a time. problem.hpp explains stacks and
// passes.
//
//   two taps     whole cells for volumes and for unusual orders, and cells for images
//   one axis     rows
//   two axes     from three levels on, rows: all levels along y, and then all along x
#pragma once

#include "cascade/cuda/planner.hpp"
#include "packets/problem.hpp"

namespace ptwt {

// Throws std::invalid_argument if the problem contradicts itself. Returns nothing if the order
// negates some bands and no kernel can.
std::optional<Plan> make_packet_plan(const PacketProblem& problem, const DeviceLimits& limits);

// Each of these plans a pass, or returns nothing if its kernels cannot do it. The step has the
// pass's levels, and its one band is the first child of each parent.
std::optional<Launch> plan_packet_rows(const Pass& pass, const Step& step, const Part& part,
                                       const DeviceLimits& limits);
std::optional<Launch> plan_packet_cells(const Pass& pass, const Step& step, const Part& part,
                                        const DeviceLimits& limits);
std::optional<Launch> plan_whole_cells(const Pass& pass, const Step& step, const Part& part,
                                       const DeviceLimits& limits);
// This makes two launches, with a scratch tensor in the slot after the given ones.
std::optional<Plan> plan_axis_by_axis(const Pass& pass, const Step& step, const Part& part,
                                      int given_slots, const DeviceLimits& limits);

}  // namespace ptwt
