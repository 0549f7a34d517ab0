"""The decimated transform along any axes, on the flat list of bands."""

import math
import operator
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from .._arguments import arrays, memory
from .._arguments.arrays import Array
from .._arguments.integers import Axes
from .._arguments.modes import SMOOTH, Modes
from .._arguments.operands import operand, present_operands, run_on, with_zeros
from .._arguments.per_axis import per_axis
from .._arguments.verdicts import checked_synthesis
from .._arguments.wavelets import FilterBank, Wavelets, tap_tensor
from .._ops.dispatch import run, run_again
from .._runtime.routing import chosen_backend
from . import description
from .cascade import Cascade
from .containers import in_their_places
from .maps import DwtDown, DwtUp


def decompose(
    data: Array,
    wavelet: Wavelets,
    mode: Modes,
    level: int | None,
    axes: Axes | None,
    *,
    warn_if_deep: bool = True,
) -> tuple[list[Array], int]:
    """The flat list of bands, and the number of transformed axes."""
    arguments = DwtDown, wavelet, mode, level, axes, warn_if_deep
    if bands := run_again(arguments, (data,)):
        return bands, data.ndim if axes is None else len(axes)
    signal = operand("data", data, wavelet)
    shape = signal.shape
    cascade, too_deep = description.recall(description.analysis, wavelet, mode, axes, shape, level)
    if too_deep and warn_if_deep:
        description.warn_too_deep(cascade, shape)
    if cascade.levels == 0:
        return [arrays.untransformed(data, signal)], len(cascade.axes)

    down = DwtDown(cascade, shape, chosen_backend())
    if signal is data and _may_repeat(data, wavelet, mode) and not (too_deep and warn_if_deep):
        return run(down, [signal], (), arguments), len(cascade.axes)
    if SMOOTH in cascade.modes and not isinstance(signal, Tensor) and _is_extrapolated(down):
        return _down_in_double(down, signal), len(cascade.axes)
    taps = () if all(cascade.taps) else tap_tensors_of(wavelet, cascade, signal, analysis=True)
    return run_on(data, down, [signal], taps), len(cascade.axes)


def decompose_untrimmed(
    data: Array, wavelet: Wavelets, mode: Modes, level: int | None, axes: Axes | None
) -> list[list[Array]]:
    """All bands of each level, the approximation too, coarsest level first."""
    shape = arrays.shape_of(data)
    cascade = description.cascade_of(wavelet, mode, axes, shape, level)
    description.warn_if_too_deep(cascade, shape, level)
    levels: list[list[Array]] = []
    for _ in range(cascade.levels):
        levels.insert(0, decompose(data, wavelet, mode, 1, axes, warn_if_deep=False)[0])
        data = levels[0][0]
    return levels


def reconstruct(
    bands: Sequence[Array | None],
    wavelet: Wavelets,
    mode: Modes,
    axes: Axes,
    sizes: tuple[int, ...] | None,
    *,
    may_trim: bool = False,
    name: str = "coeffs",
) -> Array:
    """The signal of a flat list of bands. ``may_trim`` allows an approximation one too long."""
    arguments = DwtUp, wavelet, mode, axes, sizes, may_trim
    if signals := run_again(arguments, bands):
        return signals[0]
    original, operands = present_operands(name, bands, wavelet)
    slots = in_their_places(bands, operands) if len(operands) < len(bands) else operands
    shapes = tuple([None if band is None else band.shape for band in slots])
    cascade, signal_shape, band_shapes, trim = description.recall(
        description.synthesis, wavelet, mode, axes, shapes, sizes, may_trim, name
    )
    if cascade.levels == 0:
        return arrays.untransformed(original, operands[0])

    if len(operands) < len(slots):
        # Each absent level doubles the signal without taking any memory itself.
        memory.check_result(
            math.prod(signal_shape),
            operands[0],
            lambda: (
                f"{name} must not end in so many levels of None, each of which doubles the signal. "
                f"Its {cascade.levels} levels ask for the shape {signal_shape}"
            ),
        )
        operands = with_zeros(slots, band_shapes)
    if trim:
        operands[0] = operands[0][tuple([slice(size) for size in band_shapes[0]])]
    elif may_trim and isinstance(operands[0], Tensor) and torch.jit.is_tracing():
        # At another size the approximation may be the one that is too long.
        for axis in cascade.axes:
            operands[0] = operands[0].narrow(axis, 0, band_shapes[0][axis])

    up = DwtUp(cascade, signal_shape, chosen_backend())
    if _may_repeat(original, wavelet, mode) and all(map(operator.is_, operands, bands)):
        return run(up, operands, (), arguments)[0]
    taps = (
        () if all(cascade.taps) else tap_tensors_of(wavelet, cascade, operands[0], analysis=False)
    )
    return run_on(original, up, operands, taps)[0]


def _may_repeat(data: Array, wavelet: Wavelets, mode: Modes) -> bool:
    """Whether ``run_again`` may know the next call by these arguments."""
    return (
        isinstance(data, Tensor)
        and not torch.compiler.is_compiling()
        and description.are_fixed(wavelet, mode)
    )


def _is_extrapolated(down: DwtDown) -> bool:
    """Whether the mode "smooth" extends a signal that is shorter than the filter."""
    entries = zip(*down.cascade[:3], strict=True)
    return any(mode == SMOOTH and down.signal_shape[axis] < taps for axis, mode, taps in entries)


def _down_in_double(down: DwtDown, signal: Array) -> list[Array]:
    """The bands of a short NumPy signal in the mode "smooth", computed in double precision.

    That mode continues a line through two samples, which grows far beyond a short signal. The large
    terms then cancel, and in float32 they would leave a larger error than PyWavelets promises for a
    round trip.
    """
    wide = signal.astype(np.promote_types(signal.dtype, np.float64), copy=False)
    return [band.astype(signal.dtype, copy=False) for band in run_on(wide, down, [wide])]


def tap_tensors_of(
    wavelet: Wavelets, cascade: Cascade, data: Tensor, *, analysis: bool
) -> list[Tensor]:
    """The extras of a cascade's map: a tap tensor for each axis whose wavelet is a FilterBank."""

    def of(bank: FilterBank) -> Tensor:
        taps = tap_tensor(bank, data, cascade.axes, analysis=analysis)
        is_decimated = cascade.start_level is None
        return taps if analysis else checked_synthesis(bank, taps, decimated=is_decimated)

    if isinstance(wavelet, FilterBank):
        return [of(wavelet)] * len(cascade.axes)
    entries = per_axis("wavelet", wavelet, len(cascade.axes))
    return [of(entry) for entry in entries if isinstance(entry, FilterBank)]
