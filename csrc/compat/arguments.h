// Buffers: makes the tap tensors of a call from the buffers of a pytorch_wavelets module. That
// takes torch five launches, which cost a small call more than its transform does.
// ptwt_fast/compat/pytorch_wavelets/_buffers.py defines the result.
//
// There are up to four buffers, whose taps are numbered one after another. A tap tensor has those
// of some consecutive buffers. The *known* taps are the wavelet's own, and then each rounding of
// them. One block does all the work, and a thread owns every 128th tap of each buffer. There is no
// shared memory.
//
// Example: take buffers of 4, 4, 6 and 6 taps, and two for each tap tensor. Thread 1 owns tap 1 of
// buffer 3, which has the number 15, and writes element 7 of the second tap tensor.
#pragma once

namespace ptwt {

constexpr int kBuffersThreads = 128;
constexpr int kMostBuffers = 4;

struct BuffersArguments {
  const void* buffer[kMostBuffers];
  void* result[kMostBuffers];  // where each buffer begins in its tap tensor
  const void* known;
  int length[kMostBuffers];  // 0 if there is no such buffer
  int known_rows;
};

}  // namespace ptwt
