"""Pictures of coefficients. They need matplotlib, which ``import ptwt_fast`` does not.

Each function takes what a transform returns for one signal or image, as tensors on any device or
as arrays. It draws on ``ax``, or on a new figure, and returns the axes.
"""

import math
from collections import UserDict
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import torch
from numpy.typing import NDArray

from ._arguments.arrays import Array, to_tensor
from ._arguments.integers import integer
from ._arguments.warn import warn
from ._transforms.continuous.arguments import ContinuousWavelet, checked_hop, checked_period
from ._transforms.continuous.cwt import cone_of_influence
from ._transforms.packets.arguments import checked_order
from ._transforms.packets.nodes import BaseNode

try:
    from matplotlib import cbook, patheffects, pyplot, ticker
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
    from matplotlib.patches import Rectangle
except ImportError as error:
    raise ImportError("ptwt_fast.plot needs matplotlib: pip install matplotlib") from error

__all__ = ["bands", "mosaic", "packets", "scalogram"]

# No screen has this many columns. In a wider picture, each column shows the largest of its
# coefficients.
_MOST_COLUMNS: Final = 4096
# A band's colours end at this percentile, so that a few large values do not leave the rest dark.
_BRIGHTEST: Final = 99.5
_DEEPEST_LABEL: Final = 3
# A mosaic is stretched to at most this ratio of its sides, or its labels would overlap.
_THINNEST: Final = 2
# Colours span at least so many rounding errors of the image, which are all that a flat one has.
_LEAST_ERRORS: Final = 64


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
    """The magnitudes of ``cwt``'s result over time and frequency.

    ``sampling_period``, ``wavelet`` and ``hop`` are those given to ``cwt``. With a wavelet, the
    region beyond the cone of influence is veiled. ``start`` is the time of the first sample, in
    ``unit``; without a period, time is in samples. ``colorbar`` is the label of the colour bar, or
    None for no bar. Other keywords, such as ``cmap`` or ``norm``, go to ``pcolormesh``.
    """
    values = np.abs(_one("coefs", coefs, 2, "(scales, time)"))
    rows = _one("frequencies", frequencies, 1, "(scales,)")
    if (
        len(rows) != len(values)
        or np.iscomplexobj(rows)
        or not (np.isfinite(rows) & (rows > 0)).all()
    ):
        raise ValueError(
            f"frequencies must be {len(values)} positive numbers, one for each scale, got {rows}"
        )
    (period, unit), hop = _clock(sampling_period, unit), checked_hop(hop)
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

    rows, order = np.unique(rows, return_index=True)
    logs = np.log(rows)
    gaps = np.diff(logs) if len(rows) > 1 else np.ones(1)
    edges = np.exp([logs[0] - gaps[0] / 2, *(logs[:-1] + logs[1:]) / 2, logs[-1] + gaps[-1] / 2])
    times = start + (np.arange(count + 1) - 0.5) * hop * period
    ax = _time_frequency_map(ax, times, edges, values[order], unit, colorbar, style)
    ax.set_yscale("log")
    # Below three decades, powers of ten alone would be too few labels.
    decades = math.log10(edges[-1] / edges[0])
    ax.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("{x:g}" if decades < 0.7 else ticker.NullFormatter())

    if cone is not None:
        shown = np.unique(np.linspace(0, count - 1, _MOST_COLUMNS).round().astype(int))
        at, line = start + shown * hop * period, cone[shown]
        ax.fill_between(at, edges[0], line.clip(edges[0]), color="white", alpha=0.35, linewidth=0)
        ax.plot(at, line, color="white", linestyle="--", linewidth=1, label="Cone of influence")
    ax.set(xlim=(times[0], times[-1]), ylim=(edges[0], edges[-1]))
    return ax


def packets(
    bands: Array,
    sampling_period: float | None = None,
    *,
    order: str = "natural",
    length: int | None = None,
    unit: str = "s",
    colorbar: str | None = "Magnitude",
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """The magnitudes of ``wpdec``'s result for one signal, over time and frequency.

    ``order`` is the one given to ``wpdec``; the picture is always in order of frequency.
    ``length`` is the signal's, and is required: the bands do not tell how much the extension has
    added at their ends, which is cut off. The other arguments are those of ``scalogram``.
    """
    first = bands[0] if isinstance(bands, list) and bands else bands
    if isinstance(first, (BaseNode, UserDict)):
        raise TypeError("bands must be the array from wpdec, got a packet tree or its nodes")
    values = np.abs(_one("bands", bands, 2, "(bands, time)"))
    count, (period, unit) = len(values), _clock(sampling_period, unit)
    if count & (count - 1):
        raise ValueError(f"bands must have 2^level rows, got shape {values.shape}")
    if checked_order(order) == "natural":
        values = values[np.arange(count) ^ (np.arange(count) >> 1)]

    if length is None and count > 1:
        raise ValueError(
            "length is needed: the bands do not tell how much the extension has added before the "
            "first sample, and events would seem that much later. Pass the signal's length."
        )
    samples = _length(values.size if length is None else length, values.size)
    values = _trimmed(values, count, samples)
    times = _centred(values.shape[1] + 1, count, samples) * period
    edges = np.linspace(0, 0.5 / period, count + 1)
    ax = _time_frequency_map(ax, times, edges, values, unit, colorbar, style)
    ax.set_xlim(-period / 2, (samples - 0.5) * period)
    return ax


def bands(
    coeffs: Sequence[Any],
    sampling_period: float | None = None,
    *,
    length: int | None = None,
    unit: str = "s",
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """The bands of ``wavedec``, ``swt``, ``modwt`` or ``mra``, one above the other over time.

    Each band fills its row, and its range is written on the right. Complex bands show their
    magnitude. ``length`` is the signal's. The sizes of three or more bands tell it to within a
    sample, but a list of just two requires it. Other keywords go to ``plot``.
    """
    _check_list(coeffs, "wavedec, swt or modwt")
    has_pairs = isinstance(coeffs[0], tuple)
    arrays = [coeffs[0][0], *(detail for _, detail in coeffs)] if has_pairs else coeffs
    rows = [_one("each band", array, 1, "(time,)") for array in arrays]
    finest, (period, unit) = len(rows[-1]), _clock(sampling_period, unit)
    if length is None:
        length = finest if has_pairs else _signal_length([len(row) for row in rows])
    samples = _length(length, 2 * finest)
    is_decimated = any(len(row) != samples for row in rows)

    ax = _axes(ax, (7, 1.2 + 0.6 * len(rows)))
    levels = [len(rows) - 1, *range(len(rows) - 1, 0, -1)]
    ranges = []
    for index, (row, level) in enumerate(zip(rows, levels, strict=True)):
        step = 2**level if is_decimated else 1
        values = _trimmed(np.abs(row) if np.iscomplexobj(row) else row, step, samples)
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if finite.size else (np.nan, np.nan)
        heights = (values - (low + high) / 2) / ((high - low) or 1)
        times = _centred(len(values), step, samples) * period
        ax.plot(times, 0.85 * heights - index, **_with_defaults(style, index))
        ranges.append(_range(low, high))

    places = -np.arange(len(rows))
    ax.set_yticks(places, [f"c{'D' if i else 'A'}{level}" for i, level in enumerate(levels)])
    ax.set(xlabel=f"Time ({unit})", ylabel="Band", ylim=(0.45 - len(rows), 0.55))
    ax.set_xlim(-period / 2, (samples - 0.5) * period)
    right = ax.secondary_yaxis("right")
    right.set_ticks(places, ranges, fontsize="small")
    right.set_ylabel("Range")
    return ax


def mosaic(
    coeffs: Sequence[Any],
    *,
    colorbar: str | None = "Scaled magnitude",
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """The bands of ``wavedec2``, ``dwt2`` or a trimmed ``swt2``, as ``coeffs_to_array`` lays them.

    Each band covers the frequencies that it holds, and has its own colour range. Details show their
    magnitude. Other keywords go to ``imshow``.
    """
    _check_list(coeffs, "wavedec2")
    depth = len(coeffs) - 1
    # Each entry has a band's name, level and values, and its row and column in a grid of bands of
    # its size.
    tiles = [("cA", depth, coeffs[0], 0, 0)]
    for level, details in zip(range(depth, 0, -1), coeffs[1:], strict=True):
        if isinstance(details, dict):
            details = [details[key] for key in ("da", "ad", "dd") if key in details]
        if not isinstance(details, (tuple, list)) or len(details) != 3:
            raise ValueError(
                "coeffs must be [cA, (cH, cV, cD), ...], as wavedec2 returns it, "
                "or swt2 with trim_approx=True"
            )
        places = zip(("cH", "cV", "cD"), details, (1, 0, 1), (0, 1, 1), strict=True)
        tiles += [(name, level, band, row, column) for name, band, row, column in places]
    images = [_one("each band", tile[2], 2, "(height, width)") for tile in tiles]

    largest = np.abs(images[0][np.isfinite(images[0])]).max(initial=0)
    noise = _LEAST_ERRORS * np.finfo(images[0].dtype).eps * largest
    aspect = min(max(images[-1].shape[0] / images[-1].shape[1], 1 / _THINNEST), _THINNEST)
    ax = _axes(ax, (7, 1 + 5 * min(aspect, 1.4)))
    outline = [patheffects.withStroke(linewidth=2, foreground="black")]
    for (name, level, _, row, column), image in zip(tiles, images, strict=True):
        size = 0.5 / 2**level
        left, top = column * size, row * size
        options = {
            "cmap": "viridis",
            **({} if "norm" in style else {"vmin": 0, "vmax": 1}),
            **style,
        }
        extent = (left, left + size, top + size, top)
        # Every level doubles a flat image.
        scaled = _scaled(image, name == "cA", noise / 2 ** (depth - level))
        drawn = ax.imshow(scaled, extent=extent, origin="upper", **options)
        ax.add_patch(Rectangle((left, top), size, size, fill=False, color="white", lw=0.6))
        if level <= _DEEPEST_LABEL:
            ax.annotate(
                f"{name}{level}",
                (left, top),
                (2, -2),
                textcoords="offset points",
                va="top",
                color="white",
                fontsize="small",
                path_effects=outline,
            )

    halvings = range(min(depth, _DEEPEST_LABEL) + 1)
    ticks = [0, *(0.5 / 2**k for k in halvings)], ["0", *(f"1/{2 << k}" for k in halvings)]
    ax.set_xticks(*ticks)
    ax.set_yticks(*ticks)
    ax.set(xlim=(0, 0.5), ylim=(0.5, 0), aspect=aspect)
    ax.set_xlabel("Horizontal frequency (cycles per pixel)")
    ax.set_ylabel("Vertical frequency (cycles per pixel)")
    if colorbar is not None:
        ax.figure.colorbar(drawn, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=colorbar)
    return ax


def _one(name: str, array: Array, ndim: int, axes: str) -> NDArray[Any]:
    """The values for one signal, on the host. Batch axes of size 1 are dropped."""
    if isinstance(array, (tuple, dict)) and not all(np.isscalar(each) for each in array):
        raise ValueError(f"{name} must be one array {axes}, got a {type(array).__name__} of them")
    tensor = to_tensor(name, array).detach()
    shape = tuple(tensor.shape)
    while tensor.ndim > ndim and 1 in tensor.shape:
        # cwt has its batch axes behind the scales, and the others in front.
        tensor = tensor.squeeze(tensor.shape.index(1))
    if tensor.ndim != ndim or tensor.numel() == 0:
        raise ValueError(f"{name} must have the shape {axes}, got {shape}: index one of the batch")
    return tensor.cpu().to(torch.promote_types(tensor.dtype, torch.float32)).numpy(force=True)


def _check_list(coeffs: Any, sources: str) -> None:
    if not isinstance(coeffs, (list, tuple)) or not coeffs:
        raise ValueError(f"coeffs must be the list from {sources}, got {type(coeffs).__name__}")


def _clock(sampling_period: float | None, unit: str) -> tuple[float, str]:
    return (1.0, "samples") if sampling_period is None else (checked_period(sampling_period), unit)


def _signal_length(sizes: list[int]) -> int:
    """The longest signal that has a list of bands of these sizes."""
    finest = sizes[-1]
    if len(sizes) == 2:
        raise ValueError(
            f"length is needed for two bands: those of wavedec come from up to {2 * finest} "
            f"samples, and those of swt, modwt or mra from {finest}. Pass the signal's length."
        )
    if all(size == finest for size in sizes):
        return finest
    # A level makes (N + overlap + 1) // 2 of N, and the overlap is even. So two levels tell it.
    overlap = max(2 * sizes[-2] - finest, 0) // 2 * 2
    return 2 * finest - overlap


def _length(length: Any, most: int) -> int:
    samples = integer("length", length)
    if not 1 <= samples <= most:
        raise ValueError(f"length must be between 1 and {most} for these bands, got {samples}")
    return samples


def _centred(count: int, step: int, samples: int) -> NDArray[Any]:
    """The positions of ``count`` coefficients, ``step`` samples apart.

    They are centred on the signal's middle, because the extension adds coefficients at both ends.
    """
    return (np.arange(count) - (count - 1) / 2) * step + (samples - 1) / 2


def _trimmed(values: NDArray[Any], step: int, samples: int) -> NDArray[Any]:
    """Drops the columns that lie wholly beyond the signal, so that their values set no scale."""
    count = values.shape[-1]
    beyond = max(count * step - samples, 0) // (2 * step)
    return values[..., beyond : count - beyond]


def _axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    return pyplot.figure(figsize=size, layout="constrained").add_subplot() if ax is None else ax


def _time_frequency_map(
    ax: Axes | None,
    times: NDArray[Any],
    frequencies: NDArray[Any],
    values: NDArray[Any],
    unit: str,
    colorbar: str | None,
    style: dict[str, Any],
) -> Axes:
    """Draws the cells of a picture. ``times`` and ``frequencies`` are their edges."""
    starts = np.arange(0, values.shape[1], -(-values.shape[1] // _MOST_COLUMNS))
    columns = np.ma.masked_invalid(np.fmax.reduceat(values, starts, axis=1))
    ax = _axes(ax, (7, 4))
    options = {"cmap": "viridis", "rasterized": True, **style}
    mesh = ax.pcolormesh(np.append(times[starts], times[-1]), frequencies, columns, **options)
    ax.set_xlabel(f"Time ({unit})")
    rate = {"s": "Hz", "samples": "cycles per sample"}.get(unit, f"1/{unit}")
    ax.set_ylabel(f"Frequency ({rate})")
    if colorbar is not None:
        ax.figure.colorbar(mesh, ax=ax, label=colorbar)
    return ax


def _with_defaults(style: dict[str, Any], index: int) -> dict[str, Any]:
    defaults = {"color": "C0" if index else "C1", "linewidth": 0.8}
    return defaults | cbook.normalize_kwargs(style, Line2D)


def _range(low: float, high: float) -> str:
    """Spells a range with three digits, or with as many as it takes to tell its ends apart."""
    digits = next((n for n in range(3, 10) if f"{low:.{n}g}" != f"{high:.{n}g}"), 3)
    return " to ".join(f"{float(f'{end:.{digits}g}'):.{max(digits, 6)}g}" for end in (low, high))


def _scaled(image: NDArray[Any], is_approximation: bool, least_range: float) -> NDArray[Any]:
    values = image if is_approximation and not np.iscomplexobj(image) else np.abs(image)
    finite = values[np.isfinite(values)]
    if finite.size == 0:
        return values
    low = finite.min() if is_approximation else 0
    high = finite.max() if is_approximation else np.percentile(finite, _BRIGHTEST) or finite.max()
    return np.asarray((values - low) / (max(high - low, least_range) or 1))
