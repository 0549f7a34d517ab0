"""The three maps of the decimated transform.

For one level along one axis, the inner product of ``bands`` with ``down(signal, taps)`` is linear
in each of the three. Down, up and correlate are its derivatives by the bands, the signal and the
taps, so each one's gradients are the other two, to any order.

Exported programs store the operators' names and schemas, which therefore never change.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from .._ops import library
from .._ops.map import Call, Map, Run, Tensors
from .._runtime.dtypes import Kernels, accumulation_dtype, result_format
from .._runtime.plans import DirectedCascade
from . import axis_levels, schema
from .cascade import Cascade, band_shapes


class _CascadeMap:
    def __init__(self, cascade: Cascade, signal_shape: Sequence[int], backend: str) -> None:
        self.cascade = cascade
        self.signal_shape = signal_shape
        self.backend = backend

    @property
    def axes(self) -> tuple[int, ...]:
        return self.cascade.axes

    def is_bilinear(self) -> bool:
        return self.cascade.levels == 1 and len(self.cascade.axes) == 1

    def left_shapes(self) -> Sequence[Sequence[int]]:
        return [self.signal_shape]

    def with_batch_of(self, data: Tensor) -> Self:
        shape = list(data.shape)
        for axis in self.axes:
            shape[axis] = self.signal_shape[axis]
        return type(self)(self.cascade, tuple(shape), self.backend)

    def _batched_geometry(self, size: int) -> tuple[Cascade, tuple[int, ...]]:
        axes = tuple(axis + 1 for axis in self.cascade.axes)
        return self.cascade._replace(axes=axes), (size, *self.signal_shape)

    def _down(self, signal: Tensors, taps: Tensors) -> Call:
        return Down(self.cascade, self.signal_shape, self.backend), signal, taps

    def _up(self, bands: Tensors, taps: Tensors) -> Call:
        return Up(self.cascade, self.signal_shape, self.backend), bands, taps

    def _correlate(self, signal: Tensors, bands: Tensors, taps: Tensors) -> Call:
        return (
            Correlate(self.cascade, self.signal_shape, self.backend, taps[0].shape),
            signal,
            bands,
        )


class Down(_CascadeMap):
    """[signal], tap tensors -> bands."""

    schema: ClassVar[str] = (
        f"dwt_down(Tensor signal, Tensor[] tap_tensors, {schema.CASCADE}, str backend) -> Tensor[]"
    )

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Call:
        signal, taps, *flat_cascade, backend = arguments
        cascade = schema.read_cascade(signal, signal.shape, taps, *flat_cascade)
        return cls(cascade, signal.shape, backend), [signal], taps

    def call_operator(self, left: Tensors, right: Tensors) -> list[Tensor]:
        flat_cascade = schema.write_cascade(self.cascade)
        return list(torch.ops.ptwt_fast.dwt_down.default(*left, right, *flat_cascade, self.backend))

    def call_kernels(self, kernels: Kernels, left: Tensors, right: Tensors) -> list[Tensor]:
        return kernels.down(left[0], self.cascade, right)

    def as_cascade(self) -> DirectedCascade:
        return True, tuple(self.signal_shape), self.cascade

    def result_shapes(self) -> Sequence[Sequence[int]]:
        return band_shapes(self.signal_shape, self.cascade)

    def empty_results(self, left: Tensors) -> list[Tensor]:
        return [_empty_result(shape, left[0]) for shape in self.result_shapes()]

    def batched(self, size: int) -> Map:
        return type(self)(*self._batched_geometry(size), self.backend)

    def left_gradient(self, gradients: Tensors, right: Tensors) -> Call:
        return self._up(gradients, right)

    def right_gradient(self, gradients: Tensors, left: Tensors, right: Tensors) -> Call:
        return self._correlate(left, gradients, right)

    def in_steps(self, run: Run, left: Tensors, right: Tensors) -> list[Tensor]:
        def split(signal: Tensor, step: Cascade, taps: Tensors) -> list[Tensor]:
            return run(type(self)(step, signal.shape, self.backend), [signal], taps)

        return axis_levels.down(split, left[0], self.cascade, right)


class Up(_CascadeMap):
    """Bands, tap tensors -> [signal]. ``lengths`` are the signal's sizes along ``axes``."""

    schema: ClassVar[str] = (
        "dwt_up(Tensor[] bands, SymInt[] lengths, Tensor[] tap_tensors, "
        f"{schema.CASCADE}, str backend) -> Tensor"
    )

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Call:
        bands, lengths, taps, axes, *flat_cascade, backend = arguments
        signal_shape = schema.read_signal_shape(bands, lengths, axes)
        cascade = schema.read_cascade(bands[0], signal_shape, taps, axes, *flat_cascade)
        schema.check_bands(bands, bands[0], band_shapes(signal_shape, cascade))
        return cls(cascade, signal_shape, backend), bands, taps

    def call_operator(self, left: Tensors, right: Tensors) -> list[Tensor]:
        lengths = schema.write_sizes([self.signal_shape[axis] for axis in self.axes])
        arguments = (left, lengths, right, *schema.write_cascade(self.cascade))
        return [torch.ops.ptwt_fast.dwt_up.default(*arguments, self.backend)]

    def call_kernels(self, kernels: Kernels, left: Tensors, right: Tensors) -> list[Tensor]:
        return [kernels.up(left, self.signal_shape, self.cascade, right)]

    def as_cascade(self) -> DirectedCascade:
        return False, tuple(self.signal_shape), self.cascade

    def left_shapes(self) -> Sequence[Sequence[int]]:
        return band_shapes(self.signal_shape, self.cascade)

    def result_shapes(self) -> Sequence[Sequence[int]]:
        return [self.signal_shape]

    def empty_results(self, left: Tensors) -> list[Tensor]:
        return [_empty_result(self.signal_shape, left[0])]

    def batched(self, size: int) -> Map:
        return type(self)(*self._batched_geometry(size), self.backend)

    def left_gradient(self, gradients: Tensors, right: Tensors) -> Call:
        return self._down(gradients, right)

    def right_gradient(self, gradients: Tensors, left: Tensors, right: Tensors) -> Call:
        return self._correlate(gradients, left, right)

    def in_steps(self, run: Run, left: Tensors, right: Tensors) -> list[Tensor]:
        def merge(bands: Tensors, shape: Sequence[int], step: Cascade, taps: Tensors) -> Tensor:
            return run(type(self)(step, shape, self.backend), bands, taps)[0]

        return [axis_levels.up(merge, left, self.signal_shape, self.cascade, right)]


class Correlate(_CascadeMap):
    """[signal], [low, high] -> [tap tensor], for one level along one axis."""

    schema: ClassVar[str] = (
        "dwt_correlate(Tensor signal, Tensor[] bands, SymInt[] taps_shape, int axis, int mode, "
        "str backend) -> Tensor"
    )

    def __init__(
        self, cascade: Cascade, signal_shape: Sequence[int], backend: str, taps_shape: Sequence[int]
    ) -> None:
        super().__init__(cascade, signal_shape, backend)
        self.taps_shape = taps_shape

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Call:
        signal, bands, taps_shape, axis, mode, backend = arguments
        cascade = schema.read_step(signal, taps_shape, axis, mode)
        schema.check_bands(bands, signal, band_shapes(signal.shape, cascade))
        return cls(cascade, signal.shape, backend, tuple(taps_shape)), [signal], bands

    def call_operator(self, left: Tensors, right: Tensors) -> list[Tensor]:
        arguments = (
            *left,
            right,
            schema.write_sizes(self.taps_shape),
            *self.axes,
            *self.cascade.modes,
        )
        return [torch.ops.ptwt_fast.dwt_correlate.default(*arguments, self.backend)]

    def call_kernels(self, kernels: Kernels, left: Tensors, right: Tensors) -> list[Tensor]:
        return [kernels.correlate(left[0], right, self.cascade, self.taps_shape)]

    def as_cascade(self) -> None:
        return None

    def result_shapes(self) -> Sequence[Sequence[int]]:
        return [self.taps_shape]

    def empty_results(self, left: Tensors) -> list[Tensor]:
        return [left[0].new_empty(self.taps_shape, dtype=accumulation_dtype(left[0].dtype))]

    def batched(self, size: int) -> Map:
        return type(self)(*self._batched_geometry(size), self.backend, (size, *self.taps_shape))

    def left_gradient(self, gradients: Tensors, right: Tensors) -> Call:
        return self._up(right, gradients)

    def right_gradient(self, gradients: Tensors, left: Tensors, right: Tensors) -> Call:
        return self._down(left, gradients)

    def in_steps(self, run: Run, left: Tensors, right: Tensors) -> list[Tensor]:
        return run(self, left, right)


def _empty_result(shape: Sequence[int], first_argument: Tensor) -> Tensor:
    return torch.empty(
        shape,
        dtype=first_argument.dtype,
        device=first_argument.device,
        memory_format=result_format(first_argument),
    )


library.register(Down)
library.register(Up)
library.register(Correlate)
