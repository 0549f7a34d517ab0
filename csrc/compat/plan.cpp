#include "compat/plan.hpp"

#include <cstddef>
#include <stdexcept>

#include "compat/arguments.h"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {

Plan plan_buffers(ScalarType buffer_type, ScalarType tap_type, const std::vector<int>& lengths,
                  int joined, int known_rows, const DeviceLimits&) {
  const int count = static_cast<int>(lengths.size());
  if (count > kMostBuffers || joined < 1 || count % joined != 0 || !is_below(known_rows, 32)) {
    throw std::invalid_argument("cannot plan the call: these are not the buffers of a module");
  }
  BuffersArguments arguments{.known_rows = known_rows};
  std::copy(lengths.begin(), lengths.end(), arguments.length);

  std::vector<Patch> patches;
  const int tap_bytes = scalar_bytes(tap_type), known_slot = count + count / joined;
  for (int i = 0, start = 0; i < count; start += lengths[i++]) {
    if (i % joined == 0) start = 0;
    patches.push_back({.position = offsetof(BuffersArguments, buffer) + i * sizeof(void*),
                       .slot = i,
                       .alignment = scalar_bytes(buffer_type)});
    patches.push_back({.position = offsetof(BuffersArguments, result) + i * sizeof(void*),
                       .slot = count + i / joined,
                       .byte_offset = start * tap_bytes,
                       .alignment = tap_bytes});
  }
  if (known_rows > 0) {
    patches.push_back({.position = offsetof(BuffersArguments, known),
                       .slot = known_slot,
                       .alignment = tap_bytes});
  }

  const char* bytes = reinterpret_cast<const char*>(&arguments);
  const Launch launch{.header = "compat/buffers.cuh",
                      .kernel = instantiate("read_buffers", buffer_type, tap_type),
                      .blocks = 1,
                      .threads = kBuffersThreads,
                      .summary = std::to_string(count) + " buffers",
                      .parameters = {bytes, bytes + sizeof(arguments)},
                      .parameter_positions = {0},
                      .patches = patches};
  return {.launches = {launch}, .given_slots = known_slot + (known_rows > 0)};
}

}  // namespace ptwt
