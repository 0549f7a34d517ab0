"""The tensors in which pytorch_wavelets holds the bands of the flat list.

Each layout is a function of the number of levels and the signal's rank, and gives placements.
"""

from collections.abc import Callable
from typing import TypeAlias

from ..._cascade.placement import STACK, Join, Placement

Layout: TypeAlias = Callable[[int, int], tuple[Placement, ...]]


def stacked_levels(levels: int, rank: int) -> tuple[Placement, ...]:
    """cA, and then each level's cH, cV and cD as (..., 3, H, W), from the coarsest level."""
    starts = range(1, 3 * levels, 3)
    return 0, *[Join(STACK, rank - 2, (start + 1, start, start + 2)) for start in starts]


def two_channels(levels: int, rank: int) -> tuple[Placement, ...]:
    """cA and cD of one level, as (N, C, 2, H, W)."""
    return (Join(STACK, 2, (0, 1)),)


def four_channels(levels: int, rank: int) -> tuple[Placement, ...]:
    """cA, cH, cV and cD of one level, as (N, C, 4, H, W)."""
    return (Join(STACK, 2, (0, 2, 1, 3)),)
