// Cuts each step into tiles, and shares those out among the threads. The steps run one by one.
#include <stdexcept>

#include "cpu/threads.hpp"
#include "dualtree/cpu/down.hpp"
#include "dualtree/cpu/up.hpp"

namespace ptwt::dualtree {
namespace {

// For each rank, the most groups that a tile has along each axis. Its planes stay in the L2 cache.
constexpr int kMostGroups[3][3] = {{1024}, {16, 256}, {8, 16, 64}};

std::array<std::vector<Term>, 4> terms_of(const Level& level, int first_tap, bool is_down) {
  std::array<std::vector<Term>, 4> terms;
  const int halo = level.halo_groups(), group = level.group();
  for (int band = 0; band < 2; ++band) {
    for (int half = 0; half < 2; ++half) {
      for (int i = 0; i < level.length(band); ++i) {
        const int position = level.offset(band, half, i) + halo * group;
        const int place = position % group, shift = position / group,
                  tap = level.tap(band, half, i);
        if (is_down) {
          terms[2 * band + half].push_back({band, place, shift, first_tap + tap});
        } else {
          terms[place].push_back({band, half, 2 * halo - shift, first_tap + tap});
        }
      }
    }
  }
  return terms;
}

template <class Task, class Real>
void run_tasks(const TreeProblem& problem, const Tiling& tiling, const Loops<Real>& loops,
               const std::uintptr_t* addresses, int threads) {
  const int64 coefficients = tiling.step.items * tiling.cells << 2 * tiling.rank;
  cpu::share_out(tiling.tasks, coefficients, threads, [&](int64 begin, int64 end) {
    cpu::Workspace workspace;
    Task task(problem, tiling, loops, addresses, workspace);
    for (int64 number = begin; number < end; ++number) task.run(number);
  });
}

template <class Real>
void run_step(const TreeProblem& problem, const Tiling& tiling, const Loops<Real>& loops,
              const std::uintptr_t* addresses, int threads) {
  const auto run =
      tiling.step.is_down ? run_tasks<DownTile<Real>, Real> : run_tasks<UpTile<Real>, Real>;
  run(problem, tiling, loops, addresses, threads);
}

const LoopsOfSet& loops_for([[maybe_unused]] const cpu::InstructionSet& set) {
#ifdef __x86_64__
  if (&set == &cpu::kAvx512) return kAvx512;
  if (&set == &cpu::kAvx2) return kAvx2;
#endif
  return kBaseline;
}

}  // namespace

Tiling::Tiling(const TreeProblem& problem, const Step& given)
    : step(given), rank(static_cast<int>(given.sizes.size())), strides{}, tasks(given.items) {
  if (step.highs.size() != 1) throw std::invalid_argument("a step on the CPU has one level");
  const Level level = problem.level(step.has_first);
  group = level.group();
  halo = level.halo_groups();
  terms = terms_of(level, problem.first_tap(level), step.is_down);
  plane_size = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    lines[axis] = problem.line(step.sizes[axis], level);
    groups[axis] = lines[axis].padded / group;
    // A long filter gets larger tiles, so that the halo does not outweigh them.
    const int most = greater(kMostGroups[rank - 1][axis] * 2 / group, 2 * halo);
    tile_groups[axis] = ceil_div(groups[axis], ceil_div(groups[axis], most));
    tiles[axis] = ceil_div(groups[axis], tile_groups[axis]);
    strides[axis] = plane_size;
    plane_size *= tile_groups[axis] + 2 * halo;
    samples *= step.sizes[axis], cells *= groups[axis], tasks *= tiles[axis];
  }
}

cpu::Program plan_on_cpu(const TreeProblem& problem, const std::string& instruction_set) {
  const cpu::InstructionSet& set = cpu::find_instruction_set(instruction_set);
  cpu::Program program{.given_slots = static_cast<int>(problem.written.size())};
  for (int slot = 0; slot < program.given_slots; ++slot) {
    program.note_result(slot, problem.written[slot] * real_bytes(problem.scalar));
  }
  std::vector<Tiling> tilings;
  for (const Step& step : problem.steps) tilings.emplace_back(problem, step);

  program.body = [problem, tilings, &set](const std::uintptr_t* addresses, int threads) {
    for (const Tiling& tiling : tilings) {
      if (problem.scalar == ScalarType::kDouble) {
        run_step(problem, tiling, loops_for(set).doubles, addresses, threads);
      } else {
        run_step(problem, tiling, loops_for(set).floats, addresses, threads);
      }
    }
  };
  return program;
}

}  // namespace ptwt::dualtree
