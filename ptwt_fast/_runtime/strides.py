"""Describes a call to the extension module, which knows shapes and strides but no tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from .. import _native
from .._cascade.cascade import Cascade

Sizes = tuple[int, ...]


class Layout(NamedTuple):
    shape: Sizes
    strides: Sizes


SCALAR_TYPES = {
    torch.float16: _native.ScalarType.float16,
    torch.bfloat16: _native.ScalarType.bfloat16,
    torch.float32: _native.ScalarType.float32,
    torch.float64: _native.ScalarType.float64,
}


def axis_order(rank: int, memory_format: torch.memory_format) -> Sizes:
    """The axes of a dense tensor, outermost first."""
    if memory_format == torch.contiguous_format:
        return tuple(range(rank))
    return (0, *range(2, rank), 1)


def dense_layout(shape: Sequence[int], order: Sizes | None = None) -> Layout:
    strides = [0] * len(shape)
    step = 1
    for axis in reversed(order or range(len(shape))):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return Layout(tuple(shape), tuple(strides))


def _check_taps(shape: Sizes, batch_shape: Sizes, filter_length: int) -> None:
    if tuple(shape[len(batch_shape) :]) != (2, filter_length) or any(
        size not in (1, full) for size, full in zip(shape, batch_shape, strict=False)
    ):
        raise ValueError(
            f"taps must broadcast to the shape {(*batch_shape, 2, filter_length)}, got {shape}"
        )


def describe(
    direction: _native.Direction,
    dtype: torch.dtype,
    signal_shape: Sizes,
    strides: Sequence[Sizes],
    order: Sizes,
    cascade: Cascade,
    tap_layouts: Sequence[Layout],
    aligned: bool = False,
) -> _native.Problem:
    """``strides`` are the signal's and then each band's. Tap tensors are dense along (2, F)."""
    batch_axes = [axis for axis in range(len(signal_shape)) if axis not in cascade.axes]
    batch_shape = tuple(signal_shape[axis] for axis in batch_axes)
    if dtype.is_complex:
        # The two parts become a last, untransformed axis.
        order = (*order, len(signal_shape))
        signal_shape = (*signal_shape, 2)
        strides = [(*(2 * stride for stride in each), 1) for each in strides]

    unused_layouts = iter(tap_layouts)
    filters = []
    for axis, mode, filter_length, taps in zip(
        cascade.axes, cascade.modes, cascade.filter_lengths, cascade.taps, strict=True
    ):
        tap_strides = [0] * len(signal_shape)
        if not taps:
            layout = next(unused_layouts)
            _check_taps(layout.shape, batch_shape, filter_length)
            for batch_axis, size, stride in zip(
                batch_axes, layout.shape[:-2], layout.strides, strict=False
            ):
                tap_strides[batch_axis] = stride if size > 1 else 0
        filters.append(_native.AxisFilter(axis, mode, filter_length, taps, tap_strides))

    scalar = SCALAR_TYPES[dtype.to_real()]
    return _native.Problem(
        direction,
        scalar,
        signal_shape,
        filters,
        cascade.levels,
        strides,
        order,
        aligned,
        cascade.start_level,
    )
