// Cuts long rows into segments. block.cuh explains them, with an example.
#include "cascade/cuda/rows/plan.hpp"

namespace ptwt {
namespace {

// Covers the row with segments of `length` samples. The result's count is 0 if that cannot be done.
RowSegments cut_row(const Step& step, int length, bool comes_back) {
  const Axis<int> axis = step.geometry(0);
  const int unit = 1 << step.levels;
  // No boundary effect at any level reaches further than this many samples of the signal.
  const int reach = axis.filter_length * unit;

  // Find the halos. Periodization looks equally far to both sides. Going down, the other modes look
  // only to the left. Going up they look as far to the right, but a segment's bands are longer than
  // half of it and already hold those coefficients. So they then need a halo only before a seam.
  const bool centred = axis.is_periodized;
  const int looks = reach - 2 * unit;  // F - 2 coefficients of the last level, in samples
  int left_halo = centred ? looks / 2 : step.is_down() ? looks : 0;
  int right_halo = centred ? looks / 2 : 0;
  // The way back up is the transpose, and looks as far to the other side.
  if (comes_back) left_halo = right_halo = left_halo + right_halo;
  // In a mode that wraps, the piece of the far end has to hold a halo, and is never empty.
  const int far = axis.wraps ? (centred ? left_halo : looks) + unit : 0;
  const int seam_halo = axis.wraps && !centred && !step.is_down() ? looks : right_halo;

  const int whole_length = length / unit * unit;
  const int cut = axis.length - length;
  RowSegments segments{.count = {},
                       .cut = cut,
                       .head = whole_length - far - seam_halo,
                       .tail = cut + far + left_halo,
                       .stride = whole_length - left_halo - right_halo,
                       .halo = left_halo,
                       .far = far};
  // The shares of the first and the last segment must hold all that the true ends affect.
  if (lesser(segments.head, segments.tail) >= reach && axis.length - segments.tail >= 2 * reach) {
    segments.count =
        make_divisor(2 + ceil_div(greater(segments.tail - segments.head, 0), segments.stride));
  }
  return segments;
}

}  // namespace

std::optional<RowSegments> segment_row(const Step& step, int longest, bool comes_back) {
  const Axis<int> axis = step.geometry(0);
  if (axis.length <= longest + longest / 4) return RowSegments{.count = make_divisor(1)};
  const int unit = 1 << step.levels;

  // Limit the part of a segment that may be halo. Fusing one of the first four levels saves so much
  // traffic that it is worth a longer halo.
  const int longest_reach = longest / (step.levels <= 4 && !comes_back ? 4 : 8);
  if (axis.filter_length * unit > longest_reach) return std::nullopt;

  // Begin with the longest segment that equals the row modulo `unit`, and shorten it for as long as
  // that takes no more segments.
  int length = axis.length - round_up(axis.length - longest, unit);
  RowSegments best = cut_row(step, length, comes_back);
  if (best.count.value == 0) return std::nullopt;
  while (cut_row(step, length -= unit, comes_back).count.value == best.count.value) {
    best = cut_row(step, length, comes_back);
  }
  return best;
}

}  // namespace ptwt
