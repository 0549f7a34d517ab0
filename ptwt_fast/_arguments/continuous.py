"""Continuous wavelets and their scales, as a checked bank."""

import math
import operator
from typing import Any, TypeAlias

import numpy as np
import pywt
import torch
from torch import Tensor

from .._backends.constants import constant
from .._backends.continuous.bank import MAX_PRECISION, METHODS, Bank
from .._backends.continuous.mother import (
    COMPLEX_SAMPLES,
    FAMILIES,
    REAL_SAMPLES,
    Mother,
    is_well_formed,
)
from .._ops.torch_private import is_plain
from .arrays import to_tensor
from .choices import choice
from .integers import integer
from .warn import warn
from .wavelets import FilterBank

ContinuousWavelet: TypeAlias = str | pywt.ContinuousWavelet


def describe_bank(
    scales: Any, wavelet: Any, method: Any, precision: Any, hop: Any
) -> tuple[Bank, list[Tensor]]:
    """The bank, and its scales as a tensor unless their values are in it."""
    choice("method", method, METHODS)
    precision = checked_precision(precision)
    mother = mother_of(wavelet, precision)
    if method == "exact" and mother.family not in FAMILIES:
        raise ValueError(
            f"method 'exact' needs a closed form, but {type(wavelet).__name__} overrides wavefun"
        )
    values, tensors = _scales(scales)
    return Bank(mother, method, precision, checked_hop(hop), values), tensors


def checked_precision(precision: Any) -> int:
    # operator.index makes a compiler settle on the value.
    bits = operator.index(integer("precision", precision))
    if not 1 <= bits <= MAX_PRECISION:
        raise ValueError(f"precision must be between 1 and {MAX_PRECISION}, got {bits}")
    return bits


def checked_hop(hop: Any) -> int:
    step = operator.index(integer("hop", hop))
    if not 1 <= step < 1 << 31:
        raise ValueError(f"hop must be between 1 and 2^31 - 1, got {step}")
    return step


def checked_period(sampling_period: Any) -> float:
    try:
        period = float(sampling_period)
    except (TypeError, ValueError):
        raise TypeError(f"sampling_period must be a number, got {sampling_period!r}") from None
    if not 0 < period < math.inf:
        raise ValueError(f"sampling_period must be positive and finite, got {period}")
    return period


def mother_of(wavelet: Any, precision: int) -> Mother:
    if isinstance(wavelet, str):
        if wavelet.lower() in ("cmor", "shan", "fbsp"):
            warn(
                f"the wavelet {wavelet!r} without parameters is deprecated: name it as in "
                "'cmor1.5-1.0', 'shan1.5-1.0' or 'fbsp2-1.5-1.0'",
                FutureWarning,
            )
        mother = Mother(*_named(wavelet))
    elif isinstance(wavelet, pywt.ContinuousWavelet):
        mother = _of_object(wavelet, precision)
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
    return mother


@constant
def _named(name: str) -> tuple[Any, ...]:
    name = name.lower()
    if not name.startswith(tuple(FAMILIES)):
        if name in pywt.wavelist(kind="discrete"):
            raise _discrete(name)
        raise ValueError(
            f"wavelet must be a name in wavelist(kind='continuous'), got {name!r}, which is unknown"
        )
    # Spelt out, because PyWavelets' own warning about these would point into this file.
    bare = {"cmor": "cmor1.0-0.5", "shan": "shan0.5-1.0", "fbsp": "fbsp2-1.0-0.5"}
    return tuple(_of_object(pywt.ContinuousWavelet(bare.get(name, name)), 0))


def _of_object(wavelet: pywt.ContinuousWavelet, precision: int) -> Mother:
    if type(wavelet) is pywt.ContinuousWavelet or (
        type(wavelet).wavefun is pywt.ContinuousWavelet.wavefun
    ):
        family = wavelet.short_family_name
        for name in FAMILIES[family]:
            # PyWavelets reads a parameter that is not positive as None.
            if getattr(wavelet, name) is None:
                raise ValueError(f"the {name} of the wavelet {wavelet.name!r} must be positive")
        parameters = tuple([_settled(getattr(wavelet, name)) for name in FAMILIES[family]])
        return Mother(
            family, parameters, _settled(wavelet.lower_bound), _settled(wavelet.upper_bound)
        )
    values, times = wavelet.wavefun(precision)
    family, dtype = (COMPLEX_SAMPLES, complex) if np.iscomplexobj(values) else (REAL_SAMPLES, float)
    parts = np.ascontiguousarray(values, dtype).view(float)
    return Mother(family, tuple(parts.tolist()), float(times[0]), float(times[-1]))


def _settled(value: float) -> float:
    """With dynamic shapes, a compiler would keep the number open."""
    if torch.compiler.is_dynamo_compiling():
        from torch.fx.experimental.symbolic_shapes import guard_scalar

        return float(guard_scalar(value))
    return float(value)


def _discrete(name: str) -> ValueError:
    return ValueError(
        f"wavelet must be continuous, such as 'morl' or 'cmor1.5-1.0', got the discrete wavelet "
        f"{name!r}, which has filters for scales that are powers of two only: see swt"
    )


def _scales(scales: Any) -> tuple[tuple[float, ...], list[Tensor]]:
    if isinstance(scales, (int, float)):
        return (float(scales),), []
    if isinstance(scales, (list, tuple, range)) and all(type(s) in (int, float) for s in scales):
        values = tuple([float(scale) for scale in scales])
        if not values:
            raise ValueError("scales must not be empty")
        return values, []

    if isinstance(scales, np.ndarray) and torch.compiler.is_dynamo_compiling():
        scales = torch.as_tensor(scales)
    elif type(scales) is np.ndarray and scales.dtype.kind in "fiu" and scales.ndim == 1:
        # Not by way of a tensor, whose values torch.export would hide.
        return _scales(scales.astype(float).tolist())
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


def moved(scales: Tensor, device: torch.device) -> Tensor:
    # Only a copy to an accelerator may be left to finish by itself.
    return scales.to(device, widest_dtype(device), non_blocking=scales.is_cpu)


def widest_dtype(device: torch.device) -> torch.dtype:
    return torch.float32 if device.type == "mps" else torch.float64
