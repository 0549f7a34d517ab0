"""What the functions return."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor

from ..._arguments.arrays import Array, to_tensor
from .analysis import Analysis


class Origin(NamedTuple):
    """How a result was made."""

    analysis: Analysis
    kind: str  # an output of transform, or "trial coherence", "squeezed" or "coherence"
    axis: int  # of time in the data
    is_real: bool  # whether the data was
    trial_axis: int | None = None  # among the data's axes other than time
    trials: int = 1


@dataclass(frozen=True, eq=False)
class Result:
    """Values over frequency and time. ``dataclasses.replace`` gives a result with edited values.

    Attributes:
        values: of the shape (..., freqs, time), behind the data's other axes in their order.
        freqs: the frequency of each row, in the unit of ``fs``.
        times: the time of each column, from 0 at the first sample.
        coi: the cone of influence: for each time, the lowest frequency that is clear of the ends.
    """

    values: Array
    freqs: Array
    times: Array
    coi: Array
    _origin: Origin = field(repr=False)


@dataclass(frozen=True, eq=False)
class Coherence(Result):
    """A result whose ``values`` are the squared coherence, between 0 and 1.

    Attributes:
        phase: the angle of ``cross`` in radians, which is positive where x leads.
        cross: the cross spectrum, not smoothed, in the energy norm.
        level: of the shape (..., freqs, 1), above which values are significant; or None.
    """

    phase: Array
    cross: Array
    level: Array | None


def opened(result: Any, kinds: tuple[str, ...], wanted: str) -> tuple[Tensor, Origin]:
    """The values of a result that a caller hands back, perhaps edited."""
    if not isinstance(result, Result):
        raise TypeError(f"result must be the whole result of {wanted}, got {type(result).__name__}")
    values, origin = to_tensor("values", result.values), result._origin
    if origin.kind not in kinds:
        raise ValueError(f"result must come from {wanted}, but its values are {origin.kind!r}")
    shape = origin.analysis.shape_for(values)[-2:]
    if tuple(values.shape[-2:]) != shape:
        raise ValueError(
            f"values must keep their {shape[0]} frequencies and {shape[1]} times, "
            f"got shape {tuple(values.shape)}"
        )
    return values, origin
