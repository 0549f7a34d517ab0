"""The maximal-overlap transform: stationary at any length, and causal on request."""

from collections.abc import Sequence
from typing import Any

import torch

from .._arguments import description
from .._arguments.arrays import Array
from .._arguments.integers import axes_tuple, checked_level, resolve_axes
from .._arguments.per_axis import per_axis
from .._arguments.warn import warn
from .._arguments.wavelets import Wavelets, taps_of
from .containers import band_keys, check_levels, describe, from_dict
from .stationary import ndim_of_bands, shape_of
from .undecimated import decompose, reconstruct


def modwt(
    data: Array,
    wavelet: Wavelets,
    level: int | None = None,
    axes: int | Sequence[int] | None = -1,
    *,
    causal: bool = False,
) -> list[Any]:
    """The undecimated transform of any length: ``[cA_n, cD_n, ..., cD_1]``, shaped as the data.

    Along several axes, the details of each level are a dict, as in ``wavedecn``. The signal is
    taken as periodic, and the values are those of ``swtn`` with ``trim_approx`` and ``norm``
    wherever that takes the length. ``level`` defaults to ``dwtn_max_level``.

    With ``causal``, which takes one axis, no coefficient depends on a later sample. The signal is
    then taken as zero before its start, and level j lags by (2^j - 1) * F / 2 samples for F taps.
    """
    shape = shape_of(data)
    cascade, too_deep = description.describe(
        description.analysis, wavelet, "zero", axes_tuple(axes), shape, checked_level(level)
    )
    _check_causal(causal, cascade.axes)
    # A causal transform gives the same values, however much of the signal is there yet.
    if too_deep and not causal:
        warn(
            f"Level value of {level} is too high for data of shape {shape}: "
            "the filters of the last level wrap around the whole signal.",
            UserWarning,
        )
    bands = decompose(data, wavelet, cascade.levels, cascade.axes, norm=True, causal=bool(causal))
    if len(cascade.axes) == 1:
        return bands
    keys = band_keys(len(cascade.axes))[1:]
    starts = range(1, len(bands), len(keys))
    return [bands[0], *[dict(zip(keys, bands[i : i + len(keys)], strict=True)) for i in starts]]


def imodwt(
    coeffs: Sequence[Any],
    wavelet: Wavelets,
    axes: int | Sequence[int] | None = -1,
    *,
    causal: bool = False,
) -> Array:
    """The inverse of ``modwt``. Bands that are None or missing stand for zeros.

    A sample enters the causal coefficients of the next (2^n - 1) * (F - 1) places, for n levels of
    F taps. So with ``causal`` the result lacks that many samples at its end.
    """
    check_levels(coeffs)
    chosen = axes_tuple(axes)
    if chosen is None:
        chosen = tuple(range(ndim_of_bands(coeffs)))
    _check_causal(causal, chosen)
    if len(chosen) == 1:
        bands = list(coeffs)
        for band in bands[1:]:
            if isinstance(band, (tuple, dict)):
                raise ValueError(
                    f"for one axis, the details in coeffs must be arrays, got {describe(band)}: "
                    "pass the axes that modwt was given"
                )
    else:
        keys = band_keys(len(chosen))[1:]
        bands = [coeffs[0], *[band for each in coeffs[1:] for band in from_dict(each, keys)]]
    signal = reconstruct(bands, wavelet, chosen, norm=True, causal=bool(causal))
    if not causal:
        return signal

    (axis,) = resolve_axes(chosen, signal.shape)
    lacking = reach(wavelet, len(bands) - 1)
    if signal.shape[axis] <= lacking:
        raise ValueError(
            f"the causal inverse of {len(bands) - 1} levels needs bands of more than {lacking} "
            f"coefficients, got {signal.shape[axis]}"
        )
    whole = signal[(*[slice(None)] * axis, slice(signal.shape[axis] - lacking))]
    return whole.clone() if isinstance(whole, torch.Tensor) else whole.copy()


def reach(wavelet: Wavelets, levels: int) -> int:
    """How many earlier samples a causal coefficient of the last level depends on."""
    (entry,) = per_axis("wavelet", wavelet, 1)
    return ((1 << levels) - 1) * (taps_of(entry).filter_length - 1)


def _check_causal(causal: bool, axes: Sequence[int]) -> None:
    if causal and len(axes) != 1:
        raise ValueError(f"causal=True takes one axis, got axes {tuple(axes)}")
