"""The boundary modes in plain torch: one rule, its map and its transpose."""

from typing import NamedTuple

import torch
from torch import Tensor

from .._arguments import modes


def margins(signal: Tensor, left: int, right: int, mode: int, axis: int = 0) -> Tensor:
    """The ``left`` samples before a real or integer signal, then the ``right`` after it."""
    result = signal.new_zeros((*signal.shape[:axis], left + right, *signal.shape[axis + 1 :]))
    for weight, index, base in terms(signal.shape[axis], left, right, mode, signal.device):
        samples = _take(signal, index, axis)
        if base is not None:
            samples = samples - _take(signal, base, axis)
        result = result + _weigh(samples, weight, axis)
    return result


def margins_of_rows(rows: Tensor, lengths: Tensor, left: int, right: int, mode: int) -> Tensor:
    """``margins`` along the last axis, of rows that end after ``lengths`` samples, as (..., 1)."""
    flat, width = rows.flatten(), rows.shape[-1]
    starts = width * torch.arange(flat.shape[0] // width, device=rows.device)

    def take(index: Tensor) -> Tensor:
        places = starts.view(*rows.shape[:-1], 1) + index
        return _take(flat, places.flatten(), 0).view(places.shape)

    result = rows.new_zeros((*rows.shape[:-1], left + right))
    for weight, index, base in terms(lengths, left, right, mode, rows.device):
        samples = take(index) if base is None else take(index) - take(base)
        result = result + torch.where(weight != 0, samples * weight, 0)
    return result


def fold(extended: Tensor, left: int, length: int, mode: int) -> Tensor:
    """The transpose of extending the first axis: each margin goes back to its source."""
    signal = extended.narrow(0, left, length)
    if mode == modes.ZERO:
        return signal
    outside = torch.cat([extended[:left], extended[left + length :]])
    for weight, index, base in terms(length, left, outside.shape[0] - left, mode, signal.device):
        samples = _weigh(outside, weight, 0)
        signal = _add_at(signal, index, samples)
        if base is not None:
            signal = _add_at(signal, base, -samples)
    return signal


def _take(signal: Tensor, index: Tensor, axis: int) -> Tensor:
    # On each device we index in the way whose gradient is ``_add_at``, and so is deterministic.
    if signal.is_cuda:
        return signal.transpose(0, axis)[index].transpose(0, axis)
    return signal.index_select(axis, index)


def _add_at(signal: Tensor, index: Tensor, samples: Tensor) -> Tensor:
    # Indices repeat. Each device has one way to add them in a fixed order.
    if signal.is_cuda:
        return signal.index_put((index,), samples, accumulate=True)
    return signal.index_add(0, index, samples)


def _weigh(samples: Tensor, weight: Tensor, axis: int) -> Tensor:
    """Multiplies by the weights. A sample of weight 0 counts as not read, so its NaN is dropped."""
    weight = weight.to(samples.dtype).reshape(-1, *[1] * (samples.ndim - 1 - axis))
    return torch.where(weight != 0, samples * weight, 0)


class Term(NamedTuple):
    """``weight * (x[sample] - x[base])``, with one entry per sample of the margins.

    Slopes are differences before they are scaled, so that a constant signal extends exactly.
    """

    weight: Tensor
    sample: Tensor
    base: Tensor | None = None


def terms(
    length: int | Tensor, left: int, right: int, mode: int, device: torch.device
) -> list[Term]:
    """The rule of a mode, as terms whose sum is the margins of a signal x of ``length``.

    The ``left`` values before the signal come first, and then the ``right`` values after it.
    """
    if mode == modes.ZERO:
        return []
    i = torch.arange(-left, right, device=device)
    i = torch.where(i < 0, i, i + length)
    one = torch.ones_like(i)
    first, last = one * 0, one * (length - 1)
    edge = torch.where(i < 0, first, last)

    if mode == modes.CONSTANT:
        return [Term(one, edge)]
    if mode == modes.SMOOTH:
        # A single sample has no slope.
        outwards = i.sign() * last.sign()
        return [Term(one, edge), Term((i - edge) * outwards, edge, edge - outwards)]
    if mode == modes.PERIODIC:
        return [Term(one, i % (last + 1))]
    if modes.is_periodized(mode):
        r = i % (last + 1 + length % 2)
        completed = (r > last).long()
        return [Term(one if mode == modes.PERIODIZATION else one - completed, r - completed)]

    # The other modes alternate between the signal and its mirror image.
    repeated_edge = int(mode in (modes.SYMMETRIC, modes.ANTISYMMETRIC))
    period = 2 * (last + repeated_edge)
    r = i % period
    index = torch.where(r > last, period - r - repeated_edge, r)
    sign = torch.where(r > last, -one, one)
    if mode in (modes.SYMMETRIC, modes.REFLECT):
        return [Term(one, index)]
    if mode == modes.ANTISYMMETRIC:
        return [Term(sign, index)]
    # Each period of antireflect lies higher than the one before, by twice the signal's rise.
    rises = 2 * (i // period) + torch.where(i < 0, 1 - sign, 0)
    return [Term(one, edge), Term(sign, index, edge), Term(rises, last, first)]
