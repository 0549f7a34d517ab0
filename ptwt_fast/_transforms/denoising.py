"""Shrinkage with thresholds that follow from each sample's own noise."""

import math
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from .._arguments import arrays
from .._arguments.arrays import Array
from .._arguments.choices import choice
from .._arguments.integers import axes_tuple
from .._arguments.modes import Modes
from .._arguments.thresholds import per_sample
from .._arguments.wavelets import Wavelets
from .._backends.cascade import Cascade
from .._backends.interface import widened
from .._backends.reductions import KINDS
from .._ops import Down, chosen_backend, run
from .._ops.jobs import is_unwatched
from .cascades import cascade_of
from .separable import decompose
from .shrinkage import shrunk

METHODS: Final = ("BayesShrink", "VisuShrink")

# The median magnitudes of Gaussian noise with a standard deviation of 1.
_REAL_MEDIAN: Final = 0.6744897501960817
_COMPLEX_MEDIAN: Final = math.sqrt(math.log(2))
# The coarsest levels have few coefficients, and those are mostly signal.
_SPARED_LEVELS: Final = 3


def estimate_sigma(
    data: Array,
    wavelet: Wavelets = "db2",
    mode: Modes = "symmetric",
    axes: int | Sequence[int] | None = -1,
) -> Array:
    """The standard deviation of the white Gaussian noise in each sample, without ``axes``.

    It follows from the median magnitude of the finest details that are high-pass along all
    ``axes``. Details that are exactly 0 count as masked, and if all are, the result is 0. It is
    real, and float32 for half types.
    """
    signal = arrays.to_tensor("data", data)
    cascade = cascade_of(wavelet, mode, axes_tuple(axes), signal.shape, 1, warn_if_deep=False)
    return arrays.like(data, [_sigma(signal, wavelet, cascade)])[0]


def denoise(
    data: Array,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    level: int | None = None,
    axes: int | Sequence[int] | None = -1,
    *,
    method: str = "BayesShrink",
    kind: str = "soft",
    sigma: Any = None,
) -> Array:
    """``shrink``, with thresholds for the white Gaussian noise in each sample.

    ``"BayesShrink"`` gives each band the threshold sigma^2 / sqrt(mean square - sigma^2).
    ``"VisuShrink"`` gives all bands sigma * sqrt(2 ln n), for n values along ``axes``, and smooths
    more. ``sigma`` is a number or an array with a value per sample, and defaults to
    ``estimate_sigma`` with this wavelet and mode. ``level`` defaults to three less than
    ``dwtn_max_level``, and at least 1. The wavelet should be orthogonal.
    """
    signal = arrays.to_tensor("data", data)
    method, kind = choice("method", method, METHODS), choice("kind", kind, KINDS)
    cascade = cascade_of(wavelet, mode, axes_tuple(axes), signal.shape, level)
    if level is None:
        levels = max(cascade.levels - _SPARED_LEVELS, 1)
        cascade = cascade_of(
            wavelet, cascade.modes, cascade.axes, signal.shape, levels, warn_if_deep=False
        )

    sigma = _sigma(signal, wavelet, cascade) if sigma is None else sigma
    value = per_sample("sigma", sigma, signal, cascade.axes)
    if method == "VisuShrink":
        value = value * math.sqrt(2 * math.log(math.prod([signal.shape[a] for a in cascade.axes])))
    values = [value] * (cascade.levels * (2 ** len(cascade.axes) - 1))
    result = shrunk(signal, wavelet, cascade, kind, values, is_bayesian=method == "BayesShrink")
    return arrays.like(data, [result])[0]


def _sigma(signal: Tensor, wavelet: Wavelets, cascade: Cascade) -> Tensor:
    axes = cascade.axes
    details, gain = _finest_details(widened(signal), wavelet, cascade)
    batch_axes = [axis for axis in range(signal.ndim) if axis not in axes]
    magnitudes = details.abs().permute(*batch_axes, *axes).flatten(len(batch_axes))
    unit = _COMPLEX_MEDIAN if signal.is_complex() else _REAL_MEDIAN
    return _median_of_nonzero(magnitudes) * (gain / unit)


def _finest_details(signal: Tensor, wavelet: Wavelets, cascade: Cascade) -> tuple[Tensor, float]:
    """The band that is high-pass along all axes, and a factor that its magnitudes still lack."""
    if not all(cascade.taps):
        bands, _ = decompose(signal, wavelet, cascade.modes, 1, cascade.axes, warn_if_deep=False)
        return bands[-1], 1.0
    gains = [_gain(taps[len(taps) // 2 :]) for taps in cascade.taps]
    scaled = [
        tuple([t / gain for t in taps]) for taps, gain in zip(cascade.taps, gains, strict=True)
    ]
    differences = cascade._replace(taps=tuple(scaled), levels=1)
    bands = run(Down(differences, signal.shape, chosen_backend()), (signal,), ())
    return bands[-1], math.prod(gains)


def _gain(high_pass: Sequence[float]) -> float:
    """What makes (1, -1) of Haar's filter and (1, -2, 1) of bior2.2's. Most filters have only 1.

    Equal neighbours must give exactly 0. With such a filter's own taps, a fused multiply-add leaves
    the rounding error of one product, and flat regions would count as nearly free of noise.
    """
    sizes = [abs(tap) for tap in high_pass if tap != 0] or [1.0]
    least = min(sizes)
    return least if all([size in (least, 2 * least) for size in sizes]) else 1.0


def _median_of_nonzero(magnitudes: Tensor) -> Tensor:
    """Along the last axis. It is NaN if one of them is."""
    ordered = _sorted(magnitudes)
    # The largest is not counted, so that it is the median if all are 0.
    twice_middle = (ordered[..., :-1] == 0).sum(-1, keepdim=True) + (ordered.shape[-1] - 1)
    lower = ordered.gather(-1, twice_middle // 2)
    upper = ordered.gather(-1, (twice_middle + 1) // 2)
    largest = ordered[..., -1]
    return largest.where(largest.isnan(), ((lower + upper) / 2).squeeze(-1))


def _sorted(values: Tensor) -> Tensor:
    # NumPy's vectorised sort is many times as fast as torch's on the CPU.
    if values.is_cpu and is_unwatched((values,)):
        return torch.from_numpy(np.sort(values.numpy()))
    return values.sort().values
