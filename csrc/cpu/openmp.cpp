#include "cpu/openmp.hpp"

namespace ptwt::cpu {
namespace {

// This has the layout of LLVM's ident_t, which tells debuggers where a parallel region is.
struct Location {
  std::int32_t reserved = 0;
  std::int32_t flags = 2;  // KMP_IDENT_KMPC: the caller is C or C++
  std::int32_t more_reserved[2] = {};
  const char* source = ";unknown;unknown;0;0;;";
};

int (*thread_number)() = nullptr;

// This is GNU's interface. LLVM's and Intel's runtimes have it too, except on Windows.
void (*gnu_parallel)(void (*body)(void*), void* argument, unsigned threads,
                     unsigned flags) = nullptr;

// These are LLVM's and Intel's own.
using LlvmBody = void (*)(std::int32_t*, std::int32_t*, void* argument);
std::int32_t (*llvm_caller)(Location*) = nullptr;
void (*llvm_set_team_size)(Location*, std::int32_t caller, std::int32_t threads) = nullptr;
void (*llvm_parallel)(Location*, std::int32_t argument_count, LlvmBody body, ...) = nullptr;

void join_team(void* member) {
  (*static_cast<const std::function<void(int)>*>(member))(thread_number());
}

}  // namespace

bool use_openmp(const std::function<std::uintptr_t(const char*)>& address_of) {
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(address_of(name));
    return function != nullptr;
  };
  gnu_parallel = nullptr;
  llvm_parallel = nullptr;
  if (!find(thread_number, "omp_get_thread_num")) return false;
  return find(gnu_parallel, "GOMP_parallel") ||
         (find(llvm_caller, "__kmpc_global_thread_num") &&
          find(llvm_set_team_size, "__kmpc_push_num_threads") &&
          find(llvm_parallel, "__kmpc_fork_call"));
}

void run_team(int threads, const std::function<void(int)>& member) {
  void* argument = const_cast<std::function<void(int)>*>(&member);
  if (gnu_parallel) {
    gnu_parallel(join_team, argument, threads, 0);
  } else if (llvm_parallel) {
    static Location location;
    const LlvmBody body = [](std::int32_t*, std::int32_t*, void* given) { join_team(given); };
    llvm_set_team_size(&location, llvm_caller(&location), threads);
    llvm_parallel(&location, 1, body, argument);
  } else {
    member(0);
  }
}

}  // namespace ptwt::cpu
