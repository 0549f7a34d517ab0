"""The kernels of features, which take real data.

*Teams* do every transform in both passes, on both back ends. On a GPU, the forward pass of a plain
``"dwt"`` goes to *row features* instead, which also cut long rows and take channels as lanes.
"""

from collections.abc import Sequence
from typing import Final

from torch import Tensor

from ... import _native
from ..._cascade.native import native_problem
from ..._runtime import plans
from ..._runtime.dtypes import SCALAR_TYPES, accumulation_dtype
from ..._runtime.plans import Backend, Buffer, Compute, Plan, PreparedCall, Request, Tensors
from ..._runtime.strides import Layout, Sizes, dense_layout
from .recipe import STATISTICS, TRANSFORMS, Recipe, rows_shape, shortest_row

_ROW_FEATURES: Final = plans.Planners(cuda=_native.plan_features)
_TEAMS: Final = plans.Planners(cpu=_native.plan_teams_on_cpu, cuda=_native.plan_teams_on_gpu)


def table(backend: Backend, recipe: Recipe, data: Tensors, extras: Tensors) -> Compute | None:
    return backend.prepare(_prepare_table, (recipe,), data, extras)


def gradient(backend: Backend, recipe: Recipe, data: Tensors, extras: Tensors) -> Compute | None:
    launch = backend.prepare(_prepare_gradient, (recipe,), data, extras)
    if launch is None or recipe.windows is None:
        return launch

    # Windows add to the gradient, and a sum of many in a half type would stall.
    def compute(data: Tensors, extras: Tensors) -> list[Tensor]:
        total = data[0].new_zeros(data[0].shape, dtype=accumulation_dtype(data[0].dtype))
        launch(data, [total, *extras])
        return [total.to(data[0].dtype)]

    return compute


def _prepare_table(backend: Backend, request: Request, recipe: Recipe) -> PreparedCall | None:
    signal, *extras = request.layouts
    layout = dense_layout(recipe.table_shape(signal.shape))
    results = [Buffer(*layout, accumulation_dtype(request.dtype))]
    if request.dtype.is_complex:
        return None
    if 0 in signal.shape:
        return PreparedCall(results)
    plan = _plan_row_features(backend, request, recipe) or _plan_teams(
        backend, request, recipe, layout, None, extras
    )
    return PreparedCall(results, plan, plans.scratch_of(plan, request.dtype)) if plan else None


def _prepare_gradient(backend: Backend, request: Request, recipe: Recipe) -> PreparedCall | None:
    signal, of_table, *extras = request.layouts
    layout = dense_layout(signal.shape)
    results = [Buffer(*layout, request.dtype)] if recipe.windows is None else []
    if request.dtype.is_complex:
        return None
    if 0 in signal.shape:
        return PreparedCall(results)
    plan = _plan_teams(backend, request, recipe, of_table, layout, extras)
    return PreparedCall(results, plan, plans.scratch_of(plan, request.dtype)) if plan else None


def _plan_row_features(backend: Backend, request: Request, recipe: Recipe) -> Plan | None:
    has_extras = len(request.layouts) > 1
    if recipe.transform != "dwt" or recipe.levels == 0 or recipe.omits or has_extras:
        return None
    (shape, strides), dtype = _rows(request.layouts[0], recipe), request.dtype
    # The table is small, so it is the signal's layout that decides which axis gives the lanes.
    order = tuple(sorted(range(len(shape)), key=lambda axis: (strides[axis] != 0, -strides[axis])))
    # The bands are never written, so any strides will do for them.
    all_strides, cascade = [strides] * (recipe.levels + 2), recipe.cascade(len(shape) - 1)
    problem = native_problem(
        _native.Direction.down, dtype, shape, all_strides, order, cascade, (), request.aligned
    )
    statistics = list(map(STATISTICS.index, recipe.names))
    return backend.plan(_ROW_FEATURES, request.ordinal, problem, statistics, recipe.rounding(dtype))


def _plan_teams(
    backend: Backend,
    request: Request,
    recipe: Recipe,
    table: Layout,
    gradient: Layout | None,
    extras: Sequence[Layout],
) -> Plan | None:
    if not recipe.taps and extras[-1].strides[-2:] != (recipe.filter_length, 1):
        return None
    rows, windows = _rows(request.layouts[0], recipe), recipe.windows
    problem = _native.TeamsProblem(
        scalar=SCALAR_TYPES[request.dtype],
        transform=TRANSFORMS.index(recipe.transform),
        mode=recipe.mode,
        filter_length=recipe.filter_length,
        taps=recipe.taps,
        levels=recipe.levels,
        statistics=list(map(STATISTICS.index, recipe.names)),
        rounding=recipe.rounding(request.dtype),
        omits=recipe.omits,
        is_by_frequency=recipe.order == "freq",
        shortest=shortest_row(recipe.mode, recipe.filter_length, recipe.levels),
        shape=rows.shape,
        strides=[
            rows.strides,
            table.strides,
            _rows(gradient, recipe).strides if gradient else None,
            _broadcast(extras[0]) if recipe.has_lengths else None,
            None if recipe.taps else _broadcast(extras[-1]),
        ],
        phases=-(-windows.length // windows.hop) if gradient and windows else 0,
    )
    return backend.plan(_TEAMS, request.ordinal, problem)


def _rows(signal: Layout, recipe: Recipe) -> Layout:
    if recipe.windows is None:
        return signal
    *batch, stride = signal.strides
    strides = (*batch, recipe.windows.hop * stride, stride)
    return Layout(rows_shape(signal.shape, recipe.windows), strides)


def _broadcast(layout: Layout) -> Sizes:
    return tuple([0 if size == 1 else stride for size, stride in zip(*layout, strict=True)])
