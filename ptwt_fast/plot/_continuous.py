"""Pictures of continuous transforms, over time and the logarithm of frequency."""

import math
from typing import Any, Final

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .._arguments.arrays import Array, to_tensor
from .._arguments.warn import warn
from .._series.rules.timefreq import without_labels
from .._transforms.continuous.arguments import ContinuousWavelet, checked_hop
from .._transforms.continuous.cwt import cone_of_influence
from .._transforms.timefreq.red_noise import Significance
from .._transforms.timefreq.result import Coherence, Result
from ._canvas import MOST_COLUMNS, clock, draw_cells, new_axes, one

_LABELS: Final = {
    "power": "Power",
    "phase": "Phase (rad)",
    "trial coherence": "Inter-trial coherence",
    "coherence": "Squared coherence",
}
# Colours in decibels span at most this much, or the empty parts of a picture would take them all.
_MOST_DECIBELS: Final = 60
# The most arrows of phase along time and along frequency.
_ARROWS: Final = (30, 18)


def scalogram(
    coefs: Array,
    frequencies: Array,
    sampling_period: float | None = None,
    *,
    wavelet: ContinuousWavelet | None = None,
    hop: int = 1,
    start: float = 0.0,
    unit: str = "s",
    colorbar: str | None = "Magnitude",
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """The result of ``cwt`` over time and frequency.

    Complex values show their magnitude. Real ones, such as decibels, keep their sign.

    ``sampling_period``, ``wavelet`` and ``hop`` are those given to ``cwt``. With a wavelet, the
    region beyond the cone of influence is veiled. ``start`` is the time of the first sample, in
    ``unit``; without a period, time is in samples. ``colorbar`` is the label of the colour bar, or
    None for no bar. Other keywords, such as ``cmap`` or ``norm``, go to ``pcolormesh``.
    """
    values = one("coefs", coefs, 2, "(scales, time)")
    values = np.abs(values) if np.iscomplexobj(values) else values
    rows = one("frequencies", frequencies, 1, "(scales,)")
    if (
        len(rows) != len(values)
        or np.iscomplexobj(rows)
        or not (np.isfinite(rows) & (rows > 0)).all()
    ):
        raise ValueError(
            f"frequencies must be {len(values)} positive numbers, one for each scale, got {rows}"
        )
    (period, unit), hop = clock(sampling_period, unit), checked_hop(hop)
    if np.median(rows) * period > 1:
        warn(
            f"most frequencies lie above the sampling rate, {1 / period:g}: "
            "sampling_period must be the one that cwt was given",
            UserWarning,
        )
    count = values.shape[1]
    cone = None
    if wavelet is not None:
        if sampling_period is None:
            raise ValueError(
                "sampling_period must be given with wavelet, since it places the cone among the "
                "frequencies: pass the one that cwt was given, or 1 and unit='samples' if none was"
            )
        cone = cone_of_influence((count - 1) * hop + 1, wavelet, period, hop=hop)

    if colorbar == "Magnitude" and (values < 0).any():
        colorbar = "Value"
    times = start + np.arange(count) * hop * period
    ax = new_axes(ax, (7, 4))
    mesh = _draw_map(ax, times, hop * period, rows, values, cone, unit, style)
    if colorbar is not None:
        ax.figure.colorbar(mesh, ax=ax, label=colorbar)
    return ax


def time_frequency(
    result: Result,
    *,
    index: Any = (),
    period: bool = False,
    decibels: bool = False,
    significance: Significance | None = None,
    spectrum: Significance | bool = False,
    start: float = 0.0,
    unit: str | None = None,
    colorbar: str | bool | None = True,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """A result of ``timefreq``, with the region beyond its cone of influence veiled.

    Complex values show their magnitude, and real ones keep their sign. ``index`` picks one signal
    of a batch. ``period`` puts the period on the vertical axis, growing downwards. ``decibels``
    shows ten times the logarithm of the power.

    ``significance``, from ``red_noise_level``, is drawn as a contour. ``spectrum`` adds the mean
    power over time at the side: pass True, or ``red_noise_level(..., over="time")`` to have its
    level too. A coherence has its own level as a contour. Where it is above that, or else above
    0.5, arrows show its phase: right is in phase, and up is where x leads by a quarter of a cycle.

    The other arguments are those of ``scalogram``. By default the colour bar names the values, and
    ``unit`` is seconds, or samples if ``fs`` was 1.
    """
    if not isinstance(result, Result):
        raise TypeError(f"result must come from timefreq, got {type(result).__name__}")
    result, significance, spectrum = without_labels(result, significance, spectrum)
    kind, analysis, shape = result._origin.kind, result._origin.analysis, result.values.shape

    def chosen(name: str, array: Array, ndim: int = 2) -> NDArray[Any]:
        whole = to_tensor(name, array).expand(shape if ndim == 2 else shape[:-1])
        return one(name, whole[index], ndim, "(freqs, time)" if ndim == 2 else "(freqs,)")

    values = chosen("values", result.values)
    freqs, times, cone = [
        one(name, getattr(result, name), 1, "(count,)") for name in ("freqs", "times", "coi")
    ]
    values = np.abs(values) if np.iscomplexobj(values) else values
    has_power = kind in ("coef", "abs", "power", "squeezed")
    power = values**2 if has_power and kind != "power" else values
    label = _LABELS.get(kind, "Magnitude")
    if kind != "phase" and (values < 0).any():
        label = "Value"
    if decibels:
        if not has_power or (power < 0).any():
            raise ValueError(f"decibels need magnitudes or powers, but the values are {label!r}")
        values, label = _in_decibels(power), "Power (dB)"
    ratio = None
    if significance is not None:
        tested, level = _checked("significance", significance, len(shape), "over=None")
        ratio = chosen("significance", tested / level)
    elif isinstance(result, Coherence) and result.level is not None:
        ratio = values / chosen("level", result.level)
    curves = []
    if isinstance(spectrum, tuple):
        pair = _checked("spectrum", spectrum, len(shape) - 1, "over='time'")
        curves = [chosen("spectrum", each, 1) for each in pair]
    elif spectrum:
        curves = [np.ma.masked_invalid(power).mean(1).filled(np.nan)]

    ax, times = new_axes(ax, (9 if curves else 7, 4)), start + times
    rows, step = 1 / freqs if period else freqs, analysis.hop / analysis.fs
    unit = unit or ("samples" if analysis.fs == 1 else "s")
    style = _colours(kind, values, decibels, style)
    if not analysis.is_uniform:
        # This cone ends at the lowest row, where its line would hide nothing but the values.
        cone = np.where(cone > freqs.min(), cone, freqs.min() / 4)
    cone = 1 / cone if period else cone
    mesh = _draw_map(ax, times, step, rows, values, cone, unit, style, period, not decibels)
    if ratio is not None and min(ratio.shape) > 1 and (ratio > 1).any() and (ratio < 1).any():
        order, every = rows.argsort(), slice(None, None, -(-len(times) // MOST_COLUMNS))
        ax.contour(times[every], rows[order], ratio[order, every], [1], colors="k", linewidths=1)
    if isinstance(result, Coherence):
        is_shown = values > 0.5 if ratio is None else ratio > 1
        _draw_arrows(ax, times, rows, np.where(is_shown, chosen("phase", result.phase), np.nan))
    if curves:
        name = "Power" if has_power and not decibels and label != "Value" else label
        _draw_spectrum(ax, rows, [_in_decibels(c) if decibels else c for c in curves], name)
    if colorbar:
        place = ax.inset_axes((1.31 if curves else 1.03, 0, 0.03, 1))
        ax.figure.colorbar(mesh, cax=place, label=label if colorbar is True else colorbar)
    # The insets shrink with the axes, so a layout needs more than its one pass to make room.
    if curves and (layout := ax.figure.canvas.figure.get_layout_engine()):
        layout.execute(ax.figure.canvas.figure)
    return ax


def _checked(name: str, given: Any, ndim: int, how: str) -> tuple[Any, Any]:
    if not isinstance(given, Significance) or given.power.ndim != ndim:
        raise ValueError(f"{name} must come from red_noise_level of this result, with {how}")
    return given.power, given.level


def _in_decibels(power: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(10 * np.log10(power.clip(np.finfo(power.dtype).tiny)))


def _colours(
    kind: str, values: NDArray[Any], decibels: bool, style: dict[str, Any]
) -> dict[str, Any]:
    limits: dict[str, Any] = {}
    if decibels and np.isfinite(values).any():
        top = style.get("vmax", np.nanmax(values))
        limits = {"vmin": max(np.nanmin(values), top - _MOST_DECIBELS)}
    elif kind == "phase":
        limits = {"vmin": -math.pi, "vmax": math.pi}
        style = {"cmap": "twilight"} | style
    elif kind.endswith("coherence") and not (values < 0).any():
        limits = {"vmin": 0, "vmax": 1}
    return style if "norm" in style else limits | style


def _draw_map(
    ax: Axes,
    times: NDArray[Any],
    step: float,
    rows: NDArray[Any],
    values: NDArray[Any],
    cone: NDArray[Any] | None,
    unit: str,
    style: dict[str, Any],
    are_periods: bool = False,
    may_diverge: bool = True,
) -> Any:
    """Returns the mesh. ``times`` and ``rows`` are the middles of its cells."""
    rows, order = np.unique(rows, return_index=True)
    logs = np.log(rows)
    gaps = np.diff(logs) if len(rows) > 1 else np.ones(1)
    edges = np.exp([logs[0] - gaps[0] / 2, *(logs[:-1] + logs[1:]) / 2, logs[-1] + gaps[-1] / 2])
    corners = np.append(times, times[-1] + step) - step / 2
    mesh = draw_cells(ax, corners, edges, values[order], unit, style, may_diverge)
    ax.set_yscale("log")
    # Below three decades, powers of ten alone would be too few labels.
    decades = math.log10(edges[-1] / edges[0])
    ax.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("{x:g}" if decades < 0.7 else ticker.NullFormatter())
    bottom, top = (edges[-1], edges[0]) if are_periods else (edges[0], edges[-1])
    if are_periods:
        ax.set_ylabel(f"Period ({unit})")

    if cone is not None:
        shown = np.unique(np.linspace(0, len(times) - 1, MOST_COLUMNS).round().astype(int))
        at, line = times[shown], cone[shown]
        # White would not show on a picture that is mostly pale.
        usual = np.ma.median(mesh.get_array())
        colour = "0.3" if np.sum(mesh.to_rgba(np.ma.atleast_1d(usual))[0, :3]) > 2.1 else "white"
        veil = line.clip(edges[0], edges[-1])
        ax.fill_between(at, bottom, veil, color="white", alpha=0.35, linewidth=0, zorder=2.5)
        ax.plot(at, line, color=colour, ls="--", lw=1, label="Cone of influence", zorder=2.6)
    ax.set(xlim=(corners[0], corners[-1]), ylim=(bottom, top))
    return mesh


def _draw_arrows(ax: Axes, times: NDArray[Any], rows: NDArray[Any], phase: NDArray[Any]) -> None:
    across, down = [
        np.unique(((np.arange(most) + 0.5) * len(places) / most).astype(int))
        for most, places in zip(_ARROWS, (times, rows), strict=True)
    ]
    angles = np.ma.masked_invalid(phase[np.ix_(down, across)])
    look: Any = {"pivot": "middle", "scale": 1.4 * _ARROWS[0], "width": 0.0025, "headwidth": 4}
    ax.quiver(times[across], rows[down], np.cos(angles), np.sin(angles), angles="uv", **look)


def _draw_spectrum(ax: Axes, rows: NDArray[Any], curves: list[NDArray[Any]], label: str) -> None:
    side, order = ax.inset_axes((1.03, 0, 0.25, 1), sharey=ax), rows.argsort()
    looks: Any = {"color": "C0", "label": "Mean"}, {"color": "k", "ls": "--", "label": "Red noise"}
    for curve, look in zip(curves, looks, strict=False):
        side.plot(curve[order], rows[order], linewidth=1, **look)
    side.set_xlabel(label)
    side.tick_params(labelleft=False, which="both")
