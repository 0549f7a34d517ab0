// What the planner of rows does differently for dense rows, in the order of its calls. arguments.h
// describes the variant.
#pragma once

#include "cascade/cuda/rows/plan.hpp"

namespace ptwt {

// Whether the variant is worth a try. The rest shows when the rows have been laid out.
bool suits_dense_rows(const Step& step, const Part& part);

// Lengthens the bands' buffers by what their last vector may bring along.
void leave_room_for_vectors(std::vector<LevelExtents>& extents);

// The most rows for which a thread has at most one chunk of each level, and dense_vectors() of each
// band.
int most_dense_rows(const RowsArguments& arguments, int threads);

// Gives each of a block's `rows` its threads. Returns false if the launch is not dense after all.
bool seat_dense_rows(RowBandsArguments& arguments, const Step& step, int rows);

}  // namespace ptwt
