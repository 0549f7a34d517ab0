// Runs a function on the threads of the OpenMP runtime that torch has loaded.
//
// The extension links no runtime of its own. Each compiler would bring another one, whose threads
// would compete with torch's, and two copies of LLVM's or Intel's abort the process. So we make the
// calls that a compiler makes for `#pragma omp parallel`, through addresses found at run time.
#pragma once

#include <cstdint>
#include <functional>

namespace ptwt::cpu {

// Takes the runtime whose functions `address_of` finds by their names. It gives 0 for a missing
// one. Returns whether they suffice. This is called once, before any kernel runs.
bool use_openmp(const std::function<std::uintptr_t(const char*)>& address_of);

// Calls member(number) on each thread of a *team*, and waits for all. The team may have fewer than
// `threads` members: without a runtime it is the caller alone. member() must not throw.
void run_team(int threads, const std::function<void(int)>& member);

}  // namespace ptwt::cpu
