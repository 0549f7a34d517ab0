#include "features/teams/problem.hpp"

#include <algorithm>
#include <stdexcept>

#include "common/algorithms.hpp"
#include "features/columns.hpp"
#include "features/teams/slopes.h"

namespace ptwt::teams {
namespace {

// Every band begins at a multiple of so many elements, and passes may read up to the next one.
constexpr int kAlignment = 4;

// Rounds a pitch up to an odd multiple of the number of threads that work side by side in a band.
// The groups of a warp then use different banks of shared memory.
int64 spread_over_banks(int64 pitch, int threads) {
  const int unit = std::clamp(threads, kAlignment, 16);
  return (ceil_div(pitch, unit) | 1) * unit;
}

// The positions that are read or written in a band of a decimated level, as a parent or as a
// result.
template <class Index>
Span<int64> decimated_extent(const Recipe<Index>& recipe, const Overrun& overrun, int level) {
  const Axis<int64> axis(recipe.band_length(recipe.longest, level), recipe.filter_length,
                         recipe.mode);
  const int history = recipe.filter_length / 2 - 1;
  const int chunk = overrun.chunk(level);
  const int64 zeros = overrun.reads_zeros ? history : 0;
  Span<int64> extent{-zeros, round_up(axis.length, chunk) + zeros};
  if (level < recipe.levels) {
    const int64 pairs = greater(round_up(axis.band_length, chunk) + history,
                                round_up(axis.band_length + history, chunk));
    extent = {lesser<int64>(extent.begin, axis.shift), greater(extent.end, axis.shift + 2 * pairs)};
  }
  return extent;
}

// The same for the MODWT, whose bands all get the same room.
template <class Index>
Span<int64> stationary_extent(const Recipe<Index>& recipe, const Overrun& overrun) {
  Span<int64> extent{0, recipe.longest};
  for (int level = 0; level < recipe.levels; ++level) {
    const Span<Index> span = recipe.stationary_span(recipe.longest, level);
    const int64 step = int64{1} << level;
    const int64 zeros = overrun.reads_zeros ? step * (recipe.filter_length / 2) : 0;
    extent.begin = lesser(extent.begin, span.begin - zeros);
    extent.end = greater(extent.end, span.end + zeros + (overrun.chunk(level) - 1) * step);
  }
  return extent;
}

// Places the bands and the records. The low-pass bands of even and odd levels take turns in the
// first two regions, and so do all packets. The details of the other transforms follow. A forward
// pass of the MODWT is done with one when it makes the next, so there they share a region.
template <class Index>
void lay_out(Recipe<Index>& recipe, const Overrun& overrun, bool is_backward) {
  const bool is_packet = recipe.transform == Transform::kPacket;
  int64 regions[2] = {};
  Sizes before;
  for (int level = 0; level <= recipe.levels; ++level) {
    const Span<int64> extent = recipe.transform == Transform::kModwt
                                   ? stationary_extent(recipe, overrun)
                                   : decimated_extent(recipe, overrun, level);
    before.push_back(round_up(-extent.begin, kAlignment));
    int64 pitch = round_up(before[level] + extent.end, kAlignment);
    if (is_packet && level > 0) pitch = spread_over_banks(pitch, overrun.team >> (level - 1));
    recipe.level[level].pitch = static_cast<Index>(pitch);
    regions[level % 2] = greater(regions[level % 2], is_packet ? pitch << level : pitch);
  }

  const int64 details = regions[0] + regions[1];
  int64 end = details;
  for (int level = 0; level <= recipe.levels; ++level) {
    Level<Index>& own = recipe.level[level];
    own.low = static_cast<Index>(level % 2 * regions[0] + before[level]);
    if (level == 0) continue;
    if (is_packet) {
      own.high = own.low + (own.pitch << (level - 1));
    } else {
      const int64 begin = is_backward || recipe.transform == Transform::kDwt ? end : details;
      own.high = static_cast<Index>(begin + before[level]);
      end = greater(end, begin + own.pitch);
    }
  }
  recipe.records = static_cast<Index>(end);
  end += recipe.band_count() * int64{sizeof(Record<float>) / sizeof(float)};
  recipe.size = static_cast<Index>(spread_over_banks(end, overrun.team));
}

}  // namespace

int64 Problem::phase_count() const {
  return phases == 0 ? 1 : lesser(phases, shape[shape.size() - 2]);
}

int Problem::slot_of(Role role) const {
  int slot = 0;
  for (const Role earlier : {kSignal, kGradient, kTable, kLengths}) {
    if (earlier == role) break;
    slot += strides[earlier].has_value();
  }
  return slot;
}

int Problem::element_bytes(Role role) const {
  if (role == kLengths) return sizeof(int64);
  const bool is_scalar = role == kSignal || (role == kGradient && phases == 0);
  return is_scalar ? scalar_bytes(scalar) : real_bytes(scalar);
}

bool is_taken(const Problem& problem) {
  const auto has_axes = [&](Role role, int beyond_batch) {
    const auto& strides = problem.strides[role];
    return strides ? std::ssize(*strides) + 1 == std::ssize(problem.shape) + beyond_batch
                   : role != kSignal && role != kTable;
  };
  if (problem.shape.size() < (problem.phases == 0 ? 1 : 2) || problem.phases < 0 ||
      any_of(
          problem.shape, [](int64 size) { return size < 1; }) ||
      problem.shortest < 1 || problem.shortest > problem.longest() || problem.levels < 0 ||
      problem.filter_length < 2 || problem.filter_length % 2 != 0 ||
      std::ssize(problem.taps) != (problem.strides[kTaps] ? 0 : 2 * problem.filter_length) ||
      !has_axes(kSignal, 1) || !has_axes(kTable, 2) || !has_axes(kGradient, 1) ||
      !has_axes(kLengths, 0) || !has_axes(kTaps, 2)) {
    throw std::invalid_argument("the problem of features contradicts itself");
  }
  if (problem.levels > kMaxLevels) return false;
  const int64 margins = (int64{problem.filter_length} - 1) << problem.levels;
  return !problem.is_stationary() || margins <= 8 * problem.longest() + 1024;
}

template <class Index>
Recipe<Index> recipe_of(const Problem& problem, const Overrun& overrun) {
  const Columns columns = columns_of(problem.statistics, 0);
  const auto wants = [&](auto... statistics) { return ((columns.of[statistics] >= 0) || ...); };
  const Sizes& table = *problem.strides[kTable];
  const auto mode = static_cast<Mode>(problem.mode);
  Recipe<Index> recipe{
      .transform = static_cast<Transform>(problem.transform),
      // The MODWT takes any length, so periodization has nothing to complete.
      .mode = problem.is_stationary() && mode == Mode::kPeriodization ? Mode::kPeriodic : mode,
      .filter_length = problem.filter_length,
      .levels = problem.levels,
      .shortest = static_cast<Index>(problem.shortest),
      .longest = static_cast<Index>(problem.longest()),
      .omits = problem.omits,
      .is_by_frequency = problem.is_by_frequency,
      .rounding = problem.rounding,
      .columns = columns,
      .column_count = static_cast<int>(problem.statistics.size()),
      .passes = {.entropy = wants(kEntropy),
                 .deviations = wants(kMean, kStd, kSkew, kKurtosis),
                 .shape = wants(kMeanAbs, kMaxAbs, kSkew, kKurtosis),
                 .comparison = any_of(problem.statistics, needs_all_bands)},
      .terms = {.linear = wants(kEnergy),
                .share = wants(kRelativeEnergy, kRms, kEntropy),
                .logarithm = wants(kEntropy),
                .score = wants(kStd, kSkew, kKurtosis),
                .sign = wants(kMeanAbs, kMaxAbs)},
      .band_stride = table[table.size() - 2],
      .column_stride = table.back()};
  lay_out(recipe, overrun, problem.is_backward());
  return recipe;
}

template Recipe<int> recipe_of(const Problem&, const Overrun&);
template Recipe<int64> recipe_of(const Problem&, const Overrun&);

Rows rows_of(const Problem& problem, int64 phase) {
  Rows rows{.count = 1, .shape = {}, .strides = {}, .offsets = {}};
  const int last = static_cast<int>(problem.shape.size()) - 2;
  for (int axis = last; axis >= 0; --axis) {
    const bool has_phases = axis == last && problem.phases != 0;
    const int64 period = has_phases ? problem.phase_count() : 1;
    const int64 size = ceil_div(problem.shape[axis] - (has_phases ? phase : 0), period);
    std::array<int64, kRoles> strides = {};
    bool merges = !rows.shape.empty();
    for (int role = 0; role < kRoles; ++role) {
      const int64 stride = problem.strides[role] ? (*problem.strides[role])[axis] : 0;
      if (has_phases) rows.offsets[role] = phase * stride;
      strides[role] = period * stride;
      merges = merges && strides[role] == rows.strides[role].back() * rows.shape.back();
    }
    rows.count *= size;
    if (merges) {
      rows.shape.back() *= size;
    } else if (size > 1) {
      rows.shape.push_back(size);
      for (int role = 0; role < kRoles; ++role) rows.strides[role].push_back(strides[role]);
    }
  }
  if (rows.shape.empty()) {
    rows.shape = {1};
    rows.strides.fill({0});
  }
  return rows;
}

}  // namespace ptwt::teams
