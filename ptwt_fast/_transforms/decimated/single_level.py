"""One level of the discrete wavelet transform, and its inverse."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..._arguments.arrays import Array
from ..._arguments.integers import axes_tuple, fixed_axes, integer, length_sizes, shape_sizes
from ..._arguments.modes import Mode, Modes
from ..._arguments.wavelets import Wavelet, Wavelets
from ..._cascade import containers
from ..._cascade.containers import Triple, band_keys, spell
from ..._cascade.decimated import decompose, reconstruct


def dwt(
    data: Array, wavelet: Wavelet, mode: Mode = "symmetric", axis: int = -1
) -> tuple[Array, Array]:
    """One level along one axis: the approximation and the details, ``(cA, cD)``.

    N samples and F taps give (N + F - 1) // 2 coefficients in each, or ceil(N / 2) in
    periodization mode.
    """
    bands, _ = decompose(data, wavelet, mode, 1, (integer("axis", axis),), warn_if_deep=False)
    return bands[0], bands[1]


def idwt(
    cA: Array | None,
    cD: Array | None,
    wavelet: Wavelet,
    mode: Mode = "symmetric",
    axis: int = -1,
    *,
    length: int | None = None,
) -> Array:
    """The inverse of ``dwt``. One of the bands may be None, which stands for zeros.

    An odd signal comes back one sample longer, unless its ``length`` is given.
    """
    axes = (integer("axis", axis),)
    return reconstruct([cA, cD], wavelet, mode, axes, length_sizes(length), name="cA and cD")


def dwt2(
    data: Array, wavelet: Wavelets, mode: Modes = "symmetric", axes: Sequence[int] = (-2, -1)
) -> tuple[Array, Triple]:
    """One level along two axes: ``(cA, (cH, cV, cD))``.

    cH is high-pass along ``axes[0]``, cV along ``axes[1]`` and cD along both. The wavelet and the
    mode may be given per axis.
    """
    bands, _ = decompose(data, wavelet, mode, 1, fixed_axes(axes, 2), warn_if_deep=False)
    return bands[0], containers.to_triple(bands[1:])


def idwt2(
    coeffs: Sequence[Any],
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    axes: Sequence[int] = (-2, -1),
    *,
    shape: Sequence[int] | None = None,
) -> Array:
    """The inverse of ``dwt2``. Bands that are None stand for zeros.

    Odd sizes come back one longer, unless ``shape`` gives the sizes along ``axes``.
    """
    if not isinstance(coeffs, (tuple, list)) or len(coeffs) != 2:
        raise ValueError(f"coeffs must be a pair (cA, (cH, cV, cD)), got {spell(coeffs)}")
    low, details = coeffs
    bands = [low, *containers.from_triple(containers.unstacked_details(details, low))]
    return reconstruct(bands, wavelet, mode, fixed_axes(axes, 2), shape_sizes(shape))


def dwtn(
    data: Array,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    axes: int | Sequence[int] | None = None,
) -> dict[str, Array]:
    """One level along ``axes``, by default all: a dict of bands.

    Letter i of a key says whether the band is low-pass (a) or high-pass (d) along ``axes[i]``. The
    wavelet and the mode may be given per axis.
    """
    bands, axis_count = decompose(data, wavelet, mode, 1, axes_tuple(axes), warn_if_deep=False)
    return dict(zip(band_keys(axis_count), bands, strict=True))


def idwtn(
    coeffs: Mapping[str, Array | None],
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    axes: int | Sequence[int] | None = None,
    *,
    shape: Sequence[int] | None = None,
) -> Array:
    """The inverse of ``dwtn``. Bands that are missing or None stand for zeros.

    ``axes`` defaults to the first axes, one per letter of the keys. Odd sizes come back one longer,
    unless ``shape`` gives the sizes along ``axes``.
    """
    if not isinstance(coeffs, Mapping):
        raise ValueError(f"coeffs must be a dict of bands, got {spell(coeffs)}")
    present = {key: band for key, band in coeffs.items() if band is not None}
    if not present:
        raise ValueError("coeffs must hold at least one band that is not None")
    chosen = axes_tuple(axes)
    if chosen is None:
        chosen = tuple(range(len(str(next(iter(present))))))
    bands = containers.from_dict(present, band_keys(len(chosen)))
    return reconstruct(bands, wavelet, mode, chosen, shape_sizes(shape))
