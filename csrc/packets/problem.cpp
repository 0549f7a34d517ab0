#include "packets/problem.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <stdexcept>

namespace ptwt {
namespace {

constexpr int kMaxPathBits = 62;
constexpr int kSignalSlot = 0;
constexpr int kStackedSlot = 1;
constexpr int kFirstTapSlot = 2;

int axis_count(const Problem& problem) { return static_cast<int>(problem.filters.size()); }

// The same problem with one level, whose bands all have the same strides.
Problem one_level(Problem problem, const Sizes& signal_strides, const Sizes& band_strides) {
  problem.levels = 1;
  problem.strides.assign(1 + (std::size_t{1} << problem.filters.size()), band_strides);
  problem.strides[0] = signal_strides;
  return problem;
}

// Whether the order lists each band of a level once, if it lists any.
bool fits(const BandOrder& order, std::size_t bands) {
  std::vector<int> all(order.digits.size());
  std::iota(all.begin(), all.end(), 0);
  return (all.empty() || all.size() == bands) &&
         (order.negated.empty() || order.negated.size() == bands) &&
         std::is_permutation(all.begin(), all.end(), order.digits.begin());
}

}  // namespace

bool BandOrder::has_signs() const {
  return std::find(negated.begin(), negated.end(), true) != negated.end();
}

bool BandOrder::is_separable() const {
  for (unsigned band = 0; band < digits.size(); ++band) {
    const unsigned lowest_bit = band & -band;
    if (std::popcount<unsigned>(digits[band]) != std::popcount(band) ||
        digits[band] != (digits[lowest_bit] | digits[band - lowest_bit])) {
      return false;
    }
  }
  return true;
}

int64 Pass::child_offset(int64 child) const {
  const int count = axis_count(first_level);
  int64 index = 0;

  // In frequency order a path is a Gray code: each bit of its place is the parity of the path so
  // far. So `parity` has a bit for each axis.
  int parity = parities;
  for (int later = levels - 1; later >= 0; --later) {
    const int band = static_cast<int>(child >> later * count) & ((1 << count) - 1);
    parity ^= band;
    if (by_frequency) {
      for (int bit = 0; bit < count; ++bit)
        index |= int64{parity >> bit & 1} << (depth * bit + later);
    } else {
      index |= int64{order.digit(band)}
               << (order.last_level_first ? depth - 1 - later : later) * count;
    }
  }
  return index * band_stride;
}

bool Pass::is_negated(int64 child) const {
  const int count = axis_count(first_level);
  bool sign = false;
  for (int level = 0; level < levels && order.has_signs(); ++level) {
    sign ^= order.negated[child >> level * count & ((1 << count) - 1)];
  }
  return sign;
}

int Pass::bit_of(int axis) const {
  const auto& filters = first_level.filters;
  const auto has_axis = [&](const AxisFilter& filter) { return filter.axis == axis; };
  return static_cast<int>(std::find_if(filters.rbegin(), filters.rend(), has_axis) -
                          filters.rbegin());
}

int64 Pass::path_offset(int axis, int64 path) const {
  const int count = axis_count(first_level);
  int64 child = 0;
  for (int level = 0; level < levels; ++level) {
    child |= (path >> level & 1) << (level * count + bit_of(axis));
  }
  // The children of an odd parent do not begin with child 0. One of the axes accounts for that.
  return child_offset(child) - (bit_of(axis) == 0 ? 0 : child_offset(0));
}

std::vector<Place> Pass::places() const {
  std::vector<Place> all(first_level.strides.size(), children);
  all[0] = parents;
  int tap_slot = kFirstTapSlot;
  for (const AxisFilter& filter : first_level.filters) {
    if (filter.taps.empty()) all.push_back({.slot = tap_slot++, .byte_offset = 0});
  }
  return all;
}

std::vector<Place> Pass::places_of_bands() const {
  std::vector<Place> all = places();
  for (int band = 0; band < 1 << axis_count(first_level); ++band) {
    all[1 + band].byte_offset += child_offset(band) * scalar_bytes(first_level.scalar);
  }
  return all;
}

PacketLayout::PacketLayout(const PacketProblem& problem) : problem_(problem) {
  const Problem& cascade = problem.cascade;
  if (cascade.strides.size() != 2 || cascade.direction == Direction::kCorrelate ||
      cascade.levels < 1 || std::ssize(cascade.filters) * cascade.levels > kMaxPathBits ||
      cascade.filters.size() > 30 ||
      !fits(problem.order, std::size_t{1} << cascade.filters.size())) {
    throw std::invalid_argument("cannot plan the transform: these are not packets");
  }
  const Problem first = one_level(cascade, cascade.strides[0], cascade.strides[1]);
  const Layout layout(first);
  given_slots_ = kFirstTapSlot + layout.given_slots() - static_cast<int>(first.strides.size());
  outer_axes_ =
      std::find(cascade.axis_order.begin(), cascade.axis_order.end(), layout.axes()[0].axis()) -
      cascade.axis_order.begin();
}

Sizes PacketLayout::band_shape(int depth) const {
  Sizes shape = problem_.cascade.shape;
  for (const AxisFilter& filter : problem_.cascade.filters) {
    int64& length = shape[filter.axis];
    for (int level = 0; level < depth; ++level) {
      length = Axis<int64>(length, filter.filter_length, filter.mode).band_length;
    }
  }
  return shape;
}

int64 PacketLayout::elements(int depth) const {
  return count_of(band_shape(depth)) << (depth * axis_count(problem_.cascade));
}

Stack PacketLayout::stack(int depth, int turn) const {
  const Problem& cascade = problem_.cascade;
  if (depth == 0) return {kSignalSlot, depth, cascade.strides[0], 0};
  if (depth == cascade.levels) {
    return {kStackedSlot, depth, cascade.strides[1], problem_.band_stride};
  }

  // A stack in scratch is dense, with its band axis just outside the transformed axes.
  const Sizes shape = band_shape(depth);
  Stack dense{.slot = given_slots_ + turn % 2, .depth = depth, .strides = shape};
  int64 size = 1;
  for (std::size_t i = shape.size(); i-- > 0;) {
    dense.strides[cascade.axis_order[i]] = size;
    size *= shape[cascade.axis_order[i]];
    if (i == outer_axes_) {
      dense.band_stride = size;
      size <<= depth * axis_count(cascade);
    }
  }
  return dense;
}

std::vector<Pass> PacketLayout::passes(const Stack& parents, const Stack& children) const {
  Problem problem = problem_.cascade;
  problem.shape = band_shape(parents.depth);
  const int count = axis_count(problem);
  const int levels = children.depth - parents.depth;
  const bool has_parities = problem_.by_frequency && parents.depth > 0;

  // Make the parents batch axes. add_axis() adds one with 2^size_bits indices, along which the
  // parents lie 2^parent_bits bands apart, and their children 2^child_bits.
  Sizes strides[2] = {parents.strides, children.strides};
  const std::size_t rank = problem.shape.size();
  const auto add_axis = [&](int size_bits, int parent_bits, int child_bits) {
    const std::size_t axis = problem.shape.size();
    problem.axis_order.insert(problem.axis_order.begin() + outer_axes_ + (axis - rank), axis);
    problem.shape.push_back(int64{1} << size_bits);
    strides[0].push_back(parents.band_stride << parent_bits);
    strides[1].push_back(children.band_stride << child_bits);
    for (AxisFilter& filter : problem.filters) filter.tap_strides.push_back(0);
  };

  // Without parities, one axis runs over all parents. With them, each transformed axis gets one
  // that runs over every second parent along it.
  if (!has_parities) {
    add_axis(parents.depth * count, 0, problem_.order.last_level_first ? 0 : levels * count);
  }
  for (int bit = count - 1; has_parities && bit >= 0; --bit) {
    add_axis(parents.depth - 1, parents.depth * bit + 1, children.depth * bit + levels + 1);
  }

  // Make a pass for each combination of parities. An odd parent lies half a stride after an even
  // one, and so do its children.
  std::vector<Pass> all;
  for (int parities = 0; parities < (has_parities ? 1 << count : 1); ++parities) {
    const auto place = [&](int slot, const Sizes& own) {
      int64 offset = 0;
      for (int i = 0; i < count; ++i) {
        if (parities >> (count - 1 - i) & 1) offset += own[rank + i] / 2;
      }
      return Place{slot, offset * scalar_bytes(problem.scalar)};
    };
    all.push_back({.first_level = one_level(problem, strides[0], strides[1]),
                   .levels = levels,
                   .band_stride = children.band_stride,
                   .by_frequency = problem_.by_frequency,
                   .order = problem_.order,
                   .depth = children.depth,
                   .parities = parities,
                   .parents = place(parents.slot, strides[0]),
                   .children = place(children.slot, strides[1])});
  }
  return all;
}

}  // namespace ptwt
