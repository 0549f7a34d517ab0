"""The threshold rules on tensors: elementwise, in plain torch, for any device.

``data`` is real or complex. A threshold is a number, or a real tensor that broadcasts against it.
Nothing is checked or converted here, so half types should come as float32.

A sample is *below* a threshold if it is strictly so, which NaN never is. No branch divides by
zero, not even one that ``where`` discards, so derivatives of every order are finite at 0.
"""

from collections.abc import Callable
from typing import Final, TypeAlias

import torch
from torch import Tensor

Threshold: TypeAlias = Tensor | float


def soft(data: Tensor, threshold: Threshold) -> Tensor:
    """``x * max(0, 1 - t / |x|)``"""
    if data.is_complex():
        below, ratio = _ratio(data, threshold)
        return data * torch.where(below, 0, 1 - ratio)
    if not isinstance(threshold, Tensor) and 0 < threshold <= torch.finfo(data.dtype).max:
        return torch.nn.functional.softshrink(data, threshold)
    plain = data.detach()
    return torch.where(plain.abs() < threshold, 0, data - threshold * plain.sign())


def garrote(data: Tensor, threshold: Threshold) -> Tensor:
    """``x * max(0, 1 - t² / |x|²)``"""
    unsigned = threshold.abs() if isinstance(threshold, Tensor) else abs(threshold)
    below, ratio = _ratio(data, unsigned)
    return data * torch.where(below, 0, 1 - ratio * ratio)


def hard(data: Tensor, threshold: Threshold) -> Tensor:
    """0 where ``|x| < t``. The threshold gets no gradient."""
    return torch.where(data.detach().abs() < threshold, 0, data)


def firm(data: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """0 up to ``low``, the data from ``high`` on, and linear in ``|x|`` between the two.

    The result is NaN unless ``0 <= low <= high``: to raise, the host would wait for the device.
    """
    has_ramp = low < high
    slope = 1 / (1 - torch.where(has_ramp, low, 0) / torch.where(has_ramp, high, 1))
    below, ratio = _ratio(data, low)
    gain = torch.where(data.detach().abs() >= high, 1, torch.where(below, 0, (1 - ratio) * slope))
    return data * torch.where((low >= 0) & (low <= high), gain, torch.nan)


def _ratio(data: Tensor, threshold: Threshold) -> tuple[Tensor, Tensor]:
    """Where the data is below the threshold; and ``t / |x|``, or 0 there and where x is 0."""
    magnitude = data.abs()
    below = magnitude < threshold
    is_idle = below | (magnitude == 0)
    numerator = threshold if isinstance(threshold, Tensor) else magnitude.new_full((), threshold)
    return below, torch.where(is_idle, 0, numerator) / torch.where(is_idle, 1, magnitude)


# The rules of one threshold that shrink by magnitude, under PyWavelets' names.
RULES: Final[dict[str, Callable[[Tensor, Threshold], Tensor]]] = {
    "soft": soft,
    "hard": hard,
    "garrote": garrote,
    "garotte": garrote,
}
