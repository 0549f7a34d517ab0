"""The extension that the boundary modes stand for, as an array."""

from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from .._arguments import arrays
from .._arguments.arrays import Array
from .._arguments.integers import has_entries, size
from .._arguments.modes import Mode, mode_code
from .._backends import boundary, cascade

_COMPUTING_MODES: Final = (cascade.SMOOTH, cascade.ANTISYMMETRIC, cascade.ANTIREFLECT)
# Dtypes without arithmetic in torch, and those with the same bits, which wrap around alike.
_STAND_INS: Final = {
    torch.bool: torch.uint8,
    torch.uint16: torch.int16,
    torch.uint32: torch.int32,
    torch.uint64: torch.int64,
}


def pad(x: Array, pad_widths: Any, mode: Mode) -> Array:
    """``x`` extended along every axis as the transforms extend it in ``mode``.

    ``pad_widths`` is one width, one pair ``(before, after)``, or a pair for each axis. They may
    exceed the size of ``x``. Periodization first repeats the last sample of each odd axis, even one
    with widths of 0. The dtype is kept, so integers may wrap around where a mode extrapolates.
    """
    tensor, code = arrays.as_tensor("x", x), mode_code(mode)
    widths = _widths(pad_widths, tensor.ndim)
    if tensor.dtype == torch.bool and code in _COMPUTING_MODES:
        raise TypeError(f"x must hold numbers that can be negated in mode {mode!r}, got bool")
    for axis, (before, after) in enumerate(widths):
        if tensor.shape[axis] == 0 and before + after > 0 and code != cascade.ZERO:
            raise ValueError(
                f"x must not be empty along axis {axis} in mode {mode!r}, "
                f"got shape {tuple(tensor.shape)}"
            )

    if tensor.is_complex():
        padded = torch.complex(_pad(tensor.real, widths, code), _pad(tensor.imag, widths, code))
    elif tensor.dtype in _STAND_INS:
        padded = _pad(tensor.view(_STAND_INS[tensor.dtype]), widths, code).view(tensor.dtype)
    else:
        padded = _pad(tensor, widths, code)
    return arrays.like(x, [padded])[0]


def _pad(tensor: Tensor, widths: list[tuple[int, int]], mode: int) -> Tensor:
    is_half = tensor.dtype in (torch.float16, torch.bfloat16)
    padded = tensor.float() if is_half and mode in _COMPUTING_MODES else tensor
    for axis, (before, after) in enumerate(widths):
        length = padded.shape[axis]
        if mode == cascade.PERIODIZATION:
            after = after + length % 2
        if before + after == 0:
            continue
        # One sample has no mirror image apart from itself.
        is_lone = mode in (cascade.REFLECT, cascade.ANTIREFLECT) and length == 1
        rule = cascade.CONSTANT if is_lone else mode
        border = boundary.border(padded.transpose(0, axis), before, after, rule).transpose(0, axis)
        sides = border.split_with_sizes([before, after], axis)
        padded = torch.cat([sides[0], padded, sides[1]], axis)
    return padded.to(tensor.dtype, copy=padded is tensor)


def _widths(pad_widths: Any, ndim: int) -> list[tuple[int, int]]:
    """What NumPy's broadcasting to (ndim, 2) gives, but in a way that a compiler can follow."""
    given = _listed(pad_widths)
    is_nested = len(given) > 0 and all([has_entries(entry) for entry in given])
    pairs = [_listed(entry) for entry in given] if is_nested else [given]
    if len(pairs) not in (1, ndim) or any([len(pair) not in (1, 2) for pair in pairs]):
        raise ValueError(
            f"pad_widths must be a width, a pair, or a pair for each of the {ndim} axes, "
            f"got {pad_widths!r}"
        )
    widths = [(_width(pair[0]), _width(pair[-1])) for pair in pairs]
    return widths * ndim if len(widths) == 1 else widths


def _listed(value: Any) -> list[Any]:
    return list(value) if has_entries(value) else [value]


def _width(value: Any) -> int:
    is_float = isinstance(value, (float, np.floating))
    width = round(value) if is_float else size("each entry of pad_widths", value)
    if width < 0:
        raise ValueError(f"pad_widths must not be negative, got {value}")
    return width
