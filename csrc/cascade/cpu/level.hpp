// What level_down.hpp and level_up.hpp share. plan.hpp describes the tasks that run them.
//
// Both maps filter the outermost axis first, and treat a whole slab as one wide sample, so the
// vectors run along the slab. That makes two slabs at a time, which go to the other axes at once,
// while they are in the cache. For example, row 10 of the bands of an image, with F = 4:
//
//   row 18 --+
//   row 19 --+  along y   [ buffer: low row  ]  along x   row 10 of the bands 0 and 1
//   row 20 --+  ------->  [ buffer: high row ]  ------->  row 10 of the bands 2 and 3
//   row 21 --+
//
// The rows are read in place if they are dense. Along the last axis, a line with one lane has loops
// of its own. A line with several lanes is split into its even and its odd positions. Each tap then
// meets one run of memory, as it does with slabs.
//
// Lines with one lane go to the last axis as a *group*: a few neighbouring rows of an image, or a
// few signals of a batch. All that is decided about a line is then decided once for the group.
//
// Filtering a group along y only reads the image, and filtering it along x only writes the result.
// Memory is faster at doing both at once. So while one group is filtered along x, the rows that the
// next group will read are fetched into the cache.
#pragma once

#include "cascade/cpu/field.hpp"
#include "cpu/workspace.hpp"

namespace ptwt::cpu {

// So many lines of `size` elements make a group, which stays in the L2 cache. Groups that fit the
// L1 cache are slower, as they take more calls.
template <class Real>
int64 group_size(int64 size) {
  constexpr int64 kGroupBytes = 64 << 10;
  return greater<int64>(kGroupBytes / (size * sizeof(Real)), 1);
}

// All that is needed to run one level of one unit.
template <class Real>
struct LevelContext {
  Mover<Real> mover;
  Workspace& workspace;
  std::span<const LevelAxis> axes;  // outermost first
  const Real* const* taps;          // for each axis, as Loops::filter takes them
  int64 tap_pitch;                  // from one line of a group to the next
  // For kSignal and kBand: the length of each axis, and its stride in a buffer.
  const int64* lengths[2];
  const int64* dense_strides[2];

  static constexpr int kSignal = 0;
  static constexpr int kBand = 1;

  // The taps of an axis for two bands, which give the bands their signs. The plain taps are
  // followed by those for a negated low band, for a negated high band, and for both.
  const Real* taps_for(std::size_t axis, const Field& low, const Field& high) const {
    return taps[axis] + (low.is_negated + 2 * high.is_negated) * 2 * axes[axis].filter_length;
  }

  // The lengths of the axes after `axis`, in the signal or in a band.
  Shape slab_shape(int which, std::size_t axis) const {
    return {lengths[which] + axis + 1, axes.size() - axis - 1};
  }

  // A buffer that holds a slab of `axis`.
  Field dense_slab(int which, std::size_t axis, Real* memory) const {
    return {memory, 0, dense_strides[which] + axis + 1, 1, Mover<Real>::kReal};
  }

  // Whether the slabs of `axis` are lines with one lane.
  bool makes_groups(std::size_t axis) const { return axis + 2 == axes.size() && mover.lanes == 1; }

  // How many pairs of slabs, of `size` elements each, go from `axis` to the next axis at once.
  int64 pairs_at_once(std::size_t axis, int64 size) const {
    if (!makes_groups(axis)) return 1;
    // With two taps, an image waits for memory and not for arithmetic. Single pairs then mix reads
    // and writes best, but only long rows are worth the extra calls of the loops.
    const bool waits_for_memory = axis == 0 && axes[0].filter_length == 2;
    const bool has_long_rows = lengths[kSignal][axis + 1] * sizeof(Real) >= 2048;
    return waits_for_memory && has_long_rows ? 1 : group_size<Real>(2 * size);
  }

  // Whether the rows of the next group are fetched while a group is filtered along the last axis.
  // `pairs` is the result of pairs_at_once for `axis`. Only images fetch: the groups of a volume
  // are made of a plane that is in the cache already.
  static bool fetches_rows(std::size_t axis, int64 pairs) { return axis == 0 && pairs > 1; }
};

// The positions that some coefficients read on the way down.
inline Range positions_of(const LevelAxis& axis, Range coefficients) {
  return {axis.shift + 2 * coefficients.begin,
          axis.shift + 2 * coefficients.end + axis.filter_length - 2};
}

// The pairs that some positions belong to.
inline Range pairs_of(const LevelAxis& axis, Range positions) {
  return {axis.pair_of(positions.begin), axis.pair_of(positions.end - 1) + 1};
}

// The positions that some pairs consist of.
inline Range members_of(const LevelAxis& axis, Range pairs) {
  return {axis.shift + 2 * pairs.begin, axis.shift + 2 * pairs.end};
}

// The pairs whose F/2 coefficients all lie inside the bands. Other pairs read zeros beyond an end.
inline Range regular_pairs(const LevelAxis& axis) {
  return {axis.filter_length / 2 - 1, axis.band_length};
}

// The positions of the margin on `side`.
inline Range margin_of(const LevelAxis& axis, int side) {
  return side == kLeft ? Range{axis.shift, 0} : Range{axis.length, axis.end_position};
}

// The band's edge: the coefficients that reach the margin on `side`.
inline Range edge_of(const LevelAxis& axis, int side) {
  const int64 first = axis.edge_coefficient(side);
  return Range{first, first + axis.filter_length / 2}.within({0, axis.band_length});
}

// Hands out the slabs of a field as dense memory. Dense slabs are used in place. Others are copied
// to a ring, in which any `capacity` consecutive indices have room together.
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
  // The distance between slabs that are used in place.
  int64 stride() const { return field_.strides[0]; }

  // What to fetch into the cache while slab `index` is read, or null if the slabs are copied. That
  // is the slab `step` further on, or, if slabs are large, a later part of the same one.
  const Real* upcoming(int64 index, int step) const {
    const bool is_large = pitch_ * sizeof(Real) > kLargeSlabBytes;
    return is_large ? address_of(index, kLargeSlabBytes / 4 / sizeof(Real))
                    : address_of(index + step);
  }

  // Where an element of a slab lies, or null if the slabs are copied. The address may lie outside
  // the tensor, which a prefetch does not mind.
  const Real* address_of(int64 index, int64 element = 0) const {
    if (!is_dense_) return nullptr;
    const auto address = reinterpret_cast<std::uintptr_t>(field_.data) +
                         (field_.slab(index).offset + element) * sizeof(Real);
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
  int64* held_ = nullptr;  // the index of the slab in each place of the ring, or -1
};

}  // namespace ptwt::cpu
