#include "cuda/host/step.hpp"

#include <algorithm>
#include <array>

#include "common/algorithms.hpp"

namespace ptwt {

std::vector<const Operand*> Step::operands() const {
  std::vector<const Operand*> all{&signal};
  for (const Operand& band : bands) all.push_back(&band);
  return all;
}

bool Step::bands_have_same_strides() const {
  return all_of(bands, [&](const Operand& band) { return band.strides == bands[0].strides; });
}

bool Step::bands_lie_alike() const {
  for (int band = 2; band < std::ssize(bands); ++band) {
    if (level_of(band) == level_of(band - 1) && bands[band].strides != bands[band - 1].strides)
      return false;
  }
  return all_of(axes, [&](const FilteredAxis& each) {
    return bands[0].strides[each.axis()] == bands[1].strides[each.axis()];
  });
}

bool Step::counts_in_32_bits() const {
  for (const FilteredAxis& each : axes) {
    if (shape[each.axis()] > kMaxCount) return false;
    for (const Operand* operand : operands()) {
      if (operand->strides[each.axis()] > kMaxCount) return false;
    }
  }
  return true;
}

bool Step::fits_32_bit_offsets() const { return fits_32_bit_offsets(Part{}); }

bool Step::fits_32_bit_offsets(const Part& part) const {
  return counts_in_32_bits() && all_of(operands(), [&](const Operand* operand) {
           int64 furthest = 0;
           for (const BatchAxis& each : {part.items, part.lanes}) {
             furthest += (each.size - 1) * each.stride(operand->strides);
           }
           for (std::size_t i = 0; i < axes.size(); ++i) {
             // The finest level's length serves for all bands. Deeper bands are shorter, unless
             // they are no longer than a filter.
             const Axis<int> axis = geometry(i);
             const int length = operand == &signal ? axis.length : axis.band_length;
             furthest += (length - 1) * operand->strides[axes[i].axis()];
           }
           return furthest <= kMaxOffset;
         });
}

Step step_of(const Problem& problem, const Layout& layout) {
  return {.direction = problem.direction,
          .scalar = problem.scalar,
          .aligned = problem.aligned,
          .axis_order = &problem.axis_order,
          .shape = problem.shape,
          .axes = {layout.axes().begin(), layout.axes().end()},
          .levels = problem.levels,
          .signal = layout.given(0)};
}

bool Part::is_aligned(const Step& step, const Operand& operand, int vector) const {
  return step.aligned && (operand.offset + offset(operand.strides)) % vector == 0 &&
         all_of(std::array{outer[0], outer[1], items}, [&](const BatchAxis& each) {
           return each.size == 1 || each.stride(operand.strides) % vector == 0;
         });
}

bool Part::has_vectors(const Step& step, const Operand& operand, int vector) const {
  return is_aligned(step, operand, vector) && all_of(step.axes, [&](const FilteredAxis& each) {
           const int64 stride = operand.strides[each.axis()];
           return &each == &step.axes.back() ? stride == 1 : stride % vector == 0;
         });
}

int64 Part::offset(const Sizes& strides) const {
  int64 sum = 0;
  for (const BatchAxis& each : {outer[0], outer[1], items, lanes}) {
    sum += each.begin * each.stride(strides);
  }
  for (const BatchAxis& each : rest) sum += each.begin * each.stride(strides);
  return sum;
}

ReadAhead plan_read_ahead(const Step& step, const Part& part, const Operand& operand,
                          const Sizes& lengths, int64 blocks, const DeviceLimits& limits) {
  // Blocks read so many bytes of the signal ahead, for each multiprocessor. At three times this
  // distance, the data is evicted from the cache before it is used.
  constexpr int64 kBytesAhead = 16384;
  const int bytes = scalar_bytes(step.scalar_of(operand));
  bool is_dense = part.outer_count() == 1 && step.aligned &&
                  (operand.offset + part.offset(operand.strides)) * bytes % 16 == 0;
  int64 elements = 1;
  const auto nest = [&](int64 size, int64 stride) {
    is_dense &= size == 1 || stride == elements;
    elements *= size;
  };
  int64 signal_bytes =
      part.items.size * part.lanes.size * scalar_bytes(step.scalar_of(step.signal));
  nest(part.lanes.size, part.lanes.stride(operand.strides));
  for (std::size_t i = lengths.size(); i-- > 0;) {
    nest(lengths[i], operand.strides[step.axes[i].axis()]);
    signal_bytes *= step.shape[step.axes[i].axis()];
  }
  nest(part.items.size, part.items.stride(operand.strides));

  const int64 size = elements * bytes / 16;
  const int64 bytes_ahead = kBytesAhead * limits.multiprocessors;
  // Blocks that differ only in their lanes read the same stretch of memory. That stretch has to be
  // small beside the distance by which they read ahead.
  const int64 shared_part = signal_bytes / ceil_div(blocks, ceil_div(part.lanes.size * bytes, 64));
  if (!is_dense || size > kMaxCount || signal_bytes <= bytes_ahead || 4 * shared_part > bytes_ahead)
    return {};
  return {.size = static_cast<unsigned>(size),
          .part = static_cast<unsigned>(ceil_div(size << ReadAhead::kFractionBits, blocks)),
          .distance = static_cast<int>(ceil_div(bytes_ahead * blocks, signal_bytes))};
}

Part whole_batch(const Step& step) {
  std::vector<const Sizes*> tensors;
  for (const Operand* operand : step.operands()) tensors.push_back(&operand->strides);
  const MergedBatch merged = merge_batch(step.shape, *step.axis_order, step.axes, tensors);
  std::vector<BatchAxis> batch = merged.axes;

  // A block has one set of taps, so its lanes and items run along axes that share them.
  Part part;
  if (merged.last_is_innermost && shares_taps(step.axes, batch.back())) {
    part.lanes = batch.back();
    batch.pop_back();
  }
  const auto by_size = [](const BatchAxis& a, const BatchAxis& b) { return a.size < b.size; };
  const auto take = [&](auto place) {
    const BatchAxis taken = *place;
    batch.erase(place);
    return taken;
  };
  auto largest = batch.end();
  for (auto each = batch.begin(); each != batch.end(); ++each) {
    if (shares_taps(step.axes, *each) && (largest == batch.end() || !by_size(*each, *largest))) {
      largest = each;
    }
  }
  if (largest != batch.end()) part.items = take(largest);

  while (batch.size() > kOuterAxes) {
    part.rest.push_back(take(std::min_element(batch.begin(), batch.end(), by_size)));
  }
  std::copy(batch.begin(), batch.end(), part.outer + (kOuterAxes - batch.size()));
  return part;
}

}  // namespace ptwt
