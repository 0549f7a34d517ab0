// Plans and runs teams on the CPU. A thread takes whole rows, each in a workspace that stays in its
// cache. features/teams/recipe.h describes the family.
#include <memory>

#include "cpu/half.hpp"
#include "cpu/threads.hpp"
#include "cpu/workspace.hpp"
#include "features/teams/cpu/team.hpp"
#include "features/teams/problem.hpp"

namespace ptwt::teams {
namespace {

// Longer rows leave the cache anyway. Threads share each of them, and so need only one workspace.
constexpr int64 kLongRow = 1 << 21;

const LoopsOfSet& passes_for([[maybe_unused]] const cpu::InstructionSet& set) {
#ifdef __x86_64__
  if (&set == &cpu::kAvx512) return kAvx512;
  if (&set == &cpu::kAvx2) return kAvx2;
#endif
  return kBaseline;
}

template <class Real>
class Runner {
 public:
  Runner(const Problem& problem, const cpu::InstructionSet& set, const cpu::Loops<Real>& filters,
         const Loops<Real>& passes)
      : problem_(problem),
        recipe_(recipe_of<int64>(problem,
                                 {.chunk = [](int) { return 1; }, .reads_zeros = true, .team = 1})),
        conversion_(problem.scalar == ScalarType::kHalf ? set.half : set.bfloat16),
        filters_(filters),
        passes_(passes) {}

  void operator()(const std::uintptr_t* addresses, int threads) const {
    for (int64 phase = 0; phase < problem_.phase_count(); ++phase) {
      const Rows rows = rows_of(problem_, phase);
      if (recipe_.longest > kLongRow ||
          (recipe_.longest > kPiece * rows.count && rows.count < threads)) {
        run(addresses, rows, 0, rows.count, {threads});
      } else {
        cpu::share_out(rows.count, rows.count * recipe_.size, threads,
                       [&](int64 begin, int64 end) { run(addresses, rows, begin, end, {1}); });
      }
    }
  }

 private:
  using Places = std::array<char*, kRoles>;

  void run(const std::uintptr_t* addresses, const Rows& rows, int64 begin, int64 end,
           Pieces pieces) const {
    cpu::Workspace memory;
    cpu::Workspace::Frame frame(memory);
    Real* workspace = frame.take<Real>(recipe_.size + kOverrunBytes / sizeof(Real));
    cpu::ask_for_huge_pages(reinterpret_cast<std::uintptr_t>(workspace),
                            recipe_.size * sizeof(Real));
    cpu::Bits16* halves = is_half() ? frame.take<cpu::Bits16>(recipe_.longest) : nullptr;
    Real* signal = workspace + recipe_.level[0].low;
    CpuTeam<Real> team(filters_, passes_, problem_.filter_length, recipe_.longest, pieces);
    if (!problem_.taps.empty()) team.set_taps(problem_.taps.data());

    for (int64 index = begin; index < end; ++index) {
      const Places at = places_of(addresses, rows, index);
      const int64 given = at[kLengths] ? *reinterpret_cast<int64*>(at[kLengths]) : recipe_.longest;
      const bool is_void = given < recipe_.shortest || given > recipe_.longest;
      const int64 length = is_void ? 0 : given;
      Real* table = reinterpret_cast<Real*>(at[kTable]);
      if (!is_void) {
        if (at[kTaps]) team.set_taps(reinterpret_cast<Real*>(at[kTaps]));
        pieces.for_each({0, length}, [&](int64 from, int64 to) {
          load(signal, at[kSignal], {from, to}, halves);
        });
        if (problem_.is_stationary()) {
          work<true>(team, workspace, length, table);
        } else {
          work<false>(team, workspace, length, table);
        }
      } else if (!problem_.is_backward()) {
        std::fill_n(table, recipe_.band_count() * recipe_.band_stride, not_a_number<Real>());
      }
      if (!problem_.is_backward()) continue;
      std::fill(signal + length, signal + recipe_.longest, Real(0));
      pieces.for_each({0, recipe_.longest},
                      [&](int64 from, int64 to) { store(at[kGradient], signal, {from, to}); });
    }
  }

  template <bool kIsStationary>
  void work(CpuTeam<Real>& team, Real* workspace, int64 length, Real* table) const {
    if (problem_.is_backward()) {
      Row<CpuTeam<Real>, kIsStationary, true> row(team, recipe_, workspace, length);
      row.go_down();
      row.go_up(table);
    } else {
      Row<CpuTeam<Real>, kIsStationary, false> row(team, recipe_, workspace, length);
      row.go_down();
      row.write(table, false);
    }
  }

  // Returns where each tensor has its part of a row, or null if the call does not have the tensor.
  Places places_of(const std::uintptr_t* addresses, const Rows& rows, int64 index) const {
    std::array<int64, kRoles> offsets = rows.offsets;
    for (std::size_t axis = 0; axis < rows.shape.size(); index /= rows.shape[axis++]) {
      const int64 digit = index % rows.shape[axis];
      for (int role = 0; role < kRoles; ++role) offsets[role] += digit * rows.strides[role][axis];
    }
    Places places = {};
    for (const Role role : {kSignal, kTable, kGradient, kLengths, kTaps}) {
      if (!problem_.strides[role]) continue;
      places[role] = reinterpret_cast<char*>(addresses[problem_.slot_of(role)]) +
                     offsets[role] * problem_.element_bytes(role);
    }
    return places;
  }

  bool is_half() const { return scalar_bytes(problem_.scalar) == 2; }

  template <class T>
  void gather(T* to, const char* row, Span<int64> span) const {
    const auto* values = reinterpret_cast<const T*>(row);
    const int64 stride = problem_.strides[kSignal]->back();
    if (stride == 1) {
      std::copy(values + span.begin, values + span.end, to + span.begin);
    } else {
      for (int64 i = span.begin; i < span.end; ++i) to[i] = values[i * stride];
    }
  }

  void load(Real* to, const char* row, Span<int64> span, cpu::Bits16* halves) const {
    if (!is_half()) return gather(to, row, span);
    gather(halves, row, span);
    if constexpr (sizeof(Real) == 4) {
      conversion_.widen(to + span.begin, halves + span.begin, span.end - span.begin);
    }
  }

  void store(char* row, const Real* from, Span<int64> span) const {
    const auto [begin, end] = span;
    Real* reals = reinterpret_cast<Real*>(row);
    if (problem_.phases != 0) {
      for (int64 i = begin; i < end; ++i) reals[i] += from[i];
    } else if (!is_half()) {
      std::copy(from + begin, from + end, reals + begin);
    } else if constexpr (sizeof(Real) == 4) {
      conversion_.narrow(reinterpret_cast<cpu::Bits16*>(row) + begin, from + begin, end - begin);
    }
  }

  Problem problem_;
  Recipe<int64> recipe_;
  const cpu::Conversion& conversion_;
  const cpu::Loops<Real>& filters_;
  const Loops<Real>& passes_;
};

}  // namespace

std::optional<cpu::Program> plan_on_cpu(const Problem& problem,
                                        const std::string& instruction_set) {
  if (!is_taken(problem)) return std::nullopt;
  const cpu::InstructionSet& set = cpu::find_instruction_set(instruction_set);
  cpu::Program program{.given_slots = problem.given_slots()};
  if (problem.scalar == ScalarType::kDouble) {
    program.body = Runner<double>(problem, set, set.doubles, passes_for(set).doubles);
  } else {
    program.body = Runner<float>(problem, set, set.floats, passes_for(set).floats);
  }
  if (problem.is_backward() && problem.phases == 0) {
    const int64 elements = rows_of(problem, 0).count * problem.longest();
    program.note_result(problem.slot_of(kGradient), elements * scalar_bytes(problem.scalar));
  }
  return program;
}

}  // namespace ptwt::teams
