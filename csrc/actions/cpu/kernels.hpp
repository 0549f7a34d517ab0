// The kernels of ../sweep.h on the CPU. Beside the filters they take little time, so they are
// compiled only for the vectors that every CPU has.
#pragma once

namespace ptwt::actions {

// Does the tasks from `begin` up to `end`. The function knows the type of its arguments.
using CpuKernel = void (*)(const void* arguments, int begin, int end);

CpuKernel find_sweep(bool is_double, int parts, int verb, int kind, bool sums);
CpuKernel find_totals(bool is_double);

}  // namespace ptwt::actions
