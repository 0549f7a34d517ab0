"""The three maps of a cascade on the native back ends."""

import math
from collections.abc import Hashable, Sequence
from typing import Final

import torch
from torch import Tensor

from .. import _native
from .._runtime import plans
from .._runtime.cuda import CudaBackend
from .._runtime.dtypes import SCALAR_TYPES, accumulation_dtype
from .._runtime.plans import Backend, Buffer, Compute, PreparedCall, Request, Tensors
from .._runtime.strides import Layout, Sizes, axis_order, dense_layout
from .cascade import Cascade, band_shapes

_PLANNERS: Final = plans.Planners(_native.CpuPlan, _native.Plan)


def prepare_with_taps(
    backend: Backend,
    preparation: plans.Preparation,
    description: tuple[Hashable, ...],
    data: Tensors,
    taps: Tensors,
) -> Compute | None:
    """``backend.prepare``. The kernels need dense tap tensors, so others are copied each time."""
    compute = backend.prepare(preparation, description, data, [each.contiguous() for each in taps])
    if compute is None or all(each.is_contiguous() for each in taps):
        return compute
    return lambda data, taps: compute(data, [each.contiguous() for each in taps])


def prepare_cascade(
    backend: Backend, request: Request, is_down: bool, signal_shape: Sizes, cascade: Cascade
) -> PreparedCall:
    shapes = band_shapes(signal_shape, cascade)
    data_count = len(request.layouts) - cascade.taps.count(())
    given = list(request.layouts[:data_count])
    if not is_down:
        check_bands(given, shapes)

    order = axis_order(len(signal_shape), request.memory_format)
    made = [dense_layout(shape, order) for shape in (shapes if is_down else [signal_shape])]
    results = [Buffer(*layout, request.dtype) for layout in made]
    if 0 in signal_shape:
        return PreparedCall(results)

    cascade, tap_layouts, extras = placed_taps(backend, request, cascade, len(signal_shape))
    problem = native_problem(
        _native.Direction.down if is_down else _native.Direction.up,
        request.dtype,
        signal_shape,
        [each.strides for each in (given + made if is_down else made + given)],
        order,
        cascade,
        tap_layouts,
        request.aligned,
    )
    plan = backend.plan(_PLANNERS, request.ordinal, problem)
    assert plan is not None
    return PreparedCall(results, plan, plans.scratch_of(plan, request.dtype), not is_down, extras)


def prepare_correlation(
    backend: Backend, request: Request, cascade: Cascade, taps_shape: Sizes
) -> PreparedCall:
    """The one result is a stack of partial sums, which the plan knows as its scratch."""
    signal, *bands = request.layouts
    check_bands(bands, band_shapes(signal.shape, cascade))
    plan, count = None, 0
    if 0 not in signal.shape:
        problem = native_problem(
            _native.Direction.correlate,
            request.dtype,
            signal.shape,
            [each.strides for each in request.layouts],
            axis_order(len(signal.shape), request.memory_format),
            cascade,
            [dense_layout(taps_shape)],
        )
        plan = backend.plan(_PLANNERS, request.ordinal, problem)
        assert plan is not None
        count = plan.scratch_sizes[0] // math.prod(taps_shape)
    sums = Buffer(*dense_layout((count, *taps_shape)), accumulation_dtype(request.dtype))
    return PreparedCall([sums], plan)


def check_bands(bands: Sequence[Layout], expected: Sequence[Sizes]) -> None:
    # The kernels trust these shapes, so a mistake in a layer above must not get past this one.
    found = [tuple(each.shape) for each in bands]
    if found != expected:
        raise ValueError(f"the bands must have the shapes {expected}, got {found}")


def placed_taps(
    backend: Backend, request: Request, cascade: Cascade, signal_rank: int
) -> tuple[Cascade, list[Layout], list[plans.Constant | None]]:
    """The cascade as the kernels take it, the layouts of its tap tensors, and the plan's extras.

    A CUDA kernel takes fixed taps among its parameters. A filter that is too long for that becomes
    one more tap tensor, which is a constant on the device.
    """
    limit = _native.MAX_TAPS_BY_VALUE if isinstance(backend, CudaBackend) else math.inf
    given = iter(request.layouts[len(request.layouts) - cascade.taps.count(()) :])
    shared = (1,) * (signal_rank - len(cascade.axes))
    by_value, layouts = list(cascade.taps), []
    extras: list[plans.Constant | None] = []
    for i, (taps, length) in enumerate(zip(cascade.taps, cascade.filter_lengths, strict=True)):
        if not taps:
            layouts.append(next(given))
            extras.append(None)
        elif length > limit:
            by_value[i] = ()
            layouts.append(dense_layout((*shared, 2, length)))
            extras.append((_tensor_of, taps, accumulation_dtype(request.dtype)))
    return cascade._replace(taps=tuple(by_value)), layouts, extras if any(extras) else []


def native_problem(
    direction: _native.Direction,
    dtype: torch.dtype,
    signal_shape: Sizes,
    strides: Sequence[Sizes],
    order: Sizes,
    cascade: Cascade,
    tap_layouts: Sequence[Layout],
    aligned: bool = False,
) -> _native.Problem:
    """A call in the terms of the extension, which knows shapes and strides but no tensors.

    ``strides`` are the signal's and then each band's. Tap tensors are dense along (2, F).
    """
    batch_axes = [axis for axis in range(len(signal_shape)) if axis not in cascade.axes]
    batch_shape = tuple(signal_shape[axis] for axis in batch_axes)
    if dtype.is_complex:
        # The real and the imaginary part become a last, untransformed axis.
        order = (*order, len(signal_shape))
        signal_shape = (*signal_shape, 2)
        strides = [(*(2 * stride for stride in each), 1) for each in strides]

    unused_layouts = iter(tap_layouts)
    filters = []
    for axis, mode, filter_length, taps in zip(*cascade[:4], strict=True):
        tap_strides = [0] * len(signal_shape)
        if not taps:
            layout = next(unused_layouts)
            _check_taps(layout.shape, batch_shape, filter_length)
            for batch_axis, size, stride in zip(batch_axes, *layout, strict=False):
                tap_strides[batch_axis] = stride if size > 1 else 0
        filters.append(_native.AxisFilter(axis, mode, filter_length, taps, tap_strides))

    scalar, levels, start_level = SCALAR_TYPES[dtype.to_real()], cascade.levels, cascade.start_level
    return _native.Problem(
        direction, scalar, signal_shape, filters, levels, strides, order, aligned, start_level
    )


def _check_taps(shape: Sizes, batch_shape: Sizes, filter_length: int) -> None:
    if tuple(shape[len(batch_shape) :]) != (2, filter_length) or any(
        size not in (1, full) for size, full in zip(shape, batch_shape, strict=False)
    ):
        raise ValueError(
            f"taps must broadcast to the shape {(*batch_shape, 2, filter_length)}, got {shape}"
        )


def _tensor_of(taps: tuple[float, ...], dtype: torch.dtype) -> Tensor:
    return torch.tensor(taps, dtype=dtype, device="cpu")
