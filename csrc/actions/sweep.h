// A *sweep* applies an action to bands that lie in memory, and `totals` adds up partial sums. Both
// back ends run this code. action.h explains actions.
//
// WHICH PROBLEMS. Bands that a chain has allocated: float32 or float64, real or complex. They are
// dense, in the order (outer instances, coefficients, lanes, parts). So the coefficients of one
// instance lie evenly spaced, whatever the number of axes is. The CPU takes no lanes.
//
// WHO OWNS WHAT. Each band of each instance is cut into *pieces*, all but the last of one length. A
// *crew* takes one piece at a time, and writes its partial sum. On the GPU a crew is a warp, and on
// the CPU a thread. A crew has these loops over the indices from 0 up to a count:
//
//   for_each(count, load, use)   calls use(i, load(i)) for each index, in one of its threads
//   for_each_if(count, load, test, use)   does so where test(load(i)) holds, which it asks once
//   map(count, load, use)        is for_each(), where no call depends on another's stores
//   sum(count, load, use)        is map(), and returns the sum of what this thread's use() returned
//
// The loads are apart from their use so that a GPU thread can have several of them in flight.
//
// EXAMPLE. Bands of 600 and 2051 coefficients, in pieces of up to 1024, have 1 and 3 pieces. So an
// instance has 4, and piece 10 is number 2 of instance 2. That is the middle piece of the second
// band: its coefficients 1024 to 2047. With lanes, the same piece of neighbouring lanes has
// neighbouring numbers, because it lies in the same memory.
#pragma once

#include "actions/action.h"
#include "cuda/device/arguments.h"

namespace ptwt::actions {

// A kernel's parameters have room for so many bands. Jobs with more are left to their composition.
constexpr int kMaxBands = 64;

// The instances of a chain. Instance number s is lane s % lanes of the outer instance s / lanes.
struct Instances {
  int count;
  Divisor lanes;

  // The coefficients of one instance, in a band that has `size` of them for each. Without lanes,
  // the compiler knows their stride.
  template <class Real, int kParts, bool kHasLanes = true>
  PTWT_INLINE Series<Real, kParts> series(void* band, int size, int instance) const {
    const int lane = kHasLanes ? lanes.pop(instance) : 0;
    const int stride = (kHasLanes ? static_cast<int>(lanes.value) : 1) * kParts;
    return {static_cast<Real*>(band) + (int64{instance} * (size * stride) + lane * kParts), stride};
  }
};

struct SweptBand {
  void* data;  // the action's results overwrite its inputs
  void* companion;
  double number;  // the band's factor of the parameter
  int column;     // in the table of parameters
  int size;
  int first_piece;  // among the pieces of one instance
  int pieces;
};

struct SweepArguments {
  Instances instances;
  Divisor pieces;  // of one instance
  int piece_size;
  void* partials;  // band after band, each in the order (instance, piece)
  Table table;
  double option;
  int bands;
  SweptBand band[kMaxBands];

  PTWT_INLINE int tasks() const { return instances.count * static_cast<int>(pieces.value); }
};

template <class Real, int kParts, bool kHasLanes, class AnyAction, class Crew>
PTWT_INLINE void sweep_piece(const Crew& crew, const SweepArguments& arguments, int task) {
  // Find the piece. The last bands have the most.
  const int lane = arguments.instances.lanes.pop(task);
  int piece = arguments.pieces.pop(task), index = arguments.bands - 1;
  const int instance = task * static_cast<int>(arguments.instances.lanes.value) + lane;
  while (piece < arguments.band[index].first_piece) --index;
  const SweptBand& band = arguments.band[index];
  piece -= band.first_piece;
  const int first = piece * arguments.piece_size;
  const auto series = [&](void* data) {
    auto all = arguments.instances.series<Real, kParts, kHasLanes>(data, band.size, instance);
    all.data += first * all.stride;
    return all;
  };

  struct Loaded {
    Number<Real, kParts> value, companion;
  };
  const auto values = series(band.data);
  const auto companions = AnyAction::kReadsCompanion ? series(band.companion) : values;
  const Real parameter = arguments.table.parameter<Real>(band.number, instance, band.column);
  const Real option = arguments.option;
  const auto load = [=](int i) { return Loaded{values[i], companions[i]}; };
  const auto use = [=](int i, Loaded loaded) {
    const auto outcome = AnyAction::apply(loaded.value, loaded.companion, parameter, option);
    if constexpr (AnyAction::kStores) values.set(i, outcome.coefficient);
    return outcome.term;
  };

  const int count = lesser(arguments.piece_size, band.size - first);
  if constexpr (AnyAction::kSums) {
    const Real sum = crew.total(crew.sum(count, load, use));
    const int place = band.first_piece * arguments.instances.count + instance * band.pieces + piece;
    if (crew.is_leader()) static_cast<Real*>(arguments.partials)[place] = sum;
  } else {
    crew.map(count, load, use);
  }
}

struct SummedBand {
  void* partials;  // `count` for each instance
  int count;
  double number;  // the factor of the band's sum
};

// The result has a sum for each instance and band. If the bands are *joined*, it has one for each
// instance.
struct TotalsArguments {
  int instances;
  int bands;
  bool are_joined;
  void* result;
  SummedBand band[kMaxBands];

  PTWT_INLINE int tasks() const { return are_joined ? instances : instances * bands; }
};

// Makes one entry of the result.
template <class Real, class Crew>
PTWT_INLINE void add_up(const Crew& crew, const TotalsArguments& arguments, int task) {
  const int width = arguments.are_joined ? 1 : arguments.bands;
  const int instance = task / width, first = task % width;
  typename Crew::Sum sum = 0;
  for (int i = first; i < (arguments.are_joined ? arguments.bands : first + 1); ++i) {
    const SummedBand& band = arguments.band[i];
    const Real* partials = static_cast<const Real*>(band.partials) + int64{instance} * band.count;
    sum += static_cast<Real>(band.number) *
           crew.sum(
               band.count, [=](int j) { return partials[j]; }, [](int, Real part) { return part; });
  }
  sum = crew.total(sum);
  if (crew.is_leader()) static_cast<Real*>(arguments.result)[task] = sum;
}

}  // namespace ptwt::actions
