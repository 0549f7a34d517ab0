"""The elementwise losses, in plain torch. Each is a function of a coefficient's magnitude r."""

from collections.abc import Sequence
from typing import Final

import torch
from torch import Tensor

from ..._runtime.dtypes import squared_magnitude
from ..._runtime.plans import Tensors

# The kernels know each penalty by its place in this list. csrc/actions/losses.h defines them too.
PENALTIES: Final = ("absolute", "square", "power", "huber", "charbonnier")


def weighted_loss(
    bands: Tensors, axes: Sequence[int], weights: Sequence[float], penalty: str, option: float
) -> Tensor:
    """The loss of each instance. ``option`` is the exponent, or the width of the smooth middle."""
    means = [_penalties(band, penalty, option).mean(tuple(axes)) for band in bands]
    loss = weights[0] * means[0]
    for weight, mean in zip(weights[1:], means[1:], strict=True):
        loss = loss.add(mean, alpha=weight)
    return loss


def _penalties(band: Tensor, penalty: str, option: float) -> Tensor:
    # We square without abs, whose second derivative at 0 would be lost.
    if penalty == "square":
        return squared_magnitude(band)
    if penalty == "charbonnier":
        return (squared_magnitude(band) + option * option).sqrt()
    size = band.abs()
    if penalty == "huber":
        is_large = size > option
        inner = squared_magnitude(band.masked_fill(is_large, 0)) / 2
        return torch.where(is_large, option * (size - option / 2), inner)
    return size.pow(option) if penalty == "power" else size
