"""The gradients of a cascade's taps, together with that of its data.

Both maps are derivatives of the inner product of some bands with ``down(signal)``. In the backward
pass of the down map the bands are gradients, and in that of the up map the signal is one. The
gradients of the taps are the same function of the two either way. The kernels make the inner
approximations again on chip, so autograd keeps only a map's input. See ``csrc/taps/tile.h``.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Final, Self

import torch
from torch import Tensor

from .. import _native
from .._ops.dispatch import run
from .._ops.job import Job
from .._ops.library import register
from .._ops.operation import Application
from .._runtime import plans
from .._runtime.dtypes import accumulation_dtype
from .._runtime.plans import Backend, Buffer, Compute, PreparedCall, Request, Tensors
from .._runtime.strides import Sizes, axis_order, dense_layout, result_format
from . import axis_levels, native, schema
from .cascade import Cascade, band_shapes

# Which map is wanted beside the gradients of the taps. csrc/taps/schedule.hpp has the same list.
NEITHER: Final = 0
UP: Final = 1  # of the bands
DOWN: Final = 2  # of the signal

# The CPU's tiles take about this much memory, so that they stay in its L2 cache.
CPU_TILE_BYTES: Final = 2**18


@register
@dataclass(eq=False)
class TapGradients(Job):
    """The data is the signal and then the bands, and the extras are the tap tensors.

    The results are the gradient of each tap tensor, and then those of the wanted map. The
    operator's ``start_level`` is -1 for a decimated cascade.
    """

    schema = (
        f"tap_gradients(Tensor signal, Tensor[] bands, Tensor[] tap_tensors, {schema.CASCADE}, "
        "int start_level, int wanted, str backend) -> Tensor[]"
    )

    cascade: Cascade
    tap_shapes: tuple[Sizes, ...]
    wanted: int
    choice: str

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, bands, taps, *flat_cascade, start_level, wanted, choice = arguments
        cascade = schema.read_cascade(signal, signal.shape, taps, *flat_cascade)
        if start_level != -1:
            cascade = schema.read_stationary(cascade, start_level)
        schema.check_bands(bands, signal, band_shapes(signal.shape, cascade))
        if not taps or wanted not in (NEITHER, UP, DOWN):
            raise ValueError(f"{len(taps)} tap tensors and {wanted=} do not describe gradients")
        shapes = tuple([each.shape for each in taps])
        return cls(cascade, shapes, wanted, choice), [signal, *bands], taps

    def to_arguments(self, data: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        start_level = -1 if self.cascade.start_level is None else self.cascade.start_level
        cascade = *schema.write_cascade(self.cascade), start_level
        return data[0], data[1:], taps, *cascade, self.wanted, self.choice

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        signal, dtype = data[0], accumulation_dtype(data[0].dtype)
        shaped_like = {NEITHER: (), UP: data[:1], DOWN: data[1:]}[self.wanted]
        return [signal.new_empty(shape, dtype=dtype) for shape in self.tap_shapes] + [
            torch.empty_like(each, memory_format=result_format(signal)) for each in shaped_like
        ]

    def batched(self, size: int) -> Self:
        cascade = self.cascade._replace(axes=tuple(axis + 1 for axis in self.cascade.axes))
        shapes = tuple([(size, *shape) for shape in self.tap_shapes])
        return replace(self, cascade=cascade, tap_shapes=shapes)

    def native(self, backend: Backend, data: Tensors, taps: Tensors, /) -> Compute | None:
        # The plan takes dense taps before its results, so to the back end they are data too.
        def operands(data: Tensors, taps: Tensors) -> Tensors:
            return *data, *[each.contiguous() for each in taps]

        description = self.cascade, self.wanted, CPU_TILE_BYTES
        compute = backend.prepare(prepare_gradients, description, operands(data, taps))
        if compute is None:
            return None
        return lambda data, taps: compute(operands(data, taps), ())

    def compose(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        # The maps are differentiated by this job, so they import this module.
        from .maps import DwtDown
        from .stationary_maps import SwtDown

        kind = DwtDown if self.cascade.start_level is None else SwtDown

        def split(signal: Tensor, axis_level: Cascade, taps: Tensors) -> list[Tensor]:
            return run(kind(axis_level, signal.shape, self.choice), [signal], taps)

        def merge(pair: Tensors, shape: Sizes, axis_level: Cascade, taps: Tensors) -> Tensor:
            return run(*kind(axis_level, shape, self.choice).data_gradient(pair, taps))[0]

        def correlate(signal: Tensor, pair: Tensors, axis_level: Cascade, taps: Tensors) -> Tensor:
            down = kind(axis_level, signal.shape, self.choice)
            return run(*down.extras_gradient(pair, [signal], taps))[0]

        signal, *bands = data
        inputs, made = axis_levels.inputs(split, signal, self.cascade, taps, self.wanted == DOWN)
        gradients, merged = axis_levels.back(merge, correlate, inputs, bands, self.wanted == UP)
        return [
            *[each.reshape(shape) for each, shape in zip(gradients, self.tap_shapes, strict=True)],
            *[_laid_out_like(signal, each) for each in (*made, *merged)],
        ]


def _laid_out_like(signal: Tensor, result: Tensor) -> Tensor:
    result = result.to(signal.dtype)
    if result_format(signal) == torch.contiguous_format:
        return result.contiguous()
    # This makes the tensor channels_last, in the only spelling that vmap accepts.
    return result.movedim(1, -1).contiguous().movedim(-1, 1)


def prepare_gradients(
    backend: Backend, request: Request, cascade: Cascade, wanted: int, cpu_tile_bytes: int
) -> PreparedCall | None:
    """The request's data is the signal, the bands and the tap tensors."""
    count = cascade.taps.count(())
    (signal, *bands), taps = request.layouts[:-count], request.layouts[-count:]
    shapes = band_shapes(signal.shape, cascade)
    native.check_bands(bands, shapes)
    if 0 in signal.shape:
        return None

    order = axis_order(len(signal.shape), request.memory_format)
    strides = [each.strides for each in (signal, *bands)]
    problem = native.native_problem(
        _native.Direction.down, request.dtype, signal.shape, strides, order, cascade, taps
    )
    on_cpu = functools.partial(_native.plan_gradients_on_cpu, tile_bytes=cpu_tile_bytes)
    planners = plans.Planners(on_cpu, _native.plan_gradients_on_gpu)
    plan = backend.plan(planners, request.ordinal, problem, wanted)
    if plan is None:
        return None
    dtype = accumulation_dtype(request.dtype)
    made: Sequence[Sizes] = [signal.shape] if wanted == UP else shapes if wanted == DOWN else []
    results = [Buffer(*dense_layout(each.shape), dtype) for each in taps]
    results += [Buffer(*dense_layout(shape, order), request.dtype) for shape in made]
    return PreparedCall(results, plan, plans.scratch_of(plan, dtype))
