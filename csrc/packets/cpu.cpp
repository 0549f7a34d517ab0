#include "packets/cpu.hpp"

#include <algorithm>

#include "cascade/cpu/plan.hpp"
#include "common/algorithms.hpp"
#include "cpu/threads.hpp"
#include "cpu/workspace.hpp"

namespace ptwt::cpu {
namespace {

// The size that a block's largest stack aims for. Two of them should stay in the L2 cache.
constexpr int64 kBlockBytes = 128 << 10;
// A block that cannot be cut down to this size is shared by all threads, a pass at a time.
constexpr int64 kSharedBlockBytes = 4 << 20;

// All passes of one block, in the order in which they run.
class BlockProgram {
 public:
  BlockProgram(const PacketProblem& problem, const std::string& instruction_set) {
    const PacketLayout layout(problem);
    // The stack of depth 1 lies in the first scratch slot, that of depth 2 in the second, and so on
    // in turns.
    for (int depth = 0; depth < problem.cascade.levels; ++depth) {
      for (const Pass& pass :
           layout.passes(layout.stack(depth, depth + 1), layout.stack(depth + 1, depth))) {
        passes_.emplace_back(make_program(pass.first_level, instruction_set, pass.order.negated),
                             pass.places_of_bands());
      }
      if (depth == 0) continue;
      scratch_sizes.resize(lesser(depth, 2));
      int64& size = scratch_sizes[(depth + 1) % 2];
      size = greater(size, layout.elements(depth));
    }
    if (problem.cascade.direction == Direction::kUp) std::reverse(passes_.begin(), passes_.end());
  }

  // `addresses` has the slots of the PacketProblem. A pass has one level, so it needs no scratch of
  // its own.
  void run(const std::vector<std::uintptr_t>& addresses, int threads) const {
    std::vector<std::uintptr_t> own;
    for (const auto& [program, places] : passes_) {
      own.clear();
      for (const Place& place : places) own.push_back(addresses[place.slot] + place.byte_offset);
      program.body(own.data(), threads);
    }
  }

  Sizes scratch_sizes;

 private:
  std::vector<std::pair<Program, std::vector<Place>>> passes_;
};

// A batch axis that is cut into blocks.
struct BlockAxis {
  int axis;
  int64 size;        // the indices in a block
  int64 count;       // the number of blocks
  Sizes byte_steps;  // from one block to the next, for each given slot
};

// Cuts the outermost batch axes until a block is small enough. `bytes` is the size of the whole
// batch's largest stack. The result has the innermost axis first. Only that one may have blocks of
// more than one index, and a shorter last block.
std::vector<BlockAxis> cut_batch(const Problem& cascade, int64 bytes) {
  std::vector<BlockAxis> axes;
  for (const int axis : cascade.axis_order) {
    const bool is_transformed =
        any_of(cascade.filters, [&](const AxisFilter& each) { return each.axis == axis; });
    if (is_transformed || bytes <= kBlockBytes || cascade.levels == 1) break;
    bytes /= cascade.shape[axis];
    const int64 size = greater<int64>(kBlockBytes / bytes, 1);
    BlockAxis cut{.axis = axis, .size = size, .count = ceil_div(cascade.shape[axis], size)};
    for (const Sizes& strides : cascade.strides) {
      cut.byte_steps.push_back(size * strides[axis] * scalar_bytes(cascade.scalar));
    }
    for (const AxisFilter& filter : cascade.filters) {
      if (!filter.taps.empty()) continue;
      cut.byte_steps.push_back(size * filter.tap_strides[axis] * real_bytes(cascade.scalar));
    }
    axes.insert(axes.begin(), cut);
  }
  return axes;
}

// The whole batch, as blocks.
class Blocks {
 public:
  Blocks(PacketProblem problem, int64 bytes, const std::string& instruction_set)
      : axes_(cut_batch(problem.cascade, bytes)) {
    Sizes& shape = problem.cascade.shape;
    const int64 rest = axes_.empty() ? 0 : shape[axes_[0].axis] % axes_[0].size;
    for (const BlockAxis& each : axes_) {
      shape[each.axis] = each.size;
      count_ *= each.count;
    }
    programs_.emplace_back(problem, instruction_set);
    if (rest == 0) return;
    shape[axes_[0].axis] = rest;
    programs_.emplace_back(problem, instruction_set);
  }

  int64 count() const { return count_; }
  const Sizes& scratch_sizes() const { return programs_[0].scratch_sizes; }

  // Runs the blocks from `begin` up to `end`, given the addresses of block 0.
  void run(const std::vector<std::uintptr_t>& first_addresses, int64 begin, int64 end,
           int threads) const {
    std::vector<std::uintptr_t> addresses;
    for (int64 block = begin; block < end; ++block) {
      addresses = first_addresses;
      int64 number = block;
      for (const BlockAxis& axis : axes_) {
        for (std::size_t slot = 0; slot < axis.byte_steps.size(); ++slot) {
          addresses[slot] += number % axis.count * axis.byte_steps[slot];
        }
        number /= axis.count;
      }
      const bool is_last = !axes_.empty() && (block + 1) % axes_[0].count == 0;
      (is_last ? programs_.back() : programs_.front()).run(addresses, threads);
    }
  }

 private:
  std::vector<BlockAxis> axes_;
  int64 count_ = 1;
  std::vector<BlockProgram> programs_;  // that of a full block, then that of a shorter one, if any
};

}  // namespace

std::optional<Program> make_packet_program(const PacketProblem& problem,
                                           const std::string& instruction_set) {
  const PacketLayout layout(problem);
  // Along one axis, the layers put the signs into the taps.
  if (problem.order.has_signs() && problem.cascade.filters.size() == 1) return std::nullopt;
  const int levels = problem.cascade.levels;
  const int element_bytes = scalar_bytes(problem.cascade.scalar);
  const int64 elements = greater(layout.elements(0), layout.elements(levels));
  const Blocks blocks(problem, elements * element_bytes, instruction_set);

  Program program{.given_slots = layout.given_slots()};
  const bool is_down = problem.cascade.direction == Direction::kDown;
  const Stack result = layout.stack(is_down ? levels : 0, 0);
  program.note_result(result.slot, layout.elements(result.depth) * element_bytes);

  // One block, or large ones: they run one after another, and all threads share each pass.
  if (blocks.count() == 1 || elements / blocks.count() * element_bytes > kSharedBlockBytes) {
    program.scratch_sizes = blocks.scratch_sizes();
    int slots = program.given_slots;
    for (const int64 size : program.scratch_sizes)
      program.note_result(slots++, size * element_bytes);
    program.body = [=](const std::uintptr_t* addresses, int threads) {
      blocks.run({addresses, addresses + slots}, 0, blocks.count(), threads);
    };
    return program;
  }

  // Small blocks: each thread takes whole blocks, with stacks of its own.
  program.body = [=, slots = program.given_slots](const std::uintptr_t* given, int threads) {
    share_out(blocks.count(), elements * levels, threads, [&](int64 begin, int64 end) {
      Workspace workspace;
      Workspace::Frame frame(workspace);
      std::vector<std::uintptr_t> addresses(given, given + slots);
      for (const int64 size : blocks.scratch_sizes()) {
        addresses.push_back(
            reinterpret_cast<std::uintptr_t>(frame.take<char>(size * element_bytes)));
      }
      blocks.run(addresses, begin, end, 1);
    });
  };
  return program;
}

}  // namespace ptwt::cpu
