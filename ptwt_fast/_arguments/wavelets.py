"""Wavelets as the taps of a cascade: values for names and Wavelets, tensors for FilterBanks."""

import difflib
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final, NamedTuple, TypeAlias, TypeVar

import pywt
import torch
from torch import Tensor

from .._ops import sharding
from .._ops.sharding import stacked
from .._runtime.dtypes import accumulation_dtype, flipped
from .._runtime.torch_private import constant, settled
from . import alignment
from .limits import MAX_TAPS

# The keys are what the literature calls some wavelets, without punctuation. The values are their
# names here.
_OTHER_NAMES: Final = {
    "cdf97": "bior4.4",
    "97": "bior4.4",
    "cdf53": "bior2.2",
    "53": "bior2.2",
    "legall": "bior2.2",
    "legall53": "bior2.2",
    "d4": "db2",
    "la8": "sym4",
    "meyer": "dmey",
    "meyr": "dmey",
}

_Result = TypeVar("_Result")
# A filter may be None. Saying so would make a type checker complain wherever one is read.
_Filter: TypeAlias = Tensor | Any


class FilterBank(NamedTuple):
    """A wavelet given as four real tensors, which may require gradients.

    The filters are in the order and orientation of ``Wavelet.filter_bank``. The last axis of each
    holds its taps, equally many in all. Leading axes broadcast against the untransformed axes
    of the data, so that ``(C, F)`` filters give each channel of a ``(B, C, H, W)`` image its own
    wavelet. The tensors lie on the data's device.

    A pair that is not used may be left out: ``FilterBank(dec_lo, dec_hi)`` only analyses, and
    ``FilterBank(rec_lo=low, rec_hi=high)`` only synthesises.

    An odd number of taps is completed with a zero at the end. A bank of four filters that require
    no gradients gets it in front instead, where that makes it reconstruct.
    """

    dec_lo: _Filter = None
    dec_hi: _Filter = None
    rec_lo: _Filter = None
    rec_hi: _Filter = None


FilterBank.__module__ = "ptwt_fast"  # for pickles
torch.serialization.add_safe_globals([FilterBank, pywt.Wavelet])

Wavelet: TypeAlias = str | pywt.Wavelet | FilterBank
Wavelets: TypeAlias = Wavelet | Sequence[Wavelet]


class Taps(NamedTuple):
    """The entries of a cascade for one axis. Those of a FilterBank are empty."""

    filter_length: int
    analysis: tuple[float, ...]
    synthesis: tuple[float, ...]


@dataclass(frozen=True)
class AnyBank:
    """Stands for every checked FilterBank of one length, in the key of a cache."""

    filter_length: int


def taps_of(wavelet: Any) -> Taps:
    if isinstance(wavelet, str):
        name = wavelet.lower()
        if name in _NAMED:
            analysis, synthesis = _NAMED[name]
            return Taps(len(analysis) // 2, analysis, synthesis)
        raise ValueError(
            f"wavelet must be a name in wavelist(kind='discrete'), got {wavelet!r}, which is "
            f"{_advice(name)}"
        )
    if isinstance(wavelet, FilterBank):
        return Taps(_checked_length(_bank_length(wavelet)), (), ())
    if isinstance(wavelet, pywt.Wavelet):
        analysis, synthesis = _by_value(wavelet)
        return Taps(_checked_length(len(analysis) // 2), analysis, synthesis)
    if isinstance(wavelet, AnyBank):
        return Taps(wavelet.filter_length, (), ())
    if isinstance(wavelet, pywt.ContinuousWavelet):
        raise ValueError(f"wavelet must be discrete, got the continuous wavelet {wavelet.name!r}")
    message = f"wavelet must be a name, a Wavelet or a FilterBank, got {type(wavelet).__name__}"
    if isinstance(wavelet, torch.nn.Module):
        message += ", which is a module: call it, wavelet(), to get its FilterBank"
    raise TypeError(message)


def constant_of_wavelet(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """``constant``, for a function whose first argument is a name or a ``Wavelet``.

    Older versions of torch.compile hand no object to a constant function, so its taps go instead.
    """
    of_name = constant(function)

    @constant
    def of_filters(filters: list[list[float]], *arguments: Any) -> _Result:
        return function(pywt.Wavelet("", filters), *arguments)

    @functools.wraps(function, updated=())
    def call(wavelet: Wavelet, *arguments: Any) -> _Result:
        if not (isinstance(wavelet, pywt.Wavelet) and torch.compiler.is_compiling()):
            return of_name(wavelet, *arguments)
        filters = [wavelet.dec_lo, wavelet.dec_hi, wavelet.rec_lo, wavelet.rec_hi]
        return of_filters([[settled(tap) for tap in taps] for taps in filters], *arguments)

    return call


def tap_tensor(bank: FilterBank, data: Tensor, axes: Sequence[int], *, analysis: bool) -> Tensor:
    """One pair of filters of a checked bank, in the form that a cascade of ``data`` reads."""
    pair = slice(0, 2) if analysis else slice(2, 4)
    if bank[pair.start] is None:
        raise ValueError(
            f"wavelet must have {' and '.join(FilterBank._fields[pair])} for "
            f"{'an analysis' if analysis else 'a synthesis'}, got a FilterBank without them"
        )
    if chooses_its_zeros(bank):
        filters = _stacked(bank, FilterBank._fields, data, axes)
        taps = alignment.completed(filters)[..., pair, :].contiguous()
    else:
        taps = _stacked(bank, FilterBank._fields[pair], data, axes)
        if taps.shape[-1] % 2:
            taps = torch.nn.functional.pad(taps, (0, 1))
    return flipped(taps) if analysis else taps


def given(bank: FilterBank) -> list[Tensor]:
    """The filters that a checked bank has: all four, or one pair."""
    return [taps for taps in bank if taps is not None]


def is_one_pair(bank: FilterBank) -> bool:
    return bank.dec_lo is None or bank.rec_lo is None


def chooses_its_zeros(bank: FilterBank) -> bool:
    """Whether the filters are completed by ``alignment.completed``, and not just at their end."""
    if is_one_pair(bank) or bank.dec_lo.shape[-1] % 2 == 0:
        return False
    # The zeros of a bank that is being trained must not jump from one step to the next.
    return not any([taps.requires_grad for taps in bank])


def _stacked(bank: FilterBank, names: Sequence[str], data: Tensor, axes: Sequence[int]) -> Tensor:
    """The named filters, with a leading axis for each untransformed axis of ``data``."""
    batch = [size for axis, size in enumerate(data.shape) if axis not in axes]
    dtype, is_sharded = accumulation_dtype(data.dtype), sharding.is_distributed([data])
    filters = []
    for name in names:
        taps: Tensor = sharding.gathered(getattr(bank, name)) if is_sharded else getattr(bank, name)
        if taps.device != data.device:
            raise ValueError(
                f"wavelet.{name} must be on the data's device, {data.device}, got {taps.device}"
            )
        leading = (1,) * (len(batch) + 1 - taps.ndim) + tuple(taps.shape[:-1])
        if len(leading) > len(batch) or any(
            size != 1 and size != full for size, full in zip(leading, batch, strict=True)
        ):
            raise ValueError(
                f"the leading axes of wavelet.{name} must broadcast to the untransformed axes of "
                f"the data, {tuple(batch)}, got shape {tuple(taps.shape)}"
            )
        filters.append(taps if taps.dtype == dtype else taps.to(dtype))
    # Each of torch's operators costs as much as a small transform, so we call as few as we can.
    if any([taps.shape != filters[0].shape for taps in filters[1:]]):
        filters = torch.broadcast_tensors(*filters)
    pair = stacked(filters, -2)
    return pair.view(*[1] * (len(batch) + 2 - pair.ndim), *pair.shape)


def _advice(name: str) -> str:
    """What is wrong with a name that no discrete wavelet has, and what to write instead."""
    if name.startswith(_CONTINUOUS_FAMILIES):
        return "continuous: only cwt takes it"
    if known := _OTHER_NAMES.get(re.sub(r"[\W_]", "", name)):
        return f"unknown: that wavelet is called {known!r} here"
    if similar := difflib.get_close_matches(name, _NAMED):
        return f"unknown: the nearest names are {', '.join(similar)}"
    return "unknown: for filters of your own, pass Wavelet(name, filter_bank)"


def _by_value(wavelet: pywt.Wavelet) -> tuple[tuple[float, ...], tuple[float, ...]]:
    analysis = (*wavelet.dec_lo[::-1], *wavelet.dec_hi[::-1])
    return analysis, (*wavelet.rec_lo, *wavelet.rec_hi)


def _bank_length(bank: FilterBank) -> int:
    used = slice(0, 4)
    if bank.rec_lo is None and bank.rec_hi is None:
        used = slice(0, 2)
    elif bank.dec_lo is None and bank.dec_hi is None:
        used = slice(2, 4)
    filters = bank[used]
    for name, taps in zip(FilterBank._fields[used], filters, strict=True):
        if not isinstance(taps, Tensor) or taps.is_complex():
            found = taps.dtype if isinstance(taps, Tensor) else type(taps).__name__
            raise TypeError(f"wavelet.{name} must be a real tensor, got {found}")
    if any(taps.ndim == 0 or taps.shape[-1] != filters[0].shape[-1] for taps in filters):
        raise ValueError(
            "the filters of wavelet must have a last axis of one length, got the shapes "
            f"{[tuple(taps.shape) for taps in filters]}"
        )
    length: int = filters[0].shape[-1]
    return length + length % 2


def _checked_length(filter_length: int) -> int:
    if not 1 <= filter_length <= MAX_TAPS:
        raise ValueError(f"wavelet must have 1 to {MAX_TAPS} taps, got {filter_length}")
    return filter_length


# This table is built at import, because torch.compile cannot construct a Wavelet.
_NAMED: Final = {name: _by_value(pywt.Wavelet(name)) for name in pywt.wavelist(kind="discrete")}
_CONTINUOUS_FAMILIES: Final = tuple(pywt.wavelist(kind="continuous"))
