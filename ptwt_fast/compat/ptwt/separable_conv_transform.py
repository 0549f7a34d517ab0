"""ptwt's "fully separable" transforms. They have the bands of ``wavedecn``, not ``fswavedecn``."""

from torch import Tensor

from ..._arguments.integers import fixed_axes
from ._containers import from_dicts, to_dicts
from ._padded import decompose, reconstruct
from .constants import BoundaryMode, Wavelet, WaveletCoeff2dSeparable, WaveletCoeffNd
from .conv_transform_3 import waverec3

__all__ = ["fswavedec2", "fswavedec3", "fswaverec2", "fswaverec3"]


def fswavedec2(
    data: Tensor,
    wavelet: Wavelet | str,
    *,
    mode: BoundaryMode = "reflect",
    level: int | None = None,
    axes: tuple[int, int] = (-2, -1),
) -> WaveletCoeff2dSeparable:
    """A tuple of cA and, for each level, a dict with the keys da, ad and dd."""
    return to_dicts(decompose(data, wavelet, mode, level, fixed_axes(axes, 2)), 2, sort=False)


def fswavedec3(
    data: Tensor,
    wavelet: Wavelet | str,
    *,
    mode: BoundaryMode = "reflect",
    level: int | None = None,
    axes: tuple[int, int, int] = (-3, -2, -1),
) -> WaveletCoeffNd:
    """A tuple of cA and, for each level, a dict with the keys daa, ada, dda, ..., ddd."""
    return to_dicts(decompose(data, wavelet, mode, level, fixed_axes(axes, 3)), 3, sort=False)


def fswaverec2(
    coeffs: WaveletCoeff2dSeparable, wavelet: Wavelet | str, axes: tuple[int, int] = (-2, -1)
) -> Tensor:
    """The inverse of ``fswavedec2`` in any mode. Odd sizes come back one longer."""
    return reconstruct(from_dicts(coeffs, 2), wavelet, fixed_axes(axes, 2))


def fswaverec3(
    coeffs: WaveletCoeffNd, wavelet: Wavelet | str, axes: tuple[int, int, int] = (-3, -2, -1)
) -> Tensor:
    """The inverse of ``fswavedec3`` in any mode. Odd sizes come back one longer."""
    return waverec3(coeffs, wavelet, axes)
