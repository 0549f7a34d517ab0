"""What the native back ends share: a call is planned once, and then only allocates and launches."""

import abc
import functools
import math
from collections.abc import Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor

from .. import _native
from .cascade import Cascade, band_shapes
from .interface import accumulation_dtype, result_format
from .problem import Layout, Sizes, axis_order, dense_layout, describe

PLANS_KEPT = 1024


class Plan(Protocol):
    scratch_sizes: list[int]  # in real elements

    def launch(self, addresses: Sequence[int]) -> None:
        """The addresses are those of the signal, the bands, the tap tensors and the scratch."""


AnyPlan = TypeVar("AnyPlan", bound=Plan)


class Call(NamedTuple, Generic[AnyPlan]):
    """Everything about a call that does not depend on addresses."""

    results: Sequence[Layout]
    plan: AnyPlan | None = None  # None for an empty batch
    scratch_sizes: Sequence[int] = ()  # in elements of the data's dtype


def _check_bands(bands: Sequence[Layout], signal_shape: Sizes, cascade: Cascade) -> None:
    # The kernels trust these shapes, so a mistake in a layer above must not get past this one.
    expected, found = band_shapes(signal_shape, cascade), [tuple(each.shape) for each in bands]
    if found != expected:
        raise ValueError(f"the bands must have the shapes {expected}, got {found}")


def _launch(plan: Plan, addresses: Sequence[int]) -> None:
    if 0 in addresses:
        raise ValueError("a tensor has elements but no memory: its storage was freed")
    plan.launch(addresses)


class PlannedBackend(abc.ABC, Generic[AnyPlan]):
    """The Kernels of a NativeBackend."""

    def __init__(self) -> None:
        self._prepare = functools.lru_cache(PLANS_KEPT)(self._prepare_anew)
        self._prepare_correlation = functools.lru_cache(PLANS_KEPT)(self._prepare_correlation_anew)

    @abc.abstractmethod
    def _plan(self, problem: _native.Problem, ordinal: int) -> AnyPlan: ...

    def down(self, signal: Tensor, cascade: Cascade, tap_tensors: Sequence[Tensor]) -> list[Tensor]:
        return self._run(True, (signal,), signal.shape, cascade, tap_tensors)

    def up(
        self,
        bands: Sequence[Tensor],
        signal_shape: Sequence[int],
        cascade: Cascade,
        tap_tensors: Sequence[Tensor],
    ) -> Tensor:
        return self._run(False, bands, tuple(signal_shape), cascade, tap_tensors)[0]

    def correlate(
        self, signal: Tensor, bands: Sequence[Tensor], cascade: Cascade, taps_shape: Sequence[int]
    ) -> Tensor:
        call = self._prepare_correlation(
            signal.device.index or 0,
            signal.dtype,
            cascade,
            result_format(signal),
            tuple(taps_shape),
            *[(each.shape, each.stride()) for each in (signal, *bands)],
        )
        partials = signal.new_empty(call.results[0].shape, dtype=accumulation_dtype(signal.dtype))
        if call.plan is not None:
            _launch(call.plan, [each.data_ptr() for each in (signal, *bands, partials)])
        return partials.sum(0)

    def _run(
        self,
        is_down: bool,
        inputs: Sequence[Tensor],
        signal_shape: Sizes,
        cascade: Cascade,
        tap_tensors: Sequence[Tensor],
    ) -> list[Tensor]:
        first = inputs[0]
        if tap_tensors:
            tap_tensors = [taps.contiguous() for taps in tap_tensors]
        given = [each.data_ptr() for each in inputs]
        call = self._prepare(
            is_down,
            first.device.index or 0,
            first.dtype,
            signal_shape,
            cascade,
            result_format(first),
            math.gcd(*given) % 16 == 0,  # results always are aligned
            *[(each.shape, each.stride()) for each in (*inputs, *tap_tensors)],
        )
        results = [first.new_empty_strided(shape, strides) for shape, strides in call.results]
        if call.plan is not None:
            made = [each.data_ptr() for each in results]
            addresses = given + made if is_down else made + given
            if tap_tensors or call.scratch_sizes:
                # On a GPU, the allocator orders any later use of this memory after the launches.
                scratch = [first.new_empty(size) for size in call.scratch_sizes]
                addresses += [each.data_ptr() for each in (*tap_tensors, *scratch)]
            _launch(call.plan, addresses)
        return results

    def _prepare_anew(
        self,
        is_down: bool,
        ordinal: int,
        dtype: torch.dtype,
        signal_shape: Sizes,
        cascade: Cascade,
        memory_format: torch.memory_format,
        aligned: bool,
        *given: tuple[Sizes, Sizes],
    ) -> Call[AnyPlan]:
        """``given`` has the shape and strides of each input, and then of each tap tensor."""
        shapes = band_shapes(signal_shape, cascade)
        input_count = len(given) - cascade.taps.count(())
        inputs = [Layout(*each) for each in given[:input_count]]
        if not is_down:
            _check_bands(inputs, signal_shape, cascade)

        order = axis_order(len(signal_shape), memory_format)
        results = [dense_layout(shape, order) for shape in (shapes if is_down else [signal_shape])]
        if 0 in signal_shape:
            return Call(results)

        problem = describe(
            _native.Direction.down if is_down else _native.Direction.up,
            dtype,
            signal_shape,
            [each.strides for each in (inputs + results if is_down else results + inputs)],
            order,
            cascade,
            [Layout(*each) for each in given[input_count:]],
            aligned,
        )
        plan = self._plan(problem, ordinal)
        parts = 2 if dtype.is_complex else 1
        return Call(results, plan, [size // parts for size in plan.scratch_sizes])

    def _prepare_correlation_anew(
        self,
        ordinal: int,
        dtype: torch.dtype,
        cascade: Cascade,
        memory_format: torch.memory_format,
        taps_shape: Sizes,
        *given: tuple[Sizes, Sizes],
    ) -> Call[AnyPlan]:
        """The one result is the stack of partial sums."""
        signal, *bands = inputs = [Layout(*each) for each in given]
        _check_bands(bands, signal.shape, cascade)
        if 0 in signal.shape:
            return Call([dense_layout((0, *taps_shape))])

        problem = describe(
            _native.Direction.correlate,
            dtype,
            signal.shape,
            [each.strides for each in inputs],
            axis_order(len(signal.shape), memory_format),
            cascade,
            [dense_layout(taps_shape)],
        )
        plan = self._plan(problem, ordinal)
        count = plan.scratch_sizes[0] // math.prod(taps_shape)
        return Call([dense_layout((count, *taps_shape))], plan)
