"""The multilevel transform along two axes."""

from torch import Tensor

from ..._arguments.integers import fixed_axes
from ._containers import from_triples, to_triples
from ._padded import decompose, reconstruct
from .constants import BoundaryMode, Wavelet, WaveletCoeff2d

__all__ = ["wavedec2", "waverec2"]


def wavedec2(
    data: Tensor,
    wavelet: Wavelet | str,
    *,
    mode: BoundaryMode = "reflect",
    level: int | None = None,
    axes: tuple[int, int] = (-2, -1),
) -> WaveletCoeff2d:
    """The bands of ``ptwt_fast.wavedec2``, as a tuple of cA and named triples."""
    return to_triples(decompose(data, wavelet, mode, level, fixed_axes(axes, 2)))


def waverec2(
    coeffs: WaveletCoeff2d, wavelet: Wavelet | str, axes: tuple[int, int] = (-2, -1)
) -> Tensor:
    """The inverse of ``wavedec2`` in any mode. Odd sizes come back one longer."""
    return reconstruct(from_triples(coeffs), wavelet, fixed_axes(axes, 2))
