// The gradients of taps on the CPU. taps/tile.h describes the method, and passes.hpp its passes.
//
// A task is one tile, in memory that stays in the cache. It has sums of its own, which are added up
// in the order of the tasks, so the result does not depend on the number of threads.
#include <memory>
#include <utility>

#include "cpu/half.hpp"
#include "cpu/threads.hpp"
#include "taps/cpu/passes.hpp"
#include "taps/plan.hpp"

namespace ptwt::taps {
namespace {

// Rows are interleaved if there are enough of them to fill a vector.
constexpr int kLeastWidth = 8;
constexpr int kMostWidth = 64;
// Lines shorter than this cannot fill vectors, so their rows are interleaved even if that takes a
// transposition.
constexpr int64 kShortLine = 48;

struct Work {
  explicit Work(const Problem& given) : problem(given) {}

  const Problem problem;
  const Layout layout{problem};
  const cpu::InstructionSet* instructions = nullptr;
  // The rows of a tile are neighbours along the last of these axes.
  std::vector<BatchAxis> batch;
  std::vector<int> widths;  // for each TileOption
  Schedule schedule{};
};

const LoopsOfSet& loops_for([[maybe_unused]] const cpu::InstructionSet* set) {
#ifdef __x86_64__
  if (set == &cpu::kAvx512) return kAvx512;
  if (set == &cpu::kAvx2) return kAvx2;
#endif
  return kBaseline;
}

// Sets to[i * to_stride] to convert(from[i * from_stride]).
template <class To, class From, class Convert>
void copy_run(To* __restrict to, int64 to_stride, const From* __restrict from, int64 from_stride,
              int64 size, Convert convert) {
  if (to_stride == 1 && from_stride == 1) {
    for (int64 i = 0; i < size; ++i) to[i] = convert(from[i]);
  } else {
    for (int64 i = 0; i < size; ++i) to[i * to_stride] = convert(from[i * from_stride]);
  }
}

// Works on the tasks of one sweep, one after the other.
template <class Real>
class Worker {
 public:
  Worker(const Work& work, const Sweep& sweep, const std::uintptr_t* addresses)
      : work_(work), sweep_(sweep), addresses_(addresses), index_(work.batch.size()) {}

  static int64 task_count(const Work& work, const Sweep& sweep) {
    int64 count = sweep.tiling.tiles * ceil_div(work.batch.back().size, work.widths[sweep.option]);
    for (std::size_t i = 0; i + 1 < work.batch.size(); ++i) count *= work.batch[i].size;
    return count;
  }

  // Does a task, and adds its sums to the 2F `totals` of each axis. Returns where its taps lie in
  // their tensors.
  int64 run(int64 task, double* totals) {
    locate(task);
    passes_.begin_tile(memory_, place_);
    const int64 set = offset(stage_.axes[0].filter->tap_strides);
    for (int a = 0; a < axes_ && set != last_set_; ++a) {
      passes_.set_taps(a, reinterpret_cast<const Real*>(addresses_[stage_.axes[a].tap_slot]) + set);
    }
    last_set_ = set;

    // Load the bands and go up. Only the signal's own gradient needs the last pass.
    for (std::size_t i = 0; i < sweep_.bands.size(); ++i) copy_band<true>(sweep_.bands[i], i);
    for (int pass = stage_.passes() - 1; pass >= !sweep_.signal_result; --pass) passes_.up(pass);
    if (sweep_.signal_result) copy<false>(*sweep_.signal_result, 0, 0);
    if (!sweep_.signal) return set;

    // Load the signal and go down.
    copy<true>(*sweep_.signal, 0, 0);
    for (int pass = 0; pass < stage_.passes(); ++pass) {
      passes_.down(pass, pass + 1 < stage_.passes() || sweep_.band_results[0]);
    }
    for (std::size_t i = 0; i < sweep_.bands.size(); ++i) {
      if (sweep_.band_results[i]) copy_band<false>(*sweep_.band_results[i], i);
    }
    for (int a = 0; a < axes_; ++a) passes_.take_sums(a, totals + a * 2 * stage_.filter_length());
    return set;
  }

 private:
  // The digits of a task are (the batch, the segment of each axis, the block of rows).
  void locate(int64 task) {
    const auto pop = [&](int64 count) {
      return count == 1 ? 0 : std::exchange(task, task / count) % count;
    };
    const int64 rows = work_.batch.back().size;
    index_.back() = pop(ceil_div(rows, most_width_)) * most_width_;
    place_.width = static_cast<int>(lesser<int64>(most_width_, rows - index_.back()));
    for (int a = axes_ - 1; a >= 0; --a) {
      place_.segments[a] = Segment(layout_.cut[a], static_cast<int>(pop(layout_.cut[a].count)));
    }
    for (std::size_t i = index_.size() - 1; i-- > 0;) index_[i] = pop(work_.batch[i].size);
  }

  // Returns where the tile's first row begins in a tensor.
  int64 offset(const Sizes& strides) const {
    int64 sum = 0;
    for (std::size_t i = 0; i < index_.size(); ++i)
      sum += index_[i] * work_.batch[i].stride(strides);
    return sum;
  }

  template <bool kIsLoad>
  void copy_band(const Operand& operand, std::size_t number) {
    const int details = (1 << axes_) - 1;
    const int coarser = greater(static_cast<int>(number) - 1, 0) / details;
    copy<kIsLoad>(operand, stage_.levels - coarser, static_cast<int>(number) - coarser * details);
  }

  // Loads the tile of one band of a level, or stores its share. Level 0 is the signal.
  template <bool kIsLoad>
  void copy(const Operand& operand, int level, int band) {
    const ScalarType type = work_.problem.scalar;
    if constexpr (sizeof(Real) == 4) {
      if (type != ScalarType::kFloat && !work_.schedule.is_scratch(operand)) {
        const auto as = [&](auto widen, auto narrow) {
          copy_as<kIsLoad, cpu::Bits16>(operand, level, band, widen, narrow);
        };
        if (type == ScalarType::kHalf) {
          return as([](cpu::Bits16 bits) { return cpu::widen_half(bits); },
                    [](float value) { return cpu::narrow_half(value); });
        }
        return as([](cpu::Bits16 bits) { return cpu::widen_bfloat16(bits); },
                  [](float value) { return cpu::narrow_bfloat16(value); });
      }
    }
    const auto same = [](Real value) { return value; };
    copy_as<kIsLoad, Real>(operand, level, band, same, same);
  }

  template <bool kIsLoad, class Stored, class Widen, class Narrow>
  void copy_as(const Operand& operand, int level, int band, Widen widen, Narrow narrow) {
    const Buffer& buffer = layout_.buffer[level * axes_];
    const int64 width = place_.width;
    const int64 row_stride = work_.batch.back().stride(operand.strides);
    const auto move = [&](Stored* there, int64 stride, Real* here, int64 apart, int64 size) {
      if constexpr (kIsLoad) copy_run(here, apart, there, stride, size, widen);
      if constexpr (!kIsLoad) copy_run(there, stride, here, apart, size, narrow);
    };

    const auto along = [&](const auto& again, int a, Stored* there, Real* here) -> void {
      const Segment own = passes_.segment(a, level * axes_);
      const int64 stride = operand.strides[stage_.axes[a].axis()];
      const int end = kIsLoad ? buffer.length[a] : lesser(own.end, buffer.length[a]);
      for (int i = kIsLoad ? 0 : own.begin; i < end;) {
        Stored* const from = there + own.in_axis(i) * stride;
        Real* const to = here + i * width * buffer.stride[a];
        // The innermost axis moves up to the seam at once, with the inner loop along whichever of
        // it and the rows is closer in the tensor.
        const int count = a + 1 < axes_ ? 1 : (i < own.seam ? lesser(own.seam, end) : end) - i;
        if (a + 1 < axes_) {
          again(again, a + 1, from, to);
        } else if (width > 1 && row_stride < stride) {
          for (int x = 0; x < count; ++x)
            move(from + x * stride, row_stride, to + x * width, 1, width);
        } else {
          for (int row = 0; row < width; ++row) {
            move(from + row * row_stride, stride, to + row, width, count);
          }
        }
        i += count;
      }
    };
    along(along, 0, reinterpret_cast<Stored*>(addresses_[operand.slot]) + offset(operand.strides),
          memory_ + width * (buffer.offset + band * buffer.band_stride));
  }

  template <class Set>
  static const auto& of_type(const Set& set) {
    if constexpr (sizeof(Real) == 4) return set.floats;
    if constexpr (sizeof(Real) == 8) return set.doubles;
  }

  const Work& work_;
  const Sweep& sweep_;
  const std::uintptr_t* addresses_;
  const Stage& stage_ = sweep_.stage;
  const TileLayout& layout_ = sweep_.tiling.layout;
  const int axes_ = stage_.axis_count();
  const int most_width_ = work_.widths[sweep_.option];
  // What lies beyond a false end is filtered too. Zeros keep denormal numbers, which are slow, out.
  std::vector<Real> buffers_ =
      std::vector<Real>(static_cast<std::size_t>(layout_.size) * most_width_);
  Real* const memory_ = buffers_.data();
  Passes<Real> passes_{stage_, layout_, most_width_, of_type(*work_.instructions),
                       of_type(loops_for(work_.instructions))};
  Sizes index_;  // of the tile's first row, along each axis of the batch
  TilePlace place_{};
  int64 last_set_ = -1;
};

template <class Real>
void run_sweeps(const Work& work, const std::uintptr_t* addresses, int threads) {
  const int axes = static_cast<int>(work.layout.axes().size());
  const int64 per_axis = 2 * work.problem.filters[0].filter_length;
  const int64 size = work.layout.tap_tensor_size();
  std::vector<double> totals(axes * size);
  for (const Sweep& sweep : work.schedule.sweeps) {
    const int64 tasks = Worker<Real>::task_count(work, sweep);
    std::vector<double> sums(tasks * axes * per_axis);
    Sizes sets(tasks);
    cpu::share_out(tasks, count_of(sweep.stage.shape), threads, [&](int64 begin, int64 end) {
      Worker<Real> worker(work, sweep, addresses);
      for (int64 task = begin; task < end; ++task) {
        sets[task] = worker.run(task, &sums[task * axes * per_axis]);
      }
    });
    const double* sum = sums.data();
    for (const int64 set : sets) {
      for (int a = 0; a < axes; ++a) {
        for (int64 i = 0; i < per_axis; ++i) totals[a * size + set + i] += *sum++;
      }
    }
  }
  for (int a = 0; a < axes; ++a) {
    Real* const result = reinterpret_cast<Real*>(addresses[work.schedule.gradient_slot(a)]);
    std::copy_n(&totals[a * size], size, result);
  }
}

// Merges the batch, and returns how many rows a tile may have.
int choose_rows(Work& work) {
  const Problem& problem = work.problem;
  const FilteredAxes axes = work.layout.axes();
  const std::vector<Operand> operands = possible_operands(problem, work.layout);
  std::vector<const Sizes*> tensors;
  for (const Operand& operand : operands) tensors.push_back(&operand.strides);
  const MergedBatch merged = merge_batch(problem.shape, problem.axis_order, axes, tensors);
  work.batch = merged.axes;
  if (merged.last_is_innermost) {
    const BatchAxis& last = work.batch.back();
    const bool is_wide = shares_taps(axes, last) && last.size >= kLeastWidth;
    return is_wide ? static_cast<int>(lesser<int64>(last.size, kMostWidth)) : 1;
  }

  // Short lines take their rows from the innermost axis that has enough with the same taps.
  const bool is_short = problem.shape[axes.back().axis()] < kShortLine && !problem.start_level;
  for (auto each = work.batch.rbegin(); is_short && each != work.batch.rend(); ++each) {
    if (!shares_taps(axes, *each) || each->size < kLeastWidth) continue;
    std::swap(*each, work.batch.back());
    return static_cast<int>(lesser<int64>(work.batch.back().size, kMostWidth));
  }
  work.batch.emplace_back();
  return 1;
}

}  // namespace

std::optional<cpu::Program> plan_on_cpu(const Problem& problem, Wanted wanted, int tile_bytes,
                                        const std::string& instruction_set) {
  const auto work = std::make_shared<Work>(problem);
  if (!is_regular(problem)) return std::nullopt;
  work->instructions = &cpu::find_instruction_set(instruction_set);

  // Fewer rows leave more room for each, and larger tiles leave the fastest caches.
  std::vector<TileOption> options;
  const int most_width = choose_rows(*work);
  for (int width = most_width; width >= lesser(most_width, kLeastWidth); width /= 2) {
    const int room = tile_bytes / real_bytes(problem.scalar) / width;
    const double cost = 1 + static_cast<double>(kLeastWidth) / width;
    options.insert(options.end(), {{room, cost}, {8 * room, 1.5 * cost}});
    work->widths.insert(work->widths.end(), {width, width});
  }
  auto schedule = make_schedule(work->problem, work->layout, wanted, options, true, 0);
  if (!schedule) return std::nullopt;
  work->schedule = std::move(*schedule);

  cpu::Program program{.given_slots = work->schedule.given_slots,
                       .scratch_sizes = work->schedule.scratch_sizes};
  for (std::size_t i = 0; i < program.scratch_sizes.size(); ++i) {
    program.note_result(program.given_slots + static_cast<int>(i),
                        program.scratch_sizes[i] * real_bytes(problem.scalar));
  }
  for (const auto& [slot, size] : work->schedule.result_sizes) {
    program.note_result(slot, size * scalar_bytes(problem.scalar));
  }
  const auto function =
      problem.scalar == ScalarType::kDouble ? run_sweeps<double> : run_sweeps<float>;
  program.body = [work, function](const std::uintptr_t* addresses, int threads) {
    function(*work, addresses, threads);
  };
  return program;
}

}  // namespace ptwt::taps
