"""How bands lie within one tensor.

A *placement* is the number of a band, or a ``Join`` of placements. It names no size, so it serves
for any shape, also a symbolic one. For example, with the seven bands of two levels of images::

    Join(STACK, 2, (5, 4, 6))              (N, C, 3, H, W): the finest cH, cV and cD
    Join(RAVEL, 1, (0, 1, 2, 3, 4, 5, 6))  (N, size): all coefficients of each image

Every element of the tensor belongs to exactly one band. So ``split`` is both the inverse and the
transpose of ``join``.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple, TypeAlias

from torch import Tensor

from .._arguments import arrays
from .._runtime.strides import Sizes, dense_layout

CONCATENATE: Final = 1  # side by side along the axis
STACK: Final = 2  # along a new axis
RAVEL: Final = 3  # side by side, each with the axis and all later ones flattened


class Join(NamedTuple):
    how: int
    axis: int  # not negative
    parts: "tuple[int | Join, ...]"


Placement: TypeAlias = int | Join
Shapes: TypeAlias = Sequence[Sequence[int]]


def joined_shape(placement: Placement, shapes: Shapes) -> Sizes:
    """The shape of the tensor that holds bands of these shapes."""
    if isinstance(placement, int):
        return tuple(shapes[placement])
    parts = _part_shapes(placement, shapes)
    first, axis = parts[0], placement.axis
    return (*first[:axis], sum([part[axis] for part in parts]), *first[axis + 1 :])


def join(placement: Placement, bands: Sequence[Tensor]) -> Tensor:
    """The tensor that holds the bands, in plain torch."""
    if isinstance(placement, int):
        return bands[placement]
    how, axis, parts = placement
    tensors = [join(part, bands) for part in parts]
    if how == RAVEL:
        tensors = [t.reshape((*t.shape[:axis], math.prod(t.shape[axis:]))) for t in tensors]
    joined: Tensor = (arrays.stack if how == STACK else arrays.concatenate)(tensors, axis)
    return joined


def split(
    placements: Sequence[Placement], tensors: Sequence[Tensor], shapes: Shapes
) -> list[Tensor]:
    """Views of all the bands that these tensors hold, in the order of their numbers."""
    found = {}
    waiting = list(zip(placements, tensors, strict=True))
    while waiting:
        placement, tensor = waiting.pop()
        if isinstance(placement, int):
            found[placement] = tensor
        else:
            waiting += list(zip(placement.parts, _views(placement, tensor, shapes), strict=True))
    return [found[band] for band in range(len(shapes))]


def locate(
    placement: Placement, shapes: Shapes, strides: Sizes, offset: int = 0
) -> Iterator[tuple[int, int, Sizes]]:
    """The number, the offset and the strides of each band, in a tensor with these strides."""
    if isinstance(placement, int):
        yield placement, offset, strides
        return
    how, axis, parts = placement
    for part, as_joined in zip(parts, _part_shapes(placement, shapes), strict=True):
        own = strides
        if how == STACK:
            own = (*strides[:axis], *strides[axis + 1 :])
        elif how == RAVEL:
            inner = dense_layout(joined_shape(part, shapes)[axis:]).strides
            own = (*strides[:axis], *[stride * strides[axis] for stride in inner])
        yield from locate(part, shapes, own, offset)
        offset += as_joined[axis] * strides[axis]


def joins_of(placements: Sequence[Placement]) -> list[Join]:
    """All joins at any depth."""
    joins = [each for each in placements if not isinstance(each, int)]
    return joins + [inner for outer in joins for inner in joins_of(outer.parts)]


def with_batch_axis(placement: Placement) -> Placement:
    """The same placement, for bands that have one more axis in front."""
    if isinstance(placement, int):
        return placement
    how, axis, parts = placement
    return Join(how, axis + 1, tuple([with_batch_axis(part) for part in parts]))


def write_placements(placements: Sequence[Placement]) -> list[int]:
    """Placements as an operator's argument.

    A band is its number. A join is minus ``how``, its axis and its count of parts, followed by
    those. Exported programs store this, so it never changes.
    """
    numbers: list[int] = []
    for each in placements:
        if isinstance(each, int):
            numbers.append(each)
        else:
            numbers += [-each.how, each.axis, len(each.parts), *write_placements(each.parts)]
    return numbers


def read_placements(numbers: Sequence[int], shapes: Shapes) -> tuple[Placement, ...]:
    """The inverse of ``write_placements``. It checks that each of these bands has one place."""
    placements, bands = _parse(tuple(numbers))
    if bands != list(range(len(shapes))):
        raise ValueError(f"{list(numbers)} must place each of {len(shapes)} bands once")
    # The inner joins come first, since the shapes of the outer ones rely on them.
    for each in joins_of(placements)[::-1]:
        ranks = [len(joined_shape(part, shapes)) for part in each.parts]
        fits = all([each.axis < rank + (each.how != CONCATENATE) for rank in ranks])
        others = [(*p[: each.axis], *p[each.axis + 1 :]) for p in _part_shapes(each, shapes)]
        if not fits or any([shape != others[0] for shape in others]):
            raise ValueError(f"bands of the shapes {list(shapes)} do not fit {each}")
    return placements


@functools.lru_cache(maxsize=256)
def _parse(numbers: tuple[int, ...]) -> tuple[tuple[Placement, ...], list[int]]:
    """The placements, and the sorted numbers of their bands."""
    rest, bands = list(numbers[::-1]), []

    def take() -> Placement:
        if rest and rest[-1] >= 0:
            bands.append(rest.pop())
            return bands[-1]
        if len(rest) < 3 or -rest[-1] > RAVEL or rest[-2] < 0 or rest[-3] < 1:
            raise ValueError(f"{list(numbers)} are not placements")
        how, axis, count = -rest.pop(), rest.pop(), rest.pop()
        return Join(how, axis, tuple([take() for _ in range(count)]))

    placements = []
    while rest:
        placements.append(take())
    return tuple(placements), sorted(bands)


def _part_shapes(placement: Join, shapes: Shapes) -> list[Sizes]:
    """The shape that each part takes up in the joined tensor."""
    how, axis, parts = placement
    own = [joined_shape(part, shapes) for part in parts]
    if how == STACK:
        return [(*shape[:axis], 1, *shape[axis:]) for shape in own]
    if how == RAVEL:
        return [(*shape[:axis], math.prod(shape[axis:])) for shape in own]
    return own


def _views(placement: Join, tensor: Tensor, shapes: Shapes) -> Sequence[Tensor]:
    # The gradient of a split is one concatenation, whereas each slice would fill a whole tensor.
    how, axis, parts = placement
    if how == STACK:
        return tensor.unbind(axis)
    views = tensor.split_with_sizes([each[axis] for each in _part_shapes(placement, shapes)], axis)
    if how == CONCATENATE:
        return views
    pairs = zip(views, parts, strict=True)
    return [view.reshape(joined_shape(part, shapes)) for view, part in pairs]
