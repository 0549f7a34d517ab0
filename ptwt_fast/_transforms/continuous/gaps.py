"""Keeps values that are not finite, the *gaps*, as local as a direct sum would.

An FFT or a matrix product would spread a gap over its whole block. So gaps are transformed as
zeros, and the results whose filters cover one are set to NaN afterwards. No step asks the host.
"""

import math

import torch
from torch import Tensor

from ..._runtime.dtypes import flipped
from .bank import Bank, upsampled


def must_look(bank: Bank, data: Tensor) -> bool:
    """Whether a plain tensor may have gaps that matter. Only on the CPU is asking free."""
    if bank.method == "fft":
        return False
    return not data.is_cpu or not data.sum().isfinite()


def find(data: Tensor) -> Tensor:
    """Of a plain tensor: a compiler may simplify this. ``isfinite`` takes twice the passes."""
    return (data - data) != 0


def span_dtype(length: int) -> torch.dtype:
    return torch.int32 if isinstance(length, int) and length < 1 << 28 else torch.int64


def not_a_number(dtype: torch.dtype) -> complex:
    return complex(math.nan, math.nan) if dtype.is_complex else math.nan


def clearance(gaps: Tensor, hop: int) -> Tensor:
    """For each coefficient, the least span that covers a gap: at least 2 * length if none does."""
    length = gaps.shape[-1]
    dtype = span_dtype(length)
    # The running count is sorted, and steps at the gaps.
    counts = gaps.cumsum(-1, dtype=dtype).contiguous()
    own = counts[..., ::hop].contiguous()
    at = torch.arange(0, length, hop, dtype=dtype, device=gaps.device)
    narrow = dtype == torch.int32
    before = torch.searchsorted(counts, own, out_int32=narrow).masked_fill(own == 0, -2 * length)
    after = torch.searchsorted(counts, own, out_int32=narrow, right=True)
    after = after.masked_fill(after == length, 2 * length)
    return torch.minimum(torch.rsub(before, 2 * at - 1, alpha=2), 2 * (after - at))


def covered(widest: Tensor, hop: int, length: int) -> Tensor:
    """The samples under the filters of coefficients that are gaps.

    ``widest`` has, for each position of the coefficients, the largest span of a scale with a gap
    there, or -1.
    """
    widest = upsampled(widest, hop, length, -1)
    at = torch.arange(length, device=widest.device)
    last = (at + widest // 2).cummax(-1).values
    first = (at - (widest + 1) // 2).masked_fill(widest < 0, length)
    return (last >= at) | (flipped(flipped(first).cummin(-1).values) <= at)
