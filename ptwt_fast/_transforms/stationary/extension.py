"""The map that extends a signal by a mode, and its transpose, which folds the margins back.

A stationary transform that does not wrap extends its signal once, by as much as all its levels
read. It then wraps the longer signal, and crops the bands to the results that the wrapping missed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final, NamedTuple, Self

import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._arguments import memory, modes
from ..._arguments.arrays import Array
from ..._arguments.modes import Modes, mode_code
from ..._arguments.operands import run_on
from ..._arguments.per_axis import per_axis
from ..._cascade import boundary
from ..._cascade.reference.form import as_result
from ..._ops.library import register
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime.cpu import CpuBackend
from ..._runtime.dtypes import DTYPES, widened
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.routing import chosen_backend
from ..._runtime.strides import result_format
from .native import prepare_extension
from .selection import resized
from .succession import in_succession

# Without decimation, these two modes are the same.
WRAPPING: Final = (modes.PERIODIC, modes.PERIODIZATION)
# The kernels move whole vectors if the margins are multiples of this.
_VECTOR: Final = 4


class Margins(NamedTuple):
    axis: int
    mode: int
    before: int
    after: int


def mode_codes(mode: Modes, axis_count: int) -> tuple[int, ...]:
    return tuple([mode_code(each) for each in per_axis("mode", mode, axis_count)])


def margins_for(axis: int, mode: int, length: int, before: int, after: int) -> Margins:
    """Margins with which a signal that wraps has the mode's values so far beyond its ends."""
    if mode in WRAPPING:
        return Margins(axis, mode, 0, 0)
    is_whole_sample = mode in (modes.REFLECT, modes.ANTIREFLECT)
    if is_whole_sample and length < 2:
        raise ValueError(
            f"mode 'reflect' or 'antireflect' needs at least 2 samples, but data has {length} "
            f"along axis {axis}"
        )
    # A mirrored signal repeats, so one period serves any level. But a traced program should not be
    # tied to one length.
    is_traced = torch.compiler.is_compiling() or type(length) is not int
    if mode in (modes.SYMMETRIC, modes.ANTISYMMETRIC, modes.REFLECT) and not is_traced:
        mirrored = length - 2 * is_whole_sample
        if before + after >= mirrored:
            return Margins(axis, mode, 0, mirrored)
    return Margins(axis, mode, before + -before % _VECTOR, after + -after % _VECTOR)


def extensions(
    shape: tuple[int, ...], all_margins: Sequence[Margins], choice: str
) -> tuple[list[Map], tuple[int, ...]]:
    """The maps that give a signal its margins, one axis after another, and the shape they make."""
    maps: list[Map] = []
    for margins in all_margins:
        if width := margins.before + margins.after:
            maps.append(ExtensionMap(True, margins, shape, choice))
            shape = resized(shape, [margins.axis], [width], 1)
    return maps, shape


def check_room(signal: Array, shape: tuple[int, ...]) -> None:
    """Refuses to extend an operand to a shape that no memory holds."""
    count = 1
    for size in shape:
        count = count * size
    memory.check_result(
        count,
        signal,
        lambda: (
            f"level is too high for this mode, which would extend the data to the shape {shape}"
        ),
    )


def with_margins(signal: Array, all_margins: Sequence[Margins]) -> Array:
    """An operand, extended along some axes. It is the same object if all margins are empty."""
    maps, shape = extensions(signal.shape, all_margins, chosen_backend())
    if not maps:
        return signal
    check_room(signal, shape)
    return run_on(signal, in_succession(maps), [signal])[0]


@register
@dataclass(eq=False)
class ExtensionMap(Map):
    """Going down it extends one axis of the signal, and going up it folds the margins back."""

    schema = (
        "swt_extend(Tensor data, bool is_down, int axis, int mode, int before, int after, "
        "str backend) -> Tensor"
    )

    is_down: bool
    margins: Margins
    signal_shape: tuple[int, ...]
    choice: str

    def reference(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        axis, mode, before, after = self.margins

        def extend(signal: Tensor) -> Tensor:
            outside = boundary.margins(signal, before, after, mode, axis)
            left, right = outside.split([before, after], axis)
            return torch.cat([left, signal, right], axis)

        def fold(whole: Tensor) -> Tensor:
            signal = boundary.fold(whole.movedim(axis, 0), before, self.signal_shape[axis], mode)
            return signal.movedim(0, axis)

        return [_of_each_part(extend if self.is_down else fold, data[0])]

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute | None:
        return backend.prepare(prepare_extension, (self.is_down, *self.margins), data)

    def on_arrays(self, backend: CpuBackend, data: list[NDArray[Any]], /) -> list[NDArray[Any]]:
        return backend.execute_on_arrays(prepare_extension, (self.is_down, *self.margins), data)

    def data_shapes(self) -> Shapes:
        return [self._shape(is_extended=not self.is_down)]

    def result_shapes(self) -> Shapes:
        return [self._shape(is_extended=self.is_down)]

    def data_gradient(self, gradients: Tensors, extras: Tensors, /) -> Application:
        return replace(self, is_down=not self.is_down), gradients, ()

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        (first,), shape = data, self._shape(is_extended=self.is_down)
        layout = result_format(first)
        return [torch.empty(shape, dtype=first.dtype, device=first.device, memory_format=layout)]

    def batched(self, size: int) -> Self:
        margins = self.margins._replace(axis=self.margins.axis + 1)
        return type(self)(self.is_down, margins, (size, *self.signal_shape), self.choice)

    def batch_axes(self) -> tuple[Sequence[int], Sequence[int]]:
        axes = [axis for axis in range(len(self.signal_shape)) if axis != self.margins.axis]
        return axes, axes

    def with_batch_of(self, data: Tensor) -> Self:
        shape, axis = list(data.shape), self.margins.axis
        shape[axis] = self.signal_shape[axis]
        return replace(self, signal_shape=tuple(shape))

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        data, is_down, axis, mode, before, after, choice = arguments
        if data.dtype not in DTYPES:
            raise TypeError(f"the data's dtype must be one of {DTYPES}, got {data.dtype}")
        held = 0 if is_down else before + after
        if not (
            0 <= axis < data.ndim
            and modes.ZERO <= mode <= modes.ANTIREFLECT
            and mode not in WRAPPING
            and min(before, after) >= 0
            and data.shape[axis] - held >= 1 + (mode in (modes.REFLECT, modes.ANTIREFLECT))
        ):
            raise ValueError(
                f"{axis=}, {mode=}, {before=} and {after=} are not the margins of a tensor of "
                f"shape {tuple(data.shape)}"
            )
        shape = resized(data.shape, [axis], [held], -1)
        return cls(is_down, Margins(axis, mode, before, after), shape, choice), [data], ()

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        return data[0], self.is_down, *self.margins, self.choice

    def _shape(self, *, is_extended: bool) -> tuple[int, ...]:
        axis, _, before, after = self.margins
        return resized(self.signal_shape, [axis], [before + after], int(is_extended))


def _of_each_part(function: Callable[[Tensor], Tensor], data: Tensor) -> Tensor:
    if data.is_complex():
        return as_result(torch.complex(function(data.real), function(data.imag)), data)
    return as_result(function(widened(data)), data)
