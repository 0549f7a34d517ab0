#include "cuda/planner/step.h"

#include <algorithm>

namespace ptwt {
namespace {

std::vector<const Sizes*> data_strides(const Step& step) {
  std::vector<const Sizes*> all{&step.signal.strides};
  for (const Operand& band : step.bands) all.push_back(&band.strides);
  return all;
}

bool shares_taps(const Step& step, const BatchAxis& batch) {
  return std::all_of(step.axes.begin(), step.axes.end(), [&](const StepAxis& axis) {
    return !axis.taps_in_memory() || batch.stride(axis.filter->tap_strides) == 0;
  });
}

}  // namespace

bool Step::counts_in_32_bits() const {
  for (const StepAxis& each : axes) {
    if (shape[each.axis()] > kMaxCount) return false;
    for (const Sizes* strides : data_strides(*this)) {
      if ((*strides)[each.axis()] > kMaxCount) return false;
    }
  }
  return true;
}

bool Step::has_packets(const Operand& operand, int axis, int packet) const {
  if (!aligned || operand.strides[axis] != 1) return false;
  for (std::size_t other = 0; other < shape.size(); ++other) {
    const bool is_stepped = static_cast<int>(other) != axis && shape[other] > 1;
    if (is_stepped && operand.strides[other] % packet != 0) return false;
  }
  return true;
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
  std::vector<const Sizes*> tensors = data_strides(step);
  for (const StepAxis& axis : step.axes) {
    if (axis.taps_in_memory()) tensors.push_back(&axis.filter->tap_strides);
  }

  // Merge neighbours that every tensor steps through evenly.
  std::vector<BatchAxis> batch;
  bool last_is_innermost = false;
  for (const int axis : *step.axis_order) {
    if (std::any_of(step.axes.begin(), step.axes.end(),
                    [&](const StepAxis& each) { return each.axis() == axis; })) {
      last_is_innermost = false;
      continue;
    }
    const int64 size = step.shape[axis];
    if (size == 1) continue;
    const bool merges =
        !batch.empty() && std::all_of(tensors.begin(), tensors.end(), [&](const Sizes* strides) {
          return batch.back().stride(*strides) == (*strides)[axis] * size;
        });
    if (merges) {
      batch.back() = {.axis = axis, .size = batch.back().size * size};
    } else {
      batch.push_back({.axis = axis, .size = size});
    }
    last_is_innermost = true;
  }

  // A block has one set of taps, so its lanes and items run along axes that share them.
  Part part;
  if (last_is_innermost && shares_taps(step, batch.back())) {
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
    if (shares_taps(step, *each) && (largest == batch.end() || !by_size(*each, *largest))) {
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
