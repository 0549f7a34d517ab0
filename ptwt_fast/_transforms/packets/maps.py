"""The two maps of the packet transform, each of which is the other's gradient.

Taps that need gradients take the maps of the decimated transform instead, a level at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Final, Self

import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._cascade import reference as cascade_reference
from ..._cascade.cascade import Cascade
from ..._cascade.maps import DwtDown, DwtUp
from ..._cascade.schema import CASCADE, check_bands, read_cascade, write_cascade
from ..._ops.dispatch import run
from ..._ops.library import register, write_sizes
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime.cpu import CpuBackend
from ..._runtime.plans import Backend, Compute, Tensors
from . import convolutions, native, reference
from .orders import read_order
from .reference import Packets, down_by_levels, result_order, stacked_shape, up_by_levels

_SHARED: Final = f"Tensor[] tap_tensors, {CASCADE}, int band_axis, str order, str backend"


@dataclass(eq=False)
class _PacketMap(Map):
    """The data is the signal or the stacked bands, and the extras are the tap tensors."""

    is_down: ClassVar[bool]

    packets: Packets
    signal_shape: tuple[int, ...]
    choice: str

    def native(self, backend: Backend, data: Tensors, taps: Tensors, /) -> Compute | None:
        return native.transform(
            backend, data[0], self.signal_shape, self.packets, taps, self.is_down
        )

    def on_arrays(self, backend: CpuBackend, data: list[NDArray[Any]], /) -> list[NDArray[Any]]:
        description = self.is_down, self.signal_shape, self.packets, False
        return backend.execute_on_arrays(native.prepare_packets, description, data)

    def data_shapes(self) -> Shapes:
        return [self._shape(stacked=not self.is_down)]

    def result_shapes(self) -> Shapes:
        return [self._shape(stacked=self.is_down)]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        shape, (first,) = self._shape(stacked=self.is_down), data
        order = list(result_order(first, self.packets, is_down=self.is_down))
        return [torch.empty_permuted(shape, order, dtype=first.dtype, device=first.device)]

    def data_gradient(self, gradients: Tensors, taps: Tensors, /) -> Application:
        transpose = PacketsUp if self.is_down else PacketsDown
        return transpose(self.packets, self.signal_shape, self.choice), gradients, taps

    def batched(self, size: int) -> Self:
        cascade, band_axis, order = self.packets
        cascade = cascade._replace(axes=tuple(axis + 1 for axis in cascade.axes))
        packets = Packets(cascade, band_axis + 1, order)
        return type(self)(packets, (size, *self.signal_shape), self.choice)

    def batch_axes(self) -> tuple[Sequence[int], Sequence[int]]:
        cascade, band_axis, _ = self.packets
        of_signal = [axis for axis in range(len(self.signal_shape)) if axis not in cascade.axes]
        of_stack = [axis + (axis >= band_axis) for axis in of_signal]
        return (of_signal, of_stack) if self.is_down else (of_stack, of_signal)

    def with_batch_of(self, data: Tensor) -> Self:
        cascade, band_axis, _ = self.packets
        shape: tuple[int, ...] = data.shape
        if not self.is_down:
            shape = _signal_shape(data, band_axis, cascade.axes, self._lengths())
        return type(self)(self.packets, shape, self.choice)

    def _shape(self, *, stacked: bool) -> tuple[int, ...]:
        return stacked_shape(self.signal_shape, self.packets) if stacked else self.signal_shape

    def _lengths(self) -> list[int]:
        return [self.signal_shape[axis] for axis in self.packets.cascade.axes]

    def _shared_arguments(self, taps: Tensors) -> tuple[Any, ...]:
        cascade, band_axis, order = self.packets
        return taps, *write_cascade(cascade), band_axis, order, self.choice


@register
class PacketsDown(_PacketMap):
    """Takes the signal to the stacked bands."""

    schema = f"wp_down(Tensor signal, {_SHARED}) -> Tensor"
    is_down = True

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, taps, *flat_cascade, band_axis, order, choice = arguments
        cascade = read_cascade(signal, signal.shape, taps, *flat_cascade)
        packets = _read_packets(cascade, band_axis, order, signal.ndim)
        return cls(packets, signal.shape, choice), [signal], taps

    def to_arguments(self, data: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        return data[0], *self._shared_arguments(taps)

    def reference(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        if convolutions.take(data[0], self.packets, taps, stacked=False):
            return [convolutions.down(data[0], self.packets, taps)]
        return [down_by_levels(cascade_reference.down, data[0], self.packets, taps)]

    def compose(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        def split(parents: Tensor, level: Cascade, taps: Tensors) -> list[Tensor]:
            return run(DwtDown(level, parents.shape, self.choice), [parents], taps)

        return [down_by_levels(split, data[0], self.packets, taps)]


@register
class PacketsUp(_PacketMap):
    """Takes the stacked bands to the signal. The operator's ``lengths`` and ``axes`` are its."""

    schema = f"wp_up(Tensor bands, SymInt[] lengths, {_SHARED}) -> Tensor"
    is_down = False

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        bands, lengths, taps, axes, *flat_cascade, band_axis, order, choice = arguments
        shape = _signal_shape(bands, band_axis, axes, lengths)
        cascade = read_cascade(bands, shape, taps, axes, *flat_cascade)
        packets = _read_packets(cascade, band_axis, order, bands.ndim - 1)
        check_bands([bands], bands, [stacked_shape(shape, packets)])
        return cls(packets, shape, choice), [bands], taps

    def to_arguments(self, data: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        return data[0], write_sizes(self._lengths()), *self._shared_arguments(taps)

    def reference(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        if convolutions.take(data[0], self.packets, taps, stacked=True):
            return [convolutions.up(data[0], self.signal_shape, self.packets, taps)]
        return [up_by_levels(cascade_reference.up, data[0], self.signal_shape, self.packets, taps)]

    def compose(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        def merge(bands: Tensors, shape: Sequence[int], level: Cascade, taps: Tensors) -> Tensor:
            return run(DwtUp(level, tuple(shape), self.choice), bands, taps)[0]

        return [up_by_levels(merge, data[0], self.signal_shape, self.packets, taps)]


def _signal_shape(
    bands: Tensor, band_axis: int, axes: Sequence[int], lengths: Sequence[int]
) -> tuple[int, ...]:
    if len(lengths) != len(axes):
        raise ValueError(f"{lengths=} do not describe a signal with {axes=}")
    shape = enumerate([size for axis, size in enumerate(bands.shape) if axis != band_axis])
    return tuple(lengths[axes.index(axis)] if axis in axes else size for axis, size in shape)


def _read_packets(cascade: Cascade, band_axis: int, order: str, signal_rank: int) -> Packets:
    bits = len(cascade.axes) * cascade.levels
    if not 0 <= band_axis <= signal_rank or bits > reference.MAX_PATH_BITS:
        raise ValueError(
            f"{band_axis=}, {order=} and 2^{bits} bands are not the packets of a signal with "
            f"{signal_rank} axes"
        )
    read_order(order, len(cascade.axes))
    return Packets(cascade, band_axis, order)
