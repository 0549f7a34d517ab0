// Plans the launches of a bank of filters. arguments.h describes the family.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>
#include <stdexcept>

#include "continuous/cuda/arguments.h"
#include "continuous/problem.hpp"
#include "cuda/host/grids.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt::bank {
namespace {

// The scratch of long windows may take this much memory, or a twelfth of the coefficients' if that
// is more, up to the second figure.
constexpr int64 kLongScratchBytes = 32 << 20, kMostLongScratchBytes = 256 << 20;
// Partial signals may take this much memory, or a sixteenth of the coefficients' if that is more.
constexpr int64 kPartialBytes = 8 << 20;
// Besides one FFT for each filter, a block's work is worth about this many.
constexpr int kOverheadInFfts = 2;
// So is the time in which a launch fills the GPU and leaves it again.
constexpr int kLaunchInFfts = 2;

// More bundles than this would only repeat work, on any GPU.
constexpr int64 kMostBundles = 4096;

// The scratch tensors, in the order of their slots.
enum Scratch { kPartials, kSignalScratch, kCoefficientScratch, kPeaks, kScratchCount };

std::string element_type(const Operand& operand) {
  const std::string scalar = type_name(operand.scalar);
  return operand.is_complex ? instantiate("bank::Complex", scalar) : scalar;
}

Tensor tensor_of(const Operand& operand) {
  return {.scale_stride = operand.scale_stride,
          .outer_stride = operand.outer_stride,
          .inner_stride = operand.inner_stride,
          .stride = operand.stride,
          .count = operand.count,
          .hop = make_divisor(operand.hop)};
}

// A launch's arguments, with the offsets that only its patches can hold.
struct Part : Arguments {
  int64 first_filter;
  int64 first_spectrum;
  int64 first_partial;
};

// The filters of each bundle of a launch, and the time that the launch then takes.
struct Bundling {
  int filters;
  double time;
};

class Planner {
 public:
  Planner(const BankProblem& problem, const DeviceLimits& limits)
      : problem_(problem),
        limits_(limits),
        real_bytes_(real_bytes(problem.input.scalar)),
        real_(real_bytes_ == 8 ? "double" : "float"),
        access_(instantiate("bank::Access", element_type(problem.input),
                            element_type(problem.output), problem.is_down, problem.is_paired,
                            static_cast<int>(problem.ending))),
        signal_reals_(problem.rows() * problem.output.count * (problem.output.is_complex ? 2 : 1)),
        plan_{.given_slots = problem.slots(), .scratch_sizes = Sizes(kScratchCount)} {}

  Plan plan() && {
    std::vector<Group> shorts, longs;
    for (const Group& group : problem_.groups) (is_long(group) ? longs : shorts).push_back(group);
    // The smallest windows come last, because their many blocks even out the end.
    std::reverse(shorts.begin(), shorts.end());
    const std::vector<int> bundles = short_bundles(shorts);

    // Going up, each bundle of a short group has a partial signal, and so has each long group.
    if (!problem_.is_down) {
      partials_ = longs.size();
      for (std::size_t i = 0; i < shorts.size(); ++i) {
        partials_ += ceil_div(shorts[i].filters, bundles[i]);
      }
    }

    int64 partial = 0;
    for (std::size_t i = 0; i < shorts.size(); ++i) {
      const Group& group = shorts[i];
      Part part = part_of(group, group.kept);
      part.first_partial = partial;
      part.filters_per_bundle = bundles[i];
      part.overlap = {.with_previous = i > 0, .with_next = i + 1 < shorts.size()};
      const std::string kernel =
          problem_.is_down ? instantiate("bank::down", access_, group.size, kept_points(group))
                           : instantiate("bank::up", access_, group.size);
      add_windows(problem_.is_down ? "down" : "up", kernel, group.size, part.windows, part);
      partial += ceil_div(group.filters, bundles[i]);
    }
    for (const Group& group : longs) {
      if (group.is_cut) {
        add_pieces("cut", part_of_pieces(group, partial++));
        continue;
      }
      Part part = part_of(group, group.kept);
      part.first_partial = partial;
      add_long(group, part);
      add_repair(group, partial++);
    }
    if (partials_ > 1) add_sum();

    // A scratch tensor that nothing uses still needs an address, unless it can be left out.
    Sizes& sizes = plan_.scratch_sizes;
    while (!sizes.empty() && sizes.back() == 0) sizes.pop_back();
    for (int64& size : sizes) size = greater<int64>(size, 1);
    return std::move(plan_);
  }

 private:
  bool is_long(const Group& group) const {
    return group.is_cut || group.size > largest_short_size(real_bytes_);
  }

  // A row with wide margins, or a very short one, is only a small part of its window.
  static int kept_points(const Group& group) {
    return 4 * group.kept <= group.size ? kPoints / 4 : kPoints;
  }

  Part part_of(const Group& group, int kept) const {
    Part part{};
    part.input = tensor_of(problem_.input);
    part.output = tensor_of(problem_.output);
    part.output.scale_stride =
        problem_.is_down ? part.output.scale_stride : problem_.rows() * problem_.output.count;
    part.blanks = problem_.blanks(group);
    part.output.count -= 2 * part.blanks;
    part.gradient = tensor_of(problem_.gradient);
    part.windows_per_row = problem_.windows_per_row(group, kept);
    part.windows = problem_.rows() * part.windows_per_row;
    part.inner_rows = problem_.inner_rows;
    part.shift = problem_.offset + part.blanks - group.reach;
    part.filter_count = part.filters_per_bundle = group.filters;
    part.kept = kept;
    part.mirrored = problem_.is_mirrored ? -problem_.offset - part.blanks : 0;
    part.pieces = 1;
    part.piece_taps = part.long_size = group.size;
    part.long_kept = group.kept;
    part.first_filter = group.first_filter;
    part.first_spectrum = group.first_spectrum;
    return part;
  }

  // How often the blocks of so many windows fill the GPU. Times count the FFTs of one such wave.
  double waves_of(int64 windows, int size) const {
    return static_cast<double>(ceil_div(windows, windows_per_block(size))) /
           (limits_.multiprocessors * blocks_per_multiprocessor(size, real_bytes_));
  }

  // Few bundles repeat less work, and many fill the GPU more evenly. `later` is the time of the
  // launches that fill what this one leaves idle. If it `follows` another, its blocks do not start
  // in step, and it ends about half a block's time after the GPU has ceased to be full.
  static Bundling best_bundling(double waves, int filters, int64 most_bundles, double later = 0,
                                bool follows = false) {
    Bundling best = {filters, std::numeric_limits<double>::infinity()};
    for (int count = 1; count <= lesser<int64>(filters, lesser(most_bundles, kMostBundles));
         ++count) {
      const int bundle = ceil_div(filters, count);
      const double all = waves * ceil_div(filters, bundle), block = bundle + kOverheadInFfts;
      const double alone = follows ? greater(all + 0.5, 1.0) : std::ceil(all);
      const double time = greater(alone * block, all * block + later);
      if (time < best.time) best = {bundle, time};
    }
    return best;
  }

  // The filters of a bundle, for each of the groups whose launches overlap.
  std::vector<int> short_bundles(const std::vector<Group>& groups) const {
    const int64 affordable = kPartialBytes / problem_.groups.size() / (signal_reals_ * real_bytes_);
    std::vector<int> bundles(groups.size());
    double later = 0;
    for (std::size_t i = groups.size(); i-- > 0;) {
      const Group& group = groups[i];
      const int64 most = problem_.is_down
                             ? group.filters
                             : greater<int64>(affordable, greater(group.filters / 8, 1));
      const double waves =
          waves_of(problem_.rows() * problem_.windows_per_row(group, group.kept), group.size);
      bundles[i] = best_bundling(waves, group.filters, most, later, i > 0).filters;
      later += waves * (group.filters + kOverheadInFfts * ceil_div(group.filters, bundles[i]));
    }
    return bundles;
  }

  // Of the inner kernel. Going up, one block has to add all filters of a window.
  Bundling long_bundling(const Group& group, int64 windows, int filters) const {
    const int size = inner_size(group.size, real_bytes_);
    return best_bundling(waves_of(windows * (group.size / size), size), filters,
                         problem_.is_down ? filters : 1);
  }

  // How many windows and filters of a long group are in the scratch at a time.
  std::pair<int64, int64> long_parts(const Group& group, int64 all_windows) const {
    const Operand& coefficients = problem_.is_down ? problem_.output : problem_.input;
    const int64 share =
        problem_.scales * problem_.rows() * coefficients.count * coefficients.element_bytes() / 12;
    // If most filters are absent, the time goes into launches that find nothing to do. Larger parts
    // make those fewer.
    const int64 bytes = std::clamp(share * (problem_.has_absent_filters ? 6 : 1), kLongScratchBytes,
                                   kMostLongScratchBytes);
    // The signal takes as much of the room as a filter.
    const int64 room = greater<int64>(bytes / (2 * real_bytes_) / group.size, 2);
    const auto evenly = [](int64 count, int64 most) {
      return ceil_div(count, ceil_div(count, most));
    };

    std::pair<int64, int64> best;
    double best_time = std::numeric_limits<double>::infinity();
    for (int64 most = 1; most <= lesser<int64>(group.filters, room - 1); ++most) {
      const int64 filters = evenly(group.filters, most);
      const int64 windows = evenly(all_windows, room / (filters + 1));
      const double part = long_bundling(group, windows, filters).time + 2 * kLaunchInFfts;
      const double time = ceil_div(all_windows, windows) *
                          (ceil_div(group.filters, filters) * part + kLaunchInFfts);
      if (time < best_time) best = {windows, filters}, best_time = time;
    }
    return best;
  }

  // Goes through the windows and the filters in parts that fit the scratch.
  void add_long(const Group& group, const Part& whole) {
    const auto [windows, filters] = long_parts(group, whole.windows);
    need(kSignalScratch, 2 * windows * group.size);
    need(kCoefficientScratch, 2 * filters * windows * group.size);

    const int size = inner_size(group.size, real_bytes_);
    const std::string inner = instantiate("bank::inner", real_, size, problem_.is_down);
    for (Part signal = whole; signal.first_window < whole.windows; signal.first_window += windows) {
      signal.windows = lesser(windows, whole.windows - signal.first_window);
      signal.filter_count = 1;
      if (problem_.is_down) add_passes("split", signal);
      for (int64 first = 0; first < group.filters; first += filters) {
        Part part = signal;
        part.first_filter += first;
        part.first_spectrum += first * group.size;
        part.filter_count = static_cast<int>(lesser(filters, group.filters - first));
        part.is_first = first == 0;
        part.is_last = first + filters >= group.filters;
        const int64 short_windows = part.windows * (group.size / size);
        part.filters_per_bundle = long_bundling(group, part.windows, part.filter_count).filters;
        if (!problem_.is_down) add_passes("split", part);
        add_windows("long", inner, size, short_windows, part);
        if (problem_.is_down) add_passes("join", part);
      }
      if (!problem_.is_down) add_passes("join", signal);
    }
  }

  // Splits from the outermost pass inwards, or joins the other way round.
  void add_passes(const std::string& name, Part part) {
    std::vector<int> sizes;
    for (int size = part.long_size; size > largest_short_size(real_bytes_); size /= kPoints) {
      sizes.insert(name == "split" ? sizes.end() : sizes.begin(), size);
    }
    part.filters_per_bundle = 1;
    for (const int size : sizes) {
      part.pass_size = size;
      add("long", instantiate("bank::" + name, access_, size == part.long_size), kPlainThreads, 0,
          part.windows * (part.long_size / (kPoints * kPlainThreads)), part);
    }
  }

  void add_repair(const Group& group, int64 partial) {
    const int64 stretches = ceil_div(problem_.input.extent(), kStretch);
    need(kPeaks, 2 * problem_.rows() * stretches);
    Part peaks = part_of(group, kStretch);
    peaks.windows_per_row = stretches;
    peaks.windows = problem_.rows() * stretches;
    peaks.filter_count = problem_.is_down ? 1 : group.filters;
    add("repair", instantiate("bank::find_peaks", access_), kPlainThreads, 0,
        ceil_div(peaks.windows * (kStretch / kPoints), kPlainThreads), peaks);

    Part part = part_of_pieces(group, partial);
    part.stretches = stretches;
    part.first_spectrum += int64{group.filters} * group.size;
    add_pieces("repair", part);
  }

  // A piece fills half of the largest short window, and the results the other half.
  Part part_of_pieces(const Group& group, int64 partial) const {
    const int half = largest_short_size(real_bytes_) / 2;
    Part part = part_of(group, half);
    part.piece_taps = half;
    part.pieces = ceil_div(2 * group.reach + 1, half);
    part.first_partial = partial;
    if (problem_.is_down) {
      // Most blocks find nothing to repair, or no filter, and end at once. So there are no more of
      // them than fill the GPU twice.
      const int64 bundles = ceil_div<int64>(4 * limits_.multiprocessors, part.windows);
      part.filters_per_bundle = ceil_div(group.filters, bundles);
    }
    return part;
  }

  void add_pieces(const std::string& name, const Part& part) {
    add_windows(name, instantiate("bank::" + name, access_), 2 * part.piece_taps, part.windows,
                part);
  }

  void add_sum() {
    need(kPartials, partials_ * signal_reals_);
    const SumArguments arguments{.size = signal_reals_,
                                 .partial_count = static_cast<int>(partials_)};
    add_grids(plan_, arguments,
              {.header = "continuous/cuda/up.cuh",
               .kernel = instantiate("bank::add_partials", real_),
               .blocks = ceil_div(signal_reals_, kPlainThreads),
               .threads = kPlainThreads,
               .summary = std::to_string(partials_) + " partials",
               .patches = {{offsetof(SumArguments, result), kOutput, 0, real_bytes_},
                           {offsetof(SumArguments, partials), slot_of(kPartials), 0, real_bytes_}}},
              limits_);
  }

  // Adds a kernel whose blocks own short windows of `size`.
  void add_windows(const std::string& header, const std::string& kernel, int size, int64 windows,
                   const Part& part) {
    const int per_block = windows_per_block(size);
    add(header, kernel, block_threads(size), per_block * window_bytes(size, real_bytes_),
        ceil_div(windows, per_block), part);
  }

  void add(const std::string& header, const std::string& kernel, int threads, int shared_bytes,
           int64 blocks_per_bundle, const Part& part) {
    Arguments arguments = part;
    arguments.blocks_per_bundle = blocks_per_bundle;

    const int complex_bytes = 2 * real_bytes_;
    const int64 partial_offset =
        partials_ > 1 ? part.first_partial * signal_reals_ * real_bytes_ : 0;
    std::vector<Patch> patches = {
        {offsetof(Arguments, input.data), kInput, 0, problem_.input.element_bytes()},
        {offsetof(Arguments, output.data), partials_ > 1 ? slot_of(kPartials) : kOutput,
         partial_offset + part.blanks * problem_.output.element_bytes(),
         problem_.output.element_bytes()},
        {offsetof(Arguments, filters), kFilters, part.first_filter * int64{sizeof(Filter)},
         alignof(Filter)},
        {offsetof(Arguments, spectra), kSpectra, part.first_spectrum * complex_bytes,
         complex_bytes}};
    if (takes_gradient(problem_.ending)) {
      patches.push_back(
          {offsetof(Arguments, gradient.data), kGradient, 0, problem_.gradient.element_bytes()});
    }
    const auto patch_scratch = [&](std::size_t position, Scratch scratch) {
      if (plan_.scratch_sizes[scratch] == 0) return;
      patches.push_back({position, slot_of(scratch), 0, complex_bytes});
    };
    patch_scratch(offsetof(Arguments, signal_scratch), kSignalScratch);
    patch_scratch(offsetof(Arguments, coefficient_scratch), kCoefficientScratch);
    patch_scratch(offsetof(Arguments, peaks), kPeaks);

    add_grids(plan_, arguments,
              {.header = "continuous/cuda/" + header + ".cuh",
               .kernel = kernel,
               .blocks = blocks_per_bundle * ceil_div(part.filter_count, part.filters_per_bundle),
               .threads = threads,
               .shared_bytes = shared_bytes,
               .summary = std::to_string(part.windows) + " windows that keep " +
                          std::to_string(part.kept) + ", " + std::to_string(part.filter_count) +
                          " filters in bundles of " + std::to_string(part.filters_per_bundle),
               .patches = patches},
              limits_);
  }

  int slot_of(Scratch scratch) const { return problem_.slots() + scratch; }
  void need(Scratch scratch, int64 reals) {
    plan_.scratch_sizes[scratch] = greater(plan_.scratch_sizes[scratch], reals);
  }

  const BankProblem& problem_;
  const DeviceLimits& limits_;
  const int real_bytes_;
  const std::string real_;
  const std::string access_;
  const int64 signal_reals_;  // of the output, going up
  int64 partials_ = 0;        // with one, the kernels write the output itself
  Plan plan_;
};

}  // namespace

Plan plan_on_gpu(const BankProblem& problem, const DeviceLimits& limits) {
  for (const Group& group : problem.groups) {
    if (group.size < kSmallestSize || !std::has_single_bit<unsigned>(group.size)) {
      throw std::invalid_argument("a window's size must be a power of two, from 256 on");
    }
  }
  return Planner(problem, limits).plan();
}

}  // namespace ptwt::bank
