// Does the tasks of a sweep with the loop for rings, which ring.hpp describes.
#pragma once

#include "common/algorithms.hpp"
#include "cpu/lines.hpp"
#include "cpu/workspace.hpp"
#include "taps/cpu/work.hpp"

namespace ptwt::taps {

// Returns whether the sweep's rows are rings, and the loop makes all that is wanted of them.
inline bool has_rings(const Work& work, const Sweep& sweep) {
  const Stage& stage = sweep.stage;
  if (!stage.start_level || !work.stacks_rows || sweep.tiling.tiles > 1) return false;
  const DilatedAxis<int> axis = stage.dilated(sweep.tiling.layout, 0, true);
  const auto is_dense = [&](const Operand& operand) {
    return operand.strides[stage.axes[0].axis()] == 1;
  };
  const bool are_rings = axis.wraps && axis.length >= kShortestRing &&
                         scalar_bytes(work.problem.scalar) == real_bytes(work.problem.scalar) &&
                         sweep.signal && is_dense(*sweep.signal) && all_of(sweep.bands, is_dense) &&
                         (!sweep.signal_result || is_dense(*sweep.signal_result));
  const bool makes_bands = sweep.band_results.front() || sweep.band_results.back();
  return are_rings && !makes_bands &&
         (axis.filter_length == 2 || axis.filter_length == kMostRingTaps);
}

template <class Real>
class RingWorker {
 public:
  RingWorker(const Work& work, const Sweep& sweep, const std::uintptr_t* addresses)
      : work_(work), sweep_(sweep), addresses_(addresses), locator_(work, sweep) {
    for (int level = 0; level < sweep.stage.levels; ++level) {
      axes_[level] = sweep.stage.dilated(sweep.tiling.layout, level, true);
    }
  }

  // The arguments are those of the tiles' worker, in program.cpp.
  void run(int64 task, int64* sets, double* totals) {
    locator_.locate(task);
    const FilteredAxis& axis = sweep_.stage.axes[0];
    const int levels = sweep_.stage.levels;
    const auto taps = rows_of(axis.tap_slot, axis.filter->tap_strides);
    const auto signal = rows_of(*sweep_.signal);
    const auto result = sweep_.signal_result ? rows_of(*sweep_.signal_result) : cpu::Lines<Real>{};
    cpu::Lines<Real> bands[kMaxPasses + 1];
    for (int i = 0; i <= levels; ++i) bands[i] = rows_of(sweep_.bands[i]);

    cpu::Workspace::Frame frame(workspace_);
    Ring<Real> ring{.levels = levels, .axes = axes_, .pitch = cpu::padded_size(axes_[0].length)};
    ring.scratch = frame.take<Real>((levels + 1) * ring.pitch);
    const int64 first_set = locator_.offset(axis.filter->tap_strides);
    for (int row = 0; row < locator_.place().depth; ++row) {
      ring.taps = taps[row];
      ring.signal = signal[row];
      ring.result = result[row];
      for (int i = 0; i <= levels; ++i) ring.bands[i] = bands[i][row];
      const int set = taps.pitch == 0 ? 0 : row;
      sets[set] = first_set + row * taps.pitch;
      of_type<Real>(*work_.loops).ring(ring, totals + set * 2 * axis.filter->filter_length);
    }
  }

 private:
  cpu::Lines<Real> rows_of(int slot, const Sizes& strides) const {
    return {reinterpret_cast<Real*>(addresses_[slot]) + locator_.offset(strides),
            work_.batch.back().stride(strides)};
  }
  cpu::Lines<Real> rows_of(const Operand& operand) const {
    return rows_of(operand.slot, operand.strides);
  }

  const Work& work_;
  const Sweep& sweep_;
  const std::uintptr_t* addresses_;
  Locator locator_;
  cpu::Workspace workspace_;
  DilatedAxis<int> axes_[kMaxPasses];
};

}  // namespace ptwt::taps
