// Tools for the planners of all families: naming a kernel's instantiation, and filling its
// parameters for one part of a step.
#pragma once

#include <bit>
#include <cstring>
#include <string>

#include "cuda/device/position_table.h"
#include "cuda/host/step.hpp"

namespace ptwt {

inline Divisor make_divisor(int64 value) {
  const auto shift = static_cast<unsigned>(std::bit_width(static_cast<uint64>(value - 1)));
  return {.value = static_cast<unsigned>(value),
          .multiplier = static_cast<unsigned>(
              ceil_div(uint64{1} << (31 + shift), static_cast<uint64>(value))),
          .shift = shift};
}

// Returns the name that the kernels have for a type.
inline std::string type_name(ScalarType type) {
  constexpr const char* kNames[] = {"ptwt::Half", "ptwt::BFloat16", "float", "double"};
  return kNames[static_cast<int>(type)];
}

// Spells out a template's instantiation. For example, instantiate("Filter", 8, 2, false) returns
// "ptwt::Filter<8, 2, false>".
template <class... Arguments>
std::string instantiate(const std::string& name, const Arguments&... arguments) {
  const auto spell = []<class T>(const T& argument) -> std::string {
    if constexpr (std::is_same_v<T, ScalarType>) {
      return type_name(argument);
    } else if constexpr (std::is_same_v<T, bool>) {
      return argument ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      return std::to_string(argument);
    } else {
      return argument;
    }
  };
  std::string list;
  ((list += (list.empty() ? "" : ", ") + spell(arguments)), ...);
  return "ptwt::" + name + "<" + list + ">";
}

inline std::string filter_type(const FilteredAxis& axis, int pairs) {
  return instantiate("Filter", axis.filter->filter_length, pairs, axis.taps_in_memory());
}

// Returns how many lanes a block should take. The GPU reads memory in sectors of 32 bytes, and the
// lanes fill two of them if the data has that many.
inline int widest_lanes(const Step& step, const Part& part) {
  const int64 most = 64 / scalar_bytes(step.scalar);
  return static_cast<int>(std::bit_ceil(static_cast<uint64>(lesser(part.lanes.size, most))));
}

// Returns the number of lanes to try if `lanes` did not fit, or 0 if there is none. It is never 1,
// because a kernel that is compiled for one lane takes the data to have no others.
inline int fewer_lanes(int lanes) {
  return lanes > 2 ? static_cast<int>(std::bit_floor(lanes - 1u)) : 0;
}

// Returns all the pairs that a level makes along an axis. Going up, these are the pairs that hold a
// sample, without those that lie wholly in a margin.
inline PairRange pairs_of(const Axis<int>& axis, bool is_down) {
  if (is_down) return {0, axis.band_length};
  return {axis.pair_of(0), axis.pair_of(axis.length - 1) - axis.pair_of(0) + 1};
}

// Returns how many blocks fit on a multiprocessor if each thread needs so many registers.
inline int resident_blocks(int registers, int threads) {
  constexpr int kRegistersPerMultiprocessor = 65536;
  // Each quarter of a multiprocessor has its own registers, and hands them out in eights.
  const int warps = 4 * (kRegistersPerMultiprocessor / 4 / 32 / round_up(registers, 8));
  return greater(lesser(warps, 40) / (threads / 32), 1);
}

// Returns whether a kernel's parameters have room for its struct and for so many pairs of filters.
template <class Arguments>
bool has_room_for_taps(const Step& step, int pairs) {
  constexpr std::size_t kParameterBytes = 4096;
  const std::size_t pair_bytes = step.axes[0].filter->taps.size() * real_bytes(step.scalar);
  return sizeof(Arguments) + greater<std::size_t>(pairs * pair_bytes, 16) <= kParameterBytes;
}

// Collects the parameters of one launch. The first is the struct `arguments`, and a TapValues
// follows for each call of bind_taps() or skip_taps(). A planner sets the struct's plain members
// itself, binds its views, and ends with finish().
template <class Arguments>
class LaunchBuilder {
 public:
  Arguments arguments{};

  LaunchBuilder(const Step& step, const Part& part) : step_(step), part_(part) {
    append(sizeof(Arguments));
  }

  // Points a view in `arguments` at an operand. The kernel moves up to `vector` elements of it at
  // once, so the launcher will check that its address is aligned for that.
  template <class Stride, int kAxes>
  void bind(View<Stride, kAxes>& view, const Operand& operand, int vector = 1) {
    bind_outer(view, operand.slot, operand.strides, scalar_bytes(step_.scalar_of(operand)));
    patches_.back().alignment *= vector;
    view.item_stride = part_.items.stride(operand.strides);
    view.lane_stride = part_.lanes.stride(operand.strides);
    Stride* stride = view.stride + (kAxes - step_.axes.size());
    for (const FilteredAxis& axis : step_.axes) {
      *stride++ = static_cast<Stride>(operand.strides[axis.axis()]);
    }
  }

  // Adds the kernel's next TapValues parameter, which has room for `capacity` taps of each band.
  void bind_taps(TapView& view, const FilteredAxis& axis, int capacity) {
    const int bytes = real_bytes(step_.scalar);
    if (axis.taps_in_memory()) {
      bind_outer(view, axis.tap_slot, axis.filter->tap_strides, bytes);
      return skip_taps(1);
    }
    char* to = append(2 * capacity * bytes);
    for (const double tap : axis.filter->taps) {
      const auto rounded = static_cast<float>(tap);
      std::memcpy(to, bytes == 8 ? static_cast<const void*>(&tap) : &rounded, bytes);
      to += bytes;
    }
  }

  // Adds a TapValues parameter that the kernel does not read.
  void skip_taps(int count) { append(count * real_bytes(step_.scalar)); }

  // Fills arguments.batch and returns the number of blocks. A block takes `lanes` lanes, up to
  // `most_items` items, and one of the `tiles` pieces of the transformed axes.
  int64 bind_batch(int lanes, int most_items, int64 tiles, const DeviceLimits& limits) {
    const int64 lane_blocks = ceil_div(part_.lanes.size, lanes);
    const int64 blocks_per_item = part_.outer_count() * tiles * lane_blocks;
    // A small problem is spread over all multiprocessors before blocks take more items.
    const int64 to_fill = ceil_div(part_.items.size * blocks_per_item, 2 * limits.multiprocessors);
    const int64 items = lesser(lesser<int64>(most_items, to_fill), part_.items.size);
    const int64 item_blocks = ceil_div(part_.items.size, items);
    arguments.batch = {.items = static_cast<int>(part_.items.size),
                       .lanes = static_cast<int>(part_.lanes.size),
                       .items_per_block = static_cast<int>(items),
                       .lane_blocks = make_divisor(lane_blocks),
                       .item_blocks = make_divisor(item_blocks),
                       .outer_minor = make_divisor(part_.outer[1].size),
                       .is_backwards = step_.is_backwards};
    return item_blocks * blocks_per_item;
  }

  // Adds the parameters to a launch whose other members the planner has set.
  Launch finish(Launch launch) {
    std::memcpy(parameters_.data(), &arguments, sizeof(Arguments));
    launch.parameters = std::move(parameters_);
    launch.parameter_positions = std::move(positions_);
    launch.patches = std::move(patches_);
    return launch;
  }

  // Sets a view's outer strides, and notes where its address has to be patched in.
  template <class AnyView>
  void bind_outer(AnyView& view, int slot, const Sizes& strides, int element_bytes) {
    const auto position = reinterpret_cast<char*>(&view.data) - reinterpret_cast<char*>(&arguments);
    patches_.push_back({.position = static_cast<std::size_t>(position),
                        .slot = slot,
                        .byte_offset = part_.offset(strides) * element_bytes,
                        .alignment = element_bytes});
    for (int i = 0; i < kOuterAxes; ++i) view.outer_stride[i] = part_.outer[i].stride(strides);
  }

 private:
  char* append(std::size_t bytes) {
    positions_.push_back(round_up(parameters_.size(), 8));
    parameters_.resize(positions_.back() + bytes);
    return parameters_.data() + positions_.back();
  }

  const Step& step_;
  const Part& part_;
  std::vector<char> parameters_;
  std::vector<std::size_t> positions_;
  std::vector<Patch> patches_;
};

}  // namespace ptwt
