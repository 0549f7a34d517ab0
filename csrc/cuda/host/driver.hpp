// Loads and launches kernels through the CUDA driver. The driver's library is opened at run time,
// so the extension links no CUDA and is built without its headers.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cuda/host/plan.hpp"

namespace ptwt {

struct DriverApi;

// A kernel that is loaded on a GPU.
struct Function {
  void* handle;
  // If this is set, the kernel may begin before the one ahead of it has ended. See
  // wait_for_earlier_kernels() in cuda/device/intrinsics.cuh.
  bool starts_early;
  // What each thread has. Local memory holds the values that have spilled from the registers.
  int registers, local_bytes;
};

// One GPU. A call works in the thread's current context if that belongs to this GPU, as torch's
// kernels do. On a thread without a context, or under another current device, it makes the primary
// context current and then restores what it found. Failures throw std::runtime_error.
class Device {
 public:
  Device(const std::string& driver_library, int ordinal);

  int architecture() const { return limits_.architecture; }  // 90 for sm_90
  int driver_version() const { return driver_version_; }     // 13000 for CUDA 13.0
  const DeviceLimits& limits() const { return limits_; }

  // Loads a cubin or PTX and returns a kernel of it, which stays loaded for good.
  // Throws std::bad_alloc, and keeps nothing, if the device has no memory for it.
  Function load(const std::string& image, const std::string& symbol) const;

  // Queues all launches of the plan on the stream, and does not wait for them. `functions` has an
  // entry for each launch, and `addresses` one for each slot.
  void run(const Plan& plan, const std::vector<Function>& functions,
           const std::vector<std::uintptr_t>& addresses, std::uintptr_t stream) const;

 private:
  std::shared_ptr<DriverApi> api_;
  int device_;  // a CUdevice
  void* primary_context_;
  int driver_version_;
  DeviceLimits limits_;
};

}  // namespace ptwt
