#include "cuda/planner/step.h"

#include <algorithm>
#include <array>

namespace ptwt {

std::vector<const Operand*> Step::operands() const {
  std::vector<const Operand*> all{&signal};
  for (const Operand& band : bands) all.push_back(&band);
  return all;
}

bool Step::bands_have_same_strides() const {
  return std::ranges::all_of(bands,
                             [&](const Operand& band) { return band.strides == bands[0].strides; });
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

bool Part::is_aligned(const Step& step, const Operand& operand, int packet) const {
  return step.aligned && offset(operand.strides) % packet == 0 &&
         std::ranges::all_of(std::array{outer[0], outer[1], items}, [&](const BatchAxis& each) {
           return each.size == 1 || each.stride(operand.strides) % packet == 0;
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
