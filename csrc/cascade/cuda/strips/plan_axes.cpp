// Implements axes.hpp.
#include "cascade/cuda/folds.hpp"
#include "cascade/cuda/strips/axes.hpp"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {
namespace {

// Takes a sample out of the range, from the end that is nearer to it.
void touch(IndexRange& untouched, int sample, int length) {
  if (sample < length / 2) {
    untouched.begin = greater(untouched.begin, sample + 1);
  } else {
    untouched.end = lesser(untouched.end, sample);
  }
}

// Joins the weights that fold onto the same sample. If they cancel, no NaN may spread through them.
Extension<int> with_joined_weights(const Extension<int>& source, int length) {
  return {source.sample, source.weight_of(source.sample, length),
          source.sample != 0 ? source.first : 0, source.sample != length - 1 ? source.last : 0};
}

}  // namespace

StripAxis describe_axis(const Axis<int>& geometry, bool is_down) {
  const int length = geometry.length;
  const PairRange pairs = pairs_of(geometry, is_down);
  StripAxis axis{.geometry = geometry,
                 .pairs = {pairs.first, pairs.first + pairs.count},
                 .period = !is_down && bands_wrap(geometry) ? geometry.band_length : 0,
                 .untouched = {{0, length}, {0, length}}};
  axis.geometry.folds = folds_without_wrapping(geometry);
  if (!is_down && !axis.geometry.folds) return axis;

  for (const int side : {kLeft, kRight}) {
    axis.margin_length[side] = side == kLeft ? -geometry.shift : geometry.end_position - length;
    for (int entry = 0; entry < axis.margin_length[side]; ++entry) {
      Extension<int> source = geometry.extension(axis.position_of(side, entry));
      if (!is_down) source = with_joined_weights(source, length);
      const int sample = source.sample < length / 2 ? source.sample : source.sample - length;
      axis.margin[side][entry] = {
          static_cast<signed char>(sample), static_cast<signed char>(source.weight),
          static_cast<signed char>(source.first), static_cast<signed char>(source.last)};
      if (source.weight != 0) touch(axis.untouched[side], source.sample, length);
      if (source.first != 0) touch(axis.untouched[side], 0, length);
      if (source.last != 0) touch(axis.untouched[side], length - 1, length);
    }
  }

  // In periodization, the samples whose windows reach beyond the bands count as touched too.
  if (geometry.is_periodized) {
    IndexRange &left = axis.untouched[kLeft], &right = axis.untouched[kRight];
    right.begin = greater(right.begin, -geometry.shift);
    left.end = lesser(left.end, geometry.shift + 2 * geometry.band_length);
  }
  return axis;
}

void describe_zone(Zone& zone, const StripAxis& x, int vector) {
  const int length = x.geometry.length;
  const IndexRange untouched = x.untouched[kLeft].within(x.untouched[kRight]);
  zone.outside = {round_up(untouched.begin, vector), untouched.end / vector * vector};
  if (zone.outside.size() <= 0) zone.outside = {length, length};
  const int slots = length - zone.outside.size();
  if (slots == 0) return;

  zone.slots = make_divisor(slots);
  for (int slot = 0; slot < slots; ++slot) {
    for (const int side : {kLeft, kRight}) {
      for (int entry = 0; entry < x.margin_length[side]; ++entry) {
        const bool is_image = x.extension(side, entry).weight_of(zone.sample_of(slot), length) != 0;
        zone.images[slot] |= uint64{is_image} << (32 * side + entry);
      }
    }
  }
}

void cut_evenly(StripAxis& axis, int pieces) {
  const int pairs = axis.pairs.size();
  axis.pieces = make_divisor(pieces);
  axis.pairs_per_piece = pairs / pieces;
  axis.longer_pieces = pairs % pieces;
}

}  // namespace ptwt
