// Which results a stationary cascade has, and which part of each. common/dilation.h defines `Kept`
// and crops.
//
// The slots of the signal, the approximation and the details are those of any cascade. If every
// approximation is kept, the finer ones follow the details, the finest last. Going up they are
// inputs, and each is added to the approximation that the coarser levels give.
#pragma once

#include <vector>

#include "common/dilation.h"

namespace ptwt {

struct Selection {
  Kept kept = Kept::kTrimmed;
  // For each band, its crop along each axis of the signal. It is empty if all bands are whole.
  std::vector<std::vector<Crop<int64>>> crops = {};

  // The number of bands of so many levels along so many axes.
  int64 band_count(int levels, int axes) const {
    if (kept == Kept::kLowest) return 1;
    const int64 details = levels * ((int64{1} << axes) - 1);
    return details + (kept == Kept::kAll ? levels : 1);
  }

  // The slot of the approximation that `level` makes, counted from 1, or 0 if it is not kept.
  int approximation_slot(int level, int levels, int axes) const {
    if (level == levels) return 1;
    if (kept != Kept::kAll || level == 0) return 0;
    return static_cast<int>(band_count(levels, axes)) + 1 - level;
  }

  // The crop of any slot's tensor along an axis that has `length` samples in the signal.
  Crop<int64> crop(int slot, int axis, int64 length) const {
    return slot >= 1 && slot <= std::ssize(crops) ? crops[slot - 1][axis] : Crop<int64>{0, length};
  }
};

}  // namespace ptwt
