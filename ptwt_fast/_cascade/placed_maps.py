"""Down and up of a decimated cascade whose bands lie within a few tensors.

The kernels read and write the bands in their places, so nothing is copied. placement.py says how
bands can lie. Taps that need gradients take the cascade's plain maps, and torch joins their bands.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Final, Self

import torch
from numpy.typing import NDArray
from torch import Tensor

from .. import _native
from .._ops.dispatch import run
from .._ops.library import register, write_sizes
from .._ops.map import Map, Shapes
from .._ops.operation import Application
from .._runtime import plans
from .._runtime.cpu import CpuBackend
from .._runtime.plans import Backend, Buffer, Compute, PreparedCall, Request, Tensors
from .._runtime.strides import Sizes, axis_order, dense_layout, laid_out, result_format
from . import native, reference
from .cascade import Cascade, band_shapes
from .maps import DwtDown, DwtUp
from .placement import (
    CONCATENATE,
    STACK,
    Placement,
    join,
    joined_shape,
    joins_of,
    locate,
    read_placements,
    split,
    with_batch_axis,
    write_placements,
)
from .schema import CASCADE, check_bands, read_cascade, write_cascade

_PLANNERS: Final = plans.Planners(_native.cpu_placed_plan, _native.placed_plan)
_SHARED: Final = f"Tensor[] tap_tensors, {CASCADE}, int[] placements, str backend"


@dataclass(eq=False)
class _PlacedMap(Map):
    """The data is the signal or a tensor for each placement, and the extras are the tap tensors.

    The placements number the bands as the cascade's flat list does.
    """

    is_down: ClassVar[bool]

    cascade: Cascade
    signal_shape: tuple[int, ...]
    placements: tuple[Placement, ...]
    choice: str

    def key(self) -> tuple[Any, ...]:
        return type(self), self.cascade, self.signal_shape, self.placements, self.choice

    def native(self, backend: Backend, data: Tensors, taps: Tensors, /) -> Compute | None:
        return native.prepare_with_taps(backend, _prepare, self._description(), data, taps)

    def on_arrays(self, backend: CpuBackend, data: list[NDArray[Any]], /) -> list[NDArray[Any]]:
        return backend.execute_on_arrays(_prepare, self._description(), data)

    def on_shards(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        # A join may run along a sharded axis, which torch's own operators know how to handle.
        return self.compose(data, taps)

    def data_shapes(self) -> Shapes:
        return [self.signal_shape] if self.is_down else self._holder_shapes()

    def result_shapes(self) -> Shapes:
        return self._holder_shapes() if self.is_down else [self.signal_shape]

    def data_gradient(self, gradients: Tensors, taps: Tensors, /) -> Application:
        kind = PlacedUp if self.is_down else PlacedDown
        return kind(self.cascade, self.signal_shape, self.placements, self.choice), gradients, taps

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        dtype, device = data[0].dtype, data[0].device
        return [
            torch.empty_permuted(shape, self._order(data, len(shape)), dtype=dtype, device=device)
            for shape in self.result_shapes()
        ]

    def batched(self, size: int) -> Self:
        cascade = self.cascade._replace(axes=tuple(axis + 1 for axis in self.cascade.axes))
        placements = tuple(map(with_batch_axis, self.placements))
        return type(self)(cascade, (size, *self.signal_shape), placements, self.choice)

    def _description(self) -> tuple[Any, ...]:
        return self.is_down, self.signal_shape, self.cascade, self.placements

    def _holder_shapes(self) -> list[tuple[int, ...]]:
        shapes = band_shapes(self.signal_shape, self.cascade)
        return [joined_shape(each, shapes) for each in self.placements]

    def _order(self, data: Tensors, rank: int) -> Sizes:
        """The axes of a result of this rank, outermost first."""
        return axis_order(rank, _format(result_format(data[0]), self.signal_shape, self.placements))

    def _shared_arguments(self, taps: Tensors) -> tuple[Any, ...]:
        placements = write_placements(self.placements)
        return taps, *write_cascade(self.cascade), placements, self.choice

    @classmethod
    def _read(cls, first: Tensor, signal_shape: Sizes, *shared: Any) -> Self:
        taps, *flat_cascade, numbers, choice = shared
        cascade = read_cascade(first, signal_shape, taps, *flat_cascade)
        placements = read_placements(numbers, band_shapes(signal_shape, cascade))
        return cls(cascade, signal_shape, placements, choice)


@register
class PlacedDown(_PlacedMap):
    """Takes the signal to the tensors that hold its bands."""

    schema = f"placed_down(Tensor signal, {_SHARED}) -> Tensor[]"
    is_down = True

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, *shared = arguments
        return cls._read(signal, signal.shape, *shared), [signal], shared[0]

    def to_arguments(self, data: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        return data[0], *self._shared_arguments(taps)

    def reference(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        bands = reference.down(data[0], self.cascade, taps)
        holders = [join(each, bands) for each in self.placements]
        return [laid_out(each, self._order(data, each.ndim)) for each in holders]

    def compose(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        bands = run(DwtDown(self.cascade, self.signal_shape, self.choice), data, taps)
        return [join(each, bands) for each in self.placements]


@register
class PlacedUp(_PlacedMap):
    """Takes the tensors that hold the bands to the signal.

    The operator's ``sizes`` are the signal's last. The others are the first sizes of ``holders``.
    """

    schema = f"placed_up(Tensor[] holders, int batch_rank, SymInt[] sizes, {_SHARED}) -> Tensor"
    is_down = False

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        holders, batch_rank, sizes, *shared = arguments
        if not holders:
            raise ValueError("holders must have at least one tensor")
        map_ = cls._read(holders[0], (*holders[0].shape[:batch_rank], *sizes), *shared)
        check_bands(holders, holders[0], map_._holder_shapes())
        return map_, holders, shared[0]

    def to_arguments(self, holders: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        batch_rank = min([*self.cascade.axes, *[each.axis for each in joins_of(self.placements)]])
        sizes = write_sizes(self.signal_shape[batch_rank:])
        return holders, batch_rank, sizes, *self._shared_arguments(taps)

    def reference(self, holders: Tensors, taps: Tensors, /) -> list[Tensor]:
        signal = reference.up(self._bands(holders), self.signal_shape, self.cascade, taps)
        return [laid_out(signal, self._order(holders, signal.ndim))]

    def compose(self, holders: Tensors, taps: Tensors, /) -> list[Tensor]:
        return run(DwtUp(self.cascade, self.signal_shape, self.choice), self._bands(holders), taps)

    def _bands(self, holders: Tensors) -> list[Tensor]:
        return split(self.placements, holders, band_shapes(self.signal_shape, self.cascade))


def _format(
    of_data: torch.memory_format, signal_shape: Sizes, placements: Sequence[Placement]
) -> torch.memory_format:
    """Results are channels_last like the data, if all tensors can be, with the same channels."""
    rank, joins = len(signal_shape), joins_of(placements)
    stacks = [each for each in joins if each.how != CONCATENATE]
    are_inner = all([each.how == STACK and each.axis >= 2 for each in stacks])
    is_nested = any([joins_of(each.parts) for each in stacks])
    can_be = rank in (4, 5) and (not stacks or (rank == 4 and are_inner and not is_nested))
    return of_data if can_be else torch.contiguous_format


def _prepare(
    backend: Backend,
    request: Request,
    is_down: bool,
    signal_shape: Sizes,
    cascade: Cascade,
    placements: tuple[Placement, ...],
) -> PreparedCall:
    shapes = band_shapes(signal_shape, cascade)
    holder_shapes = [joined_shape(each, shapes) for each in placements]
    given = list(request.layouts[: 1 if is_down else len(placements)])
    native.check_bands(given, [signal_shape] if is_down else holder_shapes)

    memory_format = _format(request.memory_format, signal_shape, placements)
    made = [
        dense_layout(shape, axis_order(len(shape), memory_format))
        for shape in (holder_shapes if is_down else [signal_shape])
    ]
    results = [Buffer(*layout, request.dtype) for layout in made]
    if 0 in signal_shape:
        return PreparedCall(results)

    # To the planners, a band is its strides, the tensor that holds it and its offset there.
    signal, *holders = given + made if is_down else made + given
    places = sorted(
        (*place, number)
        for number, (placement, holder) in enumerate(zip(placements, holders, strict=True))
        for place in locate(placement, shapes, holder.strides)
    )
    _, offsets, strides, numbers = zip(*places, strict=True)
    reals = 2 if request.dtype.is_complex else 1
    cascade, tap_layouts, extras = native.placed_taps(backend, request, cascade, len(signal_shape))
    problem = _native.PlacedProblem(
        native.native_problem(
            _native.Direction.down if is_down else _native.Direction.up,
            request.dtype,
            signal_shape,
            [signal.strides, *strides],
            axis_order(len(signal_shape), memory_format),
            cascade,
            tap_layouts,
            request.aligned,
        ),
        numbers,
        [reals * offset for offset in offsets],
        [reals * math.prod(shape) for shape in holder_shapes],
    )
    plan = backend.plan(_PLANNERS, request.ordinal, problem)
    assert plan is not None
    return PreparedCall(results, plan, plans.scratch_of(plan, request.dtype), not is_down, extras)
