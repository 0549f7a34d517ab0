"""The maps of a decimated cascade. The functions for one axis work along the first."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._arguments.modes import is_periodized
from .. import boundary
from ..cascade import Cascade, band_length, band_shapes
from .form import Filters, as_result, enter, filters_of, leave, total


def down(signal: Tensor, cascade: Cascade, tap_tensors: Sequence[Tensor]) -> list[Tensor]:
    if signal.is_complex():
        real, imag = (down(part, cascade, tap_tensors) for part in (signal.real, signal.imag))
        bands = [torch.complex(*parts) for parts in zip(real, imag, strict=True)]
        return [as_result(band, signal) for band in bands]

    filters = filters_of(cascade, tap_tensors)
    bands = [enter(signal, cascade)]
    for _ in range(cascade.levels):
        level = bands[:1]
        for i, mode in enumerate(cascade.modes):
            level = [
                band.transpose(0, i)
                for parent in level
                for band in _split(parent.transpose(0, i), filters[i], mode)
            ]
        bands = level + bands[1:]
    return [as_result(leave(band, cascade), signal) for band in bands]


def up(
    bands: Sequence[Tensor],
    signal_shape: Sequence[int],
    cascade: Cascade,
    tap_tensors: Sequence[Tensor],
) -> Tensor:
    if bands[0].is_complex():
        real = up([band.real for band in bands], signal_shape, cascade, tap_tensors)
        imag = up([band.imag for band in bands], signal_shape, cascade, tap_tensors)
        return as_result(torch.complex(real, imag), bands[0])

    filters = filters_of(cascade, tap_tensors)
    per_level = 2 ** len(cascade.axes)
    pending = [enter(band, cascade) for band in bands]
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
    return as_result(leave(pending[0], cascade), bands[0])


def correlate(
    signal: Tensor, bands: Sequence[Tensor], cascade: Cascade, taps_shape: Sequence[int]
) -> Tensor:
    if signal.is_complex():
        real = correlate(signal.real, [band.real for band in bands], cascade, taps_shape)
        return real + correlate(signal.imag, [band.imag for band in bands], cascade, taps_shape)

    windows = _windows(enter(signal, cascade), cascade.filter_lengths[0], cascade.modes[0])
    sums = [
        [(window * band).sum(0).sum_to_size(taps_shape[:-2]) for window in windows]
        for band in [enter(band, cascade) for band in bands]
    ]
    return torch.stack([torch.stack(taps, dim=-1) for taps in sums], dim=-2)


def _split(signal: Tensor, filters: Filters, mode: int) -> list[Tensor]:
    windows = _windows(signal, len(filters[0]), mode)
    return [total(window * taps[j] for j, window in enumerate(windows)) for taps in filters]


def _merge(bands: Sequence[Tensor], filters: Filters, mode: int, length: int) -> Tensor:
    filter_length = len(filters[0])
    overlap = filter_length // 2 - 1
    count = bands[0].shape[0] + overlap
    zeros = bands[0].new_zeros((overlap, *bands[0].shape[1:]))
    padded = [torch.cat([zeros, band, zeros]) for band in bands] if overlap else bands

    # Even taps make the even samples of the extended signal, odd taps the odd ones.
    phases = [
        total(
            band.narrow(0, overlap - j // 2, count) * taps[j]
            for band, taps in zip(padded, filters, strict=True)
            for j in range(phase, filter_length, 2)
        )
        for phase in (0, 1)
    ]
    extended = torch.stack(phases, dim=1).flatten(0, 1)
    return boundary.fold(extended, _margin(filter_length, mode), length, mode)


def _margin(filter_length: int, mode: int) -> int:
    """How many samples a level reads left of the signal: minus ``shift``."""
    return filter_length // 2 - 1 if is_periodized(mode) else filter_length - 2


def _windows(signal: Tensor, filter_length: int, mode: int) -> list[Tensor]:
    """For every tap j, the samples e[2k + shift + j] that it meets."""
    length, margin = signal.shape[0], _margin(filter_length, mode)
    # An odd signal needs one sample more on the right. An even one gets it too, and ignores it.
    margins = boundary.margins(signal, margin, margin + 1, mode)
    extended = torch.cat([margins[:margin], signal, margins[margin:]])
    # We avoid slices with a step, whose length an exporter cannot derive from a symbolic one.
    count = band_length(length, filter_length, mode)
    even = 2 * torch.arange(count + filter_length // 2 - 1, device=signal.device)
    phases = extended.index_select(0, even), extended.index_select(0, even + 1)
    return [phases[j % 2].narrow(0, j // 2, count) for j in range(filter_length)]
