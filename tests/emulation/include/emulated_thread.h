// What the stub driver and an emulated kernel know of each other.
#pragma once

namespace emulation {

struct ThreadState {
  void* frame;
  int thread;
  int threads;
  int block;
  int blocks;
  char* shared_memory;
  int barrier_line;
  // An asynchronous copy lands only when it is waited for, so that a missing wait shows.
  void (*defer_copy)(ThreadState*, void* to, const void* from, int bytes);
  void (*finish_copies)(ThreadState*);
};

struct Kernel {
  void* (*start)(void** parameters);
  bool (*resume)(ThreadState*);  // true if the thread stopped at a barrier
  int architecture;
};

}  // namespace emulation
