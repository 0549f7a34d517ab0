"""The decimated transform along any axes, on the flat list of bands. The rest is repackaging."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from .._arguments import arrays, memory
from .._arguments.arrays import Array
from .._arguments.integers import Axes
from .._arguments.modes import Modes
from .._arguments.per_axis import is_per_axis, per_axis
from .._arguments.warn import warn
from .._arguments.wavelets import FilterBank, Wavelets, tap_tensor
from .._ops import Down, Up, chosen_backend, fill_absent, numpy_kernels, run
from .._runtime.cpu import CpuBackend
from . import description
from .cascade import SMOOTH, Cascade
from .containers import with_gaps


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
    on_arrays = numpy_kernels_for(data, wavelet)
    signal: Array = (arrays.to_numpy if on_arrays else arrays.to_tensor)("data", data)
    shape = signal.shape
    cascade, too_deep = description.describe(
        description.analysis, wavelet, mode, axes, shape, level
    )
    if too_deep and warn_if_deep:
        warn_too_deep(level, shape)
    if cascade.levels == 0:
        return [arrays.untransformed(data, signal)], len(cascade.axes)

    if on_arrays:
        if SMOOTH in cascade.modes and _is_mostly_extrapolated(shape, cascade):
            return _down_in_double(on_arrays, signal, cascade), len(cascade.axes)
        return on_arrays.down_array(signal, cascade), len(cascade.axes)
    taps = () if all(cascade.taps) else tap_tensors_of(wavelet, cascade, signal, analysis=True)
    bands = run(Down(cascade, shape, chosen_backend()), (signal,), taps)
    return arrays.like(data, bands), len(cascade.axes)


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
    present = [band for band in bands if band is not None]
    if not present:
        raise ValueError(f"{name} must hold at least one band that is not None")
    on_arrays = numpy_kernels_for(present[0], wavelet)
    tensors: list[Array] = (arrays.to_numpy_arrays if on_arrays else arrays.to_tensors)(
        name, present
    )
    slots = with_gaps(bands, tensors) if len(tensors) < len(bands) else tensors
    shapes = tuple([None if band is None else band.shape for band in slots])
    cascade, signal_shape, band_shapes, trim = description.describe(
        description.synthesis, wavelet, mode, axes, shapes, sizes, may_trim, name
    )
    if cascade.levels == 0:
        return arrays.untransformed(present[0], tensors[0])

    if len(tensors) < len(slots):
        # Each absent level doubles the signal without taking any memory itself.
        memory.check_result(
            math.prod(signal_shape),
            tensors[0],
            lambda: (
                f"{name} must not end in so many levels of None, each of which doubles the signal. "
                f"Its {cascade.levels} levels ask for the shape {signal_shape}"
            ),
        )
        tensors = (arrays.fill_absent_arrays if on_arrays else fill_absent)(slots, band_shapes)
    if trim:
        tensors[0] = tensors[0][tuple([slice(size) for size in band_shapes[0]])]
    if on_arrays:
        return on_arrays.up_array(tensors, signal_shape, cascade)
    if sizes is not None and torch.jit.is_tracing():
        # The trace holds the operator's lengths as constants, but follows those of a crop.
        signal = reconstruct(tensors, wavelet, mode, axes, None)
        for axis, size in zip(axes, sizes, strict=True):
            signal = signal.narrow(axis, 0, size)
        return arrays.like(present[0], [signal])[0]

    taps = () if all(cascade.taps) else tap_tensors_of(wavelet, cascade, tensors[0], analysis=False)
    signal = run(Up(cascade, signal_shape, chosen_backend()), tensors, taps)
    return arrays.like(present[0], signal)[0]


def warn_too_deep(level: int | None, shape: Sequence[int]) -> None:
    # It begins with PyWavelets' words, by which callers filter the warning.
    warn(
        f"Level value of {level} is too high: all coefficients will experience boundary effects. "
        f"The data has the shape {tuple(shape)}.",
        UserWarning,
    )


def numpy_kernels_for(data: Array, wavelet: Wavelets) -> CpuBackend | None:
    """NumPy arrays bypass torch, which would copy some, unless the taps come as tensors."""
    if isinstance(data, Tensor) or not arrays.is_numpy(data) or isinstance(wavelet, FilterBank):
        return None
    if is_per_axis(wavelet) and any(isinstance(each, FilterBank) for each in wavelet):
        return None
    return numpy_kernels()


def _is_mostly_extrapolated(shape: Sequence[int], cascade: Cascade) -> bool:
    entries = zip(cascade.axes, cascade.modes, cascade.filter_lengths, strict=True)
    return any(mode == SMOOTH and shape[axis] < taps for axis, mode, taps in entries)


def _down_in_double(kernels: CpuBackend, signal: Array, cascade: Cascade) -> list[Array]:
    """A line through two samples far outgrows a short signal, and its terms then cancel.

    Summed in float32, they would leave a larger error than PyWavelets promises for a round trip.
    """
    wide = signal.astype(np.promote_types(signal.dtype, np.float64), copy=False)
    return [band.astype(signal.dtype, copy=False) for band in kernels.down_array(wide, cascade)]


def tap_tensors_of(
    wavelet: Wavelets, cascade: Cascade, data: Tensor, *, analysis: bool
) -> list[Tensor]:
    if isinstance(wavelet, FilterBank):
        return [tap_tensor(wavelet, data, cascade.axes, analysis=analysis)] * len(cascade.axes)
    return [
        tap_tensor(entry, data, cascade.axes, analysis=analysis)
        for entry in per_axis("wavelet", wavelet, len(cascade.axes))
        if isinstance(entry, FilterBank)
    ]
