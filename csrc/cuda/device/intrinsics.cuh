// Everything that the kernels ask of the GPU beyond plain C++. The tests run the kernels on the CPU
// by replacing this one file, so a function that is added here needs a stand-in under
// tests/emulation/include/.
//
// Several functions compute nothing, and only steer the compiler or the assembler (ptxas) towards
// better code.
#pragma once

#include "common/portable.h"

// This declares a kernel with at most so many threads in a block. The compiler limits its registers
// so that `blocks` blocks fit on a multiprocessor.
#define PTWT_KERNEL(threads, blocks) __global__ void __launch_bounds__(threads, blocks)
// This declares a parameter that stays in constant memory, even if the kernel takes its address.
#define PTWT_PARAMETER(...) const __grid_constant__ __VA_ARGS__

namespace ptwt {

// This must be the first statement of every kernel. From sm_90 on, a kernel *starts early*, while
// the one ahead of it in the stream is still ending. That hides the microsecond or two between
// launches, but the kernel may touch no tensor until it has waited here.
PTWT_INLINE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Once all blocks have called this or ended, the next kernel in the stream may start. overlap.cuh
// has the only use.
PTWT_INLINE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

PTWT_INLINE int thread_index() { return threadIdx.x; }
PTWT_INLINE int thread_count() { return blockDim.x; }

// This returns its argument, and all threads of a warp must call it. The assembler cannot see
// through the shuffle, so it keeps the result in a register. It might otherwise compute the value
// anew in each turn of a loop.
PTWT_INLINE int kept(int value) { return __shfl_xor_sync(~0u, value, 0); }
// This does the same for a value that all threads of the warp share. The assembler then knows that
// they do, and that a branch on the value does not split the warp.
PTWT_INLINE int kept_by_warp(int value) { return __shfl_sync(~0u, value, 0); }

PTWT_INLINE int warp_index() { return kept_by_warp(static_cast<unsigned>(thread_index()) / 32); }
// A thread's place is what CUDA calls its lane. Here a lane is an axis of the data.
PTWT_INLINE int place_in_warp() { return threadIdx.x % 32; }
PTWT_INLINE int block_index() { return blockIdx.x; }
PTWT_INLINE int block_count() { return gridDim.x; }

// Kernels have only dynamic shared memory. Its size is Launch::shared_bytes.
PTWT_INLINE char* shared_memory() {
  extern __shared__ __align__(16) char memory[];
  return memory;
}

// All threads of the block must reach a barrier through the same calls. Each then sees what the
// others have written to memory before it.
PTWT_INLINE void block_barrier() { __syncthreads(); }
// A block barrier that also tells each thread whether `flag` is set in any.
PTWT_INLINE bool block_any(bool flag) { return __syncthreads_or(flag); }

// All 32 threads of a warp must reach each of the following through the same calls. Of these, only
// warp_barrier() lets a thread see what the others have written to memory.
PTWT_INLINE void warp_barrier() { __syncwarp(); }
// Bit i of the result is the flag of the thread at place i of the warp.
PTWT_INLINE unsigned warp_ballot(bool flag) { return __ballot_sync(~0u, flag); }
PTWT_INLINE bool warp_any(bool flag) { return __any_sync(~0u, flag); }

// Each shuffle returns another thread's `value`, a number of 4 or 8 bytes. This one reads from the
// thread at `place` modulo 32.
template <class T>
PTWT_INLINE T shuffle(T value, int place) {
  return __shfl_sync(~0u, value, place);
}
// Reads from place_in_warp() ^ mask, where the mask is below 32.
template <class T>
PTWT_INLINE T shuffle_xor(T value, int mask) {
  return __shfl_xor_sync(~0u, value, mask);
}
// Reads from place_in_warp() - distance. A thread keeps its value if the warp has no such place.
template <class T>
PTWT_INLINE T shuffle_up(T value, int distance) {
  return __shfl_up_sync(~0u, value, distance);
}
// Reads from place_in_warp() + distance. A thread keeps its value if the warp has no such place.
template <class T>
PTWT_INLINE T shuffle_down(T value, int distance) {
  return __shfl_down_sync(~0u, value, distance);
}

// These two return the sum and the largest of the warp's values, to all its threads.
PTWT_INLINE unsigned warp_count(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(~0u, value);
#else
  for (int mask = 16; mask > 0; mask /= 2) value += shuffle_xor(value, mask);
  return value;
#endif
}
template <class Unsigned>
PTWT_INLINE Unsigned warp_largest(Unsigned value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Unsigned) == 4) return __reduce_max_sync(~0u, value);
#endif
  for (int mask = 16; mask > 0; mask /= 2) value = greater(value, shuffle_xor(value, mask));
  return value;
}

// Integers add up alike in any order, so this keeps results the same from run to run.
PTWT_INLINE void add_atomically(unsigned* count, unsigned value) { atomicAdd(count, value); }

PTWT_INLINE float half_bits_to_float(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

PTWT_INLINE unsigned short float_to_half_bits(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

PTWT_INLINE float float_from_bits(unsigned bits) { return __uint_as_float(bits); }
PTWT_INLINE unsigned bits_of_float(float value) { return __float_as_uint(value); }

PTWT_INLINE float magnitude_of(float value) { return fabsf(value); }
PTWT_INLINE double magnitude_of(double value) { return fabs(value); }
PTWT_INLINE float square_root(float value) { return sqrtf(value); }
PTWT_INLINE double square_root(double value) { return sqrt(value); }
PTWT_INLINE float reciprocal_square_root(float value) { return rsqrtf(value); }
PTWT_INLINE double reciprocal_square_root(double value) { return rsqrt(value); }
// If one of the two is NaN, these return the other.
PTWT_INLINE float larger_number(float a, float b) { return fmaxf(a, b); }
PTWT_INLINE double larger_number(double a, double b) { return fmax(a, b); }
PTWT_INLINE float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
PTWT_INLINE double multiply_add(double a, double b, double c) { return fma(a, b, c); }
PTWT_INLINE void sine_and_cosine_of_pi_times(float x, float& sine, float& cosine) {
  sincospif(x, &sine, &cosine);
}
PTWT_INLINE void sine_and_cosine_of_pi_times(double x, double& sine, double& cosine) {
  sincospi(x, &sine, &cosine);
}

// A product that the compiler never fuses with the addition that follows it.
PTWT_INLINE float rounded_product(float a, float b) { return __fmul_rn(a, b); }
PTWT_INLINE double rounded_product(double a, double b) { return __dmul_rn(a, b); }

PTWT_INLINE float unit_with_sign_of(float value) { return copysignf(1.0f, value); }
PTWT_INLINE double unit_with_sign_of(double value) { return copysign(1.0, value); }

// For floats, reciprocal() and binary_logarithm() are one approximate instruction each, which takes
// denormal numbers for 0. The reciprocal is off by up to one unit in the last place. The logarithm
// is off by up to two, or by 2^-22 for arguments near 1.
PTWT_INLINE float reciprocal(float value) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}
PTWT_INLINE double reciprocal(double value) { return 1 / value; }

PTWT_INLINE float binary_logarithm(float value) {
  float result;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}
PTWT_INLINE double binary_logarithm(double value) { return log2(value); }
PTWT_INLINE double exponential(double value) { return exp(value); }

#if __CUDA_ARCH__ >= 800
#define PTWT_HAS_BFLOAT16_CONVERSION
PTWT_INLINE unsigned short float_to_bfloat16_bits(float value) {
  unsigned short bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

#define PTWT_HAS_ASYNC_COPY
// Starts a copy from global to shared memory. Both addresses are aligned to kBytes.
template <int kBytes>
PTWT_INLINE void copy_async(void* to, const void* from) {
  const unsigned address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from),
                 "n"(kBytes));
  }
}

// Waits for this thread's copies. Other threads see them after the next barrier.
PTWT_INLINE void wait_for_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
#else
PTWT_INLINE void wait_for_copies() {}
#endif

// This makes the assembler issue all loads before it ahead of all stores after it. If both are
// conditional, it would otherwise pair each load with its store to save predicates, and the thread
// would wait for one load after another.
PTWT_INLINE void start_loads_first() { __syncwarp(__activemask()); }

// A branch that calls this stays a branch. The assembler likes to turn a short branch into
// predicated instructions, which take time even when they are not executed. It does not do so if
// the branch has a wait.
PTWT_INLINE void keep_branch() { wait_for_copies(); }

// This asks for a range of global memory to be brought into the L2 cache, and does nothing before
// sm_90. The address and the size must be multiples of 16.
PTWT_INLINE void prefetch([[maybe_unused]] const void* from, [[maybe_unused]] unsigned bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes));
#endif
}

// This asks for one element to be brought into the L1 cache.
template <class T>
PTWT_INLINE void prefetch_element(const T* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

PTWT_INLINE int lowest_bit(unsigned bits) { return __ffs(bits) - 1; }
PTWT_INLINE int count_bits(unsigned bits) { return __popc(bits); }
// The larger of the two lower 16-bit halves, and of the two upper ones.
PTWT_INLINE unsigned larger_halves(unsigned a, unsigned b) { return __vmaxu2(a, b); }

// This returns its argument, but hides how it was computed. The compiler would otherwise take the
// address apart and redo its sums at every use.
template <class T>
PTWT_INLINE T* opaque(T* global_address) {
  asm volatile("" : "+l"(global_address));
  __builtin_assume(__isGlobal(global_address));
  return global_address;
}

template <class T>
PTWT_INLINE T* opaque_shared(T* shared_address) {
  unsigned address = static_cast<unsigned>(__cvta_generic_to_shared(shared_address));
  asm volatile("" : "+r"(address));
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

// This hides how an index was computed. The compiler would otherwise give each expression of a
// loop's index a running variable of its own, which pays only in a loop of many turns.
PTWT_INLINE int opaque_index(int index) {
  asm volatile("" : "+r"(index));
  return index;
}

template <class To, class From>
PTWT_INLINE To with_same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

// The type of the result is a built-in one that has the size of T and moves in one instruction.
template <class T>
PTWT_INLINE auto word_for() {
  if constexpr (sizeof(T) == 2) {
    return static_cast<unsigned short>(0);
  } else if constexpr (sizeof(T) == 4) {
    return int{};
  } else if constexpr (sizeof(T) == 8) {
    return int2{};
  } else {
    return int4{};
  }
}

// This loads a value from global memory in one instruction. It must not use the read-only path
// (__ldg, or a const __restrict__ pointer), because the assembler may move such loads ahead of
// wait_for_earlier_kernels().
template <class T>
PTWT_INLINE T load_whole(const T* address) {
  using Word = decltype(word_for<T>());
  __builtin_assume(__isGlobal(address));
  const Word word = *reinterpret_cast<const Word*>(address);
  return with_same_bits<T>(word);
}

// This stores a value in one instruction. A plain assignment of a struct may become one store for
// each member.
template <class T>
PTWT_INLINE void store_whole(T* address, const T& value) {
  using Word = decltype(word_for<T>());
  *reinterpret_cast<Word*>(address) = with_same_bits<Word>(value);
}

// This does the same in global memory, and lets the caches drop the value before any other. So a
// large result does not push out the tables that a kernel reads again and again.
template <class T>
PTWT_INLINE void store_streaming(T* address, const T& value) {
  using Word = decltype(word_for<T>());
  __stcs(reinterpret_cast<Word*>(address), with_same_bits<Word>(value));
}

}  // namespace ptwt
