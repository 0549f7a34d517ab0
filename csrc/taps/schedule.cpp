// Chooses the stages of a problem, and connects their sweeps. schedule.hpp describes both.
#include "taps/schedule.hpp"

#include <limits>

#include "common/algorithms.hpp"

namespace ptwt::taps {
namespace {

// A sweep that goes only up takes this part of the work of a whole one.
constexpr double kWorkOfWayUp = 0.5;
// If halos make the tiles of an axis level this many times its size, it is cheaper to work on one
// level and axis at a time, through memory.
constexpr double kMostWaste = 3;

// Returns the shape of the signal, followed by that of the bands of each level.
std::vector<Sizes> shapes_of(const Problem& problem) {
  std::vector<Sizes> shapes(problem.levels + 1, problem.shape);
  for (int level = 1; !problem.start_level && level <= problem.levels; ++level) {
    for (const AxisFilter& filter : problem.filters) {
      shapes[level][filter.axis] =
          Axis<int64>(shapes[level - 1][filter.axis], filter.filter_length, filter.mode)
              .band_length;
    }
  }
  return shapes;
}

// Returns a sweep for each stage, from the finest on, without their operands.
std::vector<Sweep> choose_stages(const Problem& problem, const Layout& layout,
                                 const std::vector<TileOption>& options, bool pads,
                                 double stage_cost) {
  const std::vector<Sizes> shapes = shapes_of(problem);
  const int axes = static_cast<int>(layout.axes().size());
  const int most_levels = lesser(kMaxPasses / axes, (kMaxBands - 1) / ((1 << axes) - 1));
  double rows = static_cast<double>(count_of(problem.shape));
  for (const AxisFilter& filter : problem.filters) rows /= problem.shape[filter.axis];

  // first[i] begins the cheapest way through the levels after the i finest, and cost[i] is its
  // cost.
  std::vector<std::optional<Sweep>> first(problem.levels);
  std::vector<double> cost(problem.levels, std::numeric_limits<double>::infinity());
  cost.push_back(0);
  for (int finer = problem.levels - 1; finer >= 0; --finer) {
    Stage stage{.axes = layout.axes(), .shape = shapes[finer], .finer = finer};
    if (problem.start_level) stage.start_level = *problem.start_level + finer;
    for (stage.levels = 1; stage.levels <= lesser(most_levels, problem.levels - finer);
         ++stage.levels) {
      for (std::size_t option = 0; option < options.size(); ++option) {
        const auto tiling = best_tiling(stage, options[option].room, pads);
        if (!tiling) continue;
        double waste = static_cast<double>(tiling->tiles);
        for (int a = 0; a < axes; ++a) {
          waste *= 1.0 * tiling->layout.buffer[0].length[a] / stage.shape[stage.axes[a].axis()];
        }
        double own = rows * tiling->work * options[option].cost;
        if (finer > 0) own += kWorkOfWayUp * own + stage_cost;
        if (waste <= kMostWaste && own + cost[finer + stage.levels] < cost[finer]) {
          cost[finer] = own + cost[finer + stage.levels];
          first[finer] = Sweep{.stage = stage, .tiling = *tiling, .option = option};
        }
      }
    }
  }

  std::vector<Sweep> stages;
  for (int finer = 0; finer < problem.levels && first[finer]; finer += stages.back().stage.levels) {
    stages.push_back(*first[finer]);
  }
  return stages;
}

}  // namespace

bool is_regular(const Problem& problem) {
  const AxisFilter& first = problem.filters[0];
  return std::ssize(problem.filters) <= kMaxAxes &&
         all_of(problem.filters, [&](const AxisFilter& filter) {
           return filter.taps.empty() && filter.filter_length == first.filter_length &&
                  filter.tap_strides == first.tap_strides &&
                  problem.shape[filter.axis] <= kLongest / 2;
         });
}

std::vector<Operand> possible_operands(const Problem& problem, const Layout& layout) {
  std::vector<Operand> operands;
  for (const Sizes& strides : problem.strides) operands.push_back({-1, strides});
  for (const Sizes& shape : shapes_of(problem))
    operands.push_back({-1, layout.dense_strides(shape)});
  return operands;
}

std::optional<Schedule> make_schedule(const Problem& problem, const Layout& layout, Wanted wanted,
                                      const std::vector<TileOption>& options, bool pads,
                                      double stage_cost) {
  std::vector<Sweep> stages = choose_stages(problem, layout, options, pads, stage_cost);
  if (stages.empty()) return std::nullopt;
  const std::vector<Sizes> shapes = shapes_of(problem);
  const int axes = static_cast<int>(layout.axes().size());
  const int bands = static_cast<int>(problem.strides.size()) - 1;
  const int first_result = layout.given_slots() + axes;
  const int results = wanted == Wanted::kUp ? 1 : wanted == Wanted::kDown ? bands : 0;
  Schedule schedule{.given_slots = first_result + results};

  // Scratch tensor s + 1 has the derivative by the approximation of stage s. The approximation
  // itself goes to tensor s, whose derivative the stage before has used up.
  if (stages.size() > 1) schedule.scratch_sizes.resize(stages.size());
  const auto scratch = [&](std::size_t number, int level) {
    schedule.scratch_sizes[number] =
        greater(schedule.scratch_sizes[number], count_of(shapes[level]));
    return Operand{schedule.given_slots + static_cast<int>(number),
                   layout.dense_strides(shapes[level])};
  };
  const auto add_band = [&](Sweep& sweep, const Operand& band, int level) {
    sweep.bands.push_back(band);
    sweep.band_results.emplace_back();
    if (wanted != Wanted::kDown) return;
    sweep.band_results.back() = {first_result + band.slot - 1, layout.dense_strides(shapes[level])};
    schedule.result_sizes.emplace_back(sweep.band_results.back()->slot, count_of(shapes[level]));
  };

  for (std::size_t s = 0; s < stages.size(); ++s) {
    Sweep& sweep = stages[s];
    const int finer = sweep.stage.finer;
    const int last = finer + sweep.stage.levels;
    sweep.signal = s == 0 ? layout.given(0) : scratch(s - 1, finer);
    if (last == problem.levels) {
      add_band(sweep, layout.given(1), last);
    } else {
      sweep.bands.push_back(scratch(s + 1, last));
      sweep.band_results.emplace_back(scratch(s, last));
    }
    for (int level = last; level > finer; --level) {
      for (const Operand& detail : layout.details(level)) add_band(sweep, detail, level);
    }
  }
  if (wanted == Wanted::kUp) {
    stages[0].signal_result = {first_result, layout.dense_strides(problem.shape)};
    schedule.result_sizes.emplace_back(first_result, count_of(problem.shape));
  }

  for (std::size_t s = stages.size() - 1; s > 0; --s) {
    Sweep& way_up = schedule.sweeps.emplace_back(stages[s]);
    way_up.signal.reset();
    way_up.band_results.assign(way_up.bands.size(), std::nullopt);
    way_up.signal_result = stages[s - 1].bands[0];
  }
  schedule.sweeps.insert(schedule.sweeps.end(), stages.begin(), stages.end());
  return schedule;
}

}  // namespace ptwt::taps
