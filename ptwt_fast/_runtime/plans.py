"""What the native back ends share: a call is planned once, and then only allocates and launches.

A family of transforms says how its calls are planned with a *preparation*: a function of the back
end, a ``Request`` and the family's own hashable description, which returns a ``Call``.
"""

import abc
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, NoReturn, Protocol

import torch
from torch import Tensor

from .. import _native
from .._cascade.cascade import Cascade, band_shapes
from .allocation import allocator_beside
from .dtypes import accumulation_dtype, result_format
from .strides import Layout, Sizes, axis_order, dense_layout, describe

PLANS_KEPT = 1024


class Plan(Protocol):
    scratch_sizes: list[int]  # in real elements

    def launch(self, addresses: Sequence[int]) -> None: ...


class Planners(NamedTuple):
    """A family's entries to the extension. The last argument of each describes the device."""

    cpu: Callable[..., _native.CpuPlan]
    cuda: Callable[..., _native.Plan]


def no_planner(*arguments: Any) -> NoReturn:
    raise NotImplementedError("this back end has no such kernel")


class Request(NamedTuple):
    """Everything about the tensors of a call that a plan may depend on."""

    ordinal: int
    dtype: torch.dtype  # of the first input, like the memory format
    memory_format: torch.memory_format
    aligned: bool  # every input begins at a multiple of 16 bytes, as results always do
    layouts: Sequence[Layout]  # of the inputs, and then of the extras


class Call(NamedTuple):
    """What to allocate and launch. A plan's slots are inputs, results, extras and scratch."""

    results: Sequence[Layout]
    plan: Plan | None = None  # None for an empty batch
    scratch_sizes: Sequence[int] = ()  # in elements of the data's dtype
    results_first: bool = False  # the results take their slots before the inputs
    dtype: torch.dtype | None = None  # of the results, unless it is the data's

    def run(self, first: Tensor, given: list[int], extras: Sequence[Tensor] = ()) -> list[Tensor]:
        """``given`` has the addresses of the inputs, and ``first`` is the first of them."""
        layouts, plan, scratch_sizes, results_first, dtype = self
        allocate, dtype = allocator_beside(first), dtype or first.dtype
        results = [allocate(shape, strides, dtype) for shape, strides in layouts]
        if plan is not None:
            made = map(Tensor.data_ptr, results)
            addresses = [*made, *given] if results_first else [*given, *made]
            if extras or scratch_sizes:
                # On a GPU, the allocator orders any later use of this memory after the launches.
                scratch = [allocate((size,), (1,), first.dtype) for size in scratch_sizes]
                addresses += map(Tensor.data_ptr, (*extras, *scratch))
            if 0 in addresses:
                raise ValueError("a tensor has elements but no memory: its storage was freed")
            plan.launch(addresses)
        return results


Preparation = Callable[..., Call]
# The description that ``prepare_cascade`` takes: whether the map is down, the signal's shape, the
# cascade.
DirectedCascade = tuple[bool, Sizes, Cascade]


def planned_call(
    results: Sequence[Layout], plan: Plan, dtype: torch.dtype, results_first: bool = False
) -> Call:
    parts = 2 if dtype.is_complex else 1
    return Call(results, plan, [size // parts for size in plan.scratch_sizes], results_first)


def are_aligned(addresses: Sequence[int]) -> bool:
    return math.gcd(*addresses) % 16 == 0


def check_bands(bands: Sequence[Layout], expected: Sequence[Sizes]) -> None:
    # The kernels trust these shapes, so a mistake in a layer above must not get past this one.
    found = [tuple(each.shape) for each in bands]
    if found != expected:
        raise ValueError(f"the bands must have the shapes {expected}, got {found}")


class PlannedBackend(abc.ABC):
    """The Kernels of a NativeBackend."""

    def __init__(self) -> None:
        self._recall = functools.lru_cache(PLANS_KEPT)(self._prepare)

    @abc.abstractmethod
    def plan(self, planners: Planners, ordinal: int, *arguments: Any) -> Plan: ...

    def fit_taps(
        self, cascade: Cascade, tap_tensors: Sequence[Tensor], data: Tensor
    ) -> tuple[Cascade, Sequence[Tensor]]:
        """The same filters, in a form that this back end's kernels take."""
        return cascade, [taps.contiguous() for taps in tap_tensors] if tap_tensors else ()

    def execute(
        self,
        preparation: Preparation,
        description: tuple[Hashable, ...],
        inputs: Sequence[Tensor],
        extras: Sequence[Tensor] = (),
    ) -> list[Tensor]:
        """Extras are inputs of which the kernels expect no alignment, such as tap tensors."""
        given = list(map(Tensor.data_ptr, inputs))
        call = self._call_for(preparation, description, (*inputs, *extras), given)
        return call.run(inputs[0], given, extras)

    def call_for_cascade(self, directed: DirectedCascade, inputs: Sequence[Tensor]) -> Call | None:
        """What ``down`` or ``up`` runs, unless that takes tap tensors."""
        if self.fit_taps(directed[2], (), inputs[0])[1]:
            return None
        given = list(map(Tensor.data_ptr, inputs))
        return self._call_for(prepare_cascade, directed, inputs, given)

    def down(self, signal: Tensor, cascade: Cascade, tap_tensors: Sequence[Tensor]) -> list[Tensor]:
        cascade, taps = self.fit_taps(cascade, tap_tensors, signal)
        return self.execute(prepare_cascade, (True, signal.shape, cascade), (signal,), taps)

    def up(
        self,
        bands: Sequence[Tensor],
        signal_shape: Sequence[int],
        cascade: Cascade,
        tap_tensors: Sequence[Tensor],
    ) -> Tensor:
        cascade, taps = self.fit_taps(cascade, tap_tensors, bands[0])
        return self.execute(prepare_cascade, (False, tuple(signal_shape), cascade), bands, taps)[0]

    def correlate(
        self, signal: Tensor, bands: Sequence[Tensor], cascade: Cascade, taps_shape: Sequence[int]
    ) -> Tensor:
        description = (cascade, tuple(taps_shape))
        return self.execute(_prepare_correlation, description, (signal, *bands))[0].sum(0)

    def _call_for(
        self,
        preparation: Preparation,
        description: tuple[Hashable, ...],
        tensors: Sequence[Tensor],
        given: Sequence[int],
    ) -> Call:
        first = tensors[0]
        return self._recall(
            preparation,
            description,
            first.device.index or 0,
            first.dtype,
            result_format(first),
            are_aligned(given),
            *[(each.shape, each.stride()) for each in tensors],
        )

    def _prepare(
        self,
        preparation: Preparation,
        description: tuple[Hashable, ...],
        ordinal: int,
        dtype: torch.dtype,
        memory_format: torch.memory_format,
        aligned: bool,
        *given: tuple[Sizes, Sizes],
    ) -> Call:
        layouts = [Layout(*each) for each in given]
        request = Request(ordinal, dtype, memory_format, aligned, layouts)
        return preparation(self, request, *description)


_CASCADE = Planners(_native.CpuPlan, _native.Plan)


def prepare_cascade(
    backend: PlannedBackend, request: Request, is_down: bool, signal_shape: Sizes, cascade: Cascade
) -> Call:
    shapes = band_shapes(signal_shape, cascade)
    input_count = len(request.layouts) - cascade.taps.count(())
    inputs = list(request.layouts[:input_count])
    if not is_down:
        check_bands(inputs, shapes)

    order = axis_order(len(signal_shape), request.memory_format)
    results = [dense_layout(shape, order) for shape in (shapes if is_down else [signal_shape])]
    if 0 in signal_shape:
        return Call(results)

    problem = describe(
        _native.Direction.down if is_down else _native.Direction.up,
        request.dtype,
        signal_shape,
        [each.strides for each in (inputs + results if is_down else results + inputs)],
        order,
        cascade,
        request.layouts[input_count:],
        request.aligned,
    )
    plan = backend.plan(_CASCADE, request.ordinal, problem)
    return planned_call(results, plan, request.dtype, results_first=not is_down)


def _prepare_correlation(
    backend: PlannedBackend, request: Request, cascade: Cascade, taps_shape: Sizes
) -> Call:
    """The one result is the stack of partial sums, which is the plan's scratch."""
    signal, *bands = request.layouts
    check_bands(bands, band_shapes(signal.shape, cascade))
    dtype = accumulation_dtype(request.dtype)
    if 0 in signal.shape:
        return Call([dense_layout((0, *taps_shape))], dtype=dtype)

    problem = describe(
        _native.Direction.correlate,
        request.dtype,
        signal.shape,
        [each.strides for each in request.layouts],
        axis_order(len(signal.shape), request.memory_format),
        cascade,
        [dense_layout(taps_shape)],
    )
    plan = backend.plan(_CASCADE, request.ordinal, problem)
    count = plan.scratch_sizes[0] // math.prod(taps_shape)
    return Call([dense_layout((count, *taps_shape))], plan, dtype=dtype)
