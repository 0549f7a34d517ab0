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

from . import boundary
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
        [(window * band).sum(0).sum_to_size(taps_shape[:-2]) for window in windows]
        for band in [_enter(band, cascade) for band in bands]
    ]
    return torch.stack([torch.stack(taps, dim=-1) for taps in sums], dim=-2)


def _enter(tensor: Tensor, cascade: Cascade) -> Tensor:
    return tensor.to(accumulation_dtype(tensor.dtype)).permute(_order(tensor, cascade))


def _leave(tensor: Tensor, cascade: Cascade) -> Tensor:
    order = _order(tensor, cascade)
    return tensor.permute([order.index(axis) for axis in range(tensor.ndim)])


def _order(tensor: Tensor, cascade: Cascade) -> list[int]:
    return [*cascade.axes, *(axis for axis in range(tensor.ndim) if axis not in cascade.axes)]


def _result(tensor: Tensor, first_argument: Tensor) -> Tensor:
    # Always a copy: autograd forbids editing a view in place that a custom function returned.
    if result_format(first_argument) == torch.contiguous_format:
        return tensor.to(first_argument.dtype, copy=True, memory_format=torch.contiguous_format)
    # channels_last, in the only spelling that vmap accepts.
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1).to(first_argument.dtype, copy=True)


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
    extended = torch.stack(phases, dim=1).flatten(0, 1)
    return boundary.fold(extended, _margin(filter_length, mode), length, mode)


def _total(terms: Iterable[Tensor]) -> Tensor:
    return functools.reduce(operator.add, terms)


def _margin(filter_length: int, mode: int) -> int:
    """How many samples a level reads left of the signal: minus ``shift``."""
    return filter_length // 2 - 1 if is_periodized(mode) else filter_length - 2


def _windows(signal: Tensor, filter_length: int, mode: int) -> list[Tensor]:
    """For every tap j, the samples e[2k + shift + j] that it meets."""
    length, margin = signal.shape[0], _margin(filter_length, mode)
    # An odd signal needs one sample more on the right. An even one gets it too, and ignores it.
    border = boundary.border(signal, margin, margin + 1, mode)
    extended = torch.cat([border[:margin], signal, border[margin:]])
    # Not slices with a step, whose length an exporter cannot derive from a symbolic one.
    count = band_length(length, filter_length, mode)
    even = 2 * torch.arange(count + filter_length // 2 - 1, device=signal.device)
    phases = extended.index_select(0, even), extended.index_select(0, even + 1)
    return [phases[j % 2].narrow(0, j // 2, count) for j in range(filter_length)]
