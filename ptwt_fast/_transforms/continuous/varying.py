"""The two maps for scales in a tensor, in operators that torch differentiates and batches itself.

The scales are (*batch, scales), with axes that broadcast against the signal's. Unless the host can
read them for free, any filter may be as long as the signal.
"""

import math
from collections.abc import Sequence
from typing import Final

import torch
from torch import Tensor

from ..._runtime.dtypes import flipped
from . import gaps
from .bank import Bank, coefficient_dtype, conjugate, spans, upsampled
from .taps import taps

_CHUNK: Final = 1 << 24


def down(signal: Tensor, scales: Tensor, bank: Bank, reach: int, may_cache: bool) -> Tensor:
    length, dtype = signal.shape[-1], coefficient_dtype(bank, signal.dtype)
    size, is_gap = _size(length, reach), ~signal.detach().isfinite()
    if bank.method != "fft":
        signal = signal.masked_fill(is_gap, 0)
        clearance = gaps.clearance(is_gap, bank.hop)[..., None, :]
    spectrum = _fft(signal, size, dtype)[..., None, :]

    parts = []
    for own in scales.split(_scale_step(scales, signal.shape[:-1], size), -1):
        spectra = _fft(flipped(taps(bank, own, reach, may_cache)).to(dtype), size, dtype)
        values = _inverse_fft(spectrum * spectra, size, dtype)[
            ..., reach : reach + length : bank.hop
        ]
        if bank.method != "fft":
            is_covered = clearance <= _spans(bank, own, length)
            values = values.masked_fill(is_covered, gaps.not_a_number(dtype))
        parts.append(values.movedim(-2, 0))
    return torch.cat(parts).contiguous().movedim(0, -2)


def up(
    coefficients: Tensor,
    scales: Tensor,
    bank: Bank,
    reach: int,
    length: int,
    dtype: torch.dtype,
    may_cache: bool,
) -> Tensor:
    size, wide = _size(length, reach), coefficients.dtype
    step = _scale_step(scales, coefficients.shape[:-2], size)
    sums, widest = [], []
    for own, values in zip(scales.split(step, -1), coefficients.split(step, -2), strict=True):
        if bank.method != "fft":
            is_gap = ~values.detach().isfinite()
            values = values.masked_fill(is_gap, 0)
            widest.append(_spans(bank, own, length).where(is_gap, -1).amax(-2))
        spread = upsampled(values, bank.hop, length, 0)
        spectra = _fft(conjugate(taps(bank, own, reach, may_cache)).to(wide), size, wide)
        sums.append((_fft(spread, size, wide) * spectra).sum(-2))

    signal = _inverse_fft(sum(sums[1:], sums[0]), size, wide)[..., reach : reach + length]
    signal = signal if dtype.is_complex else signal.real
    if widest:
        is_covered = gaps.covered(torch.stack(widest).amax(0), bank.hop, length)
        signal = signal.masked_fill(is_covered, gaps.not_a_number(dtype))
    return signal.clone(memory_format=torch.contiguous_format)


def _size(length: int, reach: int) -> int:
    if not isinstance(length, int):
        return 2 * length
    # A multiple of a power of two by at most 8 has no prime factor above 7.
    unit = 1 << max(1, (length + reach).bit_length() - 3)
    return -(-(length + reach) // unit) * unit


def _scale_step(scales: Tensor, batch: Sequence[int], size: int) -> int:
    points = math.prod(batch) * size
    # Sizes that a compiler leaves open must not decide how many steps its graph has.
    return max(1, _CHUNK // max(points, 1) if isinstance(points, int) else scales.shape[-1])


def _spans(bank: Bank, scales: Tensor, length: int) -> Tensor:
    # Under torch.jit.trace the length is a tensor on the CPU, which is no bound for clamp.
    widest = 2 * length - 2
    return ((spans(bank, scales).long() - widest).clamp(max=0) + widest)[..., None]


def _fft(data: Tensor, size: int, dtype: torch.dtype) -> Tensor:
    if data.numel() == 0:
        return _nothing(data, size if dtype.is_complex else size // 2 + 1) * 1j
    spectrum: Tensor = (torch.fft.fft if dtype.is_complex else torch.fft.rfft)(data, size)
    return spectrum


def _inverse_fft(spectrum: Tensor, size: int, dtype: torch.dtype) -> Tensor:
    if spectrum.numel() == 0:
        return _nothing(spectrum if dtype.is_complex else spectrum.real, size)
    data: Tensor = (torch.fft.ifft if dtype.is_complex else torch.fft.irfft)(spectrum, size)
    return data


def _nothing(empty: Tensor, size: int) -> Tensor:
    """FFT libraries refuse an empty batch. Its result must still hang in autograd's graph."""
    return empty[..., :1].expand(*empty.shape[:-1], size)
