"""The paths of greatest power through a result, and the part of the signal around each."""

import math
from typing import Final, NamedTuple

import torch
from torch import Tensor

from ..._arguments.arrays import Array, like
from ..._arguments.integers import integer
from ..._ops.sharding import stacked
from ..._runtime.dtypes import widened
from .analysis import number
from .inverse import check_is_invertible, restored
from .result import Result, opened

# An empty row costs as much as one with this share of the largest power at its time.
_FLOOR: Final = 1e-7


class Ridges(NamedTuple):
    """Each is (..., ridges, time): a ridge's frequency, and the part of the signal around it."""

    freqs: Array
    modes: Array | None


def ridges(
    result: Result, count: int = 1, *, penalty: float = 200.0, octaves: float = 0.5
) -> Ridges:
    """Follows the ``count`` strongest components through time, and returns ``(freqs, modes)``.

    A ridge is the path with the largest sum of the logarithm of power, less ``penalty`` times the
    squared jumps of the logarithm of frequency. The band of ``octaves`` that is centred on it gives
    its mode, as ``inverse`` would, and is then closed to the later ridges.

    ``result`` comes from ``synchrosqueeze``, whose narrow ridges give the cleanest modes, or from
    ``transform``. ``modes`` is None if ``inverse`` does not take the result.
    """
    kinds = "coef", "abs", "power", "squeezed"
    values, origin = opened(result, kinds, "synchrosqueeze, or transform without its phases")
    analysis, wanted = origin.analysis, integer("count", count)
    if not 1 <= wanted <= analysis.row_count:
        raise ValueError(f"count must be between 1 and {analysis.row_count}, got {wanted}")
    half = number("octaves", octaves, 0, math.inf) * math.log(2) / 2
    sizes = widened(values.detach()).abs().nan_to_num(0, 0)
    sizes = sizes.sqrt() if origin.kind == "power" else sizes
    hertz = analysis.axes(values)[0].detach()
    logs = hertz.log().to(sizes.dtype)[:, None]
    jumps = (logs - logs.mT) ** 2 * (
        0.0 if penalty == 0 else number("penalty", penalty, 0, math.inf)
    )

    paths, bands = [], []
    is_taken = torch.zeros_like(sizes, dtype=torch.bool)
    for _ in range(wanted):
        paths.append(_cheapest_path(sizes.masked_fill(is_taken, 0), jumps))
        bands.append(
            ((logs - logs[:, 0][paths[-1]][..., None, :]).abs() <= half * 1.0001) & ~is_taken
        )
        is_taken = is_taken | bands[-1]
    (freqs,) = like(result.values, [hertz[stacked(paths, -2)]])
    try:
        check_is_invertible(values, origin)
    except ValueError:
        return Ridges(freqs, None)
    modes = stacked([restored(values, origin, band) for band in bands], -2)
    return Ridges(freqs, like(result.values, [modes])[0])


def _cheapest_path(sizes: Tensor, jumps: Tensor) -> Tensor:
    """The row at each time, by Viterbi's algorithm."""
    largest = sizes.amax(-2, keepdim=True).clamp(min=torch.finfo(sizes.dtype).tiny)
    costs = -((sizes / largest) ** 2 + _FLOOR).log().movedim(-1, 0).contiguous()
    total, origins = costs[0], []
    for index, cost in enumerate(costs[1:]):
        best, origin = (total[..., None, :] + jumps).min(-1)
        origins.append(origin)
        total = best + cost
        # Only differences count, and a growing total would round them away.
        if index % 32 == 0:
            total = total - total.amin(-1, keepdim=True)
    path = [total.argmin(-1, keepdim=True)]
    for origin in reversed(origins):
        path.append(origin.gather(-1, path[-1]))
    return torch.cat(path[::-1], -1)
