"""Selections and extensions on the native back ends."""

from typing import Final

import torch

from ... import _native
from ..._cascade.cascade import Cascade
from ..._cascade.native import check_bands, native_problem, placed_taps
from ..._runtime import plans
from ..._runtime.plans import Backend, Buffer, PreparedCall, Request
from ..._runtime.strides import Sizes, axis_order, dense_layout
from .selection import UNSTACKED, Selection, band_count, resized, selected_shapes

_SELECTION: Final = plans.Planners(_native.cpu_stationary_plan, _native.stationary_plan)
_EXTENSION: Final = plans.Planners(_native.cpu_extension_plan, _native.extension_plan)


def prepare_selection(
    backend: Backend,
    request: Request,
    is_down: bool,
    signal_shape: Sizes,
    cascade: Cascade,
    selection: Selection,
) -> PreparedCall | None:
    shapes, at = selected_shapes(signal_shape, cascade, selection), selection.band_axis
    given = list(request.layouts[: len(request.layouts) - cascade.taps.count(())])
    check_bands(given, [tuple(signal_shape)] if is_down else shapes)
    memory_format = request.memory_format if at == UNSTACKED else torch.contiguous_format
    made = [
        dense_layout(shape, axis_order(len(shape), memory_format))
        for shape in (shapes if is_down else [signal_shape])
    ]
    results = [Buffer(*layout, request.dtype) for layout in made]
    if 0 in signal_shape:
        return PreparedCall(results)

    # To the planners a complex number is two real ones, along a last axis.
    parts = [2] if request.dtype.is_complex else []
    strides, band_stride = (
        [each.strides for each in (given + made if is_down else made + given)],
        None,
    )
    if at != UNSTACKED:
        signal, stack = strides
        strides = [signal, *[stack[:at] + stack[at + 1 :]] * band_count(cascade, selection.kept)]
        band_stride = stack[at] * (2 if parts else 1)
    firsts = [[0] * (len(signal_shape) + len(parts)) for _ in selection.firsts]
    for along_all, along_cascade in zip(firsts, selection.firsts, strict=True):
        for axis, first in zip(cascade.axes, along_cascade, strict=True):
            along_all[axis] = first % signal_shape[axis]

    cascade, tap_layouts, extras = placed_taps(backend, request, cascade, len(signal_shape))
    plain = native_problem(
        _direction(is_down),
        request.dtype,
        signal_shape,
        strides,
        axis_order(len(signal_shape), memory_format),
        cascade,
        tap_layouts,
        request.aligned,
    )
    band_shape = [*resized(signal_shape, cascade.axes, selection.dropped, -1), *parts]
    problem = _native.StationaryProblem(plain, selection.kept, firsts, band_shape, band_stride)
    plan = backend.plan(_SELECTION, request.ordinal, problem)
    if plan is None:
        return None
    return PreparedCall(results, plan, plans.scratch_of(plan, request.dtype), not is_down, extras)


def prepare_extension(
    backend: Backend, request: Request, is_down: bool, axis: int, mode: int, before: int, after: int
) -> PreparedCall | None:
    (given,) = request.layouts
    order = axis_order(len(given.shape), request.memory_format)
    made = dense_layout(resized(given.shape, [axis], [before + after], 1 if is_down else -1), order)
    results = [Buffer(*made, request.dtype)]
    if 0 in made.shape:
        return PreparedCall(results)

    signal, extended = (given, made) if is_down else (made, given)
    # The problem names its axis and its mode as that of a cascade does. The taps are not read.
    cascade = Cascade((axis,), (mode,), (2,), ((0.0,) * 4,), 1)
    strides = [signal.strides, extended.strides]
    plain = native_problem(
        _direction(is_down), request.dtype, signal.shape, strides, order, cascade, []
    )
    plan = backend.plan(_EXTENSION, request.ordinal, _native.ExtensionProblem(plain, before, after))
    return None if plan is None else PreparedCall(results, plan, (), not is_down)


def _direction(is_down: bool) -> _native.Direction:
    return _native.Direction.down if is_down else _native.Direction.up
