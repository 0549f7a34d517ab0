// A stack of its own for an emulated thread, which can therefore stop in any function.
//
// swapcontext() would make a system call for each switch, so it is GCC's built-in jumps that
// switch. setcontext() only enters a new stack. AddressSanitizer is told of every switch.
#pragma once

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdlib>

namespace emulation {

class Fiber {
 public:
  // The stack of the caller, to which the other fibers return.
  Fiber() = default;

  // `body` begins with arrive_from(), and never returns.
  explicit Fiber(void (*body)()) : body_(body), size_(kStackBytes) {
    void* memory = mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory, kGuardBytes, PROT_NONE) != 0) std::abort();
    bottom_ = static_cast<char*>(memory) + kGuardBytes;
  }

  Fiber(const Fiber&) = delete;

  // Stops this fiber, which is the running one, until `other` switches back to it.
  [[gnu::noinline, gnu::no_sanitize("address", "undefined")]] void switch_to(Fiber& other) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&fake_stack_, other.bottom_, other.size_);
#endif
    has_started_ = true;
    if (__builtin_setjmp(registers_) == 0) other.has_started_ ? other.resume() : other.start();
    arrive_from(other);
  }

  [[gnu::no_sanitize("address", "undefined")]] void arrive_from([[maybe_unused]] Fiber& other) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(fake_stack_, &other.bottom_, &other.size_);
#endif
  }

  // Forgets the calls in which the fiber has stopped, so that it begins anew.
  void reset() {
    has_started_ = false;
    fake_stack_ = nullptr;
    ASAN_UNPOISON_MEMORY_REGION(bottom_, size_);
  }

 private:
  static constexpr std::size_t kStackBytes = 512 * 1024;
  static constexpr std::size_t kGuardBytes = 64 * 1024;

  [[gnu::noinline, gnu::no_sanitize("address", "undefined")]] void resume() {
    __builtin_longjmp(registers_, 1);
  }

  [[gnu::noinline, gnu::no_sanitize("address", "undefined")]] void start() {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = const_cast<void*>(bottom_), .ss_size = size_};
    context.uc_link = nullptr;
    makecontext(&context, body_, 0);
    setcontext(&context);
  }

  void (*body_)() = nullptr;
  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
  void* registers_[5];
  void* fake_stack_ = nullptr;  // where AddressSanitizer may keep the fiber's local variables
  bool has_started_ = false;
};

}  // namespace emulation
