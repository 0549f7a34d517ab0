"""The weight of each scale in the inverse transform."""

from typing import Final

import torch
from torch import Tensor

from .bank import Bank, spans
from .taps import taps

_ROUNDS: Final = 8
# A trigonometric polynomial of degree n is at most 1 / cos(pi / 4) times its largest value at 4 n
# evenly spaced points. A sum of power spectra has the degree 2 * reach.
_POINTS_PER_LAG: Final = 8
_MARGIN: Final = 2**0.5
_CHUNK: Final = 1 << 22


def weights(bank: Bank, scales: Tensor, reach: int, real: bool, may_cache: bool = False) -> Tensor:
    """Under which the filters' power spectra add up to nearly 1 in their band, and never to more.

    The scales may have any order and spacing. A ``reach`` beyond their filters changes nothing.
    """
    # By comparisons, so that compiled code serves every length with the same answer.
    size = _POINTS_PER_LAG
    while size < _POINTS_PER_LAG * reach:
        size *= 2
    parts = scales.split(max(1, _CHUNK // size))
    powers = torch.cat([_powers(taps(bank, part, reach, may_cache), size, real) for part in parts])
    # A filter that meets the signal with zeros only gets no weight.
    tiny = torch.finfo(powers.dtype).eps ** 2

    energies, result = torch.trapezoid(powers), torch.ones_like(scales)
    for _ in range(_ROUNDS):
        total = (result[:, None] * powers).sum(0)
        result = result * energies / (torch.trapezoid(powers * total) + tiny)

    # The largest value is sought on the grid that the filters' own reach would have given.
    own_reach = (spans(bank, scales).amax(0) / 2).ceil().clamp(1, max(reach, 1))
    stride = (size / (_POINTS_PER_LAG * own_reach.log2().ceil().exp2())).round()
    is_skipped = torch.arange(powers.shape[-1], device=scales.device) % stride.long() != 0
    largest = (result[:, None] * powers).sum(0).masked_fill(is_skipped, 0).amax(0)
    return result / (_MARGIN * largest + tiny)


def _powers(filters: Tensor, size: int, real: bool) -> Tensor:
    """Over one period, or over half of it if the other half mirrors it, with both ends."""
    if real:
        # For a real signal, the two parts of a complex filter are two real filters.
        parts = [filters.real, filters.imag] if filters.is_complex() else [filters]
        spectra = torch.fft.rfft(torch.stack(parts), size)
    else:
        spectra = torch.fft.fft(filters[None], size)
        spectra = torch.cat([spectra, spectra[..., :1]], -1)
    powers: Tensor = (spectra.real.square() + spectra.imag.square()).sum(0)
    return powers
