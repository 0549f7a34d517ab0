"""The three maps of the decimated transform.

For one level along one axis, the inner product of ``bands`` with ``down(signal, taps)`` is linear
in each of the three. Down, up and correlate are its derivatives by the bands, the signal and the
taps. So the gradients of each are the other two, to any order. The first derivatives of a whole
cascade take a shorter way, that of ``gradients.py``.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import torch
from numpy.typing import NDArray
from torch import Tensor

from .._ops.dispatch import run
from .._ops.library import register, write_sizes
from .._ops.map import Map, Shapes
from .._ops.operation import Application
from .._runtime.cpu import CpuBackend
from .._runtime.dtypes import accumulation_dtype
from .._runtime.plans import Backend, Compute, Tensors
from .._runtime.strides import Sizes, result_format
from . import axis_levels, reference
from .cascade import Cascade, band_shapes
from .gradients import DOWN, NEITHER, UP, TapGradients
from .native import prepare_cascade, prepare_correlation, prepare_with_taps
from .schema import (
    CASCADE,
    check_bands,
    read_axis_level,
    read_cascade,
    read_signal_shape,
    write_cascade,
)


@dataclass(eq=False)
class CascadeMap(Map):
    """The data is the signal or the flat list of bands, and the extras are the tap tensors."""

    is_down: ClassVar[bool]
    has_joint_gradients = True

    cascade: Cascade
    signal_shape: tuple[int, ...]
    choice: str

    def key(self) -> tuple[Any, ...]:
        # This is the default, spelt out because that is faster, and these calls may be tiny.
        return type(self), self.cascade, self.signal_shape, self.choice

    def native(self, backend: Backend, data: Tensors, taps: Tensors, /) -> Compute | None:
        description = self.is_down, self.signal_shape, self.cascade
        return prepare_with_taps(backend, prepare_cascade, description, data, taps)

    def on_arrays(self, backend: CpuBackend, data: list[NDArray[Any]], /) -> list[NDArray[Any]]:
        description = self.is_down, self.signal_shape, self.cascade
        return backend.execute_on_arrays(prepare_cascade, description, data)

    def is_bilinear(self) -> bool:
        # With more levels or axes, the taps are applied more than once.
        return self.cascade.levels == 1 and len(self.cascade.axes) == 1

    def data_shapes(self) -> Shapes:
        return [self.signal_shape] if self.is_down else band_shapes(self.signal_shape, self.cascade)

    def result_shapes(self) -> Shapes:
        return band_shapes(self.signal_shape, self.cascade) if self.is_down else [self.signal_shape]

    def data_gradient(self, gradients: Tensors, taps: Tensors, /) -> Application:
        return self._up() if self.is_down else self._down(), gradients, taps

    def extras_gradient(self, gradients: Tensors, data: Tensors, taps: Tensors, /) -> Application:
        signal, bands = (data, gradients) if self.is_down else (gradients, data)
        return self._correlate(taps[0].shape), signal, bands

    def joint_gradients(
        self, gradients: Tensors, data: Tensors, taps: Tensors, with_data: bool, /
    ) -> tuple[Tensors, Tensors]:
        wanted = NEITHER if not with_data else UP if self.is_down else DOWN
        job = TapGradients(self.cascade, tuple([each.shape for each in taps]), wanted, self.choice)
        operands = (*data, *gradients) if self.is_down else (*gradients, *data)
        # If these gradients will be differentiated, composing them now saves doing the work twice.
        results = (
            job.compose(operands, taps) if torch.is_grad_enabled() else run(job, operands, taps)
        )
        return results[len(taps) :], results[: len(taps)]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        dtype, device, memory_format = data[0].dtype, data[0].device, result_format(data[0])
        return [
            torch.empty(shape, dtype=dtype, device=device, memory_format=memory_format)
            for shape in self.result_shapes()
        ]

    def batched(self, size: int) -> Self:
        cascade = self.cascade._replace(axes=tuple(axis + 1 for axis in self.cascade.axes))
        return replace(self, cascade=cascade, signal_shape=(size, *self.signal_shape))

    def batch_axes(self) -> tuple[Sequence[int], Sequence[int]]:
        axes = [axis for axis in range(len(self.signal_shape)) if axis not in self.cascade.axes]
        return axes, axes

    def with_batch_of(self, data: Tensor) -> Self:
        shape = list(data.shape)
        for axis in self.cascade.axes:
            shape[axis] = self.signal_shape[axis]
        return type(self)(self.cascade, tuple(shape), self.choice)

    # The three maps of this cascade. The stationary maps put their own in their place.

    def _down(self) -> Map:
        return DwtDown(self.cascade, self.signal_shape, self.choice)

    def _up(self) -> Map:
        return DwtUp(self.cascade, self.signal_shape, self.choice)

    def _correlate(self, taps_shape: tuple[int, ...]) -> Map:
        return DwtCorrelate(self.cascade, self.signal_shape, self.choice, taps_shape)


@register
class DwtDown(CascadeMap):
    """Takes the signal to its bands."""

    schema = f"dwt_down(Tensor signal, Tensor[] tap_tensors, {CASCADE}, str backend) -> Tensor[]"
    is_down = True

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, taps, *flat_cascade, choice = arguments
        cascade = read_cascade(signal, signal.shape, taps, *flat_cascade)
        return cls(cascade, signal.shape, choice), [signal], taps

    def to_arguments(self, data: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        return data[0], taps, *write_cascade(self.cascade), self.choice

    def reference(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        return reference.down(data[0], self.cascade, taps)

    def compose(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        def split(signal: Tensor, axis_level: Cascade, taps: Tensors) -> list[Tensor]:
            return run(type(self)(axis_level, signal.shape, self.choice), [signal], taps)

        return axis_levels.down(split, data[0], self.cascade, taps)


@register
class DwtUp(CascadeMap):
    """Takes the bands to the signal. The operator's ``lengths`` are its sizes along ``axes``."""

    schema = (
        "dwt_up(Tensor[] bands, SymInt[] lengths, Tensor[] tap_tensors, "
        f"{CASCADE}, str backend) -> Tensor"
    )
    is_down = False

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        bands, lengths, taps, axes, *flat_cascade, choice = arguments
        signal_shape = read_signal_shape(bands, lengths, axes)
        cascade = read_cascade(bands[0], signal_shape, taps, axes, *flat_cascade)
        check_bands(bands, bands[0], band_shapes(signal_shape, cascade))
        return cls(cascade, signal_shape, choice), bands, taps

    def to_arguments(self, bands: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        lengths = write_sizes([self.signal_shape[axis] for axis in self.cascade.axes])
        return bands, lengths, taps, *write_cascade(self.cascade), self.choice

    def reference(self, bands: Tensors, taps: Tensors, /) -> list[Tensor]:
        return [reference.up(bands, self.signal_shape, self.cascade, taps)]

    def compose(self, bands: Tensors, taps: Tensors, /) -> list[Tensor]:
        def merge(pair: Tensors, shape: Sizes, axis_level: Cascade, taps: Tensors) -> Tensor:
            return run(type(self)(axis_level, shape, self.choice), pair, taps)[0]

        return [axis_levels.up(merge, bands, self.signal_shape, self.cascade, taps)]


@register
@dataclass(eq=False)
class DwtCorrelate(CascadeMap):
    """The gradient of the taps of one level along one axis. Its extras are the two bands.

    ``result[..., b, j]`` is the sum of ``Re(conj(bands[b][k]) * e[2 * k + shift + j])`` over k, and
    over the batch axes along which ``taps_shape`` has size 1. See cascade.py for the symbols.
    """

    schema = (
        "dwt_correlate(Tensor signal, Tensor[] bands, SymInt[] taps_shape, int axis, int mode, "
        "str backend) -> Tensor"
    )
    is_down = True  # its data is the signal
    has_joint_gradients = False

    taps_shape: tuple[int, ...]

    def key(self) -> tuple[Any, ...]:
        return *super().key(), self.taps_shape

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, bands, taps_shape, axis, mode, choice = arguments
        cascade = read_axis_level(signal, taps_shape, axis, mode)
        check_bands(bands, signal, band_shapes(signal.shape, cascade))
        return cls(cascade, signal.shape, choice, tuple(taps_shape)), [signal], bands

    def to_arguments(self, data: Tensors, bands: Tensors, /) -> tuple[Any, ...]:
        axis, mode = self.cascade.axes[0], self.cascade.modes[0]
        return data[0], bands, write_sizes(self.taps_shape), axis, mode, self.choice

    def reference(self, data: Tensors, bands: Tensors, /) -> list[Tensor]:
        return [reference.correlate(data[0], bands, self.cascade, self.taps_shape)]

    def native(self, backend: Backend, data: Tensors, bands: Tensors, /) -> Compute | None:
        # The plan takes the bands before its result, so to the back end they are data too.
        sums = backend.prepare(
            prepare_correlation, (self.cascade, self.taps_shape), (*data, *bands)
        )
        assert sums is not None
        return lambda data, bands: [sums((*data, *bands), ())[0].sum(0)]

    def result_shapes(self) -> Shapes:
        return [self.taps_shape]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [data[0].new_empty(self.taps_shape, dtype=accumulation_dtype(data[0].dtype))]

    def batched(self, size: int) -> Self:
        return replace(super().batched(size), taps_shape=(size, *self.taps_shape))

    def data_gradient(self, gradients: Tensors, bands: Tensors, /) -> Application:
        return self._up(), bands, gradients

    def extras_gradient(self, gradients: Tensors, data: Tensors, bands: Tensors, /) -> Application:
        return self._down(), data, gradients
