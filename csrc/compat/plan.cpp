#include "compat/plan.hpp"

#include <cstddef>
#include <stdexcept>

#include "compat/arguments.h"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {

Plan plan_buffers(ScalarType buffer_type, ScalarType tap_type, const std::vector<int>& lengths,
                  int known_rows, const DeviceLimits&) {
  if (lengths.empty() || lengths.size() > 2 || !is_below(known_rows, 32)) {
    throw std::invalid_argument("cannot plan the call: these are not the buffers of a module");
  }
  BuffersArguments arguments{.known_rows = known_rows};
  std::copy(lengths.begin(), lengths.end(), arguments.length);

  // Give the next slots to the first entries of an array of addresses.
  std::vector<Patch> patches;
  const auto bind = [&](std::size_t position, std::size_t count, ScalarType type) {
    for (std::size_t i = 0; i < count; ++i) {
      patches.push_back({.position = position + i * sizeof(void*),
                         .slot = static_cast<int>(patches.size()),
                         .alignment = scalar_bytes(type)});
    }
  };
  bind(offsetof(BuffersArguments, buffer), 2 * lengths.size(), buffer_type);
  bind(offsetof(BuffersArguments, tap_tensor), lengths.size(), tap_type);
  bind(offsetof(BuffersArguments, known), known_rows > 0, tap_type);

  const char* bytes = reinterpret_cast<const char*>(&arguments);
  const Launch launch{.header = "compat/buffers.cuh",
                      .kernel = instantiate("read_buffers", buffer_type, tap_type),
                      .blocks = 1,
                      .threads = kBuffersThreads,
                      .summary = std::to_string(2 * lengths.size()) + " buffers",
                      .parameters = {bytes, bytes + sizeof(arguments)},
                      .parameter_positions = {0},
                      .patches = patches};
  return {.launches = {launch}, .given_slots = static_cast<int>(patches.size())};
}

}  // namespace ptwt
