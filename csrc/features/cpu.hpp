// The statistics of bands that a transform has just left in the cache.
#pragma once

#include <cstdint>
#include <vector>

#include "common/problem.hpp"

namespace ptwt::cpu {

// Each band is dense, with `rows` rows of its length. The table is dense too: rows, bands, and
// `statistics` (see Statistic). The addresses are those of the bands, and then the table's.
void tabulate(ScalarType scalar, int64 rows, const Sizes& lengths,
              const std::vector<int>& statistics, const std::vector<std::uintptr_t>& addresses,
              int threads);

}  // namespace ptwt::cpu
