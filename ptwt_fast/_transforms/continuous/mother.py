"""The mother wavelet as plain values, which a compiler can follow and an operator can take."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

import numpy as np
import pywt
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._runtime.torch_private import constant, is_plain

# The attributes of a ContinuousWavelet that make up the parameters of each family.
FAMILIES: Final = {
    "mexh": (),
    "morl": (),
    "gaus": ("family_number",),
    "cgau": ("family_number",),
    "cmor": ("bandwidth_frequency", "center_frequency"),
    "shan": ("bandwidth_frequency", "center_frequency"),
    "fbsp": ("fbsp_order", "bandwidth_frequency", "center_frequency"),
}
# Wavelets without a closed form. The parameters are their samples, or the samples' two parts.
REAL_SAMPLES: Final = "real_samples"
COMPLEX_SAMPLES: Final = "complex_samples"

# The precision that stands for ``precision=None``: the filters do not come from PyWavelets' table.
NO_TABLE: Final = 0
# Where samples of the wavelet are needed all the same, there are 2 to this power of them.
_USUAL_PRECISION: Final = 12

# Taylor's series of sinc, which is exact to rounding for arguments below this.
_SERIES_BELOW: Final = 0.1
_SINC_TERMS: Final = tuple((-(math.pi**2)) ** k / math.factorial(2 * k + 1) for k in range(8))


class Mother(NamedTuple):
    family: str
    parameters: tuple[float, ...]
    lower: float  # the wavelet is zero outside [lower, upper]
    upper: float


def is_complex(mother: Mother) -> bool:
    return mother.family not in ("mexh", "morl", "gaus", REAL_SAMPLES)


def is_well_formed(mother: Mother, precision: int) -> bool:
    family, parameters, lower, upper = mother
    if family in FAMILIES:
        count = len(FAMILIES[family])
    else:
        count = {REAL_SAMPLES: 1, COMPLEX_SAMPLES: 2}.get(family, -1) << bits(precision)
    return len(parameters) == count and -math.inf < lower < upper < math.inf


def bits(precision: int) -> int:
    """The wavelet has 2 to this power of samples."""
    return _USUAL_PRECISION if precision == NO_TABLE else precision


def top_frequency(mother: Mother) -> float:
    """In cycles per unit of time. Above it, the spectrum is below 1e-12 of its peak."""
    family, parameters, lower, upper = mother
    if family == "cmor":
        return parameters[1] + 5.3 / (math.pi * math.sqrt(parameters[0]))
    if family in ("shan", "fbsp"):
        return parameters[-1] + parameters[-2] / 2
    if family in ("gaus", "cgau"):
        peak = (2 * parameters[0]) ** 0.5 + (family == "cgau")
        return float(peak + 10.6) / (2 * math.pi)
    if family in FAMILIES:
        return (12.5 if family == "morl" else 8.2) / (2 * math.pi)
    return (1 << _USUAL_PRECISION) / (2 * (upper - lower))


def natural_bound(family: str, parameters: tuple[float, ...]) -> float:
    """How far from 0 the wavelet lasts. It is 0 for the families whose width is always the same."""
    if family == "cmor":
        # Eight standard deviations of the envelope, as morl has.
        return float(8 * (parameters[0] / 2) ** 0.5)
    if family in ("shan", "fbsp"):
        # Ten lobes of a sinc. Its powers fall faster, and from the tenth on they are nearly bells.
        order = parameters[0] if family == "fbsp" else 1
        return float(10 * max(order / 10, 1) ** 0.5 / parameters[-2])
    return 0.0


def spacing(mother: Mother, precision: int) -> float:
    """Of the 2^precision samples. Taps are chosen by a floor, so it rounds as PyWavelets' does."""
    return (mother.lower + (mother.upper - mother.lower) / ((1 << precision) - 1)) - mother.lower


def samples(mother: Mother, precision: int) -> NDArray[Any]:
    family, parameters, lower, upper = mother
    if family not in FAMILIES:
        return np.array(parameters).view(np.complex128 if is_complex(mother) else np.float64)
    if FAMILIES[family] == ("family_number",):
        wavelet = pywt.ContinuousWavelet(f"{family}{parameters[0]:.0f}")
    else:
        wavelet = pywt.ContinuousWavelet(family + "-".join("1" * len(parameters)))
        for name, value in zip(FAMILIES[family], parameters, strict=True):
            setattr(wavelet, name, int(value) if name == "fbsp_order" else value)
    wavelet.lower_bound, wavelet.upper_bound = lower, upper
    return np.asarray(wavelet.wavefun(bits(precision))[0])


@functools.lru_cache(maxsize=8)
def _integral(mother: Mother, precision: int) -> NDArray[Any]:
    return np.asarray(np.cumsum(samples(mother, precision)) * spacing(mother, precision)).conj()


@constant
def integral(precision: int, *mother: Any) -> tuple[list[float], ...]:
    """The parts of the conjugate of the wavelet's running integral, at its samples."""
    values = _integral(Mother(*mother), precision)
    return tuple(
        part.tolist() for part in (values.real, values.imag)[: 1 + is_complex(Mother(*mother))]
    )


def peak_frequency(values: NDArray[Any], width: float) -> float:
    """The peak of the spectrum of samples that cover ``width``, in whole cycles over that width."""
    spectrum = np.abs(np.fft.fft(values))
    peak = int(spectrum[1:].argmax()) + 1
    cycles = peak if 2 * (peak + 1) <= len(spectrum) else len(spectrum) - peak
    return 1 / (width / cycles)


@functools.lru_cache(maxsize=64)
def _centre_frequency(mother: Mother, precision: int) -> float:
    return peak_frequency(samples(mother, precision), mother.upper - mother.lower)


@constant
def centre_frequency(precision: int, *mother: Any) -> float:
    """The frequency at scale 1: the one in the wavelet's name, if it has one and no table is read.

    Otherwise it is PyWavelets': the peak of the samples' spectrum, in whole cycles a support.
    """
    family, parameters = mother[:2]
    if precision == NO_TABLE and "center_frequency" in FAMILIES.get(family, ()):
        return float(parameters[-1])
    return _centre_frequency(Mother(*mother), precision)


def closed_form(mother: Mother, t: Tensor, *, is_slope: bool = False) -> tuple[Tensor, ...]:
    """The conjugate of the wavelet at ``t``, or its derivative: a real part, and any imaginary."""
    family, parameters, _, _ = mother
    if family == "morl":
        wave = -t * torch.cos(5 * t) - 5 * torch.sin(5 * t) if is_slope else torch.cos(5 * t)
        return (torch.exp(-t * t / 2) * wave,)
    if family == "mexh":
        hat = (t * t - 3) * t if is_slope else 1 - t * t
        return (2 / (3**0.5 * math.pi**0.25) * hat * torch.exp(-t * t / 2),)
    if family in ("gaus", "cgau"):
        return _gaussian_derivative(int(parameters[0]), t, family == "cgau", is_slope)

    rate = -2 * math.pi * parameters[-1]
    cosine, sine = (rate * t).cos(), (rate * t).sin()
    envelope = _envelope(mother, t, is_slope=False)
    if not is_slope:
        return envelope * cosine, envelope * sine
    rise, turn = _envelope(mother, t, is_slope=True), rate * envelope
    return rise * cosine - turn * sine, rise * sine + turn * cosine


def _envelope(mother: Mother, t: Tensor, *, is_slope: bool) -> Tensor:
    family, parameters, _, _ = mother
    bandwidth = parameters[-2]
    if family == "cmor":
        bell = torch.exp(t * t / -bandwidth) / math.sqrt(math.pi * bandwidth)
        return -2 / bandwidth * t * bell if is_slope else bell
    order = int(parameters[0]) if family == "fbsp" else 1
    x = bandwidth / order * t
    value = sinc(x)
    if is_slope:
        return math.sqrt(bandwidth) * bandwidth * value ** (order - 1) * sinc_slope(x, value)
    return math.sqrt(bandwidth) * value**order


def sinc(x: Tensor) -> Tensor:
    """sin(pi x) / (pi x), with derivatives that keep their digits near 0. torch's do not."""
    if is_plain(x):
        return x.sinc()
    is_small = x.abs() < _SERIES_BELOW
    angle = math.pi * x.masked_fill(is_small, 1)
    return torch.where(is_small, _series(x, _SINC_TERMS), angle.sin() / angle)


def sinc_slope(x: Tensor, value: Tensor) -> Tensor:
    """The derivative of ``value``, which is ``sinc(x)``."""
    is_small = x.abs() < _SERIES_BELOW
    terms = [2 * power * term for power, term in enumerate(_SINC_TERMS)][1:]
    quotient = ((math.pi * x).cos() - value) / x.masked_fill(is_small, 1)
    return torch.where(is_small, x * _series(x, terms), quotient)


def _series(x: Tensor, terms: Sequence[float]) -> Tensor:
    """The sum of ``terms[k] * x**(2 * k)``."""
    square = x * x
    total = terms[-1] * square + terms[-2]
    for term in terms[-3::-1]:
        total = total * square + term
    return total


def _gaussian_derivative(
    order: int, t: Tensor, modulated: bool, is_slope: bool
) -> tuple[Tensor, ...]:
    """Of f = exp(i w t - t^2), with w = 1 or 0, scaled to unit energy."""
    w = int(modulated)
    bell = torch.exp(-t * t)
    re, im = bell * torch.cos(w * t), bell * torch.sin(w * t)
    re_before, im_before = re, im
    for n in range(order + is_slope):
        # Leibniz's rule on f' = (i w - 2 t) f.
        re_next = -w * im - 2 * t * re - 2 * n * re_before
        im_next = w * re - 2 * t * im - 2 * n * im_before
        re_before, im_before, re, im = re, im, re_next, im_next
    norm = gaussian_norm(order, w)
    return (re / norm, im / norm) if modulated else (re / norm,)


def gaussian_norm(order: int, w: int) -> float:
    """What divides the derivative of exp(i w t - t^2) in gaus and cgau: its length, with a sign."""
    # The energy of the n-th derivative is sqrt(pi / 2) times moment 2n of a normal law of mean w.
    moments = [1, w]
    for n in range(1, 2 * order):
        moments.append(w * moments[n] + n * moments[n - 1])
    sign = 1 if w else (-1) ** (order // 2)
    return float(sign * (moments[2 * order] * (math.pi / 2) ** 0.5) ** 0.5)
