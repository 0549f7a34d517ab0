"""Down and up as convolutions, which is the form that ONNX's runtimes are fast at.

The data is held as ``(items, groups * bands, *lengths)``. A *group* is one index of the last batch
axes, and may have filters of its own. Each convolution filters some of the transformed axes, and so
doubles the bands of every group for each of them, in the order of the flat list.

Only an export takes this form, because torch would run convolutions in TF32 on a GPU.
"""

import math
from collections.abc import Sequence
from typing import Any, Final, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

from ..._arguments import modes
from ..._runtime.dtypes import HALF_TYPES, widened, widest_dtype
from ..._runtime.plans import Tensors
from .. import boundary
from ..cascade import Cascade, band_shapes

# One convolution of a level: the cascade's axes that it filters, and its weight.
_Stage: TypeAlias = tuple[range, Tensor]

_CONVOLUTIONS: Final = (functional.conv1d, functional.conv2d, functional.conv3d)
_TRANSPOSES: Final = (
    functional.conv_transpose1d,
    functional.conv_transpose2d,
    functional.conv_transpose3d,
)
# Up to so many taps in all, one convolution along all axes is faster than one along each.
_MOST_JOINT_TAPS: Final = 16
# A stationary level's margins grow with its dilation, however short the signal is.
_MOST_STATIONARY_LEVELS: Final = 16


def take(data: Tensor, cascade: Cascade, tap_tensors: Tensors) -> bool:
    """Whether convolutions can stand for the cascade. onnxruntime has none for float64."""
    groups = _batch(data, cascade)[_first_own_axis(data, cascade, tap_tensors) :]
    return (
        data.dtype in (torch.float32, *HALF_TYPES)
        and len(cascade.axes) <= len(_CONVOLUTIONS)
        and not torch.is_autocast_enabled(data.device.type)
        and not any(isinstance(size, torch.SymInt) for size in groups)
        and (
            cascade.start_level is None
            or cascade.start_level + cascade.levels <= _MOST_STATIONARY_LEVELS
        )
    )


def down(signal: Tensor, cascade: Cascade, tap_tensors: Tensors) -> list[Tensor]:
    form, count = _Form(signal, cascade, tap_tensors), len(cascade.axes)
    bands = [form.enter(signal)]
    for level in range(cascade.levels):
        data = _level_down(form.stacked(bands[:1]), form.stages, cascade, level)
        bands = form.unstacked(data, 2**count) + bands[1:]
    return [form.leave(band) for band in bands]


def up(
    bands: Tensors, signal_shape: Sequence[int], cascade: Cascade, tap_tensors: Tensors
) -> Tensor:
    form, count = _Form(bands[0], cascade, tap_tensors), len(cascade.axes)
    pending, per_level = [form.enter(band) for band in bands], 2**count
    targets = [*band_shapes(signal_shape, cascade)[per_level :: per_level - 1], signal_shape]
    for level, target in zip(reversed(range(cascade.levels)), targets, strict=True):
        lengths = [target[axis] for axis in cascade.axes]
        data = _level_up(form.stacked(pending[:per_level]), lengths, form.stages, cascade, level)
        pending = form.unstacked(data, 1) + pending[per_level:]
    return form.leave(pending[0])


def split(
    signal: Tensor,
    cascade: Cascade,
    tap_tensors: Tensors,
    numbers: Sequence[int],
    negated: Sequence[bool],
) -> Tensor:
    """One level along the last axes of float32 data, as a stack ``(*batch, bands, *lengths)``.

    Its band i is the level's band ``numbers[i]``, with a minus if ``negated[i]``.
    """
    form = _Form(signal, cascade, tap_tensors)
    data = form.stacked([signal])
    if len(form.stages) == 1:
        data = _level_down(data, _reordered_stage(*form.stages[0], numbers, negated), cascade, 0)
    else:
        data = _reordered(_level_down(data, form.stages, cascade, 0), 1, numbers, negated)
    return data.reshape(*form.batch, len(numbers), *data.shape[2:])


def merge(
    stack: Tensor,
    lengths: Sequence[int],
    cascade: Cascade,
    tap_tensors: Tensors,
    numbers: Sequence[int],
    negated: Sequence[bool],
) -> Tensor:
    """The transpose of ``split``, for a signal with these ``lengths``."""
    rank = cascade.axes[0]
    form = _Form(stack.select(rank, 0), cascade, tap_tensors)
    data = stack.reshape(-1, form.groups * len(numbers), *stack.shape[rank + 1 :])
    if len(stages := form.stages) == 1:
        stages = _reordered_stage(*stages[0], numbers, negated)
    else:
        places = [numbers.index(band) for band in range(len(numbers))]
        data = _reordered(data, 1, places, [negated[i] for i in places])
    return form.unstacked(_level_up(data, lengths, stages, cascade, 0), 1)[0]


def _level_down(data: Tensor, stages: list[_Stage], cascade: Cascade, level: int) -> Tensor:
    convolve = _CONVOLUTIONS[len(cascade.axes) - 1]
    for axes, weight in stages:
        for i in axes:
            data = _with_margins(data, cascade, level, i)
        groups = int(weight.shape[0]) >> len(axes)
        data = convolve(data, weight, groups=groups, **_spacing(cascade, level, axes))
    return data


def _level_up(
    data: Tensor, lengths: Sequence[int], stages: list[_Stage], cascade: Cascade, level: int
) -> Tensor:
    spread = _TRANSPOSES[len(cascade.axes) - 1]
    for axes, weight in reversed(stages):
        cuts = [0] * len(cascade.axes)
        for i in axes:
            data, cuts[i] = _with_band_margins(data, cascade, level, i)
        groups = int(weight.shape[0]) >> len(axes)
        data = spread(data, weight, padding=cuts, groups=groups, **_spacing(cascade, level, axes))
        for i in axes:
            data = _fitted(data, cascade, i, lengths[i])
    return data


def _reordered_stage(
    axes: range, weight: Tensor, numbers: Sequence[int], negated: Sequence[bool]
) -> list[_Stage]:
    """If one convolution makes all bands, their order costs nothing: it is that of its filters."""
    return [(axes, _reordered(weight, 0, numbers, negated))]


def _reordered(
    tensor: Tensor, axis: int, numbers: Sequence[int], negated: Sequence[bool]
) -> Tensor:
    """Changes the order and the signs of the bands of each group, which lie along ``axis``."""
    count, size = len(numbers), int(tensor.shape[axis])
    if list(numbers) != sorted(numbers):
        index = [start + number for start in range(0, size, count) for number in numbers]
        tensor = tensor.index_select(axis, torch.tensor(index, device=tensor.device))
    if any(negated):
        signs = [-1.0 if each else 1.0 for each in negated] * (size // count)
        tensor = tensor * tensor.new_tensor(signs).view(-1, *[1] * (tensor.ndim - 1 - axis))
    return tensor


class _Form:
    """The layout of a call's data, and its ``stages``."""

    def __init__(self, data: Tensor, cascade: Cascade, tap_tensors: Tensors) -> None:
        count, self.dtype, self.batch = len(cascade.axes), data.dtype, _batch(data, cascade)
        self.order = [*(i for i in range(data.ndim) if i not in cascade.axes), *cascade.axes]
        is_joint = count == 1 or math.prod(cascade.filter_lengths) <= _MOST_JOINT_TAPS

        first = _first_own_axis(data, cascade, tap_tensors)
        # onnxruntime filters along one axis of an image faster if the channels are groups.
        if not is_joint and first == len(self.batch) > 1 and type(self.batch[-1]) is int:
            first -= 1
        group_shape = [int(size) for size in self.batch[first:]]
        self.groups = math.prod(group_shape)

        # Products of fixed taps are rounded once, so that those of Haar are exactly a half.
        wide, tensors, filters = widest_dtype(data.device), iter(tap_tensors), []
        for i, (taps, length) in enumerate(zip(cascade.taps, cascade.filter_lengths, strict=True)):
            if taps:
                pair = torch.tensor(taps, dtype=wide, device=data.device).view(2, length)
            else:
                pair = (tensor := next(tensors)).reshape(tensor.shape[first:])
            spread = [length if axis == i else 1 for axis in range(count)]
            filters.append(pair.expand(*group_shape, 2, length).reshape(-1, 1, 2, *spread))

        self.stages: list[_Stage] = []
        for axes in [range(count)] if is_joint else [range(i, i + 1) for i in range(count)]:
            # Every band that the earlier stages made gets the same filters.
            weight = filters[axes[0]].expand(-1, 2 ** axes[0], *[-1] * (count + 1)).flatten(1, 2)
            for i in axes[1:]:
                weight = (weight.unsqueeze(2) * filters[i]).flatten(1, 2)
            self.stages.append((axes, weight.flatten(0, 1).unsqueeze(1).float()))

    def enter(self, tensor: Tensor) -> Tensor:
        return widened(tensor).permute(self.order)

    def leave(self, tensor: Tensor) -> Tensor:
        return tensor.permute([self.order.index(i) for i in range(tensor.ndim)]).to(self.dtype)

    def stacked(self, bands: Tensors) -> Tensor:
        rank = len(self.batch)
        joined = torch.stack(list(bands), rank) if len(bands) > 1 else bands[0]
        return joined.reshape(-1, self.groups * len(bands), *bands[0].shape[rank:])

    def unstacked(self, data: Tensor, count: int) -> list[Tensor]:
        if count == 1:
            return [data.reshape(*self.batch, *data.shape[2:])]
        bands = data.reshape(*self.batch, count, *data.shape[2:])
        return [bands.select(len(self.batch), i) for i in range(count)]


def _batch(data: Tensor, cascade: Cascade) -> list[int]:
    return [size for axis, size in enumerate(data.shape) if axis not in cascade.axes]


def _first_own_axis(data: Tensor, cascade: Cascade, tap_tensors: Tensors) -> int:
    """The first of the batch axes along which the filters differ, or else the count of them."""
    rank = data.ndim - len(cascade.axes)
    differing = [i for taps in tap_tensors for i in range(rank) if taps.shape[i] != 1]
    return min(differing, default=rank)


def _spacing(cascade: Cascade, level: int, axes: range) -> dict[str, Any]:
    name, step = ("stride", 2)
    if cascade.start_level is not None:
        name, step = "dilation", 2 ** (cascade.start_level + level)
    return {name: [step if i in axes else 1 for i in range(len(cascade.axes))]}


def _margins(cascade: Cascade, level: int, i: int) -> tuple[int, int, int]:
    """How far a level reads beyond the two ends of an even signal, and the mode that extends it."""
    length, mode = cascade.filter_lengths[i], cascade.modes[i]
    if cascade.start_level is None:
        margin = length // 2 - 1 if modes.is_periodized(mode) else length - 2
        return margin, margin, mode
    dilation = 2 ** (cascade.start_level + level)
    if mode == modes.ZERO:
        return (length - 1) * dilation, 0, mode
    return (length - 1) // 2 * dilation, length // 2 * dilation, modes.PERIODIC


def _with_margins(data: Tensor, cascade: Cascade, level: int, i: int) -> Tensor:
    left, right, mode = _margins(cascade, level, i)
    length = data.shape[2 + i]
    # An odd signal needs one sample more on the right. One that may be odd gets it too.
    if cascade.start_level is None and not (type(length) is int and length % 2 == 0):
        right += 1
    elif modes.is_periodized(mode):
        mode = modes.PERIODIC
    return _extended(data, 2 + i, left, right, mode)


def _with_band_margins(data: Tensor, cascade: Cascade, level: int, i: int) -> tuple[Tensor, int]:
    """The bands for a transposed convolution, and how much it is to cut off each end.

    Where the signal wraps, wrapping the bands spares the fold, which ONNX has only as a scatter.
    """
    left, right, mode = _margins(cascade, level, i)
    if cascade.start_level is not None:
        return _extended(data, 2 + i, right, left, mode), left + right
    if mode == modes.PERIODIZATION_ZERO:
        wrapped = (left + 1) // 2
        return _extended(data, 2 + i, wrapped, wrapped, modes.PERIODIC), left + 2 * wrapped
    return data, left if mode == modes.ZERO else 0


def _fitted(data: Tensor, cascade: Cascade, i: int, length: int) -> Tensor:
    """The signal of ``length`` in what the transposed convolution has made."""
    left, _, mode = _margins(cascade, 0, i)
    if cascade.start_level is not None:
        return data
    if mode not in (modes.ZERO, modes.PERIODIZATION_ZERO):
        return boundary.fold(data.movedim(2 + i, 0), left, length, mode).movedim(0, 2 + i)
    is_whole = type(length) is int and type(made := data.shape[2 + i]) is int and length == made
    return data if is_whole else data.narrow(2 + i, 0, length)


def _extended(data: Tensor, axis: int, left: int, right: int, mode: int) -> Tensor:
    if left == right == 0:
        return data
    if mode == modes.ZERO:
        return functional.pad(data, [0, 0] * (data.ndim - 1 - axis) + [left, right])

    # Slices are far faster than the general rule's gather. They need a signal that is known to be
    # longer than its margins.
    length = data.shape[axis]
    is_long = type(length) is int and length > max(left, right)
    if is_long and mode == modes.PERIODIC:
        before, after = data.narrow(axis, length - left, left), data.narrow(axis, 0, right)
    elif is_long and mode in (modes.SYMMETRIC, modes.REFLECT):
        edge = int(mode == modes.REFLECT)
        before = data.narrow(axis, edge, left).flip(axis)
        after = data.narrow(axis, length - edge - right, right).flip(axis)
    else:
        margins = boundary.margins(data, left, right, mode, axis)
        before, after = margins.narrow(axis, 0, left), margins.narrow(axis, left, right)
    return torch.cat([before, data, after] if left else [data, after], axis)
