#include "cpu/program.hpp"

#include <stdexcept>

#include "common/system.hpp"

namespace ptwt::cpu {
namespace {

// This is only half a huge page, because neighbouring results often share one.
constexpr int64 kLargeResultBytes = 1 << 20;

std::vector<std::pair<std::string, const InstructionSet*>> supported_sets() {
  std::vector<std::pair<std::string, const InstructionSet*>> sets;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512f")) sets.emplace_back("avx512", &kAvx512);
    sets.emplace_back("avx2", &kAvx2);
  }
#endif
  sets.emplace_back("baseline", &kBaseline);
  return sets;
}

}  // namespace

void ask_for_huge_pages(std::uintptr_t address, int64 bytes) {
  if (bytes >= kLargeResultBytes) os::advise_huge_pages(address, bytes);
}

void Program::note_result(int slot, int64 bytes) {
  if (bytes >= kLargeResultBytes) large_results.emplace_back(slot, bytes);
}

void Program::run(const std::vector<std::uintptr_t>& addresses, int threads) const {
  if (addresses.size() != given_slots + scratch_sizes.size()) {
    throw std::invalid_argument("the addresses do not fit the plan");
  }
  for (const auto& [slot, bytes] : large_results) ask_for_huge_pages(addresses[slot], bytes);
  body(addresses.data(), threads);
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const auto& set : supported_sets()) names.push_back(set.first);
  return names;
}

const InstructionSet& find_instruction_set(const std::string& name) {
  for (const auto& [each, instructions] : supported_sets()) {
    if (each == name) return *instructions;
  }
  throw std::invalid_argument("this CPU does not have the instruction set " + name);
}

}  // namespace ptwt::cpu
