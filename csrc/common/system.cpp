#include "common/system.hpp"

#include <stdexcept>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace ptwt::os {

#ifdef _WIN32

void* open_library(const std::string& name) {
  // UTF-16 never takes more units than UTF-8 takes bytes.
  std::wstring wide(name.size() + 1, L'\0');
  MultiByteToWideChar(CP_UTF8, 0, name.c_str(), -1, wide.data(), static_cast<int>(wide.size()));
  // With this flag, a file of the same name in the working directory is not taken.
  if (HMODULE library = LoadLibraryExW(wide.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)) {
    return library;
  }
  const DWORD error = GetLastError();
  throw std::runtime_error(name + ": Windows error " + std::to_string(error));
}

void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

#else

void* open_library(const std::string& name) {
  if (void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  throw std::runtime_error(dlerror());
}

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

#endif

void advise_huge_pages([[maybe_unused]] std::uintptr_t address,
                       [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  const std::uintptr_t before = address % sysconf(_SC_PAGESIZE);
  madvise(reinterpret_cast<void*>(address - before), before + bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace ptwt::os
