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

# The rules that ``shrink`` takes. The kernels know each by its place in this list.
KINDS: Final = ("soft", "hard", "garrote")


def soft(data: Tensor, threshold: Threshold) -> Tensor:
    """``x * max(0, 1 - t / |x|)``"""
    if data.is_complex():
        return data * (1 - _ratio(data, threshold))
    if not isinstance(threshold, Tensor) and _is_ordinary(threshold, data):
        return torch.nn.functional.softshrink(data, threshold)
    plain = data.detach()
    return torch.where(plain.abs() < threshold, 0, data - threshold * plain.sign())


def garrote(data: Tensor, threshold: Threshold) -> Tensor:
    """``x * max(0, 1 - t² / |x|²)``"""
    unsigned = threshold.abs() if isinstance(threshold, Tensor) else abs(threshold)
    return data * (1 - _ratio(data, unsigned).square())


def hard(data: Tensor, threshold: Threshold) -> Tensor:
    """0 where ``|x| < t``. The threshold gets no gradient."""
    return torch.where(data.detach().abs() < threshold, 0, data)


def firm(data: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """0 up to ``low``, the data from ``high`` on, and linear in ``|x|`` between the two.

    The result is NaN unless ``0 <= low <= high``: to raise, the host would wait for the device.
    """
    has_ramp = low < high
    slope = 1 / (1 - torch.where(has_ramp, low, 0) / torch.where(has_ramp, high, 1))
    top = torch.where((low >= 0) & (low <= high), torch.ones_like(slope), torch.nan)
    ramp = (1 - _ratio(data, low)) * (slope * top)
    return data * torch.where(data.detach().abs() >= high, top, ramp)


def _ratio(data: Tensor, threshold: Threshold) -> Tensor:
    """``min(1, t / |x|)``, with 0 for a division by 0 that is not below the threshold."""
    magnitude = data.abs()
    numerator = threshold if isinstance(threshold, Tensor) else magnitude.new_full((), threshold)
    if _is_ordinary(threshold, magnitude):
        return numerator / magnitude.clamp(min=threshold)
    below = magnitude < threshold
    is_idle = below | (magnitude == 0)
    numerator = torch.where(is_idle, below.to(magnitude.dtype), numerator)
    return numerator / torch.where(is_idle, 1, magnitude)


def _is_ordinary(threshold: Threshold, real: Tensor) -> bool:
    """Whether the threshold is a positive number that is finite in this dtype.

    The rules then need fewer passes over the data.
    """
    limits = torch.finfo(real.dtype)
    return not isinstance(threshold, Tensor) and limits.tiny <= threshold <= limits.max


# These rules take one threshold and shrink by magnitude. The keys are PyWavelets' names.
RULES: Final[dict[str, Callable[[Tensor, Threshold], Tensor]]] = {
    "soft": soft,
    "hard": hard,
    "garrote": garrote,
    "garotte": garrote,
}
