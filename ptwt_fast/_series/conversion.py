"""Data that would be copied whole on its way to the kernels is converted a piece at a time.

That is data of another dtype than the kernels take, and NumPy data that a tensor cannot share, as
it cannot a file that is mapped for reading.
"""

import itertools
import math
from typing import Any, Final

import numpy as np
from torch import Tensor

from .._arguments import arrays, memory
from .._arguments.arrays import Array
from .._runtime.torch_private import is_plain
from .call import Call
from .pieces import Pieces, Stretch
from .trees import leaves

# The samples in a piece. On a GPU, a piece must be large enough to hide the cost of its launches.
PIECE_ON_CPU: Final = 2**20
PIECE_OFF_CPU: Final = 2**26
# A stretch is at least so many times as long as its halo, which is computed twice.
_LEAST_HALOS: Final = 4
# A signal that would need a piece of so many times the size is walked, if its function can do that.
_MOST_PIECES: Final = 2
_SHARED_DTYPES: Final = tuple(map(np.dtype, "fdFD"))


def is_costly(data: Array) -> bool:
    """Whether the data is more than one piece, and would be copied."""
    if isinstance(data, Tensor):
        is_integer = not (data.is_floating_point() or data.is_complex())
        return is_integer and is_plain(data) and data.numel() > _piece_size(data)
    if not isinstance(data, np.ndarray) or data.size <= PIECE_ON_CPU:
        return False
    is_shared = data.flags.writeable and data.flags.aligned and min(data.strides) >= 0
    return data.dtype.kind in "cfiub" and not (is_shared and data.dtype in _SHARED_DTYPES)


def computed(call: Call) -> Any:
    data = call.data
    if not (call.rule.converts_in_pieces(call) and is_costly(data)):
        return call()
    others = [value for name, value in call.arguments.items() if name != call.data_name]
    # Autograd would keep every piece anyway, and a tracer should see one call.
    if not all(is_plain(each) for each in leaves(others) if isinstance(each, Tensor)):
        return call()
    pieces = Pieces(call)
    stretches = _stretches(pieces, data)
    longest = math.prod([max(stretch.length for stretch in each) for each in stretches])
    walks = longest > _MOST_PIECES * _piece_size(data) and call.rule.walks(call)
    if walks:
        pieces.halos = {}
        stretches = _stretches(pieces, data)
    elif all(len(each) == 1 for each in stretches):
        return call()

    results = [_allocated(empty, pieces.result_shape) for empty in pieces.empties]
    for piece in itertools.product(*stretches):
        targets, work = [each.target for each in piece], pieces.work(piece)
        extras = [each.cut(targets) for each in pieces.extras]
        ready, index = work.ready(gathered(data, piece), extras), pieces.index(targets)
        if walks and call.rule.walked(ready, results[0][(*index, ...)]):
            continue
        for result, part in zip(results, work.cropped(ready()), strict=True):
            result[index] = part
    return pieces.result(results)


def gathered(data: Array, piece: tuple[Stretch, ...]) -> Array:
    """The data of a piece. It is a view, unless the piece has both ends of a signal."""
    parts = [data[index] for index in itertools.product(*[stretch.sources for stretch in piece])]
    for axis in reversed(range(len(piece))):
        count = len(piece[axis].sources)
        if count > 1:
            starts = range(0, len(parts), count)
            parts = [arrays.concatenate(parts[i : i + count], axis) for i in starts]
    return parts[0]


def _piece_size(data: Array) -> int:
    return PIECE_OFF_CPU if isinstance(data, Tensor) and not data.is_cpu else PIECE_ON_CPU


def _stretches(pieces: Pieces, data: Array) -> list[list[Stretch]]:
    """For each axis. The innermost in memory stay whole, so that a file is read once, in order."""
    shape, halos = pieces.shape, pieces.halos
    strides = data.stride() if isinstance(data, Tensor) else data.strides
    least = [1 if axis in pieces.batch else size for axis, size in enumerate(shape)]
    for axis, halo in halos.items():
        least[axis] = min(shape[axis], _LEAST_HALOS * (halo.before + halo.after + halo.step))
    room = _piece_size(data) // math.prod(least)
    found: list[list[Stretch]] = [[] for _ in shape]
    for axis in sorted(range(len(shape)), key=lambda axis: abs(strides[axis])):
        length = min(max(room, 1) * least[axis], shape[axis])
        room = room * least[axis] // length
        count = pieces.count_along(axis)
        step = (
            count if length == shape[axis] else length // (halos[axis].hop if axis in halos else 1)
        )
        found[axis] = pieces.stretches(axis, range(0, count, step))
    return found


def _allocated(empty: Array, shape: list[int]) -> Array:
    memory.check_result(math.prod(shape), empty, lambda: f"the call asks for the shape {shape}")
    return empty.new_empty(shape) if isinstance(empty, Tensor) else np.empty(shape, empty.dtype)
