// Plans the kernels of estimate.h for both back ends. arguments.h describes the method.
#include "shrink/plan.hpp"

#include <cmath>
#include <cstdlib>
#include <stdexcept>

#include "actions/shared_call.hpp"
#include "cuda/host/launch_builder.hpp"
#include "shrink/noise/arguments.h"
#include "shrink/noise/kernels.hpp"

namespace ptwt::shrink {
namespace {

using actions::SharedCall;

// These are the constants of noise.py and coarse.py that shape the model.
constexpr int kRoundingInEpsilons = 4;
constexpr int kLeastPatch = 4;
constexpr int kFlatBox[kMaxFusedAxes] = {256, 16, 6};

// An instance of fewer values is done sooner by one block than in the rounds of several.
constexpr int kFewestValuesForRounds = 1 << 19;

int axis_count(const Problem& problem) { return static_cast<int>(problem.filters.size()); }
int parts_of(const Problem& problem) { return problem.shape.size() - axis_count(problem) - 1; }
int64 lanes_of(const Problem& problem) { return problem.shape[axis_count(problem) + 1]; }

actions::Instances instances_of(const Problem& problem) {
  return {static_cast<int>(problem.shape[0] * lanes_of(problem)), make_divisor(lanes_of(problem))};
}

// The coefficients that an instance has in a band of this level. Level 0 is the signal.
int64 band_size(const Problem& problem, int level) {
  int64 size = 1;
  for (const AxisFilter& filter : problem.filters) {
    int64 length = problem.shape[filter.axis];
    for (int i = 0; i < level; ++i) {
      length = Axis<int64>(length, filter.filter_length, filter.mode).band_length;
    }
    size *= length;
  }
  return size;
}

Grid grid_of(const Box& box) {
  const int* width = box.width;
  return {.length = {width[kZ], width[kY], width[kX]},
          .lines = width[kZ] * width[kY],
          .width = make_divisor(greater(width[kX], 1)),
          .height = make_divisor(width[kY])};
}

// No coefficient of level 1 is more than so many times as large as the values, along this axis.
double largest_gain(const AxisFilter& filter, const Axis<int>& axis) {
  double sums[2] = {};
  for (int i = 0; i < 2 * filter.filter_length; ++i) {
    sums[i / filter.filter_length] += std::abs(filter.taps[i]);
  }
  return greater(sums[0], sums[1]) * (axis.extrapolates ? 3 + 2 * filter.filter_length : 1);
}

// Whether 32 bits count through one instance, in the signal and in all bands.
bool is_countable(const Problem& problem) {
  int64 furthest = 0;
  for (const AxisFilter& filter : problem.filters) {
    furthest += (problem.shape[filter.axis] - 1) * std::abs(problem.strides[0][filter.axis]);
  }
  const int64 largest =
      std::max({band_size(problem, 0), band_size(problem, 1), band_size(problem, problem.levels)});
  return furthest <= kMaxCount && largest * lanes_of(problem) * parts_of(problem) <= kMaxCount &&
         problem.shape[0] * lanes_of(problem) <= kMaxCount;
}

std::optional<SharedCall<EstimateArguments>> estimate_call(const Problem& problem,
                                                           const ActionProblem& action,
                                                           const NoiseProblem& noise, int run) {
  const Layout layout(problem);
  const int bands = layout.given_slots() - 2, bytes = real_bytes(problem.scalar);
  action.check(bands + 1);
  if (bands >= actions::kMaxBands || bytes != scalar_bytes(problem.scalar)) {
    throw std::invalid_argument("the estimate does not take these bands");
  }
  if (!is_countable(problem)) return std::nullopt;

  // Describe the instances and the bands.
  const int table_slot = layout.given_slots();
  SharedCall<EstimateArguments> call{.given_slots = table_slot + 6};
  EstimateArguments& arguments = call.arguments;
  const NoiseModel& model = arguments.model = noise_model(problem, noise, run);
  arguments.instances = instances_of(problem);
  arguments.outer_stride = problem.strides[0][0];
  arguments.lane_stride = problem.strides[0][axis_count(problem) + 1];
  call.bind(arguments.signal, 0, bytes);
  for (int i = 0; i <= bands; ++i) {
    EstimatedBand& band = i == 0 ? arguments.approximation : arguments.detail[i - 1];
    const int level = problem.levels - greater(i - 1, 0) / model.bands_per_level;
    band = {.gain = action.numbers[i], .size = static_cast<int>(band_size(problem, level))};
    call.bind(band.data, 1 + i, bytes);
  }

  // Bind what this kind of estimate reads and writes.
  arguments.given_sigma = action.unbound_table();
  if (action.table) call.bind(arguments.given_sigma.data, table_slot, bytes);
  call.bind(arguments.finest_approximation, table_slot + 1, bytes);
  if (noise.estimates) call.bind(arguments.sigma, table_slot + 2, bytes);
  if (noise.is_bayesian) call.bind(arguments.thresholds, table_slot + 3, bytes);
  if (noise.is_bayesian && noise.is_differentiated)
    call.bind(arguments.slopes, table_slot + 4, bytes);
  if (noise.estimates && noise.is_differentiated)
    call.bind(arguments.pivots, table_slot + 5, bytes);
  const int64 words = int64{arguments.instances.count} * model.mark_words();
  call.bind_scratch(arguments.marks, ceil_div(words * int{sizeof(unsigned)}, bytes), bytes);
  return call;
}

// The most passes that an estimate can take, and one round more, which finishes the last pass.
int most_rounds(const Problem& problem, const NoiseProblem& noise) {
  const int narrowings = 1 + ceil_div(8 * real_bytes(problem.scalar) - 1, kBinBitsOfBands);
  const int of_values = 3;                                        // values, mark and erode
  const int of_sigma = 3 + narrowings + noise.is_differentiated;  // details, middle and spikes
  const int of_bayes = 4;  // the finest band's energy, two for the share, and the other energies
  return of_values + noise.estimates * of_sigma + noise.is_bayesian * of_bayes + 1;
}

SharedCall<PullBackArguments> pull_back_call(const Problem& problem, const ActionProblem& action,
                                             const NoiseProblem& noise) {
  const int bands = Layout(problem).given_slots() - 2, bytes = real_bytes(problem.scalar);
  SharedCall<PullBackArguments> call{.given_slots = 6};
  PullBackArguments& arguments = call.arguments;
  arguments = {.instances = instances_of(problem),
               .bands = bands,
               .has_sigma_per_band = action.table && (*action.table)[1] != 0,
               .size = static_cast<int>(band_size(problem, 1)),
               .median_of_unit_noise = noise.median_of_unit_noise};
  call.bind(arguments.totals, 0, bytes);
  if (noise.is_bayesian) call.bind(arguments.slopes, 1, bytes);
  if (action.table) call.bind(arguments.of_sigma, 2, bytes);
  if (noise.estimates) call.bind(arguments.pivots, 3, bytes);
  call.bind(arguments.details, 4, bytes);
  call.bind(arguments.of_details, 5, bytes);
  return call;
}

}  // namespace

NoiseModel noise_model(const Problem& problem, const NoiseProblem& noise, int run) {
  const int count = axis_count(problem);
  if (count > kMaxFusedAxes || problem.start_level || !is_below(parts_of(problem) - 1, 2) ||
      (noise.estimates && std::ssize(noise.leaks) != count)) {
    throw std::invalid_argument("the estimate does not take this problem");
  }
  constexpr Box kPoint = {{1, 1, 1}};
  NoiseModel model{.estimates = noise.estimates,
                   .bands = problem.levels * ((1 << count) - 1),
                   .bands_per_level = (1 << count) - 1,
                   .reach = 1,
                   .median_of_unit_noise = noise.median_of_unit_noise,
                   .inner = kPoint,
                   .patch = kPoint,
                   .flat = kPoint,
                   .whole = kPoint};
  const double epsilon =
      kRoundingInEpsilons * (real_bytes(problem.scalar) == 4 ? 0x1p-23 : 0x1p-52);
  std::fill_n(model.weight, model.bands_per_level, epsilon);
  double weights = epsilon * model.bands_per_level;

  Box values = kPoint, details = kPoint;
  for (int i = 0; i < count; ++i) {
    const AxisFilter& filter = problem.filters[i];
    const Axis<int> axis(static_cast<int>(problem.shape[filter.axis]), filter.filter_length,
                         filter.mode);
    const int given = kMaxFusedAxes - count + i, stored = kMaxFusedAxes - count + filter.axis - 1;
    values.width[given] = axis.length;
    model.stride[given] = axis.length > 1 ? static_cast<int>(problem.strides[0][filter.axis]) : 0;
    model.flat.width[given] = kFlatBox[count - 1];
    details.width[stored] = axis.band_length;
    model.inner.width[stored] = axis.filter_length - 1;
    model.patch.width[stored] = greater(axis.filter_length - 1, kLeastPatch);
    model.whole.width[stored] = axis.length / 2;
    model.reach *= largest_gain(filter, axis);

    // Data that is flat along this axis leaks from the band that is low-pass along it alone.
    if (noise.estimates && noise.leaks[i] > epsilon / 8) {
      model.weight[model.bands_per_level - (1 << (count - 1 - i))] += 2 * noise.leaks[i];
      weights += 2 * noise.leaks[i];
    }
  }
  model.reach *= weights;
  model.values = grid_of(values);
  model.details = grid_of(details);

  const int width = values.width[kX]--;
  model.differences = grid_of(values);
  model.runs = make_divisor(greater(ceil_div(width - 2, width < run + 2 ? 1 : run), 1));
  return model;
}

std::optional<Plan> plan_estimate(const Problem& problem, const ActionProblem& action,
                                  const NoiseProblem& noise, const DeviceLimits& limits) {
  auto call = estimate_call(problem, action, noise, kRunOnGpu);
  if (!call) return std::nullopt;
  EstimateArguments& arguments = call->arguments;
  const int instances = arguments.instances.count, size = arguments.model.values.size();

  // Choose the team. A block that has a multiprocessor to itself needs more loads in flight.
  const bool relays = size >= kFewestValuesForRounds && 4 * instances <= limits.multiprocessors;
  const bool is_alone = !relays && size >= 1 << 16 && instances <= limits.multiprocessors;
  const int threads = size <= 1 << 10 ? 32 : size <= 1 << 14 ? 128 : is_alone ? 1024 : 512;
  const int bin_bits = threads > 128 ? kBinBitsOfBands : kBinBitsOfRows;
  arguments.blocks = relays ? lesser(2 * limits.multiprocessors / instances, size >> 14) : 1;
  if (relays) {
    const int64 bytes = int64{instances} * relay_bytes(arguments.blocks, arguments.model.bands);
    call->bind_scratch(arguments.relay, bytes / real_bytes(problem.scalar), 8);
  }

  const bool is_strided = lanes_of(problem) > 1 || arguments.model.stride[kX] != parts_of(problem);
  Plan plan{.given_slots = call->given_slots, .scratch_sizes = call->scratch_sizes};
  for (; arguments.round < (relays ? most_rounds(problem, noise) : 1); ++arguments.round) {
    plan.launches.push_back(call->finish({
        .header = "shrink/noise/estimate.cuh",
        .kernel = instantiate("shrink::estimate", problem.scalar, threads, parts_of(problem),
                              is_strided, bin_bits, relays),
        .blocks = lesser(int64{instances} * arguments.blocks, limits.blocks_per_launch),
        .threads = threads,
        .shared_bytes = team_bytes(threads, bin_bits),
        .summary = std::to_string(arguments.blocks) + " blocks an instance, round " +
                   std::to_string(arguments.round),
    }));
  }
  return plan;
}

std::optional<cpu::Program> plan_cpu_estimate(const Problem& problem, const ActionProblem& action,
                                              const NoiseProblem& noise, const std::string&) {
  const auto call = estimate_call(problem, action, noise, kRunOnCpu);
  if (!call || lanes_of(problem) > 1) return std::nullopt;
  const auto kernel = find_estimate(problem.scalar == ScalarType::kDouble, parts_of(problem));
  return call->program(kernel, call->arguments.instances.count, count_of(problem.shape));
}

Plan plan_pull_back(const Problem& problem, const ActionProblem& action, const NoiseProblem& noise,
                    const DeviceLimits& limits) {
  constexpr int kThreads = 128;
  const auto call = pull_back_call(problem, action, noise);
  return call.plan({
      .header = "shrink/noise/estimate.cuh",
      .kernel = instantiate("shrink::pull_back", problem.scalar, kThreads, parts_of(problem)),
      .blocks = lesser(ceil_div(int64{call.arguments.instances.count}, kThreads),
                       limits.blocks_per_launch),
      .threads = kThreads,
      .summary = std::to_string(call.arguments.bands) + " bands",
  });
}

cpu::Program plan_cpu_pull_back(const Problem& problem, const ActionProblem& action,
                                const NoiseProblem& noise, const std::string&) {
  const auto call = pull_back_call(problem, action, noise);
  const auto kernel = find_pull_back(problem.scalar == ScalarType::kDouble, parts_of(problem));
  const int instances = call.arguments.instances.count;
  return call.program(kernel, instances, int64{instances} * call.arguments.bands);
}

}  // namespace ptwt::shrink
