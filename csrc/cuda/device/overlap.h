// How a launch shares the GPU with its neighbours in a plan.
//
// Launches *overlap* if none of them writes what another reads or writes. The blocks of one then
// fill the multiprocessors that the last blocks of the one ahead leave idle.
#pragma once

namespace ptwt {

struct Overlap {
  bool with_previous, with_next;
};

}  // namespace ptwt
