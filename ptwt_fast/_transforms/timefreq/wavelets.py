"""The wavelets as callers name them."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from torch import Tensor

from ..._arguments.arrays import to_numpy, to_tensor
from ..._arguments.integers import integer
from ..._runtime.torch_private import may_skip_dispatcher
from .forms import LIMITS

# One number for all frequencies, or one for each.
Numbers: TypeAlias = tuple[float, ...] | Tensor


def numbers(name: str, given: Any) -> Numbers:
    """A tensor stays one, so that it can be learnt. Anything else is read once."""
    if type(given) in (int, float):
        return (float(given),)
    if isinstance(given, (list, tuple)) and given and all(type(x) in (int, float) for x in given):
        return tuple([float(each) for each in given])
    is_tensor = isinstance(given, Tensor)
    array = given if is_tensor else to_numpy(name, given)
    if to_tensor(name, array).is_complex() if is_tensor else array.dtype.kind == "c":
        raise TypeError(f"{name} must be real, got {array.dtype}")
    if array.ndim > 1 or 0 in array.shape:
        raise ValueError(
            f"{name} must be one number or a sequence of them, got shape {tuple(array.shape)}"
        )
    return given if is_tensor else tuple(np.ravel(array).tolist())


def on_the_host(given: Numbers) -> tuple[float, ...] | None:
    """The values, if reading them makes the host wait for nothing and hides nothing from torch."""
    if not isinstance(given, Tensor):
        return given
    if given.is_cpu and may_skip_dispatcher([given]):
        return tuple(given.detach().double().reshape(-1).tolist())
    return None


def check_parameter(family: str, index: int, name: str, values: tuple[float, ...] | None) -> None:
    _, low, high = LIMITS[family][index]
    for value in values or ():
        if not low <= value <= high:
            raise ValueError(f"{name} must be between {low} and {high}, got {value}")


def _settle(wavelet: Any, name: str, family: str, index: int) -> None:
    values = numbers(name, getattr(wavelet, name))
    check_parameter(family, index, name, on_the_host(values))
    is_one = isinstance(values, tuple) and len(values) == 1
    object.__setattr__(wavelet, name, values[0] if is_one else values)


@dataclass(frozen=True)
class Morse:
    """The generalised Morse wavelet, with the spectrum ``w**beta * exp(-w**gamma)`` for ``w > 0``.

    A larger ``beta * gamma`` resolves frequency better, and time worse. ``gamma=3`` makes the
    spectrum nearly symmetric. Each parameter is one number, or one for each frequency, and gets
    gradients if it is a tensor.
    """

    gamma: Any = 3.0
    beta: Any = 20.0

    def __post_init__(self) -> None:
        _settle(self, "gamma", "morse", 0)
        _settle(self, "beta", "morse", 1)


@dataclass(frozen=True)
class Morlet:
    """A tone under a bell, less its mean. The bell's deviation is ``cycles / (2 pi)`` periods.

    ``cycles`` is MNE's ``n_cycles``, and Torrence and Compo's omega_0. It is one number, or one for
    each frequency, and gets gradients if it is a tensor.
    """

    cycles: Any = 6.0

    def __post_init__(self) -> None:
        _settle(self, "cycles", "morlet", 0)


@dataclass(frozen=True)
class Paul:
    """Paul's wavelet, which is ``Morse(gamma=1, beta=order)``. It resolves time well."""

    order: Any = 4.0

    def __post_init__(self) -> None:
        _settle(self, "order", "morse", 1)


@dataclass(frozen=True)
class DOG:
    """A derivative of a Gaussian, which is real. ``order=2`` is the Mexican hat.

    An even order keeps the phase of a tone, and an odd one advances it by a quarter of a cycle.
    """

    order: int = 2

    def __post_init__(self) -> None:
        check_parameter("dog", 0, "order", (integer("order", self.order),))


Wavelet: TypeAlias = Morse | Morlet | Paul | DOG


def family_and_parameters(wavelet: Any) -> tuple[str, list[Any]]:
    if isinstance(wavelet, Morse):
        return "morse", [wavelet.gamma, wavelet.beta]
    if isinstance(wavelet, Paul):
        return "morse", [1.0, wavelet.order]
    if isinstance(wavelet, Morlet):
        return "morlet", [wavelet.cycles]
    if isinstance(wavelet, DOG):
        return "dog", [float(wavelet.order)]
    raise TypeError(
        f"wavelet must be Morse(), Morlet(), Paul() or DOG(), got {wavelet!r}. "
        "ptwt_fast.cwt takes the wavelets of PyWavelets"
    )
