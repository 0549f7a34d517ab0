// Extends one axis, or folds its margins back. arguments.h describes the family.
#pragma once

#include "cuda/device/batch.cuh"
#include "cuda/device/scalar.cuh"
#include "stationary/extension/arguments.h"

namespace ptwt {

template <class Scalar, bool kIsDown>
PTWT_KERNEL(kExtensionThreads, 4)
extend_or_fold(PTWT_PARAMETER(ExtensionArguments) arguments) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  const ExtendedAxis<int>& axis = arguments.axis;
  const Copies<int>& copies = arguments.copies;
  int tile = 0;
  const Share<1> share(arguments.batch, [&](int& number) { tile = arguments.tiles.pop(number); });
  const Scalar* input = share.template origin<Scalar>(arguments.input, 0, 0, 0);
  Scalar* output = share.template origin<Scalar>(arguments.output, 0, 0, 0);

  // These are the indices of position 0 in the two tensors.
  const int input_start = kIsDown ? 0 : axis.before;
  const int output_start = kIsDown ? axis.before : 0;
  const auto offset = [](const View<int, 1>& view, unsigned item, unsigned index, unsigned lane) {
    return item * static_cast<unsigned>(view.item_stride) +
           index * static_cast<unsigned>(view.stride[0]) +
           lane * static_cast<unsigned>(view.lane_stride);
  };

  // A tile of the edge works out its results by the rule of the mode.
  if (tile >= arguments.copy_tiles) {
    int item = (tile - arguments.copy_tiles) * kExtensionThreads + thread_index();
    const int lane = arguments.lanes.pop(item);
    int position = arguments.edge_indices.pop(item) - output_start;
    if (item >= share.items) return;
    if (position >= copies.begin) position += copies.end - copies.begin;
    const Real value = axis.template result<Real>(kIsDown, position, [&](int i) {
      return load(input + offset(arguments.input, item, input_start + i, lane));
    });
    store(output + offset(arguments.output, item, output_start + position, lane), value);
    return;
  }

  // Any other tile copies. Bit k of `exists` says whether this thread has a result number k.
  Real values[kExtensionCopies] = {};
  unsigned targets[kExtensionCopies];
  unsigned exists = 0;
#pragma unroll
  for (int k = 0; k < kExtensionCopies; ++k) {
    int item = (tile * kExtensionCopies + k) * kExtensionThreads + thread_index();
    const int lane = arguments.lanes.pop(item);
    const int position = copies.begin + arguments.copy_indices.pop(item);
    targets[k] = offset(arguments.output, item, output_start + position, lane);
    if (item < share.items) {
      values[k] = load(input + offset(arguments.input, item, input_start + position, lane));
      exists |= 1u << k;
    }
  }
  start_loads_first();
#pragma unroll
  for (int k = 0; k < kExtensionCopies; ++k)
    store_if(exists >> k & 1, output, targets[k], values[k]);
}

}  // namespace ptwt
