"""The depth of denoising, shrinkage and features if the caller names none."""

from collections.abc import Sequence
from typing import Final

from .integers import max_level

# An axis this short holds colours, coordinates or channels far more often than a signal.
SHORT_AXIS: Final = 4


def default_level(lengths: Sequence[int], filter_lengths: Sequence[int], spared: int = 0) -> int:
    """``dwtn_max_level`` minus ``spared``, but at least 1, so that there are details to work on."""
    return max(min(map(max_level, lengths, filter_lengths)) - spared, 1)


def check_not_short(shape: Sequence[int], axes: Sequence[int], name: str, remedy: str) -> None:
    """Refuses to transform an axis that is too short to be a signal.

    ``name`` is the argument that gave ``axes``, and ``remedy`` tells the caller how to insist on
    them.
    """
    for axis in axes:
        if shape[axis] <= SHORT_AXIS:
            raise ValueError(
                f"axis {axis} of data of shape {tuple(shape)} has a length of only {shape[axis]}. "
                f"If it holds channels, say with {name}= where time or space runs; if it does hold "
                f"the signal, {remedy}"
            )
