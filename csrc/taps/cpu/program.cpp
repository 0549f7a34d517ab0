// The gradients of taps on the CPU. taps/tile.h describes the method, and passes.hpp its passes.
// ring.hpp has a shorter way for some stationary cascades.
//
// A task is one tile, in memory that stays in the cache. It has sums of its own, which are added up
// in the order of the tasks, so the result does not depend on the number of threads.
#include <memory>
#include <utility>

#include "cpu/threads.hpp"
#include "cpu/workspace.hpp"
#include "taps/cpu/passes.hpp"
#include "taps/cpu/ring_worker.hpp"
#include "taps/cpu/runs.hpp"
#include "taps/cpu/work.hpp"
#include "taps/plan.hpp"

namespace ptwt::taps {
namespace {

// Rows are interleaved if there are enough of them to fill a vector.
constexpr int kLeastWidth = 8;
constexpr int kMostWidth = 64;
// Lines shorter than this cannot fill vectors, so their rows are interleaved even if that takes a
// transposition.
constexpr int64 kShortLine = 48;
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
      : work_(work), sweep_(sweep), addresses_(addresses) {
    for (const BatchAxis& each : work.batch) {
      if (each.size > 1) next_row_ = each;
    }
    // What lies beyond a false end is filtered too. Zeros keep denormal numbers, which are slow,
    // out.
    std::fill_n(memory_, size_, Real(0));
  }

  // Does a task. For each of its sets of taps, it notes in `sets` where that lies in the tensors,
  // and adds its sums to the 2F `totals` of each axis.
  void run(int64 task, int64* sets, double* totals) {
    locator_.locate(task);
    passes_.begin_tile(memory_, place_);
    const Sizes& tap_strides = stage_.axes[0].filter->tap_strides;
    const int64 first_set = locator_.offset(tap_strides);
    const int set_count = lesser(most_sets_, place_.depth);
    for (int i = 0; i < set_count; ++i) {
      sets[i] = first_set + i * work_.batch.back().stride(tap_strides);
      if (std::exchange(held_sets_[i], sets[i]) == sets[i]) continue;
      for (int a = 0; a < axes_; ++a) {
        passes_.set_taps(
            a, i, reinterpret_cast<const Real*>(addresses_[stage_.axes[a].tap_slot]) + sets[i]);
      }
    }

    // Load the bands and go up. Only the signal's own gradient needs the last pass.
    for (std::size_t i = 0; i < sweep_.bands.size(); ++i) copy_band<true>(sweep_.bands[i], i);
    for (int pass = stage_.passes() - 1; pass >= !sweep_.signal_result; --pass) passes_.up(pass);
    if (sweep_.signal_result) copy<false>(*sweep_.signal_result, 0, 0);
    if (!sweep_.signal) return;

    // Load the signal and go down.
    copy<true>(*sweep_.signal, 0, 0);
    for (int pass = 0; pass < stage_.passes(); ++pass) passes_.down(pass, made_by(pass));
    for (std::size_t i = 0; i < sweep_.bands.size(); ++i) {
      if (sweep_.band_results[i]) copy_band<false>(*sweep_.band_results[i], i);
    }
    for (int i = 0; i < set_count; ++i) {
      for (int a = 0; a < axes_; ++a, totals += 2 * stage_.filter_length())
        passes_.take_sums(a, i, totals);
    }
  }

 private:
  // Unless they are results, no pass reads the details of a level, nor the last approximation.
  Made made_by(int pass) const {
    if (sweep_.band_results.back() || (pass + 1) % axes_ != 0) return Made::kBoth;
    return pass + 1 < stage_.passes() || sweep_.band_results[0] ? Made::kLow : Made::kNone;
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

      int64 offset(int i) const { return segment.in_axis(i) * in_tensor; }
      // How many indices there are from i up to the seam or the end.
      int unbroken(int i) const { return (i < segment.seam ? lesser(segment.seam, end) : end) - i; }
    } extents[kMaxAxes];
    // The next tile mostly lies so much further on in the tensor.
    int64 to_next = next_row_.stride(operand.strides) * place_.depth;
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
    const int64 row_stride = work_.batch.back().stride(operand.strides);
    if (work_.stacks_rows)
      extents[1] = {.end = place_.depth, .in_tensor = row_stride, .in_tile = layout_.size};
    const Extent &z = extents[0], &y = extents[1], &x = extents[2];

    // Lines move up to their seams at once. Runs go along whichever of the line and the rows is
    // closer in the tensor.
    const auto copy_lines = [&](int64 there, Real* here, int length, int lines) {
      if (width == 1) {
        const Runs runs{lines, y.in_tensor, y.in_tile};
        if (x.in_tensor == 1) {
          passes_.lookahead.add(tensor.address(there + to_next), length * tensor.bytes(), lines,
                                y.in_tensor * tensor.bytes());
        }
        return tensor.template move<kIsLoad>(there, x.in_tensor, here, 1, length, runs);
      }
      for (int j = 0; j < lines; ++j, there += y.in_tensor, here += y.in_tile) {
        if (row_stride < x.in_tensor) {
          tensor.template move<kIsLoad>(there, row_stride, here, 1, width,
                                        {length, x.in_tensor, width});
        } else {
          tensor.template move<kIsLoad>(there, x.in_tensor, here, width, length,
                                        {width, row_stride, 1});
        }
      }
    };
    const int64 origin = locator_.offset(operand.strides);
    Real* const tile = memory_ + width * (buffer.offset + band * buffer.band_stride);
    for (int k = z.begin; k < z.end; ++k) {
      for (int j = y.begin; j < y.end; j += y.unbroken(j)) {
        for (int i = x.begin; i < x.end; i += x.unbroken(i)) {
          copy_lines(origin + z.offset(k) + y.offset(j) + x.offset(i),
                     tile + k * z.in_tile + j * y.in_tile + i * width, x.unbroken(i),
                     y.unbroken(j));
        }
      }
    }
  }

  const Work& work_;
  const Sweep& sweep_;
  const std::uintptr_t* addresses_;
  const Stage& stage_ = sweep_.stage;
  const TileLayout& layout_ = sweep_.tiling.layout;
  const int axes_ = stage_.axis_count();
  const int most_rows_ = work_.rows_of(sweep_);
  const int most_sets_ = work_.sets_of(sweep_);
  const int64 size_ = int64{layout_.size} * most_rows_;
  cpu::Workspace workspace_;
  cpu::Workspace::Frame frame_{workspace_};
  Real* const memory_ = frame_.take<Real>(size_);
  Passes<Real> passes_{stage_,
                       layout_,
                       work_.widths[sweep_.option],
                       most_sets_,
                       of_type<Real>(*work_.instructions),
                       of_type<Real>(*work_.loops)};
  Locator locator_{work_, sweep_};
  BatchAxis next_row_;  // the axis of the batch that changes fastest from task to task
  const TilePlace& place_ = locator_.place();
  Sizes held_sets_ = Sizes(most_sets_, -1);  // the sets of taps that the passes have
};

template <class Real>
void run_sweeps(const Work& work, const std::uintptr_t* addresses, int threads) {
  const int axes = static_cast<int>(work.layout.axes().size());
  const int64 per_axis = 2 * work.problem.filters[0].filter_length;
  const int64 size = work.layout.tap_tensor_size();
  std::vector<double> totals(axes * size);
  for (const Sweep& sweep : work.schedule.sweeps) {
    const int64 tasks = work.task_count(sweep);
    const int64 per_task = work.sets_of(sweep);
    Sizes sets(tasks * per_task);
    std::vector<double> sums(sets.size() * axes * per_axis);
    cpu::share_out(tasks, count_of(sweep.stage.shape), threads, [&](int64 begin, int64 end) {
      const auto run = [&](auto&& worker) {
        for (int64 task = begin; task < end; ++task) {
          worker.run(task, &sets[task * per_task], &sums[task * per_task * axes * per_axis]);
        }
      };
      has_rings(work, sweep) ? run(RingWorker<Real>(work, sweep, addresses))
                             : run(Worker<Real>(work, sweep, addresses));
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

// Merges the batch, and returns how many rows a tile may interleave.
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
  if (axes.size() > 1 || work.batch.empty()) work.batch.emplace_back();
  return 1;
}

}  // namespace

std::optional<cpu::Program> plan_on_cpu(const Problem& problem, Wanted wanted, int tile_bytes,
                                        const std::string& instruction_set) {
  const auto work = std::make_shared<Work>(problem);
  if (!is_regular(problem)) return std::nullopt;
  work->instructions = &cpu::find_instruction_set(instruction_set);
  work->loops = &loops_for(work->instructions);

  // Fewer rows leave more room for each, and larger tiles leave the fastest caches.
  std::vector<TileOption> options;
  const int most_width = choose_rows(*work);
  work->stacks_rows = most_width == 1 && work->layout.axes().size() == 1;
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
