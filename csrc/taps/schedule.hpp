// Groups the levels of a problem into stages, and puts their work in order. tile.h describes the
// work of one tile.
//
// Often one stage takes all levels. If their halos would fill the tiles, there are several. A stage
// needs the derivative by its approximation, which comes from the coarser ones, and its signal,
// which comes from the finer ones. So the coarser stages first go only up, and then all stages do
// their whole work from the finest on. Each such turn of a stage is a *sweep*. For three stages:
//
//   sweep   stage   reads, beside its details                  writes, beside wanted results
//   0       2       the given approximation                    derivative 1
//   1       1       derivative 1                               derivative 0
//   2       0       the given signal, derivative 0             approximation 0
//   3       1       approximation 0, derivative 1              approximation 1
//   4       2       approximation 1, the given approximation
//
// What lies between two stages is a scratch tensor, of the type in which sums are accumulated.
#pragma once

#include "taps/tiling.hpp"

namespace ptwt::taps {

// Which of the two maps is wanted beside the gradients of the taps. ptwt_fast/_cascade/gradients.py
// has the same list.
enum class Wanted { kNeither, kUp, kDown };

// A size of tile that a back end offers.
struct TileOption {
  int room;     // in elements of one row
  double cost;  // of the same work, relative to the other options
};

struct Sweep {
  Stage stage;
  Tiling tiling;
  std::size_t option;
  // The signal is absent if the sweep goes only up. Bands are in the order of Step::bands.
  std::optional<Operand> signal;
  std::vector<Operand> bands;
  std::optional<Operand> signal_result;
  std::vector<std::optional<Operand>> band_results;
};

// The slots of a plan are those of the problem, the gradient of each tap tensor, the results of the
// wanted map, and the scratch.
struct Schedule {
  std::vector<Sweep> sweeps;
  int given_slots;
  Sizes scratch_sizes;
  std::vector<std::pair<int, int64>> result_sizes;  // the slot and size of each result of the map

  bool is_scratch(const Operand& operand) const { return operand.slot >= given_slots; }
  // Returns the slot for the gradient of the taps of axes[a].
  int gradient_slot(int a) const {
    const Stage& stage = sweeps[0].stage;
    return stage.axes[a].tap_slot + stage.axis_count();
  }
};

// Returns whether the kernels can take the problem: it has up to three axes, whose filters have one
// length, and come from tensors with the same strides.
bool is_regular(const Problem& problem);

// Returns the strides of every tensor that a schedule may use. The batch is merged for all of them.
std::vector<Operand> possible_operands(const Problem& problem, const Layout& layout);

// Returns the schedule of least work, or nothing if tiles do not suit the problem. Each stage after
// the first is charged `stage_cost` elements for the whole batch.
std::optional<Schedule> make_schedule(const Problem& problem, const Layout& layout, Wanted wanted,
                                      const std::vector<TileOption>& options, bool pads,
                                      double stage_cost);

}  // namespace ptwt::taps
