// Buffers: makes the tap tensors of a call from the buffers of a pytorch_wavelets module. That
// takes torch five launches, which cost a small call more than its transform does.
// ptwt_fast/compat/pytorch_wavelets/_buffers.py defines the result.
//
// The buffers are a low-pass and a high-pass filter for each of one or two axes. Their taps are
// numbered one after another. The *known* taps are the wavelet's own, and then each rounding of
// them. One block does all the work, and a thread owns every 128th tap. There is no shared memory.
//
// Example: with 4 taps along the first axis and 6 along the second, thread 15 = 2 * 4 + 6 + 1 owns
// tap 1 of buffer 3, and writes element 7 of the second tap tensor.
#pragma once

namespace ptwt {

constexpr int kBuffersThreads = 128;

struct BuffersArguments {
  const void* buffer[4];
  void* tap_tensor[2];
  const void* known;
  int length[2];  // of each axis's filters, or 0 if there is no second axis
  int known_rows;
};

}  // namespace ptwt
