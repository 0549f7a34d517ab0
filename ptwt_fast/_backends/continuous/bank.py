"""The filter of each scale.

Coefficient n of a scale is the sum of ``tap[lag] * signal[n * hop + lag]``, with zeros outside the
signal. A filter of *span* L has taps at the lags from -ceil(L / 2) to floor(L / 2). The larger of
the two is its *reach*.
"""

import math
from collections.abc import Sequence
from typing import Final, NamedTuple

import torch
from torch import Tensor

from ..constants import cached
from .mother import Mother, closed_form, integral, is_complex, spacing

METHODS: Final = ("conv", "fft", "exact")
MAX_PRECISION: Final = 24
# Below this, lags are exact in float64.
MAX_SCALE: Final = 1e12


class Bank(NamedTuple):
    mother: Mother
    method: str
    precision: int
    hop: int
    scales: tuple[float, ...]  # empty if a tensor holds them


def coefficient_dtype(bank: Bank, dtype: torch.dtype) -> torch.dtype:
    if dtype.is_complex or not is_complex(bank.mother):
        return dtype
    return torch.complex128 if dtype == torch.float64 else torch.complex64


def coefficient_count(bank: Bank, length: int) -> int:
    return (length + bank.hop - 1) // bank.hop


def empty_coefficients(data: Tensor, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """(*batch, scales, count), with the scales outermost in memory as ``cwt`` returns them."""
    strides, size = [1], shape[-1]
    for extent in shape[-3::-1]:
        strides.insert(0, size)
        size = size * torch.sym_max(extent, 1)
    return data.new_empty_strided(shape, (*strides[:-1], size, 1), dtype=dtype)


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


def span(bank: Bank, scale: float) -> int:
    """Refuses a scale that has no filter."""
    if not 0 < scale <= MAX_SCALE:
        raise ValueError(f"scales must be positive and at most {MAX_SCALE:g}, got {scale}")
    _, _, lower, upper = bank.mother
    if bank.method == "exact":
        return 2 * math.floor(scale * max(-lower, upper, 0))
    last = math.ceil(scale * (upper - lower) + 1) - 1
    count = last + (last / (scale * spacing(bank.mother, bank.precision)) < 1 << bank.precision)
    if count < 2:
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
    if bank.method == "exact":
        counts, least = 2 * _times(scales, max(-lower, upper, 0)).floor(), 0
    else:
        last = (_times(scales, upper - lower) + 1).ceil() - 1
        is_inside = (
            last / _times(scales, spacing(bank.mother, bank.precision)) < 1 << bank.precision
        )
        counts, least = last + is_inside.to(last.dtype), 2
    return counts.masked_fill(~((scales > 0) & (scales <= MAX_SCALE) & (counts >= least)), -1)


def taps(bank: Bank, scales: Tensor, reach: int, may_cache: bool = False) -> Tensor:
    """(*scales.shape, 2 * reach + 1), from lag -reach on. A scale that has no filter gets NaN.

    ``may_cache`` says that the scales are plain, so that the wavelet's table can stay on their
    device. A CUDA graph cannot hold an upload from memory that is freed afterwards.
    """
    scales = scales[..., None]
    lags = torch.arange(-reach, reach + 1, dtype=scales.dtype, device=scales.device)
    counts = spans(bank, scales)
    if bank.method == "exact":
        outside = (lags < scales * bank.mother.lower) | (lags > scales * bank.mother.upper)
        parts = closed_form(bank.mother, (lags / scales).masked_fill(outside, 0))
        parts = tuple([part.masked_fill(outside, 0) * scales.rsqrt() for part in parts])
    else:
        parts = _differences(bank, scales, counts, lags, may_cache)
    parts = tuple([part.masked_fill(counts < 0, math.nan) for part in parts])
    return torch.complex(*parts) if len(parts) == 2 else parts[0]


def _times(scales: Tensor, factor: float) -> Tensor:
    # The ONNX exporter rounds a Python float to float32, which would move a floor.
    return scales * torch.tensor(factor, dtype=scales.dtype, device="cpu")


def _differences(
    bank: Bank, scales: Tensor, counts: Tensor, lags: Tensor, may_cache: bool
) -> tuple[Tensor, ...]:
    """PyWavelets' taps: differences of the wavelet's integral, read without interpolation."""
    positions = torch.cat([lags[:1] - 1, lags]) + (counts / 2).ceil()
    outside = (positions < 0) | (positions >= counts)
    indices = positions / _times(scales, spacing(bank.mother, bank.precision))
    indices = indices.masked_fill(outside, 0).long()
    arguments = bank.mother, bank.precision, scales.dtype
    if may_cache:
        tables = cached(scales.device, _tables, *arguments)
    else:
        tables = _tables(*arguments).to(scales.device, non_blocking=True)
    parts = []
    for table in tables.unbind():
        read = table[indices].masked_fill(outside, 0)
        parts.append((read[..., 1:] - read[..., :-1]) * scales.sqrt())
    return tuple(parts)


def _tables(mother: Mother, precision: int, dtype: torch.dtype) -> Tensor:
    return torch.tensor(integral(precision, *mother), dtype=dtype, device="cpu")
