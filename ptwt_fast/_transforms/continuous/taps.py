"""The taps of each scale's filter, in torch's operators, so that they can be traced and derived.

With psi for the conjugate of the wavelet, the tap of the scale s at a lag is

- by default: sqrt(s) times the integral of psi from lag / s to (lag + 1) / s, counted from the
  middle of the wavelet's bounds;
- with a ``precision``: PyWavelets' approximation of that integral, from a table;
- with ``method="exact"``: psi(lag / s) / sqrt(s), after the frequencies above half the sampling
  rate have been removed from psi. With a ``precision``, they are not removed.
"""

import math
from collections.abc import Callable
from typing import Final

import torch
from torch import Tensor

from ..._runtime.constants import cached
from ..._runtime.transfer import to_device
from .bank import LOW_PASS_REACH, PASS_BAND, Bank, is_band_limited, spans, times
from .mother import (
    FAMILIES,
    NO_TABLE,
    Mother,
    closed_form,
    integral,
    is_complex,
    sinc,
    sinc_slope,
    spacing,
    top_frequency,
)

# A real value has one part, and a complex value has two. They lie along the first axis.
Parts = Tensor

# Gauss and Legendre's rule with five nodes is exact to rounding over an eighth of a cycle.
# These are its nodes in [-1, 1], each with its weight.
_INNER: Final = (math.sqrt(5 - 2 * math.sqrt(10 / 7)) / 3, (322 + 13 * math.sqrt(70)) / 900)
_OUTER: Final = (math.sqrt(5 + 2 * math.sqrt(10 / 7)) / 3, (322 - 13 * math.sqrt(70)) / 900)
_RULE: Final = ((-_OUTER[0], _OUTER[1]), (-_INNER[0], _INNER[1]), (0.0, 128 / 225), _INNER, _OUTER)
_CELLS_PER_CYCLE: Final = 8

# The low-pass filter is a sinc under a bell, which has fallen to 4e-9 at the end of its reach.
BELL_RATE: Final = 4.4 / LOW_PASS_REACH
_NUMBERS_AT_ONCE: Final = 1 << 22


def taps(
    bank: Bank,
    scales: Tensor,
    reach: int,
    may_cache: bool = False,
    *,
    is_slope: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """(*scales.shape, 2 * reach + 1), from lag -reach on. A scale that has no filter gets NaN.

    ``may_cache`` says that the scales are plain, so that the wavelet's table can stay on their
    device. A CUDA graph cannot hold an upload from memory that is freed afterwards. ``is_slope``
    asks for the derivatives of the taps by their scale, which only ``"exact"`` has. ``dtype`` is
    the real one of the result, if not that of the scales, in which the taps are computed.
    """
    scales = scales[..., None]
    lags = torch.arange(-reach, reach + 1, dtype=scales.dtype, device=scales.device)
    counts = spans(bank, scales)
    # A scale that has no filter must not become an index.
    scales = scales.masked_fill(counts < 0, 1)

    def at(lags: Tensor) -> Tensor:
        if bank.method == "exact":
            parts = _sampled(bank, scales, lags, is_slope)
        elif bank.precision == NO_TABLE:
            parts = _integrated(bank.mother, scales, lags, may_cache)
        else:
            parts = _tabulated(bank, scales, counts, lags, may_cache)
        is_outside = (2 * lags < -counts - 1) | (2 * lags > counts)
        parts = parts.masked_fill(is_outside, 0).masked_fill(counts < 0, math.nan)
        parts = parts.to(dtype or parts.dtype)
        return torch.complex(parts[0], parts[1]) if is_complex(bank.mother) else parts[0]

    # A tap takes dozens of temporary numbers, so long filters are made a part at a time. Sizes
    # that a compiler leaves open must not decide how many steps its graph has.
    step = max(1, _NUMBERS_AT_ONCE // max(scales.numel(), 1))
    if torch.compiler.is_compiling() or not isinstance(reach, int) or 2 * reach < step:
        return at(lags)
    return torch.cat([at(part) for part in lags.split(step)], -1)


def _sampled(bank: Bank, scales: Tensor, lags: Tensor, is_slope: bool) -> Parts:
    mother = bank.mother
    outside = (lags < scales * mother.lower) | (lags > scales * mother.upper)
    t = (lags / scales).masked_fill(outside, 0)
    parts = torch.stack(closed_form(mother, t))
    if is_slope:
        parts = (parts / 2 + t * torch.stack(closed_form(mother, t, is_slope=True))) / -scales
    parts = parts.masked_fill(outside, 0) * scales.rsqrt()
    # The host knows whether any scale would alias, unless the scales are in a tensor.
    if not is_band_limited(bank, min(bank.scales, default=0.0)):
        return parts
    would_alias = torch.as_tensor(is_band_limited(bank, scales))
    return torch.where(would_alias, _band_limited(mother, scales, lags, is_slope), parts)


def low_pass_nodes(mother: Mother) -> int:
    """The number of nodes of the sum that convolves the wavelet with the low-pass filter.

    They resolve the frequencies of both, which makes a plain sum exact.
    """
    return math.ceil((mother.upper - mother.lower) * top_frequency(mother) / PASS_BAND)


def _band_limited(mother: Mother, scales: Tensor, lags: Tensor, is_slope: bool) -> Parts:
    """The wavelet, convolved with a low-pass filter whose edge lies at half the sampling rate.

    An ideal edge would make every filter as long as the signal, and let one NaN spoil all of it.
    The result is right only for scales that would alias, whose filters are all short.
    """
    _, _, lower, upper = mother
    top = top_frequency(mother)
    widest = math.floor(top / PASS_BAND * max(-lower, upper, 0)) + LOW_PASS_REACH
    own_lags = torch.arange(-widest, widest + 1, dtype=scales.dtype, device=scales.device)

    count = low_pass_nodes(mother)
    step = (upper - lower) / count
    nodes = lower + step * (torch.arange(count, dtype=scales.dtype, device=scales.device) + 0.5)
    terms = []
    for own in nodes.split(max(1, _NUMBERS_AT_ONCE // (2 * widest * max(scales.numel(), 1)))):
        distances = own_lags[:, None] - (scales * own)[..., None, :]
        low_pass = sinc(distances)
        if is_slope:
            rise = sinc_slope(distances, low_pass) - 2 * BELL_RATE**2 * distances * low_pass
            low_pass = low_pass / (2 * scales[..., None]) - own * rise
        low_pass = low_pass * torch.exp(-((BELL_RATE * distances) ** 2))
        terms.append(torch.stack([(low_pass * part).sum(-1) for part in closed_form(mother, own)]))
    parts = sum(terms[1:], terms[0]) * step * scales.sqrt()
    return parts.index_select(-1, (lags + widest).clamp(0, 2 * widest).long())


def _integrated(mother: Mother, scales: Tensor, lags: Tensor, may_cache: bool) -> Parts:
    """The bounds are cut into *cells*, each short enough for the rule of integration.

    A tap's interval consists of whole cells, which are read from a running sum, and a part of a
    cell at each end. So a tap costs the same at every scale, and a short one loses no digits.
    """
    _, _, lower, upper = mother
    wavelet, cells = _integrand(mother, scales, may_cache)
    step = (upper - lower) / cells

    def integrate(start: Tensor, stop: Tensor) -> Parts:
        middle, half = (start + stop) / 2, (stop - start) / 2
        values = wavelet(torch.stack([middle + times(half, node) for node, _ in _RULE]))
        terms = [times(values[:, i], weight) for i, (_, weight) in enumerate(_RULE)]
        return sum(terms[1:], terms[0]) * half

    def corner(index: Tensor) -> Tensor:
        return lower + times(index, step)

    corners = corner(torch.arange(cells + 1, dtype=scales.dtype, device=scales.device))
    running = torch.nn.functional.pad(integrate(corners[:-1], corners[1:]).cumsum(-1), (1, 0))

    edges = (torch.cat([lags, lags[-1:] + 1]) / scales + (lower + upper) / 2).clamp(lower, upper)
    start, stop = edges[..., :-1], edges[..., 1:]
    first = ((start - lower) / step).ceil().clamp(max=cells)
    last = torch.maximum(((stop - lower) / step).floor().clamp(max=cells), first)
    whole = running[:, last.long()] - running[:, first.long()]
    inner = [torch.minimum(corner(index), stop) for index in (first, last)]
    return (integrate(start, inner[0]) + whole + integrate(inner[1], stop)) * scales.sqrt()


def _integrand(
    mother: Mother, like: Tensor, may_cache: bool
) -> tuple[Callable[[Tensor], Parts], int]:
    """The conjugate of the wavelet as a function of time, and the number of cells that it needs."""
    family, _, lower, upper = mother
    if family in FAMILIES:
        cells = math.ceil(_CELLS_PER_CYCLE * top_frequency(mother) * (upper - lower))
        return lambda t: torch.stack(closed_form(mother, t)), cells

    table = _on_device_of(like, may_cache, _samples, mother)
    cells = table.shape[-1] - 1

    def interpolated(t: Tensor) -> Parts:
        # Lagrange's cubic through the four nearest samples, which lie at x = 0, 1, 2 and 3.
        position = (t - lower) * (cells / (upper - lower))
        first = (position.floor() - 1).clamp(0, cells - 3)
        x = position - first
        a, b, c, d = [table[:, first.long() + i] for i in range(4)]
        outer = (d * x - a * (x - 3)) * (x - 1) * (x - 2) / 6
        return outer + (b * (x - 2) - c * (x - 1)) * x * (x - 3) / 2

    return interpolated, cells


def _tabulated(bank: Bank, scales: Tensor, counts: Tensor, lags: Tensor, may_cache: bool) -> Parts:
    """PyWavelets' taps: differences of the wavelet's integral, read without interpolation."""
    positions = torch.cat([lags[:1] - 1, lags]) + (counts / 2).ceil()
    outside = (positions < 0) | (positions >= counts)
    indices = positions / times(scales, spacing(bank.mother, bank.precision))
    table = _on_device_of(scales, may_cache, _tables, bank.mother, bank.precision)
    read = table[:, indices.masked_fill(outside, 0).long()].masked_fill(outside, 0)
    return (read[..., 1:] - read[..., :-1]) * scales.sqrt()


def _on_device_of(
    like: Tensor, may_cache: bool, build: Callable[..., Tensor], *arguments: Mother | int
) -> Tensor:
    if may_cache:
        return cached(like.device, build, *arguments, like.dtype)
    return to_device(build(*arguments, like.dtype), like.device)


def _tables(mother: Mother, precision: int, dtype: torch.dtype) -> Parts:
    return torch.tensor(integral(precision, *mother), dtype=dtype, device="cpu")


def _samples(mother: Mother, dtype: torch.dtype) -> Parts:
    values = torch.tensor(mother.parameters, dtype=dtype, device="cpu")
    return torch.stack([values[::2], -values[1::2]]) if is_complex(mother) else values[None]
