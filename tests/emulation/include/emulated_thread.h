// What the stub driver and an emulated kernel know of each other.
#pragma once

namespace emulation {

constexpr int kWarpSize = 32;

// Why a thread has stopped: it waits for its warp or for its block, or it has ended.
enum class Stop { kWarp, kBlock, kEnd };

struct ThreadState {
  int thread;
  int threads;
  int block;
  int blocks;
  char* shared_memory;
  // Waits for the warp or the block. A warp gets the offers of its 32 threads back, and a block
  // the bitwise OR of all offers.
  const unsigned long long* (*meet)(ThreadState*, Stop, unsigned long long offer);
  // An asynchronous copy lands only when it is waited for, so that a missing wait shows.
  void (*defer_copy)(ThreadState*, void* to, const void* from, int bytes);
  void (*finish_copies)(ThreadState*);
};

struct Kernel {
  void (*run)(void** parameters);
  ThreadState** current;  // where the kernel looks for the thread that is running
  int architecture;
};

}  // namespace emulation
