"""The jobs behind ``shrink``, ``denoise`` and ``estimate_sigma``, for wavelets with fixed taps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import torch
from torch import Tensor

from ..._arguments.choices import choice
from ..._arguments.modes import synthesis_mode
from ..._cascade.cascade import Cascade
from ..._cascade.chains.job import TENSORS, InstanceJob
from ..._cascade.maps import DwtDown, DwtUp
from ..._cascade.schema import CASCADE, read_cascade, write_cascade
from ..._ops.dispatch import run
from ..._ops.library import register
from ..._ops.operation import Application
from ..._runtime.dtypes import accumulation_dtype, widened
from ..._runtime.plans import Backend, Compute, Tensors
from . import composed, native
from .arguments import PerInstance
from .bayes import bayesian_thresholds
from .methods import FIXED_METHODS, fixed_factor
from .native import Recipe
from .noise import FinestLevel, sigma_of_bands
from .rules import KINDS

# What the value of a band is: its threshold, or the noise from which one of the methods makes that.
JOB_METHODS: Final = ("threshold", "BayesShrink", *FIXED_METHODS)


@register
@dataclass(eq=False)
class Shrinkage(InstanceJob):
    """Analysis, thresholds and synthesis.

    Each detail band has a *value*: its number, times its column of the table if there is one. If
    there is a ``finest`` level instead, the number multiplies the estimated sigma.
    """

    # ``finest`` is the gain and then the leaks of a FinestLevel, or it is empty.
    schema = (
        f"shrink({TENSORS}, {CASCADE}, float[] synthesis_taps, str method, str kind, "
        "float[] numbers, float[] finest, str backend) -> Tensor[]"
    )
    gives_signal = True

    synthesis_taps: tuple[tuple[float, ...], ...]
    method: str
    kind: str
    numbers: tuple[float, ...]
    finest: FinestLevel | None

    def compose(self, data: Tensors, tables: Tensors, /) -> list[Tensor]:
        (signal,), cascade = data, self.cascade
        synthesis = cascade._replace(modes=self._synthesis_modes(), taps=self.synthesis_taps)
        transform = composed.Transform(
            lambda wide: run(DwtDown(cascade, signal.shape, self.choice), [wide]),
            lambda bands: run(DwtUp(synthesis, signal.shape, self.choice), bands)[0],
        )

        def thresholds_of(wide: Tensor, bands: list[Tensor]) -> "Sequence[PerInstance]":
            given = tables
            if self.finest is not None:
                estimate = NoiseEstimate(cascade._replace(levels=1), self.choice, self.finest)
                given = [estimate.compose([wide], ())[0].unsqueeze(-1)]
            values = _values(self.numbers, given, cascade.axes)
            return thresholds_by(self.method, wide, bands, values, cascade.axes)

        return [composed.shrunk(signal, transform, self.kind, thresholds_of)]

    def native(self, backend: Backend, data: Tensors, tables: Tensors, /) -> Compute | None:
        if not self.suits_chains():
            return None
        return native.shrinkage(backend, self.cascade, self._recipe(data[0]), data, tables)

    def native_gradients(
        self, backend: Backend, signal: Tensor, gradient: Tensor, tables: Tensors, of_table: bool
    ) -> Compute | None:
        arguments = self.cascade, self._recipe(signal), (signal, gradient), tables, of_table
        compute = native.gradients(backend, *arguments)
        return compute and (lambda data, extras: compute((data[0], extras[0]), extras[1:]))

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, tables, gradients, of_table, *flat_cascade = arguments[:9]
        synthesis_taps, method, kind, numbers, finest, backend = arguments[9:]
        axes, modes, filter_lengths, _, levels = flat_cascade
        cascade = read_cascade(signal, signal.shape, (), *flat_cascade)
        synthesis = read_cascade(
            signal, signal.shape, (), axes, modes, filter_lengths, synthesis_taps, levels
        )
        if len(numbers) != levels * (2 ** len(axes) - 1):
            raise ValueError(f"numbers must have an entry for each detail band, got {numbers}")
        method, kind = choice("method", method, JOB_METHODS), choice("kind", kind, KINDS)
        estimate = _read_finest(finest, cascade) if finest else None
        job = cls(cascade, backend, synthesis.taps, method, kind, tuple(numbers), estimate)
        return job.application(signal, tables, gradients, of_table, 0 if finest else len(numbers))

    def own_arguments(self) -> tuple[Any, ...]:
        taps = [tap for each in self.synthesis_taps for tap in each]
        finest = [] if self.finest is None else [self.finest.gain, *self.finest.leaks]
        rule = self.method, self.kind, list(self.numbers), finest
        return *write_cascade(self.cascade), taps, *rule, self.choice

    def _synthesis_modes(self) -> tuple[int, ...]:
        return tuple([synthesis_mode(mode) for mode in self.cascade.modes])

    def _recipe(self, signal: Tensor) -> Recipe:
        is_fixed = self.method in FIXED_METHODS
        factor = _factor(self.method, signal, self.cascade.axes) if is_fixed else 1
        largest = torch.finfo(accumulation_dtype(signal.dtype)).max
        numbers = tuple([min(number * factor, largest) for number in self.numbers])
        rule = self.kind, numbers, self.method == "BayesShrink", self.finest
        return Recipe(self._synthesis_modes(), self.synthesis_taps, *rule)


@register
@dataclass(eq=False)
class NoiseEstimate(InstanceJob):
    """The sigma of each instance. The cascade has one level."""

    schema = f"noise_sigma({TENSORS}, {CASCADE}, float[] finest, str backend) -> Tensor[]"
    gives_signal = False
    has_gradient_chain = False

    finest: FinestLevel

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        values = widened(data[0])
        bands = run(DwtDown(self.cascade, values.shape, self.choice), [values])
        return [sigma_of_bands(values, bands, self.cascade, self.finest)]

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute | None:
        return (
            native.sigma(backend, self.cascade, self.finest, data) if self.suits_chains() else None
        )

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, tables, gradients, of_table, *flat_cascade, finest, backend = arguments
        cascade = read_cascade(signal, signal.shape, (), *flat_cascade)
        if cascade.levels != 1:
            raise ValueError(f"levels must be 1, got {cascade.levels}")
        job = cls(cascade, backend, _read_finest(finest, cascade))
        return job.application(signal, tables, gradients, of_table, 0)

    def own_arguments(self) -> tuple[Any, ...]:
        return *write_cascade(self.cascade), [self.finest.gain, *self.finest.leaks], self.choice


def thresholds_by(
    method: str, signal: Tensor, bands: Tensors, values: Sequence[PerInstance], axes: Sequence[int]
) -> Sequence[PerInstance]:
    """The thresholds that one of ``JOB_METHODS`` makes of the values of the detail bands."""
    if method == "BayesShrink":
        return bayesian_thresholds(signal, bands, values, axes)
    if method in FIXED_METHODS:
        return [value * _factor(method, signal, axes) for value in values]
    return values


def _factor(method: str, signal: Tensor, axes: Sequence[int]) -> float:
    return fixed_factor(method, math.prod([signal.shape[axis] for axis in axes]))


def _values(
    numbers: Sequence[float], tables: Tensors, axes: Sequence[int]
) -> Sequence[PerInstance]:
    if not tables:
        return numbers
    table = tables[0]
    for axis in sorted(axes):
        table = table.unsqueeze(axis)
    columns = table.unbind(-1) * (len(numbers) // table.shape[-1])
    return [each if n == 1 else each * n for each, n in zip(columns, numbers, strict=True)]


def _read_finest(finest: Sequence[float], cascade: Cascade) -> FinestLevel:
    if len(finest) != 1 + len(cascade.axes):
        raise ValueError(f"finest must have a gain, and a leak for each axis; got {finest}")
    return FinestLevel(finest[0], tuple(finest[1:]))
