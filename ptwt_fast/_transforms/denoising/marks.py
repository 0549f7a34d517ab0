"""Marks, which are tensors of booleans: how they are made, counted and shrunk.

The transformed axes are the last ones. Where the host can read a tensor without waiting, NumPy
does the work, since it compares and counts many times as fast as torch does on the CPU.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from ..._runtime.torch_private import is_plain

# From this many marks in an instance on, one call of NumPy for each instance is the fastest count.
_LONG_ITEM: Final = 2048


def is_readable(*tensors: Tensor) -> bool:
    return tensors[0].is_cpu and is_plain(*tensors)


def axes_last(values: Tensor, axes: Sequence[int]) -> Tensor:
    return values.permute([*[axis for axis in range(values.ndim) if axis not in axes], *axes])


def compared(left: Tensor, relation: Callable[[Any, Any], Any], right: Tensor | float) -> Tensor:
    """``relation(left, right)``, for one of the comparisons in the module ``operator``."""
    if not (is_readable(left, right) if isinstance(right, Tensor) else is_readable(left)):
        return relation(left, right)  # type: ignore[no-any-return]
    other = right.numpy(force=True) if isinstance(right, Tensor) else right
    return torch.from_numpy(relation(left.numpy(force=True), other))


def may_be_any(marks: Tensor) -> bool:
    """False only if no mark is known to be set. On the CPU, looking saves the work that follows."""
    return not is_readable(marks) or bool(marks.numpy().any())


def may_have_gaps(values: Tensor) -> bool:
    """False only if the values are known to be finite."""
    return not (is_readable(values) and bool(values.sum().isfinite()))


def counted(marks: Tensor, axis_count: int) -> Tensor:
    """The number of marks in each instance."""
    axes = tuple(range(-axis_count, 0))
    if not is_readable(marks):
        return marks.sum(axes)
    array, size = marks.numpy(), math.prod(marks.shape[-axis_count:])
    if size < _LONG_ITEM:
        return torch.from_numpy(np.asarray(np.count_nonzero(array, axes), np.int64))
    counts = [np.count_nonzero(instance) for instance in array.reshape(-1, size)]
    return torch.from_numpy(np.array(counts, np.int64).reshape(array.shape[:-axis_count]))


def eroded(marks: Tensor, widths: Sequence[int]) -> Tensor:
    """The marks that lie in the middle of a box full of marks, which wraps around the ends."""
    for axis, wanted in enumerate(widths, -len(widths)):
        # A mark stays if the ``width`` places up to it all have one. Each step doubles the width.
        width = 1
        while width < wanted:
            step = min(width, wanted - width)
            marks = marks & marks.roll(step, axis)
            width += step
        if wanted > 1:
            marks = marks.roll(-(wanted // 2), axis)
    return marks
