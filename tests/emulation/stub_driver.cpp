// A libcuda.so.1 that runs emulated kernels on the CPU. It has the real driver's rules about
// contexts, libraries and launch limits, and several devices that differ as real GPUs do.
//
// A CUDA library's image is the path of a shared library that was built with EMULATE().
#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>

#include "emulated_block.h"

namespace {

enum Status {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kInvalidHandle = 400,
  kLaunchFailed = 719,
};

struct Device {
  int architecture;
  int multiprocessors;
  int shared_bytes;
  int max_blocks;
  bool runs_kernels = true;
};

// tests/emulation/__init__.py names them. Few multiprocessors make small tests fill their blocks.
Device devices[] = {
    {90, 1, 227 * 1024, 0x7fffffff}, {75, 2, 48 * 1024, 0x7fffffff},
    {90, 1, 227 * 1024, 5},          {999, 1, 99 * 1024, 0x7fffffff},
    {52, 1, 48 * 1024, 0x7fffffff},  {90, 132, 227 * 1024, 0x7fffffff, false},
};

struct Context {
  Device* device;
};

// A library has one kernel, so this is a CUlibrary, a CUkernel and a CUfunction.
struct Function {
  const emulation::Kernel* kernel;
  std::map<const Device*, int> shared_bytes;  // where more than 48 KB has been asked for
};

// A device that runs nothing takes any shared library for a kernel.
int compiled_for(const Function& function, const Device& device) {
  return function.kernel ? function.kernel->architecture : device.architecture;
}

struct LaunchConfig {
  unsigned sizes[2][3];
  unsigned shared_bytes;
  std::uintptr_t stream;
  const int* attributes;
  unsigned attribute_count;
};

// A stream's handle is 0, or else tells its device: 100 to 199 belong to device 0, and so on.
constexpr std::uintptr_t kStreamsPerDevice = 100;

// What tests see and set. StubState in tests/emulation/__init__.py has the same members.
struct State {
  long long launches;
  long long last_device;
  std::uintptr_t last_stream;
  const Context* last_context;
  long long modules;        // that are loaded now
  long long failing_loads;  // so many of the next loads run out of memory
  long long driver_version = 13000;
};

Context primary_contexts[std::size(devices)];
thread_local Context* current_context;
std::mutex mutex;  // emulated kernels keep their current thread in a global
std::deque<Function> functions;

}  // namespace

extern "C" {

State stub_state;

int cuInit(unsigned) { return kSuccess; }

int cuDriverGetVersion(int* version) {
  *version = stub_state.driver_version;
  return kSuccess;
}

int cuGetErrorString(int status, const char** text) {
  *text = status == kInvalidContext  ? "invalid device context"
          : status == kInvalidHandle ? "invalid resource handle"
          : status == kOutOfMemory   ? "out of memory"
          : status == kLaunchFailed  ? "threads that wait for each other took different barriers"
                                     : "invalid argument";
  return kSuccess;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < std::ssize(devices) ? kSuccess : kInvalidDevice;
}

int cuDeviceGetAttribute(int* value, int attribute, int ordinal) {
  const Device& device = devices[ordinal];
  *value = attribute == 5    ? device.max_blocks
           : attribute == 16 ? device.multiprocessors
           : attribute == 75 ? device.architecture / 10
           : attribute == 76 ? device.architecture % 10
           : attribute == 97 ? device.shared_bytes
                             : -1;
  return *value < 0 ? kInvalidValue : kSuccess;
}

int cuDevicePrimaryCtxRetain(Context** context, int ordinal) {
  *context = &primary_contexts[ordinal];
  (*context)->device = &devices[ordinal];
  return kSuccess;
}

// A further context of a device, as a green context is. It becomes current.
int cuCtxCreate_v2(Context** context, unsigned, int ordinal) {
  *context = current_context = new Context{&devices[ordinal]};
  return kSuccess;
}

int cuCtxDestroy_v2(Context* context) {
  if (current_context == context) current_context = nullptr;
  delete context;
  return kSuccess;
}

int cuCtxGetCurrent(Context** context) {
  *context = current_context;
  return kSuccess;
}

int cuCtxSetCurrent(Context* context) {
  current_context = context;
  return kSuccess;
}

int cuCtxGetDevice(int* ordinal) {
  if (!current_context) return kInvalidContext;
  *ordinal = current_context->device - devices;
  return kSuccess;
}

int cuLibraryLoadData(Function** code, const char* image, void*, void*, unsigned, void*, void*,
                      unsigned) {
  void* library = dlopen(image, RTLD_NOW | RTLD_LOCAL);
  if (!library) return kInvalidImage;
  const std::lock_guard lock(mutex);
  functions.push_back({static_cast<emulation::Kernel*>(dlsym(library, "kernel"))});
  *code = &functions.back();
  ++stub_state.modules;
  return kSuccess;
}

int cuLibraryUnload(Function*) {
  const std::lock_guard lock(mutex);
  --stub_state.modules;
  return kSuccess;
}

int cuLibraryGetKernel(Function** kernel, Function* code, const char*) {
  *kernel = code;
  return kSuccess;
}

int cuKernelGetFunction(Function** function, Function* kernel) {
  if (!current_context) return kInvalidContext;
  // The real driver loads lazily, so this is where the code takes device memory.
  const std::lock_guard lock(mutex);
  if (stub_state.failing_loads > 0) {
    --stub_state.failing_loads;
    return kOutOfMemory;
  }
  *function = kernel;
  return kSuccess;
}

int cuFuncGetAttribute(int* value, int attribute, Function* function) {
  if (!current_context) return kInvalidContext;
  // An emulated kernel has neither local memory (3) nor registers (4).
  *value = attribute == 5 ? compiled_for(*function, *current_context->device) : 0;
  return attribute >= 3 && attribute <= 5 ? kSuccess : kInvalidValue;
}

int cuKernelSetAttribute(int attribute, int value, Function* kernel, int ordinal) {
  if (attribute != 8 || value > devices[ordinal].shared_bytes) return kInvalidValue;
  const std::lock_guard lock(mutex);
  kernel->shared_bytes[&devices[ordinal]] = value;
  return kSuccess;
}

int cuLaunchKernel(Function* function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                   unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   std::uintptr_t stream, void** parameters, void**) {
  if (!current_context) return kInvalidContext;
  const std::lock_guard lock(mutex);
  const Device* device = current_context->device;
  const std::uintptr_t ordinal = device - devices;
  if (stream != 0 && stream / kStreamsPerDevice != ordinal + 1) return kInvalidHandle;
  if (blocks < 1 || blocks > static_cast<unsigned>(device->max_blocks) || threads < 1 ||
      threads > 1024 || grid_y * grid_z * block_y * block_z != 1 ||
      shared_bytes > static_cast<unsigned>(std::max(48 * 1024, function->shared_bytes[device]))) {
    return kInvalidValue;
  }

  ++stub_state.launches;
  stub_state.last_device = ordinal;
  stub_state.last_stream = stream;
  stub_state.last_context = current_context;
  if (!device->runs_kernels) return kSuccess;
  for (unsigned block = 0; block < blocks; ++block) {
    // A missing barrier goes unnoticed in one order of the threads, but not in both.
    const bool backwards = (block + stub_state.launches) % 2;
    emulation::Block emulated(*function->kernel, parameters, block, blocks, threads, shared_bytes,
                              backwards);
    if (!emulated.run()) return kLaunchFailed;
  }
  return kSuccess;
}

// Only with the one attribute that lets a kernel start early.
int cuLaunchKernelEx(const LaunchConfig* config, Function* function, void** parameters,
                     void** extra) {
  if (!current_context) return kInvalidContext;
  if (config->attribute_count != 1 || config->attributes[0] != 6 ||
      stub_state.driver_version < 12030 || compiled_for(*function, *current_context->device) < 90) {
    return kInvalidValue;
  }
  const auto& [grid, block] = config->sizes;
  return cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                        config->shared_bytes, config->stream, parameters, extra);
}

}  // extern "C"
