"""The packets that a call asks for, checked against the shape that it is given.

``analysis`` and ``synthesis`` are functions for ``description.recall``.
"""

import math
from typing import Any

import torch
from numpy.exceptions import AxisError

from ..._arguments import memory
from ..._arguments.choices import choice
from ..._arguments.integers import Axes, resolve_axes
from ..._arguments.modes import Modes, is_periodized
from ..._arguments.wavelets import Wavelets
from ..._cascade import description
from ..._cascade.cascade import Cascade
from ..._cascade.description import Shape
from .orders import ORDERS
from .reference import MAX_PATH_BITS, Packets, level_shapes, stacked_shape


def checked_order(order: Any) -> str:
    return choice("order", order, ORDERS)


def analysis(
    wavelet: Wavelets,
    mode: Modes,
    axes: Axes | None,
    shape: Shape,
    level: int | None,
    order: str,
    band_axis: int | None,
    itemsize: int,
    on_cpu: bool,
) -> Packets:
    cascade = description.analysis(wavelet, mode, axes, shape, level).cascade
    packets = Packets(cascade, _resolve_band_axis(band_axis, cascade.axes, len(shape) + 1), order)
    result = stacked_shape(shape, packets)
    bits = len(cascade.axes) * cascade.levels
    # Compiled code should not be tied to the sizes that fit.
    if bits > MAX_PATH_BITS or not (torch.compiler.is_compiling() or torch.jit.is_tracing()):
        byte_count = itemsize * math.prod([max(size, 1) for size in result])
        if not memory.fits(byte_count, on_cpu=on_cpu):
            request = f"level {cascade.levels} asks for 2^{bits} bands, in the shape {result}"
            raise memory.too_large(request, int(byte_count), on_cpu=on_cpu)
    return packets


def synthesis(
    wavelet: Wavelets,
    mode: Modes,
    axes: Axes | None,
    stacked: Shape,
    sizes: Shape | None,
    level: int | None,
    order: str,
    band_axis: int | None,
    may_be_longest: bool = False,
) -> tuple[Packets, Shape]:
    """The packets, and the shape of the signal. ``sizes`` are those wanted along the axes.

    With ``may_be_longest``, no ``sizes`` mean the longest signal in any mode.
    """
    if len(stacked) < 2:
        raise ValueError(
            f"bands must have an axis of bands and a transformed axis, got shape {tuple(stacked)}"
        )
    try:
        axes = resolve_axes(axes, stacked[1:])
    except AxisError:
        raise AxisError(
            f"axes must be axes of the signal, which has {len(stacked) - 1} for bands of shape "
            f"{tuple(stacked)}; got {axes}"
        ) from None
    band_axis = _resolve_band_axis(band_axis, axes, len(stacked))
    band_shape = (*stacked[:band_axis], *stacked[band_axis + 1 :])
    levels = _levels(stacked, band_axis, len(axes))
    if level is not None and level != levels:
        raise ValueError(
            f"bands must have {2 ** (len(axes) * level)} bands along band_axis for level {level}, "
            f"got {stacked[band_axis]} along axis {band_axis} of the shape {tuple(stacked)}. If "
            "the bands were flattened together with channels, unflatten that axis first."
        )

    # A lone approximation fixes the longest signal, in the same way as all bands do.
    shapes = (band_shape, *[None] * (levels * (2 ** len(axes) - 1)))
    cascade, longest, _, _ = description.synthesis(
        wavelet, mode, axes, shapes, None, False, "bands"
    )
    if sizes is None and not may_be_longest and _depends_on_lengths(cascade):
        least, most = _size_range(longest, cascade)
        raise ValueError(
            f"shape is needed in periodization mode beyond level 1: signals of the sizes {least} "
            f"to {most} have such bands, and each gives other samples near both ends. Pass the "
            f"signal's sizes along axes, which is shape={most} if they are multiples of 2^level."
        )
    shape = longest if sizes is None else _with_sizes(longest, sizes, band_shape, cascade)
    return Packets(cascade, band_axis, order), shape


def _depends_on_lengths(cascade: Cascade) -> bool:
    """Whether a shorter signal is anything but the beginning of the longest with such bands.

    In periodization mode each level wraps at its own length. Two taps never reach around the end.
    """
    pairs = zip(cascade.modes, cascade.filter_lengths, strict=True)
    return cascade.levels > 1 and any([is_periodized(mode) and taps > 2 for mode, taps in pairs])


def _size_range(longest: Shape, cascade: Cascade) -> tuple[Shape, Shape]:
    """The least and the greatest sizes along the axes that give the bands of ``longest``."""
    most = tuple([longest[axis] for axis in cascade.axes])
    return tuple([max(size + 1 - 2**cascade.levels, 1) for size in most]), most


def _resolve_band_axis(band_axis: int | None, axes: Axes, rank: int) -> int:
    if band_axis is None:
        return min(axes)
    if not -rank <= band_axis < rank:
        raise AxisError(f"band_axis {band_axis} is out of range for bands with {rank} axes")
    return band_axis % rank


def _levels(stacked: Shape, band_axis: int, axis_count: int) -> int:
    levels = 0
    while 2 ** (axis_count * levels) < stacked[band_axis]:
        levels += 1
    if 2 ** (axis_count * levels) != stacked[band_axis]:
        raise ValueError(
            f"bands must have a power of {2**axis_count} bands along band_axis, which is "
            f"{band_axis}; got shape {tuple(stacked)}"
        )
    return levels


def _with_sizes(longest: Shape, sizes: Shape, band_shape: Shape, cascade: Cascade) -> Shape:
    axes = cascade.axes
    if len(sizes) != len(axes):
        raise ValueError(f"shape must have one size per transformed axis, {axes}, got {sizes}")
    shape = list(longest)
    for axis, size in zip(axes, sizes, strict=True):
        shape[axis] = size
    if any(size < 1 for size in sizes) or level_shapes(shape, cascade)[-1] != band_shape:
        least, most = _size_range(longest, cascade)
        raise ValueError(
            f"shape must be that of a signal with these bands, from {least} to {most}; got {sizes}"
        )
    return tuple(shape)
