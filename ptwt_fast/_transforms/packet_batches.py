"""One level down or up for many nodes of a packet tree: all that are alike share one call."""

import math
from collections.abc import Sequence
from typing import Final, NamedTuple

import torch
from torch import Tensor

from .._arguments import arrays, memory, packets
from .._arguments.arrays import Array
from .._arguments.description import Shape, describe
from .._arguments.integers import Axes, checked_level, resolve_axes
from .._arguments.modes import Modes
from .._arguments.wavelets import Wavelets
from .packets import wpdec, wprec

_NODE_BYTES: Final = 1024  # what Python needs for a node and its array, roughly


class Transform(NamedTuple):
    wavelet: Wavelets
    mode: Modes
    axes: Axes


def check_size(data: Array, transform: Transform, levels: int) -> None:
    """Refuses to go so many levels down from ``data`` that the nodes cannot exist."""
    signal = arrays.to_tensor("data", data)
    arguments = (signal.shape, checked_level(levels), "natural", None, signal.dtype.itemsize)
    describe(packets.analysis, *transform, *arguments, signal.is_cpu)
    bits = len(transform.axes) * levels
    if not memory.fits(_NODE_BYTES << bits, on_cpu=True):
        request = f"level {levels} asks for 2^{bits} nodes"
        raise memory.too_large(request, _NODE_BYTES << bits, on_cpu=True)


def split(parents: Sequence[tuple[Array, Transform]]) -> list[Sequence[Array]]:
    """The bands of each parent, in natural order."""
    tensors = [arrays.to_tensor("data", data) for data, _ in parents]
    keys = [_key(*parent, tensor) for parent, tensor in zip(parents, tensors, strict=True)]
    results: list[Sequence[Array]] = [()] * len(parents)
    for members in _groups(keys):
        data, (wavelet, mode, axes) = parents[members[0]]
        batch = _stack([tensors[i] for i in members])
        bands = wpdec(batch, wavelet, mode, 1, _batch_axes(axes, batch[0]), band_axis=1)
        children, count = arrays.like(data, _unstack(bands, 2)), bands.shape[1]
        for place, i in enumerate(members):
            results[i] = children[place * count : (place + 1) * count]
    return results


def merge(
    families: Sequence[tuple[Sequence[Array | None], Transform, Shape | None]],
) -> list[Array]:
    """The parent of each list of bands, cropped to the shape if there is one. None is zeros."""
    originals, siblings, keys = [], [], []
    for bands, transform, shape in families:
        originals.append(next(band for band in bands if band is not None))
        siblings.append(_complete(bands))
        keys.append((_key(originals[-1], transform, siblings[-1][0]), shape))
    results: list[Array] = [None] * len(families)
    for members in _groups(keys):
        _, (wavelet, mode, axes), shape = families[members[0]]
        first = siblings[members[0]]
        batch = _stack([band for i in members for band in siblings[i]])
        batch = batch.unflatten(0, (len(members), len(first)))
        parents = wprec(batch, wavelet, mode, _batch_axes(axes, first[0]), band_axis=1)
        if shape is not None and parents.shape[1:] != shape:
            parents = parents[(slice(None), *[slice(size) for size in shape])].contiguous()
        made = arrays.like(originals[members[0]], _unstack(parents, 1))
        for i, parent in zip(members, made, strict=True):
            results[i] = parent
    return results


def _complete(bands: Sequence[Array | None]) -> list[Tensor]:
    present = arrays.to_tensors("the subnodes", [band for band in bands if band is not None])
    if any(tensor.shape != present[0].shape for tensor in present):
        raise ValueError(
            "the subnodes of a node must have one shape, "
            f"got {[tuple(tensor.shape) for tensor in present]}"
        )
    if len(present) == len(bands):
        return present
    zeros, remaining = torch.zeros_like(present[0]), iter(present)
    return [zeros if band is None else next(remaining) for band in bands]


def _key(data: Array, transform: Transform, tensor: Tensor) -> tuple[object, ...]:
    # Nodes inherit the very wavelet and mode of their parent, which need not be hashable.
    wavelet, mode, axes = transform
    return id(wavelet), id(mode), axes, type(data), tensor.shape, tensor.dtype, tensor.device


def _groups(keys: Sequence[object]) -> list[list[int]]:
    groups: dict[object, list[int]] = {}
    for i, key in enumerate(keys):
        groups.setdefault(key, []).append(i)
    return list(groups.values())


def _batch_axes(axes: Axes, member: Tensor) -> Axes:
    return tuple([axis + 1 for axis in resolve_axes(axes, member.shape)])


def _stack(tensors: list[Tensor]) -> Tensor:
    return tensors[0].unsqueeze(0) if len(tensors) == 1 else torch.stack(tensors)


def _unstack(batch: Tensor, batch_axes: int) -> list[Tensor]:
    """The members of a batch that nothing else will read, as tensors of their own.

    Autograd would forbid editing the results of ``unbind`` in place. It does not take those of
    ``unsafe_split`` for views, which is safe because they do not overlap.
    """
    sizes = [batch.shape[batch_axes]] * math.prod(batch.shape[:batch_axes])
    return list(batch.flatten(0, batch_axes).unsafe_split_with_sizes(sizes))
