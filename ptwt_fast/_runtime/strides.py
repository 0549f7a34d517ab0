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
    if tensor.ndim in (4, 5) and has_innermost(tensor, (1,)):
        return torch.channels_last if tensor.ndim == 4 else torch.channels_last_3d
    return torch.contiguous_format


def has_innermost(tensor: Tensor, innermost: Sizes) -> bool:
    """Whether these axes lie inside all others, which are in order, and that makes a difference.

    The tensor may have gaps, as a slice or a crop has. Under vmap, where the reference may run, a
    tensor cannot be asked for its memory format, so this reads the strides.
    """
    if tensor.is_contiguous():
        return False
    shape, strides = tensor.shape, tensor.stride()
    axes = [axis for axis in memory_order(tensor.ndim, innermost) if shape[axis] != 1]
    # A broadcast axis has no place in memory.
    steps = [strides[axis] for axis in axes]
    is_nested = all([steps[i] > steps[i + 1] for i in range(len(steps) - 1)])
    return is_nested and axes != sorted(axes) and steps[-1] > 0


def memory_order(rank: int, innermost: Sizes) -> Sizes:
    """All axes, outermost first."""
    return (*[axis for axis in range(rank) if axis not in innermost], *innermost)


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


def laid_out(tensor: Tensor, order: Sizes, dtype: torch.dtype | None = None) -> Tensor:
    """A dense copy that has the axes in ``order``, made in the only way that vmap accepts."""
    # We always copy, as autograd forbids editing in place a view that a custom function returned.
    dense = tensor.permute(order).contiguous()
    restored = dense.permute([order.index(axis) for axis in range(len(order))])
    return restored.to(dtype or tensor.dtype, copy=True)
