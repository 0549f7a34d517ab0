"""The thresholds of VisuShrink, Minimax, SURE and FDR, in plain torch.

The first two are fixed multiples of the noise's sigma. The others follow from the *magnitudes* of
one band, which lie along the last axis, with 0 in place of each gap. Their ``sigma`` and their
results have the size 1 along that axis.

For complex data, sigma is that of the complex values, so a squared magnitude of noise has the mean
sigma^2 either way.
"""

import math
from collections.abc import Sequence
from operator import lt
from typing import Any, Final, TypeVar, cast

import torch
from torch import Tensor

from ..._runtime.routing import is_exporting_onnx
from .marks import axes_last, compared, counted
from .noise import in_order

_Number = TypeVar("_Number", float, Tensor)

# The threshold of these methods depends on nothing but sigma and the size of the signal.
FIXED_METHODS: Final = ("VisuShrink", "Minimax")

# FDR expects at most this share of the coefficients that it keeps to be noise.
_FALSE_DISCOVERY_RATE: Final = 0.05
# SURE never chooses a threshold of so many sigmas, so larger magnitudes need not be told apart.
_LARGEST_RATIO: Final = 16.0
# Running sums are taken in whole multiples of the inverse of this.
_FIXED_POINT: Final = 2.0**20
# Acklam's rational function of sqrt(-2 ln p) is the normal quantile of a tail p of up to 2.5%.
_TAIL_NUMERATOR: Final = (
    *(7.784894002430293e-03, 3.223964580411365e-01, 2.400758277161838),
    *(2.549732539343734, -4.374664141464968, -2.938163982698783),
)
_TAIL_DENOMINATOR: Final = (
    *(7.784695709041462e-03, 3.224671290700398e-01, 2.445134137142996),
    *(3.754408661907416, 1.0),
)


def fixed_factor(method: str, count: int) -> float:
    """The threshold of one of ``FIXED_METHODS`` in sigmas, for a signal of ``count`` values."""
    # Under torch.jit.trace a size is a tensor. As a number, it would stay that of the example.
    if isinstance(size := cast("Any", count), Tensor):
        log = size.double().log()
        factor = (2 * log).sqrt() if method == "VisuShrink" else _minimax(log) * (size > 32)
        return cast("float", factor)
    if method == "VisuShrink":
        return math.sqrt(2 * math.log(count))
    return _minimax(math.log(count)) if count > 32 else 0.0


def threshold_by_rank(
    band: Tensor, sigma: Tensor, share: Tensor | None, axes: Sequence[int], *, has_gaps: bool
) -> Tensor:
    """SURE's threshold for each instance of a band, or with a ``share`` that of FDR.

    ``share`` is the part of each instance that is not flat. It, ``sigma`` and the result have the
    size 1 along ``axes``.
    """
    is_complex, axes = band.is_complex(), tuple(axes)
    values = axes_last(band, axes).flatten(-len(axes))
    unit = sigma.squeeze(axes).unsqueeze(-1)
    is_finite = compared(values.detach().abs(), lt, torch.inf)
    magnitudes = (values.where(is_finite, 0) if has_gaps else values).abs()
    if share is None:
        threshold = sure_threshold(magnitudes, unit, is_complex=is_complex)
    else:
        count = (counted(is_finite, 1) * share.squeeze(axes)).unsqueeze(-1)
        threshold = fdr_threshold(magnitudes, count, unit, is_complex=is_complex)
    return threshold.reshape([1 if i in axes else size for i, size in enumerate(band.shape)])


def sure_threshold(magnitudes: Tensor, sigma: Tensor, *, is_complex: bool) -> Tensor:
    """The soft threshold for which Stein's unbiased estimate of the squared error is least.

    In units of sigma, a magnitude r adds r^2 - 1 to the estimate if it is at most the threshold t,
    and t^2 + 1 otherwise. A complex one above t adds t / r less. Between two magnitudes the
    estimate has no lower value than at the first, so the candidates are 0 and the magnitudes.
    A magnitude of 0 adds the same to all candidates, so gaps and flat regions have no say.
    """
    candidates = in_order(torch.nn.functional.pad(magnitudes, (1, 0)))
    ratios = (candidates / sigma).detach().nan_to_num(0).clamp(max=_LARGEST_RATIO)
    squares = ratios * ratios
    count_above = torch.arange(ratios.shape[-1] - 1, -1, -1, device=ratios.device)
    # Each magnitude adds 1 less here than above, which leaves the best candidate the same.
    risks = _running_sum(squares - 2).to(ratios.dtype) / _FIXED_POINT + count_above * squares
    if is_complex:
        sums = _running_sum(1 / ratios.clamp(min=_LARGEST_RATIO**-2))
        risks = risks - ratios * (sums[..., -1:] - sums) / _FIXED_POINT
    threshold = candidates.gather(-1, risks.argmin(-1, keepdim=True))
    return threshold.masked_fill(sigma.isnan(), torch.nan)


def fdr_threshold(magnitudes: Tensor, count: Tensor, sigma: Tensor, *, is_complex: bool) -> Tensor:
    """The threshold of Benjamini and Hochberg's test, for ``count`` magnitudes that are no gaps.

    The k-th largest magnitude passes if noise exceeds it with a chance of at most rate * k / count.
    The threshold is the magnitude that has this chance, for the last k that passes, or else for 1.
    """
    ratios = in_order(magnitudes.detach()) / sigma.detach()
    ranks = torch.arange(ratios.shape[-1], 0, -1, device=ratios.device)
    step = _FALSE_DISCOVERY_RATE / count.clamp(min=1).to(ratios.dtype)
    if is_complex:
        passes = (-ratios * ratios).exp() <= ranks * step
    elif is_exporting_onnx():
        # ONNX has only 1 - erf, which loses the small chances.
        passes = ratios >= _exceeded_with(ranks * step)
    else:
        passes = torch.erfc(ratios * math.sqrt(0.5)) <= ranks * step
    # Gaps have the last ranks, which would allow any chance if nearly all of the band is gaps.
    chance = step * (ranks * (passes & (ranks <= count))).amax(-1, keepdim=True).clamp(min=1)
    return sigma * ((-chance.log()).sqrt() if is_complex else _exceeded_with(chance))


def _exceeded_with(chance: Tensor) -> Tensor:
    """The magnitude that real noise with a sigma of 1 exceeds with a chance of up to 5%."""
    if not is_exporting_onnx():
        return torch.neg(torch.special.ndtri(chance / 2))
    # ONNX has no quantiles.
    root = (-2 * (chance / 2).log()).sqrt()
    return _polynomial(_TAIL_NUMERATOR, root) / _polynomial(_TAIL_DENOMINATOR, root)


def _polynomial(coefficients: tuple[float, ...], at: Tensor) -> Tensor:
    value = torch.zeros_like(at)
    for coefficient in coefficients:
        value = value * at + coefficient
    return value


def _minimax(log_of_count: _Number) -> _Number:
    """The usual straight line through Donoho and Johnstone's table."""
    return 0.3936 + 0.1829 * log_of_count / math.log(2)


def _running_sum(values: Tensor) -> Tensor:
    """The sums in fixed point. Those of floats would drift, and on a GPU differ from run to run."""
    return (values * _FIXED_POINT).round().long().cumsum(-1)
