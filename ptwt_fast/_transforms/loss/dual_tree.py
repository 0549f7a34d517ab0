"""The loss of each instance of an error signal, on the magnitudes of its dual tree."""

from collections.abc import Sequence

from torch import Tensor

from ..dualtree.as_option import DualTree
from .penalties import weighted_loss


def loss_in_tree(
    error: Tensor,
    tree: DualTree,
    weights: Sequence[float] | None,
    penalty: str,
    option: float,
    norm: bool,
) -> Tensor:
    """A level's mean runs over all its orientations."""
    bands, rank = tree.down(error), len(tree.axes)
    if norm:
        # The first level's filters keep the unit of the data, and each later one has a gain.
        later = [max(tree.levels - max(place, 1), 0) for place in range(len(bands))]
        bands = [band * 0.5 ** (rank * count / 2) for band, count in zip(bands, later, strict=True)]
    first = min(tree.axes)
    # The orientations join the axis after them, so that all bands have the same axes.
    highs = [band.flatten(first, first + 1) if rank > 1 else band for band in bands[1:]]
    every = weights or (1.0,) * len(bands)
    return weighted_loss([bands[0], *highs], tree.axes, every, penalty, option)
