"""Boundary wavelets along one axis: an orthogonal transform that pads nothing."""

from typing import Any

import torch
from torch import Tensor

from . import sparse_math
from ._arguments import METHODS, checked_method, one_axis
from ._boundary import boundary_of
from ._boundary_matrices import of_levels
from ._containers import from_list
from ._matrix import BaseMatrixWaveDec, MatrixSynthesis
from .constants import BoundaryMode, OrthogonalizeMethod, Wavelet, WaveletCoeff1d

__all__ = [
    "BaseMatrixWaveDec",
    "MatrixWavedec",
    "MatrixWaverec",
    "construct_boundary_a",
    "construct_boundary_s",
    "orthogonalize",
]


class MatrixWavedec(BaseMatrixWaveDec):
    """Halves the signal at each level, after completing an odd one by ``odd_coeff_padding_mode``.

    The wavelet must be orthogonal. A ``level`` of None is fixed by the first call. The two
    orthogonalizations differ in the signs of a few coefficients at the edges: those of "qr" depend
    on the length, the precision and the machine, and those of "gramschmidt" on nothing.
    """

    def __init__(
        self,
        wavelet: Wavelet | str,
        level: int | None = None,
        *,
        axis: int = -1,
        orthogonalization: OrthogonalizeMethod = "qr",
        odd_coeff_padding_mode: BoundaryMode = "zero",
        **former: Any,
    ) -> None:
        method = checked_method(orthogonalization, "boundary", former)
        super().__init__(wavelet, level, one_axis(axis), method, odd_coeff_padding_mode)

    def __call__(self, input_signal: Tensor) -> list[Tensor]:
        """``[cA_n, cD_n, ..., cD_1]``."""
        return self._decompose(input_signal)

    @property
    def axis(self) -> int:
        return self.axes[0]

    @property
    def sparse_fwt_operator(self) -> Tensor:
        """The last call as a matrix, from a signal to its concatenated bands."""
        return self._operator()


class MatrixWaverec(MatrixSynthesis):
    """The inverse and transpose of the ``MatrixWavedec`` with the same arguments."""

    def __init__(
        self,
        wavelet: Wavelet | str,
        *,
        axis: int = -1,
        orthogonalization: OrthogonalizeMethod = "qr",
        **former: Any,
    ) -> None:
        method = checked_method(orthogonalization, "boundary", former)
        super().__init__(wavelet, one_axis(axis), method)

    def __call__(self, coefficients: WaveletCoeff1d) -> Tensor:
        """An odd signal comes back with the sample that completed it."""
        return self._reconstruct(from_list(coefficients))

    @property
    def axis(self) -> int:
        return self.axes[0]

    @property
    def sparse_ifwt_operator(self) -> Tensor:
        """The last call as a matrix, from the concatenated bands to the signal."""
        return self._operator().t().coalesce()


def construct_boundary_a(
    wavelet: Wavelet | str,
    length: int,
    device: torch.device | str = "cpu",
    orthogonalization: OrthogonalizeMethod = "qr",
    dtype: torch.dtype = torch.float64,
    **former: Any,
) -> Tensor:
    """One level of ``MatrixWavedec`` on an even ``length``, as a sparse matrix."""
    boundary = boundary_of(wavelet, checked_method(orthogonalization, "boundary", former))
    return of_levels(boundary, [[length]], dtype, device)


def construct_boundary_s(
    wavelet: Wavelet | str,
    length: int,
    device: torch.device | str = "cpu",
    orthogonalization: OrthogonalizeMethod = "qr",
    dtype: torch.dtype = torch.float64,
    **former: Any,
) -> Tensor:
    """The inverse and transpose of ``construct_boundary_a``."""
    analysis = construct_boundary_a(wavelet, length, device, orthogonalization, dtype, **former)
    return analysis.t().coalesce()


def orthogonalize(matrix: Tensor, filt_len: int, method: OrthogonalizeMethod = "qr") -> Tensor:
    """Makes those rows of a sparse matrix orthonormal that do not have ``filt_len`` entries."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, got {method!r}")
    matrix = matrix.coalesce()
    counts = matrix.indices()[0].bincount(minlength=len(matrix))
    cut = ((counts != filt_len) & (counts > 0)).nonzero().flatten()
    basis, triangle = torch.linalg.qr(matrix.index_select(0, cut).to_dense().T)
    if method == "gramschmidt":
        basis = basis * triangle.diagonal().sign()
    for index, row in zip(cut.tolist(), basis.T, strict=True):
        matrix = sparse_math.sparse_replace_row(matrix, index, row.to_sparse())
    return matrix
