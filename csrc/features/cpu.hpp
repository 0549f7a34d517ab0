// Features on the CPU: the statistics of bands that a transform has just left in the cache.
#pragma once

#include <cstdint>
#include <vector>

#include "common/problem.hpp"

namespace ptwt::cpu {

// Fills a table with the statistics of float32 or float64 bands. Tensor i is dense, and has `rows`
// rows of `stacked` bands of lengths[i] coefficients. The table is dense too, with the axes rows,
// bands and `statistics` (see Statistic). `addresses` has those of the tensors, and then that of
// the table. `rounding` is for compare_bands.
void tabulate(ScalarType scalar, int64 rows, const Sizes& lengths, int64 stacked,
              const std::vector<int>& statistics, float rounding,
              const std::vector<std::uintptr_t>& addresses, int threads);

}  // namespace ptwt::cpu
