"""A call with a Dask array, which gives Dask arrays and computes nothing.

Each piece is one task. Along the batch the pieces are the data's chunks, and along a transformed
axis they are those chunks with halos. Whoever has a Dask array has imported Dask.
"""

import functools
import itertools
import math
import operator
import sys
from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from .._arguments.arrays import Array
from .._arguments.labels import is_instance
from .._runtime.routing import backend, chosen_backend
from . import conversion
from .call import Call
from .pieces import Extra, Pieces, Stretch, Work, axis_of

# A piece may be so many times as large as a chunk, and always as large as Dask's own chunks.
_MOST_GROWTH: Final = 4


def is_lazy(data: Any) -> bool:
    return is_instance(data, "dask.array", "Array")


def stacked(bands: Sequence[Array | None]) -> Any:
    """One Dask array of bands, of which some are Dask arrays. None stands for zeros."""
    library = sys.modules["dask.array"]
    like: Any = next(filter(is_lazy, bands))
    for band in bands:
        if band is not None and tuple(band.shape) != like.shape:
            raise ValueError(
                f"the bands in coeffs must all have the signal's shape, got {like.shape} and "
                f"{tuple(band.shape)}"
            )
    return library.stack([library.zeros_like(like) if band is None else band for band in bands])


def deferred(call: Call) -> Any:
    from dask.array import Array as DaskArray
    from dask.base import tokenize
    from dask.highlevelgraph import HighLevelGraph

    data = call.data
    if any(map(math.isnan, data.shape)):
        raise ValueError(
            f"{call.data_name} must have known sizes, got the shape {data.shape}: call its "
            "compute_chunk_sizes() first"
        )
    pieces = Pieces(call, _stand_in)
    stretches = [_stretches(call, pieces, axis) for axis in range(data.ndim)]
    _check_size(call, pieces, stretches)
    source = _with_halos(data, stretches, pieces.axes)
    extras = [_in_chunks(each, data.chunks) for each in pieces.extras]

    token = tokenize(call.function.__name__, dict(call.arguments), chosen_backend())
    label = call.function.__name__.strip("_")
    name, tasks = f"{label}-{token}", {}
    blocks = list(itertools.product(*[range(len(each)) for each in stretches]))
    for block in blocks:
        piece = [each[i] for each, i in zip(stretches, block, strict=True)]
        targets = [each.target for each in piece]
        # The extras that Dask computes come as arguments, and the others travel with the task.
        known = [None if is_lazy(each.values) else each.cut(targets) for each in extras]
        keys = [
            (each.values.name, *[0 if axis is None else block[axis] for axis in each.axes])
            for each in extras
            if is_lazy(each.values)
        ]
        task = functools.partial(_of_piece, pieces.work(piece), chosen_backend(), known)
        tasks[(name, *block)] = (task, (source.name, *block), *keys)
    needed = [source, *[each.values for each in extras if is_lazy(each.values)]]
    graph = HighLevelGraph.from_collections(name, tasks, needed)

    axes = [axis_of(place) for place in pieces.places]
    chunks = [
        (size,) if axis is None else tuple(s.target.stop - s.target.start for s in stretches[axis])
        for axis, size in zip(axes, pieces.result_shape, strict=True)
    ]
    results = []
    for number, empty in enumerate(pieces.empties):
        own, picked = f"{label}-result-{number}-{token}", operator.itemgetter(number)
        layer = {
            (own, *[0 if axis is None else block[axis] for axis in axes]): (picked, (name, *block))
            for block in blocks
        }
        whole = HighLevelGraph({**graph.layers, own: layer}, {**graph.dependencies, own: {name}})
        results.append(DaskArray(whole, own, tuple(chunks), dtype=empty.dtype, meta=data))
    return pieces.result(results)


def _of_piece(work: Work, choice: Any, known: list[Any], data: Array, *computed: Array) -> Any:
    remaining = iter(computed)
    extras = [next(remaining) if each is None else each for each in known]
    with backend(choice):
        return work.cropped(conversion.computed(work.ready(data, extras)))


def _stand_in(values: Array) -> Array:
    """Ones in the shape of a Dask array, which take no memory."""
    return np.broadcast_to(np.ones((), values.dtype), values.shape) if is_lazy(values) else values


def _stretches(call: Call, pieces: Pieces, axis: int) -> list[Stretch]:
    edges = [0, *itertools.accumulate(call.data.chunks[axis])][:-1]
    if axis in pieces.batch:
        return pieces.stretches(axis, edges)
    if len(edges) > 1 and axis not in pieces.halos:
        raise _needs_rechunking(call, pieces.axes, pieces.reason)
    starts = [0]
    for edge in edges[1:]:
        halo = pieces.halos[axis]
        start = -(-edge // halo.hop)
        # Chunks that are shorter than their halos are merged, or most work would be done twice.
        is_far = (start - starts[-1]) * halo.hop > max(halo.before, halo.after)
        if is_far and start < pieces.count_along(axis):
            starts.append(start)
    return pieces.stretches(axis, starts)


def _check_size(call: Call, pieces: Pieces, stretches: Sequence[Sequence[Stretch]]) -> None:
    from dask.utils import parse_bytes

    data = call.data
    size = math.prod([max(stretch.length for stretch in each) for each in stretches])
    usual = parse_bytes(sys.modules["dask"].config.get("array.chunk-size")) // data.itemsize
    if size > max(usual, _MOST_GROWTH ** len(pieces.axes) * math.prod(data.chunksize)):
        reach = max(max(halo.before, halo.after) for halo in pieces.halos.values())
        reason = f"each result reads up to {reach} samples to a side, as {pieces.reason}"
        raise _needs_rechunking(call, pieces.axes, reason)


def _needs_rechunking(call: Call, axes: Sequence[int], reason: str) -> ValueError:
    added = call.rule.added_axes
    blocks, own = call.data.numblocks[added:], [axis - added for axis in axes if axis >= added]
    wanted = {axis: -1 if axis in own else "auto" for axis in range(len(blocks))}
    counts = " and ".join(f"{blocks[axis]} along axis {axis}" for axis in own)
    return ValueError(
        f"this call cannot keep the data's chunks, {counts}: {reason}. Give each chunk whole "
        f"signals, with data.rechunk({wanted}), or in xarray with data.chunk({{name: -1}}) for "
        "the dimension's name"
    )


def _with_halos(data: Any, stretches: Sequence[Sequence[Stretch]], axes: Sequence[int]) -> Any:
    """An array whose chunks are the pieces."""
    for axis in axes:
        if data.numblocks[axis] > 1:
            sources = [source for stretch in stretches[axis] for source in stretch.sources]
            parts = [data[(*[slice(None)] * axis, source)] for source in sources]
            lengths = tuple([stretch.length for stretch in stretches[axis]])
            joined = sys.modules["dask.array"].concatenate(parts, axis)
            data = joined.rechunk({axis: lengths}, method="tasks")
    return data


def _in_chunks(extra: Extra, chunks: Sequence[tuple[int, ...]]) -> Extra:
    if not is_lazy(extra.values):
        return extra
    wanted = tuple([-1 if axis is None else chunks[axis] for axis in extra.axes])
    return extra._replace(values=extra.values.rechunk(wanted))
