"""Pictures of the bands of the discrete transforms."""

from collections import UserDict
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from matplotlib import cbook, patheffects
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from .._arguments.arrays import Array
from .._arguments.integers import integer
from .._transforms.packets.arguments import checked_order
from .._transforms.packets.nodes import BaseNode
from ._canvas import clock, draw_cells, new_axes, one

# A band's colours end at this percentile, so that a few large values do not leave the rest dark.
_BRIGHTEST: Final = 99.5
_DEEPEST_LABEL: Final = 3
# A mosaic is stretched to at most this ratio of its sides, or its labels would overlap.
_THINNEST: Final = 2
# Colours span at least so many rounding errors of the image, which are all that a flat one has.
_LEAST_ERRORS: Final = 64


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
    values = np.abs(one("bands", bands, 2, "(bands, time)"))
    count, (period, unit) = len(values), clock(sampling_period, unit)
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
    ax = new_axes(ax, (7, 4))
    mesh = draw_cells(ax, times, edges, values, unit, style)
    if colorbar is not None:
        ax.figure.colorbar(mesh, ax=ax, label=colorbar)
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
    rows = [one("each band", array, 1, "(time,)") for array in arrays]
    finest, (period, unit) = len(rows[-1]), clock(sampling_period, unit)
    if length is None:
        length = finest if has_pairs else _signal_length([len(row) for row in rows])
    samples = _length(length, 2 * finest)
    is_decimated = any(len(row) != samples for row in rows)

    ax = new_axes(ax, (7, 1.2 + 0.6 * len(rows)))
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
    images = [one("each band", tile[2], 2, "(height, width)") for tile in tiles]

    largest = np.abs(images[0][np.isfinite(images[0])]).max(initial=0)
    noise = _LEAST_ERRORS * np.finfo(images[0].dtype).eps * largest
    aspect = min(max(images[-1].shape[0] / images[-1].shape[1], 1 / _THINNEST), _THINNEST)
    ax = new_axes(ax, (7, 1 + 5 * min(aspect, 1.4)))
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


def _check_list(coeffs: Any, sources: str) -> None:
    if not isinstance(coeffs, (list, tuple)) or not coeffs:
        raise ValueError(f"coeffs must be the list from {sources}, got {type(coeffs).__name__}")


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
