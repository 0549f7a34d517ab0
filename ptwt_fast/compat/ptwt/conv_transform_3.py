"""The multilevel transform along three axes."""

from torch import Tensor

from ..._arguments.integers import fixed_axes
from ._containers import from_dicts, to_dicts
from ._padded import decompose, reconstruct
from .constants import BoundaryMode, Wavelet, WaveletCoeffNd

__all__ = ["wavedec3", "waverec3"]


def wavedec3(
    data: Tensor,
    wavelet: Wavelet | str,
    *,
    mode: BoundaryMode = "zero",
    level: int | None = None,
    axes: tuple[int, int, int] = (-3, -2, -1),
) -> WaveletCoeffNd:
    """The bands of ``ptwt_fast.wavedec3``, as a tuple of cA and dicts."""
    return to_dicts(decompose(data, wavelet, mode, level, fixed_axes(axes, 3)), 3, sort=True)


def waverec3(
    coeffs: WaveletCoeffNd, wavelet: Wavelet | str, axes: tuple[int, int, int] = (-3, -2, -1)
) -> Tensor:
    """The inverse of ``wavedec3`` in any mode. Odd sizes come back one longer."""
    return reconstruct(from_dicts(coeffs, 3), wavelet, fixed_axes(axes, 3))
