// The parameters of a kernel whose code both back ends run, and so whose planner they share too.
#pragma once

#include <cstring>

#include "actions/cpu/kernels.hpp"
#include "cpu/program.hpp"
#include "cpu/threads.hpp"
#include "cuda/host/plan.hpp"

namespace ptwt::actions {

template <class Arguments>
struct SharedCall {
  Arguments arguments{};
  std::vector<Patch> patches;
  int given_slots = 0;
  Sizes scratch_sizes;

  // Notes that `address`, which is a member of `arguments`, is to be that of a slot.
  void bind(void*& address, int slot, int element_bytes) {
    const auto position = reinterpret_cast<char*>(&address) - reinterpret_cast<char*>(&arguments);
    patches.push_back({static_cast<std::size_t>(position), slot, 0, element_bytes});
  }

  // Does the same for a new scratch tensor of so many elements.
  void bind_scratch(void*& address, int64 size, int element_bytes) {
    bind(address, given_slots + static_cast<int>(scratch_sizes.size()), element_bytes);
    scratch_sizes.push_back(size);
  }

  // Adds the parameters, as they are now, to a launch whose other members are set.
  Launch finish(Launch launch) const {
    launch.parameters.resize(sizeof(Arguments));
    std::memcpy(launch.parameters.data(), &arguments, sizeof(Arguments));
    launch.parameter_positions = {0};
    launch.patches = patches;
    return launch;
  }

  Plan plan(Launch launch) const {
    return {{finish(std::move(launch))}, given_slots, scratch_sizes};
  }

  // The tasks touch so many `elements` in all.
  cpu::Program program(CpuKernel kernel, int tasks, int64 elements) const {
    const auto body = [call = *this, kernel, tasks, elements](const std::uintptr_t* addresses,
                                                              int threads) {
      Arguments own = call.arguments;
      for (const Patch& patch : call.patches) {
        std::memcpy(reinterpret_cast<char*>(&own) + patch.position, addresses + patch.slot,
                    sizeof(void*));
      }
      cpu::share_out(tasks, elements, threads, [&](int64 begin, int64 end) {
        kernel(&own, static_cast<int>(begin), static_cast<int>(end));
      });
    };
    return {.given_slots = given_slots, .scratch_sizes = scratch_sizes, .body = body};
  }
};

}  // namespace ptwt::actions
