"""Several levels of the discrete wavelet transform, and their inverse."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..._arguments.arrays import Array, shape_of
from ..._arguments.integers import (
    axes_tuple,
    checked_level,
    fixed_axes,
    integer,
    length_sizes,
    shape_sizes,
)
from ..._arguments.modes import Mode, Modes
from ..._arguments.wavelets import Wavelet, Wavelets
from ..._cascade import containers
from ..._cascade.containers import band_keys
from ..._cascade.decimated import decompose, decompose_untrimmed, reconstruct


def wavedec(
    data: Array,
    wavelet: Wavelet,
    mode: Mode = "symmetric",
    level: int | None = None,
    axis: int = -1,
    *,
    trim_approx: bool = True,
) -> list[Any]:
    """``level`` levels along one axis, coarsest first: ``[cA_n, cD_n, ..., cD_1]``.

    ``level`` defaults to ``dwt_max_level``. A higher one is computed, with a warning.
    ``trim_approx=False`` keeps every approximation: ``[(cA_n, cD_n), ..., (cA_1, cD_1)]``.
    """
    level, axes = checked_level(level), (integer("axis", axis),)
    if trim_approx:
        return decompose(data, wavelet, mode, level, axes)[0]
    return [(low, high) for low, high in decompose_untrimmed(data, wavelet, mode, level, axes)]


def waverec(
    coeffs: Sequence[Any],
    wavelet: Wavelet,
    mode: Mode = "symmetric",
    axis: int = -1,
    *,
    length: int | None = None,
) -> Array:
    """The inverse of ``wavedec``. Bands that are None stand for zeros.

    An odd signal comes back one sample longer, unless its ``length`` is given. Of an untrimmed
    list, only the first approximation is read.
    """
    containers.check_levels(coeffs)
    if type(coeffs[0]) is tuple and _is_untrimmed(coeffs[0]):
        coeffs = containers.trimmed(coeffs)
    for details in coeffs[1:]:
        # NumPy would stack the triples of wavedec2 into something that looks like a band.
        if isinstance(details, (tuple, list, dict)):
            raise containers.wrong_details("arrays", details)
    axes = (integer("axis", axis),)
    return reconstruct(coeffs, wavelet, mode, axes, length_sizes(length), may_trim=True)


def wavedec2(
    data: Array,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    level: int | None = None,
    axes: Sequence[int] = (-2, -1),
    *,
    trim_approx: bool = True,
) -> list[Any]:
    """``level`` levels along two axes: ``[cA_n, (cH_n, cV_n, cD_n), ..., (cH_1, cV_1, cD_1)]``.

    The bands are those of ``dwt2``. ``level`` defaults to ``dwtn_max_level``.
    ``trim_approx=False`` gives a pair ``(cA, (cH, cV, cD))`` for each level.
    """
    level, axes = checked_level(level), fixed_axes(axes, 2)
    if trim_approx:
        return containers.to_triples(decompose(data, wavelet, mode, level, axes)[0])
    levels = decompose_untrimmed(data, wavelet, mode, level, axes)
    return [(bands[0], containers.to_triple(bands[1:])) for bands in levels]


def waverec2(
    coeffs: Sequence[Any],
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    axes: Sequence[int] = (-2, -1),
    *,
    shape: Sequence[int] | None = None,
) -> Array:
    """The inverse of ``wavedec2``. Bands that are None stand for zeros.

    Odd sizes come back one longer, unless ``shape`` gives the sizes along ``axes``.
    """
    containers.check_levels(coeffs)
    if type(coeffs[0]) is tuple and _is_untrimmed(coeffs[0]):
        coeffs = containers.trimmed(coeffs)
    bands = [coeffs[0]]
    for triple in coeffs[1:]:
        bands += containers.from_triple(triple)
    return reconstruct(bands, wavelet, mode, fixed_axes(axes, 2), shape_sizes(shape), may_trim=True)


def wavedecn(
    data: Array,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    level: int | None = None,
    axes: int | Sequence[int] | None = None,
    *,
    trim_approx: bool = True,
) -> list[Any]:
    """``level`` levels along ``axes``, by default all: ``[cA_n, {details_n}, ..., {details_1}]``.

    The keys are those of ``dwtn``. ``level`` defaults to ``dwtn_max_level``.
    ``trim_approx=False`` gives a dict for each level, which has the approximation too.
    """
    level, chosen = checked_level(level), axes_tuple(axes)
    if trim_approx:
        return containers.to_dicts(*decompose(data, wavelet, mode, level, chosen))
    levels = decompose_untrimmed(data, wavelet, mode, level, chosen)
    axis_count = len(shape_of(data) if chosen is None else chosen)
    return [dict(zip(band_keys(axis_count), bands, strict=True)) for bands in levels]


def waverecn(
    coeffs: Sequence[Any],
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    axes: int | Sequence[int] | None = None,
    *,
    shape: Sequence[int] | None = None,
) -> Array:
    """The inverse of ``wavedecn``. Missing keys, and an approximation of None, stand for zeros.

    Odd sizes come back one longer, unless ``shape`` gives the sizes along ``axes``.
    """
    containers.check_levels(coeffs)
    chosen = axes_tuple(axes)
    if chosen is None:
        chosen = tuple(range(containers.ndim_of_bands(coeffs)))
    low_key, *keys = band_keys(len(chosen))
    if type(coeffs[0]) is dict:
        coeffs = [coeffs[0].get(low_key), *[_without(low_key, level) for level in coeffs]]
    bands = [coeffs[0]]
    for details in coeffs[1:]:
        bands += containers.from_dict(details, keys)
        for key, band in details.items():
            if band is None:
                raise ValueError(f"the details in coeffs must not be None: leave {key!r} out")
    return reconstruct(bands, wavelet, mode, chosen, shape_sizes(shape))


def wavedec3(
    data: Array,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    level: int | None = None,
    axes: Sequence[int] = (-3, -2, -1),
    *,
    trim_approx: bool = True,
) -> list[Any]:
    """``wavedecn`` along three axes, by default the last."""
    return wavedecn(data, wavelet, mode, level, fixed_axes(axes, 3), trim_approx=trim_approx)


def waverec3(
    coeffs: Sequence[Any],
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    axes: Sequence[int] = (-3, -2, -1),
    *,
    shape: Sequence[int] | None = None,
) -> Array:
    """``waverecn`` along three axes, by default the last."""
    return waverecn(coeffs, wavelet, mode, fixed_axes(axes, 3), shape=shape)


def _is_untrimmed(first: tuple[Any, ...]) -> bool:
    """Whether the first entry of ``coeffs`` is a level, and not an approximation of numbers."""
    return len(first) == 2 and (first[0] is None or getattr(first[0], "ndim", 0) > 0)


def _without(low_key: str, level: Any) -> dict[str, Array]:
    if not isinstance(level, Mapping):
        raise containers.wrong_details("dicts", level)
    return {key: band for key, band in level.items() if key != low_key}
