"""Boundary wavelets along two axes."""

from typing import Any

import torch
from torch import Tensor

from ..._arguments.integers import fixed_axes
from ._arguments import checked_method
from ._boundary import boundary_of
from ._boundary_matrices import of_levels
from ._containers import from_triples, to_triples
from ._matrix import BaseMatrixWaveDec, MatrixSynthesis
from .constants import BoundaryMode, OrthogonalizeMethod, Wavelet, WaveletCoeff2d

__all__ = ["MatrixWavedec2", "MatrixWaverec2", "construct_boundary_a2", "construct_boundary_s2"]


class MatrixWavedec2(BaseMatrixWaveDec):
    """``MatrixWavedec`` along two axes.

    As in ptwt, ``separable=True`` puts PyWavelets' cV in ``horizontal`` and its cH in ``vertical``,
    the other way round from ``wavedec2``. It also changes the signs that "qr" gives.
    """

    def __init__(
        self,
        wavelet: Wavelet | str,
        level: int | None = None,
        *,
        axes: tuple[int, int] = (-2, -1),
        orthogonalization: OrthogonalizeMethod = "qr",
        separable: bool = True,
        odd_coeff_padding_mode: BoundaryMode = "zero",
        **former: Any,
    ) -> None:
        method = checked_method(orthogonalization, "boundary", former)
        chosen = fixed_axes(axes, 2)
        super().__init__(wavelet, level, chosen, method, odd_coeff_padding_mode, separable)

    def __call__(self, input_signal: Tensor) -> WaveletCoeff2d:
        """The bands, in the containers of ``wavedec2``."""
        return to_triples(self._decompose(input_signal), cv_first=self._cv_first)

    @property
    def sparse_fwt_operator(self) -> Tensor:
        """The last call as a matrix. The image and each band are flattened column by column."""
        return self._operator()


class MatrixWaverec2(MatrixSynthesis):
    """The inverse and transpose of the ``MatrixWavedec2`` with the same arguments."""

    def __init__(
        self,
        wavelet: Wavelet | str,
        *,
        axes: tuple[int, int] = (-2, -1),
        orthogonalization: OrthogonalizeMethod = "qr",
        separable: bool = True,
        **former: Any,
    ) -> None:
        method = checked_method(orthogonalization, "boundary", former)
        super().__init__(wavelet, fixed_axes(axes, 2), method, separable)

    def __call__(self, coefficients: WaveletCoeff2d) -> Tensor:
        """Odd sizes come back one longer."""
        return self._reconstruct(from_triples(coefficients, cv_first=self._cv_first))

    @property
    def sparse_ifwt_operator(self) -> Tensor:
        """The last call as a matrix. The image and each band are flattened column by column."""
        return self._operator().t().coalesce()


def construct_boundary_a2(
    wavelet: Wavelet | str,
    height: int,
    width: int,
    device: torch.device | str,
    orthogonalization: OrthogonalizeMethod = "qr",
    dtype: torch.dtype = torch.float64,
    **former: Any,
) -> Tensor:
    """One level of ``MatrixWavedec2(separable=False)`` on even sizes, as a sparse matrix."""
    method = checked_method(orthogonalization, "boundary", former)
    boundary = boundary_of(wavelet, method, separable=False)
    return of_levels(boundary, [[height, width]], dtype, device)


def construct_boundary_s2(
    wavelet: Wavelet | str,
    height: int,
    width: int,
    device: torch.device | str,
    *,
    orthogonalization: OrthogonalizeMethod = "qr",
    dtype: torch.dtype = torch.float64,
    **former: Any,
) -> Tensor:
    """The inverse and transpose of ``construct_boundary_a2``."""
    arguments = (wavelet, height, width, device, orthogonalization, dtype)
    return construct_boundary_a2(*arguments, **former).t().coalesce()
