"""The maximal-overlap transform: stationary at any length, and causal on request."""

from collections.abc import Sequence
from typing import Any

import torch

from ..._arguments.arrays import Array, shape_of
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for, check_default_axis
from ..._arguments.integers import axes_tuple, resolve_axes
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import Wavelets, taps_of
from ..._cascade.containers import from_arrays, from_dicts, ndim_of_bands, to_dicts, unstacked
from ..._cascade.description import cascade_of
from ..._cascade.stationary import decompose, reconstruct, warn_unless_orthogonal


def modwt(
    data: Array,
    wavelet: Wavelets,
    level: int | None = None,
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
    *,
    causal: bool = False,
) -> list[Any]:
    """The undecimated transform of any length: ``[cA_n, cD_n, ..., cD_1]``, shaped as the data.

    Along several axes, the details of each level are a dict, as in ``wavedecn``. The signal is
    taken as periodic, and the values are those of ``swtn`` with ``trim_approx`` and ``norm``
    wherever that takes the length. ``level`` defaults to ``dwtn_max_level``, and at least 1. As in
    ``swtn``, a wavelet that is not orthogonal gives a warning: its bands do not share out the
    energy.

    With ``causal``, which takes one axis, no coefficient depends on a later sample. The signal is
    then taken as zero before its start, and level j lags by (2^j - 1) * F / 2 samples for F taps.

    ``axes`` defaults to the last axis, but for a DataFrame to 0 if its index holds times. The bands
    are then DataFrames too, from which ``imodwt`` takes the same axis. Other DataFrames require it,
    and so does a batch with at most 4 values along the default axis.
    """
    chosen, shape = axis_for(data, axes, "axes"), shape_of(data)
    # A causal transform gives the same values, however much of the signal is there yet.
    cascade = cascade_of(wavelet, "zero", axes_tuple(chosen), shape, level, warn_if_deep=not causal)
    _check_causal(causal, cascade.axes)
    check_default_axis(axes, shape, chosen)
    levels = max(cascade.levels, 1) if level is None else cascade.levels
    bands = decompose(data, wavelet, levels, cascade.axes, norm=True, causal=bool(causal))
    warn_unless_orthogonal(wavelet, len(cascade.axes))
    if axes is DEFAULT_AXIS and chosen == 0:
        return as_tables(data, bands)
    return bands if len(cascade.axes) == 1 else to_dicts(bands, len(cascade.axes))


def imodwt(
    coeffs: Sequence[Any],
    wavelet: Wavelets,
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
    *,
    causal: bool = False,
) -> Array:
    """The inverse of ``modwt``. Bands that are None or missing stand for zeros.

    A sample enters the causal coefficients of the next (2^n - 1) * (F - 1) places, for n levels of
    F taps. So with ``causal`` the result lacks that many samples at its end.
    """
    coeffs = unstacked(coeffs)
    # Some bands may have lost their index in an edit, so any that is still a table decides.
    table = next((band for band in coeffs if hasattr(type(band), "columns")), None)
    chosen = axes_tuple(axis_for(table, axes, "axes"))
    if chosen is None:
        chosen = tuple(range(ndim_of_bands(coeffs)))
    _check_causal(causal, chosen)
    bands = from_arrays(coeffs) if len(chosen) == 1 else from_dicts(coeffs, len(chosen))
    signal = reconstruct(bands, wavelet, chosen, norm=True, causal=bool(causal))
    check_default_axis(axes, signal.shape, chosen[0])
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


def as_tables(table: Any, bands: list[Array]) -> list[Any]:
    """The bands with the labels of the DataFrame that they came from."""
    return [type(table)(band, index=table.index, columns=table.columns) for band in bands]


def reach(wavelet: Wavelets, levels: int) -> int:
    """How many earlier samples a causal coefficient of the last level depends on."""
    (entry,) = per_axis("wavelet", wavelet, 1)
    return ((1 << levels) - 1) * (taps_of(entry).filter_length - 1)


def _check_causal(causal: bool, axes: Sequence[int]) -> None:
    if causal and len(axes) != 1:
        raise ValueError(f"causal=True takes one axis, got axes {tuple(axes)}")
