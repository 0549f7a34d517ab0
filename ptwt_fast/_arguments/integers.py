"""Integer arguments: axes, levels and sizes."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.exceptions import AxisError

from .limits import MAX_AXES, MAX_LEVELS

Axes = tuple[int, ...]


def integer(name: str, value: Any) -> int:
    if type(value) is int:
        return value
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {value!r}") from None


def size(name: str, value: Any) -> int:
    """An integer that may be another tensor's size, which a tracer must be able to follow."""
    if isinstance(value, torch.SymInt) or (torch.jit.is_tracing() and torch.is_tensor(value)):
        return value  # type: ignore[return-value]
    return integer(name, value)


def has_entries(value: Any) -> bool:
    if isinstance(value, (np.ndarray, torch.Tensor)):
        return value.ndim > 0
    return isinstance(value, Iterable)


def sizes(name: str, values: Any) -> tuple[int, ...]:
    if not has_entries(values):
        raise TypeError(f"{name} must be a sequence of integers, got {values!r}")
    return tuple([size(f"each entry of {name}", value) for value in values])


def length_sizes(length: Any) -> tuple[int, ...] | None:
    return None if length is None else (size("length", length),)


def shape_sizes(shape: Any) -> tuple[int, ...] | None:
    return None if shape is None else sizes("shape", shape)


def checked_level(level: Any) -> int | None:
    if level is None:
        return None
    levels = integer("level", level)
    if not 0 <= levels <= MAX_LEVELS:
        raise ValueError(f"level must be between 0 and {MAX_LEVELS}, got {levels}")
    return levels


def axes_tuple(axes: Any) -> Axes | None:
    """One axis or several as a tuple. None stands for all axes, and stays None."""
    if axes is None:
        return None
    if isinstance(axes, (int, str)) or (type(axes) is not tuple and not has_entries(axes)):
        return (integer("axes", axes),)
    return tuple([integer("each entry of axes", axis) for axis in axes])


def fixed_axes(axes: Any, count: int) -> Axes:
    if type(axes) is tuple and len(axes) == count:
        # This is the usual case, and a small call would notice the general way.
        for axis in axes:
            if type(axis) is not int:
                break
        else:
            return axes
    result = axes_tuple(axes)
    if result is None or (type(axes) is not tuple and not has_entries(axes)):
        raise TypeError(f"axes must be a sequence with {count} entries, got {axes!r}")
    if len(result) != count:
        raise ValueError(f"axes must have {count} entries, got {axes!r}")
    return result


def resolve_axes(axes: Axes | None, shape: Sequence[int]) -> Axes:
    """Distinct axes of an array of ``shape``, counted from the front."""
    ndim = len(shape)
    if axes is None:
        axes = tuple(range(ndim))
    if not 1 <= len(axes) <= MAX_AXES:
        raise ValueError(
            f"axes must name 1 to {MAX_AXES} axes, got {axes} for an array of shape {tuple(shape)}"
        )
    for axis in axes:
        if not -ndim <= axis < ndim:
            raise AxisError(f"axis {axis} is out of range for an array of shape {tuple(shape)}")
    resolved = tuple([axis % ndim for axis in axes])
    if len(set(resolved)) != len(resolved):
        raise ValueError(f"axes must be distinct, got {axes} for an array with {ndim} axes")
    return resolved


def max_level(length: int, filter_length: int) -> int:
    """The deepest level at which some coefficient is untouched by the extension."""
    # We compare instead of taking a logarithm, so that compiled code serves every length that has
    # the same answer.
    level = 0
    while (filter_length - 1) * 2 ** (level + 1) <= length:
        level += 1
    return level
