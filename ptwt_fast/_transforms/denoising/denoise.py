"""Shrinkage with thresholds that follow from each sample's own noise."""

import math
from collections.abc import Sequence
from typing import Any, Final

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.choices import choice
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for, check_default_axis
from ..._arguments.gains import check_stable
from ..._arguments.integers import axes_tuple
from ..._arguments.modes import Modes
from ..._arguments.wavelets import Wavelets
from ..._cascade.description import cascade_of
from .arguments import per_sample
from .gains import band_gains
from .noise import sigma_of
from .rules import KINDS
from .shrink import shrinkage_cascade, shrunk

METHODS: Final = ("BayesShrink", "VisuShrink")

# The coarsest levels have few coefficients, and those are mostly signal.
_SPARED_LEVELS: Final = 3


def estimate_sigma(
    data: Array,
    wavelet: Wavelets = "db2",
    mode: Modes = "symmetric",
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
) -> Array:
    """The standard deviation of the white Gaussian noise in each sample, without ``axes``.

    It follows from the median magnitude of the finest details that are high-pass along all
    ``axes``. The details of flat regions and of gaps (NaN or infinity) do not count. For coarse
    data, such as low counts, it follows from the differences of neighbouring values instead. The
    result is 0 for flat data without noise, and NaN if the gaps leave no detail. It is real, and
    float32 for half types.
    """
    signal = arrays.to_tensor("data", data)
    chosen = axis_for(data, axes, "axes")
    cascade = cascade_of(wavelet, mode, axes_tuple(chosen), signal.shape, 1, warn_if_deep=False)
    check_default_axis(axes, signal.shape, chosen)
    return arrays.like(data, [sigma_of(signal, wavelet, cascade)])[0]


def denoise(
    data: Array,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    level: int | None = None,
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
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
    ``dwtn_max_level``, and at least 1.

    With a biorthogonal wavelet, sigma is scaled to the noise that each band receives. A wavelet
    that amplifies what thresholds change, as bior3.1 and rbio3.1 do, is refused. A gap (NaN) spoils
    only the values that its filters reach.
    """
    signal = arrays.to_tensor("data", data)
    method, kind = choice("method", method, METHODS), choice("kind", kind, KINDS)
    axes = axis_for(data, axes, "axes")
    cascade = shrinkage_cascade(wavelet, mode, axes, signal.shape, level, _SPARED_LEVELS)
    check_stable(wavelet, len(cascade.axes))

    sigma = sigma_of(signal, wavelet, cascade) if sigma is None else sigma
    value = per_sample("sigma", sigma, signal, cascade.axes)
    if method == "VisuShrink":
        value = value * math.sqrt(2 * math.log(math.prod([signal.shape[a] for a in cascade.axes])))
    gains = band_gains(signal, wavelet, cascade)
    values = [value if isinstance(gain, float) and gain == 1 else value * gain for gain in gains]
    result = shrunk(signal, wavelet, cascade, kind, values, is_bayesian=method == "BayesShrink")
    return arrays.like(data, [result])[0]
