"""Wavelets as the taps of a cascade: values for names and Wavelets, tensors for FilterBanks."""

from collections.abc import Sequence
from typing import Any, Final, NamedTuple, TypeAlias

import pywt
import torch
from torch import Tensor

from .._backends.cascade import MAX_TAPS
from .._backends.interface import accumulation_dtype, flipped
from .._ops import sharding


class FilterBank(NamedTuple):
    """A wavelet given as four real tensors, which may require gradients.

    The filters are in the order and orientation of ``Wavelet.filter_bank``. The last axis of each
    holds its taps, equally many in all four; an odd number is completed with a zero. Leading axes
    broadcast against the untransformed axes of the data, so that ``(C, F)`` filters give each
    channel of a ``(B, C, H, W)`` image its own wavelet. The tensors lie on the data's device.
    """

    dec_lo: Tensor
    dec_hi: Tensor
    rec_lo: Tensor
    rec_hi: Tensor


FilterBank.__module__ = "ptwt_fast"  # for pickles

Wavelet: TypeAlias = str | pywt.Wavelet | FilterBank
Wavelets: TypeAlias = Wavelet | Sequence[Wavelet]


class Taps(NamedTuple):
    """The entries of a cascade for one axis. Those of a FilterBank are empty."""

    filter_length: int
    analysis: tuple[float, ...]
    synthesis: tuple[float, ...]


def taps_of(wavelet: Any) -> Taps:
    if isinstance(wavelet, str):
        name = wavelet.lower()
        if name in _NAMED:
            analysis, synthesis = _NAMED[name]
            return Taps(len(analysis) // 2, analysis, synthesis)
        raise ValueError(
            f"wavelet must be a name in wavelist(kind='discrete'), got {wavelet!r}, which is "
            f"{'continuous' if name.startswith(_CONTINUOUS_FAMILIES) else 'unknown'}"
        )
    if isinstance(wavelet, FilterBank):
        return Taps(_checked_length(_bank_length(wavelet)), (), ())
    if isinstance(wavelet, pywt.Wavelet):
        analysis, synthesis = _by_value(wavelet)
        return Taps(_checked_length(len(analysis) // 2), analysis, synthesis)
    if isinstance(wavelet, pywt.ContinuousWavelet):
        raise ValueError(f"wavelet must be discrete, got the continuous wavelet {wavelet.name!r}")
    raise TypeError(
        f"wavelet must be a name, a Wavelet or a FilterBank, got {type(wavelet).__name__}"
    )


def tap_tensor(bank: FilterBank, data: Tensor, axes: Sequence[int], *, analysis: bool) -> Tensor:
    """One pair of filters of a checked bank, in the form that a cascade of ``data`` reads."""
    batch = [size for axis, size in enumerate(data.shape) if axis not in axes]
    pair = []
    for name in ("dec_lo", "dec_hi") if analysis else ("rec_lo", "rec_hi"):
        taps: Tensor = getattr(bank, name)
        if sharding.is_distributed([data]):
            taps = sharding.gathered(taps)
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
        pair.append(taps.to(accumulation_dtype(data.dtype)).reshape(*leading, taps.shape[-1]))

    stacked = torch.stack(torch.broadcast_tensors(*pair), dim=-2)
    if stacked.shape[-1] % 2:
        stacked = torch.nn.functional.pad(stacked, (0, 1))
    return flipped(stacked) if analysis else stacked


def _by_value(wavelet: pywt.Wavelet) -> tuple[tuple[float, ...], tuple[float, ...]]:
    analysis = (*wavelet.dec_lo[::-1], *wavelet.dec_hi[::-1])
    return analysis, (*wavelet.rec_lo, *wavelet.rec_hi)


def _bank_length(bank: FilterBank) -> int:
    for name, taps in zip(FilterBank._fields, bank, strict=True):
        if not isinstance(taps, Tensor) or taps.is_complex():
            found = taps.dtype if isinstance(taps, Tensor) else type(taps).__name__
            raise TypeError(f"wavelet.{name} must be a real tensor, got {found}")
    if any(taps.ndim == 0 or taps.shape[-1] != bank.dec_lo.shape[-1] for taps in bank):
        raise ValueError(
            "the four filters of wavelet must have a last axis of one length, got the shapes "
            f"{[tuple(taps.shape) for taps in bank]}"
        )
    length = bank.dec_lo.shape[-1]
    return length + length % 2


def _checked_length(filter_length: int) -> int:
    if not 1 <= filter_length <= MAX_TAPS:
        raise ValueError(f"wavelet must have 1 to {MAX_TAPS} taps, got {filter_length}")
    return filter_length


# Built at import, because torch.compile cannot construct a Wavelet.
_NAMED: Final = {name: _by_value(pywt.Wavelet(name)) for name in pywt.wavelist(kind="discrete")}
_CONTINUOUS_FAMILIES: Final = tuple(pywt.wavelist(kind="continuous"))
