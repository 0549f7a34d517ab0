// Shares tasks out among the threads of OpenMP, which are torch's own.
#pragma once

#include <functional>

#include "common/portable.h"

namespace ptwt::cpu {

// Calls work(begin, end) for parts of the tasks below `count`, on up to `threads` threads.
// `elements` measures all the work: small calls stay on the caller's thread. An exception is passed
// on to the caller.
void share_out(int64 count, int64 elements, int threads,
               const std::function<void(int64, int64)>& work);

}  // namespace ptwt::cpu
