"""The extension that the boundary modes stand for, as an array."""

import functools
from typing import Any, Final, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._arguments import arrays, cupy_arrays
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


class _Sides(NamedTuple):
    before: int
    after: int
    mode: int


def pad(x: Array, pad_widths: Any, mode: Mode) -> Array:
    """``x`` extended along every axis as the transforms extend it in ``mode``.

    ``pad_widths`` is one width, one pair ``(before, after)``, or a pair for each axis. They may
    exceed the size of ``x``. Periodization first repeats the last sample of each odd axis, even one
    with widths of 0. The dtype is kept, so integers may wrap around where a mode extrapolates.
    """
    data, code = arrays.as_array("x", x), mode_code(mode)
    if code in _COMPUTING_MODES and data.dtype == (
        torch.bool if isinstance(data, Tensor) else bool
    ):
        raise TypeError(f"x must hold numbers that can be negated in mode {mode!r}, got bool")
    sides = []
    for axis, (before, after) in enumerate(_widths(pad_widths, data.ndim)):
        length = data.shape[axis]
        if length == 0 and before + after > 0 and code != cascade.ZERO:
            raise ValueError(
                f"x must not be empty along axis {axis} in mode {mode!r}, "
                f"got shape {tuple(data.shape)}"
            )
        completion = length % 2 if code == cascade.PERIODIZATION else 0
        # One sample has no mirror image apart from itself.
        is_lone = code in (cascade.REFLECT, cascade.ANTIREFLECT) and length == 1
        sides.append(_Sides(before, after + completion, cascade.CONSTANT if is_lone else code))
    if arrays.is_numpy(data):
        return _pad_array(data, sides)

    tensor = data if isinstance(data, Tensor) else cupy_arrays.to_tensor(data)
    if tensor.is_complex():
        padded = torch.complex(_pad_tensor(tensor.real, sides), _pad_tensor(tensor.imag, sides))
    elif tensor.dtype in _STAND_INS:
        padded = _pad_tensor(tensor.view(_STAND_INS[tensor.dtype]), sides).view(tensor.dtype)
    elif tensor.dtype in (torch.float16, torch.bfloat16) and code in _COMPUTING_MODES:
        padded = _pad_tensor(tensor.float(), sides).to(tensor.dtype)
    else:
        padded = _pad_tensor(tensor, sides)
    return arrays.like(x, [padded])[0]


def _pad_tensor(tensor: Tensor, sides: list[_Sides]) -> Tensor:
    padded = tensor
    for axis, (before, after, mode) in enumerate(sides):
        if before + after > 0:
            border = boundary.border(padded, before, after, mode, axis)
            left, right = border.split_with_sizes([before, after], axis)
            padded = arrays.concatenate([left, padded, right], axis)
    return padded.clone() if padded is tensor else padded


def _pad_array(array: NDArray[Any], sides: list[_Sides]) -> NDArray[Any]:
    """The same rule, written into one new array: tensors would cost many times as much here."""
    pairs = list(zip(sides, array.shape, strict=True))
    padded = np.zeros([side.before + length + side.after for side, length in pairs], array.dtype)
    inner = [slice(side.before, side.before + length) for side, length in pairs]
    padded[tuple(inner)] = array
    parts: list[Any] = [padded.real, padded.imag] if array.dtype.kind == "c" else [padded]
    for axis, (side, length) in enumerate(pairs):
        if side.before + side.after == 0 or side.mode == cascade.ZERO:
            continue
        for part in parts:
            # The earlier axes are complete, and the later ones still have no border.
            lines = part[(..., *inner[axis + 1 :])].swapaxes(axis, -1)
            border = _array_border(lines[..., inner[axis]], side)
            lines[..., : side.before] = border[..., : side.before]
            lines[..., side.before + length :] = border[..., side.before :]
    return padded


def _array_border(lines: NDArray[Any], side: _Sides) -> NDArray[Any]:
    terms = _array_terms(lines.shape[-1], *side)
    if side.mode not in _COMPUTING_MODES:
        return lines[..., terms[0][1]]
    dtype = np.dtype(np.float32) if lines.dtype == np.float16 else lines.dtype
    border = np.zeros((*lines.shape[:-1], side.before + side.after), dtype)
    for weight, index, base in terms:
        samples = lines[..., index].astype(dtype, copy=False)
        if base is not None:
            samples = samples - lines[..., base]
        border += np.where(weight != 0, samples, 0) * weight.astype(dtype)
    return border


@functools.lru_cache(maxsize=64)
def _array_terms(length: int, before: int, after: int, mode: int) -> list[list[Any]]:
    terms = boundary.terms(length, before, after, mode, torch.device("cpu"))
    return [[None if each is None else each.numpy() for each in term] for term in terms]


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
