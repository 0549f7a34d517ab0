"""A distance between signals, measured on their bands."""

import math
from collections.abc import Mapping, Sequence, Set
from numbers import Real
from typing import Final, Literal

import torch

from .._arguments import arrays
from .._arguments.arrays import Array
from .._arguments.integers import checked_level
from .._arguments.modes import Modes
from .._cascade.decimated import decompose
from ._base import LayerWavelets, WaveletModule

_REDUCTIONS: Final = ("mean", "sum", "none")


class WaveletLoss(WaveletModule):
    """A weighted sum of mean errors: of the approximation, and of the details of each level.

    With ``c = wavedecn(input - target)``, the loss of one signal is the sum over i of
    ``weights[i] * mean(abs(c[i]) ** p)``, where a level's mean runs over all its bands. Half
    types are subtracted and transformed in float32, which is then the dtype of the loss.

    Args:
        wavelet: As for ``DWT``.
        mode: As for ``DWT``.
        level: The number of levels. By default the one that ``weights`` has entries for, and
            without weights the maximum for the data.
        axes: As for ``DWT``.
        weights: ``level + 1`` numbers: for the approximation, then for the details from the
            coarsest to the finest. By default all are 1.
        p: The exponent, at least 1.
        reduction: ``"mean"`` or ``"sum"`` over the untransformed axes, or ``"none"`` to keep them.
    """

    __module__ = "ptwt_fast.nn"

    def __init__(
        self,
        wavelet: LayerWavelets,
        mode: Modes = "symmetric",
        level: int | None = None,
        axes: int | Sequence[int] = -1,
        *,
        weights: Sequence[float] | None = None,
        p: float = 1,
        reduction: Literal["mean", "sum", "none"] = "mean",
    ) -> None:
        super().__init__(wavelet, axes)
        self.mode = self._checked_mode(mode)
        self.level = checked_level(level)
        self.weights = None if weights is None else _checked_weights(weights, self.level)
        if self.weights is not None:
            self.level = checked_level(len(self.weights) - 1)
        if not isinstance(p, (int, float, Real)) or not 1 <= p < math.inf:
            raise ValueError(f"p must be a finite number of at least 1, got {p!r}")
        self.p: float = float(p)
        if reduction not in _REDUCTIONS:
            raise ValueError(f"reduction must be one of {_REDUCTIONS}, got {reduction!r}")
        self.reduction: str = reduction

    def forward(self, input: Array, target: Array) -> Array:
        first, second = arrays.to_tensors("input and target", [input, target])
        if first.shape != second.shape:
            raise ValueError(
                f"input and target must have one shape, got {tuple(first.shape)} and "
                f"{tuple(second.shape)}"
            )
        # The transform is linear, so we transform the difference once instead of both signals.
        error = first.to(torch.promote_types(first.dtype, torch.float32)) - second
        bands, axis_count = decompose(error, self._wavelets(), self.mode, self.level, self.axes)

        means = [self._power(band).mean(self.axes) for band in bands]
        per_level = 2**axis_count - 1
        weights = self.weights or (1.0,) * (len(bands) // per_level + 1)
        loss = weights[0] * means[0]
        for index, mean in enumerate(means[1:]):
            loss = loss.add(mean, alpha=weights[1 + index // per_level] / per_level)
        if self.reduction != "none":
            loss = loss.mean() if self.reduction == "mean" else loss.sum()
        return arrays.like(input, [loss])[0]

    def _power(self, band: torch.Tensor) -> torch.Tensor:
        if self.p == 2:
            # We square without abs, whose second derivative at 0 would be lost.
            return band.real.square() + band.imag.square() if band.is_complex() else band.square()
        return band.abs() if self.p == 1 else band.abs().pow(self.p)


def _checked_weights(weights: Sequence[float], level: int | None) -> tuple[float, ...]:
    if getattr(weights, "requires_grad", False):
        raise TypeError("weights must be fixed numbers, got a tensor that requires a gradient")
    not_numbers = TypeError(f"weights must be a sequence of numbers, got {weights!r}")
    # Iterating over these types would give numbers too: digits, keys, or members in any order.
    if isinstance(weights, (str, bytes, Mapping, Set)):
        raise not_numbers
    try:
        numbers = tuple([float(weight) for weight in weights])
    except (TypeError, ValueError):
        raise not_numbers from None
    if not numbers or not all(0 <= number < math.inf for number in numbers):
        raise ValueError(f"weights must be one or more finite numbers of at least 0, got {numbers}")
    if level is not None and len(numbers) != level + 1:
        raise ValueError(
            f"weights must have level + 1 = {level + 1} entries, one for the approximation and "
            f"one for each level; got {len(numbers)}"
        )
    return numbers
