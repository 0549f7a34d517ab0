"""Continuous wavelets and their scales, as a checked bank."""

import datetime
import math
import operator
import re
from typing import Any, Final, TypeAlias

import numpy as np
import pywt
import torch
from torch import Tensor

from ..._arguments.arrays import to_tensor
from ..._arguments.choices import choice
from ..._arguments.integers import integer
from ..._arguments.warn import warn
from ..._arguments.wavelets import FilterBank
from ..._runtime.dtypes import widest_dtype
from ..._runtime.torch_private import constant, is_plain, settled
from ..._runtime.transfer import to_device
from .bank import MAX_CYCLES, MAX_PRECISION, MAX_SCALE_COUNT, METHODS, Bank
from .mother import (
    COMPLEX_SAMPLES,
    FAMILIES,
    NO_TABLE,
    REAL_SAMPLES,
    Mother,
    bits,
    is_well_formed,
    natural_bound,
    top_frequency,
)

ContinuousWavelet: TypeAlias = str | pywt.ContinuousWavelet


# What PyWavelets takes a family's name without parameters to mean.
_BARE: Final = {"cmor": "cmor1.0-0.5", "shan": "shan0.5-1.0", "fbsp": "fbsp2-1.0-0.5"}


def describe_bank(
    scales: tuple[float, ...], wavelet: Any, method: Any, precision: Any, hop: Any
) -> Bank:
    """``scales`` are the values that ``checked_scales`` gave."""
    choice("method", method, METHODS)
    precision = checked_precision(precision)
    mother = mother_of(wavelet, precision)
    if method == "exact" and mother.family not in FAMILIES:
        raise ValueError(
            f"method 'exact' needs a closed form, but {type(wavelet).__name__} overrides wavefun"
        )
    return Bank(mother, method, precision, checked_hop(hop), scales)


def is_full_name(wavelet: Any) -> bool:
    """Whether the wavelet cannot change and causes no warning, so that its bank can be kept."""
    return type(wavelet) is str and wavelet.lower() not in _BARE


def checked_precision(precision: Any) -> int:
    if precision is None:
        return NO_TABLE
    # operator.index makes a compiler settle on the value.
    count = operator.index(integer("precision", precision))
    if not 1 <= count <= MAX_PRECISION:
        raise ValueError(f"precision must be between 1 and {MAX_PRECISION}, or None, got {count}")
    return count


def checked_hop(hop: Any) -> int:
    step = operator.index(integer("hop", hop))
    if not 1 <= step < 1 << 31:
        raise ValueError(f"hop must be between 1 and 2^31 - 1, got {step}")
    return step


def checked_period(sampling_period: Any) -> float:
    """A span of time counts in seconds."""
    try:
        if isinstance(sampling_period, datetime.timedelta):
            period = sampling_period / datetime.timedelta(seconds=1)
        elif isinstance(sampling_period, (np.generic, np.ndarray)) and _is_span(sampling_period):
            period = float(np.divide(sampling_period, np.timedelta64(1, "s")))
        else:
            period = float(sampling_period)
    except (TypeError, ValueError):
        raise TypeError(
            "sampling_period must be a number, or a span of time in a unit of fixed length, "
            f"got {sampling_period!r}"
        ) from None
    if not 0 < period < math.inf:
        raise ValueError(f"sampling_period must be positive and finite, got {period}")
    return period


def _is_span(value: Any) -> bool:
    """Whether a value of NumPy is a span of time. A date is refused: float() might count it."""
    if value.dtype.kind == "M":
        raise TypeError
    return bool(value.dtype.kind == "m" and np.datetime_data(value.dtype)[0] != "generic")


def mother_of(wavelet: Any, precision: int) -> Mother:
    if isinstance(wavelet, str):
        if wavelet.lower() in _BARE:
            _warn_of_bare_name(wavelet.lower())
        mother = Mother(*_named(wavelet, precision))
    elif isinstance(wavelet, pywt.ContinuousWavelet):
        mother = _of_object(wavelet, precision)
        if precision == NO_TABLE and mother.family in FAMILIES:
            mother = Mother(*_as_meant(wavelet.name, False, *mother))
    elif isinstance(wavelet, (pywt.Wavelet, FilterBank)):
        raise _discrete(getattr(wavelet, "name", "FilterBank"))
    else:
        raise TypeError(
            f"wavelet must be a name or a ContinuousWavelet, got {type(wavelet).__name__}"
        )
    if not is_well_formed(mother, precision):
        raise ValueError(
            "wavelet must have finite bounds in order, and 2^precision samples between them, "
            f"got the bounds {mother.lower} and {mother.upper}"
        )
    cycles = top_frequency(mother) * (mother.upper - mother.lower)
    if precision == NO_TABLE and not cycles <= MAX_CYCLES:
        raise ValueError(
            f"wavelet must have at most {MAX_CYCLES} cycles between its bounds, got {cycles:.0f} "
            f"for {mother.family} with the parameters {mother.parameters}"
        )
    return mother


def _warn_of_bare_name(family: str) -> None:
    # These are PyWavelets' words, which users' filters of warnings match.
    opening, form = f"from the family {family}", f"The name should follow the format {family}B-C, "
    form += "where B and C"
    if family == "fbsp":
        opening = "of family fbsp"
        form = " The name should follow the format fbspM-B-C where M is the spline order and B, C"
    warn(
        f"Wavelets {opening}, without parameters specified in the name are deprecated. {form} are "
        "floats representing the bandwidth frequency and center frequency, respectively (example, "
        f"for backward compatibility: {family} = {_BARE[family]}).",
        FutureWarning,
    )


@constant
def _named(name: str, precision: int) -> tuple[Any, ...]:
    name = name.lower()
    if not name.startswith(tuple(FAMILIES)):
        if name in pywt.wavelist(kind="discrete"):
            raise _discrete(name)
        raise ValueError(
            f"wavelet must be a name in wavelist(kind='continuous'), got {name!r}, which is unknown"
        )
    # Spelt out, because PyWavelets' own warning about these would point into this file.
    name = _BARE.get(name, name)
    if precision != NO_TABLE:
        return tuple(_of_object(pywt.ContinuousWavelet(name), precision))
    # PyWavelets would read the ".5" of "cmor.5-1" as 5.
    name = re.sub(r"(?<!\d)\.(?=\d)", "0.", name)
    return _as_meant(name, True, *_of_object(pywt.ContinuousWavelet(name), precision))


@constant
def _as_meant(name: str, is_name: bool, *mother: Any) -> tuple[Any, ...]:
    """Undoes two shortcuts of PyWavelets: parameters in float32, and bounds that ignore them."""
    family, parameters, lower, upper = mother
    stated = {float(np.float32(text)): float(text) for text in re.findall(r"\d+\.?\d*", name)}
    parameters = tuple([stated.get(value, float(str(np.float32(value)))) for value in parameters])

    # An object keeps bounds that were edited, and those that cut less than 1% off its bell.
    usual = 8 if family == "cmor" else 20
    is_wide_enough = family == "cmor" and math.erfc(usual / parameters[0] ** 0.5) < 0.01
    if is_name or ((lower, upper) == (-usual, usual) and not is_wide_enough):
        bound = natural_bound(family, parameters)
        lower, upper = min(lower, -bound), max(upper, bound)
    return family, parameters, lower, upper


def _of_object(wavelet: pywt.ContinuousWavelet, precision: int) -> Mother:
    if type(wavelet) is pywt.ContinuousWavelet or (
        type(wavelet).wavefun is pywt.ContinuousWavelet.wavefun
    ):
        family = wavelet.short_family_name
        for name in FAMILIES[family]:
            # PyWavelets reads a parameter that is not positive as None.
            if getattr(wavelet, name) is None:
                raise ValueError(f"the {name} of the wavelet {wavelet.name!r} must be positive")
        parameters = tuple([settled(getattr(wavelet, name)) for name in FAMILIES[family]])
        return Mother(
            family, parameters, settled(wavelet.lower_bound), settled(wavelet.upper_bound)
        )
    values, times = wavelet.wavefun(bits(precision))
    family, dtype = (COMPLEX_SAMPLES, complex) if np.iscomplexobj(values) else (REAL_SAMPLES, float)
    parts = np.ascontiguousarray(values, dtype).view(float)
    return Mother(family, tuple(parts.tolist()), float(times[0]), float(times[-1]))


def _discrete(name: str) -> ValueError:
    return ValueError(
        "wavelet must be continuous, such as 'morl' or 'cmor1.5-1.0', got the discrete wavelet "
        f"{name!r}. Unlike a continuous wavelet, it has filters only for scales that are powers "
        "of two: see swt"
    )


def checked_scales(scales: Any) -> tuple[tuple[float, ...], list[Tensor]]:
    """Their values if the host can read them for free, or else one tensor of them."""
    if isinstance(scales, (int, float)):
        return (float(scales),), []
    _check_count(scales)
    if isinstance(scales, np.ndarray) and torch.compiler.is_dynamo_compiling():
        scales = torch.as_tensor(scales)
    elif type(scales) is np.ndarray and scales.dtype.kind in "fiu" and scales.ndim == 1:
        # Not by way of a tensor, whose values torch.export would hide.
        return _not_empty(tuple(scales.astype(float, copy=False).tolist())), []
    elif isinstance(scales, (list, tuple, range)) and all(type(s) in (int, float) for s in scales):
        return _not_empty(tuple([float(scale) for scale in scales])), []

    # Integers would become float32, which does not hold them all.
    is_integer = isinstance(scales, Tensor) and not (
        scales.is_floating_point() or scales.is_complex()
    )
    tensor = scales if is_integer else to_tensor("scales", scales)
    if tensor.is_complex():
        raise TypeError(f"scales must be real, got {tensor.dtype}")
    if tensor.ndim > 1 or tensor.numel() == 0:
        raise ValueError(
            f"scales must be one number or a sequence of them, got shape {tuple(tensor.shape)}"
        )
    tensor = tensor.reshape(-1).to(widest_dtype(tensor.device))
    if tensor.is_cpu and is_plain(tensor):
        return tuple(tensor.tolist()), []
    return (), [tensor]


def _not_empty(values: tuple[float, ...]) -> tuple[float, ...]:
    if not values:
        raise ValueError("scales must not be empty")
    return values


def _check_count(scales: Any) -> None:
    """Looks at no value, so that a mistaken ``range(1, 10**9)`` is refused at once."""
    if isinstance(scales, range):
        is_too_many = bool(scales[MAX_SCALE_COUNT:])
    elif isinstance(scales, (list, tuple)):
        is_too_many = len(scales) > MAX_SCALE_COUNT
    else:
        is_too_many = math.prod(getattr(scales, "shape", ())) > MAX_SCALE_COUNT
    if is_too_many:
        raise ValueError(
            f"scales must be at most {MAX_SCALE_COUNT} in number, since each gives a row as long "
            "as the signal: a few for each octave suffice, as from numpy.geomspace"
        )


def moved(scales: Tensor, device: torch.device) -> Tensor:
    return to_device(scales, device, widest_dtype(device))
