"""The packet maps for an export to ONNX, where the bands never leave their stack.

The data is held as ``(*batch, *digits, *lengths)``. Each level adds one axis of digits, and is one
convolution if its filters are short. So a layer exports as its authors would have written it.
"""

from collections.abc import Sequence

from torch import Tensor

from ..._cascade.cascade import Cascade
from ..._cascade.reference import convolutions
from ..._runtime.dtypes import widened
from ..._runtime.plans import Tensors
from ..._runtime.routing import is_exporting_onnx
from .orders import read_order
from .reference import Packets, level_shapes


def take(data: Tensor, packets: Packets, tap_tensors: Tensors, *, stacked: bool) -> bool:
    if not is_exporting_onnx() or packets.order == "freq":
        return False
    one_band = data.select(packets.band_axis, 0) if stacked else data
    return convolutions.take(one_band, packets.cascade, tap_tensors)


def down(signal: Tensor, packets: Packets, tap_tensors: Tensors) -> Tensor:
    cascade, order = packets.cascade, read_order(packets.order, len(packets.cascade.axes))
    held, rank = _held_axes(signal.ndim, cascade), signal.ndim - len(cascade.axes)
    data = widened(signal).permute(held)
    for done in range(cascade.levels):
        level, taps = _one_level(cascade, tap_tensors, rank, done)
        data = convolutions.split(data, level, taps, order.bands, order.negated)
    if order.last_level_first:
        data = _digits_reversed(data, rank, cascade.levels)
    data = data.flatten(rank, rank + cascade.levels - 1)
    return data.permute(_stack_axes(held, rank, packets.band_axis)).to(signal.dtype)


def up(stack: Tensor, shape: Sequence[int], packets: Packets, tap_tensors: Tensors) -> Tensor:
    cascade, order = packets.cascade, read_order(packets.order, len(packets.cascade.axes))
    held, rank = _held_axes(len(shape), cascade), len(shape) - len(cascade.axes)
    data = widened(stack).permute(_inverse(_stack_axes(held, rank, packets.band_axis)))
    data = data.unflatten(rank, [len(order.bands)] * cascade.levels)
    if order.last_level_first:
        data = _digits_reversed(data, rank, cascade.levels)
    for done, parent in reversed(list(enumerate(level_shapes(shape, cascade)[:-1]))):
        level, taps = _one_level(cascade, tap_tensors, rank, done)
        lengths = [parent[axis] for axis in cascade.axes]
        data = convolutions.merge(data, lengths, level, taps, order.bands, order.negated)
    return data.permute(_inverse(held)).to(stack.dtype)


def _held_axes(ndim: int, cascade: Cascade) -> list[int]:
    """The axes of the signal, with the batch first."""
    return [*(axis for axis in range(ndim) if axis not in cascade.axes), *cascade.axes]


def _stack_axes(held: list[int], rank: int, band_axis: int) -> list[int]:
    """Where each axis of the stack lies in ``(*batch, bands, *lengths)``."""
    places = [place + (place >= rank) for place in _inverse(held)]
    return [*places[:band_axis], rank, *places[band_axis:]]


def _inverse(permutation: list[int]) -> list[int]:
    return [permutation.index(axis) for axis in range(len(permutation))]


def _digits_reversed(data: Tensor, rank: int, levels: int) -> Tensor:
    digits = range(rank, rank + levels)
    return data.permute([*range(rank), *reversed(digits), *range(digits.stop, data.ndim)])


def _one_level(
    cascade: Cascade, tap_tensors: Tensors, rank: int, done: int
) -> tuple[Cascade, list[Tensor]]:
    """The cascade and the taps of a level, to which the digits of those ``done`` are batch axes."""
    axes = tuple(range(rank + done, rank + done + len(cascade.axes)))
    taps = [each.unflatten(-2, (*[1] * done, 2)) for each in tap_tensors]
    return Cascade(axes, *cascade[1:4], 1), taps
