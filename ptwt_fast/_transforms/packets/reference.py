"""The packet maps: a cascade that splits every band again, into one stacked tensor.

After L levels along d axes there are 2^(dL) bands of one shape. They lie along a new axis, the
*band axis*. orders.py says in which order.

Up is the exact transpose of down, as in cascade.py. This module also composes both maps of single
levels, which makes the reference, and the route of taps that need gradients.
"""

from collections.abc import Sequence
from typing import Final, NamedTuple

import torch
from torch import Tensor

from ..._cascade.axis_levels import Merge, Split
from ..._cascade.cascade import Cascade, band_length
from ..._runtime.dtypes import widened
from ..._runtime.strides import Sizes, has_innermost, laid_out, memory_order
from .orders import read_order

MAX_PATH_BITS: Final = 62  # the number of bands is a size


class Packets(NamedTuple):
    cascade: Cascade  # its axes, and the batch axes of its tap tensors, are the signal's
    band_axis: int  # of the stacked tensor; not negative
    order: str


def band_count(cascade: Cascade) -> int:
    return 1 << (len(cascade.axes) * cascade.levels)


def level_shapes(signal_shape: Sequence[int], cascade: Cascade) -> list[Sizes]:
    """The shape of one band at each level, from level 0, the signal."""
    shape = list(signal_shape)
    shapes = [tuple(shape)]
    for _ in range(cascade.levels):
        for axis, mode, filter_length in zip(*cascade[:3], strict=True):
            shape[axis] = band_length(shape[axis], filter_length, mode)
        shapes.append(tuple(shape))
    return shapes


def stacked_shape(signal_shape: Sequence[int], packets: Packets) -> Sizes:
    cascade, band_axis, _ = packets
    shape = level_shapes(signal_shape, cascade)[-1]
    return (*shape[:band_axis], band_count(cascade), *shape[band_axis:])


def merged_shape(signal_shape: Sizes, packets: Packets) -> Sizes:
    """The shape of a layer's stack, whose bands and channels lie along one axis."""
    batch, first, second, *sizes = stacked_shape(signal_shape, packets)
    return batch, first * second, *sizes


def channel_axes(packets: Packets, *, stacked: bool) -> Sizes:
    """The axes that lie innermost in channels_last data. Bands beside the channels join them."""
    if packets.band_axis not in (1, 2):
        return ()
    return (1, 2) if stacked else (1,)


def is_channels_last(tensor: Tensor, packets: Packets, *, stacked: bool) -> bool:
    """Whether a map's data is channels_last, in which case its result will be too."""
    channels = channel_axes(packets, stacked=stacked)
    return bool(channels) and tensor.ndim - stacked in (4, 5) and has_innermost(tensor, channels)


def result_order(argument: Tensor, packets: Packets, *, is_down: bool) -> Sizes:
    """The axes of a map's result, outermost first."""
    keeps = is_channels_last(argument, packets, stacked=not is_down)
    innermost = channel_axes(packets, stacked=is_down) if keeps else ()
    return memory_order(argument.ndim + (1 if is_down else -1), innermost)


def down_by_levels(
    split: Split, signal: Tensor, packets: Packets, tap_tensors: Sequence[Tensor]
) -> Tensor:
    level, taps = _one_level(packets.cascade, tap_tensors)
    bands = widened(signal).unsqueeze(0)
    numbers, negated, last_level_first = read_order(packets.order, len(level.axes))
    for _ in range(packets.cascade.levels):
        found = split(bands, level, taps)
        siblings = [-found[b] if negated[i] else found[b] for i, b in enumerate(numbers)]
        bands = torch.stack(siblings, dim=0 if last_level_first else 1).flatten(0, 1)
    if packets.order == "freq":
        bands = bands.index_select(0, _reordering(packets.cascade, bands.device, to_freq=True))
    order = result_order(signal, packets, is_down=True)
    return laid_out(bands.movedim(0, packets.band_axis), order, signal.dtype)


def up_by_levels(
    merge: Merge,
    stacked: Tensor,
    signal_shape: Sequence[int],
    packets: Packets,
    tap_tensors: Sequence[Tensor],
) -> Tensor:
    level, taps = _one_level(packets.cascade, tap_tensors)
    bands = widened(stacked).movedim(packets.band_axis, 0)
    if packets.order == "freq":
        bands = bands.index_select(0, _reordering(packets.cascade, bands.device, to_freq=False))
    children, parents = band_count(level), band_count(packets.cascade)
    numbers, negated, last_level_first = read_order(packets.order, len(level.axes))
    digits = [numbers.index(band) for band in range(children)]
    for shape in level_shapes(signal_shape, packets.cascade)[-2::-1]:
        parents //= children
        if last_level_first:
            siblings = bands.reshape(children, parents, *bands.shape[1:]).unbind(0)
        else:
            siblings = bands.reshape(parents, children, *bands.shape[1:]).unbind(1)
        found = [-siblings[i] if negated[i] else siblings[i] for i in digits]
        bands = merge(found, (parents, *shape), level, taps)
    return laid_out(bands.squeeze(0), result_order(stacked, packets, is_down=False), stacked.dtype)


def _one_level(cascade: Cascade, tap_tensors: Sequence[Tensor]) -> tuple[Cascade, list[Tensor]]:
    """The cascade and the taps of one level, for a tensor whose first axis has the bands so far."""
    axes = tuple([axis + 1 for axis in cascade.axes])
    return Cascade(axes, *cascade[1:4], 1), [taps.unsqueeze(0) for taps in tap_tensors]


def _reordering(cascade: Cascade, device: torch.device, *, to_freq: bool) -> Tensor:
    """For each index of one order, the index that the band has in the other."""
    count, levels = len(cascade.axes), cascade.levels
    index = torch.arange(band_count(cascade), device=device)
    other = torch.zeros_like(index)
    for i in range(count):
        # A bit of a path is the sum of two neighbouring bits of its place in the Gray code.
        previous = torch.zeros_like(index)
        for level in range(levels):
            natural = 1 << ((levels - level) * count - 1 - i)
            freq = 1 << ((count - i) * levels - 1 - level)
            given = index // (freq if to_freq else natural) % 2
            found = (given + previous) % 2
            other = other + found * (natural if to_freq else freq)
            previous = given if to_freq else found
    return other
