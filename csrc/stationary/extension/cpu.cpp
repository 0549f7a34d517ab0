// Extends an axis on the CPU, or folds it back. rule.h defines the maps.
//
// A *line* is one index of the other axes, with all lanes if an axis lies inside the extended one
// in memory. A task makes one *segment* of a line's results: it copies what no margin concerns, and
// works out the rest by the rule of the mode.
#include <algorithm>
#include <functional>

#include "common/layout.hpp"
#include "cpu/half.hpp"
#include "cpu/threads.hpp"
#include "stationary/extension/problem.hpp"

namespace ptwt::cpu {
namespace {

constexpr int64 kSegmentElements = 1 << 15;

// One of the two tensors. `start` is the index of position 0.
struct Side {
  int slot;
  int64 start;
  int64 stride;
  int64 lane_stride;
  Sizes batch_strides;
};

struct Lines {
  bool is_down;
  ExtendedAxis<int64> axis;
  Sizes batch;
  int64 lanes;
  int64 indices;  // the length of the output's axis
  int64 segment_length;
  Side input;
  Side output;

  int64 segments() const { return ceil_div(indices, segment_length); }

  // The address of position 0 of a line.
  template <class Stored>
  Stored* origin(const Side& side, const std::uintptr_t* addresses, int64 line) const {
    int64 offset = side.start * side.stride;
    for (std::size_t i = batch.size(); i-- > 0; line /= batch[i]) {
      offset += line % batch[i] * side.batch_strides[i];
    }
    return reinterpret_cast<Stored*>(addresses[side.slot]) + offset;
  }

  template <class Stored>
  void copy(Stored* to, const Stored* from, int64 begin, int64 end) const {
    if (begin >= end) return;
    if (input.stride == lanes && output.stride == lanes &&
        (lanes == 1 || (input.lane_stride == 1 && output.lane_stride == 1))) {
      std::copy(from + begin * lanes, from + end * lanes, to + begin * lanes);
      return;
    }
    for (int64 i = begin; i < end; ++i) {
      for (int64 lane = 0; lane < lanes; ++lane) {
        to[i * output.stride + lane * output.lane_stride] =
            from[i * input.stride + lane * input.lane_stride];
      }
    }
  }

  template <class Stored, class Widen, class Narrow>
  void run(const std::uintptr_t* addresses, int64 task, Widen widen, Narrow narrow) const {
    using Real = std::decay_t<decltype(widen(Stored{}))>;
    const Stored* from = origin<Stored>(input, addresses, task / segments());
    Stored* to = origin<Stored>(output, addresses, task / segments());
    const int64 begin = task % segments() * segment_length - output.start;
    const int64 end = lesser(begin + segment_length, indices - output.start);

    const Copies<int64> copies = axis.copies(is_down);
    const int64 plain_begin = std::clamp(copies.begin, begin, end);
    const int64 plain_end = std::clamp(copies.end, plain_begin, end);
    copy(to, from, plain_begin, plain_end);

    for (const auto& [first, last] : {std::pair{begin, plain_begin}, std::pair{plain_end, end}}) {
      for (int64 position = first; position < last; ++position) {
        for (int64 lane = 0; lane < lanes; ++lane) {
          const auto value_at = [&](int64 i) -> Real {
            return widen(from[i * input.stride + lane * input.lane_stride]);
          };
          to[position * output.stride + lane * output.lane_stride] =
              narrow(axis.result<Real>(is_down, position, value_at));
        }
      }
    }
  }

  void run(ScalarType type, const std::uintptr_t* addresses, int64 task) const {
    constexpr std::identity kSame;
    if (type == ScalarType::kDouble) return run<double>(addresses, task, kSame, kSame);
    if (type == ScalarType::kFloat) return run<float>(addresses, task, kSame, kSame);
    const bool is_half = type == ScalarType::kHalf;
    run<Bits16>(addresses, task, is_half ? widen_half : widen_bfloat16,
                is_half ? narrow_half : narrow_bfloat16);
  }
};

Lines lines_of(const ExtensionProblem& extension) {
  const Problem& problem = extension.problem;
  const FilteredAxis axes[] = {{&problem.filters[0], -1}};
  MergedBatch batch = merge_batch(problem.shape, problem.axis_order, axes,
                                  {&problem.strides[0], &problem.strides[1]});
  BatchAxis lanes;
  if (batch.last_is_innermost) {
    lanes = batch.axes.back();
    batch.axes.pop_back();
  }
  const auto side = [&](int slot) {
    const Sizes& strides = problem.strides[slot];
    Side made{slot, slot * extension.before, strides[extension.axis()], lanes.stride(strides), {}};
    for (const BatchAxis& axis : batch.axes) made.batch_strides.push_back(axis.stride(strides));
    return made;
  };
  const bool is_down = extension.is_down();
  const ExtendedAxis<int64> axis = extension.extended<int64>();
  Lines lines{.is_down = is_down,
              .axis = axis,
              .lanes = lanes.size,
              .indices = is_down ? axis.size() : axis.axis.length,
              .segment_length = ceil_div(kSegmentElements, lanes.size),
              .input = side(is_down ? 0 : 1),
              .output = side(is_down ? 1 : 0)};
  for (const BatchAxis& each : batch.axes) lines.batch.push_back(each.size);
  return lines;
}

}  // namespace

Program make_extension_program(const ExtensionProblem& extension, const std::string&) {
  extension.check();
  const Lines lines = lines_of(extension);
  const ScalarType type = extension.problem.scalar;
  const int64 elements = count_of(lines.batch) * lines.indices * lines.lanes;
  Program program{.given_slots = 2};
  program.note_result(lines.output.slot, elements * scalar_bytes(type));
  program.body = [=](const std::uintptr_t* addresses, int threads) {
    const int64 tasks = count_of(lines.batch) * lines.segments();
    share_out(tasks, elements, threads, [&](int64 begin, int64 end) {
      for (int64 task = begin; task < end; ++task) lines.run(type, addresses, task);
    });
  };
  return program;
}

}  // namespace ptwt::cpu
