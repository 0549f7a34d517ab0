// A unit's part of a tensor or a buffer, and its copies to and from dense memory.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <type_traits>

#include "cascade/cpu/plan.hpp"
#include "cpu/half.hpp"
#include "cpu/lines.hpp"

namespace ptwt::cpu {

// The indices from `begin` up to, but not including, `end`.
struct Range {
  int64 begin;
  int64 end;

  int64 size() const { return end - begin; }
  bool has(int64 index) const { return index >= begin && index < end; }
  // The indices that both ranges have.
  Range within(Range other) const {
    const int64 first = greater(begin, other.begin);
    return {first, greater(first, lesser(end, other.end))};
  }
  // The smallest range that covers both.
  Range with(Range other) const { return {lesser(begin, other.begin), greater(end, other.end)}; }
};

// A view of some transformed axes and the lanes. Fixing the first axis gives a *slab*: a field with
// one axis fewer. A field with one axis is a *line*, and its slabs are single samples with their
// lanes.
struct Field {
  void* data;
  // Where index 0 lies, in elements from `data`. A buffer for one segment may not hold that index,
  // and its offset is then negative.
  int64 offset;
  const int64* strides;  // one for each axis, outermost first
  int64 lane_stride;
  ScalarType type;
  bool has_room = false;    // the field is a line in a buffer with room to write its margins
  int64 pitch = 0;          // the distance to the next line, if the field is the first of a group
  bool is_negated = false;  // the field is part of a band that holds minus its coefficients

  Field slab(int64 index) const {
    return {
        data,      offset + index * strides[0], strides + 1, lane_stride, type, false, strides[0],
        is_negated};
  }

  // A later line of the group.
  Field line(int64 number) const {
    return {data, offset + number * pitch, strides, lane_stride, type, has_room, pitch};
  }

  // A group of lines with one lane, seen as one line that has a lane for each.
  Field lines_as_lanes() const { return {data, offset, strides, pitch, type}; }

  // Every second sample of a line, from `start`. `stride` has to outlive the result.
  Field phase(int64 start, int64& stride) const {
    stride = 2 * strides[0];
    return {data, offset + start * strides[0], &stride, lane_stride, type};
  }

  // The address that lies `index` elements, not samples, after index 0.
  template <class T>
  T* at(int64 index = 0) const {
    return static_cast<T*>(data) + (offset + index);
  }
};

using Shape = std::span<const int64>;

// Copies between fields and *dense* memory, and converts half types on the way. Dense memory holds
// Reals without gaps, in the order of the axes, with the lanes innermost.
template <class Real>
class Mover {
 public:
  static constexpr ScalarType kReal =
      std::is_same_v<Real, float> ? ScalarType::kFloat : ScalarType::kDouble;

  const InstructionSet& instructions;
  int64 lanes;

  const Loops<Real>& loops() const {
    if constexpr (kReal == ScalarType::kFloat) {
      return instructions.floats;
    } else {
      return instructions.doubles;
    }
  }

  // The number of elements of a field of this shape, with its lanes.
  int64 size_of(Shape shape) const {
    int64 size = lanes;
    for (const int64 length : shape) size *= length;
    return size;
  }

  // Whether the loops can work on the field in place.
  bool is_dense(const Field& field, Shape shape) const {
    return field.type == kReal && is_contiguous(field, shape);
  }

  void read(Real* to, const Field& from, Shape shape) const { move<true>(to, from, shape); }
  void write(const Field& to, Real* from, Shape shape) const { move<false>(from, to, shape); }

  // These two copy the samples of a line that lie in `range`.
  void read(Real* to, const Field& from, Range range) const {
    const int64 length = range.size();
    read(to, starting_at(from, range.begin), {&length, 1});
  }
  void write(const Field& to, Real* from, Range range) const {
    const int64 length = range.size();
    write(starting_at(to, range.begin), from, {&length, 1});
  }

  // These two do the same for a group of `count` lines.
  void read(Lines<Real> to, const Field& from, Range range, int64 count) const {
    move_lines<true>(to, from, range, count);
  }
  void write(const Field& to, Lines<Real> from, Range range, int64 count) const {
    move_lines<false>(from, to, range, count);
  }

  // A group of dense lines in place, from one of their samples on.
  Lines<Real> lines_of(const Field& line, int64 sample) const {
    return {line.at<Real>(sample * lanes), line.pitch};
  }

  bool is_dense_line(const Field& line) const {
    return line.type == kReal && line.strides[0] == lanes && (lanes == 1 || line.lane_stride == 1);
  }

 private:
  static Field starting_at(Field line, int64 index) {
    line.offset += index * line.strides[0];
    return line;
  }

  bool is_contiguous(const Field& field, Shape shape) const {
    int64 stride = lanes;
    for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
      if (shape[axis] > 1 && field.strides[axis] != stride) return false;
    }
    return lanes == 1 || field.lane_stride == 1;
  }

  template <bool kIsRead>
  void move_lines(Lines<Real> dense, const Field& line, Range range, int64 count) const {
    const int64 length = range.size();
    if (is_dense_line(line)) {
      const Lines<Real> stored = lines_of(line, range.begin);
      return copy_lines(kIsRead ? dense : stored, kIsRead ? stored : dense, length * lanes, count);
    }
    for (int64 i = 0; i < count; ++i) {
      move<kIsRead>(dense[i], starting_at(line.line(i), range.begin), {&length, 1});
    }
  }

  // Copies a field in as few and as long runs as its strides allow.
  template <bool kIsRead>
  void move(Real* dense, const Field& field, Shape shape) const {
    if (is_contiguous(field, shape)) return move_run<kIsRead>(dense, 1, field, 1, size_of(shape));
    if (shape.empty()) return move_run<kIsRead>(dense, 1, field, field.lane_stride, lanes);
    // If the lanes are few or lie apart, each is one run along the line. But a line of only a few
    // samples has longer runs across its lanes.
    if (shape.size() == 1 && (lanes < 4 || field.lane_stride != 1) &&
        shape[0] >= lesser<int64>(lanes, 16)) {
      Field lane = field;
      for (int64 i = 0; i < lanes; ++i, lane.offset += field.lane_stride) {
        move_run<kIsRead>(dense + i, lanes, lane, field.strides[0], shape[0]);
      }
      return;
    }
    const int64 size = size_of(shape.subspan(1));
    for (int64 i = 0; i < shape[0]; ++i) {
      move<kIsRead>(dense + i * size, field.slab(i), shape.subspan(1));
    }
  }

  // Copies `size` evenly spaced elements.
  template <bool kIsRead>
  void move_run(Real* dense, int64 dense_stride, const Field& field, int64 stride,
                int64 size) const {
    const bool is_run = dense_stride == 1 && stride == 1;
    const auto each = [&](auto* stored, auto widen, auto narrow) {
#pragma GCC unroll 4
      for (int64 i = 0; i < size; ++i) {
        if constexpr (kIsRead) {
          dense[i * dense_stride] = widen(stored[i * stride]);
        } else {
          stored[i * stride] = narrow(dense[i * dense_stride]);
        }
      }
    };

    if (field.type == kReal) {
      Real* stored = field.at<Real>();
      if (!is_run) return each(stored, std::identity{}, std::identity{});
      std::copy_n(kIsRead ? stored : dense, size, kIsRead ? dense : stored);
    } else if constexpr (kReal == ScalarType::kFloat) {
      const bool is_half = field.type == ScalarType::kHalf;
      const Conversion& conversion = is_half ? instructions.half : instructions.bfloat16;
      Bits16* stored = field.at<Bits16>();
      if (is_run) {
        kIsRead ? conversion.widen(dense, stored, size) : conversion.narrow(stored, dense, size);
      } else {
        is_half ? each(stored, widen_half, narrow_half)
                : each(stored, widen_bfloat16, narrow_bfloat16);
      }
    }
  }
};

}  // namespace ptwt::cpu
