// The gradients of taps on the CPU. taps/tile.h describes the method, and passes.hpp its passes.
//
// A task is one tile, in memory that stays in the cache. It has sums of its own, which are added up
// in the order of the tasks, so the result does not depend on the number of threads.
#include <memory>
#include <utility>

#include "cpu/threads.hpp"
#include "taps/cpu/passes.hpp"
#include "taps/cpu/runs.hpp"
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

// Works on the tasks of one sweep, one after the other.
template <class Real>
class Worker {
 public:
  Worker(const Work& work, const Sweep& sweep, const std::uintptr_t* addresses)
      : work_(work), sweep_(sweep), addresses_(addresses), index_(work.batch.size()) {
    for (const BatchAxis& each : work.batch) {
      if (each.size > 1) next_row_ = each;
    }
  }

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
    const bool is_widened = sizeof(Real) == 4 && work_.schedule.is_scratch(operand);
    const Elements<Real> tensor(addresses_[operand.slot],
                                is_widened ? ScalarType::kFloat : work_.problem.scalar,
                                *work_.instructions);
    const Buffer& buffer = layout_.buffer[level * axes_];
    const int64 width = place_.width;

    // Describe the tile as a volume. With fewer than three axes, the first ones have one index.
    struct Extent {
      Segment segment{{.count = 1}, 0};
      int begin = 0;
      int end = 1;
      int64 in_tensor = 0;
      int64 in_tile = 0;
    } extents[kMaxAxes];
    // The next tile mostly lies so much further on in the tensor.
    int64 to_next = next_row_.stride(operand.strides);
    for (int a = 0; a < axes_; ++a) {
      if (layout_.cut[a].count > 1) {
        to_next = (layout_.cut[a].stride >> (stage_.start_level ? 0 : level)) *
                  operand.strides[stage_.axes[a].axis()];
      }
      const Segment own = passes_.segment(a, level * axes_);
      extents[kMaxAxes - axes_ + a] = {
          .segment = own,
          .begin = kIsLoad ? 0 : own.begin,
          .end = kIsLoad ? buffer.length[a] : lesser(own.end, buffer.length[a]),
          .in_tensor = operand.strides[stage_.axes[a].axis()],
          .in_tile = width * buffer.stride[a]};
    }
    const Extent &z = extents[0], &y = extents[1], &x = extents[2];

    // A line moves up to its seam at once. Runs go along whichever of the line and the rows is
    // closer in the tensor.
    const int64 row_stride = work_.batch.back().stride(operand.strides);
    const auto copy_line = [&](int64 line, Real* tile) {
      for (int i = x.begin, count; i < x.end; i += count) {
        count = (i < x.segment.seam ? lesser(x.segment.seam, x.end) : x.end) - i;
        const int64 there = line + x.segment.in_axis(i) * x.in_tensor;
        Real* const here = tile + i * width;
        if (width == 1 && x.in_tensor == 1) {
          passes_.lookahead.add(tensor.address(there + to_next), count * tensor.bytes());
        }
        if (width > 1 && row_stride < x.in_tensor) {
          for (int n = 0; n < count; ++n) {
            tensor.template move<kIsLoad>(there + n * x.in_tensor, row_stride, here + n * width, 1,
                                          width);
          }
        } else {
          for (int row = 0; row < width; ++row) {
            tensor.template move<kIsLoad>(there + row * row_stride, x.in_tensor, here + row, width,
                                          count);
          }
        }
      }
    };
    const int64 origin = offset(operand.strides);
    Real* const tile = memory_ + width * (buffer.offset + band * buffer.band_stride);
    for (int k = z.begin; k < z.end; ++k) {
      for (int j = y.begin; j < y.end; ++j) {
        copy_line(origin + z.segment.in_axis(k) * z.in_tensor + y.segment.in_axis(j) * y.in_tensor,
                  tile + k * z.in_tile + j * y.in_tile);
      }
    }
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
  Sizes index_;         // of the tile's first row, along each axis of the batch
  BatchAxis next_row_;  // the axis of the batch that changes fastest from task to task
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
