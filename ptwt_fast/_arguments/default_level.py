"""The check that an axis holds a signal, for calls that leave the level to its default."""

from collections.abc import Sequence
from typing import Final

# An axis this short holds colours, coordinates or channels far more often than a signal.
SHORT_AXIS: Final = 4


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
