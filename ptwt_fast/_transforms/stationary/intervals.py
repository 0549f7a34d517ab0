"""The confidence intervals of the wavelet variance and correlation.

Each function gives a table with a column for each level, coarsest first. ``tail`` is the chance
that the true value lies beyond one bound. They are written in torch, so that a traced program can
follow the length of the series.
"""

import math

import torch
from torch import Tensor

from ..._runtime.dtypes import widest_dtype


def variance_factors(
    dtype: torch.dtype, device: torch.device, length: int, levels: int, tail: float, taps: int
) -> Tensor:
    """The two rows are the lower and the upper bound of a variance of 1."""
    steps = _steps(levels, device)
    half_freedom = ((length - (steps - 1) * (taps - 1)) / steps).clamp(min=1) / 2
    quantiles = [_gamma_quantile(half_freedom, tail, side) for side in (1, -1)]
    return (half_freedom / torch.stack(quantiles)).to(dtype)


def correlation_widths(
    dtype: torch.dtype, device: torch.device, length: int, levels: int, tail: float
) -> Tensor:
    """The rows are the upper bound of a correlation of 0, and whether that is below 1."""
    pairs = (length / _steps(levels, device)).floor()
    width = (_normal_quantile(pairs, tail) / (pairs - 3).clamp(min=0).sqrt()).tanh().to(dtype)
    return torch.stack([width, (width < 1).to(dtype)])


def _steps(levels: int, device: torch.device) -> Tensor:
    return (2 ** torch.arange(levels, 0, -1, device=device)).to(widest_dtype(device))


def _normal_quantile(like: Tensor, tail: float) -> Tensor:
    return torch.neg(torch.special.ndtri(torch.full_like(like, tail)))


def _gamma_quantile(shape: Tensor, tail: float, side: int) -> Tensor:
    """Half a chi-square quantile: the value with that chance above it (side 1) or below (side -1).

    The logarithm of the chance is concave in that of the value, so Newton's method converges from
    any start. From Wilson and Hilferty's approximation, a few steps reach all digits.
    """
    root = 1 - 1 / (9 * shape) + side * _normal_quantile(shape, tail) / (9 * shape).sqrt()
    logarithm = shape.log() + 3 * root.clamp(min=0.01).log()
    chance_beyond = torch.special.gammaincc if side > 0 else torch.special.gammainc
    for _ in range(4):
        value = logarithm.exp()
        log_chance = chance_beyond(shape, value).log()
        slope = (shape * logarithm - value - shape.lgamma() - log_chance).exp()
        logarithm = logarithm + side * (log_chance - math.log(tail)) / slope
    return logarithm.exp()
