"""The thresholds of BayesShrink, in plain torch."""

import math
from collections.abc import Sequence
from operator import le, lt
from typing import Final

import torch
from torch import Tensor

from ..._runtime.dtypes import squared_magnitude
from ..._runtime.plans import Tensors
from .arguments import PerInstance
from .coarse import is_coarse, live_share
from .marks import axes_last, compared, counted, may_be_any, may_have_gaps
from .noise import FLAT_SHARE

# A flat detail is below the first of these shares of the approximation's peak, which covers
# rounding and the leak of the symlets' tables. It is also below the second share of sigma, as noise
# seldom is.
_FLAT_OF_PEAK: Final = {torch.float32: 1e-6, torch.float64: 1e-10}
_FLAT_OF_SIGMA: Final = 0.01


def _size(sigma: PerInstance) -> PerInstance:
    """The magnitude of sigma. A learnt tensor may be negative; a negative number was refused."""
    return sigma.abs() if isinstance(sigma, Tensor) else sigma


def bayesian_thresholds(
    signal: Tensor, bands: Tensors, sigmas: Sequence[PerInstance], axes: Sequence[int]
) -> list[Tensor]:
    """The threshold of each detail band of a decimated transform, given the noise in each."""
    largest = torch.finfo(signal.dtype).max
    # torch refuses a number that is finite, but not in the dtype.
    sigmas = [each if isinstance(each, Tensor) else min(each, largest) for each in sigmas]
    share, has_gaps = unflat_share(signal, bands, sigmas[-1], axes), may_have_gaps(signal)
    return [
        bayesian_threshold(band, sigma, share, axes, has_gaps=has_gaps)
        for band, sigma in zip(bands[1:], sigmas, strict=True)
    ]


def unflat_share(signal: Tensor, bands: Tensors, sigma: PerInstance, axes: Sequence[int]) -> Tensor:
    """The share of each instance that is not flat, or 1 if it has no flat regions.

    It is judged by the finest details, whose noise is ``sigma``. Those of gaps do not count.
    """
    peak = bands[0].detach().abs().nan_to_num(0, 0).amax(tuple(axes), keepdim=True)
    rounding = (peak * _FLAT_OF_PEAK[peak.dtype]).clamp(max=_FLAT_OF_SIGMA * _size(sigma)).detach()
    sizes, count = bands[-1].detach().abs(), len(axes)
    for axis in axes:
        # At the end of an odd axis, the extension can make a detail flat.
        sizes = sizes.narrow(axis, 0, signal.shape[axis] // 2)
    is_flat = axes_last(compared(sizes, le, rounding), axes)
    if not may_be_any(is_flat):
        return torch.ones_like(peak)
    finite_count = counted(axes_last(compared(sizes, lt, torch.inf), axes), count).clamp(min=1)
    share = 1 - counted(is_flat, count) / finite_count.to(peak.dtype)
    if may_be_any(has_many := share <= 1 - FLAT_SHARE):
        # Coarse data has flat details all over, and they are part of its noise.
        values = axes_last(signal, axes)
        if may_be_any(coarse := has_many & is_coarse(values, count)):
            share = torch.where(coarse, live_share(values, count), share)
    return share.masked_fill(share > 1 - FLAT_SHARE, 1).reshape(peak.shape)


def bayesian_threshold(
    band: Tensor, sigma: PerInstance, share: Tensor, axes: Sequence[int], *, has_gaps: bool
) -> Tensor:
    """The noise's variance over the standard deviation that is left for the signal."""
    sigma = _size(sigma)
    # Coefficients that are NaN or infinite do not count, and of the rest only the live ``share``.
    count: Tensor | int = math.prod([band.shape[axis] for axis in axes])
    if has_gaps:
        is_finite = band.detach().abs() < torch.inf
        count = is_finite.sum(tuple(axes), keepdim=True)
        band = band.where(is_finite, 0)
    count = (count * share).clamp(min=1)
    # Squares are taken in a unit in which they fit, and the floor follows the noise. So the result
    # does not depend on the data's own unit.
    peak = band.detach().abs().amax(tuple(axes), keepdim=True)
    limits = torch.finfo(peak.dtype)
    unit = (peak + sigma).detach().clamp(limits.tiny, limits.max)
    level = (sigma / unit).clamp(max=1)
    noise = level * level
    excess = squared_magnitude(band / unit).sum(tuple(axes), keepdim=True) / count - noise
    return sigma * level / excess.clamp(min=limits.eps * noise + limits.tiny).sqrt()
