// Turns each step of a problem into one launch, or into two if it has three axes.
#include <climits>
#include <stdexcept>

#include "cuda/host/launch_builder.hpp"
#include "dualtree/cuda/arguments.h"
#include "dualtree/problem.hpp"

namespace ptwt::dualtree {
namespace {

// A long row is cut into segments of so many bytes, and a thread makes about so many groups of it.
constexpr int kSegmentBytes = 8192;
constexpr int kGroupsPerMember = 8;
// Every GPU gives a block this much.
constexpr int kMostRowBytes = 48 * 1024;
// Kernels count their threads in an int, with room for those that a last block has to spare.
constexpr int64 kMostCounted = INT_MAX - 1024;
// Two rows of doubles must lie less than 2^32 bytes apart, and so must two slices.
constexpr int64 kMostStride = 1 << 27;

// Collects the parameters of one launch: the struct `arguments`, and a Bank for each add_bank().
template <class Arguments>
class Parameters {
 public:
  Arguments arguments{};

  explicit Parameters(const TreeProblem& problem) : problem_(problem) { append(sizeof(Arguments)); }

  // Points a member of `arguments` at a tensor, or leaves it null.
  void bind(void*& pointer, std::optional<int> slot, int64 offset = 0) {
    // Rows of an even length begin at a whole pair in any part of a batch.
    if (slot) patch(pointer, *slot, offset, offset == 0 ? 16 : bytes());
  }

  void bind(ChannelView& view, const std::optional<Channels>& channels) {
    if (!channels) return;
    patch(view.data, channels->slot, channels->offset, bytes());
    view.batch_stride = channels->batch_stride;
  }

  // Returns the type of the new parameter.
  std::string add_bank(TapTensor& tensor, const Level& level) {
    const int first = problem_.first_tap(level), count = level.low_length + level.high_length;
    const bool is_in_memory = problem_.taps.empty();
    char* to = append(count * bytes());
    if (is_in_memory) {
      patch(tensor.data, problem_.tap_slot, first, bytes());
      tensor.item_stride = problem_.tap_stride;
    }
    for (int i = 0; i < count && !is_in_memory; ++i, to += bytes()) {
      const double tap = problem_.taps[first + i];
      const auto rounded = static_cast<float>(tap);
      std::memcpy(to, bytes() == 8 ? static_cast<const void*>(&tap) : &rounded, bytes());
    }
    return instantiate("dualtree::Bank", problem_.scalar, level.is_first, level.low_length,
                       level.high_length, is_in_memory);
  }

  Launch finish(Launch launch) {
    std::memcpy(bytes_.data(), &arguments, sizeof(Arguments));
    launch.parameters = std::move(bytes_);
    launch.parameter_positions = std::move(positions_);
    launch.patches = std::move(patches_);
    return launch;
  }

 private:
  int bytes() const { return real_bytes(problem_.scalar); }

  char* append(std::size_t size) {
    positions_.push_back(round_up(bytes_.size(), 8));
    bytes_.resize(positions_.back() + size);
    return bytes_.data() + positions_.back();
  }

  void patch(void*& pointer, int slot, int64 offset, int alignment) {
    const auto position = reinterpret_cast<char*>(&pointer) - reinterpret_cast<char*>(&arguments);
    patches_.push_back({.position = static_cast<std::size_t>(position),
                        .slot = slot,
                        .byte_offset = offset * bytes(),
                        .alignment = alignment});
  }

  const TreeProblem& problem_;
  std::vector<char> bytes_;
  std::vector<std::size_t> positions_;
  std::vector<Patch> patches_;
};

std::string kernel_name(const std::string& family, const Step& step) {
  return "dualtree::" + family + (step.is_down ? "_down" : "_up");
}

// Gives each level of a segment the margin that the levels after it read. One more position is
// needed because padding may move a level by one.
void set_margins(RowArguments& arguments, const std::vector<Level>& levels, bool is_down) {
  RowLevel* each = arguments.level;
  if (is_down) {
    for (int i = arguments.levels - 1; i > 0; --i) {
      each[i - 1].margin = ceil_div(4 * each[i].margin + levels[i].halo() + 1, 2);
    }
  } else {
    for (int i = 1; i < arguments.levels; ++i) {
      each[i].margin = ceil_div(2 * (each[i - 1].margin + levels[i - 1].halo_groups()) + 1, 4);
    }
  }
}

// Lays a team's buffers out. Each has room to spare at both ends, for the rest of the groups that
// the level before it makes. Its reach keeps the windows and the groups aligned.
void set_buffers(RowArguments& arguments, const std::vector<Level>& levels, bool is_down) {
  for (int i = 0; i < arguments.levels; ++i) {
    RowLevel& each = arguments.level[i];
    const int size = is_down ? levels[i].group() : 2;
    each.reach = is_down ? size * each.margin + levels[i].halo() + 4
                         : round_up(2 * (each.margin + levels[i].halo_groups()) + 8, 4);
    const int elements = round_up(size * (arguments.segment_groups >> i) + 2 * each.reach, 4);
    each.buffer = arguments.team_elements;
    each.high_buffer = each.buffer + elements;
    arguments.team_elements += is_down ? elements : 2 * elements;
  }
}

std::optional<Launch> plan_rows(const TreeProblem& problem, const Step& step) {
  Parameters<RowArguments> parameters(problem);
  RowArguments& arguments = parameters.arguments;
  if (step.highs.size() > kMostFusedLevels) throw std::invalid_argument("too many levels");
  arguments.levels = static_cast<int>(step.highs.size());
  arguments.has_first = step.has_first;

  std::vector<Level> levels;
  for (int i = 0, length = step.sizes[0]; i < arguments.levels; ++i) {
    levels.push_back(problem.level(i == 0 && step.has_first));
    arguments.level[i].line = problem.line(length, levels[i]);
    parameters.bind(arguments.level[i].high, step.highs[i]);
    length = 2 * ceil_div(length, levels[i].group());
  }

  // The segments of a row are equally long, and every level halves them without a remainder.
  const int bytes = real_bytes(problem.scalar), padded = arguments.level[0].line.padded;
  const int groups = padded / levels[0].group(), wanted = ceil_div(padded, kSegmentBytes / bytes);
  const int unit = (wanted > 1 ? 4 : 1) << (arguments.levels - 1);
  arguments.segment_groups = round_up(ceil_div(groups, wanted), unit);
  const int segments = ceil_div(groups, arguments.segment_groups);
  if (segments > 1) set_margins(arguments, levels, step.is_down);
  set_buffers(arguments, levels, step.is_down);

  int members = 1;
  const auto shared_bytes = [&] { return kRowThreads / members * arguments.team_elements * bytes; };
  while (members < kRowThreads && (segments > 1 || shared_bytes() > kMostRowBytes ||
                                   members * kGroupsPerMember < arguments.segment_groups)) {
    members *= 2, ++arguments.team_shift;
  }
  const int64 teams = step.items * segments;
  if (teams > kMostCounted) return {};
  arguments.teams = static_cast<int>(teams);
  arguments.segments = make_divisor(segments);

  parameters.bind(arguments.signal, step.signal);
  parameters.bind(arguments.low, step.low);
  const std::string first = parameters.add_bank(arguments.first_taps, problem.level(true));
  const std::string later = parameters.add_bank(arguments.later_taps, problem.level(false));
  return parameters.finish({.header = "dualtree/cuda/rows.cuh",
                            .kernel = instantiate(kernel_name("rows", step), first, later),
                            .blocks = ceil_div(teams, kRowThreads / members),
                            .threads = kRowThreads,
                            .shared_bytes = shared_bytes(),
                            .summary = std::to_string(arguments.levels) + " levels, " +
                                       std::to_string(segments) + " segments a row, teams of " +
                                       std::to_string(members)});
}

// `signal` is the slot of the step's signal, or of the scratch if it has three axes.
std::optional<Launch> plan_planes(const TreeProblem& problem, const Step& step, int signal) {
  Parameters<PlaneArguments> parameters(problem);
  PlaneArguments& arguments = parameters.arguments;
  const Level level = problem.level(step.has_first);
  const int rank = static_cast<int>(step.sizes.size()), group = level.group();
  arguments.y = problem.line(step.sizes[rank - 2], level);
  arguments.x = problem.line(step.sizes[rank - 1], level);

  // Tiles are equally wide, and as wide as a block allows. If there are several, they begin at
  // multiples of 32 bytes in the bands.
  const int most_threads = step.is_down ? kDownThreads : kUpThreads;
  const int per_group = step.is_down ? group : 1;
  const int halo = 2 * (step.is_down ? level.halo() : level.halo_groups());
  const int x_groups = arguments.x.padded / group, widest = (most_threads - halo) / per_group;
  const int wanted = ceil_div(x_groups, widest / 4 * 4);
  const int tile_groups = x_groups <= widest ? x_groups : round_up(ceil_div(x_groups, wanted), 4);
  const int tiles = ceil_div(x_groups, tile_groups), columns = tile_groups * per_group + halo;

  const int height = strip_groups(step.is_down, rank, group, real_bytes(problem.scalar));
  const int image_strips = ceil_div(arguments.y.padded / group, height);
  const int z_pairs = rank == 3 ? ceil_div(step.sizes[0], group) : 1;
  const int64 strips = step.items * (rank - 1) * z_pairs * image_strips;
  if (strips > kMostCounted || arguments.x.padded > kMostStride) return {};
  arguments.strips = static_cast<int>(strips);
  arguments.strips_per_block = lesser(most_threads / columns, arguments.strips);
  arguments.columns = make_divisor(columns);
  arguments.tile_groups = make_divisor(tile_groups);
  arguments.tiles = make_divisor(tiles);
  arguments.image_strips = make_divisor(image_strips);
  arguments.z_pairs = make_divisor(z_pairs);
  arguments.channels = make_divisor(step.channels);
  arguments.bias = problem.bias;

  parameters.bind(arguments.signal, signal, step.signal_offset);
  parameters.bind(arguments.low, step.low);
  parameters.bind(arguments.high, step.highs[0]);
  parameters.bind(arguments.means, step.means);
  parameters.bind(arguments.magnitudes, step.magnitudes);
  const std::string name = kernel_name("planes", step);
  const std::string bank = parameters.add_bank(arguments.taps, level);
  return parameters.finish(
      {.header = step.is_down ? "dualtree/cuda/planes_down.cuh" : "dualtree/cuda/planes_up.cuh",
       .kernel = step.is_down ? instantiate(name, bank, rank, static_cast<int>(step.ending))
                              : instantiate(name, bank, rank, step.highs[0].has_value()),
       .blocks = ceil_div(strips, arguments.strips_per_block) * tiles,
       .threads = round_up(arguments.strips_per_block * columns, 32),
       .shared_bytes = kPlaneSharedBytes,
       .summary = std::to_string(tiles) + " tiles of " + std::to_string(tile_groups) + " groups, " +
                  std::to_string(arguments.strips_per_block) + " strips a block"});
}

std::optional<Launch> plan_columns(const TreeProblem& problem, const Step& step, int bands) {
  Parameters<ColumnArguments> parameters(problem);
  ColumnArguments& arguments = parameters.arguments;
  const Level level = problem.level(step.has_first);
  arguments.z = problem.line(step.sizes[0], level);
  const int strips = ceil_div(arguments.z.padded, kColumnPositions);
  const int64 slice = int64{step.sizes[1]} * step.sizes[2], threads = step.items * strips * slice;
  if (threads > kMostCounted || slice > kMostStride) return {};
  arguments.threads = static_cast<int>(threads);
  arguments.slice = make_divisor(slice);
  arguments.strips = make_divisor(strips);

  parameters.bind(arguments.signal, step.signal);
  parameters.bind(arguments.bands, bands);
  const std::string bank = parameters.add_bank(arguments.taps, level);
  return parameters.finish({.header = "dualtree/cuda/columns.cuh",
                            .kernel = instantiate(kernel_name("columns", step), bank),
                            .blocks = ceil_div(threads, kColumnThreads),
                            .threads = kColumnThreads,
                            .summary = std::to_string(strips) + " strips a column"});
}

}  // namespace

std::optional<Plan> plan_on_gpu(const TreeProblem& problem, const DeviceLimits& limits) {
  Plan plan{.given_slots = static_cast<int>(problem.written.size())};
  std::vector<std::optional<Launch>> launches;
  for (const Step& step : problem.steps) {
    if (step.sizes.size() == 1) {
      launches.push_back(plan_rows(problem, step));
    } else if (step.sizes.size() == 2) {
      launches.push_back(plan_planes(problem, step, step.signal));
    } else {
      // All steps share one scratch tensor.
      const int64 pairs = ceil_div(step.sizes[0], problem.level(step.has_first).group());
      const int64 size = step.items * 4 * pairs * step.sizes[1] * step.sizes[2];
      plan.scratch_sizes.resize(1);
      plan.scratch_sizes[0] = greater(plan.scratch_sizes[0], size);
      if (step.is_down) launches.push_back(plan_columns(problem, step, plan.given_slots));
      launches.push_back(plan_planes(problem, step, plan.given_slots));
      if (!step.is_down) launches.push_back(plan_columns(problem, step, plan.given_slots));
    }
  }
  for (std::optional<Launch>& launch : launches) {
    if (!launch || launch->blocks > limits.blocks_per_launch) return {};
    plan.launches.push_back(std::move(*launch));
  }
  return plan;
}

}  // namespace ptwt::dualtree
