"""How tensors lie in memory."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

Sizes = tuple[int, ...]


class Layout(NamedTuple):
    shape: Sizes
    strides: Sizes  # in elements


def result_format(tensor: Tensor) -> torch.memory_format:
    """Results keep channels_last, as those of a convolution do, and are otherwise contiguous."""
    # Under vmap, where the reference may run, a tensor cannot be asked for its memory format.
    if (
        tensor.ndim in (4, 5)
        and not tensor.is_contiguous()
        and tensor.movedim(1, -1).is_contiguous()
    ):
        return torch.channels_last if tensor.ndim == 4 else torch.channels_last_3d
    return torch.contiguous_format


def axis_order(rank: int, memory_format: torch.memory_format) -> Sizes:
    """The axes of a dense tensor, outermost first."""
    if memory_format == torch.contiguous_format:
        return tuple(range(rank))
    return (0, *range(2, rank), 1)


def dense_layout(shape: Sequence[int], order: Sizes | None = None) -> Layout:
    """The layout without gaps that has the axes in ``order``, outermost first."""
    strides = [0] * len(shape)
    stride = 1
    for axis in reversed(order or range(len(shape))):
        strides[axis] = stride
        stride *= max(shape[axis], 1)
    return Layout(tuple(shape), tuple(strides))
