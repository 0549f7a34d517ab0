"""One group of scales by FFT. Signals are (rows, length), coefficients (scales, rows, count).

A chunk takes three passes: the product of the spectra, the inverse FFT, and the copy that crops
the blocks. That copy also marks the gaps, or takes the magnitude.
"""

import itertools
import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from ..._runtime.constants import cached
from .bank import Bank, on_the_host
from .plan import Blocks
from .taps import taps

# A spectrum that serves this many scales in one product is read from memory only once.
_SCALES_PER_CHUNK = 8

# Which scales, rows and coefficients.
Window = tuple[slice, slice, slice]


def down(
    signal: Tensor,
    bank: Bank,
    blocks: Blocks,
    dtype: torch.dtype,
    chunk: int,
    store: Callable[[Window, Tensor], None],
) -> None:
    """``store`` gets the coefficients of each window as (scales, rows, blocks, kept)."""
    reach, size, kept, _ = blocks
    step, total = kept * bank.hop, -(-signal.shape[-1] // bank.hop)
    spectra = cached(signal.device, _spectra, bank, reach, size, dtype)
    forward, inverse = _transforms(dtype)
    # Every k-th value of an inverse FFT is the inverse FFT of the sum of the spectrum's k parts.
    parts = math.gcd(bank.hop, size) if dtype.is_complex else 1
    for rows, first, number, scale_chunks in _chunks(len(signal), len(spectra), blocks, chunk):
        begin = first * step - reach
        end = begin + (number - 1) * step + size
        piece = signal[rows, max(begin, 0) : end]
        padding = max(-begin, 0), end - max(begin, 0) - piece.shape[-1]
        spectrum = forward(torch.nn.functional.pad(piece, padding).unfold(-1, size, step))

        start, stop = first * kept, min((first + number) * kept, total)
        whole, rest = divmod(stop - start, kept)
        for scales in scale_chunks:
            values = spectra[scales] * spectrum
            if parts > 1:
                values = values.unflatten(-1, (parts, -1)).sum(-2)
            values = inverse(values, size // parts, norm="forward")
            values = values[..., : step // parts : bank.hop // parts]
            if whole:
                store((scales, rows, slice(start, stop - rest)), values[:, :, :whole])
            if rest:
                store((scales, rows, slice(stop - rest, stop)), values[:, :, whole:, :rest])
            # Or the next chunk would be allocated beside this one.
            del values


def up(
    signal: Tensor,
    bank: Bank,
    blocks: Blocks,
    dtype: torch.dtype,
    chunk: int,
    load: Callable[[Window], Tensor],
) -> None:
    """Adds to ``signal``. ``load`` gives the coefficients of a window, cut at their end."""
    reach, size, kept, _ = blocks
    step, length = kept * bank.hop, signal.shape[-1]
    spectra = cached(signal.device, _spectra, bank, reach, size, dtype)
    forward, inverse = _transforms(dtype)
    for rows, first, number, scale_chunks in _chunks(len(signal), len(spectra), blocks, chunk):
        total = None
        for scales in scale_chunks:
            values = load((scales, rows, slice(first * kept, (first + number) * kept)))
            padded = values.new_zeros((*values.shape[:2], number, size))
            places = padded[..., : step : bank.hop]
            whole, rest = divmod(values.shape[-1], kept)
            places[:, :, :whole] = values[..., : whole * kept].unflatten(-1, (whole, kept))
            if rest:
                places[:, :, whole, :rest] = values[..., whole * kept :]
            term = forward(padded).mul_(spectra[scales].conj_physical()).sum(0)
            total = term if total is None else total.add_(term)

        values = inverse(total, size, norm="forward")
        joined = _overlap_add(values if signal.is_complex() else values.real, step)
        begin = first * step - reach
        joined = joined[:, max(-begin, 0) : length - begin]
        signal[rows, max(begin, 0) :][:, : joined.shape[-1]].add_(joined)


def _spectra(bank: Bank, reach: int, size: int, dtype: torch.dtype) -> Tensor:
    """(scales, 1, 1, frequencies), with the normalisation, which would otherwise take a pass."""
    filters = taps(bank, on_the_host(bank.scales), reach)
    # A correlation multiplies by the inverse transform of the taps.
    spectra: Tensor = torch.fft.ifft(filters, size)[
        :, : size if dtype.is_complex else size // 2 + 1
    ]
    return spectra.to(dtype.to_complex()).contiguous()[:, None, None]


def _transforms(dtype: torch.dtype) -> tuple[Callable[..., Tensor], Callable[..., Tensor]]:
    fft = torch.fft
    return (fft.fft, fft.ifft) if dtype.is_complex else (fft.rfft, fft.irfft)


def _chunks(
    rows: int, scales: int, blocks: Blocks, chunk: int
) -> Iterator[tuple[slice, int, int, list[slice]]]:
    """Rows, the first block and the number of blocks, and the scales to take at a time."""
    room = max(1, chunk // (blocks.size * min(scales, _SCALES_PER_CHUNK)))
    block_step = _even(blocks.number, room)
    row_step = _even(rows, room // block_step)
    scale_step = _even(scales, chunk // (row_step * block_step * blocks.size))
    scale_chunks = [slice(s, min(s + scale_step, scales)) for s in range(0, scales, scale_step)]
    starts = range(0, rows, row_step), range(0, blocks.number, block_step)
    for row, first in itertools.product(*starts):
        number = min(block_step, blocks.number - first)
        yield slice(row, row + row_step), first, number, scale_chunks


def _even(total: int, most: int) -> int:
    """The size of the fewest equal parts."""
    parts = -(-total // max(most, 1))
    return -(-total // parts)


def _overlap_add(blocks: Tensor, step: int) -> Tensor:
    """(rows, number, size) as rows in which the blocks begin ``step`` apart."""
    rows, number, _ = blocks.shape
    if number == 1:
        return blocks[:, 0]
    pieces = blocks.split(step, -1)
    joined = blocks.new_zeros((rows, number + len(pieces) - 1, step))
    for index, piece in enumerate(pieces):
        joined[:, index : index + number, : piece.shape[-1]].add_(piece)
    return joined.flatten(1)
