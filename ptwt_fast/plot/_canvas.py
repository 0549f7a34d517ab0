"""What the pictures share: their data on the host, their axes, and a map of cells."""

from typing import Any, Final

import numpy as np
import torch
from matplotlib import pyplot
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .._arguments.arrays import Array, to_tensor
from .._transforms.continuous.arguments import checked_period

# No screen has this many columns. In a wider picture, each column shows the largest of its
# coefficients.
MOST_COLUMNS: Final = 4096


def one(name: str, array: Array, ndim: int, axes: str) -> NDArray[Any]:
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


def clock(sampling_period: float | None, unit: str) -> tuple[float, str]:
    return (1.0, "samples") if sampling_period is None else (checked_period(sampling_period), unit)


def new_axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    return pyplot.figure(figsize=size, layout="constrained").add_subplot() if ax is None else ax


def draw_cells(
    ax: Axes,
    times: NDArray[Any],
    rows: NDArray[Any],
    values: NDArray[Any],
    unit: str,
    style: dict[str, Any],
    may_diverge: bool = True,
) -> Any:
    """Returns the mesh. ``times`` and ``rows`` are the edges of its cells.

    Values of both signs get colours that diverge from zero.
    """
    starts = np.arange(0, values.shape[1], -(-values.shape[1] // MOST_COLUMNS))
    columns = np.ma.masked_invalid(np.fmax.reduceat(values, starts, axis=1))
    options: dict[str, Any] = {"cmap": "viridis", "rasterized": True}
    finite = values[np.isfinite(values)]
    if may_diverge and finite.min(initial=0) < 0 < finite.max(initial=0):
        least = np.ma.masked_invalid(np.fmin.reduceat(values, starts, axis=1))
        columns = np.ma.where(-least > columns, least, columns)
        options["cmap"] = "RdBu_r"
        if not style.keys() & {"norm", "vmin", "vmax"}:
            options |= {"vmin": -abs(finite).max(), "vmax": abs(finite).max()}
    mesh = ax.pcolormesh(np.append(times[starts], times[-1]), rows, columns, **options | style)
    ax.set_xlabel(f"Time ({unit})")
    rate = {"s": "Hz", "samples": "cycles per sample"}.get(unit, f"1/{unit}")
    ax.set_ylabel(f"Frequency ({rate})")
    return mesh
