// Copies of rows between global and shared memory. arguments.h describes the family, and its RowWay
// lists the ways to copy. Shared memory holds the type in which sums are accumulated, so a copy
// also converts half types.
#pragma once

#include "cascade/cuda/rows/arguments.h"
#include "cuda/device/batch.cuh"
#include "cuda/device/scalar.cuh"

namespace ptwt {

// Moves up to kBatch vectors of kVector elements for one thread. Vector i lies i strides from
// `global` and from `shared`. The first always moves, and the others if i * spacing < left.
template <bool kIsLoad, int kBatch, int kVector, class Scalar>
PTWT_INLINE void move_batch(Scalar* global, unsigned global_stride, RealOf<Scalar>* shared,
                            int shared_stride, int spacing, int left) {
  using Stored = Vector<Scalar, kVector>;
  using Held = Vector<RealOf<Scalar>, kVector>;
  global = opaque(global);
  shared = opaque_shared(shared);
  const auto for_each = [&](auto visit) {
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      Stored* stored = reinterpret_cast<Stored*>(global + i * global_stride);
      Held* held = reinterpret_cast<Held*>(shared + i * shared_stride);
      if (i == 0 || i * spacing < left) visit(i, stored, held);
    }
  };

#ifdef PTWT_HAS_ASYNC_COPY
  if constexpr (kIsLoad && sizeof(Stored) == sizeof(Held)) {
    return for_each([](int, Stored* from, Held* to) { copy_async<sizeof(Stored)>(to, from); });
  }
#endif
  // Go through registers. All reads come first, so that they are in flight together.
  if constexpr (kIsLoad) {
    Stored vectors[kBatch] = {};
    for_each([&](int i, Stored* from, Held*) { vectors[i] = load_whole(from); });
    start_loads_first();
    for_each([&](int i, Stored*, Held* to) { store_whole(to, widen(vectors[i])); });
  } else {
    Held vectors[kBatch];
    for_each([&](int i, Stored*, Held* from) { vectors[i] = *from; });
    for_each([&](int i, Stored* to, Held*) { store_vector(to->value, vectors[i].value); });
  }
}

// One copy of a block's rows. What a load brings is in place after wait_for_copies() and a barrier.
template <class Scalar, int kLanes, bool kIsLoad>
class RowCopy {
  using Real = RealOf<Scalar>;
  // Whether loads go through registers, so that a thread waits for each batch. Asynchronous copies
  // avoid that, but they cannot convert.
#ifdef PTWT_HAS_ASYNC_COPY
  static constexpr bool kWaitsForLoads = kIsLoad && sizeof(Scalar) != sizeof(Real);
#else
  static constexpr bool kWaitsForLoads = kIsLoad;
#endif
  // How many accesses a thread has in flight at a time.
  static constexpr int kBatch = 8;
  // The same for flat(). A band is often a little longer than a power of two, and would take a
  // second turn for its last few vectors if this were 4.
  static constexpr int kFlatBatch = 5;
  // Vectors run along the lanes if there are enough of them (kFillsVectors). If not, they run along
  // the signal's rows if those are aligned, and through all the rows of a band: see flat().
  static constexpr int kRowVector = kRowVectorBytes / sizeof(Real);
  static constexpr bool kFillsVectors = fills_vectors(kLanes, sizeof(Real));

 public:
  // The copy covers the positions p of `buffer` from `begin` up to `end`. Position p has the index
  // p + `origin` in the view. across() and whole() copy whole rows, and need none of the three.
  PTWT_INLINE RowCopy(const Share<kLanes>& share, const RowTensor& tensor, RowBuffer buffer,
                      int origin = 0, int begin = 0, int end = 0)
      : share_(share),
        tensor_(tensor),
        global_(share.template origin<Scalar>(tensor.view, 0, 0, origin + begin)),
        offset_(buffer.offset + begin * kLanes),
        pitch_(buffer.pitch),
        width_((end - begin) * kLanes) {}

  // Copies in any way but kAcross, with the widest accesses that the tensor allows.
  template <bool kIsSignal>
  PTWT_INLINE void along() const {
    if constexpr (kFillsVectors || kIsSignal) {
      if (tensor_.is_vectorised) return along_rows<!kFillsVectors, kRowVector>();
    } else {
      if (tensor_.way == RowWay::kFlat && phase() == offset_ % unsigned{kRowVector}) return flat();
    }
    const bool is_contiguous = !divides_warps(kLanes) || tensor_.way != RowWay::kStrided;
    if (!kFillsVectors && is_contiguous) return along_rows<true, 1>();
    along_rows<false, 1>();
  }

  // Copies in the way kAcross.
  template <bool kIsSignal>
  PTWT_INLINE void across() const {
    if constexpr (kFillsVectors || kIsSignal) {
      if (tensor_.is_vectorised) return across_rows<kRowVector>();
    }
    across_rows<1>();
  }

  // Copies the rows of short_rows.cuh, an element at a time. Rows without gaps between them move as
  // one run, whatever their alignment is.
  PTWT_INLINE void whole() const {
    if (tensor_.way != RowWay::kFlat) return across_rows<1>();
    const int size = share_.items * pitch_;
#pragma unroll 1
    for (int i = member() / 32 * 32 * kBatch + member() % 32; i < size; i += members() * kBatch) {
      move_batch<kIsLoad, kBatch, 1>(global_ + i, 32, shared_ + i, 32, 32, size - i);
    }
  }

  // Copies rows that have no gaps between them, and the same phase in both memories. They move as
  // one run of vectors, from `head` up to `end`, and a few *loose* elements before and after that.
  PTWT_INLINE void flat() const {
    const int size = (share_.items - 1) * pitch_ + width_;
    const int head = -phase() % kRowVector;
    const int end = head + (greater(size - head, 0) & -kRowVector);

    // The loose elements go to the last threads, which have the fewest vectors. A load through a
    // register is only started here, and is finished after the vectors.
    const int rank = members() - 1 - member();
    const int loose = rank < head ? rank : end + rank - head;
    if (!kWaitsForLoads && loose < size) {
      move_batch<kIsLoad, 1, 1>(global_ + loose, 0, shared_ + loose, 0, 0, 1);
    }
    Scalar waiting = {};
    if (kWaitsForLoads && loose < size) waiting = load_whole(global_ + loose);

    constexpr int kWarp = 32 * kRowVector;
#pragma unroll 1
    for (int i = head + member() / 32 * kWarp * kFlatBatch + member() % 32 * kRowVector; i < end;
         i += members() * kRowVector * kFlatBatch) {
      move_batch<kIsLoad, kFlatBatch, kRowVector>(global_ + i, kWarp, shared_ + i, kWarp, kWarp,
                                                  end - i);
    }
    if (kWaitsForLoads && loose < size) shared_[loose] = widen(waiting);
  }

 private:
  // The number of threads that share the copy, and this thread's number among them.
  PTWT_INLINE int members() const { return 32 << tensor_.log_warps; }
  PTWT_INLINE unsigned member() const { return thread_index() & (members() - 1); }

  // The *phase* of the first element in global memory: its place within an aligned vector.
  PTWT_INLINE unsigned phase() const {
    return static_cast<unsigned>(reinterpret_cast<uint64>(global_)) / sizeof(Scalar) % kRowVector;
  }

  // A group of warps takes a row. In each turn a warp takes the next 32 * kCount vectors of it.
  template <bool kIsContiguous, int kVector>
  PTWT_INLINE void along_rows() const {
    constexpr int kWarp = 32 * kVector;
    // Loads through registers go in larger batches, if their addresses take no further registers.
    constexpr int kCount = kWaitsForLoads && kIsContiguous && kVector == 1 ? 2 * kBatch : kBatch;
    const int shift = tensor_.log_warps_per_row;
    const int warps = 1 << tensor_.log_warps;
    const int warp = thread_index() / 32 & (warps - 1);
    const int first = (warp & ((1 << shift) - 1)) * kWarp * kCount + thread_index() % 32 * kVector;
    const int lane = first % kLanes;
    if (!kIsContiguous && lane >= share_.lanes) return;
    const unsigned stride = tensor_.view.stride[0];

#pragma unroll 1
    for (int row = warp >> shift; row < share_.items; row += warps >> shift) {
      Scalar* global = global_ + row * static_cast<unsigned>(tensor_.view.item_stride);
      if (!kIsContiguous && kLanes > 1) global += lane * tensor_.view.lane_stride;
#pragma unroll 1
      for (int column = first; column < width_; column += kWarp * kCount << shift) {
        move_batch<kIsLoad, kCount, kVector>(
            kIsContiguous ? global + column : global + column / kLanes * stride,
            kIsContiguous ? kWarp : kWarp / kLanes * stride, shared_ + row * pitch_ + column, kWarp,
            kWarp, width_ - column);
      }
    }
  }

  // Copies short, whole rows. The threads cover several rows at once. Each keeps its place in the
  // row, and walks down the rows.
  template <int kVector>
  PTWT_INLINE void across_rows() const {
    const int rows_at_once = tensor_.columns.quotient(members());
    int row = member();
    const int column = tensor_.columns.pop(row) * kVector;
    if (row >= rows_at_once || column % kLanes >= share_.lanes) return;
    Scalar* global = global_ + column / kLanes * static_cast<unsigned>(tensor_.view.stride[0]);
    if (kLanes > 1) global += column % kLanes * tensor_.view.lane_stride;
    const unsigned item_stride = static_cast<unsigned>(tensor_.view.item_stride);

#pragma unroll 1
    for (; row < share_.items; row += kBatch * rows_at_once) {
      move_batch<kIsLoad, kBatch, kVector>(global + row * item_stride, rows_at_once * item_stride,
                                           shared_ + row * pitch_ + column, rows_at_once * pitch_,
                                           rows_at_once, share_.items - row);
    }
  }

  const Share<kLanes>& share_;
  const RowTensor& tensor_;
  Scalar* global_;  // the first element of the copy
  int offset_;      // that of the same element in shared memory
  Real* shared_ = reinterpret_cast<Real*>(shared_memory()) + offset_;
  int pitch_;
  int width_;  // how many elements of each row are copied
};

}  // namespace ptwt
