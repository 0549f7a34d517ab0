"""The boundary modes in plain torch, along the first axis: one rule, its map and its transpose."""

from typing import NamedTuple

import torch
from torch import Tensor

from . import cascade as geometry
from .cascade import is_periodized


def border(signal: Tensor, left: int, right: int, mode: int) -> Tensor:
    """The ``left`` samples before a real or integer signal, and then the ``right`` after it."""
    result = signal.new_zeros((left + right, *signal.shape[1:]))
    for weight, index, base in _border_terms(signal, left, right, mode):
        samples = _take(signal, index)
        if base is not None:
            samples = samples - _take(signal, base)
        result = result + _weigh(samples, weight)
    return result


def fold(extended: Tensor, left: int, length: int, mode: int) -> Tensor:
    """The transpose of extending: each border sample goes back to those it was made from."""
    signal = extended.narrow(0, left, length)
    if mode == geometry.ZERO:
        return signal
    outside = torch.cat([extended[:left], extended[left + length :]])
    for weight, index, base in _border_terms(signal, left, outside.shape[0] - left, mode):
        samples = _weigh(outside, weight)
        signal = _add_at(signal, index, samples)
        if base is not None:
            signal = _add_at(signal, base, -samples)
    return signal


def _take(signal: Tensor, index: Tensor) -> Tensor:
    # The spelling whose gradient is that of _add_at.
    return signal[index] if signal.is_cuda else signal.index_select(0, index)


def _add_at(signal: Tensor, index: Tensor, samples: Tensor) -> Tensor:
    # Indices repeat. Each device has one way to add them in a fixed order.
    if signal.is_cuda:
        return signal.index_put((index,), samples, accumulate=True)
    return signal.index_add(0, index, samples)


def _weigh(samples: Tensor, weight: Tensor) -> Tensor:
    """A weight of 0 means that the sample is not read, so it must not pass on a NaN."""
    weight = weight.to(samples.dtype).reshape(-1, *[1] * (samples.ndim - 1))
    return torch.where(weight != 0, samples * weight, 0)


class _Term(NamedTuple):
    """``weight * (x[sample] - x[base])``, with one entry per border sample.

    Slopes are differences before they are scaled, so that a constant signal extends exactly.
    """

    weight: Tensor
    sample: Tensor
    base: Tensor | None = None


def _border_terms(signal: Tensor, left: int, right: int, mode: int) -> list[_Term]:
    """The mode's rule: the terms whose sum is e, for so many samples left and right of x."""
    if mode == geometry.ZERO:
        return []
    length = signal.shape[0]
    i = torch.arange(-left, right, device=signal.device)
    i = torch.where(i < 0, i, i + length)
    one = torch.ones_like(i)
    first, last = one * 0, one * (length - 1)
    edge = torch.where(i < 0, first, last)

    if mode == geometry.CONSTANT or (mode == geometry.SMOOTH and length == 1):
        return [_Term(one, edge)]
    if mode == geometry.SMOOTH:
        return [_Term(one, edge), _Term((i - edge).abs(), edge, edge - i.sign())]
    if mode == geometry.PERIODIC:
        return [_Term(one, i % (last + 1))]
    if is_periodized(mode):
        r = i % (last + 1 + length % 2)
        completed = (r > last).long()
        return [_Term(one if mode == geometry.PERIODIZATION else one - completed, r - completed)]

    # The other modes alternate between the signal and its mirror image.
    repeated_edge = int(mode in (geometry.SYMMETRIC, geometry.ANTISYMMETRIC))
    period = 2 * (last + repeated_edge)
    r = i % period
    index = torch.where(r > last, period - r - repeated_edge, r)
    sign = torch.where(r > last, -one, one)
    if mode in (geometry.SYMMETRIC, geometry.REFLECT):
        return [_Term(one, index)]
    if mode == geometry.ANTISYMMETRIC:
        return [_Term(sign, index)]
    # Each period of antireflect lies higher than the one before, by twice the signal's rise.
    rises = 2 * (i // period) + torch.where(i < 0, 1 - sign, 0)
    return [_Term(one, edge), _Term(sign, index, edge), _Term(rises, last, first)]
