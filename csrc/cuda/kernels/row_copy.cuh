// Copies of rows between global and shared memory.
#pragma once

#include "cuda/kernels/batch.cuh"
#include "cuda/kernels/scalar.cuh"

namespace ptwt {

// One thread's part of a copy: `count` elements, evenly spaced on both sides.
template <class Scalar>
struct Run {
  Scalar* global;
  int64 global_step;
  RealOf<Scalar>* shared;
  int shared_step;
  int count;

  // The values are in place after wait_for_copies() and a barrier.
  PTWT_INLINE void start_load() const {
#ifdef PTWT_HAS_ASYNC_COPY
    if constexpr (sizeof(Scalar) == sizeof(*shared)) {
#pragma unroll 4
      for (int i = 0; i < count; ++i) {
        copy_async<sizeof(Scalar)>(shared + i * shared_step, global + i * global_step);
      }
      return;
    }
#endif
    // Many loads have to be in flight before the first one is used.
    constexpr int kInFlight = 16;
    for (int first = 0; first < count; first += kInFlight) {
      RealOf<Scalar> values[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (first + i < count) values[i] = load(global + (first + i) * global_step);
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (first + i < count) shared[(first + i) * shared_step] = values[i];
      }
    }
  }

  PTWT_INLINE void store_all() const {
#pragma unroll 4
    for (int i = 0; i < count; ++i) store(global + i * global_step, shared[i * shared_step]);
  }
};

template <class Scalar, int kLanes, int kThreads>
struct RowCopy {
  using Real = RealOf<Scalar>;

  const Share<kLanes>& share;
  int threads_per_row;

  // Position p of the buffer is element p + `origin` of the view, for p from `begin` up to `end`.
  PTWT_INLINE void start_load(const View<int, 1>& view, RowBuffer buffer, int origin, int begin,
                              int end) const {
    for_each_run(view, buffer, origin, begin, end, [](Run<Scalar> run) { run.start_load(); });
  }

  PTWT_INLINE void store(const View<int, 1>& view, RowBuffer buffer, int origin, int begin,
                         int end) const {
    for_each_run(view, buffer, origin, begin, end, [](Run<Scalar> run) { run.store_all(); });
  }

 private:
  template <class Copy>
  PTWT_INLINE void for_each_run(const View<int, 1>& view, RowBuffer buffer, int origin, int begin,
                                int end, Copy copy) const {
    const int width = (end - begin) * kLanes;
    const int thread = thread_index();
    const int lane = thread % kLanes;
    if (width <= 0 || lane >= share.lanes) return;

    // Threads walk along long rows. On short rows they keep their column and walk down the rows.
    const bool along = width >= threads_per_row;
    const unsigned columns = along ? threads_per_row : width;
    const int rows_at_once = kThreads / columns;
    const int first_row = thread / columns;
    const int column = thread - first_row * columns;
    if (first_row >= lesser(rows_at_once, share.items)) return;

    Scalar* global = advance(share.template origin<Scalar>(view, first_row, lane),
                             origin + begin + column / kLanes, view.stride[0]);
    Real* shared = reinterpret_cast<Real*>(shared_memory()) + buffer.offset +
                   first_row * buffer.pitch + begin * kLanes + column;
    const int64 global_row_step = rows_at_once * view.item_stride;
    const int shared_row_step = rows_at_once * buffer.pitch;

    if (!along) {
      copy({global, global_row_step, shared, shared_row_step,
            ceil_div(share.items - first_row, static_cast<unsigned>(rows_at_once))});
      return;
    }
    const int64 column_step = static_cast<int64>(columns / kLanes) * view.stride[0];
    const int count = ceil_div(width - column, columns);
    for (int row = 0; first_row + row * rows_at_once < share.items; ++row) {
      copy({global + row * global_row_step, column_step, shared + row * shared_row_step,
            static_cast<int>(columns), count});
    }
  }
};

}  // namespace ptwt
