"""The formulas of the wavelets, as functions of u: the scale times the frequency in radians.

Parameters are numbers, or tensors with an entry for each row. The same formulas serve both, so the
host can plan with numbers while a tracer hides the values of all tensors.
"""

import math
from typing import Any, Final, NamedTuple, TypeAlias

import torch
from torch import Tensor

Value: TypeAlias = Any  # a float or a tensor

# A filter ends where its envelope has fallen to this share of its peak.
LOG_TAIL: Final = math.log(1e-7)
_BELL_RADIUS: Final = (-2 * LOG_TAIL) ** 0.5
# Tails that fall as a low power of time are cut at so many durations all the same.
_MOST_DURATIONS: Final = 64


def exp(x: Value) -> Value:
    return x.exp() if isinstance(x, Tensor) else math.exp(x)


def log(x: Value) -> Value:
    return x.log() if isinstance(x, Tensor) else math.log(x)


def at_least(x: Value, bound: Value) -> Value:
    return x.clamp(min=bound) if isinstance(x, Tensor) else max(x, bound)


def _log_gamma(x: Value) -> Value:
    return x.lgamma() if isinstance(x, Tensor) else math.lgamma(x)


class MorseForm(NamedTuple):
    """u^beta exp(-u^gamma) for positive u. Paul's wavelet has gamma = 1."""

    gamma: Value
    beta: Value

    def peak(self, power: float = 0) -> Value:
        """Where u^power times the spectrum is largest."""
        return ((self.beta + power) / self.gamma) ** (1 / self.gamma)

    def positive(self, u: Value) -> Value:
        """The spectrum at a positive u, in units that keep it from overflowing."""
        ratio = u / self.peak()
        return exp(self.beta * (log(ratio) + (1 - ratio**self.gamma) / self.gamma))

    def spectrum(self, u: Tensor) -> Tensor:
        return torch.where(u > 0, self.positive(torch.where(u > 0, u, 1)), 0)

    def energy(self) -> Value:
        """The integral of the spectrum's square."""
        order = (2 * self.beta + 1) / self.gamma
        height = self.beta * (log(self.peak()) - 1 / self.gamma)
        return exp(_log_gamma(order) - order * math.log(2) - 2 * height) / self.gamma

    def duration(self) -> Value:
        """The standard deviation of the bell that resembles the envelope, at the scale 1."""
        return (self.beta * self.gamma) ** 0.5 / self.peak()

    def radius(self) -> Value:
        """The time beyond which the envelope is negligible, at the scale 1."""
        gamma, order = self.gamma, self.beta + 1
        # The kink at u = 0 gives the envelope a tail that falls as a power of time.
        tail = exp((_log_gamma(order) + log(gamma) - _log_gamma(order / gamma) - LOG_TAIL) / order)
        # The middle is wider than a bell if the spectrum is skewed. This bound is fitted.
        middle = _BELL_RADIUS + (1.5 + 3.5 * abs(gamma - 3) ** 0.8) / (order * gamma) ** 0.3
        durations = at_least(tail / self.duration(), middle)
        return -at_least(-durations, -_MOST_DURATIONS) * self.duration()


class MorletForm(NamedTuple):
    """A bell around u = cycles, less the bell around 0 that takes its mean away."""

    cycles: Value

    def peak(self, power: float = 0) -> Value:
        # Newton's method finds the root of the derivative of the logarithm.
        cycles = self.cycles
        u = (cycles**2 + 1) ** 0.5
        for _ in range(5):
            rest = exp(-cycles * u)
            pull = cycles / (1 - rest)
            u = u + (pull - u + power / u) / (1 + rest * pull**2 + power / u**2)
        return u

    def positive(self, u: Value) -> Value:
        return exp(-((u - self.cycles) ** 2) / 2) - exp(-(u**2 + self.cycles**2) / 2)

    def spectrum(self, u: Tensor) -> Tensor:
        return self.positive(u)  # type: ignore[no-any-return]

    def energy(self) -> Value:
        return math.pi**0.5 * (1 + exp(-(self.cycles**2)) - 2 * exp(-0.75 * self.cycles**2))

    def duration(self) -> Value:
        return 1 + 0 * self.cycles

    def radius(self) -> Value:
        return _BELL_RADIUS * self.duration()


class DogForm(NamedTuple):
    """|u|^order exp(-u^2 / 2). An odd order has i times the sign of u as a factor."""

    order: Value

    def peak(self, power: float = 0) -> Value:
        return (self.order + power) ** 0.5

    def positive(self, u: Value) -> Value:
        return MorseForm(2, self.order).positive(u / 2**0.5)

    def spectrum(self, u: Tensor) -> Tensor:
        size = MorseForm(2, self.order).spectrum(u.abs() / 2**0.5)
        odd = self.order % 2
        return torch.complex(size * (1 - odd), size * u.sign() * odd)

    def energy(self) -> Value:
        return 2**1.5 * MorseForm(2, self.order).energy()

    def duration(self) -> Value:
        return 1 + 0 * self.order

    def radius(self) -> Value:
        return _BELL_RADIUS + 1.2 + 0 * self.order


Form: TypeAlias = MorseForm | MorletForm | DogForm
FORMS: Final[dict[str, Any]] = {"morse": MorseForm, "morlet": MorletForm, "dog": DogForm}
# For each family, the name and the range of each parameter.
LIMITS: Final = {
    "morse": (("gamma", 1, 10), ("beta", 1, 10_000)),
    "morlet": (("cycles", 0.1, 10_000),),
    "dog": (("order", 1, 100),),
}


def quadrature(form: Form) -> tuple[Tensor, Tensor]:
    """Nodes u and weights, each (rows, nodes), for integrals of the spectrum by the log of u."""
    peak = form.peak()
    steps = torch.arange(-160, 96, dtype=peak.dtype, device=peak.device) / 32
    width = 1 / (peak * form.duration()).clamp(min=1)
    return peak * (width * steps.sinh()).exp(), width * steps.cosh() / 32
