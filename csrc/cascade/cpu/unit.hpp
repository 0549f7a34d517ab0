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
      const std::vector<double>& values = plan.taps[axis].values;
      if (!values.empty()) arrange_taps(axis, Lines<const double>{values.data(), 0}, 1);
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

  // How many units, from this one on, have one lane and lie evenly apart.
  int64 neighbours() const {
    return place_.size() < 2 || plan_.batch.back() > 1 ? 1
                                                       : plan_.batch.end()[-2] - place_.end()[-2];
  }

  // The unit's part of a tensor. Its pitch leads to the next of its neighbours.
  Field field(const Tensor& tensor) const {
    int64 offset = 0;
    for (std::size_t i = 0; i < place_.size(); ++i) offset += place_[i] * tensor.batch_strides[i];
    return {reinterpret_cast<void*>(addresses_[tensor.slot]),
            offset,
            tensor.axis_strides.data(),
            tensor.batch_strides.back(),
            tensor.type,
            false,
            pitch_in(tensor),
            tensor.is_negated};
  }

  // Reads the taps of the unit from the tap tensors, and of its neighbours if it begins a group of
  // several `lines`. Fixed taps were arranged once, by the constructor.
  void load_taps(int64 lines) {
    for (std::size_t axis = 0; axis < taps_.size(); ++axis) {
      const AxisTaps& taps = plan_.taps[axis];
      if (!taps.values.empty()) continue;
      const Field first = field(taps.tensor);
      const int64 sets = first.pitch == 0 ? 1 : lines;
      tap_pitch_ = sets > 1 ? 2 * taps.filter_length : 0;
      arrange_taps(axis, Lines<const Real>{first.at<Real>(), first.pitch}, sets);
    }
  }

  // The distance between the taps of neighbouring lines of a group.
  int64 tap_pitch() const { return tap_pitch_; }

  // The taps of each axis, in the order in which the loops take them.
  const Real* const* taps() const { return tap_lists_.data(); }

 private:
  int64 pitch_in(const Tensor& tensor) const {
    return place_.size() < 2 ? 0 : tensor.batch_strides.end()[-2];
  }

  // Loops::filter makes two sums, and wants the two factors of each term side by side. Going down,
  // the sums are the two bands, so low-pass and high-pass taps are interleaved. Going up, they are
  // the two members of a pair, whose taps are neighbours already.
  template <class Tap>
  void arrange_taps(std::size_t axis, Lines<const Tap> given, int64 sets) {
    const int length = plan_.taps[axis].filter_length;
    taps_[axis].resize((plan_.has_signs ? 4 : sets) * 2 * length);
    Real* to = taps_[axis].data();
    tap_lists_[axis] = to;
    const bool is_up = plan_.direction == Direction::kUp;
    for (int64 set = 0; set < sets; ++set) {
      for (int i = 0; i < 2 * length; ++i) {
        *to++ = static_cast<Real>(given[set][is_up ? i : i % 2 * length + i / 2]);
      }
    }
    // A plan with signs has several axes, and so one set. LevelContext::taps_for() reads these.
    for (int signs = 1; plan_.has_signs && signs < 4; ++signs) {
      for (int i = 0; i < 2 * length; ++i) {
        const int band = is_up ? i / length : i % 2;
        *to++ = signs >> band & 1 ? -taps_[axis][i] : taps_[axis][i];
      }
    }
  }

  const Plan& plan_;
  const std::uintptr_t* addresses_;
  Sizes place_;  // the index along each batch axis
  std::vector<std::vector<Real>> taps_;
  std::vector<const Real*> tap_lists_;
  int64 tap_pitch_ = 0;
};

// Part number `segment`, if `length` indices are cut into `segments` nearly equal parts.
inline Range share_of(int64 length, int64 segment, int64 segments) {
  if (segments == 1) return {0, length};
  const auto border = [&](__int128 i) { return static_cast<int64>(i * length / segments); };
  return {border(segment), border(segment + 1)};
}

}  // namespace ptwt::cpu
