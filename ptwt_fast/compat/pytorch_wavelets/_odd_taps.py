"""Filters with an odd number of taps, such as LeGall's 5/3, on kernels that take an even number.

A zero completes each filter, at the end that leaves the other taps where pytorch_wavelets has them.
With periodization that is all. In the other modes the longer filter makes other sizes, so the
levels run one at a time, and each is cut to pytorch_wavelets' sizes.

``lengths`` holds the number of taps of each axis whose filters are odd.
"""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor


def completed(pair: Tensor, *, at_end: bool) -> Tensor:
    """Adds a zero to odd filters.

    ``pair`` has its taps along the last axis, oriented as the buffers are.
    """
    if pair.shape[-1] % 2 == 0:
        return pair
    return torch.nn.functional.pad(pair, (0, 1) if at_end else (1, 0))


def decompose(
    split: Callable[[Tensor], list[Tensor]], signal: Tensor, levels: int, lengths: Mapping[int, int]
) -> list[Tensor]:
    """``split`` is one level of analysis with the completed filters."""
    bands = [signal]
    for _ in range(levels):
        level = split(bands[0])
        for axis, length in lengths.items():
            count = (bands[0].shape[axis] + length - 1) // 2
            level = [band.narrow(axis, 0, count).contiguous() for band in level]
        bands = level + bands[1:]
    return bands


def reconstruct(
    merge: Callable[[Sequence[Tensor | None]], Tensor],
    bands: Sequence[Tensor | None],
    axis_count: int,
    lengths: Mapping[int, int],
) -> Tensor:
    """``merge`` is one level of synthesis with the completed filters. There is at least one."""
    # The completed filters give one sample too few. One more coefficient adds two samples.
    widths = [
        width for axis in range(-1, min(lengths) - 1, -1) for width in (0, int(axis in lengths))
    ]
    low, count = bands[0], 2**axis_count - 1
    for start in range(1, len(bands), count):
        level = [low, *bands[start : start + count]]
        signal = merge([b if b is None else torch.nn.functional.pad(b, widths) for b in level])
        for axis in lengths:
            signal = signal.narrow(axis, 0, signal.shape[axis] - 1)
        low = signal
    return signal.contiguous()
