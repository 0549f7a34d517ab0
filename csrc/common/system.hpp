// All that the extension asks of the operating system. No other file includes a system's headers.
// The Python side has its counterpart in ptwt_fast/_runtime/system.py.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace ptwt::os {

// Loads a shared library for the rest of the process. `name` is in UTF-8. Throws std::runtime_error
// with the system's reason if that fails.
void* open_library(const std::string& name);

// Returns null if the library has no such symbol.
void* find_symbol(void* library, const char* name);

// Advises Linux to back this memory with huge pages. Other systems take no such advice.
void advise_huge_pages(std::uintptr_t address, std::size_t bytes);

}  // namespace ptwt::os
