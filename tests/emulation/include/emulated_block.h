// Runs one block of an emulated kernel. Only one block runs at a time.
//
// Each thread runs alone until it has to wait. One warp goes all the way to the block's next
// barrier before the next warp begins, and so a missing barrier shows as clearly as it can.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "emulated_thread.h"
#include "fiber.h"

namespace emulation {

class Block {
 public:
  Block(const Kernel& kernel, void** parameters, int block, int blocks, int threads,
        int shared_bytes, bool backwards)
      : kernel_(kernel),
        parameters_(parameters),
        shared_(new char[shared_bytes]),
        threads_(threads),
        backwards_(backwards) {
    // Shared memory is exactly as long as asked for, and full of NaNs of every floating-point type.
    std::memset(shared_.get(), 0xff, shared_bytes);
    for (int i = 0; i < threads; ++i) {
      threads_[i] = {{i, threads, block, blocks, shared_.get(), meet, defer_copy, finish_copies}};
    }
    running_ = this;
  }

  // After a failure, some threads are still waiting.
  ~Block() {
    for (Thread& thread : threads_) {
      if (!thread.fiber) continue;
      thread.fiber->reset();
      idle_fibers_.push_back(thread.fiber);
    }
  }

  // False if threads that wait for each other have stopped at different places.
  bool run() {
    const int count = threads_.size();
    const int warps = (count + kWarpSize - 1) / kWarpSize;
    Thread* const all = threads_.data();
    for (;;) {
      for (int i = 0; i < warps; ++i) {
        const int first = kWarpSize * (backwards_ ? warps - 1 - i : i);
        if (!run_warp(all + first, std::min(kWarpSize, count - first))) return false;
      }
      block_offers_ = 0;
      for (int i = 0; i < count; ++i) {
        if (all[i].place != all[0].place) return false;
        block_offers_ |= all[i].offer;
      }
      if (all[0].stop == Stop::kEnd) return true;
    }
  }

 private:
  struct Thread : ThreadState {
    struct Copy {
      void* to;
      const void* from;
      int bytes;
    };
    Fiber* fiber;       // while the thread is under way
    void* first_frame;  // on its stack
    Stop stop;
    std::uintptr_t place;  // tells the places apart at which threads stop; 0 is the end
    unsigned long long offer;
    std::vector<Copy> copies;
  };

  // Runs a warp until it waits for the block, or ends.
  bool run_warp(Thread* warp, int count) {
    for (;;) {
      for (int i = 0; i < count; ++i) resume(warp[backwards_ ? count - 1 - i : i]);
      for (int i = 1; i < count; ++i) {
        if (warp[i].place != warp[0].place) return false;
      }
      if (warp[0].stop != Stop::kWarp) return true;
      for (int i = 0; i < kWarpSize; ++i) warp_offers_[i] = i < count ? warp[i].offer : 0;
    }
  }

  // A thread that has ended hands its fiber on, so a kernel without barriers needs only one.
  void resume(Thread& thread) {
    if (!thread.fiber) {
      if (idle_fibers_.empty()) idle_fibers_.push_back(new Fiber(run_threads));
      thread.fiber = idle_fibers_.back();
      idle_fibers_.pop_back();
    }
    *kernel_.current = current_ = &thread;
    scheduler_.switch_to(*thread.fiber);
    if (thread.stop != Stop::kEnd) return;
    idle_fibers_.push_back(thread.fiber);
    thread.fiber = nullptr;
  }

  // The body of every fiber.
  static void run_threads() {
    running_->current_->fiber->arrive_from(scheduler_);
    for (;;) {
      Thread& thread = *running_->current_;
      thread.first_frame = __builtin_frame_address(0);
      running_->kernel_.run(running_->parameters_);
      thread.stop = Stop::kEnd;
      thread.place = 0;
      thread.fiber->switch_to(scheduler_);
    }
  }

  // A barrier in a helper is another barrier for each call of the helper, so a place is a hash of
  // the whole chain of calls. Kernels are built with frame pointers. On x86-64 and on Arm a frame
  // begins with the caller's frame and the return address.
  [[gnu::no_sanitize("address", "undefined")]] static const unsigned long long* meet(
      ThreadState* state, Stop stop, unsigned long long offer) {
    Thread& thread = *static_cast<Thread*>(state);
    thread.stop = stop;
    thread.offer = offer;
    thread.place = 0;
    for (auto frame = static_cast<void**>(__builtin_frame_address(0)); frame != thread.first_frame;
         frame = static_cast<void**>(frame[0])) {
      thread.place =
          (thread.place + reinterpret_cast<std::uintptr_t>(frame[1])) * 0x9e3779b97f4a7c15;
    }
    thread.fiber->switch_to(scheduler_);
    return stop == Stop::kWarp ? running_->warp_offers_ : &running_->block_offers_;
  }

  static void defer_copy(ThreadState* state, void* to, const void* from, int bytes) {
    const auto addresses =
        reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
    if (addresses % bytes != 0) std::abort();
    static_cast<Thread*>(state)->copies.push_back({to, from, bytes});
  }

  static void finish_copies(ThreadState* state) {
    auto& copies = static_cast<Thread*>(state)->copies;
    for (const Thread::Copy& copy : copies) std::memcpy(copy.to, copy.from, copy.bytes);
    copies.clear();
  }

  static inline Block* running_;
  static inline Fiber scheduler_;
  static inline std::vector<Fiber*> idle_fibers_;

  const Kernel& kernel_;
  void** const parameters_;
  const std::unique_ptr<char[]> shared_;
  std::vector<Thread> threads_;
  const bool backwards_;
  Thread* current_;
  unsigned long long warp_offers_[kWarpSize];
  unsigned long long block_offers_;
};

}  // namespace emulation
