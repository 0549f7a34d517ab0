"""The two maps by torch's FFT, in operators that torch differentiates and batches itself.

This serves what neither the kernels nor a direct sum can: scales in a tensor under a tracer or a
second derivative, and devices without kernels. The filters are (*batch, scales, 2 * reach + 1),
with axes that broadcast against the signal's, and ``spans`` has the span of each.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Final

import torch
from torch import Tensor

from ..._runtime.dtypes import flipped
from ..._runtime.traces import is_open
from .bank import conjugate, upsampled

_POINTS_AT_ONCE: Final = 1 << 24
# The kernels take rounds for as long as the data needs them: see csrc/continuous/filters.h. Here
# the host may not ask, so there is one round for the data and two for fill values of other sizes.
_ROUNDS: Final = 3
_LOUD_RATIO: Final = 256


def down(signal: Tensor, filters: Tensor, spans: Tensor, hop: int) -> Tensor:
    reach, length = filters.shape[-1] // 2, signal.shape[-1]
    parts = []
    for own, own_spans in _in_chunks(filters, spans, signal.shape):
        correlate = _convolution(flipped(own), reach, length)
        covered = functools.partial(_covered, (own_spans + 1) // 2, own_spans // 2)
        parts.append(_in_rounds(signal[..., None, :], correlate, covered)[..., ::hop])
    return torch.cat([part.movedim(-2, 0) for part in parts]).contiguous().movedim(0, -2)


def up(coefficients: Tensor, filters: Tensor, spans: Tensor, hop: int, length: int) -> Tensor:
    """The signal has the dtype of the coefficients."""
    reach, first, terms = filters.shape[-1] // 2, 0, []
    for own, own_spans in _in_chunks(filters, spans, (*coefficients.shape[:-2], length)):
        values = upsampled(coefficients.narrow(-2, first, own.shape[-2]), hop, length, 0)
        convolve = _convolution(conjugate(own), reach, length)
        covered = functools.partial(_covered, own_spans // 2, (own_spans + 1) // 2)
        terms.append(_in_rounds(values, convolve, covered).sum(-2))
        first += own.shape[-2]
    return sum(terms[1:], terms[0])


def _in_chunks(filters: Tensor, spans: Tensor, shape: Sequence[int]) -> list[tuple[Tensor, Tensor]]:
    points = 2 * math.prod(shape)
    # Sizes that a compiler leaves open must not decide how many steps its graph has.
    is_known = isinstance(points, int) and not torch.compiler.is_dynamo_compiling()
    step = _POINTS_AT_ONCE // max(points, 1) if is_known else filters.shape[-2]
    return list(zip(filters.split(max(step, 1), -2), spans.split(max(step, 1), -1), strict=True))


def _in_rounds(
    values: Tensor, linear: Callable[[Tensor], Tensor], covered: Callable[[Tensor], Tensor]
) -> Tensor:
    """``linear(values)``, in which gaps and loud values reach only the results that they cover."""
    sizes = values.detach().abs()
    is_aside = ~sizes.isfinite()
    result: Tensor | None = None
    for _ in range(_ROUNDS):
        top = sizes.masked_fill(is_aside, 0).amax(-1, keepdim=True)
        # In units of the largest value, the sums of the FFT cannot overflow.
        unit = top.masked_fill(top == 0, 1)
        found = linear(values.masked_fill(is_aside, 0) / unit) * unit
        if result is None:
            result = with_gaps(found, covered(is_aside))
        else:
            result = torch.where(covered(is_aside), result, found)
        is_aside = is_aside | (sizes >= top / _LOUD_RATIO)
    assert result is not None
    return result


def with_gaps(values: Tensor, is_gap: Tensor) -> Tensor:
    if not values.is_complex():
        return values.masked_fill(is_gap, math.nan)
    # An exported program cannot spell a complex NaN, so each part gets a real one.
    return torch.complex(with_gaps(values.real, is_gap), with_gaps(values.imag, is_gap))


def _covered(behind: Tensor, ahead: Tensor, marks: Tensor) -> Tensor:
    """For each scale, the positions that have a mark from ``behind`` before to ``ahead`` after."""
    at = torch.arange(marks.shape[-1], device=marks.device)
    before = torch.nn.functional.pad(marks.long().cumsum(-1), (1, 0))
    ends = [at - behind[..., None], at + ahead[..., None] + 1]
    # Under torch.jit.trace the length is a tensor on the CPU, which is no bound for clamp.
    first, stop = [torch.minimum(end.clamp(min=0), at[-1] + 1) for end in ends]
    shape = torch.broadcast_tensors(before[..., :1], first[..., :1])[0].shape[:-1]
    before = before.expand(*shape, -1)
    return before.gather(-1, stop.expand(*shape, -1)) > before.gather(-1, first.expand(*shape, -1))


def _convolution(filters: Tensor, reach: int, length: int) -> Callable[[Tensor], Tensor]:
    """The function that convolves rows of ``length`` with the filters, centred on their middle."""
    size = _size(length, reach)
    spectra = fft_of_rows(filters, size)

    def convolve(values: Tensor) -> Tensor:
        if values.numel() == 0:
            # FFT libraries refuse an empty batch. Its result must still hang in autograd's graph.
            return values * filters[..., :1]
        product = fft_of_rows(values.to(filters.dtype), size) * spectra
        inverse = torch.fft.ifft if filters.is_complex() else torch.fft.irfft
        result: Tensor = inverse(product, size)[..., reach : reach + length]
        return result

    return convolve


def fft_of_rows(values: Tensor, size: int) -> Tensor:
    """The FFT along the last axis, padded to ``size``. Real values give half of it."""
    if values.numel() == 0:
        return values
    # With several batch axes, the compiler of torch 2.11 and older may expect them in another order
    # in memory than the CPU's FFT returns them in, and then stops. One axis has only one order.
    rows = values.reshape(-1, values.shape[-1])
    spectra: Tensor = (torch.fft.fft if values.is_complex() else torch.fft.rfft)(rows, size)
    return spectra.reshape(*values.shape[:-1], -1)


def _size(length: int, reach: int) -> int:
    if is_open(length):
        return 2 * length
    # A multiple of a power of two by at most 8 has no prime factor above 7.
    unit = 1 << max(1, (length + reach).bit_length() - 3)
    return -(-(length + reach) // unit) * unit
