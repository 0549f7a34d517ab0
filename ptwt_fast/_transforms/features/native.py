"""The kernels of features and of shrinkage.

The CUDA back end fuses them with a cascade along one axis, whose taps come by value. Those two
functions give None if the kernels cannot do it. The CPU back end reduces bands that it is given.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Final, NoReturn

from torch import Tensor

from ... import _native
from ..._cascade.cascade import Cascade
from ..._runtime.cpu import CpuBackend, _thread_count
from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.plans import Call, PlannedBackend, Planners, Request, no_planner
from ..._runtime.strides import SCALAR_TYPES, Layout, Sizes, axis_order, dense_layout, describe

# csrc/common/statistics.h has the same list.
STATISTICS: Final = (
    "energy",
    "relative_energy",
    "mean",
    "mean_abs",
    "std",
    "rms",
    "max_abs",
    "skew",
    "kurtosis",
    "entropy",
    "zero_crossings",
)
# csrc/cuda/kernels/reduction_arguments.h has the same list.
KINDS: Final = ("soft", "hard", "garrote")


def fused_features(
    backend: PlannedBackend, signal: Tensor, cascade: Cascade, names: tuple[str, ...]
) -> Tensor | None:
    """The table along the last axis. Its ``relative_energy`` is still the energy."""
    results = backend.execute(_prepare_features, (cascade, names), (signal,))
    return results[0] if results else None


def fused_shrink(
    backend: PlannedBackend,
    signal: Tensor,
    cascade: Cascade,
    synthesis_taps: tuple[float, ...],
    kind: str,
    numbers: tuple[float | None, ...],
    tensors: Sequence[Tensor],
) -> Tensor | None:
    """Levels run from the coarsest, and each that has no number takes the next of ``tensors``.

    Those are of the accumulation dtype, and broadcast to the signal with size 1 along the axis.
    """
    description = (cascade, synthesis_taps, kind, numbers)
    results = backend.execute(_prepare_shrink, description, (signal,), tensors)
    return results[0] if results else None


def tabulate(backend: CpuBackend, bands: Sequence[Tensor], names: tuple[str, ...]) -> Tensor:
    """The table of float32 or float64 bands that differ only in the length of their last axis."""
    return backend.execute(_prepare_table, (names,), [band.contiguous() for band in bands])[0]


class _TablePlan:
    def __init__(
        self, scalar: _native.ScalarType, rows: int, lengths: list[int], statistics: list[int]
    ) -> None:
        self._arguments = (scalar, rows, lengths, statistics)
        self.scratch_sizes: list[int] = []

    def launch(self, addresses: Sequence[int]) -> None:
        _native.tabulate(*self._arguments, addresses, _thread_count())


def _prepare_table(backend: PlannedBackend, request: Request, names: tuple[str, ...]) -> Call:
    batch = request.layouts[0].shape[:-1]
    lengths = [layout.shape[-1] for layout in request.layouts]
    scalar = SCALAR_TYPES[request.dtype]
    plan = _TablePlan(scalar, math.prod(batch), lengths, [STATISTICS.index(n) for n in names])
    return Call([dense_layout((*batch, len(lengths), len(names)))], None if 0 in batch else plan)


class _UnfitError(Exception):
    pass


def _refuse() -> NoReturn:
    raise _UnfitError


def _call(
    backend: PlannedBackend,
    request: Request,
    planner: Callable[..., _native.Plan | None],
    result: Layout,
    *arguments: Any,
) -> Call:
    """A call without results says that there is no plan, and is recalled like any other."""
    planners = Planners(no_planner, lambda *given: planner(*given) or _refuse())
    try:
        plan = backend.plan(planners, request.ordinal, *arguments)
    except _UnfitError:
        return Call([])
    return Call([result], plan, plan.scratch_sizes)


def _is_fusable(request: Request, cascade: Cascade) -> bool:
    return cascade.levels > 0 and 0 not in request.layouts[0].shape and not request.dtype.is_complex


def _problem(
    request: Request, cascade: Cascade, band_strides: Sequence[Sizes], order: Sizes
) -> _native.Problem:
    shape, strides = request.layouts[0]
    down, dtype = _native.Direction.down, request.dtype
    return describe(
        down, dtype, shape, [strides, *band_strides], order, cascade, (), request.aligned
    )


def _prepare_features(
    backend: PlannedBackend, request: Request, cascade: Cascade, names: tuple[str, ...]
) -> Call:
    if not _is_fusable(request, cascade):
        return Call([])
    shape, strides = request.layouts[0]
    # The table is small, so it is the signal's layout that decides which axis gives the lanes.
    order = tuple(sorted(range(len(shape)), key=lambda axis: (strides[axis] != 0, -strides[axis])))
    problem = _problem(request, cascade, [strides] * (cascade.levels + 1), order)
    table = dense_layout((*shape[:-1], cascade.levels + 1, len(names)))
    statistics = [STATISTICS.index(name) for name in names]
    call = _call(backend, request, _native.plan_features, table, problem, statistics)
    dtype = accumulation_dtype(request.dtype)
    return call if dtype == request.dtype else call._replace(dtype=dtype)


def _prepare_shrink(
    backend: PlannedBackend,
    request: Request,
    cascade: Cascade,
    synthesis_taps: tuple[float, ...],
    kind: str,
    numbers: tuple[float | None, ...],
) -> Call:
    if not _is_fusable(request, cascade):
        return Call([])
    shape = request.layouts[0].shape
    order = axis_order(len(shape), request.memory_format)
    result = dense_layout(shape, order)

    unused = iter(request.layouts[1:])
    strides = [result.strides]
    for number in numbers:
        own = next(unused) if number is None else dense_layout([1] * len(shape))
        strides.append(tuple(0 if size == 1 else step for size, step in zip(*own, strict=True)))
    arguments = (_problem(request, cascade, strides, order), synthesis_taps, KINDS.index(kind))
    return _call(backend, request, _native.plan_shrink, result, *arguments, numbers)
