"""One level down or up for many nodes of a packet tree: all that are alike share one call."""

import math
from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..._arguments import arrays, memory
from ..._arguments.arrays import Array
from ..._arguments.integers import Axes, checked_level, resolve_axes
from ..._arguments.modes import Modes, is_periodized, mode_code
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import Wavelets, taps_of
from ..._cascade import decimated
from ..._cascade.cascade import band_shapes
from ..._cascade.description import Shape, analysis, recall
from .arguments import analysis as packet_analysis
from .stacked import wpdec, wprec

_NODE_BYTES: Final = 1024  # what Python needs for a node and its array, roughly


class Transform(NamedTuple):
    wavelet: Wavelets
    mode: Modes
    axes: Axes


class Siblings(NamedTuple):
    bands: Sequence[Array | None]  # in natural order; None is zeros, but not all are
    transform: Transform
    shape: Shape | None  # to which the parent is cropped


def check_size(data: Array, transform: Transform, levels: int) -> None:
    """Refuses to go so many levels down from ``data`` that the nodes cannot exist."""
    signal = _clean(data)
    arguments = (signal.shape, checked_level(levels), "natural", None, signal.dtype.itemsize)
    recall(packet_analysis, *transform, *arguments, arrays.is_numpy(signal) or signal.is_cpu)
    bits = len(transform.axes) * levels
    if not memory.fits(_NODE_BYTES << bits, on_cpu=True):
        request = f"level {levels} asks for 2^{bits} nodes"
        raise memory.too_large(request, _NODE_BYTES << bits, on_cpu=True)


def band_shape(shape: Shape, transform: Transform) -> Shape:
    """The shape of the subnodes of a node of ``shape``."""
    return band_shapes(shape, recall(analysis, *transform, shape, 1).cascade)[0]


def wraps_at_own_length(transform: Transform) -> bool:
    """Whether one sample too many at a node's end would spoil the samples of its parent."""
    wavelet, mode, axes = transform
    pairs = zip(
        per_axis("wavelet", wavelet, len(axes)), per_axis("mode", mode, len(axes)), strict=True
    )
    return any(is_periodized(mode_code(m)) and taps_of(w).filter_length > 2 for w, m in pairs)


def split(parents: Sequence[tuple[Array, Transform]]) -> list[Sequence[Array]]:
    """The bands of each parent, in natural order."""
    if len(parents) == 1:
        data, (wavelet, mode, axes) = parents[0]
        return [decimated.decompose(data, wavelet, mode, 1, axes, warn_if_deep=False)[0]]

    signals = [_clean(data) for data, _ in parents]
    keys = [_key(*parent, signal) for parent, signal in zip(parents, signals, strict=True)]
    results: list[Sequence[Array]] = [()] * len(parents)
    for members in _groups(keys):
        data, (wavelet, mode, axes) = parents[members[0]]
        batch = _stack([signals[i] for i in members])
        bands = wpdec(batch, wavelet, mode, 1, _batch_axes(axes, batch), band_axis=1)
        children, count = _unstack(data, bands, 2), bands.shape[1]
        for place, i in enumerate(members):
            results[i] = children[place * count : (place + 1) * count]
    return results


def merge(sets: Sequence[Siblings]) -> list[Array]:
    """Reconstructs the parent of each set of siblings."""
    originals, siblings, keys = [], [], []
    for bands, transform, shape in sets:
        present = [band for band in bands if band is not None]
        originals.append(present[0])
        siblings.append(_complete(bands, present))
        keys.append((_key(present[0], transform, siblings[-1][0]), shape))
    if len(sets) == 1:
        parent = decimated.reconstruct(sets[0].bands, *sets[0].transform, None)
        return [_crop(parent, sets[0].shape)]

    results: list[Array] = [None] * len(sets)
    for members in _groups(keys):
        bands, (wavelet, mode, axes), shape = sets[members[0]]
        batch = _stack([band for i in members for band in siblings[i]])
        stacked = batch.reshape(len(members), len(bands), *batch.shape[1:])
        parents = wprec(stacked, wavelet, mode, _batch_axes(axes, batch), band_axis=1)
        parents = _crop(parents, shape and (len(members), *shape))
        for i, parent in zip(members, _unstack(originals[members[0]], parents, 1), strict=True):
            results[i] = parent
    return results


def _clean(data: Array) -> Array:
    """Converts a node's data.

    NumPy stays NumPy, which is faster for the many small arrays of a tree, and everything else
    becomes a tensor.
    """
    return (arrays.to_numpy if arrays.is_numpy(data) else arrays.to_tensor)("data", data)


def _complete(bands: Sequence[Array | None], present: list[Array]) -> list[Array]:
    is_numpy = arrays.is_numpy(present[0])
    present = (arrays.to_numpy_arrays if is_numpy else arrays.to_tensors)("the subnodes", present)
    shapes = [tuple(band.shape) for band in present]
    if shapes.count(shapes[0]) != len(shapes):
        raise ValueError(f"the subnodes of a node must have one shape, got {shapes}")
    if len(present) == len(bands):
        return present
    zeros, remaining = (np if is_numpy else torch).zeros_like(present[0]), iter(present)
    return [zeros if band is None else next(remaining) for band in bands]


def _key(data: Array, transform: Transform, clean: Array) -> tuple[object, ...]:
    # Nodes inherit the very wavelet and mode of their parent, which need not be hashable.
    wavelet, mode, axes = transform
    device = clean.device if isinstance(clean, Tensor) else None
    return id(wavelet), id(mode), axes, type(data), clean.shape, clean.dtype, device


def _groups(keys: Sequence[object]) -> list[list[int]]:
    groups: dict[object, list[int]] = {}
    for i, key in enumerate(keys):
        groups.setdefault(key, []).append(i)
    return list(groups.values())


def _batch_axes(axes: Axes, batch: Array) -> Axes:
    return tuple([axis + 1 for axis in resolve_axes(axes, batch.shape[1:])])


def _crop(array: Array, shape: Shape | None) -> Array:
    if shape is None or array.shape == shape:
        return array
    part = array[tuple([slice(size) for size in shape])]
    return part.contiguous() if isinstance(part, Tensor) else part


def _stack(members: list[Array]) -> Array:
    return arrays.stack(members) if isinstance(members[0], Tensor) else np.array(members)


def _unstack(original: Array, batch: Array, batch_axes: int) -> list[Array]:
    """The members of a batch that nothing else will read, as arrays of their own.

    Autograd would forbid editing the results of ``unbind`` in place. It does not take those of
    ``unsafe_split`` for views, which is safe because they do not overlap.
    """
    count, shape = math.prod(batch.shape[:batch_axes]), batch.shape[batch_axes:]
    if not isinstance(batch, Tensor):
        return list(batch.reshape(count, *shape))
    if shape[0] == 0:
        return arrays.like(original, [each.clone() for each in batch.reshape(count, *shape)])
    return arrays.like(original, list(batch.flatten(0, batch_axes).unsafe_split(shape[0])))
