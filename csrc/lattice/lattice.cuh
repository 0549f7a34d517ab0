// The kernel that lattice.h describes.
#pragma once

#include "cuda/device/intrinsics.cuh"
#include "lattice/lattice.h"

namespace ptwt::lattice {

template <class Angle, bool kIsBackward>
PTWT_KERNEL(kThreads, 1)
lattice_channels(PTWT_PARAMETER(Arguments) arguments) {
  wait_for_earlier_kernels();
  const int64 channel = static_cast<int64>(block_index()) * kThreads + thread_index();
  if (channel >= arguments.channels) return;
  double* const workspace =
      reinterpret_cast<double*>(shared_memory()) + thread_index() * arguments.workspace_size();
  run_channel<Angle, kIsBackward>(arguments, channel, workspace, [](double angle) {
    UnitVector direction;
    sine_and_cosine_of_pi_times(angle / 3.14159265358979323846, direction.sine, direction.cosine);
    return direction;
  });
}

}  // namespace ptwt::lattice
