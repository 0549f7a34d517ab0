"""The multilevel transform along one axis."""

from torch import Tensor

from ._arguments import one_axis
from ._containers import from_list
from ._padded import decompose, reconstruct
from .constants import BoundaryMode, Wavelet, WaveletCoeff1d

__all__ = ["wavedec", "waverec"]


def wavedec(
    data: Tensor,
    wavelet: Wavelet | str,
    *,
    mode: BoundaryMode = "reflect",
    level: int | None = None,
    axis: int = -1,
) -> list[Tensor]:
    """``[cA_n, cD_n, ..., cD_1]``, as from ``ptwt_fast.wavedec``."""
    return decompose(data, wavelet, mode, level, one_axis(axis))


def waverec(coeffs: WaveletCoeff1d, wavelet: Wavelet | str, axis: int = -1) -> Tensor:
    """The inverse of ``wavedec`` in any mode. An odd signal comes back one sample longer."""
    return reconstruct(from_list(coeffs), wavelet, one_axis(axis))
