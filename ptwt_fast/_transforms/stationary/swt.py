"""PyWavelets' stationary wavelet transform, and its inverse."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..._arguments.arrays import Array, shape_of
from ..._arguments.integers import (
    Axes,
    axes_tuple,
    checked_level,
    fixed_axes,
    integer,
    resolve_axes,
    size,
)
from ..._arguments.limits import MAX_LEVELS
from ..._arguments.per_axis import per_axis
from ..._arguments.warn import warn
from ..._arguments.wavelets import Wavelet, Wavelets
from ..._cascade import containers
from ..._cascade.containers import band_keys
from ..._cascade.stationary import factors_of_two, warn_unless_orthogonal
from .bands import analyse, checked_stack, synthesise, untrimmed


def swt_max_level(input_len: int) -> int:
    """The deepest level that ``swt`` takes for so many samples: how often 2 divides the number."""
    length = size("input_len", input_len)
    if length < 1:
        raise ValueError(f"input_len must be at least 1, got {length}")
    level = factors_of_two([length])
    if level == 0:
        # The message begins with PyWavelets' words, by which callers filter the warning.
        warn(
            "No levels of stationary wavelet decomposition are possible. The signal to be "
            "transformed must have a size that is a multiple of 2**n for an n-level decomposition. "
            f"modwt takes any length, also {length}.",
            UserWarning,
        )
    return level


def swt(
    data: Array,
    wavelet: Wavelet,
    level: int | None = None,
    start_level: int = 0,
    axis: int = -1,
    trim_approx: bool = False,
    norm: bool = False,
    *,
    band_axis: int | None = None,
) -> Any:
    """The undecimated transform along one axis: ``[(cA_n, cD_n), ..., (cA_1, cD_1)]``.

    The signal is taken as periodic, and every band has its shape. Its length must be a multiple of
    2^(start_level + level); ``modwt`` takes any. ``level`` defaults to ``swt_max_level``.

    ``start_level`` takes the data for the approximation of that level. ``trim_approx`` keeps only
    the last approximation, ``[cA_n, cD_n, ..., cD_1]``, and is faster. With ``norm`` and an
    orthogonal wavelet, those bands share out the signal's energy. With ``band_axis`` they come in
    one array, stacked along that axis of it.
    """
    shape = shape_of(data)
    axes = resolve_axes((integer("axis", axis),), shape)
    if level is None:
        level = max(factors_of_two([shape[axes[0]]]), 1)
    if level == 0:
        raise ValueError("level must be at least 1, got 0")
    levels = _levels(data, wavelet, level, start_level, axes, trim_approx, norm, band_axis)
    if norm:
        warn_unless_orthogonal(wavelet, 1)
    if band_axis is not None:
        return levels[0]
    return levels if trim_approx else [(low, high) for low, high in levels]


def iswt(
    coeffs: Sequence[Any] | Array,
    wavelet: Wavelet,
    norm: bool = False,
    axis: int = -1,
    *,
    band_axis: int | None = None,
) -> Array:
    """The inverse of ``swt``, with or without ``trim_approx``. It reads only the first cA.

    Bands that are None stand for zeros. The trimmed list may be stacked into one array, along its
    ``band_axis``; ``axis`` does not count that one. Without ``band_axis`` it is the first, unless
    the second has the size 2, and so could hold the pairs of the untrimmed list.
    """
    axis = integer("axis", axis)
    if band_axis is not None:
        return synthesise(coeffs, wavelet, (axis,), norm=bool(norm), band_axis=band_axis)
    _refuse_stacked_pairs(coeffs, axis)
    bands = containers.from_arrays(_trimmed(containers.unstacked(coeffs)))
    return synthesise(bands, wavelet, (axis,), norm=bool(norm))


def swt2(
    data: Array,
    wavelet: Wavelets,
    level: int,
    start_level: int = 0,
    axes: Sequence[int] = (-2, -1),
    trim_approx: bool = False,
    norm: bool = False,
    *,
    band_axis: int | None = None,
) -> Any:
    """``swt`` along two axes: ``[(cA_n, (cH_n, cV_n, cD_n)), ..., (cA_1, (cH_1, cV_1, cD_1))]``.

    With ``trim_approx`` the list has the form of ``wavedec2``'s, and ``band_axis`` stacks its bands
    in that order: cA_n, cH_n, cV_n, cD_n, ..., cD_1.
    """
    chosen = resolve_axes(fixed_axes(axes, 2), shape_of(data))
    if band_axis is not None:
        wavelet, chosen = _swapped(wavelet, chosen)
    levels = _levels(data, wavelet, level, start_level, chosen, trim_approx, norm, band_axis)
    if norm:
        warn_unless_orthogonal(wavelet, 2)
    if band_axis is not None:
        return levels[0]
    return (
        containers.to_triples(levels)
        if trim_approx
        else [(each[0], containers.to_triple(each[1:])) for each in levels]
    )


def iswt2(
    coeffs: Sequence[Any] | Array,
    wavelet: Wavelets,
    norm: bool = False,
    axes: Sequence[int] = (-2, -1),
    *,
    band_axis: int | None = None,
) -> Array:
    """The inverse of ``swt2``. See ``iswt``."""
    if band_axis is not None:
        wavelet, chosen = _swapped(wavelet, fixed_axes(axes, 2))
        return synthesise(coeffs, wavelet, chosen, norm=bool(norm), band_axis=band_axis)
    containers.check_levels(coeffs)
    low, *levels = _trimmed(coeffs)
    bands = [
        low,
        *[
            band
            for each in levels
            for band in containers.from_triple(containers.unstacked_details(each, low))
        ],
    ]
    return synthesise(bands, wavelet, fixed_axes(axes, 2), norm=bool(norm))


def swtn(
    data: Array,
    wavelet: Wavelets,
    level: int,
    start_level: int = 0,
    axes: int | Sequence[int] | None = None,
    trim_approx: bool = False,
    norm: bool = False,
    *,
    band_axis: int | None = None,
) -> Any:
    """``swt`` along ``axes``, by default all: for each level a dict with the keys of ``dwtn``.

    With ``trim_approx`` the list has the form of ``wavedecn``'s, and ``band_axis`` stacks its bands
    in that order, with the keys of each level sorted.
    """
    chosen = resolve_axes(axes_tuple(axes), shape_of(data))
    levels = _levels(data, wavelet, level, start_level, chosen, trim_approx, norm, band_axis)
    if norm:
        warn_unless_orthogonal(wavelet, len(chosen), of_swtn=True)
    if band_axis is not None:
        return levels[0]
    if trim_approx:
        return containers.to_dicts(levels, len(chosen))
    return [dict(zip(band_keys(len(chosen)), bands, strict=True)) for bands in levels]


def iswtn(
    coeffs: Sequence[Any] | Array,
    wavelet: Wavelets,
    axes: int | Sequence[int] | None = None,
    norm: bool = False,
    *,
    band_axis: int | None = None,
) -> Array:
    """The inverse of ``swtn``. Missing keys stand for zeros. See ``iswt``."""
    chosen = axes_tuple(axes)
    if band_axis is not None:
        chosen = tuple(range(checked_stack(coeffs).ndim - 1)) if chosen is None else chosen
        return synthesise(coeffs, wavelet, chosen, norm=bool(norm), band_axis=band_axis)
    containers.check_levels(coeffs)
    is_trimmed = not isinstance(coeffs[0], Mapping)
    keys = band_keys(containers.ndim_of_bands(coeffs) if chosen is None else len(chosen))
    if is_trimmed:
        bands = containers.from_dicts(coeffs, len(keys[0]))
    else:
        levels = [containers.from_dict(each, keys) for each in coeffs]
        bands = [levels[0][0], *[band for each in levels for band in each[1:]]]
    return synthesise(bands, wavelet, chosen or tuple(range(len(keys[0]))), norm=bool(norm))


def _levels(
    data: Array,
    wavelet: Wavelets,
    level: Any,
    start_level: Any,
    axes: Axes,
    trim_approx: bool,
    norm: bool,
    band_axis: int | None,
) -> list[Any]:
    """What ``analyse`` gives with ``trim_approx``, and else all bands of each level."""
    levels, start = checked_level(integer("level", level)) or 0, integer("start_level", start_level)
    _check_lengths(shape_of(data), axes, levels, start)
    if band_axis is not None and not trim_approx:
        raise ValueError("band_axis stacks the bands of trim_approx=True, so pass that too")
    if not trim_approx and levels > 1:
        return untrimmed(data, wavelet, levels, axes, start, bool(norm))
    bands = analyse(
        data, wavelet, levels, axes, start_level=start, norm=bool(norm), band_axis=band_axis
    )
    return bands if trim_approx else [bands] * levels


def _swapped(wavelet: Wavelets, axes: Axes) -> tuple[Wavelets, Axes]:
    """With the two axes swapped, the flat list has a level's details as (cH, cV, cD)."""
    return per_axis("wavelet", wavelet, 2)[::-1], axes[::-1]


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


def _refuse_stacked_pairs(coeffs: Any, axis: int) -> None:
    signal_ndim = getattr(coeffs, "ndim", 0) - 2
    if -signal_ndim <= axis < signal_ndim and coeffs.shape[1] == 2:
        raise ValueError(
            f"coeffs of shape {tuple(coeffs.shape)} is ambiguous. If it holds a pair (cA, cD) for "
            "each level, pass [tuple(pair) for pair in coeffs]. If it holds the bands of a batch "
            "of 2, from trim_approx=True, pass list(coeffs)."
        )


def _trimmed(levels: Sequence[Any]) -> Sequence[Any]:
    return containers.trimmed(levels) if isinstance(levels[0], (tuple, list)) else levels
