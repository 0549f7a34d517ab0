// Where the unit of a task lies in each tensor, and which taps it has. plan.hpp describes units.
#pragma once

#include <utility>

#include "cascade/cpu/field.hpp"

namespace ptwt::cpu {

template <class Real>
class Unit {
 public:
  Unit(const Plan& plan, const std::uintptr_t* addresses)
      : plan_(plan),
        addresses_(addresses),
        place_(plan.batch.size()),
        taps_(plan.taps.size()),
        tap_lists_(plan.taps.size()) {
    for (std::size_t axis = 0; axis < taps_.size(); ++axis) {
      taps_[axis].resize(2 * plan.taps[axis].filter_length);
      tap_lists_[axis] = taps_[axis].data();
      if (!plan.taps[axis].values.empty()) arrange_taps(axis, plan.taps[axis].values.data());
    }
  }

  // Moves to the unit of a task, and returns the task's segment. Tasks are numbered by (the batch
  // axes, block of lanes, segment), the last fastest.
  int64 locate(int64 task, int64 segments) {
    const auto pop = [&](int64 base) {
      return base == 1 ? 0 : std::exchange(task, task / base) % base;
    };
    const int64 segment = pop(segments);
    place_.back() = pop(ceil_div(plan_.batch.back(), plan_.lanes_per_unit)) * plan_.lanes_per_unit;
    for (std::size_t axis = place_.size() - 1; axis-- > 0;) place_[axis] = pop(plan_.batch[axis]);
    return segment;
  }

  // The last block of lanes may have fewer than the others.
  int64 lanes() const { return lesser(plan_.lanes_per_unit, plan_.batch.back() - place_.back()); }

  // The unit's part of a tensor.
  Field field(const Tensor& tensor) const {
    int64 offset = 0;
    for (std::size_t i = 0; i < place_.size(); ++i) offset += place_[i] * tensor.batch_strides[i];
    return {reinterpret_cast<void*>(addresses_[tensor.slot]), offset, tensor.axis_strides.data(),
            tensor.batch_strides.back(), tensor.type};
  }

  // Reads the unit's taps from the tap tensors. Fixed taps were arranged once, by the constructor.
  void load_taps() {
    for (std::size_t axis = 0; axis < taps_.size(); ++axis) {
      const AxisTaps& taps = plan_.taps[axis];
      if (taps.values.empty()) arrange_taps(axis, field(taps.tensor).template at<Real>());
    }
  }

  // The taps of each axis, in the order in which the loops take them.
  const Real* const* taps() const { return tap_lists_.data(); }

 private:
  // Loops::filter makes two sums, and wants the two factors of each term side by side. Going down,
  // the sums are the two bands, so low-pass and high-pass taps are interleaved. Going up, they are
  // the two members of a pair, whose taps are neighbours already.
  template <class Tap>
  void arrange_taps(std::size_t axis, const Tap* given) {
    std::vector<Real>& taps = taps_[axis];
    const bool is_up = plan_.direction == Direction::kUp;
    for (std::size_t i = 0; i < taps.size(); ++i) {
      taps[i] = static_cast<Real>(given[is_up ? i : i % 2 * (taps.size() / 2) + i / 2]);
    }
  }

  const Plan& plan_;
  const std::uintptr_t* addresses_;
  Sizes place_;  // the index along each batch axis
  std::vector<std::vector<Real>> taps_;
  std::vector<const Real*> tap_lists_;
};

// Part number `segment`, if `length` indices are cut into `segments` nearly equal parts.
inline Range share_of(int64 length, int64 segment, int64 segments) {
  if (segments == 1) return {0, length};
  const auto border = [&](__int128 i) { return static_cast<int64>(i * length / segments); };
  return {border(segment), border(segment + 1)};
}

}  // namespace ptwt::cpu
