// What the two maps of one level share.
//
// Both filter the outermost axis first, a pair of slabs at a time, and hand those slabs to the
// other axes while they are in the cache. A line with several lanes is filtered like slabs are,
// once it is split into its even and its odd positions.
#pragma once

#include "cascade/cpu/field.hpp"
#include "cpu/workspace.hpp"

namespace ptwt::cpu {

// One level of one unit.
template <class Real>
struct LevelContext {
  Mover<Real> mover;
  Workspace& workspace;
  std::span<const LevelAxis> axes;
  const Real* const* taps;  // for each axis, as Loops::filter takes them
  const int64* lengths[2];  // of the signal and of a band, for each axis
  const int64* dense_strides[2];

  static constexpr int kSignal = 0;
  static constexpr int kBand = 1;

  Shape slab_shape(int which, std::size_t axis) const {
    return {lengths[which] + axis + 1, axes.size() - axis - 1};
  }

  // A buffer that holds a slab of `axis`.
  Field dense_slab(int which, std::size_t axis, Real* memory) const {
    return {memory, 0, dense_strides[which] + axis + 1, 1, Mover<Real>::kReal};
  }
};

// The coefficients that reach a margin.
inline Range edge_of(const LevelAxis& axis, int side) {
  const int64 first = axis.edge_coefficient(side);
  return Range{first, first + axis.filter_length / 2}.within({0, axis.band_length});
}

// Slabs that lie a power of two apart would compete for the same cache sets.
inline int64 padded_size(int64 size) { return round_up(size, 16) | 16; }

// Hands out the slabs of a field as dense memory: in place if they are, and else from a ring of
// copies, in which any `capacity` consecutive indices have room together.
template <class Real>
class SlabReader {
 public:
  SlabReader(const Mover<Real>& mover, Workspace::Frame& frame, const Field& field, Shape shape,
             int capacity)
      : mover_(mover),
        field_(field),
        shape_(shape),
        is_dense_(mover.is_dense(field.slab(0), shape)),
        capacity_(capacity),
        pitch_(padded_size(mover.size_of(shape))) {
    if (is_dense_) return;
    ring_ = frame.take<Real>(capacity * pitch_);
    held_ = frame.take<int64>(capacity);
    std::fill_n(held_, capacity, -1);
  }

  bool is_dense() const { return is_dense_; }

  // What to fetch into the cache while slab `index` is read, if `step` slabs are read at a time.
  const Real* upcoming(int64 index, int step) const {
    if (!is_dense_) return nullptr;
    const int64 bytes = pitch_ * sizeof(Real) > kLargeSlabBytes
                            ? kLargeSlabBytes / 4
                            : step * field_.strides[0] * static_cast<int64>(sizeof(Real));
    // It may lie outside the tensor, which a prefetch does not mind.
    const auto address = reinterpret_cast<std::uintptr_t>(field_.data) +
                         field_.slab(index).offset * sizeof(Real) + bytes;
    return reinterpret_cast<const Real*>(address);
  }

  const Real* operator()(int64 index) const {
    return is_dense_ ? field_.slab(index).template at<Real>() : copy_of(index);
  }

 private:
  [[gnu::noinline]] const Real* copy_of(int64 index) const {
    const int64 slot = index % capacity_;
    if (held_[slot] != index) mover_.read(ring_ + slot * pitch_, field_.slab(index), shape_);
    held_[slot] = index;
    return ring_ + slot * pitch_;
  }

  static constexpr int kLargeSlabBytes = 8192;

  const Mover<Real>& mover_;
  Field field_;
  Shape shape_;
  bool is_dense_;
  int capacity_;
  int64 pitch_;
  Real* ring_ = nullptr;
  int64* held_ = nullptr;
};

}  // namespace ptwt::cpu
