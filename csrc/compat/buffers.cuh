// The kernel that reads a module's buffers. arguments.h describes it.
#pragma once

#include "compat/arguments.h"
#include "cuda/device/scalar.cuh"

namespace ptwt {

template <class Scalar, class Real>
PTWT_KERNEL(kBuffersThreads, 1)
read_buffers(PTWT_PARAMETER(BuffersArguments) arguments) {
  wait_for_earlier_kernels();
  int count = 0;
  for (const int length : arguments.length) count += length;
  const Real* known = static_cast<const Real*>(arguments.known);

  // Calls visit(number, value in its buffer, place in its tap tensor) for this thread's taps.
  const auto for_each_tap = [&](auto visit) {
    for (int i = 0, start = 0; i < kMostBuffers; start += arguments.length[i++]) {
      const auto* buffer = static_cast<const Scalar*>(arguments.buffer[i]);
      for (int index = thread_index(); index < arguments.length[i]; index += kBuffersThreads) {
        visit(start + index, static_cast<Real>(load(buffer + index)),
              static_cast<Real*>(arguments.result[i]) + index);
      }
    }
  };

  // Find whether the buffers equal one row of the known taps.
  unsigned different_rows = 0;
  for_each_tap([&](int number, Real value, Real*) {
    for (int row = 0; row < arguments.known_rows; ++row) {
      different_rows |= unsigned{value != load(known + row * count + number)} << row;
    }
  });
  bool are_known = false;
  for (int row = 0; row < arguments.known_rows; ++row)
    are_known |= !block_any(different_rows >> row & 1);

  for_each_tap(
      [&](int number, Real value, Real* to) { *to = are_known ? load(known + number) : value; });
}

}  // namespace ptwt
