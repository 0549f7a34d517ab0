"""Shrinkage in any transform, composed of its maps and of torch's operators.

This defines the results of the fused kernels, and it serves wherever there are none.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from ..._runtime.dtypes import widened
from .arguments import PerInstance
from .marks import is_readable
from .rules import RULES


class Transform(NamedTuple):
    """An analysis and its inverse. The bands are a flat list that begins with the approximation."""

    down: Callable[[Tensor], list[Tensor]]
    up: Callable[[list[Tensor]], Tensor]


# Takes the signal and its bands, and returns a threshold for each detail band.
ThresholdsOf: TypeAlias = Callable[[Tensor, list[Tensor]], Sequence[PerInstance]]


def shrunk(signal: Tensor, transform: Transform, kind: str, thresholds_of: ThresholdsOf) -> Tensor:
    """Analysis, thresholds and synthesis. Half types are computed in float32."""
    wide = widened(signal)
    bands = transform.down(wide)
    for index, threshold in enumerate(thresholds_of(wide, bands), 1):
        bands[index] = thresholded(bands[index], threshold, kind)
    return transform.up(bands).to(signal.dtype)


def thresholded(band: Tensor, threshold: PerInstance, kind: str) -> Tensor:
    """One band after its rule. A tensor as threshold broadcasts against the band."""
    if not isinstance(threshold, Tensor):
        # torch refuses a number that is finite, but not in the dtype.
        return _past_gaps(band, min(threshold, torch.finfo(band.dtype).max), kind)
    if kind != "soft" or band.is_complex():
        # A threshold of NaN must give NaN. The hard rule would always lose it, and the others would
        # lose it on details that are 0.
        result = _past_gaps(band, threshold.detach() if kind == "hard" else threshold, kind)
        return result.masked_fill(threshold.isnan(), torch.nan)
    if is_readable(band, threshold):
        # These are the rule's values without its masks, which are slow on the CPU and which only
        # its derivatives need.
        return band.abs().sub_(threshold).relu_().mul_(band.sign())
    return _past_gaps(band, threshold, kind)


def _past_gaps(band: Tensor, threshold: PerInstance, kind: str) -> Tensor:
    # A gap would put NaN into the gradient of a threshold, which is a sum over the band, and into
    # that of a rule that multiplies the details by a factor.
    is_learned = isinstance(threshold, Tensor) and threshold.requires_grad
    if not (is_learned or (band.requires_grad and (kind == "garrote" or band.is_complex()))):
        return RULES[kind](band, threshold)
    is_finite = band.isfinite()
    return RULES[kind](band.where(is_finite, 0), threshold).where(is_finite, band)
