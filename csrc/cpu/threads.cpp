#include "cpu/threads.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

#include "cpu/openmp.hpp"

namespace ptwt::cpu {
namespace {

// So many elements take about 50 microseconds, which is several times the cost of waking a thread.
constexpr int64 kElementsPerThread = 1 << 16;
// Each thread gets several parts, so that others can take over if it is held up. But each part
// allocates its own buffers, so only a large problem is cut into many.
constexpr int kFewestPartsPerThread = 4;
constexpr int kMostPartsPerThread = 16;
constexpr int64 kElementsPerPart = 1 << 17;

}  // namespace

void share_out(int64 count, int64 elements, int threads,
               const std::function<void(int64, int64)>& work) {
  const int64 useful = lesser(lesser(count, elements / kElementsPerThread), int64{threads});
  if (useful <= 1) return work(0, count);

  const int64 parts =
      lesser(count, std::clamp(elements / kElementsPerPart, useful * kFewestPartsPerThread,
                               useful * kMostPartsPerThread));
  const auto border = [&](int64 part) {
    return count / parts * part + lesser(part, count % parts);
  };
  // Each thread begins with its own run of parts, and then helps with the others' runs. torch's
  // operators divide a tensor in the same way, so a thread tends to find its parts in its cache.
  std::vector<std::atomic<int64>> taken(threads);
  const auto run_start = [&](int run) { return parts * run / threads; };
  std::exception_ptr failure;
  std::atomic<bool> has_failed = false;
  // A team of another size than torch's would make OpenMP end or start threads at each call.
  run_team(threads, [&](int thread) {
    try {
      for (int turn = 0; turn < threads; ++turn) {
        const int run = (thread + turn) % threads;
        const int64 start = run_start(run), size = run_start(run + 1) - start;
        // Reading first keeps many threads from writing to every counter.
        for (int64 i; taken[run] < size && (i = taken[run]++) < size;) {
          work(border(start + i), border(start + i + 1));
        }
      }
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ptwt::cpu
