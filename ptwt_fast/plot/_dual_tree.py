"""A picture of the dual tree's oriented bands."""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from matplotlib.axes import Axes

from .._arguments.arrays import Array
from .._cascade.containers import spell
from ._canvas import new_axes, one

_ANGLES: Final = range(15, 180, 30)
# A level's colours end at this percentile, so that a few large values do not leave the rest dark.
_BRIGHTEST: Final = 99.5
# Colours span at least so many rounding errors of the image, which are all that a flat one has.
_LEAST_ERRORS: Final = 64
# The gap between two bands, as a share of their width.
_GAP: Final = 0.04


def orientations(coeffs: Sequence[Array | None], *, ax: Axes | None = None, **style: Any) -> Axes:
    """The magnitudes of ``dtcwt``'s high bands for one image: a row for each level, finest first.

    A column has the edges and stripes that rise to the right at its angle. The six bands of a level
    share their colours. ``style`` goes to ``imshow``.
    """
    if not isinstance(coeffs, (list, tuple)) or all(band is None for band in coeffs[1:]):
        raise ValueError(f"coeffs must be [low, high_n, ..., high_1], got {spell(coeffs)}")
    levels = {}
    for level, band in enumerate(coeffs[:0:-1], 1):
        if band is not None:
            values = one("each high band", band, 3, "(6, height, width)")
            if len(values) != len(_ANGLES):
                raise ValueError(
                    f"each high band must have the shape (6, height, width), got {values.shape}: "
                    "transform two axes of one image"
                )
            levels[level] = np.ma.masked_invalid(np.abs(values))

    _, height, width = next(iter(levels.values())).shape
    aspect = min(max(height / width, 0.25), 2)
    ax = new_axes(ax, (10, 0.8 + 1.55 * aspect * len(levels)))
    low = np.zeros(1) if coeffs[0] is None else one("coeffs[0]", coeffs[0], 2, "(height, width)")
    largest = np.abs(low[np.isfinite(low)]).max(initial=0)
    for row, values in enumerate(levels.values()):
        finite = values.compressed()
        least = max(_LEAST_ERRORS * np.finfo(values.dtype).eps * largest, np.finfo("f").tiny)
        brightest = np.percentile(finite, _BRIGHTEST) if finite.size else 1
        options: dict[str, Any] = {"cmap": "viridis", "aspect": aspect}
        if "norm" not in style:
            options |= {"vmin": 0, "vmax": max(brightest, least)}
        for column, band in enumerate(values):
            half = (1 - _GAP) / 2
            extent = column - half, column + half, row + half, row - half
            ax.imshow(band, extent=extent, **options | style)

    ax.set(xlim=(-0.5, len(_ANGLES) - 0.5), ylim=(len(levels) - 0.5, -0.5))
    ax.set_xticks(range(len(_ANGLES)), [f"{angle}°" for angle in _ANGLES])
    ax.set_yticks(range(len(levels)), map(str, levels))
    ax.set(xlabel="Orientation", ylabel="Level", frame_on=False)
    return ax
