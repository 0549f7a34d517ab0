"""The two maps for any taps, in operators that torch differentiates and batches itself.

The taps are (rows, 2 * reach + 1), and ``spans`` has twice the reach of each row.
"""

import math

import torch
from torch import Tensor

from ..._arguments.modes import CODES
from ..._cascade import boundary
from ..continuous import fourier
from ..continuous.bank import upsampled
from ..continuous.extension import period_of, wrapped
from .filters import Filters, centred, grid_size


def down(signal: Tensor, taps: Tensor, spans: Tensor, mode: str, hop: int) -> Tensor:
    taps = _for_data(taps, signal)
    if mode == "zero":
        return fourier.down(signal, taps, spans, hop)
    margin, length = taps.shape[-1] // 2, signal.shape[-1]
    margins = boundary.margins(signal, margin, margin, CODES[mode], signal.ndim - 1)
    extended = torch.cat([margins[..., :margin], signal, margins[..., margin:]], -1)
    kept = fourier.down(extended, taps, spans, 1).narrow(-1, margin, length)[..., ::hop]
    return kept.movedim(-2, 0).contiguous().movedim(0, -2)


def up(values: Tensor, taps: Tensor, spans: Tensor, mode: str, hop: int, length: int) -> Tensor:
    taps = _for_data(taps, values)
    if mode == "zero":
        return fourier.up(values, taps, spans, hop, length)
    margin = taps.shape[-1] // 2
    padded = torch.nn.functional.pad(upsampled(values, hop, length, 0), (margin, margin))
    extended = fourier.up(padded, taps, spans, 1, length + 2 * margin)
    return boundary.fold(extended.movedim(-1, 0), margin, length, CODES[mode]).movedim(0, -1)


def taps_of_tensors(
    filters: Filters, widest: int | None, length: int, mode: str, is_derivative: bool
) -> tuple[Tensor, Tensor]:
    """Taps that can be differentiated, and their spans. A row that has no filter gets NaN.

    ``widest`` is the largest reach, if the host knows it.
    """
    reaches = filters.reaches().detach().floor()
    is_valid = (filters.freqs > 0) & (filters.freqs <= 0.5) & reaches.isfinite()
    if widest is not None:
        taps = filters.taps(reaches, grid_size(widest), is_derivative, widest=widest)
        taps = centred(taps, widest, widest)
    elif mode == "zero":
        size, widest = grid_size(length), length - 1
        is_valid = is_valid & (reaches + length <= size)
        taps = centred(filters.taps(reaches, size, is_derivative), widest, widest)
    else:
        # The extended signal has a period, so a filter of any reach can be wrapped onto that.
        period = period_of(length, mode)
        size, widest = period * -(-(length + 1024) // period) * 2, period // 2
        taps = wrapped(filters.taps(reaches, size, is_derivative), 0, period)
    spans = 2 * reaches.nan_to_num().clamp(0, widest).long()[:, 0]
    return taps.masked_fill(~is_valid, math.nan), spans


def _for_data(taps: Tensor, data: Tensor) -> Tensor:
    dtype = torch.promote_types(data.dtype, torch.complex64) if taps.is_complex() else data.dtype
    return taps.to(dtype)
