"""The three maps in plain torch, for any device.

Everything is slicing and elementwise arithmetic, which torch can differentiate and export, and
which neither TF32 nor autocast touches. A sample enters a sum only where PyWavelets reads it, so
NaN spreads no further than it does there.

While a map runs, the transformed axes lead and the batch axes trail, so that one tap of a tap
tensor broadcasts against the data. The functions for one axis work along the first.
"""

import functools
import operator
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from . import cascade as geometry
from .cascade import Cascade, band_length, band_shapes, is_periodized
from .interface import accumulation_dtype, result_format

Filter = Sequence[float] | Sequence[Tensor]
Filters = tuple[Filter, Filter]


def down(signal: Tensor, cascade: Cascade, tap_tensors: Sequence[Tensor]) -> list[Tensor]:
    if signal.is_complex():
        real, imag = (down(part, cascade, tap_tensors) for part in (signal.real, signal.imag))
        bands = [torch.complex(*parts) for parts in zip(real, imag, strict=True)]
        return [_result(band, signal) for band in bands]

    filters = _filters(cascade, tap_tensors)
    bands = [_enter(signal, cascade)]
    for _ in range(cascade.levels):
        level = bands[:1]
        for i, mode in enumerate(cascade.modes):
            level = [
                band.transpose(0, i)
                for parent in level
                for band in _split(parent.transpose(0, i), filters[i], mode)
            ]
        bands = level + bands[1:]
    return [_result(_leave(band, cascade), signal) for band in bands]


def up(
    bands: Sequence[Tensor],
    signal_shape: Sequence[int],
    cascade: Cascade,
    tap_tensors: Sequence[Tensor],
) -> Tensor:
    if bands[0].is_complex():
        real = up([band.real for band in bands], signal_shape, cascade, tap_tensors)
        imag = up([band.imag for band in bands], signal_shape, cascade, tap_tensors)
        return _result(torch.complex(real, imag), bands[0])

    filters = _filters(cascade, tap_tensors)
    per_level = 2 ** len(cascade.axes)
    pending = [_enter(band, cascade) for band in bands]
    for shape in [*band_shapes(signal_shape, cascade)[per_level :: per_level - 1], signal_shape]:
        level = pending[:per_level]
        for i in reversed(range(len(cascade.axes))):
            length, mode = shape[cascade.axes[i]], cascade.modes[i]
            level = [band.transpose(0, i) for band in level]
            level = [
                _merge(level[b : b + 2], filters[i], mode, length).transpose(0, i)
                for b in range(0, len(level), 2)
            ]
        pending = level + pending[per_level:]
    return _result(_leave(pending[0], cascade), bands[0])


def correlate(
    signal: Tensor, bands: Sequence[Tensor], cascade: Cascade, taps_shape: Sequence[int]
) -> Tensor:
    if signal.is_complex():
        real = correlate(signal.real, [band.real for band in bands], cascade, taps_shape)
        return real + correlate(signal.imag, [band.imag for band in bands], cascade, taps_shape)

    windows = _windows(_enter(signal, cascade), cascade.filter_lengths[0], cascade.modes[0])
    sums = [
        (window * band).sum(0).sum_to_size(taps_shape[:-2])
        for band in [_enter(band, cascade) for band in bands]
        for window in windows
    ]
    return torch.stack(sums, dim=-1).unflatten(-1, (2, -1)).clone()


def _enter(tensor: Tensor, cascade: Cascade) -> Tensor:
    return tensor.to(accumulation_dtype(tensor.dtype)).permute(_order(tensor, cascade))


def _leave(tensor: Tensor, cascade: Cascade) -> Tensor:
    order = _order(tensor, cascade)
    return tensor.permute([order.index(axis) for axis in range(tensor.ndim)])


def _order(tensor: Tensor, cascade: Cascade) -> list[int]:
    return [*cascade.axes, *(axis for axis in range(tensor.ndim) if axis not in cascade.axes)]


def _result(tensor: Tensor, first_argument: Tensor) -> Tensor:
    # Always a copy: autograd forbids editing a view in place that a custom function returned.
    return tensor.to(first_argument.dtype, copy=True, memory_format=result_format(first_argument))


def _filters(cascade: Cascade, tap_tensors: Sequence[Tensor]) -> list[Filters]:
    tensors = iter(tap_tensors)
    filters: list[Filters] = []
    for taps, filter_length in zip(cascade.taps, cascade.filter_lengths, strict=True):
        if taps:
            filters.append((taps[:filter_length], taps[filter_length:]))
        else:
            low, high = next(tensors).unbind(-2)
            filters.append((low.unbind(-1), high.unbind(-1)))
    return filters


def _split(signal: Tensor, filters: Filters, mode: int) -> list[Tensor]:
    windows = _windows(signal, len(filters[0]), mode)
    return [_total(window * taps[j] for j, window in enumerate(windows)) for taps in filters]


def _merge(bands: Sequence[Tensor], filters: Filters, mode: int, length: int) -> Tensor:
    filter_length = len(filters[0])
    overlap = filter_length // 2 - 1
    count = bands[0].shape[0] + overlap
    zeros = bands[0].new_zeros((overlap, *bands[0].shape[1:]))
    padded = [torch.cat([zeros, band, zeros]) for band in bands] if overlap else bands

    # Even taps make the even samples of the extended signal, odd taps the odd ones.
    phases = [
        _total(
            band.narrow(0, overlap - j // 2, count) * taps[j]
            for band, taps in zip(padded, filters, strict=True)
            for j in range(phase, filter_length, 2)
        )
        for phase in (0, 1)
    ]
    return _fold(torch.stack(phases, dim=1).flatten(0, 1), filter_length, mode, length)


def _total(terms: Iterable[Tensor]) -> Tensor:
    return functools.reduce(operator.add, terms)  # type: ignore[no-any-return]


def _margin(filter_length: int, mode: int) -> int:
    """How many samples a level reads left of the signal: minus ``shift``."""
    return filter_length // 2 - 1 if is_periodized(mode) else filter_length - 2


def _windows(signal: Tensor, filter_length: int, mode: int) -> list[Tensor]:
    """For every tap j, the samples e[2k + shift + j] that it meets."""
    length, margin = signal.shape[0], _margin(filter_length, mode)
    # An odd signal needs one sample more on the right. An even one gets it too, and ignores it.
    border = signal.new_zeros((2 * margin + 1, *signal.shape[1:]))
    for index, weight in _border_terms(signal, margin, margin + 1, mode, length):
        border = border + _weigh(signal.index_select(0, index), weight)
    extended = torch.cat([border[:margin], signal, border[margin:]])
    span = 2 * band_length(length, filter_length, mode) - 1
    return [extended[j : j + span : 2] for j in range(filter_length)]


def _fold(extended: Tensor, filter_length: int, mode: int, length: int) -> Tensor:
    """The transpose of extending: each border sample goes back to those it was made from."""
    margin = _margin(filter_length, mode)
    signal = extended.narrow(0, margin, length)
    if mode == geometry.ZERO:
        return signal
    border = torch.cat([extended[:margin], extended[margin + length :]])
    for index, weight in _border_terms(signal, margin, border.shape[0] - margin, mode, length):
        # Indices repeat. Each device has one way to add them in a fixed order.
        if signal.is_cuda:
            signal = signal.index_put((index,), _weigh(border, weight), accumulate=True)
        else:
            signal = signal.index_add(0, index, _weigh(border, weight))
    return signal


def _weigh(samples: Tensor, weight: Tensor) -> Tensor:
    """A weight of 0 means that the sample is not read, so it must not pass on a NaN."""
    weight = weight.to(samples.dtype).reshape(-1, *[1] * (samples.ndim - 1))
    return torch.where(weight != 0, samples * weight, 0.0)


def _border_terms(
    signal: Tensor, left: int, right: int, mode: int, length: int
) -> list[tuple[Tensor, Tensor]]:
    """The mode's rule: outside the signal, e is the sum of ``weight * x[index]`` over the terms."""
    i = torch.arange(-left, right, device=signal.device)
    i = torch.where(i < 0, i, i + length)
    one, last = torch.ones_like(i), length - 1

    if mode == geometry.ZERO:
        return []
    if mode in (geometry.CONSTANT, geometry.SMOOTH):
        edge = (i >= 0) * one * last
        if mode == geometry.CONSTANT or length == 1:
            return [(edge, one)]
        distance = (i - edge).abs()
        return [(edge, 1 + distance), (edge - i.sign(), -distance)]
    if mode == geometry.PERIODIC:
        return [(i % (one * length), one)]
    if is_periodized(mode):
        r = i % (one * (length + length % 2))
        completed = r == length
        weight = one if mode == geometry.PERIODIZATION else one - completed.long()
        return [(r - completed.long(), weight)]

    # The other modes alternate between the signal and its mirror image.
    repeats_edge = mode in (geometry.SYMMETRIC, geometry.ANTISYMMETRIC)
    period = one * (2 * length if repeats_edge else 2 * last)
    r = i % period
    mirrored = r >= length
    index = torch.where(mirrored, period - r - int(repeats_edge), r)
    if mode in (geometry.SYMMETRIC, geometry.REFLECT):
        return [(index, one)]
    sign = torch.where(mirrored, -one, one)
    if mode == geometry.ANTISYMMETRIC:
        return [(index, sign)]
    rise = 2 * (i // period)
    return [(index, sign), (one * 0, -rise), (one * last, rise + 1 - sign)]
