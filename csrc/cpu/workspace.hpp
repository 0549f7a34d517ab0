// The temporary buffers of one thread. They are taken and given back in the order of a stack, so
// each task gets the memory that the task before it left in the cache.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <vector>

#include "common/portable.h"

namespace ptwt::cpu {

class Workspace {
 public:
  // Buffers are taken through a frame, and all are given back when the frame is destroyed.
  class Frame {
   public:
    explicit Frame(Workspace& workspace) : workspace_(workspace), start_(workspace.taken_) {}
    Frame(const Frame&) = delete;
    ~Frame() { workspace_.taken_ = start_; }

    // Returns room for `count` values, which is not initialised.
    template <class T>
    T* take(int64 count) {
      return static_cast<T*>(workspace_.take(count * sizeof(T)));
    }

   private:
    Workspace& workspace_;
    std::size_t start_;
  };

 private:
  static constexpr std::align_val_t kCacheLine{64};

  struct Free {
    void operator()(void* memory) const { ::operator delete(memory, kCacheLine); }
  };
  struct Buffer {
    std::unique_ptr<void, Free> memory;
    std::size_t bytes = 0;
  };

  void* take(std::size_t bytes) {
    if (taken_ == buffers_.size()) buffers_.emplace_back();
    Buffer& buffer = buffers_[taken_++];
    if (buffer.bytes < bytes) {
      buffer = {};
      buffer = {{::operator new(bytes, kCacheLine), Free{}}, bytes};
    }
    return buffer.memory.get();
  }

  std::vector<Buffer> buffers_;
  std::size_t taken_ = 0;
};

}  // namespace ptwt::cpu
