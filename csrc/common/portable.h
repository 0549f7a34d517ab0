// What code needs to compile for the host and under NVRTC, which has no standard headers.
#pragma once

#ifdef __CUDACC__
#define PTWT_INLINE __device__ __forceinline__
#else
#define PTWT_INLINE inline
#endif

namespace ptwt {

using int64 = long long;
using uint64 = unsigned long long;

template <class T>
PTWT_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
PTWT_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

// 0 <= index < count, in one comparison.
PTWT_INLINE constexpr bool is_below(int index, int count) {
  return static_cast<unsigned>(index) < static_cast<unsigned>(count);
}

// The quotient of a count that is not negative, rounded up.
template <class T, class U>
PTWT_INLINE constexpr T ceil_div(T count, U step) {
  return static_cast<T>((count + step - 1) / step);
}

template <class T, class U>
PTWT_INLINE constexpr T round_up(T count, U step) {
  return static_cast<T>(ceil_div(count, step) * step);
}

}  // namespace ptwt
