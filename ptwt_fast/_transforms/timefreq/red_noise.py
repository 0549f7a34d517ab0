"""The power that red noise exceeds only by chance, after Torrence and Compo (1998)."""

import math
from typing import Any, Final, Literal, NamedTuple

import torch
from torch import Tensor

from ..._arguments.arrays import Array, like, to_tensor
from ..._runtime.dtypes import squared_magnitude, widened
from ..continuous.arguments import moved
from .analysis import Analysis, number
from .forms import quadrature
from .inverse import cells, in_band
from .result import Origin, Result, opened

# From their table 2: the reconstruction factor, and the distances over which powers decorrelate,
# in scales along time and in octaves along frequency. They fitted these to simulations.
_PUBLISHED: Final = {
    ("morlet", 6): (0.776, 2.32, 0.60),
    ("morse", 1, 4): (1.132, 1.17, 1.50),
    ("dog", 2): (3.541, 1.43, 1.40),
    ("dog", 6): (1.966, 1.37, 0.97),
}


class Significance(NamedTuple):
    """The power that is tested, and its level. ``power > level`` marks what is significant."""

    power: Array
    level: Array


def red_noise_level(
    result: Result,
    data: Array | None = None,
    *,
    lag1: Any = None,
    variance: Any = None,
    confidence: float = 0.95,
    over: Literal["time"] | tuple[float, float] | None = None,
) -> Significance:
    """Tests the power of a ``transform`` against red noise, and returns ``(power, level)``.

    The noise is a first-order autoregression with a ``variance`` and the correlation ``lag1``
    between neighbouring samples. Each is a number or an array of the batch's shape; one that is
    left out is estimated from ``data``, the argument of ``transform``. The power of such noise
    stays below the level with the probability ``confidence``.

    By default each value is tested, and the level has the shape (..., freqs, 1). ``over="time"``
    tests the global spectrum, which is the mean over time, as (..., freqs). ``over=(low, high)``
    tests the variance in that band of frequencies, as (..., time) with a level of (..., 1).
    """
    values, origin = opened(result, ("coef", "abs", "power"), "transform, without its phases")
    if not origin.is_real or (origin.kind == "abs" and origin.trial_axis is not None):
        raise ValueError("result must come from real data, and any average must be one of power")
    chance = number("confidence", confidence, 0, 1)
    analysis, values = origin.analysis, widened(values)
    power = values if origin.kind == "power" else squared_magnitude(values)
    lag1, variance = _noise(values, origin, data, lag1, variance)
    table = analysis.row_table(values, _rows)
    freqs, angles, scales, widths, white, factor, in_time, in_octaves = table
    red = variance * (1 - lag1**2) / (1 + lag1**2 - 2 * lag1 * angles.cos())
    freedom = torch.full_like(freqs[:1], 2 if analysis.bank.is_complex else 1) * origin.trials

    if over is None:
        mean = red * white
    elif isinstance(over, str) and over == "time":
        samples = (~power.isnan()).sum(-1, keepdim=True) * analysis.hop
        spacing = (in_time * scales).clamp(min=analysis.hop if analysis.hop > 1 else 0)
        freedom = freedom * (1 + (samples / spacing) ** 2).sqrt()
        power, mean = power.nanmean(-1), red * white
    elif isinstance(over, str):
        raise ValueError(f"over must be None, 'time' or a band (low, high), got {over!r}")
    else:
        is_kept = _rows_in_band(analysis, freqs, over)
        octaves = is_kept * widths / math.log(2)
        shares = octaves / (factor * scales)
        power = torch.where(is_kept, power * (shares / white).to(power.dtype), 0).sum(-2)
        mean, span = (shares * red).sum(-2), octaves.sum(0)
        middle = ((octaves * scales.log()).sum(0) / span).exp()
        harmonic = span / (octaves / scales).sum(0)
        freedom = freedom[0] * harmonic / middle * (1 + (octaves / in_octaves).sum(0) ** 2).sqrt()
    level = (mean * _chi_square(freedom, chance) / freedom).to(power.dtype)
    return Significance(*like(result.values, [power, level[..., 0] if over == "time" else level]))


def autoregression(signal: Tensor) -> tuple[Tensor, Tensor]:
    """The lag-1 correlation and the variance along the last axis. Gaps are left out."""
    signal = moved(signal, signal.device)
    signal = signal.masked_fill(~signal.isfinite(), math.nan)
    centred = signal - signal.nanmean(-1, keepdim=True)
    variance = centred.square().nanmean(-1)
    covariance = (centred[..., 1:] * centred[..., :-1]).nanmean(-1)
    most = 1 - 1 / signal.shape[-1]
    return (covariance / variance.masked_fill(variance == 0, 1)).clamp(-most, most), variance


def _noise(
    values: Tensor, origin: Origin, data: Array | None, lag1: Any, variance: Any
) -> list[Tensor]:
    """The two parameters, as (..., 1, 1)."""
    estimates: list[Any] = [None, None]
    if lag1 is None or variance is None:
        if data is None:
            raise ValueError("red_noise_level needs the data, or else both lag1 and variance")
        signal = to_tensor("data", data)
        if signal.ndim <= origin.axis or signal.shape[origin.axis] != origin.analysis.length:
            raise ValueError(f"data must be that of the result, got shape {tuple(signal.shape)}")
        estimates = list(autoregression(signal.movedim(origin.axis, -1)))
        if origin.trial_axis is not None:
            estimates = [each.mean(origin.trial_axis) for each in estimates]
    found = []
    limits = [("lag1", lag1, -1, 1), ("variance", variance, 0, math.inf)]
    for (name, given, low, high), estimate in zip(limits, estimates, strict=True):
        tensor = estimate if given is None else to_tensor(name, given)
        if given is not None and not isinstance(given, Tensor) and tensor.is_cpu:
            for each in tensor.flatten().tolist():
                number(name, each, low, high)
        batch = values.shape[:-2]
        pairs = zip(tensor.shape[::-1], batch[::-1])  # noqa: B905
        if tensor.ndim > len(batch) or any(own not in (1, size) for own, size in pairs):
            raise ValueError(
                f"{'data' if given is None else name} must fit the batch of the result, "
                f"{tuple(batch)}, got {tuple(tensor.shape)}"
            )
        found.append(moved(tensor, values.device)[..., None, None])
    return found


def _rows_in_band(analysis: Analysis, freqs: Tensor, band: Any) -> Tensor:
    is_kept = in_band(freqs[:, 0] * analysis.fs, band)
    low, high = band
    if analysis.row_count < 2 or (
        analysis.hertz and not any(low <= each <= high for each in analysis.hertz)
    ):
        raise ValueError(f"over must hold one of at least two freqs of the result, got {band}")
    return is_kept


def _rows(analysis: Analysis) -> Tensor:
    """What the levels need to know of each row, as (8, rows, 1).

    These are its frequency, the Fourier frequency of its scale in radians, the scale, the width of
    its cell, the power of unit white noise, and the three numbers of the published table. Wavelets
    that the table lacks get those from integrals.
    """
    filters = analysis.filters()
    form, scales = filters.form, filters.scales()
    white = filters.gains() ** 2 * form.energy() / (2 * math.pi * scales)
    u, widths = quadrature(form)
    # From here on the spectrum has unit energy on the positive half of the axis.
    spectrum, sides = form.positive(u), 1 if filters.is_complex() else 2
    energy = (spectrum**2 * u * widths).sum(-1, keepdim=True)
    density = spectrum**2 / energy
    factor = math.pi * (density * widths).sum(-1, keepdim=True) / math.log(2)
    # Each distance is the integral of the squared correlation of the coefficients along it.
    in_time = 2 * math.pi * (density**2 * u * widths).sum(-1, keepdim=True) / sides
    logs = (u / form.peak()).log()
    centre = (density * u * widths * logs).sum(-1, keepdim=True)
    spread = (density * u * widths * (logs - centre) ** 2).sum(-1, keepdim=True).sqrt()
    factors = [factor, in_time, 2 * math.pi**0.5 * spread / math.log(2)]
    if analysis.is_uniform and analysis.bank.rows:
        published = _PUBLISHED.get((analysis.bank.family, *analysis.bank.rows[0][1:]))  # type: ignore[arg-type]
        factors = [torch.full_like(scales, each) for each in published] if published else factors
    low, high = cells(filters.freqs)
    return torch.stack(
        [filters.freqs, form.peak(0.5) / scales, scales, high - low, white, *factors]
    )


def _chi_square(freedom: Tensor, chance: float) -> Tensor:
    """The quantile, by bisection of its logarithm."""
    half = freedom.detach() / 2
    middle, step = half.log(), 32.0
    for _ in range(44):
        is_low = torch.special.gammainc(half, middle.exp()) < chance
        middle, step = torch.where(is_low, middle + step, middle - step), step / 2
    return 2 * middle.exp()
