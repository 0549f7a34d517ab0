"""How many levels and coefficients a signal gives."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..._arguments.integers import axes_tuple, checked_level, max_level, resolve_axes, size, sizes
from ..._arguments.modes import Mode, Modes, mode_code
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import Wavelet, Wavelets, taps_of
from ..._cascade import description
from ..._cascade.cascade import band_length, band_shapes
from ..._cascade.containers import check_levels, to_dicts
from ..._cascade.description import warn_too_deep


def dwt_max_level(data_len: int, filter_len: int | Wavelet) -> int:
    """The deepest level at which the boundary leaves some coefficient untouched.

    For N samples and F taps it is floor(log2(N / (F - 1))), or 0 if that is negative.
    """
    return max_level(_count("data_len", data_len, 0), _filter_length(filter_len, 2))


def dwtn_max_level(
    shape: Sequence[int], wavelet: Wavelets, axes: int | Sequence[int] | None = None
) -> int:
    """The least ``dwt_max_level`` of ``axes``, by default all."""
    shape = sizes("shape", shape)
    chosen = resolve_axes(axes_tuple(axes), shape)
    wavelets = per_axis("wavelet", wavelet, len(chosen))
    return min(
        dwt_max_level(shape[axis], taps_of(entry).filter_length)
        for axis, entry in zip(chosen, wavelets, strict=True)
    )


def dwt_coeff_len(data_len: int, filter_len: int | Wavelet, mode: Mode) -> int:
    """The length of each band that ``dwt`` makes of ``data_len`` samples."""
    length = _count("data_len", data_len, 1)
    return band_length(length, _filter_length(filter_len, 1), mode_code(mode))


def wavedecn_shapes(
    shape: Sequence[int],
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    level: int | None = None,
    axes: int | Sequence[int] | None = None,
) -> list[Any]:
    """What ``wavedecn`` returns for data of ``shape``, with each band's shape in its place."""
    shape = tuple([_count("each entry of shape", entry, 0) for entry in sizes("shape", shape)])
    cascade, too_deep = description.recall(
        description.analysis, wavelet, mode, axes_tuple(axes), shape, checked_level(level)
    )
    if too_deep:
        warn_too_deep(cascade, shape)
    return to_dicts(band_shapes(shape, cascade), len(cascade.axes))


def wavedecn_size(shapes: Sequence[Any]) -> int:
    """The number of coefficients in the result of ``wavedecn`` or of ``wavedecn_shapes``."""
    check_levels(shapes)
    bands = [shapes[0]]
    for details in shapes[1:]:
        if not isinstance(details, Mapping):
            raise ValueError(f"shapes must have a dict for each level, got {details!r}")
        bands += details.values()
    if any(band is None for band in bands):
        raise ValueError("shapes must hold arrays or their shapes, got None")
    return sum([math.prod(sizes("a shape", getattr(band, "shape", band))) for band in bands])


def _filter_length(filter_len: Any, least: int) -> int:
    if filter_len is None:
        raise ValueError("filter_len must be an integer or a discrete wavelet, got None")
    if isinstance(filter_len, (int, Real)):
        return _count("filter_len", filter_len, least)
    return taps_of(filter_len).filter_length


def _count(name: str, value: Any, least: int) -> int:
    # PyWavelets takes 8.0 for 8 here.
    is_float = isinstance(value, (float, np.floating))
    count = size(name, int(value) if is_float else value)
    if count < least or (is_float and count != value):
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value}")
    return count
