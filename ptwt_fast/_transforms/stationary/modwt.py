"""The maximal-overlap transform: stationary at any length and in any mode, or causal."""

from collections.abc import Sequence
from typing import Any, Final

import torch

from ..._arguments.arrays import Array, shape_of
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for, check_default_axis
from ..._arguments.integers import axes_tuple, resolve_axes
from ..._arguments.modes import ZERO, Modes
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import Wavelets, taps_of
from ..._cascade import stationary
from ..._cascade.containers import from_arrays, from_dicts, ndim_of_bands, to_dicts, unstacked
from ..._cascade.description import cascade_of, warn_if_too_deep
from .bands import analyse, checked_stack, synthesise
from .extension import WRAPPING, mode_codes
from .inverse import synthesise_in_mode


class _DefaultMode(str):
    """Shows as "periodic" in a signature, and yet can be told from one that the caller wrote."""


_DEFAULT_MODE: Final[str] = _DefaultMode("periodic")


def modwt(
    data: Array,
    wavelet: Wavelets,
    level: int | None = None,
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
    *,
    mode: Modes = _DEFAULT_MODE,
    align: bool = False,
    causal: bool = False,
    band_axis: int | None = None,
) -> Any:
    """The undecimated transform of any length: ``[cA_n, cD_n, ..., cD_1]``, shaped as the data.

    Along several axes, the details of each level are a dict, as in ``wavedecn``. ``level`` defaults
    to ``dwtn_max_level``, and at least 1. As in ``swtn``, a wavelet that is not orthogonal gives a
    warning: its bands do not share out the energy.

    The bands are those of the signal as ``mode`` continues it without end. In the default mode they
    are those of ``swtn`` with ``trim_approx`` and ``norm``, wherever that takes the length.
    ``align`` shifts each band by the delay of its filters, so that an event stays at its time.
    With ``band_axis``, the bands come in one array, stacked along that axis of it.

    With ``causal``, which takes one axis, no coefficient depends on a later sample. The signal is
    then taken as zero before its start, and level j lags by (2^j - 1) * F / 2 samples for F taps.

    ``axes`` defaults to the last axis, but for a DataFrame to 0 if its index holds times. The bands
    are then DataFrames too, from which ``imodwt`` takes the same axis. Other DataFrames require it,
    and so does a batch with at most 4 values along the default axis.
    """
    chosen, shape = axis_for(data, axes, "axes"), shape_of(data)
    cascade = cascade_of(wavelet, "zero", axes_tuple(chosen), shape, level)
    count = len(cascade.axes)
    codes = _codes(mode, cascade.axes, align, causal)
    check_default_axis(axes, shape, chosen)
    levels = max(cascade.levels, 1) if level is None else cascade.levels
    bands = analyse(
        data,
        wavelet,
        levels,
        cascade.axes,
        codes or "periodic",
        causal=bool(causal),
        align=bool(align),
        band_axis=band_axis,
    )
    # A causal transform gives the same values, however much of the signal is there yet.
    if not causal:
        warn_if_too_deep(cascade, shape, level)
    stationary.warn_unless_orthogonal(wavelet, count)
    if band_axis is not None:
        return bands[0]
    return bands if count == 1 else to_dicts(bands, count)


def imodwt(
    coeffs: Sequence[Any] | Array,
    wavelet: Wavelets,
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
    *,
    mode: Modes = _DEFAULT_MODE,
    align: bool = False,
    causal: bool = False,
    band_axis: int | None = None,
) -> Array:
    """The inverse of ``modwt`` with the same options. Bands that are None or missing are zeros.

    In a mode that does not wrap, the samples near the ends are found by least squares. That takes
    from about ten iterations, with ``align`` and a mode that mirrors, to some hundreds. If the
    bands say too little about those samples for an exact result, it raises a ValueError.

    A sample enters the causal coefficients of the next (2^n - 1) * (F - 1) places, for n levels of
    F taps. So with ``causal`` the result lacks that many samples at its end.

    ``axes`` are those of the signal, and do not count the ``band_axis``.
    """
    is_stacked = band_axis is not None
    bands = checked_stack(coeffs) if is_stacked else unstacked(coeffs)
    chosen = axes_tuple(axis_for(None, axes, "axes"))
    if chosen is None:
        chosen = tuple(range(len(shape_of(bands)) - 1 if is_stacked else ndim_of_bands(bands)))
    codes = _codes(mode, chosen, align, causal)
    if not is_stacked:
        bands = from_arrays(bands) if len(chosen) == 1 else from_dicts(bands, len(chosen))
    if codes:
        signal = synthesise_in_mode(bands, wavelet, chosen, codes, bool(align), band_axis)
    else:
        signal = synthesise(
            bands, wavelet, chosen, causal=bool(causal), align=bool(align), band_axis=band_axis
        )
    check_default_axis(axes, signal.shape, chosen[0])
    if not causal:
        return signal

    (axis,) = resolve_axes(chosen, signal.shape)
    levels = (len(bands) if band_axis is None else shape_of(bands)[band_axis]) - 1
    lacking = reach(wavelet, levels)
    if signal.shape[axis] <= lacking:
        raise ValueError(
            f"the causal inverse of {levels} levels needs bands of more than {lacking} "
            f"coefficients, got {signal.shape[axis]}"
        )
    whole = signal[(*[slice(None)] * axis, slice(signal.shape[axis] - lacking))]
    return whole.clone() if isinstance(whole, torch.Tensor) else whole.copy()


def reach(wavelet: Wavelets, levels: int) -> int:
    """How many earlier samples a causal coefficient of the last level depends on."""
    (entry,) = per_axis("wavelet", wavelet, 1)
    return stationary.reach(taps_of(entry).filter_length, levels)


def _codes(mode: Modes, axes: Sequence[int], align: bool, causal: bool) -> tuple[int, ...]:
    """The mode of each axis. It is empty if the signal needs no margins."""
    codes = () if isinstance(mode, _DefaultMode) else mode_codes(mode, len(axes))
    if not causal:
        return () if all([code in WRAPPING for code in codes]) else codes
    if len(axes) != 1:
        raise ValueError(f"causal=True takes one axis, got axes {tuple(axes)}")
    if align:
        raise ValueError("causal=True cannot go with align=True, which would read later samples")
    if codes not in ((), (ZERO,)):
        raise ValueError(
            f"causal=True takes the signal as zero before its start, so mode must be 'zero' or "
            f"left out, got {mode!r}"
        )
    return ()
