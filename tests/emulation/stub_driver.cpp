// A libcuda.so.1 that runs emulated kernels on the CPU. It has the real driver's rules about
// contexts, modules and launch limits, and several devices that differ as real GPUs do.
//
// A module's image is the path of a shared library that was built with EMULATE().
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "emulated_thread.h"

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

struct Function {
  Device* device;
  const emulation::Kernel* kernel;
  int shared_bytes = 48 * 1024;
};

// A device that runs nothing takes any library for a module.
int compiled_for(const Function& function) {
  return function.kernel ? function.kernel->architecture : function.device->architecture;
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
  long long modules;        // that are loaded now
  long long failing_loads;  // so many of the next loads run out of memory
  long long driver_version = 13000;
};

thread_local Device* current_context;
std::mutex mutex;  // emulated kernels keep their current thread in a global
std::deque<Function> functions;

struct Thread : emulation::ThreadState {
  struct Copy {
    void* to;
    const void* from;
    int bytes;
  };
  std::vector<Copy> copies;
};

void defer_copy(emulation::ThreadState* state, void* to, const void* from, int bytes) {
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
  if (addresses % bytes != 0) std::abort();
  static_cast<Thread*>(state)->copies.push_back({to, from, bytes});
}

void finish_copies(emulation::ThreadState* state) {
  auto& copies = static_cast<Thread*>(state)->copies;
  for (const Thread::Copy& copy : copies) std::memcpy(copy.to, copy.from, copy.bytes);
  copies.clear();
}

// False if the threads did not all meet at the same barriers.
bool run_block(const emulation::Kernel& kernel, void** parameters, int block, int blocks, int count,
               int shared_bytes, bool backwards) {
  // Exactly as long as asked for, and full of NaNs of every floating-point type.
  const std::unique_ptr<char[]> shared(new char[shared_bytes]);
  std::memset(shared.get(), 0xff, shared_bytes);

  std::vector<Thread> threads(count);
  for (int i = 0; i < count; ++i) {
    threads[i] = {{kernel.start(parameters), backwards ? count - 1 - i : i, count, block, blocks,
                   shared.get(), 0, defer_copy, finish_copies}};
  }
  for (;;) {
    for (Thread& thread : threads) {
      if (!kernel.resume(&thread)) thread.barrier_line = 0;
      if (thread.barrier_line != threads[0].barrier_line) return false;
    }
    if (threads[0].barrier_line == 0) return true;
  }
}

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
          : status == kLaunchFailed  ? "the threads of a block took different barriers"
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

int cuDevicePrimaryCtxRetain(Device** context, int ordinal) {
  *context = &devices[ordinal];
  return kSuccess;
}

int cuCtxGetCurrent(Device** context) {
  *context = current_context;
  return kSuccess;
}

int cuCtxSetCurrent(Device* context) {
  current_context = context;
  return kSuccess;
}

int cuModuleLoadData(Function** module, const char* image) {
  if (!current_context) return kInvalidContext;
  void* library = dlopen(image, RTLD_NOW | RTLD_LOCAL);
  if (!library) return kInvalidImage;
  const std::lock_guard lock(mutex);
  functions.push_back({current_context, static_cast<emulation::Kernel*>(dlsym(library, "kernel"))});
  *module = &functions.back();
  ++stub_state.modules;
  return kSuccess;
}

int cuModuleUnload(Function* module) {
  if (module->device != current_context) return kInvalidContext;
  const std::lock_guard lock(mutex);
  --stub_state.modules;
  return kSuccess;
}

int cuModuleGetFunction(Function** function, Function* module, const char*) {
  if (!current_context) return kInvalidContext;
  // The real driver loads lazily, so this is where the code takes device memory.
  const std::lock_guard lock(mutex);
  if (stub_state.failing_loads > 0) {
    --stub_state.failing_loads;
    return kOutOfMemory;
  }
  *function = module;
  return kSuccess;
}

int cuFuncGetAttribute(int* value, int attribute, Function* function) {
  *value = compiled_for(*function);
  return attribute == 5 ? kSuccess : kInvalidValue;
}

int cuFuncSetAttribute(Function* function, int attribute, int value) {
  if (attribute != 8 || value > function->device->shared_bytes) return kInvalidValue;
  function->shared_bytes = value;
  return kSuccess;
}

int cuLaunchKernel(Function* function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                   unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   std::uintptr_t stream, void** parameters, void**) {
  if (!current_context) return kInvalidContext;
  if (function->device != current_context) return kInvalidHandle;
  const std::uintptr_t ordinal = function->device - devices;
  if (stream != 0 && stream / kStreamsPerDevice != ordinal + 1) return kInvalidHandle;
  if (blocks < 1 || blocks > static_cast<unsigned>(function->device->max_blocks) || threads < 1 ||
      threads > 1024 || grid_y * grid_z * block_y * block_z != 1 ||
      shared_bytes > static_cast<unsigned>(function->shared_bytes)) {
    return kInvalidValue;
  }

  const std::lock_guard lock(mutex);
  ++stub_state.launches;
  stub_state.last_device = ordinal;
  stub_state.last_stream = stream;
  if (!function->device->runs_kernels) return kSuccess;
  for (unsigned block = 0; block < blocks; ++block) {
    // A missing barrier goes unnoticed in one order of the threads, but not in both.
    const bool backwards = (block + stub_state.launches) % 2;
    if (!run_block(*function->kernel, parameters, block, blocks, threads, shared_bytes,
                   backwards)) {
      return kLaunchFailed;
    }
  }
  return kSuccess;
}

// Only with the one attribute that lets a kernel start early.
int cuLaunchKernelEx(const LaunchConfig* config, Function* function, void** parameters,
                     void** extra) {
  if (config->attribute_count != 1 || config->attributes[0] != 6 ||
      stub_state.driver_version < 12030 || compiled_for(*function) < 90) {
    return kInvalidValue;
  }
  const auto& [grid, block] = config->sizes;
  return cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                        config->shared_bytes, config->stream, parameters, extra);
}

}  // extern "C"
