// The boundary rule of an axis in the form that the kernels of strips read. arguments.h describes
// the family.
#pragma once

#include "cascade/cuda/strips/arguments.h"

namespace ptwt {

// Fills all of a StripAxis but its taps and its pieces.
StripAxis describe_axis(const Axis<int>& geometry, bool is_down);

// Fills all of a Zone but its far cells. Its ends cut through no vector of so many samples.
void describe_zone(Zone& zone, const StripAxis& x, int vector);

// Cuts an axis into pieces whose lengths differ by no more than one pair.
void cut_evenly(StripAxis& axis, int pieces);

inline int longest_piece(const StripAxis& axis) { return axis.piece(0).count; }

}  // namespace ptwt
