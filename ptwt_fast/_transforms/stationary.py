"""PyWavelets' stationary wavelet transform, and its inverse."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pywt
import torch

from .._arguments.arrays import Array
from .._arguments.integers import (
    Axes,
    axes_tuple,
    checked_level,
    fixed_axes,
    integer,
    resolve_axes,
    size,
)
from .._arguments.per_axis import per_axis
from .._arguments.warn import warn
from .._arguments.wavelets import Wavelet, Wavelets
from .._backends.cascade import MAX_LEVELS
from .containers import band_keys, check_levels, describe, from_dict, from_triple, to_triple
from .undecimated import decompose, reconstruct


def swt_max_level(input_len: int) -> int:
    """The deepest level that ``swt`` takes for so many samples: how often 2 divides the number."""
    length = size("input_len", input_len)
    if length < 1:
        raise ValueError(f"input_len must be at least 1, got {length}")
    level = 0
    while length % 2 ** (level + 1) == 0:
        level += 1
    if level == 0:
        warn(f"swt has no level for the odd length {length}. modwt takes any length.", UserWarning)
    return level


def swt(
    data: Array,
    wavelet: Wavelet,
    level: int | None = None,
    start_level: int = 0,
    axis: int = -1,
    trim_approx: bool = False,
    norm: bool = False,
) -> list[Any]:
    """The undecimated transform along one axis: ``[(cA_n, cD_n), ..., (cA_1, cD_1)]``.

    The signal is taken as periodic, and every band has its shape. Its length must be a multiple of
    2^(start_level + level); ``modwt`` takes any. ``level`` defaults to ``swt_max_level``.

    ``start_level`` takes the data for the approximation of that level. ``trim_approx`` keeps only
    the last approximation, ``[cA_n, cD_n, ..., cD_1]``, and is faster. With ``norm`` and an
    orthogonal wavelet, those bands share out the signal's energy.
    """
    shape = shape_of(data)
    axes = resolve_axes((integer("axis", axis),), shape)
    if level is None and shape[axes[0]] > 0:
        level = max(swt_max_level(shape[axes[0]]), 1)
    if level == 0:
        raise ValueError("level must be at least 1, got 0")
    levels = _levels(data, wavelet, level or 1, start_level, axes, trim_approx, norm)
    if trim_approx:
        return [bands[0] for bands in levels]
    return [(low, high) for low, high in levels]


def iswt(coeffs: Sequence[Any], wavelet: Wavelet, norm: bool = False, axis: int = -1) -> Array:
    """The inverse of ``swt``, with or without ``trim_approx``. It reads only the first cA.

    Bands that are None stand for zeros.
    """
    bands = _trimmed(_as_list(coeffs))
    for band in bands:
        if isinstance(band, (tuple, dict)):
            raise ValueError(f"the bands in coeffs must be arrays, got {describe(band)}")
    return reconstruct(bands, wavelet, (integer("axis", axis),), norm=bool(norm))


def swt2(
    data: Array,
    wavelet: Wavelets,
    level: int,
    start_level: int = 0,
    axes: Sequence[int] = (-2, -1),
    trim_approx: bool = False,
    norm: bool = False,
) -> list[Any]:
    """``swt`` along two axes: ``[(cA_n, (cH_n, cV_n, cD_n)), ..., (cA_1, (cH_1, cV_1, cD_1))]``.

    With ``trim_approx`` the list has the form of ``wavedec2``'s.
    """
    chosen = resolve_axes(fixed_axes(axes, 2), shape_of(data))
    levels = _levels(data, wavelet, level, start_level, chosen, trim_approx, norm)
    if trim_approx:
        return [levels[0][0], *[to_triple(details) for details in levels[1:]]]
    return [(bands[0], to_triple(bands[1:])) for bands in levels]


def iswt2(
    coeffs: Sequence[Any], wavelet: Wavelets, norm: bool = False, axes: Sequence[int] = (-2, -1)
) -> Array:
    """The inverse of ``swt2``. See ``iswt``."""
    low, *levels = _trimmed(_as_list(coeffs))
    bands = [low, *[band for triple in levels for band in from_triple(triple)]]
    return reconstruct(bands, wavelet, fixed_axes(axes, 2), norm=bool(norm))


def swtn(
    data: Array,
    wavelet: Wavelets,
    level: int,
    start_level: int = 0,
    axes: int | Sequence[int] | None = None,
    trim_approx: bool = False,
    norm: bool = False,
) -> list[Any]:
    """``swt`` along ``axes``, by default all: for each level a dict with the keys of ``dwtn``.

    With ``trim_approx`` the list has the form of ``wavedecn``'s.
    """
    chosen = resolve_axes(axes_tuple(axes), shape_of(data))
    levels = _levels(data, wavelet, level, start_level, chosen, trim_approx, norm)
    keys = band_keys(len(chosen))
    if trim_approx:
        return [levels[0][0], *[dict(zip(keys[1:], each, strict=True)) for each in levels[1:]]]
    return [dict(zip(keys, bands, strict=True)) for bands in levels]


def iswtn(
    coeffs: Sequence[Any],
    wavelet: Wavelets,
    axes: int | Sequence[int] | None = None,
    norm: bool = False,
) -> Array:
    """The inverse of ``swtn``. Missing keys stand for zeros. See ``iswt``."""
    check_levels(coeffs)
    is_trimmed = not isinstance(coeffs[0], Mapping)
    chosen = axes_tuple(axes)
    keys = band_keys(ndim_of_bands(coeffs) if chosen is None else len(chosen))
    if is_trimmed:
        bands = [coeffs[0], *[band for each in coeffs[1:] for band in from_dict(each, keys[1:])]]
    else:
        levels = [from_dict(each, keys) for each in coeffs]
        bands = [levels[0][0], *[band for each in levels for band in each[1:]]]
    return reconstruct(bands, wavelet, chosen or tuple(range(len(keys[0]))), norm=bool(norm))


def ndim_of_bands(coeffs: Sequence[Any]) -> int:
    for entry in coeffs:
        for band in entry.values() if isinstance(entry, Mapping) else [entry]:
            if band is not None:
                return len(shape_of(band))
    raise ValueError("coeffs must hold at least one band that is not None")


def shape_of(data: Array) -> tuple[int, ...]:
    return tuple(data.shape if hasattr(data, "shape") else np.shape(data))


def _levels(
    data: Array,
    wavelet: Wavelets,
    level: Any,
    start_level: Any,
    axes: Axes,
    trim_approx: bool,
    norm: bool,
) -> list[list[Array]]:
    """The bands of each level, coarsest first. If trimmed, the approximation leads alone."""
    levels, start = checked_level(integer("level", level)) or 0, integer("start_level", start_level)
    _check_lengths(shape_of(data), axes, levels, start)
    if trim_approx or levels == 0:
        bands = decompose(data, wavelet, levels, axes, start_level=start, norm=bool(norm))
        count = 2 ** len(axes) - 1
        details = [bands[i : i + count] for i in range(1, len(bands), count)]
        result = [bands[:1], *details] if trim_approx else []
    else:
        result = []
        for each in range(start, start + levels):
            result.insert(0, decompose(data, wavelet, 1, axes, start_level=each, norm=bool(norm)))
            data = result[0][0]
    if norm and not torch.compiler.is_compiling():
        _warn_unless_orthogonal(per_axis("wavelet", wavelet, len(axes)))
    return result


def _check_lengths(shape: tuple[int, ...], axes: Axes, levels: int, start_level: int) -> None:
    if not 0 <= start_level <= MAX_LEVELS:
        raise ValueError(f"start_level must be between 0 and {MAX_LEVELS}, got {start_level}")
    multiple = 2 ** (start_level + levels)
    for axis in axes:
        if levels > 0 and shape[axis] % multiple != 0:
            raise ValueError(
                f"data must have a multiple of 2^(start_level + level) = {multiple} samples along "
                f"axis {axis}, got {shape[axis]}. modwt takes any length."
            )


def _warn_unless_orthogonal(wavelets: Sequence[Any]) -> None:
    for each in wavelets:
        wavelet = pywt.Wavelet(each) if isinstance(each, str) else each
        if isinstance(wavelet, pywt.Wavelet) and not wavelet.orthogonal:
            warn(
                f"norm=True does not preserve energy with {wavelet.name!r}, which is not marked "
                "as orthogonal.",
                UserWarning,
            )
            return


def _as_list(coeffs: Any) -> Sequence[Any]:
    """Bands of one shape are often stacked."""
    levels = list(coeffs) if getattr(coeffs, "ndim", 0) > 1 else coeffs
    check_levels(levels)
    return levels  # type: ignore[no-any-return]


def _trimmed(levels: Sequence[Any]) -> Sequence[Any]:
    if not isinstance(levels[0], (tuple, list)):
        return levels
    for pair in levels:
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise ValueError(
                f"each level in coeffs must be a pair of cA and the details, got {describe(pair)}"
            )
    return [levels[0][0], *[details for _, details in levels]]
