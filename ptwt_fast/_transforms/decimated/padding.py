"""The extension that the boundary modes stand for, as an array."""

import math
from typing import Any, Final, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._arguments import arrays, cupy_arrays, memory, modes
from ..._arguments.arrays import Array
from ..._arguments.integers import has_entries, size
from ..._arguments.modes import Mode, mode_code
from ..._cascade import boundary
from ..._runtime.torch_private import may_skip_dispatcher

_COMPUTING_MODES: Final = (modes.SMOOTH, modes.ANTISYMMETRIC, modes.ANTIREFLECT)
# Up to this width, gathering a tensor's margins takes fewer operations than copying slices does.
# Beyond it, the gather's indices would cost many times the time and memory of the result.
_WIDEST_GATHER: Final = 4096
# torch has no arithmetic for the keys. The values have the same bits, and wrap around alike.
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
    with widths of 0. The dtype is kept, but in the modes that negate or extrapolate, integers
    become int64 (and uint64 becomes float64), so that they do not wrap around.
    """
    data, code = arrays.as_array("x", x), mode_code(mode)
    if code in _COMPUTING_MODES and data.dtype == (
        torch.bool if isinstance(data, Tensor) else bool
    ):
        raise TypeError(f"x must hold numbers that can be negated in mode {mode!r}, got bool")
    if code in _COMPUTING_MODES:
        data = _with_room(data)
    sides = []
    for axis, (before, after) in enumerate(_widths(pad_widths, data.ndim)):
        length = data.shape[axis]
        if length == 0 and before + after > 0 and code != modes.ZERO:
            raise ValueError(
                f"x must not be empty along axis {axis} in mode {mode!r}, "
                f"got shape {tuple(data.shape)}"
            )
        completion = length % 2 if code == modes.PERIODIZATION else 0
        # One sample has no mirror image apart from itself.
        is_lone = code in (modes.REFLECT, modes.ANTIREFLECT) and length == 1
        sides.append(_Sides(before, after + completion, modes.CONSTANT if is_lone else code))
    shape = [side.before + n + side.after for side, n in zip(sides, data.shape, strict=True)]
    memory.check_result(math.prod(shape), data, lambda: f"pad_widths asks for the shape {shape}")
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


def _with_room(data: Array) -> Array:
    """Integers in a dtype that also holds their negatives and their differences."""
    if not isinstance(data, Tensor):
        is_integer = data.dtype.kind in "iu"
        return data.astype(np.result_type(data.dtype, np.int64), copy=False) if is_integer else data
    if data.is_floating_point() or data.is_complex():
        return data
    return data.double() if data.dtype == torch.uint64 else data.long()


def _pad_tensor(tensor: Tensor, sides: list[_Sides]) -> Tensor:
    padded = tensor
    for axis, side in enumerate(sides):
        before, after, mode = side
        if _is_wide(padded, side):
            shape = list(padded.shape)
            shape[axis] += before + after
            padded, signal = padded.new_zeros(shape), padded
            padded.narrow(axis, before, signal.shape[axis]).copy_(signal)
            _fill(padded.swapaxes(axis, -1), side)
        elif before + after > 0:
            margins = boundary.margins(padded, before, after, mode, axis)
            left, right = margins.split_with_sizes([before, after], axis)
            padded = arrays.concatenate([left, padded, right], axis)
    return padded.clone() if padded is tensor else padded


def _is_wide(tensor: Tensor, side: _Sides) -> bool:
    # The number of copies depends on the sizes, which traced code should not be tied to.
    is_eager = not torch.compiler.is_compiling() and may_skip_dispatcher([tensor])
    return is_eager and side.before + side.after > _WIDEST_GATHER


def _pad_array(array: NDArray[Any], sides: list[_Sides]) -> NDArray[Any]:
    if array.dtype == np.float16 and any(side.mode in _COMPUTING_MODES for side in sides):
        return _pad_array(array.astype(np.float32), sides).astype(np.float16)
    pairs = list(zip(sides, array.shape, strict=True))
    padded = np.zeros([side.before + length + side.after for side, length in pairs], array.dtype)
    inner: list[Any] = [slice(side.before, side.before + length) for side, length in pairs]
    padded[tuple(inner)] = array
    for axis, side in enumerate(sides):
        # The earlier axes are complete, and the later ones still have no margins.
        _fill(padded[(..., *inner[axis + 1 :])].swapaxes(axis, -1), side)
    return padded


def _fill(lines: Array, side: _Sides) -> None:
    """Writes the margins of lines that hold zeros around the signal, along their last axis.

    The values are those of ``boundary.terms``, but come from copies of slices, without an index for
    each sample: beyond its first mirror image, every mode repeats itself, perhaps with a rise.
    """
    before, after, mode = side
    if before + after == 0 or mode == modes.ZERO:
        return
    start, end = before, lines.shape[-1] - after
    first, last = lines[..., start : start + 1], lines[..., end - 1 : end]
    period = end - start
    rises: tuple[Array, Array] = (None, None)
    if mode == modes.PERIODIZATION and period % 2:
        lines[..., end : end + 1] = last
        end, period = end + 1, period + 1
    elif mode == modes.SMOOTH and period > 1:
        second, last_but_one = lines[..., start + 1 : start + 2], lines[..., end - 2 : end - 1]
        period, rises = 1, (first - second, last - last_but_one)
    elif mode in (modes.CONSTANT, modes.SMOOTH):
        period = 1
    elif mode not in (modes.PERIODIC, modes.PERIODIZATION):
        # The two reflecting modes do not repeat the sample at the edge.
        skip = int(mode in (modes.REFLECT, modes.ANTIREFLECT))
        image = period - skip
        left, right = min(before, image), min(after, image)
        head = lines[..., start + skip : start + skip + left]
        lines[..., start - left : start] = _mirrored(head, first, mode)
        tail = lines[..., end - skip - right : end - skip]
        lines[..., end : end + right] = _mirrored(tail, last, mode)
        start, end, period = start - left, end + right, 2 * image
        if mode == modes.ANTIREFLECT:
            rises = ((first - last) + (first - last), (last - first) + (last - first))
    _repeat(lines, start, -period, rises[0])
    _repeat(lines, end, period, rises[1])


def _mirrored(samples: Array, edge: Array, mode: int) -> Array:
    image = samples.flip(-1) if isinstance(samples, Tensor) else samples[..., ::-1]
    if mode == modes.ANTIREFLECT:
        return edge - (image - edge)
    return -image if mode == modes.ANTISYMMETRIC else image


def _repeat(lines: Array, place: int, shift: int, rise: Array | None) -> None:
    """Fills the lines from ``place`` to their end, or for a negative ``shift`` to their start.

    Each sample is the one ``shift`` places earlier, plus ``rise``. Both double with every copy.
    """
    while (reached := min(max(place + shift, 0), lines.shape[-1])) != place:
        low, high = sorted([place, reached])
        source = lines[..., low - shift : high - shift]
        lines[..., low:high] = source if rise is None else source + rise
        place, shift = reached, 2 * shift
        rise = None if rise is None else rise + rise


def _widths(pad_widths: Any, ndim: int) -> list[tuple[int, int]]:
    """Broadcasts the widths to (ndim, 2) as NumPy does, but in a way that a compiler can follow."""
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
