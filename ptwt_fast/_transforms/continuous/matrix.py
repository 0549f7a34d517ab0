"""One group of scales by a matrix product, for short signals. Shapes are those of ``fourier``."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..._runtime.constants import cached
from .bank import Bank, on_the_host
from .fourier import Window
from .taps import taps


def keeps_precision(data: Tensor) -> bool:
    """Whether products are free of TF32 and bfloat16.

    The setting belongs to the process, so switching it for a call would reach other threads.
    """
    if data.dtype in (torch.float64, torch.complex128):
        return True
    if not (data.is_cpu or data.is_cuda):
        return False
    settings = torch.backends.mkldnn if data.is_cpu else torch.backends.cuda
    return settings.matmul.fp32_precision in ("none", "ieee")


def down(signal: Tensor, bank: Bank, scales: slice, result: Tensor) -> None:
    """Writes the coefficients of some of the bank's scales straight into ``result``."""
    matrices = cached(signal.device, _matrices, bank, signal.shape[-1], signal.dtype)[scales]
    # Rows that cuBLAS cannot step through would otherwise be copied once for each scale.
    repeated = signal.contiguous().expand(len(matrices), -1, -1)
    # Autocast leaves calls with out= alone.
    torch.bmm(repeated, matrices, out=_as(signal, result))


def up(signal: Tensor, bank: Bank, chunk: int, load: Callable[[Window], Tensor]) -> None:
    """Adds to ``signal``."""
    matrices = cached(signal.device, _matrices, bank, signal.shape[-1], signal.dtype)
    adjoint = matrices.conj_physical().mT.reshape(-1, signal.shape[-1])
    row_step = max(1, chunk // len(adjoint))
    for row in range(0, len(signal), row_step):
        rows = slice(row, row + row_step)
        values = load((slice(0, len(matrices)), rows, slice(None))).transpose(0, 1).contiguous()
        torch.addmm(signal[rows], _as(signal, values).flatten(1), adjoint, out=signal[rows])


def _matrices(bank: Bank, length: int, dtype: torch.dtype) -> Tensor:
    """(scales, length, count). For a real signal, each part of a complex tap has its own column."""
    filters = taps(bank, on_the_host(bank.scales), length - 1)
    at = torch.arange(length, device="cpu")
    matrices = filters[:, at[:, None] - at[:: bank.hop] + length - 1]
    if matrices.is_complex() and not dtype.is_complex:
        matrices = torch.view_as_real(matrices).flatten(-2)
    matrices = matrices.to(dtype)
    # The tails of a Gaussian are subnormal, and a CPU multiplies those a hundred times slower.
    return matrices.masked_fill_(matrices.abs() < torch.finfo(dtype).eps ** 3, 0)


def _as(signal: Tensor, coefficients: Tensor) -> Tensor:
    if coefficients.dtype == signal.dtype:
        return coefficients
    return torch.view_as_real(coefficients).flatten(-2)
