"""What the taps of a custom wavelet say about it: whether it is aligned, and keeps the energy.

A verdict takes as long as a small transform, so it is kept until the wavelet changes. The host
judges the taps that it can read. It would have to wait for those on a GPU, and cannot see those in
compiled code, so there the device judges their alignment, and a misaligned bank gives NaN.
"""

import functools
import itertools
from collections.abc import Hashable, Sequence
from typing import Any, Final

import numpy as np
import pywt
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._ops import sharding
from .._ops.sharding import stacked
from .._runtime import torch_private
from .._runtime.transfer import is_capturing
from . import alignment
from .wavelets import (
    FilterBank,
    Wavelet,
    chooses_its_zeros,
    constant_of_wavelet,
    given,
    is_one_pair,
)

# A wavelet keeps energy if it gains or loses at most this share at any frequency. That admits dmey,
# and no biorthogonal wavelet but Haar's.
_ENERGY_TOLERANCE: Final = 0.02
# The device multiplies every two taps of a bank. It does not judge banks that take more products.
_MOST_PRODUCTS: Final = 2**20


def check_fixed_aligned(wavelets: Sequence[Wavelet], *, decimated: bool = True) -> None:
    """Refuses a misaligned ``Wavelet``. A FilterBank is left to ``checked_synthesis``."""
    for wavelet in wavelets:
        if isinstance(wavelet, pywt.Wavelet) and _is_fixed_misaligned(wavelet, decimated):
            raise alignment.error(wavelet.dec_len)


def checked_synthesis(bank: FilterBank, taps: Tensor, *, decimated: bool) -> Tensor:
    """``taps``, the bank's tap tensor for a synthesis. A misaligned bank raises, or gives NaN."""
    # One pair of filters, also if it is given twice, has nothing to be aligned with.
    if is_one_pair(bank) or bank.dec_lo is bank.rec_lo:
        return taps
    if torch.compiler.is_compiling():
        if sharding.is_distributed(bank):
            return taps
        mark = _mark_of(bank, decimated)
    elif not torch_private.may_skip_dispatcher(bank) or "aligned" in (kept := _kept_for(bank)):
        return taps
    elif taps.is_cpu:
        # Only a good verdict is kept, so a bank is never refused for values that it once had.
        if decimated not in kept:
            banks = _on_host(bank)
            if banks is not None and _is_misaligned(banks, decimated):
                raise alignment.error(taps.shape[-1])
            kept[decimated] = True
        return taps
    else:
        mark = _kept_mark_of(bank, decimated, kept)
    return taps if mark is None else taps + mark


def take_as_aligned(bank: FilterBank) -> FilterBank:
    """Spares the check for a bank that is aligned by its construction."""
    if torch_private.may_skip_dispatcher(bank):
        _kept_for(bank)["aligned"] = True
    return bank


def keeps_energy(wavelet: Wavelet) -> bool:
    """Whether the stationary bands share out a signal's energy, as an orthogonal wavelet's do.

    The taps decide, since a Wavelet's flag is false for a custom one, and lost in a pickle. Banks
    that are being trained, or that the host cannot read, are given the benefit of the doubt.
    """
    if not isinstance(wavelet, FilterBank):
        return _fixed_keeps_energy(wavelet)
    if is_one_pair(wavelet):
        wavelet = FilterBank(*given(wavelet) * 2)
    is_fixed_on_host = all([taps.is_cpu and not taps.requires_grad for taps in wavelet])
    if not (is_fixed_on_host and torch_private.may_skip_dispatcher(wavelet)):
        return True
    if "keeps energy" not in (kept := _kept_for(wavelet)):
        banks = _on_host(wavelet)
        kept["keeps energy"] = banks is None or _keeps_energy(banks)
    return bool(kept["keeps energy"])


@constant_of_wavelet
def _is_fixed_misaligned(wavelet: pywt.Wavelet, decimated: bool) -> bool:
    return _is_misaligned(np.array(wavelet.filter_bank), decimated)


def _is_misaligned(banks: NDArray[Any], decimated: bool) -> bool:
    return _judged_by_value(banks.tobytes(), banks.shape, decimated)


# Some callers make new tensors of the same taps for every call.
@functools.lru_cache(maxsize=64)
def _judged_by_value(taps: bytes, shape: tuple[int, ...], decimated: bool) -> bool:
    return bool(alignment.is_misaligned(np.frombuffer(taps).reshape(shape), decimated))


@functools.lru_cache(maxsize=64)
def _fixed_keeps_energy(wavelet: str | pywt.Wavelet) -> bool:
    named = pywt.Wavelet(wavelet) if isinstance(wavelet, str) else wavelet
    return _keeps_energy(np.array(named.filter_bank))


def _keeps_energy(banks: NDArray[Any]) -> bool:
    gains = (abs(np.fft.rfft(banks[..., :2, :], 2 * banks.shape[-1])) ** 2).mean(-2)
    return bool((abs(gains - 1) < _ENERGY_TOLERANCE).all())


def _kept_for(bank: FilterBank) -> dict[Hashable, Any]:
    """The verdicts on this version of the bank. One that is being trained is judged only once."""
    is_trained = any([taps.requires_grad for taps in bank])
    return _kept(*[torch_private.stamp_of(taps, with_version=not is_trained) for taps in bank])


@functools.lru_cache(maxsize=256)
def _kept(*stamps: Hashable) -> dict[Hashable, Any]:
    return {}


def _kept_mark_of(bank: FilterBank, decimated: bool, kept: dict[Hashable, Any]) -> Tensor | None:
    device = bank.rec_lo.device
    # Filters that autograd computes are new in every step, which should not pay for a verdict. And
    # a CUDA graph would go on reading a mark after the cache has freed it.
    if any(map(torch_private.is_computed, bank)) or is_capturing(device):
        return None
    # Another stream could read a mark before it is written.
    key = decimated, torch_private.current_stream(device.index) if device.type == "cuda" else None
    if key not in kept:
        kept[key] = _mark_of(bank, decimated)
    mark: Tensor | None = kept[key]
    return mark


def _mark_of(bank: FilterBank, decimated: bool) -> Tensor | None:
    """A number on the bank's device: NaN if the bank is misaligned, and else 0."""
    banks = _stacked(bank, torch.float32)
    if banks is None or banks.numel() * banks.shape[-1] > _MOST_PRODUCTS:
        return None
    return banks.new_zeros(()).masked_fill(alignment.is_misaligned(banks, decimated), torch.nan)


def _on_host(bank: FilterBank) -> NDArray[Any] | None:
    banks = _stacked(bank, torch.float64)
    return None if banks is None else banks.numpy()


def _stacked(bank: FilterBank, dtype: torch.dtype) -> Tensor | None:
    """The completed filters, ``(..., 4, F)``, or None if they do not go together.

    A transform reads only one pair of them, and says what is wrong with that.
    """
    tensors: Sequence[Tensor] = bank
    if any([taps.device != bank.rec_lo.device for taps in bank]):
        return None
    if any([taps.shape != bank.rec_lo.shape for taps in bank]):
        for first, second in itertools.combinations([taps.shape[::-1] for taps in bank], 2):
            if any([1 != m != n != 1 for m, n in zip(first, second)]):  # noqa: B905
                return None
        tensors = torch.broadcast_tensors(*bank)
    filters = stacked(tensors, -2).detach().to(dtype)
    if chooses_its_zeros(bank):
        return alignment.completed(filters)
    return torch.nn.functional.pad(filters, (0, 1)) if filters.shape[-1] % 2 else filters
