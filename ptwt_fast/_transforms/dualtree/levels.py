"""Analysis and synthesis of the last axes of real tensors: what all front ends share.

High bands are listed from the coarsest, have a last axis of two, and may be None.
``arguments`` are those of ``run``.
"""

from collections.abc import Hashable, Sequence

import torch
from torch import Tensor

from ..._ops.dispatch import run
from ..._ops.map import fill_absent
from ..._runtime.routing import chosen_backend
from .filters import Filters
from .maps import TreeDown, TreeUp
from .tree import MAX_LENGTH, Shape, Tree, band_shapes


def decompose(
    signal: Tensor,
    rank: int,
    kept: Sequence[bool],
    filters: Filters,
    has_first: bool = True,
    arguments: Hashable = None,
) -> list[Tensor]:
    """The low band, and the high bands of those levels that ``kept`` marks, from the finest."""
    check_sizes(signal.shape[-rank:])
    tree = Tree(rank, tuple(kept), has_first, True, filters.lengths, filters.taps)
    return run(TreeDown(tree, signal.shape, chosen_backend()), [signal], filters.tensors, arguments)


def reconstruct(
    bands: Sequence[Tensor | None],
    shape: Shape,
    rank: int,
    filters: Filters,
    arguments: Hashable = None,
) -> Tensor:
    """The signal of ``shape``, from bands that are known to fit it."""
    check_sizes(shape[-rank:])
    kept = tuple([band is not None for band in bands[:0:-1]])
    tree = Tree(rank, kept, True, False, filters.lengths, filters.taps)
    present = [band for band in bands if band is not None]
    if bands[0] is None:
        present = fill_absent([None, *present], band_shapes(shape, tree))
    return run(TreeUp(tree, shape, chosen_backend()), present, filters.tensors, arguments)[0]


def whole_tree(rank: int, levels: int) -> Tree:
    """A tree that keeps all levels and has no taps, for asking about shapes."""
    return Tree(rank, (True,) * levels, True, False, (), ())


def longest_signal(bands: Sequence[Tensor | None], rank: int) -> Shape:
    """The shape of the longest signal that has the finest of these bands."""
    place = max([i for i, band in enumerate(bands) if band is not None])
    band: Tensor = bands[place]  # type: ignore[assignment]
    if place == 0:
        sizes = [size * 2 ** (len(bands) - 2) for size in band.shape[-rank:]]
        return (*band.shape[:-rank], *sizes)
    sizes = [size * 2 ** (len(bands) - place) for size in band.shape[-rank - 1 : -1]]
    return (*band.shape[: -rank - 1 - (rank > 1)], *sizes)


def misfit(bands: Sequence[Tensor | None], shape: Shape, rank: int) -> tuple[int, Shape] | None:
    """The place of the finest band that a signal of ``shape`` lacks, and its right shape."""
    wanted = band_shapes(shape, whole_tree(rank, len(bands) - 1))
    for place in reversed(range(len(bands))):
        band = bands[place]
        if band is not None and tuple(band.shape) != wanted[place]:
            return place, wanted[place]
    return None


def check_sizes(sizes: Sequence[int]) -> None:
    # A check of the upper limit would narrow the range of sizes that an exported program takes.
    is_compiling = torch.compiler.is_compiling()
    for size in sizes:
        if size < 1 or (not is_compiling and size > MAX_LENGTH):
            raise ValueError(
                f"each transformed axis must have 1 to {MAX_LENGTH} samples, got {tuple(sizes)}"
            )
