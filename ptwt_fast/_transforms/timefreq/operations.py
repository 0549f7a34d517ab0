"""The maps and the jobs of filters that the host knows, along the last axis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final, Self, TypeVar

import torch
from torch import Tensor

from ..._arguments.choices import choice
from ..._ops.dispatch import run
from ..._ops.job import Job
from ..._ops.library import register, write_sizes
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application, Operation
from ..._runtime.dtypes import DTYPES, accumulation_dtype, squared_magnitude, widened, widest_dtype
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.torch_private import may_skip_dispatcher
from ..._runtime.transfer import to_device
from ..continuous.extension import extended
from ..continuous.jobs import around_gaps, gradient_of_coefficients, rows_per_chunk
from ..continuous.native import Filtering, coefficient_strides
from . import reference
from .filters import MODES, NORMS, Bank
from .forms import LIMITS

# The last arguments of every operator. ``rows`` has the rows of the bank, one after the other.
_SCHEMA: Final = (
    "str family, float[] rows, str norm, bool derivative, str mode, int hop, str backend"
)
# "direction" is the coefficient over its magnitude.
_ENDINGS: Final[dict[str, Callable[[Tensor], Tensor]]] = {
    "abs": torch.abs,
    "power": squared_magnitude,
    "direction": torch.sgn,
}

_Kind = TypeVar("_Kind", bound="BankOperation")


def finished(values: Tensor, ending: str) -> Tensor:
    return values if ending == "coef" else around_gaps(_ENDINGS[ending], values)


def items_per_chunk(data: Tensor, count: int, coefficients: int) -> int:
    """How many of ``count`` items, each with so many coefficients, to work on at a time."""
    return rows_per_chunk(data, coefficients) if may_skip_dispatcher([data]) else count


@dataclass(eq=False)
class BankOperation(Operation):
    """What the maps and the jobs have in common."""

    follows_layout = False

    bank: Bank
    mode: str
    hop: int
    shape: Sequence[int]  # of the signal
    dtype: torch.dtype  # of the signal
    choice: str
    ending: str = "coef"

    def batched(self, size: int) -> Self:
        return replace(self, shape=(size, *self.shape))

    def as_kind(self, kind: type[_Kind], dtype: torch.dtype, ending: str = "coef") -> _Kind:
        return kind(self.bank, self.mode, self.hop, self.shape, dtype, self.choice, ending)

    def coefficient_shape(self) -> tuple[int, ...]:
        return (*self.shape[:-1], len(self.bank.rows), (self.shape[-1] + self.hop - 1) // self.hop)

    def call(self, is_down: bool, ending: str = "coef") -> Filtering:
        filters = len(self.bank.rows), self.bank.is_complex
        return Filtering(is_down, self.shape[-1], self.dtype, *filters, self.hop, ending)

    def launcher(self, backend: Backend, is_down: bool, ending: str = "coef") -> Compute:
        return extended(backend, self.call(is_down, ending), self.bank, self.mode)

    def empty_coefficients(self, data: Tensor) -> Tensor:
        shape, dtype = self.coefficient_shape(), self.call(True, self.ending).result_dtype
        return data.new_empty_strided(shape, coefficient_strides(shape), dtype=dtype)

    def taps_and_spans(self, device: torch.device) -> tuple[Tensor, Tensor]:
        reaches = self.bank.reaches()
        taps = self.bank.taps(range(len(reaches)), max(reaches))
        if widest_dtype(device) == torch.float32:
            taps = taps.to(torch.complex64 if taps.is_complex() else torch.float32)
        return to_device(taps, device), to_device(2 * torch.tensor(reaches, device="cpu"), device)

    def last_arguments(self) -> tuple[Any, ...]:
        family, rows, *rest = self.bank
        return (
            family,
            [each for row in rows for each in row],
            *rest,
            self.mode,
            self.hop,
            self.choice,
        )

    @classmethod
    def of_arguments(
        cls, shape: Sequence[int], dtype: torch.dtype, last: Sequence[Any], ending: str = "coef"
    ) -> Self:
        family, numbers, norm, is_derivative, mode, hop, backend = last
        limits = [(0, 0.5), *[each[1:] for each in LIMITS[choice("family", family, list(LIMITS))]]]
        rows = tuple(
            [tuple(numbers[i:][: len(limits)]) for i in range(0, len(numbers), len(limits))]
        )
        if not (
            rows
            and len(numbers) % len(limits) == 0
            and all(
                0 < value <= high and value >= low
                for row in rows
                for value, (low, high) in zip(row, limits, strict=True)
            )
            and 1 <= hop < 1 << 31
            and dtype in DTYPES
            and len(shape) > 0
            and shape[-1] > 1
        ):
            raise ValueError(
                f"{family=}, {hop=} and the rows do not describe a transform of a {dtype} signal "
                f"of shape {tuple(shape)}"
            )
        bank = Bank(family, rows, choice("norm", norm, NORMS), is_derivative)
        return cls(bank, choice("mode", mode, MODES), hop, shape, dtype, backend, ending)


class _BankMap(BankOperation, Map):
    def batch_axes(self) -> tuple[Sequence[int], Sequence[int]]:
        return range(len(self.shape) - 1), range(len(self.shape) - 1)

    def with_batch_of(self, data: Tensor) -> Self:
        return replace(self, shape=(*data.shape[: len(self.shape) - 1], self.shape[-1]))


@register
class Down(_BankMap):
    """Takes the signal to its coefficients."""

    schema = f"timefreq_down(Tensor signal, {_SCHEMA}) -> Tensor"

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute:
        return self.launcher(backend, True)

    def reference(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        filters = self.taps_and_spans(data[0].device)
        values = reference.down(widened(data[0]), *filters, self.mode, self.hop)
        return [values.to(self.call(True).result_dtype)]

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, *last = arguments
        return cls.of_arguments(signal.shape, signal.dtype, last), [signal], []

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        return data[0], *self.last_arguments()

    def data_shapes(self) -> Shapes:
        return [self.shape]

    def result_shapes(self) -> Shapes:
        return [self.coefficient_shape()]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [self.empty_coefficients(data[0])]

    def data_gradient(self, gradients: Tensors, extras: Tensors, /) -> Application:
        return self.as_kind(Up, self.call(False).result_dtype), gradients, ()


@register
class Up(_BankMap):
    """The adjoint. It takes coefficients to a signal of ``length``, or to its ``real`` part."""

    schema = f"timefreq_up(Tensor coefficients, SymInt length, bool real, {_SCHEMA}) -> Tensor"

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute:
        return self.launcher(backend, False)

    def reference(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        filters = self.taps_and_spans(data[0].device)
        signal = reference.up(widened(data[0]), *filters, self.mode, self.hop, self.shape[-1])
        signal = signal if self.dtype.is_complex else signal.real
        return [signal.clone(memory_format=torch.contiguous_format)]

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        values, length, real, *last = arguments
        dtype = accumulation_dtype(values.dtype) if real else values.dtype
        map_ = cls.of_arguments((*values.shape[:-2], length), dtype, last)
        wanted = map_.coefficient_shape(), map_.bank.is_complex or not real
        if (tuple(values.shape), values.is_complex()) != wanted or real == dtype.is_complex:
            raise ValueError(f"{values.dtype} of shape {values.shape} cannot be the coefficients")
        return map_, [values], []

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        signal = *write_sizes(self.shape[-1:]), not self.dtype.is_complex
        return data[0], *signal, *self.last_arguments()

    def data_shapes(self) -> Shapes:
        return [self.coefficient_shape()]

    def result_shapes(self) -> Shapes:
        return [self.shape]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [data[0].new_empty(self.shape, dtype=self.dtype)]

    def data_gradient(self, gradients: Tensors, extras: Tensors, /) -> Application:
        return self.as_kind(Down, self.dtype), gradients, ()


@register
class Output(BankOperation, Job):
    """Takes the signal to an ending of its coefficients. Autograd keeps only the signal."""

    schema = f"timefreq_output(Tensor signal, str ending, {_SCHEMA}) -> Tensor"

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        signal = widened(data[0])
        (values,) = run(self.as_kind(Down, signal.dtype), [signal])
        return [finished(values, self.ending).to(self.call(True, self.ending).result_dtype)]

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute:
        return self.launcher(backend, True, self.ending)

    def gradients(
        self, gradients: Tensors, data: Tensors, extras: Tensors, wanted: Sequence[int], /
    ) -> Sequence[Tensor]:
        if self.ending == "direction":
            return super().gradients(gradients, data, extras, wanted)
        return run(self.as_kind(OutputGradient, self.dtype, self.ending), data, gradients)

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, ending, *last = arguments
        ending = choice("ending", ending, tuple(_ENDINGS))
        return cls.of_arguments(signal.shape, signal.dtype, last, ending), [signal], []

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        return data[0], self.ending, *self.last_arguments()

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [self.empty_coefficients(data[0])]


@register
class OutputGradient(BankOperation, Job):
    """The gradient of the signal. The one extra is that of its magnitudes or powers."""

    schema = f"timefreq_gradient(Tensor signal, Tensor gradient, str ending, {_SCHEMA}) -> Tensor"

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        signal = widened(data[0])
        (values,) = run(self.as_kind(Down, signal.dtype), [signal])
        gradient = gradient_of_coefficients(widened(extras[0]), values, self.ending)
        return [run(self.as_kind(Up, signal.dtype), [gradient])[0].to(self.dtype)]

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute:
        down = self.launcher(backend, True, f"{self.ending}_gradient")
        up, count = self.launcher(backend, False), math.prod(self.shape[:-1])
        step = items_per_chunk(data[0], count, math.prod(self.coefficient_shape()[-2:]))

        def of_chunk(signal: Tensor, gradient: Tensor) -> Tensor:
            return up(down([signal], [widened(gradient)]), ())[0].to(self.dtype)

        def compute(data: Tensors, extras: Tensors) -> list[Tensor]:
            if step >= count:
                return [of_chunk(data[0], extras[0])]
            parts = data[0].flatten(0, -2).split(step), extras[0].flatten(0, -3).split(step)
            return [torch.cat(list(map(of_chunk, *parts))).view(self.shape)]

        return compute

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, gradient, ending, *last = arguments
        ending = choice("ending", ending, ("abs", "power"))
        job = cls.of_arguments(signal.shape, signal.dtype, last, ending)
        wanted = job.call(True, ending).result_dtype, job.coefficient_shape()
        if (gradient.dtype, tuple(gradient.shape)) != wanted:
            raise ValueError(
                f"gradient must have the dtype and shape {wanted}, "
                f"got {(gradient.dtype, tuple(gradient.shape))}"
            )
        return job, [signal], [gradient]

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        return data[0], extras[0], self.ending, *self.last_arguments()

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [data[0].new_empty(self.shape)]
