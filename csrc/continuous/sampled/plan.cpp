#include "continuous/sampled/plan.hpp"

#include <cmath>
#include <cstddef>

#include "cpu/threads.hpp"
#include "cuda/host/grids.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt::sampled {
namespace {

struct HostMath {
  static double exponential(double x) { return std::exp(x); }
  static double square_root(double x) { return std::sqrt(x); }
  static Complex turn(double x) {
    // Whole turns are taken off first, since the product with pi would round them.
    const double angle = kPi * (x - 2 * std::floor(x / 2));
    return {std::cos(angle), std::sin(angle)};
  }
};

// A tap takes about as long as so many elements of a transform.
constexpr int kElementsPerTap = 32;

}  // namespace

Plan plan_on_gpu(ScalarType scalar, const Arguments& arguments, const DeviceLimits& limits) {
  Launch launch{.header = "continuous/sampled/sampled.cuh",
                .kernel = instantiate("sampled::sampled_taps", scalar),
                .blocks = arguments.scales * ceil_div(arguments.taps_per_scale(), kThreads),
                .threads = kThreads,
                .summary = "a reach of " + std::to_string(arguments.reach)};
  for (int slot = 0; slot < kSlots; ++slot) {
    launch.patches.push_back({.position = offsetof(Arguments, tensor) + slot * sizeof(void*),
                              .slot = slot,
                              .alignment = slot == kTaps ? scalar_bytes(scalar) : 8});
  }
  Plan plan{.given_slots = kSlots};
  add_grids(plan, arguments, launch, limits);
  return plan;
}

cpu::Program plan_on_cpu(ScalarType scalar, const Arguments& arguments) {
  const auto write =
      scalar == ScalarType::kDouble ? write_tap<double, HostMath> : write_tap<float, HostMath>;
  const auto body = [write, arguments](const std::uintptr_t* addresses, int threads) {
    Arguments a = arguments;
    for (int slot = 0; slot < kSlots; ++slot) {
      a.tensor[slot] = reinterpret_cast<void*>(addresses[slot]);
    }
    const int64 elements = a.scales * a.taps_per_scale() * kElementsPerTap;
    cpu::share_out(a.scales, elements, threads, [&](int64 begin, int64 end) {
      for (int64 row = begin; row < end; ++row) {
        for (int64 index = 0; index < a.taps_per_scale(); ++index) write(a, row, index);
      }
    });
  };
  return {.given_slots = kSlots, .body = body};
}

}  // namespace ptwt::sampled
