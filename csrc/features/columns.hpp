// Where the wanted statistics lie in the table, for the planners of both back ends.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "features/statistics.h"

namespace ptwt {

// Gives the statistics consecutive columns, from `first` on.
inline Columns columns_of(const std::vector<int>& statistics, int first) {
  Columns columns;
  std::fill(std::begin(columns.of), std::end(columns.of), -1);
  for (const int each : statistics) {
    if (!is_below(each, kStatisticCount) || columns.of[each] >= 0) {
      throw std::invalid_argument("a statistic is unknown or repeated");
    }
    columns.of[each] = first++;
  }
  return columns;
}

}  // namespace ptwt
