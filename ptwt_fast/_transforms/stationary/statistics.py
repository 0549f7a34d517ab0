"""The variance and the correlation of time series, level by level, after Percival and Walden."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for
from ..._arguments.default_level import check_not_short
from ..._arguments.gains import fixed_leak, rounding_share
from ..._arguments.integers import integer, resolve_axes
from ..._arguments.wavelets import FilterBank, Wavelet
from ..._cascade import stationary
from ..._cascade.description import cascade_of
from ..._ops.sharding import replicated_beside, stacked
from ..._runtime.constants import cached
from ..._runtime.dtypes import widened
from ..._runtime.torch_private import may_skip_dispatcher
from .intervals import correlation_widths, variance_factors


class Estimate(NamedTuple):
    """A statistic of each level, and the two bounds of its confidence interval.

    Each has the untransformed axes of the data, and then one for the levels, coarsest first.
    """

    values: Array
    lower: Array
    upper: Array


Estimate.__module__ = "ptwt_fast"  # for pickles
torch.serialization.add_safe_globals([Estimate])


def wavelet_variance(
    data: Array,
    wavelet: Wavelet,
    level: int | None = None,
    axis: int = DEFAULT_AXIS,
    *,
    confidence: float = 0.95,
) -> Estimate:
    """How much of the variance of a real series lies at each level, from ``level`` down to 1.

    The estimate is unbiased: it is the mean square of those details of ``modwt`` that read nothing
    beyond an end. Level j has M = N - (2^j - 1) * (F - 1) of them, for N samples and F taps. The
    interval is that of a chi-square distribution with M / 2^j degrees of freedom, and at least 1.

    ``level`` defaults to ``dwt_max_level``, and at least 1. Half types give float32.
    """
    signal, chance = _real("data", arrays.to_tensor("data", data)), _tail(confidence)
    (axis,) = resolve_axes((integer("axis", axis_for(data, axis)),), signal.shape)
    levels, filter_length = _levels(wavelet, level, signal.shape, axis)
    details = _inner_details(signal, wavelet, levels, filter_length, axis)
    values = _mean_products(details, details, axis)
    lower, upper = _table(
        variance_factors, values, signal.shape[axis], levels, chance, filter_length
    )
    return Estimate(*arrays.like(data, [values, values * lower, values * upper]))


def wavelet_correlation(
    x: Array,
    y: Array,
    wavelet: Wavelet,
    level: int | None = None,
    axis: int = DEFAULT_AXIS,
    *,
    confidence: float = 0.95,
) -> Estimate:
    """The correlation of two real series at each level, from ``level`` down to 1.

    It is the mean product of the details that ``wavelet_variance`` takes, over the root of both
    variances. It is NaN if one of those is 0, or if all details of a series are rounding errors, as
    those of a constant are. The interval is Fisher's for N // 2^j independent pairs at level j.
    With 3 or fewer it runs from -1 to 1.

    ``x`` and ``y`` have one length along ``axis``, and their other axes broadcast.
    """
    first, second = arrays.to_tensors("x and y", [x, y])
    chance, ndim = _tail(confidence), max(first.ndim, second.ndim)
    shapes = tuple(first.shape), tuple(second.shape)
    first, second = [
        _real("x and y", each[(None,) * (ndim - each.ndim)] if each.ndim < ndim else each)
        for each in (first, second)
    ]
    (axis,) = resolve_axes((integer("axis", axis_for(x, axis)),), first.shape)
    for i, (m, n) in enumerate(zip(first.shape, second.shape, strict=True)):
        if m != n and (i == axis or (m != 1 and n != 1)):
            raise ValueError(
                f"x and y must have one length along axis {axis}, and other axes that broadcast; "
                f"got the shapes {shapes[0]} and {shapes[1]}"
            )

    levels, filter_length = _levels(wavelet, level, first.shape, axis)
    of_x, of_y = [_spread(s, wavelet, levels, filter_length, axis) for s in (first, second)]
    values = _mean_products(of_x.details, of_y.details, axis) / (of_x.rms * of_y.rms)
    values = values.clamp(-1, 1).masked_fill(of_x.is_void | of_y.is_void, torch.nan)
    # These are tanh(atanh(r) -+ w), by the rule for a sum, which also holds where r is 1 or -1.
    width, has_bounds = _table(correlation_widths, values, first.shape[axis], levels, chance)
    known = values * has_bounds
    bounds = [(known - width) / (1 - known * width), (known + width) / (1 + known * width)]
    return Estimate(*arrays.like(x, [values, *bounds]))


def _real(name: str, signal: Tensor) -> Tensor:
    if signal.is_complex():
        raise TypeError(
            f"{name} must be real, got {signal.dtype}: pass the real and the imaginary part as "
            "series of their own"
        )
    return widened(signal)


class _Spread(NamedTuple):
    """The details of a series in units of its peak, so that their squares stay in range."""

    details: list[Tensor]
    rms: Tensor  # of each level
    is_void: Tensor  # whether all details are rounding errors, which may correlate perfectly


def _spread(
    signal: Tensor, wavelet: Wavelet, levels: int, filter_length: int, axis: int
) -> _Spread:
    high, low = signal.detach().amax(axis, keepdim=True), signal.detach().amin(axis, keepdim=True)
    peak = torch.maximum(high, -low).clamp(min=torch.finfo(signal.dtype).tiny)
    details = [band / peak for band in _inner_details(signal, wavelet, levels, filter_length, axis)]
    rms = _mean_products(details, details, axis).sqrt()
    leak = 0.0 if isinstance(wavelet, FilterBank) else fixed_leak(wavelet)
    is_rounding = rms.detach().amax(-1) < rounding_share(signal.dtype, leak)
    return _Spread(details, rms, (is_rounding | (high == low).squeeze(axis)).unsqueeze(-1))


def _tail(confidence: Any) -> float:
    """The chance that the true value lies beyond one bound."""
    if not isinstance(confidence, (float, Real)):
        raise TypeError(f"confidence must be a number, got {confidence!r}")
    if not 0 < float(confidence) < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, got {confidence}")
    return (1 - float(confidence)) / 2


def _levels(
    wavelet: Wavelet, level: int | None, shape: tuple[int, ...], axis: int
) -> tuple[int, int]:
    """The number of levels, and that of the taps."""
    if level is None:
        check_not_short(shape, (axis,), "axis", "pass a level")
    cascade = cascade_of(wavelet, "zero", (axis,), shape, level, spared=0)
    levels, (filter_length,) = cascade.levels, cascade.filter_lengths
    if levels == 0:
        raise ValueError("level must be at least 1, got 0")
    if shape[axis] <= (reach := stationary.reach(filter_length, levels)):
        raise ValueError(
            f"level {levels} of a wavelet with {filter_length} taps needs more than {reach} "
            f"samples, or all its coefficients read beyond an end; got {shape[axis]} along axis "
            f"{axis}. Pass a lower level or a shorter wavelet."
        )
    stationary.warn_unless_orthogonal(wavelet, 1)
    return levels, filter_length


def _inner_details(
    signal: Tensor, wavelet: Wavelet, levels: int, filter_length: int, axis: int
) -> list[Tensor]:
    """The details that read nothing beyond an end. In a causal band those come last."""
    _, *details = stationary.decompose(signal, wavelet, levels, (axis,), norm=True, causal=True)
    reaches = [stationary.reach(filter_length, levels - i) for i in range(levels)]
    return [
        band.narrow(axis, reach, band.shape[axis] - reach)
        for band, reach in zip(details, reaches, strict=True)
    ]


def _mean_products(first: list[Tensor], second: list[Tensor], axis: int) -> Tensor:
    return stacked([(a * b).mean(axis) for a, b in zip(first, second, strict=True)], -1)


def _table(build: Callable[..., Tensor], like: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    """The rows of a table of ``intervals``. It is kept, unless a tracer has to see it made."""
    if may_skip_dispatcher((like,)):
        return cached(like.device, build, like.dtype, torch.device("cpu"), *arguments).unbind()
    rows = build(like.dtype, like.device, *arguments).unbind()
    return tuple([replicated_beside(like, row) for row in rows])
