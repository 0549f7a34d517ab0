"""The kernels of features.

The CUDA back end fuses the statistics with a cascade along one axis, whose taps come by value. The
CPU back end reduces bands that it is given.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Final

from torch import Tensor

from ... import _native
from ..._cascade.cascade import Cascade
from ..._cascade.native import native_problem
from ..._runtime import plans
from ..._runtime.cpu import CpuBackend, thread_count
from ..._runtime.dtypes import SCALAR_TYPES, accumulation_dtype
from ..._runtime.plans import Backend, Buffer, Compute, PreparedCall, Request, Tensors
from ..._runtime.strides import dense_layout

# The kernels know a statistic by its place in this list. csrc/features has the same list.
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

_PLANNERS: Final = plans.Planners(cuda=_native.plan_features)


def fused_features(
    backend: Backend, signal: Tensor, cascade: Cascade, names: tuple[str, ...], rounding: float
) -> Compute | None:
    """Takes a signal to the table of its last axis. ``reference.table_of`` defines ``rounding``."""
    return backend.prepare(_prepare_features, (cascade, names, rounding), (signal,))


def tabulate(
    backend: Backend, bands: Tensors, names: tuple[str, ...], is_stacked: bool, rounding: float
) -> Compute | None:
    """Takes float32 or float64 bands, which differ only in their last size, to their table."""
    if not isinstance(backend, CpuBackend) or bands[0].is_complex():
        return None
    description = names, is_stacked, rounding
    if all(band.is_contiguous() for band in bands):
        return backend.prepare(_prepare_table, description, bands)
    return lambda bands, _: backend.execute(
        _prepare_table, description, [band.contiguous() for band in bands]
    )


def _prepare_features(
    backend: Backend, request: Request, cascade: Cascade, names: tuple[str, ...], rounding: float
) -> PreparedCall | None:
    (shape, strides), dtype = request.layouts[0], request.dtype
    if cascade.levels == 0 or 0 in shape or dtype.is_complex:
        return None
    # The table is small, so it is the signal's layout that decides which axis gives the lanes.
    order = tuple(sorted(range(len(shape)), key=lambda axis: (strides[axis] != 0, -strides[axis])))
    # The bands are never written, so any strides will do for them.
    all_strides = [strides] * (cascade.levels + 2)
    problem = native_problem(
        _native.Direction.down, dtype, shape, all_strides, order, cascade, (), request.aligned
    )
    statistics = list(map(STATISTICS.index, names))
    plan = backend.plan(_PLANNERS, request.ordinal, problem, statistics, rounding)
    if plan is None:
        return None
    table = dense_layout((*shape[:-1], cascade.levels + 1, len(names)))
    return PreparedCall(
        [Buffer(*table, accumulation_dtype(dtype))], plan, plans.scratch_of(plan, dtype)
    )


class _TablePlan:
    """Holds the arguments of ``_native.tabulate`` that come before the addresses."""

    def __init__(self, *arguments: Any) -> None:
        self._tabulate: Callable[..., None] = functools.partial(_native.tabulate, *arguments)
        self.scratch_sizes: list[int] = []

    def launch(self, addresses: Sequence[int]) -> None:
        self._tabulate(addresses, thread_count())


def _prepare_table(
    backend: Backend, request: Request, names: tuple[str, ...], is_stacked: bool, rounding: float
) -> PreparedCall:
    shape = request.layouts[0].shape
    batch, stacked = (shape[:-2], shape[-2]) if is_stacked else (shape[:-1], 1)
    lengths = [layout.shape[-1] for layout in request.layouts]
    scalar, statistics = SCALAR_TYPES[request.dtype], list(map(STATISTICS.index, names))
    plan = _TablePlan(scalar, math.prod(batch), lengths, stacked, statistics, rounding)
    table = Buffer(*dense_layout((*batch, len(lengths) * stacked, len(names))), request.dtype)
    return PreparedCall([table], None if 0 in batch else plan)
