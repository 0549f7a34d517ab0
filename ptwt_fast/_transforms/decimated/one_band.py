"""A single band of a multilevel transform, and the signal that a single band stands for."""

import math
from typing import Any

from torch import Tensor

from ..._arguments import arrays, memory
from ..._arguments.arrays import Array
from ..._arguments.integers import Axes, checked_level, integer, resolve_axes, size
from ..._arguments.modes import Mode
from ..._arguments.wavelets import Wavelet, taps_of
from ..._cascade.decimated import decompose, reconstruct
from .padding import pad

_PARTS = ("a", "d")


def downcoef(
    part: str,
    data: Array,
    wavelet: Wavelet,
    mode: Mode = "symmetric",
    level: int = 1,
    *,
    axis: int | None = None,
) -> Array:
    """The approximation (``part="a"``) or the details (``"d"``) that ``wavedec`` has at ``level``.

    The data is 1-D, unless ``axis`` says along which axis to transform it.
    """
    index, levels = _index(part), _levels(level)
    data = arrays.as_array("data", data)
    axes = _axes("data", data, axis)
    return decompose(data, wavelet, mode, levels, axes, warn_if_deep=False)[0][index]


def upcoef(
    part: str,
    coeffs: Array,
    wavelet: Wavelet,
    level: int = 1,
    take: int = 0,
    *,
    axis: int | None = None,
) -> Array:
    """The synthesis of one band of ``level``, approximation (``part="a"``) or details (``"d"``).

    Nothing is cropped: each level makes 2K + F - 2 samples of K. A positive ``take`` keeps so many
    from the middle. The band is 1-D, unless ``axis`` says along which axis to transform it.
    """
    index, levels, count = _index(part), _levels(level), size("take", take)
    band = arrays.as_array("coeffs", coeffs)
    axes = _axes("coeffs", band, axis)
    if band.shape[axes[0]] == 0:
        raise ValueError(f"coeffs must not be empty along axis {axes[0]}, got {tuple(band.shape)}")

    # A level of synthesis doubles a margin of zeros and then crops F - 2 samples from it. So a
    # margin of F - 2 keeps its width through all levels, and no sample of the signal is cropped.
    margin = taps_of(wavelet).filter_length - 2
    _check_size(band, axes[0], margin, levels)
    widths = [(margin, margin) if each == axes[0] else (0, 0) for each in range(band.ndim)]
    bands: list[Any] = [None] * (levels + 1)
    bands[index] = pad(band, widths, "zero")
    signal = reconstruct(bands, wavelet, "zero", axes, None)

    length = signal.shape[axes[0]] - 2 * margin
    kept = count if 0 < count < length else length
    start = margin + (length - kept) // 2
    middle = signal[(*[slice(None)] * axes[0], slice(start, start + kept))]
    return middle.contiguous() if isinstance(middle, Tensor) else middle


def _check_size(band: Array, axis: int, margin: int, levels: int) -> None:
    length = (band.shape[axis] + margin) * 2**levels - margin
    count = math.prod(band.shape) // band.shape[axis] * length
    memory.check_result(count, band, lambda: f"level {levels} asks for {length} samples")


def _index(part: Any) -> int:
    if not isinstance(part, str) or part not in _PARTS:
        raise ValueError(f"part must be 'a' or 'd', got {part!r}")
    return _PARTS.index(part)


def _levels(level: Any) -> int:
    levels = integer("level", level)
    if levels < 1:
        raise ValueError(f"level must be at least 1, got {levels}")
    checked_level(levels)
    return levels


def _axes(name: str, array: Array, axis: Any) -> Axes:
    if axis is None and array.ndim != 1:
        raise ValueError(f"{name} must be 1-D unless axis is given, got shape {tuple(array.shape)}")
    return resolve_axes((0 if axis is None else integer("axis", axis),), array.shape)
