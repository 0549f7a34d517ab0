// Shares tasks out among OpenMP's threads, which are the same that torch's operators use.
#pragma once

#include <functional>

#include "common/portable.h"

namespace ptwt::cpu {

// Cuts the tasks from 0 up to `count` into *parts*, and calls work(begin, end) for each part on up
// to `threads` threads. `elements` is the size of the whole problem. A small problem stays on the
// caller's thread. If work() throws, the exception is passed on to the caller.
void share_out(int64 count, int64 elements, int threads,
               const std::function<void(int64, int64)>& work);

}  // namespace ptwt::cpu
