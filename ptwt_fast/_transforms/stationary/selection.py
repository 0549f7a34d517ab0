"""A *selection* says which bands a stationary cascade has, which part of each, and how they lie.

The functions here define it, in terms of a function that runs a plain cascade. The kernels do the
same in one pass: csrc/common/selection.hpp.
"""

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

import torch
from torch import Tensor

from ..._arguments import arrays
from ..._cascade.cascade import Cascade
from ..._cascade.reference.form import as_result
from ..._ops.map import fill_absent
from ..._runtime.plans import Tensors

# The bands that are kept. csrc/common/dilation.h has the same list.
TRIMMED: Final = 0  # the flat list
ALL: Final = 1  # the flat list, and then the approximations of the other levels, coarsest first
LOWEST: Final = 2  # the last approximation alone, of a cascade along one axis

UNSTACKED: Final = -1

Shape = tuple[int, ...]
Split = Callable[[Tensor, Cascade, Tensors], list[Tensor]]
Merge = Callable[[Tensors, Cascade, Tensors], Tensor]


class Selection(NamedTuple):
    """A band may be *cropped* along each axis of a cascade that wraps.

    Along axis number i, band b then begins with the result ``firsts[b][i]``, goes round the end if
    it must, and is ``dropped[i]`` shorter than the signal. Both are empty if the bands are whole.
    """

    kept: int = TRIMMED
    dropped: tuple[int, ...] = ()
    firsts: tuple[tuple[int, ...], ...] = ()
    band_axis: int = UNSTACKED  # the bands are the slices of one tensor along this new axis


def band_count(cascade: Cascade, kept: int) -> int:
    if kept == LOWEST:
        return 1
    return cascade.levels * ((1 << len(cascade.axes)) - 1) + (cascade.levels if kept == ALL else 1)


def resized(shape: Sequence[int], axes: Sequence[int], changes: Sequence[int], sign: int) -> Shape:
    sizes = list(shape)
    for i, change in enumerate(changes):
        sizes[axes[i]] = sizes[axes[i]] + sign * change
    return tuple(sizes)


def selected_shapes(signal_shape: Shape, cascade: Cascade, selection: Selection) -> list[Shape]:
    """The shapes of the tensors that hold the bands."""
    shape = resized(signal_shape, cascade.axes, selection.dropped, -1)
    count, at = band_count(cascade, selection.kept), selection.band_axis
    return [shape] * count if at == UNSTACKED else [(*shape[:at], count, *shape[at:])]


def signal_shape_of(held: Sequence[int], axes: Sequence[int], selection: Selection) -> Shape:
    """The shape of the signal, given that of a tensor that holds bands."""
    shape = [size for axis, size in enumerate(held) if axis != selection.band_axis]
    return resized(shape, axes, selection.dropped, 1)


def down(
    split: Split, signal: Tensor, cascade: Cascade, selection: Selection, taps: Tensors
) -> list[Tensor]:
    if selection.kept == ALL:
        bands = [signal]
        finer: list[Tensor] = []
        for done in range(cascade.levels):
            finer.insert(0, bands[0])
            bands = split(bands[0], _one_level(cascade, done), taps) + bands[1:]
        bands += finer[:-1]
    else:
        bands = split(signal, cascade, taps)[: band_count(cascade, selection.kept)]
    return held_bands(bands, signal, cascade.axes, selection)


def up(
    merge: Merge, held: Tensors, cascade: Cascade, selection: Selection, taps: Tensors
) -> Tensor:
    """The transpose of ``down``."""
    bands = whole_bands(held, cascade.axes, selection)
    count, per_level = band_count(cascade, TRIMMED), (1 << len(cascade.axes)) - 1
    if selection.kept == ALL:
        signal, finer = bands[0], bands[count:]
        for i in range(cascade.levels):
            details = bands[1 + i * per_level : 1 + (i + 1) * per_level]
            signal = merge([signal, *details], _one_level(cascade, cascade.levels - 1 - i), taps)
            signal = signal + finer[i] if i < len(finer) else signal
    else:
        absent = [None] * (count - len(bands))
        signal = merge(fill_absent([*bands, *absent], [bands[0].shape] * count), cascade, taps)
    if selection.band_axis != UNSTACKED:
        return signal.contiguous()
    return as_result(signal, held[0]) if selection.firsts else signal


def held_bands(
    whole: Tensors, signal: Tensor, axes: Sequence[int], selection: Selection
) -> list[Tensor]:
    """Crops and stacks the bands of a signal."""
    bands = list(whole)
    for b, firsts in enumerate(selection.firsts):
        for axis, first, dropped in zip(axes, firsts, selection.dropped, strict=True):
            bands[b] = _cropped(bands[b], axis, first, dropped)
        bands[b] = as_result(bands[b], signal)
    if selection.band_axis == UNSTACKED:
        return bands
    return [arrays.stack(bands, selection.band_axis).contiguous()]


def whole_bands(held: Tensors, axes: Sequence[int], selection: Selection) -> list[Tensor]:
    """The transpose of ``held_bands``. A band is zero outside its crop."""
    bands = list(held if selection.band_axis == UNSTACKED else held[0].unbind(selection.band_axis))
    for b, firsts in enumerate(selection.firsts):
        for axis, first, dropped in zip(axes, firsts, selection.dropped, strict=True):
            bands[b] = _uncropped(bands[b], axis, first, dropped)
    return bands


def _one_level(cascade: Cascade, done: int) -> Cascade:
    return cascade._replace(levels=1, start_level=(cascade.start_level or 0) + done)


def _cropped(band: Tensor, axis: int, first: int, dropped: int) -> Tensor:
    if not 0 <= first <= dropped:
        band, first = _rolled(band, axis, first), 0
    return band.narrow(axis, first, band.shape[axis] - dropped)


def _uncropped(band: Tensor, axis: int, first: int, dropped: int) -> Tensor:
    before = first if 0 <= first <= dropped else 0
    padding = (0, 0) * (band.ndim - 1 - axis) + (before, dropped - before)
    whole = torch.nn.functional.pad(band, padding)
    return whole if before == first else _rolled(whole, axis, -first)


def _rolled(band: Tensor, axis: int, first: int) -> Tensor:
    samples = torch.arange(band.shape[axis], device=band.device)
    # ONNX has no remainder by a symbolic size, only by a tensor.
    return band.index_select(axis, (samples + first) % (samples[-1] + 1))
