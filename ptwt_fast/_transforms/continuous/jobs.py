"""What is not linear in ``cwt``: magnitudes, powers, and the dependence on the scales.

The forward pass is one launch for each group of filters, which stores only the output. Autograd
keeps the signal, and the backward pass computes the coefficients again, a part of the batch at a
time. Both are operators, so that compiled code runs the same kernels.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

import torch
from torch import Tensor

from ..._arguments.choices import choice
from ..._ops.dispatch import run
from ..._ops.job import Job
from ..._ops.library import register
from ..._ops.operation import Application
from ..._runtime.dtypes import accumulation_dtype, squared_magnitude, widened
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.transfer import to_device
from . import filters, fourier
from .maps import CwtDown, CwtUp
from .native import Filtering
from .operation import BANK_SCHEMA, BankOperation

OUTPUTS: Final = ("coef", "abs", "power")

# A CPU's threads share the windows of one chunk, so it has to have enough of them.
_CHUNK_BYTES_PER_THREAD: Final = 1 << 22
# A GPU runs empty twice for each chunk. With half of this, an H100 takes a sixth longer.
_CHUNK_BYTES_OFF_CPU: Final = 1 << 28


def rows_per_chunk(signal: Tensor, coefficients: int) -> int:
    """As many rows as have their complex coefficients within the budget, or else one."""
    on_cpu = _CHUNK_BYTES_PER_THREAD * torch.get_num_threads()
    row_bytes = 2 * accumulation_dtype(signal.dtype).itemsize * max(coefficients, 1)
    return max(1, (on_cpu if signal.is_cpu else _CHUNK_BYTES_OFF_CPU) // row_bytes)


def around_gaps(function: Callable[[Tensor], Tensor], values: Tensor) -> Tensor:
    """An elementwise function of coefficients, whose NaN then does not reach the gradient."""
    if not values.requires_grad:
        return function(values)
    is_gap = ~values.detach().isfinite()
    return fourier.with_gaps(function(values.masked_fill(is_gap, 0)), is_gap)


def gradient_of_coefficients(gradient: Tensor, values: Tensor, output: str) -> Tensor:
    """From the gradient of their magnitudes or powers."""
    gradient, values = _without_gaps(gradient, values)
    return gradient * (values.sgn() if output == "abs" else 2 * values)


def _without_gaps(gradient: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """A coefficient that a gap has spoiled passes no gradient on."""
    is_gap = ~values.detach().isfinite()
    return gradient.masked_fill(is_gap, 0), values.masked_fill(is_gap, 0)


@register
@dataclass(eq=False)
class Scalogram(BankOperation, Job):
    """Takes the signal, and the scales if they are a tensor, to one of the ``OUTPUTS``."""

    schema = f"cwt_output(Tensor signal, str output, {BANK_SCHEMA}) -> Tensor"

    output: str

    def result_dtype(self) -> torch.dtype:
        return self.filtering(True, self.output).result_dtype

    def compose(self, data: Tensors, scales: Tensors, /) -> list[Tensor]:
        (values,) = run(self.as_kind(CwtDown, self.wide_dtype()), [widened(data[0])], scales)
        if self.output != "coef":
            values = around_gaps(torch.abs if self.output == "abs" else squared_magnitude, values)
        return [values.to(self.result_dtype())]

    def native(self, backend: Backend, data: Tensors, scales: Tensors, /) -> Compute | None:
        call = self.filtering(True, self.output)
        return filters.prepare(backend, call, self.bank, data[0], scales)

    def gradients(
        self, gradients: Tensors, data: Tensors, scales: Tensors, wanted: Sequence[int], /
    ) -> Sequence[Tensor]:
        if 1 in wanted:
            self.check_scales_have_gradients()
        job = self.as_kind(ScalogramGradient, self.dtype, self.output, 0 in wanted, 1 in wanted)
        found = run(job, data, [*gradients, *scales])
        if 1 in wanted:
            total = found.pop().sum_to_size(scales[0].shape)
            found.append(to_device(total, scales[0].device, scales[0].dtype))
        return found

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, output, *bank = arguments
        choice("output", output, OUTPUTS)
        return cls.of_bank_arguments(signal.shape, signal.dtype, bank, output), [signal], bank[0]

    def to_arguments(self, data: Tensors, scales: Tensors, /) -> tuple[Any, ...]:
        return data[0], self.output, *self.bank_arguments(scales)

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [self.empty_coefficients(data[0], self.result_dtype())]


@register
@dataclass(eq=False)
class ScalogramGradient(BankOperation, Job):
    """The gradient of a Scalogram's signal, that of its scales, or both.

    The extras are the gradient of the output, and then the scales. Each row of the batch gets its
    own gradient of the scales, as (*batch, scales).
    """

    schema = (
        "cwt_gradient(Tensor signal, Tensor gradient, str output, bool of_signal, bool of_scales, "
        f"{BANK_SCHEMA}) -> Tensor[]"
    )

    output: str
    of_signal: bool
    of_scales: bool

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        signal, gradient, scales = widened(data[0]), widened(extras[0]), extras[1:]
        if self.output != "coef":
            (values,) = run(self.as_kind(CwtDown, signal.dtype), [signal], scales)
            gradient = gradient_of_coefficients(gradient, values, self.output)
        results = []
        if self.of_signal:
            (total,) = run(self.as_kind(CwtUp, signal.dtype), [gradient], scales)
            results.append(total.to(self.dtype))
        if self.of_scales:
            slopes = self.taps_and_spans(signal.device, scales, is_slope=True)
            gradient, changes = _without_gaps(
                gradient, fourier.down(signal, *slopes, self.bank.hop)
            )
            products = gradient.real * changes.real
            if changes.is_complex():
                products = products + gradient.imag * changes.imag
            results.append(products.sum(-1).contiguous())
        return results

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute | None:
        if len(extras) > 1 and not filters.is_one_row(extras[1]):
            return None
        ending = self.filtering(True, f"{self.output}_gradient")
        up, product = self.filtering(False), self.filtering(True, "inner_product")

        rows = rows_per_chunk(data[0], math.prod(self.coefficient_shape()[-2:]))
        known = None if extras[1:] else self._launcher(backend, data[0], ())

        def compute(data: Tensors, extras: Tensors) -> list[Tensor]:
            launch = known or self._launcher(backend, data[0], extras[1:])

            def of_chunk(signal: Tensor, gradient: Tensor) -> list[Tensor]:
                gradient, results = widened(gradient), []
                if self.output != "coef":
                    gradient = launch(ending, signal, gradient)
                if self.of_signal:
                    results.append(launch(up, gradient).to(self.dtype))
                if self.of_scales:
                    results.append(launch(product, signal, gradient).sum(-1).contiguous())
                return results

            if rows >= math.prod(self.shape[:-1]):
                return of_chunk(data[0], extras[0])
            parts = data[0].flatten(0, -2).split(rows), extras[0].flatten(0, -3).split(rows)
            joined = map(torch.cat, zip(*map(of_chunk, *parts), strict=True))
            return [each.unflatten(0, self.shape[:-1]) for each in joined]

        return compute

    def _launcher(self, backend: Backend, signal: Tensor, scales: Tensors) -> Callable[..., Tensor]:
        """Runs a call on one chunk. Chunks of one shape have one layout, and are prepared once."""
        own = filters.filters_of(backend, self.bank, signal, scales)
        slopes = own.slopes()
        prepared: dict[tuple[Filtering, torch.Size], Compute] = {}

        def launch(call: Filtering, data: Tensor, *gradient: Tensor) -> Tensor:
            key = call, data.shape
            if key not in prepared:
                source = slopes if call.ending == "inner_product" else own
                prepared[key] = source.prepare(backend, call, data, gradient)
            return prepared[key]([data], gradient)[0]

        return launch

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, gradient, output, of_signal, of_scales, *bank = arguments
        more = choice("output", output, OUTPUTS), of_signal, of_scales
        job = cls.of_bank_arguments(signal.shape, signal.dtype, bank, *more)
        job.check_coefficients("gradient", gradient, job.filtering(True, output).result_dtype)
        return job, [signal], [gradient, *bank[0]]

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        more = self.output, self.of_signal, self.of_scales
        return data[0], extras[0], *more, *self.bank_arguments(extras[1:])

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        of_scales = data[0].new_empty(
            self.coefficient_shape()[:-1], dtype=accumulation_dtype(self.dtype)
        )
        return [data[0].new_empty(self.shape)] * self.of_signal + [of_scales] * self.of_scales
