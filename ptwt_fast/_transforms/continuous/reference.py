"""The two maps as direct sums, a scale at a time: slow, and plainly right."""

from typing import Final

import torch
from torch import Tensor

from ..._runtime.traces import is_open
from .bank import Bank, coefficient_dtype, conjugate, on_the_host, span, upsampled
from .taps import taps

_TAPS_AT_ONCE: Final = 64


def down(signal: Tensor, bank: Bank) -> Tensor:
    rows = []
    for scale in bank.scales:
        own, behind = _filter(bank, scale, signal, signal.shape[-1])
        rows.append(_correlate(signal, own, behind, bank.hop))
    return torch.stack(rows).contiguous().movedim(0, -2)


def up(coefficients: Tensor, bank: Bank, length: int) -> Tensor:
    """The signal has the dtype of the coefficients."""
    terms = []
    for scale, row in zip(bank.scales, coefficients.unbind(-2), strict=True):
        own, behind = _filter(bank, scale, row, length)
        spread = upsampled(row, bank.hop, length, 0)
        terms.append(_correlate(spread, conjugate(own.flip(0)), own.shape[0] - 1 - behind, 1))
    return sum(terms[1:], terms[0])


def _filter(bank: Bank, scale: float, data: Tensor, length: int) -> tuple[Tensor, int]:
    """The taps that can meet a signal of ``length``, and how many of them have negative lags."""
    count = span(bank, scale)
    if not is_open(length):
        count = min(count, 2 * (length - 1))
    behind = (count + 1) // 2
    own = taps(bank._replace(scales=(scale,)), on_the_host((scale,)), behind)[0, : count + 1]
    return own.to(coefficient_dtype(bank, data.dtype)).to(data.device), behind


def _correlate(data: Tensor, own: Tensor, behind: int, hop: int) -> Tensor:
    count = int(own.shape[0])
    # This turns an infinity into NaN, as the kernels do, and changes no other value or gradient.
    data = data + (data - data).detach()
    padded = torch.nn.functional.pad(data, (behind, count - 1 - behind))
    starts = torch.arange(0, data.shape[-1], hop, device=data.device)[:, None]
    terms = []
    for first in range(0, count, _TAPS_AT_ONCE):
        lags = torch.arange(first, min(first + _TAPS_AT_ONCE, count), device=data.device)
        terms.append((padded[..., starts + lags] * own[first : first + _TAPS_AT_ONCE]).sum(-1))
    return sum(terms[1:], terms[0])
