"""Several levels of the discrete wavelet transform, and their inverse."""

from collections.abc import Sequence
from typing import Any

from ..._arguments.arrays import Array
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
from ..._cascade.decimated import decompose, reconstruct


def wavedec(
    data: Array,
    wavelet: Wavelet,
    mode: Mode = "symmetric",
    level: int | None = None,
    axis: int = -1,
) -> list[Array]:
    """``level`` levels along one axis, coarsest first: ``[cA_n, cD_n, ..., cD_1]``.

    ``level`` defaults to ``dwt_max_level``. A higher one is computed, with a warning.
    """
    return decompose(data, wavelet, mode, checked_level(level), (integer("axis", axis),))[0]


def waverec(
    coeffs: Sequence[Array | None],
    wavelet: Wavelet,
    mode: Mode = "symmetric",
    axis: int = -1,
    *,
    length: int | None = None,
) -> Array:
    """The inverse of ``wavedec``. Bands that are None stand for zeros.

    An odd signal comes back one sample longer, unless its ``length`` is given.
    """
    containers.check_levels(coeffs)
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
) -> list[Any]:
    """``level`` levels along two axes: ``[cA_n, (cH_n, cV_n, cD_n), ..., (cH_1, cV_1, cD_1)]``.

    The bands are those of ``dwt2``. ``level`` defaults to ``dwtn_max_level``.
    """
    bands, _ = decompose(data, wavelet, mode, checked_level(level), fixed_axes(axes, 2))
    return containers.to_triples(bands)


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
    bands = [coeffs[0], *[band for triple in coeffs[1:] for band in containers.from_triple(triple)]]
    return reconstruct(bands, wavelet, mode, fixed_axes(axes, 2), shape_sizes(shape), may_trim=True)


def wavedecn(
    data: Array,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    level: int | None = None,
    axes: int | Sequence[int] | None = None,
) -> list[Any]:
    """``level`` levels along ``axes``, by default all: ``[cA_n, {details_n}, ..., {details_1}]``.

    The keys are those of ``dwtn``. ``level`` defaults to ``dwtn_max_level``.
    """
    bands, axis_count = decompose(data, wavelet, mode, checked_level(level), axes_tuple(axes))
    return containers.to_dicts(bands, axis_count)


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
    keys = band_keys(len(chosen))[1:]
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
) -> list[Any]:
    """``wavedecn`` along three axes, by default the last."""
    return wavedecn(data, wavelet, mode, level, fixed_axes(axes, 3))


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
