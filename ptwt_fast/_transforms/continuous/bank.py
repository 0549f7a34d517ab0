"""A wavelet with its scales, and how far the filter of each scale extends.

Coefficient n of a scale is the sum of ``tap[lag] * signal[n * hop + lag]``, with zeros outside the
signal. A filter of *span* L has taps at the lags from -ceil(L / 2) to floor(L / 2). The larger of
the two is its *reach*.
"""

import math
from typing import Final, NamedTuple, TypeAlias

import torch
from torch import Tensor

from .mother import NO_TABLE, Mother, is_complex, spacing, top_frequency

METHODS: Final = ("conv", "fft", "exact")
MAX_PRECISION: Final = 24
# Below this, lags are exact in float64.
MAX_SCALE: Final = 1e12
MAX_SCALE_COUNT: Final = 1 << 20
# The most cycles of its top frequency that a wavelet may have between its bounds.
MAX_CYCLES: Final = 1 << 14

# The low-pass filter that keeps "exact" from aliasing extends this many samples to each side, and
# changes no frequency below PASS_BAND, in cycles per sample.
LOW_PASS_REACH: Final = 100
PASS_BAND: Final = 0.44

_Scale: TypeAlias = float | Tensor


class Bank(NamedTuple):
    mother: Mother
    method: str
    precision: int  # of PyWavelets' table, or NO_TABLE
    hop: int
    scales: tuple[float, ...]  # empty if a tensor holds them


def coefficient_dtype(bank: Bank, dtype: torch.dtype) -> torch.dtype:
    if dtype.is_complex or not is_complex(bank.mother):
        return dtype
    return torch.complex128 if dtype == torch.float64 else torch.complex64


def coefficient_count(bank: Bank, length: int) -> int:
    return (length + bank.hop - 1) // bank.hop


def on_the_host(scales: tuple[float, ...], dtype: torch.dtype = torch.float64) -> Tensor:
    return torch.tensor(scales, dtype=dtype, device="cpu")


def upsampled(values: Tensor, hop: int, length: int, filler: int) -> Tensor:
    """Coefficients at their places among ``length`` samples."""
    if hop == 1:
        return values
    at = torch.arange(length, device=values.device)
    return values.index_select(-1, at // hop).masked_fill(at % hop != 0, filler)


def conjugate(taps: Tensor) -> Tensor:
    return torch.complex(taps.real, -taps.imag) if taps.is_complex() else taps


def is_band_limited(bank: Bank, scale: _Scale) -> bool | Tensor:
    """Whether ``exact`` filters the wavelet before sampling it at this scale, lest it alias."""
    return bank.precision == NO_TABLE and scale * PASS_BAND < top_frequency(bank.mother)


def span(bank: Bank, scale: float) -> int:
    """Refuses a scale that has no filter."""
    if not 0 < scale <= MAX_SCALE:
        raise ValueError(f"scales must be positive and at most {MAX_SCALE:g}, got {scale}")
    _, _, lower, upper = bank.mother
    if bank.method == "exact":
        margin = LOW_PASS_REACH if is_band_limited(bank, scale) else 0
        return 2 * (math.floor(scale * max(-lower, upper, 0)) + margin)
    last = math.ceil(scale * (upper - lower) + 1) - 1
    if bank.precision == NO_TABLE:
        count = 2 * ((last + 1) // 2) - 1
        is_too_small = scale * (upper - lower) < 1
    else:
        step = scale * spacing(bank.mother, bank.precision)
        count = last + (last / step < 1 << bank.precision)
        is_too_small = count < 2
    if is_too_small:
        raise ValueError(
            f"scales must be at least 1 / {upper - lower:g}, the wavelet's width: "
            f"the scale {scale} is too small"
        )
    return count


def reach(span: int, length: int) -> int:
    """Lags beyond this meet no sample of a signal of ``length``."""
    return min((span + 1) // 2, length - 1)


def spans(bank: Bank, scales: Tensor) -> Tensor:
    """``span`` for a tensor, in its dtype. A scale that has no filter gets -1."""
    _, _, lower, upper = bank.mother
    scales = scales.detach()
    is_valid = (scales > 0) & (scales <= MAX_SCALE)
    if bank.method == "exact":
        margin = LOW_PASS_REACH * is_band_limited(bank, scales)
        counts = 2 * (times(scales, max(-lower, upper, 0)).floor() + margin)
        return counts.masked_fill(~is_valid, -1)
    widths = times(scales, upper - lower)
    last = (widths + 1).ceil() - 1
    if bank.precision == NO_TABLE:
        return (2 * (last / 2).ceil() - 1).masked_fill(~(is_valid & (widths >= 1)), -1)
    is_inside = last / times(scales, spacing(bank.mother, bank.precision)) < 1 << bank.precision
    counts = last + is_inside.to(last.dtype)
    return counts.masked_fill(~(is_valid & (counts >= 2)), -1)


def times(scales: Tensor, factor: float) -> Tensor:
    # The ONNX exporter rounds a Python float to float32, which would move a floor.
    return scales * torch.tensor(factor, dtype=scales.dtype, device="cpu")
