// Plans the kernel of teams. features/teams/recipe.h describes the family.
#include "cuda/host/launch_builder.hpp"
#include "features/teams/cuda/arguments.h"
#include "features/teams/problem.hpp"

namespace ptwt::teams {
namespace {

// Every thread pays the fixed costs of each level and band, so it takes up to so many samples.
constexpr int kSamplesPerThread = 64;
constexpr int kSmallestTeam = 4;
// Teams grow until a multiprocessor has so many threads to hide its latencies with.
constexpr int kWantedThreads = 288;
// One block takes about as long for a row of this length as the composition takes to launch its
// kernels. Longer rows are taken only if so many blocks work at once.
constexpr int64 kLongRow = 1 << 19;
constexpr int kBlocksForLongRows = 16;
constexpr int64 kLongestRow = 1 << 22;
// Workspaces in scratch may take half the signal's memory, or else so many bytes, which is about
// what the composition needs.
constexpr int64 kScratchBytes = int64{1} << 30;

// A longer chunk loads less for each result. These sizes are odd, and a little more than a power of
// two, so that rows of such a length fill the team even with their margins.
int chunk_for(const Problem& problem) {
  const int window_bytes = problem.filter_length * real_bytes(problem.scalar);
  if (problem.is_stationary() && problem.scalar != ScalarType::kDouble && window_bytes <= 64) {
    return 17;
  }
  return window_bytes <= 128 ? 9 : 3;
}

// Appends a kernel's parameter to a launch, and returns where it begins.
char* add_parameter(Launch& launch, std::size_t bytes) {
  launch.parameter_positions.push_back(round_up(launch.parameters.size(), 8));
  launch.parameters.resize(launch.parameter_positions.back() + bytes);
  return launch.parameters.data() + launch.parameter_positions.back();
}

// Sets the parameters of the launch for some rows. `arguments` has all that does not depend on
// them.
void bind(Launch& launch, Arguments arguments, const Problem& problem, const Rows& rows,
          bool is_on_chip) {
  const auto patch = [&](void*& address, int slot, int64 offset, int bytes) {
    const auto position = reinterpret_cast<char*>(&address) - reinterpret_cast<char*>(&arguments);
    launch.patches.push_back({.position = static_cast<std::size_t>(position),
                              .slot = slot,
                              .byte_offset = offset * bytes,
                              .alignment = bytes});
  };
  arguments.rows = static_cast<int>(rows.count);
  arguments.axes = static_cast<int>(rows.shape.size());
  std::transform(rows.shape.begin(), rows.shape.end(), arguments.size, make_divisor);
  for (const Role role : {kSignal, kTable, kGradient, kLengths, kTaps}) {
    if (!problem.strides[role]) continue;
    BatchView& view = arguments.tensor[role];
    std::copy(rows.strides[role].begin(), rows.strides[role].end(), view.stride);
    patch(view.data, problem.slot_of(role), rows.offsets[role], problem.element_bytes(role));
  }
  if (!is_on_chip) patch(arguments.scratch, problem.given_slots(), 0, 16);
  std::memcpy(add_parameter(launch, sizeof(arguments)), &arguments, sizeof(arguments));

  const int bytes = real_bytes(problem.scalar);
  char* to = add_parameter(launch, greater<std::size_t>(problem.taps.size() * bytes, 8));
  for (const double tap : problem.taps) {
    const auto rounded = static_cast<float>(tap);
    std::memcpy(to, bytes == 8 ? static_cast<const void*>(&tap) : &rounded, bytes);
    to += bytes;
  }
}

}  // namespace

std::optional<Plan> plan_on_gpu(const Problem& problem, const DeviceLimits& limits) {
  static_assert(sizeof(Arguments) + 2 * kMaxTapsByValue * sizeof(double) <= 4096);
  const int64 longest = problem.longest();
  if (!is_taken(problem) || problem.filter_length > kMaxTapsByValue || longest > kLongestRow) {
    return std::nullopt;
  }
  const int bytes = real_bytes(problem.scalar);
  const int chunk = chunk_for(problem);
  const auto chunk_at = [&](int level) {
    const bool is_long =
        !problem.is_stationary() || takes_long_chunks(chunk, level, static_cast<int>(longest));
    return is_long ? chunk : short_chunk(problem.filter_length);
  };

  // Choose the size of a team, and where its workspace lies.
  Overrun overrun{.chunk = chunk_at, .reads_zeros = false, .team = kSmallestTeam};
  const auto workspace_bytes = [&] { return recipe_of<int64>(problem, overrun).size * bytes; };
  while (overrun.team < kLargestTeam &&
         (overrun.team * kSamplesPerThread < longest ||
          limits.shared_bytes_per_block / workspace_bytes() * overrun.team < kWantedThreads)) {
    overrun.team *= 2;
  }
  const int threads = greater(overrun.team, 32);
  const int teams = threads / overrun.team;
  const int64 block_bytes = teams * workspace_bytes();
  const int exchange_bytes = exchange_size(threads) * bytes;
  const bool is_on_chip = exchange_bytes + block_bytes <= limits.shared_bytes_per_block;

  // The first phase has the most rows.
  const int64 most_rows = rows_of(problem, 0).count;
  if (most_rows > kMaxCount / 2 || block_bytes > kMaxCount) return std::nullopt;
  Plan plan{.launches = {}, .given_slots = problem.given_slots(), .scratch_sizes = {}};
  int64 most_blocks = lesser(ceil_div(most_rows, teams), limits.blocks_per_launch);
  if (!is_on_chip) {
    const int64 room =
        greater(most_rows * longest * scalar_bytes(problem.scalar) / 2, kScratchBytes);
    most_blocks = std::min({most_blocks, int64{limits.multiprocessors}, room / block_bytes});
    if (most_blocks < (longest > kLongRow ? kBlocksForLongRows : 1)) return std::nullopt;
    plan.scratch_sizes.push_back(most_blocks * block_bytes / scalar_bytes(problem.scalar));
  }

  const Arguments arguments{.recipe = recipe_of<int>(problem, overrun),
                            .sample_stride = problem.strides[kSignal]->back(),
                            .adds = problem.phases != 0,
                            .log_team = std::countr_zero(static_cast<unsigned>(overrun.team))};
  const bool has_odd_shift =
      arguments.recipe.mode == Mode::kPeriodization && problem.filter_length % 4 == 0;
  const std::string kernel =
      instantiate("teams::team_features", problem.scalar,
                  instantiate("Filter", problem.filter_length, chunk, problem.taps.empty()),
                  problem.is_stationary(), has_odd_shift, problem.is_backward(), is_on_chip);
  for (int64 phase = 0; phase < problem.phase_count(); ++phase) {
    const Rows rows = rows_of(problem, phase);
    if (rows.shape.size() > kMaxBatchAxes) return std::nullopt;
    Launch& launch = plan.launches.emplace_back(Launch{
        .header = "features/teams/cuda/kernel.cuh",
        .kernel = kernel,
        .blocks = lesser(ceil_div(rows.count, teams), most_blocks),
        .threads = threads,
        .shared_bytes = static_cast<int>(exchange_bytes + (is_on_chip ? block_bytes : 0)),
        .summary = "teams of " + std::to_string(overrun.team),
    });
    bind(launch, arguments, problem, rows, is_on_chip);
  }
  return plan;
}

}  // namespace ptwt::teams
