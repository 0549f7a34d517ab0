"""The two maps for scales that the host knows. Tensors are plain, and autograd is not involved."""

import functools
import math
from collections.abc import Callable

import torch
from torch import Tensor

from ... import _native
from ..._runtime.constants import cached
from . import fourier, gap_kernel, gaps, matrix, outliers
from .bank import Bank, coefficient_count, coefficient_dtype, empty_coefficients
from .fourier import Window
from .plan import ACCELERATOR, CPU, Group, plan


def down(
    signal: Tensor,
    bank: Bank,
    finish: Callable[[Tensor], Tensor] | None = None,
    finished_dtype: torch.dtype | None = None,
) -> Tensor:
    """``finish`` maps each chunk of coefficients, so that they never exist all at once."""
    *batch, length = signal.shape
    count = coefficient_count(bank, length)
    shape = (*batch, len(bank.scales), count)
    result = empty_coefficients(
        signal, shape, finished_dtype or coefficient_dtype(bank, signal.dtype)
    )
    groups, chunk = _plan(signal, bank, length, math.prod(batch))
    if result.numel() == 0:
        return result

    if result.is_cpu:
        _native.ask_for_huge_pages(result.data_ptr(), result.nbytes)
    given = signal.reshape(-1, length)
    flat = result.movedim(-2, 0).view(len(bank.scales), -1, count)
    clean = _fill(flat, given, bank, groups, chunk, finish)
    if not signal.is_cpu or bank.method == "fft" or groups[0].blocks is None:
        return result

    # With its outliers as gaps, a row gives all the coefficients whose filters do not cover one.
    rows, is_outlier = outliers.find(clean)
    step = max(1, chunk // (len(flat) * count))
    for first in range(0, len(rows), step):
        own, mask = rows[first : first + step], is_outlier[first : first + step]
        again = flat.new_empty((len(flat), len(own), count))
        _fill(again, given[own].masked_fill_(mask, math.nan), bank, groups, chunk, finish)
        for row, values in zip(own.tolist(), again.unbind(1), strict=True):
            torch.where(values.isnan(), flat[:, row], values, out=flat[:, row])
    return result


def up(coefficients: Tensor, bank: Bank, length: int, dtype: torch.dtype) -> Tensor:
    *batch, scale_count, count = coefficients.shape
    result = coefficients.new_zeros((*batch, length), dtype=dtype)
    groups, chunk = _plan(result, bank, length, math.prod(batch))
    if coefficients.numel() == 0:
        return result

    signal = result.view(-1, length)
    flat = coefficients.movedim(-2, 0).reshape(scale_count, -1, count)
    must_look = gaps.must_look(bank, flat)
    backend = gap_kernel.backend_for(flat) if must_look else None
    widest = None
    if must_look and backend is None:
        widest = flat.new_full(flat.shape[1:], -1, dtype=gaps.span_dtype(length))
    for group in groups:
        load = functools.partial(_load, flat[group.start :], group, must_look, widest)
        if group.blocks is not None:
            fourier.up(signal, group.bank, group.blocks, flat.dtype, chunk, load)
        else:
            matrix.up(signal, group.bank, chunk, load)
    if backend is not None:
        gap_kernel.mark(backend, flat, signal[None], groups, is_up=True)
    if widest is not None:
        signal.masked_fill_(gaps.covered(widest, bank.hop, length), gaps.not_a_number(dtype))
    return result


def _plan(signal: Tensor, bank: Bank, length: int, rows: int) -> tuple[tuple[Group, ...], int]:
    costs = CPU if signal.is_cpu else ACCELERATOR
    about = 1 << (3 * rows // 4).bit_length()
    return plan(bank, length, about, costs, matrix.keeps_precision(signal)), costs.chunk


def _fill(
    result: Tensor,
    given: Tensor,
    bank: Bank,
    groups: tuple[Group, ...],
    chunk: int,
    finish: Callable[[Tensor], Tensor] | None,
) -> Tensor:
    """Writes (scales, rows, count). Returns the signal with zeros for the gaps that matter."""
    dtype, clean, clearance = coefficient_dtype(bank, given.dtype), given, None
    must_look = gaps.must_look(bank, given)
    backend = gap_kernel.backend_for(given) if must_look else None
    if backend is not None:
        clean = gap_kernel.cleaned(given)
    elif must_look:
        is_gap = gaps.find(given)
        clean, clearance = given.masked_fill(is_gap, 0), gaps.clearance(is_gap, bank.hop)

    for group in groups:
        own = result[group.start : group.start + len(group.spans)]
        store = functools.partial(_store, own, group, clearance, finish)
        if group.blocks is not None:
            fourier.down(clean, group.bank, group.blocks, dtype, chunk, store)
        elif finish is None:
            _multiply_in_place(
                given if backend is None else clean, clean, clearance, group, chunk, own
            )
        else:
            scales, step = slice(0, len(own)), max(1, chunk // (len(own) * own.shape[-1]))
            for rows in (slice(row, row + step) for row in range(0, len(clean), step)):
                values = own.new_empty(own[:, rows].shape, dtype=dtype)
                matrix.down(clean[rows], group.bank, scales, values)
                store((scales, rows, slice(None)), values[:, :, None])
    if backend is not None:
        gap_kernel.mark(backend, given[None], result, groups, is_up=False)
    return clean


def _multiply_in_place(
    given: Tensor, clean: Tensor, clearance: Tensor | None, group: Group, chunk: int, own: Tensor
) -> None:
    """The product needs no pass after it, except for filters too short to cover a whole row."""
    short = [index for index, span in enumerate(group.spans) if span < 2 * given.shape[-1] - 2]
    start, stop = (short[0], short[-1] + 1) if short and clearance is not None else (0, 0)
    for signal, scales in (
        (given, slice(start)),
        (clean, slice(start, stop)),
        (given, slice(stop, None)),
    ):
        if len(own[scales]):
            matrix.down(signal, group.bank, scales, own[scales])
    if clearance is not None and short:
        spans = _spans(group, clearance)[start:stop]
        step = max(1, 4 * chunk // (len(spans) * own.shape[-1]))
        for rows in (slice(row, row + step) for row in range(0, len(given), step)):
            own[start:stop, rows].masked_fill_(
                clearance[rows] <= spans, gaps.not_a_number(own.dtype)
            )


def _store(
    own: Tensor,
    group: Group,
    clearance: Tensor | None,
    finish: Callable[[Tensor], Tensor] | None,
    window: Window,
    values: Tensor,
) -> None:
    target = own[window].view(values.shape)
    if finish is not None:
        values = finish(values)
    if clearance is None:
        target.copy_(values)
    else:
        is_covered = clearance[window[1:]] <= _spans(group, clearance)[window[0]]
        gap = cached(own.device, _not_a_number, own.dtype)
        torch.where(is_covered.view(values.shape), gap, values.to(own.dtype), out=target)


def _load(
    own: Tensor, group: Group, must_look: bool, widest: Tensor | None, window: Window
) -> Tensor:
    values = own[window]
    if widest is None:
        return gap_kernel.cleaned(values) if must_look else values
    is_gap = gaps.find(values)
    so_far = widest[window[1:]]
    torch.maximum(so_far, _spans(group, widest)[window[0]].where(is_gap, -1).amax(0), out=so_far)
    return torch.where(is_gap, 0, values)


def _spans(group: Group, like: Tensor) -> Tensor:
    return cached(like.device, _span_column, group.spans, like.dtype)


def _span_column(spans: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    return torch.tensor(spans, dtype=dtype, device="cpu")[:, None, None]


def _not_a_number(dtype: torch.dtype) -> Tensor:
    return torch.tensor(gaps.not_a_number(dtype), dtype=dtype, device="cpu")
