#include "continuous/spectra/plan.hpp"

#include <cstddef>

#include "cuda/host/grids.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt::bank {
namespace {

// Adds the launches of one group to a plan.
class GroupSpectraPlanner {
 public:
  GroupSpectraPlanner(Plan& plan, ScalarType real, const SpectraArguments& arguments,
                      const Group& group, const DeviceLimits& limits)
      : plan_(plan), real_(real), arguments_(arguments), group_(group), limits_(limits) {}

  void plan() {
    const int largest_short = largest_short_size(scalar_bytes(real_));
    if (!group_.is_cut && group_.size <= largest_short)
      return add_ffts(group_.size, 1, group_.size);

    if (!group_.is_cut) {
      arguments_.long_size = arguments_.pass_size = group_.size;
      for (; arguments_.pass_size > largest_short; arguments_.pass_size /= kPoints) {
        add(instantiate("bank::split_taps", real_), kPlainThreads, 0,
            int64{group_.filters} * (group_.size / (kPoints * kPlainThreads)));
        arguments_.is_split = true;
      }
      add_ffts(arguments_.pass_size, group_.size / arguments_.pass_size, arguments_.pass_size);
      arguments_.is_split = false;
      first_spectrum_ += int64{group_.filters} * group_.size;
    }
    add_ffts(largest_short, ceil_div(2 * group_.reach + 1, largest_short / 2), largest_short / 2);
  }

 private:
  void add_ffts(int size, int windows, int piece_taps) {
    arguments_.windows = windows;
    arguments_.piece_taps = piece_taps;
    const int per_block = windows_per_block(size);
    add(instantiate("bank::transform_taps", real_, size), block_threads(size),
        per_block * window_bytes(size, scalar_bytes(real_)),
        ceil_div(int64{group_.filters} * windows, per_block));
  }

  void add(const std::string& kernel, int threads, int shared_bytes, int64 blocks) {
    const int bytes = scalar_bytes(real_);
    const auto patch = [](SpectraSlot slot, int64 offset, int alignment) {
      return Patch{offsetof(SpectraArguments, tensor) + slot * sizeof(void*), slot, offset,
                   alignment};
    };
    add_grids(plan_, arguments_,
              {.header = "continuous/spectra/spectra.cuh",
               .kernel = kernel,
               .blocks = blocks,
               .threads = threads,
               .shared_bytes = shared_bytes,
               .summary = std::to_string(group_.filters) + " filters that reach " +
                          std::to_string(group_.reach),
               .patches = {patch(kGivenTaps, 0, bytes), patch(kGivenSpans, 0, alignof(int64)),
                           patch(kMadeFilters, group_.first_filter * int64{sizeof(Filter)},
                                 alignof(Filter)),
                           patch(kMadeSpectra, first_spectrum_ * 2 * bytes, 2 * bytes)}},
              limits_);
  }

  Plan& plan_;
  const ScalarType real_;
  SpectraArguments arguments_;
  const Group& group_;
  const DeviceLimits& limits_;
  int64 first_spectrum_ = group_.first_spectrum;
};

}  // namespace

Plan plan_spectra(ScalarType real, const DeviceFilters& bank, const std::vector<Group>& groups,
                  const DeviceLimits& limits) {
  Plan plan{.given_slots = kSpectraSlots};
  int shorter_reach = -1;
  for (const Group& group : groups) {
    const SpectraArguments arguments{.bank = bank,
                                     .filters = group.filters,
                                     .shorter_reach = shorter_reach,
                                     .reach = group.reach,
                                     .is_last = &group == &groups.back()};
    GroupSpectraPlanner(plan, real, arguments, group, limits).plan();
    shorter_reach = group.reach;
  }
  return plan;
}

}  // namespace ptwt::bank
