"""Pyramids on the native back ends. ``pyramid.py`` defines them.

The levels of a network's pyramid are so small that making a view of a band takes the host longer
than the GPU takes to filter it. So the kernels of each level get their bands as addresses.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from ..._cascade.native import prepare_cascade, prepare_with_taps
from ..._runtime.plans import Backend, Buffer, Compute, Plan, PreparedCall, Request, Tensors
from ..._runtime.strides import Layout, Sizes, dense_layout, memory_order
from .native import prepare_packets
from .orders import read_order
from .reference import Packets, is_channels_last, merged_shape

# An address is that of a slot of the whole call, plus so many bytes.
_Place = tuple[int, int]


class Level(NamedTuple):
    """The tensor of one level, (batch, bands x channels, ...), as the bands that it holds."""

    packets: Packets
    signal_shape: Sizes

    def bands(self, strides: Sizes) -> tuple[Layout, list[int]]:
        """The layout of a band, and the element at which each begins, by its number."""
        cascade, band_axis, text = self.packets
        order, channels = read_order(text, len(cascade.axes)).bands, self.signal_shape[1]
        # The outer one of bands and channels steps over all of the other.
        by_band, by_channel = (channels, 1) if band_axis == 1 else (1, len(order))
        batch, _, *sizes = merged_shape(self.signal_shape, self.packets)
        layout = Layout(
            (batch, channels, *sizes), (strides[0], by_channel * strides[1], *strides[2:])
        )
        return layout, [order.index(band) * by_band * strides[1] for band in range(len(order))]


def down(
    backend: Backend, levels: tuple[Level, ...], data: Tensor, taps: Tensors
) -> Compute | None:
    """All levels are one prepared call. It is None if the kernels refuse the bands' signs."""
    description = levels, is_channels_last(data, levels[0].packets, stacked=False)
    return prepare_with_taps(backend, _prepare_down, description, [data], taps)


def up(backend: Backend, levels: tuple[Level, ...], data: Tensors, taps: Tensors) -> Compute:
    """Each level is a prepared call, because torch adds the coarser level's signal in between.

    The approximation is *replaced* by that sum, and a band with a minus by its negation.
    """
    cascade, _, text = levels[0].packets
    order = read_order(text, len(cascade.axes))
    negated = sorted(itertools.compress(order.bands, order.negated))
    views = [level.bands(each.stride()) for level, each in zip(levels, data, strict=True)]
    # The layouts of the new tensors follow from those of the data, so the first call finds them.
    merges: dict[int, Compute] = {}

    def compute(data: Tensors, taps: Tensors) -> list[Tensor]:
        signals: list[Tensor] = []
        for index in reversed(range(len(levels))):
            bands, (layout, starts) = data[index], views[index]
            first = bands.storage_offset()
            # The approximation is never negated: the layers put its sign into the taps.
            signed = [-bands.as_strided(*layout, first + starts[band]) for band in negated]
            if signals:
                signals[0].add_(bands.as_strided(*layout, first + starts[0]))
            given = [bands, *signals, *signed]
            if index not in merges:
                description = levels[index], (*[0] * len(signals), *negated)
                merge = prepare_with_taps(backend, _prepare_up, description, given, taps)
                assert merge is not None
                merges[index] = merge
            signals = merges[index](given, taps)
        return signals

    return compute


class _Linked:
    """Plans that run one after another, each on its own places."""

    def __init__(self, links: Sequence[tuple[Plan, Sequence[_Place]]]) -> None:
        self._links = links
        self.scratch_sizes = [size for plan, _ in links for size in plan.scratch_sizes]

    def launch(self, addresses: Sequence[int]) -> None:
        for plan, places in self._links:
            plan.launch([addresses[slot] + offset for slot, offset in places])


def _prepare_down(
    backend: Backend, request: Request, levels: tuple[Level, ...], channels_last: bool
) -> PreparedCall | None:
    """The slots are the signal, the levels, the tap tensors, and the scratch of each level."""
    (given, *taps), start = request.layouts, 0
    order = memory_order(len(given.shape), (1,) if channels_last else ())
    shapes = [merged_shape(level.signal_shape, level.packets) for level in levels]
    results = [Buffer(*dense_layout(shape, order), request.dtype) for shape in shapes]
    links, scratch = [], list[Buffer]()
    for slot, level in enumerate(levels):
        aligned = start % 16 == 0 if slot else request.aligned
        own = request._replace(layouts=[given, *taps], aligned=aligned)
        call = prepare_packets(backend, own, True, level.signal_shape, level.packets, channels_last)
        if call is None or call.plan is None:
            return None
        # All levels have the same tap tensors, of which some may be constants.
        extras, first_tap = call.extras, 1 + len(levels)
        end_of_taps = first_tap + len(extras or taps)
        first_scratch = end_of_taps + len(scratch)
        others = (
            *range(first_tap, end_of_taps),
            *range(first_scratch, first_scratch + len(call.scratch)),
        )
        links.append((call.plan, [(slot, start), *[(each, 0) for each in (slot + 1, *others)]]))
        scratch += call.scratch
        given, starts = level.bands(results[slot].strides)
        start = starts[0] * request.dtype.itemsize
    return PreparedCall(results, _Linked(links), scratch, extras=extras)


def _prepare_up(
    backend: Backend, request: Request, level: Level, replaced: tuple[int, ...]
) -> PreparedCall:
    """The data is a level, and then a tensor for each of its bands that is ``replaced``."""
    cascade, count = level.packets.cascade, 1 + len(replaced)
    taps = request.layouts[count:]
    layout, starts = level.bands(request.layouts[0].strides)
    # The result has slot 0.
    layouts, places = [layout] * len(starts), [(1, at * request.dtype.itemsize) for at in starts]
    for number, band in enumerate(replaced, 1):
        layouts[band], places[band] = request.layouts[number], (1 + number, 0)
    aligned = request.aligned and all(offset % 16 == 0 for _, offset in places)
    own = request._replace(layouts=[*layouts, *taps], aligned=aligned)
    call = prepare_cascade(backend, own, False, level.signal_shape, cascade)
    if call.plan is None:
        return call
    others = [(1 + count + i, 0) for i in range(len(call.extras or taps) + len(call.scratch))]
    return call._replace(plan=_Linked([(call.plan, [(0, 0), *places, *others])]))
