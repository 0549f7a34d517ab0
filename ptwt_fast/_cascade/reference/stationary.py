"""The maps of a stationary cascade."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from ..._arguments.modes import ZERO
from ..cascade import Cascade
from .form import Filter, as_result, enter, filters_of, leave, total


def down(signal: Tensor, cascade: Cascade, tap_tensors: Sequence[Tensor]) -> list[Tensor]:
    filters = filters_of(cascade, tap_tensors)
    bands = [_enter_parts(signal, cascade)]
    for level in range(cascade.levels):
        made = bands[:1]
        for i in range(len(cascade.axes)):
            windows = [list(_windows(parent, cascade, level, i, 1)) for parent in made]
            made = [_weighed(each, taps) for each in windows for taps in filters[i]]
        bands = made + bands[1:]
    return [_leave_parts(band, cascade, signal) for band in bands]


def up(
    bands: Sequence[Tensor],
    signal_shape: Sequence[int],
    cascade: Cascade,
    tap_tensors: Sequence[Tensor],
) -> Tensor:
    filters = filters_of(cascade, tap_tensors)
    per_level = 2 ** len(cascade.axes)
    pending = [_enter_parts(band, cascade) for band in bands]
    for level in reversed(range(cascade.levels)):
        made = pending[:per_level]
        for i in reversed(range(len(cascade.axes))):
            terms = [
                _weighed(list(_windows(band, cascade, level, i, -1)), filters[i][b % 2])
                for b, band in enumerate(made)
            ]
            made = [terms[b] + terms[b + 1] for b in range(0, len(terms), 2)]
        pending = made + pending[per_level:]
    return _leave_parts(pending[0], cascade, bands[0])


def correlate(
    signal: Tensor, bands: Sequence[Tensor], cascade: Cascade, taps_shape: Sequence[int]
) -> Tensor:
    windows = list(_windows(_enter_parts(signal, cascade), cascade, 0, 0, 1))
    sums = [
        [(window * band).sum((0, 1)).sum_to_size(taps_shape[:-2]) for window in windows]
        for band in [_enter_parts(band, cascade) for band in bands]
    ]
    return torch.stack([torch.stack(taps, dim=-1) for taps in sums], dim=-2)


def _enter_parts(tensor: Tensor, cascade: Cascade) -> Tensor:
    """``enter``, with a new first axis for the real part and any imaginary part."""
    parts = (tensor.real, tensor.imag) if tensor.is_complex() else (tensor,)
    return torch.stack([enter(part, cascade) for part in parts])


def _leave_parts(tensor: Tensor, cascade: Cascade, first_argument: Tensor) -> Tensor:
    joined = torch.complex(tensor[0], tensor[1]) if first_argument.is_complex() else tensor[0]
    return as_result(leave(joined, cascade), first_argument)


def _weighed(windows: Sequence[Tensor], taps: Filter) -> Tensor:
    return total(window * taps[j] for j, window in enumerate(windows))


def _windows(data: Tensor, cascade: Cascade, level: int, i: int, sign: int) -> Iterator[Tensor]:
    """For every tap, the values that it meets along the cascade's axis number ``i``.

    ``sign`` is 1 for the down map and -1 for the up map.
    """
    filter_length, length = cascade.filter_lengths[i], data.shape[1 + i]
    wraps = cascade.modes[i] != ZERO
    shift = -((filter_length - 1) // 2 if wraps else filter_length - 1)
    samples = torch.arange(length, device=data.device)
    for j in range(filter_length):
        positions = samples + sign * 2 ** ((cascade.start_level or 0) + level) * (shift + j)
        # ONNX has no remainder by a symbolic size, only by a tensor.
        index = positions % (samples[-1] + 1)
        window = data.index_select(1 + i, index)
        if not wraps:
            inside = (index == positions).reshape(-1, *[1] * (data.ndim - 2 - i))
            window = torch.where(inside, window, 0.0)
        yield window
