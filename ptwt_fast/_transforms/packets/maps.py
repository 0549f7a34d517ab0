"""The two maps of the packet transform, each the other's gradient.

Taps that need gradients take the decimated transform's maps instead, a level at a time. Exported
programs store the operators' names and schemas, which therefore never change.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, Final, Self

import torch
from torch import Tensor

from ..._cascade import schema
from ..._cascade.cascade import Cascade
from ..._cascade.maps import Down, Up
from ..._ops import dispatch, library, sharding
from ..._ops.map import Call, Map, Run, Tensors
from ..._runtime.dtypes import Kernels
from ..._runtime.plans import PlannedBackend
from . import native as planned_packets
from .reference import (
    MAX_PATH_BITS,
    ORDERS,
    Packets,
    down_by_levels,
    result_order,
    stacked_shape,
    up_by_levels,
)

_SHARED: Final = f"Tensor[] tap_tensors, {schema.CASCADE}, int band_axis, str order, str backend"


class _PacketMap:
    def __init__(self, packets: Packets, signal_shape: Sequence[int], backend: str) -> None:
        self.packets = packets
        self.signal_shape = signal_shape
        self.backend = backend

    def as_cascade(self) -> None:
        return None

    def is_bilinear(self) -> bool:
        return False

    def right_gradient(self, gradients: Tensors, left: Tensors, right: Tensors) -> Call:
        raise NotImplementedError("the gradient of the taps comes from in_steps")

    def batched(self, size: int) -> Self:
        cascade, band_axis, order = self.packets
        cascade = cascade._replace(axes=tuple(axis + 1 for axis in cascade.axes))
        packets = Packets(cascade, band_axis + 1, order)
        return type(self)(packets, (size, *self.signal_shape), self.backend)

    def _run_native(
        self, backend: PlannedBackend, data: Tensor, taps: Tensors, *, is_down: bool
    ) -> list[Tensor]:
        shape, packets = self.signal_shape, self.packets
        return [planned_packets.transform(backend, data, shape, packets, taps, is_down=is_down)]

    def _shared_arguments(self, taps: Tensors) -> tuple[Any, ...]:
        cascade, band_axis, order = self.packets
        return taps, *schema.write_cascade(cascade), band_axis, order, self.backend

    def _lengths(self) -> list[int]:
        return [self.signal_shape[axis] for axis in self.packets.cascade.axes]


class PacketsDown(_PacketMap):
    """[signal], tap tensors -> [stacked bands]."""

    schema: ClassVar[str] = f"wp_down(Tensor signal, {_SHARED}) -> Tensor"

    @property
    def axes(self) -> tuple[int, ...]:
        return self.packets.cascade.axes

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Call:
        signal, taps, *flat_cascade, band_axis, order, backend = arguments
        cascade = schema.read_cascade(signal, signal.shape, taps, *flat_cascade)
        packets = _read_packets(cascade, band_axis, order, signal.ndim)
        return cls(packets, signal.shape, backend), [signal], taps

    def call_operator(self, left: Tensors, right: Tensors) -> list[Tensor]:
        return [torch.ops.ptwt_fast.wp_down.default(*left, *self._shared_arguments(right))]

    def call_kernels(self, kernels: Kernels, left: Tensors, right: Tensors) -> list[Tensor]:
        if isinstance(kernels, PlannedBackend):
            return self._run_native(kernels, left[0], right, is_down=True)
        return [down_by_levels(kernels.down, left[0], self.packets, right)]

    def left_shapes(self) -> Sequence[Sequence[int]]:
        return [self.signal_shape]

    def result_shapes(self) -> Sequence[Sequence[int]]:
        return [stacked_shape(self.signal_shape, self.packets)]

    def empty_results(self, left: Tensors) -> list[Tensor]:
        order = result_order(left[0], self.packets, is_down=True)
        return [_empty_result(self.result_shapes()[0], order, left[0])]

    def with_batch_of(self, data: Tensor) -> Map:
        return PacketsDown(self.packets, data.shape, self.backend)

    def left_gradient(self, gradients: Tensors, right: Tensors) -> Call:
        return PacketsUp(self.packets, self.signal_shape, self.backend), gradients, right

    def in_steps(self, run: Run, left: Tensors, right: Tensors) -> list[Tensor]:
        def split(parents: Tensor, level: Cascade, taps: Tensors) -> list[Tensor]:
            return run(Down(level, parents.shape, self.backend), [parents], taps)

        return [down_by_levels(split, left[0], self.packets, right)]


class PacketsUp(_PacketMap):
    """[stacked bands], tap tensors -> [signal]. ``lengths`` and ``axes`` are the signal's."""

    schema: ClassVar[str] = f"wp_up(Tensor bands, SymInt[] lengths, {_SHARED}) -> Tensor"

    @property
    def axes(self) -> tuple[int, ...]:
        cascade, band_axis, _ = self.packets
        return (band_axis, *[axis + (axis >= band_axis) for axis in cascade.axes])

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Call:
        bands, lengths, taps, axes, *flat_cascade, band_axis, order, backend = arguments
        shape = _signal_shape(bands, band_axis, axes, lengths)
        cascade = schema.read_cascade(bands, shape, taps, axes, *flat_cascade)
        packets = _read_packets(cascade, band_axis, order, bands.ndim - 1)
        schema.check_bands([bands], bands, [stacked_shape(shape, packets)])
        return cls(packets, shape, backend), [bands], taps

    def call_operator(self, left: Tensors, right: Tensors) -> list[Tensor]:
        lengths = schema.write_sizes(self._lengths())
        return [torch.ops.ptwt_fast.wp_up.default(*left, lengths, *self._shared_arguments(right))]

    def call_kernels(self, kernels: Kernels, left: Tensors, right: Tensors) -> list[Tensor]:
        if isinstance(kernels, PlannedBackend):
            return self._run_native(kernels, left[0], right, is_down=False)
        return [up_by_levels(kernels.up, left[0], self.signal_shape, self.packets, right)]

    def left_shapes(self) -> Sequence[Sequence[int]]:
        return [stacked_shape(self.signal_shape, self.packets)]

    def result_shapes(self) -> Sequence[Sequence[int]]:
        return [self.signal_shape]

    def empty_results(self, left: Tensors) -> list[Tensor]:
        order = result_order(left[0], self.packets, is_down=False)
        return [_empty_result(self.signal_shape, order, left[0])]

    def with_batch_of(self, data: Tensor) -> Map:
        cascade, band_axis, _ = self.packets
        shape = _signal_shape(data, band_axis, cascade.axes, self._lengths())
        return PacketsUp(self.packets, shape, self.backend)

    def left_gradient(self, gradients: Tensors, right: Tensors) -> Call:
        return PacketsDown(self.packets, self.signal_shape, self.backend), gradients, right

    def in_steps(self, run: Run, left: Tensors, right: Tensors) -> list[Tensor]:
        def merge(bands: Tensors, shape: Sequence[int], level: Cascade, taps: Tensors) -> Tensor:
            return run(Up(level, shape, self.backend), bands, taps)[0]

        return [up_by_levels(merge, left[0], self.signal_shape, self.packets, right)]


def run_packets(map_: PacketsDown | PacketsUp, data: Tensor, taps: Tensors) -> list[Tensor]:
    """``dispatch.run``, which alone would not follow a DTensor's shards past the band axis."""
    if not sharding.is_distributed((data,)):
        return dispatch.run(map_, (data,), taps)

    # To sharding, the signal is a stack of one band, and both maps keep every axis in its place.
    band_axis, is_down = map_.packets.band_axis, isinstance(map_, PacketsDown)
    signal_shape = (*map_.signal_shape[:band_axis], 1, *map_.signal_shape[band_axis:])
    between_stacks: Any = SimpleNamespace(
        axes=PacketsUp(map_.packets, map_.signal_shape, map_.backend).axes,
        with_batch_of=lambda local: map_.with_batch_of(
            local.squeeze(band_axis) if is_down else local
        ),
        result_shapes=lambda: map_.result_shapes() if is_down else [signal_shape],
    )

    def run_locally(local_map: Map, left: Tensors, right: Tensors) -> list[Tensor]:
        if is_down:
            return dispatch.run(local_map, [left[0].squeeze(band_axis)], right)
        return [dispatch.run(local_map, left, right)[0].unsqueeze(band_axis)]

    stack = data.unsqueeze(band_axis) if is_down else data
    (result,) = sharding.run_locally(run_locally, between_stacks, [stack], taps)
    return [result if is_down else result.squeeze(band_axis)]


def _signal_shape(
    bands: Tensor, band_axis: int, axes: Sequence[int], lengths: Sequence[int]
) -> tuple[int, ...]:
    if len(lengths) != len(axes):
        raise ValueError(f"{lengths=} do not describe a signal with {axes=}")
    shape = enumerate([size for axis, size in enumerate(bands.shape) if axis != band_axis])
    return tuple(lengths[axes.index(axis)] if axis in axes else size for axis, size in shape)


def _read_packets(cascade: Cascade, band_axis: int, order: str, signal_rank: int) -> Packets:
    bits = len(cascade.axes) * cascade.levels
    if order not in ORDERS or not 0 <= band_axis <= signal_rank or bits > MAX_PATH_BITS:
        raise ValueError(
            f"{band_axis=}, {order=} and 2^{bits} bands are not the packets of a signal with "
            f"{signal_rank} axes"
        )
    return Packets(cascade, band_axis, order)


def _empty_result(shape: Sequence[int], order: Sequence[int], argument: Tensor) -> Tensor:
    return torch.empty_permuted(shape, list(order), dtype=argument.dtype, device=argument.device)


library.register(PacketsDown)
library.register(PacketsUp)
