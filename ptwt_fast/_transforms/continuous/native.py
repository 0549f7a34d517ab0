"""A bank of filters on the native back ends. It takes any filters, not only a wavelet's.

The signal is (*batch, length), and the coefficients are (*batch, scales, ceil(length / hop)), with
the scales outermost in memory. Going up, the signal comes in the dtype in which sums are made.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple, Protocol

import torch
from torch import Tensor

from ... import _native
from ..._runtime.cpu import CpuBackend
from ..._runtime.dtypes import SCALAR_TYPES, accumulation_dtype
from ..._runtime.plans import (
    Backend,
    Buffer,
    Compute,
    Constant,
    Planners,
    PreparedCall,
    Request,
    Tensors,
    scratch_of,
)
from ..._runtime.strides import Layout, Sizes, dense_layout
from . import groups, spectra

_ENDINGS_WITH_GRADIENT: Final = ("abs_gradient", "power_gradient", "inner_product")
_PLANNERS: Final = Planners(_native.plan_bank_on_cpu, _native.plan_bank_on_gpu)


class Source(Protocol):
    """Filters that the host knows. They are hashable, and their spectra are kept on the device."""

    def __hash__(self) -> int: ...

    def spans(self) -> Sequence[int]:
        """A filter of span L has taps at the lags from -ceil(L / 2) to floor(L / 2)."""

    def taps(self, scales: Sequence[int], reach: int, /) -> Tensor:
        """On the CPU, as ``spectra.Taps`` describes them."""


class Filtering(NamedTuple):
    """One call of a bank, without its tensors and its filters."""

    is_down: bool
    length: int  # of the signal
    signal_dtype: torch.dtype
    scale_count: int
    is_complex: bool  # whether the filters are
    hop: int = 1
    ending: str = "coef"  # a name of _native.BankEnding
    # The signal has so many samples more at each end, which get no coefficients of their own.
    margin: int = 0
    is_mirrored: bool = False  # whether those samples are the signal's reflection

    @property
    def is_paired(self) -> bool:
        return not (self.is_complex or self.signal_dtype.is_complex)

    @property
    def result_dtype(self) -> torch.dtype:
        signal, real = self.signal_dtype, accumulation_dtype(self.signal_dtype)
        if not self.is_down:
            return signal if signal.is_complex else real
        # Written out, because torch.compile cannot follow a dtype's to_real().
        if self.ending in ("abs", "power") or (self.ending == "coef" and self.is_paired):
            return real if signal.is_complex else signal
        if self.is_paired or self.ending == "inner_product":
            return real
        return torch.complex128 if real == torch.float64 else torch.complex64


def of_known_filters(
    backend: Backend, call: Filtering, source: Source, data: Tensor, gradient: Tensors = ()
) -> Compute:
    """A function of the data, and of a gradient if the ending takes one."""
    return _prepared(backend, call, source, data, gradient)


def of_transient_filters(backend: Backend, call: Filtering, source: Source, rows: int) -> Compute:
    """``of_known_filters`` on the CPU, for filters that no later call has. Nothing is cached."""
    layout = _layout_for(backend, call, tuple(source.spans()), rows)
    filters = spectra.table(layout, source.spans()), spectra.spectra(layout, source.taps)
    return functools.partial(_run_with, backend, call, layout, filters)


def of_filters_on_gpu(
    backend: Backend, call: Filtering, taps: Tensor, spans: Tensor, rows: int
) -> Compute:
    """The same on a GPU, for filters that the host does not read. See ``spectra.on_gpu``."""
    layout = _layout_for(backend, call, None, rows)
    filters = spectra.on_gpu(backend, layout, taps, spans)
    return functools.partial(_run_with, backend, call, layout, filters)


def _run_with(
    backend: Backend,
    call: Filtering,
    layout: spectra.Layout,
    filters: Tensors,
    data: Tensors,
    gradient: Tensors,
) -> list[Tensor]:
    extras = (*filters, *gradient)
    return _prepared(backend, call, layout, data[0], extras)(data, extras)


def coefficient_strides(shape: Sequence[int]) -> Sizes:
    """Of (*batch, scales, count), with the scales outermost in memory as ``cwt`` returns them."""
    strides, size = [1], shape[-1]
    for extent in shape[-3::-1]:
        strides.insert(0, size)
        size = size * torch.sym_max(extent, 1)
    return (*strides[:-1], size, 1)


def _prepared(
    backend: Backend,
    call: Filtering,
    filters: Source | spectra.Layout,
    data: Tensor,
    extras: Tensors,
) -> Compute:
    compute = backend.prepare(_prepare, (call, filters), (data,), extras)
    if compute is not None:
        return compute

    # The batch has more axes than the kernels can step through. In a dense copy they are one.
    def of_copies(data: Tensors, extras: Tensors) -> list[Tensor]:
        dense = [each.contiguous() for each in (*data, *extras)]
        return backend.execute(_prepare, (call, filters), dense[:1], dense[1:])

    return of_copies


def _layout_for(
    backend: Backend, call: Filtering, spans: tuple[int, ...] | None, rows: int
) -> spectra.Layout:
    """Similar calls get one layout, and so share their spectra. None stands for unknown spans."""
    vector_bytes = (
        _native.vector_bytes(backend.instruction_set) if isinstance(backend, CpuBackend) else 0
    )
    near_power_of_two = 1 << (3 * rows // 4).bit_length()
    return _layout(call._replace(ending="coef", hop=1), spans, near_power_of_two, vector_bytes)


@functools.lru_cache(maxsize=256)
def _layout(
    call: Filtering, spans: tuple[int, ...] | None, rows: int, vector_bytes: int
) -> spectra.Layout:
    real = accumulation_dtype(call.signal_dtype)
    costs = (
        groups.CPU
        if vector_bytes
        else groups.gpu_costs(_native.largest_short_window(real.itemsize))
    )
    padded = call.length + 2 * call.margin
    may_wrap = not (call.is_down and call.margin)
    extent = groups.Extent(call.length, rows, may_wrap, costs, 0 if call.is_down else call.margin)
    if spans is None:
        chosen = groups.for_any_reach(call.scale_count, call.is_paired, extent)
    else:
        # Taps beyond the signal's length meet no sample.
        reaches = [min((span + 1) // 2, padded - 1) for span in spans]
        chosen = groups.grouped(reaches, call.is_paired, extent)
    return spectra.Layout(chosen, call.is_down, call.is_paired, real.to_complex(), vector_bytes)


@dataclass(frozen=True)
class _Constants:
    """Makes the constants of known filters. Every call looks them up, so it is hashed only once."""

    layout: spectra.Layout
    source: Source

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.layout, self.source))

    def __hash__(self) -> int:
        return self._hash

    def table(self) -> Tensor:
        return spectra.table(self.layout, self.source.spans())

    def spectra(self) -> Tensor:
        return spectra.spectra(self.layout, self.source.taps)


def _prepare(
    backend: Backend, request: Request, call: Filtering, filters: Source | spectra.Layout
) -> PreparedCall | None:
    given, takes_gradient = request.layouts[0], call.ending in _ENDINGS_WITH_GRADIENT
    batch = given.shape[: -1 if call.is_down else -2]
    count, padded = -(-call.length // call.hop), call.length + 2 * call.margin
    coefficient_shape, signal_shape = (*batch, call.scale_count, count), (*batch, padded)
    if call.is_down:
        result = Layout(coefficient_shape, coefficient_strides(coefficient_shape))
    else:
        result = dense_layout(signal_shape)
    gradient = request.layouts[-1] if takes_gradient else result
    # The kernels trust these shapes, so a mistake in a layer above must not get past this one.
    expected = signal_shape if call.is_down else coefficient_shape
    if (given.shape, gradient.shape) != (expected, result.shape):
        raise ValueError(f"{given.shape} and {gradient.shape} are not the shapes of {call}")

    constants: list[Constant | None] = [None, None]
    if isinstance(filters, spectra.Layout):
        layout = filters
    else:
        layout = _layout_for(backend, call, tuple(filters.spans()), math.prod(batch))
        known = _Constants(layout, filters)
        constants = [(_Constants.table, known), (_Constants.spectra, known)]
    results = [Buffer(*result, call.result_dtype)]
    if 0 in batch:
        return PreparedCall(results)
    rows = _rows(batch, [each.strides for each in (given, result, gradient)])
    if rows is None:
        return None
    (outer_rows, outer_strides), (inner_rows, inner_strides) = rows

    def operand(which: int, tensor: Layout, dtype: torch.dtype) -> _native.BankOperand:
        has_scales = len(tensor.shape) > len(batch) + 1
        return _native.BankOperand(
            SCALAR_TYPES[dtype.to_real()],
            dtype.is_complex,
            tensor.strides[-2] if has_scales else 0,
            outer_strides[which],
            inner_strides[which],
            tensor.strides[-1],
            tensor.shape[-1],
            call.hop if has_scales else 1,
        )

    real = accumulation_dtype(request.dtype)
    is_gradient_complex = call.ending == "inner_product" and not call.is_paired
    problem = _native.BankProblem(
        call.is_down,
        call.is_paired,
        getattr(_native.BankEnding, call.ending),
        call.scale_count,
        outer_rows,
        inner_rows,
        call.margin if call.is_down else -call.margin,
        call.is_mirrored and not call.is_down,
        operand(0, given, request.dtype),
        operand(1, result, call.result_dtype),
        operand(2, gradient, real.to_complex() if is_gradient_complex else real),
        layout.native_groups(),
        layout.for_gpu and layout is filters,
    )
    plan = backend.plan(_PLANNERS, request.ordinal, problem)
    assert plan is not None
    extras = [*constants, *[None] * takes_gradient]
    if not layout.for_gpu:
        extras.append((spectra.roots, max(group.size for group in layout.groups), real))
    return PreparedCall(results, plan, scratch_of(plan, real), extras=extras)


def _rows(batch: Sizes, strides: Sequence[Sizes]) -> list[tuple[int, Sizes]] | None:
    """The batch as two axes, each with its size and its stride in every tensor; or else None."""
    axes: list[tuple[int, Sizes]] = []
    for axis, size in enumerate(batch):
        own = tuple(each[axis] for each in strides)
        if size == 1:
            continue
        if axes and axes[-1][1] == tuple(size * stride for stride in own):
            size *= axes.pop()[0]
        axes.append((size, own))
    return None if len(axes) > 2 else [(1, (0,) * len(strides))] * (2 - len(axes)) + axes
