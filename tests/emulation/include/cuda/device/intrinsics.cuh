// Stands in for csrc/cuda/device/intrinsics.cuh, so that the kernels' own source runs on the CPU.
//
// emulated_block.h runs the threads, and does their waiting.
#pragma once

#include "common/portable.h"
#include "emulated_thread.h"

namespace emulation {

inline ThreadState* current;

// Takes the kernel's parameters as the driver does: from a list of their addresses. The braces
// read them in order.
template <class... Parameters>
void run(void (*kernel)(const Parameters&...), void** addresses) {
  struct Call {
    Call(decltype(kernel) function, const Parameters&... values) { function(values...); }
  };
  Call{kernel, *static_cast<const Parameters*>(*addresses++)...};
}

}  // namespace emulation

// Defines the one symbol of an emulated kernel's library.
#define EMULATE(...)                                                                         \
  extern "C" const emulation::Kernel kernel = {                                              \
      [](void** addresses) { emulation::run(__VA_ARGS__, addresses); }, &emulation::current, \
      EMULATED_ARCHITECTURE}

#define PTWT_KERNEL(threads, blocks) void
#define PTWT_PARAMETER(...) const __VA_ARGS__&

namespace ptwt {

inline void wait_for_earlier_kernels() {}
inline void let_next_kernel_start() {}

inline int thread_index() { return emulation::current->thread; }
inline int thread_count() { return emulation::current->threads; }
inline int kept(int value) { return value; }
inline int kept_by_warp(int value) { return value; }
inline int warp_index() { return thread_index() / 32; }
inline int block_index() { return emulation::current->block; }
inline int block_count() { return emulation::current->blocks; }
inline char* shared_memory() { return emulation::current->shared_memory; }

inline int place_in_warp() { return thread_index() % 32; }

inline bool block_any(bool flag) {
  return *emulation::current->meet(emulation::current, emulation::Stop::kBlock, flag);
}
inline void block_barrier() { block_any(false); }

inline const uint64* offers_of_warp(uint64 offer) {
  return emulation::current->meet(emulation::current, emulation::Stop::kWarp, offer);
}
inline void warp_barrier() { offers_of_warp(0); }

inline unsigned warp_ballot(bool flag) {
  const uint64* flags = offers_of_warp(flag);
  unsigned bits = 0;
  for (int i = 0; i < 32; ++i) bits |= flags[i] << i;
  return bits;
}
inline bool warp_any(bool flag) { return warp_ballot(flag) != 0; }

template <class T>
T shuffle(T value, int place) {
  static_assert(sizeof(T) <= sizeof(uint64));
  uint64 bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  __builtin_memcpy(&value, offers_of_warp(bits) + (place & 31), sizeof(T));
  return value;
}
template <class T>
T shuffle_xor(T value, int mask) {
  return shuffle(value, place_in_warp() ^ mask);
}
template <class T>
T shuffle_up(T value, int distance) {
  return shuffle(value, place_in_warp() - (place_in_warp() >= distance ? distance : 0));
}
template <class T>
T shuffle_down(T value, int distance) {
  return shuffle(value, place_in_warp() + (place_in_warp() + distance < 32 ? distance : 0));
}

inline unsigned warp_count(unsigned value) {
  const uint64* values = offers_of_warp(value);
  unsigned sum = 0;
  for (int i = 0; i < 32; ++i) sum += values[i];
  return sum;
}
template <class Unsigned>
Unsigned warp_largest(Unsigned value) {
  const uint64* values = offers_of_warp(value);
  for (int i = 0; i < 32; ++i) value = greater<Unsigned>(value, values[i]);
  return value;
}
inline void add_atomically(unsigned* count, unsigned value) { *count += value; }

inline float half_bits_to_float(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short float_to_half_bits(float value) {
  return __builtin_bit_cast(unsigned short, static_cast<_Float16>(value));
}
inline float float_from_bits(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned bits_of_float(float value) { return __builtin_bit_cast(unsigned, value); }

inline float magnitude_of(float value) { return __builtin_fabsf(value); }
inline double magnitude_of(double value) { return __builtin_fabs(value); }
inline float square_root(float value) { return __builtin_sqrtf(value); }
inline double square_root(double value) { return __builtin_sqrt(value); }
template <class Real>
Real reciprocal_square_root(Real value) {
  return 1 / square_root(value);
}
template <class Real>
Real larger_number(Real a, Real b) {
  return a < b || a != a ? b : a;
}
inline float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double multiply_add(double a, double b, double c) { return __builtin_fma(a, b, c); }
template <class Real>
void sine_and_cosine_of_pi_times(Real x, Real& sine, Real& cosine) {
  sine = __builtin_sin(3.14159265358979323846 * x);
  cosine = __builtin_cos(3.14159265358979323846 * x);
}
template <class Real>
Real rounded_product(Real a, Real b) {
  const volatile Real product = a * b;
  return product;
}
inline float unit_with_sign_of(float value) { return __builtin_copysignf(1, value); }
inline double unit_with_sign_of(double value) { return __builtin_copysign(1, value); }

inline float flushed(float value) { return magnitude_of(value) < 0x1p-126f ? 0 : value; }
inline float reciprocal(float value) { return flushed(1 / flushed(value)); }
inline double reciprocal(double value) { return 1 / value; }
inline float binary_logarithm(float value) { return __builtin_log2f(flushed(value)); }
inline double binary_logarithm(double value) { return __builtin_log2(value); }
inline double exponential(double value) { return __builtin_exp(value); }

#if EMULATED_ARCHITECTURE >= 80
#define PTWT_HAS_ASYNC_COPY
template <int kBytes>
void copy_async(void* to, const void* from) {
  emulation::current->defer_copy(emulation::current, to, from, kBytes);
}
#endif

inline void wait_for_copies() { emulation::current->finish_copies(emulation::current); }

inline void start_loads_first() {}
inline void keep_branch() {}

// The sanitizers see whether the range is aligned, and lies within a tensor.
inline void prefetch(const void* from, unsigned bytes) {
  struct alignas(16) Unit {
    volatile char bytes[16];
  };
  [[maybe_unused]] const char ends[] = {static_cast<const Unit*>(from)[0].bytes[0],
                                        static_cast<const Unit*>(from)[bytes / 16 - 1].bytes[15]};
}

template <class T>
void prefetch_element(const T* address) {
  [[maybe_unused]] const char first = *reinterpret_cast<const volatile char*>(address);
}

inline int lowest_bit(unsigned bits) { return __builtin_ctz(bits); }
inline int count_bits(unsigned bits) { return __builtin_popcount(bits); }
inline unsigned larger_halves(unsigned a, unsigned b) {
  return greater(a & 0xffff, b & 0xffff) | greater(a & 0xffff0000, b & 0xffff0000);
}

template <class T>
T* opaque(T* address) {
  return address;
}

template <class T>
T* opaque_shared(T* address) {
  return address;
}

inline int opaque_index(int index) { return index; }

template <class To, class From>
To with_same_bits(const From& from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
T load_whole(const T* address) {
  return *address;
}

template <class T>
void store_whole(T* address, const T& value) {
  *address = value;
}

template <class T>
void store_streaming(T* address, const T& value) {
  *address = value;
}

}  // namespace ptwt
