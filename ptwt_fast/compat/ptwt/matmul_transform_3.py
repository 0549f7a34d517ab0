"""Boundary wavelets along three axes."""

from typing import Any

from torch import Tensor

from ..._arguments.integers import fixed_axes
from ._arguments import checked_method
from ._containers import from_dicts, to_dicts
from ._matrix import BaseMatrixWaveDec, MatrixSynthesis
from .constants import BoundaryMode, OrthogonalizeMethod, Wavelet, WaveletCoeffNd

__all__ = ["MatrixWavedec3", "MatrixWaverec3"]


class MatrixWavedec3(BaseMatrixWaveDec):
    """``MatrixWavedec`` along three axes."""

    def __init__(
        self,
        wavelet: Wavelet | str,
        level: int | None = None,
        *,
        axes: tuple[int, int, int] = (-3, -2, -1),
        orthogonalization: OrthogonalizeMethod = "qr",
        odd_coeff_padding_mode: BoundaryMode = "zero",
        **former: Any,
    ) -> None:
        method = checked_method(orthogonalization, "boundary", former)
        super().__init__(wavelet, level, fixed_axes(axes, 3), method, odd_coeff_padding_mode)

    def __call__(self, input_signal: Tensor) -> WaveletCoeffNd:
        """The bands, in the containers and the order of ``fswavedec3``."""
        return to_dicts(self._decompose(input_signal), 3, sort=False)


class MatrixWaverec3(MatrixSynthesis):
    """The inverse and transpose of the ``MatrixWavedec3`` with the same arguments."""

    def __init__(
        self,
        wavelet: Wavelet | str,
        *,
        axes: tuple[int, int, int] = (-3, -2, -1),
        orthogonalization: OrthogonalizeMethod = "qr",
        **former: Any,
    ) -> None:
        method = checked_method(orthogonalization, "boundary", former)
        super().__init__(wavelet, fixed_axes(axes, 3), method)

    def __call__(self, coefficients: WaveletCoeffNd) -> Tensor:
        """Odd sizes come back one longer."""
        return self._reconstruct(from_dicts(coefficients, 3))
