"""ptwt's spellings of wavelets, modes and axes, as ours."""

import warnings
from collections.abc import Sequence
from typing import Any, Final, get_args

import pywt
import torch
from torch import Tensor

from ..._arguments import wavelets
from ..._arguments.integers import Axes, integer
from ..._arguments.wavelets import FilterBank
from ..._cascade.containers import spell
from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.transfer import to_device
from .constants import BoundaryMode, OrthogonalizeMethod

MODES: Final = get_args(BoundaryMode)
METHODS: Final = get_args(OrthogonalizeMethod)


def checked_tensor(name: str, value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        raise ValueError(f"{name} must be a tensor, got {spell(value)}")
    return value


def first_band(bands: Sequence[Any]) -> Tensor:
    present = [band for band in bands if band is not None]
    return checked_tensor("each band of coeffs", present[0] if present else None)


def checked_mode(name: str, mode: Any, modes: Sequence[str] = MODES) -> str:
    if mode is None:
        return "reflect"
    if mode not in modes:
        raise ValueError(f"{name} must be one of {', '.join(modes)}; got {mode!r}")
    return str(mode)


def one_axis(axis: Any) -> Axes:
    axes = axis if isinstance(axis, (tuple, list)) else (axis,)
    if len(axes) != 1:
        raise ValueError(f"axis must be one axis, got {axis!r}")
    return (integer("axis", axes[0]),)


def checked_method(method: Any, former_name: str = "", former: dict[str, Any] | None = None) -> str:
    """The orthogonalization. ``former`` are keywords that may give it under its former name."""
    for name, value in (former or {}).items():
        if name != former_name:
            raise TypeError(f"got an unexpected keyword argument {name!r}")
        message = f"{name} is deprecated: write orthogonalization"
        warnings.warn(message, DeprecationWarning, stacklevel=3)
        method = value
    if method not in METHODS:
        raise NotImplementedError(f"orthogonalization must be one of {METHODS}, got {method!r}")
    return str(method)


def filters_of(wavelet: Any) -> Sequence[Any]:
    """The four filters of anything but a name, as tensors or as sequences of numbers."""
    filters = wavelet if isinstance(wavelet, (tuple, list)) else getattr(wavelet, "filter_bank", 0)
    if not isinstance(filters, (tuple, list)) or len(filters) != 4:
        raise TypeError(
            "wavelet must be a name, four filters or an object with those as its filter_bank, "
            f"got {spell(wavelet)}"
        )
    return filters


def filter_length(wavelet: Any) -> int:
    if isinstance(wavelet, (str, pywt.ContinuousWavelet)):
        return wavelets.taps_of(wavelet).filter_length
    return len(filters_of(wavelet)[0])


def our_wavelet(wavelet: Any, data: Tensor, *, analysis: bool) -> wavelets.Wavelet:
    """ptwt's wavelet as ours.

    Only one pair of a custom bank is read, so the two pairs may differ in length.
    """
    if isinstance(wavelet, (str, pywt.Wavelet, pywt.ContinuousWavelet)):
        return wavelet
    filters = filters_of(wavelet)
    dtype = accumulation_dtype(data.dtype)
    low, high = [
        taps if isinstance(taps, Tensor) else torch.tensor(taps, dtype=dtype, device="cpu")
        for taps in (filters[:2] if analysis else filters[2:])
    ]
    # With such filters, ptwt's bands are one too short to give an even signal back.
    if low.ndim > 0 and low.shape[-1] % 2:
        raise ValueError(
            f"wavelet must have an even number of taps, got {low.shape[-1]}: complete each filter "
            "with a zero, as in pywt.Wavelet('bior2.2').filter_bank"
        )
    low, high = [to_device(taps, data.device) for taps in (low, high)]
    return FilterBank(low, high, low, high)
