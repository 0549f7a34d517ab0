"""The standard deviation of the noise in any one band, for coloured noise and for the MODWT.

It follows from the band's median magnitude, as ``estimate_sigma`` does from that of the finest
band. Where a median says nothing, the noise is taken as white. The transformed axes are the last.
"""

import math
from collections.abc import Sequence
from operator import lt
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .marks import compared, counted, eroded, may_be_any
from .noise import FLAT_SHARE, flat_details, median_of_largest, median_of_unit_noise


class Evidence(NamedTuple):
    """What the estimate must know besides the band. Each tensor has a value for each instance."""

    white: Tensor  # the sigma that the band would have if the noise were white
    is_coarse: Tensor
    peak: Tensor  # the largest magnitude that an approximation at the band's level can have
    leak: Any  # the sum of the wavelets' leaks
    straddlers: Sequence[int]  # along each axis, the coefficients whose filter crosses one border


def sigma_in_band(band: Tensor, evidence: Evidence, *, is_finest: bool) -> Tensor:
    """The noise's sigma for each instance. Gaps and flat regions do not count."""
    count = len(evidence.straddlers)
    sizes = band.detach().abs()
    is_finite = compared(sizes, lt, torch.inf)
    flat = flat_details([evidence.peak.unsqueeze(-1), sizes.flatten(-count)], [evidence.leak])
    counts = is_finite & ~flat.reshape(sizes.shape)

    has_flat_regions = counted(counts, count) <= (1 - FLAT_SHARE) * counted(is_finite, count)
    if may_be_any(has_flat_regions):
        # A coefficient whose filter reaches into a flat region holds only part of the noise.
        is_inner = eroded(counts, [2 * each + 1 for each in evidence.straddlers])
        counts = torch.where(has_flat_regions[(..., *[None] * count)], is_inner, counts)

    # The coefficients that do not count are set to 0, so that they come first in the sorted order.
    number = counted(counts, count)
    median = median_of_largest(band.where(counts, 0).abs().flatten(-count), number)
    # Coarse data has few distinct details, until the filters have summed many of its values.
    is_discrete = evidence.is_coarse if is_finest else evidence.is_coarse & has_flat_regions
    fails = is_discrete | (number == 0) | (evidence.white == 0)
    return torch.where(fails, evidence.white, median / median_of_unit_noise(band.dtype))


def straddlers(filter_length: int, level: int, *, is_decimated: bool) -> int:
    """How many coefficients of a level have a filter that reads both sides of one border."""
    reach = ((1 << level) - 1) * (filter_length - 1)
    return math.floor(reach / (1 << level)) if is_decimated else reach
